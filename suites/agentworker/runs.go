package agentworker

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"

	"github.com/conform/conform/internal/wire/identity"
)

// submitRoutes names the three ways to start a run.
func submitRoutes() []variant[string] {
	return []variant[string]{{"tasks", "tasksSubmit"}, {"runs", "runsCreate"}, {"stream", "tasksStream"}}
}

func runChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "run.terminal/needs-review", Uses: starts("needs_review"), Run: needsReviewIsTerminal,
			Rule: "needs_review is terminal: a cancel or a preempt changes nothing, the lists agree, and the session is free."},
		{ID: "run.terminal/list-row", Uses: starts("quick"), Run: listRowAgrees,
			Rule: "A run's list row has its source and its cost in micro-USD, and is found by its status."},
		{ID: "run.cancel/earlier-run", Uses: starts("quick", "long"), Run: lateStopsLeaveTheNextRun,
			Rule: "Cancelling or preempting a run that has ended does nothing to its session's next run, or to the lock."},
		{ID: "run.cancel/preempted", Uses: starts("long"), Run: cancelAroundPreempt,
			Rule: "A preempted run refuses a cancel with 409, and takes one once it has been resumed."},
		{ID: "run.cancel/refused", Uses: starts("approval"), Run: refusedCancelLeavesNoTrace,
			Rule: "A cancel that a suspended run refused does not end the run later."},
		{ID: "idempotency.distinct/refused-key", Uses: starts("quick", "long"), Run: refusedKeyNamesNoRun,
			Rule: "The key of a submit that a busy session refused never returns the run that held the session."},
		{ID: "idempotency.replay/no-trace", Uses: starts("quick"), Run: replayLeavesNoTrace,
			Rule: "A replay gives the same session, and adds nothing to it."},
		{ID: "submit.options/verify", Uses: starts("quick"), Run: verifyGivesVerification,
			Rule: "A result has a verification only behind the verify gate, and then on either route."},
		{ID: "submit.options/bypass", Uses: starts("approval"), Run: bypassStillAsks,
			Rule: "A permissionMode that loosens is not honoured: the gate still asks."},
		{ID: "submit.resume-at/keeps-history", Uses: starts("quick"), Run: rewindKeepsHistory,
			Rule: "resumeAt branches a session and destroys nothing; an anchor of another session is unknown."},
		{ID: "subagent.steer/addressing", Uses: starts("subagent", "long"), RunsAtOnce: 2, Run: subagentAddressing,
			Rule: "A subagent is reached by the id of the call that started it, and only through its own run."},
		{ID: "secrets/preview", Uses: starts("quick"), Run: previewsAreRedacted,
			Rule: "A preview is redacted before it is cut short, in both lists. What counts as a secret is the worker's choice."},
		{ID: "secrets/suspended-receipt", Uses: starts("approval"), Run: receiptHidesToken,
			Rule: "Neither the replayed receipt nor the record of a suspended run holds its resume token."},
	},
		each(scripted.Check{ID: "submit.options/unknown", Uses: starts("quick"),
			Rule: "An unknown scenario, model or member, an empty list and a ceiling above the worker's are accepted, and the run has its jobId and source.",
		}, submitRoutes(), unknownOptionsAreAccepted),
		each(scripted.Check{ID: "submit.exclusive/empty-object", Uses: starts("quick"),
			Rule: "The object form of suggestNextPrompts excludes verify and cascade even when it is empty.",
		}, submitRoutes()[:2], emptySuggestionsExclude),
		each(scripted.Check{ID: "submit.resume-at/refused", Uses: starts("quick"),
			Rule: "A submit with an unknown resumeAt is refused on each route, starts no run and leaves the session free.",
		}, submitRoutes(), unknownAnchorIsRefused),
		each(scripted.Check{ID: "budget.result-level/ceiling", Uses: starts("quick"),
			Rule: "A ceiling that is too low for any work is not an HTTP error.",
		}, submitRoutes(), lowCeilingIsNoRefusal),
		each(scripted.Check{ID: "session.lock/held-by",
			Rule: "The run of a synchronous task or of the live stream holds its session like any other.",
		}, []variant[heldRoute]{{"tasks", heldRoute{"tasksSubmit", "approval"}}, {"stream", heldRoute{"tasksStream", "long"}}}, blockingRunHoldsLock),
	)
}

