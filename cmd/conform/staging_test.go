package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

// staging is a mock that a test can also ask directly, and the flags that aim at it with an edited config.
type staging struct {
	mock  http.Handler
	flags []string
}

func newStaging(t *testing.T, edit *strings.Replacer, before func(*http.Request)) staging {
	worker, err := mockworker.New(mockworker.Options{})
	require.NoError(t, err)
	mock := worker.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before != nil {
			before(r)
		}
		mock.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(worker.Close)
	return staging{mock, []string{"--target", server.URL, "--config", writeTemp(t, "conform.yaml", edit.Replace(string(mockworker.Config())))}}
}

func (s staging) ask(t *testing.T, method, path, body string) string {
	request, reply := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+mockworker.DefaultToken)
	request.Header.Set("x-agent-principal", "user:real")
	s.mock.ServeHTTP(reply, request)
	require.Less(t, reply.Code, 300, reply.Body.String())
	return reply.Body.String()
}

func (s staging) runs(t *testing.T, query string) int {
	var list struct{ Tasks []any }
	require.NoError(t, json.Unmarshal([]byte(s.ask(t, "GET", "/v1/tasks?limit=100"+query, "")), &list))
	return len(list.Tasks)
}

func adding(keys string) *strings.Replacer {
	return strings.NewReplacer("\nrecipes:", keys+"\nrecipes:")
}

func TestAFullRunLeavesNoRunBehind(t *testing.T) {
	t.Parallel()
	s := newStaging(t, adding(""), nil)
	run := runLine(t.Context(), t, "run", s.flags...)
	require.Equal(t, 0, run.status, run.output)
	assert.Zero(t, s.runs(t, ""))
}

func TestAnInterruptedRunIsInconclusiveAndTidy(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	var submits atomic.Int64
	s := newStaging(t, adding(""), func(r *http.Request) {
		if r.URL.Path == "/v1/runs" && submits.Add(1) == 12 {
			interrupt()
		}
	})
	run := runLine(ctx, t, "run --only approval.* --only run.* --only gate.*", s.flags...)
	assert.Equal(t, 2, run.status, run.output)
	assert.Equal(t, results.Inconclusive, run.Verdict)
	assert.Empty(t, run.having(results.Fail))
	assert.Zero(t, s.runs(t, ""))
}

func TestAGatewayThatMakesOneAccountOfAllLosesNothing(t *testing.T) {
	t.Parallel()
	s := newStaging(t, adding(""), func(r *http.Request) {
		if strings.HasPrefix(r.Header.Get("x-agent-principal"), "user:") {
			r.Header.Set("x-agent-principal", "user:real")
		}
		assert.NotEqual(t, "/control/exhaust-quota", r.URL.Path)
	})
	s.ask(t, "POST", "/v1/sessions/any/memory", `{"content": "a real note"}`)
	s.ask(t, "POST", "/v1/tasks", `{"objective": "real work"}`)
	run := runLine(t.Context(), t, "run", s.flags...)
	assert.Equal(t, 2, run.status, run.output)
	assert.Empty(t, run.having(results.Fail), "the worker is not blamed")
	assert.Contains(t, run.check(t, "owner.no-oracle/runsGet").Reason, "one account")
	assert.Contains(t, s.ask(t, "GET", "/v1/memory", ""), "a real note")
	assert.Equal(t, 1, s.runs(t, ""))
}

func TestFixedAndPooledPrincipalsPass(t *testing.T) {
	t.Parallel()
	identities := regexp.MustCompile(`(?s)  owner:.*  operator:`).FindString(string(mockworker.Config()))
	caller := func(name string) string {
		return fmt.Sprintf(`{headers: {Authorization: Bearer %s, x-agent-principal: "user:%s"}}`, mockworker.DefaultToken, name)
	}
	pool := fmt.Sprintf("{pool: [%s, %s, %s, %s, %s]}", caller("a"), caller("b"), caller("c"), caller("d"), caller("e"))
	for name, own := range map[string][2]string{"fixed": {caller("a"), caller("b")}, "pooled": {pool, pool}} {
		s := newStaging(t, strings.NewReplacer(identities, fmt.Sprintf("  owner: %s\n  stranger: %s\n  operator:", own[0], own[1])), nil)
		run := runLine(t.Context(), t, "run", s.flags...)
		assert.Equal(t, 0, run.status, "%s\n%s", name, run.output)
		assert.Equal(t, results.Skip, run.check(t, "quota/runs").Outcome, "a lasting principal is never exhausted")
		assert.Equal(t, results.Pass, run.check(t, "memory/notes").Outcome)
	}
}

