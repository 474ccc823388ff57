package agentworker

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
)

func gateChecks() []scripted.Check {
	mismatch := "A decision bound to another call or other arguments is refused, and the approval stays pending."
	exempting := scripted.Uses{Recipes: []string{"quick", "approval"}, Operations: []string{"runsCreate"}, Hooks: []string{"grant_exemption:sessionId,toolName"}}
	return slices.Concat(
		each(scripted.Check{ID: "approval.binding-mismatch", Rule: mismatch}, []variant[boundField]{
			{"call-id", boundField{"approval", "boundCallId"}}, {"input-hash", boundField{"approval", "boundInputHash"}},
			{"question-call-id", boundField{"question", "boundCallId"}}, {"question-input-hash", boundField{"question", "boundInputHash"}},
			{"irreversible-call-id", boundField{"irreversible", "boundCallId"}}, {"irreversible-input-hash", boundField{"irreversible", "boundInputHash"}},
		}, wrongBindingIsRefused),
		each(scripted.Check{ID: "approval.once", Rule: "Of several decisions sent at once, exactly one gets 200 and takes effect; the rest get 409 or 410."},
			recipes("approval", "question"), oneDecisionWins),
		each(scripted.Check{ID: "approval.flow/views", Rule: "The approval's row, the inbox, the assistant's tasks, the stream and the trace describe one gate."},
			recipes("approval", "question", "irreversible"), gateViewsAgree),
		each(scripted.Check{ID: "inbox/passed", Rule: "A run that has passed its gate no longer waits at it in the inbox or among the assistant's tasks."},
			recipes("approval", "question"), passedGateIsGone),
		[]scripted.Check{
			{ID: "approval.binding-mismatch/verbatim", Uses: starts("approval"), Run: bindingIsComparedVerbatim,
				Rule: "A binding is opaque: in another case, cut short or padded it is wrong, on a denial too."},
			{ID: "approval.binding-mismatch/other-session", Uses: starts("approval"), RunsAtOnce: 2, Run: bindingOfAnotherSession,
				Rule: "The binding of another session's approval decides neither, and deciding one leaves the other."},
			{ID: "approval.stale/later-run", Uses: starts("approval", "quick"), Run: staleAfterALaterRun,
				Rule: "A checkpoint that was decided is still stale once its session has had another run."},
			{ID: "approval.stale/expired-run", Uses: scripted.Uses{Fixtures: []string{"bound_run"}, Hooks: []string{"expire_approval:sessionId"}}, Run: expiryIsNoApproval,
				Rule: "A checkpoint that expired leaves the inbox, is stale to a denial too, and stays so."},
			{ID: "approval.flow/live-stream", Uses: starts("approval", "quick"), Run: liveRunCheckpoints,
				Rule: "A run that suspends on the live stream is pending like any other."},
			{ID: "approval.flow/no-gate", Uses: starts("quick"), Run: nothingToDecide,
				Rule: "A decision for a session that never had a checkpoint is refused."},
			{ID: "approval.operator/inbox", Uses: with(starts("approval"), "operator", "stranger"), RunsAtOnce: 2, Run: operatorInboxIsOneOwners,
				Rule: "An operator's ?owner= shows that one owner's inbox, and no other."},
			{ID: "inbox/running", Uses: starts("long"), Run: runningTaskNeedsNoAttention,
				Rule: "A running run is among the assistant's tasks with no gate; preempted, it has a resource_limit gate in every view."},
			{ID: "gate.preempt/again", Uses: starts("long"), Run: preemptAgain,
				Rule: "A run that was preempted and resumed can be preempted again, and its log keeps both pauses in order."},
			{ID: "gate.kind/after-refusal", Uses: starts("plan_review"), Run: planSurvivesRefusals,
				Rule: "A plan review can still be resolved after every call that its gate refuses."},
			{ID: "exemptions/regrant", Uses: exempting, Run: regrantKeepsItsTime,
				Rule: "Granting again keeps one row with its first time, and a grant leaves the policy alone."},
			{ID: "exemptions/asks-again", Uses: exempting, RunsAtOnce: 2, Run: revokedToolAsksAgain,
				Rule: "A tool asks in a session that has no exemption for it, or whose exemption was revoked, whatever other sessions have."},
			{ID: "inbox/later-run", Uses: starts("quick", "approval"), Run: gateNamesItsOwnRun,
				Rule: "The gate of a session's later run has that run's id and objective."},
			{ID: "respond/question-shapes", Run: malformedAnswers("questionRespond",
				object{}, object{"answers": "yes"}, object{"answers": []any{object{"selected": []any{"a"}}}},
				object{"answers": []any{object{"header": "h", "selected": "a"}}}, object{"answers": []any{object{"header": "h", "selected": []any{7}}}},
				object{"answers": []any{object{"header": "h", "selected": []any{"a"}, "note": 7}}}),
				Rule: "Each way in which the answer to a live question can be malformed gets 400."},
			{ID: "respond/elicitation-shapes", Run: malformedAnswers("elicitationRespond",
				object{}, object{"action": "accept", "content": "yes"}, object{"action": "accept", "content": object{"name": object{"nested": true}}}),
				Rule: "An elicitation's answer with no action, or with content that is no flat object, gets 400."},
		},
	)
}

