package reports

import (
	"slices"

	"github.com/conform/conform/internal/outcome/results"
)

// matrix is coverage with a row for each operation and a column for each status.
type matrix struct {
	Statuses []string
	Rows     []matrixRow
}

type matrixRow struct {
	results.Coverage                     // of any of its cells, for the operation's name, route and lifecycle
	Cells            []*results.Coverage // nil where the status is not documented
	Gap              bool                // a live pair was not seen
}

func matrixOf(coverage []results.Coverage) matrix {
	statuses := mapped(coverage, func(c results.Coverage) string { return c.Status })
	slices.Sort(statuses)
	m := matrix{Statuses: slices.Compact(statuses)}
	for _, operation := range groupBy(coverage, func(c results.Coverage) string { return c.Operation }) {
		row := matrixRow{Coverage: operation.Items[0], Cells: make([]*results.Coverage, len(m.Statuses))}
		for _, pair := range operation.Items {
			row.Cells[slices.Index(m.Statuses, pair.Status)] = &pair
			row.Gap = row.Gap || pair.Seen == 0 && pair.Live()
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
