package contract

import (
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// Schema is a JSON Schema in the document, normalised to draft 2020-12, with its references resolved.
// Schemas may form cycles, but only through a property or an item: never on one value. Methods accept a nil schema,
// which allows anything.
type Schema struct {
	Location string // the file and a JSON pointer into it
	Position Position
	Fault    *Defect // why this schema cannot be used; nil for a sound one
	Never    bool    // the schema false

	Types    []string
	Required []string
	// Keywords holds the other assertions that take a plain value: enum, const, minimum, maxLength, pattern and so on.
	Keywords map[string]any

	Ref                                              *Schema
	AllOf, AnyOf, OneOf                              []*Schema
	Not, If, Then, Else                              *Schema
	Properties, PatternProperties, DependentSchemas  []Property
	AdditionalProperties, UnevaluatedProperties      *Schema
	PropertyNames                                    *Schema
	PrefixItems                                      []*Schema
	Items, Contains, UnevaluatedItems, ContentSchema *Schema

	Format, ContentMediaType, ContentEncoding string
	ReadOnly, WriteOnly                       bool
	Examples                                  []any // example, examples, then default
	KnownValues                               []any // x-extensible-enum
	Discriminator                             *Discriminator

	source *node
}

// Property is a named subschema.
type Property struct {
	Name   string
	Schema *Schema
}

// Discriminator names the property that tells the arms of a union apart.
type Discriminator struct {
	Property string
	Mapping  []Property // a value and its schema
}

// Name returns the schema's name among the components, or its file's name, or "" for one written in place.
func (s *Schema) Name() string {
	switch {
	case s == nil || s.source == nil:
		return ""
	case s.source.parent == nil:
		file := path.Base(s.source.doc.url.Path)
		return strings.TrimSuffix(file, path.Ext(file))
	case s.source.parent.parent == nil || hasWord("schemas definitions $defs", s.source.parent.key):
		return s.source.key
	}
	return ""
}

// At returns the position of one of the schema's keywords, or else of the schema.
func (s *Schema) At(keyword string) Position {
	if n := s.source.get(keyword); n != nil {
		return n.position()
	}
	return s.Position
}

// Target returns the schema at the end of a chain of references.
func (s *Schema) Target() *Schema {
	for s != nil && s.Ref != nil {
		s = s.Ref
	}
	return s
}

// All returns the schemas that certainly apply to a value: s, and those that it takes in by $ref and allOf.
func (s *Schema) All() []*Schema { return s.gather(nil, false) }

// Any returns the schemas that may apply to a value: All, and the arms of every oneOf, anyOf and if.
func (s *Schema) Any() []*Schema { return s.gather(nil, true) }

func (s *Schema) gather(found []*Schema, arms bool) []*Schema {
	if s == nil || slices.Contains(found, s) {
		return found
	}
	found = s.Ref.gather(append(found, s), arms)
	parts := s.AllOf
	if arms {
		parts = slices.Concat(parts, s.OneOf, s.AnyOf, []*Schema{s.Then, s.Else})
	}
	for _, part := range parts {
		found = part.gather(found, arms)
	}
	return found
}

// Property returns the schema that s itself gives a property, or nil.
func (s *Schema) Property(name string) *Schema {
	if s != nil {
		for _, p := range s.Properties {
			if p.Name == name {
				return p.Schema
			}
		}
	}
	return nil
}

// Values returns the values that const or enum allows, here or through All. ok is false where neither is used.
func (s *Schema) Values() (values []any, ok bool) {
	for _, part := range s.All() {
		own, listed := part.OwnValues()
		switch {
		case listed && ok:
			values = slices.DeleteFunc(values, func(v any) bool { return !Among(own, v) })
		case listed:
			values, ok = slices.Clone(own), true
		}
	}
	return values, ok
}

// OwnValues is Values for the schema's own keywords.
func (s *Schema) OwnValues() ([]any, bool) {
	if v, ok := s.Keywords["const"]; ok {
		return []any{v}, true
	}
	values, ok := s.Keywords["enum"].([]any)
	return values, ok
}

// Among reports whether a JSON value is in a list.
func Among(values []any, v any) bool {
	return slices.ContainsFunc(values, func(candidate any) bool { return jsonvalue.Equal(candidate, v) })
}

// Is reports whether the schema, or one in All, names the type.
func (s *Schema) Is(typeName string) bool {
	return slices.ContainsFunc(s.All(), func(part *Schema) bool { return slices.Contains(part.Types, typeName) })
}

// IsReadOnly reports whether the schema, or one in All, is readOnly.
func (s *Schema) IsReadOnly() bool {
	return slices.ContainsFunc(s.All(), func(part *Schema) bool { return part.ReadOnly })
}

// IsWriteOnly reports whether the schema, or one in All, is writeOnly.
func (s *Schema) IsWriteOnly() bool {
	return slices.ContainsFunc(s.All(), func(part *Schema) bool { return part.WriteOnly })
}

// Default returns the default of the schema, or of one in All, or nil.
func (s *Schema) Default() any {
	for _, part := range s.All() {
		if value := part.source.get("default").value(); value != nil {
			return value
		}
	}
	return nil
}

// Description returns that of the schema, or of the first in All that has one.
func (s *Schema) Description() string {
	for _, part := range s.All() {
		if text := part.source.get("description").str(); text != "" {
			return text
		}
	}
	return ""
}

// inPlace lists the subschemas that apply to the same value as s.
func (s *Schema) inPlace() []*Schema {
	parts := slices.Concat([]*Schema{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	for _, p := range s.DependentSchemas {
		parts = append(parts, p.Schema)
	}
	return slices.DeleteFunc(parts, func(part *Schema) bool { return part == nil })
}

// Walk visits each schema that can be reached from s and is not yet in seen.
func (s *Schema) Walk(seen map[*Schema]bool, visit func(*Schema)) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	visit(s)
	for _, part := range s.Subschemas() {
		part.Walk(seen, visit)
	}
}

// Subschemas lists the schemas that s holds or refers to directly.
func (s *Schema) Subschemas() []*Schema {
	var parts []*Schema
	for _, p := range slices.Concat(s.Properties, s.PatternProperties) {
		parts = append(parts, p.Schema)
	}
	single := []*Schema{s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames, s.Items, s.Contains, s.UnevaluatedItems, s.ContentSchema}
	return slices.DeleteFunc(slices.Concat(parts, s.inPlace(), s.PrefixItems, single), func(part *Schema) bool { return part == nil })
}

// Admits reports whether a type keyword on s or in All leaves room for a type. An "integer" fits where "number" does.
func (s *Schema) Admits(typeName string) bool {
	return !slices.ContainsFunc(s.All(), func(part *Schema) bool {
		return len(part.Types) > 0 && !slices.Contains(part.Types, typeName) &&
			(typeName != "integer" || !slices.Contains(part.Types, "number"))
	})
}

// MayBe is false only where no value of the type can fit: by Admits, by an enum, or by every arm of a union.
func (s *Schema) MayBe(typeName string) bool {
	values, listed := s.Values()
	if !s.Admits(typeName) || listed && !slices.ContainsFunc(values, func(v any) bool { return jsonvalue.Type(v) == typeName }) {
		return false
	}
	return !slices.ContainsFunc(s.All(), func(part *Schema) bool {
		arms := part.Arms()
		return part.Never || len(arms) > 0 && !slices.ContainsFunc(arms, func(arm *Schema) bool { return arm.MayBe(typeName) })
	})
}

// Properties returns the schemas that the given ones have for a property.
func Properties(schemas []*Schema, name string) []*Schema {
	var found []*Schema
	for _, s := range schemas {
		if p := s.Property(name); p != nil {
			found = append(found, p)
		}
	}
	return found
}
