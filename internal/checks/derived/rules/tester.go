package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// tester tries an inferred rule. As with a scripted.Flow, a method that meets an error ends the check.
type tester struct {
	*checkRun
	f       *scripted.Flow
	rule    string
	op      *contract.Operation // the one that the check is about
	history *explore.History    // nil outside a search
	step    *explore.Call
	latest  *setup.Instance // the last that was written
	input   string          // what is awkward about the request in hand
	singles []single        // its two inputs apart, if it has two
	// probing says that the input in hand has parts, among which the cause of a server error is yet to be found.
	probing bool
	splits  int // how many such inputs have been split
	// sampling says that only inputs which no other operation has had are sent, and that a server error is not proved by repeats.
	sampling bool
	began    time.Time // when its first input was sent
	// working is what the operation's plainest request lacks, where that is refused or gets a server error.
	working *inputs.Input
	// crashes holds the causes of the failures, in a check that goes on after a server error.
	crashes  map[string]bool
	failures []*check.Stop
	// crashedBy holds what the inputs that caused them were like.
	crashedBy map[string]bool
}

// failf ends the check, since the operation broke a rule. It does nothing where that rule is turned off.
func (x *tester) failf(rule string, op *contract.Operation, about *exchange.Reply, format string, args ...any) {
	if stop := x.failure(rule, op, about, format, args...); stop != nil {
		x.f.Must(stop)
	}
}

// failure is what failf ends the check with, or nil.
func (x *tester) failure(rule string, op *contract.Operation, about *exchange.Reply, format string, args ...any) *check.Stop {
	if x.Off(inferredID(rule, op), op) {
		return nil
	}
	reason := fmt.Sprintf(format, args...)
	if rule != x.rule || op != x.op {
		reason += " (" + inferredID(rule, op) + ")"
	}
	if x.history != nil {
		x.history.Blame(inferredID(rule, op), x.step)
	}
	stop := check.Failf(about.Exchange, "%s", reason)
	stop.Cause = inferredID(rule, op)
	return stop
}

// broke is failf for the check's own rule.
func (x *tester) broke(about *exchange.Reply, format string, args ...any) {
	x.failf(x.rule, x.op, about, format, args...)
}

func (x *tester) warnf(about *exchange.Reply, format string, args ...any) {
	x.T.Warn(check.Failf(about.Exchange, format, args...))
}

// judge fails where the evidence is certain, and otherwise warns.
func (x *tester) judge(certain bool, about *exchange.Reply, format string, args ...any) {
	if certain {
		x.broke(about, format, args...)
	}
	x.warnf(about, format, args...)
}

// exchange sends a request once. A reply that says nothing of any rule, such as shed load, ends the check.
func (x *tester) exchange(r check.Request) (*exchange.Reply, *setup.Creation) {
	r = setup.Lenient(r)
	if x.probes(r) {
		r.Unlisted = append(r.Unlisted, "500")
	}
	reply, made, err := x.Send(x.f.Context(), r)
	if stop, _ := errors.AsType[*check.Stop](err); r.Once && stop != nil && stop.Disturbed {
		if status := stop.Exchange.Status(); status == 0 && !client.NeverSent(err) || status == http.StatusBadGateway {
			return &exchange.Reply{Exchange: stop.Exchange, Status: status}, nil // many servers answer a panic so
		}
		r.Once = false
		return x.exchange(r)
	}
	x.f.Must(err)
	if stop := x.T.Inconclusive(reply); stop != nil {
		x.f.Must(stop)
	}
	return reply, made
}

// call is exchange, with a server error looked into.
func (x *tester) call(r check.Request) (*exchange.Reply, *setup.Creation) {
	r.Once = x.input != "" && r.Operation == x.op
	reply, made := x.exchange(r)
	if !crashed(reply) || x.probes(r) {
		return reply, made
	}
	for _, one := range x.singles {
		if one.request.Operation != r.Operation {
			continue
		}
		one.request.Once = true
		if alone, _ := x.exchange(one.request); crashed(alone) {
			x.input = one.input
			return x.examine(one.request, alone)
		}
	}
	return x.examine(r, reply)
}

func (x *tester) probes(r check.Request) bool { return x.probing && r.Varied != "" }

// single is a request with one awkward input.
type single struct {
	input   string
	request check.Request
}

// ask is call for a request that makes nothing.
func (x *tester) ask(r check.Request) *exchange.Reply {
	reply, _ := x.call(r)
	return reply
}

