package derived

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// machine is what a kind's actions were seen to do.
type machine struct {
	// before holds, for each action that was ever accepted, the actions that bring a new thing to where it is.
	before map[*contract.Operation][]*contract.Operation
}

// maxStates bounds the states of one kind that are looked into.
const maxStates = 12

// stateOf is the values of the enums and flags that a thing shows.
func stateOf(th *thing) string {
	var parts []string
	for _, field := range resource.Fields(th.kind.Schema) {
		if _, chosen := th.sent[field.Name]; th.row[field.Name] != nil && (isGate(field.Name) && !strings.HasSuffix(resource.Plain(field.Name), "at") || resource.IsEnumerated(field.Schema) && !chosen) {
			parts = append(parts, field.Name+" "+expression.Text(th.row[field.Name]))
		}
	}
	return strings.Join(parts, ", ")
}

func (plan *planner) hasStates(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return plan.creates(op) && (len(kind.Actions) > 0 || slices.ContainsFunc(kind.Updates(), func(update *contract.Operation) bool {
		return slices.ContainsFunc(plan.editable(update), func(field resource.Field) bool { return resource.IsEnumerated(field.Schema) })
	}))
}

func (x *tester) tryStates(op *contract.Operation) {
	kind := x.Graph.Subject(op)
	moves := len(x.mapStates(kind, true).before)
	for _, update := range kind.Updates() {
		if !x.callable(update) {
			continue
		}
		th := x.make(kind, newScene(""))
		for _, field := range x.editable(update) {
			choices := resource.Choices(field.Schema)
			for _, value := range choices[:min(len(choices), maxStates)] {
				x.settled(th)
				if accepted(x.ask(x.edit(th, update, row{field.Name: value}))) {
					moves++
					x.lookEverywhere(th)
				}
				if shown, _ := x.read(th); shown == nil {
					th = x.make(kind, newScene(""))
				}
			}
		}
	}
	if moves == 0 {
		x.f.Skipf("no action or update moved one of %s; pin values.operations to requests that work", kind.Name)
	}
}

// lookEverywhere has each view's reply about a thing validated.
func (x *tester) lookEverywhere(th *thing) {
	x.read(th)
	for _, view := range viewsOf(th.kind) {
		if r, aimed := x.viewRequest(view, th); aimed {
			x.inView(view, r, th)
		}
	}
}

// act calls an action on a thing.
func (x *tester) act(th *thing, op *contract.Operation) *exchange.Reply {
	sc := th.scene.with(th)
	r, reply, _, err := x.persist(x.f.Context(), lenient(x.request(op, sc)), sc, nil)
	x.f.Must(err)
	if reply.Status/100 == 5 || x.t.Inconclusive(reply) != nil {
		return x.ask(r)
	}
	return reply
}

// after makes a thing, gives it children since an action may need some, and takes it through the actions.
func (x *tester) after(kind *resource.Kind, sc scene, actions []*contract.Operation) *thing {
	th := x.make(kind, sc)
	for _, child := range kind.Children[:min(len(kind.Children), maxDependants)] {
		if child.Lender == nil && x.callable(kind.Remove) || strings.Contains(child.Name, "item") || strings.Contains(child.Name, "line") {
			x.tryMake(child, th.scene.with(th), nil)
		}
	}
	for _, op := range actions {
		x.act(th, op)
	}
	if x.readable(kind) {
		x.read(th)
	}
	return th
}

// mapStates tries each action in each state, breadth first. With judging, it also holds them to the rule.
func (x *tester) mapStates(kind *resource.Kind, judging bool) *machine {
	if known, has := x.Learnt.machines.get(kind); has && !judging {
		return known
	}
	m := &machine{before: map[*contract.Operation][]*contract.Operation{}}
	actions, seen := x.actionsOf(kind), map[string]bool{}
	leadsTo, slipped := map[*contract.Operation]string{}, map[*contract.Operation]move{}
	moves := map[*contract.Operation][]move{}
	for queue := [][]*contract.Operation{nil}; len(queue) > 0 && len(actions) > 0; queue = queue[1:] {
		var th *thing
		for _, op := range actions {
			if th == nil {
				th = x.after(kind, newScene(""), queue[0])
			}
			from := stateOf(th)
			seen[from] = true
			reply := x.act(th, op)
			to := x.outcomeOf(th, op, reply, judging)
			if _, known := m.before[op]; accepted(reply) && !known {
				m.before[op], leadsTo[op] = queue[0], to
			}
			if accepted(reply) && to != from {
				moves[op] = append(moves[op], move{from, to, reply})
			}
			if refused(reply) && to != from {
				slipped[op] = move{from, to, reply}
			}
			if accepted(reply) && !seen[to] && len(seen) < maxStates {
				seen[to], queue = true, append(queue, append(slices.Clone(queue[0]), op))
			}
			if to != from {
				th = nil
			}
		}
	}
	x.Learnt.machines.set(kind, m)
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

// restricting finds a sentence that names all the states in which an action is allowed.
var restricting = regexp.MustCompile(`\bonly\b.*\b(can|may)\b|\b(can|may|allowed|possible|valid) only\b|\bonly (allowed|possible|valid|from|when|while|if)\b|\bmust be\b|\bis not\b`)

// keepsToItsStates holds an action's moves to such a sentence. That one move starts from a state which the sentence
// names shows that it is about this action.
func (x *tester) keepsToItsStates(op *contract.Operation, moves []move) {
	said := strings.Join([]string{op.Summary, op.Description, cmp.Or(op.Response(http.StatusConflict), &contract.Response{}).Description}, ".")
	for sentence := range strings.FieldsFuncSeq(strings.ToLower(said), func(c rune) bool { return c == '.' || c == ';' }) {
		named := func(m move) bool {
			state := mainState.FindStringSubmatch(m.from)
			return state == nil || mentions(sentence, state[1])
		}
		if !restricting.MatchString(sentence) || strings.Contains(sentence, "cannot") || !slices.ContainsFunc(moves, named) {
			continue
		}
		for _, m := range moves {
			if !named(m) && !mentions(said, mainState.FindStringSubmatch(m.from)[1]) {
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
func (x *tester) outcomeOf(th *thing, op *contract.Operation, reply *exchange.Reply, judging bool) string {
	from := stateOf(th)
	said, _ := rowIn(reply.Body, th.kind)
	isIt := accepted(reply) && sameID(idOf(said, th.kind), th.id) && 2*len(common(said, th.row)) > len(said) && x.Graph.Made(op) == nil
	if !x.readable(th.kind) {
		if isIt {
			th.row = said
		}
		return stateOf(th)
	}
	claimed := stateOf(&thing{kind: th.kind, row: said, sent: th.sent})
	var shown row
	var read *exchange.Reply
	if !x.await(func() bool {
		shown, read = x.read(th)
		return shown == nil || !isIt || claimed == from || stateOf(th) != from
	}) && judging {
		x.broke(read, "the reply of %s has %s, and %s later the thing still has %s", op.Name, claimed, x.t.Env.Settle(), from)
	}
	if judging && accepted(reply) {
		x.lookEverywhere(th)
	}
	return stateOf(th)
}

// ready makes a thing on which the operation would be accepted, as far as that is known.
func (x *tester) ready(op *contract.Operation, kind *resource.Kind, sc scene) *thing {
	if !slices.Contains(kind.Actions, op) {
		return x.make(kind, sc)
	}
	return x.after(kind, sc, x.mapStates(kind, false).before[op])
}
