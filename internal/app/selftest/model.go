package selftest

import (
	"context"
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
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

// ModelName stands for the rules of the scripted model, where a suite's name would.
const ModelName = "model"

// modelMockRun is above the time for which the mock lets its model be silent.
const modelMockRun = 5 * time.Second

// Model proves the model's rules on the job mock, with the scripted model doing its work. The mock must pass as it is
// and in each set of legal variants, and each check must fail for a fault.
func Model(ctx context.Context, only func(string) bool) (report Report, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	for _, on := range append([][]string{nil}, mockjob.ModelVariants()...) {
		if only == nil {
			group.Go(func() error { return legalModelMockPasses(ctx, on) })
		}
	}
	faults := slices.DeleteFunc(mockjob.ModelFaults(), func(f mockjob.Fault) bool {
		return only != nil && !only(f.Name) && !only(f.Check) && !only(ruleOf(f.Check))
	})
	report.Faults = make([]Finding, len(faults))
	for i, fault := range faults {
		group.Go(func() error {
			run, err := checkModelMock(ctx, fault.Check, fault.Name)
			report.Faults[i] = Finding{Name: fault.Name, Rule: fault.Check}
			for _, c := range run.Checks {
				report.Faults[i].note(c.ID, check.Outcome{Check: c})
			}
			return err
		})
	}
	report.Unproven = slices.DeleteFunc(modelChecks(), func(id string) bool { return len(modelFaultsOf(id)) > 0 })
	return report, group.Wait()
}

func modelChecks() (ids []string) {
	for _, rule := range modelrules.All(nil, config.Default()) {
		for _, c := range rule.Cases {
			ids = append(ids, rule.ID+"/"+c.Name)
		}
	}
	return ids
}

func modelFaultsOf(id string) (names []string) {
	for _, fault := range mockjob.ModelFaults() {
		if fault.Check == id {
			names = append(names, fault.Name)
		}
	}
	return names
}

func legalModelMockPasses(ctx context.Context, on []string) error {
	run, err := checkModelMock(ctx, "model.*", on...)
	for _, c := range run.Checks {
		if c.Outcome != results.Pass && (c.Outcome != results.Skip || on == nil) {
			return fmt.Errorf("%s does not pass on the mock with no fault (%s), so a catch would show nothing: %s", c.ID, strings.Join(on, ", "), c.Reason)
		}
	}
	return err
}

// RecordModel measures how many jobs each check starts on the mock, and notes the faults that are named for it.
func RecordModel(ctx context.Context) (cost.Record, error) {
	var mu sync.Mutex
	record := cost.Record{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(faultsAtOnce)
	for _, id := range modelChecks() {
		group.Go(func() error {
			run, err := checkModelMock(ctx, id)
			mu.Lock()
			defer mu.Unlock()
			record[id] = cost.Check{ID: id, Runs: run.RunsStarted - 1, Faults: modelFaultsOf(id)} // one job is shared by all
			return err
		})
	}
	return record, group.Wait()
}

func checkModelMock(ctx context.Context, what string, on ...string) (run results.Run, err error) {
	mock := mockjob.New(on...)
	server := httptest.NewServer(mock)
	defer server.Close()
	defer mock.Close()
	err = onService(ctx, server.URL, mockjob.Contract, mockjob.ModelConfig(on...), func(session *harness.Session) (err error) {
		mock.UseModel(session.Model.URL)
		session.Config.Timeouts.Run = modelMockRun
		run, err = runOrExplore(ctx, session, harness.Selection{Only: []string{what}}, 0)
		return err
	})
	return run, err
}
