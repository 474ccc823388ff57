package load

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
)

// What is kept of the iterations that went wrong.
const (
	maxCauses   = 20
	maxEvidence = 5
	maxAlike    = 2 // of the violations with one cause
	maxWarnings = 20
)

// findings sorts what went wrong by cause, and keeps the first few violations whole.
type findings struct {
	counted  []results.Cause
	position map[string]int
	checks   []results.Check
	alike    map[string]int
	warnings []results.Note
	warned   map[string]bool
}

// particulars are the ids, ports and counts by which two reasons of one cause differ.
var particulars = regexp.MustCompile(`[\w-]*\d[\w-]*`)

func causeOf(r workload.Result) string {
	return fmt.Sprint(r.Kind, r.Step, r.Status, r.Evidence.Source, particulars.ReplaceAllString(r.Reason, ""))
}

func (f *findings) count(r workload.Result, at time.Duration) {
	key, reason := causeOf(r), r.Reason
	if r.Step != "" {
		reason = r.Step + ": " + reason
	}
	if _, known := f.position[key]; !known && len(f.counted) >= maxCauses {
		key, reason = string(r.Kind), "other reasons"
	}
	if _, known := f.position[key]; !known {
		if f.position == nil {
			f.position = map[string]int{}
		}
		f.position[key] = len(f.counted)
		f.counted = append(f.counted, results.Cause{Kind: string(r.Kind), Reason: reason, First: inSeconds(at)})
	}
	f.counted[f.position[key]].Count++
}

func (f *findings) causes() []results.Cause {
	causes := slices.Clone(f.counted)
	results.SortCauses(causes)
	return causes
}

func (f *findings) keep(r workload.Result, when string, number uint64) {
	if r.Kind != workload.Violation || len(f.checks) == maxEvidence {
		return
	}
	if f.alike == nil {
		f.alike = map[string]int{}
	}
	if key := causeOf(r); f.alike[key] < maxAlike {
		f.alike[key]++
		r.Evidence.ID = fmt.Sprintf("%s/%s-%d", r.Evidence.ID, when, number)
		f.checks = append(f.checks, r.Evidence)
	}
}

func (f *findings) warn(notes []results.Note) {
	for _, note := range notes {
		if key := particulars.ReplaceAllString(note.Reason, ""); !f.warned[key] && len(f.warnings) < maxWarnings {
			if f.warned == nil {
				f.warned = map[string]bool{}
			}
			f.warned[key], f.warnings = true, append(f.warnings, note)
		}
	}
}
