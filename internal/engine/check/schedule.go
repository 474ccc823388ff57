package check

import (
	"context"
	"slices"
	"sync"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// schedule calls run with the place of each check that runs alone, or of each that does not. Checks that take turns
// queue apart, so that one which waits for its turn keeps no other from starting.
func (e *Env) schedule(checks []*Check, alone bool, run func(i int)) {
	queues := map[string][]int{}
	for _, i := range startOrder(checks) {
		switch c := checks[i]; {
		case c.Alone && alone:
			run(i)
		case !c.Alone && !alone:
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
