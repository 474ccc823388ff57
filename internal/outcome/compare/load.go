package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
)

// loadsOf leaves out the test that a capacity search keeps, since its rate is the search's finding.
func loadsOf(f *results.File) map[string][]*results.Load {
	loads := map[string][]*results.Load{}
	for _, l := range f.Loads() {
		if slices.ContainsFunc(f.Runs, func(run results.Run) bool { return run.Load == l && run.Capacity != nil }) {
			continue
		}
		name := l.Name + " at " + l.Pace()
		if !l.Paced() {
			name += fmt.Sprintf(", %d in flight", l.MaxInFlight)
		}
		loads[name] = append(loads[name], l)
	}
	return loads
}

func capacitiesOf(f *results.File) map[string][]*results.Capacity {
	searches := map[string][]*results.Capacity{}
	for _, run := range f.Runs {
		if c := run.Capacity; c != nil {
			name := c.Name + " holding " + strings.Join(slices.Sorted(slices.Values(c.SLO)), ", ")
			if c.By != "" {
				name += ", by " + c.By
			}
			searches[name] = append(searches[name], c)
		}
	}
	return searches
}

func (c *comparison) figure(f results.Figure) {
	c.Figures = append(c.Figures, f)
	if f.Trend == results.Worse {
		c.fault("%s: %s went from %g%s to %g%[4]s", f.Test, f.Name, math.Round(10*f.Old)/10, f.Unit, math.Round(10*f.New)/10)
	}
}

func (c *comparison) load(test string, before, after *results.Load) {
	if after.Violations > 0 && before.Violations == 0 {
		failure := fmt.Sprintf("%s: %d of %d iterations broke a rule", test, after.Violations, after.Iterations)
		c.NewFailures = append(c.NewFailures, failure)
		c.fault("%s, and none did before", failure)
	} else if after.Violations == 0 && before.Violations > 0 && after.Right > 0 {
		c.Mended = append(c.Mended, test)
	}
	for _, l := range []*results.Load{before, after} {
		if why := unfit(l); why != "" {
			c.doubt("%s cannot be compared: %s", test, why)
			return
		}
	}
	measure := func(name, unit string, old, current estimate, worse func(from, to float64) bool) {
		c.figure(results.Figure{Test: test, Name: name, Unit: unit, Old: old.value, New: current.value, Trend: trend(old, current, worse)})
	}
	old, current := median(before.Timing, before.Series), median(after.Timing, after.Series)
	if !old.sound || !current.sound {
		c.doubt("%s has under %d timed iterations; run it for longer", test, minSamples)
	}
	measure("iteration p50", "ms", old, current, c.tolerance.slower)
	p95 := func(s results.Second) float64 { return s.Latency.P95 }
	measure("iteration p95, typical second", "ms", typical(before.Series, p95), typical(after.Series, p95), c.tolerance.slower)
	for _, step := range after.Steps {
		if at := slices.IndexFunc(before.Steps, func(s results.Step) bool { return s.Name == step.Name }); at >= 0 {
			measure(step.Name+" p50", "ms", median(before.Steps[at].Timing, before.Series), median(step.Timing, after.Series), c.tolerance.slower)
		}
	}
	if !after.Paced() {
		passed := func(s results.Second) float64 { return float64(s.Right) }
		measure("rate", "/s", typical(before.Series, passed), typical(after.Series, passed), c.tolerance.lower)
	}
	c.figure(results.Figure{
		Test: test, Name: "error rate", Unit: "%", Old: 100 * before.ErrorRate, New: 100 * after.ErrorRate,
		Trend: errorTrend(before, after, c.tolerance),
	})
	c.Curves = append(c.Curves, results.Curves{Test: test, Old: before.Curve, New: after.Curve})
}

// unfit says why a test's figures are not the target's.
func unfit(l *results.Load) string {
	switch {
	case l.Generator.Limit != "":
		return "the generator was the limit: " + l.Generator.Limit
	case l.HeldBy != "":
		return "conform held iterations back, by " + l.HeldBy
	case l.LostAt != nil:
		return "the target stopped answering"
	}
	return cmp.Or(l.Partial, l.CutShort)
}

// capacity takes a search's noise from its own steps: the true rate lies between the one found and the lowest that failed.
func (c *comparison) capacity(test string, before, after *results.Capacity) {
	of := func(search *results.Capacity) estimate {
		e := estimate{search.Answer(), search.Answer(), search.Answer(), true}
		for _, level := range search.Curve {
			if level.Outcome == results.Fail && level.Asked() > e.value && (e.high == e.value || level.Asked() < e.high) {
				e.high = level.Asked()
			}
		}
		return e
	}
	f := results.Figure{Test: test, Name: "capacity", Unit: "/s", Old: before.Answer(), New: after.Answer()}
	if after.By == results.ByConcurrency {
		f.Unit = " at once"
	}
	f.Trend = trend(of(before), of(after), c.tolerance.lower)
	if after.AtLeast && c.tolerance.lower(f.Old, f.New) {
		f.Trend = results.Unknown
		c.doubt("%s: the new search ended before the target gave way (%s)", test, after.GaveWay)
	}
	c.figure(f)
	c.Curves = append(c.Curves, results.Curves{Test: test, OldLevels: before.Curve, NewLevels: after.Curve})
}
