package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/job/binding"
	"github.com/conform/conform/internal/wire/identity"
)

// Swept is what a clean-up did.
type Swept struct {
	Removed int
	Left    []string // each with the reason
}

// CleanUp removes what the journals in dir list, and then the journals. It sends nothing for one of another target.
func (h *Harness) CleanUp(ctx context.Context, dir string) (swept Swept, err error) {
	paths, err := journal.Find(dir)
	if err != nil {
		return swept, fmt.Errorf("read the journals: %w; give the --out of the command that was killed", err)
	}
	var session *Session
	var problems []error
	for _, path := range paths {
		j, err := journal.Read(path)
		switch {
		case errors.Is(err, journal.ErrInUse):
			swept.Left = append(swept.Left, err.Error())
			continue
		case err != nil:
			problems = append(problems, err)
			continue
		case len(j.Entries()) == 0:
		case h.target == nil || h.Secrets.Mask(h.target.String()) != j.Target:
			problems = append(problems, fmt.Errorf("%s is about another target, so nothing of it was removed; give --target %s", path, j.Target))
		default:
			if session == nil {
				if session, err = h.Start(ctx); err != nil {
					return swept, errors.Join(err, j.Close())
				}
			}
			session.sweep(ctx, j, &swept)
		}
		problems = append(problems, j.Close())
	}
	if session != nil {
		problems = append(problems, session.Close(ctx))
	}
	slices.Sort(swept.Left)
	return swept, errors.Join(append(problems, context.Cause(ctx))...)
}

// sweep takes each owner's things last first, as its check would have.
func (s *Session) sweep(ctx context.Context, j *journal.Journal, swept *Swept) {
	byOwner := map[identity.Seat][]journal.Entry{}
	for _, entry := range slices.Backward(j.Entries()) {
		owner := entry.Callers[config.Owner]
		byOwner[owner] = append(byOwner[owner], entry)
	}
	generated := setup.Remover(s.generating(Selection{Writes: true}))
	block, hasBlock := s.Driver.(*binding.Binding)
	remove := func(ctx context.Context, t *check.T, entry journal.Entry) error {
		switch {
		case entry.Made != nil:
			return generated(ctx, t, entry)
		case entry.Job != nil && !hasBlock:
			return check.ErrOtherSuite
		case entry.Job != nil:
			f := s.Suite.NewFlow(ctx, t).As(entry.As)
			return block.Recover(f, entry.Job)
		}
		return s.Suite.Remove(ctx, t, entry)
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(s.Config.Parallel)
	for _, entries := range byOwner {
		group.Go(func() error {
			for i, entry := range entries {
				err := s.Env.Remove(ctx, entry, remove)
				if err == nil && i == len(entries)-1 {
					err = s.Env.Remove(ctx, journal.Entry{Callers: entry.Callers, Steps: &journal.Steps{}}, s.Suite.Sweep)
				}
				mu.Lock()
				if err == nil || errors.Is(err, check.ErrByHand) {
					j.Removed(entry.Number)
				}
				if err == nil {
					swept.Removed++
				} else {
					swept.Left = append(swept.Left, s.Secrets.Mask(fmt.Sprintf("%s: %v", entry.What, err)))
				}
				mu.Unlock()
			}
			return nil
		})
	}
	_ = group.Wait()
}

// sweepStrays removes what generated writes made on the side. It goes on after an interrupt, as all clean-up does.
func (s *Session) sweepStrays(ctx context.Context) {
	s.Env.Try(context.WithoutCancel(ctx), setup.Sweep(s.generating(Selection{Writes: true})), check.Attempt{Elsewhere: check.Anywhere})
}
