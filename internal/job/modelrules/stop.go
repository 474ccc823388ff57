package modelrules

import (
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/llm"
)

// stopper stops an active job, waits until a read shows that, and gives the word for what it did.
type stopper func(*tester, *trial) string

func cancel(t *tester, tr *trial) string {
	t.note("cancel")
	if !t.Within(t.T.Env.Settle(), func() bool { return t.Cancel(tr.job).Accepted() }) { // a new job may not be there yet
		t.Undecidedf("the cancel of %s is refused, which is for job.cancel to judge", tr.job)
	}
	tr.stopped = time.Now()
	// Whether the record ever shows it is for job.cancel too.
	record, _ := t.Await(tr.job, t.T.Env.RunTime(), func(r job.Record) bool {
		return r.State.Ended() || time.Since(tr.stopped) > t.T.Env.Settle() && !slices.ContainsFunc(tr.Main(), llm.Call.Open)
	})
	t.note("the job is " + record.Word)
	return "cancelled"
}

func remove(t *tester, tr *trial) string {
	t.Read(tr.job)
	t.note("remove")
	if reply := t.Remove(tr.job); !reply.Accepted() {
		t.Skipf("the API refuses to remove an active job (%d)", reply.Status)
	}
	tr.stopped = time.Now()
	if !t.Within(t.T.Env.Settle(), func() bool { return rules.Gone(t.Get(tr.job)) }) {
		t.Undecidedf("%s can still be read after its removal, which is for job.removal to judge", tr.job)
	}
	t.note("the job is gone")
	return "removed"
}

// fallsSilent demands that the model's requests for a job that has just stopped are closed, and that none comes for a while.
func (t *tester) fallsSilent(tr *trial, stopped string, watch time.Duration) {
	deadline := time.Now().Add(t.Quiet() / 10) // a request may have been on its way
	hasLate := func(calls []llm.Call) bool {
		return slices.ContainsFunc(calls, func(c llm.Call) bool { return c.Began.After(deadline) })
	}
	t.until(tr, watch, hasLate)
	closed := t.until(tr, t.T.Env.Settle(), func(calls []llm.Call) bool { return hasLate(calls) || !slices.ContainsFunc(calls, llm.Call.Open) })
	t.Expect(!hasLate(tr.Main()), "%s was %s, and then sent the model a new request", tr.job, stopped)
	t.Expect(closed, "%s was %s, and over %s later its request to the model is still open", tr.job, stopped, t.T.Env.Settle())
}

func stopsMidway(stop stopper) func(*tester) {
	return func(t *tester) {
		tr := t.start(llm.Step{Count: true})
		t.called(tr, func(c llm.Call) bool { return c.Words > 2 || !c.Stream || !c.Open() })
		t.fallsSilent(tr, stop(t, tr), t.Quiet())
	}
}

// stopsWhileSilent catches an agent that looks for a cancel only when a word comes.
func stopsWhileSilent(stop stopper) func(*tester) {
	return func(t *tester) {
		tr := t.start(llm.Step{Break: llm.Stall})
		t.called(tr, nil)
		t.fallsSilent(tr, stop(t, tr), t.Quiet())
	}
}

func cancelsANewJob(t *tester) {
	tr := t.start(llm.Step{Count: true})
	t.fallsSilent(tr, cancel(t, tr), t.Quiet())
}

func cancelsAPausedJob(t *tester) {
	tr := t.startTool(job.Approval, llm.Step{Count: true})
	t.cancelPaused(tr)
	t.fallsSilent(tr, "cancelled while it waited for an answer", t.Quiet())
}

func cancelsAfterATool(t *tester) {
	tr := t.startTool(t.toolRecipe, llm.Step{Count: true})
	t.decide(tr, true)
	t.calledAgain(tr)
	t.fallsSilent(tr, cancel(t, tr), t.Quiet())
}

func (t *tester) cancelPaused(tr *trial) {
	t.Reach(tr.job, job.Paused)
	t.note("cancel")
	t.note("the job is " + t.StopPaused(tr.job).Word)
}

// stopsARetry first measures how long the agent waits to retry, and then stops a job during that wait.
func stopsARetry(stop stopper) func(*tester) {
	return func(t *tester) {
		limited := llm.Step{Fail: http.StatusTooManyRequests, RetryAfter: 1, Attempts: 1}
		control := t.start(limited)
		t.ended(control)
		calls := control.Main()
		if len(calls) <= t.usual.calls {
			t.Skipf("the agent does not retry after a 429")
		}
		wait := calls[1].Began.Sub(calls[0].Began)
		for range retryTries {
			if t.stopsDuringWait(t.start(limited, llm.Step{Count: true}), stop, wait) {
				return
			}
		}
		t.Skipf("the agent retries after %s, too soon for its job to be stopped meanwhile", wait.Round(time.Millisecond))
	}
}

// retryTries is how often a job is started until it is stopped before its retry.
const retryTries = 3

// stopsDuringWait reports whether the job was stopped before its retry was due.
func (t *tester) stopsDuringWait(tr *trial, stop stopper, wait time.Duration) bool {
	t.called(tr, func(c llm.Call) bool { return !c.Open() })
	t.Pause(wait / 10) // for the agent to read the refusal
	stopped := stop(t, tr)
	// The job may show as stopped only once its retry has been sent.
	calls := tr.Main()
	lag := calls[len(calls)-1].Began.Sub(tr.stopped)
	t.Expect(lag < t.Quiet()*3/4, "%s was %s, and %.1fs later it sent the model a new request", tr.job, stopped, lag.Seconds())
	t.fallsSilent(tr, stopped, 2*wait+t.Quiet())
	return len(tr.Main()) == 1
}
