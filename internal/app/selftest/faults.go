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
const faultsAtOnce, checksAtOnce, searchesAtOnce = 8, 16, 2

func (t *tester) faults(ctx context.Context) ([]Finding, error) {
	faults := slices.DeleteFunc(slices.Clone(t.Suite.Faults), func(f builtin.Fault) bool {
		return t.Only != nil && !t.Only(f.Name) && !t.Only(f.Rule)
	})
	findings := make([]Finding, len(faults))
	if slices.ContainsFunc(faults, needsSearch) {
		if err := t.controlSearch(ctx); err != nil {
			return nil, err
		}
	}
	// Load and searches come afterwards, so that they cannot slow the mocks that are held to deadlines.
	for _, kind := range []struct {
		has    func(builtin.Fault) bool
		expose func(context.Context, builtin.Fault) (Finding, error)
		atOnce int
	}{
		{func(f builtin.Fault) bool { return !f.UnderLoad && !needsSearch(f) }, t.expose, faultsAtOnce},
		{func(f builtin.Fault) bool { return f.UnderLoad }, t.exposeUnderLoad, faultsAtOnce},
		{needsSearch, t.exposeBySearch, searchesAtOnce},
	} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(kind.atOnce)
		for i, fault := range faults {
			if !kind.has(fault) {
				continue
			}
			group.Go(func() (err error) {
				findings[i], err = kind.expose(ctx, fault)
				findings[i].Name, findings[i].Rule = fault.Name, fault.Rule
				if err != nil {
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
	return t.try(ctx, fault, checks, func(v exchange.Violation) bool { return ruleOf(check.Answerable(v)) != fault.Rule })
}

// try runs checks on a mock with the fault. A violation fails the check that meets it, unless elsewhere says not.
func (t *tester) try(ctx context.Context, fault builtin.Fault, checks []*check.Check, elsewhere func(exchange.Violation) bool) (Finding, error) {
	var finding Finding
	err := t.withMock(ctx, t.mockFor(fault), func(env *check.Env) error {
		var group errgroup.Group
		var mu sync.Mutex
		group.SetLimit(checksAtOnce)
		if slices.ContainsFunc(checks, func(c *check.Check) bool { return c.Alone }) {
			group.SetLimit(1)
		}
		for _, c := range checks {
			group.Go(func() error {
				out := env.Try(ctx, c, check.Attempt{Elsewhere: elsewhere})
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

func (t *tester) mockFor(fault builtin.Fault) builtin.MockOptions {
	options := builtin.MockOptions{Profile: fault.Profile, Faults: []string{fault.Name}}
	if slices.ContainsFunc(t.checks, func(c *check.Check) bool { return c.Slow && ruleOf(c.ID) == fault.Rule }) {
		options.TimeScale = builtin.QuickClock
	}
	if strings.HasSuffix(fault.Rule, ".replicas") {
		options.Replicas = 2
	}
	return options
}
