package setup

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
)

// MayUpsert reports whether a create may answer with, or overwrite, a thing that is there.
func (plan *Planner) MayUpsert(op *contract.Operation) bool {
	return plan.Graph.Made(op) != nil && op.Lists("200") && !plan.Known[op.Name]
}

// IsStateField reports whether a name is that of a thing's state.
func IsStateField(name string) bool { return guess.StateField.MatchString(resource.Plain(name)) }

// FieldsOf is the object in a request's body that holds its fields, or nil.
func (plan *Planner) FieldsOf(r check.Request) Row {
	return plan.Graph.Input(r.Operation).Members(r.Values.Body)
}

// PinnedField reports whether the config gives a value for a field of the body, inside its envelope if it has one.
func (plan *Planner) PinnedField(op *contract.Operation, name string) bool {
	body, _ := plan.PinnedBody(op).(Row)
	if envelope := plan.Graph.Input(op).Envelope; envelope != "" {
		body, _ = body[envelope].(Row)
	}
	_, pinned := body[name]
	return pinned
}

// FreeFields are those of a body to which a check may give any value, gates last. They name no other thing.
func (plan *Planner) FreeFields(op *contract.Operation) []resource.Field {
	var plain, gates []resource.Field
	for _, field := range plan.Graph.Input(op).Fields {
		name := resource.Plain(field.Name)
		switch {
		case plan.PinnedField(op, field.Name), resource.IsID(field.Name), guess.Sweeping(field.Name), guess.Privilege.MatchString(name), guess.VersionField.MatchString(name):
		case plan.Graph.Referent(op, field.Name, field.Schema).Kind != nil:
		case !field.Required && sample.Leads(field.Schema, field.Name) && !sample.IsOwnText(field.Schema, field.Name):
		case !field.Required && guess.ChoosesAnEffect(field.Schema):
		case !field.Required && guess.CallsOutOrWaits(field.Name, field.Schema, ""):
		case IsStateField(field.Name):
			gates = append(gates, field)
		default:
			plain = append(plain, field)
		}
	}
	return append(plain, gates...)
}

// Editable are the free fields of an update, but for the id in its path.
func (plan *Planner) Editable(op *contract.Operation) []resource.Field {
	kind := plan.Graph.Subject(op)
	return slices.DeleteFunc(plan.FreeFields(op), func(field resource.Field) bool { return IDKey(Row{field.Name: ""}, kind) != "" })
}

// Updates reports whether the operation is the PUT or the PATCH of its kind, and has fields to set.
func (plan *Planner) Updates(op *contract.Operation) bool {
	return slices.Contains(plan.Graph.Subject(op).Updates(), op) && len(plan.Editable(op)) > 0
}

// Creates reports whether the operation is the one that makes things of its kind.
func (plan *Planner) Creates(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return op == kind.Create || op == kind.CreateAt && kind.Create == nil && kind.Lender == nil
}

// WritesFields reports whether an operation is an update, or a create that takes fields.
func (plan *Planner) WritesFields(op *contract.Operation) bool {
	return plan.Updates(op) || plan.Creates(op) && len(plan.Graph.Input(op).Fields) > 0
}

// Prose is what the contract says of an operation, and of some of its statuses, in lower case.
func Prose(op *contract.Operation, statuses ...int) string {
	text := op.Summary + " " + op.Description
	for _, status := range statuses {
		if response := op.Response(status); response != nil {
			text += " " + response.Description
		}
	}
	return strings.ToLower(text)
}

// Mentions reports whether a text has a name in it, in any case style.
func Mentions(text, name string) bool {
	spaced := func(s string) string { return " " + strings.Join(resource.Words(s), " ") }
	return strings.Contains(spaced(text)+" ", spaced(name)+" ") || strings.Contains(spaced(text)+" ", spaced(name)+"s ")
}

func hasFormat(s *contract.Schema) bool {
	return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return part.Format != "" })
}

// HasFormat reports whether a schema, or an arm of it, has the format.
func HasFormat(s *contract.Schema, format string) bool {
	return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return part.Format == format })
}

// IdempotencyKey is the header that takes one, or nil.
func IdempotencyKey(op *contract.Operation) *contract.Parameter {
	for _, p := range op.Parameters {
		if p.In == "header" && guess.IdempotencyHeader.MatchString(p.Name) {
			return p
		}
	}
	return nil
}

// Identifying reports whether a field may be one that no two things share.
func Identifying(field resource.Field) bool {
	return !resource.IsEnumerated(field.Schema) && IsType(field.Schema, "string") && (guess.Identifier.MatchString(field.Name) || guess.SaysUnique.MatchString(field.Schema.Description()))
}

// IsSecret reports whether a service may mask a field, whatever its schema says.
func IsSecret(field resource.Field) bool { return guess.Secret.MatchString(resource.Plain(field.Name)) }

// Streams reports whether a success is a stream, of events or of lines.
func Streams(op *contract.Operation) bool {
	media := resource.Success(op)
	return op.Streams || media != nil && (contract.IsEvents(media.Type) || contract.IsLines(media.Type))
}
