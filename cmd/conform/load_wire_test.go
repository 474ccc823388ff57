package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/target/mockagent"
	"github.com/conform/conform/mockworker"
)

// overHTTP2 gives the URL of a server that speaks it with no TLS, and HTTP/1.1 too.
func overHTTP2(t *testing.T, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func TestAScenarioOverHTTP2(t *testing.T) {
	t.Parallel()
	worker, err := mockworker.New(mockworker.Options{})
	require.NoError(t, err)
	target := overHTTP2(t, worker.Handler())
	t.Cleanup(worker.Close)
	run := runLine(t.Context(), t, "load mixed --rate 80 --duration 500ms --protocol 2 --connections 4 --target "+target,
		"--config", writeTemp(t, "conform.yaml", string(mockworker.Config())))
	requireNoAlarm(t, run)
	assert.Equal(t, "HTTP/2", run.Load.Connections.Protocol)
	assert.EqualValues(t, 4, run.Load.Connections.Peak)
	assert.NotEmpty(t, run.Load.Situations)
}

func TestAServerMayRetireAnHTTP2Connection(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	target := overHTTP2(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%200 == 100 {
			w.Header().Set("Connection", "close") // net/http sends GOAWAY for it
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	run := runLine(t.Context(), t, "load ping --rate max --max-in-flight 32 --duration 300ms --protocol 2 --connections 1 --slo error_rate<=0% --target "+target,
		"--spec", writeTemp(t, "api.yaml", notesContract))
	require.Equal(t, 0, run.status, run.output)
	assert.Zero(t, run.Load.Resends)
}

// terse holds back all of a stream after its first two events, as an agent with few events would.
type terse struct {
	http.ResponseWriter
	flushes int
	rest    bytes.Buffer
}

func (w *terse) Write(data []byte) (int, error) {
	if w.flushes >= 2 {
		return w.rest.Write(data)
	}
	return w.ResponseWriter.Write(data)
}

func (w *terse) Flush() {
	w.flushes++
	w.ResponseWriter.(http.Flusher).Flush()
}

func TestResubscribeMeetsItsSituationOnAnAgentWithFewEvents(t *testing.T) {
	t.Parallel()
	agent, err := mockagent.New(mockagent.Options{})
	require.NoError(t, err)
	handler := agent.Handler()
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !strings.HasSuffix(r.URL.Path, ":stream") && !bytes.Contains(body, []byte("SendStreamingMessage")) {
			handler.ServeHTTP(w, r)
			return
		}
		held := &terse{ResponseWriter: w}
		handler.ServeHTTP(held, r)
		_, _ = held.rest.WriteTo(w)
	})
	t.Cleanup(agent.Close)
	run := runLine(t.Context(), t, "load resubscribe --suite a2a --rate 20 --duration 1s --target "+target, "--config", writeTemp(t, "conform.yaml", string(mockagent.Config())))
	require.Equal(t, 0, run.status, run.output)
	require.Len(t, run.Load.Situations, 1)
	assert.EqualValues(t, 20, run.Load.Situations[0].Tried)
	assert.GreaterOrEqual(t, run.Load.Situations[0].Met, int64(16))
}

func TestResumeHasNoVerdictWhereEveryRunEndsBeforeItsCut(t *testing.T) {
	t.Parallel()
	target := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/events") {
			mock.ServeHTTP(httptest.NewRecorder(), r.Clone(r.Context())) // it returns when the run has ended
		}
		mock.ServeHTTP(w, r)
	})
	run := runLine(t.Context(), t, "load sse-resume --rate 20 --duration 200ms", target...)
	require.Equal(t, 2, run.status, run.output)
	assert.EqualValues(t, 4, run.Load.Right)
	assert.Contains(t, run.output, "no iteration met its situation")
}
