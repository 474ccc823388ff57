package resource

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// Store is a path with no parameter at which things are put, read and deleted by a key in the query or the body.
type Store struct {
	Key         string
	Schema      *contract.Schema // of the key
	Put, Remove *contract.Operation
}

// StoreOf gives the store that an operation writes to, or nil. Its GET, PUT and DELETE must all require the key.
func (g *Graph) StoreOf(op *contract.Operation) *Store {
	form := Form(op.Path)
	get, put, remove := g.Route(http.MethodGet, form), g.Route(http.MethodPut, form), g.Route(http.MethodDelete, form)
	if op != put && op != remove || slices.Contains([]*contract.Operation{get, put, remove}, nil) || len(g.parameters[op]) > 0 {
		return nil
	}
	for _, key := range []string{"key", "id", "name"} {
		if schema := keySchema(put, key); schema != nil && keySchema(get, key) != nil && keySchema(remove, key) != nil {
			return &Store{Key: key, Schema: schema, Put: put, Remove: remove}
		}
	}
	return nil
}

// keySchema is that of a text of its own choosing which a request must give under the name, or nil. It stands in the
// query or in the body, but not in both, since nothing would say which of the two counts.
func keySchema(op *contract.Operation, name string) *contract.Schema {
	var places []Field
	if p := op.Parameter("query", name); p != nil {
		places = append(places, Field{Schema: p.Schema, Required: p.Required})
	}
	if media := op.Body.Preferred(); media != nil && Property(media.Schema, name) != nil {
		places = append(places, Field{Schema: Property(media.Schema, name), Required: Requires(media.Schema, name)})
	}
	if len(places) != 1 {
		return nil
	}
	if key := places[0]; key.Required && key.Schema.Is("string") && HasManyValues(key.Schema) {
		return key.Schema
	}
	return nil
}
