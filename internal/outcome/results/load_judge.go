package results

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/slo"
)

// Derive works out the rates, percentiles and thresholds from the counts and histograms.
func (l *Load) Derive() {
	if l.Curve == nil { // a stored run keeps the figures that it reported
		whole := NewHistogram().add(l.Timing)
		l.Timing, l.Curve = whole.Timing(), whole.curve()
	}
	l.AchievedRate, l.RunsPerSecond = l.perSecond(l.Right), l.perSecond(l.RunsCompleted)
	l.EventsPerSecond = l.perSecond(l.Events)
	offered := l.Scheduled() - l.HeldBack + l.Resends
	l.ErrorRate = share(offered-l.Right, offered)
	l.PeakBacklog = 0
	for _, second := range l.Series {
		l.PeakBacklog = max(l.PeakBacklog, second.Backlog)
	}
	l.Thresholds = nil
	for _, limit := range l.limits() {
		l.Thresholds = append(l.Thresholds, l.judge(limit))
	}
}

func (l *Load) perSecond(n int64) float64 {
	if l.Seconds <= 0 {
		return 0
	}
	return math.Round(float64(n)/l.Seconds*1000) / 1000
}

func share(part, whole int64) float64 { return min(1, float64(part)/float64(max(whole, 1))) }

// limits are the plan's thresholds. Read has refused any that does not parse.
func (l *Load) limits() []slo.Threshold {
	limits, _ := slo.ParseAll(l.SLO)
	return limits
}

// allowsErrors reports whether a threshold says how many iterations may go wrong.
func (l *Load) allowsErrors() bool {
	return slices.ContainsFunc(l.limits(), slo.Threshold.LimitsErrors)
}

func (l *Load) judge(limit slo.Threshold) Threshold {
	t := Threshold{Threshold: limit.Text, Outcome: Fail}
	value, known := l.observe(limit)
	switch {
	case !known:
		t.Outcome, t.Observed, t.Reason = Error, "nothing", "nothing was measured for it"
	case math.IsInf(value, 1):
		t.Observed, t.Reason = "unbounded", fmt.Sprintf("%d of %d iterations were not served", l.unserved(), l.Scheduled())
	default:
		if t.Observed, t.Value = limit.Format(value), value; limit.Holds(value) {
			t.Outcome = Pass
		}
	}
	switch {
	case l.Shard != nil && l.Shard.Count > 1:
		t.Outcome, t.Reason = Skip, "conform report judges it on all shards together"
	case l.Partial != "":
		t.Outcome, t.Reason = Error, l.Partial
	case t.Outcome == Pass && l.StoppedBy != "" && l.StoppedBy != limit.Text:
		t.Outcome, t.Reason = Skip, "the test was stopped early"
	case t.Outcome == Pass && l.StoppedBy != "":
		t.Outcome, t.Reason = Error, "the test was stopped early for it, and it held in the end; run it to its end"
	case t.Outcome == Pass && l.failsWithWait(limit):
		t.Outcome, t.Reason = Error, "conform held iterations back, by "+l.HeldBy
	case t.Outcome == Fail && l.Generator.Limit != "":
		t.Outcome, t.Reason = Error, "the generator was the limit: "+l.Generator.Limit
	case t.Outcome == Fail && l.HeldBy != "":
		t = l.judgeWhatWasSent(limit, t)
	case t.Outcome == Fail && limit.IsLatency() && limit.Holds(value-l.Generator.StalledMS):
		t.Outcome, t.Reason = Error, "the generator itself stood still for "+slo.Milliseconds(l.Generator.StalledMS)
	}
	return t
}

// failsWithWait reports whether a threshold holds only because the target was spared iterations when they were due.
func (l *Load) failsWithWait(limit slo.Threshold) bool {
	if l.WithWait.Histogram == "" {
		return false
	}
	waited := *l
	waited.Timing = l.WithWait
	value, _ := waited.observe(limit)
	return !limit.Holds(value)
}

// judgeWhatWasSent lets a failure stand only where the iterations that reached the target show it by themselves.
// A rate cannot, as it has the waiting on this side in it.
func (l *Load) judgeWhatWasSent(limit slo.Threshold, t Threshold) Threshold {
	t.Outcome, t.Reason = Error, "conform held iterations back, by "+l.HeldBy
	if limit.Metric == slo.Rate {
		return t
	}
	sent := *l
	sent.WithWait, sent.StoppedBy = Timing{}, ""
	sent.NotStarted, sent.HeldBy, sent.Timing = l.NotStarted-l.HeldBack, "", l.Unheld
	alone := sent.judge(limit)
	if alone.Outcome == Fail {
		return alone
	}
	t.Observed, t.Value = alone.Observed, alone.Value
	return t
}

// unserved counts the iterations that a latency threshold takes as too slow, having no latency to show.
func (l *Load) unserved() int64 {
	if l.allowsErrors() {
		return l.NotStarted
	}
	return l.NotStarted + l.Shed
}

