package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
)

const ifIntended = "if that is intended, run with --update-baseline"

// Apply marks the listed failures as known, and adds a fault to the run for one that now passes and for lost coverage.
// selected says whether --only and --skip let a check run, and partial whether either was given.
func (b *Baseline) Apply(run *results.Run, selected func(id string) bool, partial bool) {
	now := map[string]results.Check{}
	for i := range run.Checks {
		check := &run.Checks[i]
		b.excuseFlake(run, check)
		if check.Outcome == results.Fail && b.knows(check.ID) {
			b.excuse(run, check)
		}
		now[check.ID] = *check
	}
	b.noteUnkeyed(run)
	if len(run.Doubts) > 0 {
		return // what it lacks may only be what it never got to
	}

	var gone, reasons []string
	skipped := map[string][]string{}
	for _, id := range b.listed() {
		switch check, ran := now[id]; {
		case !selected(id):
		case !ran:
			gone = append(gone, id)
		case check.Outcome == results.Pass && b.knows(id) && !b.isFlaky(run, id):
			run.Mended = append(run.Mended, id)
		case check.Outcome == results.Skip:
			if skipped[check.Reason] == nil {
				reasons = append(reasons, check.Reason)
			}
			skipped[check.Reason] = append(skipped[check.Reason], id)
		}
	}
	fault := func(names []string, what, fix string) {
		if len(names) > 0 {
			run.Faults = append(run.Faults, fmt.Sprintf("%s: %s; %s", what, results.Some(names), fix))
		}
	}
	for _, reason := range reasons {
		fault(skipped[reason], "lost coverage, in the baseline but now skipped ("+reason+")", ifIntended)
	}
	fault(gone, "lost coverage, in the baseline but no longer checked", ifIntended)

	// Only a whole run can be expected to see every pair, and a check that was not decided stopped short.
	if partial || results.Count(run.Checks)[results.Error] > 0 {
		return
	}
	var lost []string
	seen := pairsSeen(run)
	for _, pair := range sorted(b.Seen) {
		switch _, lucky := b.ByLuck[pair]; {
		case lucky || slices.Contains(seen, pair):
		case byTiming(pair):
			run.Notices = append(run.Notices, results.Note{
				ID: "drift/baseline", Reason: pair + " is in the baseline and was not seen; that status can hang on timing, so it fails nothing",
			})
		default:
			lost = append(lost, pair)
		}
	}
	fault(lost, "lost coverage, in the baseline but no longer seen", ifIntended+`; list a pair that comes and goes under "by_luck"`)
}

func pairsSeen(run *results.Run) []string {
	var pairs []string
	for _, row := range run.Coverage {
		if row.Seen > 0 {
			pairs = append(pairs, row.Operation+" "+row.Status)
		}
	}
	return pairs
}

// No guard is lost by sparing a pair that hangs on timing: a check that demands one is in the baseline under its own id.
func byTiming(pair string) bool { return results.ByTiming(pair[strings.LastIndex(pair, " ")+1:]) }

// Lists reports whether a check is known to fail by that very violation.
func (b *Baseline) Lists(id string, v results.Violation) bool {
	return b.knows(id) && slices.Contains(b.Violations[id], v.String())
}

// excuse marks a listed failure as known, unless the check now fails in a way that is not listed.
func (b *Baseline) excuse(run *results.Run, check *results.Check) {
	if listed, keyed := b.Violations[check.ID]; keyed {
		if fresh := without(check.Signatures(), listed); len(fresh) > 0 {
			run.Faults = append(run.Faults, fmt.Sprintf("%s is known to fail, but not in this way: %s", check.ID, strings.Join(fresh, "; ")))
			return
		}
	}
	check.Outcome, check.KnownReason = results.Known, b.Known[check.ID]
}

// noteUnkeyed tells of the known failures that have no violations listed, as in format 1.
func (b *Baseline) noteUnkeyed(run *results.Run) {
	if ids := without(sorted(slices.Collect(maps.Keys(b.Known))), slices.Collect(maps.Keys(b.Violations))); len(ids) > 0 {
		run.Notices = append(run.Notices, results.Note{
			ID: "drift/baseline",
			Reason: fmt.Sprintf("the baseline puts up with any failure of %s, so a new one there stays hidden; "+
				"run with --update-baseline to record how each fails", results.Some(ids)),
		})
	}
}

// FailOnDrift adds a fault to the run for the drift that the baseline does not list.
func (b *Baseline) FailOnDrift(run *results.Run) {
	if fresh := without(driftOf(run), b.Drift); len(fresh) > 0 {
		run.Faults = append(run.Faults, fmt.Sprintf("drift that the baseline does not list: %s; add it to the contract or, %s", strings.Join(fresh, "; "), ifIntended))
	}
}

func driftOf(run *results.Run) []string {
	var drift []string
	for _, note := range run.Notices {
		if note.Drift != "" {
			drift = append(drift, note.Drift)
		}
	}
	return sorted(drift)
}

func without(items, others []string) []string {
	return slices.DeleteFunc(items, func(item string) bool { return slices.Contains(others, item) })
}
