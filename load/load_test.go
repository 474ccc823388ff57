package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
)

// model is a target on the virtual clock of synctest, where minutes of load take moments and every time is exact.
type model struct {
	answer  func(ctx context.Context, elapsed time.Duration, seed uint64) workload.Result
	closing []workload.Result
}

func (m model) Iterate(ctx context.Context, stage *check.Stage, seed uint64) workload.Result {
	started := time.Now()
	r := m.answer(ctx, started.Sub(stage.Began), seed)
	stage.Timed("call", time.Since(started))
	r.Ended = time.Now()
	return r
}

func (m model) Conclude(context.Context, *check.Stage) []workload.Result { return m.closing }

func rightAfter(d time.Duration) workload.Result {
	<-time.After(d)
	return workload.Result{Kind: workload.Right}
}

func steady(d time.Duration) model {
	return model{answer: func(context.Context, time.Duration, uint64) workload.Result { return rightAfter(d) }}
}

// slots serves so many at once, each for the given time, and queues the rest.
func slots(n int, each time.Duration) model {
	free := make(chan struct{}, n)
	return model{answer: func(context.Context, time.Duration, uint64) workload.Result {
		free <- struct{}{}
		defer func() { <-free }()
		return rightAfter(each)
	}}
}

func plan(rate, seconds float64, slo ...string) results.Plan {
	return results.Plan{Name: "model", Rate: rate, Duration: seconds, MaxInFlight: 10_000, SLO: slo}
}

func run(ctx context.Context, t *testing.T, test Test) (Report, results.Verdict) {
	report, err := test.Run(ctx)
	require.NoError(t, err)
	report.Load.Generator.Limit = "" // real CPU time against a virtual clock
	return report, results.Alone(results.Run{Command: "load", Load: report.Load, Checks: report.Checks}).Verdict
}

func TestConstantRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told atomic.Int64
		report, verdict := run(t.Context(), t, Test{
			Plan: plan(60, 10, "p99<6ms", "rate>=60"), Workload: steady(5 * time.Millisecond),
			Progress: func(results.Second, results.Counts) { told.Add(1) },
		})
		assert.Equal(t, results.Conforms, verdict)
		assert.Equal(t, results.Counts{Iterations: 600, Right: 600}, report.Load.Counts)
		assert.InEpsilon(t, 5, report.Load.Latency.P50, 0.01)
		assert.EqualValues(t, 600, report.Load.Steps[0].Count)
		require.Len(t, report.Load.Series, 10)
		assert.EqualValues(t, 60, report.Load.Series[4].Right)
		assert.EqualValues(t, 9, told.Load())
	})
}

func TestSchedule(t *testing.T) {
	for _, c := range []struct {
		rate, rampTo, seconds float64
		want                  uint64
	}{{60, 0, 10, 600}, {0.1, 0, 30, 3}, {0.001, 0, 1, 1}, {0, 100, 10, 500}, {100, 20, 10, 600}, {7, 0, 0.5, 4}} {
		var all []time.Duration
		for index := range 3 {
			s := newSchedule(results.Plan{Rate: c.rate, RampTo: c.rampTo, Duration: c.seconds}, results.Shard{Index: index, Count: 3}, false)
			for n := range s.total {
				all = append(all, s.due(n))
			}
		}
		whole := newSchedule(results.Plan{Rate: c.rate, RampTo: c.rampTo, Duration: c.seconds}, results.Shard{}, false)
		require.Equal(t, c.want, whole.total, "%+v", c)
		require.Len(t, all, int(c.want), "%+v", c)
		slices.Sort(all)
		for n, due := range all {
			require.Equal(t, whole.due(uint64(n)), due, "%+v", c)
			require.Less(t, due, whole.duration)
		}
	}
}

func TestAFreezeIsNotHidden(t *testing.T) {
	for _, inFlight := range []int{10_000, 4} {
		synctest.Test(t, func(t *testing.T) {
			test := Test{Plan: plan(100, 8, "p99<500ms"), Workload: model{answer: func(_ context.Context, at time.Duration, _ uint64) workload.Result {
				if at >= 3*time.Second && at < 5*time.Second {
					return rightAfter(5*time.Second - at)
				}
				return rightAfter(time.Millisecond)
			}}}
			test.Plan.MaxInFlight = inFlight
			report, verdict := run(t.Context(), t, test)
			assert.Equal(t, results.Violates, verdict)
			assert.Greater(t, report.Load.Latency.P99, 1800.0)
		})
	}
}

func TestIterationsThatCannotStartAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := Test{Plan: plan(100, 2, "p50<1m"), Workload: steady(100 * time.Millisecond)}
		test.Plan.MaxInFlight = 2
		report, verdict := run(t.Context(), t, test)
		assert.Equal(t, results.Violates, verdict)
		assert.Equal(t, results.Counts{Iterations: 60, Right: 60, NotStarted: 140}, report.Load.Counts)
		assert.InDelta(t, 20, report.Load.AchievedRate, 1)
	})
}

