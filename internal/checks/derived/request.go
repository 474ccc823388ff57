package derived

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// generate makes a request that fits the contract. One that may change something never names a thing by an example's id.
func (plan *planner) generate(t *check.T, op *contract.Operation) (check.Request, error) {
	values, err := plan.data.Valid(op)
	values = values.Clone()
	if !op.Safe() || plan.Known[op.Name] {
		plan.makeUpIDs(op, values)
	}
	plan.pin(&values, op)
	settings := plan.Suite.Operations[op.Name]
	if settings.Run != nil && plan.pinnedBody(op) == nil {
		values.HasBody = true
		if values.Body, err = t.RunBody(op, check.DefaultRecipe); err != nil {
			return check.Request{}, err
		}
	}
	if err != nil && plan.pins(op) == nil {
		return check.Request{}, check.Skipf("no valid request could be made (%v); give values.operations.%s in conform.yaml", err, op.Name)
	}
	caller, err := t.Caller(check.IdentityFor("", settings))
	if err != nil {
		return check.Request{}, err
	}
	maps.DeleteFunc(values.Header, func(name string, _ any) bool { return caller.Header[http.CanonicalHeaderKey(name)] != nil })
	return check.Request{Operation: op, Values: values}, nil
}

// valid generates a request, and records the ids that were made up for it.
func (run *checkRun) valid(op *contract.Operation) (check.Request, error) {
	r, err := run.generate(run.t, op)
	if err != nil || !run.restricted(op) {
		return r, err
	}
	if p := op.Parameter("header", ifMatch); p != nil && (p.Required || lists(op, "428")) && !run.pinned(op, p) {
		r.Values.Header[p.Name] = anyVersion
	}
	for _, p := range run.Graph.Parameters(op) {
		if !run.pinned(op, p) {
			run.origins.noteMadeUp(p, r.Values.Path[p.Name])
		}
	}
	return r, nil
}

func (run *checkRun) inventPathID(r check.Request, p *contract.Parameter) {
	r.Values.Path[p.Name] = run.data.UnknownID(p, identity.Unique())
	run.origins.noteMadeUp(p, r.Values.Path[p.Name])
}

// valuesIn returns the values of the parameters in one place.
func valuesIn(values request.Values, in string) map[string]any {
	switch in {
	case "path":
		return values.Path
	case "header":
		return values.Header
	case "cookie":
		return values.Cookie
	}
	return values.Query
}

func (plan *planner) makeUpIDs(op *contract.Operation, values request.Values) {
	for _, p := range op.Parameters {
		if p.In == "path" {
			values.Path[p.Name] = plan.data.UnknownID(p, identity.Unique())
		}
	}
}

// pins are the config's values for one operation, or nil.
func (plan *planner) pins(op *contract.Operation) *config.Pinned {
	all := plan.Config.Values.Operations
	if i := slices.IndexFunc(all, func(own config.Pinned) bool { return own.Operation.Name == op.Name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// pinnedValue is the config's value for a parameter. An id pinned for every operation is not one that the run made,
// so only an operation's own pin may aim a change at it.
func (plan *planner) pinnedValue(op *contract.Operation, p *contract.Parameter) (value any, pinned bool) {
	if own := plan.pins(op); own != nil {
		value, pinned = valuesIn(request.Values{Path: own.Path, Query: own.Query, Header: own.Header}, p.In)[p.Name]
		if pinned {
			return value, true
		}
	}
	value, pinned = plan.Config.Values.Parameters[p.Name]
	return value, pinned && !plan.changes(op, p)
}

func (plan *planner) pinned(op *contract.Operation, p *contract.Parameter) bool {
	if own := op.Parameter(p.In, p.Name); own != nil {
		p = own
	}
	_, pinned := plan.pinnedValue(op, p)
	return pinned
}

func (plan *planner) pinnedBody(op *contract.Operation) any {
	if own := plan.pins(op); own != nil {
		return own.Body
	}
	return nil
}

// pin lays the config's values over generated ones.
func (plan *planner) pin(values *request.Values, op *contract.Operation) {
	for _, p := range op.Parameters {
		if value, pinned := plan.pinnedValue(op, p); pinned {
			valuesIn(*values, p.In)[p.Name] = value
		}
	}
	if own := plan.pins(op); own != nil {
		maps.Copy(values.Query, own.Query)
		maps.Copy(values.Header, own.Header)
		if own.Body != nil {
			values.Body, values.HasBody = jsonvalue.Clone(expression.Merge(values.Body, own.Body)), true
		}
	}
}

// sendForStatus sends a request for the sake of its status, and reads no stream.
func (run *checkRun) sendForStatus(ctx context.Context, r check.Request) (*exchange.Reply, error) {
	reply, _, err := run.send(ctx, r)
	if err == nil && reply.Stream != nil {
		reply.Stream.Close()
	}
	return reply, err
}
