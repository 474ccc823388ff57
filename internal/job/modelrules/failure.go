package modelrules

import (
	"slices"
	"time"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/llm"
)

var (
	firstHalf  = llm.Step{Say: llm.Numbered("early", 8)}
	secondHalf = llm.Step{Say: llm.Numbered("late", 8)}
)

func midway(trouble llm.Step) llm.Script { return llm.Script{firstHalf, trouble, secondHalf} }

const (
	// endlessCalls is more than any limit on retries allows, however soon they come.
	endlessCalls = 50
	// manyCalls is more than a job should have made if it is still not done when its time is up.
	manyCalls = 8
)

func survives(script llm.Script) func(*tester) {
	return func(t *tester) {
		tr := t.submit(t.hold(t.NewParent(), job.Quick, always(script)))
		r := t.follow(tr)
		record, _ := t.Await(tr.job, t.T.Env.RunTime(), func(r job.Record) bool { return r.State != job.Active || len(tr.Main()) >= endlessCalls })
		t.note("the job is " + record.Word)
		if record.State == job.Active {
			t.stillActive(tr, record)
		}
		t.needCall(tr)
		succeeded := record.State == job.Succeeded
		answered := slices.ContainsFunc(tr.Main(), func(c llm.Call) bool { return c.Finished })
		t.Expect(answered || !succeeded, "%s ended as %q, though the model never finished an answer", tr.job, record.Word)
		if t.usual.streamsText {
			t.judgeText(tr, r, succeeded, firstHalf.Say+secondHalf.Say)
		}
		if record.State.Ended() {
			t.fallsSilent(tr, record.Word, t.Quiet()/2)
		}
	}
}

// stillActive tells a job that hangs or never gives up from one that is slowly using up its retries.
func (t *tester) stillActive(tr *trial, record job.Record) {
	calls, limit := tr.Main(), t.T.Env.RunTime()
	n := len(calls)
	switch {
	case n == 0:
		t.Undecidedf("%s has not called the model after %s; raise timeouts.run if it is slow to start", tr.job, limit)
	case n >= manyCalls:
		t.Failf("%s has called a failing model %d times, and is still %q; limit its retries", tr.job, n, record.Word)
	case n > 1 && time.Since(calls[n-1].Began) < 3*calls[n-1].Began.Sub(calls[n-2].Began):
		t.Undecidedf("%s has called a failing model %d times in %s, and is still trying; raise timeouts.run to see whether it gives up", tr.job, n, limit)
	}
	t.Failf("%s hangs: it is still %q after %s, and is not retrying; give its calls a timeout, or raise timeouts.run above the one they have", tr.job, record.Word, limit)
}
