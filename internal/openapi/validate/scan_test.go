package validate

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// garble makes of a text one that no encoder writes: with a member twice, an escape, space, or a flaw.
func (d dice) garble(text []byte) []byte {
	at := d.IntN(len(text))
	switch d.IntN(4) {
	case 0:
		return bytes.Replace(text, []byte(`"`+d.name()+`"`), []byte(d.pick(`"t"`, `"a"`, `"\u0061"`, `"\u0074"`).(string)), 1)
	case 1:
		return bytes.Replace(text, []byte("}"), []byte(d.pick(`,"t":"b"}`, `,"t":1}`, `,"a":null}`, `,"\u0074":"a"}`).(string)), 1)
	case 2:
		return slices.Delete(slices.Clone(text), at, at+1)
	}
	return slices.Insert(slices.Clone(text), at, []byte(d.pick(" ", "\n", ",", ".0", "e1", "0", "-", `\`, "\xff", "]").(string))...)
}

func fitsReference(reference *jsonschema.Schema, text []byte) bool {
	v, err := jsonvalue.Decode(text)
	return err == nil && reference.Validate(v) == nil
}

func FuzzTheScanPassesNothingThatTheLibraryRefuses(f *testing.F) {
	for seed, text := range []string{`{"t":"a","a":[1,2.5e0,"\u00e9"],"t":"b"}`, ` [ -0 , 1.0, null ] `, `"2030-01-02"`, `{"b":{"a":true}}`} {
		f.Add(uint64(seed), []byte(text))
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		k, reference, text := compileBoth(t, dice{rand.New(rand.NewPCG(seed, 0))}.schema(3))
		require.False(t, k.accepts(data) && !fitsReference(reference, data), "%s", text)
	})
}

func TestTheScanAgreesOnFormatsAndNumbers(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 0))}
	for schema, samples := range map[string][]string{
		`{"format": "date-time"}`: {`"2030-12-31T23:59:59Z"`, `"2031-02-28T10:00:00.123+23:59"`, `"2032-02-29t00:00:60-01:00"`},
		`{"format": "date"}`:      {`"2030-11-30"`, `"2100-02-28"`},
		`{"format": "uuid"}`:      {`"0190aBcD-09af-7000-8000-0123456789ef"`},
		`{"format": "int32"}`:     {`2147483647`, `-2147483648`, `2147483647.0`, `214748364e1`},
		`{"type": "integer", "minimum": 10, "exclusiveMaximum": 20}`: {`10`, `19.0`, `1.9e1`, `10.000000000000000001`},
		`{"exclusiveMinimum": 0.1, "maximum": 0.3}`:                  {`0.1`, `0.3`, `0.30000000000000001`, `1e-400`},
	} {
		written, err := jsonvalue.Decode([]byte(schema))
		require.NoError(t, err)
		k, reference, _ := compileBoth(t, written)
		for range 3000 {
			text := []byte(samples[d.IntN(len(samples))])
			for range d.IntN(3) {
				const alphabet = "0123456789012349-+:.TZfg/@`GFé"
				text[d.IntN(len(text))] = alphabet[d.IntN(len(alphabet))]
			}
			require.Equal(t, fitsReference(reference, text), k.accepts(text), "%s on %s", schema, text)
		}
	}
}

func TestASimplePatternPassesNothingThatTheEngineRefuses(t *testing.T) {
	d, passed := dice{rand.New(rand.NewPCG(1, 0))}, 0
	for range 1500 {
		source := d.pick("^", "^", "^", "").(string)
		for range 1 + d.IntN(3) {
			source += d.pick("a", "-", "1", `\d`, `\w`, `\.`, ".", "[a-c]", `[\d-a]`, `[\w.-]`, "[^a]", "[$]", "|", "$", "(a)").(string)
			source += d.pick("", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{1,}", "{,2}", "{0}").(string)
		}
		re, err := compilePattern(source + d.pick("$", "$", "$", "", `\$`).(string))
		for i := 0; err == nil && i < 60; i++ {
			var text string
			for range d.IntN(5) {
				text += d.pick("a", "a", "c", "1", "1", "-", ".", "$", "\n", "é").(string)
			}
			if plainlyMatches(re, []byte(text)) {
				passed++
				require.True(t, re.MatchString(text), "%s on %q", re, text)
			}
		}
	}
	assert.Greater(t, passed, 500)
}

func TestTheScanKeepsToTheDecodersLimits(t *testing.T) {
	k, _, _ := compileBoth(t, map[string]any{"items": true})
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	assert.True(t, k.accepts(nested(jsonvalue.MaxDepth)))
	assert.False(t, k.accepts(nested(jsonvalue.MaxDepth+1)))
	assert.False(t, k.accepts([]byte(`[1e999999]`)))
}
