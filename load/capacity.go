package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
)

const (
	precision   = 1.05 // the search ends when the rate that failed is within this of the one that held
	keepingUp   = 1.03 // a step whose answers take this much longer than it lasted has built a backlog
	stepLengths = 4    // a step lasts at least this many iterations
	maxLevels   = 60
	firstRate   = 10
	// defaultErrors applies where the thresholds do not say how many iterations may go wrong.
	defaultErrors = "error_rate<1%"
)

// Search finds the highest rate at which a Test holds its thresholds, keeps up, and breaks no rule.
type Search struct {
	// Test is each step, but for its rate. Its duration is the least that a step lasts.
	Test Test
	// From is the first rate to try, or 0 to choose one. UpTo is the highest.
	From, UpTo float64
	// Drain is the longest wait for the target to recover between steps.
	Drain time.Duration
	// Afford, if set, says why a step of so many iterations may not be run.
	Afford func(iterations int64) error
	// Progress, if set, is told of each step.
	Progress func(results.Level)
	// Announce, if set, is told what the search may cost before it sends anything, and again if the first iteration
	// shows that steps must be longer.
	Announce func(Cost)
}

// Found is the outcome of a Search. Its Report is of the step that decided it.
type Found struct {
	Report
	Capacity *results.Capacity
	Doubts   []string
	Faults   []string
}

type search struct {
	Search
	Found
	idle       float64 // the milliseconds that an iteration takes on an idle target
	low, high  float64 // the highest rate that held and the lowest that did not; 0 for none
	highResult results.Level
	over       bool
}

// Run doubles the rate until it fails, halves the gap, and confirms the answer with a step twice as long.
func (s Search) Run(ctx context.Context) Found {
	limits, _ := slo.ParseAll(s.Test.Plan.SLO)
	if !slices.ContainsFunc(limits, slo.Threshold.LimitsErrors) {
		s.Test.Plan.SLO = append(slices.Clip(s.Test.Plan.SLO), defaultErrors)
	}
	r := &search{Search: s, Found: Found{Capacity: &results.Capacity{Name: s.Test.Plan.Name, SLO: s.Test.Plan.SLO, Curve: []results.Level{}}}}
	r.announce()
	r.calibrate(ctx)
	if !r.over && r.Test.Plan.Duration > s.Test.Plan.Duration {
		r.announce()
	}
	for rate := r.From; !r.over && rate > 0; rate = r.next() {
		r.try(ctx, rate, false)
	}
	for !r.over && r.low > 0 && !r.Capacity.Confirmed {
		rate := r.low
		if r.Capacity.Confirmed = r.try(ctx, rate, true); !r.Capacity.Confirmed && !r.over {
			r.low = r.floored(rate / precision / precision)
		}
	}
	r.conclude()
	return r.Found
}

// calibrate times one iteration, which sets how long a step lasts and how gently the search begins.
func (r *search) calibrate(ctx context.Context) {
	for range 3 {
		if r.Report = r.single(ctx); r.over || r.Load.Right > 0 {
			break
		}
	}
	r.idle, r.over = r.Load.Latency.Max, r.over || r.Load.Right == 0
	r.Test.Plan.Duration = max(r.Test.Plan.Duration, math.Ceil(stepLengths*r.idle/1000))
	if r.From == 0 {
		r.From = rounded(min(firstRate, 10_000/max(r.idle, 1)))
	}
	r.From = min(r.From, r.UpTo)
}

// single runs one iteration, with no thresholds.
func (r *search) single(ctx context.Context) Report {
	test := r.Test
	test.Plan.Rate, test.Plan.Duration, test.Plan.SLO, test.Progress = 1, 1, nil, nil
	return r.run(ctx, test)
}

