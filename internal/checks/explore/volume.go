package explore

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
)

// leastVolume is the size below which a collection has not been tested for volume.
const leastVolume = 12

// Growth is one volume test's share of the time and the budget.
type Growth struct {
	*History
	Size    int // the most items that may be made
	within  time.Duration
	until   time.Time
	writers int
	reached int
}

// Grow adds items from many writers at once, until the size is reached or the time is up, or add returns false or
// the target says that it is busy. It returns how many were added.
func (g *Growth) Grow(f *scripted.Flow, add func(f *scripted.Flow, index int) bool) int {
	return g.grow(f, g.writers, add)
}

// InTurn is Grow with one writer.
func (g *Growth) InTurn(f *scripted.Flow, add func(f *scripted.Flow, index int) bool) int {
	return g.grow(f, 1, add)
}

func (g *Growth) grow(f *scripted.Flow, writers int, add func(*scripted.Flow, int) bool) int {
	var next, added atomic.Int64
	var full atomic.Bool
	call := &Call{lane: 1, Start: time.Now()}
	g.record(call)
	defer func() {
		call.End, call.Text = time.Now(), fmt.Sprintf("%d items are added, by %d writers at once", added.Load(), writers)
	}()
	f.Together(writers, func(f *scripted.Flow, _ int) {
		defer full.Store(true) // a failure stops the others too
		for i := int(next.Add(1)) - 1; i < g.Size && !full.Load() && time.Now().Before(g.until); i = int(next.Add(1)) - 1 {
			var more bool
			err := f.Try(func() { more = add(f, i) })
			if err != nil && !check.AsStop(err).Shed {
				f.Must(err)
			}
			if !more {
				return
			}
			added.Add(1)
		}
	})
	g.Reached(int(added.Load()))
	return int(added.Load())
}

// Extend gives the growth its time anew, for another try.
func (g *Growth) Extend() { g.until = time.Now().Add(g.within) }

// Reached says how large the collection has become, where it was not made by Grow.
func (g *Growth) Reached(size int) { g.reached = max(g.reached, size) }

// grow runs the quiet volume tests, or the others, one after another, each with its share of the time that is left.
func (s *search) grow(ctx context.Context, quiet bool, until time.Time) {
	topics := slices.DeleteFunc(slices.Clone(s.volumes), func(t *topic) bool { return t.volume.Quiet != quiet })
	for i, t := range topics {
		if ctx.Err() != nil {
			return
		}
		// Most tests end well before their share does, so it is generous. Half is for judging and clean-up.
		share := time.Until(until) / time.Duration(min(len(topics)-i, 3))
		limit, cancel := context.WithDeadline(ctx, until.Add(s.Duration/4)) // all else waits for a quiet one
		a := s.growOne(limit, t, share/2)
		if a.failed() {
			s.prove(t, a)
		}
		t.note(a, limit.Err() != nil || s.Env.Budget.Spent())
		cancel()
	}
}

func (s *search) growOne(ctx context.Context, t *topic, within time.Duration) *attempt {
	v, limits := t.volume, s.Env.Config.Budget
	g := &Growth{Size: v.Size, writers: s.Env.Config.Parallel}
	c := t.plain
	if v.Runs > 0 && limits.Runs > 0 {
		g.Size = min(g.Size, (limits.Runs-s.Env.Budget.Started())/4/v.Runs)
	}
	if v.Runs > 0 && c.RunsAtOnce == 0 && limits.ActiveRuns > 0 {
		g.writers = min(g.writers, limits.ActiveRuns)
		c.RunsAtOnce = g.writers
		if v.Active {
			g.Size = min(g.Size, limits.ActiveRuns)
			c.RunsAtOnce = g.Size
		}
	}
	if g.Size < leastVolume && c.Skip == "" {
		c.Skip = "budget.runs or budget.active_runs leaves too few runs for a volume test; raise it"
	}
	return s.try(ctx, t, c, func(f *scripted.Flow, h *History) {
		g.History, g.within = h, within
		g.Extend()
		v.Run(f, g)
		s.coverage.mu.Lock()
		s.coverage.volumes[v.Name] = g.reached
		s.coverage.mu.Unlock()
		if g.reached < leastVolume {
			f.Skipf("it grew only to %d in its time; raise --duration", g.reached)
		}
	})
}
