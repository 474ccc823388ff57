// Package apptest runs checks and load against a test's own small server, for the tests of other packages.
package apptest

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
)

// Things is a small contract that serves most tests.
const Things = `openapi: 3.1.0
info: {title: Things, version: "1"}
paths:
  /things:
    get:
      operationId: list
      parameters: [{name: cursor, in: query, schema: {type: string}}, {name: limit, in: query, schema: {type: integer}}]
      responses: &replies
        200: &thing
          description: A thing.
          content: {application/json: {schema: {type: object, properties: {kind: {type: string}, size: {type: integer}}}}}
        401: &error {description: An error., content: {application/json: {schema: {type: object, required: [error]}}}}
        404: *error
        409: *error
        429: *error
    post:
      operationId: create
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses: *replies
    delete: {operationId: remove, responses: *replies}
  /things/{id}:
    get: {operationId: read, parameters: [{name: id, in: path, required: true, schema: {type: string}}], responses: *replies}
  /feed:
    get:
      operationId: feed
      responses: {200: {description: Events., content: {text/event-stream: {schema: {type: string}}}}}
`

// Setup is a target with the files that a user would write for it.
type Setup struct {
	Contract string // Things by default
	Suite    string // without its format line
	Config   string
	Handler  http.HandlerFunc
	Spread   client.Spread // of a load test
}

// Steps is a suite of one check, own/rule, whose steps are given as the items of a YAML flow list.
func Steps(steps string) string {
	return "checks: [{id: own/rule, rule: A rule., steps: [" + steps + "]}]\n"
}

// Reply answers with a status and a JSON body.
func Reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// Always answers every request with 200 and the body.
func Always(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { Reply(w, http.StatusOK, body) }
}

// Start serves the handler, and opens a session on it. Both end with the test.
func (s Setup) Start(t *testing.T) *harness.Session {
	t.Helper()
	server := httptest.NewServer(s.Handler)
	t.Cleanup(server.Close)
	write := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	h, err := harness.Load(t.Context(), harness.Options{
		Target: server.URL, Seed: 1, LookupEnv: func(string) (string, bool) { return "", false },
		Spec: write("api.yaml", cmp.Or(s.Contract, Things)), Config: write("conform.yaml", cmp.Or(s.Config, "{}")),
		Suites: []string{write("own.yaml", "format: 1\n"+s.Suite)},
	})
	require.NoError(t, err)
	session, err := h.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, session.Close(context.WithoutCancel(t.Context()))) })
	return session
}

// Run makes the checks that fit the globs, by default those of the setup's suite. The error is the run's own.
func (s Setup) Run(t *testing.T, only ...string) (results.Run, error) {
	t.Helper()
	if only == nil {
		only = []string{"own/*"}
	}
	session := s.Start(t)
	checks, err := session.Plan(harness.Selection{Only: only})
	require.NoError(t, err)
	return session.Run(t.Context(), check.Plan{Checks: checks, Again: func(ids ...string) string { return ids[0] }})
}

// Check runs the suite, and gives the result of own/rule.
func (s Setup) Check(t *testing.T) results.Check {
	t.Helper()
	return s.Result(t, "own/rule")
}

// Result runs the suite, and gives the result of one check, such as a shape check that a reply failed.
func (s Setup) Result(t *testing.T, id string) results.Check {
	t.Helper()
	run, _ := s.Run(t)
	i := slices.IndexFunc(run.Checks, func(c results.Check) bool { return c.ID == id })
	require.GreaterOrEqual(t, i, 0, "no result for %s", id)
	return run.Checks[i]
}

// Load runs an operation or a scenario at a plan.
func (s Setup) Load(t *testing.T, name string, plan results.Plan) results.Run {
	t.Helper()
	session := s.Start(t)
	job, err := session.Job(name)
	require.NoError(t, err)
	plan.MaxInFlight = cmp.Or(plan.MaxInFlight, 100)
	test, err := session.Test(t.Context(), job, plan, s.Spread)
	require.NoError(t, err)
	report, err := test.Run(t.Context())
	require.NoError(t, err)
	return session.RecordLoad(t.Context(), "load", job, report)
}