// together sends requests at one instant.
func (x *tester) together(requests ...check.Request) (replies []*exchange.Reply, made []*setup.Creation) {
	ctx := x.f.Context()
	records := make([]func(*exchange.Reply) *setup.Creation, len(requests))
	for i, r := range requests {
		var err error
		requests[i], records[i], err = x.Prepare(ctx, setup.Lenient(r))
		x.f.Must(err)
		requests[i].Racing = true
	}
	replies = make([]*exchange.Reply, len(requests))
	err := check.Together(len(requests), func(i int) (err error) {
		replies[i], err = x.Deliver(ctx, requests[i])
		return err
	})
	for i, reply := range replies {
		made = append(made, records[i](reply))
	}
	x.f.Must(err)
	for _, reply := range replies {
		if stop := x.T.Inconclusive(reply); stop != nil {
			x.f.Must(stop)
		}
		if reply.Status/100 == 5 {
			x.warnf(reply, "one of %d requests sent at once gets a server error, %s", len(replies), x.T.Got(reply))
		}
	}
	return replies, made
}

// request is a valid one for the instances of the fixtures, to which it adds those that are lacking.
func (x *tester) request(op *contract.Operation, fixtures setup.Fixtures) check.Request {
	r, _, err := x.RequestWith(x.f.Context(), op, fixtures, setup.MaxDepth)
	x.f.Must(err)
	return r
}

// tryMake creates a thing, which is nil if that is refused.
func (x *tester) tryMake(kind *resource.Kind, fixtures setup.Fixtures, set setup.Row) (*setup.Instance, *exchange.Reply) {
	inst, reply, err := x.Create(x.f.Context(), kind, fixtures, set)
	x.f.Must(cmp.Or(err, context.Cause(x.f.Context())))
	if inst != nil {
		x.latest = inst
	}
	if inst == nil && reply != nil && x.T.Inconclusive(reply) != nil {
		x.f.Must(x.T.Inconclusive(reply))
	}
	return inst, reply
}

// make creates a thing, or skips the check.
func (x *tester) make(kind *resource.Kind, fixtures setup.Fixtures) *setup.Instance {
	inst, reply := x.tryMake(kind, fixtures, nil)
	switch {
	case inst != nil:
	case !x.Writes:
		x.f.Skipf("it needs one of %s of its own; pass --writes", kind.Name)
	case x.Obstacle(kind) != "":
		x.f.Skipf("%s", x.Obstacle(kind))
	case reply == nil:
		x.f.Skipf("nothing could be called to make one of %s; if an operation does, name it under resources.%[1]s.create", kind.Name)
	default:
		x.f.Skipf("%s", x.WhyNotMade(kind, reply))
	}
	return inst
}

// makeBare creates a thing with only its required fields. It is nil if none was made.
func (x *tester) makeBare(kind *resource.Kind, fixtures setup.Fixtures) *setup.Instance {
	r, err := x.Creating(x.f.Context(), kind, fixtures)
	if err == nil {
		r, err = x.Compose(x.f.Context(), r, fixtures, setup.RequestStrategy{Detail: setup.OwnText})
	}
	if err != nil {
		return nil
	}
	reply, made := x.exchange(r) // a server error is not looked into, which could end a check that is about something else
	bare := x.InstanceFrom(r, reply, made, fixtures)
	x.latest = cmp.Or(bare, x.latest)
	return bare
}

// draft is a request for a new thing, in the way that is known to be accepted.
func (x *tester) draft(kind *resource.Kind, fixtures setup.Fixtures, set setup.Row) check.Request {
	ctx := x.f.Context()
	r, err := x.Creating(ctx, kind, fixtures)
	x.f.Must(err)
	if at := slices.IndexFunc(x.Made, func(inst *setup.Instance) bool { return inst.Kind == kind }); at >= 0 && fixtures.As == "" {
		r.As = x.Made[at].As
	}
	r, err = x.Compose(ctx, r, fixtures, x.StrategyFor(r.Operation))
	x.f.Must(err)
	return x.WithFields(r, set)
}

// submit sends a draft once. The thing is nil if none was made.
func (x *tester) submit(r check.Request, fixtures setup.Fixtures) (*setup.Instance, *exchange.Reply) {
	reply, made := x.call(r)
	inst := x.InstanceFrom(r, reply, made, fixtures)
	x.latest = cmp.Or(inst, x.latest)
	return inst, reply
}

