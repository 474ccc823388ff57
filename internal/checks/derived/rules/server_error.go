package rules

import (
	"errors"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// repeats is how often in a row an input must get a server error, and a plain request must not, between them.
// Once is enough for a place that has been proved so in another operation.
const repeats = 5

// crashed reports whether a reply is a 500, or stands for a connection that the target dropped.
func crashed(reply *exchange.Reply) bool {
	return slices.Contains([]int{0, http.StatusInternalServerError, http.StatusBadGateway}, reply.Status)
}

func isInvalid(reply *exchange.Reply) bool {
	return reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity
}

func (x *tester) crash(reply *exchange.Reply) string {
	if reply.Status == 0 {
		return "a dropped connection"
	}
	return x.T.Got(reply)
}

// examine finds out whether a request is the cause of its server error. It returns the reply to go on with.
func (x *tester) examine(r check.Request, first *exchange.Reply) (*exchange.Reply, *setup.Creation) {
	op := r.Operation
	if x.crashes[first.Exchange.ServerErrorCause()] {
		return first, nil
	}
	tries := repeats
	if proved, _ := x.Learnt.Crashing.Get(r.Varied); proved {
		tries = 1
	}
	var plain check.Request
	for range tries {
		again, made := x.exchange(r)
		if !crashed(again) {
			if first.Status == http.StatusInternalServerError {
				x.warnf(first, "a request got a server error, %s, and then %d when it was sent again", x.T.Got(first), again.Status)
			}
			return again, made
		}
		if plain.Operation == nil || !op.Safe() { // a write may use its things up
			plain = x.plainRequest(op, setup.NewFixtures(""))
		}
		var reply *exchange.Reply
		x.await(func() bool { // a 503 says nothing of the request
			reply, _ = x.exchange(plain)
			return reply.Status != http.StatusServiceUnavailable
		})
		if reply.Status/100 == 5 {
			x.examineStored(plain, first)
			if !x.findWorkingRequest(op) {
				x.f.Skipf("%s gets a server error for a plain request too; pin values.operations.%[1]s to one that works", op.Name)
			}
			return first, nil
		}
	}
	stop := x.failure(ruleServerError, op, first, "%s gets %s each time for %s, and no server error for a plain request", op.Name, x.crash(first), x.describe(r))
	if stop == nil {
		return first, nil
	}
	stop.Cause = first.Exchange.ServerErrorCause()
	x.Learnt.Crashing.Set(r.Varied, r.Varied != "")
	if x.crashes == nil || op != x.op {
		x.f.Must(stop)
	}
	x.crashes[stop.Cause], x.failures = true, append(x.failures, stop)
	return first, nil
}

// examineStored deals with an operation that fails for any request: the cause may be the last thing that was written.
func (x *tester) examineStored(plain check.Request, first *exchange.Reply) {
	op, inst := plain.Operation, x.latest
	works := func() bool {
		reply, _ := x.exchange(plain)
		return setup.Accepted(reply)
	}
	if inst != nil && !inst.Deleted && op.Safe() {
		x.discard(inst)
		if inst.Deleted && x.await(works) {
			x.failf(ruleServerError, op, first, "%s gets %s while %s is there, which was given %s, and works again once that is deleted",
				op.Name, x.T.Got(first), inst, x.T.Show(inst.Sent))
		}
	}
	x.warnf(first, "a plain request gets a server error too, %s", x.T.Got(first))
}

// maxOrdinary bounds the ordinary values that are tried for a request that works.
const maxOrdinary = 24

// findWorkingRequest looks for one more value with which the operation is served, so that its other inputs can be judged.
func (x *tester) findWorkingRequest(op *contract.Operation) bool {
	if x.crashes == nil || op != x.op || x.working != nil || setup.Streams(op) {
		return false
	}
	ordinary := slices.DeleteFunc(x.ListedInputs(op), func(in inputs.Input) bool { return !in.Valid })
	fixtures := setup.NewFixtures("")
	for _, in := range ordinary[:min(len(ordinary), maxOrdinary)] {
		r := in.Apply(x.request(op, fixtures))
		r.Varied = "" // a 500 is then not this value's doing
		if x.CheckPath(r) != nil || x.Secure(r) != nil {
			continue
		}
		if reply, _ := x.exchange(r); setup.Accepted(reply) {
			x.working = &in
			return true
		}
	}
	return false
}

// plainRequest is the plainest that is known to work.
func (x *tester) plainRequest(op *contract.Operation, fixtures setup.Fixtures) check.Request {
	r := x.request(op, fixtures)
	if x.working != nil && op == x.op {
		r = x.working.Apply(r)
		r.Varied = ""
	}
	return r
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
	all := x.ListedInputs(op)
	if x.WritesFields(op) && x.MakerOf(x.Graph.Subject(op)) != nil {
		if base, _ := x.tryMake(x.Graph.Subject(op), setup.NewFixtures(""), nil); base != nil {
			changed := true
			for _, in := range append(all, x.duplicates(op, base)...) {
				if changed && x.readable(base.Kind) && x.Updates(op) {
					x.read(base)
				}
				changed = x.writeAwkward(op, base, in)
			}
			x.mustWork(op, base)
			return
		}
	}
	fixtures := setup.NewFixtures("")
	if kind := x.Graph.Listed(op); kind != nil && x.MakerOf(kind) != nil { // a filter that meets no row may never be worked out
		x.tryMake(kind, fixtures, nil)
	}
	if kind := x.Graph.Last(op); kind != nil && slices.Contains(kind.Actions, op) && x.MakerOf(kind) != nil {
		fixtures = x.ready(op, kind, fixtures).Fixtures
	}
	if op.Safe() && !setup.Streams(op) && isInvalid(x.ask(x.request(op, fixtures))) { // the other inputs would get no further
		x.findWorkingRequest(op)
	}
	reached, silent := false, map[string]bool{}
	for _, in := range append(all, inputs.Input{Apply: x.setting(nil)}) {
		r := in.Apply(x.plainRequest(op, fixtures))
		if x.CheckPath(r) != nil || x.Secure(r) != nil || silent[r.Varied] {
			continue
		}
		x.input = in.Description
		var reply *exchange.Reply
		err := x.f.Try(func() { reply = x.ask(r) })
		// A stream with nothing to send yet may keep its head back too.
		if setup.Streams(op) && errors.Is(err, exchange.ErrTimeout) {
			silent[r.Varied] = true
			continue
		}
		x.f.Must(err)
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		reached = reached || !setup.Denied(reply)
		if kind := x.Graph.Last(op); kind != nil && op == kind.Remove && setup.Accepted(reply) { // the next input needs another
			delete(fixtures.Instances, kind)
		}
	}
	x.tryOnBareInstance(op, all)
	if !reached {
		x.f.Skipf("every request got 401, 403 or 404, so no input was judged; pin values.operations.%s to a request that works", op.Name)
	}
}

// bareInputs is how many of the likeliest inputs a thing in its default state gets.
const bareInputs = 12

// tryOnBareInstance calls the operation on a thing that was given only what is required.
func (x *tester) tryOnBareInstance(op *contract.Operation, all []inputs.Input) {
	kind := x.Graph.Last(op)
	if kind == nil || x.MakerOf(kind) == nil || !x.Callable(kind.Remove) || setup.Streams(op) {
		return
	}
	x.input = ""
	fixtures := setup.NewFixtures("")
	located, err := x.Creating(x.f.Context(), kind, fixtures)
	if err == nil {
		located, err = x.Compose(x.f.Context(), located, fixtures, setup.RequestStrategy{Detail: setup.OwnText})
	}
	if err != nil {
		return // the create's own check says why
	}
	bare, _ := x.submit(located, fixtures)
	if bare == nil {
		return
	}
	for _, in := range append([]inputs.Input{inputs.Plain()}, all[:min(len(all), bareInputs)]...) {
		r := in.Apply(x.plainRequest(op, bare.Fixtures))
		if x.CheckPath(r) == nil && x.Secure(r) == nil {
			x.input = in.Description + ", on a thing that has only its required fields"
			x.ask(r)
		}
	}
}

// duplicates gives each field that may identify a thing the value that another has.
func (x *tester) duplicates(op *contract.Operation, base *setup.Instance) []inputs.Input {
	var all []inputs.Input
	other, _ := x.tryMake(base.Kind, base.Fixtures.Above(base.Kind), nil)
	for _, field := range x.FreeFields(op) {
		if other != nil && setup.Identifying(field) && other.Sent[field.Name] != nil {
			all = append(all, inputs.Input{Description: "another thing's " + field.Name, Field: field.Name, Apply: x.setting(setup.Row{field.Name: other.Sent[field.Name]})})
		}
	}
	return all
}

// writeAwkward sends an awkward create or update, and reads what it left by every route. It reports whether that may
// have changed something.
func (x *tester) writeAwkward(op *contract.Operation, base *setup.Instance, in inputs.Input) (changed bool) {
	x.input = in.Description
	defer func() { x.input = "" }()
	was := base.Row
	inst, r, reply := x.attempt(op, base, x.filled(op, base, in))
	if inst == nil || !x.readable(inst.Kind) {
		return !setup.Refused(reply)
	}
	kept := inst.Sent
	inst.Sent = x.FieldsOf(r)
	x.lookEverywhere(inst)
	if inst != base {
		x.discard(inst)
		return true
	}
	inst.Sent = kept
	restored := setup.Row{} // so that the next input is the only odd one
	for name := range x.FieldsOf(r) {
		if value, has := was[name]; has && !guess.VersionField.MatchString(resource.Plain(name)) {
			restored[name] = value
			x.Ledger.Refer(op, name, value)
		}
	}
	x.ask(x.edit(inst, op, restored))
	return true
}

// filled has an update carry the field that an input changes a part of.
func (x *tester) filled(op *contract.Operation, base *setup.Instance, in inputs.Input) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		if _, has := x.FieldsOf(r)[in.Field]; !has && base.Sent[in.Field] != nil && x.Updates(op) {
			r = x.WithFields(r, setup.Row{in.Field: base.Sent[in.Field]})
		}
		return in.Apply(r)
	}
}
