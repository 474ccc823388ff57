package contract_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

// loadFiles loads a contract with the given version and one operation, POST /a, among other files.
func loadFiles(t *testing.T, version, operation string, files map[string]string) *contract.Contract {
	folder := t.TempDir()
	files["api/openapi.yaml"] = "{openapi: " + version + ", info: {title: t, version: v}, paths: {/a: {post: " + operation + "}}}"
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	c, err := contract.Load(t.Context(), filepath.Join(folder, "api/openapi.yaml"), contract.Options{})
	require.NoError(t, err)
	return c
}

func TestReferencesFollowIDsAndDynamicScopes(t *testing.T) {
	files := map[string]string{
		"api/size.yaml": "type: string", "api/v2/size.yaml": "type: integer",
		"api/draft4.yaml": "{allOf: [{$ref: '#size'}], definitions: {a: {id: '#size', type: integer}}}",
		"api/page.yaml":   "{items: {$dynamicRef: '#row'}, $defs: {row: {$dynamicAnchor: row}}}",
		"api/words.yaml":  "{$ref: page.yaml, $defs: {row: {$dynamicAnchor: row, type: string}}}",
		"api/counts.yaml": "{$ref: page.yaml, $defs: {row: {$dynamicAnchor: row, type: integer}}}",
	}
	for _, c := range []struct {
		version, schema string
		good, bad       any
	}{
		{"3.1.0", "{$id: v2/box, $ref: size.yaml}", 1, "a"},
		{"3.1.0", "{$id: absent/box, $ref: size.yaml}", "a", 1},
		{"3.0.3", "{$ref: draft4.yaml}", 1, "a"},
		{"3.1.0", "{prefixItems: [{$ref: words.yaml}, {$ref: counts.yaml}]}", []any{[]any{"a"}, []any{1}}, []any{[]any{"a"}, []any{"a"}}},
	} {
		loaded := loadFiles(t, c.version, "{requestBody: {content: {application/json: {schema: "+c.schema+"}}}}", files)
		v, schema := validate.New(loaded, validate.Options{}), loaded.Operations[0].Body.Content[0].Schema
		assert.Empty(t, v.Value(schema, "body", c.good), c.schema)
		assert.NotEmpty(t, v.Value(schema, "body", c.bad), c.schema)
	}
}

func TestExamplesOfOneNameComeFirstTogether(t *testing.T) {
	c := loadFiles(t, "3.1.0", `{
parameters: [
  {name: unit, in: query, examples: {other: {value: l}, light: {value: g}, heavy: {externalValue: unit.txt}}},
  {name: crane, in: query, examples: {heavy: {value: true}}}],
requestBody: {content: {application/json: {examples: {
  light: {value: {mass: 1}}, heavy: {externalValue: heavy.json}, outside: {externalValue: ../private.json}}}}}}`,
		map[string]string{"api/heavy.json": "\uFEFF{\"mass\": 9}\r\n", "api/unit.txt": "t\n", "private.json": "1"})
	op := c.Operations[0]
	assert.Equal(t, "t", op.Parameters[0].Examples[0])
	assert.Equal(t, []any{map[string]any{"mass": 9}, map[string]any{"mass": 1}}, op.Body.Content[0].Examples)
	assert.Contains(t, fmt.Sprint(c.Defects), "externalValue cannot be read: it is neither in the contract's folder")
}
