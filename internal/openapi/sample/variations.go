package sample

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Own stands, in a variation's value, for text that is new with each request.
const Own = "conformownownow"

// The descriptions of the variation that only fills in its place, and of those that no integer type and no float holds.
const (
	PlainValue = "a plain value"
	Overflow   = "a number past 64 bits"
	Infinity   = "a number past any float"
)

// Variation puts one value in one place of a valid request: a value that is seldom sent, or that code fails to expect.
// None is a command, an address or a query.
type Variation struct {
	In          string   // path, query, header or body
	Names       []string // of the parameter or the members that lead to the place
	Schema      *contract.Schema
	Description string
	Value       any
	// WrongType marks one that any validation refuses, and Choice one of the values that the schema lists.
	WrongType, Choice bool
	// Likely marks the few that most often get past validation and break what stores them.
	Likely bool

	set func(v request.Values, value any) request.Values
}

// Place reads body.address.city.
func (v Variation) Place() string { return strings.Join(append([]string{v.In}, v.Names...), ".") }

// AddsNothing reports whether the variation only repeats or empties what the request has.
func (v Variation) AddsNothing() bool {
	return slices.Contains([]string{"", "[]", "[null]", "{}"}, strings.TrimSpace(expression.Text(v.Value)))
}

// Apply copies base and changes that one place, building valid parents as needed.
func (v Variation) Apply(base request.Values, value any) request.Values {
	return v.set(base.Clone(), value)
}

// Variations lists, for each parameter and each place in the body, shallow ones first: a plain value, each of an enum,
// each arm of a union, the odd values of its type, and each wrong type.
func (g *Generator) Variations(op *contract.Operation) []Variation {
	b := &bounder{Generator: g, op: op}
	var all []Variation
	for _, p := range op.Parameters {
		if sample, ok := g.parameter(op, p); ok && p.In != "cookie" {
			b.in, b.asText = p.In, !contract.IsJSON(p.MediaType)
			all = append(all, b.vary(&place{label: p.In + "." + p.Name, name: p.Name, schemas: list(p.Schema), sample: sample})...)
		}
	}
	if media := op.Body.Preferred(); media != nil && (contract.IsJSON(media.Type) || isForm(media.Type)) {
		if sample, ok := g.body(op, media); ok {
			b.in, b.asText = "body", isForm(media.Type)
			all = append(all, b.vary(&place{label: "body", schemas: list(media.Schema), sample: sample})...)
		}
	}
	return all
}

func (b *bounder) vary(root *place) (all []Variation) {
	g, in := b.Generator, b.in
	b.visit(root, func(p *place) {
		one := Variation{In: in, Names: p.names(in), Schema: p.shape.whole(), set: func(v request.Values, value any) request.Values {
			put := func(old any) any { return edited(old, value) }
			if in == "body" {
				v.Body, v.HasBody = g.set(p, v.Body, put), true
			} else {
				v.In(in)[root.name] = g.set(p, v.In(in)[root.name], put)
			}
			return v
		}}
		for _, odd := range b.valuesAt(p) {
			one.Description, one.Value, one.WrongType, one.Choice = odd.description, odd.value, odd.wrongType, odd.choice
			one.Likely = odd.likely
			if b.canTravel(odd.value, p == root) {
				all = append(all, one)
			}
		}
	})
	return all
}

// names leaves out the arms and the items on the way to a place.
func (p *place) names(in string) (names []string) {
	for ; p != nil; p = p.parent {
		if p.key != "" || p.parent == nil && in != "body" {
			names = slices.Insert(names, 0, p.name)
		}
	}
	return names
}

// canTravel reports whether a value can be written where the bounder's parameters go.
func (b *bounder) canTravel(value any, whole bool) bool {
	text, isText := value.(string)
	switch {
	case !b.asText:
		return true
	case b.in == "body":
		return !whole && value != nil
	case b.in == "path":
		return value != nil && (!isText || strings.TrimSpace(text) != "" && !strings.ContainsAny(text, "/\x00\n"))
	case b.in == "header":
		return value != nil && !strings.ContainsAny(text, "\x00\n")
	}
	return value != nil
}

