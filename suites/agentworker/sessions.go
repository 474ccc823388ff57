package agentworker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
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
		{ID: "paging/deleted-row", Uses: starts("quick"), RunsAtOnce: 3, Run: cursorOutlivesItsRow,
			Rule: "A cursor still leads on when the row that it was made from has been deleted."},
		{ID: "paging/full-last-page", Uses: starts("quick"), Run: fullLastPageHasNoCursor,
			Rule: "A page that is exactly full has no cursor, or one to an empty last page."},
		{ID: "owner.no-oracle/near-principal", Uses: with(starts("quick"), "stranger"), Run: principalIsOpaque,
			Rule: "A principal is opaque: any form is taken, and one that differs in case, prefix or length is someone else."},
		{ID: "auth.no-principal/run", Uses: starts("quick"), Run: runNeedsAPrincipal,
			Rule: "A run is not served to a call with no principal, or with an empty one."},
		{ID: "auth.bad-token/near-miss", Run: nearTokenIsRefused,
			Rule: "The whole of a token is compared: the right one with a character more, or its first character alone, gets 401."},
		{ID: "session.delete/pushed", Run: pushedSessionIsDeleted,
			Rule: "A session with no run is deleted like any other, and then is fresh; one that never existed is not reported as deleted."},
	}
}

func awaitRow(f *scripted.Flow, run node, count int, status string) (row node) {
	f.Eventually(fmt.Sprintf("the session's row to have runCount %d and lastStatus %s", count, status), func() bool {
		row = sessionRow(f, run)
		return row.Get("runCount").Is(count) && row.Get("lastStatus").Is(status)
	})
	return row
}

func rowFollowsTheRun(f *scripted.Flow) {
	earlier := f.Given("finished_run")
	before := awaitRow(f, earlier, 1, "completed")
	f.Equal("the row's owner", cmp.Or(f.Call("sessionsGet", ofSession(earlier)).JSON.Get("owner").Value, before.Get("owner").Value), before.Get("owner"))
	// Times may be in whole seconds, and then a move shows only after one has passed.
	tick := 5 * time.Millisecond
	if timeOf(before.Get("lastActivityAt")).Nanosecond() == 0 {
		tick = 1100 * time.Millisecond
	}
	f.Must(check.Pause(f.Context(), tick))
	run := f.Given("running_run", inSession(earlier))
	awaitRow(f, run, 2, "running")
	f.Given("cancelled", object{"run": run})
	after := awaitRow(f, run, 2, "failed")
	f.Equal("firstActivityAt after a second run", before.Get("firstActivityAt"), after.Get("firstActivityAt"))
	f.Expect(!after.Get("lastActivityAt").Is(before.Get("lastActivityAt").Text()), "lastActivityAt is the same after a second run")
}

func rowOfASuspendedRun(f *scripted.Flow) { awaitRow(f, f.Given("parked_run"), 1, "suspended") }

func rowCountsEveryRoute(f *scripted.Flow) {
	first := f.Given("finished_run")
	f.Call("runsCreate", scripted.Args{Body: object{"sessionId": first.Get("sessionId").Text(), "reasoningEffort": "extreme"}}, http.StatusBadRequest, http.StatusConflict)
	result := submitWhenFree(f, "tasksSubmit", first, nil).Expect().JSON
	got, _ := submitWhenFree(f, "tasksStream", first, nil).Expect().Read(f.T.Env.RunTime(), ofType("done", "failed", "suspended"))
	live := events(got).last().Data.Get("result")
	retryUnless(f, result.Get("status").Is("completed") && live.Get("status").Is("completed"), "a run of recipes.quick did not complete")
	f.Equal("the session of the live stream's run", first.Get("sessionId").Text(), live.Get("sessionId"))
	awaitRow(f, first, 3, "completed")
}

// contextHoldsTheHistory goes by the entries, since the contract gives neither them nor a message a form.
func contextHoldsTheHistory(f *scripted.Flow) {
	skipUnless(f, !f.Global("worker").Get("caps", "sessionSync").Is(false), "needs a worker with session sync on (capabilities.sessionSync)")
	marks := []string{newJob(), newJob()}
	var run node
	for _, mark := range marks {
		extra := merged(nil, object{"objective": mark + ": reply with the one word ok. Use no tool.", "sessionId": run.Get("sessionId").Value})
		run = f.Given("finished_run", object{"extra": extra})
	}
	entries := f.Given("pulled_entries", object{"session": run.Get("sessionId").Text()})
	marks = slices.DeleteFunc(marks, func(mark string) bool { return !mentions(entries, mark) })
	skipUnless(f, len(marks) > 0, "needs a worker whose entries hold the objectives of its runs")
	f.Eventually("the objectives of the session's runs in its messages", func() bool {
		session := f.Call("sessionsGet", ofSession(run)).JSON
		skipUnless(f, session.Get("floorEntryId").IsNil(), "the worker compacts a session of two short runs")
		return !slices.ContainsFunc(marks, func(mark string) bool { return !mentions(session.Get("messages"), mark) })
	})
}

