package agentworker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func sessionChecks() []scripted.Check {
	return append([]scripted.Check{
		{ID: "session.summary/runs", Uses: starts("quick"), Run: rowCountsItsRuns,
			Rule: "A session's row counts its runs, has the last one's status, and has ISO times."},
		{ID: "session.summary/latest", Uses: starts("quick", "over_budget"), Run: rowHasTheLatestRun,
			Rule: "A session's row has the status and the objective of its latest run."},
		{ID: "session.summary/no-run", Uses: given("synced_session"), Run: rowWithNoRun,
			Rule: "A session with no run has a null preview."},
		{ID: "session.summary/every-state", Uses: starts("quick", "long"), Run: rowFollowsTheRun,
			Rule: "A session's row follows its latest run through each status, keeps its first activity and moves its last."},
		{ID: "session.summary/suspended", Uses: starts("approval"), Run: rowOfASuspendedRun,
			Rule: "The row of a session whose run is suspended says so."},
		{ID: "session.summary/every-route", Uses: starts("quick"), Run: rowCountsEveryRoute,
			Rule: "Runs of all three routes continue a session and are counted in its row; a refused submit is not."},
		{ID: "run.session/context", Uses: starts("quick"), Run: contextHoldsTheHistory,
			Rule: "A session that was never compacted has in its messages each objective that its entries hold."},
	}, eachRoute(scripted.Check{ID: "run.session", Uses: submits("quick"), Rule: "A submit continues the session that it names, and gets a new one if it names none."},
		submitRoutes()[:2], submitContinuesItsSession)...)
}

func submitContinuesItsSession(f *scripted.Flow, op string) {
	first := fixture.RunOf(f.Call("tasksSubmit", scripted.Args{}).JSON)
	f.Expect(!f.Call("tasksSubmit", scripted.Args{}).JSON.Get("sessionId").Is(first.SessionID), "two submits that name no session got the same one")
	next := fixture.RunOf(submitWhenFree(f, op, first, nil).Expect().JSON)
	f.Expect(next.SessionID == first.SessionID && next.TaskID != first.TaskID, "the next run is not a new one in the same session")
}

func awaitRow(f *scripted.Flow, run fixture.Run, count int, status string) (row node) {
	f.Eventually(fmt.Sprintf("the session's row to have runCount %d and lastStatus %s", count, status), func() bool {
		row = sessionRow(f, run)
		return row.Get("runCount").Is(count) && row.Get("lastStatus").Is(status)
	})
	return row
}

func rowCountsItsRuns(f *scripted.Flow) {
	run := fixture.FinishedRun.Given(f, inSession(fixture.FinishedRun.Given(f)))
	row, session := awaitRow(f, run, 2, "completed"), f.Call("sessionsGet", ofSession(run)).JSON
	f.Equal("the sessionId", run.SessionID, session.Get("sessionId"))
	for _, at := range []node{row.Get("firstActivityAt"), row.Get("lastActivityAt"), session.Get("createdAt")} {
		f.Expect(expression.IsISOTime(at.Text()), "the time %s is not in ISO form", f.T.Show(at.Value))
	}
}

func rowHasTheLatestRun(f *scripted.Flow) {
	earlier := fixture.EndedRun.Given(f.Recipe("over_budget"))
	before := sessionRow(f, earlier).Get("objectivePreview")
	fixture.FinishedRun.Do(f, object{"sessionId": earlier.SessionID, "objective": "Second turn: reply with the one word ok. Use no tool."})
	f.Eventually("the session's row to have the status and the objective of its second run", func() bool {
		row := sessionRow(f, earlier)
		return row.Get("lastStatus").Is("completed") && (before.IsNil() || !row.Get("objectivePreview").Is(before.Value))
	})
}

func rowWithNoRun(f *scripted.Flow) {
	row := sessionRow(f, fixture.Run{SessionID: syncedSession(f, "a")})
	skipUnless(f, !row.IsNil(), "this worker lists a session only once it has a run")
	f.Equal("runCount and objectivePreview", []any{0, nil}, []node{row.Get("runCount"), row.Get("objectivePreview")})
}

