package secret

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMask(t *testing.T) {
	var k Keeper
	k.Add("long/secret value", "TOKEN")
	k.Add("pin", "")
	k.AddHeader("Authorization", "Bearer from-a-header")
	k.AddHeader("Idempotency-Key", "not-a-secret")
	k.HideFields([]string{"token"})
	for text, want := range map[string]string{
		"a long/secret value b":          "a ${TOKEN} b",
		`"long\/secret value"`:           `"${TOKEN}"`,
		"?k=long%2Fsecret+value":         "?k=${TOKEN}",
		"cut: long/secret va…":           "cut: ${TOKEN}…",
		"cut: long/secret":               "cut: ${TOKEN}",
		"a pin, spinning":                "a ${SECRET}, spinning",
		"from-a-header not-a-secret":     "${SECRET} not-a-secret",
		`{"token": "a\"b", "tokens": 3}`: `{"token": "${SECRET}", "tokens": 3}`,
	} {
		assert.Equal(t, want, k.Mask(text))
	}
	assert.True(t, k.Leaks([]byte("...from-a-header...")))
	assert.False(t, k.Leaks([]byte("long/secret value")), "only a bearer token is a leak")
}
