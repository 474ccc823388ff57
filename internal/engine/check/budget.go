package check

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/conform/conform/internal/config"
)

// Budget counts the runs that a command starts, and keeps them within the config's limits.
type Budget struct {
	limits  config.Budget
	started atomic.Int64
	unsure  atomic.Int64 // the submits in flight, which may yet be refused
	active  *semaphore.Weighted
	waited  atomic.Int64 // nanoseconds, of all the checks that waited for a place
}

// NewBudget returns a budget with nothing spent.
func NewBudget(limits config.Budget) *Budget {
	return &Budget{limits: limits, active: semaphore.NewWeighted(int64(limits.ActiveRuns))}
}

// Started is the number of runs started, with those whose submit is still in flight.
func (b *Budget) Started() int { return int(b.started.Load()) }

// reserve counts a run before its submit is sent; call answered after. Where the last runs are held by submits in
// flight, it waits up to patience for one to be refused.
func (b *Budget) reserve(ctx context.Context, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; {
		unsure, started := b.unsure.Load(), b.started.Load()
		if b.limits.Runs == 0 || started < int64(b.limits.Runs) {
			b.unsure.Add(1)
			if b.started.CompareAndSwap(started, started+1) {
				return nil
			}
			b.answered()
		} else if unsure == 0 || !time.Now().Before(deadline) || Pause(ctx, 5*time.Millisecond) != nil {
			return Undecidedf(nil, "all %d runs of budget.runs are spent; raise it, or choose fewer checks with --only", b.limits.Runs)
		}
	}
}

func (b *Budget) answered() { b.unsure.Add(-1) }

func (b *Budget) refund() { b.started.Add(-1) }

// Waited is the time that checks have spent waiting for budget.active_runs, added up.
func (b *Budget) Waited() time.Duration { return time.Duration(b.waited.Load()) }

// admit waits until the given number of runs may be going.
func (b *Budget) admit(ctx context.Context, runs int) (release func(), err error) {
	if b.limits.ActiveRuns == 0 || runs == 0 {
		return func() {}, nil
	}
	if runs > b.limits.ActiveRuns {
		return nil, Skipf("needs %d runs at once; raise budget.active_runs in conform.yaml", runs)
	}
	began := time.Now()
	defer func() { b.waited.Add(int64(time.Since(began))) }()
	if err := b.active.Acquire(ctx, int64(runs)); err != nil {
		return nil, err
	}
	return func() { b.active.Release(int64(runs)) }, nil
}
