package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// hint says, for each pair not seen, what would reach it.
func (s *Session) hint(coverage []results.Coverage, plan check.Plan, checks []results.Check) {
	unfinished := map[string][]results.Check{}
	for i, c := range checks {
		if c.Outcome == results.Skip || c.Outcome == results.Error {
			for _, name := range plan.Checks[i].Needs.Operations {
				unfinished[name] = append(unfinished[name], c)
			}
		}
	}
	for i, row := range coverage {
		if row.Seen > 0 {
			continue
		}
		if plan.Partial {
			coverage[i].Hint = "a run with no --only and no --skip"
			continue
		}
		off := ""
		if row.Status == strconv.Itoa(http.StatusNotImplemented) {
			off = "a target with that surface off"
			if s.Mocked() {
				off += ", such as --mock-profile minimal"
			}
		}
		coverage[i].Hint = cmp.Or(check.Lacks(check.Needs{Operations: []string{row.Operation}}, s.Config, s.Contract),
			s.Suite.Operations[row.Operation].Hints[row.Status], off, likeliest(unfinished[row.Operation], row),
			"a scenario that brings it about")
	}
}

// likeliest names the unfinished check that is most about the pair, going by its id and its rule.
func likeliest(checks []results.Check, pair results.Coverage) string {
	if len(checks) == 0 {
		return ""
	}
	bearing := func(c results.Check) (points int) {
		if strings.Contains(c.Rule, pair.Status) {
			points += 4
		}
		if strings.Contains(c.ID, pair.Operation) {
			points += 2
		}
		if c.ID == check.ShapeID(pair.Operation) {
			points++
		}
		return points
	}
	c := slices.MaxFunc(checks, func(a, b results.Check) int { return bearing(a) - bearing(b) })
	if c.Outcome == results.Error {
		return c.ID + ", which was undecided"
	}
	return fmt.Sprintf("%s, which was skipped: %s", c.ID, c.Reason)
}
