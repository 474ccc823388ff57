package load

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
)

func searchOf(m model, slo ...string) Search {
	return Search{Test: Test{Plan: plan(0, 4, slo...), Workload: m}, UpTo: 1e6, Drain: 30 * time.Second}
}

func verdictOf(f Found) results.Verdict {
	return results.Sum(results.Run{Command: "capacity", Load: f.Load, Checks: f.Checks, Capacity: f.Capacity, Faults: f.Faults, Doubts: f.Doubts}).Verdict
}

func TestCapacityOfEightSlots(t *testing.T) {
	// A loose threshold must not let a growing queue pass for capacity.
	for _, slo := range []string{"p99<100ms", "p99<10s"} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			found := searchOf(slots(8, 40*time.Millisecond), slo).Run(t.Context())
			assert.Equal(t, results.Conforms, verdictOf(found))
			assert.InEpsilon(t, 200, found.Capacity.Rate, 0.05)
			assert.True(t, found.Capacity.Confirmed)
			assert.NotEmpty(t, found.Capacity.GaveWay)
			assert.Less(t, time.Since(began), 2*time.Minute)
		})
	}
}

func TestCapacityStepsOutlastASlowIteration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		found := searchOf(slots(8, 10*time.Second), "p99<15s").Run(t.Context())
		assert.InEpsilon(t, 0.8, found.Capacity.Rate, 0.1)
		assert.GreaterOrEqual(t, found.Capacity.Curve[0].Seconds, 40.0)
	})
}

func TestCapacityWhereNoRateHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		found := searchOf(steady(50*time.Millisecond), "p99<10ms").Run(t.Context())
		assert.Equal(t, results.Violates, verdictOf(found))
		assert.Zero(t, found.Capacity.Rate)
	})
}

func TestAViolationAtAnyStepEndsTheSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		found := searchOf(model{answer: func(_ context.Context, _ time.Duration, seed uint64) workload.Result {
			if uint32(seed) == 200 { // first reached at 80 a second
				return workload.Result{Kind: workload.Violation, Reason: "wrong"}
			}
			return rightAfter(0)
		}}, "p99<1s").Run(t.Context())
		assert.Equal(t, results.Violates, verdictOf(found))
		assert.Equal(t, 40.0, found.Capacity.Rate)
		assert.Contains(t, found.Capacity.GaveWay, "at 80/s, 1 of 320 iterations broke a rule")
	})
}

func TestCapacityKeepsToItsBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := searchOf(steady(time.Millisecond), "p99<1s")
		s.UpTo = 50
		found := s.Run(t.Context())
		assert.Equal(t, results.Conforms, verdictOf(found))
		assert.Equal(t, 50.0, found.Capacity.Rate)
		assert.True(t, found.Capacity.AtLeast)

		s.Afford = func(iterations int64) error {
			if iterations > 100 {
				return errors.New("too dear")
			}
			return nil
		}
		found = s.Run(t.Context())
		assert.Equal(t, results.Inconclusive, verdictOf(found))
		assert.Equal(t, 20.0, found.Capacity.Rate)
	})
}
