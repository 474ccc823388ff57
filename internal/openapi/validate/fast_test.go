package validate

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// dice draws schemas and values from one small vocabulary, so that they often meet.
type dice struct{ *rand.Rand }

func (d dice) pick(from ...any) any { return from[d.IntN(len(from))] }
func (d dice) name() string         { return d.pick("a", "b", "t").(string) }

func (d dice) number() any {
	return d.pick(0, 1, 2, -1, 0.5, 1e20, 1<<53, 1<<53+1, json.Number("0.50000000000000000001"), json.Number("100000000000000000000"))
}

func (d dice) value(depth int) any {
	switch d.IntN(3 + 3*min(depth, 1)) {
	case 0:
		return d.number()
	case 1:
		return d.pick("", "a", "b", "é", "ab", "2030-01-02")
	case 2:
		return d.pick(nil, true, false, "a", "b")
	case 3:
		items := []any{}
		for range d.IntN(3) {
			items = append(items, d.value(depth-1))
		}
		return items
	}
	object := map[string]any{}
	for range d.IntN(4) {
		object[d.name()] = d.value(depth - 1)
	}
	return object
}

func (d dice) schema(depth int) any {
	if d.IntN(12) == 0 {
		return d.pick(true, false)
	}
	s := map[string]any{}
	for range 1 + d.IntN(3) {
		switch d.IntN(6 + 7*min(depth, 1)) {
		case 0:
			s["type"] = d.pick("object", "string", "integer", "number", "array", []any{"null", "object", "boolean"})
		case 1:
			s[d.pick("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum").(string)] = d.number()
		case 2:
			s[d.pick("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "multipleOf", "maxContains").(string)] = 1 + d.IntN(2)
		case 3:
			s["required"] = []any{d.name()}
		case 4:
			s["enum"] = []any{d.value(1), d.value(0), "a"}
		case 5:
			pair := d.pick([2]any{"pattern", "^a"}, [2]any{"format", d.pick("date", "int32")}, [2]any{"uniqueItems", true}, [2]any{"const", d.value(0)},
				[2]any{"dependentRequired", map[string]any{"a": []any{"b"}}}).([2]any)
			s[pair[0].(string)] = pair[1]
		case 6, 7:
			s[d.pick("not", "if", "then", "else", "items", "additionalProperties", "contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties").(string)] = d.schema(depth - 1)
		case 8, 9:
			s[d.pick("properties", "properties", "patternProperties", "dependentSchemas").(string)] = map[string]any{d.name(): d.schema(depth - 1), d.name(): d.schema(depth - 1)}
		case 10:
			s[d.pick("allOf", "anyOf", "oneOf", "prefixItems").(string)] = []any{d.schema(depth - 1), d.schema(depth - 1)}
		case 11:
			s["if"], s["then"], s["else"] = d.schema(depth-1), d.schema(depth-1), d.schema(depth-1)
		case 12:
			tagged := func(tag any) any {
				return map[string]any{"properties": map[string]any{"t": map[string]any{"const": tag}}, "allOf": []any{d.schema(depth - 1)}}
			}
			s[d.pick("anyOf", "oneOf").(string)] = []any{tagged("a"), tagged(d.pick("a", "b", "b", 1)), d.pick(tagged("ab"), d.schema(depth-1))}
		}
	}
	return s
}

// compileBoth gives our checker of a schema, and the library's own of it as it is written.
func compileBoth(t *testing.T, written any) (k *checker, reference *jsonschema.Schema, text []byte) {
	text, err := jsonvalue.Encode(map[string]any{"openapi": "3.1.0", "components": map[string]any{"schemas": map[string]any{"A": written}}})
	require.NoError(t, err)
	c, err := contract.Parse(t.Context(), "api.json", text, contract.Options{})
	require.NoError(t, err)
	library := jsonschema.NewCompiler()
	library.AssertFormat()
	library.RegisterFormat(integerFormat("int32", 32))
	require.NoError(t, library.AddResource("schema:///a", written))
	reference, err = library.Compile("schema:///a")
	require.NoError(t, err)
	return New(c, Options{}).compiler.checker(c.SchemaAt("#/components/schemas/A"), plain), reference, text
}

// The reference is the library on the schema as written, so this also holds the loader and the linking to it.
func TestVerdictsEqualTheLibrarys(t *testing.T) {
	verdicts := map[verdict]int{}
	for seed := range uint64(2000) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		k, reference, text := compileBoth(t, d.schema(3))
		for range 40 {
			v := d.value(3)
			valid, quick := reference.Validate(v) == nil, k.rule.judge(v)
			verdicts[quick]++
			if quick != unsure && quick != verdictOf(valid) || valid != (k.check("body", v) == nil) {
				t.Fatalf("seed %d: %s on %#v: the library says %t, the fast path %d", seed, text, v, valid, quick)
			}
			encoded, err := jsonvalue.Encode(v)
			require.NoError(t, err)
			if k.accepts(encoded) != valid {
				t.Fatalf("seed %d: %s on %s: the library says %t, and the scan does not", seed, text, encoded, valid)
			}
			if garbled := d.garble(encoded); k.accepts(garbled) && !fitsReference(reference, garbled) {
				t.Fatalf("seed %d: %s: the scan passes %s", seed, text, garbled)
			}
			if valid {
				new(observer).observe("op", "body", k.rule, v)
			}
		}
	}
	require.Greater(t, min(verdicts[yes], verdicts[no]), 10_000, "the draws must exercise both verdicts")
}
