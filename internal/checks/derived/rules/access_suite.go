package rules

import (
	"context"
	"net/http"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

func (plan *planner) strangerRefused(op *contract.Operation) *check.Check {
	parameters := plan.OwnedParameters(op)
	if len(parameters) == 0 || !plan.needsCredentials(op) {
		return nil
	}
	return &check.Check{
		ID:    "owner.no-oracle/" + op.Name,
		Rule:  "Another principal's id gets the same answer as one that never existed.",
		Needs: check.Needs{Identities: []string{stranger}},
		Run: plan.run(func(ctx context.Context, run *checkRun) error {
			own, _, err := run.RequestFor(ctx, op, 0)
			if err != nil {
				return err
			}
			others, madeUp := setup.Lenient(own), setup.Lenient(own)
			others.As, madeUp.As, madeUp.Values = stranger, stranger, own.Values.Clone()
			for _, p := range parameters {
				run.InventPathID(madeUp, p)
			}
			var replies []*exchange.Reply
			for _, r := range []check.Request{setup.Lenient(own), madeUp, others} {
				reply, _, err := run.Send(ctx, r)
				if err != nil {
					return err
				}
				if err := run.notReached(reply); err != nil {
					return err
				}
				replies = append(replies, reply)
			}
			return judgeStranger(run.T, replies[0], replies[1], replies[2])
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
