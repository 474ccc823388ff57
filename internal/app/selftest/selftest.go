// Package selftest proves that checks can fail: it breaks a suite's mock one way at a time, and demands a failure.
package selftest

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// Finding is what became of one fault or mutation.
type Finding struct {
	Name, Rule   string
	CaughtBy     string // the check's id, or "" if it survived
	Warning      bool   // the operation is a draft, so that is the most it can get
	Reason       string
	FailedChecks []string // all that a fault made fail
}

// Report is the outcome of a selftest.
type Report struct {
	Faults, Mutations []Finding
	// Unproven lists the rules that have no fault.
	Unproven []string
	// NeverFailed lists the checks that no fault or mutation made fail.
	NeverFailed []string
	// Inapplicable counts the mutations of places that the mock never sends.
	Inapplicable int
}

// Survivors are the faults and mutations that no check caught.
func (r Report) Survivors() []Finding {
	return slices.DeleteFunc(slices.Concat(r.Faults, r.Mutations), func(f Finding) bool { return f.CaughtBy != "" })
}

// Options say what is tested.
type Options struct {
	Suite builtin.Suite
	// Only, if set, chooses faults by name or rule, and leaves out the mutations.
	Only func(string) bool
}

type tester struct {
	Options
	harness *harness.Harness
	checks  []*check.Check
}

// mockSettle is short, since a mock answers in milliseconds, and a fault that withholds something costs a whole deadline.
const mockSettle = 1500 * time.Millisecond

func newTester(ctx context.Context, o Options) (*tester, error) {
	h, err := harness.Load(ctx, harness.Options{
		NoConfig: true, Suites: []string{o.Suite.Name}, Mock: "process", Seed: 1, LookupEnv: func(string) (string, bool) { return "", false },
	})
	if err != nil {
		return nil, err
	}
	h.Config.Timeouts.Settle, h.Config.Timeouts.Run = mockSettle, 2*time.Second
	t := &tester{Options: o, harness: h}
	t.checks, err = h.Plan(harness.Selection{Slow: true})
	return t, err
}

// Run tests the suite. An error means that it could not: the mock with no fault must pass, or a catch shows nothing.
func Run(ctx context.Context, o Options) (Report, error) {
	t, err := newTester(ctx, o)
	if err != nil {
		return Report{}, err
	}
	var report Report
	if err := t.control(ctx); err != nil {
		return report, err
	}
	if report.Faults, err = t.faults(ctx); err != nil {
		return report, err
	}
	clients, unproven, err := t.clientFaults(ctx)
	report.Faults, report.Unproven = append(report.Faults, clients...), append(report.Unproven, unproven...)
	if err != nil || o.Only != nil {
		return report, err
	}
	for _, c := range t.checks {
		rule := ruleOf(c.ID)
		if !slices.ContainsFunc(o.Suite.Faults, func(f builtin.Fault) bool { return f.Rule == rule }) && !slices.Contains(report.Unproven, rule) {
			report.Unproven = append(report.Unproven, rule)
		}
	}
	report.Mutations, report.Inapplicable, err = t.mutations(ctx)
	failed := map[string]bool{}
	for _, f := range slices.Concat(report.Faults, report.Mutations) {
		for _, id := range f.FailedChecks {
			failed[id] = true
		}
	}
	for _, c := range t.checks {
		if !failed[c.ID] {
			report.NeverFailed = append(report.NeverFailed, c.ID)
		}
	}
	return report, err
}

func ruleOf(id string) string {
	rule, _, _ := strings.Cut(id, "/")
	return rule
}

// withMock starts a mock, and calls use with an environment on it.
func (t *tester) withMock(ctx context.Context, options builtin.MockOptions, use func(*check.Env) error) error {
	served, err := t.Suite.Serve(ctx, "127.0.0.1:0", options)
	if err != nil {
		return err
	}
	defer served.Close()
	base, err := url.Parse(served.URL)
	if err != nil {
		return err
	}
	h, config := *t.harness, *t.harness.Config
	config.Target.Replicas, h.Config = max(options.Replicas, 1), &config
	if options.TimeScale == 0 { // no fault of time is on, so a wait would show nothing
		config.Timeouts.Idle = 100 * time.Millisecond
	}
	env, err := h.NewEnv(base)
	if err != nil {
		return err
	}
	env.Clock, env.Impatient = options.TimeScale, true
	if _, err := h.Preflight(ctx, env); err != nil {
		return err
	}
	return use(env)
}

func (t *tester) control(ctx context.Context) error {
	for _, profile := range t.Suite.Profiles {
		err := t.withMock(ctx, builtin.MockOptions{Profile: profile, TimeScale: builtin.QuickClock}, func(env *check.Env) error {
			checks, warnings := env.Run(ctx, check.Plan{Checks: t.checks, Again: func(...string) string { return "" }})
			for _, c := range checks {
				if c.Outcome == results.Fail || c.Outcome == results.Error {
					return fmt.Errorf("%s does not pass on the mock with no fault (profile %s), so a catch would show nothing: %s", c.ID, profile, c.Reason)
				}
			}
			if len(warnings) > 0 {
				return fmt.Errorf("%s warns on the mock with no fault (profile %s): %s", warnings[0].ID, profile, warnings[0].Reason)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
