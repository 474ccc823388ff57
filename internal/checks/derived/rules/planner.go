package rules

import (
	"context"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
)

// planner says which rules suit an operation.
type planner struct{ *inputs.Source }

func newPlanner(shared *setup.Planner) *planner { return &planner{&inputs.Source{Planner: shared}} }

// checkRun is one check at work.
type checkRun struct {
	*planner
	*setup.Run
}

func (plan *planner) start(t *check.T) *checkRun { return &checkRun{plan, plan.Start(t)} }

// run gives a check its checkRun.
func (plan *planner) run(body func(context.Context, *checkRun) error) func(context.Context, *check.T) error {
	return func(ctx context.Context, t *check.T) error { return body(ctx, plan.start(t)) }
}

// runSharing is run for a check that does not judge a list, and so needs no parent to itself.
func (plan *planner) runSharing(id string, op *contract.Operation, body func(context.Context, *checkRun) error) func(context.Context, *check.T) error {
	return plan.run(func(ctx context.Context, run *checkRun) error {
		run.ShareParent(id, op)
		return body(ctx, run)
	})
}

// Maker gives a rule's check of an operation, or nil where the rule does not suit it.
type Maker func(*contract.Operation) *check.Check

// Makers has one for each rule, in the order of a run.
func Makers(shared *setup.Planner) []Maker {
	plan := newPlanner(shared)
	makers := []Maker{plan.shape, plan.wrongCredentials, plan.missingCredentials, plan.unknownID, plan.strangerRefused}
	for _, rule := range plan.rules() {
		makers = append(makers, plan.inferred(rule))
	}
	return append(makers, plan.bounds) // which sends many requests, and finds the least
}
