package sample

import (
	"math"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// shape is the schemas that all apply to one value, with $ref and allOf laid flat.
type shape []*contract.Schema

func list(s *contract.Schema) []*contract.Schema {
	if s == nil {
		return nil
	}
	return []*contract.Schema{s}
}

func flatten(schemas []*contract.Schema) shape { return shape(nil).with(schemas...) }

func (s shape) with(schemas ...*contract.Schema) shape {
	s = slices.Clone(s)
	for _, schema := range schemas {
		for _, part := range schema.All() {
			if !slices.Contains(s, part) {
				s = append(s, part)
			}
		}
	}
	return s
}

func (s shape) whole() *contract.Schema { return &contract.Schema{AllOf: s} }

func (s shape) values() ([]any, bool) { return s.whole().Values() }

// unions returns the parts that have arms, of which none is in the shape yet.
func (s shape) unions() []*contract.Schema {
	return slices.DeleteFunc(slices.Clone(s), func(part *contract.Schema) bool {
		return len(part.Arms()) == 0 || slices.ContainsFunc(part.Arms(), func(arm *contract.Schema) bool { return slices.Contains(s, arm) })
	})
}

// pattern returns that of the first part which has one.
func (s shape) pattern() (string, bool) {
	for _, part := range s {
		if text, ok := part.Keywords["pattern"].(string); ok {
			return text, true
		}
	}
	return "", false
}

func (s shape) format() string {
	for _, part := range s {
		if part.Format != "" {
			return part.Format
		}
	}
	return ""
}

// span returns the tightest pair of counts.
func (s shape) span(leastKeyword, mostKeyword string) (least, most int) {
	most = math.MaxInt
	for _, part := range s {
		if n, ok := part.Keywords[leastKeyword].(int); ok {
			least = max(least, n)
		}
		if n, ok := part.Keywords[mostKeyword].(int); ok {
			most = min(most, n)
		}
	}
	return least, most
}

// names lists the declared properties, in the document's order.
func (s shape) names() []string {
	var names []string
	for _, part := range s {
		for _, p := range part.Properties {
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

func (s shape) required() []string {
	var names []string
	for _, part := range s {
		for _, name := range part.Required {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// member returns the schemas for a property, named or not.
func (s shape) member(name string) []*contract.Schema {
	var schemas []*contract.Schema
	for _, part := range s {
		if p := part.Property(name); p != nil {
			schemas = append(schemas, p)
		} else if len(part.PatternProperties) == 0 {
			schemas = append(schemas, list(part.AdditionalProperties)...)
		}
	}
	return schemas
}

func (s shape) item(i int) []*contract.Schema {
	var schemas []*contract.Schema
	for _, part := range s {
		if i < len(part.PrefixItems) {
			schemas = append(schemas, part.PrefixItems[i])
		} else {
			schemas = append(schemas, list(part.Items)...)
		}
	}
	return schemas
}

func (s shape) readOnly(name string) bool  { return shape(s.member(name)).whole().IsReadOnly() }
func (s shape) writeOnly(name string) bool { return shape(s.member(name)).whole().IsWriteOnly() }

// typeOf picks the type to build: a named one, else the one that the keywords suggest, else "".
func typeOf(s shape) string {
	for _, part := range s {
		for _, t := range part.Types {
			if t != "null" && s.whole().Admits(t) {
				return t
			}
		}
	}
	for _, part := range s {
		has := func(keyword string) bool { return part.Keywords[keyword] != nil }
		values, _ := part.OwnValues()
		switch {
		case slices.Contains(part.Types, "null"):
			return "null"
		case len(values) > 0:
			return jsonvalue.Type(values[0])
		case len(part.Properties)+len(part.Required) > 0 || part.AdditionalProperties != nil:
			return "object"
		case part.Items != nil || len(part.PrefixItems) > 0 || has("minItems"):
			return "array"
		case has("minimum") || has("maximum") || has("exclusiveMinimum") || has("exclusiveMaximum") || has("multipleOf"):
			return "number"
		case has("pattern") || has("minLength") || has("maxLength") || part.Format != "":
			return "string"
		}
	}
	return ""
}

// wrongType returns a value of a type that the schema certainly refuses, and that is hard to coerce to one it takes.
func wrongType(s *contract.Schema) (any, bool) {
	for _, v := range []any{"not-the-type", map[string]any{"not": "the type"}, []any{"not-the-type"}, true} {
		if !s.MayBe(jsonvalue.Type(v)) && (jsonvalue.Type(v) != "string" || !s.Admits("string") || len(s.Any()) > len(s.All())) {
			return v, true
		}
	}
	return nil, false
}
