// Package identity turns the config's identities into callers, and keeps checks from sharing one.
package identity

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/text/secret"
)

// Caller is one identity as one check uses it.
type Caller struct {
	Name      string
	Header    http.Header
	Query     map[string]string
	Principal string // the value of the suite's principal header, if it has one
	Fresh     bool   // nothing else has used this principal, or will
	Seat      Seat
	tokens    *tokenCache
	jar       http.CookieJar // nil where cookies are not kept
}

// Seat tells a caller from the others of its identity. With the config it gives the caller again, and it holds no secret.
type Seat struct {
	Account int    `json:"account,omitempty"` // its place in a pool
	Unique  string `json:"unique"`
	// Digest is of all that the caller sends but its secrets. Only a journal fills it in.
	Digest string `json:"digest,omitempty"`
}

// Digest tells this caller from one that another config would give. Secrets are left out, since they are renewed.
func (c *Caller) Digest(secrets *secret.Keeper) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(c.Header)) {
		_, _ = fmt.Fprintln(hash, name, secrets.Mask(c.Header[name][0]))
	}
	_, _ = fmt.Fprintln(hash, secrets.Mask(fmt.Sprint(c.Query)))
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Bearer gives the caller's current token, or "" where its headers are all that it sends.
func (c *Caller) Bearer(ctx context.Context) (string, error) {
	if c.tokens == nil {
		return "", nil
	}
	return c.tokens.get(ctx)
}

// FetchesToken reports whether Bearer may have to wait for a login.
func (c *Caller) FetchesToken() bool { return c.tokens != nil }

// Expire drops a token that the target refused, and reports whether another is worth trying.
func (c *Caller) Expire(token string) bool { return c.tokens != nil && c.tokens.expire(token) }

// Confirm notes that the target accepted the token.
func (c *Caller) Confirm(token string) {
	if c.tokens != nil {
		c.tokens.confirm(token)
	}
}

// Unique is a random word that no earlier run has used, whatever its seed.
func Unique() string {
	var random [10]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return "c" + hex.EncodeToString(random[:])
}
