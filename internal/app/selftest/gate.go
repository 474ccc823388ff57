package selftest

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
)

// Gate tries the checks that fit in maxRuns on each fault that one run of the checks can show. As in a real run, a
// failure of any of them is a catch.
func Gate(ctx context.Context, suite builtin.Suite, maxRuns int) (findings []Finding, runs int, err error) {
	t, err := newTester(ctx, Options{Suite: suite})
	if err != nil {
		return nil, 0, err
	}
	if t.checks, err = t.harness.Plan(harness.Selection{}); err != nil {
		return nil, 0, err
	}
	runs = t.harness.Afford(t.checks, maxRuns).Runs
	if err := t.control(ctx); err != nil {
		return nil, 0, err
	}
	faults := sequential(suite.Faults)
	findings = make([]Finding, len(faults))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(gatesAtOnce)
	for i, fault := range faults {
		group.Go(func() (err error) {
			if findings[i], err = t.expose(ctx, fault); err == nil && findings[i].CaughtBy == "" {
				findings[i], err = t.exposeToAll(ctx, fault)
			}
			findings[i].Name, findings[i].Rule = fault.Name, fault.Rule
			return cmp.Or(err, context.Cause(ctx))
		})
	}
	return findings, runs, group.Wait()
}

const gatesAtOnce = 3

// sequential are the faults that need neither load nor a search.
func sequential(faults []builtin.Fault) []builtin.Fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f builtin.Fault) bool { return f.UnderLoad || needsSearch(f) })
}

func (t *tester) exposeToAll(ctx context.Context, fault builtin.Fault) (finding Finding, err error) {
	err = t.withMock(ctx, t.mockFor(fault), func(env *check.Env) error {
		checks, _ := env.Run(ctx, check.Plan{Checks: t.checks, Again: func(...string) string { return "" }})
		for _, c := range checks {
			finding.note(c.ID, check.Outcome{Check: c})
		}
		return nil
	})
	finding.Reason = cmp.Or(finding.Reason, "no check that fits failed")
	return finding, err
}
