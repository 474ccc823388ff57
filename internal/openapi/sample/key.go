package sample

import (
	"crypto/rand"
	"strconv"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/openapi/contract"
)

// Key is a new idempotency key that fits the parameter, which may be nil. It is a UUID where that fits.
func (g *Generator) Key(p *contract.Parameter) string {
	id := uuid.NewString()
	if p == nil {
		return id
	}
	// The IETF draft has the key as a quoted string.
	for _, key := range []string{id, strconv.Quote(id), rand.Text()[:20]} {
		if g.Fits(p.Schema, key) {
			return key
		}
	}
	value, _ := g.Variant(p.Schema, p.Name, 0, id)
	if key, isText := value.(string); isText {
		return key
	}
	return id
}
