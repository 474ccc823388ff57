package results_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestNoCommandPassesForNothing(t *testing.T) {
	passed := []results.Check{{ID: "shape/a", Outcome: results.Pass}}
	for name, c := range map[string]struct {
		run  results.Run
		want results.Verdict
	}{
		"served":                {results.Run{Checks: passed, Replies: 200, ServerErrors: 3}, results.Conforms},
		"gone at the end":       {results.Run{Checks: passed, Replies: 200, Gone: "refused"}, results.Inconclusive},
		"next to nothing":       {results.Run{Checks: passed, Replies: 200, ServerErrors: 197}, results.Inconclusive},
		"all skipped":           {results.Run{Checks: []results.Check{{Outcome: results.Skip}}}, results.Inconclusive},
		"a failure comes first": {results.Run{Checks: []results.Check{{Outcome: results.Fail}}, Gone: "refused"}, results.Violates},
	} {
		for _, c.run.Command = range []string{"run", "explore", "proxy", "verify"} {
			verdict, _ := c.run.Judge()
			assert.Equal(t, c.want, verdict, "%s: %s", c.run.Command, name)
		}
	}
}
