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
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

// JobsName stands for the rules of any job API, where a suite's name would.
const JobsName = "job"

// Jobs proves the rules of any job API. The mock must pass as it is and in each set of legal variants, by its checks
// and under a search, and each fault must fail the check that is named for it.
func Jobs(ctx context.Context, only func(string) bool) (report Report, err error) {
	if only == nil {
		if err := legalJobMocksPass(ctx); err != nil {
			return report, err
		}
	}
	faults := slices.DeleteFunc(mockjob.Faults(), func(f mockjob.Fault) bool {
		return only != nil && !only(f.Name) && !only(f.Check) && !only(ruleOf(f.Check))
	})
	report.Faults = make([]Finding, len(faults))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	for i, fault := range faults {
		group.Go(func() error {
			run, err := checkJobMock(ctx, fault.Check, fault.Name)
			report.Faults[i] = Finding{Name: fault.Name, Rule: fault.Check}
			for _, c := range run.Checks {
				report.Faults[i].note(c.ID, check.Outcome{Check: c})
			}
			return err
		})
	}
	for _, rule := range rules.All() {
		if !slices.ContainsFunc(mockjob.Faults(), func(f mockjob.Fault) bool { return ruleOf(f.Check) == rule.ID }) {
			report.Unproven = append(report.Unproven, rule.ID)
		}
	}
	return report, group.Wait()
}

func legalJobMocksPass(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, on := range append([][]string{nil}, mockjob.Variants()...) {
		group.Go(func() error {
			for _, what := range []string{"job.*", "explore.model"} {
				run, err := checkJobMock(ctx, what, on...)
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

// RecordJobs measures how many jobs each check starts on the mock, and notes the faults that are named for it.
func RecordJobs(ctx context.Context) (cost.Record, error) {
	var mu sync.Mutex
	record := cost.Record{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	for _, rule := range rules.All() {
		for _, c := range rule.Cases {
			group.Go(func() error {
				measured := cost.Check{ID: rule.ID + "/" + c.Name}
				run, err := checkJobMock(ctx, measured.ID)
				measured.Runs = run.RunsStarted
				for _, fault := range mockjob.Faults() {
					if fault.Check == measured.ID {
						measured.Faults = append(measured.Faults, fault.Name)
					}
				}
				mu.Lock()
				defer mu.Unlock()
				record[measured.ID] = measured
				return err
			})
		}
	}
	return record, group.Wait()
}

func checkJobMock(ctx context.Context, what string, on ...string) (run results.Run, err error) {
	mock := mockjob.New(on...)
	server := httptest.NewServer(mock)
	defer server.Close()
	defer mock.Close()
	err = onService(ctx, server.URL, mockjob.Contract, mockjob.Config(on...), func(session *harness.Session) (err error) {
		session.Config.Timeouts.Run = 3 * mockSettle
		run, err = runOrExplore(ctx, session, harness.Selection{Only: []string{what}}, 2*time.Second)
		return err
	})
	if left := mock.Left(); err == nil && left > 0 && len(on) == 0 {
		err = errors.New("the checks left something on the mock")
	}
	return run, err
}
