package rules_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

// The selftest proves that each rule can fail. These tests are about what a rule then says, and when it says nothing.

func result(t *testing.T, id, config string, on ...string) results.Check {
	mock := mockjob.New(on...)
	t.Cleanup(mock.Close)
	run, _ := apptest.Setup{Contract: string(mockjob.Contract), Config: "timeouts: {settle: 1s, idle: 1s}\n" + config, Handler: mock.ServeHTTP}.Run(t, id)
	require.Len(t, run.Checks, 1)
	return run.Checks[0]
}

func TestAFailureSaysWhatHappened(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]struct{ id, reason string }{
		"refused-cancel-waits":    {"job.cancel/paused", `refused a cancel while it waited for an answer, and once it had that, it is "stopped"`},
		"late-cancel-flips-state": {"job.cancel/ended-succeeded", `had ended as "done", and after a late cancel it is "stopped"`},
		"stream-goes-with-job":    {"job.resume/every-id", "has ended and can be read, but its stream is refused with 404"},
		"leaver-cancels-job":      {"job.resume/paused", "though nobody cancelled it: a reader only left its stream"},
		"token-unchecked":         {"job.answer/wrong-token", "with a wrong token was accepted with 200"},
		"failure-keeps-place":     {"job.one-at-a-time/freed-failed", "its parent still refuses a job with 409"},
		"stranger-reads-via-own":  {"job.tenants/get", "the stranger, through a parent of their own, can read"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			got := result(t, want.id, mockjob.Config(), fault)
			assert.Equal(t, results.Fail, got.Outcome)
			assert.Contains(t, got.Reason, want.reason)
		})
	}
}

func TestARuleThatNeverMetItsSituationIsNoPass(t *testing.T) {
	t.Parallel()
	queued := result(t, "job.one-at-a-time/held-active", mockjob.Config(), "supersedes")
	assert.Equal(t, results.Skip, queued.Outcome)
	assert.Contains(t, queued.Reason, "no submit is ever refused")

	neverPauses := result(t, "job.answer/wrong-token", strings.Replace(mockjob.Config(), "{mode: approval}", "{mode: failing}", 1))
	assert.Equal(t, results.Error, neverPauses.Outcome)
	assert.Contains(t, neverPauses.Reason, "check the recipe")

	noCancel := result(t, "job.cancel/active", strings.Replace(mockjob.Config(), "  cancel:", "  # cancel:", 1))
	assert.Equal(t, results.Skip, noCancel.Outcome)
	assert.Contains(t, noCancel.Reason, "job.cancel")
}

func TestAStreamMayGoWithItsJobUnlessAReplayIsPromised(t *testing.T) {
	t.Parallel()
	silent := mockjob.Config("streams-only-live")
	denied := strings.Replace(mockjob.Config(), "last_event_id: true", "last_event_id: false", 1)
	wrongCall := strings.Replace(mockjob.Config(), "exportEvents, path: *export", `exportEvents, path: {folder: a, export: "{{ id }}"}`, 1)
	for name, c := range map[string]struct {
		id, config string
		want       results.Outcome
		reason     string
	}{
		"a replay":             {"job.resume/every-id", silent, results.Skip, "only while the job is active (404 afterwards)"},
		"a live reader":        {"job.cancel/open-stream", silent, results.Pass, ""},
		"with no resume":       {"job.cancel/open-stream", denied, results.Pass, ""},
		"a rule of the record": {"job.cancel/ended-succeeded", silent, results.Pass, ""},
		"a wrong call":         {"job.resume/every-id", wrongCall, results.Error, "check its values"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := result(t, c.id, c.config, "streams-only-live")
			assert.Equal(t, c.want, got.Outcome, got.Reason)
			assert.Contains(t, got.Reason, c.reason)
		})
	}
}

func TestAWrongEventIsShownWithTheConnectionThatCarriedIt(t *testing.T) {
	t.Parallel()
	got := result(t, "job.resume/live", mockjob.Config("ids-in-data"), "ids-in-data", "live-resume-skips")
	var since int
	_, query, _ := strings.Cut(got.Request, "?")
	_, err := fmt.Sscanf(query, "since=%d", &since)
	require.NoError(t, err, got.Request)
	assert.Contains(t, got.Reason, fmt.Sprintf("event %d was lost", since+1))
}

