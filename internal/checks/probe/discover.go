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
	return p.nothingSkipped(ctx, t, live)
}

// nothingSkipped resumes from the first event that the live reader got. What comes between two events that it got next
// to each other was lost to it, as happens between a replay and the live events. An old id may rightly give less.
func (p Resume) nothingSkipped(ctx context.Context, t *check.T, live *reading) error {
	got, last := map[string]bool{}, live.events[len(live.events)-1].ID
	for _, event := range live.events {
		got[event.ID] = true
	}
	p.Last = func(frame exchange.Frame, _ int) bool { return frame.ID == last }
	again := &reading{points: []point{{live.events[0].ID, 1}}}
	if _, err := p.connect(ctx, t, again, cut{}, t.Env.Config.Timeouts.Scaled(3*quiet)); err != nil || !again.whole {
		return context.Cause(ctx)
	}
	for i, event := range again.events {
		if i > 0 && !got[event.ID] && got[again.events[i-1].ID] {
			return check.Failf(live.exchange, "event %s was lost: a reader who was connected never got it, though a later resume has it after %s", event.ID, again.events[i-1].ID)
		}
	}
	return nil
}
