package check_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

func page(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "<html>gateway</html>")
	}
}

func reset(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func busy(w http.ResponseWriter, _ *http.Request) {
	apptest.Reply(w, http.StatusTooManyRequests, `{"error": "busy"}`)
}

// troubled answers the first requests of a method with trouble, and the rest with the body.
func troubled(method string, first int64, trouble http.HandlerFunc, body string, calls *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method && calls.Add(1) <= first {
			trouble(w, r)
			return
		}
		apptest.Reply(w, http.StatusOK, body)
	}
}

func troubles() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"502": page(502), "503": page(503), "504": page(504), "429": page(429), "reset": reset, "busy": busy,
		"a gateway's JSON": func(w http.ResponseWriter, _ *http.Request) { apptest.Reply(w, 429, `{"message": "slow down"}`) },
	}
}

func TestPassingTroubleChangesNoOutcome(t *testing.T) {
	t.Parallel()
	// The second step would allege that the first had no effect.
	suite := apptest.Steps("{call: create, expect: [], otherwise: ignore}, {expect: status == 200}, {call: list, expect: body.size == 1}")
	for name, trouble := range troubles() {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			for body, want := range map[string]results.Outcome{`{"size": 1}`: results.Pass, `{"size": 2}`: results.Fail} {
				t.Run(name+" "+method, func(t *testing.T) {
					t.Parallel()
					run, err := apptest.Setup{Suite: suite, Handler: troubled(method, 2, trouble, body, new(atomic.Int64))}.Run(t)
					require.NoError(t, err)
					assert.Equal(t, want, run.Checks[0].Outcome, run.Checks[0].Reason)
					assert.NotEmpty(t, run.Network)
				})
			}
		}
	}
}

func TestTroubleThatLastsIsNoPass(t *testing.T) {
	t.Parallel()
	for name, trouble := range troubles() {
		for call, method := range map[string]string{"list": http.MethodGet, "create": http.MethodPost} {
			t.Run(name+" "+method, func(t *testing.T) {
				t.Parallel()
				var calls atomic.Int64
				run, _ := apptest.Setup{Suite: apptest.Steps("{call: " + call + "}"), Handler: troubled(method, 1000, trouble, "{}", &calls)}.Run(t)
				got := run.Checks[0]
				assert.Equal(t, results.Error, got.Outcome, got.Reason)
				own := name == "a gateway's JSON" // every time, it is the target's own, and fails its shape
				assert.Equal(t, own, results.Count(run.Checks)[results.Fail] == 1)
				assert.Less(t, calls.Load(), int64(20))
				assert.Equal(t, name == "429" || name == "503", strings.Contains(got.Reason, "rate limit"), got.Reason)
			})
		}
	}
}

func TestABrokenRuleIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	handler := troubled(http.MethodGet, 1, apptest.Always(`{"size": 2}`), `{"size": 1}`, &calls)
	assert.Equal(t, results.Fail, apptest.Setup{Suite: apptest.Steps("{call: list, expect: body.size == 1}"), Handler: handler}.Check(t).Outcome)
	assert.EqualValues(t, 1, calls.Load())
}

func TestRetryAfterIsWaitedOutWithinABound(t *testing.T) {
	t.Parallel()
	for seconds, want := range map[int]results.Outcome{1: results.Pass, 3600: results.Error} {
		for name, refusal := range map[string]http.HandlerFunc{"own": busy, "gateway": page(429)} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				opens := sync.OnceValue(func() time.Time { return time.Now().Add(time.Duration(seconds) * time.Second) })
				var refusals atomic.Int64
				got := apptest.Setup{Suite: apptest.Steps("{call: list}"), Handler: func(w http.ResponseWriter, r *http.Request) {
					if time.Now().After(opens()) {
						apptest.Reply(w, http.StatusOK, "{}")
						return
					}
					refusals.Add(1)
					w.Header().Set("Retry-After", fmt.Sprint(seconds))
					refusal(w, r)
				}}.Check(t)
				assert.Equal(t, want, got.Outcome)
				assert.EqualValues(t, 1, refusals.Load())
			})
		}
	}
}