func TestAHeaderFlagDoesNotMakeOneCallerOfTwo(t *testing.T) {
	t.Parallel()
	url, token := mockProcess(t)
	run := runProcess(t, t.TempDir(), nil, "run", "--target", url, "--only", "owner.*", "-H", "Authorization: Bearer "+token, "-H", "x-agent-principal: user:real")
	require.Equal(t, 0, run.status, run.output)
	assert.Equal(t, results.Pass, run.check(t, "owner.no-oracle/runsGet").Outcome)

	named := runLine(t.Context(), t, "run --only quota/runs --only shape/usageGet -H", "x-agent-principal: user:real")
	assert.Equal(t, results.Skip, named.check(t, "quota/runs").Outcome, "a principal that the user named is never exhausted")
}

func TestARecipeWithNoEffectIsRetriedAndThenAnError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ from, to, want string }{
		"no gate":      {"mock:approval", "mock:quick", "the run of recipes.approval did not suspend"},
		"another tool": {"tool: shell", "tool: ls", "the run of recipes.approval asked about another tool"},
	} {
		s := newStaging(t, strings.NewReplacer(c.from, c.to), func(r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			assert.NotContains(t, string(body), `"approve"`, "only the named tool is approved")
		})
		run := runLine(t.Context(), t, "run --only approval.flow/approve", s.flags...)
		assert.Equal(t, 2, run.status, name)
		assert.Contains(t, run.check(t, "approval.flow/approve").Reason, c.want)
		assert.Equal(t, 3, run.Runs[0].RunsStarted)
	}
}

func TestAHookWithNoEffectIsNotTheWorkersFailure(t *testing.T) {
	t.Parallel()
	s := newStaging(t, adding(""), func(r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/control/") {
			r.Method, r.URL.Path = http.MethodGet, "/v1/capabilities"
		}
	})
	run := runLine(t.Context(), t, "run --only stream.evicted --only quota --only approval.stale/expired-approval --only */store-fails --only */ownerless", s.flags...)
	assert.Equal(t, 2, run.status, run.output)
	for _, c := range run.Checks {
		assert.Regexp(t, `^hooks.\w+ had no effect`, c.Reason, c.ID)
	}
}

func TestRequireAndBudget(t *testing.T) {
	t.Parallel()
	required := runLine(t.Context(), t, "run --only stream.*", newStaging(t, adding("require: [stream.heartbeat/*]"), nil).flags...)
	assert.Equal(t, 2, required.status)
	assert.Contains(t, required.output, "stream.heartbeat/idle is required but was skipped")

	spent := runLine(t.Context(), t, "run --only gate.*", newStaging(t, adding("budget: {runs: 3}"), nil).flags...)
	assert.Equal(t, 2, spent.status)
	assert.LessOrEqual(t, spent.Runs[0].RunsStarted, 3)
	assert.Contains(t, spent.output, "does not fit in the 3 runs of budget.runs")

	var s staging
	var mu sync.Mutex
	most := 0
	s = newStaging(t, adding("budget: {active_runs: 2}"), func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		most = max(most, s.runs(t, "&status=suspended"))
	})
	narrow := runLine(t.Context(), t, "run --only gate.* --only inbox", s.flags...)
	assert.Equal(t, 0, narrow.status, narrow.output)
	assert.Contains(t, []int{1, 2}, most)
	assert.Contains(t, narrow.check(t, "inbox/order").Reason, "raise budget.active_runs")
}

func TestAMisshapenFrameFailsOnlyTheOperationsThatSendIt(t *testing.T) {
	t.Parallel()
	run := runLine(t.Context(), t, "run --mock-fault frame-field-wrong-type")
	assert.Equal(t, 1, run.status)
	assert.Equal(t, []string{"shape/tasksStream", "shape/runsEvents"}, run.having(results.Fail))
	failure := run.check(t, "shape/runsEvents")
	assert.Regexp(t, `^frame \d+: data.tokensBefore: expected .*integer`, failure.Reason)
	assert.Equal(t, "openapi.yaml", failure.Source.File)

	again := runLine(t.Context(), t, strings.TrimPrefix(failure.Again, "conform "))
	assert.Equal(t, 1, again.status, "the line that is offered shows it again")
}

func TestANewerContract(t *testing.T) {
	t.Parallel()
	newer := strings.NewReplacer("operationId: assistantPreempt", "operationId: assistantYield", "operationId: usageGet", "operationId: usageRead")
	run := runLine(t.Context(), t, "run --spec", writeTemp(t, "openapi.yaml", newer.Replace(string(conform.Contract()))))
	require.Equal(t, 0, run.status, run.output)
	assert.Equal(t, "the contract has no operation assistantPreempt", run.check(t, "gate.preempt/running").Reason)
	assert.Equal(t, results.Pass, run.check(t, "shape/usageRead").Outcome)
	assert.Contains(t, run.check(t, "shape/assistantYield").Reason, "name it under values.operations")
}
