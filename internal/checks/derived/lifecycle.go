package derived

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

func (x *tester) created(th *thing, odd bool) {
	x.readBack(th, write{op: x.makerOf(th.kind), reply: th.reply, sent: th.sent, odd: odd})
}

func (x *tester) tryCreate(op *contract.Operation) {
	kind, sc := x.Graph.Subject(op), newScene("")
	first := x.make(kind, sc)
	x.created(first, false)
	x.agreeWithViews(ruleCreate, op, first)
	made := []*thing{first}
	// Other values, then the gates, then the least that each field may hold.
	sets := []row{{}, {}, {}}
	for _, field := range x.freeFields(op) {
		if value, ok := x.variant(field, 0); ok && isGate(field.Name) {
			sets[1][field.Name] = value
		} else if zero, ok := x.zeroOf(field); ok && !isEmpty(zero) {
			sets[2][field.Name] = zero
		}
	}
	for i, set := range sets {
		if i > 0 && len(set) == 0 {
			continue
		}
		th, reply := x.submit(x.draft(kind, sc, set), sc)
		if th == nil {
			continue
		}
		if slices.ContainsFunc(made, func(other *thing) bool { return sameID(other.id, th.id) }) {
			x.judge(reply.Status == http.StatusCreated && len(markersOf(th)) > 0, reply, "two requests that differ each made a thing, and both have the id %v", th.id)
			return
		}
		x.created(th, false)
		made = append(made, th)
	}
	x.untouched(first, "others were created")
}

// zeroOf is the value that code most often takes for no value at all, if the field may have it.
func (plan *planner) zeroOf(field resource.Field) (any, bool) {
	for _, zero := range []any{false, 0, []any{}, ""} {
		if isType(field.Schema, jsonvalue.Type(zero)) || zero == 0 && isType(field.Schema, "number") {
			return zero, plan.data.Fits(field.Schema, zero)
		}
	}
	return nil, false
}

// untouched fails if a thing has lost the text that it was given, since other things were written.
func (x *tester) untouched(th *thing, since string) {
	before := th.row
	after, reply := x.read(th)
	if after == nil && denied(reply) && x.callable(th.kind.Read) && x.mayBeHidden(th) == "" && reply.Status != http.StatusForbidden {
		x.broke(reply, "%s is gone, since %s", th, since)
	}
	for _, name := range slices.Sorted(maps.Keys(th.sent)) {
		if after != nil && marker.MatchString(expression.Text(before[name])) && !alike(before[name], after[name]) && !volatile(name) {
			x.broke(reply, "%s of %s went from %s to %s, since %s", name, th, x.t.Show(before[name]), x.t.Show(after[name]), since)
		}
	}
}

// sibling is another thing under the same parents, or nil.
func (x *tester) sibling(th *thing) *thing {
	other, _ := x.tryMake(th.kind, th.scene.above(th.kind), nil)
	if other == nil || sameID(other.id, th.id) {
		return nil
	}
	x.settled(other)
	return other
}

func (x *tester) tryUpdate(op *contract.Operation) {
	th := x.make(x.Graph.Subject(op), newScene(""))
	x.settled(th)
	other := x.sibling(th)
	for _, view := range viewsOf(th.kind) { // a cache is stale only once it has been filled
		if r, aimed := x.viewRequest(view, th); aimed {
			x.inView(view, r, th)
		}
	}
	var last *exchange.Reply
	tried := 0
	change := func(name string, value any) {
		if last = x.update(th, op, row{name: value}, false); accepted(last) {
			tried++
		}
	}
	changeEach := func(fields []resource.Field) {
		for _, field := range fields {
			if value, ok := x.another(field, th.row[field.Name]); ok {
				change(field.Name, value)
			}
		}
	}
	fields := x.editable(op)
	plain := slices.DeleteFunc(slices.Clone(fields), func(field resource.Field) bool { return isGate(field.Name) })
	changeEach(plain)
	changeEach(plain[:min(len(plain), 1)])
	x.agreeWithViews(ruleUpdate, op, th)
	for _, field := range fields[len(plain):] {
		was := th.row[field.Name]
		changeEach([]resource.Field{field})
		changeEach(plain[:min(len(plain), 1)])
		if x.data.Fits(field.Schema, was) && was != nil {
			change(field.Name, was)
		}
	}
	for _, field := range plain {
		if zero, ok := x.zeroOf(field); ok && !isZero(th.row[field.Name]) {
			change(field.Name, zero)
		}
		if x.data.Fits(field.Schema, nil) && !field.Schema.IsWriteOnly() {
			changeEach([]resource.Field{field})
			change(field.Name, nil)
		}
	}
	if other != nil {
		x.untouched(other, fmt.Sprintf("%s was changed", th))
	}
	x.triedSome(tried, op, last)
}

// triedSome keeps a check from passing where its operation accepted nothing.
func (x *tester) triedSome(accepted int, op *contract.Operation, last *exchange.Reply) {
	switch {
	case last == nil:
		x.f.Skipf("no field of %s has a second value to try", op.Name)
	case accepted == 0:
		x.f.Skipf("%s refuses each generated request, the last with %s; pin values.operations.%[1]s to one that works", op.Name, x.t.Got(last))
	}
}

