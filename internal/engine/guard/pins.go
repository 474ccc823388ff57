package guard

import (
	"cmp"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

// Pins are the config's values for one operation, or nil.
func (g *Guard) Pins(op *contract.Operation) *config.Pinned {
	all := g.values.Operations
	if i := slices.IndexFunc(all, func(own config.Pinned) bool { return own.Operation.Name == op.Name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// OwnPin is the value that the operation's own entry in the config gives a parameter.
func (g *Guard) OwnPin(op *contract.Operation, p *contract.Parameter) (value any, pinned bool) {
	if own := g.Pins(op); own != nil {
		value, pinned = request.Values{Path: own.Path, Query: own.Query, Header: own.Header}.In(p.In)[p.Name]
	}
	return value, pinned
}

// PinnedValue is the config's value for a parameter. An id pinned for every operation is not one that the run made,
// so only an operation's own pin may aim a change at it.
func (g *Guard) PinnedValue(op *contract.Operation, p *contract.Parameter) (value any, pinned bool) {
	if value, pinned = g.OwnPin(op, p); pinned {
		return value, true
	}
	value, pinned = g.values.Parameters[p.Name]
	return value, pinned && !g.Changes(op, p)
}

// Pinned reports whether the config gives the parameter a value.
func (g *Guard) Pinned(op *contract.Operation, p *contract.Parameter) bool {
	outer := resource.SelectorPath(op, p.Name)[0]
	if body, _ := g.PinnedBody(op).(map[string]any); p.In == "body" {
		return body[outer] != nil
	}
	if own := cmp.Or(op.Parameter(p.In, p.Name), op.Parameter(p.In, outer)); own != nil {
		p = own
	}
	_, pinned := g.PinnedValue(op, p)
	return pinned
}

// PinnedBody is what the config lays over the operation's body, or nil.
func (g *Guard) PinnedBody(op *contract.Operation) any {
	if own := g.Pins(op); own != nil {
		return own.Body
	}
	return nil
}

// isPin reports whether a value is the config's. A pin that is an expression has another in each iteration of a load test.
func (g *Guard) isPin(op *contract.Operation, p *contract.Parameter, value any) bool {
	pin, pinned := g.PinnedValue(op, p)
	varies := g.values.Varying[p.Name] != nil
	if _, own := g.OwnPin(op, p); own {
		varies = g.Pins(op).Varies()
	}
	return pinned && (varies || expression.Text(pin) == expression.Text(value))
}

// PinsKey reports whether the operation's own entry in the config gives the key of a write to a store.
func (g *Guard) PinsKey(op *contract.Operation, store *resource.Store) bool {
	if p := op.Parameter("query", store.Key); p != nil {
		_, pinned := g.OwnPin(op, p)
		return pinned
	}
	return g.Pinned(op, &contract.Parameter{Name: store.Key, In: "body"})
}
