package check

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// holdings are the streams that stay open after their iterations. Each is read by a goroutine of its own, whose
// stack is half that of an iteration's.
type holdings struct {
	reading sync.WaitGroup

	mu      sync.Mutex
	keepers []*T
	broken  []Iteration
}

// Hold has watch called once the iteration has ended well, with the time that the load test has left. What the
// iteration made is removed after the test. An error from watch takes the iteration's outcome back.
func (t *T) Hold(watch func(t *T, left time.Duration) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lap.holds = append(t.lap.holds, watch)
}

func (s *Stage) hold(ctx context.Context, c *Check, t *T) {
	keeper, h := t.outlive(), &s.holdings
	h.mu.Lock()
	h.keepers = append(h.keepers, keeper)
	h.mu.Unlock()
	var once sync.Once
	for _, watch := range t.lap.holds {
		s.Streams.Add(1)
		h.reading.Go(func() {
			defer s.Streams.Add(-1)
			if err := watch(keeper, time.Until(s.Ends)); err != nil && ctx.Err() == nil {
				once.Do(func() { h.add(keeper.overturned(c, err)) })
			}
		})
	}
}

func (h *holdings) add(it Iteration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.broken = append(h.broken, it)
}

func (h *holdings) tidy(ctx context.Context, atOnce int) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, keeper := range h.keepers {
		group.Go(func() error {
			keeper.tidy(ctx)
			return nil
		})
	}
	_ = group.Wait()
}
