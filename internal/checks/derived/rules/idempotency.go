package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// copies is how many requests race, and rounds how often.
const copies, rounds = 6, 4

// keyField is the field of the body that holds an idempotency key, or "".
func (plan *planner) keyField(op *contract.Operation) string {
	for _, field := range plan.Graph.Input(op).Fields {
		if resource.Plain(field.Name) == "idempotencykey" && !plan.PinnedField(op, field.Name) {
			return field.Name
		}
	}
	return ""
}

// tryKeyInBody holds copies of a create whose key is in its body to one thing, in turn and at once.
func (x *tester) tryKeyInBody(kind *resource.Kind, field string) {
	fixtures := setup.NewFixtures("")
	x.make(kind, fixtures)
	for round := range rounds {
		r := x.draft(kind, fixtures, setup.Row{field: setup.NewMarker()})
		var replies []*exchange.Reply
		how := "in turn"
		if round == 0 {
			replies = []*exchange.Reply{x.ask(r), x.ask(r)}
		} else {
			replies, _ = x.together(slices.Repeat([]check.Request{r}, copies)...)
			how = "at once"
		}
		replies = slices.DeleteFunc(replies, func(reply *exchange.Reply) bool { return !setup.Accepted(reply) })
		if len(replies) == 0 {
			x.f.Skipf("%s refuses a request with %s", kind.Create.Name, field)
		}
		first, _ := setup.RepliedID(replies[0], kind)
		for _, reply := range replies {
			if id, _ := setup.RepliedID(reply, kind); id != nil && !setup.SameID(id, first) {
				x.broke(reply, "copies with one %s, sent %s, made %v and %v", field, how, first, id)
			}
		}
	}
}

func (plan *planner) takesKey(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	if op == kind.Create && plan.keyField(op) != "" {
		return true
	}
	return setup.IdempotencyKey(op) != nil && (op == kind.Create || slices.Contains(kind.Actions, op))
}

func (x *tester) tryIdempotency(op *contract.Operation) {
	header, kind := setup.IdempotencyKey(op), x.Graph.Subject(op)
	if header == nil {
		x.tryKeyInBody(kind, x.keyField(op))
		return
	}
	if op != kind.Create {
		x.repeatAction(op, header)
		return
	}
	ctx, fixtures := x.f.Context(), setup.NewFixtures("")
	x.make(kind, fixtures)
	said := setup.Prose(op, 200, 201, 409, 422) + " " + strings.ToLower(header.Description)
	bind := func(r check.Request) probe.Idempotency {
		r, record, err := x.Prepare(ctx, setup.Lenient(r))
		x.f.Must(err)
		return probe.Idempotency{
			Request: r, Header: header.Name, Key: x.Data.Key(header), Copies: copies,
			Busy: func(reply *exchange.Reply) bool {
				return reply.Status == http.StatusConflict || reply.Status == http.StatusTooEarly
			},
			ID: func(reply *exchange.Reply) string {
				if made := record(reply); made != nil {
					return expression.Text(made.ID)
				}
				id, _ := setup.RepliedID(reply, kind)
				return expression.Text(id)
			},
		}
	}
	p := bind(x.draft(kind, fixtures.Above(kind), nil))
	keyed := p.Request.WithHeader(p.Header, p.Key)
	first, reply := x.submit(keyed, fixtures)
	if first == nil {
		x.triedSome(0, op, reply)
	}
	if again := x.ask(keyed); again.Status == http.StatusConflict && guess.SaysReplay.MatchString(said) && !x.await(func() bool { return x.ask(keyed).Status != http.StatusConflict }) {
		x.broke(again, "expected the same key and body to give %s again, got %s", first, x.T.Got(again))
	}
	x.f.Must(p.Copy(ctx, x.T, keyed, expression.Text(first.ID), true))
	x.madeOnce(first)
	x.reuseKey(keyed, first, guess.SaysKeyBoundToBody.MatchString(said))
	for range rounds {
		p := bind(x.draft(kind, fixtures.Above(kind), nil))
		_, err := p.Race(ctx, x.T)
		x.f.Must(err)
	}
	x.replayAfterDelete(keyed, first)
}