type oddity struct {
	description               string
	value                     any
	wrongType, choice, likely bool
}

func odd(description string, value any) oddity { return oddity{description: description, value: value} }

func likely(description string, value any) oddity {
	return oddity{description: description, value: value, likely: true}
}

// maxChoices bounds the values of one enum.
const maxChoices = 24

func (b *bounder) valuesAt(p *place) []oddity {
	var found []oddity
	if !p.arm {
		found = append(found, odd("null", nil))
		found = append(found, b.wrongTypes(p.shape.whole())...)
	}
	values, listed := p.shape.values()
	if !listed && typeOf(p.shape) == "boolean" {
		values = []any{false, true}
	}
	switch {
	case len(p.shape.unions()) > 0: // each arm is a place of its own
		return found
	case len(values) > 0:
		for _, value := range values[:min(len(values), maxChoices)] {
			found = append(found, oddity{description: jsonvalue.Brief(value), value: value, choice: true})
		}
		return found
	case p.parent != nil || b.in != "body":
		found = append(found, oddity{description: PlainValue, value: p.sample, choice: true})
	}
	if b.in == "query" && b.op.Safe() && guess.IsFolder(p.name) {
		found = append(found, oddity{description: "the current folder", value: ".", choice: true})
	}
	if b.in == "query" && p.parent == nil && !slices.Contains([]string{"array", "object"}, typeOf(p.shape)) {
		found = append(found, odd("the same value twice", []any{p.sample, p.sample}))
	}
	if b.asText && b.in != "body" && typeOf(p.shape) == "string" {
		found = append(found, odd("a byte that is not UTF-8", Own+"\xff"))
	}
	if b.asText && b.in != "body" && typeOf(p.shape) == "integer" {
		found = append(found, oddity{description: "a digit that is not ASCII", value: "²", wrongType: true})
	}
	if items, _ := p.sample.([]any); b.in == "body" && b.op.Safe() && len(items) > 0 { // a write might make a thing of each
		found = append(found, odd(fmt.Sprintf("a list of %d items", longList), slices.Repeat(items[:1], longList)))
	}
	if b.in == "header" && strings.HasSuffix(strings.ToLower(p.name), "-match") {
		found = append(found, odd("a wildcard", "*"), odd("a list of a weak tag and a strong one", `W/"0", "0"`))
	}
	if b.in == "header" {
		found = append(found, odd("a wildcard with more after it", "*x"), odd("a quote that is not closed", `"1`))
	}
	return append(found, oddities(p)...)
}

func (b *bounder) wrongTypes(s *contract.Schema) (found []oddity) {
	// A lax server reads none of these as 1, which is some real thing's id.
	for _, wrong := range []oddity{odd("a fraction", 0.25), odd("text", Own), odd("a list", []any{}), odd("an object", map[string]any{}), odd("a flag", false)} {
		_, isText := wrong.value.(string)
		if !s.MayBe(jsonvalue.Type(wrong.value)) && (!b.asText || isText && !s.MayBe("array") && !s.MayBe("object")) {
			found = append(found, oddity{description: wrong.description + " of the wrong type", value: wrong.value, wrongType: true})
		}
	}
	return found
}

