package compare

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

// loadRun is five noisy seconds, one with a stall. An iteration is a call that takes about create, and a wait of 500 ms.
func loadRun(random *rand.Rand, create time.Duration) results.Run {
	whole, step := results.NewHistogram(), results.NewHistogram()
	l := &results.Load{Plan: results.Plan{Name: "mixed", Rate: 20, Duration: 5}, Seconds: 5}
	stalled := random.IntN(5)
	for n := range 5 {
		second, speed := results.NewCoarseHistogram(), math.Exp(0.08*random.NormFloat64())
		for i := range 20 {
			latency := time.Duration(float64(create) * speed * math.Exp(0.2*random.NormFloat64()))
			if n == stalled && i < 8 {
				latency += time.Duration(random.IntN(2000)) * time.Millisecond
			}
			step.Record(latency)
			whole.Record(latency + 500*time.Millisecond)
			second.Record(latency + 500*time.Millisecond)
		}
		l.Series = append(l.Series, results.Second{Second: n, Started: 20, Timing: second.Timing()})
	}
	l.Counts, l.Timing = results.Counts{Iterations: 100, Right: 100}, whole.Timing()
	l.Steps = []results.Step{{Name: "runsCreate", Count: 100, Timing: step.Timing()}}
	return results.Run{Command: "load", Load: l}
}

func judged(t *testing.T, before, after results.Run, limits ...string) (results.Verdict, string) {
	t.Helper()
	tolerance, err := ParseTolerance(limits)
	require.NoError(t, err)
	run := Files(results.Sum(before), results.Sum(after), tolerance)
	verdict, reasons := run.Judge()
	return verdict, strings.Join(reasons, "\n")
}

func TestNoisePassesAndADoubledStepFails(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		old, equal, doubled := loadRun(random, 20*time.Millisecond), loadRun(random, 20*time.Millisecond), loadRun(random, 40*time.Millisecond)
		verdict, why := judged(t, old, equal)
		assert.Equal(t, results.Conforms, verdict, why)
		verdict, why = judged(t, old, doubled)
		assert.Equal(t, results.Violates, verdict)
		assert.Contains(t, why, "runsCreate p50 went from")
		for _, limit := range []string{"200%", "50ms"} {
			verdict, why = judged(t, old, doubled, limit)
			assert.Equal(t, results.Conforms, verdict, why)
		}
		verdict, why = judged(t, doubled, old)
		assert.Equal(t, results.Conforms, verdict, why)
	}
}

func TestLoadEdits(t *testing.T) {
	for want, c := range map[string]struct {
		edit    func(*results.Load)
		verdict results.Verdict
	}{
		"mixed at 40/s is only in the new": {func(l *results.Load) { l.Rate = 40 }, results.Inconclusive},
		"other at 20/s is only in the new": {func(l *results.Load) { l.Name = "other" }, results.Inconclusive},
		"the generator was the limit":      {func(l *results.Load) { l.Generator.Limit = "CPU" }, results.Inconclusive},
		"error rate went from 0% to 30%":   {func(l *results.Load) { l.Right, l.Errors = 70, 30 }, results.Violates},
		"1 of 100 iterations broke a rule": {func(l *results.Load) { l.Right, l.Violations = 99, 1 }, results.Violates},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		before, after := loadRun(random, time.Millisecond), loadRun(random, time.Millisecond)
		c.edit(after.Load)
		verdict, why := judged(t, before, after)
		assert.Equal(t, c.verdict, verdict, want)
		assert.Contains(t, why, want)
	}
}

func TestChecks(t *testing.T) {
	run := func(outcome results.Outcome, reason string, seen int) results.Run {
		return results.Run{
			Command: "run", Checks: []results.Check{{ID: "a", Outcome: outcome, Operation: "get", Reason: reason}},
			Coverage: []results.Coverage{{Operation: "get", Status: "404", Seen: seen}},
		}
	}
	passing, failing := run(results.Pass, "", 1), run(results.Fail, "expected x, got 1", 1)
	for name, c := range map[string]struct {
		before, after results.Run
		want          results.Verdict
	}{
		"the same failure": {failing, run(results.Fail, "expected x, got 2", 1), results.Conforms},
		"mended":           {failing, passing, results.Conforms},
		"a new failure":    {passing, failing, results.Violates},
		"another failure":  {failing, run(results.Fail, "expected y, got 1", 1), results.Violates},
		"now skipped":      {passing, run(results.Skip, "off", 1), results.Violates},
		"a pair is lost":   {passing, run(results.Pass, "", 0), results.Violates},
		"now undecided":    {passing, run(results.Error, "", 0), results.Inconclusive},
		"no checks":        {passing, results.Run{Command: "diff"}, results.Inconclusive},
		"nothing at all":   {results.Run{Command: "diff"}, results.Run{Command: "diff"}, results.Inconclusive},
	} {
		verdict, why := judged(t, c.before, c.after)
		assert.Equal(t, c.want, verdict, "%s: %s", name, why)
	}
}

func TestCapacity(t *testing.T) {
	search := func(held, failed float64) results.Run {
		return results.Run{Command: "capacity", Capacity: &results.Capacity{
			Name: "mixed", Rate: held, AtLeast: failed == 0, Curve: []results.Level{{Rate: failed, Outcome: results.Fail}},
		}}
	}
	for after, want := range map[[2]float64]results.Verdict{
		{90, 95}: results.Conforms, {50, 55}: results.Violates, {50, 100}: results.Conforms, {50, 0}: results.Inconclusive, {0, 1}: results.Violates,
	} {
		verdict, _ := judged(t, search(100, 110), search(after[0], after[1]))
		assert.Equal(t, want, verdict, after)
	}
}

func TestBadTolerance(t *testing.T) {
	for _, limit := range []string{"", "25", "-5%", "NaN%", "-1ms", "fast"} {
		_, err := ParseTolerance([]string{limit})
		assert.ErrorContains(t, err, "such as 25%", limit)
	}
}
