package selftest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Most of a fault's time is spent waiting, so more are tried at once than there are cores.
const faultsAtOnce, checksAtOnce = 8, 16

func (t *tester) faults(ctx context.Context) ([]Finding, error) {
	faults := slices.DeleteFunc(slices.Clone(t.Suite.Faults), func(f builtin.Fault) bool {
		return t.Only != nil && !t.Only(f.Name) && !t.Only(f.Rule)
	})
	findings := make([]Finding, len(faults))
	// Load comes afterwards, so that it cannot slow the mocks that are held to deadlines.
	for _, underLoad := range []bool{false, true} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(faultsAtOnce)
		for i, fault := range faults {
			if fault.UnderLoad != underLoad {
				continue
			}
			group.Go(func() (err error) {
				if underLoad {
					findings[i], err = t.exposeUnderLoad(ctx, fault)
				} else {
					findings[i], err = t.expose(ctx, fault)
				}
				if findings[i].Name, findings[i].Rule = fault.Name, fault.Rule; err != nil {
					return fmt.Errorf("fault %s: %w", fault.Name, err)
				}
				return context.Cause(ctx)
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// expose runs the checks of the fault's own rule. Only what a check asserts itself counts, not a broken schema
// that it happens to meet.
func (t *tester) expose(ctx context.Context, fault builtin.Fault) (Finding, error) {
	checks := slices.DeleteFunc(slices.Clone(t.checks), func(c *check.Check) bool { return ruleOf(c.ID) != fault.Rule })
	options := builtin.MockOptions{Profile: fault.Profile, Faults: []string{fault.Name}}
	if slices.ContainsFunc(checks, func(c *check.Check) bool { return c.Slow }) {
		options.TimeScale = slowClock
	}
	if strings.HasSuffix(fault.Rule, ".replicas") {
		options.Replicas = 2
	}
	var finding Finding
	err := t.withMock(ctx, options, func(env *check.Env) error {
		var group errgroup.Group
		var mu sync.Mutex
		group.SetLimit(checksAtOnce)
		if slices.ContainsFunc(checks, func(c *check.Check) bool { return c.Alone }) {
			group.SetLimit(1)
		}
		for _, c := range checks {
			group.Go(func() error {
				out := env.Try(ctx, c, check.Attempt{Elsewhere: func(v exchange.Violation) bool { return ruleOf(check.Answerable(v)) != fault.Rule }})
				mu.Lock()
				defer mu.Unlock()
				finding.note(c.ID, out)
				return nil
			})
		}
		return group.Wait()
	})
	return finding, err
}

func (f *Finding) note(id string, out check.Outcome) {
	switch {
	case out.Check.Outcome == results.Fail:
		f.FailedChecks = append(f.FailedChecks, id)
		if f.CaughtBy == "" || f.Warning || id < f.CaughtBy {
			f.CaughtBy, f.Reason, f.Warning = id, out.Check.Reason, false
		}
	case out.DraftBroken:
		f.FailedChecks = append(f.FailedChecks, id)
		if f.CaughtBy == "" {
			f.CaughtBy, f.Reason, f.Warning = id, out.Warnings[0].Reason, true
		}
	case out.Check.Outcome == results.Error && f.CaughtBy == "":
		f.Reason = id + " was undecided: " + out.Check.Reason
	}
}
