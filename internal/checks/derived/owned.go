package derived

import (
	"context"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// ownedParameters are the path parameters for which the suite has ids. Its things are shared, so only reads get them.
func (plan *planner) ownedParameters(op *contract.Operation) []*contract.Parameter {
	owned := plan.Suite.Owned
	if owned == nil || plan.Known[op.Name] || !op.Safe() || check.Lacks(owned.Needs, plan.Config, plan.Contract) != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(plan.Graph.Parameters(op)), func(p *contract.Parameter) bool {
		return !slices.Contains(owned.Names, p.Name) || plan.Pinned(op, p)
	})
}

// ownedIDs gives the suite's ids for the operation, by parameter.
func (run *checkRun) ownedIDs(ctx context.Context, op *contract.Operation) (map[string]any, error) {
	ids := map[string]any{}
	parameters := run.ownedParameters(op)
	if len(parameters) == 0 {
		return ids, nil
	}
	made, err := run.Suite.Owned.Run(ctx, run.t)
	for _, p := range parameters {
		if id := made[p.Name]; id != nil {
			ids[p.Name] = id
		}
	}
	return ids, err
}

func (plan *planner) strangerRefused(op *contract.Operation) *check.Check {
	parameters := plan.ownedParameters(op)
	if len(parameters) == 0 || !plan.needsCredentials(op) {
		return nil
	}
	return &check.Check{
		ID:    "owner.no-oracle/" + op.Name,
		Rule:  "Another principal's id gets the same answer as one that never existed.",
		Needs: check.Needs{Identities: []string{stranger}},
		Run: plan.run(func(ctx context.Context, run *checkRun) error {
			own, _, err := run.aim(ctx, op, 0)
			if err != nil {
				return err
			}
			others, madeUp := lenient(own), lenient(own)
			others.As, madeUp.As, madeUp.Values = stranger, stranger, own.Values.Clone()
			for _, p := range parameters {
				run.inventPathID(madeUp, p)
			}
			var replies []*exchange.Reply
			for _, r := range []check.Request{lenient(own), madeUp, others} {
				reply, _, err := run.send(ctx, r)
				if err != nil {
					return err
				}
				if err := run.notReached(reply); err != nil {
					return err
				}
				replies = append(replies, reply)
			}
			return judgeStranger(run.t, replies[0], replies[1], replies[2])
		}),
	}
}

// judgeStranger compares what the stranger got for the owner's id with what the owner got, and with a made-up id.
func judgeStranger(t *check.T, owners, madeUp, strangers *exchange.Reply) error {
	same := func(a, b *exchange.Reply) bool { return expression.Text(a.Body) == expression.Text(b.Body) }
	switch {
	case owners.Status/100 != 2:
		return check.Skipf("the owner gets %s for its own id, so a refusal would show nothing", t.Got(owners))
	case strangers.Status == http.StatusForbidden && strangers.Documented:
		return nil // this operation's own contract says so
	case strangers.Status != madeUp.Status:
		return check.Failf(strangers.Exchange, "a stranger gets %d for the owner's id, and %d for one that never existed", strangers.Status, madeUp.Status)
	case strangers.Status/100 != 2 || same(strangers, madeUp) && !same(strangers, owners):
		return nil
	}
	return check.Skipf("any id gets %d, and the bodies do not show whether a stranger is told of the owner's; write a check of your own", strangers.Status)
}
