package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// counter is a member of one kind of thing that, by its name, counts those of another: a shelf's bookCount.
type counter struct {
	holder *resource.Kind
	field  resource.Field
}

// countersOf lists those of a kind, in its parent and in what it refers to.
func (plan *planner) countersOf(kind *resource.Kind) (counters []counter) {
	stem := resource.Stem(kind.Collection())
	for _, holder := range plan.Graph.Kinds {
		if holder == kind || !slices.Contains(plan.Referrers[holder], kind) || holder.Read == nil {
			continue
		}
		for _, field := range resource.Fields(holder.Schema) {
			if named := guess.Count.FindStringSubmatch(resource.Plain(field.Name)); named != nil && resource.Stem(strings.Join(named[1:], "")) == stem {
				counters = append(counters, counter{holder, field})
			}
		}
	}
	return counters
}

func (plan *planner) isCounted(op *contract.Operation) bool {
	return plan.Creates(op) && len(plan.countersOf(plan.Graph.Subject(op))) > 0
}

// tryCounts goes by what a create does to a count. One that a new thing raises must follow that thing.
func (x *tester) tryCounts(op *contract.Operation) {
	kind, judged := x.Graph.Subject(op), false
	x.make(kind, setup.NewFixtures("")) // the first may take several tries, which must not be counted
	for _, c := range x.countersOf(kind) {
		holder := x.make(c.holder, setup.NewFixtures(""))
		empty := x.settled(holder)[c.field.Name]
		inst := x.make(kind, holder.Fixtures.With(holder))
		if !jsonvalue.Equal(empty, 0) || !x.await(func() bool { return jsonvalue.Equal(x.settled(holder)[c.field.Name], 1) }) {
			continue // it may count only some, such as those that are published
		}
		if other := x.moveOut(inst, c.holder); other != nil {
			judged = true
			x.mustCount(c, other, 1, inst, "was moved to it")
			x.mustCount(c, holder, 0, inst, "was moved from it")
			holder = other
		}
		if x.Callable(kind.Remove) && x.readable(kind) && setup.Accepted(x.delete(inst)) {
			if shown, _ := x.read(inst); shown == nil && !guess.SaysSoftDelete.MatchString(setup.Prose(kind.Remove)) {
				judged = true
				x.mustCount(c, holder, 0, inst, "was deleted")
			}
		}
	}
	if !judged {
		x.f.Skipf("no count went from 0 to 1 for one of %s that could then be moved or deleted", kind.Name)
	}
}

// moveOut has an update make a thing refer to a new holder, which it gives once the thing shows that. Otherwise it is nil.
func (x *tester) moveOut(inst *setup.Instance, holder *resource.Kind) *setup.Instance {
	var holding []string // where there are two, such as an author and a reviewer, either may be the one that is counted
	for _, reference := range x.Graph.References(x.MakerOf(inst.Kind)) {
		if reference.Kind == holder && holder != inst.Kind.Parent {
			holding = append(holding, reference.Field)
		}
	}
	for _, op := range inst.Kind.Updates() {
		for _, reference := range x.Graph.References(op) {
			schema := resource.Property(x.Graph.Input(op).Schema, reference.Field)
			movable := schema != nil && x.Callable(op) && x.readable(inst.Kind) && !x.PinnedField(op, reference.Field)
			if !movable || reference.Kind != holder || !slices.Equal(holding, []string{reference.Field}) {
				continue
			}
			other := x.make(holder, inst.Fixtures.Above(holder))
			x.settled(inst)
			id := x.NameOf(op, other, reference, schema)
			if setup.Accepted(x.ask(x.edit(inst, op, setup.Row{reference.Field: id}))) && x.await(func() bool { return jsonvalue.Equal(x.settled(inst)[reference.Field], id) }) {
				inst.Fixtures.Instances = maps.Clone(inst.Fixtures.Instances)
				inst.Fixtures.Instances[holder] = other
				return other
			}
		}
	}
	return nil
}

// mustCount fails only where the contract says that it is how many there are, and not how many there ever were.
func (x *tester) mustCount(c counter, holder *setup.Instance, want int, inst *setup.Instance, since string) {
	var shown setup.Row
	var reply *exchange.Reply
	if !x.await(func() bool {
		shown, reply = x.read(holder)
		if shown == nil {
			x.f.Skipf("%s cannot be read (%s), so its count is not known", holder, x.T.Got(reply))
		}
		return jsonvalue.Equal(shown[c.field.Name], want)
	}) {
		said := c.field.Schema.Description()
		certain := guess.SaysHowMany.MatchString(said) && !guess.SaysEver.MatchString(said) && !guess.SaysEstimate.MatchString(said)
		x.judge(certain, reply, "%s of %s is %v, though its only one, %s, %s", c.field.Name, holder, shown[c.field.Name], inst, since)
	}
}
