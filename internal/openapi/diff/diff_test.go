package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
)

const same Level = ""

func compare(t *testing.T, before, after string) *Report {
	t.Helper()
	old, err := contract.Parse(t.Context(), "old.yaml", []byte(before), contract.Options{})
	require.NoError(t, err)
	current, err := contract.Parse(t.Context(), "new.yaml", []byte(after), contract.Options{})
	require.NoError(t, err)
	report, err := Compare(old, current)
	require.NoError(t, err)
	return report
}

func worst(r *Report) Level {
	if len(r.Changes) == 0 {
		return same
	}
	return r.Changes[0].Level
}

// Each edit is judged as something received and as something sent, in a JSON body, in every kind of stream, and in a parameter.
func TestSchemaEdits(t *testing.T) {
	const (
		cat  = `{type: object, required: [kind, lives], properties: {kind: {const: cat}, lives: {type: integer}}}`
		dog  = `{type: object, required: [kind], properties: {kind: {const: dog}, tricks: {type: array, items: {type: string}}}}`
		fish = `{type: object, required: [kind], properties: {kind: {const: fish}}}`
	)
	field := func(schema string) string { return `{type: object, required: [a], properties: {a: ` + schema + `}}` }
	oneOf := func(arms ...string) string { return `{oneOf: [` + strings.Join(arms, ", ") + `]}` }
	edits := []struct {
		name, before, after string
		reply, request      Level
	}{
		{"wording", field(`{type: string, description: x}`), field(`{type: string, description: y, title: z, example: e}`), same, same},
		{"const as enum", field(`{const: x}`), field(`{type: string, enum: [x]}`), same, same},
		{"enum reordered", field(`{enum: [1, 2]}`), field(`{enum: [2.0, 1]}`), same, same},
		{"null as an arm", field(`{type: [string, "null"]}`), field(`{anyOf: [{type: string}, {type: "null"}]}`), same, same},
		{"split by allOf", field(`{type: string}`), `{allOf: [{type: object, required: [a]}, {properties: {a: {type: string}}}]}`, same, same},
		{"arms reordered", oneOf(cat, dog), oneOf(dog, cat), same, same},
		{"tagged oneOf as anyOf", oneOf(cat, dog), `{anyOf: [` + cat + `, ` + dog + `]}`, same, same},
		{
			"shared field hoisted out of the arms",
			oneOf(`{required: [id], properties: {id: {type: string}, k: {const: a}}}`, `{required: [id], properties: {id: {type: string}, k: {const: b}}}`),
			`{required: [id], properties: {id: {type: string}}, oneOf: [{properties: {k: {const: a}}}, {properties: {k: {const: b}}}]}`, same, same,
		},
		{"type changed", field(`{type: string}`), field(`{type: integer}`), Breaking, Breaking},
		{"integer became a string", field(`{type: integer}`), field(`{type: string}`), Breaking, Breaking},
		{"integer became a number", field(`{type: integer}`), field(`{type: number}`), Breaking, Compatible},
		{"type dropped", field(`{type: string}`), field(`{}`), Breaking, Compatible},
		{"became nullable", field(`{type: string}`), field(`{type: [string, "null"]}`), Breaking, Compatible},
		{"no longer nullable", field(`{type: [string, "null"]}`), field(`{type: string}`), Compatible, Breaking},
		{"const changed", field(`{const: x}`), field(`{const: z}`), Breaking, Breaking},
		{"enum grew", field(`{enum: [x]}`), field(`{enum: [x, z]}`), Breaking, Compatible},
		{"enum shrank", field(`{enum: [x, z]}`), field(`{enum: [x]}`), Compatible, Breaking},
		{"enum dropped", field(`{type: string, enum: [x]}`), field(`{type: string}`), Breaking, Compatible},
		{"maximum lowered", field(`{type: integer, maximum: 9}`), field(`{type: integer, maximum: 5}`), Compatible, Breaking},
		{"minimum became exclusive", field(`{type: number, minimum: 0}`), field(`{type: number, exclusiveMinimum: 0}`), Compatible, Breaking},
		{"minimum became inclusive", field(`{type: number, exclusiveMinimum: 0}`), field(`{type: number, minimum: 0}`), Breaking, Compatible},
		{"maximum became exclusive", field(`{type: integer, maximum: 9}`), field(`{type: integer, exclusiveMaximum: 9}`), Compatible, Breaking},
		{"maximum became inclusive", field(`{type: integer, exclusiveMaximum: 9}`), field(`{type: integer, maximum: 9}`), Breaking, Compatible},
		{"exclusive, and further out", field(`{type: number, maximum: 5}`), field(`{type: number, exclusiveMaximum: 9}`), Breaking, Compatible},
		{"inclusive, and further in", field(`{type: number, exclusiveMinimum: 0}`), field(`{type: number, minimum: 1}`), Compatible, Breaking},
		{"same integers from below", field(`{type: integer, exclusiveMinimum: 0}`), field(`{type: integer, minimum: 1}`), same, same},
		{"same integers from above", field(`{type: integer, maximum: -1}`), field(`{type: integer, exclusiveMaximum: 0}`), same, same},
		{"same integers by rounding", field(`{type: integer, minimum: -1.5, maximum: -0.5}`), field(`{type: integer, minimum: -1, maximum: -1}`), same, same},
		{"idle bound dropped", field(`{type: number, minimum: 0, exclusiveMinimum: 3}`), field(`{type: number, exclusiveMinimum: 3}`), same, same},
		{"big maximum lowered", field(`{type: integer, maximum: 9007199254740993}`), field(`{type: integer, maximum: 9007199254740992}`), Compatible, Breaking},
		{"big maximum raised", field(`{type: integer, maximum: 9007199254740992}`), field(`{type: integer, maximum: 9007199254740993}`), Breaking, Compatible},
		{"big maximum rewritten", field(`{type: integer, maximum: 9007199254740992}`), field(`{type: integer, exclusiveMaximum: 9007199254740993}`), same, same},
		{"big step changed", field(`{type: integer, multipleOf: 9007199254740992}`), field(`{type: integer, multipleOf: 9007199254740993}`), Breaking, Breaking},
		{"big enum grew", field(`{type: integer, enum: [9007199254740992]}`), field(`{type: integer, enum: [9007199254740992, 9007199254740993]}`), Breaking, Compatible},
		{"big enum shrank", field(`{type: integer, enum: [9007199254740992, 9007199254740993]}`), field(`{type: integer, enum: [9007199254740992]}`), Compatible, Breaking},
		{"enum imposed", field(`{type: string}`), field(`{type: string, enum: [x]}`), Compatible, Breaking},
		{"maxLength raised", field(`{type: string, maxLength: 5}`), field(`{type: string, maxLength: 9}`), Breaking, Compatible},
		{"pattern added", field(`{type: string}`), field(`{type: string, pattern: "^a"}`), Compatible, Breaking},
		{"item type changed", field(`{type: array, items: {type: string}}`), field(`{type: array, items: {type: boolean}}`), Breaking, Breaking},
		{"items constrained", field(`{type: array}`), field(`{type: array, items: {type: string}}`), Compatible, Breaking},
		{"map value changed", field(`{additionalProperties: {type: string}}`), field(`{additionalProperties: {type: integer}}`), Breaking, Breaking},
		{"closed", field(`{type: object}`), field(`{type: object, additionalProperties: false}`), same, Breaking},
		{"opened", field(`{type: object, additionalProperties: false}`), field(`{type: object}`), same, Compatible},
		{"became optional", field(`{type: string}`), `{type: object, properties: {a: {type: string}}}`, Breaking, Compatible},
		{"required field removed", field(`{type: string}`), `{type: object}`, Breaking, Breaking},
		{"optional field added", `{type: object}`, `{type: object, properties: {a: {type: string}}}`, Compatible, Compatible},
		{"required field added", `{type: object}`, field(`{type: string}`), Compatible, Breaking},
		{"arm added", oneOf(cat, dog), oneOf(fish, cat, dog), Breaking, Compatible},
		{"arm removed", oneOf(fish, cat, dog), oneOf(cat, dog), Compatible, Breaking},
		{"type changed in an arm", oneOf(cat, dog), oneOf(dog, strings.Replace(cat, "integer", "string", 1)), Breaking, Breaking},
		{"optional in an arm", oneOf(cat, dog), oneOf(strings.Replace(cat, "kind, lives", "kind", 1), dog), Breaking, Compatible},
		{"field added to two arms", oneOf(cat, dog), strings.ReplaceAll(oneOf(cat, dog), "properties: {", "properties: {age: {type: integer}, "), Compatible, Compatible},
		{"optional under allOf", `{allOf: [` + cat + `]}`, `{allOf: [` + strings.Replace(cat, "kind, lives", "kind", 1) + `]}`, Breaking, Compatible},
	}
	carriers := map[string]string{
		"json":         `{application/json: {schema: %s}}`,
		"sse":          `{text/event-stream: {schema: %s}}`,
		"sse item":     `{text/event-stream: {itemSchema: {type: object, properties: {data: {type: string, contentSchema: %s}}}}}`,
		"ndjson":       `{application/x-ndjson: {itemSchema: %s}}`,
		"ndjson array": `{application/x-ndjson: {schema: {type: array, items: %s}}}`,
	}
	for _, edit := range edits {
		for name, carrier := range carriers {
			t.Run(edit.name+"/"+name, func(t *testing.T) {
				before, after := fmt.Sprintf(carrier, edit.before), fmt.Sprintf(carrier, edit.after)
				report := compare(t, replying(before), replying(after))
				assert.Equal(t, edit.reply, worst(report), "in a reply: %+v", report.Changes)
				report = compare(t, accepting(before), accepting(after))
				assert.Equal(t, edit.request, worst(report), "in a request: %+v", report.Changes)
			})
		}
		t.Run(edit.name+"/parameter", func(t *testing.T) {
			before, after := fmt.Sprintf(carriers["json"], edit.before), fmt.Sprintf(carriers["json"], edit.after)
			report := compare(t, withHeader("content: "+before), withHeader("content: "+after))
			assert.Equal(t, edit.reply, worst(report), "in a header: %+v", report.Changes)
			assert.Equal(t, compare(t, replying(before), replying(after)).Breaking, report.Breaking, "each break once: %+v", report.Changes)
			for _, in := range []string{"query", "querystring", "header"} {
				report = compare(t, taking("in: "+in+", content: "+before), taking("in: "+in+", content: "+after))
				assert.Equal(t, edit.request, worst(report), "in the %s: %+v", in, report.Changes)
				assert.Equal(t, compare(t, accepting(before), accepting(after)).Breaking, report.Breaking, "each break once: %+v", report.Changes)
			}
		})
	}
}

