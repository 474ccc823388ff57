package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// jobExample copies an example into a workspace that has its server, as .ci/install-servers leaves it, on the PATH.
func jobExample(t *testing.T, name, bin string) *workspace {
	t.Helper()
	if os.Getenv("CONFORM_ISOLATED") == "" {
		t.Skip("real servers call out and run commands; run this under .ci/isolated")
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	server := tool(t, filepath.Join(cache, "conform-testbed", name, bin, name))
	w := newWorkspace(t)
	require.NoError(t, os.CopyFS(w.dir, os.DirFS(filepath.Join(root, "examples", name))))
	w.env = append(w.env, "PATH="+filepath.Dir(server)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return w
}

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
	w := jobExample(t, "langgraph", "bin")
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
	w := jobExample(t, "langgraph", "bin")
	assert.Contains(t, w.run(1, "conform", "load", "sse-resume", "--rate", "4", "--duration", "10s"), "was repeated")
}

func TestBedOpencodeKeepsTheJobRules(t *testing.T) {
	w := jobExample(t, "opencode", "node_modules/.bin")
	w.run(1, "conform", "run", "--only", "job.*") // its replies do not all fit its document
	checks := w.reasonsByOutcome("job.")
	assert.GreaterOrEqual(t, len(checks["pass"]), 25)
	assert.Empty(t, checks["fail"])
	assert.Empty(t, checks["error"])
}
