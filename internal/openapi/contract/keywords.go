package contract

import (
	"fmt"
	"slices"
	"strings"
)

// keywords reads a schema into draft 2020-12's terms.
func (l *loader) keywords(s *Schema, n *node) {
	switch allows, isBool := n.scalar.(bool); {
	case isBool:
		s.Never = !allows
	case n.isNull():
		l.defect(n, "the schema is empty, so it allows anything; write {} to say so")
	case !n.isMap():
		l.fault(s, n, "a schema must be a mapping, such as {type: string}")
	case n.get("$ref") != nil && l.version < openAPI31:
		l.reference(s, n.get("$ref"))
		for _, member := range n.members() {
			if !hasWord("$ref title description example deprecated readOnly", member.key) && !strings.HasPrefix(member.key, "x-") {
				l.defect(member, "%s beside $ref is ignored before OpenAPI 3.1", member.key)
			}
		}
	default:
		for _, member := range n.members() {
			if !l.applicator(s, member) && !l.assertion(s, member) && !l.annotation(s, member) {
				l.strayKey(member, "a schema", schemaKeys)
			}
		}
		l.nullable(s, n)
		l.exclusive(s, n.get("exclusiveMinimum"), "minimum")
		l.exclusive(s, n.get("exclusiveMaximum"), "maximum")
		if fallback := n.get("default"); fallback != nil {
			s.Examples = append(s.Examples, fallback.value())
		}
	}
}

func (l *loader) fault(s *Schema, n *node, format string, args ...any) {
	s.Fault = &Defect{n.position(), fmt.Sprintf(format, args...)}
	l.defects[*s.Fault] = true
}

func (l *loader) reference(s *Schema, ref *node) {
	// A schema that describes schemas points at a dialect, which is never worth a fetch.
	if _, rest, ok := strings.Cut(ref.str(), "://json-schema.org/"); ok && strings.HasSuffix(strings.TrimSuffix(rest, "#"), "/schema") {
		s.Ref = &Schema{Position: s.Position, Types: []string{"object", "boolean"}}
		return
	}
	target, err := l.resolve(ref)
	if err != nil {
		l.fault(s, ref, "%v", err)
		return
	}
	s.Ref = l.schema(target)
}

// applicator reads a keyword that holds subschemas, and reports whether n is one.
func (l *loader) applicator(s *Schema, n *node) bool {
	if field := s.singleField(n.key); field != nil {
		if n.key == "items" && n.isList() {
			s.PrefixItems, s.Items = l.schemaList(s, n), l.schema(n.parent.get("additionalItems"))
		} else {
			*field = l.schema(n)
		}
		return true
	}
	switch n.key {
	case "$ref":
		l.reference(s, n)
	case "$dynamicRef":
		l.dynamicReference(s, n)
	case "allOf":
		s.AllOf = l.schemaList(s, n)
	case "anyOf":
		s.AnyOf = l.schemaList(s, n)
	case "oneOf":
		s.OneOf = l.schemaList(s, n)
	case "prefixItems":
		s.PrefixItems = l.schemaList(s, n)
	case "properties":
		s.Properties = l.schemaMap(s, n)
	case "patternProperties":
		s.PatternProperties = l.schemaMap(s, n)
	case "dependentSchemas":
		s.DependentSchemas = append(s.DependentSchemas, l.schemaMap(s, n)...)
	case "dependencies":
		for _, member := range n.members() {
			dependent := &Schema{Position: member.position(), Required: member.strings()}
			if !member.isList() {
				dependent = l.schema(member)
			}
			s.DependentSchemas = append(s.DependentSchemas, Property{member.key, dependent})
		}
	default:
		return false
	}
	return true
}

func (s *Schema) singleField(keyword string) **Schema {
	switch keyword {
	case "not":
		return &s.Not
	case "if":
		return &s.If
	case "then":
		return &s.Then
	case "else":
		return &s.Else
	case "items":
		return &s.Items
	case "contains":
		return &s.Contains
	case "unevaluatedItems":
		return &s.UnevaluatedItems
	case "additionalProperties":
		return &s.AdditionalProperties
	case "unevaluatedProperties":
		return &s.UnevaluatedProperties
	case "propertyNames":
		return &s.PropertyNames
	case "contentSchema":
		return &s.ContentSchema
	}
	return nil
}

func (l *loader) schemaList(s *Schema, n *node) []*Schema {
	if !n.isList() {
		l.fault(s, n, "%s must be a list of schemas", n.key)
	}
	var list []*Schema
	for _, item := range n.items() {
		list = append(list, l.schema(item))
	}
	return list
}

func (l *loader) schemaMap(s *Schema, n *node) []Property {
	if n.get("$ref").str() != "" {
		n = l.follow(n)
	}
	if n != nil && !n.isMap() && !n.isNull() {
		l.fault(s, n, "%s must map names to schemas", n.key)
	}
	var properties []Property
	for _, member := range n.members() {
		properties = append(properties, Property{member.key, l.schema(member)})
	}
	return properties
}

