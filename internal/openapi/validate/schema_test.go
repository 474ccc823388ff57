package validate_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

// service is a contract with one GET, whose 200 is on line 2 and whose schemas start on line 3. In both, @ stands for
// the pointer to the schemas.
type service struct {
	*validate.Validator
	op *contract.Operation
}

func serviceWith(t *testing.T, version, response, schemas string, o validate.Options) service {
	t.Helper()
	text := "openapi: " + version + "\npaths: {/a: {get: {responses: {200: {" + response + "}}}}}\ncomponents: {schemas: {" + schemas + "}}"
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(strings.ReplaceAll(text, "@", "#/components/schemas/")), contract.Options{})
	require.NoError(t, err)
	o.Observe = true
	return service{validate.New(c, o), c.Operations[0]}
}

func jsonService(t *testing.T, version, schemas string, o validate.Options) service {
	t.Helper()
	return serviceWith(t, version, `content: {application/json: {schema: {$ref: "@A"}}}`, "A: "+schemas, o)
}

func (s service) send(contentType, body string) []validate.Problem {
	return judge(s.Validator, s.op, reply{Headers: map[string]string{"Content-Type": contentType}, Body: body})
}

type texts = []string

func (s service) expect(t *testing.T, contentType string, good, bad texts) {
	t.Helper()
	for _, body := range good {
		assert.Empty(t, s.send(contentType, body), body)
	}
	for _, body := range bad {
		if problems := s.send(contentType, body); assert.NotEmpty(t, problems, body) {
			assert.False(t, problems[0].Undecided, problems[0].Message)
		}
	}
}

