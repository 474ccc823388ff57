package derived

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

// writeAs has another identity make a write on the owner's thing, and judges it by what it did.
// It reports whether that identity should have been kept from it.
func (x *tester) writeAs(identity string, op *contract.Operation, subject *thing, sc scene) bool {
	reason := x.hidden(subject, identity, op)
	reply, effect := x.intrude(identity, op, subject, sc)
	switch {
	case effect == "":
		// A refusal shows something only if the thing's maker gets none.
		control, _ := x.intrude(subject.as, op, subject, sc)
		if as := x.privileged(); control.Status == http.StatusForbidden && as != "" {
			control, _ = x.intrude(as, op, subject, sc)
		}
		return (reason != "" || denied(reply)) && accepted(control)
	case refused(reply):
		x.broke(reply, "%s refuses %s with %d, and yet %s", op.Name, identity, reply.Status, effect)
	case reason != "":
		x.broke(reply, "%s lets %s in, though %s: %s", op.Name, identity, reason, effect)
	case slices.Contains(subject.kind.Updates(), op) || op == subject.kind.Remove:
		x.unevenRights(identity, op, subject.kind, reply, effect)
	}
	return false
}

// intrude makes the call, and says what it did, or "".
func (x *tester) intrude(identity string, op *contract.Operation, subject *thing, sc scene) (reply *exchange.Reply, effect string) {
	var before row
	if x.readable(subject.kind) {
		before, _ = x.read(subject)
	}
	var r check.Request
	if x.updates(op) && x.Graph.Last(op) == subject.kind {
		r = x.edit(subject, op, x.oneNewValue(op, subject))
	} else {
		r = x.request(op, sc)
	}
	if x.Graph.Made(op) != nil && len(x.Graph.References(op)) > 0 { // what it refers to must be its own
		theirs := sc.above(x.Graph.Made(op))
		theirs.as = identity
		r = x.request(op, theirs)
	}
	reply, made := x.call(as(identity, r))
	if made != nil && made.id != nil && x.Graph.Made(op) != nil {
		if added := x.trackedAt(x.Graph.Made(op), made.keys); added != nil { // the parent's maker can be sure to remove it
			added.as = subject.as
		}
		return reply, fmt.Sprintf("it added %v under %s", made.id, subject)
	}
	if before == nil {
		return reply, ""
	}
	after, _ := x.read(subject)
	name := difference(before, after)
	switch {
	case after == nil:
		subject.deleted = true
		return reply, fmt.Sprintf("%s is gone", subject)
	case name != "" && (accepted(reply) || alike(x.fieldsOf(r)[name], after[name]) && !isEmpty(after[name])):
		return reply, fmt.Sprintf("%s of %s went from %s to %s", name, subject, x.t.Show(before[name]), x.t.Show(after[name]))
	case len(x.fieldsOf(r)) == 0 && shows(reply, subject):
		return reply, fmt.Sprintf("its reply shows %s", subject)
	}
	return reply, ""
}

func (x *tester) oneNewValue(op *contract.Operation, th *thing) row {
	for _, field := range x.editable(op) {
		if value, ok := x.another(field, th.row[field.Name]); ok && !field.Schema.IsWriteOnly() {
			return row{field.Name: value}
		}
	}
	return nil
}

// unevenRights judges a write on a thing that all may see, by what the same identity may not do to one.
func (x *tester) unevenRights(identity string, op *contract.Operation, kind *resource.Kind, reply *exchange.Reply, effect string) {
	var barred, allowed []*contract.Operation
	for _, other := range []*contract.Operation{kind.Create, kind.Patch, kind.Replace, kind.Remove} {
		if other == op || !x.callable(other) || !slices.EqualFunc(other.Scopes, op.Scopes, slices.Equal) {
			continue
		}
		sc := newScene("")
		th := x.owners(kind, sc, nil)
		if th == nil {
			return
		}
		if tried, _ := x.intrude(identity, other, th, sc); tried.Status == http.StatusForbidden || tried.Status == http.StatusNotFound {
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
