package resource

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// Selectors are what chooses the rows of a read: its query parameters and, for a search by POST, the fields of its body.
// An object gives way to its members, named as in "page.limit".
func (g *Graph) Selectors(op *contract.Operation) []*contract.Parameter { return g.selectors[op] }

func selectorsOf(op *contract.Operation) []*contract.Parameter {
	selectors := slices.DeleteFunc(slices.Clone(op.Parameters), func(p *contract.Parameter) bool { return p.In != "query" })
	if media := op.Body.Preferred(); media != nil && op.Reads {
		for _, field := range Fields(media.Schema) {
			selectors = append(selectors, &contract.Parameter{
				Name: field.Name, In: "body", Required: field.Required, Schema: field.Schema, Description: field.Schema.Description(),
			})
		}
	}
	return flattened(selectors, selectorDepth)
}

// selectorDepth reaches "filter.price.gte". Schemas may refer to themselves.
const selectorDepth = 2

func flattened(selectors []*contract.Parameter, depth int) (flat []*contract.Parameter) {
	for _, p := range selectors {
		if !NotNull(p.Schema).Is("object") {
			flat = append(flat, p)
			continue
		}
		var members []*contract.Parameter
		for _, field := range Fields(p.Schema) {
			members = append(members, &contract.Parameter{
				Name: p.Name + "." + field.Name, In: p.In, Required: p.Required && field.Required, Schema: field.Schema, Description: field.Schema.Description(),
			})
		}
		if depth > 0 {
			flat = append(flat, flattened(members, depth-1)...)
		}
	}
	return flat
}

// SelectorPath splits a selector's name into its parameter or field, and the members below that. A name may have a dot of its own.
func SelectorPath(op *contract.Operation, name string) []string {
	if media := op.Body.Preferred(); op.Parameter("query", name) != nil || media != nil && Property(media.Schema, name) != nil {
		return []string{name}
	}
	return strings.Split(name, ".")
}
