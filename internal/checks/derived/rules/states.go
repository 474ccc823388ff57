package rules

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// maxStates bounds the states of one kind that are looked into.
const maxStates = 12

// stateOf is the values of the enums and flags that a thing shows.
func stateOf(inst *setup.Instance) string {
	var parts []string
	for _, field := range resource.Fields(inst.Kind.Schema) {
		if _, chosen := inst.Sent[field.Name]; inst.Row[field.Name] != nil && (setup.IsStateField(field.Name) && !strings.HasSuffix(resource.Plain(field.Name), "at") || resource.IsEnumerated(field.Schema) && !chosen) {
			parts = append(parts, field.Name+" "+expression.Text(inst.Row[field.Name]))
		}
	}
	return strings.Join(parts, ", ")
}

func (plan *planner) hasStates(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return plan.Creates(op) && (len(kind.Actions) > 0 || slices.ContainsFunc(kind.Updates(), func(update *contract.Operation) bool {
		return slices.ContainsFunc(plan.Editable(update), func(field resource.Field) bool { return resource.IsEnumerated(field.Schema) })
	}))
}

func (x *tester) tryStates(op *contract.Operation) {
	kind := x.Graph.Subject(op)
	moves := len(x.mapStates(kind, true).Before)
	x.actTwice(kind)
	for _, update := range kind.Updates() {
		if !x.Callable(update) {
			continue
		}
		inst := x.make(kind, setup.NewFixtures(""))
		for _, field := range x.Editable(update) {
			choices := resource.Choices(field.Schema)
			for _, value := range choices[:min(len(choices), maxStates)] {
				x.settled(inst)
				if setup.Accepted(x.ask(x.edit(inst, update, setup.Row{field.Name: value}))) {
					moves++
					x.lookEverywhere(inst)
				}
				if shown, _ := x.read(inst); shown == nil {
					inst = x.make(kind, setup.NewFixtures(""))
				}
			}
		}
	}
	if moves == 0 {
		x.f.Skipf("no action or update moved one of %s; pin values.operations to requests that work", kind.Name)
	}
}

// actTwice takes one thing through its actions, and through them again. A state that looks like an earlier one may not be.
func (x *tester) actTwice(kind *resource.Kind) {
	actions := slices.DeleteFunc(x.ActionsOf(kind), func(op *contract.Operation) bool {
		return len(x.Graph.References(op)) > 0 // it may take the thing elsewhere
	})
	if len(actions) < 2 {
		return
	}
	inst := x.make(kind, setup.NewFixtures(""))
	for _, op := range slices.Repeat(actions, 2) {
		x.act(inst, op)
	}
}

// act calls an action on a thing.
func (x *tester) act(inst *setup.Instance, op *contract.Operation) *exchange.Reply {
	fixtures := inst.Fixtures.With(inst)
	r, reply, _, err := x.SendUntilAccepted(x.f.Context(), setup.Lenient(x.request(op, fixtures)), fixtures, nil)
	x.f.Must(err)
	if reply.Status/100 == 5 || x.T.Inconclusive(reply) != nil {
		return x.ask(r)
	}
	return reply
}

// after makes a thing, gives it children since an action may need some, and takes it through the actions.
func (x *tester) after(kind *resource.Kind, fixtures setup.Fixtures, actions []*contract.Operation) *setup.Instance {
	inst := x.make(kind, fixtures)
	for _, child := range kind.Children[:min(len(kind.Children), maxDependants)] {
		if child.Lender == nil && x.Callable(kind.Remove) || strings.Contains(child.Name, "item") || strings.Contains(child.Name, "line") {
			x.tryMake(child, inst.Fixtures.With(inst), nil)
		}
	}
	for _, op := range actions {
		x.act(inst, op)
	}
	if x.readable(kind) {
		x.read(inst)
	}
	return inst
}

