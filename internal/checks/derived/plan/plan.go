// Package plan lists the checks that follow from a contract alone.
package plan

import (
	"context"

	"github.com/conform/conform/internal/checks/derived/rules"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
)

// Checks lists the generated checks, kind by kind in the contract's order.
func Checks(o setup.Options) []*check.Check {
	plan := setup.NewPlanner(o)
	var checks []*check.Check
	for _, maker := range rules.Makers(plan) {
		for _, op := range o.Contract.Operations {
			if c := safely(maker, op); c != nil {
				complete(plan, c, op)
				checks = append(checks, c)
			}
		}
	}
	return checks
}

// safely plans a check. One that cannot be planned ends in an error that says why.
func safely(maker rules.Maker, op *contract.Operation) (c *check.Check) {
	bug := check.Recover(func() error {
		c = maker(op)
		return nil
	})
	if bug != nil {
		return &check.Check{ID: "plan/" + op.Name, Run: func(context.Context, *check.T) error { return bug }}
	}
	return c
}

func complete(plan *setup.Planner, c *check.Check, op *contract.Operation) {
	settings := plan.Suite.Operations[op.Name]
	c.Source = results.Place(op.Position)
	c.Needs.Operations = []string{op.Name}
	c.Needs.Identities = append(c.Needs.Identities, check.IdentityFor("", settings))
	if settings.Run != nil {
		c.Needs.Recipes, c.RunsAtOnce = []string{check.DefaultRecipe}, 1
	}
	if !plan.Known[op.Name] {
		c.Needs.Optional = plan.Identities()
		if plan.Writes {
			c.Exclusive = plan.TurnOf(c.ID, op)
		}
	}
	c.Skip = plan.SkipReason(op)
}
