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
	proven := map[string]bool{}
	var rules []string
	for _, service := range mockrest.Services() {
		findings, tried, err := serviceTester{service}.run(ctx, only)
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

type serviceTester struct{ mockrest.Service }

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
	selection := harness.Selection{Writes: true, Only: []string{rule}}
	if rule == "shape" { // which judges the replies that other checks bring about
		selection.Only = append(selection.Only, "inferred.states")
	}
	err = onService(ctx, server.URL, t.Contract, mockrest.Config, func(session *harness.Session) (err error) {
		run, err = runOrExplore(ctx, session, selection, searching)
		return err
	})
	return run, err
}

// onService calls use with a session on a service that is given as a user would give it: by a contract and a config.
func onService(ctx context.Context, url string, contract []byte, config string, use func(*harness.Session) error) (err error) {
	dir, err := os.MkdirTemp("", "conform-selftest")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	options := harness.Options{
		Spec: filepath.Join(dir, "openapi.yaml"), Config: filepath.Join(dir, "conform.yaml"), Target: url, Seed: 1,
		LookupEnv: func(string) (string, bool) { return "", false },
	}
	if err := errors.Join(os.WriteFile(options.Spec, contract, 0o600), os.WriteFile(options.Config, []byte(config), 0o600)); err != nil {
		return err
	}
	h, err := harness.Load(ctx, options)
	if err != nil {
		return err
	}
	h.Config.Timeouts.Settle = mockSettle
	session, err := h.Start(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(session), session.Close(ctx))
}

// runOrExplore runs the selected checks or, for explore.model, searches for some time.
func runOrExplore(ctx context.Context, session *harness.Session, selection harness.Selection, searching time.Duration) (run results.Run, err error) {
	if selection.Only[0] == "explore.model" {
		run, _, err = session.Explore(ctx, harness.Search{Selection: selection, Duration: searching})
		return run, err
	}
	checks, err := session.Plan(selection)
	if err != nil {
		return run, err
	}
	return session.Run(ctx, check.Plan{Checks: checks, Again: func(...string) string { return "" }})
}