func TestAJobThatIsSlowToBeginIsNotCancelledAsIfMidway(t *testing.T) {
	t.Parallel()
	mock := mockjob.New()
	t.Cleanup(mock.Close)
	var read, begun atomic.Bool
	slow := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/events") && !read.Swap(true) {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			select {
			case <-time.After(1500 * time.Millisecond):
				begun.Store(true)
			case <-r.Context().Done():
			}
		}
		mock.ServeHTTP(w, r)
	}
	run, _ := apptest.Setup{Contract: string(mockjob.Contract), Config: mockjob.Config(), Handler: slow}.Run(t, "job.cancel/midway")
	require.Len(t, run.Checks, 1)
	assert.NotEqual(t, results.Fail, run.Checks[0].Outcome, run.Checks[0].Reason)
	assert.True(t, begun.Load(), "the check left the stream before its first event")
}

func TestAJobThatIsStillQueuedIsNotJudgedAsIfItRan(t *testing.T) {
	t.Parallel()
	noResume := strings.Replace(mockjob.Config(), "last_event_id: true", "last_event_id: false", 1)
	require.NotEqual(t, mockjob.Config(), noResume)
	for name, c := range map[string]struct {
		id, config string
		want       results.Outcome
	}{
		"active":             {"job.cancel/active", mockjob.Config(), results.Pass},
		"at once":            {"job.cancel/at-once", mockjob.Config(), results.Pass},
		"midway":             {"job.cancel/midway", mockjob.Config(), results.Pass},
		"midway, no resume":  {"job.cancel/midway", noResume, results.Pass},
		"one behind another": {"job.one-at-a-time/held-active", mockjob.Config(), results.Skip},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := result(t, c.id, "recipe_tries: 1\n"+c.config, "starts-late", "refuses-queued-cancel", "queues")
			assert.Equal(t, c.want, got.Outcome, got.Reason)
		})
	}
}

func TestAJobThatStaysQueuedWhileAnotherStartsGivesNoVerdict(t *testing.T) {
	t.Parallel()
	mock := mockjob.New("starts-late")
	t.Cleanup(mock.Close)
	run, _ := apptest.Setup{Contract: string(mockjob.Contract), Config: "timeouts: {run: 1s}\n" + mockjob.Config(), Handler: mock.ServeHTTP}.
		Run(t, "job.cancel/active", "job.final/cancelled")
	require.Len(t, run.Checks, 2)
	assert.ElementsMatch(t, []results.Outcome{results.Pass, results.Error}, []results.Outcome{run.Checks[0].Outcome, run.Checks[1].Outcome})
	assert.Contains(t, run.Checks[0].Reason+run.Checks[1].Reason, "though others have started")
}

func TestAnAPIWithOneWordForQueuedAndRunningIsStillJudged(t *testing.T) {
	t.Parallel()
	config := strings.Replace(mockjob.Config(), "body.status", `'body.status == "running" ? "queued" : body.status'`, 1)
	for fault, want := range map[string]results.Outcome{"pings": results.Pass, "cancel-ignored": results.Fail} {
		mock := mockjob.New(fault)
		t.Cleanup(mock.Close)
		run, _ := apptest.Setup{Contract: string(mockjob.Contract), Config: "timeouts: {settle: 300ms, run: 500ms}\n" + config, Handler: mock.ServeHTTP}.Run(t, "job.cancel/active")
		assert.Equal(t, want, run.Checks[0].Outcome, run.Checks[0].Reason)
	}
}

func TestACaseIsFoundWithTheNeedsOfItsRule(t *testing.T) {
	needs := rules.Find("job.answer/other-token").Needs
	assert.Equal(t, []string{job.Approval}, needs.Recipes)
	assert.ElementsMatch(t, []job.Feature{job.Answer, job.Token, job.Concurrency}, needs.Features)
	assert.Equal(t, 2, needs.Jobs)
	assert.Panics(t, func() { rules.Find("job.answer/none") })
}
