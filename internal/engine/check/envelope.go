package check

import (
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// Envelope says where a binding puts the outcome of a call, from `status` and `body`.
type Envelope struct {
	Result, Error *expression.Expr
	// Busy, if set, recognises the refusal of a submit for which the target has no room now.
	Busy func(Refusal) bool
}

// Refusal is an error in an envelope, with what was asked.
type Refusal struct {
	Operation   *contract.Operation
	Sent, Error any
	Globals     expression.Scope
}

// Open takes a reply's body, or a frame's data, apart. At most one of the two values is not nil.
func (e *Envelope) Open(status int, body any) (result, refusal any) {
	scope := expression.Scope{"status": status, "body": body}
	if refusal, _ = e.Error.Eval(scope); refusal == nil {
		result, _ = e.Result.Eval(scope) // a body of the wrong shape has none, and the validator says why
	}
	return result, refusal
}

// BusyIn gives the outcome for a submit whose refusal says that the target is busy, or nil.
func (t *T) BusyIn(reply *exchange.Reply, sent, refusal any) *Stop {
	op := reply.Exchange.Operation
	settings := t.Env.Operations[op.Name]
	if refusal == nil || settings.Run == nil || settings.Envelope.Busy == nil || !settings.Envelope.Busy(Refusal{op, sent, refusal, t.Env.Globals}) {
		return nil
	}
	stop := Undecidedf(reply.Exchange, "the target seems to be busy: it turned the message away with %s", t.Show(refusal))
	stop.Shed, stop.RetryAfter = true, retryAfter(reply)
	if !t.Env.Persistent { // load is meant to find that limit
		stop.Reason += "; lower budget.active_runs to what it allows one caller"
	}
	return stop
}

// busy is BusyIn for a whole reply.
func (t *T) busy(r Request, reply *exchange.Reply) *Stop {
	settings := t.Env.Operations[r.Operation.Name]
	if settings.Envelope == nil || settings.Run == nil || reply.Stream != nil {
		return nil
	}
	_, refusal := settings.Envelope.Open(reply.Status, reply.Body)
	return t.BusyIn(reply, r.Values.Body, refusal)
}
