package baseline

import (
	"fmt"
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
		if check.Outcome == results.Fail && b.knows(check.ID) {
			check.Outcome, check.KnownReason = results.Known, b.Known[check.ID]
		}
		now[check.ID] = *check
	}
	if len(run.Doubts) > 0 {
		return // what it lacks may only be what it never got to
	}

	var mended, gone, reasons []string
	skipped := map[string][]string{}
	for _, id := range b.listed() {
		switch check, ran := now[id]; {
		case !selected(id):
		case !ran:
			gone = append(gone, id)
		case check.Outcome == results.Pass && b.knows(id):
			mended = append(mended, id)
		case check.Outcome == results.Skip:
			if skipped[check.Reason] == nil {
				reasons = append(reasons, check.Reason)
			}
			skipped[check.Reason] = append(skipped[check.Reason], id)
		}
	}
	fault := func(names []string, what, fix string) {
		if len(names) > 0 {
			run.Faults = append(run.Faults, fmt.Sprintf("%s: %s; %s", what, strings.Join(names, ", "), fix))
		}
	}
	fault(mended, "known to fail in the baseline, but now passing", "run with --update-baseline, so that it stays mended")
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

// byTiming says whether a lost race or a busy moment can bring the pair's status about.
// No guard is lost by sparing these: a check that demands one is in the baseline under its own id.
func byTiming(pair string) bool {
	status := pair[strings.LastIndex(pair, " ")+1:]
	return slices.Contains([]string{"408", "409", "423", "425", "429", "500", "502", "503", "504", "5XX"}, status)
}
