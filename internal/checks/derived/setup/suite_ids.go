package setup

import (
	"context"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
)

// OwnedParameters are the path parameters for which the suite has ids. Its things are shared, so only reads get them.
func (plan *Planner) OwnedParameters(op *contract.Operation) []*contract.Parameter {
	owned := plan.Suite.Owned
	if owned == nil || plan.Known[op.Name] || !op.Safe() || check.Lacks(owned.Needs, plan.Config, plan.Contract) != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(plan.Graph.Parameters(op)), func(p *contract.Parameter) bool {
		return !slices.Contains(owned.Names, p.Name) || plan.Pinned(op, p)
	})
}

// ownedIDs gives the suite's ids for the operation, by parameter.
func (run *Run) ownedIDs(ctx context.Context, op *contract.Operation) (map[string]any, error) {
	ids := map[string]any{}
	parameters := run.OwnedParameters(op)
	if len(parameters) == 0 {
		return ids, nil
	}
	made, err := run.Suite.Owned.Run(ctx, run.T)
	for _, p := range parameters {
		if id := made[p.Name]; id != nil {
			ids[p.Name] = id
		}
	}
	return ids, err
}
