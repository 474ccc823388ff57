package sample

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/text/jsonvalue"
)

const (
	attempts = 8
	maxDepth = 24
	// Past these a value is not built: a bound that large is tried by a scenario, if at all.
	maxText  = 1 << 20
	maxCount = 2000
)

// maker builds values and checks each against its schemas, so a keyword that it does not know costs only a retry.
type maker struct {
	*Generator
	random  *rand.Rand
	budget  int // of values left to try, since retries nest
	depth   int
	visible bool // the value goes into a URL or a header, where empty or null means absent
	fresh   bool // examples are passed over, as distinct values are needed
}

// value returns a value that fits the schemas. name is the property's or the parameter's.
func (m *maker) value(schemas []*contract.Schema, name string, examples []any) (any, bool) {
	if m.depth >= maxDepth {
		m.budget -= 200 // a schema that requires itself has no value, however often it is tried
		return nil, false
	}
	m.depth++
	defer func() { m.depth-- }()
	for attempt := 0; attempt < attempts && m.budget > 0; attempt++ {
		m.budget--
		s := m.choose(flatten(schemas), attempt)
		for _, v := range m.given(s, name, examples) {
			if m.usable(schemas, v) {
				return jsonvalue.Clone(v), true
			}
		}
		if v, ok := m.build(s, schemas, name, attempt); ok && m.usable(schemas, v) {
			return v, true
		}
	}
	return nil, false
}

func (m *maker) usable(schemas []*contract.Schema, v any) bool {
	if m.visible {
		items, isList := v.([]any)
		members, isObject := v.(map[string]any)
		if v == nil || v == "" || isList && len(items) == 0 || isObject && len(members) == 0 {
			return false
		}
	}
	return m.fits(schemas, v)
}

// given lists the values that the contract itself offers.
func (m *maker) given(s shape, name string, examples []any) []any {
	examples = slices.Clone(examples)
	for _, part := range s {
		examples = slices.Concat(examples, part.Examples, part.KnownValues)
	}
	var given []any
	for _, example := range examples {
		if v, ok := scrub(s.whole(), name, example); ok && v != nil && !m.fresh {
			given = append(given, v)
		}
	}
	values, _ := s.values()
	if m.fresh {
		m.random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	}
	return append(given, slices.DeleteFunc(values, func(v any) bool { return v == nil })...)
}

// choose takes one arm of each union. The first attempt takes the most harmless arm that is not null.
func (m *maker) choose(s shape, attempt int) shape {
	for len(s.unions()) > 0 {
		union := s.unions()[0]
		arms := slices.SortedStableFunc(slices.Values(union.Arms()), func(a, b *contract.Schema) int { return reluctance(a) - reluctance(b) })
		s = s.withArm(union, arms[attempt%len(arms)])
	}
	return s.withHeir(attempt)
}

// withHeir names the subtype of a base that has a discriminator: the one in the shape, or else one that it maps to.
func (s shape) withHeir(attempt int) shape {
	for _, base := range s {
		d := base.Discriminator
		if d == nil || len(base.Arms()) > 0 {
			continue
		}
		for _, part := range s {
			if mapped(d, part) != "" && part != base {
				return s.tagged(d, part)
			}
		}
		for _, part := range s {
			if part != base && part.Name() != "" && part.Ref == nil && slices.Contains(part.All(), base) {
				return s.tagged(d, part)
			}
		}
		if len(d.Mapping) > 0 {
			heir := d.Mapping[attempt%len(d.Mapping)].Schema
			return s.with(heir).tagged(d, heir)
		}
	}
	return s
}

// mapped is the value that a discriminator maps to the schema, or "".
func mapped(d *contract.Discriminator, s *contract.Schema) string {
	if i := slices.IndexFunc(d.Mapping, func(p contract.Property) bool { return p.Schema.Target() == s.Target() }); i >= 0 {
		return d.Mapping[i].Name
	}
	return ""
}

func (s shape) withArm(union, arm *contract.Schema) shape {
	if union.Discriminator == nil {
		return s.with(arm)
	}
	return s.with(arm).tagged(union.Discriminator, arm)
}

