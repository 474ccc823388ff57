package explore

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// The beginnings of the ids of an exploration's checks.
const (
	modelPrefix  = "explore.model/"
	volumePrefix = "explore.volume/"
)

// Options say what is explored, and for how long.
type Options struct {
	Env      *check.Env
	Suite    *scripted.Suite
	Spec     Spec
	Duration time.Duration
	// Chaos loses replies, cuts streams and delays calls. With hooks.restart, it also crashes the target.
	Chaos bool
	// FailFast ends the search at its first failure.
	FailFast bool
	// Only, if set, chooses the checks by id.
	Only func(id string) bool
}

// Report is what a search showed.
type Report struct {
	Checks      []results.Check
	Warnings    []results.Note
	Exploration *results.Exploration
	// Replays show the failures again, by their places in Checks. A model has a result for each cause that it found.
	Replays map[int]*Replay
}

type search struct {
	Options
	models, volumes []*topic
	coverage        *coverage
	violations      check.Violations
	seeds           atomic.Uint64
	attempts        sync.WaitGroup // with their clean-up
	causes          sync.Map       // of the failures so far
	stop            context.CancelFunc
	shrinking       context.Context // ends a little after the search does
	ends            time.Time
}

func newSearch(o Options) *search {
	s := &search{Options: o, coverage: newCoverage(), ends: time.Now().Add(o.Duration)}
	for _, model := range o.Spec.Models {
		s.models = s.appendTopic(s.models, &topic{model: &model}, modelPrefix, model.Topic)
	}
	for _, volume := range o.Spec.Volumes {
		s.volumes = s.appendTopic(s.volumes, &topic{volume: &volume}, volumePrefix, volume.Topic)
	}
	return s
}

func (s *search) appendTopic(topics []*topic, t *topic, prefix string, about Topic) []*topic {
	t.plain = check.Check{ID: prefix + about.Name, Rule: about.Rule, Needs: s.Suite.Needs(about.Uses), Exclusive: about.Exclusive, RunsAtOnce: about.RunsAtOnce}
	t.plain.Skip = check.Lacks(t.plain.Needs, s.Env.Config, s.Env.Client.Contract)
	t.crash = t.plain
	t.crash.RunsAtOnce++
	t.suspicions, t.repeats = map[string]int{}, map[string]int{}
	if s.Only != nil && !s.Only(t.plain.ID) {
		return topics
	}
	return append(topics, t)
}

// Run explores until the time is up, and shrinks each distinct failure. Clean-up comes after that.
func Run(ctx context.Context, o Options) Report {
	s := newSearch(o)
	searching, cancel := context.WithDeadline(ctx, s.ends)
	defer cancel()
	shrinking, stopShrinking := context.WithDeadline(ctx, s.ends.Add(s.Duration/4))
	defer stopShrinking()
	s.shrinking, s.stop = shrinking, func() {
		cancel()
		stopShrinking()
	}

	steadyUntil := s.ends
	crashes := s.Chaos && s.Spec.Restart != nil && check.Lacks(s.Suite.Needs(s.Spec.RestartUses), s.Env.Config, s.Env.Client.Contract) == ""
	if crashes {
		steadyUntil = s.ends.Add(-s.Duration / 3)
	}
	steady, stopSteady := context.WithDeadline(searching, steadyUntil)
	defer stopSteady()
	s.grow(steady, true, time.Now().Add(s.Duration/8))
	var lanes sync.WaitGroup
	lanes.Go(func() { s.grow(steady, false, steadyUntil) })
	for range max(s.Env.Config.Parallel/2, 1) {
		lanes.Go(func() { s.explore(steady, steadyUntil, false) })
	}
	lanes.Wait()
	if crashes {
		s.attempts.Wait()
		s.explore(searching, s.ends, true)
	}
	s.attempts.Wait()
	return s.report()
}

