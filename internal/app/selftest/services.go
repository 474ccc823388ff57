package selftest

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockrest"
)

// ServicesName stands for the REST services, where a suite's name would.
const ServicesName = "rest"

// Services proves the rules that are inferred from a contract alone. Each service must pass as it is and in each of
// its legal variants, and fail a check of the right rule for each fault.
func Services(ctx context.Context, only func(string) bool) (report Report, err error) {
	dir, err := os.MkdirTemp("", "conform-selftest")
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	proven := map[string]bool{}
	var rules []string
	for _, service := range mockrest.Services() {
		t := serviceTester{service, dir}
		err := errors.Join(os.WriteFile(t.path(".yaml"), service.Contract, 0o600), os.WriteFile(t.path(".conform.yaml"), []byte(mockrest.Config), 0o600))
		if err != nil {
			return report, err
		}
		findings, tried, err := t.run(ctx, only)
		if err != nil {
			return report, err
		}
		report.Faults, rules = append(report.Faults, findings...), append(rules, tried...)
		for _, fault := range service.Faults {
			proven[fault.Rule] = true
		}
	}
	report.Unproven = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(rules))), func(rule string) bool {
		return proven[rule] || !strings.HasPrefix(rule, "inferred.")
	})
	return report, nil
}

type serviceTester struct {
	mockrest.Service
	dir string
}

func (t serviceTester) path(suffix string) string { return filepath.Join(t.dir, t.Name+suffix) }

// run gives what became of the service's faults, and the rules of its checks.
func (t serviceTester) run(ctx context.Context, only func(string) bool) (findings []Finding, rules []string, err error) {
	faults := slices.DeleteFunc(slices.Clone(t.Faults), func(f mockrest.Fault) bool { return only != nil && !only(t.Name+"/"+f.Name) && !only(f.Rule) })
	findings = make([]Finding, len(faults))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	legal := [][]string{nil}
	for _, variant := range t.Variants {
		if only == nil {
			legal = append(legal, []string{variant})
		}
	}
	for _, on := range legal {
		for _, rule := range []string{"*", "explore.model"} {
			group.Go(func() error {
				run, err := t.check(ctx, rule, time.Second, on...)
				for _, c := range run.Checks {
					if on == nil && rule == "*" {
						rules = append(rules, ruleOf(c.ID))
					}
					if c.Outcome == results.Fail || c.Outcome == results.Error {
						return fmt.Errorf("%s does not pass on %s with no fault %v, so a catch would show nothing: %s", c.ID, t.Name, on, c.Reason)
					}
				}
				return err
			})
		}
	}
	for i, fault := range faults {
		group.Go(func() error {
			run, err := t.check(ctx, fault.Rule, searchTime, fault.Name)
			findings[i] = Finding{Name: t.Name + "/" + fault.Name, Rule: fault.Rule}
			for _, c := range run.Checks {
				if ruleOf(c.ID) == fault.Rule {
					findings[i].note(c.ID, check.Outcome{Check: c})
				}
			}
			return err
		})
	}
	return findings, rules, group.Wait()
}

// check starts the service, and runs the checks of a rule on it, or explores it for some time.
func (t serviceTester) check(ctx context.Context, rule string, searching time.Duration, on ...string) (run results.Run, err error) {
	server := httptest.NewServer(t.Handler(on...))
	defer server.Close()
	h, err := harness.Load(ctx, harness.Options{
		Spec: t.path(".yaml"), Config: t.path(".conform.yaml"), Target: server.URL, Seed: 1, LookupEnv: func(string) (string, bool) { return "", false },
	})
	if err != nil {
		return run, err
	}
	h.Config.Timeouts.Settle = mockSettle
	session, err := h.Start(ctx)
	if err != nil {
		return run, err
	}
	defer func() { err = errors.Join(err, session.Close(ctx)) }()
	selection := harness.Selection{Writes: true, Only: []string{rule}}
	switch rule {
	case "explore.model":
		run, _, err = session.Explore(ctx, harness.Search{Selection: selection, Duration: searching})
		return run, err
	case "shape": // which judges the replies that other checks bring about
		selection.Only = append(selection.Only, "inferred.states")
	}
	checks, err := h.Plan(selection)
	if err != nil {
		return run, err
	}
	return session.Run(ctx, check.Plan{Checks: checks, Again: func(...string) string { return "" }})
}