func taking(parameter string) string {
	return "openapi: 3.2.0\npaths: {/a: {get: {parameters: [{name: q, " + parameter + "}], responses: {204: {}}}}}\n"
}

func withHeader(header string) string {
	return "openapi: 3.2.0\npaths: {/a: {get: {responses: {200: {headers: {X-A: {" + header + "}}}}}}}\n"
}

func replying(content string) string {
	return "openapi: 3.2.0\npaths: {/a: {get: {responses: {200: {content: " + content + "}}}}}\n"
}

func accepting(content string) string {
	return "openapi: 3.2.0\npaths: {/a: {post: {requestBody: {content: " + content + "}, responses: {204: {}}}}}\n"
}

const shop = `openapi: 3.1.0
info: {title: Shop, version: "1"}
servers: [{url: /v1}]
security: [{token: [read]}]
paths:
  /orders/{id}:
    get:
      operationId: getOrder
      x-status: live
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: tags, in: query, schema: {type: array, items: {type: string}}}
        - {name: X-Trace, in: header, schema: {type: string}}
      responses:
        200:
          description: An order.
          headers: {ETag: {required: true, schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        404: {description: None.}
        5XX: {description: Broken., content: {application/json: {schema: {properties: {retry: {type: boolean}}}}}}
  /events:
    get:
      operationId: events
      x-status: gated
      responses:
        200: {content: {text/event-stream: {schema: {$ref: "#/components/schemas/Event"}}}}
  /ideas:
    get:
      operationId: ideas
      x-status: draft
      responses:
        200: {content: {application/json: {schema: {type: array}}}}
components:
  securitySchemes:
    token: {type: oauth2}
    admin: {type: oauth2}
  schemas:
    Order: {type: object, required: [total], properties: {total: {type: integer}, parent: {$ref: "#/components/schemas/Order"}}}
    Event: {oneOf: [{$ref: "#/components/schemas/Paid"}, {$ref: "#/components/schemas/Sent"}]}
    Paid: {type: object, required: [cents], properties: {cents: {type: integer}}}
    Sent: {type: object, required: [to], properties: {to: {type: string}}}
`