func TestSchemas(t *testing.T) {
	const v30, v31 = "3.0.3", "3.1.0"
	for name, c := range map[string]struct {
		version, schemas string
		good, bad        texts
	}{
		"strict JSON":         {v31, `{}`, texts{`null`, " 1\n"}, texts{``, `{} x`, `{'a':1}`}},
		"nullable":            {v30, `{type: integer, nullable: true}`, texts{`null`, `1.0`}, texts{`1.5`}},
		"nullable in 3.1":     {v31, `{type: integer, nullable: true}`, texts{`1`}, texts{`null`}},
		"nullable with enum":  {v30, `{type: string, nullable: true, enum: [a]}`, texts{`"a"`}, texts{`null`}},
		"exclusive flag":      {v30, `{minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false}`, texts{`1`}, texts{`0`}},
		"exclusive number":    {v31, `{exclusiveMaximum: 1}`, texts{`0.99999999999999999999`}, texts{`1`}},
		"siblings ignored":    {v30, `{$ref: "@B", maxLength: 1}, B: {type: string}`, texts{`"ab"`}, texts{`1`}},
		"siblings applied":    {v31, `{$ref: "@B", maxLength: 1}, B: {type: string}`, texts{`"é"`}, texts{`"ab"`, `1`}},
		"large integers":      {v31, `{maximum: 9007199254740992}`, texts{`9007199254740992`}, texts{`9007199254740993`}},
		"huge const":          {v31, `{const: 18446744073709551615}`, texts{`18446744073709551615`}, texts{`18446744073709551614`}},
		"decimal multiples":   {v30, `{multipleOf: 0.01}`, texts{`19.99`, `0.07`}, texts{`0.071`}},
		"int32":               {v30, `{format: int32}`, texts{`-2147483648`, `"a"`}, texts{`2147483648`}},
		"int64":               {v30, `{format: int64}`, texts{`9223372036854775807`}, texts{`9223372036854775808`}},
		"date-time":           {v31, `{format: date-time}`, texts{`"2030-01-02t03:04:05.678+01:00"`}, texts{`"2030-02-30T00:00:00Z"`, `"2030-01-02T03:04:05"`}},
		"other formats":       {v31, `{allOf: [format: email, format: uri, format: regex, format: mine]}`, texts{`"( "`}, nil},
		"ECMA classes":        {v31, `{pattern: '^\d\w$'}`, texts{`"1a"`}, texts{`"١a"`, `"1é"`, `"1a\n"`}},
		"ECMA properties":     {v31, `{pattern: '^\p{L}+.$'}`, texts{`"éñ😀"`}, texts{`"11"`}},
		"ECMA lax escapes":    {v31, `{pattern: '^[\w-.]\_\/(a)\1(?<!b)$'}`, texts{`"-_/aa"`}, texts{`"-_/ab"`}},
		"content is a note":   {v31, `{contentMediaType: application/json, contentSchema: false}`, texts{`"{"`}, nil},
		"keywords as names":   {v30, `{properties: {$ref: {type: integer}, nullable: {type: string}}}`, texts{`{"$ref":1}`}, texts{`{"$ref":""}`, `{"nullable":true}`}},
		"keywords in values":  {v30, `{enum: [{$ref: nowhere}]}`, texts{`{"$ref":"nowhere"}`}, texts{`{}`}},
		"old tuples":          {v30, `{items: [type: string], additionalItems: false}`, texts{`["a"]`}, texts{`[1]`, `["a","b"]`}},
		"anchors":             {v31, `{$id: "https://a.invalid/a", items: {$ref: "b#n"}}, B: {$id: "https://a.invalid/b", $defs: {n: {$anchor: n, type: integer}}}`, texts{`[1]`}, texts{`[""]`}},
		"unevaluated":         {v31, `{$ref: "@B", unevaluatedProperties: false}, B: {properties: {a: {}}}`, texts{`{"a":1}`}, texts{`{"b":1}`}},
		"overlapping oneOf":   {v31, `{oneOf: [$ref: "@B", $ref: "@C"], discriminator: {propertyName: t}}, B: {required: [b]}, C: {required: [c]}`, texts{`{"t":"B","b":1}`}, texts{`{"t":"B","b":1,"c":1}`}},
		"an arm with no tag":  {v31, `{oneOf: [properties: {t: {const: a}}, properties: {t: {const: b}}, required: [x]]}`, texts{`{"t":"a"}`, `{"t":"c","x":1}`}, texts{`{"t":"a","x":1}`, `{}`}},
		"writeOnly":           {v30, `{required: [id, key], properties: {id: {readOnly: true}, key: {$ref: "@B"}}}, B: {writeOnly: true}`, texts{`{"id":1}`}, texts{`{}`}},
		"writeOnly by a peer": {v30, `{allOf: [required: [key], properties: {key: {writeOnly: true}}]}`, texts{`{}`}, nil},
		"a base lists its heirs": {
			v30, `{required: [t], oneOf: [$ref: "@B", $ref: "@C"]}, B: {allOf: [$ref: "@A", required: [b]]}, C: {allOf: [$ref: "@A", required: [c]]}`,
			texts{`{"t":1,"b":1}`}, texts{`{"b":1}`, `{"t":1}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			jsonService(t, c.version, c.schemas, validate.Options{}).expect(t, "application/json", c.good, c.bad)
		})
	}
}

const shapes = `{oneOf: [$ref: "@B", {required: [t], properties: {t: {const: dot}}}]},
  B: {required: [t, r], properties: {t: {enum: [ring]},
    r: {type: array, items: {oneOf: [type: "null", {type: integer,
      minimum: 1}]}}, hue: {enum: [red]}, size: {x-extensible-enum: [big]}, tags: {additionalProperties: {type: string}}}}`

func TestMessageIsOneLineAboutTheArmThatWasMeant(t *testing.T) {
	s := jsonService(t, "3.1.0", shapes, validate.Options{})
	problem := func(message, kind string, line int, path ...string) validate.Problem {
		return validate.Problem{Message: message, Kind: kind, Place: validate.Place{Part: "body", Path: path}, Position: contract.Position{File: "api.yaml", Line: line}}
	}
	for body, want := range map[string][]validate.Problem{
		`{"t":"ring","r":[1,0]}`:    {problem(`body.r[1]: expected at least 1, got 0`, "minimum", 6, "r", "1")},
		`{"t":"ring","r":["a\nb"]}`: {problem(`body.r[0]: expected null or integer, got "a\nb"`, "oneOf", 5, "r", "0")},
		`{"t":"ring","tags":{"a b":1}}`: {
			problem(`body.r: expected this required field, got none`, "required", 4, "r"),
			problem(`body.tags["a b"]: expected string, got 1`, "type", 6, "tags", "a b"),
		},
		`{"t":"box"}`:                      {problem(`body.t: expected one of "dot", "ring", got "box"`, "oneOf", 3, "t")},
		`{"t":"ring","r":[],"hue":"blue"}`: {problem(`body.hue: expected "red", got "blue"`, "enum", 6, "hue")},
	} {
		assert.Equal(t, want, s.send("application/json", body))
	}
}

func TestOpenSetsArmsAndDrift(t *testing.T) {
	s := jsonService(t, "3.1.0", shapes, validate.Options{Open: []string{"#/components/schemas/A", "#/components/schemas/B/properties/hue", "#/nowhere"}})
	ring := `{"t":"ring","r":[2],"hue":"blue","size":"small","tags":{"any":"x"},"extra":1}`
	s.expect(t, "application/json", texts{`{"t":"box"}`, ring, ring}, texts{`{"t":1}`, `{}`, `{"t":"ring"}`, `{"t":"ring","r":[],"hue":1}`})

	var drift texts
	for _, d := range s.Drift() {
		drift = append(drift, d.Where)
	}
	assert.ElementsMatch(t, texts{"body.t", "body.hue", "body.size", "body.extra"}, drift)
	seen := map[string]int{}
	for _, arm := range s.Arms() {
		seen[arm.Schema+" "+arm.Name] = arm.Seen
	}
	assert.Equal(t, map[string]int{"A ring": 2, "A dot": 0, "B.r.items null": 0, "B.r.items integer": 2}, seen)
}

func TestConcurrentUse(t *testing.T) {
	s := jsonService(t, "3.1.0", shapes, validate.Options{})
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			s.expect(t, "application/json", texts{`{"t":"dot","extra":1}`}, texts{`{"t":"ring"}`})
			assert.Empty(t, s.Defects())
			assert.Len(t, s.Drift(), 1)
		})
	}
	all.Wait()
	assert.Equal(t, 16, s.Arms()[1].Seen)
}

func TestRunawayPatternIsUndecided(t *testing.T) {
	t.Parallel()
	s := jsonService(t, "3.1.0", `{pattern: '^(a|aa|a?a)*(?=b)\1$'}`, validate.Options{})
	problems := s.send("application/json", `"`+strings.Repeat("a", 200)+`cb"`)
	require.Len(t, problems, 1)
	assert.True(t, problems[0].Undecided, problems[0].Message)
}

func TestBrokenSchemaIsNeverPassedOver(t *testing.T) {
	for _, schema := range []string{`{pattern: "("}`, `{maxLength: many}`, `{$ref: "@Gone"}`, `{type: text}`, `{patternProperties: {"(": {}}}`, `{multipleOf: 0}`} {
		s := jsonService(t, "3.1.0", "{properties: {optional:\n  "+schema+"}}", validate.Options{})
		problems := s.send("application/json", `{}`)
		require.Len(t, problems, 1, schema)
		assert.True(t, problems[0].Undecided)
		require.Len(t, s.Defects(), 1)
		assert.Equal(t, 4, s.Defects()[0].Position.Line)
	}
}

const rows = `{properties: {rows: {anyOf: [type: "null", $ref: "@B"]}}}, B: {type: array, items: {required: [a, b], properties: {n: {type: string}}}}`

func manyRows(row string, n int) string {
	return `{"rows":[` + strings.Repeat(row+",", n) + `{"a":1}]}`
}

func TestLargeBodiesGetTheSameVerdicts(t *testing.T) {
	s := jsonService(t, "3.1.0", rows, validate.Options{})
	few := s.send("application/json", manyRows(`{"a":1,"b":2}`, 5000))
	require.Len(t, few, 1)
	assert.Equal(t, "body.rows[5000].b", few[0].Place.String())

	wrong := manyRows(`{"n":1}`, 20_000)
	many := s.send("application/json", wrong)
	assert.Equal(t, s.send("application/json", manyRows(`{"n":1}`, 200)), many)
	perRow := testing.AllocsPerRun(1, func() { s.send("application/json", wrong) }) / 20_000 / 2 // send judges it lazily too
	assert.Less(t, perRow, 10.0, "no error is built for the rows that are not reported")

	either := jsonService(t, "3.1.0", `{anyOf: [items: {type: string}, items: {multipleOf: 2}]}`, validate.Options{})
	even := "[" + strings.Repeat("2,", 3000)
	either.expect(t, "application/json", texts{even + "4]"}, texts{even + "3]"})
}
