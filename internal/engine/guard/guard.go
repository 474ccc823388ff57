// Package guard decides whether a request may be sent. It lets through a read, a create of a known resource, a write to
// a thing that is proved to be this command's own, and what the user named. Nothing else.
package guard

import (
	"fmt"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

// Guard is safe for concurrent use.
type Guard struct {
	graph   *resource.Graph
	values  *config.Values
	known   map[string]bool
	permits map[*contract.Operation]Permit
}

// New returns the guard of a contract. known holds the operations of a built-in suite, which makes and removes its own things.
func New(c *contract.Contract, graph *resource.Graph, values *config.Values, known map[string]bool) *Guard {
	g := &Guard{graph: graph, values: values, known: known, permits: map[*contract.Operation]Permit{}}
	for _, op := range c.Operations {
		g.permits[op] = g.decide(op)
	}
	return g
}

// Refusal is a request that was not sent. It says how to allow it.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// MayBeReal is the refusal of a write whose id may name somebody else's thing.
func MayBeReal(op *contract.Operation, name string) *Refusal {
	return &Refusal{fmt.Sprintf("any value of %s may name what this run did not make; pin values.operations.%s to one that may be changed", name, op.Name)}
}

// Allow returns a *Refusal for a request that may not be sent. A request with no ledger is one that the user wrote, in a
// suite or in the config.
func (g *Guard) Allow(op *contract.Operation, values request.Values, ledger *Ledger) error {
	if ledger == nil || !g.Restricted(op) {
		return nil
	}
	if permit := g.permits[op]; !permit.Allowed {
		return &Refusal{permit.Why}
	}
	if err := g.CheckPath(op, values, ledger); err != nil {
		return err
	}
	if err := g.CheckKey(op, values, ledger); err != nil {
		return err
	}
	if foreign := g.ForeignIDs(op, values, ledger); len(foreign) > 0 {
		return MayBeReal(op, foreign[0].Name)
	}
	return nil
}

// Restricted reports whether a generated request for the operation may be aimed only at what the command made.
func (g *Guard) Restricted(op *contract.Operation) bool { return !op.Safe() && !g.known[op.Name] }

// CheckPath refuses a write whose path may name a thing that the command did not make, and that the config did not
// pin. A thing that is proved to be its own answers for its parents.
func (g *Guard) CheckPath(op *contract.Operation, values request.Values, ledger *Ledger) error {
	if !g.Restricted(op) {
		return nil
	}
	for _, p := range slices.Backward(g.graph.Parameters(op)) {
		value := values.Path[p.Name]
		switch {
		case ledger.Owns(g.Address(op, p, values)):
			return nil
		case ledger.IsMadeUp(value), g.isPin(op, p, value):
		case !g.Changes(op, p) && !resource.IsID(p.Name) && resource.IsEnumerated(p.Schema): // a version or a kind, not a thing
		default:
			return MayBeReal(op, p.Name)
		}
	}
	return nil
}

// CheckKey refuses a write to a store under any key but one that was made up, unless the config pins it.
func (g *Guard) CheckKey(op *contract.Operation, values request.Values, ledger *Ledger) error {
	store := g.graph.StoreOf(op)
	if store == nil || !g.Restricted(op) || g.PinsKey(op, store) {
		return nil
	}
	if key, isText := values.Beside(op, store.Key)[store.Key].(string); !isText || !ledger.IsMadeUp(key) {
		return MayBeReal(op, store.Key)
	}
	return nil
}

// Address names the thing that p stands for in a request's path. Things of two kinds may have one id, so it has the
// form of the path, and every value up to p's.
func (g *Guard) Address(op *contract.Operation, p *contract.Parameter, values request.Values) Address {
	parameters := g.graph.Parameters(op)
	var ids []string
	for _, earlier := range parameters[:slices.Index(parameters, p)+1] {
		ids = append(ids, expression.Text(values.Path[earlier.Name]))
	}
	return Address(fmt.Sprintf("%s %q", g.graph.Named(op, p).Form, ids))
}

// Changes reports whether the operation may change the thing that the parameter names. Adding to its collection does not.
func (g *Guard) Changes(op *contract.Operation, p *contract.Parameter) bool {
	if op.Safe() || g.graph.Made(op) != nil {
		return false
	}
	parameters := g.graph.Parameters(op)
	if len(parameters) == 0 {
		return !g.known[op.Name] && p.In == "query" && g.graph.MayName(p.Name)
	}
	return parameters[len(parameters)-1] == p
}
