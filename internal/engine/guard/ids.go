package guard

import (
	"maps"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
)

// ForeignID is an id in a write's query, headers or body that may name somebody else's thing.
type ForeignID struct {
	Name   string
	Schema *contract.Schema
	Value  any
	// Set puts another value in its place. Drop leaves it out, and is nil where the schema does not allow that.
	Set  func(any)
	Drop func()
}

// ForeignIDs lists those of a request. Ids are known by name: id, productId, user_ids, or that of a path parameter.
func (g *Guard) ForeignIDs(op *contract.Operation, values request.Values, ledger *Ledger) []ForeignID {
	if !g.Restricted(op) {
		return nil
	}
	s := idSearch{Guard: g, op: op, ledger: ledger}
	for _, p := range op.Parameters {
		if group := values.In(p.In); p.In != "path" && !g.Pinned(op, p) {
			s.look(ForeignID{Name: p.Name, Schema: p.Schema, Value: group[p.Name], Set: func(id any) { group[p.Name] = id }}, nil)
		}
	}
	if media := op.Body.Preferred(); media != nil {
		body := ForeignID{Schema: media.Schema, Value: values.Body}
		if _, isList := values.Body.([]any); isList { // it has no name to tell by, and is most often a list of ids
			body.Name = "ids"
		}
		s.look(body, g.PinnedBody(op))
	}
	return s.found
}

type idSearch struct {
	*Guard
	op     *contract.Operation
	ledger *Ledger
	found  []ForeignID
}

// look searches one place. pinned is what the config gives for it.
func (s *idSearch) look(place ForeignID, pinned any) {
	pinnedMembers, partly := pinned.(map[string]any)
	if pinned != nil && !partly {
		return
	}
	switch value := place.Value.(type) {
	case nil, bool, []byte:
	case []any:
		for i, item := range value {
			s.look(ForeignID{Name: place.Name, Schema: resource.Items(place.Schema), Value: item, Set: func(id any) { value[i] = id }}, nil)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			member := ForeignID{Name: key, Schema: resource.Property(place.Schema, key), Value: value[key], Set: func(id any) { value[key] = id }}
			if resource.IsID(key) && !resource.Requires(place.Schema, key) {
				member.Drop = func() { delete(value, key) }
			}
			s.look(member, pinnedMembers[key])
		}
	default:
		names := s.graph.MayName(place.Name) && !resource.IsEnumerated(place.Schema)
		if names && !s.ledger.IsMadeUp(value) && !s.ledger.Refers(s.op, place.Name, value) {
			s.found = append(s.found, place)
		}
	}
}
