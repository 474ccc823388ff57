package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

// Flake says why a check that fails now and then is put up with, and to which day, in UTC.
type Flake struct {
	Reason string `json:"reason"`
	Until  string `json:"until"`
}

func (b *Baseline) checkFlakes() error {
	for _, id := range slices.Sorted(maps.Keys(b.Flaky)) {
		flake := b.Flaky[id]
		if _, err := time.Parse(time.DateOnly, flake.Until); err != nil || strings.TrimSpace(flake.Reason) == "" {
			return fmt.Errorf(`the flaky check %s needs a reason and an end date; write {"reason": "why", "until": "YYYY-MM-DD"}`, id)
		}
	}
	return nil
}

// isFlaky reports whether the check's entry still holds on the day of the run.
func (b *Baseline) isFlaky(run *results.Run, id string) bool {
	flake, listed := b.Flaky[id]
	return listed && run.Started.UTC().Format(time.DateOnly) <= flake.Until
}

// excuseFlake marks the failure of a flaky check as known. Past its date it says why that was not done.
func (b *Baseline) excuseFlake(run *results.Run, check *results.Check) {
	switch flake, listed := b.Flaky[check.ID]; {
	case !listed:
	case !b.isFlaky(run, check.ID):
		run.Warnings = append(run.Warnings, results.Note{
			ID: check.ID, Reason: "the baseline put up with this flaky check until " + flake.Until + `; take it out of "flaky", or give it a later date`,
		})
	case check.Outcome == results.Fail:
		check.Outcome, check.KnownReason = results.Known, "flaky until "+flake.Until+": "+flake.Reason
	}
}
