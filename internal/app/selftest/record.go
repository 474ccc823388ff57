package selftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/cost"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// Record measures what each check costs on the mock with no fault, and notes the faults that it catches: those of its
// rule, and of those that no free check catches, any.
func Record(ctx context.Context, suite builtin.Suite) (cost.Record, error) {
	suite.Faults = sequential(suite.Faults)
	t, err := newTester(ctx, Options{Suite: suite})
	if err != nil {
		return nil, err
	}
	record, err := t.costs(ctx)
	if err != nil {
		return nil, err
	}
	findings, err := t.faults(ctx)
	if err != nil {
		return nil, err
	}
	free := func(id string) bool { return record[id].Unshared().Runs == 0 }
	paid := slices.DeleteFunc(slices.Clone(t.checks), func(c *check.Check) bool { return free(c.ID) || c.Slow || c.Alone })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(gatesAtOnce)
	for i, fault := range suite.Faults {
		if !slices.ContainsFunc(findings[i].FailedChecks, func(id string) bool { return record[id].Runs == 0 }) {
			group.Go(func() error {
				others, err := t.try(ctx, fault, paid, nil)
				findings[i].FailedChecks = append(findings[i].FailedChecks, others.FailedChecks...)
				return cmp.Or(err, context.Cause(ctx))
			})
		}
	}
	err = group.Wait()
	for _, f := range findings {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(f.FailedChecks))) {
			c := record[id]
			c.Faults = append(c.Faults, f.Name)
			record[id] = c
		}
	}
	return record, err
}

func (t *tester) costs(ctx context.Context) (cost.Record, error) {
	record := cost.Record{}
	err := t.withMock(ctx, builtin.MockOptions{TimeScale: builtin.QuickClock}, func(env *check.Env) error {
		defer env.Close(ctx)
		var mu sync.Mutex
		for _, alone := range []bool{false, true} {
			var group errgroup.Group
			group.SetLimit(map[bool]int{false: checksAtOnce, true: 1}[alone])
			for _, c := range t.checks {
				if c.Alone != alone {
					continue
				}
				group.Go(func() error {
					out := env.Try(ctx, c, check.Attempt{})
					if out.Check.Outcome == results.Fail || out.Check.Outcome == results.Error {
						return fmt.Errorf("%s does not pass on the mock with no fault: %s", c.ID, out.Check.Reason)
					}
					mu.Lock()
					defer mu.Unlock()
					record[c.ID] = t.costOf(c, out)
					return nil
				})
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
		return nil
	})
	return record, err
}

func (t *tester) costOf(c *check.Check, out check.Outcome) cost.Check {
	measured := cost.Check{ID: c.ID, Runs: out.RunsStarted, Waits: out.Check.Seconds >= 0.7, Shares: out.Shares, Statuses: map[string][]int{}}
	if out.Check.Outcome == results.Skip { // it is for another kind of target, where it starts at least these
		measured.Runs = max(measured.Runs, c.RunsAtOnce)
	}
	for pair := range out.Pairs {
		if op, _ := t.harness.Contract.Operation(pair.Operation); op == nil || op.Response(pair.Status) == nil {
			continue
		}
		measured.Statuses[pair.Operation] = append(measured.Statuses[pair.Operation], pair.Status)
		slices.Sort(measured.Statuses[pair.Operation])
	}
	return measured
}
