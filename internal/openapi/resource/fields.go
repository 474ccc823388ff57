package resource

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// Field is a member of an object.
type Field struct {
	Name     string
	Schema   *contract.Schema
	Required bool
}

// NotNull is the other arm of a choice between null and one schema, as some frameworks write an optional value, or else s.
func NotNull(s *contract.Schema) *contract.Schema {
	for _, part := range s.All() {
		arms := slices.DeleteFunc(slices.Clone(part.Arms()), func(arm *contract.Schema) bool { return slices.Equal(arm.Types, []string{"null"}) })
		if len(arms) == 1 && len(part.Properties) == 0 {
			return arms[0]
		}
	}
	return s
}

// Fields lists the members that a schema certainly declares, in the document's order.
func Fields(s *contract.Schema) []Field {
	var fields []Field
	parts, seen := NotNull(s).All(), map[string]bool{}
	for _, part := range parts {
		for _, p := range part.Properties {
			if seen[p.Name] {
				continue
			}
			seen[p.Name] = true
			field := Field{Name: p.Name, Schema: p.Schema}
			if declared := contract.Properties(parts, p.Name); len(declared) > 1 {
				field.Schema = &contract.Schema{AllOf: declared, Position: p.Schema.Position}
			}
			field.Required = slices.ContainsFunc(parts, func(part *contract.Schema) bool { return slices.Contains(part.Required, p.Name) })
			fields = append(fields, field)
		}
	}
	return fields
}

// Property is the schema that s may give a member, or nil.
func Property(s *contract.Schema, name string) *contract.Schema {
	return cmp.Or(contract.Properties(s.Any(), name)...)
}

func hasID(s *contract.Schema) bool { return Property(s, "id") != nil }

// Items is the schema that s may give its items, or nil.
func Items(s *contract.Schema) *contract.Schema {
	for _, part := range s.Any() {
		if part.Items != nil {
			return part.Items
		}
	}
	return nil
}

// Wraps reports whether a member, by its name, is an envelope around one such thing. Any other object is another thing.
func (k *Kind) Wraps(member string) bool {
	return slices.Contains([]string{"data", "result", "item", "info"}, member) || k.Form != "" && Stem(member) == Stem(k.Collection())
}

// unwrap takes the envelope off the schema of one thing, and names it.
func unwrap(s *contract.Schema, kind *Kind) (inner *contract.Schema, envelope string) {
	fields := Fields(s)
	for _, field := range fields {
		if kind.Wraps(field.Name) && (len(Fields(field.Schema)) > 0 || IsFreeForm(field.Schema)) && !hasID(s) && len(fields) <= 4 {
			return field.Schema, field.Name
		}
	}
	return s, ""
}

// Success is the media of the operation's first success that has a body, or nil.
func Success(op *contract.Operation) *contract.Media {
	if op == nil {
		return nil
	}
	for _, response := range op.Responses {
		if response.Status[0] == '2' && len(response.Content) > 0 {
			return (&contract.RequestBody{Content: response.Content}).Preferred()
		}
	}
	return nil
}

func successSchema(op *contract.Operation) *contract.Schema {
	if media := Success(op); media != nil && !contract.IsEvents(media.Type) && !contract.IsLines(media.Type) && !op.Streams {
		return media.Schema
	}
	return nil
}

// shown is the schema of the thing in the operation's reply, or nil.
func shown(op *contract.Operation, kind *Kind) *contract.Schema {
	inner, _ := unwrap(successSchema(op), kind)
	return inner
}

// Rows is the schema of the objects that the operation lists, or nil: its reply is their array, or has it in the
// first two levels of something that is not itself a thing.
func Rows(op *contract.Operation) *contract.Schema { return rows(successSchema(op), 0) }

func rows(s *contract.Schema, depth int) *contract.Schema {
	if items := Items(s); len(Fields(items)) > 0 {
		return items
	}
	if depth == 2 || hasID(s) {
		return nil
	}
	for _, field := range Fields(s) {
		if found := rows(field.Schema, depth+1); found != nil && !strings.Contains(field.Name, "error") {
			return found
		}
	}
	return nil
}

