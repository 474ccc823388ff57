package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

// A middleware is how a worker differs from the mock.
type middleware func(w http.ResponseWriter, r *http.Request, mock http.Handler)

// An exchange is a request, with its JSON body if it has one, and the mock to put it to.
type exchange struct {
	*http.Request
	mock http.Handler
	raw  []byte
	sent map[string]any
}

// on gives the requests whose method and path match to handle, and the rest to the mock.
func on(pattern string, handle func(exchange) (status int, body map[string]any)) middleware {
	matches := regexp.MustCompile(pattern).MatchString
	return func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if !matches(r.Method + " " + r.URL.Path) {
			mock.ServeHTTP(w, r)
			return
		}
		e := exchange{Request: r, mock: mock}
		e.raw, _ = io.ReadAll(r.Body)
		_ = json.Unmarshal(e.raw, &e.sent)
		status, body := handle(e)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (e exchange) ask(method, target string, raw []byte) (status int, body map[string]any) {
	request := httptest.NewRequestWithContext(context.WithoutCancel(e.Context()), method, target, bytes.NewReader(raw))
	reply := httptest.NewRecorder()
	request.Header = e.Header
	e.mock.ServeHTTP(reply, request)
	_ = json.Unmarshal(reply.Body.Bytes(), &body)
	return reply.Code, body
}

func (e exchange) forward() (int, map[string]any) { return e.ask(e.Method, e.RequestURI, e.raw) }

func refusal(code string, more map[string]any) map[string]any {
	body := map[string]any{"error": "refused", "errorCode": code}
	maps.Copy(body, more)
	return body
}

func resumeWaitsForTheRun() middleware {
	return on(`^POST .*/resume$`, func(e exchange) (int, map[string]any) {
		status, body := e.forward()
		for tick := time.Tick(time.Millisecond); body["status"] == "running" && e.Context().Err() == nil; <-tick {
			_, body = e.ask(http.MethodGet, "/v1/runs/"+body["taskId"].(string), nil)
		}
		return status, body
	})
}

func decisionShowsLate() middleware {
	var decided sync.Map
	return on(`^POST .*/decide$|^GET /v1/runs/[^/]+$`, func(e exchange) (int, map[string]any) {
		status, body := e.forward()
		if e.Method == http.MethodPost && status == http.StatusOK {
			decided.Store(body["taskId"], time.Now())
		} else if at, ok := decided.Load(body["taskId"]); ok && time.Since(at.(time.Time)) < 1500*time.Millisecond {
			body = map[string]any{"taskId": body["taskId"], "sessionId": body["sessionId"], "status": "suspended"}
		}
		return status, body
	})
}

func lockOutlastsTheRun() middleware {
	type hold struct {
		task  any
		until time.Time
	}
	var holds sync.Map
	return on(`^POST /v1/runs$|^DELETE /v1/sessions/[^/]+$`, func(e exchange) (int, map[string]any) {
		session, _ := e.sent["sessionId"].(string)
		if id, ok := strings.CutPrefix(e.URL.Path, "/v1/sessions/"); ok {
			session = id
		}
		if held, ok := holds.Load(session); ok && time.Now().Before(held.(hold).until) {
			return http.StatusConflict, refusal("conflict", map[string]any{"activeTaskId": held.(hold).task})
		}
		status, body := e.forward()
		if status == http.StatusAccepted {
			holds.Store(body["sessionId"], hold{body["taskId"], time.Now().Add(150 * time.Millisecond)})
		}
		return status, body
	})
}

func demandsAWholeBinding() middleware {
	return on(`/decide$`, func(e exchange) (int, map[string]any) {
		for _, field := range []string{"boundCallId", "boundInputHash"} {
			if e.sent[field] == nil {
				return http.StatusConflict, refusal("approval_binding_mismatch", map[string]any{"field": field})
			}
		}
		return e.forward()
	})
}

func refusesEdits() middleware {
	return on(`/decide$`, func(e exchange) (int, map[string]any) {
		if e.sent["updatedInput"] != nil {
			return http.StatusBadRequest, refusal("bad_request", nil)
		}
		return e.forward()
	})
}

func callsItsGatePolicyAsk() middleware {
	return on(`^GET /v1/assistant/inbox$`, func(e exchange) (int, map[string]any) {
		status, body := e.forward()
		rows, _ := body["inbox"].([]any)
		for _, item := range rows {
			if row := item.(map[string]any); row["gateKind"] == "human" {
				row["gateKind"] = "policy_ask"
				delete(row, "severity")
			}
		}
		return status, body
	})
}

func unknownRunIsNotRunning() middleware {
	return on(`/subagents/`, func(e exchange) (int, map[string]any) {
		if status, body := e.forward(); status != http.StatusNotFound {
			return status, body
		}
		return http.StatusConflict, refusal("steering.not_running", nil)
	})
}

func TestAWorkerWithOtherLegalBehaviourPasses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		wrap middleware
		line string
	}{
		"a resume waits for the run":    {resumeWaitsForTheRun(), "run --only gate.preempt --only fleet/resumed"},
		"a decision shows late":         {decisionShowsLate(), "run --only inbox/cleared-* --only fleet/gate-*"},
		"a lock outlasts its run":       {lockOutlastsTheRun(), "run --only session.*"},
		"the same, under load":          {lockOutlastsTheRun(), "load races --rate 30 --duration 1s"},
		"half a binding is refused":     {demandsAWholeBinding(), "run --only approval.binding-mismatch"},
		"an edit is refused":            {refusesEdits(), "run --only approval.binding-mismatch"},
		"a gate is called policy_ask":   {callsItsGatePolicyAsk(), "run --only gate.preempt/suspended-* --only owner.lists/gates-*"},
		"an unknown run is not running": {unknownRunIsNotRunning(), "run --only */runsSteerSubagent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := runLine(t.Context(), t, c.line, servedWorker(t, "", c.wrap)...)
			require.Equal(t, 0, run.status, run.output)
			assert.Empty(t, run.Runs[0].Left)
		})
	}
}

