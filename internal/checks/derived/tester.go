package derived

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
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
	latest  *thing // the last that was written
	input   string // what is awkward about the request in hand
	// crashes holds the causes of the failures, in a check that goes on after a server error.
	crashes  map[string]bool
	failures []*check.Stop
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
	x.t.Warn(check.Failf(about.Exchange, format, args...))
}

// judge fails where the evidence is certain, and otherwise warns.
func (x *tester) judge(certain bool, about *exchange.Reply, format string, args ...any) {
	if certain {
		x.broke(about, format, args...)
	}
	x.warnf(about, format, args...)
}

func accepted(reply *exchange.Reply) bool { return reply.Status/100 == 2 }
func refused(reply *exchange.Reply) bool  { return reply.Status/100 == 4 }

// denied reports whether a reply keeps a thing from its caller, or says that there is none.
func denied(reply *exchange.Reply) bool {
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone}, reply.Status)
}

// exchange sends a request once. A reply that says nothing of any rule, such as shed load, ends the check.
func (x *tester) exchange(r check.Request) (*exchange.Reply, *creation) {
	reply, made, err := x.send(x.f.Context(), lenient(r))
	if stop, _ := errors.AsType[*check.Stop](err); r.Once && stop != nil && stop.Disturbed {
		if status := stop.Exchange.Status(); status == 0 && !client.NeverSent(err) || status == http.StatusBadGateway {
			return &exchange.Reply{Exchange: stop.Exchange, Status: status}, nil // many servers answer a panic so
		}
		r.Once = false
		return x.exchange(r)
	}
	x.f.Must(err)
	if stop := x.t.Inconclusive(reply); stop != nil {
		x.f.Must(stop)
	}
	return reply, made
}

// call is exchange, with a server error looked into.
func (x *tester) call(r check.Request) (*exchange.Reply, *creation) {
	r.Once = x.input != "" && r.Operation == x.op
	reply, made := x.exchange(r)
	if crashed(reply) {
		return x.examine(r, reply)
	}
	return reply, made
}

// ask is call for a request that makes nothing.
func (x *tester) ask(r check.Request) *exchange.Reply {
	reply, _ := x.call(r)
	return reply
}

// together sends requests at one instant.
func (x *tester) together(requests ...check.Request) (replies []*exchange.Reply, made []*creation) {
	ctx := x.f.Context()
	records := make([]func(*exchange.Reply) *creation, len(requests))
	for i, r := range requests {
		var err error
		requests[i], records[i], err = x.prepare(ctx, lenient(r))
		x.f.Must(err)
		requests[i].Racing = true
	}
	replies = make([]*exchange.Reply, len(requests))
	err := check.Together(len(requests), func(i int) (err error) {
		replies[i], err = x.deliver(ctx, requests[i])
		return err
	})
	for i, reply := range replies {
		made = append(made, records[i](reply))
	}
	x.f.Must(err)
	for _, reply := range replies {
		if stop := x.t.Inconclusive(reply); stop != nil {
			x.f.Must(stop)
		}
		if reply.Status/100 == 5 {
			x.warnf(reply, "one of %d requests sent at once gets a server error, %s", len(replies), x.t.Got(reply))
		}
	}
	return replies, made
}

// request is a valid one for the things of a scene, to which it adds those that are lacking.
func (x *tester) request(op *contract.Operation, sc scene) check.Request {
	r, _, err := x.aimIn(x.f.Context(), op, sc, maxDepth)
	x.f.Must(err)
	return r
}

func as(name string, r check.Request) check.Request {
	r.As = name
	return r
}

// withQuery sets what chooses a read's rows, in its query or, for a search by POST, in its body.
func withQuery(r check.Request, query row) check.Request {
	r.Values = r.Values.Clone()
	body, _ := r.Values.Body.(row)
	for name, value := range query {
		if body != nil && r.Operation.Reads && r.Operation.Parameter("query", name) == nil {
			body[name] = value
		} else {
			r.Values.Query[name] = value
		}
	}
	return r
}

// tryMake creates a thing, which is nil if that is refused.
func (x *tester) tryMake(kind *resource.Kind, sc scene, set row) (*thing, *exchange.Reply) {
	th, reply, err := x.create(x.f.Context(), kind, sc, set)
	x.f.Must(cmp.Or(err, context.Cause(x.f.Context())))
	if th != nil {
		x.latest = th
	}
	if th == nil && reply != nil && x.t.Inconclusive(reply) != nil {
		x.f.Must(x.t.Inconclusive(reply))
	}
	return th, reply
}

// make creates a thing, or skips the check.
func (x *tester) make(kind *resource.Kind, sc scene) *thing {
	th, reply := x.tryMake(kind, sc, nil)
	switch {
	case th != nil:
	case !x.Writes:
		x.f.Skipf("it needs one of %s of its own; pass --writes", kind.Name)
	case x.obstacle(kind) != "":
		x.f.Skipf("%s", x.obstacle(kind))
	case reply == nil:
		x.f.Skipf("nothing could be called to make one of %s; if an operation does, name it under resources.%[1]s.create", kind.Name)
	default:
		x.f.Skipf("%s", x.whyNotMade(kind, reply))
	}
	return th
}