func TestContractEdits(t *testing.T) {
	const event = `{$ref: "#/components/schemas/Event"}`
	for name, edit := range map[string]struct {
		replace []string
		want    Level
	}{
		"wording":                   {[]string{"An order.", "The order.", "Shop", "Store", `"1"`, `"2"`}, same},
		"components renamed":        {[]string{"schemas/Order", "schemas/Sale", "    Order:", "    Sale:", "Paid", "Settled", "Sent", "Shipped"}, same},
		"names of two arms swapped": {[]string{"Paid", "Sent", "Sent", "Paid"}, same},
		"scheme renamed":            {[]string{"token", "bearer"}, same},
		"path variable renamed":     {[]string{"{id}", "{orderId}", "name: id", "name: orderId"}, same},
		"header case":               {[]string{"X-Trace", "x-trace", "ETag", "etag"}, same},
		"prefix moved to the paths": {[]string{"servers: [{url: /v1}]\n", "", "\n  /", "\n  /v1/"}, same},
		"live left unsaid":          {[]string{"      x-status: live\n", ""}, same},
		"schema became itemSchema":  {[]string{"stream: {schema: " + event, "stream: {itemSchema: {properties: {data: {contentSchema: " + event + "}}}"}, same},

		"operation added":     {[]string{"paths:\n", "paths:\n  /new: {get: {responses: {200: {}}}}\n"}, Compatible},
		"operationId changed": {[]string{"getOrder", "readOrder"}, Compatible},
		"status added":        {[]string{"404:", "410: {}\n        404:"}, Compatible},
		"gated became live":   {[]string{"gated", "live"}, Compatible},
		"credentials dropped": {[]string{"x-status: live", "security: []"}, Compatible},

		"draft changed":     {[]string{"{schema: {type: array}}", "{schema: {type: string}}"}, Notice},
		"draft removed":     {[]string{"  /ideas:", "  x-ideas:"}, Notice},
		"draft became live": {[]string{"draft", "live", "{schema: {type: array}}", "{schema: {type: string}}"}, Notice},

		"operation removed":          {[]string{"  /events:", "  x-events:"}, Breaking},
		"base path changed":          {[]string{"/v1", "/v2"}, Breaking},
		"error status removed":       {[]string{"        404: {description: None.}\n", ""}, Breaking},
		"error body changed":         {[]string{"retry: {type: boolean}", "retry: {type: string}"}, Breaking},
		"live became gated":          {[]string{"x-status: live", "x-status: gated"}, Breaking},
		"live became draft":          {[]string{"x-status: live", "x-status: draft"}, Breaking},
		"live became something else": {[]string{"x-status: live", "x-status: retired"}, Breaking},
		"gated became planned":       {[]string{"gated", "planned"}, Breaking},
		"parameter became required":  {[]string{"in: query,", "in: query, required: true,"}, Breaking},
		"parameter style changed":    {[]string{"in: query,", "in: query, explode: false,"}, Breaking},
		"required header removed":    {[]string{"{ETag: {required: true, schema: {type: string}}}", "{}"}, Breaking},
		"stream became JSON":         {[]string{"text/event-stream", "application/json"}, Breaking},
		"JSON became a stream":       {[]string{"{application/json: {schema: {$ref", "{application/x-ndjson: {schema: {$ref"}, Breaking},
		"another credential":         {[]string{"[{token: [read]}]", "[{admin: [read]}]"}, Breaking},
		"scope added":                {[]string{"[read]", "[read, write]"}, Breaking},
		"recursive schema changed":   {[]string{"total: {type: integer}", "total: {type: string}"}, Breaking},
		"renamed arm changed":        {[]string{"Paid", "Settled", "cents: {type: integer}", "cents: {type: string}"}, Breaking},
	} {
		t.Run(name, func(t *testing.T) {
			edited := strings.NewReplacer(edit.replace...).Replace(shop)
			require.NotEqual(t, shop, edited)
			report := compare(t, shop, edited)
			assert.Equal(t, edit.want, worst(report), "%+v", report.Changes)
		})
	}
}