func TestAFaultThatLooksLikeALegalOneFails(t *testing.T) {
	t.Parallel()
	var firsts sync.Map
	namesTheFirstRun := on(`^POST /v1/runs$`, func(e exchange) (int, map[string]any) {
		status, body := e.forward()
		switch status {
		case http.StatusAccepted:
			firsts.LoadOrStore(body["sessionId"], body["taskId"])
		case http.StatusConflict:
			body["activeTaskId"], _ = firsts.Load(e.sent["sessionId"])
		}
		return status, body
	})
	callsHalfABindingStale := on(`/decide$`, func(e exchange) (int, map[string]any) {
		if e.sent["boundCallId"] == nil {
			return http.StatusGone, refusal("approval_stale", map[string]any{"terminal": "resolved"})
		}
		return e.forward()
	})
	for line, fault := range map[string]middleware{
		"run --only session.lock/race":                    namesTheFirstRun,
		"load races --rate 60 --duration 1s":              namesTheFirstRun,
		"run --only approval.binding-mismatch/input-hash": callsHalfABindingStale,
	} {
		run := runLine(t.Context(), t, line, servedWorker(t, "", fault)...)
		assert.Equal(t, 1, run.status, "%s\n%s", line, run.output)
	}
}

func TestADenialThatRunsTheCallIsAWarning(t *testing.T) {
	t.Parallel()
	approves := on(`/decide$`, func(e exchange) (int, map[string]any) {
		return e.ask(e.Method, e.RequestURI, bytes.ReplaceAll(e.raw, []byte(`"deny"`), []byte(`"approve"`)))
	})
	run := runLine(t.Context(), t, "run --strict --only approval.flow/denied-call-*", servedWorker(t, "", approves)...)
	assert.Equal(t, 1, run.status, run.output)
	assert.Contains(t, run.output, "the denied call succeeded")
}

