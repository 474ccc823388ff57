package rules

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/exchange"
)

// The rules are run whole by the tests of plan, and proved by `conform selftest --suite rest`.
func TestAConflictShowsUniquenessOnlyWhereItSaysSo(t *testing.T) {
	for _, c := range []struct {
		description, body string
		want              bool
	}{
		{"", `{"error": "Already reviewed"}`, true},
		{"A shopper may write one review for each product.", `{}`, true},
		{"Takes stock from an item.", `{"error": "out of stock"}`, false},
	} {
		conflict := &exchange.Reply{Status: http.StatusConflict, Raw: []byte(c.body)}
		assert.Equal(t, c.want, saysTaken(&contract.Operation{Description: c.description}, conflict), c.body)
	}
}
