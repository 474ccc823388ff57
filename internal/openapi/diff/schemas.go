package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/conform/conform/internal/openapi/contract"
)

// schemas translates an old and a new schema together, into two that differ only where a value would notice.
type schemas struct {
	request bool
	done    map[[2]string][2]*openapi3.Schema
	// link, if set, takes the children, so that only the schema itself is translated.
	link func(step string, written [2]all)
	// standIns holds the numbers that oasdiff is given another in place of.
	standIns map[float64]json.Number
}

func newSchemas(request bool, standIns map[float64]json.Number) *schemas {
	return &schemas{request: request, standIns: standIns, done: map[[2]string][2]*openapi3.Schema{}}
}

func (s *schemas) pair(written [2]all) [2]*openapi3.SchemaRef {
	flats := [2]*flat{flatten(written[0]), flatten(written[1])}
	// JSON in a string is held to its schema as any other JSON is.
	if embedded := [2]all{flats[0].embedded(), flats[1].embedded()}; embedded[0] != nil && embedded[1] != nil {
		flats = [2]*flat{flatten(embedded[0]), flatten(embedded[1])}
	}
	var key [2]string
	for i, f := range flats {
		for _, part := range f.parts {
			key[i] += fmt.Sprintf("%p ", part)
		}
	}
	out, ok := s.done[key]
	if !ok {
		out = [2]*openapi3.Schema{{}, {}}
		s.done[key] = out
		if !flats[0].faulty() && !flats[1].faulty() {
			s.fill(out, flats)
		}
	}
	return [2]*openapi3.SchemaRef{{Value: out[0]}, {Value: out[1]}}
}

// below gives the schemas of a child. With link set they are stand-ins, and a child that both sides have is passed on.
func (s *schemas) below(step string, written [2]all, both bool) [2]*openapi3.SchemaRef {
	if s.link == nil {
		return s.pair(written)
	}
	if both {
		s.link(step, written)
	}
	described := flatten(written[1])
	if written[1] == nil {
		described = flatten(written[0])
	}
	standIn := &openapi3.Schema{
		ReadOnly:  described.some(func(s *contract.Schema) bool { return s.ReadOnly }),
		WriteOnly: described.some(func(s *contract.Schema) bool { return s.WriteOnly }),
	}
	return [2]*openapi3.SchemaRef{standIn.NewRef(), standIn.NewRef()}
}

func (s *schemas) fill(out [2]*openapi3.Schema, flats [2]*flat) {
	flats[0].sink(flats[1])
	flats[1].sink(flats[0])
	pinned := pins([2]selector{flats[0].selector(), flats[1].selector()}, [2]all{flats[0].parts, flats[1].parts})
	for i, f := range flats {
		for _, pin := range pinned[i] {
			f.add(pin)
			f.required = slices.Compact(slices.Sorted(slices.Values(f.required)))
		}
		f.assertions(out[i])
	}
	s.numbers(out, flats)
	s.unions(out, flats)
	s.children(out, flats)
	// A keyword says nothing of a value of another type, and a change of type is reported as that.
	shared := func(types ...string) bool {
		return s.link == nil || flats[0].admits(types...) && flats[1].admits(types...)
	}
	if shared("object") {
		s.properties(out, flats)
		s.additional(out, flats)
	}
	for _, o := range out {
		if !shared("object") {
			o.Required, o.MinProps, o.MaxProps = nil, 0, nil
		}
		if !shared("array") {
			o.MinItems, o.MaxItems, o.UniqueItems = 0, nil, false
		}
		if !shared("string") {
			o.MinLength, o.MaxLength, o.Pattern = 0, nil, ""
		}
		if !shared("number", "integer") {
			o.Min, o.Max, o.ExclusiveMin.Value, o.ExclusiveMax.Value, o.MultipleOf = nil, nil, nil, nil, nil
		}
	}
}

func (s *schemas) properties(out [2]*openapi3.Schema, flats [2]*flat) {
	// A name that is required and not described is a property that takes anything.
	var names [2][]string
	for i, f := range flats {
		names[i] = slices.AppendSeq(slices.Clone(f.required), maps.Keys(f.properties))
		out[i].Properties = openapi3.Schemas{}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names[0], names[1])))) {
		both := slices.Contains(names[0], name) && slices.Contains(names[1], name)
		for i, schema := range s.below(name, [2]all{flats[0].properties[name], flats[1].properties[name]}, both) {
			if slices.Contains(names[i], name) {
				out[i].Properties[name] = schema
			}
		}
	}
}

