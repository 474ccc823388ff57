package inputs

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
)

// ShownValues gives each query parameter of a read the text that the first and the last row of its reply have under that name.
// Text that names something real gets further than any that is made up.
func (plan *Source) ShownValues(op *contract.Operation, reply any) (inputs []Input) {
	rows := setup.RowsIn(reply, &resource.Kind{ID: &contract.Parameter{}})
	for _, p := range op.Parameters {
		callsOut := guess.RiskOf(p.Name, "") != guess.Harmless
		if p.In != "query" || len(rows) == 0 || callsOut || plan.Pinned(op, p) || plan.isRisky(op, "query."+p.Name) {
			continue
		}
		for _, at := range slices.Compact([]int{0, len(rows) - 1}) {
			if text, _ := rows[at][p.Name].(string); text != "" && !strings.Contains(text, "://") && plan.Data.Fits(p.Schema, text) {
				inputs = append(inputs, Input{Description: "a listed row's " + p.Name, Apply: func(r check.Request) check.Request {
					r.Varied = "query." + p.Name
					return setup.WithQuery(r, setup.Row{p.Name: text})
				}})
			}
		}
	}
	return inputs
}
