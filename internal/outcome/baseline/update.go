package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
)

// Update records the run in the file at path, which need not exist. The reasons in the file survive,
// and so does whatever lies outside the selection; selected and partial are as for Apply.
func Update(path string, run *results.Run, selected func(id string) bool, partial bool) error {
	if doubts := doubtsOf(*run); len(doubts) > 0 {
		return fmt.Errorf("the baseline was not updated, since the run left things undecided: %s; mend that and run again", strings.Join(doubts, "; "))
	}
	old, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		old, err = &Baseline{}, nil
	}
	if err != nil {
		return err
	}

	b := &Baseline{Format: Format, Known: map[string]string{}, Violations: map[string][]string{}, ByLuck: map[string]string{}, Flaky: old.Flaky}
	b.Seen, b.Drift = pairsSeen(run), driftOf(run)
	maps.Copy(b.Violations, old.Violations)
	maps.DeleteFunc(b.Violations, func(id string, _ []string) bool { return selected(id) || !old.knows(id) })
	maps.Copy(b.ByLuck, old.ByLuck)
	maps.Copy(b.Known, old.Known)
	maps.DeleteFunc(b.Known, func(id, _ string) bool { return selected(id) })
	b.Passed = slices.DeleteFunc(old.Passed, selected)
	for _, check := range run.Checks {
		if b.isFlaky(run, check.ID) && check.Outcome != results.Skip { // one run says nothing of it
			check.Outcome = results.Pass
		}
		switch check.Outcome {
		case results.Pass:
			if selected(check.ID) {
				b.Passed = append(b.Passed, check.ID)
			}
		case results.Fail, results.Known:
			// One that was not selected has met only some of its operation's replies, and so adds to its entry.
			b.Known[check.ID], b.Violations[check.ID] = old.Known[check.ID], sorted(slices.Concat(b.Violations[check.ID], check.Signatures()))
			b.Passed = without(b.Passed, []string{check.ID})
		}
	}
	if partial {
		b.Seen, b.Drift = append(b.Seen, old.Seen...), append(b.Drift, old.Drift...)
	}
	b.Seen = slices.DeleteFunc(b.Seen, func(pair string) bool {
		_, lucky := b.ByLuck[pair]
		return lucky
	})
	return b.write(path)
}

// doubtsOf says why the run would have no verdict even if its failures were all known.
func doubtsOf(run results.Run) []string {
	run.Faults, run.Strict, run.Checks = nil, false, slices.Clone(run.Checks)
	for i := range run.Checks {
		if run.Checks[i].Outcome == results.Fail {
			run.Checks[i].Outcome = results.Known
		}
	}
	_, doubts := run.Judge()
	return doubts
}
