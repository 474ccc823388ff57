package derived

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// copies is how many requests race, and rounds how often.
const copies, rounds = 6, 4

var keyHeader = regexp.MustCompile(`(?i)^(x-)?idempotency-key$`)

func idempotencyKey(op *contract.Operation) *contract.Parameter {
	for _, p := range op.Parameters {
		if p.In == "header" && keyHeader.MatchString(p.Name) {
			return p
		}
	}
	return nil
}

// keyField is the field of the body that holds an idempotency key, or "".
func (plan *planner) keyField(op *contract.Operation) string {
	for _, field := range plan.Graph.Input(op).Fields {
		if resource.Plain(field.Name) == "idempotencykey" && !plan.pinnedField(op, field.Name) {
			return field.Name
		}
	}
	return ""
}

// tryKeyInBody holds copies of a create whose key is in its body to one thing, in turn and at once.
func (x *tester) tryKeyInBody(kind *resource.Kind, field string) {
	sc := newScene("")
	x.make(kind, sc)
	for round := range rounds {
		r := x.draft(kind, sc, row{field: ownText()})
		var replies []*exchange.Reply
		how := "in turn"
		if round == 0 {
			replies = []*exchange.Reply{x.ask(r), x.ask(r)}
		} else {
			replies, _ = x.together(slices.Repeat([]check.Request{r}, copies)...)
			how = "at once"
		}
		replies = slices.DeleteFunc(replies, func(reply *exchange.Reply) bool { return !accepted(reply) })
		if len(replies) == 0 {
			x.f.Skipf("%s refuses a request with %s", kind.Create.Name, field)
		}
		first, _ := repliedID(replies[0], kind)
		for _, reply := range replies {
			if id, _ := repliedID(reply, kind); id != nil && !sameID(id, first) {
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
	return idempotencyKey(op) != nil && (op == kind.Create || slices.Contains(kind.Actions, op))
}

var (
	replays      = regexp.MustCompile(`(same|original|first|stored|earlier) (\w+ )?(response|reply|result|answer)|replay|returns the`)
	refusesReuse = regexp.MustCompile(`(different|another|other) (request|body|payload|param)|mismatch`)
)

func (x *tester) tryIdempotency(op *contract.Operation) {
	header, kind := idempotencyKey(op), x.Graph.Subject(op)
	if header == nil {
		x.tryKeyInBody(kind, x.keyField(op))
		return
	}
	if op != kind.Create {
		x.repeatAction(op, header)
		return
	}
	ctx, sc := x.f.Context(), newScene("")
	x.make(kind, sc)
	said := prose(op, 200, 201, 409, 422) + " " + strings.ToLower(header.Description)
	bind := func(r check.Request) probe.Idempotency {
		r, record, err := x.prepare(ctx, lenient(r))
		x.f.Must(err)
		return probe.Idempotency{
			Request: r, Header: header.Name, Key: x.data.Key(header), Copies: copies,
			Busy: func(reply *exchange.Reply) bool {
				return reply.Status == http.StatusConflict || reply.Status == http.StatusTooEarly
			},
			ID: func(reply *exchange.Reply) string {
				if made := record(reply); made != nil {
					return expression.Text(made.id)
				}
				id, _ := repliedID(reply, kind)
				return expression.Text(id)
			},
		}
	}
	p := bind(x.draft(kind, sc.above(kind), nil))
	keyed := p.Request.WithHeader(p.Header, p.Key)
	first, reply := x.submit(keyed, sc)
	if first == nil {
		x.triedSome(0, op, reply)
	}
	if again := x.ask(keyed); again.Status == http.StatusConflict && replays.MatchString(said) && !x.await(func() bool { return x.ask(keyed).Status != http.StatusConflict }) {
		x.broke(again, "expected the same key and body to give %s again, got %s", first, x.t.Got(again))
	}
	x.f.Must(p.Copy(ctx, x.t, keyed, expression.Text(first.id), true))
	x.madeOnce(first)
	x.reuseKey(keyed, first, refusesReuse.MatchString(said))
	for range rounds {
		p := bind(x.draft(kind, sc.above(kind), nil))
		_, err := p.Race(ctx, x.t)
		x.f.Must(err)
	}
}

// madeOnce fails if the list has a second thing with the text of one.
func (x *tester) madeOnce(th *thing) {
	if !x.awaitListed(th, false) {
		return
	}
	list := x.list(as(th.as, x.request(th.kind.List, th.scene)), th.kind, nil)
	for _, listed := range list.rows {
		if id := idOf(listed, th.kind); id != nil && !sameID(id, th.id) && hasMarker(expression.Text(listed), th) {
			x.removeListed(as(th.as, x.withFields(x.request(th.kind.Create, th.scene), th.sent)), listed)
			x.broke(list.last, "each copy was answered with %s, and yet the list has %v too", th, id)
		}
	}
}

// reuseKey sends a key that is taken with another body, and then as another identity.
func (x *tester) reuseKey(keyed check.Request, first *thing, mustRefuse bool) {
	header, kind := idempotencyKey(keyed.Operation).Name, first.kind
	key := keyed.Values.Header[header]
	other := x.draft(kind, first.scene.with(first), nil).WithHeader(header, key)
	if reply := x.ask(other); accepted(reply) && mustRefuse && !jsonvalue.Equal(other.Values.Body, keyed.Values.Body) && keyed.Operation.Lists("409", "422", "400") {
		x.broke(reply, "expected a refusal of a key that came with another body, as the contract says, got %d", reply.Status)
	}
	for _, identity := range x.others(first.as) {
		if reason := x.hidden(first, identity, keyed.Operation); reason != "" {
			reply := x.ask(as(identity, keyed))
			if id, pointer := repliedID(reply, kind); sameID(id, first.id) && accepted(reply) && pointer != "" {
				x.broke(reply, "%s sent the owner's key and got the owner's reply, though %s", identity, reason)
			}
		}
	}
}

// repeatAction holds copies of an action to the effect of one.
func (x *tester) repeatAction(op *contract.Operation, header *contract.Parameter) {
	kind := x.Graph.Subject(op)
	th := x.ready(op, kind, newScene(""))
	keyed := x.request(op, th.scene).WithHeader(header.Name, x.data.Key(header))
	first := x.ask(keyed)
	if !accepted(first) {
		x.triedSome(0, op, first)
	}
	once := x.settled(th)
	again := x.ask(keyed)
	name := difference(once, x.settled(th))
	if _, counts := order(once[name], th.row[name]); name != "" && counts && jsonvalue.Type(once[name]) != "string" {
		x.broke(again, "a copy under the same key took %s from %s to %s", name, x.t.Show(once[name]), x.t.Show(th.row[name]))
	}
	if refused(again) && replays.MatchString(prose(op)+strings.ToLower(header.Description)) {
		x.broke(again, "expected the same key and body to get the first reply again, got %s", x.t.Got(again))
	}
	made := func(reply *exchange.Reply) any {
		shown, _ := rowIn(reply.Body, kind)
		return shown["id"]
	}
	th = x.ready(op, kind, newScene(""))
	keyed = x.request(op, th.scene).WithHeader(header.Name, x.data.Key(header))
	raced, _ := x.together(slices.Repeat([]check.Request{keyed}, copies)...)
	for _, replies := range [][]*exchange.Reply{{first, again}, raced} {
		replies = slices.DeleteFunc(replies, func(reply *exchange.Reply) bool { return !accepted(reply) || made(reply) == nil })
		for _, reply := range replies {
			if !sameID(made(reply), made(replies[0])) {
				x.broke(reply, "copies under one key made %v and %v", made(replies[0]), made(reply))
			}
		}
	}
}
