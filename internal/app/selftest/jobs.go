package selftest

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/cost"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/modelrules"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

// The names that stand, where a suite's would, for the rules of any job API and for those of the scripted model.
const (
	JobsName  = "job"
	ModelName = "model"
)

// JobRules are rules that are proved on the job mock.
type JobRules struct {
	rules    []rules.Rule
	faults   []mockjob.Fault
	variants [][]string
	// legal are the checks that the mock must pass, as it is and in each set of variants.
	legal []string
	// faultPer gives the part of a check's id that needs a fault of its own.
	faultPer func(id string) string
	// sharedJobs is how many of a check's jobs are shared with the other checks.
	sharedJobs int
	check      func(ctx context.Context, what string, on ...string) (results.Run, error)
}

// Jobs are the rules of any job API.
func Jobs() JobRules {
	return JobRules{
		rules: rules.All(), faults: mockjob.Faults(), variants: mockjob.Variants(),
		legal: []string{"job.*", "explore.model"}, faultPer: ruleOf, check: checkJobMock,
	}
}

// Model are the rules of the scripted model, which then does the mock's work.
func Model() JobRules {
	return JobRules{
		rules: modelrules.All(nil, config.Default()), faults: mockjob.ModelFaults(), variants: mockjob.ModelVariants(),
		legal: []string{"model.*"}, faultPer: func(id string) string { return id }, sharedJobs: 1, check: checkModelMock,
	}
}

// Prove demands that every legal mock passes, and that each fault fails the check that is named for it.
func (r JobRules) Prove(ctx context.Context, only func(string) bool) (report Report, err error) {
	if only == nil {
		if err := r.legalMocksPass(ctx); err != nil {
			return report, err
		}
	}
	faults := slices.DeleteFunc(slices.Clone(r.faults), func(f mockjob.Fault) bool {
		return only != nil && !slices.ContainsFunc([]string{f.Name, f.Check, ruleOf(f.Check)}, only)
	})
	report.Faults = make([]Finding, len(faults))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	for i, fault := range faults {
		group.Go(func() error {
			run, err := r.check(ctx, fault.Check, fault.Name)
			report.Faults[i] = Finding{Name: fault.Name, Rule: fault.Check}
			for _, c := range run.Checks {
				report.Faults[i].note(c.ID, check.Outcome{Check: c})
			}
			return err
		})
	}
	for _, id := range r.ids() {
		if !slices.ContainsFunc(r.faults, func(f mockjob.Fault) bool { return r.faultPer(f.Check) == r.faultPer(id) }) {
			report.Unproven = append(report.Unproven, r.faultPer(id))
		}
	}
	report.Unproven = slices.Compact(report.Unproven)
	return report, group.Wait()
}

func (r JobRules) ids() (ids []string) {
	for _, rule := range r.rules {
		for _, c := range rule.Cases {
			ids = append(ids, rule.ID+"/"+c.Name)
		}
	}
	return ids
}

func (r JobRules) legalMocksPass(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, on := range append([][]string{nil}, r.variants...) {
		group.Go(func() error {
			for _, what := range r.legal {
				run, err := r.check(ctx, what, on...)
				if err != nil {
					return err
				}
				for _, c := range run.Checks {
					if c.Outcome != results.Pass && (c.Outcome != results.Skip || on == nil) {
						return fmt.Errorf("%s does not pass on the mock with no fault (%s), so a catch would show nothing: %s", c.ID, strings.Join(on, ", "), c.Reason)
					}
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Record measures how many jobs each check starts on the mock, and notes the faults that are named for it.
func (r JobRules) Record(ctx context.Context) (cost.Record, error) {
	var mu sync.Mutex
	record := cost.Record{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	for _, id := range r.ids() {
		group.Go(func() error {
			run, err := r.check(ctx, id)
			measured := cost.Check{ID: id, Runs: run.RunsStarted - r.sharedJobs}
			for _, fault := range r.faults {
				if fault.Check == id {
					measured.Faults = append(measured.Faults, fault.Name)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			record[id] = measured
			return err
		})
	}
	return record, group.Wait()
}

// onJobMock starts the mock with some faults or variants on, and a session on it.
func onJobMock(ctx context.Context, config string, on []string, use func(*mockjob.Server, *harness.Session) error) (left int, err error) {
	mock := mockjob.New(on...)
	server := httptest.NewServer(mock)
	defer server.Close()
	defer mock.Close()
	err = onService(ctx, server.URL, mockjob.Contract, config, func(session *harness.Session) error { return use(mock, session) })
	return mock.Left(), err
}

func checkJobMock(ctx context.Context, what string, on ...string) (run results.Run, err error) {
	left, err := onJobMock(ctx, mockjob.Config(on...), on, func(_ *mockjob.Server, session *harness.Session) (err error) {
		session.Config.Timeouts.Run, session.Config.Timeouts.Idle = 3*mockSettle, time.Second
		run, err = runOrExplore(ctx, session, harness.Selection{Only: []string{what}}, 2*time.Second)
		return err
	})
	if err == nil && left > 0 && len(on) == 0 {
		err = errors.New("the checks left something on the mock")
	}
	return run, err
}

// modelMockRun is above the time for which the mock lets its model be silent.
const modelMockRun = 5 * time.Second

func checkModelMock(ctx context.Context, what string, on ...string) (run results.Run, err error) {
	_, err = onJobMock(ctx, mockjob.ModelConfig(on...), on, func(mock *mockjob.Server, session *harness.Session) (err error) {
		mock.UseModel(session.Model.URL)
		session.Config.Timeouts.Run = modelMockRun
		run, err = runOrExplore(ctx, session, harness.Selection{Only: []string{what}}, 0)
		return err
	})
	return run, err
}