func (plan *planner) deletes(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return op == kind.Remove && kind.Lender == nil && (kind.Create != nil || kind.Replace != nil)
}

func (x *tester) tryDelete(op *contract.Operation) {
	th := x.make(x.Graph.Subject(op), newScene(""))
	x.settled(th)
	other := x.sibling(th)
	x.awaitListed(th, false)
	if reply := x.delete(th); !accepted(reply) {
		x.f.Skipf("%s refuses a new thing with %s", op.Name, x.t.Got(reply))
	}
	x.ask(x.request(op, th.scene)) // a second time
	if other == nil {
		return
	}
	x.untouched(other, fmt.Sprintf("%s was deleted", th))
	x.deleteInUse(other)
}

// softly finds words by which a contract says that what is deleted stays.
var softly = regexp.MustCompile(`soft|archiv|deactivat|disabl|mark|trash|expir|cancel|retain|kept|schedul|queue`)

// delete removes a thing, and judges what came of it.
func (x *tester) delete(th *thing) *exchange.Reply {
	x.read(th)
	op, before := th.kind.Remove, th.row
	r := x.request(op, th.scene)
	deletion := x.ask(r)
	if refused(deletion) && !denied(deletion) {
		x.unmoved(th, before, r, deletion)
	}
	if !accepted(deletion) {
		return deletion
	}
	th.deleted = true
	var after row
	var reply *exchange.Reply
	marked := func(shown row) bool { return difference(common(before, shown), shown) != "" }
	if !x.await(func() bool {
		after, reply = x.read(th)
		return after == nil || marked(after)
	}) {
		if softly.MatchString(prose(op, deletion.Status)) || deletion.Status == http.StatusAccepted {
			x.warnf(reply, "%s was deleted, and is still shown as it was", th)
		} else {
			x.failf(ruleDelete, op, reply, "%s was deleted with %d, and %s later it is still shown as it was", th, deletion.Status, x.t.Env.Settle())
		}
	}
	if after == nil {
		x.isGone(th, marked)
	}
	return deletion
}

// common is the fields of a row that a shorter view of it has too.
func common(full, brief row) row {
	kept := maps.Clone(full)
	maps.DeleteFunc(kept, func(name string, _ any) bool {
		_, has := brief[name]
		return !has
	})
	return kept
}

// isGone holds the other routes to a thing that its own no longer shows.
func (x *tester) isGone(th *thing, marked func(row) bool) {
	op := th.kind.Remove
	for _, view := range viewsOf(th.kind) {
		r, aimed := x.viewRequest(view, th)
		var reply *exchange.Reply
		if aimed && x.current(view, th) && !x.await(func() bool {
			var shown row
			shown, reply = x.inView(view, r, th)
			return shown == nil || marked(shown)
		}) {
			x.failf(ruleDelete, op, reply, "%s was deleted, and %s later %s still shows it as it was", th, x.t.Env.Settle(), view.Operation.Name)
		}
	}
	if patch := th.kind.Patch; x.callable(patch) && x.updates(patch) {
		field := x.editable(patch)[0]
		value, _ := x.variant(field, 0)
		if reply := x.ask(x.edit(th, patch, row{field.Name: value})); accepted(reply) && shows(reply, th) {
			x.failf(ruleDelete, op, reply, "%s was deleted and cannot be read, and yet %s changes it", th, patch.Name)
		}
	}
}

var cascading = regexp.MustCompile(`cascad|(and|with) (all )?(of )?its`)

// maxDependants bounds the kinds of thing that are made to depend on one.
const maxDependants = 3

// deleteInUse deletes a thing that has children, and that others refer to.
func (x *tester) deleteInUse(th *thing) {
	var dependants []*thing
	for _, kind := range x.referrers[th.kind] {
		if len(dependants) == maxDependants || kind == th.kind || !x.readable(kind) {
			continue
		}
		if made, _ := x.tryMake(kind, th.scene.with(th), nil); made != nil {
			dependants = append(dependants, made)
		}
	}
	if len(dependants) == 0 {
		return
	}
	if !accepted(x.delete(th)) {
		return
	}
	parent, _ := x.read(th)
	for _, dependant := range dependants {
		kind := dependant.kind
		nested := len(x.Graph.Parameters(kind.Read)) > 1 && kind.Parent == th.kind
		cascades := kind.Parent == th.kind && mentions(prose(x.op), kind.Collection()) && cascading.MatchString(prose(x.op))
		var reply *exchange.Reply
		if !x.await(func() bool {
			var shown row
			shown, reply = x.read(dependant)
			return shown == nil || parent != nil || !nested && !cascades
		}) {
			x.broke(reply, "%s was deleted and cannot be read, and yet its %s still can", th, dependant)
		}
		if x.callable(kind.List) && kind.Parent != th.kind {
			x.findListed(dependant, dependant.as)
		}
	}
}
