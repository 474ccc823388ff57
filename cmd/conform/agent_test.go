package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

const agentContract = `openapi: 3.1.0
info: {title: Agent, version: "1"}
paths:
  /runs:
    post:
      operationId: start
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses: &run
        200: {description: A run., content: {application/json: {schema: {type: object, required: [id, state]}}}}
  /runs/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: read, responses: *run}
  /runs/{id}/events:
    parameters: *id
    get:
      operationId: follow
      responses: {200: {description: Its words., content: {text/event-stream: {schema: {type: object, required: [text]}}}}}
`

const agentJob = `spec: api.yaml
job:
  submit: {call: start, body: {prompt: "{{ prompt }}"}}
  id: body.id
  get: {call: read, path: &run {id: "{{ id }}"}}
  state: body.state
  states: {active: [going], succeeded: [done], failed: [failed]}
  events: {call: follow, path: *run, text: event.text}
promises: {last_event_id: true}
`

// agentConfig writes the agent's contract and config, and gives the config's path.
func agentConfig(t testing.TB, more string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "api.yaml"), []byte(agentContract), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conform.yaml"), []byte(agentJob+more), 0o600))
	return filepath.Join(dir, "conform.yaml")
}

func stepOf(t testing.TB, l *results.Load, name string) results.Step {
	t.Helper()
	for _, step := range l.Steps {
		if step.Name == name {
			return step
		}
	}
	require.Fail(t, "no step "+name)
	return results.Step{}
}

// agent passes a model's words on to each run's stream.
type agent struct {
	model  string
	slots  chan struct{} // if set, the runs that find none free wait
	hold   time.Duration // each word is held back for so long
	whole  bool          // it asks for the answer in one piece
	cutAt  int           // if set, it ends each connection after so many words
	change func(n int, word string) string

	runs       sync.Map
	live, peak atomic.Int64
}

type agentRun struct {
	mu      sync.Mutex
	words   []heldWord
	state   string
	changed chan struct{}
}

type heldWord struct {
	text string
	due  time.Time
}

// agentCommand has the test binary serve an agent. Its arguments are a port, the model, and a number of slots.
const agentCommand = "test-agent"

func serveAgent(args []string) {
	slots, _ := strconv.Atoi(args[2])
	a := &agent{model: args[1], slots: make(chan struct{}, slots)}
	log.Fatal((&http.Server{Addr: "127.0.0.1:" + args[0], Handler: a.handler(), ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

func (a *agent) handler() http.Handler {
	mux := http.NewServeMux()
	find := func(r *http.Request) *agentRun {
		run, _ := a.runs.Load(r.PathValue("id"))
		return run.(*agentRun)
	}
	mux.HandleFunc("POST /runs", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Prompt string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		id, run := rand.Text(), &agentRun{state: "going", changed: make(chan struct{})}
		a.runs.Store(id, run)
		go a.work(context.WithoutCancel(r.Context()), run, body.Prompt)
		apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"id": %q, "state": "going"}`, id))
	})
	mux.HandleFunc("GET /runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, state, _ := find(r).look()
		apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"id": %q, "state": %q}`, r.PathValue("id"), state))
	})
	mux.HandleFunc("GET /runs/{id}/events", func(w http.ResponseWriter, r *http.Request) { find(r).stream(w, r, a.cutAt) })
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "# TYPE other gauge\nother{ 1\nprocess_cpu_seconds_total %f\nprocess_resident_memory_bytes 3.145728e+08\n", float64(time.Now().UnixMilli())/2000)
	})
	return mux
}

func (a *agent) work(ctx context.Context, run *agentRun, prompt string) {
	if a.slots != nil {
		a.slots <- struct{}{}
		defer func() { <-a.slots }()
	}
	a.peak.Store(max(a.peak.Load(), a.live.Add(1)))
	defer a.live.Add(-1)
	body, _ := json.Marshal(map[string]any{"stream": !a.whole, "messages": []any{map[string]string{"role": "user", "content": prompt}}})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, a.model+"/v1/chat/completions", bytes.NewReader(body))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		run.update(func() { run.state = "failed" })
		return
	}
	defer func() { _ = reply.Body.Close() }()
	for n, lines := 0, bufio.NewScanner(reply.Body); lines.Scan(); {
		_, content, _ := strings.Cut(lines.Text(), `"content":"`) // no word needs an escape
		word, _, _ := strings.Cut(content, `"`)
		if word == "" {
			continue
		}
		if n++; a.change != nil {
			word = a.change(n, word)
		}
		run.update(func() { run.words = append(run.words, heldWord{word, time.Now().Add(a.hold)}) })
	}
	run.update(func() { run.state = "done" })
}

func (run *agentRun) update(change func()) {
	run.mu.Lock()
	defer run.mu.Unlock()
	change()
	close(run.changed)
	run.changed = make(chan struct{})
}

func (run *agentRun) look() ([]heldWord, string, <-chan struct{}) {
	run.mu.Lock()
	defer run.mu.Unlock()
	return run.words, run.state, run.changed
}

func (run *agentRun) stream(w http.ResponseWriter, r *http.Request, cutAt int) {
	w.Header().Set("Content-Type", "text/event-stream")
	next, _ := strconv.Atoi(r.Header.Get("Last-Event-ID"))
	for {
		words, state, changed := run.look()
		for ; next < len(words); next++ {
			if wait := time.Until(words[next].due); wait > 0 {
				<-time.After(wait)
			}
			_, _ = fmt.Fprintf(w, "id: %d\ndata: {\"text\": %q}\n\n", next+1, words[next].text)
			_ = http.NewResponseController(w).Flush()
			if cutAt > 0 && (next+1)%cutAt == 0 {
				return
			}
		}
		if state != "going" {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