// tagged adds the discriminator's value for a subtype, which a server needs although no keyword demands it.
func (s shape) tagged(d *contract.Discriminator, subtype *contract.Schema) shape {
	tag := &contract.Schema{Position: subtype.Position, Required: []string{d.Property}}
	if name := cmp.Or(mapped(d, subtype), subtype.Target().Name()); name != "" {
		tag.Properties = []contract.Property{{Name: d.Property, Schema: &contract.Schema{Examples: []any{name}}}}
	}
	return slices.Insert(slices.Clone(s), 0, tag)
}

func reluctance(arm *contract.Schema) int {
	s := flatten(list(arm))
	if typeOf(s) == "null" {
		return 3
	}
	worst := guess.Harmless
	for _, name := range s.required() {
		worst = max(worst, guess.RiskOf(name, ""))
	}
	return min(int(worst), 1) + int(worst/guess.Command)
}

func (m *maker) build(s shape, schemas []*contract.Schema, name string, attempt int) (any, bool) {
	switch t := typeOf(s); t {
	case "null":
		return nil, true
	case "boolean":
		return m.fresh && m.random.IntN(2) == 0, true
	case "integer", "number":
		near := 1 + attempt
		if m.fresh {
			near += m.random.IntN(maxCount * 10)
		}
		return s.numbers(t == "integer").nearest(near), true
	case "array":
		least, most := s.span("minItems", "maxItems")
		if least == 0 && most > 0 && (m.visible || attempt%2 == 1) {
			least = 1
		}
		return m.array(s, name, least)
	case "object":
		return m.object(s, attempt)
	}
	return m.text(s, schemas, name, attempt)
}

func (m *maker) array(s shape, name string, count int) ([]any, bool) {
	if count > maxCount {
		return nil, false
	}
	unique := slices.ContainsFunc(s, func(part *contract.Schema) bool { return part.Keywords["uniqueItems"] == true })
	defer func(fresh bool) { m.fresh = fresh }(m.fresh)
	items := []any{}
	for tries := 0; len(items) < count; tries++ {
		schemas := s.item(len(items))
		for _, part := range s {
			if len(items) == 0 {
				schemas = append(schemas, list(part.Contains)...)
			}
		}
		item, ok := m.value(schemas, name, nil)
		if !ok || tries > 20*count {
			return nil, false
		}
		if !unique || !contract.Among(items, item) {
			items = append(items, item)
		}
		m.fresh = m.fresh || unique
	}
	return items, true
}

// object holds the required properties. Later attempts add optional ones, which a condition or a oneOf may need.
func (m *maker) object(s shape, attempt int) (map[string]any, bool) {
	if attempt >= attempts/2 {
		for _, part := range s {
			s = s.with([]*contract.Schema{part.Then, part.Else}[attempt%2])
		}
	}
	object, names := map[string]any{}, s.required()
	for i := 0; i < len(names); i++ {
		name := names[i]
		if _, done := object[name]; done || s.readOnly(name) {
			continue
		}
		v, ok := m.value(s.member(name), name, nil)
		if !ok {
			return nil, false
		}
		object[name] = v
		names = append(names, s.dependents(name)...)
	}
	least, _ := s.span("minProperties", "maxProperties")
	if m.visible || m.fresh {
		least = max(least, 1)
	}
	if attempt >= 2 {
		least = max(least, len(object)+attempt/2)
	}
	optional := s.names()
	for i := range min(least, maxCount) {
		if len(s.names()) == 0 || attempt == 1 {
			optional = append(optional, fmt.Sprintf("key%d", i+1))
		}
	}
	for _, name := range optional {
		if _, done := object[name]; !done && len(object) < least && !s.readOnly(name) && guess.RiskOf(name, flatten(s.member(name)).format()) == guess.Harmless {
			if v, ok := m.value(s.member(name), name, nil); ok {
				object[name] = v
			}
		}
	}
	return object, true
}

func (s shape) dependents(name string) []string {
	var names []string
	for _, part := range s {
		byName, _ := part.Keywords["dependentRequired"].(map[string]any)
		others, _ := byName[name].([]any)
		for _, other := range others {
			names = append(names, fmt.Sprint(other))
		}
		for _, p := range part.DependentSchemas {
			if p.Name == name {
				names = append(names, p.Schema.Required...)
			}
		}
	}
	return names
}
