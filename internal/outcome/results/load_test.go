package results_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

func loadRun(latencies []time.Duration, slo ...string) results.Run {
	h := results.NewHistogram()
	for _, d := range latencies {
		h.Record(d)
	}
	counts := results.Counts{Iterations: h.Count(), Right: h.Count()}
	return results.Run{Command: "load", Target: "t", Load: &results.Load{
		Plan:  results.Plan{Name: "get", Rate: 60, Duration: 10, SLO: slo},
		Began: time.Unix(1000, 0), Seconds: 10, Counts: counts, Timing: h.Timing(),
		Steps:  []results.Step{{Name: "get", Count: h.Count(), Timing: h.Timing()}},
		Series: []results.Second{{Counts: counts, Timing: h.Timing()}},
	}}
}

func quickOnes(n int) []time.Duration { return slices.Repeat([]time.Duration{time.Millisecond}, n) }

func threeShards(slo ...string) []results.Run {
	runs := make([]results.Run, 3)
	for i := range runs {
		runs[i] = loadRun(quickOnes(200), slo...)
		runs[i].Load.Shard = &results.Shard{Index: i, Count: 3}
	}
	return runs
}

func TestShardsMergeToThePooledPercentiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var runs []results.Run
	var pooled []time.Duration
	for i, scale := range []float64{1e6, 2e7, 3e8} { // so unlike that no average of percentiles would do
		var own []time.Duration
		for range 200 {
			own = append(own, time.Duration(scale*(1+random.ExpFloat64())))
		}
		run := loadRun(own)
		run.Load.Shard = &results.Shard{Index: i, Count: 3}
		runs, pooled = append(runs, run), append(pooled, own...)
	}
	slices.Sort(pooled)

	file := results.Sum(runs...)
	assert.Equal(t, results.Conforms, file.Verdict)
	assert.EqualValues(t, 600, file.Load.Iterations)
	assert.Equal(t, 60.0, file.Load.AchievedRate)
	for _, got := range []results.Latency{file.Load.Latency, file.Load.Steps[0].Latency} {
		for rank, ms := range map[int]float64{300: got.P50, 540: got.P90, 594: got.P99, 600: got.Max} {
			assert.InEpsilon(t, pooled[rank-1].Seconds()*1000, ms, 0.001, "rank %d", rank)
		}
	}
}

func TestSeriesLineUpByTheClock(t *testing.T) {
	runs := threeShards()
	runs[2].Load.Began = runs[2].Load.Began.Add(2 * time.Second)
	series := results.Sum(runs...).Load.Series
	require.Len(t, series, 2)
	assert.EqualValues(t, 400, series[0].Right)
	assert.Equal(t, 2, series[1].Second)
}

func TestThresholdsAreJudgedOnTheWhole(t *testing.T) {
	for slow, want := range map[int]results.Verdict{5: results.Conforms, 7: results.Violates} {
		runs := threeShards("p99<100ms", "rate>=59")
		runs[1].Load.Timing = loadRun(append(quickOnes(200-slow), slices.Repeat([]time.Duration{time.Second}, slow)...)).Load.Timing
		assert.Equal(t, results.Conforms, results.Alone(runs[1]).Verdict)
		assert.Equal(t, want, results.Sum(runs...).Verdict, "%d slow", slow)
	}
}

func TestShardsThatDoNotFitAreNamed(t *testing.T) {
	for want, replaceCredentials := range map[string]func([]results.Run) []results.Run{
		"shard 1/3 is missing":  func(r []results.Run) []results.Run { return slices.Delete(r, 1, 2) },
		"shard 2/3 is missing":  func(r []results.Run) []results.Run { return r[:1] },
		"shard 0/3 is repeated": func(r []results.Run) []results.Run { return append(r, r[0]) },
		"shard 2/3 is mismatched with shard 0/3: its rate is 61/s": func(r []results.Run) []results.Run {
			r[2].Load.Rate++
			return r
		},
		"its target is other": func(r []results.Run) []results.Run {
			r[1].Target = "other"
			return r
		},
		"ran together for under half": func(r []results.Run) []results.Run {
			r[1].Load.Began = r[1].Load.Began.Add(9900 * time.Millisecond) // one after the other
			return r
		},
		"began 2 s apart": func(r []results.Run) []results.Run {
			r[1].Load.Began = r[1].Load.Began.Add(2 * time.Second)
			return r
		},
	} {
		file := results.Sum(replaceCredentials(threeShards("rate>=59"))...)
		assert.Equal(t, results.Inconclusive, file.Verdict, want)
		assert.Contains(t, strings.Join(file.Doubts, "\n"), want)
	}
}

func TestLoadVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		slo    []string
		change func(*results.Load)
		want   results.Verdict
	}{
		"one violation":                {[]string{"error_rate<50%"}, func(l *results.Load) { l.Right, l.Violations = 99, 1 }, results.Violates},
		"shed, with no threshold":      {nil, func(l *results.Load) { l.Iterations, l.Shed = 110, 10 }, results.Conforms},
		"shed is an error":             {[]string{"error_rate<1%"}, func(l *results.Load) { l.Iterations, l.Shed = 110, 10 }, results.Violates},
		"shed is not quick":            {[]string{"p99<1s"}, func(l *results.Load) { l.Iterations, l.Shed = 110, 10 }, results.Violates},
		"shed that is allowed":         {[]string{"p99<1s", "error_rate<20%"}, func(l *results.Load) { l.Iterations, l.Shed = 110, 10 }, results.Conforms},
		"not started is slow":          {[]string{"p99<1s"}, func(l *results.Load) { l.NotStarted = 5 }, results.Violates},
		"not started, under the rank":  {[]string{"p90<1s"}, func(l *results.Load) { l.NotStarted = 5 }, results.Conforms},
		"not started, for a step":      {[]string{"get.error_rate<1%"}, func(l *results.Load) { l.NotStarted = 5 }, results.Violates},
		"unverified":                   {nil, func(l *results.Load) { l.Right, l.Unverified = 99, 1 }, results.Inconclusive},
		"errors that are allowed":      {[]string{"error_rate<2%"}, func(l *results.Load) { l.Right, l.Errors = 99, 1 }, results.Conforms},
		"a lost target":                {[]string{"error_rate<90%"}, func(l *results.Load) { l.LostAt = new(3.0) }, results.Inconclusive},
		"a step that never came":       {[]string{"other.p99<1s"}, func(*results.Load) {}, results.Inconclusive},
		"a busy generator, and held":   {[]string{"p99<1s"}, func(l *results.Load) { l.Generator.Limit = "CPU" }, results.Conforms},
		"a busy generator, and broken": {[]string{"rate>50"}, func(l *results.Load) { l.Generator.Limit = "CPU" }, results.Inconclusive},
		"a stall that may explain it":  {[]string{"p99<500us"}, func(l *results.Load) { l.Generator.StalledMS = 300 }, results.Inconclusive},
	} {
		run := loadRun(quickOnes(100), c.slo...)
		c.change(run.Load)
		assert.Equal(t, c.want, results.Sum(run).Verdict, name)
	}
}

func TestReadRefusesDamagedLoad(t *testing.T) {
	for want, damage := range map[string]func(*results.Load){
		"does not decode":   func(l *results.Load) { l.Steps[0].Histogram = "AAAA" },
		"holds 0 latencies": func(l *results.Load) { l.Histogram = "" },
		"do not add up":     func(l *results.Load) { l.Right++ },
		"no shard 3/3":      func(l *results.Load) { l.Shard = &results.Shard{Index: 3, Count: 3} },
		"not a threshold":   func(l *results.Load) { l.SLO = []string{"fast"} },
	} {
		run := loadRun(quickOnes(10))
		damage(run.Load)
		data, err := json.Marshal(results.File{Format: results.Format, Runs: []results.Run{run}})
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "results.json")
		require.NoError(t, os.WriteFile(path, data, 0o600))
		_, err = results.Read(path)
		assert.ErrorContains(t, err, want)
	}
}
