package agentworker_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func TestTheLedgerAndTheSuiteAreInStep(t *testing.T) {
	h, err := harness.Load(t.Context(), harness.Options{NoConfig: true, Offline: true, LookupEnv: os.LookupEnv, Suites: []string{"agent-worker"}})
	require.NoError(t, err)
	checks, err := h.Plan(harness.Selection{})
	require.NoError(t, err)
	ledger, err := os.ReadFile("ledger.txt")
	require.NoError(t, err)

	var sources []string
	cited := map[string]bool{}
	for line := range strings.Lines(string(ledger)) {
		line = strings.TrimSpace(line)
		promise, holders, isPromise := strings.Cut(line, " => ")
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			sources = append(sources, strings.Fields(strings.Trim(line, "[]"))...)
		case !isPromise:
			t.Errorf("%q has neither checks nor a reason", line)
		case !strings.HasPrefix(holders, "unseen: "):
			for glob := range strings.FieldsSeq(holders) {
				matches, found := harness.Selection{Only: []string{glob}}.Filter(), false
				for _, c := range checks {
					if matches(c.ID) {
						cited[c.ID], found = true, true
					}
				}
				assert.True(t, found, "no check is %s, which should hold: %s", glob, promise)
			}
		}
	}
	for _, c := range checks {
		assert.True(t, cited[c.ID], "%s holds no promise of ledger.txt", c.ID)
	}

	schemas, _ := jsonvalue.Node{Value: h.Contract.Document()}.Get("components", "schemas").Value.(map[string]any)
	names := slices.Collect(maps.Keys(schemas))
	for _, op := range h.Contract.Operations {
		names = append(names, op.Name)
	}
	assert.ElementsMatch(t, names, sources, "each operation and schema has one place in ledger.txt")
}
