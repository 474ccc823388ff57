package oracle

import (
	"fmt"

	"github.com/conform/conform/internal/openapi/contract"
)

// maxInlined is the most schemas that the library is allowed to write out for one question.
const maxInlined = 5000

// affordable refuses schemas that are too large with each reference replaced by its target, as the library replaces
// them. Where schemas refer to each other, that size is exponential in their number.
func affordable(schemas []*contract.Schema) error {
	count := 0
	enclosing := map[*contract.Schema]bool{}
	var inline func([]*contract.Schema)
	inline = func(schemas []*contract.Schema) {
		for _, s := range schemas {
			if s == nil || enclosing[s] || count > maxInlined {
				continue
			}
			count++
			enclosing[s] = true
			inline(s.Subschemas())
			delete(enclosing, s)
		}
	}
	inline(schemas)
	if count > maxInlined {
		return fmt.Errorf("the references expand to more than %d schemas", maxInlined)
	}
	return nil
}

func requestSchemas(op *contract.Operation) []*contract.Schema {
	if op.Body == nil {
		return schemasOf(op.Parameters, nil)
	}
	return schemasOf(op.Parameters, op.Body.Content)
}

func responseSchemas(r *contract.Response) []*contract.Schema {
	if r == nil {
		return nil
	}
	return schemasOf(r.Headers, r.Content)
}

func schemasOf(parameters []*contract.Parameter, content []*contract.Media) []*contract.Schema {
	var schemas []*contract.Schema
	for _, p := range parameters {
		schemas = append(schemas, p.Schema)
	}
	for _, m := range content {
		schemas = append(schemas, m.Schema)
	}
	return schemas
}