func TestVersionsOfOpenAPIAgree(t *testing.T) {
	const paths = "\npaths: {/a: {get: {responses: {200: "
	documents := []string{
		`swagger: "2.0"` + "\nproduces: [application/json]" + paths + `{schema: {type: number, x-nullable: true, minimum: 0, exclusiveMinimum: true}}}}}}`,
		`openapi: 3.0.3` + paths + `{content: {application/json: {schema: {type: number, nullable: true, minimum: 0, exclusiveMinimum: true}}}}}}}}`,
		`openapi: 3.1.0` + paths + `{content: {application/json: {schema: {type: [number, "null"], exclusiveMinimum: 0}}}}}}}}`,
	}
	for _, before := range documents {
		for _, after := range documents {
			assert.Empty(t, compare(t, before, after).Changes)
			assert.Equal(t, 1, min(1, compare(t, before, strings.Replace(after, "number", "string", 1)).Breaking))
		}
	}
}

func TestABrokenSchemaIsNeverPassedOver(t *testing.T) {
	broken := strings.Replace(shop, "    Paid:", "    Gone:", 1)
	assert.Equal(t, Notice, worst(compare(t, broken, strings.Replace(shop, "required: [cents], ", "", 1))))

	old, err := contract.Parse(t.Context(), "old.yaml", []byte(shop), contract.Options{})
	require.NoError(t, err)
	current, err := contract.Parse(t.Context(), "new.yaml", []byte(broken), contract.Options{})
	require.NoError(t, err)
	_, err = Compare(old, current)
	assert.ErrorContains(t, err, "points at nothing")
}
