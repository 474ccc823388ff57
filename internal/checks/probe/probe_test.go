package probe_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// till makes one thing for each key, or with forgetful one for each request. With strict, it refuses a key that comes
// with another request.
func till(strict, forgetful bool) http.HandlerFunc {
	var mu sync.Mutex
	requests, made := map[string]string{}, 0
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key, request := r.Header.Get("Idempotency-Key"), r.Method+string(body)
		mu.Lock()
		defer mu.Unlock()
		if first, known := requests[key]; known && strict && first != request {
			apptest.Reply(w, http.StatusNotFound, `{"error": "reused"}`)
			return
		}
		requests[key] = request
		if made++; forgetful {
			key = fmt.Sprint(made)
		}
		apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"id": %q}`, key))
	}
}

func TestIdempotency(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"replay", "race", "dropped"} {
		step := "{probe: idempotency, submit: {call: create, body: {item: tea}}, id: body.id, try: " + way + "}"
		assert.Equal(t, results.Pass, probeOn(t, till(false, false), step).Outcome, way)
		assert.Equal(t, results.Fail, probeOn(t, till(false, true), step).Outcome, way)
	}
	assert.Equal(t, results.Fail, probeOn(t, apptest.Always(`{"id": "one"}`), "{probe: idempotency, submit: {call: create}, id: body.id, try: distinct}").Outcome)
}

func TestAKeyWithAnotherRequestIsHeldToWhatTheSuiteStates(t *testing.T) {
	t.Parallel()
	pass, fail := results.Pass, results.Fail
	for _, other := range []string{"other_body: {call: create, body: {item: coffee}", "other_call: {call: remove"} {
		for promise, want := range map[string][2]results.Outcome{"refuse": {pass, fail}, "replay": {fail, pass}, "unstated": {pass, pass}} {
			step := fmt.Sprintf("{probe: idempotency, submit: {call: create, body: {item: tea}}, id: body.id, %s, expect: %s}}", other, promise)
			assert.Equal(t, want, [2]results.Outcome{probeOn(t, till(true, false), step).Outcome, probeOn(t, till(false, false), step).Outcome}, step)
		}
	}
}

// stalled says that a keyed request is written, and never sends it.
type stalled struct{ tries atomic.Int64 }

func (s *stalled) RoundTrip(req *http.Request) (*http.Response, error) {
	s.tries.Add(1)
	httptrace.ContextClientTrace(req.Context()).WroteRequest(httptrace.WroteRequestInfo{})
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func TestADroppedRequestThatNeverLeftIsTriedAgainAndThenAnError(t *testing.T) {
	t.Parallel()
	session := apptest.Setup{Suite: apptest.Steps("{probe: idempotency, submit: {call: create}, id: body.id, try: dropped}"), Handler: till(false, false)}.Start(t)
	transport := &stalled{}
	session.Env.Client.HTTP = &http.Client{Transport: transport}
	got := session.Env.Try(t.Context(), session.Suite.Checks[0], check.Attempt{}).Check
	assert.Equal(t, results.Error, got.Outcome)
	assert.Contains(t, got.Reason, "had not left")
	assert.Greater(t, transport.tries.Load(), int64(1))
}

// pages serves so many rows. Its cursor goes back by slip.
func pages(rows, slip int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("cursor"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page := map[string]any{"rows": []int{}, "kind": "page"}
		for n := from; n < min(from+limit, rows); n++ {
			page["rows"] = append(page["rows"].([]int), n)
		}
		if from+limit < rows {
			page["more"] = map[string]string{"next": fmt.Sprint(from + limit - slip)}
		}
		body, _ := json.Marshal(page)
		apptest.Reply(w, http.StatusOK, string(body))
	}
}

func TestPaging(t *testing.T) {
	t.Parallel()
	step := func(next string) string {
		return `{probe: paging, list: {call: list, query: {cursor: "{{ cursor }}", limit: "{{ limit }}"}}, rows: body.rows, id: row, sizes: [2], next: ` + next + "}"
	}
	assert.Equal(t, results.Pass, probeOn(t, pages(5, 0), step("body.more.next")).Outcome)
	assert.Contains(t, probeOn(t, pages(5, 1), step("body.more.next")).Reason, "expected each row once")
	assert.Equal(t, results.Error, probeOn(t, pages(5, 0), step("body.kind + 1")).Outcome, "next cannot be worked out")
	assert.Equal(t, results.Skip, probeOn(t, pages(2, 0), step("body.more.next")).Outcome, "there is one page")
	assert.Equal(t, results.Skip, probeOn(t, pages(5, 0), step("body.misspelt")).Outcome)
}

func TestRace(t *testing.T) {
	t.Parallel()
	for winners, want := range []results.Outcome{results.Fail, results.Pass, results.Fail} {
		var calls atomic.Int64
		got := probeOn(t, func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) <= int64(winners) {
				apptest.Reply(w, http.StatusOK, "{}")
			} else {
				apptest.Reply(w, http.StatusConflict, `{"error": "taken"}`)
			}
		}, "{probe: race, each: {call: create}}")
		assert.Equal(t, want, got.Outcome, "%d winners", winners)
	}
}

func TestIsolation(t *testing.T) {
	t.Parallel()
	const id = "thing-000000000042"
	for theirs, want := range map[string]results.Outcome{"no " + id: results.Pass, "not yours": results.Fail} {
		got := probeOn(t, func(w http.ResponseWriter, r *http.Request) {
			message := "no " + path.Base(r.URL.Path)
			if path.Base(r.URL.Path) == id {
				message = theirs
			}
			apptest.Reply(w, http.StatusNotFound, fmt.Sprintf(`{"error": %q}`, message))
		}, `{probe: isolation, id: "'`+id+`'", attempt: {call: read, path: {id: "{{ id }}"}}}`)
		assert.Equal(t, want, got.Outcome, got.Reason)
	}
}
