package check

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// RestartHook is the name of the hook that crashes the target and has it started again.
const RestartHook = "restart"

// Restart crashes the target, and waits until it serves the ready request. Only a check that runs alone may call it.
// held are open streams that would not end by themselves: the first to end tells that the target went down. They are
// read to their ends, and closed.
func (t *T) Restart(ctx context.Context, ready Request, held ...*exchange.Stream) error {
	within := 2 * t.Env.RunTime()
	ends := make(chan error, len(held))
	var readers sync.WaitGroup
	for _, stream := range held {
		stream.SetTimeout(within)
		readers.Go(func() {
			var err error
			for err == nil {
				_, err = stream.Next()
			}
			ends <- err
		})
	}
	breaks := t.Log.Breaks.Load()
	defer func() {
		for _, stream := range held {
			stream.Abort()
		}
		readers.Wait()
		t.Log.Breaks.Store(breaks) // those were meant
	}()

	// A hook that is a route of the target may die with it.
	failed := t.Hook(ctx, RestartHook, nil)
	if failed != nil && !AsStop(failed).Disturbed {
		return failed
	}
	select {
	case err := <-ends:
		if ctx.Err() != nil || errors.Is(err, exchange.ErrTimeout) {
			return worst(context.Cause(ctx), errNoRestart())
		}
	case <-time.After(t.Env.RunTime()):
		return worst(failed, errNoRestart())
	}
	t.Env.Client.HTTP.CloseIdleConnections()
	return t.AwaitTarget(ctx, ready, within)
}

func errNoRestart() error {
	return Undecidedf(nil, "hooks.%s had no effect: no connection to the target broke", RestartHook)
}

// AwaitTarget waits until the target serves a request.
func (t *T) AwaitTarget(ctx context.Context, ready Request, within time.Duration) error {
	ready.Once, ready.Unlisted = true, Statuses{"4XX", "5XX"}
	err := Await(ctx, within, func() (bool, error) {
		reply, err := t.Send(ctx, ready)
		if err != nil && AsStop(err).Outcome != results.Error {
			return false, err
		}
		return err == nil && reply.Status/100 == 2, nil
	})
	if errors.Is(err, ErrDeadline) {
		return Undecidedf(nil, "the target did not come back within %s of its restart; raise timeouts.run if it is slow to start", within)
	}
	return err
}
