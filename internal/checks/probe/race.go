package probe

import (
	"context"
	"errors"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/client"
)

// Race tries that of several requests sent at once, exactly one wins.
type Race struct {
	Requests  []check.Request
	Won, Lost func(*client.Reply) bool
	Wanted    string // Won and Lost, in words
	// Early is a refusal that will pass. While every request gets it, the race has not begun.
	Early func(*client.Reply) bool
}

// Run returns every reply, and the index of the winner's.
func (p Race) Run(ctx context.Context, t *check.T) (replies []*client.Reply, winner int, err error) {
	replies = make([]*client.Reply, len(p.Requests))
	err = check.Await(ctx, t.Env.Settle(), func() (bool, error) {
		err := check.Together(len(p.Requests), func(i int) (err error) {
			replies[i], err = t.Send(ctx, p.Requests[i])
			return err
		})
		return err != nil || slices.ContainsFunc(replies, func(r *client.Reply) bool { return !p.Early(r) }), err
	})
	if err != nil && !errors.Is(err, check.ErrDeadline) {
		return nil, 0, err
	}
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
