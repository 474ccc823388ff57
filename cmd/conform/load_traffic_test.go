package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

const notesContract = `openapi: 3.1.0
info: {title: Notes, version: "1"}
paths:
  /notes/{author}:
    post:
      operationId: write
      parameters:
        - {name: author, in: path, required: true, schema: {type: string}}
        - {name: to, in: query, required: true, schema: {type: string}}
        - {name: Idempotency-Key, in: header, required: true, schema: {type: string, format: uuid}}
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [kind], properties: {kind: {const: note}}}}}}
      responses: {"204": {description: ok}}
  /ping: {get: {operationId: ping, responses: {"204": {description: ok}}}}
`

// onNotes gives the flags for a server of notesContract, and a config that has a file of two rows beside it.
func onNotes(t *testing.T, config string, handler http.HandlerFunc) []string {
	path := writeTemp(t, "conform.yaml", config)
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "rows.csv"), []byte("\ufeffwho;Word count\r\nann/a;1\r\nbo;2\r\n"), 0o600))
	return []string{"--spec", writeTemp(t, "api.yaml", notesContract), "--config", path, "--target", serve(t, func(w http.ResponseWriter, r *http.Request) {
		handler(w, r)
		w.WriteHeader(http.StatusNoContent)
	})}
}

func TestEachIterationHasItsOwnValuesAndRow(t *testing.T) {
	t.Parallel()
	const values = `values:
  data: rows.csv
  parameters: {to: "{{ row.who }}"}
  operations: {write: {path: {author: "{{ row.who }}"}, body: {nonce: "{{ uuid() }}", words: "{{ int(row['Word count']) }}"}}}`
	suite := writeTemp(t, "mine.yaml", `format: 1
load:
  - id: writes
    rule: A note is taken.
    steps:
      - call: write
        path: {author: "{{ row.who }}"}
        query: {to: "{{ row.who }}"}
        headers: {Idempotency-Key: "{{ uuid() }}"}
        body: {kind: note, nonce: "{{ uuid() }}", words: "{{ int(row['Word count']) }}"}`)
	for _, name := range []string{"write", "writes"} {
		var mu sync.Mutex
		unique, rows := map[any]bool{}, map[string]int{}
		run := runLine(t.Context(), t, "load "+name+" --rate 100 --duration 100ms --suite "+suite, onNotes(t, values, func(_ http.ResponseWriter, r *http.Request) {
			var body map[string]any
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
			assert.Equal(t, "gzip", r.Header.Get("Accept-Encoding"))
			mu.Lock()
			defer mu.Unlock()
			unique[body["nonce"]], unique[r.Header.Get("Idempotency-Key")] = true, true
			rows[fmt.Sprintf("%s %v %#v", r.RequestURI, body["kind"], body["words"])]++
		})...)
		require.Equal(t, 0, run.status, run.output)
		assert.Len(t, unique, 20)
		assert.Equal(t, map[string]int{"/notes/ann%2Fa?to=ann%2Fa note 1": 5, "/notes/bo?to=bo note 2": 5}, rows)
	}
}

func TestLoadRefusesBadSettingsOfItsTraffic(t *testing.T) {
	t.Parallel()
	suite := writeTemp(t, "mine.yaml", `{format: 1, load: [{id: greets, rule: A rule., steps: [{call: ping, query: {who: "{{ row.whom }}"}}]}]}`)
	for _, c := range [][3]string{
		{"ping --think 1s", "{}", "no steps to think between"},
		{"ping --think 2s..1s", "{}", "--think takes"},
		{"ping --connections 0", "{}", "--connections takes"},
		{"ping --protocol 3", "{}", "--protocol takes"},
		{"ping --metrics 99999", "{}", "--metrics: "},
		{"ping --slo events.rate>1", "{}", `has no step "events"`},
		{"ping", `values: {parameters: {author: "{{ row.who }}"}}`, "values.data"},
		{"ping", `values: {data: rows.csv, parameters: {author: "{{ row.whom }}"}}`, `no column "whom"`},
		{"ping", `values: {data: absent.csv}`, "absent.csv"},
		{"greets --suite " + suite, `values: {data: rows.csv}`, `no column "whom"`},
		{"greets --suite " + suite, `{}`, "values.data"},
	} {
		run := runLine(t.Context(), t, "load "+c[0]+" --rate 10 --duration 100ms", onNotes(t, c[1], func(http.ResponseWriter, *http.Request) { t.Error("it sent a request") })...)
		assert.Equal(t, 2, run.status, c)
		assert.Contains(t, run.output, c[2])
	}
}

func TestThinkTimeIsNotLatency(t *testing.T) {
	t.Parallel()
	suite := writeTemp(t, "mine.yaml", `{format: 1, load: [{id: twice, rule: A rule., steps: [{call: ping}, {call: ping}]}]}`)
	run := runLine(t.Context(), t, "load twice --rate 50:100ms,0:100ms --think 1500ms --suite "+suite, onNotes(t, "{}", func(http.ResponseWriter, *http.Request) {})...)
	require.Equal(t, 0, run.status, run.output)
	assert.EqualValues(t, 5, run.Load.Series[0].InFlight, "all are thinking as the first second ends")
	assert.Less(t, run.Load.Latency.Max, 1500.0)
}

func TestConnectionsAreSetAndReported(t *testing.T) {
	t.Parallel()
	run := runLine(t.Context(), t, "load ping --rate 100 --duration 200ms --connections 3 --verbose", onNotes(t, "{}", func(http.ResponseWriter, *http.Request) {})...)
	require.Equal(t, 0, run.status, run.output)
	assert.Equal(t, results.Connections{Protocol: "HTTP/1.1", Peak: 3, Opened: 3}, run.Load.Connections)
	assert.Equal(t, 3, strings.Count(run.written(t), "HTTP/1.1 on 3 connections at once"))
}

func TestMetricsAreServedWhileATestRuns(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, listener.Close())
	var calls atomic.Int64
	page := make(chan string, 1)
	run := runLine(t.Context(), t, "load ping --rate 100 --duration 50ms --max-in-flight 1 --metrics "+port, onNotes(t, "{}", func(_ http.ResponseWriter, r *http.Request) {
		if calls.Add(1) != 4 {
			return
		}
		scrape, _ := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://127.0.0.1:"+port+"/metrics", nil)
		if response, err := http.DefaultClient.Do(scrape); assert.NoError(t, err) {
			text, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			page <- string(text)
		}
	})...)
	require.Equal(t, 0, run.status, run.output)
	assert.Contains(t, run.output, "http://127.0.0.1:"+port+"/metrics")
	require.Len(t, page, 1)
	text := <-page
	assert.Contains(t, text, `conform_load_iterations_total{outcome="right",test="ping"} 3`)
	assert.Contains(t, text, `conform_load_step_duration_seconds_count{step="ping",test="ping"} 3`)
}

func TestWritesSaysWhereItRemovesNothing(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "application/json", "{}") })
	run := runLine(t.Context(), t, "load sessionsFork --writes --rate 10 --duration 100ms", "--target", target, "-H", "Authorization: Bearer a-test-token")
	assert.Contains(t, run.output, "what it makes is not removed, since --writes does not apply")
}
