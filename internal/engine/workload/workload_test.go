package workload_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
)

// every gives each nth request to odd.
func every(n int64, odd http.HandlerFunc) http.HandlerFunc {
	var calls atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1)%n == 0 {
			odd(w, r)
			return
		}
		apptest.Reply(w, http.StatusOK, "{}")
	}
}

// both are the two kinds of workload: an operation by itself, and a scenario.
var both = []string{"list", "listing"}

const listing = "load: [{id: listing, rule: A rule., steps: [{call: list}]}]"

func TestHowAnIterationIsCounted(t *testing.T) {
	t.Parallel()
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { apptest.Reply(w, status, body) }
	}
	for name, c := range map[string]struct {
		odd  http.HandlerFunc
		want results.Counts
	}{
		"a wrong body":     {reply(200, `{"size": "big"}`), results.Counts{Violations: 1}},
		"a documented 429": {reply(429, `{"error": "busy"}`), results.Counts{Shed: 1}},
		"a gateway's 503":  {reply(503, "<html>"), results.Counts{Shed: 1}},
		"a gateway's 504":  {reply(504, "<html>"), results.Counts{Shed: 1}},
		"target.busy":      {reply(409, `{"error": "busy"}`), results.Counts{Shed: 1}},
	} {
		for _, job := range both {
			t.Run(name+" "+job, func(t *testing.T) {
				t.Parallel()
				run := apptest.Setup{Suite: listing, Config: `target: {busy: body.error == "busy"}`, Handler: every(5, c.odd)}.Load(t, job, results.Plan{Rate: 100, Duration: 0.05})
				want := c.want
				want.Iterations, want.Right = 5, 4
				assert.Equal(t, want, run.Load.Counts)
			})
		}
	}
}

func TestAResendIsInTheErrorRate(t *testing.T) {
	t.Parallel()
	for _, job := range both {
		for limit, want := range map[string]results.Verdict{"p50<1m": results.Conforms, "error_rate<5%": results.Violates} {
			run := apptest.Setup{Suite: listing, Spread: client.Spread{Connections: 1}, Handler: every(4, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })}.
				Load(t, job, results.Plan{Rate: 100, Duration: 0.1, MaxInFlight: 1, SLO: []string{limit}})
			assert.Equal(t, (run.Load.Iterations-1)/3, run.Load.Resends)
			assert.Greater(t, run.Load.ErrorRate, 0.15)
			verdict, _ := run.Judge()
			assert.Equal(t, want, verdict, limit)
		}
	}
}

func TestCallsThatTimeOutCountInTheirStepAndAreNoOutage(t *testing.T) {
	t.Parallel()
	for _, job := range both {
		var calls atomic.Int64
		run := apptest.Setup{Suite: listing, Config: "timeouts: {request: 900ms}", Handler: func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) <= 4 {
				<-r.Context().Done()
			}
			apptest.Reply(w, http.StatusOK, "{}")
		}}.Load(t, job, results.Plan{Rate: 100, Duration: 0.2})
		require.Len(t, run.Load.Steps, 1)
		assert.EqualValues(t, 20, run.Load.Steps[0].Count)
		assert.GreaterOrEqual(t, run.Load.Steps[0].Latency.Max, 890.0)
		assert.Nil(t, run.Load.LostAt)
	}
}

func TestNoIterationStartsWhileRepliesFillTheMemory(t *testing.T) {
	t.Parallel()
	large := `{"kind": "` + strings.Repeat("a", 100<<10) + `"}`
	for _, job := range both {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			var started atomic.Int64
			session := apptest.Setup{Suite: listing, Config: "timeouts: {request: 1500ms}", Handler: func(w http.ResponseWriter, r *http.Request) {
				started.Add(1)
				w.Header().Set("Content-Length", strconv.Itoa(len(large)+1)) // so that it stays in hand
				apptest.Reply(w, http.StatusOK, large)
				<-r.Context().Done()
			}}.Start(t)
			found, err := session.Job(job)
			require.NoError(t, err)
			test, err := session.Test(t.Context(), found, results.Plan{Rate: 100, Duration: 0.3, MaxInFlight: 100, SLO: []string{"error_rate<1%"}}, client.Spread{})
			require.NoError(t, err)
			test.Intake.Limit = 250 << 10
			report, err := test.Run(t.Context())
			require.NoError(t, err)
			assert.Positive(t, report.Load.HeldBack)
			assert.Equal(t, 30-started.Load(), report.Load.HeldBack)
			assert.Equal(t, workload.OutOfRoom, report.Load.Generator.Limit)
			assert.Equal(t, results.Error, report.Load.Thresholds[0].Outcome)
			assert.False(t, test.Intake.Full(), "all was given back")
		})
	}
}
