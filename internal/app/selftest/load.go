package selftest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/load"
)

// A load fault must show within ten seconds at 40 iterations a second. Two make a mock with no fault busy.
const loadRate, loadSeconds, controlSeconds = 40, 10, 2

// exposeUnderLoad runs the fault's scenario until it finds a violation.
func (t *tester) exposeUnderLoad(ctx context.Context, fault builtin.Fault) (Finding, error) {
	options := builtin.MockOptions{Profile: fault.Profile}
	control, err := t.underLoad(ctx, fault.Scenario, options, controlSeconds)
	if err != nil {
		return Finding{}, err
	}
	control.Load.Situations = nil // on a busy machine none may come about, and the control is only for false alarms
	if faults, doubts := control.Load.Judge(); len(faults)+len(doubts) > 0 {
		return Finding{}, fmt.Errorf("%s does not pass on the mock with no fault, so a catch would show nothing: %s",
			fault.Scenario, strings.Join(append(faults, doubts...), "; "))
	}
	options.Faults = []string{fault.Name}
	report, err := t.underLoad(ctx, fault.Scenario, options, loadSeconds)
	if err != nil || len(report.Checks) == 0 {
		return Finding{Reason: "load " + fault.Scenario + " found no violation"}, err
	}
	return Finding{CaughtBy: "load " + fault.Scenario, Reason: report.Checks[0].Reason}, nil
}

func (t *tester) underLoad(ctx context.Context, scenario string, mock builtin.MockOptions, seconds float64) (report load.Report, err error) {
	options := t.harness.Options
	options.MockOptions = mock
	h, err := harness.Load(ctx, options)
	if err != nil {
		return report, err
	}
	job, err := h.Job(scenario)
	if err != nil {
		return report, err
	}
	session, err := h.Start(ctx)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, session.Close(context.WithoutCancel(ctx))) }()
	test, err := session.Test(ctx, job, results.Plan{Rate: loadRate, Duration: seconds, MaxInFlight: loadRate * loadSeconds}, client.Spread{})
	if err != nil {
		return report, err
	}
	loading, caught := context.WithCancel(ctx)
	defer caught()
	test.Progress = func(_ results.Second, total results.Counts) {
		if total.Violations > 0 {
			caught()
		}
	}
	return test.Run(loading)
}
