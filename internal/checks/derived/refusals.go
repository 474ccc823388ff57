package derived

import (
	"context"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/client"
)

func (m *maker) wrongCredentials(op *contract.Operation) *check.Check {
	return m.credentials(op, client.Wrong, m.Suite.Wrong, "auth.bad-token/", "Wrong credentials are refused, before any frame of a stream.")
}

func (m *maker) missingCredentials(op *contract.Operation) *check.Check {
	return m.credentials(op, client.Missing, m.Suite.Missing, "auth.no-token/", "A call with no credentials is refused, never served.")
}

// credentials holds a refusal to the statuses that the suite states. With none, only being served is a failure.
func (m *maker) credentials(op *contract.Operation, kind client.Credentials, stated check.Statuses, prefix, rule string) *check.Check {
	if !m.guarded(op) {
		return nil
	}
	return &check.Check{ID: prefix + op.Name, Rule: rule, Run: m.run(func(ctx context.Context, v *visit) error {
		t := v.t
		request, _, err := v.aim(ctx, op, 0)
		if err != nil {
			return err
		}
		request.Credentials, request.Unlisted = kind, slices.Concat(stated, check.Statuses{"3XX", "4XX"})
		reply, err := v.glance(ctx, request)
		switch {
		case err != nil:
			return err
		case stated.Has(reply.Status):
			return nil
		case reply.Status == http.StatusNotImplemented || reply.Status == http.StatusTooManyRequests:
			return t.Unexpected(reply, "a refusal")
		case len(stated) > 0:
			return check.Failf(reply.Exchange, "expected %s, got %s", stated, t.Got(reply))
		case reply.Status/100 == 2:
			return check.Failf(reply.Exchange, "expected a refusal (401 or 403), got %s", t.Got(reply))
		case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
			m.noteOddities(t, reply, "a call with bad credentials")
			return nil
		}
		return check.Skipf("the reply, %d, is neither served nor a refusal of the credentials; pin values.operations.%s to a thing that exists", reply.Status, op.Name)
	})}
}

// guarded reports whether every way to call the operation takes a credential that a request can leave out.
func (m *maker) guarded(op *contract.Operation) bool {
	return len(op.Security) > 0 && !slices.ContainsFunc(op.Security, func(schemes []string) bool {
		return !slices.ContainsFunc(schemes, func(name string) bool { return m.Contract.Schemes[name].Type != "mutualTLS" })
	})
}

func (m *maker) unknownID(op *contract.Operation) *check.Check {
	known := m.Known[op.Name]
	creates := op.Method == http.MethodPut || op.Method == http.MethodPost
	if !slices.ContainsFunc(m.routes.parameters(op), roomy) || known && !lists(op, "404") || !known && creates {
		return nil
	}
	wanted := m.Suite.Operations[op.Name].UnknownID
	if len(wanted) == 0 {
		wanted = check.Statuses{"404"}
	}
	return &check.Check{ID: "unknown-id/" + op.Name, Rule: "An id that names nothing is answered as the contract says.", Run: m.run(func(ctx context.Context, v *visit) error {
		t := v.t
		request, err := m.valid(t, op)
		if err != nil {
			return err
		}
		m.makeUpIDs(op, request.Values)
		v.nameInBody(request)
		request.Unlisted = check.Statuses{"4XX"}
		reply, err := v.glance(ctx, request)
		switch {
		case err != nil:
			return err
		case known && !wanted.Has(reply.Status):
			return t.Unexpected(reply, wanted.String())
		case !known && reply.Status/100 == 2 && op.Safe() && lists(op, "404"):
			t.Warn(check.Failf(reply.Exchange, "a made-up id gets %d, where the contract has 404", reply.Status))
		}
		m.noteOddities(t, reply, "a made-up id")
		return nil
	})}
}
