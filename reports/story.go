package reports

import (
	"fmt"
	"maps"
	"slices"

	"github.com/conform/conform/internal/outcome/results"
)

const markedNote = "The calls marked * cannot all be true together."

// storyLines reads "2. * alice: cancel run 1: 202 cancelling (at the same time as 1)".
func storyLines(story []results.Call) []string {
	var lines []string
	for i, call := range story {
		mark, overlap := " ", ""
		if call.Marked {
			mark = "*"
		}
		if at := slices.IndexFunc(story[:i], func(earlier results.Call) bool { return earlier.EndMS > call.StartMS }); at >= 0 {
			overlap = fmt.Sprintf(" (at the same time as %d)", at+1)
		}
		lines = append(lines, fmt.Sprintf("%d. %s %s%s", i+1, mark, joined(": ", call.Actor, call.Text), overlap))
	}
	if slices.ContainsFunc(story, func(call results.Call) bool { return call.Marked }) {
		lines = append(lines, markedNote)
	}
	return lines
}

// bar is a call on the timeline. Left and Width are percentages.
type bar struct {
	results.Call
	Number      int
	Left, Width float64
}

// timeline has a lane for each actor. Starts and ends are spaced evenly, in their order: on a true scale,
// a call of a millisecond would vanish beside a wait of a second.
func timeline(story []results.Call) []group[bar] {
	var moments []float64
	for _, call := range story {
		moments = append(moments, call.StartMS, call.EndMS)
	}
	slices.Sort(moments)
	moments = slices.Compact(moments)
	unit := 100 / float64(len(moments))
	bars := make([]bar, len(story))
	for i, call := range story {
		from, to := slices.Index(moments, call.StartMS), slices.Index(moments, call.EndMS)
		bars[i] = bar{call, i + 1, unit * float64(from), unit * (float64(max(to-from, 0)) + 0.8)}
	}
	return groupBy(bars, func(b bar) string { return b.Actor })
}

// Explored says how much a search covered. It holds no text from a server or a user.
func (d digest) Explored() string {
	e := d.Exploration
	if e == nil {
		return ""
	}
	histories := grouped(int64(e.Histories)) + " histories"
	if e.Histories == 1 {
		histories = "1 history"
	}
	text := joined(", ", histories, count(e.Calls, "call"),
		count(len(e.StatePairs), "(state, operation) pair"), count(len(e.RacePairs), "racing pair"), count(e.Restarts, "restart"))
	if e.Disruptions > 0 {
		text += ", " + count(e.Disruptions, "disrupted call")
	}
	return text
}

// Volumes reads "events 1,200" for each collection that a search grew.
func (d digest) Volumes() []string {
	if d.Exploration == nil {
		return nil
	}
	sizes := d.Exploration.Volumes
	return mapped(slices.Sorted(maps.Keys(sizes)), func(name string) string { return name + " " + grouped(int64(sizes[name])) })
}
