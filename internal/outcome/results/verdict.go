package results

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ExitStatus is the process status that the verdict stands for.
func (v Verdict) ExitStatus() int {
	switch v {
	case Conforms:
		return 0
	case Violates:
		return 1
	default:
		return 2
	}
}

// Count is the number of checks with each outcome.
func Count(checks []Check) map[Outcome]int {
	counts := map[Outcome]int{}
	for _, check := range checks {
		counts[check.Outcome]++
	}
	return counts
}

// HasChecks says whether the run's verdict rests on its checks, so that it needs one that was decided.
func (r *Run) HasChecks() bool {
	return slices.Contains([]string{"run", "explore", "proxy", "verify"}, r.Command)
}

// Judge gives the run's verdict, and the reasons for any verdict but a pass.
func (r *Run) Judge() (Verdict, []string) {
	counts := Count(r.Checks)
	var faults, doubts []string
	if r.Load != nil {
		faults, doubts = r.Load.Judge()
	}
	doubts = slices.Concat(doubts, r.Doubts, r.unserved())
	// Under load the checks are samples of what the iterations showed, and those are already counted.
	if counts[Fail] > 0 && (r.Load == nil || r.Load.Violations == 0) {
		faults = append(faults, fmt.Sprintf("%d of %d checks failed", counts[Fail], len(r.Checks)))
	}
	if r.Strict && len(r.Warnings) > 0 {
		faults = append(faults, fmt.Sprintf("--strict fails on warnings, and there were %d", len(r.Warnings)))
	}
	faults = append(faults, r.Faults...)
	if len(r.Mended) > 0 {
		faults = append(faults, "known to fail in the baseline, but now passing: "+Some(r.Mended)+"; run with --update-baseline and commit the file, so that it stays mended")
	}
	if len(faults) > 0 {
		return Violates, append(faults, doubts...)
	}
	if counts[Error] > 0 {
		doubts = append(doubts, fmt.Sprintf("%d of %d checks could not be decided", counts[Error], len(r.Checks)))
	}
	doubts = append(doubts, r.requiredButSkipped()...)
	if len(doubts) == 0 && r.HasChecks() && counts[Pass]+counts[Known] == 0 {
		doubts = append(doubts, "nothing was checked: every check was skipped")
	}
	if len(doubts) > 0 {
		return Inconclusive, doubts
	}
	return Conforms, nil
}

// OnlyMended reports whether the run would pass but for a baseline that lists failures which are gone.
func (r *Run) OnlyMended() bool {
	updated := *r
	updated.Mended = nil
	verdict, _ := updated.Judge()
	return len(r.Mended) > 0 && verdict == Conforms
}

// requiredButSkipped gives a doubt for each reason.
func (r *Run) requiredButSkipped() (doubts []string) {
	skipped := map[string][]string{}
	for _, check := range r.Checks {
		if check.Required && check.Outcome == Skip {
			skipped[check.Reason] = append(skipped[check.Reason], check.ID)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		were := " is required but was skipped: "
		if len(skipped[reason]) > 1 {
			were = " are required but were skipped: "
		}
		doubts = append(doubts, Some(skipped[reason])+were+reason)
	}
	return doubts
}

// Some names the first few of a list, and counts the rest.
func Some(names []string) string {
	const most = 6
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// nextToNothing reports whether so small a part was served that a pass would say nothing of the target.
func nextToNothing(served, all int64) bool { return 10*served < all }

// unserved gives the doubts, for any command, of a target that was gone at the end or that answered with little but errors.
func (r *Run) unserved() (doubts []string) {
	if r.Gone != "" {
		doubts = append(doubts, r.Gone)
	}
	if r.Load == nil && nextToNothing(r.Replies-r.ServerErrors, r.Replies) {
		doubts = append(doubts, fmt.Sprintf("%d of %d replies were server errors, so next to nothing was tested; look at the target's log", r.ServerErrors, r.Replies))
	}
	return doubts
}
