package agentworker

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
)

// cornerChecks each try a rule after a rarer turn of events.
func cornerChecks() []scripted.Check {
	return slices.Concat(
		each(scripted.Check{ID: "policy.tighten-only/emptied", Uses: starts("quick"), Rule: "An allow list that may be emptied is then the tightest, and may not be filled again."},
			policyRules()[2:], emptiedListStaysEmpty),
		[]scripted.Check{
			{ID: "run.cancel/mid-run", Uses: starts("chatty"), Run: cancelIsFinal,
				Rule: "A run that is cancelled in the midst of its work has one ending, and keeps its status."},
			{ID: "run.detached/live-record", Uses: starts("long"), Run: droppedLiveRunEnds,
				Rule: "The run of a live stream that was dropped does not stay running in the task list."},
			{ID: "session.lock/resumed", Uses: starts("long"), Run: resumedRunHoldsLock,
				Rule: "A run that has been resumed still holds its session."},
			{ID: "session.lock/free-after-route", Uses: starts("quick", "over_budget"), Run: failedRouteFreesLock,
				Rule: "A synchronous task or a live stream that stops on its budget frees its session."},
			{ID: "session.delete/pushed", Run: pushedSessionIsDeleted,
				Rule: "A session with no run is deleted like any other, and then is fresh; one that never existed is not reported as deleted."},
			{ID: "inbox/later-run", Uses: starts("quick", "approval"), Run: gateNamesItsOwnRun,
				Rule: "The gate of a session's later run has that run's id and objective."},
			{ID: "idempotency.distinct/long-keys", Uses: starts("quick"), RunsAtOnce: 2, Run: longKeysDiffer,
				Rule: "Long keys that differ only at their ends make different runs."},
			{ID: "policy.cas/stamped", Uses: with(starts("quick"), "operator"), Run: revIsStamped,
				Rule: "The store stamps rev whatever a write says, and holds an operator to expectedRev too."},
			{ID: "sync.round-trip/records", Run: everyRecordRoundTrips,
				Rule: "Each file of each snapshot is pulled back, and the leaf of a chain is its last entry."},
			{ID: "owner.no-oracle/staged", Uses: with(starts("quick"), "stranger"), Run: stagedSessionLooksAbsent,
				Rule: "Another principal's session gets 404 before any conflict or refusal that would tell of it."},
			{ID: "workflows/fleet-stranger", Uses: with(starts("workflow", "quick"), "stranger"), Exclusive: "workflows", Run: workflowRowIsTheOwners,
				Rule: "A workflow's rows are not sent to another principal's fleet stream; if it is seen running, its owner's snapshot has one."},
		},
	)
}

func stagedSessionLooksAbsent(f *scripted.Flow) {
	f.Given("apart")
	session := syncedSession(f, "a", "b")
	f.Call("sessionsPutPolicy", withBody(inPath(session), object{"rules": object{"toolDeny": []any{"bash"}}}))
	staged := stagePush(f, session, []string{"a", "b", "c"}, nil).Expect()
	stranger := f.As("stranger")
	for _, ids := range [][]string{{"a", "b"}, {"a"}, {"a", "x"}} {
		stagePush(stranger, session, ids, nil).Expect(http.StatusNotFound)
	}
	stagePush(stranger, session, []string{"a", "b", "c"}, object{"snapshots": snapshotOf("a", hashOf(newID()))}).Expect(http.StatusNotFound)
	looksAbsent(f, "sessionsPutPolicy", "sessionId", node{Value: object{"sessionId": session}}, object{"rules": object{"toolDeny": []any{}}})
	refusesStranger(f, "sessionsDelete", inPath(session))
	f.Because("after the stranger's calls", func() { commitPush(f, session, staged, logOf("a", "b", "c")).Expect() })
}

func emptiedListStaysEmpty(f *scripted.Flow, rule policyRule) {
	policy := f.Given("ruled_session")
	// A worker that takes an empty list for no limit must refuse this as a loosening.
	if putRules(f, policy, object{rule.name: []string{}}, nil).Expect(http.StatusOK, http.StatusForbidden).Status == http.StatusOK {
		isRefusal(f, putRules(f, policy, object{rule.name: rule.looser[0]}, nil), http.StatusForbidden, "loosen_forbidden")
	}
}

func cancelIsFinal(f *scripted.Flow) {
	run := f.Recipe("chatty").Given("started_run")
	f.Call("runsCancel", ofRun(run))
	// The cancel may lose to the run's end. Whichever comes first must stand.
	ended := f.Given("at_rest", object{"run": run})
	retryUnless(f, ended.Get("status").Is(terminalStatuses...), "the run of recipes.chatty did not end")
	f.Within(briefly, func() bool {
		hasStatus(f, run, ended.Get("status").Text())
		return false
	})
	log := replayOf(f, run).stored()
	f.Expect(slices.IndexFunc(log, ofType("done", "failed")) == len(log)-1, "the log goes on after the run's ending, or has none")
}

func droppedLiveRunEnds(f *scripted.Flow) {
	f.Given("durable")
	job := newJob()
	stream := f.Recipe("long").Call("tasksStream", scripted.Args{Body: object{"jobId": job}})
	listedAs := func(status string) bool {
		return !list(f.Call("traceList", scripted.Args{Query: object{"jobId": job}}).JSON.Get("tasks")).find("status", status).IsNil()
	}
	running := func() bool { return listedAs("running") }
	listed := f.Within(f.T.Env.Settle(), func() bool {
		retryUnless(f, !listedAs("completed"), didNotKeepGoing)
		return running()
	})
	skipUnless(f, listed, "the worker does not list a run of tasksStream while it is going")
	stream.Close()
	f.Expect(f.Within(f.T.Env.RunTime(), func() bool { return !running() }), "the run is still running %s after its stream was dropped", f.T.Env.RunTime())
}

