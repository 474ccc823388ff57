package harness_test

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
)

func TestTheRecordOfCostsHasEveryCheck(t *testing.T) {
	t.Parallel()
	for _, suite := range builtin.All() {
		h, err := harness.Load(t.Context(), harness.Options{NoConfig: true, Suites: []string{suite.Name}, Mock: "process", LookupEnv: os.LookupEnv})
		require.NoError(t, err)
		checks, err := h.Plan(harness.Selection{Slow: true})
		require.NoError(t, err)
		record, err := suite.Costs()
		require.NoError(t, err)
		var differ []string
		for _, c := range checks {
			if _, has := record[c.ID]; !has {
				differ = append(differ, c.ID)
			}
			delete(record, c.ID)
		}
		assert.Empty(t, slices.AppendSeq(differ, maps.Keys(record)),
			"run: go run ./cmd/conform selftest --suite %s --record internal/app/builtin/costs/%[1]s.jsonl", suite.Name)
	}
}
