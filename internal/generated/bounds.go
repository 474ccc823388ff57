package generated

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/check"
	"github.com/conform/conform/internal/client"
	"github.com/conform/conform/internal/contract"
	"github.com/conform/conform/internal/generate"
	"github.com/conform/conform/internal/request"
)

const malformed = "body.malformed"

func (m *maker) bounds(op *contract.Operation) *check.Check {
	bounds := slices.DeleteFunc(m.data.Bounds(op), func(b generate.Bound) bool {
		return slices.ContainsFunc(m.Suite.Habits[op.Name].Untried, func(prefix string) bool { return strings.HasPrefix(b.Name, prefix) })
	})
	if media := op.Body.Preferred(); media != nil && contract.IsJSON(media.Type) {
		bounds = append(bounds, generate.Bound{Name: malformed, Description: "a body that is not JSON", Apply: func(v request.Values) request.Values {
			v.Body, v.HasBody = []byte(`{"conform":`), true
			return v
		}})
	}
	if len(bounds) == 0 {
		return nil
	}
	return &check.Check{
		ID: "bounds/" + op.Name, Rule: "Input at and just past each constraint gets a documented reply or a refusal, never a server error.",
		Run: func(ctx context.Context, t *check.Trial) error {
			tried := 0
			var accepted, refused []string
			var last *client.Reply
			for _, bound := range bounds {
				reply, err := m.tryBound(ctx, t, op, bound)
				if err != nil {
					return err
				} else if reply == nil {
					continue
				}
				switch tried, last = tried+1, reply; {
				case !bound.Valid && reply.Status/100 == 2 && lists(op, "400", "422"):
					accepted = append(accepted, bound.Name)
				case bound.Valid && (reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity):
					refused = append(refused, bound.Name)
				}
			}
			if tried == 0 {
				return check.Skipf("the second validator confirmed none of the %d requests", len(bounds))
			}
			if len(accepted) > 0 {
				t.Warn(check.Failf(last.Exchange, "input that breaks the schema is accepted: %s", strings.Join(accepted, ", ")))
			}
			if len(refused) > 0 {
				t.Warn(check.Failf(last.Exchange, "input that fits the schema is refused: %s", strings.Join(refused, ", ")))
			}
			return nil
		},
	}
}

// tryBound returns no reply where the second validator disagrees about the request, which is then not sent.
func (m *maker) tryBound(ctx context.Context, t *check.Trial, op *contract.Operation, bound generate.Bound) (*client.Reply, error) {
	r, err := m.valid(t, op)
	if err != nil {
		return nil, err
	}
	r.Values, r.Unlisted = bound.Apply(r.Values), check.Statuses{"4XX"}
	if !m.confirmed(ctx, t, r, bound) {
		return nil, nil
	}
	return m.sendBound(ctx, t, r, bound)
}

func (m *maker) confirmed(ctx context.Context, t *check.Trial, r check.Request, bound generate.Bound) bool {
	built, _, err := request.Build(ctx, t.Env.Client.BaseOf(r.Operation), r.Operation, r.Values)
	if err != nil || bound.Name == malformed {
		return err == nil
	}
	valid, _, err := m.oracle.Request(r.Operation, built)
	return err != nil || valid == bound.Valid // what it cannot judge rests on our own validator
}

func (m *maker) sendBound(ctx context.Context, t *check.Trial, r check.Request, bound generate.Bound) (*client.Reply, error) {
	reply, err := m.glance(ctx, t, r)
	if err != nil {
		stop := check.AsStop(err)
		stop.Reason += " (sent " + bound.Name + ")"
		return nil, stop
	}
	if excuse := t.Excuse(reply); excuse != nil && (m.Vouched[r.Operation.Name] || reply.Status == http.StatusNotImplemented) {
		return nil, excuse
	}
	if reply.Status/100 == 5 && m.Vouched[r.Operation.Name] {
		return nil, check.Failf(reply.Exchange, "expected no server error for %s (%s), got %s", bound.Name, bound.Description, t.Got(reply))
	}
	m.noteOddities(t, reply, "input at or past a bound")
	return reply, nil
}
