package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/mockworker"
)

// watchedWorker is the mock, with a note of each principal that has called it.
type watchedWorker struct {
	flags      []string
	principals sync.Map
	requests   atomic.Int64
	killAt     atomic.Int64
	killOn     string // the end of the path of a POST whose reply never comes
	killAs     string // the end of the principal whose request that must be
	victim     atomic.Pointer[os.Process]
	mock       atomic.Value
}

func watchWorker(t *testing.T) *watchedWorker {
	worker := &watchedWorker{}
	worker.flags = servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		worker.mock.Store(mock)
		if principal := r.Header.Get("X-Agent-Principal"); strings.HasPrefix(principal, "user:") {
			worker.principals.Store(principal, true)
		}
		if worker.requests.Add(1) == worker.killAt.Load() {
			_ = worker.victim.Load().Kill()
		}
		if worker.killOn != "" && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, worker.killOn) && strings.HasSuffix(r.Header.Get("X-Agent-Principal"), worker.killAs) {
			mock.ServeHTTP(httptest.NewRecorder(), r)
			_ = worker.victim.Load().Kill()
			return
		}
		mock.ServeHTTP(w, r)
	})
	return worker
}

// holdings lists what the worker keeps for anyone, as its own lists show it.
func (w *watchedWorker) holdings(t *testing.T) []string {
	var held []string
	for principal := range w.principals.Range {
		for path, member := range map[string]string{"/v1/sessions": "sessions", "/v1/approvals": "pending", "/v1/memory": "content"} {
			request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+mockworker.DefaultToken)
			request.Header.Set("X-Agent-Principal", principal.(string))
			w.mock.Load().(http.Handler).ServeHTTP(reply, request)
			var body map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &body))
			require.Contains(t, body, member, path)
			if !slices.Contains([]string{"[]", "null"}, string(body[member])) {
				held = append(held, fmt.Sprintf("%s of %s: %s", member, principal, body[member]))
			}
		}
	}
	return held
}

// killedRun gives the folder of a run that was killed as its nth request came in.
func (w *watchedWorker) killedRun(t *testing.T, n int64, more ...string) string {
	dir := t.TempDir()
	run := process(t, dir, nil, slices.Concat([]string{"run", "--skip", "durable.*"}, w.flags, more)...)
	require.NoError(t, run.Start())
	w.victim.Store(run.Process)
	w.killAt.Store(w.requests.Load() + n)
	require.ErrorContains(t, run.Wait(), "killed")
	return dir
}

func TestARunKilledAtAnyMomentLeavesNothingAfterCleanup(t *testing.T) {
	t.Parallel()
	random, worker, stranded := rand.New(rand.NewPCG(14, 0)), watchWorker(t), 0
	for range 10 {
		worker.principals.Clear()
		moment := 100 + random.Int64N(2000)
		dir := worker.killedRun(t, moment, "--skip", "bounds/*", "--skip", "auth.*", "--skip", "submit.*")
		stranded += len(worker.holdings(t))
		cleanup := runProcess(t, dir, nil, append([]string{"cleanup"}, worker.flags...)...)
		require.Equal(t, 0, cleanup.status, cleanup.output)
		require.Empty(t, worker.holdings(t), "killed at request %d", moment)
		journals, err := journal.Find(cleanup.dir)
		require.NoError(t, err)
		require.Empty(t, journals)
	}
	assert.Greater(t, stranded, 20, "the kills left something to remove")
}

func TestAForkWhoseReplyNeverCameIsRemoved(t *testing.T) {
	t.Parallel()
	worker := watchWorker(t)
	worker.killOn = "/fork"
	dir := worker.killedRun(t, -1, "--only", "session.fork/busy")
	require.Equal(t, 2, strings.Count(strings.Join(worker.holdings(t), ""), `"sessionId"`))
	require.Equal(t, 0, runProcess(t, dir, nil, append([]string{"cleanup"}, worker.flags...)...).status)
	assert.Empty(t, worker.holdings(t))
}

func TestASubmitOfAPrincipalThatExtendsTheCallersIsRemoved(t *testing.T) {
	t.Parallel()
	worker := watchWorker(t)
	worker.killOn, worker.killAs = "/v1/tasks", ":0"
	dir := worker.killedRun(t, -1, "--only", "idempotency.distinct/joined")
	require.Contains(t, strings.Join(worker.holdings(t), ""), ":0: ")
	cleanup := runProcess(t, dir, nil, append([]string{"cleanup"}, worker.flags...)...)
	require.Equal(t, 0, cleanup.status, cleanup.output)
	assert.Empty(t, worker.holdings(t))
}

func TestASubmitThatASpentQuotaRefusedLeavesNothing(t *testing.T) {
	t.Parallel()
	worker := watchWorker(t)
	worker.killOn = "/v1/tasks/stream"
	dir := worker.killedRun(t, -1, "--only", "quota/usage")
	cleanup := runProcess(t, dir, nil, append([]string{"cleanup"}, worker.flags...)...)
	assert.Equal(t, 0, cleanup.status, cleanup.output)
}

func TestAJournalOutlastsALaterRunAndServesOnlyItsTarget(t *testing.T) {
	t.Parallel()
	worker, other := watchWorker(t), watchWorker(t)
	dir := worker.killedRun(t, 40, "--only", "approval.*")
	later := runProcess(t, dir, nil, append([]string{"run", "--only", "shape/runsGet"}, worker.flags...)...)
	assert.Contains(t, later.output, "`conform cleanup` removes it")
	journals, err := journal.Find(later.dir)
	require.NoError(t, err)
	require.Len(t, journals, 1)
	text, err := os.ReadFile(journals[0])
	require.NoError(t, err)
	assert.NotContains(t, string(text), mockworker.DefaultToken)

	refused := runProcess(t, dir, nil, append([]string{"cleanup"}, other.flags...)...)
	assert.Equal(t, 2, refused.status)
	assert.Contains(t, refused.output, "is about another target")
	assert.Zero(t, other.requests.Load())

	others := writeTemp(t, "conform.yaml", strings.ReplaceAll(string(mockworker.Config()), "user:{{", "user:other-{{"))
	refused = runProcess(t, dir, nil, slices.Concat([]string{"cleanup"}, worker.flags, []string{"--config", others})...)
	assert.Equal(t, 2, refused.status)
	assert.Contains(t, refused.output, "is not as it was")
	assert.Contains(t, refused.output, "0 removed")

	require.NotEmpty(t, worker.holdings(t))
	for range 2 {
		require.NoError(t, os.WriteFile(journals[0], text, 0o600)) // as if the first had been killed too
		cleanup := runProcess(t, dir, nil, append([]string{"cleanup"}, worker.flags...)...)
		assert.Equal(t, 0, cleanup.status, cleanup.output)
		assert.Empty(t, worker.holdings(t))
		assert.NotNil(t, cleanup.File, "the last report stays")
	}
	assert.Contains(t, runProcess(t, dir, nil, append([]string{"cleanup"}, worker.flags...)...).output, "0 removed, 0 left")
}
