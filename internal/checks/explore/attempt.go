package explore

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// The rounds of one history: enough to go deep, and few enough for a failure to shrink soon.
const leastRounds, mostRounds = 12, 36

// attempt is one history or volume test, with its outcome.
type attempt struct {
	history *History
	outcome check.Outcome
}

func (a *attempt) failed() bool { return a.outcome.Check.Outcome == results.Fail }

// try runs steps as a check. It returns as soon as they have failed, since a faulty target may hold up the clean-up.
func (s *search) try(ctx context.Context, t *topic, c check.Check, steps func(*scripted.Flow, *History)) *attempt {
	h := &History{search: s, started: time.Now()}
	c.Run = func(ctx context.Context, own *check.T) error {
		background, stop := context.WithCancel(ctx)
		defer h.workers.Wait()
		defer stop()
		h.background, h.started = background, time.Now()
		f := s.Suite.NewFlow(ctx, own)
		return f.Try(func() { steps(f, h) })
	}
	outcomes := make(chan check.Outcome, 2)
	options := check.Attempt{Seed: s.seeds.Add(1), Elsewhere: check.Anywhere, Failed: func(out check.Outcome) { outcomes <- out }}
	s.attempts.Go(func() {
		out := s.Env.Try(ctx, &c, options)
		s.violations.Add(out)
		t.warn(out.Warnings)
		outcomes <- out
	})
	return &attempt{history: h, outcome: <-outcomes}
}

// replay plays a script.
func (s *search) replay(ctx context.Context, t *topic, script []Round, brief bool) *attempt {
	return s.try(ctx, t, t.check(restarts(script)), func(f *scripted.Flow, h *History) {
		h.brief = brief
		f.SetUp(func() { h.world = t.model.New(f, h) })
		for _, round := range script {
			h.play(f, round, true)
		}
		h.world.Audit(f)
	})
}

// improvise plays a new history, choosing each round from the state that the last one left.
func (s *search) improvise(ctx context.Context, t *topic, until time.Time, withRestart bool) *attempt {
	random := rand.New(rand.NewPCG(s.Env.Seed, s.seeds.Add(1)))
	choose := &chooser{model: t.model.Name, rarity: t.rarity, seed: s.Env.Seed, random: random, coverage: s.coverage, chaos: s.Chaos, previous: map[int][]string{}}
	rounds := leastRounds + random.IntN(mostRounds-leastRounds)
	return s.try(ctx, t, t.check(withRestart), func(f *scripted.Flow, h *History) {
		f.SetUp(func() { h.world = t.model.New(f, h) })
		for i := 0; i < rounds && (i == 0 || s.hasTime(until) && !s.Env.Budget.Spent()); i++ {
			if withRestart && i == rounds/2 {
				h.play(f, Round{Steps: []Step{{Op: restartOp}}}, true)
			}
			h.play(f, choose.round(h.world.Choices()), true)
		}
		began := time.Now()
		h.world.Audit(f)
		s.coverage.waited(auditWait, time.Since(began))
		s.coverage.count(&s.coverage.histories)
	})
}

const auditWait = "audit"

// hasTime reports whether a history can play another round and still be audited by the given time.
func (s *search) hasTime(until time.Time) bool {
	longest, audits := s.coverage.longestWait(auditWait)
	reserve := min(2*longest+s.Duration/30, s.Duration/2)
	if audits == 0 {
		reserve = s.Duration / 2
	}
	return time.Until(until) > reserve
}

// topic is a model or a volume test, with what the search has learnt of it.
type topic struct {
	model        *Model
	volume       *Volume
	plain, crash check.Check // the second for a history with a restart

	proving sync.Mutex // held while a failure is shrunk

	mu         sync.Mutex
	busy       int
	passes     int
	undecided  int
	failed     int
	skipped    *results.Check // which ends the topic
	last       results.Check  // the latest attempt that could not be decided
	failures   []failure
	repeats    map[string]int // how many histories each call has ended
	warnings   []results.Note
	suspicions map[string]int
}

// isOpen reports whether another history may start. The caller holds t.mu.
func (t *topic) isOpen() bool {
	taken := t.busy > 0 && t.plain.Exclusive != ""
	return t.skipped == nil && !taken && len(t.failures) < maxFailures
}

func (t *topic) check(withRestart bool) check.Check {
	if withRestart {
		return t.crash
	}
	return t.plain
}

// warn keeps one warning for each line of the suite, since the histories repeat them.
func (t *topic) warn(notes []results.Note) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, note := range notes {
		same := func(known results.Note) bool { return known.Source == note.Source && known.Operation == note.Operation }
		if !slices.ContainsFunc(t.warnings, same) {
			t.warnings = append(t.warnings, note)
		}
	}
}
