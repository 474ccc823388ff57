package builtin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/outcome/results"
)

// Each suite runs only some of the shared rules, so this holds its Driver to the rest.
func TestEachSuitesDriverPassesTheSharedRulesOnItsMock(t *testing.T) {
	t.Parallel()
	// Neither API has a parent before its first job, and the worker's task list is not a tenant's own.
	unfit := map[string]string{"agent-worker": "job.one-at-a-time/race job.tenants/submit job.tenants/list", "a2a": "job.tenants/submit"}
	for _, suite := range builtin.All() {
		t.Run(suite.Name, func(t *testing.T) {
			t.Parallel()
			h, err := harness.Load(t.Context(), harness.Options{NoConfig: true, Suites: []string{suite.Name}, Seed: 1, LookupEnv: func(string) (string, bool) { return "", false }})
			require.NoError(t, err)
			h.Config.Timeouts.Settle, h.Config.Budget.ActiveRuns = time.Second, 0
			session, err := h.Start(t.Context())
			require.NoError(t, err)
			var plan check.Plan
			plan.Again = func(...string) string { return "" }
			for _, c := range rules.Checks(h.Suite, suite.NewDriver(h.Config), rules.All()) {
				if !strings.Contains(unfit[suite.Name], c.ID) && !c.Alone && check.Lacks(c.Needs, h.Config, h.Contract) == "" {
					plan.Checks = append(plan.Checks, c)
				}
			}
			run, err := session.Run(t.Context(), plan)
			require.NoError(t, err)
			require.NoError(t, session.Close(t.Context()))
			passed := 0
			for _, c := range run.Checks {
				assert.Contains(t, []results.Outcome{results.Pass, results.Skip}, c.Outcome, "%s: %s", c.ID, c.Reason)
				if c.Outcome == results.Pass {
					passed++
				}
			}
			assert.GreaterOrEqual(t, passed, 35)
		})
	}
}