func TestAchievedRateTellsABacklogFromALongIteration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		behind, _ := run(t.Context(), t, Test{Plan: plan(400, 5), Workload: slots(8, 40*time.Millisecond)})
		assert.InDelta(t, 200, behind.Load.AchievedRate, 5)
		long, _ := run(t.Context(), t, Test{Plan: plan(10, 5), Workload: steady(time.Minute)})
		assert.Equal(t, 10.0, long.Load.AchievedRate)
	})
}

func TestHighestRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := Test{Plan: plan(0, 2), Workload: steady(10 * time.Millisecond)}
		test.Plan.MaxInFlight = 4
		report, _ := run(t.Context(), t, test)
		assert.Equal(t, results.Counts{Iterations: 800, Right: 800}, report.Load.Counts)
	})
}

func TestViolationsAreGroupedAndAFewKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var raw bytes.Buffer
		wrong := func(reason string) workload.Result {
			return workload.Result{Kind: workload.Violation, Status: 200, Reason: reason, Evidence: results.Check{ID: "model", Outcome: results.Fail}}
		}
		report, verdict := run(t.Context(), t, Test{Plan: plan(100, 1), Raw: &raw, Workload: model{
			closing: []workload.Result{wrong("forgotten")},
			answer: func(_ context.Context, _ time.Duration, seed uint64) workload.Result {
				if seed%10 == 3 {
					return wrong(fmt.Sprintf("event %d was lost", seed))
				}
				return rightAfter(0)
			},
		}})
		assert.Equal(t, results.Violates, verdict)
		assert.Equal(t, results.Counts{Iterations: 100, Right: 89, Violations: 11}, report.Load.Counts)
		assert.Equal(t, results.Cause{Kind: "violation", Reason: "event 3 was lost", Count: 10, First: 0.03}, report.Load.Causes[0])
		require.Len(t, report.Checks, 3)
		assert.Equal(t, "model/iteration-13", report.Checks[1].ID)

		var metrics vegeta.Metrics
		for decoder := vegeta.DecoderFor(&raw); ; {
			var result vegeta.Result
			err := decoder.Decode(&result)
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			metrics.Add(&result)
		}
		metrics.Close()
		assert.EqualValues(t, 100, metrics.Requests)
		assert.Equal(t, 0.9, metrics.Success)
	})
}

func TestALostTargetIsDated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report, verdict := run(t.Context(), t, Test{Plan: plan(10, 8, "error_rate<90%"), Workload: model{
			answer: func(_ context.Context, at time.Duration, _ uint64) workload.Result {
				if at >= 3*time.Second {
					return workload.Result{Kind: workload.Error, Silent: true, Reason: "refused"}
				}
				return rightAfter(0)
			},
		}})
		assert.Equal(t, results.Inconclusive, verdict)
		assert.Equal(t, new(2.9), report.Load.LostAt)
	})
}

func TestAnInterruptKeepsWhatWasSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2050*time.Millisecond)
		defer cancel()
		report, verdict := run(ctx, t, Test{Plan: plan(10, 600, "rate>100"), Workload: steady(time.Millisecond)})
		assert.Equal(t, results.Inconclusive, verdict)
		assert.Equal(t, results.Counts{Iterations: 21, Right: 21}, report.Load.Counts)
	})
}

func TestShardsWaitForOneStartAndShareNoSeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seeds sync.Map
		var group sync.WaitGroup
		runs, shared := make([]results.Run, 3), plan(60, 10, "rate>=60")
		shared.StartAt = time.Now().Add(time.Minute)
		for i := range runs {
			group.Go(func() {
				<-time.After(time.Duration(i) * 10 * time.Second)
				report, _ := Test{Plan: shared, Shard: &results.Shard{Index: i, Count: 3}, Workload: model{
					answer: func(_ context.Context, _ time.Duration, seed uint64) workload.Result {
						_, repeated := seeds.LoadOrStore(seed, true)
						assert.False(t, repeated)
						return rightAfter(0)
					},
				}}.Run(t.Context())
				runs[i] = results.Run{Command: "load", Load: report.Load}
			})
		}
		group.Wait()
		file := results.Sum(runs...)
		assert.Equal(t, results.Conforms, file.Verdict)
		assert.EqualValues(t, 600, file.Load.Iterations)
		assert.Contains(t, []int64{60, 61}, file.Load.Series[0].Started, "one is due at the very instant that ends the second")
	})
}

func TestAShortageOnThisSideIsNotBlamedOnTheTarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report, err := Test{Plan: plan(10, 1, "error_rate<1%"), Workload: model{answer: func(context.Context, time.Duration, uint64) workload.Result {
			return workload.Result{Kind: workload.Unverified, Shortage: "no descriptors"}
		}}}.Run(t.Context())
		require.NoError(t, err)
		assert.Equal(t, results.Error, report.Load.Thresholds[0].Outcome)
		assert.Contains(t, report.Load.Thresholds[0].Reason, "no descriptors")
	})
}
