package harness

import (
	"cmp"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// schemaPointers names the schema at each place that drift can cite. Unlike a line, a pointer outlasts edits elsewhere,
// and unlike an operation it does not depend on which checks ran.
func schemaPointers(c *contract.Contract) map[contract.Position]string {
	pointers, seen := map[contract.Position]string{}, map[*contract.Schema]bool{}
	name := func(s *contract.Schema) {
		_, pointer, _ := strings.Cut(s.Location, "#")
		for _, at := range []contract.Position{s.Position, s.At("enum"), s.At("oneOf"), s.At("x-extensible-enum")} {
			pointers[at] = cmp.Or(pointers[at], "#"+pointer)
		}
	}
	for _, op := range c.Operations {
		for _, response := range op.Responses {
			for _, media := range response.Content {
				media.Schema.Walk(seen, name)
				media.ItemSchema.Walk(seen, name)
			}
		}
	}
	return pointers
}