// Input is the members of a request's body, inside its envelope if it has one.
type Input struct {
	Envelope string
	Schema   *contract.Schema
	Fields   []Field // those that may be sent
}

// Input describes the operation's body. It has no fields where that is not an object.
func (g *Graph) Input(op *contract.Operation) Input {
	media := op.Body.Preferred()
	if media == nil || strings.HasSuffix(media.Type, "xml") {
		return Input{}
	}
	in := Input{Schema: media.Schema}
	kind, outer := g.Subject(op), Fields(media.Schema)
	for _, field := range outer {
		// Beside the envelope there may stand a little that is not the thing's own, such as its permissions.
		alone := len(outer) == 1 || field.Name == "data" && len(outer) == 2 && !slices.ContainsFunc(outer, isScalar)
		if alone && kind.Wraps(field.Name) && (len(Fields(field.Schema)) > 0 || IsFreeForm(field.Schema)) {
			in.Schema, in.Envelope = field.Schema, field.Name
		}
	}
	in.Fields = slices.DeleteFunc(Fields(in.Schema), func(field Field) bool {
		return field.Schema.IsReadOnly() || slices.ContainsFunc(in.Schema.Any(), func(part *contract.Schema) bool {
			return part.Discriminator != nil && part.Discriminator.Property == field.Name
		})
	})
	takesText := slices.ContainsFunc(in.Fields, func(field Field) bool { return NotNull(field.Schema).Is("string") && !IsID(field.Name) })
	if !takesText && !op.Safe() && kind.Form != "" && IsFreeForm(in.Schema) {
		text := &contract.Schema{Types: []string{"string"}}
		in.Fields = append(in.Fields, Field{Name: "title", Schema: text}, Field{Name: "note", Schema: text})
	}
	return in
}

func isScalar(field Field) bool { return !NotNull(field.Schema).Is("object") }

// IsFreeForm reports whether an object is said to take members of any name and type.
func IsFreeForm(s *contract.Schema) bool {
	parts := NotNull(s).All()
	declared := slices.IndexFunc(parts, func(part *contract.Schema) bool { return part.AdditionalProperties != nil })
	if declared < 0 {
		return NotNull(s).Is("object") && len(Fields(s)) == 0 && len(NotNull(s).Arms()) == 0
	}
	others := parts[declared].AdditionalProperties
	return !others.Never && len(others.Types) == 0 && others.Ref == nil && len(others.Arms()) == 0
}

// Members is the object in a body that holds the fields. It is nil where the body has none.
func (in Input) Members(body any) map[string]any {
	object, _ := body.(map[string]any)
	if in.Envelope == "" || object == nil {
		return object
	}
	if object[in.Envelope] == nil {
		object[in.Envelope] = map[string]any{}
	}
	inner, _ := object[in.Envelope].(map[string]any)
	return inner
}

// Choices lists the values of an enum or a boolean, but for null.
func Choices(s *contract.Schema) []any {
	values, listed := NotNull(s).Values()
	if !listed && NotNull(s).Is("boolean") {
		return []any{false, true}
	}
	return slices.DeleteFunc(slices.Clone(values), func(v any) bool { return v == nil })
}

// IsEnumerated reports whether a schema lists its values.
func IsEnumerated(s *contract.Schema) bool { return len(Choices(s)) > 0 }

// HasManyValues reports whether a made-up value of the schema is sure to name nothing.
func HasManyValues(s *contract.Schema) bool {
	return !IsEnumerated(s) && !slices.ContainsFunc(s.All(), func(part *contract.Schema) bool {
		maximum, capped := part.Keywords["maximum"].(int)
		length, short := part.Keywords["maxLength"].(int)
		return capped && maximum < 1_000_000 || short && length < 8
	})
}

// Requires reports whether any reading of an object's schema demands the member.
func Requires(s *contract.Schema, name string) bool {
	return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return slices.Contains(part.Required, name) })
}
