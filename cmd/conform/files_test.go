package main

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/textfile"
)

// inProject moves to a new folder with a contract and a config, and gives a way to run a line there.
func inProject(t *testing.T) (conform func(line string) finished) {
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "application/json", "7") })
	t.Chdir(t.TempDir())
	require.NoError(t, textfile.Write("api", []byte(contractHead+oneNumber)))
	require.NoError(t, textfile.Write("conform.yaml", []byte("spec: api\ntarget: {url: '"+target+"'}")))
	return func(line string) finished {
		var output bytes.Buffer
		root := rootCommand()
		root.SetOut(&output)
		root.SetErr(&output)
		status := execute(t.Context(), root, strings.Fields(line))
		return finished{status: status, output: output.String()}
	}
}

func filesIn(t *testing.T, dir string) string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func TestAFailureRemovesNoFileOfTheUsers(t *testing.T) {
	conform := inProject(t)
	require.NoError(t, textfile.Write("docs/summary.md", []byte("my notes")))
	require.NoError(t, textfile.Write("docs/report.html", []byte("mine")))
	for _, line := range []string{"report nope.json", "run --spec nope", "run --bogus"} {
		assert.Equal(t, 2, conform(line+" --out docs").status, line)
		assert.Equal(t, "report.html summary.md", filesIn(t, "docs"), line)
	}
}

func TestWhatAMistakeLeavesOfTheLastReports(t *testing.T) {
	const all, usual = "junit.xml report.html results.json summary.md", "conform-report"
	conform := inProject(t)
	for _, c := range []struct{ line, dir, left string }{
		{"load a --out old --rate 1 --duration 1", "old", ""},
		{"capacity a --duration 1 --out=old", "old", ""},
		{"run --bogus --out old", "old", ""},
		{"run --bogus --out old", usual, all},
		{"run --olny x --strict --out other --out old", "old", ""},
		{"run --bogus --out old --out other", "old", all},
		{"load --out old", "old", ""},
		{"run extra", usual, ""},
		{"run --bogus", usual, ""},
		{"run --seed x -H a:b", usual, ""},
		{"run --output other", usual, all},
		{"run -o other", usual, all},
		{"run --seed --out other", usual, all},
		{"run --out", usual, all},
		{"run --out=", ".", "api conform-report conform.yaml junit.xml old report.html results.json summary.md"},
		{"run --bogus --help", usual, all},
		{"list --bogus", usual, all},
		{"report old --bogus --out old", "old", "results.json"},
		{"report old/junit.xml --out old", "old", "junit.xml results.json"},
		{"run --bogus --baseline=old/results.json --out old", "old", "results.json"},
		{"run --baseline ./old/results.json --out old", "old", "results.json"},
	} {
		require.Equal(t, 0, conform("run --out "+c.dir).status)
		assert.Equal(t, 2, conform(c.line).status, c.line)
		assert.Equal(t, c.left, filesIn(t, c.dir), c.line)
	}
}

func TestAnOutputMayNotNameAnInput(t *testing.T) {
	const load = "load a --rate 10 --duration 200ms --raw "
	conform := inProject(t)
	require.NoError(t, os.Link("api", "link"))
	require.NoError(t, textfile.Write("parts/schemas.yaml", []byte("type: integer")))
	require.NoError(t, textfile.Write("out/results.json", []byte(contractHead+oneNumber)))
	for line, path := range map[string]string{
		load + "api":                            "api",
		load + "./link --spec api":              "link",
		load + "conform.yaml":                   "conform.yaml",
		load + "parts/schemas.yaml":             "parts/schemas.yaml",
		"run --spec out/results.json --out out": "out/results.json",
	} {
		before, err := os.ReadFile(path)
		require.NoError(t, err)
		run := conform(line)
		assert.Equal(t, 2, run.status, line)
		assert.Contains(t, run.output, "would overwrite", line)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, before, after, line)
	}
	assert.Contains(t, conform(load+filepath.Join("conform-report", "junit.xml")).output, "where a report goes")
	for range 2 {
		run := conform(load + "raw.json")
		assert.Equal(t, 0, run.status, "an earlier --raw file is replaced: %s", run.output)
	}
}
