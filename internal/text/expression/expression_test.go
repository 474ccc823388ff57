package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
)

func template(t *testing.T, yaml string) *Template {
	file, err := yamlfile.Parse("test.yaml", strings.NewReader(yaml))
	require.NoError(t, err)
	made := Reader{Compiler: NewCompiler(), Use: func(yamlfile.Value, string) {}}.Template(file.Root)
	require.NoError(t, file.Err())
	return made
}

func TestConditions(t *testing.T) {
	scope := Scope{"body": map[string]any{"rows": []any{3, 3, 1.5}, "inner": map[string]any{"id": "b"}, "id": "a"}}
	for source, want := range map[string]bool{
		"body.absent.deeper == 1": false,
		"body.absent.deeper != 1": false,
		"body.id":                 false,
		"descending(body.rows) && !increasing([1, 1])": true,
		"ascending(['a'])": false,
		"sameSet([1, 2], [2, 1]) && !sameSet([1, 1], [1])":    true,
		"valuesAt(body, 'id') == ['a', 'b']":                  true,
		"merge(body.inner, {'n': 1}) == {'id': 'b', 'n': 1}":  true,
		"isoTime('2026-01-02T03:04:05Z') && !isoTime('1767')": true,
	} {
		e, err := NewCompiler().Compile(source)
		require.NoError(t, err)
		assert.Equal(t, want, e.Holds(scope), source)
	}
}

func TestAFailureSaysWhatCame(t *testing.T) {
	e, err := NewCompiler().Compile("body.id == first.id")
	require.NoError(t, err)
	scope := Scope{"body": map[string]any{"id": "a"}, "first": map[string]any{}}
	assert.Equal(t, `expected body.id == first.id, got body.id = "a", first.id = nothing`, e.Explain(scope, jsonvalue.Brief))
}

func TestTemplates(t *testing.T) {
	scope := Scope{"n": 2, "text": "{{ n }}", "target": "http://host/v1", "id": "../a b&c"}
	value, err := template(t, `{typed: "{{ n }}", mixed: "n={{ n }}", inert: "{{ text }}", absent: "{{ none }}", empty: null}`).Render(scope)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"typed": 2, "mixed": "n=2", "inert": "{{ n }}", "empty": nil}, value)

	url, err := template(t, `"{{ target }}/evict/{{ id }}"`).RenderURL(scope, "target")
	require.NoError(t, err)
	assert.Equal(t, "http://host/v1/evict/..%2Fa%20b%26c", url, "a server's text stays text in a hook's URL")
}
