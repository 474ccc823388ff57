package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

// requireNoAlarm demands a pass. On a machine so busy that every run had ended before its situation could come about, it
// demands that nothing else is in doubt.
func requireNoAlarm(t *testing.T, run finished) {
	t.Helper()
	require.NotNil(t, run.File, run.output)
	if met := func(s results.Situation) bool { return s.Met > 0 }; run.Load.Situations == nil || slices.ContainsFunc(run.Load.Situations, met) {
		require.Equal(t, 0, run.status, run.output)
		return
	}
	require.Equal(t, 2, run.status, run.output)
	faults, doubts := run.Load.Judge()
	require.Empty(t, faults)
	require.Len(t, doubts, 1)
}

func TestLoadScenariosPassOnEveryLegalMock(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sse-resume", "idempotent-submit", "races", "open-streams", "mixed", "runsCreate", "tasksStream"} {
		for _, mock := range []string{"--mock-seed 0", "--mock-seed 3", "--mock-seed 10 --mock-replicas 2"} { // whose models keep to their recipes
			t.Run(name+" "+mock, func(t *testing.T) {
				t.Parallel()
				run := runLine(t.Context(), t, "load "+name+" --rate 80 --duration 500ms "+mock)
				requireNoAlarm(t, run)
				assert.Equal(t, results.Counts{Iterations: 40, Right: 40}, run.Load.Counts)
				assert.Positive(t, run.Load.RunsCompleted)
				assert.Empty(t, run.Runs[0].Left)
				assert.Empty(t, run.Warnings)
			})
		}
	}
}

func TestLoadRefusesBadInputBeforeAnyTraffic(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	target := servedWorker(t, "budget: {runs: 50}\n", func(http.ResponseWriter, *http.Request, http.Handler) { requests.Add(1) })
	for line, want := range map[string]string{
		"load mixed --duration 1s":                                  "--rate takes",
		"load mixed --rate 0 --duration 1s":                         "--rate takes",
		"load mixed --rate NaN --duration 1s":                       "--rate takes",
		"load mixed --rate 0..0 --duration 1s":                      "--rate takes",
		"load mixed --rate 1":                                       "--duration takes",
		"load mixed --rate 1 --duration 1s --max-in-flight 0":       "--max-in-flight takes",
		"load mixed --rate 1 --duration 1s --slo p99<5":             "with its unit",
		"load mixed --rate 1 --duration 1s --slo resum.p99<5s":      `"resume"`,
		"load mixed --rate 1 --duration 1s --shard 3/3":             "--shard takes",
		"load mixed --rate 1 --duration 1s --start-at 1000":         "ago",
		"load mixed --rate 100 --duration 1s":                       "budget.runs leaves 50",
		"load mixed --rate 100 --duration 1s --shard 0/5":           "budget.runs leaves 10",
		"load mixd --rate 1 --duration 1s":                          `"mixed"`,
		"load leaderCreate --rate 1 --duration 1s":                  "is excluded",
		"capacity mixed":                                            "needs a threshold",
		"capacity mixed --slo rate>5":                               "takes no threshold on it",
		"capacity open-streams --slo p99<1s":                        "no rate to find",
		"capacity mixed --slo p99<1s --start-rate 50 --max-rate 10": "--start-rate and --max-rate",
	} {
		run := runLine(t.Context(), t, line, target...)
		assert.Equal(t, 2, run.status, line)
		assert.Contains(t, run.output, want, line)
	}
	assert.Zero(t, requests.Load())
}

func TestLoadSortsWhatTheTargetDoes(t *testing.T) {
	t.Parallel()
	const page = `{"tasks": [], "error": 7}` // good as a page, and not as an error
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body))
		}
	}
	for name, c := range map[string]struct {
		flags  string
		tenth  http.HandlerFunc
		status int
		want   results.Counts
	}{
		"one wrong body":        {"", reply(200, `{"tasks": 7}`), 1, results.Counts{Violations: 1}},
		"a good body, as a 401": {"", reply(401, page), 1, results.Counts{Violations: 1}},
		"a gateway's 429":       {"", reply(429, `{"message": "slow down"}`), 0, results.Counts{Shed: 1}},
		"a gateway's 502":       {"", reply(502, `<html>`), 0, results.Counts{Shed: 1}},
		"an unlisted status":    {"", reply(500, `{}`), 1, results.Counts{Violations: 1}},
		"shed":                  {"", reply(429, `{"error": "busy"}`), 0, results.Counts{Shed: 1}},
		"shed, with a limit":    {"--slo error_rate<1%", reply(429, `{"error": "busy"}`), 1, results.Counts{Shed: 1}},
		"refused":               {"", reply(401, `{"error": "who"}`), 2, results.Counts{Errors: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var lists atomic.Int64
			target := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
				switch {
				case r.URL.Path != "/v1/tasks":
					mock.ServeHTTP(w, r)
				case lists.Add(1) == 10:
					c.tenth(w, r)
				default:
					reply(200, page)(w, r)
				}
			})
			run := runLine(t.Context(), t, "load traceList --rate 100 --duration 200ms "+c.flags, target...)
			require.Equal(t, c.status, run.status, run.output)
			c.want.Iterations, c.want.Right = 20, 19
			assert.Equal(t, c.want, run.Load.Counts)
			if c.want.Violations > 0 {
				assert.NotEmpty(t, run.Runs[0].Checks[0].Evidence)
				assert.Contains(t, run.Checks[0].Again, "--seed 1")
			}
			written, err := os.ReadFile(filepath.Join(run.dir, "results.json"))
			require.NoError(t, err)
			assert.NotContains(t, string(written)+run.output, mockworker.DefaultToken)
		})
	}
}