// assertion reads a keyword that constrains a value, and reports whether n is one.
func (l *loader) assertion(s *Schema, n *node) bool {
	switch n.key {
	case "type":
		l.types(s, n)
	case "required":
		if !n.isList() {
			l.defect(n, "required in a schema must list property names; it is ignored")
		}
		for _, name := range n.strings() {
			if !slices.Contains(s.Required, name) {
				s.Required = append(s.Required, name)
			}
		}
	case "enum", "const":
		for _, item := range append([]*node{n}, n.items()...) {
			if item.unquoted && hasWord("on off yes no On Off Yes No ON OFF YES NO", item.text) {
				l.defect(item, "unquoted %s is read as a string, but YAML 1.1 tools read a boolean; quote it", item.text)
			}
		}
		s.set(n.key, n.value())
	case "pattern":
		s.set(n.key, n.str())
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems",
		"maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties", "dependentRequired":
		s.set(n.key, n.value())
	default:
		return false
	}
	return true
}

func (s *Schema) set(keyword string, value any) {
	if s.Keywords == nil {
		s.Keywords = map[string]any{}
	}
	s.Keywords[keyword] = value
}

func (l *loader) types(s *Schema, n *node) {
	names := n.strings()
	if !n.isList() {
		names = []string{n.text}
	}
	for _, name := range names {
		switch {
		case name == "file":
			s.Types, s.Format = append(s.Types, "string"), "binary"
		case !hasWord("null boolean integer number string array object", name):
			l.fault(s, n, "%q is not a type; use string, number, integer, boolean, array, object or null", name)
		case !slices.Contains(s.Types, name):
			s.Types = append(s.Types, name)
		}
	}
}

// annotation reads a keyword that only describes, and reports whether n is one.
func (l *loader) annotation(s *Schema, n *node) bool {
	switch n.key {
	case "format":
		s.Format = n.str()
	case "contentMediaType":
		s.ContentMediaType = MediaType(n.str())
	case "contentEncoding":
		s.ContentEncoding = n.str()
	case "readOnly":
		s.ReadOnly = n.isTrue()
	case "writeOnly":
		s.WriteOnly = n.isTrue()
	case "example":
		s.Examples = append(s.Examples, n.value())
	case "examples":
		for _, item := range n.items() {
			s.Examples = append(s.Examples, item.value())
		}
	case "x-extensible-enum":
		for _, item := range n.items() {
			if value := item.get("value"); value != nil {
				item = value
			}
			s.KnownValues = append(s.KnownValues, item.value())
		}
	case "discriminator":
		l.discriminator(s, n)
	default:
		return n.key == "default" || hasWord(annotationKeys, n.key)
	}
	return true
}

func (l *loader) discriminator(s *Schema, n *node) {
	s.Discriminator = &Discriminator{Property: n.str() + n.get("propertyName").str()}
	isUnion := n.parent.get("oneOf") != nil || n.parent.get("anyOf") != nil
	for _, entry := range n.get("mapping").members() {
		target := l.main.root.at("/components/schemas").get(entry.str())
		if target == nil && !strings.Contains(entry.str(), "://") {
			var err error
			if target, err = l.resolve(entry); err != nil {
				l.defect(entry, "the discriminator maps %q to %s, which is not there", entry.key, entry.str())
			}
		}
		if target == n.parent && isUnion {
			l.defect(n, "the discriminator maps to its own schema, not to an arm; that mapping is ignored")
		} else if target != nil {
			s.Discriminator.Mapping = append(s.Discriminator.Mapping, Property{entry.key, l.schema(target)})
		}
	}
}

func (l *loader) nullable(s *Schema, n *node) {
	flag := n.get("nullable")
	if l.version == swagger2 && flag == nil {
		flag = n.get("x-nullable")
	}
	switch {
	case !flag.isTrue() || slices.Contains(s.Types, "null"):
	case l.version >= openAPI31:
		l.defect(flag, `nullable means nothing from OpenAPI 3.1 on; add "null" to the type`)
	case len(s.Types) > 0:
		s.Types = append(s.Types, "null")
	case len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0:
		l.defect(flag, "nullable has no effect without a type beside it, and does not reach into allOf, anyOf or oneOf")
	}
}

// exclusive rewrites the older form of a strict bound, which is a flag beside the bound.
func (l *loader) exclusive(s *Schema, flag *node, bound string) {
	strict, isFlag := flag.value().(bool)
	if !isFlag {
		return
	}
	if l.version >= openAPI31 {
		l.defect(flag, "%s is a number from OpenAPI 3.1 on; it is read here as in 3.0", flag.key)
	}
	delete(s.Keywords, flag.key)
	if value, ok := s.Keywords[bound]; ok && strict {
		s.Keywords[flag.key] = value
		delete(s.Keywords, bound)
	}
}
