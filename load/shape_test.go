package load

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
)

func TestStages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := Test{Plan: plan(10, 7), Workload: steady(time.Millisecond)}
		test.Plan.RampTo, test.Plan.Stages = 100, []results.Stage{
			{From: 10, To: 10, Seconds: 2}, {From: 100, To: 100, Seconds: 1}, {Seconds: 1}, {To: 40, Seconds: 2}, {From: 40, Seconds: 1},
		}
		report, verdict := run(t.Context(), t, test)
		assert.Equal(t, results.Conforms, verdict)
		var passed []int64
		for _, second := range report.Load.Series {
			passed = append(passed, second.Right)
		}
		assert.Equal(t, []int64{10, 10, 100, 0, 10, 30, 20}, passed)
		assert.InEpsilon(t, 1, report.Load.Latency.Max, 0.01)
	})
}

func TestUsersThinkBetweenIterations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := Test{Plan: plan(0, 60), Workload: steady(100 * time.Millisecond)}
		test.Plan.MaxInFlight, test.Plan.Think = 20, results.Think{Least: 0.4, Most: 1.4}
		report, _ := run(t.Context(), t, test)
		assert.InEpsilon(t, 20, report.Load.AchievedRate, 0.05)
		assert.InEpsilon(t, 100, report.Load.Latency.Max, 0.01)
	})
}

func TestWhatABudgetHeldBackIsNoErrorOfTheTarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := Test{Plan: plan(100, 2, "error_rate<1%", "p99<200ms", "p99<50ms", "rate>90"), Workload: steady(100 * time.Millisecond), CappedBy: "budget.active_runs"}
		test.Plan.MaxInFlight = 2
		report, _ := run(t.Context(), t, test)
		assert.Equal(t, results.Counts{Iterations: 60, Right: 60, NotStarted: 140, HeldBack: 140}, report.Load.Counts)
		assert.Zero(t, report.Load.ErrorRate)
		var outcomes []results.Outcome
		for _, threshold := range report.Load.Thresholds {
			outcomes = append(outcomes, threshold.Outcome)
		}
		assert.Equal(t, []results.Outcome{results.Error, results.Error, results.Fail, results.Error}, outcomes, "only what the target did by itself fails")

		test.Plan.Rate = 10
		report, _ = run(t.Context(), t, test)
		assert.Empty(t, report.Load.HeldBy)
	})
}

func TestAScenarioThatNeverMetItsSituationHasNoVerdict(t *testing.T) {
	for every, want := range map[uint64]results.Verdict{5: results.Conforms, 100: results.Inconclusive} {
		synctest.Test(t, func(t *testing.T) {
			report, verdict := run(t.Context(), t, Test{Plan: plan(10, 1), Workload: model{answer: func(_ context.Context, _ time.Duration, n uint64) workload.Result {
				return workload.Result{Kind: workload.Right, Situations: map[string]bool{"a race": (n+1)%every == 0}}
			}}})
			assert.Equal(t, want, verdict)
			assert.Equal(t, []results.Situation{{Name: "a race", Tried: 10, Met: int64(10 / every)}}, report.Load.Situations)
		})
	}
}

// vegeta plot waits for each next Seq from 0, and refuses a time that goes back.
func TestOneShardsRawFileHasNoGap(t *testing.T) {
	for _, rate := range []float64{0, 300} {
		synctest.Test(t, func(t *testing.T) {
			var raw bytes.Buffer
			test := Test{Plan: plan(rate, 2), Shard: &results.Shard{Index: 1, Count: 3}, Raw: &raw, Workload: model{
				answer: func(_ context.Context, _ time.Duration, n uint64) workload.Result {
					r := rightAfter(time.Duration(n%7+1) * 30 * time.Millisecond)
					r.Fatal = n == 40
					return r
				},
			}}
			test.Plan.MaxInFlight = 8
			run(t.Context(), t, test)
			var all []vegeta.Result
			for decoder := vegeta.DecoderFor(&raw); ; {
				var result vegeta.Result
				err := decoder.Decode(&result)
				if errors.Is(err, io.EOF) {
					break
				}
				require.NoError(t, err)
				all = append(all, result)
			}
			require.Greater(t, len(all), 14)
			slices.SortFunc(all, func(a, b vegeta.Result) int { return int(a.Seq) - int(b.Seq) })
			for i, result := range all {
				require.EqualValues(t, i, result.Seq)
				require.False(t, result.Timestamp.Before(all[max(0, i-1)].Timestamp))
			}
		})
	}
}

func TestASearchCostsNoMoreThanItSaid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []Cost
		found := Search{
			Test: Test{Plan: plan(0, 1, "p99<600ms"), Workload: slots(70, 500*time.Millisecond)}, UpTo: 160, Drain: time.Minute,
			Announce: func(cost Cost) { said = append(said, cost) },
		}.Run(t.Context())
		require.Len(t, said, 2, "a step must last four iterations")
		var spent int64
		for _, level := range found.Capacity.Curve {
			spent += level.Iterations
		}
		assert.LessOrEqual(t, spent, said[1].Iterations)
		assert.Greater(t, 2*spent, said[1].Iterations)
	})
}
