package reports

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// maxCauses is the number of causes on the screen; the files have them all.
const maxCauses = 8

// LiveLine tells of the second that has just ended, and of the test so far.
func LiveLine(second results.Second, total results.Counts) string {
	p50, p99 := duration(second.Latency.P50), duration(second.Latency.P99)
	if second.Right == 0 && second.Latency.P99 == 0 { // none has ended
		p50, p99 = "-", "-"
	}
	line := fmt.Sprintf("%4ds  %s/s  p50 %s  p99 %s  in flight %d  violations %d  errors %d", second.Second+1, grouped(second.Right),
		p50, p99, second.InFlight, total.Violations, total.Errors+total.Shed+total.Unverified)
	if second.Streams > 0 {
		line += "  streams " + grouped(second.Streams)
	}
	return line
}

// briefSteps is how many steps a test that passed shows, without Verbose.
const briefSteps = 5

// passedLoad has the figures that a reader wants of a test in which nothing went wrong.
func (s *screen) passedLoad(l *results.Load) {
	s.line(bold, 0, fmt.Sprintf("%s at %s for %s", l.Name, loadPace(l), l.Length()))
	s.line(plain, 2, fmt.Sprintf("%s; %s passed a second", iterationCounts(l.Counts), figure(l.AchievedRate)))
	steps := slices.Clone(l.Steps)
	// A scenario's own steps, such as "first text", say more than its calls.
	slices.SortStableFunc(steps, func(a, b results.Step) int {
		return min(strings.Count(b.Name, " "), 1) - min(strings.Count(a.Name, " "), 1)
	})
	s.steps(l, steps[:min(len(steps), briefSteps)])
	s.line(plain, 0, strings.Join(mapped(l.Thresholds, thresholdLine), "; "))
	s.line(yellow, 0, strings.Join(loadCaveats(l), " "))
}

func thresholdLine(t results.Threshold) string {
	return joined("   ", fmt.Sprintf("%s: %s was %s", heldWord(t.Outcome), t.Threshold, t.Observed), t.Reason)
}

func (s *screen) steps(l *results.Load, steps []results.Step) {
	whole := results.Step{Name: "iteration", Count: l.Iterations, Errors: l.Iterations - l.Right, Timing: l.Timing}
	s.table(append([][]string{{"", "count", "errors", "p50", "p95", "p99", "max"}, stepRow(whole)}, mapped(steps, stepRow)...))
}

func (s *screen) load(l *results.Load) {
	if l == nil {
		return
	}
	shard := ""
	if l.Shard != nil {
		shard = "shard " + l.Shard.String()
	}
	s.section(bold, joined(", ", fmt.Sprintf("%s at %s for %s", l.Name, loadPace(l), l.Length()), shard))
	s.line(plain, 2, iterationCounts(l.Counts))
	s.line(plain, 2, fmt.Sprintf("%s passed a second, error rate %s", figure(l.AchievedRate), percentage(l.ErrorRate)))
	if l.RunsCompleted > 0 {
		s.line(plain, 2, fmt.Sprintf("%s runs completed, %s a second; backlog at most %s",
			grouped(l.RunsCompleted), figure(l.RunsPerSecond), grouped(l.PeakBacklog)))
	}
	if l.PeakStreams > 0 {
		s.line(plain, 2, grouped(l.PeakStreams)+" streams held at once")
	}
	for _, fact := range loadFacts(l) {
		s.line(plain, 2, fact)
	}
	s.steps(l, l.Steps)
	s.causes(l.Causes)
	if len(l.Thresholds) > 0 {
		s.section(bold, "Thresholds")
	}
	for _, t := range l.Thresholds {
		st := map[results.Outcome]style{results.Fail: red, results.Error: yellow}[t.Outcome]
		s.line(st, 2, thresholdLine(t))
	}
	for _, caveat := range loadCaveats(l) {
		s.section(yellow, caveat)
	}
}

func iterationCounts(c results.Counts) string {
	parts := []string{grouped(c.Right) + " passed", grouped(c.Violations) + " failed"}
	for _, part := range []struct {
		n    int64
		word string
	}{{c.Shed, "shed"}, {c.Errors, "with an error"}, {c.Unverified, "unverified"}} {
		if part.n > 0 {
			parts = append(parts, grouped(part.n)+" "+part.word)
		}
	}
	text := grouped(c.Iterations) + " iterations: " + strings.Join(parts, ", ")
	if c.NotStarted > c.HeldBack {
		text += "; " + grouped(c.NotStarted-c.HeldBack) + " more were due and never started"
	}
	if c.HeldBack > 0 {
		text += "; " + grouped(c.HeldBack) + " more were held back by conform"
	}
	if c.Resends > 0 {
		text += "; " + resent(c.Resends)
	}
	return text
}

func resent(n int64) string {
	return count(int(n), "request") + " sent again after a dropped connection"
}

func stepRow(step results.Step) []string {
	l := step.Latency
	return []string{step.Name, grouped(step.Count), grouped(step.Errors), duration(l.P50), duration(l.P95), duration(l.P99), duration(l.Max)}
}

func (s *screen) causes(causes []results.Cause) {
	if len(causes) > 0 {
		s.section(bold, "Why iterations did not pass")
	}
	for _, c := range causes[:min(len(causes), maxCauses)] {
		s.line(plain, 2, fmt.Sprintf("%s × %s, first at %.1fs   %s", grouped(c.Count), c.Kind, c.First, c.Reason))
	}
}

// table lines up columns under a heading row.
func (s *screen) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(mapped(row, escape.Line), "\t"))
	}
	_ = columns.Flush() // it writes to memory
	s.gap()
	st := dim
	for line := range strings.Lines(text.String()) {
		cells := strings.TrimLeft(line, " ")
		s.line(st, 2+len(line)-len(cells), strings.TrimSpace(cells))
		st = plain
	}
}