type boundField struct{ recipe, name string }

func (b boundField) uses() scripted.Uses { return starts(b.recipe) }

func isMismatch(f *scripted.Flow, reply *scripted.Reply, fields ...any) {
	reply.Expect(http.StatusConflict)
	f.Equal("errorCode", "approval_binding_mismatch", reply.JSON.Get("errorCode"))
	f.Expect(reply.JSON.Get("field").Is(fields...), "expected field to be %s, got %s", fields[0], f.T.Show(reply.JSON.Get("field").Value))
}

func wrongBindingIsRefused(f *scripted.Flow, field boundField) {
	pending := f.Recipe(field.recipe).Given("suspended_run")
	skipUnless(f, !pending.Get(field.name).IsNil(), "the approval's row has no "+field.name)
	wrong := object{field.name: hashOf(pending.Get(field.name).Text())}
	approval := merged(pending.Get("approve"), wrong)
	refused := func(body object, alsoLegal check.Statuses, fields ...any) {
		if reply := decide(f, pending, body); !alsoLegal.Has(reply.Status) {
			isMismatch(f, reply, fields...)
		}
		stillPending(f, pending)
	}
	refused(approval, nil, field.name)
	refused(merged(pending.Get("deny"), wrong), nil, field.name)
	// An edit or half a binding may get 400, and a missing token any 4xx, as a wrong one may.
	refused(merged(approval, object{"updatedInput": merged(pending.Get("row", "input"), nil)}), check.Statuses{"400"}, field.name)
	refused(merged(approval, object{"checkpointToken": nil}), check.Statuses{"4XX"}, field.name)
	half := merged(merged(approval, object{"boundCallId": nil, "boundInputHash": nil}), wrong)
	refused(half, check.Statuses{"400"}, field.name, "boundCallId", "boundInputHash") // the absent half is wrong too
	f.Because("the right binding no longer works", func() { approve(f, pending) })
}

func bindingIsComparedVerbatim(f *scripted.Flow) {
	pending := f.Given("bound_run")
	for _, name := range []string{"boundCallId", "boundInputHash"} {
		right := pending.Get(name).Text()
		for _, near := range []string{strings.ToUpper(right), strings.ToLower(right), right[:len(right)/2], right + "0", " " + right} {
			if right != "" && near != "" && near != right {
				reply := decide(f, pending, merged(pending.Get("deny"), object{name: near}))
				if reply.Status != http.StatusBadRequest {
					isMismatch(f, reply, name)
				}
			}
		}
	}
	if token := pending.Get("row", "checkpointToken").Text(); token != "" {
		for _, body := range []object{merged(pending.Get("deny"), object{"checkpointToken": token + "0"}), {"decision": "deny", "checkpointToken": newID()}} {
			f.Expect(decide(f, pending, body).Status/100 == 4, "a denial with a wrong checkpointToken was not refused")
		}
	}
	stillPending(f, pending)
}

