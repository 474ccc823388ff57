package resource

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// Store is a path with no parameter at which things are put, read and deleted by a key in the query or the body.
type Store struct {
	Key         string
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
		if requiresText(get, key) && requiresText(put, key) && requiresText(remove, key) {
			return &Store{Key: key, Put: put, Remove: remove}
		}
	}
	return nil
}

// requiresText reports whether a request must give a text of its own choosing under the name, in its query or its body.
func requiresText(op *contract.Operation, name string) bool {
	isFree := func(s *contract.Schema) bool { return s.Is("string") && HasManyValues(s) }
	if p := op.Parameter("query", name); p != nil {
		return p.Required && isFree(p.Schema)
	}
	media := op.Body.Preferred()
	return media != nil && slices.ContainsFunc(Fields(media.Schema), func(field Field) bool {
		return field.Name == name && field.Required && isFree(field.Schema)
	})
}
