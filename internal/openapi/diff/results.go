package diff

import (
	"github.com/conform/conform/internal/outcome/results"
)

// Run gives the report as results, so that it can be merged into a release report.
func (r *Report) Run() results.Run {
	current := r.comparison.new
	run := results.Run{
		Command: "diff", Target: r.Old + " → " + r.New,
		Contract: r.New, ContractTitle: current.Title, ContractVersion: current.Version, ContractDigest: current.Digest,
	}
	for _, c := range r.Changes {
		at, text := results.Place{File: c.File, Line: c.Line}, c.where()+": "+c.Text
		outcome := map[Level]results.Outcome{Breaking: results.Fail, Accepted: results.Known}[c.Level]
		if outcome == "" {
			run.Notices = append(run.Notices, results.Note{ID: c.Rule, Reason: text, Source: at})
		} else {
			run.Checks = append(run.Checks, results.Check{ID: c.ID, Outcome: outcome, Reason: text, Source: at})
		}
	}
	return run
}