func deleteSession(f *scripted.Flow, run node) {
	var reply *scripted.Reply
	f.Within(f.T.Env.Settle(), func() bool {
		reply = try(f, "sessionsDelete", ofSession(run))
		return reply.Status != http.StatusConflict
	})
	f.Equal("deleted", true, reply.Expect().JSON.Get("deleted"))
}

// forkOf gives a fork of the session, which is deleted afterwards.
func forkOf(f *scripted.Flow, of node) node {
	fork := f.Call("sessionsFork", ofSession(of)).JSON
	f.Do("delete_later", object{"sessionId": fork.Get("sessionId")})
	return fork
}

func deletePurgesOnlyItsOwn(f *scripted.Flow) {
	run := f.Given("finished_run")
	sibling := f.Given("finished_run", object{"extra": object{"jobId": run.Get("jobId").Text()}})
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
	pending := f.Given("bound_run")
	if try(f, "sessionsDelete", ofSession(pending)).Status == http.StatusConflict {
		stillPending(f, pending)
		finish(f, pending)
		deleteSession(f, pending)
	}
	f.Eventually("the deleted session to leave the approvals, the inbox and the assistant's tasks", func() bool {
		return pendingRow(f, pending).IsNil() && inboxRow(f, pending).IsNil() && assistantRow(f, pending).IsNil()
	})
	f.Call("runsGet", ofRun(pending), http.StatusNotFound)
	stale := decide(f, pending, pending.Get("deny")).Expect(http.StatusNotFound, http.StatusGone)
	warnUnless(f, stale.Status == http.StatusNotFound, "the checkpoint of a deleted session is still known")
}

func deletePurgesFailedRuns(f *scripted.Flow) {
	run := f.Given("running_run")
	f.Call("sessionsDelete", ofSession(run), http.StatusConflict)
	sessionIsHeld(f, run)
	f.Given("cancelled", object{"run": run})
	deleteSession(f, run)
	f.Call("runsGet", ofRun(run), http.StatusNotFound)
	f.Expect(listRow(f, run, nil).IsNil(), "the cancelled run of a deleted session is still listed")
}

func forkIsNotLocked(f *scripted.Flow) {
	run := f.Given("running_run", inSession(f.Given("finished_run")))
	reply := try(f, "sessionsFork", allowing(ofSession(run), "409"))
	skipUnless(f, reply.Status != http.StatusConflict, "the worker does not fork a busy session")
	fork := reply.Expect().JSON
	f.Do("delete_later", object{"sessionId": fork.Get("sessionId")})
	sessionIsHeld(f, run)
	before := f.Call("sessionsGet", ofSession(fork)).JSON.Get("messages")
	f.Given("cancelled", object{"run": run})
	f.Given("finished_run", inSession(run))
	f.Equal("the fork's messages after a run on its source", before, f.Call("sessionsGet", ofSession(fork)).JSON.Get("messages"))
	sessionIsFree(f, fork)
}

func forkHasEveryEntry(f *scripted.Flow) {
	var ids []string
	for i := range 130 {
		ids = append(ids, "e"+strconv.Itoa(i))
	}
	session, log := f.Given("fresh_session").Text(), logOf(ids...)
	f.SetUp(func() { commitPush(f, session, stagePush(f, session, ids, nil), log).Expect() })
	fork := node{Value: object{"sessionId": session}}
	for range 2 {
		fork = forkOf(f, fork)
		// A fork may give its entries new ids, and may add one of its own.
		pulled := list(f.Do("pulled_entries", object{"session": fork.Get("sessionId")})).texts("message.content")
		for i, entry := range log {
			f.Expect(slices.Contains(pulled, dig(node{Value: entry}, "message.content").Text()), "the fork lacks entry %d of %d", i+1, len(log))
		}
	}
}

// walkPages follows a list's cursor to its end, and gives the ids of its rows.
func walkPages(f *scripted.Flow, op, key, id string, query object) (ids []string) {
	pages, end := probe.FollowCursor(func(cursor any) any {
		if cursor != nil {
			query = merged(query, object{"cursor": cursor, "limit": 100})
		}
		page := f.Call(op, scripted.Args{Query: query}).JSON
		ids = append(ids, list(page.Get(key)).texts(id)...)
		return page.Get("nextCursor").Value
	})
	if end != probe.LastPage {
		f.Undecidedf("the list has no end in %d pages", pages)
	}
	return ids
}