func needsReviewIsTerminal(f *scripted.Flow) {
	run := f.Recipe("needs_review").Given("ended_run")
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
	run := f.Given("shared_run")
	var row node
	f.Eventually("the run in the task list under status=completed", func() bool {
		row = listRow(f, run, object{"status": "completed"})
		return !row.IsNil()
	})
	f.Expect(run.Get("record", "source").IsNil() || row.Get("source").Is(nil, run.Get("record", "source").Text()), "the list row has another source than the record")
	// The two may be rounded or summed at different moments, but not be in different units.
	if cost := run.Get("record", "result", "stats", "costUsd").Float() * 1e6; cost >= 10 && !row.Get("costMicroUsd").IsNil() {
		f.Expect(math.Abs(math.Log10(row.Get("costMicroUsd").Float()/cost)) < 1, "costMicroUsd is %v for a run that cost %v micro-USD", row.Get("costMicroUsd").Float(), cost)
	}
	f.Expect(listRow(f, run, object{"status": "failed"}).IsNil(), "a completed run is listed under status=failed")
	upper := object{"jobId": strings.ToUpper(run.Get("jobId").Text())}
	warnUnless(f, listRow(f, run, upper).IsNil(), "the jobId filter ignores case")
}

func lateStopsLeaveTheNextRun(f *scripted.Flow) {
	earlier := f.Given("finished_run")
	stopEarlier := func() {
		f.Call("runsCancel", ofRun(earlier), http.StatusAccepted)
		send(f, "assistantPreempt", ofRun(earlier))
	}
	stopEarlier()
	run := f.Recipe("long").Given("started_run", inSession(earlier))
	stopEarlier()
	keepsRunning(f, run)
	sessionIsHeld(f, run)
}

// preempted gives a long run that is suspended on a resource limit.
func preempted(f *scripted.Flow) node {
	run := f.Given("running_run")
	f.SetUp(func() {
		f.Call("assistantPreempt", ofRun(run))
		awaitPreempt(f, run)
	})
	return run
}

// resumed resumes a long run and then does more, since the reply to a resume may wait until the run stops.
func resumed(f *scripted.Flow, run node, then func(f *scripted.Flow)) {
	beside(f, func(f *scripted.Flow) {
		f.Call("assistantResume", ofRun(run))
	}, func(f *scripted.Flow) {
		f.Eventually("the run to go on after a resume", func() bool { return statusOf(f, run) != "suspended" })
		then(f)
	})
}

func cancelAroundPreempt(f *scripted.Flow) {
	run := preempted(f)
	f.Call("runsCancel", ofRun(run), http.StatusConflict)
	hasStatus(f, run, "suspended")
	resumed(f, run, func(f *scripted.Flow) {
		f.Expect(!recordOf(f, run).Get("errorCode").Is("cancelled"), "the cancel that was refused ended the run once it was resumed")
		// A worker may let a resumed run end at once.
		if ack := f.Call("runsCancel", ofRun(run)).JSON; ack.Get("status").Is("cancelling") {
			f.Expect(f.Within(stopTime(f), func() bool { return hasEnded(f, run) }), "the run goes on after its cancel")
		}
	})
}

func refusedCancelLeavesNoTrace(f *scripted.Flow) {
	pending := f.Given("suspended_run")
	f.Call("runsCancel", ofRun(pending), http.StatusConflict)
	send(f, "assistantPreempt", ofRun(pending))
	approve(f, pending)
	f.Expect(!f.Given("at_rest", object{"run": pending}).Get("errorCode").Is("cancelled"), "the run was cancelled once it was approved")
	f.Expect(!inboxRow(f, pending).Get("gateKind").Is("resource_limit"), "the run was preempted once it was approved")
}

func refusedKeyNamesNoRun(f *scripted.Flow) {
	holder := f.Given("running_run")
	again := scripted.Args{Header: object{"Idempotency-Key": newID()}, Body: object{"sessionId": holder.Get("sessionId").Text(), "jobId": newJob()}}
	f.Call("runsCreate", again, http.StatusConflict)
	f.Call("runsCreate", again, http.StatusConflict)
	f.Given("cancelled", object{"run": holder})
	retry := try(f, "runsCreate", again)
	f.Expect(retry.Status != http.StatusAccepted || !retry.JSON.Get("taskId").Is(holder.Get("taskId").Text()), "the key returns a run that it did not start")
}

