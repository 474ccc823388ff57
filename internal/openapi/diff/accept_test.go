package diff

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnIDAcceptsNoLikeBreakInAnotherSchema(t *testing.T) {
	document := func(author, book string) string {
		return fmt.Sprintf(`openapi: 3.1.0
info: {title: t, version: "1"}
paths:
  /author: {get: {responses: {200: {description: d, content: {application/json: {schema: {$ref: "#/components/schemas/Author"}}}}}}}
  /book: {get: {responses: {200: {description: d, content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}}}}}
components:
  schemas:
    Author: {properties: {code: {type: %s}, book: {$ref: "#/components/schemas/Book"}}}
    Book: {properties: {code: {type: %s}, author: {$ref: "#/components/schemas/Author"}}}
`, author, book)
	}
	old := document("string", "string")
	first := compare(t, old, document("integer", "string"))
	require.Equal(t, 1, first.Breaking)
	left := func(id, author, book string) int {
		report := compare(t, old, document(author, book))
		report.Accept([]string{id})
		return report.Breaking
	}
	change := first.Changes[0]
	assert.Equal(t, 0, left(change.ID, "integer", "string"))
	assert.Equal(t, 1, left(change.ID, "string", "integer"))
	assert.Equal(t, 1, left(change.ID, "integer", "integer"))
	assert.Equal(t, 0, left(change.shortID, "integer", "string"), "a stored id still works")
	assert.Equal(t, 2, left(change.shortID, "integer", "integer"), "unless it could mean either")
}
