package derived

import (
	"context"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
)

func (plan *planner) shape(op *contract.Operation) *check.Check {
	return &check.Check{
		ID:   check.ShapeID(op.Name),
		Rule: "Each reply has a documented status, and its media type, headers, body and frames match the contract.",
		Run: plan.run(func(ctx context.Context, run *checkRun) error {
			t := run.t
			request, guessed, err := run.aim(ctx, op, 0)
			if err != nil {
				return err
			}
			request.Unlisted = plan.toleratedStatuses(request, guessed)
			reply, _, err := run.send(ctx, request)
			if err != nil {
				return err
			}
			if err := run.notReached(reply); err != nil {
				return err
			}
			plan.warnOfOddStatus(t, reply, "a generated request")
			if reply.Stream == nil {
				return nil
			}
			frames, err := drain(t, reply.Stream)
			if err == nil && frames == 0 {
				return check.Skipf("the stream sent no event, so no frame was checked; pin values.operations.%s to a stream that has events, or raise timeouts.stream", op.Name)
			}
			return err
		}),
	}
}

// toleratedStatuses are the unlisted statuses that may be caused by generated input, and so are only warnings.
func (plan *planner) toleratedStatuses(r check.Request, guessed bool) check.Statuses {
	var statuses check.Statuses
	op := r.Operation
	if op.Lifecycle == contract.Gated {
		statuses = append(statuses, "501")
	}
	if plan.Known[op.Name] {
		return statuses
	}
	if plan.needsCredentials(op) {
		statuses = append(statuses, "401", "403")
	}
	if plan.pins(op) == nil && (guessed || r.Values.HasBody || len(r.Values.Query)+len(r.Values.Header)+len(r.Values.Cookie) > 0) {
		statuses = append(statuses, "400", "404", "409", "422")
	}
	return statuses
}
