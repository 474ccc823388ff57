package harness

import (
	"context"
	"time"

	"github.com/conform/conform/internal/checks/derived/rules"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/outcome/results"
)

// Search says how a target is explored.
type Search struct {
	Selection Selection // of the models and the rules, and whether generated calls may write
	Duration  time.Duration
	Chaos     bool
	FailFast  bool
	Replay    *explore.Replay // if set, it is played in place of a search
}

// Exploration is what can be explored: the built-in suite's models, or else those that follow from the contract.
func (h *Harness) Exploration(selection Selection) explore.Spec {
	if h.BuiltIn != nil {
		return h.BuiltIn.Exploration(h.Config)
	}
	return h.withJobs(rules.Exploration(h.generating(selection)), selection)
}

// Explore searches the target, and describes the session. The replays are those of its failures, by their places among its checks.
func (s *Session) Explore(ctx context.Context, search Search) (run results.Run, replays map[int]*explore.Replay, err error) {
	options := explore.Options{Env: s.Env, Suite: s.Suite, Spec: s.Exploration(search.Selection), Duration: search.Duration, Chaos: search.Chaos, Only: search.Selection.Filter()}
	options.FailFast = search.FailFast
	var report explore.Report
	if search.Replay == nil {
		report = explore.Run(ctx, options)
	} else if report, err = search.Replay.Play(ctx, options); err != nil {
		return run, nil, err
	}
	s.Env.Close(ctx)
	s.sweepStrays(ctx)
	run = s.Record("explore")
	run.Checks, run.Exploration = report.Checks, report.Exploration
	for i := range run.Checks {
		run.Checks[i].Required = s.requires(run.Checks[i].ID)
	}
	run.Warnings = append(run.Warnings, report.Warnings...)
	switch noContact := s.noContact(); {
	case ctx.Err() != nil:
		run.Doubts = append(run.Doubts, "interrupted before the search had ended")
	case noContact != nil:
		run.Doubts = append(run.Doubts, noContact.Error())
	case s.Env.Silent():
		run.Gone = "the target stopped answering"
	case report.Exploration.Histories == 0 && !search.Selection.Partial() && search.Replay == nil && len(report.Replays) == 0:
		run.Doubts = append(run.Doubts, "no history was judged to its end; raise --duration or budget.runs")
	}
	return run, report.Replays, nil
}
