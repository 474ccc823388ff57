package rules

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/client"
)

func (plan *planner) wrongCredentials(op *contract.Operation) *check.Check {
	return plan.credentials(op, client.Wrong, plan.Suite.Wrong, "auth.bad-token/", "Wrong credentials are refused, before any frame of a stream.")
}

func (plan *planner) missingCredentials(op *contract.Operation) *check.Check {
	return plan.credentials(op, client.Missing, plan.Suite.Missing, "auth.no-token/", "A call with no credentials is refused, never served.")
}

// credentials holds a refusal to the statuses that the suite states. With none, only being served is a failure.
func (plan *planner) credentials(op *contract.Operation, kind client.Credentials, stated check.Statuses, prefix, rule string) *check.Check {
	if !plan.needsCredentials(op) {
		return nil
	}
	return &check.Check{ID: prefix + op.Name, Rule: rule, Run: plan.runSharing(prefix+op.Name, op, func(ctx context.Context, run *checkRun) error {
		t := run.T
		request, _, err := run.RequestFor(ctx, op, 0)
		if err != nil {
			return err
		}
		request.Credentials, request.Unlisted = kind, slices.Concat(stated, check.Statuses{"3XX", "4XX"})
		reply, err := run.SendForStatus(ctx, request)
		switch {
		case err != nil:
			return err
		case stated.Has(reply.Status):
			return run.admitsValid(ctx, request)
		case reply.Status == http.StatusNotImplemented || reply.Status == http.StatusTooManyRequests:
			return t.Unexpected(reply, "a refusal")
		case reply.Status == http.StatusServiceUnavailable && len(stated) == 0:
			return run.notReached(reply)
		case len(stated) > 0:
			return check.Failf(reply.Exchange, "expected %s, got %s", stated, t.Got(reply))
		case reply.Status/100 == 2:
			stop := check.Failf(reply.Exchange, "expected a refusal (401 or 403), got %s", t.Got(reply))
			stop.Cause = "served in spite of " + strings.TrimSuffix(prefix, "/")
			return stop
		case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
			plan.warnOfOddStatus(t, reply, "a call with bad credentials")
			return run.admitsValid(ctx, request)
		}
		return check.Skipf("the reply, %d, is neither served nor a refusal of the credentials; pin values.operations.%s to a thing that exists", reply.Status, op.Name)
	})}
}

// admitsValid sends the refused request with valid credentials: a refusal of all callers shows nothing.
// A built-in suite has tried the credentials before its first check.
func (run *checkRun) admitsValid(ctx context.Context, refused check.Request) error {
	if run.Known[refused.Operation.Name] {
		return nil
	}
	refused.Credentials = client.Valid
	reply, err := run.SendForStatus(ctx, setup.Lenient(refused))
	if err != nil {
		return err
	}
	if reply.Status == http.StatusForbidden {
		return check.Skipf("valid credentials are refused too (403); give ones that %s takes under identities", refused.Operation.Name)
	}
	return run.notReached(reply)
}

// needsCredentials reports whether every way to call the operation takes a credential that a request can leave out.
func (plan *planner) needsCredentials(op *contract.Operation) bool {
	return len(op.Security) > 0 && !slices.ContainsFunc(op.Security, func(schemes []string) bool {
		return !slices.ContainsFunc(schemes, func(name string) bool { return plan.Contract.Schemes[name].Type != "mutualTLS" })
	})
}

// mayCreate reports whether a write to an unknown id is likely to make the thing, or could do so unseen.
func (plan *planner) mayCreate(op *contract.Operation) bool {
	if op.Method != http.MethodPost || op.Reads {
		return op.Method == http.MethodPut
	}
	kind := plan.Graph.Subject(op)
	return plan.Graph.Made(op) != nil || !guess.MovesState(op, kind) || kind.Read == nil
}

func (plan *planner) unknownID(op *contract.Operation) *check.Check {
	known := plan.Known[op.Name]
	creates := plan.mayCreate(op)
	if !slices.ContainsFunc(plan.Graph.Parameters(op), func(p *contract.Parameter) bool { return resource.HasManyValues(p.Schema) }) || known && !op.Lists("404") || !known && creates {
		return nil
	}
	wanted := plan.Suite.Operations[op.Name].UnknownID
	if len(wanted) == 0 {
		wanted = check.Statuses{"404"}
	}
	return &check.Check{ID: "unknown-id/" + op.Name, Rule: "An id that names nothing is answered as the contract says.", Run: plan.run(func(ctx context.Context, run *checkRun) error {
		t := run.T
		request, err := run.Valid(op)
		if err != nil {
			return err
		}
		for _, p := range plan.Graph.Parameters(op) {
			run.InventPathID(request, p)
		}
		if err := run.Secure(request); err != nil {
			return err
		}
		request.Unlisted = check.Statuses{"4XX"}
		reply, err := run.SendForStatus(ctx, request)
		if err == nil && setup.Accepted(reply) && plan.Restricted(op) {
			run.RemoveIfMade(ctx, request)
		}
		switch {
		case err != nil:
			return err
		case known && !wanted.Has(reply.Status):
			return t.Unexpected(reply, wanted.String())
		case !known && run.notReached(reply) != nil:
			return run.notReached(reply)
		case !known && reply.Status/100 == 2 && op.Safe() && op.Lists("404"):
			t.Warn(check.Failf(reply.Exchange, "a made-up id gets %d, where the contract has 404", reply.Status))
		}
		plan.warnOfOddStatus(t, reply, "a made-up id")
		return nil
	})}
}
