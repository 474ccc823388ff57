package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
	"github.com/conform/conform/internal/text/escape"
)

// column is one figure of each step of a search.
type column struct {
	head string
	cell func(results.Level) string
}

// curveColumns are the figures that the steps have: the rate, what the thresholds limit, and the target's usage.
func curveColumns(levels []results.Level) []column {
	type level = results.Level
	columns := []column{
		{"achieved", func(l level) string { return figure(l.AchievedRate) + "/s" }},
		{"p50", func(l level) string { return duration(l.Latency.P50) }},
		{"p99", func(l level) string { return duration(l.Latency.P99) }},
	}
	for _, limit := range latencyLimits(levels) {
		if head := measured(limit); !slices.ContainsFunc(columns, func(c column) bool { return c.head == head }) {
			columns = append(columns, column{head, func(l level) string {
				if t := thresholdOf(l, limit); t.Value == 0 {
					return t.Observed
				}
				return duration(thresholdOf(l, limit).Value)
			}})
		}
	}
	columns = append(columns, column{"error rate", func(l level) string { return percentage(l.ErrorRate) }})
	if !slices.ContainsFunc(levels, func(l level) bool { return l.Target != nil }) {
		return columns
	}
	used := func(unit string, of func(*results.Usage) float64) func(level) string {
		return func(l level) string {
			if l.Target == nil {
				return "unknown"
			}
			return figure(of(l.Target)) + unit
		}
	}
	return append(columns, column{"CPU", used(" cores", cores)}, column{"memory", used(" MiB", peakMemory)})
}

func cores(u *results.Usage) float64      { return u.Cores }
func peakMemory(u *results.Usage) float64 { return u.PeakMemoryMiB }

// latencyLimits are the thresholds on a time that the steps were held to.
func latencyLimits(levels []results.Level) (limits []slo.Threshold) {
	if len(levels) == 0 {
		return nil
	}
	for _, t := range levels[0].Thresholds {
		if limit, err := slo.Parse(t.Threshold); err == nil && limit.IsLatency() {
			limits = append(limits, limit)
		}
	}
	return limits
}

// measured is a threshold with no limit, such as "first text.p99".
func measured(limit slo.Threshold) string {
	return strings.TrimSpace(limit.Text[:strings.LastIndex(limit.Text, "<")])
}

func thresholdOf(l results.Level, limit slo.Threshold) (found results.Threshold) {
	for _, t := range l.Thresholds {
		if t.Threshold == limit.Text {
			found = t
		}
	}
	return found
}

func byLoad(levels []results.Level) []results.Level {
	return slices.SortedStableFunc(slices.Values(levels), func(a, b results.Level) int { return cmp.Compare(a.Asked(), b.Asked()) })
}

// curve is the table of a search's steps, without their outcomes.
type curve struct {
	Heads []string
	Rows  []curveRow
}

type curveRow struct {
	results.Level
	Cells []string
}

func curveTable(c *results.Capacity) curve {
	columns := slices.Insert(curveColumns(c.Curve), 0, column{"asked", results.Level.Label})
	return curve{mapped(columns, func(c column) string { return c.head }), mapped(byLoad(c.Curve), func(l results.Level) curveRow {
		return curveRow{l, mapped(columns, func(c column) string { return c.cell(l) })}
	})}
}

// capacityFacts go with what gave way.
func capacityFacts(c *results.Capacity) (facts []string) {
	if len(c.Rose) > 0 {
		facts = append(facts, "What rose with it: "+strings.Join(c.Rose, "; "))
	}
	if c.MemoryEachMiB > 0 {
		facts = append(facts, fmt.Sprintf("The target's memory grew by %s MiB for each iteration at once.", figure(c.MemoryEachMiB)))
	}
	return facts
}

// LevelLine tells of one step of a capacity search.
func LevelLine(l results.Level) string {
	line := fmt.Sprintf("%s for %gs", l.Label(), l.Seconds)
	for _, c := range curveColumns([]results.Level{l})[2:] {
		if c.head != "error rate" || l.ErrorRate > 0 {
			line += "  " + c.head + " " + c.cell(l)
		}
	}
	return escape.Line(joined(": ", line+"  "+strings.ToLower(heldWord(l.Outcome)), l.Reason))
}