func bindingOfAnotherSession(f *scripted.Flow) {
	a, b := f.Given("bound_run"), f.Given("bound_run")
	skipUnless(f, !a.Get("deny").Is(b.Get("deny").Value), "both checkpoints have one binding")
	f.Expect(decide(f, a, b.Get("deny")).Status/100 == 4, "the binding of another session's approval was not refused")
	stillPending(f, a)
	stillPending(f, b)
	f.Call("approvalsDecide", withBody(ofSession(a), a.Get("deny")))
	f.Do("decided", object{"pending": a})
	stillPending(f, b)
}

func oneDecisionWins(f *scripted.Flow, r recipe) {
	pending := f.Recipe(string(r)).Given("bound_run")
	statuses := make([]int, 8)
	f.Together(len(statuses), func(f *scripted.Flow, i int) {
		decision := f.Request("approvalsDecide", withBody(ofSession(pending), pending.Get([]string{"approve", "deny"}[i%2])))
		decision.Racing = true
		statuses[i] = f.Send(decision).Expect(http.StatusOK, http.StatusConflict, http.StatusGone).Status
	})
	winners := len(slices.DeleteFunc(statuses, func(status int) bool { return status != http.StatusOK }))
	f.Expect(winners == 1, "expected exactly one of 8 decisions sent at once to get 200, but %d did", winners)
	f.Do("decided", object{"pending": pending})
}

func gateViewsAgree(f *scripted.Flow, r recipe) {
	pending := f.Recipe(string(r)).Given("suspended_run")
	row := pending.Get("row")
	var inbox, task node
	// A task may leave its gate out, but a null one says that it has none.
	f.Eventually("the suspended run in the inbox, and among the assistant's tasks with a gate that is not null", func() bool {
		inbox, task = inboxRow(f, pending), assistantRow(f, pending)
		return !inbox.IsNil() && task.Get("status").Is("suspended") && (!task.Has("gate") || !task.Get("gate").IsNil())
	})
	agree := func(what string, a, b node) {
		f.Expect(a.IsNil() || b.IsNil() || a.Is(b.Value), "%s is %s in one view of the gate, and %s in another", what, f.T.Show(a.Value), f.T.Show(b.Value))
	}
	log := untilSuspended(f, pending)
	gate := log.last().Data.Get("gate")
	agree("scope", row.Get("scope"), inbox.Get("scope"))
	agree("scope", row.Get("scope"), f.Call("sessionsGet", ofSession(pending)).JSON.Get("owner"))
	agree("gateKind", row.Get("gateKind"), inbox.Get("gateKind"))
	agree("gateKind", task.Get("gate", "kind"), inbox.Get("gateKind"))
	agree("severity", row.Get("severity"), inbox.Get("severity"))
	agree("severity", task.Get("gate", "severity"), inbox.Get("severity"))
	agree("toolName", row.Get("toolName"), gate.Get("toolName"))
	f.Expect(task.Get("needsAttention").Is(true), "a run at a human gate does not need attention")

	call := cmp.Or(row.Get("toolCallId").Text(), row.Get("boundCallId").Text())
	f.Expect(call == "" || len(log.data().where("type", "tool_end").where("toolCallId", call).where("isError", false)) == 0, "the call that waits for approval has already run")
	var blocks nodes
	for _, turn := range list(f.Call("traceTurns", ofRun(pending)).JSON.Get("turns")) {
		blocks = append(blocks, list(turn.Get("blocks")).where("type", "tool-call").having("id")...)
	}
	// The trace may lack a turn that has not ended, so it is judged only if it has as many such calls as the log.
	blocks = blocks.where("name", row.Get("toolName").Value)
	started := log.data().where("type", "tool_start").where("toolName", row.Get("toolName").Value)
	f.Expect(call == "" || len(blocks) == 0 || len(blocks) < len(started) || !blocks.find("id", call).IsNil(), "no tool-call block of the trace has the approval's toolCallId")
}