// oddities lists awkward values of a place's type. Some may break its bounds.
func oddities(p *place) []oddity {
	whole := []oddity{odd("zero", 0), likely("a negative number", -1), likely(Overflow, json.Number(past64Bits))}
	switch typeOf(p.shape) {
	case "string":
		return textOddities(p.shape, p.name)
	case "integer":
		return append(whole, odd("a number past 32 bits", int64(math.MaxInt32)+1), odd("a number past 53 bits", json.Number("9007199254740993")),
			odd("a whole number with a decimal point", json.Number("2.0")))
	case "number":
		return append(whole, odd("a huge number", 1e300), odd(Infinity, json.Number("1e999")), odd("a tiny number", 1e-9))
	case "array":
		return []oddity{odd("an empty list", []any{}), odd("a list that holds null", []any{nil}), odd("the same item twice", twice{})}
	case "object":
		if len(p.shape.names()) > 0 || len(p.shape.required()) > 0 {
			return []oddity{odd("an empty object", map[string]any{})}
		}
		return append(brokenSchemas(p), []oddity{
			odd("an empty object", map[string]any{}), odd("an object of odd members", map[string]any{Own: nil, "": []any{map[string]any{}}, "a.b\x00": 1e300}),
			odd("an object with text", map[string]any{Own: Own + "\x00\U0001F30D"}),
			odd("an object with a number past 64 bits", map[string]any{Own: json.Number(past64Bits)}),
			odd("an object within an object", map[string]any{Own: map[string]any{Own: []any{nil}}}),
		}...)
	case "":
		return []oddity{odd("an empty list", []any{}), odd("an object with text", map[string]any{Own: Own}), odd(Overflow, json.Number(past64Bits))}
	}
	return nil
}

// brokenSchemas are for an object that is said to be a JSON Schema, which a service then walks or validates with.
func brokenSchemas(p *place) []oddity {
	if !strings.Contains(strings.ToLower(p.name+p.shape.whole().Description()), "schema") {
		return nil
	}
	return []oddity{
		odd("a schema whose keywords have the wrong types", map[string]any{"type": 1, "properties": 1, "required": 1}),
		odd("a schema with a property that is no schema", map[string]any{"type": "object", "properties": map[string]any{Own: 1}}),
		odd("a schema that refers to nothing", map[string]any{"$ref": "#/definitions/" + Own}),
	}
}

// twice is the value of a variation that repeats the first item of the list that is there.
type twice struct{}

func edited(old, value any) any {
	if _, repeats := value.(twice); !repeats {
		return value
	}
	items, _ := old.([]any)
	return append(append([]any{}, items...), jsonvalue.Clone(items[:min(len(items), 1)]).([]any)...)
}

func textOddities(s shape, name string) []oddity {
	found := []oddity{odd("empty text", "")}
	switch format := s.format(); {
	case guess.RiskOf(name, format) == guess.Email:
		return append(found, odd("an address with no @", Own), odd("an address with punctuation", Own+"+o'k@conform.invalid"))
	case guess.RiskOf(name, format) != guess.Harmless:
		return found
	case format == "date" || format == "date-time":
		on := func(day, clock string) string { return day + map[string]string{"date-time": "T" + clock}[format] }
		return append(found, odd("a day that does not exist", on("2099-02-30", "12:00:00Z")), odd("a leap day", on("2096-02-29", "23:59:59.5+14:00")),
			odd("the last day of year 9999", on("9999-12-31", "23:59:59.5-12:00")), odd("the first day of year 1", on("0001-01-01", "00:00:00+14:00")),
			odd("a time with no zone", "2099-01-01T12:00:00"), odd("text that is no date", Own))
	case format == "duration" || format == "time-delta":
		return append(found, odd("a huge duration", "P99999999D"), odd("a negative duration", "-PT1S"), odd("no time at all", "PT0S"))
	case format != "" && format != "password":
		return append(found, odd("text of another format", Own))
	}
	return append(found,
		odd("blank text", "  "),
		likely("text with a NUL", Own+"\x00z"),
		odd("text with accents and an astral character", Own+"é中\U0001F30Dz"),
		odd("text with punctuation", Own+` o'k "q" 50% a_b.c (c [d {e *+?&=#|,;:/\ <z`),
		odd("text with a line break", Own+"\n\tz"),
		odd("text with no letter", "?!"),
		likely(fmt.Sprintf("text of %d characters", longText), Own+strings.Repeat("z", longText-len(Own))),
	)
}

const (
	longText   = 1100
	longList   = 1100 // databases allow a query about a thousand terms
	past64Bits = "18446744073709551617"
)