// explore plays one history after another.
func (s *search) explore(ctx context.Context, until time.Time, withRestart bool) {
	random := rand.New(rand.NewPCG(s.Env.Seed, s.seeds.Add(1)))
	for troubles := 0; ctx.Err() == nil && !s.Env.Budget.Spent() && !s.Env.Silent(); {
		t := s.nextModel(random)
		if t == nil {
			return
		}
		a := s.improvise(ctx, t, until, withRestart)
		if a.failed() {
			s.prove(t, a)
		}
		t.note(a, ctx.Err() != nil || s.Env.Budget.Spent())
		if !s.hasTime(until) {
			return
		}
		if a.outcome.Check.Outcome != results.Error {
			troubles = 0
			continue
		}
		troubles++
		_ = check.Pause(ctx, max(a.outcome.Stop.RetryAfter, 10*time.Millisecond<<min(troubles, 7))) // the loop sees an interrupt
	}
}

// nextModel draws a model by weight, but first each one that has not been tried. It is nil when none is left.
func (s *search) nextModel(random *rand.Rand) *topic {
	var open []*topic
	for _, t := range s.models {
		t.mu.Lock()
		available, untried := t.isOpen(), t.busy+t.passes+t.undecided+t.failed == 0
		if available && untried {
			defer t.mu.Unlock()
			t.busy++
			return t
		}
		t.mu.Unlock()
		if available {
			open = append(open, slices.Repeat([]*topic{t}, max(t.model.Weight, 1))...)
		}
	}
	if len(open) == 0 {
		return nil
	}
	t := open[random.IntN(len(open))]
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busy++
	return t
}

// note counts an attempt. One that was cut short by the end of the search says nothing against the target.
func (t *topic) note(a *attempt, cutShort bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busy--
	switch c := a.outcome.Check; {
	case c.Outcome == results.Pass:
		t.passes++
	case c.Outcome == results.Fail:
		t.failed++
	case c.Outcome == results.Skip && t.passes == 0:
		t.skipped = cmp.Or(t.skipped, &c)
	case c.Outcome == results.Error && !cutShort:
		t.undecided++
		t.last = c
	}
}

func (s *search) report() Report {
	report := Report{Exploration: s.coverage.summary(), Replays: map[int]*Replay{}}
	topics := slices.Concat(s.models, s.volumes)
	stoppedEarly := s.FailFast && slices.ContainsFunc(topics, func(t *topic) bool { return t.failures != nil })
	for _, t := range topics {
		for _, found := range t.failures {
			report.Replays[len(report.Checks)] = &Replay{Format: replayFormat, Check: t.plain.ID, Rounds: found.script}
			report.Checks = append(report.Checks, found.result)
		}
		if t.failures == nil {
			report.Checks = append(report.Checks, t.verdict(s, stoppedEarly))
		}
		report.Warnings = append(report.Warnings, t.warnings...)
	}
	report.Checks = append(report.Checks, s.violations.Checks(s.Env)...)
	return report
}

func (t *topic) verdict(s *search, stoppedEarly bool) results.Check {
	c := results.Check{ID: t.plain.ID, Rule: t.plain.Rule, Outcome: results.Pass}
	switch {
	case t.skipped != nil:
		return *t.skipped
	case t.undecided > t.passes:
		t.last.Reason = fmt.Sprintf("%d of %d tries could not be judged; the last: %s", t.undecided, t.undecided+t.passes, t.last.Reason)
		return t.last
	case t.undecided > 0:
		t.warnings = append(t.warnings, results.Note{ID: c.ID, Source: t.last.Source,
			Reason: fmt.Sprintf("%d of %d histories could not be judged; the last: %s", t.undecided, t.undecided+t.passes, t.last.Reason)})
	case t.passes > 0:
	case stoppedEarly:
		c.Outcome, c.Reason = results.Skip, "the search stopped at its first failure"
	case s.Env.Budget.Spent():
		c.Outcome, c.Reason = results.Skip, "budget.runs was spent before it could be judged; raise it"
	default:
		c.Outcome, c.Reason = results.Skip, "the time was up before it could be judged; raise --duration"
	}
	return c
}
