package workload

import (
	"context"
	"errors"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// repeater sends an operation's requests straight through the client, with none of a check's set-up, since its cost
// is what bounds the rate of a generator.
type repeater struct {
	env   *check.Env
	check *check.Check
	calls []client.Call // one for each caller; prepared, unless renew is set
	renew func(request.Values, uint64) (request.Values, error)
}

// callFor makes the request of iteration n.
func (r *repeater) callFor(n uint64) (call client.Call, err error) {
	if call = r.calls[n%uint64(len(r.calls))]; r.renew != nil {
		call.Values, err = r.renew(call.Values, n)
	}
	return call, err
}

func (r *repeater) Iterate(ctx context.Context, stage *check.Stage, n uint64) Result {
	log := &exchange.Log{}
	defer r.env.Client.Intake.Release(log)
	call, err := r.callFor(n)
	if err != nil {
		return r.judge(ctx, log, nil, err, time.Now())
	}
	started := time.Now()
	reply, err := r.env.Client.Do(ctx, call, log)
	ended := time.Now()
	sent := started
	if err == nil {
		sent = reply.Exchange.Started
	} else if failure, ok := errors.AsType[*exchange.Failure](err); ok {
		sent = failure.Exchange.Started
	}
	if err == nil || errors.Is(err, exchange.ErrTimeout) {
		stage.Timed(call.Operation.Name, ended.Sub(sent))
	}
	var warnings []results.Note
	if err == nil && reply.Stream != nil {
		var last []any
		if last, err = drain(stage, reply, r.env.Config.Timeouts.Stream, 1); len(last) == 0 {
			warnings = []results.Note{{ID: r.check.ID, Reason: "a stream sent no event, so no frame of it was checked", Source: r.check.Source}}
		}
		ended = time.Now()
	}
	if call.Caller.FetchesToken() {
		ended = ended.Add(-sent.Sub(started))
	}
	if err == nil && reply.Status < 400 && !log.HasViolations() && !r.env.Busy(reply) {
		r.env.Client.Intake.Recycle(reply)
		return Result{Kind: Right, Ended: ended, Warnings: warnings, Resends: log.Resends.Load()}
	}
	return r.judge(ctx, log, reply, err, ended)
}

// judge gives the result of an iteration that did not plainly pass.
func (r *repeater) judge(ctx context.Context, log *exchange.Log, reply *exchange.Reply, err error, ended time.Time) Result {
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
