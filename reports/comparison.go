package reports

import (
	"fmt"

	"gonum.org/v1/plot/plotter"

	"github.com/conform/conform/internal/outcome/results"
)

// differences are the lists of a comparison that are not empty.
func differences(c *results.Comparison) []group[string] {
	return filter([]group[string]{{"New failures", c.NewFailures}, {"Lost coverage", c.LostCoverage}, {"Mended", c.Mended}},
		func(g group[string]) bool { return len(g.Items) > 0 })
}

func comparisonOutline(c *results.Comparison) string {
	text := fmt.Sprintf("%s, %d mended, %d no longer covered", count(len(c.NewFailures), "new failure"), len(c.Mended), len(c.LostCoverage))
	if worse := filter(c.Figures, func(f results.Figure) bool { return f.Trend == results.Worse }); len(c.Figures) > 0 {
		text += fmt.Sprintf(", %d of %s worse", len(worse), count(len(c.Figures), "figure"))
	}
	return text
}

// figureRow is the old value, the new one and the change.
func figureRow(f results.Figure) []string {
	show := func(v float64) string { return figure(v) + f.Unit }
	if f.Unit == "ms" {
		show = duration
	}
	change := ""
	if f.Old > 0 {
		change = fmt.Sprintf("%+.0f%%", 100*(f.New/f.Old-1))
	}
	return []string{show(f.Old), show(f.New), change}
}

func comparisonCharts(c *results.Comparison) []chart {
	p99 := func(levels []results.Level) []plotter.XYs {
		return points(byLoad(levels), func(l results.Level) (float64, float64, bool) { return l.Asked(), l.Latency.P99, l.Latency.Max > 0 })
	}
	both := func(before, after []plotter.XYs) []trace {
		return []trace{{Name: "old", Ink: "soft", Dashed: true, pieces: before}, {Name: "new", Ink: "accent", pieces: after}}
	}
	var charts []chart
	for _, curves := range c.Curves {
		latency := percentileChart(curves.New)
		latency.Title += ": " + curves.Test
		latency.Traces = both(percentileChart(curves.Old).Traces[0].pieces, latency.Traces[0].pieces)
		charts = append(charts, latency, chart{
			Title: "Capacity curve: " + curves.Test, Unit: "p99 in ms", x: loadAxis(curves.NewLevels),
			Traces: both(p99(curves.OldLevels), p99(curves.NewLevels)),
		})
	}
	return drawn(charts...)
}

func (s *screen) comparison(c *results.Comparison) {
	if c == nil {
		return
	}
	for _, list := range differences(c) {
		s.section(bold, fmt.Sprintf("%s (%d)", list.Key, len(list.Items)))
		for _, item := range list.Items[:min(len(list.Items), maxNames)] {
			s.line(plain, 2, item)
		}
		if more := len(list.Items) - maxNames; more > 0 {
			s.line(dim, 2, fmt.Sprintf("and %d more", more))
		}
	}
	for _, test := range groupBy(c.Figures, func(f results.Figure) string { return f.Test }) {
		rows := [][]string{{test.Key, "old", "new", "change", ""}}
		for _, f := range test.Items {
			rows = append(rows, append(append([]string{f.Name}, figureRow(f)...), string(f.Trend)))
		}
		s.table(rows)
	}
}

func (m *markdown) comparison(c *results.Comparison) {
	for _, list := range differences(c) {
		m.open(list.Key, len(list.Items), mapped(list.Items, quoted))
	}
	m.folded("Figures", len(c.Figures), mapped(c.Figures, func(f results.Figure) string {
		row := figureRow(f)
		return quoted(fmt.Sprintf("%s, %s: from %s to %s, %s", f.Test, f.Name, row[0], row[1], f.Trend))
	}))
}
