package check

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Stage is what the iterations of one load test share. Do not copy it.
type Stage struct {
	Began, Ends time.Time
	// Timed is told how long each call and named step took.
	Timed func(step string, took time.Duration)
	// Median, if set, gives that of a step so far, or 0.
	Median func(step string) time.Duration
	// Think, if set, draws a pause that a user would make between steps.
	Think func() time.Duration

	RunsStarted, RunsCompleted atomic.Int64
	RunsGoing, Streams, Events atomic.Int64

	archive  archive
	holdings holdings
}

// Demand is what a load scenario asks of a test, as far as that is known beforehand.
type Demand struct {
	Runs       float64                               // about how many runs an iteration starts
	Estimate   func(*config.Config) (float64, error) // if set, gives Runs
	SharedRuns int                                   // and how many its shared fixtures start, once
	Columns    []string                              // of the data file, which it reads
	Holds      bool                                  // an iteration leaves a stream open until the test is over
	Thinks     bool                                  // it has steps between which a user would pause
}

// Iteration is one run of a load scenario.
type Iteration struct {
	Outcome
	// Ended is when it had its outcome, less the time for which it was made to wait.
	Ended time.Time
	// Situations has each that the scenario tried to bring about, and whether it did.
	Situations map[string]bool
}

// iteration is a T's part in a load test. The T's lock guards it.
type iteration struct {
	settingUp bool
	waited    time.Duration
	going     int64 // runs
	holds     []func(*T, time.Duration) error
	later     func(context.Context, *T) error
	met       map[string]bool
}

// Iterate runs a load scenario once, and then what an earlier iteration put off until now.
func (e *Env) Iterate(ctx context.Context, c *Check, stage *Stage, seed uint64) Iteration {
	var own *T
	var kept, earlier *keptIteration
	var held *holding
	var ended time.Time
	scenario := *c
	scenario.Run = func(ctx context.Context, t *T) error {
		defer func() { own, ended = t, time.Now() }()
		if err := worst(c.Run(ctx, t), t.audit()); err != nil {
			return err
		}
		switch {
		case len(t.elsewhere) > 0: // it has failed, so it is not kept
		case t.iteration.holds != nil:
			held = stage.holdings.add(t)
		case t.iteration.later != nil:
			kept, earlier = stage.archive.turn(t, e.spareCallers(c))
			return earlier.revisit(ctx)
		}
		return nil
	}
	it := Iteration{Outcome: e.Try(ctx, &scenario, Attempt{Seed: seed, Stage: stage, Elsewhere: isShape}), Ended: time.Now()}
	if earlier != nil {
		e.Client.Intake.Release(earlier.log)
	}
	if earlier != nil && it.Stop != nil && ctx.Err() == nil {
		e.record(&it.Check, it.Stop, earlier.log)
	}
	stage.archive.release(ctx, c, earlier)
	stage.archive.release(ctx, c, kept)
	stage.watch(ctx, held)
	if own != nil {
		it.Ended, it.Situations = ended.Add(-own.iteration.waited), own.iteration.met
		e.Client.Intake.Release(own.Log)
		stage.RunsGoing.Add(-own.iteration.going)
	}
	return it
}

// isShape lets an iteration go on to its own question past a reply that breaks its schema. That fails it at its end.
func isShape(v exchange.Violation) bool { return v.Invariant == "" }

// spareCallers is how many iterations may be kept with their callers: half of the smallest pool, so that new
// iterations always find one free.
func (e *Env) spareCallers(c *Check) int {
	names := e.identitiesOf(c)
	pooled := slices.DeleteFunc(names, func(name string) bool { return !e.Roster.Pooled(name) })
	spare := math.MaxInt
	for _, name := range pooled { // two identities may draw on one pool
		spare = min(spare, len(e.Config.Identities[name].Entries)/len(pooled)/2)
	}
	return spare
}