func cursorOutlivesItsRow(f *scripted.Flow) {
	job := newJob()
	var runs nodes
	for range 3 {
		runs = append(runs, f.Given("finished_run", object{"extra": object{"jobId": job}}))
	}
	query := object{"jobId": job, "limit": 1}
	f.SetUp(func() {
		f.Eventually("three runs in the list", func() bool { return len(walkPages(f, "traceList", "tasks", "id", query)) == 3 })
	})
	tasks, sessions := f.Call("traceList", scripted.Args{Query: query}).JSON, f.Call("sessionsList", scripted.Args{Query: object{"limit": 1}}).JSON
	first := runs.find("taskId", list(tasks.Get("tasks")).texts("id")[0])
	f.SetUp(func() { deleteSession(f, first) })
	rest := walkPages(f, "traceList", "tasks", "id", merged(query, object{"cursor": tasks.Get("nextCursor")}))
	met := append(list(sessions.Get("sessions")).texts("sessionId"), walkPages(f, "sessionsList", "sessions", "sessionId", merged(nil, object{"cursor": sessions.Get("nextCursor")}))...)
	for _, run := range runs {
		kept := !run.Get("taskId").Is(first.Get("taskId").Text())
		f.Expect(!kept || slices.Contains(rest, run.Get("taskId").Text()), "the task list loses a row when the row before it is deleted")
		f.Expect(!kept || slices.Contains(met, run.Get("sessionId").Text()), "the session list loses a row when the row before it is deleted")
	}
}

func fullLastPageHasNoCursor(f *scripted.Flow) {
	run := f.Given("shared_run")
	var page node
	f.Eventually("the run in the task list", func() bool {
		page = f.Call("traceList", scripted.Args{Query: object{"jobId": run.Get("jobId").Text(), "limit": 1}}).JSON
		return len(list(page.Get("tasks"))) == 1
	})
	// A keyset may not know that a full page is the last. Then an empty one follows, which is.
	if !page.Get("nextCursor").IsNil() {
		page = f.Call("traceList", scripted.Args{Query: object{"jobId": run.Get("jobId").Text(), "limit": 1, "cursor": page.Get("nextCursor")}}).JSON
		f.Expect(len(list(page.Get("tasks"))) == 0 && !page.Has("nextCursor"), "the page after the last row has rows or a cursor")
	}
}

func asPrincipal(args scripted.Args, principal any) scripted.Args {
	args.Header = object{"x-agent-principal": principal}
	return args
}

// principalIsOpaque only reads under the other names, which may be someone's.
func principalIsOpaque(f *scripted.Flow) {
	f.Given("principal_by_header")
	f.Given("apart")
	run, me := f.Given("finished_run"), f.Me()
	unknown := "user:" + newJob()
	skipUnless(f, try(f, "runsGet", asPrincipal(ofRun(run), unknown)).Status == http.StatusNotFound, "the worker does not take its principal from the header alone")
	_, id, _ := strings.Cut(me, ":")
	for _, near := range []string{strings.ToUpper(me), strings.ToLower(me), me[:len(me)-1], me + "0", "anon:" + id, id, me + "%", newJob() + "/a b@c"} {
		if near == me || near == "" {
			continue
		}
		f.Because("as "+strconv.Quote(near), func() {
			f.Call("runsGet", asPrincipal(ofRun(run), near), http.StatusNotFound)
			f.Call("sessionsGet", asPrincipal(ofSession(run), near), http.StatusNotFound)
		})
	}
	if own := send(f, "memoryGet", scripted.Args{}); own.Status == http.StatusOK {
		for _, near := range []string{strings.ToUpper(me), me + "0"} {
			scope := f.Call("memoryGet", asPrincipal(scripted.Args{}, near)).JSON.Get("scope").Text()
			f.Expect(near == me || scope != own.JSON.Get("scope").Text(), "%s has the memory scope of %s", near, me)
		}
	}
}

func runNeedsAPrincipal(f *scripted.Flow) {
	f.Given("principal_by_header")
	run := f.Given("shared_run")
	for _, principal := range []any{nil, ""} {
		f.Call("runsGet", allowing(asPrincipal(ofRun(run), principal), "400"), http.StatusUnauthorized, http.StatusNotFound, http.StatusBadRequest)
	}
}

func nearTokenIsRefused(f *scripted.Flow) {
	caller, err := f.T.Caller(config.Owner)
	f.Must(err)
	right := caller.Header.Get("Authorization")
	skipUnless(f, len(right) > len("Bearer x") && !strings.Contains(right, "."), "needs identities.owner with a fixed, opaque bearer token")
	for _, near := range []string{right + "x", right[:len("Bearer x")]} {
		f.Call("modelsList", scripted.Args{Header: object{"Authorization": near}}, http.StatusUnauthorized)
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