func (s *screen) capacity(c *results.Capacity) {
	if c == nil {
		return
	}
	s.section(bold, fmt.Sprintf("Capacity of %s: %s %s, holding %s", c.Name, capacityAnswer(c), capacityUnit(c), strings.Join(c.SLO, ", ")))
	if c.GaveWay != "" {
		s.line(plain, 2, "What gave way: "+c.GaveWay)
	}
	for _, fact := range capacityFacts(c) {
		s.line(plain, 2, fact)
	}
	table := curveTable(c)
	rows := [][]string{append(table.Heads, "")}
	for _, row := range table.Rows {
		outcome := strings.ToLower(heldWord(row.Outcome))
		if row.Confirmation {
			outcome += ", for twice as long"
		}
		rows = append(rows, append(row.Cells, outcome))
	}
	if len(rows) > 1 {
		s.table(rows)
	}
}

func (m *markdown) capacity(c *results.Capacity) {
	if c.GaveWay != "" {
		fmt.Fprintf(m, "\nWhat set the limit: %s\n", quoted(c.GaveWay))
	}
	m.list(mapped(capacityFacts(c), quoted))
	table := curveTable(c)
	cell := func(text string) string { return strings.ReplaceAll(quoted(text), "|", `\|`) }
	fmt.Fprintf(m, "\n| %s | outcome |\n|%s --- |\n", strings.Join(mapped(table.Heads, cell), " | "), strings.Repeat(" --: |", len(table.Heads)))
	for _, row := range table.Rows {
		fmt.Fprintf(m, "| %s | %s |\n", strings.Join(row.Cells, " | "), heldWord(row.Outcome))
	}
}

func loadAxis(levels []results.Level) string {
	if len(levels) > 0 && levels[0].Concurrency > 0 {
		return "iterations at once"
	}
	return "iterations a second, asked for"
}

// capacityCharts has one for each threshold on a time, with its limit. The knee is the highest level that held.
func capacityCharts(c *results.Capacity) []chart {
	type level = results.Level
	all, axis := byLoad(c.Curve), loadAxis(c.Curve)
	if len(all) == 0 {
		return nil
	}
	line := func(levels []level, of func(level) float64) []plotter.XYs {
		return points(levels, func(l level) (float64, float64, bool) { return l.Asked(), of(l), of(l) > 0 })
	}
	plotted := func(title, unit, name string, of func(level) float64, more ...trace) chart {
		traces := append([]trace{{Name: name, Ink: "accent", pieces: line(all, of)}}, more...)
		top := 0.0
		for _, t := range traces {
			for _, point := range slices.Concat(t.pieces...) {
				top = max(top, point.Y)
			}
		}
		if c.Answer() > 0 && !c.AtLeast {
			traces = append(traces, trace{Name: "knee", Ink: "pass", Dashed: true, pieces: []plotter.XYs{{{X: c.Answer()}, {X: c.Answer(), Y: top}}}})
		}
		broken := filter(all, func(l level) bool { return l.Outcome == results.Fail })
		return chart{Title: title, Unit: unit, x: axis, Traces: append(traces, trace{Name: "did not hold", Ink: "fail", Loose: true, pieces: line(broken, of)})}
	}
	var charts []chart
	for _, limit := range latencyLimits(all) {
		threshold := trace{Name: "threshold", Ink: "fail", Dashed: true, pieces: []plotter.XYs{{{Y: limit.Limit}, {X: all[len(all)-1].Asked(), Y: limit.Limit}}}}
		charts = append(charts, plotted(limit.Text, "ms", measured(limit), func(l level) float64 { return thresholdOf(l, limit).Value }, threshold))
	}
	used := func(of func(*results.Usage) float64) func(level) float64 {
		return func(l level) float64 { return of(cmp.Or(l.Target, &results.Usage{})) }
	}
	return drawn(append(charts,
		plotted("Capacity curve", "latency in ms", "p99", func(l level) float64 { return l.Latency.P99 },
			trace{Name: "p50", Ink: "known", pieces: line(all, func(l level) float64 { return l.Latency.P50 })}),
		plotted("Rate achieved", "passed iterations a second", "achieved", func(l level) float64 { return l.AchievedRate },
			trace{Name: "asked for", Ink: "soft", Dashed: true, pieces: line(all, func(l level) float64 { return l.Rate })}),
		plotted("The target's CPU", "cores", "CPU", used(cores)),
		plotted("The target's memory", "MiB at its peak", "memory", used(peakMemory)),
	)...)
}
