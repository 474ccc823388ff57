package derived

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// repeats is how often in a row an input must get a server error, and a plain request must not, between them.
const repeats = 5

// crashed reports whether a reply is a 500, or stands for a connection that the target dropped.
func crashed(reply *exchange.Reply) bool {
	return slices.Contains([]int{0, http.StatusInternalServerError, http.StatusBadGateway}, reply.Status)
}

func (x *tester) crash(reply *exchange.Reply) string {
	if reply.Status == 0 {
		return "a dropped connection"
	}
	return x.t.Got(reply)
}

// examine finds out whether a request is the cause of its server error. It returns the reply to go on with.
func (x *tester) examine(r check.Request, first *exchange.Reply) (*exchange.Reply, *creation) {
	op := r.Operation
	if x.crashes[first.Exchange.ServerErrorCause()] {
		return first, nil
	}
	for range repeats {
		again, made := x.exchange(r)
		if !crashed(again) {
			if first.Status == http.StatusInternalServerError {
				x.warnf(first, "a request got a server error, %s, and then %d when it was sent again", x.t.Got(first), again.Status)
			}
			return again, made
		}
		if x.plainly(op).Status/100 == 5 {
			x.examineStored(r, first)
		}
	}
	stop := x.failure(ruleServerError, op, first, "%s gets %s each time for %s, and no server error for a plain request", op.Name, x.crash(first), x.describe(r))
	if stop == nil {
		return first, nil
	}
	stop.Cause = first.Exchange.ServerErrorCause()
	if x.crashes == nil || op != x.op {
		x.f.Must(stop)
	}
	x.crashes[stop.Cause], x.failures = true, append(x.failures, stop)
	return first, nil
}

// plainly calls an operation on new things, with its plainest valid request.
func (x *tester) plainly(op *contract.Operation) *exchange.Reply {
	latest := x.latest
	reply, _ := x.exchange(x.request(op, newScene("")))
	x.latest = latest
	return reply
}

// examineStored deals with an operation that fails for any request: the cause may be the last thing that was written.
func (x *tester) examineStored(r check.Request, first *exchange.Reply) {
	op, th := r.Operation, x.latest
	if th != nil && !th.deleted && op.Safe() {
		x.discard(th)
		if th.deleted && x.await(func() bool { return x.plainly(op).Status/100 != 5 }) {
			x.failf(ruleServerError, op, first, "%s gets %s while %s is there, which was given %s, and works again once that is deleted",
				op.Name, x.t.Got(first), th, x.t.Show(th.sent))
		}
	}
	x.warnf(first, "a plain request gets a server error too, %s", x.t.Got(first))
	x.f.Skipf("%s gets a server error for a plain request too; pin values.operations.%[1]s to one that works", op.Name)
}

// describe names the input of a request, for a reason.
func (x *tester) describe(r check.Request) string {
	if x.input != "" && r.Operation == x.op {
		return x.input
	}
	return "this request"
}

func takesInput(op *contract.Operation) bool { return len(op.Parameters) > 0 || op.Body != nil }

// tryAwkwardInput goes on after an input has caused a server error, so that it hides no other.
func (x *tester) tryAwkwardInput(op *contract.Operation) {
	x.crashes = map[string]bool{}
	err := x.f.Try(func() { x.sendAwkwardInputs(op) })
	if len(x.failures) == 0 {
		x.f.Must(err)
		return
	}
	if err != nil && check.AsStop(err).Outcome == results.Fail {
		x.failures = append(x.failures, check.AsStop(err))
	}
	x.failures[0].Also = x.failures[1:]
	x.f.Must(x.failures[0])
}

func (x *tester) sendAwkwardInputs(op *contract.Operation) {
	inputs := x.listedInputs(op)
	if x.writesFields(op) && x.makerOf(x.Graph.Subject(op)) != nil {
		if base, _ := x.tryMake(x.Graph.Subject(op), newScene(""), nil); base != nil {
			for _, in := range append(inputs, x.duplicates(op, base)...) {
				x.writeAwkward(op, base, in)
			}
			x.mustWork(op, base)
			return
		}
	}
	sc := newScene("")
	if kind := x.Graph.Listed(op); kind != nil && x.makerOf(kind) != nil { // a filter that meets no row may never be worked out
		x.tryMake(kind, sc, nil)
	}
	if kind := x.Graph.Last(op); kind != nil && slices.Contains(kind.Actions, op) && x.makerOf(kind) != nil {
		sc = x.ready(op, kind, sc).scene
	}
	reached := false
	for _, in := range append(inputs, input{apply: x.setting(nil)}) {
		r := in.apply(x.request(op, sc))
		if x.checkPath(r) != nil || x.secure(r) != nil {
			continue
		}
		x.input = in.description
		reply := x.ask(r)
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		reached = reached || !denied(reply)
	}
	if !reached {
		x.f.Skipf("every request got 401, 403 or 404, so no input was judged; pin values.operations.%s to a request that works", op.Name)
	}
}

// duplicates gives each field that may identify a thing the value that another has.
func (x *tester) duplicates(op *contract.Operation, base *thing) []input {
	var inputs []input
	other, _ := x.tryMake(base.kind, base.scene.above(base.kind), nil)
	for _, field := range x.freeFields(op) {
		if other != nil && identifying(field) && other.sent[field.Name] != nil {
			inputs = append(inputs, input{description: "another thing's " + field.Name, field: field.Name, apply: x.setting(row{field.Name: other.sent[field.Name]})})
		}
	}
	return inputs
}

// writeAwkward sends an awkward create or update, and reads what it left by every route.
func (x *tester) writeAwkward(op *contract.Operation, base *thing, in input) {
	x.input = in.description
	defer func() { x.input = "" }()
	if x.readable(base.kind) && x.updates(op) {
		x.read(base)
	}
	was := base.row
	th, r, _ := x.attempt(op, base, x.filled(op, base, in))
	if th == nil || !x.readable(th.kind) {
		return
	}
	kept := th.sent
	th.sent = x.fieldsOf(r)
	x.lookEverywhere(th)
	if th != base {
		x.discard(th)
		return
	}
	th.sent = kept
	restored := row{} // so that the next input is the only odd one
	for name := range x.fieldsOf(r) {
		if value, has := was[name]; has && !counter.MatchString(resource.Plain(name)) {
			restored[name] = value
			x.ledger.Refer(op, name, value)
		}
	}
	x.ask(x.edit(th, op, restored))
}

// filled has an update carry the field that an input changes a part of.
func (x *tester) filled(op *contract.Operation, base *thing, in input) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		if _, has := x.fieldsOf(r)[in.field]; !has && base.sent[in.field] != nil && x.updates(op) {
			r = x.withFields(r, row{in.field: base.sent[in.field]})
		}
		return in.apply(r)
	}
}
