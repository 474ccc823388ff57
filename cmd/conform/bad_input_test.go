package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

func TestBadInputIsOneMessageAndNoTraffic(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(server.Close)
	suite := func(step string) string {
		return "format: 1\nchecks:\n  - id: own/case\n    rule: A rule.\n    steps:\n      - " + step + "\n"
	}
	for name, c := range map[string]struct{ args, file, content, want string }{
		"unknown flag":      {args: "--olny x", want: "unknown flag: --olny; see `conform run --help`"},
		"two targets":       {args: "--image worker", want: "give one"},
		"no match":          {args: "--only approvl.*", want: `--only "approvl.*" matches no check; did you mean "approval.`},
		"header":            {args: "-H token-with-no-name", want: "-H number 1 is not a header"},
		"absent config":     {args: "--config nowhere.yaml", want: "cannot read the config"},
		"config key":        {file: "conform.yaml", content: "\ntimeots: {}\n", want: `conform.yaml:2: unknown key "timeots"; did you mean "timeouts"?`},
		"config syntax":     {file: "conform.yaml", content: "target: [\n", want: "conform.yaml is not valid YAML"},
		"config tab":        {file: "conform.yaml", content: "target:\n\treplicas: 2", want: "line 2 is indented with a tab"},
		"recipe name":       {file: "conform.yaml", content: "recipes: {Approval: {}}", want: `conform.yaml:1: no check uses recipes.Approval; did you mean "approval"?`},
		"unset variable":    {file: "conform.yaml", content: "identities: {owner: {headers: {A: '${UNSET}'}}}", want: "conform.yaml:1: the environment variable UNSET is not set"},
		"exclude":           {file: "conform.yaml", content: "exclude: [runsCreat]", want: `no operation "runsCreat"; did you mean "runsCreate"?`},
		"require":           {file: "conform.yaml", content: "require: [nothing/*]", want: `conform.yaml:1: require "nothing/*" matches no check`},
		"hook name":         {file: "conform.yaml", content: "hooks: {evict_event: {run: [x]}}", want: `did you mean "evict_events"?`},
		"hook variable":     {file: "conform.yaml", content: "hooks: {evict_events: {run: [x, '{{ taskID }}']}}", want: `unknown variable "taskID"; hooks.evict_events has taskId`},
		"contract":          {args: "--spec api.yaml", file: "api.yaml", content: "just: text", want: "api.yaml"},
		"absent suite":      {args: "--suite nowhere", want: "neither built in"},
		"suite format":      {args: "--suite .", file: "own.yaml", content: "format: 2", want: "own.yaml:1: format 2 is newer"},
		"suite operation":   {args: "--suite .", file: "own.yaml", content: suite("call: policyGte"), want: `own.yaml:6: the contract has no operation "policyGte"; did you mean "policyGet"?`},
		"suite key":         {args: "--suite .", file: "own.yaml", content: suite("{call: policyGet, expcet: x}"), want: `own.yaml:6: unknown key "expcet"; did you mean "expect"?`},
		"suite verb":        {args: "--suite .", file: "own.yaml", content: suite("cal: policyGet"), want: `did you mean "call"?`},
		"suite variable":    {args: "--suite .", file: "own.yaml", content: suite("{call: policyGet, expect: staus == 200}"), want: `unknown variable "staus"; did you mean "status"?`},
		"suite expression":  {args: "--suite .", file: "own.yaml", content: suite("{call: policyGet, expect: status ==}"), want: "own.yaml:6: cannot read the expression"},
		"suite path":        {args: "--suite .", file: "own.yaml", content: suite("call: runsGet"), want: `runsGet needs a value for "taskId" under path`},
		"suite fixture":     {args: "--suite .", file: "own.yaml", content: suite("do: finished_rn"), want: `did you mean "finished_run"?`},
		"suite probe":       {args: "--suite .", file: "own.yaml", content: suite("probe: resum"), want: "expected one of resume,"},
		"suite empty step":  {args: "--suite .", file: "own.yaml", content: suite("{}"), want: "this step does nothing"},
		"suite empty loop":  {args: "--suite .", file: "own.yaml", content: suite("{for_each: null, steps: []}"), want: `"for_each" is missing`},
		"absent baseline":   {args: "--baseline nowhere.json", want: "nowhere.json"},
		"mock flag on real": {args: "--mock-fault key-race", want: "are for the built-in mock"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if c.file != "" {
				require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o600))
			}
			run := runProcess(t, dir, []string{"CONFORM_TOKEN=some-token"}, append([]string{"run", "--target", server.URL}, strings.Fields(c.args)...)...)
			assert.Equal(t, 2, run.status)
			assert.Contains(t, run.output, c.want)
			assert.Equal(t, 1, strings.Count(run.output, "\n"), run.output)
			assert.Zero(t, requests.Load())
		})
	}
}

