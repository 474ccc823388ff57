package starter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/target/mockjob"
)

// drafted runs init on a contract, and loads what it wrote.
func drafted(t *testing.T, contract string) (text string, h *harness.Harness) {
	dir := t.TempDir()
	options := harness.Options{NoConfig: true, Offline: true, Spec: filepath.Join(dir, "api.yaml"), LookupEnv: func(string) (string, bool) { return "", false }}
	require.NoError(t, os.WriteFile(options.Spec, []byte(contract), 0o600))
	h, err := harness.Load(t.Context(), options)
	require.NoError(t, err)
	options.NoConfig, options.Config = false, filepath.Join(dir, "conform.yaml")
	_, err = Write(h, options.Config)
	require.NoError(t, err)
	h, err = harness.Load(t.Context(), options)
	require.NoError(t, err)
	written, err := os.ReadFile(options.Config)
	require.NoError(t, err)
	return string(written), h
}

func TestTheJobBlockIsDraftedFromTheContract(t *testing.T) {
	text, h := drafted(t, strings.Replace(string(mockjob.Contract), "name: Last-Event-ID,", "name: Last-Event-ID, description: Set to -1 if you want all events.,", 1))
	require.NotNil(t, h.Config.Job)
	assert.Equal(t, map[string]string{
		"queued": "active", "running": "active", "stopping": "active", "waiting": "paused", "done": "succeeded", "error": "failed", "stopped": "cancelled",
	}, h.Config.Job.States)
	var operations []string
	for _, call := range h.Config.Job.Calls() {
		operations = append(operations, call.Operation.Name)
	}
	assert.Equal(t, []string{"createFolder", "startExport", "getExport", "exportEvents", "cancelExport", "decide", "listExports", "deleteExport"}, operations)
	for _, part := range []string{
		`path: {folder: "{{ folder.id }}", export: "{{ id }}"}`, `body: {task: "{{ prompt }}"}} # guessed`, `{ok: "{{ approve }}", token: "{{ job.token }}"}`,
		"rows: body.items, id: row.id, next: body.next", "key: {header: Idempotency-Key}", `headers: {Last-Event-ID: "-1"}`,
	} {
		assert.Contains(t, text, part)
	}
}

func TestWhatOnlyEndsWellOrBadlyIsNoJob(t *testing.T) {
	payments := strings.NewReplacer("queued, running, stopping", "pending", "text/event-stream", "text/plain").Replace(string(mockjob.Contract))
	_, h := drafted(t, payments)
	assert.Nil(t, h.Config.Job)
}

const operations = `openapi: 3.1.0
info: {title: Test, version: "1"}
paths:
  /disks: {post: {operationId: makeDisk, responses: {201: {description: d}}}}
  /disks/{disk}:scan:
    post:
      operationId: scan
      description: requestId makes it idempotent.
      parameters: [{name: disk, in: path, required: true, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {properties: {requestId: {type: string}}}}}}
      responses: {202: {description: d, headers: {Location: {schema: {type: string}}}}}
  /operations/{op}:
    parameters: &op [{name: op, in: path, required: true, schema: {type: string}}]
    get:
      operationId: get
      responses: {200: {description: d, content: {application/json: {schema: {properties: {state: {enum: [RUNNING, DONE, FAILED]}}}}}}}
  /operations/{op}:cancel: {parameters: *op, post: {operationId: cancel, responses: {202: {description: d}}}}
  /operations/{op}:watch:
    parameters: *op
    get:
      operationId: watch
      parameters: [{name: after, in: query, schema: {type: string}}]
      responses: {200: {description: d, content: {text/event-stream: {schema: {properties: {cursor: {type: string}}}}}}}
`

func TestACallThatAnswersWithOnlyALocationIsDraftedAsTheSubmit(t *testing.T) {
	text, h := drafted(t, operations)
	require.NotNil(t, h.Config.Job)
	for _, part := range []string{
		`submit: {call: scan, path: {disk: "{{ disk.id }}"}, body: {requestId: "{{ key }}"}} # guessed: the call`, "id: headers.location",
		`query: {after: "{{ last_id }}"}, id: event.cursor} # guessed`, "cancel: {call: cancel,",
	} {
		assert.Contains(t, text, part)
	}

	text, _ = drafted(t, strings.Replace(operations, "makes it idempotent", "is logged", 1))
	assert.NotContains(t, text, "{{ key }}")

	text, h = drafted(t, strings.Replace(operations, "enum: [RUNNING, DONE, FAILED]", "type: string", 1))
	assert.Nil(t, h.Config.Job)
	assert.Contains(t, text, "If it starts a job, write a job block")
}
