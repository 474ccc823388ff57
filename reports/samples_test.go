package reports

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

// formatOne stands for the files that users have kept, so it is never written again. It holds a suite run, a load test
// and a capacity search, in that order.
const formatOne = "testdata/format-1.json"

func sampleRuns(t *testing.T) (suite, load, capacity results.Run) {
	t.Helper()
	file, err := results.Read(formatOne)
	require.NoError(t, err)
	return file.Runs[0], file.Runs[1], file.Runs[2]
}

// shardOf made ten right iterations, each with that latency.
func shardOf(index int, latency time.Duration) results.Run {
	histogram := results.NewHistogram()
	for range 10 {
		histogram.Record(latency)
	}
	return results.Run{Command: "load", Target: "http://worker", Load: &results.Load{
		Plan:  results.Plan{Name: "mixed", Rate: 20, Duration: 1, SLO: []string{"p99<100ms"}},
		Shard: &results.Shard{Index: index, Count: 2}, Seconds: 1,
		Counts: results.Counts{Iterations: 10, Right: 10}, Timing: histogram.Timing(),
	}}
}

// written gives the content of each file that Write makes, by name.
func written(t *testing.T, f *results.File) map[string]string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, Write(dir, f))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}