func TestARunThatStopsSoonAfterItsStreamIsDroppedFails(t *testing.T) {
	t.Parallel()
	stops := func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		mock.ServeHTTP(w, r)
		if path, ok := strings.CutSuffix(r.URL.Path, "/events"); ok {
			time.AfterFunc(300*time.Millisecond, func() { exchange{Request: r, mock: mock}.ask(http.MethodPost, path+"/cancel", nil) })
		}
	}
	run := runLine(t.Context(), t, "run --only run.detached/durable", servedWorker(t, "", stops)...)
	assert.Equal(t, []string{"run.detached/durable"}, run.having(results.Fail), run.output)
}

func TestAProxyThatHoldsBackAStreamIsNamed(t *testing.T) {
	t.Parallel()
	for name, sendsHead := range map[string]bool{"with its head": false, "after its head": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			buffers := func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
				if !strings.HasSuffix(r.URL.Path, "/events") && r.URL.Path != "/v1/tasks/stream" {
					mock.ServeHTTP(w, r)
					return
				}
				sent, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(sent))
				w.Header().Set("Content-Type", "text/event-stream")
				if sendsHead {
					_ = http.NewResponseController(w).Flush()
				}
				whole := httptest.NewRecorder()
				mock.ServeHTTP(whole, r)
				_, _ = whole.Body.WriteTo(w)
			}
			run := runLine(t.Context(), t, "run --only stream.prompt", servedWorker(t, "timeouts: {run: 1s}\n", buffers)...)
			for _, id := range []string{"stream.prompt/running", "stream.prompt/live"} {
				assert.Equal(t, results.Fail, run.check(t, id).Outcome, run.output)
				assert.Contains(t, run.check(t, id).Reason, "a proxy buffers the stream")
			}
		})
	}
}

func TestAStreamThatIsNeverIdleDoesNotPassTheHeartbeat(t *testing.T) {
	t.Parallel()
	ends := func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/events") {
			mock.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "id: 1\ndata: {\"type\":\"turn_end\"}\n\n")
	}
	run := runLine(t.Context(), t, "run --slow --only stream.heartbeat", servedWorker(t, "", ends)...)
	assert.Equal(t, results.Skip, run.check(t, "stream.heartbeat/idle").Outcome, run.output)
}

func TestMemoryWritesThatAreOffAreCalledAnyway(t *testing.T) {
	t.Parallel()
	off := on(`^GET /v1/capabilities$|^(POST|PATCH|DELETE) /v1/sessions/.*/memory`, func(e exchange) (int, map[string]any) {
		if e.Method != http.MethodGet {
			return http.StatusNotImplemented, refusal("off", nil)
		}
		status, body := e.forward()
		body["memoryWrite"] = false
		return status, body
	})
	run := runLine(t.Context(), t, "run --only capability.truthful/called-anyway", servedWorker(t, "", off)...)
	require.Equal(t, 0, run.status, run.output)
	assert.True(t, run.seen("memoryEdit", "501") && run.seen("memoryForget", "501"))
}

func TestTheDurableChecksShareOneRestart(t *testing.T) {
	t.Parallel()
	var restarts atomic.Int64
	counts := func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if r.URL.Path == "/control/restart" {
			restarts.Add(1)
		}
		mock.ServeHTTP(w, r)
	}
	run := runLine(t.Context(), t, "run --only durable.*", servedWorker(t, "", counts)...)
	require.Equal(t, 0, run.status, run.output)
	assert.Len(t, run.having(results.Pass), len(run.Checks))
	assert.EqualValues(t, 1, restarts.Load())
}

func TestARestartHookWithNoEffectPassesNothing(t *testing.T) {
	t.Parallel()
	ignores := on(`/control/restart`, func(exchange) (int, map[string]any) { return http.StatusOK, nil })
	run := runLine(t.Context(), t, "run --only durable.*", servedWorker(t, "timeouts: {run: 1s}\n", ignores)...)
	assert.Equal(t, 2, run.status, run.output)
	assert.Len(t, run.having(results.Error), len(run.Checks))
}
