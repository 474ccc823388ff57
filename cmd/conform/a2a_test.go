package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockagent"
)

func runA2A(t *testing.T, env []string, args ...string) finished {
	t.Helper()
	return runProcess(t, t.TempDir(), env, append(args, "--suite", "a2a")...)
}

// agentBehind serves the mock agent, with each request first passed to see.
func agentBehind(t *testing.T, see func(*http.Request)) string {
	t.Helper()
	agent, err := mockagent.New(mockagent.Options{})
	require.NoError(t, err)
	handler := agent.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		see(r)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(agent.Close)
	return server.URL
}

func TestA2APassesEachLegalAgent(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("CONFORM_SEEDS"))
	for seed := range max(seeds, 8) {
		profile := mockagent.Profiles()[seed%7/6]
		t.Run(fmt.Sprint(profile, seed), func(t *testing.T) {
			t.Parallel()
			run := runA2A(t, nil, "run", "--strict", "--mock-profile", profile, "--mock-seed", fmt.Sprint(seed))
			require.Equal(t, 0, run.status, run.output)
			assert.Greater(t, len(run.having(results.Pass)), 40)
			assert.Empty(t, run.Runs[0].Left)
			for _, c := range run.Checks {
				assert.Regexp(t, `sections? \d`, c.Rule, c.ID)
			}
		})
	}
}

func TestA2ANeedsNoConfigAndStaysOnItsTarget(t *testing.T) {
	t.Parallel()
	var strayed atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	defer elsewhere.Close()
	url := agentBehind(t, func(r *http.Request) { r.Host = elsewhere.Listener.Addr().String() }) // which the card then names

	run := runA2A(t, []string{"CONFORM_TOKEN=" + mockagent.Token}, "run", "--target", url)
	require.Equal(t, 0, run.status, run.output)
	assert.Zero(t, strayed.Load())
	assert.Equal(t, results.Pass, run.check(t, "a2a.list/pages-of-1-rest").Outcome)
	assert.Contains(t, run.check(t, "a2a.cancel/working-jsonrpc").Reason, "recipes.long")
	assert.Contains(t, run.check(t, "a2a.isolation/get-rest").Reason, "identities.stranger")
	assert.Contains(t, run.check(t, "a2a.promise.deduplication/rest").Reason, "promises.deduplication")

	run = runA2A(t, nil, "run", "--target", url)
	assert.Equal(t, 2, run.status)
	assert.Contains(t, run.output, "refuses the credentials; export CONFORM_TOKEN")
}

func TestA2AOneMisshapenMethodFailsOnlyItsShapeCheck(t *testing.T) {
	t.Parallel()
	run := runA2A(t, nil, "run", "--mock-fault", "artifact-without-id", "--only", "shape/*", "--only", "a2a.terminal")
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.having(results.Fail), "shape/GetTask-rest")
	assert.Equal(t, results.Pass, run.check(t, "a2a.terminal/subscribe-rest").Outcome)
	assert.NotContains(t, run.written(t), mockagent.Token)
}

func TestA2ATargetThatIsNoAgentExitsTwo(t *testing.T) {
	t.Parallel()
	offering := func(binding, version string) string {
		return fmt.Sprintf(`{"supportedInterfaces":[{"url":"https://agent.invalid/x","protocolBinding":%q,"protocolVersion":%q}]}`, binding, version)
	}
	for card, message := range map[string]string{
		"":                         "no Agent Card: it answers 404",
		"<html>":                   "no Agent Card: it answers 200 with no JSON object",
		"{}":                       "lists no supportedInterfaces",
		offering("GRPC", "1.0"):    `offers only "GRPC 1.0"`,
		offering("JSONRPC", "0.3"): `only another version of the protocol, "JSONRPC 0.3"`,
		`{"url":"https://agent.invalid","protocolVersion":"0.3.0"}`: `only another version of the protocol, "JSONRPC 0.3"`,
		offering("HTTP+JSON", "1.0"):                                `the HTTP+JSON interface does not answer at "/x"`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if card == "" || !strings.HasSuffix(r.URL.Path, "/agent-card.json") {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, card)
		}))
		run := runA2A(t, nil, "run", "--target", server.URL)
		server.Close()
		assert.Equal(t, 2, run.status, card)
		assert.Contains(t, run.output, message)
	}
}

func TestA2AConfigs(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../../examples/kodax/conform.yaml")
	require.NoError(t, err)
	assert.Equal(t, 0, runA2A(t, nil, "list", "--config", example).status)

	dir := t.TempDir()
	require.Equal(t, 0, runProcess(t, dir, nil, "init", "--suite", "a2a").status)
	env := []string{"AGENT_URL=" + agentBehind(t, func(*http.Request) {}), "CONFORM_TOKEN=" + mockagent.Token}
	run := runProcess(t, dir, env, "run", "--only", "a2a.card")
	assert.Equal(t, 0, run.status, run.output)

	for promise, message := range map[string]string{
		"deduplicaton: true":     `"deduplication"`,
		"streams_per_task: true": "takes a value of type integer",
		"card_etag: [1]":         "true, false or a whole number",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "conform.yaml"), []byte("suite: a2a\npromises: {"+promise+"}"), 0o600))
		run := runProcess(t, dir, nil, "run")
		assert.Equal(t, 2, run.status, promise)
		assert.Contains(t, run.output, "conform.yaml:2")
		assert.Contains(t, run.output, message)
	}
}

