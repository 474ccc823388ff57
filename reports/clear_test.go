package reports

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/textfile"
)

func spareNone(string) bool { return false }

func TestClearKnowsTheReportsOfEachVerdict(t *testing.T) {
	for _, outcome := range []results.Outcome{results.Pass, results.Fail, results.Error} {
		dir := t.TempDir()
		require.NoError(t, Write(dir, results.Sum(results.Run{Command: "run", Checks: []results.Check{{ID: "a/b", Outcome: outcome}}})))
		require.NoError(t, Clear(dir, spareNone))
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left, outcome)
	}
}

func TestClearLeavesAnothersFileAmongItsOwn(t *testing.T) {
	for name, content := range map[string]string{
		"results.json": `{"format": 1, "runs": [{}]}`,
		"junit.xml":    `<testsuites name="unit" tests="0"></testsuites>`,
		"summary.md":   "## Conforms\n",
		"report.html":  "<title>conform report</title>",
	} {
		dir := t.TempDir()
		require.NoError(t, Write(dir, results.Sum(sampleRuns(t))))
		require.NoError(t, textfile.Write(filepath.Join(dir, name), []byte(content)))
		require.NoError(t, Clear(dir, spareNone))
		left, err := filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		assert.Equal(t, []string{filepath.Join(dir, name)}, left)
	}
}
