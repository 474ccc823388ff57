package check

import (
	"context"
	"maps"
	"math/bits"
	"slices"
	"sync"
)

// oldestKept is the number of first iterations that are kept to the end of a test.
const oldestKept = 8

// archive keeps some iterations, with what they made, for later ones to go back to. Iteration n goes back to n with
// its lowest set bit cleared, so the ages tried are 1, 2, 4, 8 and so on without limit, and only log n are kept.
type archive struct {
	mu   sync.Mutex
	next uint64
	kept map[uint64]*kept
}

type kept struct {
	n      uint64
	trial  *T
	steps  func(context.Context, *T) error
	visits int // still to come, or going on; its own iteration counts as one
}

// Later offers steps to be run again in later iterations of a load test, and at its end, as this trial's callers.
func (t *T) Later(steps func(context.Context, *T) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lap.later = steps
}

// turn keeps the trial if any iteration will go back to it, and gives the one that it goes back to. Either may be nil.
// The caller releases both once it has ended: clean-up that ran before then would count as a part of it.
func (a *archive) turn(t *T) (own, earlier *kept) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := a.next
	if a.next++; n == 0 {
		a.kept = map[uint64]*kept{0: keep(t, 0, 65)}
		return a.kept[0], nil
	}
	visits := bits.TrailingZeros64(n)
	if n < oldestKept {
		visits++
	}
	if visits > 0 {
		a.kept[n] = keep(t, n, visits)
	}
	return a.kept[n], a.kept[n&(n-1)]
}

func keep(t *T, n uint64, visits int) *kept {
	return &kept{n: n, trial: t.outlive(), steps: t.lap.later, visits: visits + 1}
}

func (k *kept) revisit(ctx context.Context) error {
	if k == nil {
		return nil
	}
	return worst(k.steps(ctx, k.trial), k.trial.audit())
}

func (a *archive) release(ctx context.Context, k *kept) {
	if k == nil {
		return
	}
	a.mu.Lock()
	k.visits--
	done := k.visits == 0
	if done {
		delete(a.kept, k.n)
	}
	a.mu.Unlock()
	if done {
		k.trial.tidy(ctx)
	}
}

// close makes the last visits, and returns the iterations that no longer hold.
func (a *archive) close(ctx context.Context, c *Check) []Iteration {
	all := slices.Collect(maps.Values(a.kept))
	wrong := make([]Iteration, len(all))
	_ = Together(len(all), func(i int) error {
		if err := all[i].revisit(ctx); err != nil && ctx.Err() == nil {
			stop := AsStop(err)
			stop.Reason = "at the end of the test: " + stop.Reason
			wrong[i] = all[i].trial.overturned(c, stop)
		}
		all[i].trial.tidy(ctx)
		return nil
	})
	return slices.DeleteFunc(wrong, func(it Iteration) bool { return it.Stop == nil })
}
