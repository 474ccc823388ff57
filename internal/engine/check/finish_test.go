package check_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

const sharedThing = `
fixtures:
  thing:
    share: %s
    steps: [{call: create}, {finally: [{call: remove}]}]
checks: [{id: own/rule, rule: A rule., given: {made: thing}, steps: [{call: list}]}]
load: [{id: shared, rule: A rule., steps: [{do: thing}]}]
`

func misshapenRemoval(w http.ResponseWriter, r *http.Request) {
	body := "{}"
	if r.Method == http.MethodDelete {
		body = `{"size": "gone"}`
	}
	apptest.Reply(w, http.StatusOK, body)
}

func TestTheCleanUpOfASharedFixtureIsAudited(t *testing.T) {
	t.Parallel()
	for _, share := range []string{"result", "principal"} {
		setup := apptest.Setup{Suite: fmt.Sprintf(sharedThing, share), Handler: misshapenRemoval}
		got := setup.Result(t, "shape/remove")
		assert.Equal(t, results.Fail, got.Outcome, share)
		assert.Equal(t, "DELETE /things", got.Request)

		run, err := setup.Run(t, "own/*", "shape/remove")
		require.NoError(t, err)
		assert.Equal(t, [2]results.Outcome{results.Fail, results.Pass}, [2]results.Outcome{run.Checks[0].Outcome, run.Checks[1].Outcome}, "the shape check answers for it")

		loaded := setup.Load(t, "shared", results.Plan{Rate: 100, Duration: 0.03})
		verdict, _ := loaded.Judge()
		assert.Equal(t, results.Violates, verdict, share)
	}
}

func TestTheCleanUpOfAKeptIterationIsAudited(t *testing.T) {
	t.Parallel()
	run := apptest.Setup{Handler: misshapenRemoval, Suite: "load: [{id: kept, rule: A rule., steps: [{finally: [{call: remove}]}, {later: [{call: list}]}]}]"}.
		Load(t, "kept", results.Plan{Rate: 100, Duration: 0.04})
	assert.EqualValues(t, 4, run.Load.Violations)
}

func TestAPooledAccountIsKeptUntilItsLastUse(t *testing.T) {
	t.Parallel()
	const pool = "identities: {owner: {pool: [{headers: {who: a}}, {headers: {who: b}}, {headers: {who: c}}, {headers: {who: d}}]}}"
	for keeps, iterations := range map[string]int64{"{later: [{call: list}]}": 20, "{call: feed, open: live}, {hold: live}": 4} {
		var mu sync.Mutex
		inUse, clashes := map[string]bool{}, 0
		run := apptest.Setup{
			Config: pool, Suite: "load: [{id: kept, rule: A rule., steps: [{call: create}, {finally: [{call: remove}]}, " + keeps + "]}]",
			Handler: func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/feed" {
					w.Header().Set("Content-Type", "text/event-stream")
					_ = http.NewResponseController(w).Flush()
					<-r.Context().Done()
					return
				}
				mu.Lock()
				defer mu.Unlock()
				who := r.Header.Get("Who")
				if inUse[who] == (r.Method == http.MethodPost) {
					clashes++
				}
				inUse[who] = r.Method != http.MethodDelete
				apptest.Reply(w, http.StatusOK, "{}")
			},
		}.Load(t, "kept", results.Plan{Rate: 100, Duration: 0.2, MaxInFlight: 4})
		assert.Zero(t, clashes, keeps)
		assert.InDelta(t, iterations, run.Load.Right, float64(run.Load.NotStarted), keeps)
	}
}

func TestEveryViolationOfAReplyIsReported(t *testing.T) {
	t.Parallel()
	got := apptest.Setup{Suite: apptest.Steps("{call: list}"), Handler: apptest.Always(`{"kind": 1, "size": "big"}`)}.Result(t, "shape/list")
	require.Len(t, got.Violations, 2)
	assert.Contains(t, got.Reason, "body.kind")
	assert.Contains(t, got.Reason, "body.size")
}

func TestACheckThatRunsAloneComesLast(t *testing.T) {
	t.Parallel()
	session := apptest.Setup{Suite: apptest.Steps("{call: list}"), Handler: apptest.Always("{}")}.Start(t)
	var ended atomic.Int64
	var before int64
	checks := []*check.Check{{ID: "alone", Alone: true, Run: func(context.Context, *check.T) error {
		before = ended.Load()
		return nil
	}}}
	for i := range 40 {
		checks = append(checks, &check.Check{ID: fmt.Sprint(i), Run: func(context.Context, *check.T) error {
			ended.Add(1)
			return nil
		}})
	}
	session.Env.Run(t.Context(), check.Plan{Checks: checks})
	assert.EqualValues(t, 40, before)
}

func TestAHooksPasswordIsMaskedInItsBasicForm(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusForbidden)
	}))
	defer hook.Close()
	got := apptest.Setup{
		Config: "hooks: {prepare: {post: 'http://ann:open-sesame@" + hook.Listener.Addr().String() + "'}}",
		Suite:  apptest.Steps("{hook: prepare}"), Handler: apptest.Always("{}"),
	}.Check(t)
	assert.Contains(t, got.Reason, "403 refused Basic ${SECRET}")
}