func TestLoadSendsPinnedValuesAsManyPrincipals(t *testing.T) {
	t.Parallel()
	var principals sync.Map
	target := servedWorker(t, "values: {parameters: {taskId: pinned}}\n", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if r.URL.Path != "/v1/runs/pinned" {
			mock.ServeHTTP(w, r)
			return
		}
		_, repeated := principals.LoadOrStore(r.Header.Get("X-Agent-Principal"), true)
		assert.False(t, repeated)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"taskId": "pinned", "sessionId": "s", "status": "running"}`))
	})
	run := runLine(t.Context(), t, "load runsGet --rate 100 --duration 100ms", target...)
	require.Equal(t, 0, run.status, run.output)
	assert.EqualValues(t, 10, run.Load.Right)
}

func TestLoadCountsAFailedRunAsAnError(t *testing.T) {
	t.Parallel()
	config := writeTemp(t, "conform.yaml", `recipes: {quick: {body: {objective: "mock:failure"}}}`)
	run := runLine(t.Context(), t, "load runsCreate --rate 100 --duration 100ms --slo error_rate<50% --config "+config)
	require.Equal(t, 1, run.status, run.output)
	assert.Equal(t, results.Counts{Iterations: 10, Errors: 10}, run.Load.Counts)
	assert.Zero(t, run.Load.RunsCompleted)
}

func TestLoadOnATargetThatDies(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	target := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if requests.Add(1) > 30 {
			panic(http.ErrAbortHandler)
		}
		mock.ServeHTTP(w, r)
	})
	run := runLine(t.Context(), t, "load capabilities --rate 100 --duration 600ms --slo error_rate<99%", target...)
	require.Equal(t, 2, run.status, run.output)
	assert.NotNil(t, run.Load.LostAt)
	assert.Contains(t, run.output, "the target stopped answering")
}

func TestLoadKeepsToTheBudgetAtTheHighestRate(t *testing.T) {
	t.Parallel()
	var submits atomic.Int64
	target := servedWorker(t, "budget: {runs: 25, active_runs: 4}\n", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if r.URL.Path == "/v1/runs" {
			submits.Add(1)
		}
		mock.ServeHTTP(w, r)
	})
	run := runLine(t.Context(), t, "load runsCreate --rate max --duration 1m", target...)
	assert.Equal(t, 2, run.status, run.output)
	assert.EqualValues(t, 25, submits.Load())
	assert.LessOrEqual(t, run.Load.PeakBacklog, int64(4))
	assert.Contains(t, run.Load.CutShort, "budget.runs")
}

func TestAnInterruptedLoadRemovesWhatItMade(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	var streams, deletes atomic.Int64
	target := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if r.Method == http.MethodDelete {
			deletes.Add(1)
		} else if strings.HasSuffix(r.URL.Path, "/events") && streams.Add(1) == 20 {
			interrupt()
		}
		mock.ServeHTTP(w, r)
	})
	run := runLine(ctx, t, "load open-streams --rate 100 --duration 10m", target...)
	require.Equal(t, 2, run.status, run.output)
	assert.Equal(t, "interrupted", run.Load.CutShort)
	assert.Positive(t, run.Load.Right)
	assert.Equal(t, run.Load.RunsStarted, deletes.Load())
}

func TestAUsersScenarioGoesBackToItsOldestIterations(t *testing.T) {
	t.Parallel()
	suite := writeTemp(t, "mine.yaml", `
format: 1
load:
  - id: keeps
    rule: A run can still be read later.
    steps:
      - {do: started_run, name: run}
      - later: [{call: runsGet, path: {taskId: "{{ run.taskId }}"}, expect: status == 200}]
`)
	var submits, deletes, reads atomic.Int64
	target := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		map[string]*atomic.Int64{http.MethodPost: &submits, http.MethodDelete: &deletes, http.MethodGet: &reads}[r.Method].Add(1)
		mock.ServeHTTP(w, r)
	})
	run := runLine(t.Context(), t, "load keeps --rate 400 --duration 250ms --suite "+suite, target...)
	require.Equal(t, 0, run.status, run.output)
	assert.EqualValues(t, 100, deletes.Load())
	// 99 iterations go back to one each. Left for the end are the first eight, and 96.
	visits := run.Load.Steps[1]
	assert.Equal(t, "runsGet", visits.Name)
	assert.EqualValues(t, 99+9, visits.Count)
}

func TestShardsMergeInReport(t *testing.T) {
	t.Parallel()
	dirs := make([]string, 3)
	for i := range dirs {
		run := runLine(t.Context(), t, fmt.Sprintf("load capabilities --rate 600 --duration 100ms --shard %d/3", i))
		require.Equal(t, 0, run.status, run.output)
		dirs[i] = run.dir
	}
	whole := runLine(t.Context(), t, "report", dirs...)
	require.Equal(t, 0, whole.status, whole.output)
	assert.EqualValues(t, 60, whole.Load.Iterations)
	for want, files := range map[string][]string{"shard 1/3 is missing": {dirs[0], dirs[2]}, "shard 0/3 is repeated": append(dirs[:3:3], dirs[0])} {
		part := runLine(t.Context(), t, "report", files...)
		assert.Equal(t, 2, part.status)
		assert.Contains(t, part.output, want)
	}
}

func TestCapacityCommand(t *testing.T) {
	t.Parallel()
	run := runLine(t.Context(), t, "capacity capabilities --slo p99<10s --duration 200ms --start-rate 50 --max-rate 50")
	require.NotNil(t, run.Capacity, run.output)
	assert.Contains(t, run.output, "Capacity of capabilities")
	assert.Regexp(t, `(?s)whole search may take about .* iterations, which start no runs.*50/s for`, run.output)
	assert.NotEmpty(t, run.Capacity.Curve)
}
