package explore

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// raceTries is how often a script with a race is played before it is taken not to show a failure.
	raceTries = 8
	// confirmations is how often in a row a script must show what a whim could explain.
	confirmations = 6
)

func countSteps(script []Round) int {
	n := 0
	for _, round := range script {
		n += len(round.Steps)
	}
	return n
}

// without is the script less the steps for which drop is true. drop is given each step's place among them all.
func without(script []Round, drop func(place int, step Step) bool) []Round {
	var rest []Round
	place := 0
	for _, round := range script {
		kept := Round{Hurry: round.Hurry}
		for _, step := range round.Steps {
			if !drop(place, step) {
				kept.Steps = append(kept.Steps, step)
			}
			place++
		}
		if kept.Steps != nil {
			rest = append(rest, kept)
		}
	}
	return rest
}

func anyStep(script []Round, is func(Step) bool) bool {
	return slices.ContainsFunc(script, func(round Round) bool { return slices.ContainsFunc(round.Steps, is) })
}

func restarts(script []Round) bool {
	return anyStep(script, func(s Step) bool { return s.Op == restartOp })
}

// triesFor is how often a script is played to see whether it shows a failure.
func triesFor(script []Round) int {
	if slices.ContainsFunc(script, func(round Round) bool { return round.Hurry || len(round.Steps) > 1 }) {
		return raceTries
	}
	return 1
}

// calm is the script with one call at a time, each left to settle.
func calm(script []Round) []Round {
	var rounds []Round
	for _, round := range script {
		for _, step := range round.Steps {
			step.Delay, step.Disrupt = 0, false
			rounds = append(rounds, Round{Steps: []Step{step}})
		}
	}
	return rounds
}

// shrink looks for the shortest script that fails in the same way, by delta debugging. It gives the best so far when
// time runs out, and reports whether it finished.
func (s *search) shrink(ctx context.Context, t *topic, best *attempt) (shortest *attempt, minimal bool) {
	improve := func(candidates ...[]Round) bool {
		found := s.firstToFail(ctx, t, best.history.kind, candidates)
		if found != nil {
			best = found
		}
		return found != nil
	}
	simplify := func() {
		if script := best.history.script; triesFor(script) > 1 || anyStep(script, func(s Step) bool { return s.Disrupt }) {
			improve(calm(script))
		}
	}
	simplify()
	var oneInstance [][]Round
	for instance := range 4 {
		script := best.history.script
		if rest := without(script, func(_ int, s Step) bool { return s.Instance != instance && s.Op != restartOp }); rest != nil && countSteps(rest) < countSteps(script) {
			oneInstance = append(oneInstance, rest)
		}
	}
	improve(oneInstance...)
	for size := countSteps(best.history.script) / 2; size > 0 && ctx.Err() == nil; {
		script := best.history.script
		var candidates [][]Round
		stride := size
		if size <= 3 { // calls often go in twos and threes, at any place
			stride = 1
		}
		for from := 0; from < countSteps(script) && size < countSteps(script); from += stride {
			candidates = append(candidates, without(script, func(place int, _ Step) bool { return place >= from && place < from+size }))
		}
		switch {
		case improve(candidates...):
			size = min(max(size, 3), countSteps(best.history.script)-1)
		case size > 3:
			size = max(size/2, 3)
		default:
			size--
		}
	}
	simplify()
	return best, ctx.Err() == nil
}

// firstToFail plays the scripts side by side, and gives the first attempt that fails in the given way, or nil.
func (s *search) firstToFail(ctx context.Context, t *topic, kind string, scripts [][]Round) (found *attempt) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var once sync.Once
	var group errgroup.Group
	group.SetLimit(s.Env.Config.Parallel)
	if slices.ContainsFunc(scripts, restarts) {
		group.SetLimit(1)
	}
	for _, script := range scripts {
		group.Go(func() error {
			for try := 0; try < triesFor(script) && ctx.Err() == nil; try++ {
				if a := s.replay(ctx, t, script, true); a.failed() && a.history.kind == kind {
					once.Do(func() { found = a })
					cancel()
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	return found
}

// confirm reports whether a suspicion is the target's fault: it takes more than one call, and shows every time.
func (s *search) confirm(ctx context.Context, t *topic, shortest *attempt) bool {
	script := shortest.history.script
	shown := make([]bool, confirmations)
	var group errgroup.Group
	if restarts(script) {
		group.SetLimit(1)
	}
	for i := range shown {
		group.Go(func() error {
			again := s.replay(ctx, t, script, false)
			shown[i] = again.failed() && again.history.kind == shortest.history.kind
			return nil
		})
	}
	_ = group.Wait()
	return countSteps(script) > 1 && !slices.Contains(shown, false)
}