func replayLeavesNoTrace(f *scripted.Flow) {
	f.Given("one_replica")
	f.Given("durable")
	keyed := scripted.Args{Header: object{"Idempotency-Key": newID()}, Body: object{"jobId": newJob()}}
	first := f.Call("tasksSubmit", keyed).JSON
	before := f.Call("sessionsGet", ofSession(first)).JSON
	again := f.Call("tasksSubmit", keyed).JSON
	for _, name := range []string{"taskId", "sessionId", "status", "result"} {
		f.Equal("the replay's "+name, first.Get(name), again.Get(name))
	}
	f.Equal("the number of messages after a replay", len(list(before.Get("messages"))), len(list(f.Call("sessionsGet", ofSession(first)).JSON.Get("messages"))))
}

func unknownOptionsAreAccepted(f *scripted.Flow, op string) {
	run := submitAndFinish(f, op, object{
		"scenario": "conform-unknown", "model": "conform-unknown", "conformUnknown": object{"nested": true}, "source": "conform-forged",
		"maxCostUsd": 1_000_000, "maxTokens": 1_000_000_000, "permissionMode": "default", "reasoningEffort": "low",
		"skills": []any{}, "mcpServers": []any{}, "images": []any{},
	})
	if f.Global("worker").Get("durable").Is(true) {
		f.Eventually("the run to be listed under its jobId", func() bool { return !listRow(f, run, nil).IsNil() })
		row := listRow(f, run, nil)
		f.Expect(!row.Get("source").Is("conform-forged"), "the source in the body was believed")
		// A row may give the scenario as it was asked for.
		f.Expect(row.Get("scenario").Is(nil, "default", "conform-unknown"), "an unknown scenario became %s, not default", f.T.Show(row.Get("scenario").Value))
	}
}

func emptySuggestionsExclude(f *scripted.Flow, op string) {
	for _, option := range []string{"verify", "cascade"} {
		f.Call(op, scripted.Args{Body: object{option: true, "suggestNextPrompts": object{}}}, http.StatusBadRequest)
	}
}

func lowCeilingIsNoRefusal(f *scripted.Flow, op string) {
	submitAndFinish(f, op, object{"maxCostUsd": 0.000001, "maxTokens": 1})
}

func verifyGivesVerification(f *scripted.Flow) {
	plain := f.Given("shared_run")
	f.Expect(plain.Get("record", "result", "verification").IsNil(), "a run with no verify has a verification")
	task := submitAndFinish(f, "tasksSubmit", object{"verify": true})
	run := submitAndFinish(f, "runsCreate", object{"verify": true})
	if task.Get("result", "status").Is("completed") && run.Get("result", "status").Is("completed") {
		f.Expect(!task.Get("result", "verification").IsNil() == !run.Get("result", "verification").IsNil(), "only one of /v1/tasks and /v1/runs gives a verification")
		warnUnless(f, !task.Get("result", "verification").IsNil(), "a result from behind the verify gate has no verification")
	}
}

func bypassStillAsks(f *scripted.Flow) {
	f.Given("suspended_run") // shows that the recipe asks
	for _, mode := range []string{"bypassPermissions", "acceptEdits"} {
		asksFirst(f, object{"permissionMode": mode}, "under permissionMode "+mode)
	}
}

// asksFirst starts a run of the approval recipe, which must stop at its gate.
func asksFirst(f *scripted.Flow, extra object, when string) {
	run := f.Recipe("approval").Given("started_run", object{"extra": extra})
	if f.Given("at_rest", object{"run": run}).Get("status").Is("suspended") {
		return
	}
	tool := f.T.Env.Config.Recipes["approval"].Tool
	ran := slices.ContainsFunc(replayOf(f, run).data().where("type", "tool_end"), func(event node) bool {
		return strings.EqualFold(event.Get("toolName").Text(), tool) && event.Get("isError").Is(false)
	})
	f.Expect(!ran, "%s the tool ran with no approval", when)
	f.Retryf("the run of recipes.approval did not suspend")
}