func (s *schemas) unions(out [2]*openapi3.Schema, flats [2]*flat) {
	for n := range max(len(flats[0].unions), len(flats[1].unions)) {
		var unions [2]union
		for i, f := range flats {
			if n < len(f.unions) {
				unions[i] = f.unions[n]
			}
		}
		var arms [2]openapi3.SchemaRefs
		for _, p := range pairArms(unions) {
			var written [2]all
			for i, a := range p.arms {
				if a != nil {
					written[i] = a.schemas
				}
			}
			if before, after := p.arms[0], p.arms[1]; before != nil && after != nil {
				// The property may be described beside the union.
				around := [2]all{slices.Concat(flats[0].parts, written[0]), slices.Concat(flats[1].parts, written[1])}
				for i, pin := range pins([2]selector{before.selector, after.selector}, around) {
					written[i] = slices.Concat(written[i], pin)
				}
			}
			for i, schema := range s.pair(written) {
				if p.arms[i] != nil {
					arms[i] = append(arms[i], &openapi3.SchemaRef{Ref: armPrefix + p.label, Value: schema.Value})
				}
			}
		}
		for i, holder := range out {
			if n > 0 {
				holder = &openapi3.Schema{}
				out[i].AllOf = append(out[i].AllOf, &openapi3.SchemaRef{Ref: fmt.Sprint(armPrefix, "union ", n+1), Value: holder})
			}
			// Where no value fits two arms, oneOf and anyOf say the same.
			if unions[i].exclusive || (unions[1-i].exclusive && disjoint(unions[i])) {
				holder.OneOf = arms[i]
			} else {
				holder.AnyOf = arms[i]
			}
		}
	}
}

func disjoint(u union) bool {
	var seen []traits
	for _, a := range u.arms {
		t := traitsOf(a)
		if slices.ContainsFunc(seen, func(other traits) bool { return affinity(t, other) >= 0 }) {
			return false
		}
		seen = append(seen, t)
	}
	return true
}

func (s *schemas) children(out [2]*openapi3.Schema, flats [2]*flat) {
	type (
		from = *contract.Schema
		to   = *openapi3.Schema
		ref  = *openapi3.SchemaRef
	)
	// An open keyword means the same when absent as when empty, so both sides get one to compare.
	child := func(step string, get func(from) from, set func(to, ref)) {
		written := [2]all{flats[0].child(get), flats[1].child(get)}
		if written[0] == nil && written[1] == nil {
			return
		}
		open := step == "items"
		if open && s.link != nil && (!flats[0].admits("array") || !flats[1].admits("array")) {
			return
		}
		for i, schema := range s.below(step, written, open || written[0] != nil && written[1] != nil) {
			if open || written[i] != nil {
				set(out[i], schema)
			}
		}
	}
	child("items", func(c from) from { return c.Items }, func(o to, r ref) { o.Items = r })
	child("not", func(c from) from { return c.Not }, func(o to, r ref) { o.Not = r })
	child("if", func(c from) from { return c.If }, func(o to, r ref) { o.If = r })
	child("then", func(c from) from { return c.Then }, func(o to, r ref) { o.Then = r })
	child("else", func(c from) from { return c.Else }, func(o to, r ref) { o.Else = r })
	child("contains", func(c from) from { return c.Contains }, func(o to, r ref) { o.Contains = r })
	child("propertyNames", func(c from) from { return c.PropertyNames }, func(o to, r ref) { o.PropertyNames = r })
	child("contentSchema", func(c from) from { return c.ContentSchema }, func(o to, r ref) { o.ContentSchema = r })
	child("unevaluatedItems", func(c from) from { return c.UnevaluatedItems }, func(o to, r ref) { o.UnevaluatedItems.Schema = r })

	tuple, patterns, triggers := 0, map[string]bool{}, map[string]bool{}
	for _, part := range slices.Concat(flats[0].parts, flats[1].parts) {
		tuple = max(tuple, len(part.PrefixItems))
		for _, p := range part.PatternProperties {
			patterns[p.Name] = true
		}
		for _, p := range part.DependentSchemas {
			triggers[p.Name] = true
		}
	}
	for n := range tuple {
		child(fmt.Sprintf("prefixItems[%d]", n), func(c from) from {
			if n < len(c.PrefixItems) {
				return c.PrefixItems[n]
			}
			return nil
		}, func(o to, r ref) { o.PrefixItems = append(o.PrefixItems, r) })
	}
	for _, o := range out {
		o.PatternProperties, o.DependentSchemas = openapi3.Schemas{}, openapi3.Schemas{}
	}
	for _, name := range slices.Sorted(maps.Keys(patterns)) {
		child("patternProperties["+name+"]", func(c from) from { return named(c.PatternProperties, name) }, func(o to, r ref) { o.PatternProperties[name] = r })
	}
	for _, name := range slices.Sorted(maps.Keys(triggers)) {
		child("dependentSchemas["+name+"]", func(c from) from { return named(c.DependentSchemas, name) }, func(o to, r ref) { o.DependentSchemas[name] = r })
	}
}

