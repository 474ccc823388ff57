package probe

import (
	"cmp"
	"math/big"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

func (p Resume) ordered(r *reading) error {
	seen := map[string]bool{}
	var previous *big.Int
	for _, event := range r.events {
		if seen[event.ID] {
			return check.Failf(r.exchange, "expected each event to have its own id, got %q twice", event.ID)
		}
		if seen[event.ID] = true; !p.Numeric {
			continue
		}
		id, ok := new(big.Int).SetString(event.ID, 10)
		if !ok || previous != nil && id.Cmp(previous) <= 0 {
			return check.Failf(r.exchange, "expected whole-number ids that increase, got %q after %v", event.ID, previous)
		}
		previous = id
	}
	return nil
}

// repeated names the first event that a reading has twice.
func repeated(r *reading) error {
	seen := map[string]bool{}
	for _, event := range r.events {
		if seen[event.ID] {
			return check.Failf(r.exchange, "event %s was repeated %s, or two events have that id", event.ID, withCuts)
		}
		seen[event.ID] = true
	}
	return nil
}

func repeats(events []exchange.Frame) bool {
	seen := make(map[string]bool, len(events))
	for _, event := range events {
		seen[event.ID] = true
	}
	return len(seen) < len(events)
}

// compare names the first event that a reading lost, repeated, changed or moved.
func compare(t *check.T, r *reading, want []exchange.Frame, when string) error {
	position := make(map[string]int, len(want))
	for i, event := range want {
		position[event.ID] = i
	}
	for i, got := range r.events {
		switch at, known := position[got.ID]; {
		case !known:
			return check.Failf(cmp.Or(r.broughtBy[i], r.exchange), "event %s came %s, but a full replay lacks it", got.ID, when)
		case at < i:
			return check.Failf(cmp.Or(r.broughtBy[i], r.exchange), "event %s was repeated %s", got.ID, when)
		case at > i:
			return check.Failf(cmp.Or(r.broughtBy[i], r.exchange), "event %s was lost, or came out of order, %s: %s came in its place", want[i].ID, when, got.ID)
		case got.Name != want[i].Name || !jsonvalue.Equal(got.Data, want[i].Data):
			return check.Failf(cmp.Or(r.broughtBy[i], r.exchange), "event %s changed %s: it was %s, and a full replay has %s", got.ID, when, t.Show(got.Data), t.Show(want[i].Data))
		}
	}
	if len(r.events) < len(want) {
		return check.Failf(r.exchange, "event %s was lost %s", want[len(r.events)].ID, when)
	}
	return nil
}
