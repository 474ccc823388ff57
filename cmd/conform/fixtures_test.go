package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASharedFixtureIsMadeForEachRecipe(t *testing.T) {
	suite := writeTemp(t, "mine.yaml", `format: 1
fixtures:
  maybe_run:
    share: result
    steps: [{if: worker.durable, do: ended_run, name: run}]
    gives: "{{ run.record.status }}"
checks:
  - id: mine/shared
    rule: Each recipe has a run of its own.
    given: {good: {do: maybe_run, recipe: quick}, bad: {do: maybe_run, recipe: over_budget}}
    steps: [{expect: [good == "completed", bad == "failed"]}]
`)
	run := runLine(t.Context(), t, "run --only mine/* --suite "+filepath.Dir(suite))
	assert.Equal(t, 0, run.status, run.output)
}
