package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// Requests gives a load test an operation's plain valid request, the one that its shape check sends. Each iteration
// gets its own idempotency key, and its own value of each expression that the config pins.
func Requests(o setup.Options, op *contract.Operation) workload.Requests {
	plan := newPlanner(setup.NewPlanner(o))
	requests := workload.Requests{Make: func(t *check.T) (check.Request, error) {
		run := plan.start(t)
		r, err := run.Valid(op)
		if err != nil {
			return r, err
		}
		return r, cmp.Or(run.Secure(r), plan.Allow(op, r.Values, r.Ledger))
	}}
	r := &renewal{plan: plan, as: check.IdentityFor("", o.Suite.Operations[op.Name])}
	if own := plan.Pins(op); own != nil && own.Varies() {
		generated, _ := plan.Data.Valid(op) // Make reports what could not be made
		r.own, r.body = own, generated.Body
	}
	for _, p := range op.Parameters {
		_, own := plan.OwnPin(op, p)
		switch pinned := plan.Pinned(op, p); {
		case pinned && o.Config.Values.Varying[p.Name] != nil && !own:
			r.shared = append(r.shared, p)
		case !pinned && p.Required && p.In == "header" && isRequestKey(p.Name):
			r.keys = append(r.keys, p)
		}
	}
	if r.own != nil || r.shared != nil || r.keys != nil {
		requests.Renew = r.renew
	}
	if o.Writes && !plan.Known[op.Name] && (!op.Safe() || setup.HasPathParameter(op)) {
		requests.Send = func(ctx context.Context, t *check.T) (*exchange.Reply, error) {
			return plan.start(t).iterate(ctx, op, *r)
		}
	}
	return requests
}

// isRequestKey recognises a header by which a server tells a new request from a repeated one.
func isRequestKey(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"idempoten", "request-id", "requestid", "nonce"}, func(word string) bool { return strings.Contains(name, word) })
}

// renewal is what differs in an operation's request from one iteration to the next.
type renewal struct {
	plan         *planner
	as           string
	own          *config.Pinned
	body         any                   // as it is generated, under own's
	shared, keys []*contract.Parameter // pinned for every operation; made up
}

func (r *renewal) renew(first request.Values, n uint64) (request.Values, error) {
	values, pins := first.Clone(), r.plan.Config.Values
	scope := expression.Scope{config.Row: pins.Row(n)}
	for _, p := range r.keys {
		values.Header[p.Name] = r.plan.Data.UnknownID(p, identity.Unique())
	}
	for _, p := range r.shared {
		var err error
		if values.In(p.In)[p.Name], err = pins.Varying[p.Name].Render(scope); err != nil {
			return values, r.inRow(n, fmt.Errorf("values.parameters.%s: %w", p.Name, err))
		}
	}
	if r.own != nil {
		fresh, err := r.own.Anew(scope)
		if err != nil {
			return values, r.inRow(n, err)
		}
		replace(values.Path, r.own.Path, fresh.Path)
		replace(values.Query, r.own.Query, fresh.Query)
		replace(values.Header, r.own.Header, fresh.Header)
		if r.own.Body != nil || fresh.Body != nil {
			values.Body, values.HasBody = expression.Merge(r.body, fresh.Body), true
		}
	}
	if owner := r.plan.Config.Identities[r.as]; owner != nil { // as in generate, a caller's own headers stand
		maps.DeleteFunc(values.Header, func(name string, _ any) bool { return owner.Entries[0].Headers[http.CanonicalHeaderKey(name)] != nil })
	}
	return values, nil
}

func (r *renewal) inRow(n uint64, err error) error {
	if pins := r.plan.Config.Values; pins.Data != nil {
		return fmt.Errorf("row %d of %s: %w", n%uint64(pins.Data.Len())+1, pins.DataFile, err)
	}
	return err
}

// replace takes the first row's values out, so that none stays where this row has nothing.
func replace(values, first, fresh map[string]any) {
	for name := range first {
		delete(values, name)
	}
	maps.Copy(values, fresh)
}
