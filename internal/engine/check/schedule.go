package check

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// A round chooses checks that are all over before those of the next begin.
type round func(*Check) bool

// rounds puts the checks that run alone last. Where there are samples, those come first, behind the shape checks, which find
// out how each operation is served. The checks that they are of then have the least left to find.
func rounds(sampling bool) (all []round) {
	parts := []round{func(*Check) bool { return true }}
	if sampling {
		early := func(c *Check) bool { return c.isSample || strings.HasPrefix(c.ID, ShapeID("")) }
		parts = []round{early, func(c *Check) bool { return !early(c) && c.Sample == nil }, func(c *Check) bool { return !early(c) && c.Sample != nil }}
	}
	for _, part := range parts {
		all = append(all, func(c *Check) bool { return part(c) && !c.Alone }, func(c *Check) bool { return part(c) && c.Alone })
	}
	return all
}

// samplesOf gives each check's sample as a check of its own.
func samplesOf(checks []*Check) (samples []*Check) {
	for _, c := range checks {
		if c.Sample != nil {
			sample := *c
			sample.Run, sample.isSample = c.Sample, true
			samples = append(samples, &sample)
		}
	}
	return samples
}

// schedule calls run with the place of each check of a round. Checks that take turns queue apart,
// so that one which waits for its turn keeps no other from starting.
func (e *Env) schedule(checks []*Check, chosen round, run func(i int)) {
	queues := map[string][]int{}
	for _, i := range startOrder(checks) {
		switch c := checks[i]; {
		case !chosen(c):
		case c.Alone:
			run(i)
		default:
			queues[c.Exclusive] = append(queues[c.Exclusive], i)
		}
	}
	var group sync.WaitGroup
	slots := make(chan struct{}, e.Config.Parallel)
	work := func(i int) {
		run(i)
		<-slots
	}
	for turn, queue := range queues {
		group.Go(func() {
			for _, i := range queue {
				slots <- struct{}{}
				if turn == "" {
					group.Go(func() { work(i) })
				} else {
					work(i)
				}
			}
		})
	}
	group.Wait()
}

// startOrder gives the places of the checks, with those that wait first.
func startOrder(checks []*Check) []int {
	var waiting, others []int
	for i, c := range checks {
		if c.Waits {
			waiting = append(waiting, i)
		} else {
			others = append(others, i)
		}
	}
	return append(waiting, others...)
}

// repeat decides a check so many times, and gives the worst outcome, with all that any of them met.
func (e *Env) repeat(ctx context.Context, c *Check, times int) Outcome {
	kept := e.Decide(ctx, c, Anywhere)
	if times == 0 || kept.Check.Outcome == results.Skip {
		return kept
	}
	bySeverity := []results.Outcome{results.Skip, results.Pass, results.Error, results.Fail}
	var repeats results.Repeats
	var seconds float64
	met, warnings := kept.elsewhere, kept.Warnings
	for out := kept; ; out = e.Decide(ctx, c, Anywhere) {
		if ctx.Err() != nil && repeats.Tried > 0 {
			break // an interrupted try says nothing
		}
		repeats.Count(out.Check.Outcome)
		seconds += out.Check.Seconds
		met, warnings = union(met, out.elsewhere, exchange.Violation.SameAs), union(warnings, out.Warnings, sameNote)
		if slices.Index(bySeverity, out.Check.Outcome) > slices.Index(bySeverity, kept.Check.Outcome) {
			kept = out
		}
		if repeats.Tried == times {
			break
		}
	}
	if repeats.Tried < times && kept.Check.Outcome == results.Pass {
		kept.Check.Outcome, kept.Check.Reason = results.Error, WhyStopped(ctx)
	}
	kept.Check.Repeats, kept.Check.Seconds, kept.elsewhere, kept.Warnings = &repeats, seconds, met, warnings
	return kept
}

func sameNote(a, b results.Note) bool { return a.Source == b.Source && a.Operation == b.Operation }

func union[T any](known, more []T, same func(a, b T) bool) []T {
	for _, item := range more {
		if !slices.ContainsFunc(known, func(other T) bool { return same(item, other) }) {
			known = append(known, item)
		}
	}
	return known
}