func passedGateIsGone(f *scripted.Flow, r recipe) {
	pending := f.Recipe(string(r)).Given("suspended_run")
	var before node
	f.SetUp(func() {
		f.Eventually("the suspended run in the inbox", func() bool {
			before = inboxRow(f, pending)
			return !before.IsNil()
		})
		approve(f, pending)
	})
	f.Do("gate_passed", object{"run": merged(pending, object{"row": before})})
	f.Eventually("the assistant's tasks to agree with the run's record", func() bool {
		task, status := assistantRow(f, pending), statusOf(f, pending)
		if status != "running" && status != "suspended" {
			return task.IsNil()
		}
		return task.Get("status").Is(status) && (status == "suspended" || task.Get("needsAttention").Is(false))
	})
}

func isStale(f *scripted.Flow, pending node, decision string, terminal ...any) {
	body := f.Call("approvalsDecide", withBody(ofSession(pending), pending.Get(decision)), http.StatusGone).JSON
	f.Equal("errorCode", "approval_stale", body.Get("errorCode"))
	f.Expect(body.Get("terminal").Is(terminal...), "expected terminal to be one of %v, got %s", terminal, f.T.Show(body.Get("terminal").Value))
}

func staleAfterALaterRun(f *scripted.Flow) {
	pending := f.Given("bound_run")
	finish(f, pending)
	f.Given("finished_run", inSession(pending))
	isStale(f, pending, "approve", "resolved")
}

func expiryIsNoApproval(f *scripted.Flow) {
	pending := f.Given("bound_run")
	f.Hook("expire_approval", object{"sessionId": pending.Get("sessionId").Text()})
	// A worker may notice an expiry only when the checkpoint is next decided.
	f.Within(briefly, func() bool { return pendingRow(f, pending).IsNil() })
	first := decide(f, pending, pending.Get("deny"))
	retryUnless(f, first.Status != http.StatusConflict, "the run asked again once its approval had expired")
	if first.Status == http.StatusOK && decide(f, pending, pending.Get("deny")).JSON.Get("terminal").Is("resolved") {
		f.Undecidedf("either hooks.expire_approval had no effect, or the worker takes a denial of an expired checkpoint")
	}
	first.Expect(http.StatusGone)
	f.Eventually("the expired checkpoint to leave the inbox", func() bool {
		return inboxRow(f, pending).IsNil() || !pendingRow(f, pending).IsNil() && !pendingRow(f, pending).Get("createdAt").Is(pending.Get("row", "createdAt").Value)
	})
	finish(f, pending)
	isStale(f, pending, "approve", "expired_abort", "expired_sla")
}

func liveRunCheckpoints(f *scripted.Flow) {
	skipUnless(f, !f.Global("worker").Get("caps", "approvals").Is(false), "needs a worker with approvals on (capabilities.approvals)")
	earlier := f.Given("finished_run")
	live := submitWhenFree(f.Recipe("approval"), "tasksStream", earlier, nil).Expect()
	got, _ := live.Read(f.T.Env.RunTime(), ofType("done", "failed", "suspended"))
	last := events(got).last().Data
	if !last.Get("type").Is("suspended") && !last.Get("result", "status").Is("suspended") {
		skipIfItRecurs(f, "the run of recipes.approval does not suspend on the live stream")
	}
	f.Eventually("the suspended run among the pending approvals", func() bool { return !pendingRow(f, earlier).IsNil() })
}

func nothingToDecide(f *scripted.Flow) {
	skipUnless(f, !f.Global("worker").Get("caps", "approvals").Is(false), "needs a worker with approvals on (capabilities.approvals)")
	status := decide(f, f.Given("shared_run"), object{"decision": "deny"}).Status
	f.Expect(status/100 == 4, "expected a 4xx for a decision with nothing to decide, got %d", status)
}

