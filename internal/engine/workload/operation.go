package workload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// principals is the number of callers that take turns at an operation.
const principals = 16

// Operation is the load of one operation by itself.
type Operation struct {
	Check    *check.Check
	request  func(*check.T) (check.Request, error)
	settings check.OperationSettings
}

// NewOperation describes the load that sends the given request.
func NewOperation(op *contract.Operation, settings check.OperationSettings, request func(*check.T) (check.Request, error)) Operation {
	o := Operation{request: request, settings: settings, Check: &check.Check{
		ID: op.Name, Rule: "Every reply keeps to the contract.", Source: results.Place(op.Position),
		Needs: check.Needs{Operations: []string{op.Name}, Identities: []string{check.IdentityFor("", settings)}},
	}}
	if o.Check.Run = o.submit; settings.Run != nil {
		o.Check.Needs.Recipes, o.Check.RunsAtOnce, o.Check.Demand.Runs = []string{check.DefaultRecipe}, 1, 1
	}
	return o
}

// Workload readies it for a target. An operation that starts a run is a scenario, which follows the run and removes it.
func (o Operation) Workload(ctx context.Context, env *check.Env) (Workload, error) {
	if o.settings.Run != nil {
		return Scenario{Env: env, Check: o.Check}, nil
	}
	var request check.Request
	maker := *o.Check
	maker.Run = func(_ context.Context, t *check.T) (err error) {
		request, err = o.request(t)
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
		Operation: request.Operation, Values: request.Values, Unlisted: o.unlisted(request.Operation).Has,
		Timeout: env.Config.Timeouts.Scaled(env.Config.Timeouts.Request),
	}
	if o.settings.Blocks {
		call.Timeout += env.RunTime()
	}
	r := &repeater{env: env, check: o.Check}
	for _, call.Caller = range callers {
		prepared, err := env.Client.Prepare(call)
		if err != nil {
			return nil, err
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
	request, err := o.request(t)
	if err != nil {
		return err
	}
	request.Unlisted = o.unlisted(request.Operation)
	reply, err := t.Send(ctx, request)
	if err != nil {
		return err
	}
	events, err := drain(reply, t.Env.RunTime(), lastEvents)
	if err = cmp.Or(err, served(t, reply)); err != nil || o.settings.Run.Follow == nil {
		return err
	}
	if reply.Stream != nil {
		return o.settings.Run.Follow(ctx, t, o.settings.As, request.Values.Body, events)
	}
	return o.settings.Run.Follow(ctx, t, o.settings.As, request.Values.Body, reply.Body)
}

// repeater sends prepared requests straight through the client, with none of a check's set-up, since its cost is what
// bounds the rate of a generator.
type repeater struct {
	env   *check.Env
	check *check.Check
	calls []client.Call
}

func (r *repeater) Iterate(ctx context.Context, stage *check.Stage, seed uint64) Result {
	call, log, started := r.calls[seed%uint64(len(r.calls))], &exchange.Log{}, time.Now()
	reply, err := r.env.Client.Do(ctx, call, log)
	ended := time.Now()
	sent := started
	if failure, ok := errors.AsType[*exchange.Failure](err); ok {
		sent = failure.Exchange.Started
	} else if err == nil {
		sent = reply.Exchange.Started
	}
	if err == nil || errors.Is(err, exchange.ErrTimeout) {
		stage.Timed(call.Operation.Name, ended.Sub(sent))
	}
	var warnings []results.Note
	if err == nil && reply.Stream != nil {
		var last []any
		if last, err = drain(reply, r.env.Config.Timeouts.Stream, 1); len(last) == 0 {
			warnings = []results.Note{{ID: r.check.ID, Reason: "a stream sent no event, so no frame of it was checked", Source: r.check.Source}}
		}
		ended = time.Now()
	}
	if call.Caller.FetchesToken() {
		ended = ended.Add(-sent.Sub(started))
	}
	if err == nil && reply.Status < 400 && !log.HasViolations() && !r.env.Busy(reply) {
		return Result{Kind: Right, Ended: ended, Warnings: warnings, Resends: log.Resends.Load()}
	}
	it := r.env.Judge(ctx, r.check, log, func(t *check.T) error {
		if err != nil {
			return err
		}
		return served(t, reply)
	})
	it.Ended = ended
	return Scenario{Env: r.env}.result(it)
}

func (r *repeater) Conclude(context.Context, *check.Stage) []Result { return nil }

// lastEvents is the most of a run's stream that is kept to tell how it ended.
const lastEvents = 16

// drain validates a reply's stream, if it has one, to its end or for the given time. It keeps its last events.
func drain(reply *exchange.Reply, within time.Duration, keep int) (last []any, err error) {
	if reply.Stream == nil {
		return nil, nil
	}
	defer reply.Stream.Close()
	reply.Stream.SetTimeout(within)
	for {
		frame, err := reply.Stream.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, exchange.ErrTimeout) {
			return last, nil
		} else if err != nil {
			return nil, err
		}
		if frame.HasData {
			last = append(slices.Delete(last, 0, max(0, len(last)+1-keep)), frame.Data)
		}
	}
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
