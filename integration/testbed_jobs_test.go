package integration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reasonsByOutcome gives, for each outcome, the reasons of the last report's checks whose ids have the prefix.
func (w *workspace) reasonsByOutcome(prefix string) map[string]map[string]string {
	w.t.Helper()
	var report struct {
		Checks []struct{ ID, Outcome, Reason string }
	}
	require.NoError(w.t, json.Unmarshal([]byte(w.read("conform-report/results.json")), &report))
	reasons := map[string]map[string]string{"pass": {}, "fail": {}, "error": {}, "skip": {}}
	for _, c := range report.Checks {
		if strings.HasPrefix(c.ID, prefix) {
			reasons[c.Outcome][c.ID] += c.Reason
		}
	}
	return reasons
}

func TestBedLangGraphsRunsAreHeldToTheJobRules(t *testing.T) {
	w := newBed(t, "langgraph")
	w.run(1, "conform", "run", "--only", "job.*")
	checks := w.reasonsByOutcome("job.")
	assert.GreaterOrEqual(t, len(checks["pass"]), 30)
	assert.Empty(t, checks["error"])
	assert.Contains(t, checks["fail"]["job.removal/ended"], "its events can still be read")
	// The others depend on timing, so any check may meet them.
	const known = `was repeated|two events with the id|was lost|updated_at was|was removed, and`
	for id, reason := range checks["fail"] {
		assert.Regexp(t, known, reason, id)
	}
}

func TestBedLangGraphRepeatsAnEventUnderLoad(t *testing.T) {
	w := newBed(t, "langgraph")
	assert.Contains(t, w.run(1, "conform", "load", "sse-resume", "--rate", "4", "--duration", "10s"), "was repeated")
}

func TestBedOpencodeKeepsTheJobRules(t *testing.T) {
	w := newBed(t, "opencode")
	w.run(1, "conform", "run", "--only", "job.*") // its replies do not all fit its document
	checks := w.reasonsByOutcome("job.")
	assert.GreaterOrEqual(t, len(checks["pass"]), 25)
	assert.Empty(t, checks["fail"])
	assert.Empty(t, checks["error"])
}
