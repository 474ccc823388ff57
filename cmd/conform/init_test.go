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

func TestInitSuggestsBindingsThatRunOnceUncommented(t *testing.T) {
	t.Parallel()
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
			replayer(frames, func(id string) int { return slices.Index([]string{"1", "2", "3"}, id) + 1 })(w, r)
		} else {
			orders(w, r)
		}
	})
	run := runProcess(t, dir, []string{"TARGET_URL=" + target}, "run")
	require.Equal(t, 0, run.status, run.output)
	assert.Subset(t, run.having("pass"), []string{"stream.resume/feed", "idempotency/order", "idempotency/refund"})
	assert.Contains(t, run.check(t, "paging/orders").Reason, "paging was not tested", "its list is empty")
}