// countRun notes a run that the iteration started. The caller holds the T's lock.
func (t *T) countRun() {
	if stage := t.options.Stage; stage != nil {
		t.iteration.going++
		stage.RunsStarted.Add(1)
		stage.RunsGoing.Add(1)
	}
}

// exclude takes a wait that was not for the target out of the iteration's latency.
func (t *T) exclude(wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.iteration.waited += wait
}

// SetUp runs steps that are no part of an iteration's latency.
func (t *T) SetUp(steps func() error) error {
	began := time.Now()
	t.mu.Lock()
	t.iteration.settingUp = true
	t.mu.Unlock()
	err := steps()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.iteration.settingUp = false
	t.iteration.waited += time.Since(began)
	return err
}

// Completed counts one of the iteration's runs as having come to a good end.
func (t *T) Completed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.iteration.going > 0 {
		t.iteration.going--
		t.options.Stage.RunsGoing.Add(-1)
		t.options.Stage.RunsCompleted.Add(1)
	}
}

// Number is the iteration's place in the whole load test.
func (t *T) Number() uint64 { return t.options.Seed }

// Stage is the load test that the check is an iteration of, or nil.
func (t *T) Stage() *Stage { return t.options.Stage }

// Usual is the median time of a step so far in the load test, or 0.
func (t *T) Usual(step string) time.Duration {
	if t.options.Stage == nil || t.options.Stage.Median == nil {
		return 0
	}
	return t.options.Stage.Median(step)
}

// Tried says that the iteration set out to bring about a situation, such as a race, and whether that came about.
func (t *T) Tried(situation string, met bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.options.Stage == nil || t.cleaning {
		return
	}
	if t.iteration.met == nil {
		t.iteration.met = map[string]bool{}
	}
	t.iteration.met[situation] = t.iteration.met[situation] || met
}

// Think pauses for the load test's think time, which is not latency.
func (t *T) Think(ctx context.Context) error {
	if t.options.Stage == nil || t.options.Stage.Think == nil {
		return nil
	}
	began := time.Now()
	defer func() { t.exclude(time.Since(began)) }()
	return Pause(ctx, t.options.Stage.Think())
}

// Gather holds the iterations that come in the last quarter of each period, and lets them go at one instant.
// Shards with one start time have the same periods.
func (t *T) Gather(ctx context.Context, period time.Duration) error {
	if t.options.Stage == nil {
		return nil
	}
	wait := period - time.Since(t.options.Stage.Began)%period
	if wait > period/4 {
		return nil
	}
	t.exclude(wait)
	return Pause(ctx, wait)
}

// finishKept ends an iteration that had passed and was kept. It gives the new outcome if that no longer holds.
func (e *Env) finishKept(ctx context.Context, c *Check, t *T, err error) (it Iteration, overturned bool) {
	if ctx.Err() != nil && err != nil && AsStop(err).Outcome != results.Fail {
		err = nil // interrupted
	}
	it = Iteration{Outcome: e.outcome(ctx, c, t, t.finish(ctx, err)), Ended: time.Now()}
	e.Client.Intake.Release(t.Log)
	return it, it.Stop != nil
}

// Conclude waits for the streams that are held, goes back once more to each iteration that is still kept, and ends
// them all. It returns the iterations that no longer pass. No iteration may be going.
func (e *Env) Conclude(ctx context.Context, c *Check, stage *Stage) []Iteration {
	return append(stage.holdings.close(ctx, e, c), stage.archive.close(ctx, c)...)
}

// Judge gives the outcome of exchanges that were made outside a check: by the violations in their log, and then by verdict.
func (e *Env) Judge(ctx context.Context, c *Check, log *exchange.Log, verdict func(*T) error) Iteration {
	t := e.newT(nil, Attempt{})
	t.Log = log
	return Iteration{Outcome: e.outcome(context.WithoutCancel(ctx), c, t, worst(t.audit(), verdict(t)))}
}

// Spent reports whether budget.runs allows no more.
func (b *Budget) Spent() bool { return b.limits.Runs > 0 && b.Started() >= b.limits.Runs }
