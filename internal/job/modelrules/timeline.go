package modelrules

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// timeline is what a check did as the client, beside what the model saw.
type timeline struct {
	trials  []*trial
	entries []entry
}

type entry struct {
	at   time.Time
	what string
}

func (l *timeline) note(what string) { l.entries = append(l.entries, entry{time.Now(), what}) }

// shownAtEachEnd is how many entries are kept from the start of a long timeline, and from its end.
const shownAtEachEnd = 6

func (l *timeline) describe() string {
	entries := slices.Clone(l.entries)
	for n, tr := range l.trials {
		for i, call := range tr.Main() {
			name := fmt.Sprint("model call ", i+1)
			if len(l.trials) > 1 {
				name += fmt.Sprint(" of prompt ", n+1)
			}
			end := entry{call.Ended, name + " " + call.Outcome}
			if call.Open() {
				end = entry{time.Now(), name + " still open"}
			}
			if call.Words > 0 {
				end.what += fmt.Sprintf(" after %d words", call.Words)
			}
			entries = append(entries, entry{call.Began, name}, end)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.at.Compare(b.at) })
	lines := make([]string, len(entries))
	for i, e := range entries {
		lines[i] = fmt.Sprintf("%.2fs %s", e.at.Sub(entries[0].at).Seconds(), e.what)
	}
	if len(lines) > 2*shownAtEachEnd {
		lines = slices.Replace(lines, shownAtEachEnd, len(lines)-shownAtEachEnd, "…")
	}
	return strings.Join(lines, "; ")
}
