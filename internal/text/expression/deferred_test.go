package expression

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func TestADeferredValueReadsAsTheDecodedOne(t *testing.T) {
	texts := []string{
		` {"a": [{"b": 1, "c": [{"b": "}\"]"}, {"b": 2}]}, {"b": 2, "c": []}], "d": {"b": 1, "e": null}, "\u0065": "text", "n": 1, "n": 0}`,
		`{"a": {"x": {"b": 1}}, "d": [[1, 2], {"b": 1}, 3], "e": [], "n": "b"}`, `{"a": "text", "d": null}`, `{}`, `[{"a": 1}, [2]]`, `7`, `null`,
	}
	for _, source := range []string{
		`body`, `body.a`, `body.e`, `body.n`, `body?.d?.b`, `body.d?.e?.x ?? 5`, `len(body)`, `len(body.a)`, `len(body.a[0])`, `len(body.a[0].c) + body.a[1].b`,
		`body.a[-1].b`, `body.a[body.n]`, `body.d[body.n]`, `body[0].a`, `body.d[0][1]`, `body.a[0]`, `body.a[0:1]`, `"b" in body.d`, `body.d != nil`,
		`all(body.a, .b > 0)`, `map(body.a, #)`, `map(body.a, #index)`, `map(body.a, .c)[0]`, `count(body.d, # != nil)`, `map(body.a, map(.c, .b))`,
		`map(body.a, [.b, filter(.c, .b == 2), .b])`, `filter(body.a, .b == 2)`, `find(body.a, .b == 1).c`, `map(filter(body.a, .b > 0), len(.c))`,
		`map(body.a, all(body.a, .b > 0) ? .c : 0)`, `body.a | map(.b)`, `let x = body.d; x.b`, `keys(body.d) | sort()`, `valuesAt(body, "b")`,
		`(body.d ?? body.a).b`, `reduce(body.a, #acc + .b, 0)`, `len(body.a) > 0 && body.a[0].b == 1`, `map(body.d, len(#))`, `any(body.a, true)`,
	} {
		e, err := NewCompiler().Compile(source)
		require.NoError(t, err)
		for _, text := range texts {
			decoded, err := jsonvalue.Decode([]byte(text))
			require.NoError(t, err)
			want, wantErr := e.Eval(Scope{"body": decoded})
			got, gotErr := e.Eval(Scope{"body": DeferJSON([]byte(text))})
			assert.Equal(t, want, got, "%s of %s", source, text)
			assert.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(gotErr), "%s of %s", source, text)
		}
	}
}

func TestAnExpressionDecodesOnlyWhatItReads(t *testing.T) {
	e, err := NewCompiler().Compile(`all(body.rows, .id > 0)`)
	require.NoError(t, err)
	scope := e.resolved(Scope{"body": DeferJSON([]byte(`{"rows": [{"id": 1, "more": 2}], "next": 3}`))}, false)
	assert.Equal(t, Scope{"body": Scope{"rows": []any{Scope{"id": 1}}}}, scope)
}
