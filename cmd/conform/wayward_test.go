package main

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

var submitPath = regexp.MustCompile(`^/v1/(runs|tasks|tasks/stream)$`)

func isSubmit(r *http.Request) bool {
	return r.Method == http.MethodPost && submitPath.MatchString(r.URL.Path)
}

// ignoresLong makes a quick run of each long one whose number, from 1, is chosen.
func ignoresLong(chosen func(n int64) bool, asked *atomic.Int64) middleware {
	return func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		sent, _ := io.ReadAll(r.Body)
		if isSubmit(r) && bytes.Contains(sent, []byte("mock:long")) && chosen(asked.Add(1)) {
			sent = bytes.ReplaceAll(sent, []byte("mock:long"), []byte("mock:none"))
		}
		r.Body = io.NopCloser(bytes.NewReader(sent))
		mock.ServeHTTP(w, r)
	}
}

func TestOnlyARecipeThatHasWorkedEarnsFurtherTries(t *testing.T) {
	t.Parallel()
	const line = "run --only session.lock/running --only session.lock/no-trace"
	var asked, neverKept atomic.Int64
	run := runLine(t.Context(), t, line, servedWorker(t, "parallel: 1\n", ignoresLong(func(n int64) bool { return n != 4 && n < 9 }, &asked))...)
	assert.Len(t, run.having(results.Pass), 2, run.output)

	run = runLine(t.Context(), t, line, servedWorker(t, "", ignoresLong(func(int64) bool { return true }, &neverKept))...)
	assert.Len(t, run.having(results.Error), 2, run.output)
	assert.EqualValues(t, 6, neverKept.Load())
}

func TestARunThatEndsJustBeforeACallIsNotBlamedOnTheCall(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"session.delete/running", "run.cancel/running"} {
		var asked atomic.Int64
		var looked atomic.Bool
		wayward := ignoresLong(func(n int64) bool { return n == 1 }, &asked)
		endsAfterOneLook := on(`^GET /v1/runs/[^/]+$`, func(e exchange) (int, map[string]any) {
			status, body := e.forward()
			if asked.Load() == 1 && !looked.Swap(true) {
				e.ask(http.MethodGet, e.URL.Path+"/events", nil) // ends with the run
				body = map[string]any{"taskId": body["taskId"], "sessionId": body["sessionId"], "status": "running"}
			}
			return status, body
		})
		run := runLine(t.Context(), t, "run --only "+id, servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
			wayward(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { endsAfterOneLook(w, r, mock) }))
		})...)
		assert.Equal(t, 0, run.status, run.output)
		assert.EqualValues(t, 2, asked.Load(), id)
	}
}

func TestATargetThatShedsLeavesNothingUndecided(t *testing.T) {
	t.Parallel()
	var submits atomic.Int64
	var admitted atomic.Int64 // the latest hundredth of a second in which one was
	for name, full := range map[string]func() bool{
		"one in three": func() bool { return submits.Add(1)%3 == 0 },
		"over a rate": func() bool {
			now := time.Now().UnixMilli() / 10
			return admitted.Swap(now) == now
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sheds := func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
				if !isSubmit(r) || !full() {
					mock.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusTooManyRequests)
				_, _ = io.WriteString(w, `{"error": "too many runs"}`)
			}
			run := runLine(t.Context(), t, "run --only budget.* --only session.delete --only stream.resume --only approval.flow", servedWorker(t, "", sheds)...)
			require.Equal(t, 0, run.status, run.output)
			assert.Empty(t, run.Runs[0].Left)
		})
	}
}