func TestATargetThatCannotBeCheckedIsOneMessage(t *testing.T) {
	t.Parallel()
	url, _ := mockProcess(t)
	gone := httptest.NewServer(nil)
	gone.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	for name, c := range map[string]struct{ env, args, want string }{
		"unreachable": {"CONFORM_TOKEN=x", "--target " + gone.URL, "cannot reach the target"},
		"refused":     {"CONFORM_TOKEN=not-the-token", "--target " + url, "the worker refuses the credentials; check CONFORM_TOKEN"},
		"no token":    {"CONFORM_TOKEN=", "--target " + url, "no credentials: export CONFORM_TOKEN"},
		"not a URL":   {"CONFORM_TOKEN=x", "--target localhost:80", "not an http or https URL"},
		"certificate": {"CONFORM_TOKEN=x", "--target " + untrusted.URL, "target.tls"},
		"no engine":   {"DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "none.sock"), "--mock container", "Docker"},
	} {
		t.Run(name, func(t *testing.T) {
			run := runProcess(t, t.TempDir(), []string{c.env}, append([]string{"run"}, strings.Fields(c.args)...)...)
			assert.Equal(t, 2, run.status)
			assert.Contains(t, run.output, c.want)
			assert.Equal(t, 1, strings.Count(run.output, "\n"), run.output)
			assert.NotContains(t, run.output, "not-the-token")
		})
	}
}

func TestOneBrokenRouteCostsOnlyItsOwnCheck(t *testing.T) {
	t.Parallel()
	flags := servedWorker(t, "timeouts: {request: 2s}\n", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/v1/usage":
			<-r.Context().Done()
		case "/v1/models":
			panic(http.ErrAbortHandler)
		case "/v1/policy":
			_, _ = io.WriteString(w, "\x1b[2J<html>")
		case "/v1/approvals":
			for spaces := bytes.Repeat([]byte(" "), 1<<20); r.Context().Err() == nil; {
				_, _ = w.Write(spaces)
			}
		default:
			mock.ServeHTTP(w, r)
		}
	})
	run := runLine(t.Context(), t, "run --only shape/usageGet --only shape/modelsList --only shape/policyGet --only shape/approvalsList --only shape/runsGet", flags...)
	assert.Equal(t, 1, run.status, run.output)
	assert.Contains(t, run.check(t, "shape/usageGet").Reason, "no whole reply within 2s")
	assert.Equal(t, results.Error, run.check(t, "shape/modelsList").Outcome)
	assert.Equal(t, results.Fail, run.check(t, "shape/policyGet").Outcome)
	assert.Regexp(t, "has no end|no whole reply", run.check(t, "shape/approvalsList").Reason)
	assert.Equal(t, results.Pass, run.check(t, "shape/runsGet").Outcome)
	assert.NotContains(t, run.output, "\x1b")
}

func TestAConfigAndASuiteAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	url, _ := mockProcess(t)
	const suite = "format: 1\n\nchecks:\n  - id: café/naïve\n    rule: Élan.\n    given: {run: finished_run}\n    steps:\n\n" +
		"      - call: runsGet\n        path: {taskId: \"{{ run.taskId }}\"}\n        expect: body.status == \"completed\"\n"
	saved := func(text string) []byte {
		return []byte("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n\r\n")
	}
	dir := filepath.Join(t.TempDir(), "my prüfung")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "own checks"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own checks", "First.YML"), saved(suite), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conform.yaml"), saved(string(mockworker.Config())+"suite: own checks\n"), 0o600))
	run := runLine(t.Context(), t, "run --only café/*", "--config", filepath.Join(dir, "conform.yaml"), "--target", url+"/")
	assert.Equal(t, 0, run.status, run.output)
	assert.Equal(t, []string{"café/naïve"}, run.having(results.Pass))
}
