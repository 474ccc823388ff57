package rules

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// attempt sends some fields in a create or an update, once. The thing is nil unless that was accepted.
// base is the thing to update, or one like those to create.
func (x *tester) attempt(op *contract.Operation, base *setup.Instance, change func(check.Request) check.Request) (*setup.Instance, check.Request, *exchange.Reply) {
	var r check.Request
	fixtures := base.Fixtures.With(base)
	if x.Updates(op) {
		r = change(x.edit(base, op, nil))
	} else {
		r = change(x.draft(base.Kind, fixtures, nil))
	}
	if x.Secure(r) != nil { // not safe to send, which is neither a refusal nor a success
		return nil, r, &exchange.Reply{}
	}
	if !x.Updates(op) {
		inst, reply := x.submit(r, fixtures)
		return inst, r, reply
	}
	reply := x.ask(r)
	if !setup.Accepted(reply) {
		return nil, r, reply
	}
	return base, r, reply
}

// mustWork skips the check unless a plain update of the thing is accepted, since a refusal then shows nothing.
func (x *tester) mustWork(op *contract.Operation, base *setup.Instance) {
	if !x.Updates(op) {
		return
	}
	if x.readable(base.Kind) {
		x.read(base)
	}
	if reply := x.ask(x.edit(base, op, x.oneNewValue(op, base))); !setup.Accepted(reply) {
		x.triedSome(0, op, reply)
	}
}

func (x *tester) setting(set setup.Row) func(check.Request) check.Request {
	return func(r check.Request) check.Request { return x.WithFields(r, set) }
}

// discard deletes a thing at once, so that an odd one does not stand in other calls' way.
func (x *tester) discard(inst *setup.Instance) {
	if inst.Own && !inst.Deleted && x.Callable(inst.Kind.Remove) {
		reply, _ := x.exchange(x.request(inst.Kind.Remove, inst.Fixtures))
		inst.Deleted = setup.Accepted(reply)
	}
}

// readOnlyFields are those that the contract marks so, in the request or in what is read.
func (plan *planner) readOnlyFields(op *contract.Operation) []resource.Field {
	in, kind := plan.Graph.Input(op), plan.Graph.Subject(op)
	var fields []resource.Field
	for _, field := range slices.Concat(resource.Fields(in.Schema), resource.Fields(kind.Schema)) {
		named := func(other resource.Field) bool { return other.Name == field.Name }
		if field.Schema.IsReadOnly() && !slices.ContainsFunc(in.Fields, named) && !slices.ContainsFunc(fields, named) &&
			!sample.Leads(field.Schema, field.Name) && (plan.Creates(op) || setup.IDKey(setup.Row{field.Name: ""}, kind) == "") {
			fields = append(fields, field)
		}
	}
	return fields
}

func (plan *planner) guardsFields(op *contract.Operation) bool {
	return plan.WritesFields(op) && len(plan.readOnlyFields(op)) > 0
}

func (x *tester) tryReadOnly(op *contract.Operation) {
	base := x.make(x.Graph.Subject(op), setup.NewFixtures(""))
	x.mustWork(op, base)
	tried := 0
	for _, field := range x.readOnlyFields(op) {
		value, ok := x.foreign(field, x.settled(base)[field.Name])
		if !ok {
			continue
		}
		inst, _, reply := x.attempt(op, base, x.setting(setup.Row{field.Name: value}))
		if reply.Status != http.StatusForbidden {
			tried++
		}
		if inst == nil || !setup.Alike(value, x.settled(inst)[field.Name]) {
			continue
		}
		// The service may have come to that value by itself, so one that is not sent it must differ.
		if control := x.sibling(base); control == nil || !setup.Alike(value, control.Row[field.Name]) {
			x.broke(reply, "%s is readOnly, and %s set it to %s", field.Name, op.Name, x.T.Show(value))
		}
	}
	if tried == 0 {
		x.f.Skipf("no readOnly field of %s could be tried with another value", op.Name)
	}
}

// foreign is a value that the service would not give the field, and that names no real thing.
func (x *tester) foreign(field resource.Field, current any) (any, bool) {
	candidates := []any{"2001-02-03T04:05:06Z", "2001-02-03"}
	if _, _, isTime := setup.Instants(expression.Text(current), expression.Text(current)); !isTime {
		candidates = []any{777, 4}
	}
	if p := (&contract.Parameter{Name: field.Name, Schema: field.Schema}); x.Graph.MayName(field.Name) && !resource.IsEnumerated(field.Schema) {
		id := x.Data.UnknownID(p, identity.Unique())
		return id, x.Ledger.MadeUp(p.Schema, id)
	}
	for _, value := range candidates {
		if jsonvalue.Type(value) == jsonvalue.Type(current) && x.Data.Fits(field.Schema, value) && !setup.Alike(value, current) {
			return value, true
		}
	}
	if choices := resource.Choices(field.Schema); len(choices) > 1 && !setup.Alike(choices[len(choices)/2], current) {
		return choices[len(choices)/2], true
	}
	return x.Another(field, current)
}

