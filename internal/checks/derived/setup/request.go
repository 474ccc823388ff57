package setup

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// NewMarker is text that no other thing has.
func NewMarker() string {
	return sample.Marker(strings.Map(func(c rune) rune { return 'a' + c%26 }, strings.ToLower(rand.Text()[:8])))
}

// generate makes a request that fits the contract. One that may change something never names a thing by an example's id.
func (plan *Planner) generate(t *check.T, op *contract.Operation) (check.Request, error) {
	values, err := plan.Data.Valid(op)
	values = values.Clone()
	if !op.Safe() || plan.Known[op.Name] {
		plan.makeUpIDs(op, values)
	}
	if plan.Restricted(op) {
		values.Body = WithNewMarkers(values.Body)
	}
	if body, _ := values.Body.(Row); op.Reads && plan.Graph.Listed(op) != nil { // an example's filter would hide rows
		maps.DeleteFunc(body, func(name string, _ any) bool { return !resource.Requires(op.Body.Preferred().Schema, name) })
	}
	plan.pin(&values, op)
	settings := plan.Suite.Operations[op.Name]
	if settings.Run != nil && plan.PinnedBody(op) == nil {
		values.HasBody = true
		if values.Body, err = t.RunBody(op, check.DefaultRecipe); err != nil {
			return check.Request{}, err
		}
	}
	if err != nil && plan.Pins(op) == nil {
		return check.Request{}, check.Skipf("no valid request could be made (%v); give values.operations.%s in conform.yaml", err, op.Name)
	}
	caller, err := t.Caller(check.IdentityFor("", settings))
	if err != nil {
		return check.Request{}, err
	}
	maps.DeleteFunc(values.Header, func(name string, _ any) bool { return caller.Header[http.CanonicalHeaderKey(name)] != nil })
	return check.Request{Operation: op, Values: values, Ledger: &guard.Ledger{}}, nil
}

// Valid generates a request, and records the ids that were made up for it.
func (run *Run) Valid(op *contract.Operation) (check.Request, error) {
	r, err := run.generate(run.T, op)
	r.Ledger = run.Ledger
	if err != nil || !run.Restricted(op) {
		return r, err
	}
	if p := op.Parameter("header", IfMatch); p != nil && (p.Required || op.Lists("428")) && !run.Pinned(op, p) {
		r.Values.Header[p.Name] = anyVersion
	}
	for _, p := range run.Graph.Parameters(op) {
		if !run.Pinned(op, p) {
			run.Ledger.MadeUp(p.Schema, r.Values.Path[p.Name])
		}
	}
	return r, nil
}

// InventPathID puts a made-up id in the path, and tells the ledger.
func (run *Run) InventPathID(r check.Request, p *contract.Parameter) {
	r.Values.Path[p.Name] = run.Data.UnknownID(p, identity.Unique())
	run.Ledger.MadeUp(p.Schema, r.Values.Path[p.Name])
}

func (plan *Planner) makeUpIDs(op *contract.Operation, values request.Values) {
	for _, p := range op.Parameters {
		if p.In == "path" {
			values.Path[p.Name] = plan.Data.UnknownID(p, identity.Unique())
		}
	}
}

// pin lays the config's values over generated ones.
func (plan *Planner) pin(values *request.Values, op *contract.Operation) {
	for _, p := range op.Parameters {
		if value, pinned := plan.PinnedValue(op, p); pinned {
			values.In(p.In)[p.Name] = value
		}
	}
	if own := plan.Pins(op); own != nil {
		maps.Copy(values.Query, own.Query)
		maps.Copy(values.Header, own.Header)
		if own.Body != nil {
			values.Body, values.HasBody = jsonvalue.Clone(expression.Merge(values.Body, own.Body)), true
		}
	}
}

// SendForStatus sends a request for the sake of its status, and reads no stream.
func (run *Run) SendForStatus(ctx context.Context, r check.Request) (*exchange.Reply, error) {
	reply, _, err := run.Send(ctx, r)
	if err == nil && reply.Stream != nil {
		reply.Stream.Close()
	}
	return reply, err
}

// WithNewMarkers replaces the markers that the seed gave, which an earlier command may have left on the target.
func WithNewMarkers(value any) any {
	switch value := value.(type) {
	case string:
		return guard.Marker.ReplaceAllStringFunc(value, func(string) string { return NewMarker() })
	case []any:
		for i, item := range value {
			value[i] = WithNewMarkers(item)
		}
	case Row:
		for name, member := range value {
			value[name] = WithNewMarkers(member)
		}
	}
	return value
}

// As is the same request from another identity.
func As(name string, r check.Request) check.Request {
	r.As = name
	return r
}

// WithQuery sets what chooses a read's rows, in its query or, for a search by POST, in its body.
func WithQuery(r check.Request, query Row) check.Request {
	r.Values = r.Values.Clone()
	body, _ := r.Values.Body.(Row)
	for name, value := range query {
		names := resource.SelectorPath(r.Operation, name)
		for _, member := range slices.Backward(names[1:]) {
			value = Row{member: value}
		}
		into := r.Values.Query
		if body != nil && r.Operation.Reads && r.Operation.Parameter("query", names[0]) == nil {
			into = body
		}
		into[names[0]] = expression.Merge(into[names[0]], value)
	}
	return r
}
