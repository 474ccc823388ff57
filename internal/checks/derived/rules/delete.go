package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

func (plan *planner) deletes(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return op == kind.Remove && kind.Lender == nil && (kind.Create != nil || kind.CreateAt != nil)
}

func (x *tester) tryDelete(op *contract.Operation) {
	inst := x.make(x.Graph.Subject(op), setup.NewFixtures(""))
	x.settled(inst)
	other := x.sibling(inst)
	x.awaitListed(inst, false)
	if reply := x.delete(inst); !setup.Accepted(reply) {
		x.f.Skipf("%s refuses a new thing with %s", op.Name, x.T.Got(reply))
	}
	x.ask(x.request(op, inst.Fixtures)) // a second time
	if other == nil {
		return
	}
	x.untouched(other, fmt.Sprintf("%s was deleted", inst))
	isChild := func(kind *resource.Kind) bool { return kind.Parent == inst.Kind }
	x.deleteInUse(other, slices.DeleteFunc(slices.Clone(x.Referrers[inst.Kind]), isChild))
	if slices.ContainsFunc(x.Referrers[inst.Kind], isChild) { // apart, since what refers to a thing may keep it from being deleted
		x.deleteInUse(x.make(inst.Kind, setup.NewFixtures("")), inst.Kind.Children)
	}
}

// delete removes a thing, and judges what came of it.
func (x *tester) delete(inst *setup.Instance) *exchange.Reply {
	x.read(inst)
	op, before := inst.Kind.Remove, inst.Row
	r := x.request(op, inst.Fixtures)
	deletion := x.ask(r)
	if setup.Refused(deletion) && !setup.Denied(deletion) {
		x.unmoved(inst, before, r, deletion)
	}
	if !setup.Accepted(deletion) {
		return deletion
	}
	inst.Deleted = true
	var after setup.Row
	var reply *exchange.Reply
	marked := func(shown setup.Row) bool { return setup.Difference(common(before, shown), shown) != "" }
	if !x.await(func() bool {
		after, reply = x.read(inst)
		return after == nil || marked(after)
	}) {
		if guess.SaysSoftDelete.MatchString(setup.Prose(op, deletion.Status)) || deletion.Status == http.StatusAccepted {
			x.warnf(reply, "%s was deleted, and is still shown as it was", inst)
		} else {
			x.failf(ruleDelete, op, reply, "%s was deleted with %d, and %s later it is still shown as it was", inst, deletion.Status, x.T.Env.Settle())
		}
	}
	if after == nil {
		x.isGone(inst, marked)
	}
	return deletion
}

// common is the fields of a row that a shorter view of it has too.
func common(full, brief setup.Row) setup.Row {
	kept := maps.Clone(full)
	maps.DeleteFunc(kept, func(name string, _ any) bool {
		_, has := brief[name]
		return !has
	})
	return kept
}

// isGone holds the other routes to a thing that its own no longer shows.
func (x *tester) isGone(inst *setup.Instance, marked func(setup.Row) bool) {
	op := inst.Kind.Remove
	for _, view := range setup.ViewsOf(inst.Kind) {
		r, aimed := x.viewRequest(view, inst)
		var reply *exchange.Reply
		if aimed && x.current(view, inst) && !x.await(func() bool {
			var shown setup.Row
			shown, reply = x.inView(view, r, inst)
			return shown == nil || marked(shown)
		}) {
			x.failf(ruleDelete, op, reply, "%s was deleted, and %s later %s still shows it as it was", inst, x.T.Env.Settle(), view.Operation.Name)
		}
	}
	if patch := inst.Kind.Patch; x.Callable(patch) && x.Updates(patch) {
		field := x.Editable(patch)[0]
		value, _ := x.Variant(field, 0)
		if reply := x.ask(x.edit(inst, patch, setup.Row{field.Name: value})); setup.Accepted(reply) && shows(reply, inst) {
			x.failf(ruleDelete, op, reply, "%s was deleted and cannot be read, and yet %s changes it", inst, patch.Name)
		}
	}
}

// maxDependants bounds the kinds of thing that are made to depend on one.
const maxDependants = 3

// deleteInUse deletes a thing on which things of those kinds depend.
func (x *tester) deleteInUse(inst *setup.Instance, kinds []*resource.Kind) {
	var dependants []*setup.Instance
	for _, kind := range kinds {
		if len(dependants) == maxDependants || !x.readable(kind) || kind.Lender != nil {
			continue
		}
		if made, _ := x.tryMake(kind, inst.Fixtures.With(inst), nil); made != nil && kind != inst.Kind {
			dependants = append(dependants, made)
		}
	}
	if len(dependants) == 0 {
		return
	}
	if !setup.Accepted(x.delete(inst)) {
		return
	}
	parent, _ := x.read(inst)
	for _, dependant := range dependants {
		kind := dependant.Kind
		nested := x.readsThrough(kind, inst.Kind)
		cascades := saysCascades(x.op, kind, inst.Kind)
		var reply *exchange.Reply
		if !x.await(func() bool {
			var shown setup.Row
			shown, reply = x.read(dependant)
			return shown == nil || parent != nil || !nested && !cascades
		}) {
			x.broke(reply, "%s was deleted and cannot be read, and yet its %s still can", inst, dependant)
		}
		if x.Callable(kind.List) && kind.Parent != inst.Kind {
			x.findListed(dependant, dependant.As)
		}
	}
	if parent == nil {
		x.makeAgain(inst, dependants)
	}
}

// saysCascades reports whether a delete says that things of a kind go too. Of one that is no child, it must say so plainly.
func saysCascades(op *contract.Operation, kind, deleted *resource.Kind) bool {
	said := setup.Prose(op)
	if kind.Parent == deleted {
		return setup.Mentions(said, kind.Collection()) && guess.SaysCascade.MatchString(said)
	}
	along := guess.SaysGoesWithIt.FindStringSubmatch(said)
	if along == nil {
		return false
	}
	named := strings.Split(strings.ReplaceAll(along[1], " and ", ","), ",")
	return slices.ContainsFunc(named, func(name string) bool { return resource.Stem(name) == resource.Stem(kind.Collection()) })
}

// readsThrough reports whether the route that reads a kind has its parent in the path.
func (plan *planner) readsThrough(kind, parent *resource.Kind) bool {
	op := cmp.Or(kind.Read, kind.List)
	return kind.Parent == parent && slices.ContainsFunc(plan.Graph.Parameters(op), func(p *contract.Parameter) bool { return plan.Graph.Named(op, p) == parent })
}

// makeAgain gives a new thing the id of a deleted one, where its maker chooses that. It must not inherit the children.
func (x *tester) makeAgain(deleted *setup.Instance, dependants []*setup.Instance) {
	key := setup.IDKey(deleted.Sent, deleted.Kind)
	if key == "" || !setup.SameID(deleted.Sent[key], deleted.ID) || guess.SaysSoftDelete.MatchString(setup.Prose(x.op)) {
		return
	}
	fixtures := deleted.Fixtures.Above(deleted.Kind)
	again, _ := x.submit(x.draft(deleted.Kind, fixtures, setup.Row{key: deleted.ID}), fixtures)
	for _, child := range dependants {
		if again == nil || !x.readsThrough(child.Kind, deleted.Kind) {
			continue
		}
		if shown, reply := x.read(child); shown != nil {
			x.broke(reply, "%s was deleted, and a new thing with its id has its %s", deleted, child)
		}
	}
}
