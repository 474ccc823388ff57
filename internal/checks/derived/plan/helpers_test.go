package plan_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

// setup is one run of the generated checks on a test server.
type setup struct {
	contract, config string
	handler          http.HandlerFunc
	writes           bool
	only             []string
	seed             uint64
	settle, maxTime  time.Duration
}

type finished struct{ results.Run }

func (s setup) run(t *testing.T) finished {
	t.Helper()
	server := httptest.NewServer(s.handler)
	defer server.Close()
	spec, config := filepath.Join(t.TempDir(), "api.yaml"), filepath.Join(t.TempDir(), "conform.yaml")
	require.NoError(t, os.WriteFile(spec, []byte("openapi: 3.1.0\ninfo: {title: Test, version: '1'}\n"+s.contract), 0o600))
	require.NoError(t, os.WriteFile(config, []byte(fmt.Sprintf("timeouts: {stream: 200ms, settle: %s, scale: 0.2}\n%s", cmp.Or(s.settle, 5*time.Second), s.config)), 0o600))
	h, err := harness.Load(t.Context(), harness.Options{
		Spec: spec, Config: config, Target: server.URL, Seed: s.seed, Headers: []string{"Authorization: Bearer the-right-token"},
		LookupEnv: func(string) (string, bool) { return "", false },
	})
	require.NoError(t, err)
	checks, err := h.Plan(harness.Selection{Writes: s.writes, Only: s.only})
	require.NoError(t, err)
	session, err := h.Start(t.Context())
	require.NoError(t, err)
	run, _ := session.Run(t.Context(), check.Plan{Checks: checks, MaxTime: s.maxTime, Again: func(ids ...string) string { return ids[0] }})
	require.NoError(t, session.Close(t.Context()))
	return finished{run}
}

func (f finished) check(t *testing.T, id string) results.Check {
	t.Helper()
	i := slices.IndexFunc(f.Checks, func(c results.Check) bool { return c.ID == id })
	require.GreaterOrEqual(t, i, 0, "no check %s", id)
	return f.Checks[i]
}

func (f finished) having(outcomes ...results.Outcome) []results.Check {
	return slices.DeleteFunc(slices.Clone(f.Checks), func(c results.Check) bool { return !slices.Contains(outcomes, c.Outcome) })
}

func (f finished) succeeded(operation string) bool {
	return slices.ContainsFunc(f.Coverage, func(c results.Coverage) bool { return c.Operation == operation && c.Status == "200" && c.Seen > 0 })
}

func answer(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func assertPasses(t *testing.T, c results.Check) {
	t.Helper()
	assert.Equal(t, results.Pass, c.Outcome, c.Reason)
}
