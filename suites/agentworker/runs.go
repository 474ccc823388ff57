package agentworker

import (
	"math"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func runChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "run.terminal/needs-review", Uses: starts("needs_review"), Run: needsReviewIsTerminal,
			Rule: "needs_review is terminal: a cancel or a preempt changes nothing, the lists agree, and the session is free."},
		{ID: "run.terminal/list-row", Uses: starts("quick"), Run: listRowAgrees,
			Rule: "A run's list row has its source and its cost in micro-USD, and is found by its status."},
		{ID: "subagent.steer/addressing", Uses: starts("subagent", "long"), RunsAtOnce: 2, Run: subagentAddressing,
			Rule: "A subagent is reached by the id of the call that started it, and only through its own run."},
	}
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

func subagentAddressing(f *scripted.Flow) {
	run, other := fixture.RunningRun.Given(f.Recipe("subagent")), fixture.RunningRun.Given(f)
	steerSubagent(f, run)
	steer := func(run fixture.Run, target string) *scripted.Reply {
		return try(f, "runsSteerSubagent", scripted.Args{Path: object{"taskId": run.TaskID, "target": target}, Body: object{"content": "Carry on."}})
	}
	targets := []string{f.T.Env.Config.Recipes["subagent"].Name}
	got, ending := f.Call("runsEvents", ofRun(run)).Read(briefly, func(e scripted.Event) bool { return !e.Data.Get("parentToolCallId").IsNil() })
	if ending == scripted.Met {
		targets = append(targets, events(got).last().Data.Get("parentToolCallId").Text())
	}
	for _, target := range targets {
		own := steer(run, target)
		f.Expect(own.Status == http.StatusOK, "expected 200 for the live subagent %s, got %d", f.T.Show(target), own.Status)
		f.Expect(own.JSON.Get("taskId").Is(nil, run.TaskID), "the acknowledgement names another run")
		f.Expect(steer(other, target).Status == http.StatusConflict, "the subagent %s was steered through a run that does not have it", f.T.Show(target))
	}
}
