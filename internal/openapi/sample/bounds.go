package sample

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// maxInURL keeps a request line under what servers and proxies commonly take, so that a refusal is the schema's.
const maxInURL = 2000

// Bound is a change to a valid request that puts one value at a constraint's edge, or just past it.
type Bound struct {
	// Name is stable, and unique in the operation: body.jobId.maxLength is past that bound,
	// body.jobId.maxLength.at is on it, and body.jobId.maxLength.at-2byte is on it in two-byte characters.
	Name                 string
	Valid                bool
	Keyword, Description string
	Position             contract.Position
	// Apply copies base and changes that one place, building valid parents as needed.
	Apply func(base request.Values) request.Values
}

// bounder collects the bounds of one parameter or body.
type bounder struct {
	*Generator
	op     *contract.Operation
	in     string // path, query or body
	asText bool   // values travel as text, so a string has no wrong type, and empty means absent
	root   *place
	names  namer
	bounds []Bound
}

// Bounds lists the path, query and body constraints, at any depth. A case is left out where the whole value would not
// be as labelled, as when another arm of a union takes it.
func (g *Generator) Bounds(op *contract.Operation) []Bound {
	b := &bounder{Generator: g, op: op, names: namer{}}
	for _, p := range op.Parameters {
		if p.In != "path" && p.In != "query" {
			continue
		}
		sample, ok := g.parameter(op, p)
		if p.Required && p.In == "query" && (!p.Explode || !p.Schema.Is("object")) {
			b.omission("query."+p.Name, p.Position, func(v *request.Values) { delete(v.Query, p.Name) })
		}
		if ok {
			b.in, b.asText = p.In, !contract.IsJSON(p.MediaType)
			b.walk(&place{label: p.In + "." + p.Name, name: p.Name, schemas: list(p.Schema), sample: sample})
		}
	}
	media := op.Body.Preferred()
	if media == nil || !contract.IsJSON(media.Type) && !isForm(media.Type) {
		return b.bounds
	}
	sample, ok := g.body(op, media)
	// Many servers read no body as {}, so its absence is a clear fault only where {} is one too.
	if op.Body.Required && !g.fits(list(media.Schema), map[string]any{}) {
		b.omission("body", media.Position, func(v *request.Values) { v.Body, v.HasBody = nil, false })
	}
	if ok {
		b.in, b.asText = "body", isForm(media.Type)
		b.walk(&place{label: "body", schemas: list(media.Schema), sample: sample})
	}
	return b.bounds
}

func (b *bounder) omission(label string, at contract.Position, remove func(*request.Values)) {
	b.bounds = append(b.bounds, Bound{
		Name: b.names.name(label + ".required"), Keyword: "required", Description: label + " is required, and is left out", Position: at,
		Apply: func(base request.Values) request.Values {
			v := base.Clone()
			remove(&v)
			return v
		},
	})
}

func (b *bounder) walk(root *place) {
	b.visit(root, func(p *place) {
		b.typeBound(p)
		for _, part := range p.shape[p.known:] {
			b.choices(p, part)
			b.numberBounds(p, part)
			b.lengthBounds(p, part)
			b.countBounds(p, part)
			b.memberBounds(p, part)
		}
	})
}

// visit calls do for each place that a valid value can be made for, shallow ones first.
func (b *bounder) visit(root *place, do func(*place)) {
	b.root, root.shape = root, flatten(root.schemas)
	queue := []*place{root}
	for i := 0; i < min(len(queue), maxPlaces); i++ {
		p, ok := queue[i], true
		if p != root {
			p.sample, ok = b.makerAt(p).value(p.schemas, p.name, nil)
		}
		if !ok {
			continue
		}
		do(p)
		if len(queue) < maxPlaces {
			queue = append(queue, p.inner()...)
		}
	}
}

func (b *bounder) makerAt(p *place) *maker {
	m := b.maker(b.op.Name, p.label)
	m.visible = b.asText
	return m
}

