package diff

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func asBody(schema string) string { return "{application/json: {schema: " + schema + "}}" }

func TestUnionsGoByTheirValues(t *testing.T) {
	const text, null = `{type: string}`, `{type: "null"}`
	anyOf := func(arms ...string) string { return `{anyOf: [` + strings.Join(arms, ", ") + `]}` }
	object := `{type: object, required: [a], properties: {a: {type: string}}}`
	for name, c := range map[string]struct {
		before, after  string
		reply, request int // breaks
	}{
		"a value joins an open enum":          {anyOf(text, `{enum: [a]}`), anyOf(text, `{enum: [a, b]}`), 0, 0},
		"an enum becomes open":                {`{enum: [a]}`, anyOf(text, `{enum: [a]}`), 1, 0},
		"widened inside a nullable":           {anyOf(object, null), anyOf(anyOf(object, `{type: integer}`), null), 1, 0},
		"unions are nested":                   {anyOf(text, object, null), anyOf(anyOf(object, text), null), 0, 0},
		"a list of types as arms":             {`{type: [string, integer]}`, anyOf(`{type: integer}`, text), 0, 0},
		"an enum as constants":                {`{enum: [a, b]}`, `{oneOf: [{const: b}, {const: a}]}`, 0, 0},
		"a bound that no value meets":         {`{enum: [a]}`, `{enum: [a], maxLength: 3}`, 0, 0},
		"an anyOf of objects becomes a oneOf": {`{anyOf: [{type: object, required: [a]}, {type: object, required: [b]}]}`, `{oneOf: [{type: object, required: [a]}, {type: object, required: [b]}]}`, 0, 1},
		"a oneOf of objects becomes an anyOf": {`{oneOf: [{type: object, required: [a]}, {type: object, required: [b]}]}`, `{anyOf: [{type: object, required: [a]}, {type: object, required: [b]}]}`, 1, 0},
		"a oneOf comes to overlap":            {`{oneOf: [{type: string}, {type: boolean}]}`, `{oneOf: [{type: string}, {type: boolean}, {const: a}]}`, 0, 1},
	} {
		before, after := asBody(`{properties: {x: `+c.before+`}}`), asBody(`{properties: {x: `+c.after+`}}`)
		assert.Len(t, breaks(compare(t, replying(before), replying(after))), c.reply, "%s, in a reply", name)
		assert.Len(t, breaks(compare(t, accepting(before), accepting(after))), c.request, "%s, in a request", name)
	}
}

// randomSchema draws from few keywords and values, so that two draws are often related.
// The one member is always described, since an added or dropped field is judged by convention, not by its values.
func randomSchema(draw func(n int) int, depth int) string {
	plain := []string{
		`{"type":"string"}`, `{"type":"string","maxLength":1}`, `{"type":"string","minLength":2}`, `{"type":"string","pattern":"^a"}`,
		`{"enum":["a"]}`, `{"enum":["a","bb"]}`, `{"enum":["bb",1]}`, `{"const":1}`, `{"type":"integer"}`, `{"type":"number"}`,
		`{"type":"integer","minimum":1}`, `{"type":"number","maximum":1}`, `{"type":"boolean"}`, `{"type":"null"}`,
		`{"type":["string","null"]}`, `{"type":["string","integer"]}`, `{"enum":["a",null]}`, `{}`,
	}
	if depth == 0 {
		return plain[draw(len(plain))]
	}
	inner := func() string { return randomSchema(draw, depth-1) }
	switch draw(6) {
	case 0:
		return `{"type":"array","items":` + inner() + `}`
	case 1:
		return `{"type":"object","required":[` + []string{``, `"a"`}[draw(2)] + `],"properties":{"a":` + inner() + `}}`
	case 2, 3:
		return `{"anyOf":[` + inner() + `,` + inner() + `]}`
	case 4:
		return `{"anyOf":[` + inner() + `,{"type":"null"}]}`
	}
	return randomSchema(draw, 0)
}

func sampleValues(depth int) []any {
	values := []any{nil, true, "", "a", "b", "bb", "abc", json.Number("0"), json.Number("1"), json.Number("2"), json.Number("0.5"), []any{}, map[string]any{}}
	if depth > 0 {
		for _, inner := range sampleValues(depth - 1) {
			values = append(values, []any{inner}, map[string]any{"a": inner})
		}
	}
	return values
}

func compiled(t *testing.T, schema string) *jsonschema.Schema {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	return compiler.MustCompile("urn:schema")
}