func TestCleanUpGoesOnThroughTrouble(t *testing.T) {
	t.Parallel()
	for name, trouble := range troubles() {
		var calls atomic.Int64
		run, _ := apptest.Setup{Suite: apptest.Steps("{call: list}, {finally: [{call: remove}]}"), Handler: troubled(http.MethodDelete, 3, trouble, "{}", &calls)}.Run(t)
		assert.Empty(t, run.Left, name)
		assert.EqualValues(t, 4, calls.Load(), name)
	}
}

func TestCredentialsThatExpireAreNotTheTargetsFailure(t *testing.T) {
	t.Parallel()
	for expired, want := range map[bool]results.Outcome{true: results.Error, false: results.Fail} {
		var calls atomic.Int64
		got := apptest.Setup{Suite: apptest.Steps("{call: list}, {call: create}"), Handler: func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) > 1 && expired || r.Method == http.MethodPost {
				apptest.Reply(w, http.StatusUnauthorized, `{"error": "who"}`)
				return
			}
			apptest.Reply(w, http.StatusOK, "{}")
		}}.Check(t)
		assert.Equal(t, want, got.Outcome)
		assert.Equal(t, expired, strings.Contains(got.Reason, "identities.owner"), got.Reason)
	}
}

func TestARunThatIsMostlyRefusedHasNoVerdict(t *testing.T) {
	t.Parallel()
	_, err := apptest.Setup{
		Suite: apptest.Steps("{call: create}, {for_each: 1..9, steps: [{call: list, expect: []}]}"),
		Handler: troubled(http.MethodGet, 1000, func(w http.ResponseWriter, _ *http.Request) {
			apptest.Reply(w, http.StatusUnauthorized, `{"error": "expired"}`)
		}, "{}", new(atomic.Int64)),
	}.Run(t)
	assert.ErrorContains(t, err, "refused the credentials in 9 of 10 replies")
}

func TestTheCapSpacesRequestsOut(t *testing.T) {
	t.Parallel()
	began := time.Now()
	got := apptest.Setup{
		Config: "budget: {requests_per_second: 100}", Handler: apptest.Always("{}"),
		Suite: apptest.Steps("{for_each: 1..21, together: true, steps: [{call: list}]}"),
	}.Check(t)
	assert.Equal(t, results.Pass, got.Outcome)
	assert.GreaterOrEqual(t, time.Since(began), 200*time.Millisecond)
}

func TestAnExpectedRefusalLetsNoOtherFailureBeRunAgain(t *testing.T) {
	t.Parallel()
	var lists atomic.Int64
	suite := apptest.Steps("{call: create, expect: status == 429}, {call: list, expect: body.size == 2}")
	run, err := apptest.Setup{Suite: suite, Handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			busy(w, r)
			return
		}
		apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"size": %d}`, lists.Add(1)))
	}}.Run(t)
	require.NoError(t, err)
	assert.Equal(t, results.Fail, run.Checks[0].Outcome)
}

func TestOnlyAReadThatMayLagAndThenChangesIsRunAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		lags        bool
		freshAt     int64
		want        results.Outcome
		wantCreates int64
	}{{true, 2, results.Pass, 2}, {false, 2, results.Fail, 1}, {true, 100, results.Fail, 1}} {
		var lists, creates atomic.Int64
		suite := apptest.Steps("{call: create}, {call: list, expect: body.size == 1}") + fmt.Sprintf("\noperations: {list: {lags: %t}}", c.lags)
		run, err := apptest.Setup{Suite: suite, Config: "timeouts: {settle: 100ms}", Handler: func(w http.ResponseWriter, r *http.Request) {
			size := 0
			if r.Method == http.MethodPost {
				creates.Add(1)
			} else if lists.Add(1) >= c.freshAt {
				size = 1
			}
			apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"size": %d}`, size))
		}}.Run(t)
		require.NoError(t, err)
		assert.Equal(t, c.want, run.Checks[0].Outcome, "%+v", c)
		assert.Equal(t, c.wantCreates, creates.Load(), "%+v", c)
	}
}