func resumedRunHoldsLock(f *scripted.Flow) {
	run := preempted(f)
	resumed(f, run, func(f *scripted.Flow) {
		if f.Within(briefly, func() bool { return statusOf(f, run) != "running" }) {
			skipIfItRecurs(f, "the run of recipes.long does not keep going once it is resumed")
		}
		second := try(f, "runsCreate", scripted.Args{Body: object{"sessionId": run.Get("sessionId")}})
		f.Equal("activeTaskId", run.Get("taskId"), second.Expect(http.StatusConflict).JSON.Get("activeTaskId"))
		f.Call("sessionsDelete", ofSession(run), http.StatusConflict)
	})
}

func failedRouteFreesLock(f *scripted.Flow) {
	earlier := f.Given("finished_run")
	submitWhenFree(f.Recipe("over_budget"), "tasksSubmit", earlier, nil).Expect()
	f.Because("after a synchronous task", func() {
		submitWhenFree(f.Recipe("over_budget"), "tasksStream", earlier, nil).Expect().Read(f.T.Env.RunTime(), nil)
	})
	f.Because("after a live stream", func() { sessionIsFree(f, earlier) })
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

func gateNamesItsOwnRun(f *scripted.Flow) {
	mark := newJob()
	earlier := f.Given("finished_run", object{"extra": object{"objective": mark + ": reply with the one word ok. Use no tool."}})
	run := f.Given("parked_run", inSession(earlier))
	f.Eventually("the suspended run in the inbox and among the approvals", func() bool { return !inboxRow(f, run).IsNil() && !pendingRow(f, run).IsNil() })
	f.Expect(pendingRow(f, run).Get("taskId").Is(nil, run.Get("taskId").Text()), "the approval names another run than the one that waits")
	f.Expect(!mentions(inboxRow(f, run).Get("objective"), mark), "the inbox row has the objective of the session's earlier run")
	f.Expect(assistantRow(f, earlier).IsNil(), "a run that has ended is among the assistant's tasks, with its session's gate")
	hasStatus(f, earlier, "completed")
}

func longKeysDiffer(f *scripted.Flow) {
	stem, job := newID()+strings.Repeat("k", 160), newJob()
	submit := func(end string) *scripted.Reply {
		return try(f, "tasksSubmit", scripted.Args{Header: object{"Idempotency-Key": stem + end}, Body: object{"jobId": job}})
	}
	first := submit("a")
	skipUnless(f, first.Status != http.StatusBadRequest, "the worker refuses a key of 197 characters")
	f.Expect(!submit("b").Expect().JSON.Get("taskId").Is(first.Expect().JSON.Get("taskId").Text()), "two keys gave one run")
}

func revIsStamped(f *scripted.Flow) {
	f = f.As("operator")
	policy := f.Given("ruled_session")
	isRefusal(f, putRules(f, policy, nil, policy.Get("first")), http.StatusConflict, "conflict")
	if reply := putRules(f, policy, object{"rev": 0}, nil).Expect(http.StatusOK, http.StatusBadRequest); reply.Status == http.StatusOK {
		f.Expect(reply.JSON.Get("rules", "rev").Float() > policy.Get("rev").Float(), "a rev in the written rules was stored")
	}
}

func everyRecordRoundTrips(f *scripted.Flow) {
	session := f.Given("fresh_session").Text()
	one, two := f.Given("stored_blob", object{"session": session}), f.Given("stored_blob", object{"session": session})
	files := []any{[]any{"z", one.Get("hash")}, []any{"a/b", two.Get("hash")}, []any{"copy", one.Get("hash")}}
	records := []object{
		{"rules": object{"toolDeny": []any{"bash"}, "rev": 1}},
		{"principal": "user:conform-elsewhere", "rules": object{"toolDeny": []any{"bash", "grep"}, "rev": 1}},
	}
	push(f, session, []string{"a", "b"}, object{"snapshots": []object{{"key": "a", "manifest": []any{}}, {"key": "b", "manifest": files}}, "policy": records})
	manifest := manifestOf(f, session)
	f.Equal("the number of files of a snapshot", len(files), len(list(list(manifest.Get("snapshots")).find("key", "b").Get("manifest"))))
	blobIsServed(f, session, "b", two.Get("bytes").Text())
	// A worker may keep one policy for a session, which the contract does not rule out.
	warnUnless(f, len(list(manifest.Get("policy"))) == len(records), "the manifest does not have each policy record that was pushed")
	f.Expect(manifest.Get("leafId").Is(nil, "b"), "leafId is not the last entry of a chain")
	push(f, session, []string{"a", "b", "c"}, nil)
	f.Expect(manifestOf(f, session).Get("leafId").Is(nil, "c"), "leafId did not move with a fast-forward")
}

func workflowRowIsTheOwners(f *scripted.Flow) {
	f.Given("apart")
	stranger := f.As("stranger")
	skipUnless(f, stranger.Given("fleet_view").Get("scoped").Is(true), "identities.stranger has the fleet-wide view")
	stream, _ := openFleet(stranger, scripted.Args{})
	var id string
	beside(f, runningWorkflowIsInSnapshot, func(f *scripted.Flow) { id = f.Given("workflow_run").Get("id").Text() })
	got, _ := stream.Read(briefly, func(e scripted.Event) bool { return mentions(e.Data, id) })
	f.Expect(!mentions(events(got).last().Data, id), "another principal's stream has the workflow")
}
