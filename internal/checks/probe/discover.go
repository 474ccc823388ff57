package probe

import (
	"context"
	"errors"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// recent bounds how far back Discover resumes, since a server may keep only its latest events.
const recent = 6

// Discover is Run for a stream of which nothing is known: it listens for a while, and resumes from the ids that it saw.
func (p Resume) Discover(ctx context.Context, t *check.T) error {
	live := &reading{}
	err := whileListening(ctx, t, 1, p.Meanwhile, func(ctx context.Context, _ int, connected func()) error {
		live.connected = connected
		_, err := p.connect(ctx, t, live, cut{}, t.Env.Config.Timeouts.Scaled(3*quiet))
		return err
	})
	switch {
	case live.exchange != nil && live.exchange.Status()/100 != 2:
		return check.Skipf("the stream answers %d; pin values.operations.%s to one that has events", live.exchange.Status(), p.Request.Operation.Name)
	case err != nil && !errors.Is(err, exchange.ErrTimeout):
		return err
	case len(live.events) < 2:
		return check.Skipf("the stream sent %d events with ids, too few to resume between; --writes makes some, or pin values.operations.%s", len(live.events), p.Request.Operation.Name)
	}
	if err := p.ordered(live); err != nil {
		return err
	}
	all := live.events
	p.Last = func(_ exchange.Frame, count int) bool { return count >= len(all) }
	for _, back := range []int{2, 3, recent} {
		if at := len(all) - back; at >= 0 {
			if err := p.resumeFrom(ctx, t, point{all[at].ID, at + 1}, all); err != nil {
				return err
			}
		}
	}
	return nil
}
