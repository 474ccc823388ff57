package workload

import (
	"cmp"
	"context"
	"errors"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// principals is the number of callers that take turns at an operation.
const principals = 16

// Operation is the load of one operation by itself.
type Operation struct {
	Check    *check.Check
	requests Requests
	settings check.OperationSettings
}

// Requests says what the iterations of an operation send.
type Requests struct {
	// Make gives a valid request. It is called once, or for each iteration if the operation starts a run.
	Make func(*check.T) (check.Request, error)
	// Renew gives those values as iteration n sends them, and leaves them as they are. It is nil if all send the same.
	Renew func(values request.Values, n uint64) (request.Values, error)
	// Send, if set, takes the place of both: it makes what an iteration needs, and sends its request.
	Send func(context.Context, *check.T) (*exchange.Reply, error)
}

// NewOperation describes the load that sends the given requests.
func NewOperation(op *contract.Operation, settings check.OperationSettings, requests Requests) Operation {
	o := Operation{requests: requests, settings: settings, Check: &check.Check{
		ID: op.Name, Rule: "Every reply keeps to the contract.", Source: results.Place(op.Position),
		Needs: check.Needs{Operations: []string{op.Name}, Identities: []string{check.IdentityFor("", settings)}},
	}}
	if o.Check.Run = o.submit; settings.Run != nil {
		o.Check.Needs.Recipes, o.Check.RunsAtOnce, o.Check.Demand.Runs = []string{check.DefaultRecipe}, 1, 1
	} else if requests.Send != nil {
		o.Check.Run = o.send
	}
	return o
}

// Leases reports whether each iteration is a check of its own, with its callers and its clean-up.
func (o Operation) Leases() bool { return o.settings.Run != nil || o.requests.Send != nil }

// Workload readies it for a target. An operation that starts a run is a scenario, which follows the run and removes it.
func (o Operation) Workload(ctx context.Context, env *check.Env) (Workload, error) {
	if o.requests.Send != nil { // once, so that a set-up which cannot work is refused before the test
		if tried := env.Try(ctx, o.Check, check.Attempt{}).Check; tried.Outcome == results.Skip {
			return nil, errors.New(tried.Reason)
		}
	}
	if o.Leases() {
		return Scenario{Env: env, Check: o.Check}, nil
	}
	var request check.Request
	maker := *o.Check
	maker.Run = func(_ context.Context, t *check.T) (err error) {
		request, err = o.requests.Make(t)
		return err
	}
	if made := env.Try(ctx, &maker, check.Attempt{}).Check; made.Outcome != results.Pass {
		return nil, errors.New(made.Reason)
	}
	callers, err := env.Roster.Crowd(check.IdentityFor("", o.settings), principals)
	if err != nil {
		return nil, err
	}
	call := client.Call{
		Operation: request.Operation, Values: request.Values, Ledger: request.Ledger, Unlisted: o.unlisted(request.Operation).Has,
		Timeout: env.Config.Timeouts.Scaled(env.Config.Timeouts.Request), Lazy: env.Config.Target.Busy == nil,
	}
	if o.settings.Blocks {
		call.Timeout += env.RunTime()
	}
	r := &repeater{env: env, check: o.Check, renew: o.requests.Renew}
	for _, call.Caller = range callers {
		prepared, err := env.Client.Prepare(call)
		if err != nil {
			return nil, err
		}
		if r.renew != nil {
			prepared = call
		}
		r.calls = append(r.calls, prepared)
	}
	return r, nil
}

func (o Operation) unlisted(op *contract.Operation) check.Statuses {
	if op.Lifecycle == contract.Gated {
		return append(check.Statuses{"501"}, o.settings.Unlisted...)
	}
	return o.settings.Unlisted
}

func (o Operation) submit(ctx context.Context, t *check.T) error {
	request, err := o.requests.Make(t)
	if err == nil && o.requests.Renew != nil {
		request.Values, err = o.requests.Renew(request.Values, t.Number())
	}
	if err != nil {
		return err
	}
	request.Unlisted = o.unlisted(request.Operation)
	reply, err := t.Send(ctx, request)
	if err != nil {
		return err
	}
	events, err := drain(t.Stage(), reply, t.Env.RunTime(), lastEvents)
	if err = cmp.Or(err, served(t, reply)); err != nil || o.settings.Run.Follow == nil {
		return err
	}
	if reply.Stream != nil {
		return o.settings.Run.Follow(ctx, t, o.settings.As, request.Values.Body, events)
	}
	return o.settings.Run.Follow(ctx, t, o.settings.As, request.Values.Body, reply.Body)
}

func (o Operation) send(ctx context.Context, t *check.T) error {
	reply, err := o.requests.Send(ctx, t)
	if err != nil {
		return err
	}
	if t.Stage() != nil {
		_, err = drain(t.Stage(), reply, t.Env.Config.Timeouts.Stream, 1)
	}
	return cmp.Or(err, served(t, reply))
}

// served makes a documented refusal an error: it breaks no rule, but a rate of refusals is not what was asked for.
func served(t *check.T, reply *exchange.Reply) error {
	if reply.Status < 400 && !t.Env.Busy(reply) {
		return nil
	}
	if stop := t.Inconclusive(reply); stop != nil {
		return stop
	}
	hint := ""
	if reply.Status < 500 {
		hint = "; to send other values, set values.operations." + reply.Exchange.Operation.Name + " in conform.yaml"
	}
	return check.Undecidedf(reply.Exchange, "the request got %s%s", t.Got(reply), hint)
}
