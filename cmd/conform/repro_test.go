package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

func printScript(t *testing.T, run finished, id string) (script, complaint string) {
	var stdout, stderr bytes.Buffer
	root := rootCommand()
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status := execute(t.Context(), root, []string{"repro", id, "--out", run.dir})
	assert.Equal(t, stderr.Len() > 0, status != 0, stderr.String())
	return stdout.String(), stderr.String()
}

func runScript(t *testing.T, script string, env ...string) (status int, output string) {
	for _, tool := range []string{"sh", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CONFORM_REQUIRE_TOOLS") == "" {
			t.Skip("needs", tool)
		}
	}
	command := exec.CommandContext(t.Context(), "sh", writeTemp(t, "repro.sh", script))
	command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	said, _ := command.CombinedOutput()
	return command.ProcessState.ExitCode(), string(said)
}

func freshWorker(t *testing.T, faults ...string) string {
	worker, err := mockworker.New(mockworker.Options{Faults: faults})
	require.NoError(t, err)
	server := httptest.NewServer(worker.Handler())
	t.Cleanup(server.Close)
	t.Cleanup(worker.Close)
	return "CONFORM_TARGET=" + server.URL
}

func TestAScriptFailsOnAFreshFaultyTargetAndPassesOnACorrectOne(t *testing.T) {
	t.Parallel()
	for fault, rule := range map[string]string{
		"eviction-skipped-silently": "stream.evicted", "lock-free-while-suspended": "session.lock", "stale-omits-terminal": "approval.stale",
		"resume-skips-event": "stream.resume", "key-ignored": "idempotency.replay",
		"resume-from-last-replays-all": "stream.resume/quick", "resume-changes-event": "stream.resume/quick", "policy-leaks-token": "secrets",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			run := runLine(t.Context(), t, "run --mock-fault "+fault+" --only "+rule+"*")
			require.NotEmpty(t, run.having(results.Fail), run.output)
			script, _ := printScript(t, run, run.having(results.Fail)[0])
			assert.NotContains(t, script+run.written(t), "mock-worker-token")

			status, output := runScript(t, script, freshWorker(t, fault), "CONFORM_TOKEN=mock-worker-token")
			assert.Equal(t, 1, status, "%s\n%s", output, script)
			status, output = runScript(t, script, freshWorker(t), "CONFORM_TOKEN=mock-worker-token")
			assert.Equal(t, 0, status, "%s\n%s", output, script)
			for _, token := range []string{"", "another-token"} {
				status, output = runScript(t, script, freshWorker(t), "CONFORM_TOKEN="+token)
				assert.Equal(t, 2, status, output)
			}
		})
	}
}

const sizedNotes = `
openapi: 3.1.0
info: {title: Notes, version: "1"}
paths:
  /notes:
    get:
      operationId: list
      responses: {"200": {description: All, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Note"}}}}}}
  /notes/{id}:
    get:
      operationId: read
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: One, content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}}
components:
  schemas:
    Note: {type: object, properties: {id: {type: string}, size: {type: integer}}}
`

func TestTextFromTheServerStaysTextInAScript(t *testing.T) {
	t.Parallel()
	canary := filepath.Join(t.TempDir(), "canary")
	hostile := fmt.Sprintf("1'\"\n$(touch %s)`touch %[1]s` ${HOME} \\(1)\x1b", canary)
	var mended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		text := strings.Replace(fmt.Sprintf("%q", hostile), `\x1b`, `\u001b`, 1)
		switch {
		case r.URL.Path == "/notes":
			_, _ = fmt.Fprintf(w, `[{"id": %s}]`, text)
		case r.URL.Path != "/notes/"+hostile:
			w.WriteHeader(http.StatusNotFound)
		case mended.Load():
			_, _ = fmt.Fprint(w, `{"size": 1}`)
		default:
			_, _ = fmt.Fprintf(w, `{"size": %s}`, text)
		}
	}))
	defer server.Close()
	run := runLine(t.Context(), t, "run --only shape/* --target "+server.URL, "--spec", writeTemp(t, "notes.yaml", sizedNotes))
	script, _ := printScript(t, run, "shape/read")

	status, output := runScript(t, script)
	assert.Equal(t, 1, status, "%s\n%s", output, script)
	assert.NotContains(t, script+output, "\x1b")
	mended.Store(true)
	status, output = runScript(t, script)
	assert.Equal(t, 0, status, output)
	assert.NoFileExists(t, canary)

	script, complaint := printScript(t, run, "shape/list")
	assert.Empty(t, script)
	assert.Contains(t, complaint, "shape/list did not fail")
}

func TestRepeatCountsTheFailuresOfAFlakyCheck(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, map[bool]string{true: "{}", false: "[]"}[calls.Add(1) == 2])
	}))
	defer server.Close()
	run := runLine(t.Context(), t, "run --repeat 3 --only shape/list --target "+server.URL, "--spec", writeTemp(t, "notes.yaml", sizedNotes))
	assert.Equal(t, 1, run.status)
	assert.Equal(t, &results.Repeats{Tried: 3, Failed: 1}, run.check(t, "shape/list").Repeats)
	assert.Contains(t, run.output, "failed 1 of 3 tries")
	assert.Equal(t, 2, runLine(t.Context(), t, "run --repeat 0").status)
}

func TestKeepLeavesAFailingChecksThingsUntilCleanup(t *testing.T) {
	t.Parallel()
	target := strings.TrimPrefix(freshWorker(t, "key-ignored"), "CONFORM_TARGET=")
	flags := []string{"--target", target, "--config", writeTemp(t, "conform.yaml", string(mockworker.Config()))}
	run := runLine(t.Context(), t, "run --keep --only idempotency.replay/runs", flags...)
	first := run.check(t, "idempotency.replay/runs").Evidence[0]
	sessions := func() string {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target+"/v1/sessions", nil)
		request.RequestURI = ""
		request.Header.Set("Authorization", "Bearer mock-worker-token")
		request.Header.Set("X-Agent-Principal", first.RequestHeaders["X-Agent-Principal"])
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	assert.Contains(t, sessions(), "sessionId")
	assert.Contains(t, run.output, "kept by --keep")

	root := rootCommand()
	root.SetOut(io.Discard)
	require.Equal(t, 0, execute(t.Context(), root, append([]string{"cleanup", "--out", run.dir}, flags...)))
	assert.NotContains(t, sessions(), "sessionId")
	assert.Empty(t, runLine(t.Context(), t, "run --keep --only run.cancel/*", flags...).Runs[0].Left)

	started := runLine(t.Context(), t, "run --keep --mock-fault key-ignored --only idempotency.replay/runs")
	assert.Contains(t, started.output, "--keep keeps nothing")
	assert.Empty(t, started.Runs[0].Left)
}
