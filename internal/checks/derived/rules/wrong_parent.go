package rules

import (
	"maps"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

// nested is the last kind in the operation's path that lies under another there, or that it lists under one.
func (plan *planner) nested(op *contract.Operation) *resource.Kind {
	kind := plan.Graph.Listed(op)
	if kind == nil && len(plan.Graph.Parameters(op)) > 1 {
		kind = plan.Graph.Last(op)
	}
	if kind == nil || kind.Parent == nil || kind.Create == nil || kind.Parent.Create == nil || len(plan.Graph.Parameters(op)) == 0 {
		return nil
	}
	return kind
}

func (plan *planner) hasParent(op *contract.Operation) bool { return plan.nested(op) != nil }

func (x *tester) tryWrongParent(op *contract.Operation) {
	kind := x.nested(op)
	child := x.ready(op, kind, setup.NewFixtures(""))
	if op == kind.List && !x.awaitListed(child, false) {
		x.f.Skipf("%s does not show a new thing under its own parent", op.Name)
	}
	for _, p := range x.Graph.Parameters(op) {
		above := x.Graph.Named(op, p)
		if parent := child.Fixtures.Instances[above]; above == kind || parent == nil || !parent.Own {
			continue
		}
		other := x.make(above, child.Fixtures.Above(above))
		fixtures := child.Fixtures.With(other)
		if op.Safe() {
			if reply, seen := x.sees(x.request(op, fixtures), child); seen {
				x.broke(reply, "%s shows %s under %s, though it was made under %s", op.Name, child, other, child.Fixtures.Instances[above])
			}
			continue
		}
		before := x.settled(child)
		r := x.request(op, fixtures)
		if x.Updates(op) {
			r = x.edit(child, op, x.oneNewValue(op, child))
			r.Values.Path[p.Name] = other.ID
		}
		reply, made := x.call(r)
		after, _ := x.read(child)
		if name := setup.Difference(before, after); after == nil || setup.Accepted(reply) && name != "" || made != nil && x.Graph.Made(op) != nil {
			x.broke(reply, "%s reaches %s through %s, though it was made under %s", op.Name, child, other, child.Fixtures.Instances[above])
		}
	}
	if op == kind.List {
		x.tryMoves(kind)
	}
}

// tryMoves has each action or update that names a parent give a thing another. Only a thing with a path of its own is moved,
// since that is the path by which it is removed.
func (x *tester) tryMoves(kind *resource.Kind) {
	if !x.Callable(kind.Read) || len(x.Graph.Parameters(kind.Read)) != 1 {
		return
	}
	for _, op := range slices.Concat(x.ActionsOf(kind), kind.Updates()) {
		for _, reference := range x.Graph.References(op) {
			if reference.Kind == kind.Parent && x.Callable(op) && resource.Property(x.Graph.Input(op).Schema, reference.Field) != nil && !x.PinnedField(op, reference.Field) {
				x.move(op, kind, reference)
			}
		}
	}
}

func (x *tester) move(op *contract.Operation, kind *resource.Kind, reference resource.Reference) {
	to := x.make(kind.Parent, setup.NewFixtures("")) // first, so that it is removed after the thing
	inst := x.make(kind, to.Fixtures.Above(kind.Parent))
	from := inst.Fixtures.Instances[kind.Parent]
	holds := func(parent *setup.Instance) bool {
		shown, _ := x.read(inst)
		return slices.ContainsFunc(slices.Collect(maps.Keys(shown)), func(name string) bool {
			return x.Graph.Referent(op, name, resource.Property(kind.Schema, name)).Kind == kind.Parent && setup.SameID(shown[name], parent.ID)
		})
	}
	if from == nil || !from.Own || !to.Own || setup.SameID(from.ID, to.ID) || !holds(from) || !x.awaitListed(inst, false) {
		return
	}
	set := setup.Row{reference.Field: x.NameOf(op, to, reference, resource.Property(x.Graph.Input(op).Schema, reference.Field))}
	r := x.edit(inst, op, set)
	if !setup.Accepted(x.ask(r)) || !holds(to) || holds(from) { // it was refused, or did something else, such as copy
		return
	}
	var listed setup.Row
	var reply *exchange.Reply
	if !x.await(func() bool {
		listed, reply = x.findListed(inst, inst.As)
		return listed == nil
	}) {
		x.broke(reply, "%s still shows %s under %s, though %s moved it to %s", kind.List.Name, inst, from, op.Name, to)
	}
}
