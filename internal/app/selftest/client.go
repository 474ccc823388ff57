package selftest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/app/refclient"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/traffic/clientrules"
)

// clientDeadline ends a faulty client that waits for what will never come.
const clientDeadline = 30 * time.Second

// ProxyClient puts the reference client through a proxy that provokes it, before a mock of its own.
func ProxyClient(ctx context.Context, h harness.Harness, o harness.ProxyOptions, habits ...refclient.Habit) (results.Run, error) {
	o.Listen = "127.0.0.1:0"
	proxied, err := h.StartProxy(ctx, o)
	if err != nil {
		return results.Run{}, err
	}
	work, cancel := context.WithTimeout(ctx, clientDeadline)
	defer cancel()
	return proxied.Finish(ctx, refclient.Work(work, proxied.URL(), h.BuiltIn.MockToken, habits...)), ctx.Err()
}

// ClientFaults lists the chosen faults of the suite's reference client.
func (o Options) ClientFaults() []refclient.Fault {
	return slices.DeleteFunc(slices.Clone(o.Suite.ClientFaults), func(f refclient.Fault) bool {
		return o.Only != nil && !o.Only(string(f.Habit)) && !o.Only(ruleOf(f.Check))
	})
}

// clientFaults first demands that the plain client passes every rule, and that no legal habit is blamed.
func (t *tester) clientFaults(ctx context.Context) (findings []Finding, unproven []string, err error) {
	faults := t.ClientFaults()
	if len(faults) == 0 {
		return nil, nil, nil
	}
	group, ctx := errgroup.WithContext(ctx) // all at once, since they mostly wait out Retry-After
	try := func(habit refclient.Habit, judge func(results.Run) error) {
		group.Go(func() error {
			run, err := ProxyClient(ctx, *t.harness, harness.ProxyOptions{Provoke: true}, habit)
			if err != nil {
				return err
			}
			return judge(run)
		})
	}
	for _, habit := range append(refclient.Legal(), "") {
		try(habit, func(run results.Run) error { return blameless(run, habit) })
	}
	findings = make([]Finding, len(faults))
	for i, fault := range faults {
		try(fault.Habit, func(run results.Run) error {
			findings[i] = Caught(run, fault)
			return nil
		})
	}
	for _, id := range clientrules.IDs(t.harness.ClientBinding()) {
		if !slices.ContainsFunc(t.Suite.ClientFaults, func(f refclient.Fault) bool { return f.Check == id }) {
			unproven = append(unproven, id)
		}
	}
	return findings, unproven, group.Wait()
}

func blameless(run results.Run, habit refclient.Habit) error {
	_, reasons := run.Judge()
	for _, c := range run.Checks {
		if c.Outcome == results.Fail || habit == "" && c.Outcome != results.Pass {
			reasons = append(reasons, c.ID+": "+c.Reason)
		}
	}
	if habit == "" && len(run.Warnings) > 0 {
		reasons = append(reasons, run.Warnings[0].ID+": "+run.Warnings[0].Reason)
	}
	if len(reasons) > 0 {
		return fmt.Errorf("the reference client with no fault (habit %q) does not pass, so a catch would show nothing: %s", habit, strings.Join(reasons, "; "))
	}
	return nil
}

// Caught says what a run made of a fault of the client.
func Caught(run results.Run, fault refclient.Fault) Finding {
	f := Finding{Name: string(fault.Habit), Rule: ruleOf(fault.Check)}
	if i := slices.IndexFunc(run.Checks, func(c results.Check) bool { return c.ID == fault.Check && c.Outcome == results.Fail }); i >= 0 {
		f.CaughtBy, f.Reason = fault.Check, run.Checks[i].Reason
	} else if i := slices.IndexFunc(run.Warnings, func(w results.Note) bool { return w.ID == fault.Check }); i >= 0 && fault.Warning {
		f.CaughtBy, f.Reason = fault.Check+" (as a warning: only the client's own tests can tell)", run.Warnings[i].Reason
	}
	return f
}
