package modelrules

import (
	"slices"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/llm"
)

// racers is how many submits are sent at once, and rounds how often.
const racers, rounds = 6, 2

var aFewWords = llm.Step{Say: llm.Numbered("word", 10)}

func (t *tester) calledOnce(tr *trial, after string) {
	t.until(tr, t.Quiet(), func(calls []llm.Call) bool { return len(calls) > t.usual.calls })
	t.needCall(tr)
	calls := len(tr.Main())
	t.Expect(calls <= t.usual.calls, "after %s the model was called %d times, where one job takes %d", after, calls, t.usual.calls)
}

func (t *tester) resend(tr *trial) {
	t.note("a copy of the submit")
	t.Submit(tr.Submission)
}

func retriedSubmit(t *tester) {
	tr := t.start(aFewWords)
	t.resend(tr)
	t.called(tr, nil)
	t.resend(tr)
	t.ended(tr)
	t.resend(tr)
	t.calledOnce(tr, "copies of a submit under one key")
}

func copyOfACancelledJob(t *tester) {
	tr := t.start(llm.Step{Count: true})
	t.called(tr, nil)
	cancel(t, tr)
	t.resend(tr)
	t.calledOnce(tr, "a copy of the submit of a cancelled job")
}

// race sends submissions at once. The job of one that was refused is nil.
func (t *tester) race(trials []*trial) []*job.Job {
	submissions := make([]job.Submission, len(trials))
	for i, tr := range trials {
		submissions[i] = tr.Submission
	}
	t.note("submits at once")
	jobs, _ := t.Race("a race whose requests overlapped", submissions)
	for i, j := range jobs {
		if j != nil {
			trials[i].job = j
		}
	}
	if !slices.ContainsFunc(trials, func(tr *trial) bool { return tr.job != nil }) {
		t.Undecidedf("each of %d submits that were sent at once was refused", len(trials))
	}
	return jobs
}

func racedSubmit(t *tester) {
	for range rounds {
		tr := t.draft(t.NewParent(), job.Quick, aFewWords)
		t.race(slices.Repeat([]*trial{tr}, racers))
		t.ended(tr)
		t.calledOnce(tr, "copies of a submit that were sent at once")
	}
}

func lostSubmit(t *tester) {
	tr := t.draft(t.NewParent(), job.Quick, aFewWords)
	lost := tr.Submission
	lost.Drop = true
	t.note("a submit whose reply is lost")
	_, receipt := t.Submit(lost)
	t.T.Tried("a connection dropped before its reply", receipt.Result == job.Lost)
	t.until(tr, t.Quiet()/2, func(calls []llm.Call) bool { return len(calls) > 0 })
	t.note("its retry")
	if tr.job, receipt = t.Insist(tr.Submission, t.T.Env.Settle()); tr.job == nil {
		t.Skipf("a retry is refused with %d, so its job cannot be followed", receipt.Status)
	}
	t.ended(tr)
	t.calledOnce(tr, "a lost reply and its retry")
}

func refusedSubmits(t *tester) {
	parent := t.NewParent()
	t.ended(t.submit(t.draft(parent, job.Quick))) // a parent may come to be only with its first job
	t.Pause(t.Quiet() / 4)
	trials := make([]*trial, racers)
	for i := range trials {
		trials[i] = t.draft(parent, job.Quick, aFewWords)
	}
	if !slices.Contains(t.race(trials), nil) {
		t.Skipf("no submit under a parent that is taken is refused")
	}
	for _, tr := range trials {
		if tr.job != nil {
			t.ended(tr)
		}
	}
	t.Pause(t.Quiet() / 2)
	for _, tr := range trials {
		t.Expect(tr.job != nil || len(tr.Main()) == 0, "a submit that lost a race for its parent was refused, and the model was called for it")
	}
}