func TestA2ALoad(t *testing.T) {
	t.Parallel()
	for scenario, fault := range map[string]string{"send-and-stream": "stream-ends-early", "resubscribe": "subscribe-loses", "many-subscribers": "streams-differ"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			args := []string{"load", scenario, "--rate", "20", "--duration", "500ms"}
			run := runA2A(t, nil, args...)
			requireNoAlarm(t, run)
			assert.EqualValues(t, 10, run.Load.Iterations)
			assert.Equal(t, 1, runA2A(t, nil, append(args, "--mock-fault", fault)...).status)
		})
	}
	run := runA2A(t, nil, "load", "GetTask-rest", "--rate", "1", "--duration", "1s")
	assert.Equal(t, 2, run.status)
	assert.Contains(t, run.output, "send-and-stream")
}

func TestA2AHasTheScenariosOfAnyJobAPI(t *testing.T) {
	t.Parallel()
	args := []string{"--rate", "20", "--duration", "500ms"}
	requireNoAlarm(t, runA2A(t, nil, append([]string{"load", "mixed"}, args...)...))
	run := runA2A(t, nil, append([]string{"load", "idempotent-submit", "--mock-fault", "no-deduplication"}, args...)...)
	assert.Equal(t, 1, run.status, run.output)
}

func TestA2ASearchBlamesAFaultAndNoLegalAgent(t *testing.T) {
	t.Parallel()
	for mock, want := range map[string]string{
		"--mock-seed=4":                 "",
		"--mock-seed=5":                 "", // it answers with Messages
		"--mock-fault=reopens-ended":    "not UnsupportedOperation",
		"--mock-fault=no-deduplication": "copies of one key",
	} {
		t.Run(mock, func(t *testing.T) {
			t.Parallel()
			if want == "" {
				run := runA2A(t, nil, "explore", "--only", "explore.model/tasks", "--duration", "2s", mock)
				assert.Empty(t, run.having(results.Fail), run.output)
				return
			}
			run := runA2A(t, nil, "explore", "--only", "explore.model/tasks", "--fail-fast", mock)
			assert.Contains(t, run.check(t, "explore.model/tasks").Reason, want)
		})
	}
}

func TestA2ASuiteIsFoundBesideOthers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"conform.yaml":   "suite: a2a",
		"a2a/agent.yaml": "name: my agent's own source",
		"mine/own.yaml":  "format: 1\nchecks: [{id: own, rule: It answers., via: jsonrpc, steps: [call: SendMessage]}]",
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, args := range [][]string{{"run", "--only", "a2a.card/fields"}, {"run", "--suite", "mine"}} {
		run := runProcess(t, dir, nil, args...)
		assert.Equal(t, 0, run.status, run.output)
		assert.Len(t, run.having(results.Pass), 1)
	}
}

func TestA2AAgentThatIsAlwaysBusyIsNotBlamed(t *testing.T) {
	t.Parallel()
	agent, err := mockagent.New(mockagent.Options{})
	require.NoError(t, err)
	t.Cleanup(agent.Close)
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"SendMessage"`)) {
			answer(w, "application/json", `{"jsonrpc": "2.0", "id": null, "error": {"code": -32004, "message": "no"}}`)
			return
		}
		agent.Handler().ServeHTTP(w, r)
	})
	config := writeTemp(t, "conform.yaml", "timeouts: {settle: 50ms}")
	run := runA2A(t, []string{"CONFORM_TOKEN=" + mockagent.Token}, "run", "--target", target, "--config", config, "--only", "a2a.send/quick-jsonrpc")
	assert.Equal(t, 2, run.status, run.output)
	assert.Contains(t, run.check(t, "a2a.send/quick-jsonrpc").Reason, "lower budget.active_runs")
}

func TestA2APushThatNeverComesFailsOnlyWhereTheListenerIsVouchedFor(t *testing.T) {
	t.Parallel()
	const id = "a2a.push.delivery/blocking-quick-rest"
	for config, want := range map[string]results.Outcome{"": results.Skip, "webhook: {listen: '127.0.0.1:0'}": results.Fail} {
		// With no recipes.long, a config can come only with a message, and this agent drops those.
		agent, err := mockagent.New(mockagent.Options{Faults: []string{"ignores-inline-config"}})
		require.NoError(t, err)
		t.Cleanup(agent.Close)
		run := runA2A(t, []string{"CONFORM_TOKEN=" + mockagent.Token}, "run", "--only", id,
			"--target", serve(t, agent.Handler().ServeHTTP), "--config", writeTemp(t, "conform.yaml", "timeouts: {settle: 200ms}\n"+config))
		assert.Equal(t, want, run.check(t, id).Outcome, run.output)
	}
}

func TestA2AReplayOfUnknownStepsIsNoPass(t *testing.T) {
	t.Parallel()
	script := writeTemp(t, "replay.json", `{"format":1,"check":"explore.model/tasks","rounds":[{"steps":[{"op":"start quick"}]},{"steps":[{"op":"message"}]}]}`)
	run := runA2A(t, nil, "explore", "--replay", script)
	assert.Equal(t, 2, run.status, run.output)
}