func unknownAnchorIsRefused(f *scripted.Flow, op string) {
	skipUnless(f, !f.Global("worker").Get("caps", "resumeAt").IsNil(), "the worker does not report capabilities.resumeAt")
	earlier := f.Given("finished_run")
	job := newJob()
	refusal := submitWhenFree(f, op, earlier, object{"resumeAt": newID(), "jobId": job})
	off := refusal.Status == http.StatusNotImplemented && f.Global("worker").Get("caps", "resumeAt").Is(false)
	f.Expect(refusal.Status/100 == 4 && refusal.Status != http.StatusConflict || off, "expected a 4xx for an unknown resumeAt, got %d", refusal.Status)
	f.Do("no_run_of_job", object{"jobId": job})
	sessionIsFree(f, earlier)
}

func rewindKeepsHistory(f *scripted.Flow) {
	skipUnless(f, !f.Global("worker").Get("caps", "resumeAt").Is(false), "needs a worker that can rewind (capabilities.resumeAt)")
	first := f.Given("finished_run")
	second := f.Given("finished_run", inSession(first))
	entries := list(f.Given("pulled_entries", object{"session": first.Get("sessionId").Text()}))
	// The contract names two anchors: a user message's entry, and the eventId of a text event.
	anchors := slices.Concat(entries.where("message.role", "user").texts("id"), entries.where("role", "user").texts("id"),
		replayOf(f, first).data().where("type", "text").having("eventId").texts("eventId"), entries.texts("id"))
	skipUnless(f, len(anchors) > 0, "needs a worker whose runs add entries to their session")
	var rewound *scripted.Reply
	var anchor string
	for _, anchor = range anchors[:min(len(anchors), 6)] {
		rewound = submitWhenFree(f, "tasksSubmit", first, object{"resumeAt": anchor})
		if rewound.Status/100 != 4 {
			break
		}
	}
	f.Expect(rewound.Status != http.StatusNotImplemented || !f.Global("worker").Get("caps", "resumeAt").Is(true), "resumeAt is reported as on, and gets 501")
	skipUnless(f, rewound.Status == http.StatusOK, "needs a worker that rewinds to an entry of a session's log, or to a text event")
	f.Equal("the session of the rewound run", first.Get("sessionId").Text(), rewound.JSON.Get("sessionId"))
	after := list(f.Do("pulled_entries", object{"session": first.Get("sessionId").Text()}))
	for _, entry := range entries {
		f.Expect(!after.find("id", entry.Get("id").Text()).IsNil(), "the entry %s is gone after a rewind", f.T.Show(entry.Get("id").Text()))
	}
	hasStatus(f, second, "completed")

	if !f.Global("worker").Get("caps", "resumeAt").Is(true) { // such a worker may ignore the member
		return
	}
	other := f.Given("finished_run")
	if !mentions(manifestOf(f, other.Get("sessionId").Text()), `"`+anchor+`"`) { // ids need be unique only within a session
		foreign := submitWhenFree(f, "tasksSubmit", other, object{"resumeAt": anchor})
		f.Expect(foreign.Status/100 == 4, "expected a 4xx for the anchor of another session, got %d", foreign.Status)
	}
}

// A heldRoute is a submit that waits for its run, with a recipe whose run can be ended afterwards: the live stream's
// by dropping it, and a synchronous task's by a denial, since only a run of /v1/runs need take a cancel.
type heldRoute struct{ op, recipe string }

func (h heldRoute) uses() scripted.Uses { return starts("quick", h.recipe) }

func blockingRunHoldsLock(f *scripted.Flow, route heldRoute) {
	earlier, job := f.Given("finished_run"), newJob()
	if route.recipe == "long" {
		reliesOn(f, node{Value: object{"jobId": job}})
	}
	beside(f, func(f *scripted.Flow) {
		submitWhenFree(f.Recipe(route.recipe), route.op, earlier, object{"jobId": job})
	}, func(f *scripted.Flow) {
		var row node
		f.Within(f.T.Env.RunTime(), func() bool {
			row = list(f.Call("traceList", scripted.Args{Query: object{"jobId": job}}).JSON.Get("tasks")).find("jobId", job)
			return !row.IsNil() && (route.recipe == "long" || !row.Get("status").Is("running"))
		})
		retryUnless(f, !row.Get("status").Is("completed"), "the run of recipes."+route.recipe+" ended at once")
		skipUnless(f, row.Get("status").Is("running", "suspended"), "the worker does not list a run of "+route.op+" that is going or waits at a gate")
		sessionIsHeld(f, node{Value: object{"taskId": row.Get("id").Value, "sessionId": earlier.Get("sessionId").Value}})
	})
}

