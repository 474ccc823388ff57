package probe

import (
	"context"
	"errors"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// Race tries that of several requests sent at once, exactly one wins.
type Race struct {
	Requests  []check.Request
	Won, Lost func(*exchange.Reply) bool
	Wanted    string // Won and Lost, in words
	// Early is a refusal that will pass. While every request gets it, the race has not begun.
	Early func(*exchange.Reply) bool
}

// Run returns every reply, and the index of the winner's.
func (p Race) Run(ctx context.Context, t *check.T) (replies []*exchange.Reply, winner int, err error) {
	replies = make([]*exchange.Reply, len(p.Requests))
	err = check.Await(ctx, t.Env.Settle(), func() (bool, error) {
		err := check.Together(len(p.Requests), func(i int) (err error) {
			racing := p.Requests[i]
			racing.Racing = true
			replies[i], err = t.Send(ctx, racing)
			return err
		})
		return err != nil || slices.ContainsFunc(replies, func(r *exchange.Reply) bool { return !p.Early(r) }), err
	})
	if err != nil && !errors.Is(err, check.ErrDeadline) {
		return nil, 0, err
	}
	t.Tried("a race whose requests overlapped", exchange.Overlap(replies))
	winners := 0
	var odd error
	for i, reply := range replies {
		if p.Won(reply) {
			winners, winner = winners+1, i
		} else if !p.Lost(reply) && (odd == nil || t.Inconclusive(reply) == nil) {
			odd = t.Unexpected(reply, p.Wanted)
		}
	}
	if odd != nil && winners < 2 {
		return nil, 0, odd
	}
	if winners != 1 {
		return nil, 0, check.Failf(replies[winner].Exchange, "expected one winner of %d requests sent at once, got %d", len(replies), winners)
	}
	return replies, winner, nil
}
