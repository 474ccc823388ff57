package check

import (
	"context"
	"errors"
	"net/http"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// refusalsToBeOff is how often an operation must have answered 503, with never a success, to count as not available.
const refusalsToBeOff = 5

// unlessUnavailable makes a skip of a check that met a documented 503 which never changes: that is how some targets
// say that an operation is not built, or is off. It is no sign of load, since the target serves other calls meanwhile.
func (e *Env) unlessUnavailable(ctx context.Context, out Outcome) Outcome {
	stop := out.Stop
	if stop == nil || !stop.Shed || stop.RetryAfter > 0 || stop.Exchange == nil {
		return out
	}
	op := stop.Exchange.Operation
	refusals := e.Client.Seen(op.Response(http.StatusServiceUnavailable))
	neverChanged := stop.Exchange.Status() == http.StatusServiceUnavailable && refusals >= refusalsToBeOff && !e.Client.Succeeded(op)
	if !neverChanged || e.Operations[op.Name].Run != nil || !e.serves(ctx) {
		return out
	}
	out.Stop = Skipf("%s is not available on this target: it answers 503 every time, while other operations are served", op.Name)
	out.Check, out.suspect = results.Check{ID: out.Check.ID, Rule: out.Check.Rule, Source: out.Check.Source, Required: out.Check.Required}, false
	e.record(&out.Check, out.Stop, out.log)
	return out
}

// serves reports whether a read that has worked is still answered by the target itself.
func (e *Env) serves(ctx context.Context) bool {
	reply, _ := e.Client.Repeat(ctx, config.Owner, nil, &exchange.Log{}) // with no reply, it does not
	return reply != nil && !reply.FromGateway && reply.Status < http.StatusInternalServerError
}

// Recovered reports whether a target whose last reply was a gateway's page, or none, is there all the same. With no read
// to repeat, it goes by how long that has lasted.
func (e *Env) Recovered(ctx context.Context) bool {
	for tries := range maxResends {
		reply, err := e.Client.Repeat(ctx, config.Owner, nil, &exchange.Log{})
		if reply == nil && err == nil {
			return e.Client.DownFor() < e.Settle()/5
		}
		limited := reply != nil && reply.Status == http.StatusTooManyRequests
		if limited || reply != nil && !reply.FromGateway {
			return true
		}
		if errors.Is(err, exchange.ErrTimeout) || Pause(ctx, backoff(tries+2)) != nil {
			break
		}
	}
	return false
}
