package derived

import (
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
)

// These match a field's name, in lower case and with no separators.
var (
	// gate names a field that may take a thing out of its lists, or out of use.
	gate = regexp.MustCompile(`^(is)?(active|enabled|disabled|locked|hidden|draft|closed|frozen|suspended|available|instock|public|private|visible|shared|done|resolved|readonly)$|` +
		`(status|state|stage|phase|visibility)$|archived|publish|expir|completed|until$|validfrom`)
	// privilege names a field that a service may keep for those with more rights.
	privilege = regexp.MustCompile(`^(is)?(roles?|admin|staff|superuser|verified|approved|permissions?|scopes?|plan|tier)$`)
	// counter names a field that an update must give back as it was read.
	counter = regexp.MustCompile(`^(lock|row|resource|expected)?(version|revision|rev|etag)$`)
)

func isGate(name string) bool { return gate.MatchString(resource.Plain(name)) }

// fieldsOf is the object in a request's body that holds its fields, or nil.
func (plan *planner) fieldsOf(r check.Request) row {
	return plan.Graph.Input(r.Operation).Members(r.Values.Body)
}

func (plan *planner) pinnedField(op *contract.Operation, name string) bool {
	body, _ := plan.PinnedBody(op).(row)
	if envelope := plan.Graph.Input(op).Envelope; envelope != "" {
		body, _ = body[envelope].(row)
	}
	_, pinned := body[name]
	return pinned
}

// freeFields are those of a body to which a check may give any value, gates last. They name no other thing.
func (plan *planner) freeFields(op *contract.Operation) []resource.Field {
	var plain, gates []resource.Field
	for _, field := range plan.Graph.Input(op).Fields {
		name := resource.Plain(field.Name)
		switch {
		case plan.pinnedField(op, field.Name), resource.IsID(field.Name), guess.Sweeping(field.Name), privilege.MatchString(name), counter.MatchString(name):
		case plan.Graph.Referent(op, field.Name, field.Schema).Kind != nil:
		case !field.Required && sample.Leads(field.Schema, field.Name) && !sample.IsOwnText(field.Schema, field.Name):
		case !field.Required && guess.ChoosesAnEffect(field.Schema):
		case !field.Required && guess.CallsOutOrWaits(field.Name, field.Schema, ""):
		case isGate(field.Name):
			gates = append(gates, field)
		default:
			plain = append(plain, field)
		}
	}
	return append(plain, gates...)
}

// editable are the free fields of an update, but for the id in its path.
func (plan *planner) editable(op *contract.Operation) []resource.Field {
	kind := plan.Graph.Subject(op)
	return slices.DeleteFunc(plan.freeFields(op), func(field resource.Field) bool { return idKey(row{field.Name: ""}, kind) != "" })
}

// updates reports whether the operation is the PUT or the PATCH of its kind, and has fields to set.
func (plan *planner) updates(op *contract.Operation) bool {
	return slices.Contains(plan.Graph.Subject(op).Updates(), op) && len(plan.editable(op)) > 0
}

// creates reports whether the operation is the one that makes things of its kind.
func (plan *planner) creates(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return op == kind.Create || op == kind.Replace && kind.Create == nil && kind.Lender == nil
}

func (plan *planner) writesFields(op *contract.Operation) bool {
	return plan.updates(op) || plan.creates(op) && len(plan.Graph.Input(op).Fields) > 0
}

// prose is what the contract says of an operation, and of some of its statuses, in lower case.
func prose(op *contract.Operation, statuses ...int) string {
	text := op.Summary + " " + op.Description
	for _, status := range statuses {
		if response := op.Response(status); response != nil {
			text += " " + response.Description
		}
	}
	return strings.ToLower(text)
}

// mentions reports whether a text has a name in it, in any case style.
func mentions(text, name string) bool {
	spaced := func(s string) string { return " " + strings.Join(resource.Words(s), " ") }
	return strings.Contains(spaced(text)+" ", spaced(name)+" ") || strings.Contains(spaced(text)+" ", spaced(name)+"s ")
}

func hasFormat(s *contract.Schema) bool {
	return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return part.Format != "" })
}
