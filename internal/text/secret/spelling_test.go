package secret

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsMaskedInEachSpelling(t *testing.T) {
	var k Keeper
	k.Add("s3cr3t/Tok+enZq9==", "T")
	k.Add(`pä"ss 😀<%41\n`, "P")
	for text, want := range map[string]string{
		`"s3cr3t/Tok\u002BenZq9=="`:                  `"${T}"`,
		`"s3cr3t\/Tok+enZq9\u003d\u003d"`:            `"${T}"`,
		`%20s3cr3t/Tok%2benZq9%3D%3D&a=%20`:          `%20${T}&a=%20`,
		`<p>s3cr3t&#x2F;Tok&#43;enZq9&#x3D;&equals;`: `<p>${T}`,
		`"s3cr3t%252FTok\\u002BenZq9\u0026#61;="`:    `"${T}"`,
		`s3cr3t%2FTok%2Ben…`:                         `${T}…`,
		`s3cr3t\/Tok\u00`:                            `${T}\u00`,
		`s3cr3t/Tok+enZq9==s3cr3t/Tok%2BenZq9==`:     `${T}${T}`,
		`"p\u00e4\"ss \ud83d\ude00\u003c%41\\n"`:     `"${P}"`,
		`p%C3%A4%22ss+%F0%9F%98%80%3C%2541%5Cn!`:     `${P}!`,
		`p&auml;&quot;ss &#128512;&lt;%41\n!`:        `${P}!`,
		`s3cr3t/Tok-other 100% \u12 &; &amp \`:       `s3cr3t/Tok-other 100% \u12 &; &amp \`,
	} {
		assert.Equal(t, want, k.Mask(text), text)
	}
}

func TestSpellingsMix(t *testing.T) {
	const alphabet = `abXY019/+=-_.<>"' `
	spellings := []string{"%c", `\u%04x`, `\u%04X`, "%%%02x", "%%%02X", "&#%d;", "&#x%X;"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var value, spelt strings.Builder
		for range 8 + random.IntN(30) {
			c := alphabet[random.IntN(len(alphabet))]
			value.WriteByte(c)
			fmt.Fprintf(&spelt, spellings[random.IntN(len(spellings))], c)
		}
		var k Keeper
		k.Add(value.String(), "T")
		require.Equal(t, "[${T}]", k.Mask("["+spelt.String()+"]"), spelt.String())
	}
}

// A search that went back over the text would take minutes on this.
func TestASecretThatRepeatsItself(t *testing.T) {
	var k Keeper
	k.Add(strings.Repeat("a", 1<<18)+"b", "T")
	lead := strings.Repeat("a", 1<<20)
	assert.True(t, k.Mask(lead+strings.Repeat("%61", 1<<18)+"b!") == lead+"${T}!") //nolint:testifylint // too long to print
}

func TestThePartsOfAHeaderAreSecrets(t *testing.T) {
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	var k Keeper
	k.AddHeader("Authorization", basic("me:s3cr3tpw"))
	k.AddHeader("Authorization", basic("key-as-user:x"))
	k.AddHeader("Cookie", "n=1; sid=s%3Aabc%2Fdefgh")
	for text, want := range map[string]string{
		"me:s3cr3tpw is me":             "${SECRET} is me",
		"bad password s3cr3tpw":         "bad password ${SECRET}",
		"key-as-user has x":             "${SECRET} has x",
		"1 s:abc/defgh s%3Aabc%2Fdefgh": "1 ${SECRET} ${SECRET}",
		"sid%3Ds%253Aabc%252Fdefgh":     "sid%3D${SECRET}",
	} {
		assert.Equal(t, want, k.Mask(text))
	}
}

func TestAGivenHeaderIsACredentialUnlessItPlainlyIsNone(t *testing.T) {
	for _, c := range []struct{ name, value, asHeader, inText string }{
		{"X-JWT", "s3cr3tvalue", Unnamed, Unnamed},
		{"X-Vault-Pass", "pw123", Unnamed, "pw123"},
		{"X-Debug", "true", Unnamed, "true"},
		{"X-Auth-Debug", "true", Unnamed, "true"},
		{"X-Stage", "production", Unnamed, "production"},
		{"X-Api-Key", "pw123", Unnamed, Unnamed},
		{"X-Door", "Token from+the+variable", "Token ${DOOR}", "Token ${DOOR}"},
		{"X-Api-Version", "2", "2", "2"},
		{"accept", "application/json", "application/json", "application/json"},
	} {
		var k Keeper
		k.Add("from+the+variable", "DOOR")
		k.AddGivenHeader(c.name, c.value)
		assert.Equal(t, c.asHeader, k.MaskHeader(c.name, k.Mask(c.value)), c.name)
		assert.Equal(t, c.inText, k.MaskHeader("Other", k.Mask(c.value)), c.name)
	}
}