// replayAfterDelete sends a key whose thing is gone. Any documented reply will do.
func (x *tester) replayAfterDelete(keyed check.Request, first *setup.Instance) {
	x.discard(first)
	if !first.Deleted || !x.Callable(first.Kind.List) {
		return
	}
	r, record, err := x.Prepare(x.f.Context(), keyed)
	x.f.Must(err)
	reply, err := x.Deliver(x.f.Context(), r)
	x.f.Must(err)
	// A stored reply proves nothing of its id, which another's thing may have by now. What it made, if any, is looked for in the list.
	if id, _ := setup.RepliedID(reply, first.Kind); id != nil && !setup.SameID(id, first.ID) {
		record(reply)
	}
}

// madeOnce fails if the list has a second thing with the text of one.
func (x *tester) madeOnce(inst *setup.Instance) {
	if !x.awaitListed(inst, false) {
		return
	}
	list := x.list(setup.As(inst.As, x.request(inst.Kind.List, inst.Fixtures)), inst.Kind, nil)
	for _, listed := range list.Rows {
		if id := setup.IDOf(listed, inst.Kind); id != nil && !setup.SameID(id, inst.ID) && hasMarker(expression.Text(listed), inst) {
			x.removeListed(setup.As(inst.As, x.WithFields(x.request(inst.Kind.Create, inst.Fixtures), inst.Sent)), listed)
			x.broke(list.Last, "each copy was answered with %s, and yet the list has %v too", inst, id)
		}
	}
}

// reuseKey sends a key that is taken with another body, and then as another identity.
func (x *tester) reuseKey(keyed check.Request, first *setup.Instance, mustRefuse bool) {
	header, kind := setup.IdempotencyKey(keyed.Operation).Name, first.Kind
	key := keyed.Values.Header[header]
	other := x.draft(kind, first.Fixtures.With(first), nil).WithHeader(header, key)
	if reply := x.ask(other); setup.Accepted(reply) && mustRefuse && !jsonvalue.Equal(other.Values.Body, keyed.Values.Body) && keyed.Operation.Lists("409", "422", "400") {
		x.broke(reply, "expected a refusal of a key that came with another body, as the contract says, got %d", reply.Status)
	}
	for _, identity := range x.others(first.As) {
		if reason := x.hidden(first, identity, keyed.Operation); reason != "" {
			reply := x.ask(setup.As(identity, keyed))
			if id, pointer := setup.RepliedID(reply, kind); setup.SameID(id, first.ID) && setup.Accepted(reply) && pointer != "" {
				x.broke(reply, "%s sent the owner's key and got the owner's reply, though %s", identity, reason)
			}
		}
	}
}

// repeatAction holds copies of an action to the effect of one.
func (x *tester) repeatAction(op *contract.Operation, header *contract.Parameter) {
	kind := x.Graph.Subject(op)
	inst := x.ready(op, kind, setup.NewFixtures(""))
	keyed := x.request(op, inst.Fixtures).WithHeader(header.Name, x.Data.Key(header))
	first := x.ask(keyed)
	if !setup.Accepted(first) {
		x.triedSome(0, op, first)
	}
	once := x.settled(inst)
	again := x.ask(keyed)
	name := setup.Difference(once, x.settled(inst))
	if _, counts := order(once[name], inst.Row[name]); name != "" && counts && jsonvalue.Type(once[name]) != "string" {
		x.broke(again, "a copy under the same key took %s from %s to %s", name, x.T.Show(once[name]), x.T.Show(inst.Row[name]))
	}
	if setup.Refused(again) && guess.SaysReplay.MatchString(setup.Prose(op)+strings.ToLower(header.Description)) {
		x.broke(again, "expected the same key and body to get the first reply again, got %s", x.T.Got(again))
	}
	made := func(reply *exchange.Reply) any {
		shown, _ := setup.RowIn(reply.Body, kind)
		return shown["id"]
	}
	inst = x.ready(op, kind, setup.NewFixtures(""))
	keyed = x.request(op, inst.Fixtures).WithHeader(header.Name, x.Data.Key(header))
	raced, _ := x.together(slices.Repeat([]check.Request{keyed}, copies)...)
	for _, replies := range [][]*exchange.Reply{{first, again}, raced} {
		replies = slices.DeleteFunc(replies, func(reply *exchange.Reply) bool { return !setup.Accepted(reply) || made(reply) == nil })
		for _, reply := range replies {
			if !setup.SameID(made(reply), made(replies[0])) {
				x.broke(reply, "copies under one key made %v and %v", made(replies[0]), made(reply))
			}
		}
	}
}
