package baseline

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

func TestAFlakyCheckMayPassOrFailUntilItsDate(t *testing.T) {
	const flaky = "testdata/format-2-flaky.json"
	for _, c := range []struct {
		day     int
		outcome results.Outcome
		verdict results.Verdict
	}{{31, results.Fail, results.Conforms}, {31, results.Pass, results.Conforms}, {32, results.Fail, results.Violates}, {32, results.Pass, results.Violates}} {
		b, err := Read(flaky)
		require.NoError(t, err)
		run := &results.Run{Command: "run", Started: time.Date(2027, 1, c.day, 23, 0, 0, 0, time.UTC), Checks: []results.Check{broken()}}
		run.Checks[0].Outcome = c.outcome
		b.Apply(run, every, false)
		verdict, _ := run.Judge()
		assert.Equal(t, c.verdict, verdict, c)
		assert.Equal(t, c.day == 32, len(run.Warnings) == 1, c)
		assert.Equal(t, c.day == 32 && c.outcome == results.Pass, run.OnlyMended(), c)
	}

	path := filepath.Join(t.TempDir(), "baseline.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"format": 2, "flaky": {"b/broken": {"reason": "a race", "until": "2027-01-31"}}}`), 0o600))
	require.NoError(t, Update(path, recorded(), every, false))
	updated, err := Read(path)
	require.NoError(t, err)
	assert.Equal(t, map[string]Flake{"b/broken": {"a race", "2027-01-31"}}, updated.Flaky)
	assert.Empty(t, updated.Known)

	require.NoError(t, os.WriteFile(path, []byte(`{"format": 2, "flaky": {"b/broken": {"reason": "a race", "until": "soon"}}}`), 0o600))
	_, err = Read(path)
	assert.ErrorContains(t, err, "YYYY-MM-DD")
}
