package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

func TestExploreWorksWithTheConfigOfInit(t *testing.T) {
	t.Parallel()
	url, token := mockProcess(t)
	dir, env := t.TempDir(), []string{"WORKER_URL=" + url, "CONFORM_TOKEN=" + token}
	require.Equal(t, 0, runProcess(t, dir, env, "init").status)
	run := runProcess(t, dir, env, "explore", "--duration", "2s", "--only", "explore.model/*")
	require.Equal(t, 0, run.status, run.output)
	assert.Equal(t, results.Pass, run.check(t, "explore.model/sessions").Outcome)
	assert.LessOrEqual(t, run.Runs[0].RunsStarted, 700)
}

func TestExploreSaysThatAJobBlockStartsRuns(t *testing.T) {
	t.Parallel()
	mock := mockjob.New()
	server := httptest.NewServer(mock)
	t.Cleanup(server.Close)
	t.Cleanup(mock.Close)
	config := writeTemp(t, "conform.yaml", "target: {url: "+server.URL+"}\n"+mockjob.Config())
	run := runLine(t.Context(), t, "explore --duration 200ms --spec "+writeTemp(t, "api.yaml", string(mockjob.Contract))+" --config "+config)
	assert.Contains(t, run.output, "It starts runs")
	assert.NotContains(t, run.output, "only reads")
}

func TestExploreGivesNoEmptyPass(t *testing.T) {
	t.Parallel()
	empty := runLine(t.Context(), t, "explore --replay "+writeTemp(t, "replay.json", `{"format": 1, "check": "explore.model/sessions"}`))
	assert.Equal(t, 2, empty.status)
	assert.Contains(t, empty.output, "no steps")

	config := writeTemp(t, "conform.yaml", "require: [explore.*]\nbudget: {runs: 20}")
	assert.Equal(t, 2, runLine(t.Context(), t, "explore --duration 500ms --config "+config).status)
	assert.Equal(t, 0, runLine(t.Context(), t, "run --only shape/runsGet --config "+config).status)
}

func TestAStoryIsSavedAndShowsItsFaultAgain(t *testing.T) {
	t.Parallel()
	const faulty = "explore --fail-fast --duration 20s --mock-fault fork-shares-policy "
	found := runLine(t.Context(), t, faulty+"--only explore.model/policy")
	require.Equal(t, 1, found.status, found.output)
	saved, err := os.ReadFile(filepath.Join(found.dir, replayFile))
	require.NoError(t, err)
	replay := writeTemp(t, "replay.json", "\ufeff"+strings.ReplaceAll(string(saved), "\n", "\r\n"))
	assert.Equal(t, 1, runLine(t.Context(), t, faulty+"--replay "+replay).status)
	assert.Equal(t, 0, runLine(t.Context(), t, "explore --duration 1s --replay "+replay).status)
}
