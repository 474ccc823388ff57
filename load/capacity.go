package load

import (
	"cmp"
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
	stepLengths = 4    // a step at a rate lasts at least this many iterations
	// A step at a concurrency builds no backlog, so it needs fewer. One more warms it up, and another ends it.
	concurrentLengths = 2
	maxLevels         = 60
	firstLevel        = 10
	// defaultErrors applies where the thresholds do not say how many iterations may go wrong.
	defaultErrors = "error_rate<1%"
)

// Search finds the highest level, a rate or a concurrency, at which a Test holds its thresholds, keeps up, and breaks no rule.
type Search struct {
	// Test is each step, but for its level. Its duration is the least that a step lasts.
	Test          Test
	ByConcurrency bool
	// From is the first level to try, or 0 to choose one. UpTo is the highest.
	From, UpTo float64
	// Drain is the longest wait for the target to recover between steps.
	Drain time.Duration
	// Afford, if set, says why a step of so many iterations may not be run.
	Afford func(iterations int64) error
	// Progress, if set, is told of each step.
	Progress func(results.Level, TimeLeft)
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
	idleMemory float64 // the target's then, in MiB; 0 if it is not known
	low, high  float64 // the highest level that held and the lowest that did not; 0 for none
	highResult results.Level
	over       bool
}

// Run doubles the level until it fails, halves the gap, and confirms the answer with a step twice as long.
func (s Search) Run(ctx context.Context) Found {
	limits, _ := slo.ParseAll(s.Test.Plan.SLO)
	if !slices.ContainsFunc(limits, slo.Threshold.LimitsErrors) {
		s.Test.Plan.SLO = append(slices.Clip(s.Test.Plan.SLO), defaultErrors)
	}
	r := &search{Search: s, Found: Found{Capacity: &results.Capacity{Name: s.Test.Plan.Name, SLO: s.Test.Plan.SLO, Curve: []results.Level{}}}}
	r.Test.StopEarly = true
	if s.ByConcurrency {
		r.Capacity.By = results.ByConcurrency
	}
	r.announce()
	r.calibrate(ctx)
	if !r.over && (r.Test.Plan.Duration > s.Test.Plan.Duration || s.ByConcurrency) {
		r.announce()
	}
	for level := r.next(); !r.over && level > 0; level = r.next() {
		r.try(ctx, level, false)
	}
	for !r.over && r.low > 0 && !r.Capacity.Confirmed {
		r.try(ctx, r.low, true)
	}
	r.conclude()
	r.explain()
	r.awaitMemory(ctx)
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
	r.idleMemory = r.memory(ctx)
	plan := &r.Test.Plan
	if r.ByConcurrency {
		// Starts that are spread over one iteration's time stay spread.
		r.Test.Stagger = fromSeconds(r.cycle())
		plan.WarmUp = max(plan.WarmUp, math.Ceil(r.cycle()*1000)/1000)
		plan.Duration = max(plan.Duration, math.Ceil(concurrentLengths*r.cycle()))
		r.From = cmp.Or(r.From, firstLevel)
	} else {
		plan.Duration = max(plan.Duration, math.Ceil(stepLengths*r.idle/1000))
		r.From = cmp.Or(r.From, r.rounded(min(firstLevel, 10_000/max(r.idle, 1))))
	}
	r.From = min(r.From, r.UpTo)
}

// cycle is the seconds from one iteration of a user to the next, on an idle target.
func (r *search) cycle() float64 {
	return r.idle/1000 + (r.Test.Plan.Think.Least+r.Test.Plan.Think.Most)/2
}

