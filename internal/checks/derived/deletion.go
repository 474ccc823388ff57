package derived

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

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
	isChild := func(kind *resource.Kind) bool { return kind.Parent == th.kind }
	x.deleteInUse(other, slices.DeleteFunc(slices.Clone(x.referrers[th.kind]), isChild))
	if slices.ContainsFunc(x.referrers[th.kind], isChild) { // apart, since what refers to a thing may keep it from being deleted
		x.deleteInUse(x.make(th.kind, newScene("")), th.kind.Children)
	}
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

// deleteInUse deletes a thing on which things of those kinds depend.
func (x *tester) deleteInUse(th *thing, kinds []*resource.Kind) {
	var dependants []*thing
	for _, kind := range kinds {
		if len(dependants) == maxDependants || !x.readable(kind) || kind.Lender != nil {
			continue
		}
		if made, _ := x.tryMake(kind, th.scene.with(th), nil); made != nil && kind != th.kind {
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
		nested := x.readsThrough(kind, th.kind)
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
	if parent == nil {
		x.makeAgain(th, dependants)
	}
}

// readsThrough reports whether the route that reads a kind has its parent in the path.
func (plan *planner) readsThrough(kind, parent *resource.Kind) bool {
	op := cmp.Or(kind.Read, kind.List)
	return kind.Parent == parent && slices.ContainsFunc(plan.Graph.Parameters(op), func(p *contract.Parameter) bool { return plan.Graph.Named(op, p) == parent })
}

// makeAgain gives a new thing the id of a deleted one, where its maker chooses that. It must not inherit the children.
func (x *tester) makeAgain(deleted *thing, dependants []*thing) {
	key := idKey(deleted.sent, deleted.kind)
	if key == "" || !sameID(deleted.sent[key], deleted.id) || softly.MatchString(prose(x.op)) {
		return
	}
	sc := deleted.scene.above(deleted.kind)
	again, _ := x.submit(x.draft(deleted.kind, sc, row{key: deleted.id}), sc)
	for _, child := range dependants {
		if again == nil || !x.readsThrough(child.kind, deleted.kind) {
			continue
		}
		if shown, reply := x.read(child); shown != nil {
			x.broke(reply, "%s was deleted, and a new thing with its id has its %s", deleted, child)
		}
	}
}
