package workload

import (
	"context"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// Scenario runs a check as each iteration, with callers of its own, and removes what it made.
type Scenario struct {
	Env   *check.Env
	Check *check.Check
}

// Iterate runs the check once.
func (s Scenario) Iterate(ctx context.Context, stage *check.Stage, seed uint64) Result {
	return s.result(s.Env.Iterate(ctx, s.Check, stage, seed))
}

// Conclude runs the steps that the check put off until later.
func (s Scenario) Conclude(ctx context.Context, stage *check.Stage) []Result {
	var overturned []Result
	for _, it := range s.Env.Conclude(ctx, s.Check, stage) {
		overturned = append(overturned, s.result(it))
	}
	return overturned
}

func (s Scenario) result(it check.Iteration) Result {
	r := Result{Kind: Right}
	if it.Check.Outcome != results.Pass {
		r = classify(it.Check, it.Stop.Shed, it.Stop.Exchange)
		r.Fatal = r.Fatal || r.Kind == Unverified && s.Env.Budget.Spent()
	}
	r.Ended, r.Warnings, r.Resends, r.Situations = it.Ended, it.Warnings, it.Resends, it.Situations
	return r
}
