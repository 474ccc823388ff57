package load

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target"
)

// coldFor answers slowly, and with the given kind, for a time from now.
func coldFor(d time.Duration, kind workload.Kind) model {
	warm := time.Now().Add(d)
	return model{answer: func(context.Context, time.Duration, uint64) workload.Result {
		if time.Now().Before(warm) {
			rightAfter(500 * time.Millisecond)
			return workload.Result{Kind: kind}
		}
		return rightAfter(10 * time.Millisecond)
	}}
}

func TestAWarmUpCountsOnlyWhatItBreaks(t *testing.T) {
	for _, rate := range []float64{10, 0} {
		synctest.Test(t, func(t *testing.T) {
			p := plan(rate, 5, "max<50ms", "call.max<50ms")
			p.WarmUp, p.MaxInFlight = 2, 8
			report, verdict := run(t.Context(), t, Test{Plan: p, Workload: coldFor(2*time.Second, workload.Error)})
			assert.Equal(t, results.Conforms, verdict)
			assert.True(t, rate == 0 || report.Load.Iterations == 50)

			_, verdict = run(t.Context(), t, Test{Plan: p, Workload: coldFor(time.Second, workload.Violation)})
			assert.Equal(t, results.Violates, verdict)
		})
	}
}

func TestAFixedNumberOfIterationsAreAllRun(t *testing.T) {
	for _, rate := range []float64{100, 0} {
		synctest.Test(t, func(t *testing.T) {
			p := results.Plan{Rate: rate, Count: 25, MaxInFlight: 2}
			var right int64
			for index := range 3 {
				report, _ := run(t.Context(), t, Test{Plan: p, Shard: &results.Shard{Index: index, Count: 3}, Workload: steady(time.Second)})
				right += report.Load.Right
				assert.InDelta(t, 2, report.Load.AchievedRate, 0.7)
			}
			assert.EqualValues(t, 25, right)
		})
	}
}

func TestATestStopsEarlyOnlyOnceAThresholdCannotHold(t *testing.T) {
	// For 3 of its 100 seconds the target is slow, or fails.
	for limit, stops := range map[string]bool{
		"p99<100ms": true, "max<100ms": true, "mean<12ms": true, "call.p99.5<100ms": true, "error_rate<1%": true,
		"p95<100ms": false, "mean<30ms": false, "call.p95<100ms": false, "error_rate<4%": false,
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			report, verdict := run(t.Context(), t, Test{Plan: plan(20, 100, limit, "error_rate<50%"), StopEarly: true, Workload: coldFor(3*time.Second, workload.Error)})
			assert.Equal(t, stops, time.Since(began) < 10*time.Second, limit)
			assert.Equal(t, stops, report.Load.StoppedBy == limit, limit)
			assert.Equal(t, map[bool]results.Verdict{true: results.Violates, false: results.Conforms}[stops], verdict, limit)
			assert.Zero(t, report.Load.NotStarted)
		})
	}
}

func TestOurOwnWaitIsNotTheTargetsLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := plan(10, 5, "p50<2s")
		p.MaxInFlight = 3
		report, verdict := run(t.Context(), t, Test{Plan: p, CappedBy: "budget.active_runs", Workload: steady(1500 * time.Millisecond)})
		assert.InDelta(t, 1500, report.Load.Latency.Max, 2)
		assert.Greater(t, report.Load.WithWait.Latency.Max, 3000.0)
		assert.Equal(t, results.Inconclusive, verdict, "the target was spared the rate")
	})
}

func TestCapacityByConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := searchOf(slots(24, time.Second), "p99<1020ms")
		s.ByConcurrency, s.UpTo = true, 1000
		var memory uint64 = 100 << 20
		s.Test.Meter = func(context.Context) (target.Usage, error) {
			memory += 1 << 20 // a leak
			return target.Usage{MemoryBytes: memory}, nil
		}
		found := s.Run(t.Context())
		assert.Equal(t, results.Conforms, verdictOf(found))
		assert.Equal(t, 24, found.Capacity.Concurrency)
		assert.InDelta(t, 24, found.Capacity.Rate, 1)
		assert.Equal(t, "p99<1020ms", found.Capacity.LimitedBy)
		assert.Positive(t, found.Capacity.MemoryEachMiB)
		assert.Equal(t, []string{"capacity/memory"}, warningIDs(found))

		s.UpTo, s.Test.CappedBy = 3, "budget.active_runs"
		assert.Equal(t, results.Inconclusive, verdictOf(s.Run(t.Context())))
	})
}

func warningIDs(found Found) (ids []string) {
	for _, warning := range found.Warnings {
		ids = append(ids, warning.ID)
	}
	return ids
}

func TestAStepThatFailsAndThenHoldsIsUnstable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := searchOf(model{answer: func(_ context.Context, _ time.Duration, seed uint64) workload.Result {
			if seed == 1<<40 { // the first of the second step
				return rightAfter(time.Second)
			}
			return rightAfter(time.Millisecond)
		}}, "max<100ms")
		s.UpTo = 40
		assert.Equal(t, []string{"capacity/unstable"}, warningIDs(s.Run(t.Context())))
	})
}