// edge is one case before it is checked.
type edge struct {
	part            *contract.Schema
	keyword, suffix string
	what            string
	valid           bool
}

// put adds a case that sets the value at p.
func (b *bounder) put(p *place, e edge, v any) bool {
	if items, isList := v.([]any); b.asText && (v == "" || isList && len(items) == 0) {
		return false
	}
	if b.in != "body" {
		if encoded, _ := jsonvalue.Encode(v); len(encoded) > maxInURL {
			return false
		}
	}
	return b.add(p, p.label, e, func(any) any { return jsonvalue.Clone(v) })
}

func (b *bounder) add(p *place, label string, e edge, edit func(old any) any) bool {
	g, in, root := b.Generator, b.in, b.root
	if g.fits(root.schemas, g.set(p, jsonvalue.Clone(root.sample), edit)) != e.valid {
		return false
	}
	b.bounds = append(b.bounds, Bound{
		Name: b.names.name(label + "." + e.keyword + e.suffix), Valid: e.valid, Keyword: e.keyword,
		Description: label + " " + e.what, Position: e.part.At(e.keyword),
		Apply: func(base request.Values) request.Values {
			v := base.Clone()
			if in == "body" {
				v.Body, v.HasBody = g.set(p, v.Body, edit), true
			} else {
				v.In(in)[root.name] = g.set(p, v.In(in)[root.name], edit)
			}
			return v
		},
	})
	return true
}

func (b *bounder) typeBound(p *place) {
	whole := p.shape.whole()
	typed := slices.IndexFunc(p.shape, func(part *contract.Schema) bool { return len(part.Types)+len(part.Arms()) > 0 })
	v, ok := wrongType(whole)
	if !ok || typed < 0 || p.arm || b.asText && (whole.MayBe("string") || whole.MayBe("array") || whole.MayBe("object")) {
		return
	}
	b.put(p, edge{part: p.shape[typed], keyword: "type", what: "is " + jsonvalue.Brief(v) + ", of the wrong type"}, v)
}

// choices goes past an enum, a const and a pattern.
func (b *bounder) choices(p *place, part *contract.Schema) {
	if values, listed := part.OwnValues(); listed && !b.open[part] && !b.inOpenUnion(p) {
		e := edge{part: part, keyword: "enum"}
		if part.Keywords["enum"] == nil {
			e.keyword = "const"
		}
		if v, ok := unlisted(values); ok {
			e.what = "is " + jsonvalue.Brief(v) + ", which is not listed"
			b.put(p, e, v)
		}
	}
	pattern, ok := part.Keywords["pattern"].(string)
	sample, isText := p.sample.(string)
	if !ok || !isText {
		return
	}
	only := list(&contract.Schema{Keywords: map[string]any{"pattern": pattern}})
	size := max(1, len([]rune(sample)))
	for _, filler := range []string{"z", "0", "Z", "_", "!"} {
		v := strings.Repeat(filler, size)
		if !b.fits(only, v) && b.put(p, edge{part: part, keyword: "pattern", what: "does not match " + pattern}, v) {
			return
		}
	}
}

// inOpenUnion reports whether p is the tag of a union that is open.
func (b *bounder) inOpenUnion(p *place) bool {
	return p.parent != nil && slices.ContainsFunc(p.parent.shape, func(part *contract.Schema) bool {
		if !b.open[part] {
			return false
		}
		tag := contract.TagOf(part.Arms(), part.Discriminator)
		return tag != nil && tag.Property == p.key
	})
}

// unlisted returns a value of the same type as the listed ones that is not among them.
func unlisted(values []any) (any, bool) {
	for _, v := range values {
		var other any
		switch v := v.(type) {
		case string:
			other = "conform-unlisted"
		case int:
			other = v + 1
		case float64:
			other = v + 1
		case bool:
			other = !v
		}
		if other != nil && !contract.Among(values, other) {
			return other, true
		}
	}
	return nil, false
}