func TestCompatibleMeansThatNoValueIsRefused(t *testing.T) {
	values, compatible := sampleValues(2), 0
	for seed := range uint64(600) {
		random, edit := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
		narrow := randomSchema(random.IntN, 2)
		random = rand.New(rand.NewPCG(seed, 0))
		wide := randomSchema(func(n int) int {
			if same := random.IntN(n); edit.IntN(3) > 0 {
				return same
			}
			return edit.IntN(n)
		}, 2)
		from, to := compiled(t, narrow), compiled(t, wide)
		for direction, report := range map[string]*Report{
			"request": compare(t, accepting(asBody(narrow)), accepting(asBody(wide))),
			"reply":   compare(t, replying(asBody(wide)), replying(asBody(narrow))),
		} {
			if report.Breaking > 0 {
				assert.NotEqual(t, narrow, wide)
				continue
			}
			compatible += min(1, len(report.Changes))
			for _, v := range values {
				if from.Validate(v) == nil && to.Validate(v) != nil {
					t.Errorf("%s: %v fits %s and not %s", direction, v, narrow, wide)
					break
				}
			}
		}
	}
	assert.Greater(t, compatible, 50, "too few pairs were compatible to show anything")
}

// tangled has sixty schemas that all refer to each other, a line for each. It is sent and received.
func tangled(typeOfLast string) string {
	var refs, document strings.Builder
	for i := range 60 {
		fmt.Fprintf(&refs, `, s%d: {$ref: "#/components/schemas/S%[1]d"}`, i)
	}
	body := asBody(`{$ref: "#/components/schemas/S0"}`)
	fmt.Fprintf(&document, "openapi: 3.1.0\npaths: {/a: {get: {responses: {200: {content: %s}}}, put: {requestBody: {content: %[1]s}, responses: {204: {}}}}}\n", body)
	document.WriteString("components:\n  schemas:\n")
	for i := range 59 {
		fmt.Fprintf(&document, "    S%d: {properties: {id: {type: string}%s}}\n", i, &refs)
	}
	return document.String() + fmt.Sprintf("    S59: {properties: {id: {type: %s}%s}}\n", typeOfLast, &refs)
}

func TestOneEditIsOneChangeAtItsLine(t *testing.T) {
	assert.Empty(t, compare(t, tangled("string"), tangled("string")).Changes)
	report := compare(t, tangled("string"), tangled("boolean"))
	report.Accept([]string{"stale/0123456789"})
	require.Len(t, report.Changes, 1)
	change := report.Changes[0]
	assert.Equal(t, "breaking new.yaml:64", fmt.Sprintf("%s %s:%d", change.Level, change.File, change.Line))
	assert.Len(t, change.Operations, 2)
	assert.Contains(t, change.Text, "`s59/id`")
}

func TestEarlierIDsStillAccept(t *testing.T) {
	edited := strings.NewReplacer("cents: {type: integer}", "cents: {type: string}", "total: {type: integer}", "total: {type: boolean}").Replace(shop)
	report := compare(t, shop, edited)
	require.Equal(t, 2, report.Breaking)
	report.Accept([]string{"response-property-type-changed/436ac90d96"}) // as the first release printed it
	assert.Empty(t, report.Unused)
	require.Len(t, breaks(report), 1)
	assert.Contains(t, breaks(report)[0], "total")
}

func TestExplodedObjectIsItsMembers(t *testing.T) {
	query := func(parameters string) string {
		return "openapi: 3.0.3\npaths: {/a: {get: {parameters: [" + parameters + "], responses: {204: {}}}}}\n"
	}
	apart := query(`{name: from, in: query, required: true, schema: {type: integer}}, {name: size, in: query, schema: {type: integer}}`)
	together := query(`{name: page, in: query, required: true, schema: {type: object, required: [from], properties: {from: {type: integer}, size: {type: integer}}}}`)
	assert.Empty(t, compare(t, apart, together).Changes)
	assert.Empty(t, compare(t, together, apart).Changes)
	assert.Equal(t, 1, compare(t, apart, strings.Replace(together, "[from]", "[from, size]", 1)).Breaking)
	assert.Positive(t, compare(t, apart, strings.Replace(together, "in: query", "in: query, style: deepObject", 1)).Breaking)
}

func TestRemovalAfterSunset(t *testing.T) {
	for marks, want := range map[string]Level{
		"deprecated: true, x-sunset: 2020-01-31":             Compatible,
		`deprecated: true, x-sunset: "2020-01-31T10:00:00Z"`: Compatible,
		"deprecated: true, x-sunset: 2999-01-31":             Breaking,
		"deprecated: true, x-sunset: soon":                   Breaking,
		"x-sunset: 2020-01-31":                               Breaking,
	} {
		const rest = "openapi: 3.1.0\npaths:\n  /b: {get: {responses: {204: {}}}}\n"
		assert.Equal(t, want, worst(compare(t, rest+"  /a: {get: {"+marks+", responses: {204: {}}}}\n", rest)), marks)
	}
}

func TestInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Between(ctx, "../../../openapi.yaml", "../../../openapi.yaml")
	assert.ErrorIs(t, err, context.Canceled)
}
