package harness

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/oracle"
	"github.com/conform/conform/internal/outcome/results"
)

func mustLoad(t *testing.T, o Options) *Harness {
	o.NoConfig, o.LookupEnv = o.Config == "", func(name string) (string, bool) { return map[string]string{"TOKEN": "a-token"}[name], true }
	h, err := Load(t.Context(), o)
	require.NoError(t, err)
	return h
}

func runOnMock(t *testing.T, h *Harness, selection Selection, intercept func(context.Context, *contract.Operation, *http.Response)) results.Run {
	checks, err := h.Plan(selection)
	require.NoError(t, err)
	session, err := h.Start(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, session.Close(t.Context())) }()
	session.Env.Client.Intercept = intercept
	run, err := session.Run(t.Context(), check.Plan{Checks: checks, Again: func(...string) string { return "" }})
	require.NoError(t, err)
	return run
}

func TestAConfigAndASuiteOfFormat1StillOpen(t *testing.T) {
	h := mustLoad(t, Options{Config: "testdata/format-1/conform.yaml"})
	assert.Equal(t, config.Budget{Runs: 500, ActiveRuns: 8}, h.Config.Budget)
	assert.Equal(t, 3*time.Minute, h.Config.Timeouts.Scaled(h.Config.Timeouts.Run))
	assert.Equal(t, "db:1", h.Config.Target.Container.Services[0].Image)
	assert.Len(t, h.Config.Identities, 4)
	assert.Equal(t, "shell", h.Config.Recipes["approval"].Tool)
	_, err := h.Plan(Selection{Only: []string{"sample/*", "stream.*"}})
	require.NoError(t, err)

	run := runOnMock(t, mustLoad(t, Options{Suites: []string{"testdata/format-1/suite"}}), Selection{Only: []string{"sample/*"}}, nil)
	assert.Equal(t, map[results.Outcome]int{results.Pass: 3}, results.Count(run.Checks), "%+v", run.Checks)
	assert.Empty(t, run.Warnings)
}

// Each JSON reply of whole runs is judged by both validators: on the plain mock, a varying one, and one that is misshapen.
func TestOurVerdictOnEachReplyIsLibopenapiValidators(t *testing.T) {
	compared, refused := 0, 0
	for _, mock := range []builtin.MockOptions{{}, {Seed: 5}, {Profile: "minimal"}, {Faults: []string{"required-field-missing", "reply-field-wrong-type"}}} {
		h := mustLoad(t, Options{MockOptions: mock})
		type recorded struct {
			op       *contract.Operation
			response http.Response
			body     []byte
		}
		var mu sync.Mutex
		var replies []recorded
		runOnMock(t, h, Selection{}, func(_ context.Context, op *contract.Operation, response *http.Response) {
			if contract.IsJSON(contract.MediaType(response.Header.Get("Content-Type"))) {
				body, _ := io.ReadAll(response.Body)
				_ = response.Body.Close()
				response.Body = io.NopCloser(bytes.NewReader(body))
				mu.Lock()
				defer mu.Unlock()
				replies = append(replies, recorded{op, *response, body})
			}
		})
		second := oracle.New(h.Contract)
		for _, r := range replies {
			judge, problems := h.Validator.Head(r.op, r.response.StatusCode, r.response.Header)
			_, more := judge.Body(r.body)
			ours := judge.Response != nil && len(problems)+len(more) == 0
			theirs, reason, err := second.Response(r.op, r.response.StatusCode, r.response.Header, r.body)
			require.NoError(t, err)
			assert.Equal(t, theirs, ours, "%s %d %s: %s %v", r.op.Name, r.response.StatusCode, strings.TrimSpace(string(r.body)), reason, more)
			if compared++; !ours {
				refused++
			}
		}
	}
	t.Logf("%d replies compared, of which both refuse %d", compared, refused)
	assert.Greater(t, compared, 5000)
	assert.Positive(t, refused)
}

func TestTheBudgetIsBlamedOnlyForMostOfALongRun(t *testing.T) {
	assert.True(t, mostlyWaiting(8*15*time.Second, 20*time.Second, 8))
	assert.False(t, mostlyWaiting(15*time.Second, 20*time.Second, 8), "one check of eight waited")
	assert.False(t, mostlyWaiting(8*15*time.Second, time.Minute, 8), "the target was slow")
	assert.False(t, mostlyWaiting(8*2*time.Second, 2*time.Second, 8), "the run was short")
}
