package check

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/conform/conform/internal/config"
)

// Budget counts the runs that a command starts, and keeps them within the config's limits.
type Budget struct {
	limits  config.Budget
	started atomic.Int64
	active  *semaphore.Weighted
}

// NewBudget returns a budget with nothing spent.
func NewBudget(limits config.Budget) *Budget {
	return &Budget{limits: limits, active: semaphore.NewWeighted(int64(limits.ActiveRuns))}
}

// Started is the number of runs started, with those whose submit is still in flight.
func (b *Budget) Started() int { return int(b.started.Load()) }

func (b *Budget) reserve() error {
	for {
		started := b.started.Load()
		if b.limits.Runs > 0 && started >= int64(b.limits.Runs) {
			return Undecidedf(nil, "all %d runs of budget.runs are spent; raise it, or choose fewer checks with --only", b.limits.Runs)
		}
		if b.started.CompareAndSwap(started, started+1) {
			return nil
		}
	}
}

func (b *Budget) refund() { b.started.Add(-1) }

// admit waits until the given number of runs may be going.
func (b *Budget) admit(ctx context.Context, runs int) (release func(), err error) {
	if b.limits.ActiveRuns == 0 || runs == 0 {
		return func() {}, nil
	}
	if runs > b.limits.ActiveRuns {
		return nil, Skipf("needs %d runs at once; raise budget.active_runs in conform.yaml", runs)
	}
	if err := b.active.Acquire(ctx, int64(runs)); err != nil {
		return nil, err
	}
	return func() { b.active.Release(int64(runs)) }, nil
}
