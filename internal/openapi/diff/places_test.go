package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func breaks(r *Report) []string {
	var texts []string
	for _, change := range r.at(Breaking) {
		texts = append(texts, change.Text)
	}
	return texts
}

// Each edit is one break, and the way back is none.
func TestOneBreakNamesItsPlace(t *testing.T) {
	query := func(schema string) string { return taking("in: query, schema: " + schema) }
	deep := func(rest string) string {
		return taking("in: query, style: deepObject, schema: {type: object, " + rest + "}")
	}
	header := func(schema string) string { return withHeader("schema: " + schema) }
	body := func(schema string) string { return accepting("{application/json: {schema: " + schema + "}}") }
	for _, edit := range []struct{ before, after, want string }{
		{deep(`properties: {a: {}}`), deep(`required: [a], properties: {a: {}}`), "in the `query` request parameter `q`, the property `q/a` became required"},
		{deep(`properties: {a: {enum: [x, z]}}`), deep(`properties: {a: {enum: [x]}}`), "removed the enum value `z` from the property `a` of the `query` request parameter `q`"},
		{query(`{items: {maximum: 9}}`), query(`{items: {maximum: 3}}`), "in the `query` request parameter `q`, the `q/items` property's max was decreased to `3.00`"},
		{query(`{items: {}}`), query(`{items: {pattern: ^a}}`), "in the `query` request parameter `q`, added the pattern `^a` to the property `q/items`"},
		{query(`{maximum: 9}`), query(`{maximum: 3}`), "for the `query` request parameter `q`, the max was decreased from `9.00` to `3.00`"},
		{query(`{type: string}`), query(`{type: integer}`), "for the `query` request parameter `q`, the `type` was changed from `string` to `integer`"},
		{query(`{readOnly: true, multipleOf: 2}`), query(`{readOnly: true, multipleOf: 4}`), "in the `query` request parameter `q`, the `q` value's multipleOf was changed from `2.00` to `4.00`"},
		{header(`{enum: [a]}`), header(`{enum: [a, b]}`), "in the response header `x-a`, added the new `b` enum value to the `x-a` value for the response status `200`"},
		{header(`{items: {type: integer}}`), header(`{items: {type: string}}`), "in the response header `x-a`, the `x-a/items` property `type` changed from `integer` to `string` for status `200`"},
		{header(`{maximum: 3}`), header(`{maximum: 9}`), "the `x-a` response header's max was increased from `3.00` to `9.00` for the status `200`"},
		{body(`{minimum: 0}`), body(`{exclusiveMinimum: 0}`), "the request's body exclusiveMinimum was set to `0.00`"},
		{body(`{minimum: 9007199254740992}`), body(`{minimum: 9007199254740993}`), "the request's body min was increased to `9007199254740993`"},
	} {
		assert.Equal(t, []string{edit.want}, breaks(compare(t, edit.before, edit.after)))
		assert.Empty(t, breaks(compare(t, edit.after, edit.before)), edit.want)
	}
}

func TestAStatusIsHeldToTheEntryThatCoveredIt(t *testing.T) {
	const (
		loose  = `{content: {application/json: {schema: {properties: {a: {}}}}}}`
		strict = `{content: {application/json: {schema: {required: [a], properties: {a: {}}}}}}`
	)
	document := func(responses string) string {
		return "openapi: 3.1.0\npaths: {/a: {get: {responses: {" + responses + "}}}}\n"
	}
	for _, edit := range []struct {
		had, added string
		want       Level
	}{
		{"2XX: " + strict, "200: " + loose, Breaking},
		{"2XX: " + loose, "200: " + strict, Compatible},
		{"default: " + strict, "200: " + loose, Breaking},
		{"default: " + strict, "200: " + strict, Compatible},
		{"default: " + strict, "4XX: " + loose, Breaking},
		{"default: " + strict, "404: {}", Breaking},
		{"200: {}, default: " + strict, "201: " + loose, Compatible},
		{"200: {}, default: " + strict, "304: {}", Compatible},
		{"200: {}, default: " + strict, "404: " + loose, Breaking},
		{"default: {}", "404: " + strict, Compatible},
		{"default: " + strict + ", 4XX: " + loose, "404: " + loose, Compatible},
		{"4XX: " + strict, "500: " + loose, Compatible},
		{"4XX: " + strict, "default: " + loose, Compatible},
		{"4XX: {headers: {X-A: {required: true}}}", "404: {}", Breaking},
	} {
		report := compare(t, document(edit.had), document(edit.had+", "+edit.added))
		assert.Equal(t, edit.want, worst(report), "%+v: %+v", edit, report.Changes)
	}
	report := compare(t, document("4XX: "+strict), document("4XX: "+strict+", 404: "+loose))
	assert.Equal(t, []string{"the response property `a` became optional for the status `404`, now that `404` is split out of `4XX`"}, breaks(report))
}

