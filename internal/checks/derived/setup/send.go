package setup

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// Send makes a call. What it created is removed when the check ends. After an unlisted 503 from an operation that has
// worked, as when a database is locked for a moment, it asks again.
func (run *Run) Send(ctx context.Context, r check.Request) (*exchange.Reply, *Creation, error) {
	env := run.T.Env
	for pause := env.Settle() / 100; ; pause *= 2 {
		prepared, record, err := run.Prepare(ctx, r)
		if err != nil {
			return nil, nil, err
		}
		reply, err := run.Deliver(ctx, prepared)
		made := record(reply)
		mayPass := err == nil && isLocked(reply) && env.Client.Succeeded(r.Operation) && run.T.Stage() == nil
		if !mayPass || pause > env.Settle()/2 || check.Pause(ctx, pause) != nil {
			return reply, made, err
		}
	}
}

// Deliver awaits a write's reply even after an interrupt, since that says what to remove.
func (run *Run) Deliver(ctx context.Context, r check.Request) (*exchange.Reply, error) {
	if !run.Restricted(r.Operation) || Streams(r.Operation) {
		return run.T.Send(ctx, r)
	}
	if ctx.Err() == nil {
		ctx = context.WithoutCancel(ctx)
	}
	if r.Racing || run.T.Env.Persistent { // these are meant to overlap
		return run.T.Send(ctx, r)
	}
	defer run.Learnt.writes.enter(ctx, run.T.Env.Settle())()
	reply, err := run.T.Send(ctx, r)
	stop, _ := errors.AsType[*check.Stop](err)
	if reply != nil && isLocked(reply) || stop != nil && stop.Disturbed && stop.Exchange.Status() == http.StatusServiceUnavailable {
		run.Learnt.writes.serial.Store(true)
	}
	return reply, err
}

func isLocked(reply *exchange.Reply) bool {
	return reply.Status == http.StatusServiceUnavailable && !reply.Documented
}

// writeQueue lets writes overlap until the target refuses one for that, as a service on SQLite does. Its zero value is ready.
type writeQueue struct {
	serial atomic.Bool
	once   sync.Once
	turn   *semaphore.Weighted
}

// enter waits for a write's turn, but only so long, since the write before it may be waiting for this one.
func (q *writeQueue) enter(ctx context.Context, patience time.Duration) (leave func()) {
	if !q.serial.Load() {
		return func() {}
	}
	q.once.Do(func() { q.turn = semaphore.NewWeighted(1) })
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if q.turn.Acquire(ctx, 1) != nil {
		return func() {}
	}
	return func() { q.turn.Release(1) }
}
