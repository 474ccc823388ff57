package sample_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/stream"
)

func parse(t *testing.T, text string) *contract.Contract {
	t.Helper()
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(text), contract.Options{})
	require.NoError(t, err)
	return c
}

// withSchema returns a contract whose one operation uses the schema as its body and its reply.
func withSchema(t *testing.T, schema string) (*contract.Contract, *contract.Operation) {
	t.Helper()
	c := parse(t, `{openapi: 3.1.0, components: {schemas: {A: `+schema+`}}, paths: {/a: {post: {
		requestBody: {required: true, content: &json {application/json: {schema: {$ref: "#/components/schemas/A"}}}},
		responses: {200: {content: *json}}}}}}`)
	return c, c.Operations[0]
}

func encode(t *testing.T, v any) string {
	t.Helper()
	text, err := jsonvalue.Encode(v)
	require.NoError(t, err)
	return string(text)
}

func TestValid(t *testing.T) {
	for schema, want := range map[string]string{
		`{type: integer, examples: [a, 7]}`:                                                               `^7$`,
		`{type: integer, exclusiveMinimum: 10, multipleOf: 2.5}`:                                          `^15$`,
		`{type: number, exclusiveMinimum: 0, exclusiveMaximum: 0.001}`:                                    `^0.0005$`,
		`{type: integer, minimum: 18446744073709551615}`:                                                  `^18446744073709551615$`,
		`{type: [string, "null"], format: date-time}`:                                                     `^"2099-`,
		`{pattern: '^(?!x)(?=.*[0-9])(?=.*[!@])[\u00e0a-z0-9!@]{8,12}$'}`:                                 `[0-9]`,
		`{pattern: '^(ab|c)-\d+\.[A-F]{2}$', minLength: 30, maxLength: 30}`:                               `^".{30}"$`,
		`{type: array, minItems: 3, uniqueItems: true, items: {enum: [a, b, c]}}`:                         `^\["a",`,
		`{required: [id, n], properties: {id: {readOnly: true}, n: {default: 2}}}`:                        `^{"n":2}$`,
		`{required: [a], dependentRequired: {a: [b]}}`:                                                    `"b":`,
		`{minProperties: 1, additionalProperties: {type: boolean}}`:                                       `false`,
		`{required: [callbackUrl, cmd], example: {callbackUrl: "http://a.example", cmd: ls}}`:             `^{"callbackUrl":"https://conform.invalid/","cmd":"conform.invalid"}$`,
		`{type: object, example: {a: 1, script: ls, see: "http://a.example"}}`:                            `^{"a":1}$`,
		`{oneOf: [required: [command], required: [url], required: [name]]}`:                               `^{"name":`,
		`{required: [next], properties: {next: {anyOf: [$ref: "#/components/schemas/A", type: "null"]}}}`: `null`,
	} {
		c, op := withSchema(t, schema)
		for seed := range uint64(10) {
			v, err := sample.New(c, seed).Valid(op)
			if assert.NoError(t, err, schema) {
				assert.Regexp(t, want, encode(t, v.Body), schema)
			}
		}
	}
	for _, schema := range []string{`{type: string, minLength: 2, maxLength: 1}`, `{type: object, required: [a], properties: {a: {$ref: "#/components/schemas/A"}}}`} {
		c, op := withSchema(t, schema)
		_, err := sample.New(c, 1).Valid(op)
		assert.ErrorContains(t, err, "give it an example")
	}
}

func TestUnknownID(t *testing.T) {
	for schema, want := range map[string]string{
		`{type: string, example: real}`:  `^"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"$`,
		`{pattern: '^[0-9a-f]{64}$'}`:    `^"[0-9a-f]{64}"$`,
		`{type: string, maxLength: 12}`:  `^"[a-z]{12}"$`,
		`{type: integer, format: int32}`: `^[0-9]{10}$`,
		`{type: integer, maximum: 999}`:  `^999$`,
	} {
		c, op := withSchema(t, schema)
		assert.Regexp(t, want, encode(t, sample.New(c, 1).UnknownID(&contract.Parameter{Schema: op.Body.Content[0].Schema}, "a")))
	}
	g, p := sample.New(parse(t, "openapi: 3.1.0"), 1), &contract.Parameter{}
	first := g.UnknownID(p, "a")
	assert.Equal(t, first, g.UnknownID(p, "a"), "the same name gives the same id")
	assert.NotEqual(t, first, g.UnknownID(p, "b"))
}

