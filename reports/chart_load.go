package reports

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/conform/conform/internal/outcome/results"
)

// points are drawn for the items that have a value, and the line breaks at each that has none.
func points[T any](items []T, at func(T) (x, y float64, ok bool)) []plotter.XYs {
	var pieces []plotter.XYs
	broken := true
	for _, item := range items {
		x, y, ok := at(item)
		if ok && broken {
			pieces = append(pieces, nil)
		}
		if broken = !ok; ok {
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], plotter.XY{X: x, Y: y})
		}
	}
	return pieces
}

// drawn leaves out the traces that are zero throughout, and the charts that are then empty.
func drawn(charts ...chart) []chart {
	for i := range charts {
		charts[i].Traces = filter(charts[i].Traces, func(t trace) bool {
			return slices.ContainsFunc(slices.Concat(t.pieces...), func(p plotter.XY) bool { return p.Y > 0 })
		})
	}
	return filter(charts, func(c chart) bool { return len(c.Traces) > 0 })
}

func loadCharts(l *results.Load) []chart {
	type second = results.Second
	const elapsed = "seconds into the test"
	counted := func(of func(second) int64) []plotter.XYs {
		return points(l.Series, func(s second) (float64, float64, bool) { return float64(s.Second), float64(of(s)), true })
	}
	timed := func(of func(results.Latency) float64) []plotter.XYs {
		return points(l.Series, func(s second) (float64, float64, bool) { return float64(s.Second), of(s.Latency), s.Latency.Max > 0 })
	}
	return drawn(
		chart{Title: "Rate over time", Unit: "iterations a second", x: elapsed, least: 4, Traces: []trace{
			{Name: "passed", Ink: "pass", pieces: counted(func(s second) int64 { return s.Right })},
			{Name: "failed", Ink: "fail", pieces: counted(func(s second) int64 { return s.Violations })},
			{Name: "not served", Ink: "error", pieces: counted(func(s second) int64 { return s.Scheduled() - s.Right - s.Violations })},
			{Name: "started", Ink: "soft", Dashed: true, pieces: counted(func(s second) int64 { return s.Started })},
		}},
		chart{Title: "Latency over time", Unit: "ms", x: elapsed, Traces: []trace{
			{Name: "p50", Ink: "accent", pieces: timed(func(l results.Latency) float64 { return l.P50 })},
			{Name: "p99", Ink: "known", pieces: timed(func(l results.Latency) float64 { return l.P99 })},
		}},
		percentileChart(l.Curve),
		chart{Title: "Work in progress", Unit: "at the end of each second", x: elapsed, least: 4, Traces: []trace{
			{Name: "iterations", Ink: "accent", pieces: counted(func(s second) int64 { return s.InFlight })},
			{Name: "runs", Ink: "known", Dashed: true, pieces: counted(func(s second) int64 { return s.Backlog })},
			{Name: "streams", Ink: "pass", pieces: counted(func(s second) int64 { return s.Streams })},
		}},
	)
}

// percentileChart gives each further nine the same width, since the tail is what matters.
func percentileChart(curve []results.Percentile) chart {
	nines := func(percent float64) float64 { return -math.Log10(1 - percent/100) }
	ticks := plot.ConstantTicks{{Value: nines(50), Label: "50"}}
	for i, label := range []string{"90", "99", "99.9", "99.99", "99.999", "99.9999"} {
		ticks = append(ticks, plot.Tick{Value: float64(i + 1), Label: label})
	}
	return chart{Title: "Latency by percentile", Unit: "ms", x: "percentile", ticks: ticks, Traces: []trace{{
		Name: "all iterations", Ink: "accent",
		pieces: points(curve, func(p results.Percentile) (float64, float64, bool) { return nines(p.Percent), p.MS, p.Percent < 100 }),
	}}}
}