func rowFollowsTheRun(f *scripted.Flow) {
	earlier := fixture.FinishedRun.Given(f)
	before := awaitRow(f, earlier, 1, "completed")
	f.Equal("the row's owner", cmp.Or(f.Call("sessionsGet", ofSession(earlier)).JSON.Get("owner").Value, before.Get("owner").Value), before.Get("owner"))
	// Times may be in whole seconds, and then a move shows only after one has passed.
	tick := 5 * time.Millisecond
	if timeOf(before.Get("lastActivityAt")).Nanosecond() == 0 {
		tick = 1100 * time.Millisecond
	}
	f.Must(check.Pause(f.Context(), tick))
	run := fixture.RunningRun.Given(f, inSession(earlier))
	awaitRow(f, run, 2, "running")
	cancelled(f, run)
	after := awaitRow(f, run, 2, "failed")
	f.Equal("firstActivityAt after a second run", before.Get("firstActivityAt"), after.Get("firstActivityAt"))
	f.Expect(!after.Get("lastActivityAt").Is(before.Get("lastActivityAt").Text()), "lastActivityAt is the same after a second run")
}

func rowOfASuspendedRun(f *scripted.Flow) { awaitRow(f, fixture.ParkedRun.Given(f), 1, "suspended") }

func rowCountsEveryRoute(f *scripted.Flow) {
	first := fixture.FinishedRun.Given(f)
	f.Call("runsCreate", scripted.Args{Body: object{"sessionId": first.SessionID, "reasoningEffort": "extreme"}}, http.StatusBadRequest, http.StatusConflict)
	result := submitWhenFree(f, "tasksSubmit", first, nil).Expect().JSON
	got, _ := submitWhenFree(f, "tasksStream", first, nil).Expect().Read(f.T.Env.RunTime(), stops)
	live := events(got).last().Data.Get("result")
	retryUnless(f, result.Get("status").Is("completed") && live.Get("status").Is("completed"), "a run of recipes.quick did not complete")
	f.Equal("the session of the live stream's run", first.SessionID, live.Get("sessionId"))
	awaitRow(f, first, 3, "completed")
}

// contextHoldsTheHistory goes by the entries, since the contract gives neither them nor a message a form.
func contextHoldsTheHistory(f *scripted.Flow) {
	skipUnless(f, !fixture.Capability(f, "sessionSync").Is(false), "needs a worker with session sync on (capabilities.sessionSync)")
	marks := []string{fixture.NewJobID(), fixture.NewJobID()}
	run := fixture.FinishedRun.Given(f, markedObjective(marks[0]))
	run = fixture.FinishedRun.Given(f, merged(markedObjective(marks[1]), inSession(run)))
	entries := pulledEntries(f, run.SessionID)
	marks = slices.DeleteFunc(marks, func(mark string) bool { return !mentions(entries, mark) })
	skipUnless(f, len(marks) > 0, "needs a worker whose entries hold the objectives of its runs")
	f.Eventually("the objectives of the session's runs in its messages", func() bool {
		session := f.Call("sessionsGet", ofSession(run)).JSON
		skipUnless(f, session.Get("floorEntryId").IsNil(), "the worker compacts a session of two short runs")
		return !slices.ContainsFunc(marks, func(mark string) bool { return !mentions(session.Get("messages"), mark) })
	})
}

func deleteSession(f *scripted.Flow, run fixture.Run) {
	reply := untilFree(f, f.T.Env.Settle(), func() *scripted.Reply { return try(f, "sessionsDelete", ofSession(run)) })
	f.Equal("deleted", true, reply.Expect().JSON.Get("deleted"))
}

// forkOf gives a fork of the session, which is deleted afterwards.
func forkOf(f *scripted.Flow, of fixture.Run) fixture.Run {
	fork := fixture.RunOf(f.Call("sessionsFork", ofSession(of)).JSON)
	fixture.DeleteLater(f, fork.SessionID)
	return fork
}