func (l *Load) observe(limit slo.Threshold) (value float64, known bool) {
	if limit.Step == StepEvents && limit.Metric == slo.Rate && !slices.ContainsFunc(l.Steps, func(s Step) bool { return s.Name == StepEvents }) {
		return l.EventsPerSecond, l.Iterations > 0
	}
	step := Step{Count: l.Iterations, Errors: l.Iterations - l.Right, Timing: l.Timing}
	resends := l.Resends
	if limit.Step != "" {
		at := slices.IndexFunc(l.Steps, func(s Step) bool { return s.Name == limit.Step })
		if at < 0 {
			return 0, false
		}
		step = l.Steps[at]
		if len(l.Steps) > 1 { // it is not known whose they were
			resends = 0
		}
	}
	if l.Iterations == 0 {
		return 0, false
	}
	// An iteration that never started would have made this step as often as the others did.
	missed := float64(l.NotStarted) * float64(step.Count) / float64(l.Iterations)
	switch limit.Metric {
	case slo.ErrorRate:
		missed += float64(resends)
		return min(1, (float64(step.Errors)+missed)/max(1, float64(step.Count)+missed)), true
	case slo.Rate:
		return l.perSecond(max(0, step.Count-step.Errors)), true
	}
	served := 1 - share(l.unserved(), l.Scheduled())
	if limit.Metric == slo.Mean && served < 1 || limit.Percentile > 100*served {
		return math.Inf(1), true
	}
	if limit.Metric == slo.Mean {
		return step.Latency.Mean, step.Histogram != ""
	}
	return NewHistogram().add(step.Timing).At(limit.Percentile / served), step.Histogram != ""
}

// Judge gives what fails the test, and what leaves it with no verdict.
func (l *Load) Judge() (faults, doubts []string) {
	faults, doubts = l.judgeThresholds()
	if l.Violations > 0 {
		faults = slices.Insert(faults, 0, fmt.Sprintf("%d of %d iterations broke a rule", l.Violations, l.Iterations))
	}
	if l.LostAt != nil {
		doubts = append(doubts, fmt.Sprintf("the target stopped answering %.1fs into the test", *l.LostAt))
	}
	if l.CutShort != "" {
		doubts = append(doubts, "the test was cut short: "+l.CutShort)
	}
	if l.Shard == nil || l.Shard.Count == 1 {
		doubts = append(doubts, l.unmet()...)
	}
	switch unknown := l.Errors + l.Unverified; {
	case l.Right == 0 && l.Violations == 0 && (l.Shard == nil || l.Scheduled() > 0):
		doubts = append(doubts, "no iteration passed"+l.commonestCause())
	case nextToNothing(l.Right+l.Violations, l.Iterations):
		doubts = append(doubts, fmt.Sprintf("only %d of %d iterations were served%s; lower the rate, or mend the target", l.Right, l.Iterations, l.commonestCause()))
	case unknown > 0 && !l.allowsErrors() && l.LostAt == nil:
		doubts = append(doubts, fmt.Sprintf("%d of %d iterations ended in an error or could not be verified%s; "+
			"to put up with some, add a threshold such as --slo 'error_rate<1%%'", unknown, l.Iterations, l.commonestCause()))
	}
	return faults, doubts
}

// unmet is the doubt of a scenario that never came to what it is for.
func (l *Load) unmet() []string {
	if len(l.Situations) == 0 || slices.ContainsFunc(l.Situations, func(s Situation) bool { return s.Met > 0 }) {
		return nil
	}
	return []string{fmt.Sprintf("no iteration met its situation (%s), so the rule was not tested; "+
		"run it for longer, or give it a recipe whose runs last longer", l.Situations[0].Name)}
}

// AddSituation adds to the counts of a situation.
func (l *Load) AddSituation(more Situation) {
	at, known := slices.BinarySearchFunc(l.Situations, more.Name, func(s Situation, name string) int { return strings.Compare(s.Name, name) })
	if !known {
		l.Situations = slices.Insert(l.Situations, at, Situation{Name: more.Name})
	}
	l.Situations[at].Tried += more.Tried
	l.Situations[at].Met += more.Met
}

func (l *Load) judgeThresholds() (faults, doubts []string) {
	for _, t := range l.Thresholds {
		switch {
		case t.Outcome == Error:
			doubts = append(doubts, fmt.Sprintf("%s is undecided: %s", t.Threshold, t.Reason))
		case t.Outcome == Fail && t.Reason != "":
			faults = append(faults, fmt.Sprintf("%s did not hold: %s", t.Threshold, t.Reason))
		case t.Outcome == Fail:
			faults = append(faults, fmt.Sprintf("%s did not hold: it was %s", t.Threshold, t.Observed))
		}
	}
	return faults, doubts
}

func (l *Load) commonestCause() string {
	if len(l.Causes) == 0 {
		return ""
	}
	return " (most often: " + l.Causes[0].Reason + ")"
}