func operatorInboxIsOneOwners(f *scripted.Flow) {
	f.Given("apart")
	own, other := f.Given("gated_run"), f.As("stranger").Given("gated_run")
	rows := list(f.As("operator").Call("inboxList", scripted.Args{Query: object{"owner": own.Get("row", "scope").Text()}}).JSON.Get("inbox"))
	f.Expect(!rows.find("sessionId", own.Get("row", "sessionId").Text()).IsNil(), "the owner's gate is not in the inbox that the operator asked for")
	f.Expect(rows.find("sessionId", other.Get("row", "sessionId").Text()).IsNil(), "the inbox of one owner holds another's gate")
}

func runningTaskNeedsNoAttention(f *scripted.Flow) {
	run := f.Given("running_run")
	f.Eventually("the running run among the assistant's tasks, with no gate and no need of attention", func() bool {
		task := assistantRow(f, run)
		return task.Get("status").Is("running") && task.Get("needsAttention").Is(false) && task.Get("gate").IsNil()
	})
	f.Expect(inboxRow(f, run).IsNil() && pendingRow(f, run).IsNil(), "a running run waits in the inbox or among the approvals")
	if send(f, "assistantPreempt", ofRun(run)).Status != http.StatusAccepted {
		return
	}
	f.SetUp(func() { awaitPreempt(f, run) })
	f.Eventually("the preempted run among the assistant's tasks and in the task list, as suspended", func() bool {
		task := assistantRow(f, run)
		return task.Get("status").Is("suspended") && task.Get("gate", "kind").Is(nil, "resource_limit") && listRow(f, run, nil).Get("status").Is("suspended")
	})
	f.Expect(untilSuspended(f, run).last().Data.Get("gate", "kind").Is(nil, "resource_limit"), "the suspended event of a preempted run names another gate")
	pendingRow(f, run) // for the invariants
}

func preemptAgain(f *scripted.Flow) {
	run := preempted(f)
	before := untilSuspended(f, run).stored()
	resumed(f, run, func(f *scripted.Flow) {
		if !f.Call("assistantPreempt", ofRun(run)).JSON.Get("status").Is(terminalStatuses...) {
			f.Expect(f.Within(stopTime(f), func() bool { return statusOf(f, run) != "running" }), "the run goes on after its second preempt")
			f.Expect(statusOf(f, run) != "failed", "the second preempt made the run fail")
		}
	})
	finish(f, run)
	logContinues(f, before, replayOf(f, run).stored())
}

// logContinues demands that a later reading of a log begins with an earlier one, and has ids that increase.
func logContinues(f *scripted.Flow, before, after events) {
	f.Expect(len(after) >= len(before), "the log had %d events, and now has %d", len(before), len(after))
	for i, e := range before {
		f.Equal("the id of an event that was read before", e.ID, after[i].ID)
		f.Equal("the event "+e.ID, e.Data, after[i].Data)
	}
	previous := math.MinInt
	for _, e := range after {
		id, err := strconv.Atoi(e.ID)
		f.Expect(err == nil && id > previous, "the event id %s follows %d", f.T.Show(e.ID), previous)
		previous = id
	}
}

func planSurvivesRefusals(f *scripted.Flow) {
	run := f.Recipe("plan_review").Given("gated_run")
	for _, op := range []string{"assistantResume", "assistantPreempt", "runsCancel"} {
		f.Call(op, ofRun(run), http.StatusConflict, http.StatusNotImplemented)
	}
	f.Call("assistantPlanReview", withBody(ofRun(run), object{"decision": "edit"}), http.StatusBadRequest)
	f.Call("assistantPlanReview", withBody(ofRun(run), object{"decision": "approve"}))
	f.Do("gate_passed", object{"run": run})
	f.Expect(!f.Given("at_rest", object{"run": run}).Get("errorCode").Is("cancelled"), "the cancel that was refused ended the run later")
}

func malformedAnswers(op string, bodies ...object) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		for _, body := range bodies {
			f.Because("for "+f.T.Show(body), func() { f.Call(op, scripted.Args{Path: object{"id": newID()}, Body: body}, http.StatusBadRequest) })
		}
	}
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
