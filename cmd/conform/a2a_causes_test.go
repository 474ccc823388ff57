package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestOneDepartureOfAnAgentIsNamedOnce(t *testing.T) {
	t.Parallel()
	for fault, c := range map[string]struct{ id, says string }{
		"refuses-large-history":      {"a2a.history/large-rest", "historyLength 1000"},
		"ignores-return-immediately": {"a2a.send/return-immediately-rest", "ignores returnImmediately"},
		"old-frames":                 {"shape/SendStreamingMessage-rest", "this is a 0.3 frame"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			others := " --only a2a.terminal/final-cancelled-rest --only a2a.stream/quick-rest --only a2a.cancel/working-rest"
			config := writeTemp(t, "conform.yaml", "suite: a2a\ntimeouts: {settle: 1s}\n")
			run := runLine(t.Context(), t, "run --mock-fault "+fault+" --only "+c.id+others, "--config", config)
			assert.Equal(t, []string{c.id}, run.having(results.Fail), run.output)
			assert.Len(t, run.having(results.Pass), 3, run.output)
			assert.Contains(t, run.check(t, c.id).Reason, c.says)
			assert.Empty(t, run.Runs[0].Left)
		})
	}
}
