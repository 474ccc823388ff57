package agentworker

import (
	"math"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func terminalChecks() []scripted.Check {
	return append([]scripted.Check{
		{ID: "run.terminal/task", Uses: submits("quick"), Run: taskResultIsFinal,
			Rule: "A synchronous task's result is final, and its list row agrees."},
		{ID: "run.terminal/live-stream", Uses: submits("quick"), Run: liveStreamEndsOnce,
			Rule: "The live stream ends after one terminal event."},
		{ID: "run.terminal/needs-review", Uses: starts("needs_review"), Run: needsReviewIsTerminal,
			Rule: "needs_review is terminal: a cancel or a preempt changes nothing, the lists agree, and the session is free."},
		{ID: "run.terminal/list-row", Uses: starts("quick"), Run: listRowAgrees,
			Rule: "A run's list row has its source and its cost in micro-USD, and is found by its status."},
	}, each(scripted.Check{ID: "run.terminal", Rule: "Once a run ends, its terminal event, record and list row agree, and nothing changes its status."},
		[]variant[recipe]{{"completed", "quick"}, {"over-budget", "over_budget"}, {"cancelled", "long"}}, endIsFinal)...)
}

func endIsFinal(f *scripted.Flow, r recipe) {
	f = f.Recipe(string(r))
	run := fixture.StartedRun.Given(f)
	if r == "long" {
		f.SetUp(func() { f.Call("runsCancel", ofRun(run)) })
	}
	record := viewsOfTheEnd(f, run)
	for _, op := range []string{"runsCancel", "assistantPreempt", "assistantResume"} {
		send(f, op, ofRun(run))
	}
	sameMembers(f, "the run after late calls", record, viewsOfTheEnd(f, run), "status", "errorCode")
}

func taskResultIsFinal(f *scripted.Flow) {
	run, result := submitAndFinish(f, "tasksSubmit", nil)
	f.Expect(!result.Get("status").Is("running"), "the result of a synchronous task is still running")
	if hasRunStore(f) {
		f.Eventually("the task's list row to have the status of its result", func() bool { return listRow(f, run, nil).Get("status").Is(result.Get("status").Value) })
	}
}

func liveStreamEndsOnce(f *scripted.Flow) {
	stream := f.Call("tasksStream", scripted.Args{})
	got, ending := stream.Read(f.T.Env.RunTime(), stops)
	f.Expect(ending == scripted.Met, "the live stream has no terminal event")
	last := events(got).last().Data
	retryUnless(f, !last.Get("type").Is("suspended"), "the run of recipes.quick did not end")
	f.Expect(last.Get("type").Is("failed") || last.Get("result", "status").Is(terminalStatuses...), "the done event has a result that is not terminal")
	rest, ending := stream.Read(f.T.Env.Settle(), nil)
	f.Expect(len(events(rest).data().where("type", "suggestions")) == len(rest), "an event other than suggestions follows the terminal one")
	f.Expect(ending == scripted.Closed, "the live stream is still open %s after its terminal event", f.T.Env.Settle())
}

func needsReviewIsTerminal(f *scripted.Flow) {
	run := fixture.EndedRun.Given(f.Recipe("needs_review"))
	ack := f.Call("runsCancel", ofRun(run), http.StatusAccepted).JSON
	f.Equal("the status of a cancel after the end", "needs_review", ack.Get("status"))
	f.Call("assistantPreempt", ofRun(run), http.StatusAccepted, http.StatusNotImplemented)
	hasStatus(f, run, "needs_review")
	f.Eventually("the run in the task list under status=needs_review", func() bool {
		return !listRow(f, run, object{"status": "needs_review"}).IsNil()
	})
	sessionIsFree(f, run)
}

func listRowAgrees(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	var row node
	f.Eventually("the run in the task list under status=completed", func() bool {
		row = listRow(f, run, object{"status": "completed"})
		return !row.IsNil()
	})
	f.Expect(run.Record.Get("source").IsNil() || row.Get("source").Is(nil, run.Record.Get("source").Text()), "the list row has another source than the record")
	// The two may be rounded or summed at different moments, but not be in different units.
	if cost := run.Record.Get("result", "stats", "costUsd").Float() * 1e6; cost >= 10 && !row.Get("costMicroUsd").IsNil() {
		f.Expect(math.Abs(math.Log10(row.Get("costMicroUsd").Float()/cost)) < 1, "costMicroUsd is %v for a run that cost %v micro-USD", row.Get("costMicroUsd").Float(), cost)
	}
	f.Expect(listRow(f, run, object{"status": "failed"}).IsNil(), "a completed run is listed under status=failed")
	upper := object{"jobId": strings.ToUpper(run.JobID)}
	warnUnless(f, listRow(f, run, upper).IsNil(), "the jobId filter ignores case")
}