func (b *bounder) numberBounds(p *place, part *contract.Schema) {
	t := typeOf(p.shape)
	if t != "integer" && t != "number" {
		return
	}
	n := p.shape.numbers(t == "integer")
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		end, ok := jsonvalue.Rat(part.Keywords[keyword])
		if !ok {
			continue
		}
		inward := int64(1)
		if strings.HasSuffix(keyword, "aximum") {
			inward = -1
		}
		edgeValue := n.inside(end, strings.HasPrefix(keyword, "exclusive"), inward)
		at, past := numberValue(edgeValue), numberValue(n.move(edgeValue, -inward))
		b.put(p, edge{part, keyword, ".at", fmt.Sprintf("is %v, at its %s", at, keyword), true}, at)
		b.put(p, edge{part, keyword, "", fmt.Sprintf("is %v, past its %s", past, keyword), false}, past)
	}
}

func (b *bounder) lengthBounds(p *place, part *contract.Schema) {
	if _, isText := p.sample.(string); !isText {
		return
	}
	m, r := b.makerAt(p), guess.RiskOf(p.name, p.shape.format())
	text := func(n int) string {
		if r != guess.Harmless && len(inert(r, n)) == n {
			return inert(r, n)
		}
		if v, ok := m.sized(p.shape, p.schemas, n, true); ok {
			return v
		}
		return m.letters(n)
	}
	// Filler is no email address, nor any other format, whether or not that is asserted.
	free := r == guess.Harmless && (p.shape.format() == "" || p.shape.format() == "password")
	for i, keyword := range []string{"minLength", "maxLength"} {
		n, ok := part.Keywords[keyword].(int)
		if !ok || n < 0 || n > maxText {
			continue
		}
		what := func(n int, where string) string {
			return fmt.Sprintf("has %d characters, %s its %s", n, where, keyword)
		}
		if free || r == guess.Link && len(inert(r, n)) == n {
			b.put(p, edge{part, keyword, ".at", what(n, "at"), true}, text(n))
		}
		if free && n > 0 && keyword == "maxLength" {
			b.put(p, edge{part, keyword, ".at-2byte", what(n, "of two bytes each, at"), true}, strings.Repeat("é", n))
		}
		if past := n + 2*i - 1; past >= 0 {
			b.put(p, edge{part, keyword, "", what(past, "past"), false}, text(past))
		}
	}
}

func (b *bounder) countBounds(p *place, part *contract.Schema) {
	for i, keyword := range []string{"minItems", "maxItems"} {
		n, ok := part.Keywords[keyword].(int)
		if _, isList := p.sample.([]any); !ok || !isList || n < 0 {
			continue
		}
		if items, ok := b.makerAt(p).array(p.shape, p.name, n); ok {
			b.put(p, edge{part, keyword, ".at", fmt.Sprintf("has %d items, at its %s", n, keyword), true}, items)
		}
		past := n + 2*i - 1
		if items, ok := b.makerAt(p).array(p.shape, p.name, past); ok && past >= 0 {
			b.put(p, edge{part, keyword, "", fmt.Sprintf("has %d items, past its %s", past, keyword), false}, items)
		}
	}
}

func (b *bounder) memberBounds(p *place, part *contract.Schema) {
	// In a query, an object's members cannot be told from other parameters.
	if _, isObject := p.sample.(map[string]any); !isObject || b.asText && b.in != "body" {
		return
	}
	for _, name := range part.Required {
		b.add(p, p.label+"."+name, edge{part: part, keyword: "required", what: "is required, and is left out"}, func(old any) any {
			object := objectAt(p, old)
			delete(object, name)
			return object
		})
	}
	if part.AdditionalProperties != nil && part.AdditionalProperties.Never {
		b.add(p, p.label, edge{part: part, keyword: "additionalProperties", what: "has a field that the schema forbids"}, func(old any) any {
			object := objectAt(p, old)
			object["conformUnknownField"] = "conform"
			return object
		})
	}
}