// edit is an update that changes some fields, and gives back any other that it must have as the thing has it.
func (x *tester) edit(inst *setup.Instance, op *contract.Operation, set setup.Row) check.Request {
	r := x.request(op, inst.Fixtures)
	fields := x.FieldsOf(r)
	for _, field := range x.Graph.Input(op).Fields {
		current, shown := inst.Row[field.Name]
		sent, wasSent := inst.Sent[field.Name]
		switch {
		case fields == nil || x.PinnedField(op, field.Name):
		case op != inst.Kind.Replace && !field.Required:
			delete(fields, field.Name)
		case wasSent && !guess.VersionField.MatchString(resource.Plain(field.Name)) && (!shown || setup.Alike(sent, current)) && x.Data.Fits(field.Schema, sent):
			fields[field.Name] = jsonvalue.Clone(sent)
			x.Ledger.Refer(op, field.Name, sent)
		case shown && x.Data.Fits(field.Schema, current):
			fields[field.Name] = jsonvalue.Clone(current)
			x.Ledger.Refer(op, field.Name, current)
		}
	}
	x.latest = inst
	return x.WithFields(r, set)
}

// read looks at a thing as its maker, by its own route or else in its list. The row is nil if it is not shown.
func (x *tester) read(inst *setup.Instance) (shown setup.Row, reply *exchange.Reply) {
	switch kind := inst.Kind; {
	case x.Callable(kind.Read):
		if reply = x.ask(setup.As(inst.As, x.request(kind.Read, inst.Fixtures))); setup.Accepted(reply) {
			shown, _ = setup.RowIn(reply.Body, kind)
			if shown == nil {
				shown = setup.Row{}
			}
		}
	case x.Callable(kind.List):
		shown, reply = x.findListed(inst, inst.As)
	default:
		x.f.Skipf("nothing reads one of %s; if an operation does, name it under resources.%[1]s.read", kind.Name)
	}
	if shown != nil {
		inst.Row = shown
	}
	return shown, reply
}

func (plan *planner) readable(kind *resource.Kind) bool {
	return plan.Callable(kind.Read) || plan.Callable(kind.List)
}

// settled is the thing's row, once it can be read.
func (x *tester) settled(inst *setup.Instance) setup.Row {
	var shown setup.Row
	var reply *exchange.Reply
	if !x.await(func() bool {
		shown, reply = x.read(inst)
		return shown != nil || reply.Status == http.StatusForbidden
	}) || shown == nil {
		x.f.Skipf("%s cannot be read back (%s), so nothing shows what a write does", inst, x.T.Got(reply))
	}
	return shown
}

// await gives a read the time to catch up with a write.
func (x *tester) await(holds func() bool) bool {
	if x.history != nil {
		return x.history.Await(x.f, "read", x.T.Env.Settle(), holds)
	}
	return x.f.Within(x.T.Env.Settle(), holds)
}

// shows reports whether a reply holds a thing: by text of its own or, where it has none, by its id.
func shows(reply *exchange.Reply, inst *setup.Instance) bool {
	if !setup.Accepted(reply) {
		return false
	}
	if len(markersOf(inst)) > 0 && hasMarker(string(reply.Raw), inst) {
		return true
	}
	one, _ := setup.RowIn(reply.Body, inst.Kind)
	return slices.ContainsFunc(append(setup.RowsIn(reply.Body, inst.Kind), one), func(shown setup.Row) bool {
		return setup.SameID(setup.IDOf(shown, inst.Kind), inst.ID) && len(shown) > 1 && sharesFields(shown, inst.Row)
	})
}

// sharesFields tells a thing from one of another kind, or under another parent, that has its id.
func sharesFields(shown, known setup.Row) bool {
	for name, value := range shown {
		if other, has := known[name]; !has || !setup.Volatile(name) && !jsonvalue.Equal(value, other) {
			return false
		}
	}
	return true
}

// markersOf lists the made-up text that a thing has, and that no other thing among its fixtures has.
func markersOf(inst *setup.Instance) []string {
	return slices.DeleteFunc(guard.Marker.FindAllString(strings.ToLower(expression.Text(inst.Sent)), -1), func(text string) bool {
		for _, other := range inst.Fixtures.Instances {
			if other.Kind != inst.Kind && strings.Contains(strings.ToLower(expression.Text([]any{other.Sent, other.ID})), text) {
				return true
			}
		}
		return false
	})
}

func hasMarker(text string, inst *setup.Instance) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(markersOf(inst), func(own string) bool { return strings.Contains(text, own) })
}