func named(properties []contract.Property, name string) *contract.Schema {
	return (&contract.Schema{Properties: properties}).Property(name)
}

// additional compares the schema of unlisted properties. Refusing them breaks a client that sends one.
// In a reply, whether they are ruled out is no change: a client must put up with new fields.
func (s *schemas) additional(out [2]*openapi3.Schema, flats [2]*flat) {
	var written [2]all
	for i, f := range flats {
		written[i] = slices.Concat(
			f.child(func(c *contract.Schema) *contract.Schema { return c.AdditionalProperties }),
			f.child(func(c *contract.Schema) *contract.Schema { return c.UnevaluatedProperties }))
		if !s.request && flatten(written[i]).never() {
			written[i] = nil
		}
	}
	if len(written[0])+len(written[1]) > 0 {
		for i, schema := range s.below("additionalProperties", written, true) {
			out[i].AdditionalProperties.Schema = schema
		}
	}
}

// assertions copies the keywords that hold no schema, other than those that numbers does.
func (f *flat) assertions(out *openapi3.Schema) {
	if f.never() {
		out.Always = new(false)
		return
	}
	if types := f.types(); types != nil {
		out.Type = new(openapi3.Types(types))
	}
	out.Required = f.required
	out.Format = f.words(func(s *contract.Schema) string { return s.Format })
	out.Pattern = f.words(patternOf)
	out.ContentEncoding = f.words(func(s *contract.Schema) string { return s.ContentEncoding })
	out.ContentMediaType = f.words(func(s *contract.Schema) string { return s.ContentMediaType })
	out.ReadOnly = f.some(func(s *contract.Schema) bool { return s.ReadOnly })
	out.WriteOnly = f.some(func(s *contract.Schema) bool { return s.WriteOnly })
	out.UniqueItems = f.some(func(s *contract.Schema) bool { return s.Keywords["uniqueItems"] == true })

	out.MinLength, out.MaxLength = f.atLeast("minLength"), f.count("maxLength", -1)
	out.MinItems, out.MaxItems = f.atLeast("minItems"), f.count("maxItems", -1)
	out.MinProps, out.MaxProps = f.atLeast("minProperties"), f.count("maxProperties", -1)
	out.MinContains, out.MaxContains = f.count("minContains", 1), f.count("maxContains", -1)

	out.DependentRequired = map[string][]string{}
	for _, part := range f.parts {
		if part.KnownValues != nil {
			out.Extensions = map[string]any{"x-extensible-enum": plain(part.KnownValues, nil)}
		}
		triggers, _ := part.Keywords["dependentRequired"].(map[string]any)
		for trigger, needs := range triggers {
			names, _ := needs.([]any)
			for _, name := range names {
				out.DependentRequired[trigger] = append(out.DependentRequired[trigger], fmt.Sprint(name))
			}
		}
	}
}

func (f *flat) count(keyword string, inward int) *uint64 {
	if n := f.exact(keyword, inward); n != nil {
		return new(uint64(max(nearest(n), 0)))
	}
	return nil
}

func (f *flat) atLeast(keyword string) uint64 {
	if n := f.count(keyword, 1); n != nil {
		return *n
	}
	return 0
}