// single runs one iteration, with no thresholds.
func (r *search) single(ctx context.Context) Report {
	test := r.Test
	test.Plan.Rate, test.Plan.Duration, test.Plan.WarmUp, test.Plan.SLO, test.Progress, test.Meter = 1, 1, 0, nil, nil, nil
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

// next is the level to try, or 0 when the gap is closed.
func (r *search) next() float64 {
	switch {
	case r.high == 0 && r.low == 0:
		return r.From
	case r.high == 0 && r.low < r.UpTo:
		return min(2*r.low, r.UpTo)
	case r.high == 0:
		return 0
	case r.low == 0:
		return r.floored(r.high / 2)
	}
	if middle := r.rounded((r.low + r.high) / 2); r.high > r.low*precision && middle > r.low {
		return middle
	}
	return 0
}

// floored is 0 for a rate that would put less than two iterations in a step.
func (r *search) floored(level float64) float64 {
	if !r.ByConcurrency && level*r.Test.Plan.Duration < 2 {
		return 0
	}
	return r.rounded(level)
}

// rounded keeps three digits of a rate, and the whole part of a concurrency.
func (r *search) rounded(level float64) float64 {
	if r.ByConcurrency {
		return math.Floor(level)
	}
	scale := math.Pow(10, 2-math.Floor(math.Log10(level)))
	return math.Round(level*scale) / scale
}

// at is a level with nothing measured yet.
func (r *search) at(level float64) results.Level {
	if r.ByConcurrency {
		return results.Level{Concurrency: int(level)}
	}
	return results.Level{Rate: level}
}

// try runs a step. One hiccup would mislead the rest of the search, so a step that fails without having plainly fallen
// behind gets a second chance.
func (r *search) try(ctx context.Context, asked float64, confirming bool) {
	for chances := 2; chances > 0 && !r.over; chances-- {
		level, report := r.step(ctx, asked, confirming)
		if report.Load == nil {
			return
		}
		held := level.Outcome == results.Pass
		if held || confirming || r.over || chances == 1 || r.plainlyBehind(level) {
			chances = 0
			r.note(level, report)
		}
		if r.Progress != nil {
			r.Progress(level, r.timeLeft())
		}
		if !held && !r.over {
			r.drain(ctx, level)
		}
		if r.over && chances > 0 {
			r.note(level, report)
		}
	}
}

func (r *search) plainlyBehind(level results.Level) bool {
	const narrowly = keepingUp * keepingUp * keepingUp
	if r.ByConcurrency {
		return level.Latency.P50 > r.idle*narrowly+1 && level.Latency.P50 > r.Capacity.Curve[0].Latency.P50*narrowly
	}
	return level.AchievedRate*narrowly <= level.Rate
}

// note moves the bounds by a step's outcome.
func (r *search) note(level results.Level, report Report) {
	held := level.Outcome == results.Pass
	if !r.over && (held || r.low == 0 || level.Confirmation) {
		r.Report = report
	}
	switch {
	case report.Load.CutShort != "" && report.Load.Violations == 0:
	case held:
		r.low, r.Capacity.Confirmed = level.Asked(), level.Confirmation
	default:
		r.high, r.highResult = level.Asked(), level
		if level.Confirmation && !r.over {
			r.low = r.floored(r.low / precision / precision)
		}
	}
}

func (r *search) step(ctx context.Context, asked float64, confirming bool) (results.Level, Report) {
	test, level := r.Test, r.at(asked)
	test.Plan.Rate, test.Plan.MaxInFlight = level.Rate, cmp.Or(level.Concurrency, test.Plan.MaxInFlight)
	if level.Confirmation = confirming; confirming {
		test.Plan.Duration *= 2
	}
	if r.Afford != nil {
		if err := r.Afford(int64(r.iterations(asked, test.Plan.Duration))); err != nil {
			r.stop(fmt.Sprintf("the search ended before %s: %v", level.Label(), err))
		}
	}
	if len(r.Capacity.Curve) == maxLevels {
		r.stop(fmt.Sprintf("the target gave no steady answer in %d steps", maxLevels))
	}
	if r.over {
		return level, Report{}
	}
	report := r.run(ctx, test)
	level = judge(level, report.Load)
	r.Capacity.Curve = append(r.Capacity.Curve, level)
	return level, report
}

func (r *search) stop(why string) { r.Doubts, r.over = append(r.Doubts, why), true }

// judge fills in a level from its test.
func judge(level results.Level, l *results.Load) results.Level {
	level.Seconds, level.Counts, level.AchievedRate, level.ErrorRate = l.Duration, l.Counts, l.AchievedRate, l.ErrorRate
	level.Latency, level.Thresholds, level.Target, level.Outcome = l.Latency, l.Thresholds, l.Target, results.Pass
	for _, step := range l.Steps {
		step.Histogram = ""
		level.Steps = append(level.Steps, step)
	}
	faults, doubts := l.Judge()
	behind := fmt.Sprintf("it fell behind, at %.1f of %g iterations a second", l.AchievedRate, l.Rate)
	switch isBehind := l.Paced() && l.Seconds > l.Duration*keepingUp; {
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
func (r *search) drain(ctx context.Context, after results.Level) {
	const pause = 100 * time.Millisecond
	for deadline := time.Now().Add(r.Drain); ; {
		probe := r.single(ctx).Load
		late := time.Now().After(deadline)
		if r.over || probe.Right > 0 && (late || probe.Latency.Max <= 2*r.idle+50) {
			return
		}
		if late {
			r.stop(fmt.Sprintf("the target did not recover within %s of the step at %s", r.Drain, after.Label()))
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
	if r.high > 0 {
		c.GaveWay = fmt.Sprintf("at %s, %s", r.highResult.Label(), r.highResult.Reason)
	}
	switch {
	case r.Load.Violations > 0:
		if r.high > 0 && r.high <= r.low {
			r.low = 0
		}
	case r.over && r.high == 0:
		c.AtLeast, c.GaveWay = r.low > 0, "nothing, before the search was ended"
	case r.over:
	case r.high == 0 && r.ByConcurrency && r.Test.CappedBy != "":
		c.AtLeast, c.GaveWay = true, fmt.Sprintf("nothing, up to the %g at once that conform is held to by %s", r.UpTo, r.Test.CappedBy)
		r.Doubts = append(r.Doubts, "the target's own limit was not found; raise "+r.Test.CappedBy)
	case r.high == 0:
		c.AtLeast, c.GaveWay = true, fmt.Sprintf("nothing, up to the highest %s allowed, %s", cmp.Or(c.By, "rate"), r.at(r.UpTo).Label())
	case r.highResult.Outcome == results.Error:
		c.AtLeast = r.low > 0
		r.Doubts = append(r.Doubts, "the target's own limit was not found: "+c.GaveWay)
	case r.low == 0:
		r.Faults = append(r.Faults, fmt.Sprintf("no %s held: %s", cmp.Or(c.By, "rate"), c.GaveWay))
	}
	c.Rate, c.Concurrency = r.at(r.low).Rate, r.at(r.low).Concurrency
	for _, level := range c.Curve {
		if r.ByConcurrency && level.Concurrency == c.Concurrency && level.Outcome == results.Pass {
			c.Rate = level.AchievedRate
		}
	}
}
