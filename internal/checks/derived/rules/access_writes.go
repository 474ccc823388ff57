package rules

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

// writeAs has another identity make a write on the owner's thing, and judges it by what it did.
// It reports whether that identity should have been kept from it.
func (x *tester) writeAs(identity string, op *contract.Operation, subject *setup.Instance, fixtures setup.Fixtures) bool {
	reason := x.hidden(subject, identity, op)
	reply, effect := x.writeAndCompare(identity, op, subject, fixtures)
	switch {
	case effect == "":
		// A refusal shows something only if the thing's maker gets none.
		control, _ := x.writeAndCompare(subject.As, op, subject, fixtures)
		if as := x.Privileged(); control.Status == http.StatusForbidden && as != "" {
			control, _ = x.writeAndCompare(as, op, subject, fixtures)
		}
		return (reason != "" || setup.Denied(reply)) && setup.Accepted(control)
	case setup.Refused(reply):
		x.broke(reply, "%s refuses %s with %d, and yet %s", op.Name, identity, reply.Status, effect)
	case reason != "":
		x.broke(reply, "%s lets %s in, though %s: %s", op.Name, identity, reason, effect)
	case slices.Contains(subject.Kind.Updates(), op) || op == subject.Kind.Remove:
		x.unevenRights(identity, op, subject.Kind, reply, effect)
	}
	return false
}

// writeAndCompare makes the call, and says what it did, or "".
func (x *tester) writeAndCompare(identity string, op *contract.Operation, subject *setup.Instance, fixtures setup.Fixtures) (reply *exchange.Reply, effect string) {
	var before setup.Row
	if x.readable(subject.Kind) {
		before, _ = x.read(subject)
	}
	var r check.Request
	if x.Updates(op) && x.Graph.Last(op) == subject.Kind {
		r = x.edit(subject, op, x.oneNewValue(op, subject))
	} else {
		r = x.request(op, fixtures)
	}
	if x.Graph.Made(op) != nil && len(x.Graph.References(op)) > 0 { // what it refers to must be its own
		theirs := fixtures.Above(x.Graph.Made(op))
		theirs.As = identity
		for _, p := range x.Graph.Parameters(op) { // a thing may be made under another than its parent
			kind := x.Graph.Named(op, p)
			theirs.Instances[kind] = fixtures.Instances[kind]
		}
		r = x.request(op, theirs)
	}
	reply, made := x.call(setup.As(identity, r))
	if made != nil && made.ID != nil && x.Graph.Made(op) != nil {
		if added := x.TrackedAt(x.Graph.Made(op), made.Keys); added != nil { // the parent's maker can be sure to remove it
			added.As = subject.As
		}
		return reply, fmt.Sprintf("it added %v under %s", made.ID, subject)
	}
	if before == nil {
		return reply, ""
	}
	after, _ := x.read(subject)
	name := setup.Difference(before, after)
	switch {
	case after == nil:
		subject.Deleted = true
		return reply, fmt.Sprintf("%s is gone", subject)
	case name != "" && (setup.Accepted(reply) || setup.Alike(x.FieldsOf(r)[name], after[name]) && !setup.IsEmpty(after[name])):
		return reply, fmt.Sprintf("%s of %s went from %s to %s", name, subject, x.T.Show(before[name]), x.T.Show(after[name]))
	case len(x.FieldsOf(r)) == 0 && shows(reply, subject):
		return reply, fmt.Sprintf("its reply shows %s", subject)
	}
	return reply, ""
}

func (x *tester) oneNewValue(op *contract.Operation, inst *setup.Instance) setup.Row {
	for _, field := range x.Editable(op) {
		if value, ok := x.Another(field, inst.Row[field.Name]); ok && !field.Schema.IsWriteOnly() {
			return setup.Row{field.Name: value}
		}
	}
	return nil
}

// unevenRights judges a write on a thing that all may see, by what the same identity may not do to one.
func (x *tester) unevenRights(identity string, op *contract.Operation, kind *resource.Kind, reply *exchange.Reply, effect string) {
	var barred, allowed []*contract.Operation
	for _, other := range []*contract.Operation{kind.Create, kind.Patch, kind.Replace, kind.Remove} {
		if other == op || !x.Callable(other) || !slices.EqualFunc(other.Scopes, op.Scopes, slices.Equal) {
			continue
		}
		fixtures := setup.NewFixtures("")
		inst := x.owners(kind, fixtures, nil)
		if inst == nil {
			return
		}
		if tried, _ := x.writeAndCompare(identity, other, inst, fixtures); tried.Status == http.StatusForbidden || tried.Status == http.StatusNotFound {
			barred = append(barred, other)
		} else {
			allowed = append(allowed, other)
		}
	}
	if len(barred) == 0 {
		return
	}
	// One may be let to edit and not to delete, but hardly to delete and not to edit, or to edit one way and not the other.
	certain := len(allowed) == 0 && len(barred) > 1 || slices.ContainsFunc(barred, func(other *contract.Operation) bool { return slices.Contains(kind.Updates(), other) })
	if certain || op.Lists("403") {
		x.judge(certain && op.Lists("403", "4XX", "DEFAULT"), reply, "%s is refused %s, and yet %s lets it in: %s", identity, barred[len(barred)-1].Name, op.Name, effect)
	}
}