func TestBounds(t *testing.T) {
	c, op := withSchema(t, `{required: [n], additionalProperties: false, properties: {n: {type: integer, exclusiveMinimum: 0},
		tags: {type: array, maxItems: 1, items: {required: [k], properties: {k: {type: string, maxLength: 2, example: x}}}},
		either: {anyOf: [{type: string, enum: [a]}, type: string]}}}`)
	base := request.Values{Body: map[string]any{"n": 5}, HasBody: true}
	got := map[string]string{}
	for _, b := range sample.New(c, 1).Bounds(op) {
		got[b.Name] = encode(t, b.Apply(base).Body)
		assert.Equal(t, regexp.MustCompile(`\.at(-2byte)?$`).MatchString(b.Name), b.Valid, b.Name)
	}
	assert.Equal(t, map[string]any{"n": 5}, base.Body)
	assert.Subset(t, got, map[string]string{
		"body.n.required": `{}`, "body.n.exclusiveMinimum": `{"n":0}`, "body.n.exclusiveMinimum.at": `{"n":1}`,
		"body.additionalProperties":        `{"conformUnknownField":"conform","n":5}`,
		"body.tags.maxItems":               `{"n":5,"tags":[{"k":"x"},{"k":"x"}]}`,
		"body.tags.0.k.maxLength.at-2byte": `{"n":5,"tags":[{"k":"éé"}]}`,
		"body.tags.0.k.required":           `{"n":5,"tags":[{}]}`,
	})
	assert.NotContains(t, got, "body.either.arm1.enum", "the other arm takes any string")
}

func TestSeedFixesDataButNotNames(t *testing.T) {
	c := parse(t, string(conform.Contract()))
	op, _ := c.Operation("runsCreate")
	draw := func(seed uint64) (names, bodies []string) {
		g := sample.New(c, seed)
		valid, err := g.Valid(op)
		require.NoError(t, err)
		for _, b := range g.Bounds(op) {
			names, bodies = append(names, b.Name), append(bodies, encode(t, b.Apply(valid)))
		}
		return names, bodies
	}
	names, bodies := draw(1)
	_, again := draw(1)
	otherNames, otherBodies := draw(2)
	assert.Equal(t, bodies, again)
	assert.NotEqual(t, bodies, otherBodies)
	assert.Equal(t, names, otherNames)
	assert.Subset(t, names, []string{"body.objective.required", "body.jobId.minLength", "body.skills.0.content.maxLength.at", "body.mcpServers.0.transport.http.url.required"})
}

func TestPublishedContractsGetRequests(t *testing.T) {
	files, err := filepath.Glob("../../../../shared/specs/*/openapi*")
	require.NoError(t, err)
	for _, file := range append(files, "../testdata/ferries.yaml") {
		c, err := contract.Load(t.Context(), file, contract.Options{})
		require.NoError(t, err)
		g := sample.New(c, 1)
		for _, op := range c.Operations {
			valid, err := g.Valid(op)
			require.NoError(t, err)
			for _, b := range append(g.Bounds(op), sample.Bound{Apply: request.Values.Clone}) {
				_, _, err = request.Build(t.Context(), &url.URL{}, op, b.Apply(valid))
				require.NoError(t, err, b.Name)
			}
			g.Mutations(op)
		}
	}
}

func TestMutationsAreOnlyTheCertainOnes(t *testing.T) {
	c, op := withSchema(t, `{type: object, required: [a, secret], properties: {a: {enum: [x]}, secret: {writeOnly: true}, open: {type: string, enum: [x]},
		loose: {anyOf: [required: [p], required: [q]]}, maybe: {oneOf: [type: "null", {type: object, required: [p]}]}}}`)
	var names []string
	for _, m := range sample.New(c, 1).With(validate.Options{Open: []string{"#/components/schemas/A/properties/open"}}).Mutations(op) {
		names = append(names, m.Name)
	}
	assert.ElementsMatch(t, []string{
		"200.body.type", "200.body.a.required", "200.body.a.type", "200.body.a.enum", "200.body.open.type",
		"200.body.maybe.type", "200.body.maybe.arm2.p.required",
	}, names)
}

func TestEveryMutationBreaksTheWorkersReplies(t *testing.T) {
	c := parse(t, string(conform.Contract()))
	options := validate.Options{
		Frames: map[string]validate.Framing{"fleetStream": validate.TypedData, "workflowsStream": validate.Envelope},
		Open:   []string{"#/components/schemas/FleetFrame", "#/components/schemas/CheckpointSummary/properties/gateKind"},
	}
	g, v, applied := sample.New(c, 1).With(options), validate.New(c, options), 0
	for _, op := range c.Operations {
		media := op.Responses[0].Content
		if len(media) == 0 {
			continue
		}
		status := map[string]int{"200": http.StatusOK, "202": http.StatusAccepted}[op.Responses[0].Status]
		r, _ := v.Head(op, status, http.Header{"Content-Type": {media[0].Type}})
		passes := func(value any) bool {
			_, inBody := r.Body([]byte(encode(t, value)))
			if r.Kind == validate.SSE {
				_, inBody = r.Event(stream.Event{Name: "meta", Data: []byte(encode(t, value)), HasData: true})
			}
			return inBody == nil
		}
		mutations := g.Mutations(op)
		for _, sample := range sample.Samples(g, media[0].Schema) {
			for _, m := range mutations {
				if mutated, ok := m.Apply(sample); ok && m.Status == op.Responses[0].Status {
					require.True(t, passes(sample), "%s %v", op.Name, sample)
					require.False(t, passes(mutated), "%s %s %v", op.Name, m.Name, mutated)
					applied++
				}
			}
		}
	}
	assert.Greater(t, applied, 2000)
}
