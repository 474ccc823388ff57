// Package load paces a workload with Vegeta, and searches for the highest rate that a target holds.
//
// The model is open: an iteration is due at its scheduled time whether or not earlier ones have ended, and its
// latency counts from then.
package load

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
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

	firstSeed uint64 // so that the steps of a search make different choices
}

// Report is what a Test showed.
type Report struct {
	Load     *results.Load
	Checks   []results.Check // the first few violations, with their evidence
	Warnings []results.Note
}

// Iterations is the number that this generator is to start. It is not known for a test at the highest rate.
func (t Test) Iterations() (n int64, known bool) {
	s := t.schedule()
	return int64(s.total), s.paced() || t.Holds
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
	defer runtime.KeepAlive(ballast(t.Plan, t.Holds))
	began := time.Now()
	if wait := t.Plan.StartAt.Sub(began); wait > 0 {
		select {
		case <-time.After(wait):
			began = began.Add(wait)
		case <-ctx.Done():
		}
	}
	a := &attack{ctx: ctx, test: t, pacer: pacer{schedule: t.schedule(), ctx: ctx, began: began}}
	a.stage = &check.Stage{Began: began, Ends: began.Add(a.duration)}
	a.tally = newTally(t, a.stage, a.schedule)
	a.stage.Timed = a.tally.step
	stopWatching := a.tally.watch()

	attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: a}), vegeta.MaxBody(0),
		vegeta.Workers(1), vegeta.MaxWorkers(uint64(t.Plan.MaxInFlight)))
	// Vegeta's own results time from the actual send, so they are dropped.
	for hits, open := attacker.Attack(vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet}), &a.pacer, 0, ""), true; open; {
		_, open = <-hits
	}
	if ctx.Err() != nil {
		a.tally.cutShort("interrupted")
	}
	if a.paced() {
		a.tally.notStarted(a.started.Load())
	}
	for _, result := range t.Workload.Conclude(ctx, a.stage) {
		a.tally.overturn(result)
	}
	stopWatching()
	return a.tally.report()
}

// ballast makes the collector run less often: the live heap is so small that at a high rate it would run dozens of
// times a second. It is no more than a second's garbage, so that a long test takes no more memory than a short one.
func ballast(plan results.Plan, holds bool) []byte {
	const most, perIteration = 24 << 20, 4 << 10
	if holds {
		return nil
	}
	if rate := max(plan.Rate, plan.RampTo); rate > 0 {
		return make([]byte, int(min(most, rate*perIteration)))
	}
	return make([]byte, most)
}

// attack stands in for Vegeta's transport, so that one hit is one whole iteration.
type attack struct {
	pacer
	ctx     context.Context
	test    Test
	stage   *check.Stage
	tally   *tally
	started atomic.Uint64
}

// RoundTrip runs the iteration that has been due for longest.
func (a *attack) RoundTrip(*http.Request) (*http.Response, error) {
	done := &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
	due := time.Since(a.began)
	if a.over(due) {
		return done, nil
	}
	n := a.started.Add(1) - 1
	if a.paced() {
		due = a.due(n)
	}
	a.tally.begun.Add(1)
	result := a.test.Workload.Iterate(a.ctx, a.stage, a.test.firstSeed+a.number(n))
	a.tally.ended.Add(1)
	switch {
	case result.Fatal:
		a.halt.Store(true)
		a.tally.cutShort(result.Reason)
	case a.ctx.Err() == nil, result.Kind == workload.Right, result.Kind == workload.Violation:
		a.tally.add(a.number(n), due, result)
	}
	return done, nil
}