func TestDiscriminatorEdits(t *testing.T) {
	const components = `components:
  schemas:
    Mapped: {oneOf: [{$ref: "#/components/schemas/Cat"}, {$ref: "#/components/schemas/Dog"}], discriminator: {propertyName: kind, mapping: {cat: Cat, dog: Dog}}}
    Named: {oneOf: [{$ref: "#/components/schemas/Cat"}, {$ref: "#/components/schemas/Dog"}], discriminator: {propertyName: kind}}
    Pinned: {oneOf: [{$ref: "#/components/schemas/Ant"}, {$ref: "#/components/schemas/Bee"}], discriminator: {propertyName: kind}}
    Listed: {properties: {kind: {enum: [cat, dog]}}, allOf: [{$ref: "#/components/schemas/Mapped"}]}
    Cat: {properties: {kind: {type: string}, lives: {}, friend: {$ref: "#/components/schemas/Mapped"}}}
    Dog: {properties: {kind: {type: string}, tricks: {}}}
    Ant: {properties: {kind: {const: ant}}}
    Bee: {properties: {kind: {const: bee}}}
    Base: {properties: {kind: {type: string}}, discriminator: {propertyName: kind, mapping: {heir: Heir}}}
    Heir: {allOf: [{$ref: "#/components/schemas/Base"}, {properties: {age: {}}}]}
`
	for _, edit := range []struct {
		name, schema   string
		replace        []string
		reply, request Level
	}{
		{"key changed", "Mapped", []string{"cat:", "puss:"}, Breaking, Breaking},
		{"keys swapped", "Mapped", []string{"cat:", "dog:", "dog:", "cat:"}, Breaking, Breaking},
		{"key added", "Mapped", []string{"cat: Cat", "cat: Cat, puss: Cat"}, Breaking, Compatible},
		{"property changed", "Mapped", []string{"propertyName: kind", "propertyName: sort"}, Breaking, Breaking},
		{"mapped component renamed", "Mapped", []string{"Cat", "Puss"}, same, same},
		{"name that is the key changed", "Named", []string{"Dog", "Hound"}, Breaking, Breaking},
		{"names written out", "Named", []string{"propertyName: kind}", "propertyName: kind, mapping: {Cat: Cat}}"}, same, same},
		{"pinned component renamed", "Pinned", []string{"Ant", "Emmet"}, same, same},
		{"key of an heir changed", "Heir", []string{"heir:", "child:"}, Breaking, Breaking},
		{"base gained a key", "Base", []string{"heir: Heir", "heir: Heir, dog: Dog"}, Breaking, Compatible},
		{"heir gained a sibling", "Heir", []string{"heir: Heir", "heir: Heir, dog: Dog"}, same, same},
	} {
		t.Run(edit.name, func(t *testing.T) {
			content := fmt.Sprintf(`{application/json: {schema: {$ref: "#/components/schemas/%s"}}}`, edit.schema)
			edited := strings.NewReplacer(edit.replace...).Replace(components)
			report := compare(t, replying(content)+components, replying(content)+edited)
			assert.Equal(t, edit.reply, worst(report), "in a reply: %+v", report.Changes)
			report = compare(t, accepting(content)+components, accepting(content)+edited)
			assert.Equal(t, edit.request, worst(report), "in a request: %+v", report.Changes)
		})
	}
	listed := replying(`{application/json: {schema: {$ref: "#/components/schemas/Listed"}}}`) +
		strings.Replace(components, `, friend: {$ref: "#/components/schemas/Mapped"}`, "", 1)
	assert.Len(t, breaks(compare(t, listed, strings.ReplaceAll(listed, "dog", "hound"))), 1, "the enum and the key are one change")
}

func TestMediaTypeParameters(t *testing.T) {
	entry := func(mediaType, kind string) string { return `"` + mediaType + `": {schema: {type: ` + kind + `}}` }
	one, two := entry("application/json; version=1", "string"), entry("application/json; version=2", "integer")
	for _, edit := range []struct {
		before, after string
		want          Level
	}{
		{one + ", " + two, two + ", " + one, same},
		{one, two + ", " + one, Compatible},
		{one + ", " + two, one, Breaking},
		{one, entry("application/json; version=2", "string"), Breaking},
		{one + ", " + two, entry("application/json;version=1", "boolean") + ", " + two, Breaking},
		{entry("application/json", "string"), entry("application/json; charset=utf-8", "string"), same},
		{entry("application/x-ndjson; v=1", "integer"), entry("application/x-ndjson; v=1", "boolean"), Breaking},
	} {
		for _, document := range []func(string) string{replying, accepting} {
			report := compare(t, document("{"+edit.before+"}"), document("{"+edit.after+"}"))
			assert.Equal(t, edit.want, worst(report), "%s\n%+v", document(edit.after), report.Changes)
		}
	}
}

func TestARemovedVersionIsNamedAsWritten(t *testing.T) {
	report := compare(t, accepting(`{"application/json; v=1": {}, "application/json; v=2": {}}`), accepting(`{"application/json; v=2": {}}`))
	require.Len(t, report.Changes, 1)
	assert.Contains(t, report.Changes[0].Text, "`application/json; v=1`")
}
