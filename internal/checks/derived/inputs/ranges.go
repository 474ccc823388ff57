package inputs

import (
	"fmt"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
)

// maxRanges bounds those that one read is tried with.
const maxRanges = 4

// emptyRanges has each range of a read end before it starts, and where it starts.
func (plan *Source) emptyRanges(op *contract.Operation) (inputs []Input) {
	selectors := slices.DeleteFunc(slices.Clone(plan.Graph.Selectors(op)), func(p *contract.Parameter) bool {
		return !op.Safe() || plan.Pinned(op, p) || plan.PinnedField(op, resource.SelectorPath(op, p.Name)[0]) || plan.isRisky(op, p.In+"."+p.Name)
	})
	for _, start := range selectors {
		wanted := guess.OtherEnd(start.Name)
		at := slices.IndexFunc(selectors, func(p *contract.Parameter) bool { return resource.Plain(p.Name) == wanted })
		low, high := twoInOrder(start.Schema)
		if at < 0 || low == nil || len(inputs) >= 2*maxRanges {
			continue
		}
		for _, end := range []any{low, high} {
			query := setup.Row{start.Name: high, selectors[at].Name: end}
			inputs = append(inputs, Input{Description: fmt.Sprintf("%s %v and %s %v", start.Name, high, selectors[at].Name, end), rank: 1, Apply: func(r check.Request) check.Request {
				r.Varied = start.In + "." + resource.SelectorPath(op, start.Name)[0]
				return setup.WithQuery(r, query)
			}})
		}
	}
	return inputs
}

// twoInOrder gives two times or two numbers, or nil for a schema of anything else.
func twoInOrder(s *contract.Schema) (low, high any) {
	switch {
	case setup.HasFormat(s, "date"):
		return "2020-01-01", "2020-01-02"
	case setup.HasFormat(s, "date-time"):
		return "2020-01-01T00:00:00Z", "2020-01-02T00:00:00Z"
	case setup.IsType(s, "integer") || setup.IsType(s, "number"):
		return 1, 5
	}
	return nil, nil
}
