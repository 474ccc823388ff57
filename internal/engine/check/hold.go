package check

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// holdings are the streams that stay open after their iterations. Each is read by a goroutine of its own, whose
// stack is half that of an iteration's.
type holdings struct {
	reading sync.WaitGroup

	mu   sync.Mutex
	held []*holding
}

// holding is one iteration that is kept for its streams.
type holding struct {
	t        *T
	streams  []func(*T, time.Duration) error
	later    func(context.Context, *T) error
	once     sync.Once
	err      error // the first that a stream met
	brokenAt time.Time
}

// Hold has watch called once the iteration has ended well, with the time that the load test has left. What the
// iteration made is removed after the test. An error from watch takes the iteration's outcome back.
func (t *T) Hold(watch func(t *T, left time.Duration) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.iteration.holds = append(t.iteration.holds, watch)
}

func (h *holdings) add(t *T) *holding {
	held := &holding{t: t.handOver(), streams: t.iteration.holds, later: t.iteration.later}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held = append(h.held, held)
	return held
}

func (s *Stage) watch(ctx context.Context, held *holding) {
	if held == nil {
		return
	}
	for _, watch := range held.streams {
		s.Streams.Add(1)
		s.holdings.reading.Go(func() {
			defer s.Streams.Add(-1)
			if err := Recover(func() error { return watch(held.t, time.Until(s.Ends)) }); err != nil && ctx.Err() == nil {
				held.once.Do(func() { held.err, held.brokenAt = err, time.Now() })
			}
		})
	}
}

// close waits for the streams, ends their iterations, and returns those that no longer pass.
func (h *holdings) close(ctx context.Context, e *Env, c *Check) (overturned []Iteration) {
	h.reading.Wait()
	var group errgroup.Group
	group.SetLimit(e.Config.Parallel)
	for _, held := range h.held {
		group.Go(func() error {
			if held.err == nil && held.later != nil {
				held.err = Recover(func() error { return held.later(ctx, held.t) })
			}
			if it, broken := e.finishKept(ctx, c, held.t, held.err); broken {
				it.Ended = cmp.Or(held.brokenAt, it.Ended)
				h.mu.Lock()
				defer h.mu.Unlock()
				overturned = append(overturned, it)
			}
			return nil
		})
	}
	_ = group.Wait()
	return overturned
}