func (plan *planner) writeOnlyFields(op *contract.Operation) []resource.Field {
	return slices.DeleteFunc(plan.Graph.Input(op).Fields, func(field resource.Field) bool {
		return !setup.IsType(field.Schema, "string") || resource.IsEnumerated(field.Schema) || plan.PinnedField(op, field.Name) ||
			!field.Schema.IsWriteOnly() && !resource.Property(plan.Graph.Subject(op).Schema, field.Name).IsWriteOnly()
	})
}

func (plan *planner) takesSecrets(op *contract.Operation) bool {
	return plan.WritesFields(op) && len(plan.writeOnlyFields(op)) > 0
}

func (x *tester) tryWriteOnly(op *contract.Operation) {
	base := x.make(x.Graph.Subject(op), setup.NewFixtures(""))
	set := setup.Row{}
	for _, field := range x.writeOnlyFields(op) {
		if value, ok := x.Variant(field, 0); ok {
			set[field.Name] = value
		}
	}
	inst, r, reply := x.attempt(op, base, x.setting(set))
	if inst == nil {
		x.triedSome(0, op, reply)
	}
	replies := []*exchange.Reply{reply}
	if x.readable(inst.Kind) {
		x.settled(inst)
		_, read := x.read(inst)
		replies = append(replies, read)
		x.awaitListed(inst, false)
	}
	for _, view := range setup.ViewsOf(inst.Kind) {
		if r, aimed := x.viewRequest(view, inst); aimed {
			_, seen := x.inView(view, r, inst)
			replies = append(replies, seen)
		}
	}
	for _, other := range inst.Kind.Updates() {
		if other != op && x.Callable(other) {
			replies = append(replies, x.ask(x.edit(inst, other, nil)))
		}
	}
	for _, seen := range replies {
		for _, name := range slices.Sorted(maps.Keys(set)) {
			value := expression.Text(x.FieldsOf(r)[name])
			shown, _ := setup.RowIn(seen.Body, inst.Kind)
			if setup.Accepted(seen) && (len(value) >= guard.ShortestMadeUp && strings.Contains(string(seen.Raw), value) || setup.SameID(shown[name], value)) {
				x.broke(seen, "%s is writeOnly, and %s returns what it was set to", name, seen.Exchange.Operation.Name)
			}
			for _, derived := range []string{name + " hash", name + " digest", "hashed " + name} {
				for key, hash := range shown {
					if resource.Plain(key) == resource.Plain(derived) && len(expression.Text(hash)) >= 16 && resource.Property(inst.Kind.Schema, key) == nil {
						x.broke(seen, "%s is writeOnly, and %s returns %s, which the contract does not have", name, seen.Exchange.Operation.Name, key)
					}
				}
			}
		}
	}
}

// invalidBodies lists the ways to break one of the body's constraints.
func (plan *planner) invalidBodies(op *contract.Operation, keywords ...string) []sample.Bound {
	return slices.DeleteFunc(plan.Data.Bounds(op), func(b sample.Bound) bool {
		return b.Valid || !strings.HasPrefix(b.Name, "body.") || !slices.Contains(keywords, b.Keyword) || !plan.SafeToSend(op, b)
	})
}

func statedBounds() []string {
	return []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems", "enum"}
}

func (plan *planner) boundsFields(op *contract.Operation) bool {
	return plan.WritesFields(op) && op.Lists("400", "422", "4XX") && len(plan.invalidBodies(op, statedBounds()...)) > 0
}

// boundField is the field of the request in which a bound lies.
func (plan *planner) boundField(op *contract.Operation, bound sample.Bound) resource.Field {
	in := plan.Graph.Input(op)
	place := strings.TrimPrefix(strings.TrimPrefix(bound.Name, "body."), in.Envelope+".")
	for _, field := range in.Fields {
		if strings.HasPrefix(place, field.Name+".") || strings.HasPrefix(place, field.Name+"[") {
			return field
		}
	}
	return resource.Field{}
}

func (x *tester) tryPastBounds(op *contract.Operation) {
	base := x.make(x.Graph.Subject(op), setup.NewFixtures(""))
	x.settled(base)
	x.mustWork(op, base)
	for _, bound := range x.invalidBodies(op, statedBounds()...) {
		inst, r, reply := x.attempt(op, base, inputs.Applying(bound))
		if inst == nil {
			continue
		}
		field := x.boundField(op, bound)
		x.keptPastBound(inst, op, field, x.FieldsOf(r)[field.Name], bound.Description, reply)
		if inst != base {
			x.discard(inst)
		}
	}
}

// keptPastBound fails if a thing shows, exactly, a value that its schema forbids.
func (x *tester) keptPastBound(inst *setup.Instance, op *contract.Operation, field resource.Field, sent any, what string, reply *exchange.Reply) {
	shown, _ := x.read(inst)
	if got, has := shown[field.Name]; has && setup.Holds(sent, got) && !x.Data.Fits(field.Schema, sent) {
		x.failf(rulePastBound, op, reply, "%s, and yet it is accepted with %d and read back", what, reply.Status)
	}
}
