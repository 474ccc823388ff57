// Package load paces a workload with Vegeta, and searches for the highest rate or concurrency that a target holds.
//
// At a set rate the model is open: an iteration is due at its scheduled time whether or not earlier ones have ended, and its
// latency counts from then.
package load

import (
	"context"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/metrics"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// Test is one generator's part of a load test.
type Test struct {
	Plan     results.Plan
	Shard    *results.Shard
	Workload workload.Workload
	// Holds says that each iteration leaves a stream open to the end, so that Plan.MaxInFlight are started at most.
	Holds bool
	// Progress, if set, is told of each second as it ends, with the totals so far.
	Progress func(second results.Second, total results.Counts)
	// Raw, if set, gets each iteration in Vegeta's binary encoding.
	Raw io.Writer
	// CappedBy names the limit of conform's own, such as a budget, that set Plan.MaxInFlight.
	CappedBy string
	// Stagger is the time over which the first iterations are spread where there is no rate, if not the warm-up.
	Stagger time.Duration
	// StopEarly ends the test once a threshold cannot hold.
	StopEarly bool
	// LongLived says that thousands of iterations may be going, whose memory then matters more than the collector's time.
	LongLived bool
	// Pool, Intake, Metrics and Meter may each be nil.
	Pool    *client.Pool     // the workload's connections
	Intake  *exchange.Intake // no iteration starts while it is full
	Metrics *metrics.Load
	Meter   Meter

	firstSeed uint64 // so that the steps of a search make different choices
}

// longLivedGC is the percentage by which the heap may grow before a collection, in place of Go's 100.
const longLivedGC = 40

// Report is what a Test showed.
type Report struct {
	Load     *results.Load
	Checks   []results.Check // the first few violations, with their evidence
	Warnings []results.Note
}

// Iterations is the number that this generator is to start, with its warm-up. It may not be known.
func (t Test) Iterations() (n int64, known bool) {
	s := t.schedule()
	return int64(s.total + s.warmUps), s.bounded() && (s.paced() || t.Plan.WarmUp == 0)
}

func (t Test) schedule() schedule {
	var shard results.Shard
	if t.Shard != nil {
		shard = *t.Shard
	}
	return newSchedule(t.Plan, shard, t.Holds)
}

// Run waits for the plan's start time, runs the test, and waits for its last iteration. An interrupted test keeps
// what it has seen. The error is Raw's, and leaves the report whole.
func (t Test) Run(ctx context.Context) (Report, error) {
	defer runtime.KeepAlive(t.ballast())
	if t.LongLived {
		defer debug.SetGCPercent(debug.SetGCPercent(longLivedGC))
	}
	began := time.Now()
	if wait := t.Plan.StartAt.Sub(began); wait > 0 {
		select {
		case <-time.After(wait):
			began = began.Add(wait)
		case <-ctx.Done():
		}
	}
	warmUp := &check.Stage{Began: began, Timed: func(string, time.Duration) {}, Think: thinkTime(t.Plan.Think)}
	began = began.Add(fromSeconds(t.Plan.WarmUp))
	a := &attack{ctx: ctx, test: t, schedule: t.schedule(), began: began, warmUp: warmUp}
	a.stage = &check.Stage{Began: began, Ends: began.Add(a.duration), Think: thinkTime(t.Plan.Think)}
	a.tally = newTally(t, a.stage, a.schedule)
	a.stage.Timed, a.stage.Median = a.tally.step, a.tally.median
	stopWatching, stopMetering := a.tally.watch(), a.watchTarget()
	a.run()
	usage := stopMetering()
	if ctx.Err() != nil {
		a.tally.cutShort("interrupted")
	}
	if a.paced() {
		a.tally.notStarted(a.started.Load())
	}
	for _, result := range t.Workload.Conclude(ctx, a.stage) {
		a.tally.overturn(result)
	}
	if t.Plan.WarmUp > 0 {
		for _, result := range t.Workload.Conclude(ctx, warmUp) {
			if result.Kind == workload.Violation {
				a.tally.overturn(result)
			}
		}
	}
	stopWatching()
	a.tally.load.Target = usage
	return a.tally.report()
}

// ballast makes the collector run less often: the live heap is so small that at a high rate it would run dozens of
// times a second. It is no more than a second's garbage, so that a long test takes no more memory than a short one.
func (t Test) ballast() []byte {
	const most = 24 << 20
	if t.Holds {
		return nil
	}
	perIteration := 2 << 10
	if _, isScenario := t.Workload.(workload.Scenario); isScenario {
		perIteration = 128 << 10
	}
	if rate := max(t.Plan.Rate, t.Plan.RampTo); rate > 0 {
		return make([]byte, int(min(most, rate*float64(perIteration))))
	}
	return make([]byte, most)
}

// thinkTime draws a user's pauses. It is nil where there are none.
func thinkTime(think results.Think) func() time.Duration {
	if think.Most == 0 {
		return nil
	}
	return func() time.Duration { return fromSeconds(think.Least + rand.Float64()*(think.Most-think.Least)) }
}