// mapStates tries each action in each state, breadth first. With judging, it also holds them to the rule.
func (x *tester) mapStates(kind *resource.Kind, judging bool) *setup.StateMachine {
	if known, has := x.Learnt.StateMachines.Get(kind); has && !judging {
		return known
	}
	m := &setup.StateMachine{Before: map[*contract.Operation][]*contract.Operation{}}
	actions, seen := x.ActionsOf(kind), map[string]bool{}
	leadsTo, slipped := map[*contract.Operation]string{}, map[*contract.Operation]move{}
	moves := map[*contract.Operation][]move{}
	for queue := [][]*contract.Operation{nil}; len(queue) > 0 && len(actions) > 0; queue = queue[1:] {
		var inst *setup.Instance
		for _, op := range actions {
			if inst == nil {
				inst = x.after(kind, setup.NewFixtures(""), queue[0])
			}
			from := stateOf(inst)
			seen[from] = true
			reply := x.act(inst, op)
			to := x.outcomeOf(inst, op, reply, judging)
			if _, known := m.Before[op]; setup.Accepted(reply) && !known {
				m.Before[op], leadsTo[op] = queue[0], to
			}
			if _, works := m.Before[op]; works && judging && !setup.Accepted(reply) {
				x.refusesAsListed(inst, op, reply)
			}
			if setup.Accepted(reply) && to != from {
				moves[op] = append(moves[op], move{from, to, reply})
			}
			if setup.Refused(reply) && to != from {
				slipped[op] = move{from, to, reply}
			}
			if setup.Accepted(reply) && !seen[to] && len(seen) < maxStates {
				seen[to], queue = true, append(queue, append(slices.Clone(queue[0]), op))
			}
			if to != from {
				inst = nil
			}
		}
	}
	x.Learnt.StateMachines.Set(kind, m)
	for _, op := range actions {
		// A thing may move by itself, so only a move to where the action leads is the action's doing.
		if s, has := slipped[op]; has && judging && s.to == leadsTo[op] {
			x.broke(s.reply, "%s was refused with %d, and yet the thing went from %s to %s", op.Name, s.reply.Status, s.from, s.to)
		}
		if judging {
			x.keepsToItsStates(op, moves[op])
		}
	}
	return m
}

// refusesAsListed is for an action that is accepted in another state. Where the contract has a 409 for that, a status that
// it lacks is no refusal of bad input, so the call is made again with none excused.
func (x *tester) refusesAsListed(inst *setup.Instance, op *contract.Operation, reply *exchange.Reply) {
	if op.Lists("409") && setup.Refused(reply) && op.Response(reply.Status) == nil && (!setup.Denied(reply) || reply.Status == http.StatusGone) {
		_, _, err := x.Send(x.f.Context(), x.request(op, inst.Fixtures))
		x.f.Must(err)
	}
}

// keepsToItsStates holds an action's moves to such a sentence. That one move starts from a state which the sentence
// names shows that it is about this action.
func (x *tester) keepsToItsStates(op *contract.Operation, moves []move) {
	said := strings.Join([]string{op.Summary, op.Description, cmp.Or(op.Response(http.StatusConflict), &contract.Response{}).Description}, ".")
	for sentence := range strings.FieldsFuncSeq(strings.ToLower(said), func(c rune) bool { return c == '.' || c == ';' }) {
		named := func(m move) bool {
			state := mainState.FindStringSubmatch(m.from)
			return state == nil || setup.Mentions(sentence, state[1])
		}
		if !guess.SaysOnlyInStates.MatchString(sentence) || strings.Contains(sentence, "cannot") || !slices.ContainsFunc(moves, named) {
			continue
		}
		for _, m := range moves {
			if !named(m) && !setup.Mentions(said, mainState.FindStringSubmatch(m.from)[1]) {
				x.broke(m.reply, "the contract says %q, and %s took a thing from %s to %s", strings.TrimSpace(sentence), op.Name, m.from, m.to)
			}
		}
	}
}

var mainState = regexp.MustCompile(`(?:^|, )(?:status|state) ([^,]+)`)

// move is a change of state, with the reply to the call that made it.
type move struct {
	from, to string
	reply    *exchange.Reply
}

// outcomeOf is the state that an action left. Where its reply says that the thing moved, a read must come to agree.
func (x *tester) outcomeOf(inst *setup.Instance, op *contract.Operation, reply *exchange.Reply, judging bool) string {
	from := stateOf(inst)
	said, _ := setup.RowIn(reply.Body, inst.Kind)
	isIt := setup.Accepted(reply) && setup.SameID(setup.IDOf(said, inst.Kind), inst.ID) && 2*len(common(said, inst.Row)) > len(said) && x.Graph.Made(op) == nil
	if !x.readable(inst.Kind) {
		if isIt {
			inst.Row = said
		}
		return stateOf(inst)
	}
	claimed := stateOf(&setup.Instance{Kind: inst.Kind, Row: said, Sent: inst.Sent})
	var shown setup.Row
	var read *exchange.Reply
	if !x.await(func() bool {
		shown, read = x.read(inst)
		return shown == nil || !isIt || claimed == from || stateOf(inst) != from
	}) && judging {
		x.broke(read, "the reply of %s has %s, and %s later the thing still has %s", op.Name, claimed, x.T.Env.Settle(), from)
	}
	if judging && setup.Accepted(reply) {
		x.lookEverywhere(inst)
	}
	return stateOf(inst)
}

// ready makes a thing on which the operation would be accepted, as far as that is known.
func (x *tester) ready(op *contract.Operation, kind *resource.Kind, fixtures setup.Fixtures) *setup.Instance {
	if !slices.Contains(kind.Actions, op) {
		return x.make(kind, fixtures)
	}
	return x.after(kind, fixtures, x.mapStates(kind, false).Before[op])
}
