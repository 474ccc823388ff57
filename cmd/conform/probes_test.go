package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const feed = `paths:
  /feed:
    get:
      operationId: feed
      parameters: [{name: Last-Event-ID, in: header, schema: {type: string}}]
      responses: {200: {description: ok, content: {text/event-stream: {schema: {type: string}}}}}
    post: {operationId: post, responses: {200: {description: ok}}}
  /orders:
    get:
      operationId: orders
      parameters: [{name: page_token, in: query, schema: {type: string}}, {name: limit, in: query, schema: {type: integer}}]
      responses:
        200:
          description: ok
          content: {application/json: {schema: {properties: {orders: {type: array, items: {properties: {order_id: {}}}}, next_page_token: {}}}}}
    post:
      operationId: order
      parameters: &key [{name: Idempotency-Key, in: header, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {type: object, required: [item], properties: {item: {type: string}}}}}}
      responses: &made {200: {description: ok, content: {application/json: {schema: {properties: {id: {}}}}}}, 422: {description: reused}}
  /refunds:
    post: {operationId: refund, parameters: *key, responses: *made}
`

func probeOn(t *testing.T, handler http.HandlerFunc, step string) finished {
	suite := writeTemp(t, "own.yaml", "format: 1\nchecks: [{id: own/probe, rule: A rule., steps: ["+step+"]}]")
	return runOn(t, feed, serve(t, handler), "--only own/* --suite", suite)
}

// replayer sends frames after the one with the Last-Event-ID, as found by seek.
func replayer(frames []string, seek func(id string) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from := 0
		if id := r.Header.Get("Last-Event-ID"); id != "" {
			from = seek(id)
		}
		answer(w, "text/event-stream", strings.Join(frames[from:], ""))
	}
}

func TestTheResumeProbe(t *testing.T) {
	frames := []string{"id: k\ndata: one\n\n", "id: ping-1\nevent: ping\ndata: -\n\n", "id: c\ndata: two\n\n", "id: x\ndata: three\n\n", "id: b\ndata: four\n\n"}
	exact := func(id string) int {
		return 1 + slices.IndexFunc(frames, func(frame string) bool { return strings.HasPrefix(frame, "id: "+id+"\n") })
	}
	const step = `{probe: resume, stream: {call: feed}, ignore: frame.event == "ping"}`
	assert.Equal(t, 0, probeOn(t, replayer(frames, exact), step).status, "opaque ids")

	numeric := probeOn(t, replayer(frames, exact), `{probe: resume, stream: {call: feed}, ids: increasing}`)
	assert.Contains(t, numeric.check(t, "own/probe").Reason, "expected whole-number ids that increase")

	ignored := probeOn(t, replayer(frames, func(string) int { return 0 }), step)
	assert.Equal(t, 1, ignored.status)
	assert.Contains(t, ignored.check(t, "own/probe").Reason, "event k was repeated")

	madeUp := probeOn(t, replayer(frames, func(id string) int {
		if id == "ping-1" {
			return len(frames)
		}
		return exact(id)
	}), step)
	assert.Equal(t, 1, madeUp.status)
	assert.Contains(t, madeUp.check(t, "own/probe").Reason, "event c was lost")
}

func TestTheResumeProbeOnAStreamThatStartsFromNow(t *testing.T) {
	for slip, status := range []int{0, 1} {
		var mu sync.Mutex
		written, grew := 0, make(chan struct{})
		run := probeOn(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			next := written
			if r.Method == http.MethodPost {
				written++
				close(grew)
				grew = make(chan struct{})
			}
			mu.Unlock()
			if _, err := fmt.Sscan(r.Header.Get("Last-Event-ID"), &next); err == nil && next < 4 {
				next += slip
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for r.Method == http.MethodGet && r.Context().Err() == nil {
				mu.Lock()
				upTo, wake := written, grew
				mu.Unlock()
				for ; next < upTo; next++ {
					_, _ = fmt.Fprintf(w, "id: %d\ndata: n%[1]d\n\n", next+1)
				}
				_ = http.NewResponseController(w).Flush()
				select {
				case <-wake:
				case <-r.Context().Done():
				}
			}
		}, `{probe: resume, from: now, stream: {call: feed}, last: event == "n5", meanwhile: [{for_each: 1..5, steps: [{call: post, open: unread}]}]}`)
		assert.Equal(t, status, run.status, run.output)
	}
}

// till makes one thing for each key. With strict, it refuses a key that comes with another request.
func till(strict bool) http.HandlerFunc {
	var mu sync.Mutex
	requests := map[string]string{}
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key, request := r.Header.Get("Idempotency-Key"), r.URL.Path+string(body)
		mu.Lock()
		defer mu.Unlock()
		if first, known := requests[key]; known && strict && first != request {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		requests[key] = request
		answer(w, "application/json", fmt.Sprintf(`{"id": %q, "orders": []}`, key))
	}
}

func TestAKeyWithAnotherRequestIsHeldToWhatTheSuiteStates(t *testing.T) {
	for _, other := range []string{"other_body: {call: order, body: {item: coffee}", "other_call: {call: refund"} {
		for promise, statuses := range map[string][2]int{"refuse": {0, 1}, "replay": {1, 0}, "unstated": {0, 0}} {
			step := fmt.Sprintf("{probe: idempotency, submit: {call: order, body: {item: tea}}, id: body.id, %s, expect: %s}}", other, promise)
			assert.Equal(t, statuses[0], probeOn(t, till(true), step).status, step)
			assert.Equal(t, statuses[1], probeOn(t, till(false), step).status, step)
		}
	}
}

func TestInitSuggestsBindingsThatRunOnceUncommented(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "api.yaml"), []byte(contractHead+feed), 0o600))
	require.Equal(t, 0, runProcess(t, dir, nil, "init", "--spec", "api.yaml").status)
	path := filepath.Join(dir, "conform-suite", "probes.yaml")
	suggested, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(suggested), "\n  # ", "\n  ")), 0o600))

	frames, orders := []string{"id: 1\ndata: a\n\n", "id: 2\ndata: b\n\n", "id: 3\ndata: c\n\n"}, till(true)
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/feed" {
			replayer(frames, func(id string) int { return int(id[0] - '0') })(w, r)
		} else {
			orders(w, r)
		}
	})
	run := runProcess(t, dir, []string{"TARGET_URL=" + target}, "run")
	require.Equal(t, 0, run.status, run.output)
	assert.Subset(t, run.having("pass"), []string{"stream.resume/feed", "idempotency/order", "idempotency/refund"})
	assert.Contains(t, run.check(t, "paging/orders").Reason, "paging was not tested", "its list is empty")
}
