package inputs

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/client"
)

func TestOnlyABodyWithAMarkerIsMangled(t *testing.T) {
	rewrite := mangled(check.Request{}, "conformqzhxkwpd", "\xff").Values.Rewrite
	assert.Contains(t, string(rewrite([]byte(`{"name": "conformqzhxkwpd"}`))), "conformqzhxkwpd\xff")
	assert.Nil(t, mangled(check.Request{}, "", "\xff").Values.Rewrite, "other text may name somebody else's thing")
}

func TestAnAnonymousInputComesAfterItsSignedOne(t *testing.T) {
	signed := Input{Description: "a number", Apply: func(r check.Request) check.Request {
		r.Varied = "body.data"
		return r
	}}
	in := anonymous(signed)
	r := in.Apply(check.Request{})
	assert.Equal(t, client.Missing, r.Credentials)
	assert.Equal(t, "body.data", r.Varied)
	assert.Greater(t, in.rank, signed.rank)
}
