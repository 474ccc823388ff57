package rules

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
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
	if proved, _ := x.Learnt.Crashing.Get(r.Varied); proved || x.sampling {
		tries = 1
	}
	var plain check.Request
	for range tries {
		again, made := first, (*setup.Creation)(nil)
		if !x.sampling {
			again, made = x.exchange(r)
		}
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
	if x.sampling {
		x.crashes[first.Exchange.ServerErrorCause()] = op == x.op
		if first.Status != http.StatusInternalServerError || first.Documented { // else shape has it
			x.warnf(first, "%s was sent once, and got %s", x.describe(r), x.crash(first))
		}
		return first, nil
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
	if inst != nil && !inst.Deleted && op.Safe() && !x.sampling {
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