// run runs a test, and ends the search if nothing can be learnt after it.
func (r *search) run(ctx context.Context, test Test) Report {
	test.firstSeed = uint64(len(r.Capacity.Curve)) << 40
	report, _ := test.Run(ctx) // only Raw can fail
	for _, warning := range report.Warnings {
		if !slices.Contains(r.Warnings, warning) && len(r.Warnings) < maxWarnings {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	report.Warnings = r.Warnings
	if report.Load.Violations > 0 || report.Load.CutShort != "" {
		r.Report, r.over = report, true
	}
	return report
}

func (r *search) next() float64 {
	switch {
	case r.high == 0 && r.low < r.UpTo:
		return min(2*r.low, r.UpTo)
	case r.high == 0:
		return 0
	case r.low == 0:
		return r.floored(r.high / 2)
	case r.high > r.low*precision:
		return rounded((r.low + r.high) / 2)
	}
	return 0
}

// floored is 0 for a rate that would put less than two iterations in a step.
func (r *search) floored(rate float64) float64 {
	if rate*r.Test.Plan.Duration < 2 {
		return 0
	}
	return rounded(rate)
}

// rounded keeps three digits.
func rounded(rate float64) float64 {
	scale := math.Pow(10, 2-math.Floor(math.Log10(rate)))
	return math.Round(rate*scale) / scale
}

// try runs a step at a rate. One hiccup would mislead the rest of the search, so a step that fails without having
// plainly fallen behind gets a second chance.
func (r *search) try(ctx context.Context, rate float64, confirming bool) (held bool) {
	level, report := r.step(ctx, rate, confirming)
	if !r.over && !confirming && level.Outcome != results.Pass && level.AchievedRate*keepingUp*keepingUp*keepingUp > rate {
		level, report = r.step(ctx, rate, confirming)
	}
	switch {
	case report.Load == nil, report.Load.CutShort != "" && report.Load.Violations == 0:
	case level.Outcome == results.Pass:
		r.low = rate
	default:
		r.high, r.highResult = rate, level
	}
	if !r.over && (level.Outcome == results.Pass || r.low == 0 || confirming) {
		r.Report = report
	}
	return level.Outcome == results.Pass
}

func (r *search) step(ctx context.Context, rate float64, confirming bool) (results.Level, Report) {
	test := r.Test
	if test.Plan.Rate = rate; confirming {
		test.Plan.Duration *= 2
	}
	if iterations, _ := test.Iterations(); r.Afford != nil {
		if err := r.Afford(iterations); err != nil {
			r.stop(fmt.Sprintf("the search ended before %g/s: %v", rate, err))
		}
	}
	if len(r.Capacity.Curve) == maxLevels {
		r.stop(fmt.Sprintf("the target gave no steady answer in %d steps", maxLevels))
	}
	if r.over {
		return results.Level{}, Report{}
	}
	report := r.run(ctx, test)
	level := judge(report.Load)
	level.Confirmation = confirming
	if r.Capacity.Curve = append(r.Capacity.Curve, level); r.Progress != nil {
		r.Progress(level)
	}
	if !r.over && level.Outcome != results.Pass {
		r.drain(ctx, rate)
	}
	return level, report
}

func (r *search) stop(why string) { r.Doubts, r.over = append(r.Doubts, why), true }

func judge(l *results.Load) results.Level {
	level := results.Level{
		Rate: l.Rate, Seconds: l.Duration, Counts: l.Counts, AchievedRate: l.AchievedRate, ErrorRate: l.ErrorRate,
		Latency: l.Latency, Outcome: results.Pass,
	}
	faults, doubts := l.Judge()
	behind := fmt.Sprintf("it fell behind, at %.1f of %g iterations a second", l.AchievedRate, l.Rate)
	switch isBehind := l.Seconds > l.Duration*keepingUp; {
	case len(faults) > 0:
		level.Outcome, level.Reason = results.Fail, strings.Join(faults, "; ")
	case l.Generator.Limit != "" && (isBehind || len(doubts) > 0):
		level.Outcome, level.Reason = results.Error, "the generator was the limit: "+l.Generator.Limit
	case l.HeldBy != "" && (isBehind || l.HeldBack > 0):
		level.Outcome, level.Reason = results.Error, "conform held iterations back, by "+l.HeldBy
	case len(doubts) > 0:
		level.Outcome, level.Reason = results.Error, strings.Join(doubts, "; ")
	case isBehind:
		level.Outcome, level.Reason = results.Fail, behind
	}
	return level
}

// drain waits until one iteration is about as quick as it was on the idle target, or until it has waited long enough.
func (r *search) drain(ctx context.Context, after float64) {
	const pause = 100 * time.Millisecond
	for deadline := time.Now().Add(r.Drain); ; {
		probe := r.single(ctx).Load
		late := time.Now().After(deadline)
		if r.over || probe.Right > 0 && (late || probe.Latency.Max <= 2*r.idle+50) {
			return
		}
		if late {
			r.stop(fmt.Sprintf("the target did not recover within %s of the step at %g/s", r.Drain, after))
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (r *search) conclude() {
	c := r.Capacity
	c.Rate = r.low
	if r.high > 0 {
		c.GaveWay = fmt.Sprintf("at %g/s, %s", r.high, r.highResult.Reason)
	}
	switch {
	case r.Load.Violations > 0:
		if r.high > 0 && r.high <= c.Rate {
			c.Rate = 0
		}
	case r.over && r.high == 0:
		c.AtLeast, c.GaveWay = c.Rate > 0, "nothing, before the search was ended"
	case r.over:
	case r.high == 0:
		c.AtLeast, c.GaveWay = true, fmt.Sprintf("nothing, up to the highest rate allowed, %g/s", r.UpTo)
	case r.highResult.Outcome == results.Error:
		c.AtLeast = c.Rate > 0
		r.Doubts = append(r.Doubts, "the target's own limit was not found: "+c.GaveWay)
	case c.Rate == 0:
		r.Faults = append(r.Faults, "no rate held: "+c.GaveWay)
	}
}
