package sample

import (
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Samples returns, for each place in a schema, a valid value that has that place.
func Samples(g *Generator, s *contract.Schema) []any {
	var samples []any
	queue := []*place{{schemas: list(s), shape: flatten(list(s))}}
	for i := 0; i < len(queue); i++ {
		p := queue[i]
		p.sample, _ = g.maker(p.label).value(p.schemas, p.name, nil)
		if sample := g.set(p, nil, func(any) any { return jsonvalue.Clone(p.sample) }); g.fits(list(s), sample) {
			samples = append(samples, sample)
		}
		queue = append(queue, p.inner()...)
	}
	return samples
}
