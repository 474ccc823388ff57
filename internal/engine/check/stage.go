package check

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

// Stage is what the iterations of one load test share. Do not copy it.
type Stage struct {
	Began, Ends time.Time
	// Timed is told how long each call and named step took.
	Timed func(step string, took time.Duration)

	RunsStarted, RunsCompleted atomic.Int64
	RunsGoing, Streams         atomic.Int64

	archive  archive
	holdings holdings
}

// Demand is what a load scenario asks of a test, as far as that is known beforehand.
type Demand struct {
	Runs       float64          // about how many runs an iteration starts
	Estimate   *expression.Expr // if set, gives Runs from `config`
	SharedRuns int              // and how many its shared fixtures start, once
	Holds      bool             // an iteration leaves a stream open until the test is over
}

// Iteration is one run of a load scenario.
type Iteration struct {
	Outcome
	// Stop is why it was not right, where the scenario's own steps say.
	Stop *Stop
	// Ended is when it had its outcome, less the time for which it was made to wait.
	Ended time.Time
}

// lap is a trial's part in a load test. The trial's lock guards it.
type lap struct {
	stage  *Stage
	waited time.Duration
	holds  []func(*T, time.Duration) error
	going  int64
	later  func(context.Context, *T) error
}

// Iterate runs a load scenario once, and then what an earlier iteration put off until now.
func (e *Env) Iterate(ctx context.Context, c *Check, stage *Stage, seed uint64) Iteration {
	var it Iteration
	var archived, earlier *kept
	var own *lap
	scenario := *c
	scenario.Run = func(ctx context.Context, t *T) error {
		own = t.lap
		err := worst(c.Run(ctx, t), t.audit())
		if err == nil && own.holds != nil {
			stage.hold(ctx, c, t)
		}
		if err == nil && own.later != nil {
			archived, earlier = stage.archive.turn(t)
			err = earlier.revisit(ctx)
		}
		if err != nil {
			it.Stop = AsStop(err)
		}
		return err
	}
	it.Outcome = e.Try(ctx, &scenario, Attempt{Seed: seed, Timed: stage.Timed, Stage: stage, Decided: func() { it.Ended = time.Now() }})
	if earlier != nil && it.Stop != nil && ctx.Err() == nil {
		e.record(&it.Check, it.Stop, earlier.trial.Log)
	}
	stage.archive.release(ctx, earlier)
	stage.archive.release(ctx, archived)
	if own == nil {
		it.Ended = time.Now()
		return it
	}
	it.Ended = it.Ended.Add(-own.waited)
	stage.RunsGoing.Add(-own.going)
	return it
}

// countRun notes a run that the trial started. The caller holds the trial's lock.
func (l *lap) countRun() {
	if l.stage != nil {
		l.going++
		l.stage.RunsStarted.Add(1)
		l.stage.RunsGoing.Add(1)
	}
}

// Completed counts one of the trial's runs as having come to a good end.
func (t *T) Completed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lap.going > 0 {
		t.lap.going--
		t.lap.stage.RunsGoing.Add(-1)
		t.lap.stage.RunsCompleted.Add(1)
	}
}

// Gather holds the iterations that come in the last quarter of each period, and lets them go at one instant.
// Shards with one start time have the same periods.
func (t *T) Gather(ctx context.Context, period time.Duration) error {
	if t.lap.stage == nil {
		return nil
	}
	wait := period - time.Since(t.lap.stage.Began)%period
	if wait > period/4 {
		return nil
	}
	t.mu.Lock()
	t.lap.waited += wait
	t.mu.Unlock()
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// outlive moves what a trial made to one that lasts beyond it.
func (t *T) outlive() *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	keeper := t.Env.newT(t.callers, t.options)
	keeper.Log, keeper.runs = t.Log, maps.Clone(t.runs)
	keeper.cleanups, t.cleanups = t.cleanups, nil
	return keeper
}

// overturned is the new outcome of an iteration that had ended well.
func (t *T) overturned(c *Check, err error) Iteration {
	it := Iteration{Stop: AsStop(err), Ended: time.Now()}
	it.Check, it.Shed = results.Check{ID: c.ID, Rule: c.Rule, Source: c.Source}, it.Stop.Shed
	t.Env.record(&it.Check, it.Stop, t.Log)
	return it
}

// Conclude waits for the streams that are held, goes back once more to each iteration that is still kept, and removes
// what they all made. It returns the iterations that no longer hold. No iteration may be going.
func (e *Env) Conclude(ctx context.Context, c *Check, stage *Stage) []Iteration {
	stage.holdings.reading.Wait()
	defer stage.holdings.tidy(ctx, e.Config.Parallel)
	return append(stage.holdings.broken, stage.archive.close(ctx, c)...)
}

// Judge gives the outcome of exchanges that were made outside a trial: by the problems in their log, and then by verdict.
func (e *Env) Judge(c *Check, log *client.Log, verdict func(*T) error) Iteration {
	t := e.newT(nil, Attempt{})
	t.Log = log
	err := worst(t.audit(), verdict(t))
	it := Iteration{Outcome: e.outcome(context.Background(), c, t, err)}
	if err != nil {
		it.Stop = AsStop(err)
	}
	return it
}

// Spent reports whether budget.runs allows no more.
func (b *Budget) Spent() bool { return b.limits.Runs > 0 && b.Started() >= b.limits.Runs }