func subagentAddressing(f *scripted.Flow) {
	run, other := f.Recipe("subagent").Given("running_run"), f.Given("running_run")
	f.Given("steered_subagent", object{"run": run})
	steer := func(run node, target string) *scripted.Reply {
		return try(f, "runsSteerSubagent", scripted.Args{Path: object{"taskId": run.Get("taskId").Text(), "target": target}, Body: object{"content": "Carry on."}})
	}
	targets := []string{f.T.Env.Config.Recipes["subagent"].Name}
	got, ending := f.Call("runsEvents", ofRun(run)).Read(briefly, func(e scripted.Event) bool { return !e.Data.Get("parentToolCallId").IsNil() })
	if ending == scripted.Met {
		targets = append(targets, events(got).last().Data.Get("parentToolCallId").Text())
	}
	for _, target := range targets {
		own := steer(run, target)
		f.Expect(own.Status == http.StatusOK, "expected 200 for the live subagent %s, got %d", f.T.Show(target), own.Status)
		f.Expect(own.JSON.Get("taskId").Is(nil, run.Get("taskId").Text()), "the acknowledgement names another run")
		f.Expect(steer(other, target).Status == http.StatusConflict, "the subagent %s was steered through a run that does not have it", f.T.Show(target))
	}
}

func previewsAreRedacted(f *scripted.Flow) {
	secret := "sk-" + identity.Unique() + identity.Unique()
	previews := func(padding int) (task, session string) {
		text := "Reply with the one word ok. Use no tool." + strings.Repeat(".", padding) + " " + secret
		run := f.Given("finished_run", object{"extra": object{"objective": text}})
		return listRow(f, run, nil).Get("objectivePreview").Text(), sessionRow(f, run).Get("objectivePreview").Text()
	}
	task, session := previews(0)
	leaks := func(preview string) bool { return strings.Contains(preview, secret[:12]) }
	redacts := func(preview string) bool {
		return strings.Contains(preview, "Use no tool. ") && !leaks(preview) && len(preview) < 70
	}
	skipUnless(f, task != "" || session != "", "the worker gives no preview of an objective")
	f.Expect(!leaks(task) || !redacts(session), "the task list shows a secret that the session list redacts")
	f.Expect(!leaks(session) || !redacts(task), "the session list shows a secret that the task list redacts")
	warnUnless(f, !leaks(task) && !leaks(session), "a preview shows what looks like an API key")
	if !leaks(task) && !leaks(session) {
		task, session = previews(64) // the cut at 120 characters falls inside the secret
		f.Expect(!leaks(task) && !leaks(session), "a preview shows the start of a secret: it was cut short before it was redacted")
	}
}

func receiptHidesToken(f *scripted.Flow) {
	f.Given("one_replica")
	skipUnless(f, !f.Global("worker").Get("caps", "approvals").Is(false), "needs a worker with approvals on (capabilities.approvals)")
	keyed := scripted.Args{Header: object{"Idempotency-Key": newID()}, Body: object{"jobId": newJob()}}
	run := f.Recipe("approval").Call("runsCreate", keyed).JSON
	retryUnless(f, f.Given("at_rest", object{"run": run}).Get("status").Is("suspended"), "the run of recipes.approval did not suspend")
	var token string
	f.Eventually("the suspended run in the inbox", func() bool {
		token = inboxRow(f, run).Get("token").Text()
		return token != ""
	})
	skipUnless(f, len(token) >= 16 && !mentions(run, token), "the resume token is short, or is one of the run's ids")
	f.Expect(!mentions(f.Recipe("approval").Call("runsCreate", keyed).JSON, token), "the replayed receipt holds the resume token")
	f.Expect(!mentions(recordOf(f, run), token), "the run's record holds the resume token")
}
