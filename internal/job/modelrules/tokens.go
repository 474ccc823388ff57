package modelrules

import (
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/llm"
)

// counted demands that an ended job has the model's tokens. Those of a call that did not finish may be left out.
func (t *tester) counted(tr *trial) {
	var least, most int
	calls := tr.Main()
	for _, call := range calls {
		if most += call.Tokens; call.Finished {
			least += call.Tokens
		}
	}
	if least == 0 {
		t.Skipf("the agent does not ask the model for its usage")
	}
	var record job.Record
	if t.Within(t.T.Env.Settle(), func() bool {
		record = t.Read(tr.job)
		return record.Usage != nil && *record.Usage >= least && *record.Usage <= most
	}) {
		return
	}
	if record.Usage == nil && !t.usual.hasTokens {
		t.Skipf("no job's record gives its tokens; check job.tokens")
	}
	t.Expect(record.Usage != nil, "%s is %q and gives no tokens, though the model reported %d", tr.job, record.Word, least)
	t.Failf("%s is %q and gives %d tokens; the model reported %d, in and out, over %d calls", tr.job, record.Word, *record.Usage, least, len(calls))
}

func countsOneCall(t *tester) {
	tr := t.start(aFewWords)
	t.ended(tr)
	t.counted(tr)
}

func countsAfterATool(then llm.Step) func(*tester) {
	return func(t *tester) {
		tr := t.startTool(t.toolRecipe, then)
		t.decide(tr, true)
		t.ended(tr)
		t.counted(tr)
	}
}

func countsACancelledJob(t *tester) {
	tr := t.startTool(t.toolRecipe, llm.Step{Break: llm.Stall})
	t.decide(tr, true)
	t.calledAgain(tr)
	cancel(t, tr)
	t.counted(tr)
}

func countsAPausedJob(t *tester) {
	tr := t.startTool(job.Approval)
	t.cancelPaused(tr)
	t.counted(tr)
}

// calledAgain waits for the call that follows a tool.
func (t *tester) calledAgain(tr *trial) {
	t.Await(tr.job, t.T.Env.RunTime(), func(r job.Record) bool { return r.State.Ended() || len(tr.Main()) > 1 })
	if len(tr.Main()) < 2 {
		t.Skipf("the agent does not call the model again after the tool")
	}
}
