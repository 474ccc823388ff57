package check

import (
	"context"
	"maps"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/conform/conform/internal/wire/exchange"
)

// oldestKept is the number of first iterations that are kept to the end of a test.
const oldestKept = 8

// archive keeps some iterations, with what they made, for later ones to go back to. Iteration n goes back to n with
// its lowest set bit cleared, so the ages tried are 1, 2, 4, 8 and so on without limit, and only log n are kept.
type archive struct {
	mu         sync.Mutex
	next       uint64
	kept       map[uint64]*keptIteration
	overturned []Iteration
}

type keptIteration struct {
	n      uint64
	t      *T
	log    *exchange.Log
	steps  func(context.Context, *T) error
	visits int // still to come, or going on; its own iteration counts as one
}

// Later offers steps to be run again in later iterations of a load test, and at its end, as this iteration's callers.
func (t *T) Later(steps func(context.Context, *T) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.iteration.later = steps
}

// turn keeps the iteration if another will go back to it and fewer than `most` are kept, and gives the one that it
// goes back to. Either may be nil. The caller releases both once it has ended, so that their clean-up is not timed.
func (a *archive) turn(t *T, most int) (own, earlier *keptIteration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := a.next
	a.next++
	visits := bits.TrailingZeros64(n)
	if n < oldestKept {
		visits++
	}
	if n > 0 {
		earlier = a.kept[n&(n-1)]
	}
	if most == 0 { // no caller can be spared, so it goes back to itself
		return nil, &keptIteration{t: t, log: t.Log, steps: t.iteration.later, visits: math.MaxInt}
	}
	if visits > 0 && len(a.kept) < most {
		own = &keptIteration{n: n, t: t.handOver(), log: t.Log, steps: t.iteration.later, visits: visits + 1}
		if a.kept == nil {
			a.kept = map[uint64]*keptIteration{}
		}
		a.kept[n] = own
	}
	return own, earlier
}

func (k *keptIteration) revisit(ctx context.Context) error {
	if k == nil {
		return nil
	}
	return worst(k.steps(ctx, k.t), k.t.audit())
}

func (a *archive) release(ctx context.Context, c *Check, k *keptIteration) {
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
		a.finish(ctx, c, k, nil)
	}
}

func (a *archive) finish(ctx context.Context, c *Check, k *keptIteration, err error) {
	if it, overturned := k.t.Env.finishKept(ctx, c, k.t, err); overturned {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.overturned = append(a.overturned, it)
	}
}

// close makes the last visits, and returns the iterations that no longer pass.
func (a *archive) close(ctx context.Context, c *Check) []Iteration {
	all := slices.Collect(maps.Values(a.kept))
	_ = Together(len(all), func(i int) error {
		err := all[i].revisit(ctx)
		if err != nil {
			stop := AsStop(err)
			stop.Reason = "at the end of the test: " + stop.Reason
			err = stop
		}
		a.finish(ctx, c, all[i], err)
		return nil
	})
	return a.overturned
}
