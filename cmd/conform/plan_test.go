package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/outcome/results"
)

func TestAPlanSendsNothingAndTheRunKeepsToIt(t *testing.T) {
	t.Parallel()
	worker := watchWorker(t)
	plan := runLine(t.Context(), t, "run --plan --max-runs 40", worker.flags...)
	require.Equal(t, 0, plan.status, plan.output)
	assert.Contains(t, plan.output, "which start about 40 runs")
	assert.Zero(t, worker.requests.Load())

	run := runLine(t.Context(), t, "run --max-runs 40", worker.flags...)
	require.Equal(t, 0, run.status, run.output)
	assert.Contains(t, strings.SplitN(run.output, "\n", 2)[0], "which start about 40 runs")
	assert.LessOrEqual(t, run.Runs[0].RunsStarted, 40)
	for _, id := range run.having(results.Pass) {
		assert.Contains(t, plan.output, "\n"+id+" ")
	}
	for _, status := range []string{"409", "410", "416"} {
		assert.True(t, slices.ContainsFunc(run.Coverage, func(c results.Coverage) bool { return c.Status == status && c.Seen > 0 }), status)
	}
}

func TestABudgetBelowTheCostOfAllChecks(t *testing.T) {
	t.Parallel()
	with := func(runs int, line string) finished {
		return runLine(t.Context(), t, line, "--config", writeTemp(t, "conform.yaml", fmt.Sprintf("budget: {runs: %d}", runs)))
	}
	baseline := filepath.Join(t.TempDir(), "baseline.json")
	require.Equal(t, 0, with(2000, "run --update-baseline --baseline "+baseline).status)
	enough := with(360, "run --baseline "+baseline) // what the first release needed
	assert.Equal(t, 0, enough.status, enough.output)
	assert.Contains(t, enough.output, "budget.runs is 360")

	first, second := with(20, "run"), with(20, "run")
	assert.Equal(t, 2, first.status)
	assert.Contains(t, first.output, "--max-runs")
	assert.Equal(t, first.having(results.Error), second.having(results.Error))
	assert.Equal(t, 0, with(20, "run --max-runs 20").status)
}

func TestAPipeGetsALineOfProgressAtEachTick(t *testing.T) {
	t.Parallel()
	var output bytes.Buffer
	cmd, ticks := &cobra.Command{}, make(chan time.Time)
	cmd.SetErr(&output)
	update, finish := showProgress(cmd, 3, func() int { return 7 }, ticks)
	update(results.Check{Outcome: results.Fail})
	ticks <- time.Time{}
	finish()
	assert.Equal(t, "1 of 3 checks: 1 failed, 0 undecided, 0 skipped; 7 runs started\n", output.String())
}

const costOperation = `paths:
  /v1/runs/{taskId}/cost:
    get:
      operationId: runsCost
      parameters: [{name: taskId, in: path, required: true, schema: {type: string}}]
      responses:
        '200': {description: Its cost., content: {application/json: {schema: {type: object, properties: {usd: {type: number}}}}}}
        '401': {description: No token.}
        '404': {description: No such run of the caller's.}
`

func TestANewOperationGetsARealRunAndAStranger(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "openapi.yaml", strings.Replace(string(conform.Contract()), "\npaths:\n", "\n"+costOperation, 1))
	for body, failed := range map[string][]string{`{"usd": 1}`: nil, `{"usd": "1"}`: {"shape/runsCost", "owner.no-oracle/runsCost"}} {
		var submitter atomic.Value
		flags := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
			if r.Method == http.MethodPost {
				submitter.Store(r.Header.Get("X-Agent-Principal"))
			}
			var isCost bool
			if r.URL.Path, isCost = strings.CutSuffix(r.URL.Path, "/cost"); !isCost {
				mock.ServeHTTP(w, r)
				return
			}
			if failed != nil {
				r.Header.Set("X-Agent-Principal", submitter.Load().(string)) // whoever asks is taken for the owner
			}
			record := httptest.NewRecorder()
			if mock.ServeHTTP(record, r); record.Code == http.StatusOK {
				answer(w, "application/json", body)
			} else {
				w.WriteHeader(record.Code)
			}
		})
		run := runLine(t.Context(), t, "run --only shape/runsCost --only owner.no-oracle/runsCost --spec "+spec, flags...)
		assert.Equal(t, failed, run.having(results.Fail), run.output)
		assert.Len(t, run.having(results.Pass), 2-len(failed), run.output)
	}
}

func TestACheckIsSkippedWhereTheContractHasDroppedItsStatus(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "openapi.yaml", strings.ReplaceAll(string(conform.Contract()), "'416':", "'418':"))
	run := runLine(t.Context(), t, "run --only stream.evicted/* --only stream.order/* --spec "+spec)
	assert.Equal(t, 0, run.status, run.output)
	assert.Equal(t, "it expects 416 from runsEvents, which the contract does not list", run.check(t, "stream.evicted/recovery").Reason)
	assert.Equal(t, results.Pass, run.check(t, "stream.order/chatty").Outcome)
}
