package generated

import (
	"context"
	"net/http"

	"github.com/conform/conform/internal/check"
	"github.com/conform/conform/internal/contract"
)

func (m *maker) shape(op *contract.Operation) *check.Check {
	return &check.Check{
		ID:   check.ShapeID(op.Name),
		Rule: "Each reply has a documented status, and its media type, headers, body and frames match the contract.",
		Run: func(ctx context.Context, t *check.Trial) error {
			request, err := m.valid(t, op)
			if err != nil {
				return err
			}
			if op.Lifecycle == contract.Gated {
				request.Unlisted = check.Statuses{"501"}
			}
			reply, err := t.Send(ctx, request)
			if err != nil {
				return err
			}
			if reply.Status == http.StatusNotImplemented && (m.Vouched[op.Name] || op.Lifecycle == contract.Gated) {
				if excuse := t.Excuse(reply); excuse != nil {
					return excuse
				}
			}
			m.noteOddities(t, reply, "a valid request")
			if reply.Stream == nil {
				return nil
			}
			frames, err := drain(t, reply.Stream)
			if err == nil && frames == 0 {
				t.Warn(check.Failf(reply.Exchange, "the stream sent no event, so no frame was checked"))
			}
			return err
		},
	}
}
