package check_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

func outcomes(checks []results.Check) map[string]results.Outcome {
	byID := map[string]results.Outcome{}
	for _, c := range checks {
		byID[c.ID] = c.Outcome
	}
	return byID
}

func TestASlipFailsShapeOnceAndThePromiseIsStillDecided(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]results.Outcome{1: results.Pass, 2: results.Fail} {
		setup := apptest.Setup{
			Suite: apptest.Steps("{call: create}, {call: list, expect: body.size == 1}") + "load: [{id: both, rule: A rule., steps: [{call: create}, {call: list, expect: body.size == 1}]}]",
			Handler: func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					apptest.Reply(w, http.StatusCreated, "{}")
					return
				}
				apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"kind": null, "size": %d}`, size))
			},
		}
		run, err := setup.Run(t)
		require.NoError(t, err)
		assert.Equal(t, map[string]results.Outcome{"own/rule": want, "shape/create": results.Fail, "shape/list": results.Fail}, outcomes(run.Checks))

		loaded := setup.Load(t, "both", results.Plan{Rate: 100, Duration: 0.02})
		assert.EqualValues(t, 2, loaded.Load.Violations)
		assert.Equal(t, want == results.Fail, strings.Contains(loaded.Checks[0].Reason, "body.size == 1"), loaded.Checks[0].Reason)
	}
}

func TestAPanicIsTheErrorOfItsOwnCheck(t *testing.T) {
	t.Parallel()
	var none []int
	crash := func(int) error { return fmt.Errorf("%d", none[0]) }
	checks, _ := apptest.Setup{Handler: apptest.Always("{}")}.Start(t).Env.Run(t.Context(), check.Plan{
		Again: func(...string) string { return "" },
		Checks: []*check.Check{
			{ID: "plain", Run: func(context.Context, *check.T) error { return crash(0) }},
			{ID: "racing", Run: func(context.Context, *check.T) error { return check.Together(2, crash) }},
			{ID: "sound", Run: func(context.Context, *check.T) error { return nil }},
		},
	})
	assert.Equal(t, map[string]results.Outcome{"plain": results.Error, "racing": results.Error, "sound": results.Pass}, outcomes(checks))
	assert.Contains(t, checks[0].Reason, "blame_test.go")
}

// After a 500 the server reads the next request on that connection, and hangs up with no answer.
func TestAConnectionIsNotUsedAgainAfterA500(t *testing.T) {
	t.Parallel()
	var lost atomic.Int64
	setup := apptest.Setup{
		Suite: apptest.Steps("{for_each: 1..20, steps: [{call: remove, unlisted: 500, expect: status == 500}, {call: create}]}"),
		Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodDelete {
				apptest.Reply(w, http.StatusOK, "{}")
				return
			}
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer func() { _ = conn.Close() }()
			_, _ = io.WriteString(conn, "HTTP/1.1 500 Oops\r\nContent-Length: 4\r\n\r\noops")
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				lost.Add(1)
			}
		},
	}
	assert.Equal(t, results.Pass, setup.Check(t).Outcome)
	setup.Suite = "load: [{id: both, rule: A rule., steps: [{call: remove, unlisted: 500, expect: status == 500}, {call: create}]}]"
	setup.Load(t, "both", results.Plan{Rate: 200, Duration: 0.2})
	assert.Zero(t, lost.Load())
}

func TestA503ThatNeverChangesIsNotAvailableUnlessNothingIsServed(t *testing.T) {
	t.Parallel()
	for outage, want := range map[bool]results.Outcome{false: results.Skip, true: results.Error} {
		var refused atomic.Bool
		got := apptest.Setup{
			Contract: strings.Replace(apptest.Things, "429:", "503:", 1), Config: "timeouts: {run: 1s}",
			Suite: apptest.Steps("{call: list}, {call: create}"),
			Handler: func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost || outage && refused.Load() {
					refused.Store(true)
					apptest.Reply(w, http.StatusServiceUnavailable, `{"error": "no"}`)
					return
				}
				apptest.Reply(w, http.StatusOK, "{}")
			},
		}.Check(t)
		assert.Equal(t, want, got.Outcome, got.Reason)
	}
}