// draft is a request for a new thing, in the way that is known to be accepted.
func (x *tester) draft(kind *resource.Kind, sc scene, set row) check.Request {
	ctx := x.f.Context()
	r, err := x.creating(ctx, kind, sc)
	x.f.Must(err)
	if at := slices.IndexFunc(x.made, func(th *thing) bool { return th.kind == kind }); at >= 0 && sc.as == "" {
		r.As = x.made[at].as
	}
	r, err = x.compose(ctx, r, sc, x.lessonFor(r.Operation))
	x.f.Must(err)
	return x.withFields(r, set)
}

// submit sends a draft once. The thing is nil if none was made.
func (x *tester) submit(r check.Request, sc scene) (*thing, *exchange.Reply) {
	reply, made := x.call(r)
	th := x.thingFrom(r, reply, made, sc)
	x.latest = cmp.Or(th, x.latest)
	return th, reply
}

// edit is an update that changes some fields, and gives back any other that it must have as the thing has it.
func (x *tester) edit(th *thing, op *contract.Operation, set row) check.Request {
	r := x.request(op, th.scene)
	fields := x.fieldsOf(r)
	for _, field := range x.Graph.Input(op).Fields {
		current, shown := th.row[field.Name]
		sent, wasSent := th.sent[field.Name]
		switch {
		case fields == nil || x.pinnedField(op, field.Name):
		case op != th.kind.Replace && !field.Required:
			delete(fields, field.Name)
		case wasSent && !counter.MatchString(resource.Plain(field.Name)) && (!shown || alike(sent, current)) && x.data.Fits(field.Schema, sent):
			fields[field.Name] = jsonvalue.Clone(sent)
			x.ledger.Refer(op, field.Name, sent)
		case shown && x.data.Fits(field.Schema, current):
			fields[field.Name] = jsonvalue.Clone(current)
			x.ledger.Refer(op, field.Name, current)
		}
	}
	x.latest = th
	return x.withFields(r, set)
}

// read looks at a thing as its maker, by its own route or else in its list. The row is nil if it is not shown.
func (x *tester) read(th *thing) (shown row, reply *exchange.Reply) {
	switch kind := th.kind; {
	case x.callable(kind.Read):
		if reply = x.ask(as(th.as, x.request(kind.Read, th.scene))); accepted(reply) {
			shown, _ = rowIn(reply.Body, kind)
			if shown == nil {
				shown = row{}
			}
		}
	case x.callable(kind.List):
		shown, reply = x.findListed(th, th.as)
	default:
		x.f.Skipf("nothing reads one of %s; if an operation does, name it under resources.%[1]s.read", kind.Name)
	}
	if shown != nil {
		th.row = shown
	}
	return shown, reply
}

func (plan *planner) readable(kind *resource.Kind) bool {
	return plan.callable(kind.Read) || plan.callable(kind.List)
}

// settled is the thing's row, once it can be read.
func (x *tester) settled(th *thing) row {
	var shown row
	var reply *exchange.Reply
	if !x.await(func() bool {
		shown, reply = x.read(th)
		return shown != nil || reply.Status == http.StatusForbidden
	}) || shown == nil {
		x.f.Skipf("%s cannot be read back (%s), so nothing shows what a write does", th, x.t.Got(reply))
	}
	return shown
}

// await gives a read the time to catch up with a write.
func (x *tester) await(holds func() bool) bool {
	if x.history != nil {
		return x.history.Await(x.f, "read", x.t.Env.Settle(), holds)
	}
	return x.f.Within(x.t.Env.Settle(), holds)
}

// shows reports whether a reply holds a thing: by text of its own or, where it has none, by its id.
func shows(reply *exchange.Reply, th *thing) bool {
	if !accepted(reply) {
		return false
	}
	if len(markersOf(th)) > 0 && hasMarker(string(reply.Raw), th) {
		return true
	}
	one, _ := rowIn(reply.Body, th.kind)
	return slices.ContainsFunc(append(rowsIn(reply.Body, th.kind), one), func(shown row) bool {
		return sameID(idOf(shown, th.kind), th.id) && len(shown) > 1 && sharesFields(shown, th.row)
	})
}

// sharesFields tells a thing from one of another kind, or under another parent, that has its id.
func sharesFields(shown, known row) bool {
	for name, value := range shown {
		if other, has := known[name]; !has || !volatile(name) && !jsonvalue.Equal(value, other) {
			return false
		}
	}
	return true
}

// markersOf lists the made-up text that a thing has, and that no other thing in its scene has.
func markersOf(th *thing) []string {
	return slices.DeleteFunc(guard.Marker.FindAllString(strings.ToLower(expression.Text(th.sent)), -1), func(text string) bool {
		for _, other := range th.scene.things {
			if other.kind != th.kind && strings.Contains(strings.ToLower(expression.Text([]any{other.sent, other.id})), text) {
				return true
			}
		}
		return false
	})
}

func hasMarker(text string, th *thing) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(markersOf(th), func(own string) bool { return strings.Contains(text, own) })
}
