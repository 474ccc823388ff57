package agentworker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func sessionChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "session.summary/every-state", Uses: starts("quick", "long"), Run: rowFollowsTheRun,
			Rule: "A session's row follows its latest run through each status, keeps its first activity and moves its last."},
		{ID: "session.summary/suspended", Uses: starts("approval"), Run: rowOfASuspendedRun,
			Rule: "The row of a session whose run is suspended says so."},
		{ID: "session.summary/every-route", Uses: starts("quick"), Run: rowCountsEveryRoute,
			Rule: "Runs of all three routes continue a session and are counted in its row; a refused submit is not."},
		{ID: "run.session/context", Uses: starts("quick"), Run: contextHoldsTheHistory,
			Rule: "A session that was never compacted has in its messages each objective that its entries hold."},
		{ID: "session.delete/purges", Uses: starts("quick"), RunsAtOnce: 2, Run: deletePurgesOnlyItsOwn,
			Rule: "A delete takes the session's trace and entries too, and leaves its fork and the other sessions of its job."},
		{ID: "session.delete/checkpoints", Uses: starts("approval"), Run: deletePurgesCheckpoints,
			Rule: "A deleted session's checkpoints are gone: none is listed, and none can be decided."},
		{ID: "session.delete/failed-runs", Uses: starts("long"), Run: deletePurgesFailedRuns,
			Rule: "A delete that was refused for a running run works once it is cancelled, and takes the cancelled run."},
		{ID: "session.fork/busy", Uses: starts("quick", "long"), RunsAtOnce: 2, Run: forkIsNotLocked,
			Rule: "The fork of a busy session is free, and its source stays locked and does not change it."},
		{ID: "session.fork/long-history", Run: forkHasEveryEntry,
			Rule: "A fork, and a fork of that, has each entry of a long history."},
		{ID: "session.delete/pushed", Run: pushedSessionIsDeleted,
			Rule: "A session with no run is deleted like any other, and then is fresh; one that never existed is not reported as deleted."},
	}
}

func awaitRow(f *scripted.Flow, run fixture.Run, count int, status string) (row node) {
	f.Eventually(fmt.Sprintf("the session's row to have runCount %d and lastStatus %s", count, status), func() bool {
		row = sessionRow(f, run)
		return row.Get("runCount").Is(count) && row.Get("lastStatus").Is(status)
	})
	return row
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
	var run fixture.Run
	for _, mark := range marks {
		extra := object{"objective": mark + ": reply with the one word ok. Use no tool."}
		if run.SessionID != "" {
			extra["sessionId"] = run.SessionID
		}
		run = fixture.FinishedRun.Given(f, extra)
	}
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
	var reply *scripted.Reply
	f.Within(f.T.Env.Settle(), func() bool {
		reply = try(f, "sessionsDelete", ofSession(run))
		return reply.Status != http.StatusConflict
	})
	f.Equal("deleted", true, reply.Expect().JSON.Get("deleted"))
}

// forkOf gives a fork of the session, which is deleted afterwards.
func forkOf(f *scripted.Flow, of fixture.Run) fixture.Run {
	fork := fixture.RunOf(f.Call("sessionsFork", ofSession(of)).JSON)
	fixture.DeleteLater(f, fork.SessionID)
	return fork
}

func deletePurgesOnlyItsOwn(f *scripted.Flow) {
	run := fixture.FinishedRun.Given(f)
	sibling := fixture.FinishedRun.Given(f, object{"jobId": run.JobID})
	deleteSession(f, forkOf(f, run))
	f.Because("after its fork was deleted", func() { hasStatus(f, run, "completed") })
	deleteSession(f, run)
	f.Because("after another session of its job was deleted", func() {
		hasStatus(f, sibling, "completed")
		f.Eventually("the run in the task list", func() bool { return !listRow(f, sibling, nil).IsNil() })
	})
	for _, op := range []string{"traceTurns", "traceArtifacts", "runsCancel"} {
		f.Call(op, ofRun(run), http.StatusNotFound, http.StatusNotImplemented)
	}
	for _, op := range []string{"sessionSyncManifest", "sessionSyncEntries", "sessionsFork"} {
		f.Call(op, ofSession(run), http.StatusNotFound, http.StatusNotImplemented)
	}
}

func deletePurgesCheckpoints(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	if try(f, "sessionsDelete", ofSession(pending)).Status == http.StatusConflict {
		stillPending(f, pending)
		finish(f, pending)
		deleteSession(f, pending)
	}
	f.Eventually("the deleted session to leave the approvals, the inbox and the assistant's tasks", func() bool {
		return pendingRow(f, pending).IsNil() && inboxRow(f, pending).IsNil() && assistantRow(f, pending).IsNil()
	})
	f.Call("runsGet", ofRun(pending), http.StatusNotFound)
	stale := decide(f, pending, pending.Deny).Expect(http.StatusNotFound, http.StatusGone)
	warnUnless(f, stale.Status == http.StatusNotFound, "the checkpoint of a deleted session is still known")
}

func deletePurgesFailedRuns(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	f.Call("sessionsDelete", ofSession(run), http.StatusConflict)
	sessionIsHeld(f, run)
	cancelled(f, run)
	deleteSession(f, run)
	f.Call("runsGet", ofRun(run), http.StatusNotFound)
	f.Expect(listRow(f, run, nil).IsNil(), "the cancelled run of a deleted session is still listed")
}

func forkIsNotLocked(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f, inSession(fixture.FinishedRun.Given(f)))
	reply := try(f, "sessionsFork", allowing(ofSession(run), "409"))
	skipUnless(f, reply.Status != http.StatusConflict, "the worker does not fork a busy session")
	fork := fixture.RunOf(reply.Expect().JSON)
	fixture.DeleteLater(f, fork.SessionID)
	sessionIsHeld(f, run)
	before := f.Call("sessionsGet", ofSession(fork)).JSON.Get("messages")
	cancelled(f, run)
	fixture.FinishedRun.Given(f, inSession(run))
	f.Equal("the fork's messages after a run on its source", before, f.Call("sessionsGet", ofSession(fork)).JSON.Get("messages"))
	sessionIsFree(f, fork)
}

func forkHasEveryEntry(f *scripted.Flow) {
	var ids []string
	for i := range 130 {
		ids = append(ids, "e"+strconv.Itoa(i))
	}
	session, log := fixture.FreshSession.Given(f), logOf(ids...)
	f.SetUp(func() { commitPush(f, session, stagePush(f, session, ids, nil), log).Expect() })
	fork := fixture.Run{SessionID: session}
	for range 2 {
		fork = forkOf(f, fork)
		// A fork may give its entries new ids, and may add one of its own.
		pulled := list(pulledEntries(f, fork.SessionID)).texts("message.content")
		for i, entry := range log {
			f.Expect(slices.Contains(pulled, dig(node{Value: entry}, "message.content").Text()), "the fork lacks entry %d of %d", i+1, len(log))
		}
	}
}

func pushedSessionIsDeleted(f *scripted.Flow) {
	session := syncedSession(f, "a", "b")
	f.Equal("deleted", true, f.Call("sessionsDelete", inPath(session)).JSON.Get("deleted"))
	f.Equal("the relation to a deleted session", "fresh", planSync(f, session, "a").Get("relation"))
	f.Because("after the delete", func() { push(f, session, []string{"x"}, nil) })
	holdsEntries(f, session, "x")
	never := f.Call("sessionsDelete", inPath(newID()), http.StatusOK, http.StatusNotFound)
	f.Expect(!never.JSON.Get("deleted").Is(true), "a session that never existed is reported as deleted")
}
