package agentworker

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func terminalChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "run.terminal/task", Uses: submits("quick"), Run: taskResultIsFinal,
			Rule: "A synchronous task's result is final, and its list row agrees."},
		{ID: "run.terminal/live-stream", Uses: submits("quick"), Run: liveStreamEndsOnce,
			Rule: "The live stream ends after one terminal event."},
		{ID: "run.terminal/needs-review", Uses: starts("needs_review"), Run: needsReviewIsTerminal,
			Rule: "needs_review is terminal: a cancel or a preempt changes nothing, the lists agree, and the session is free."},
		{ID: "run.terminal/list-row", Uses: starts("quick"), Run: listRowAgrees,
			Rule: "A run's list row has its source and its cost in micro-USD, and is found by its status."},
	},
		each(scripted.Check{ID: "run.terminal", Rule: "Once a run ends, its terminal event, record and list row agree, and nothing changes its status."},
			[]variant[recipe]{{"completed", "quick"}, {"over-budget", "over_budget"}, {"cancelled", "long"}}, endIsFinal),
		each(scripted.Check{ID: "run.terminal/no-success", Rule: "A run that did not complete has no suggestions, and no event that says it completed."},
			endings()[:3], failureShowsNoSuccess),
	)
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
	last := readUntil(f, stream, f.T.Env.RunTime(), stops, "the live stream has no terminal event").last().Data
	retryUnless(f, !last.Get("type").Is("suspended"), "the run of recipes.quick did not end")
	f.Expect(last.Get("type").Is("failed") || last.Get("result", "status").Is(terminalStatuses...), "the done event has a result that is not terminal")
	rest, ending := stream.Read(f.T.Env.Settle(), nil)
	f.Expect(len(events(rest).data().where("type", "suggestions")) == len(rest), "an event other than suggestions follows the terminal one")
	f.Expect(ending == scripted.Closed, "the live stream is still open %s after its terminal event", f.T.Env.Settle())
}

func needsReviewIsTerminal(f *scripted.Flow) {
	run := fixture.EndedRun.Given(f.Recipe("needs_review"))
	cancelAnswers(f, run, "needs_review")
	f.Call("assistantPreempt", ofRun(run), http.StatusAccepted, http.StatusNotImplemented)
	hasStatus(f, run, "needs_review")
	taskListAgrees(f, run)
	sessionIsFree(f, run)
}

func listRowAgrees(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	_, row := taskListAgrees(f, run)
	// The two may be rounded or summed at different moments, but not be in different units.
	if cost := run.Record.Get("result", "stats", "costUsd").Float() * 1e6; cost >= 10 && !row.Get("costMicroUsd").IsNil() {
		f.Expect(math.Abs(math.Log10(row.Get("costMicroUsd").Float()/cost)) < 1, "costMicroUsd is %v for a run that cost %v micro-USD", row.Get("costMicroUsd").Float(), cost)
	}
	upper := object{"jobId": strings.ToUpper(run.JobID)}
	warnUnless(f, listRow(f, run, upper).IsNil(), "the jobId filter ignores case")
}

// An ending takes a run of a recipe to its end. It calls rest wherever the run is at rest on the way.
type ending struct {
	recipe
	reach func(f *scripted.Flow, run fixture.Run, rest func())
}

func endings() []variant[ending] {
	byItself := func(f *scripted.Flow, run fixture.Run, _ func()) { atRest(f, run) }
	return []variant[ending]{
		{"over-budget", ending{"over_budget", byItself}},
		{"needs-review", ending{"needs_review", byItself}},
		{"cancelled", ending{"long", func(f *scripted.Flow, run fixture.Run, _ func()) {
			awaitTurn(f, run)
			stillGoing(f, run)
			cancelled(f, run)
		}}},
		{"preempted", ending{"long", func(f *scripted.Flow, run fixture.Run, rest func()) {
			awaitTurn(f, run)
			preempt(f, run)
			rest()
			f.SetUp(func() { resumed(f, run, func(f *scripted.Flow) { preempt(f, run) }) })
			rest()
		}}},
		{"denied", ending{"approval", func(f *scripted.Flow, run fixture.Run, rest func()) {
			fixture.RequireApprovals(f)
			retryUnless(f, atRest(f, run).Get("status").Is("suspended"), "the run of recipes.approval did not suspend")
			rest()
			f.Given("release", object{"run": run.JSON()})
			atRest(f, run)
		}}},
		{"resumed", ending{"resource_limit", func(f *scripted.Flow, run fixture.Run, rest func()) {
			retryUnless(f, atRest(f, run).Get("status").Is("suspended"), "the run of recipes.resource_limit did not suspend")
			rest()
			f.SetUp(func() { resumed(f, run, func(f *scripted.Flow) { atRest(f, run) }) })
		}}},
	}
}

// awaitTurn gives a long run a moment to spend something.
func awaitTurn(f *scripted.Flow, run fixture.Run) {
	stream := f.Call("runsEvents", ofRun(run))
	defer stream.Close()
	stream.Read(f.T.Env.Settle(), ofType("turn_end"))
}

func failureShowsNoSuccess(f *scripted.Flow, e ending) {
	run := fixture.StartedRun.Given(f.Recipe(string(e.recipe)), object{"suggestNextPrompts": true})
	e.reach(f, run, func() {})
	status := finish(f, run).Get("status")
	if status.Is("completed") {
		skipIfItRecurs(f, "the run of recipes."+string(e.recipe)+" completed")
	}
	log := replayOf(f, run)
	f.Expect(!hasSuggestions(log), "a run that is %s has suggestions", status.Text())
	f.Expect(log.data().where("type", "done").find("result.status", "completed").IsNil(), "a run that is %s has a done event that says completed", status.Text())
}
