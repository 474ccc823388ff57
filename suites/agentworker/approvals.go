package agentworker

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func approvalChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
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
	},
		each(scripted.Check{ID: "approval.once", Rule: "Of several decisions sent at once, exactly one gets 200 and takes effect; the rest get 409 or 410."},
			recipes("approval", "question"), oneDecisionWins),
		each(scripted.Check{ID: "approval.flow/views", Rule: "The approval's row, the inbox, the assistant's tasks, the stream and the trace describe one gate."},
			recipes("approval", "question", "irreversible"), gateViewsAgree),
	)
}

func oneDecisionWins(f *scripted.Flow, r recipe) {
	pending := fixture.BoundRun.Given(f.Recipe(string(r)))
	statuses := make([]int, 8)
	f.Together(len(statuses), func(f *scripted.Flow, i int) {
		decision := f.Request("approvalsDecide", withBody(ofSession(pending), []node{pending.Approve, pending.Deny}[i%2]))
		decision.Racing = true
		statuses[i] = f.Send(decision).Expect(http.StatusOK, http.StatusConflict, http.StatusGone).Status
	})
	winners := len(slices.DeleteFunc(statuses, func(status int) bool { return status != http.StatusOK }))
	f.Expect(winners == 1, "expected exactly one of 8 decisions sent at once to get 200, but %d did", winners)
	decided(f, pending)
}

func gateViewsAgree(f *scripted.Flow, r recipe) {
	pending := fixture.SuspendedRun.Given(f.Recipe(string(r)))
	row := pending.Row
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

func isStale(f *scripted.Flow, pending fixture.Run, decision node, terminal ...any) {
	body := f.Call("approvalsDecide", withBody(ofSession(pending), decision), http.StatusGone).JSON
	f.Equal("errorCode", "approval_stale", body.Get("errorCode"))
	f.Expect(body.Get("terminal").Is(terminal...), "expected terminal to be one of %v, got %s", terminal, f.T.Show(body.Get("terminal").Value))
}

func staleAfterALaterRun(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	finish(f, pending)
	fixture.FinishedRun.Given(f, inSession(pending))
	isStale(f, pending, pending.Approve, "resolved")
}

func expiryIsNoApproval(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	f.Hook("expire_approval", object{"sessionId": pending.SessionID})
	// A worker may notice an expiry only when the checkpoint is next decided.
	f.Within(briefly, func() bool { return pendingRow(f, pending).IsNil() })
	first := decide(f, pending, pending.Deny)
	retryUnless(f, first.Status != http.StatusConflict, "the run asked again once its approval had expired")
	if first.Status == http.StatusOK && decide(f, pending, pending.Deny).JSON.Get("terminal").Is("resolved") {
		f.Undecidedf("either hooks.expire_approval had no effect, or the worker takes a denial of an expired checkpoint")
	}
	first.Expect(http.StatusGone)
	f.Eventually("the expired checkpoint to leave the inbox", func() bool {
		return inboxRow(f, pending).IsNil() || !pendingRow(f, pending).IsNil() && !pendingRow(f, pending).Get("createdAt").Is(pending.Row.Get("createdAt").Value)
	})
	finish(f, pending)
	isStale(f, pending, pending.Approve, "expired_abort", "expired_sla")
}

func liveRunCheckpoints(f *scripted.Flow) {
	skipUnless(f, !f.Global("worker").Get("caps", "approvals").Is(false), "needs a worker with approvals on (capabilities.approvals)")
	earlier := fixture.FinishedRun.Given(f)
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
	status := decide(f, fixture.SharedRun.Given(f), object{"decision": "deny"}).Status
	f.Expect(status/100 == 4, "expected a 4xx for a decision with nothing to decide, got %d", status)
}

func operatorInboxIsOneOwners(f *scripted.Flow) {
	fixture.Apart.Require(f)
	own, other := fixture.GatedRun.Given(f), fixture.GatedRun.Given(f.As("stranger"))
	rows := list(f.As("operator").Call("inboxList", scripted.Args{Query: object{"owner": own.Row.Get("scope").Text()}}).JSON.Get("inbox"))
	f.Expect(!rows.find("sessionId", own.Row.Get("sessionId").Text()).IsNil(), "the owner's gate is not in the inbox that the operator asked for")
	f.Expect(rows.find("sessionId", other.Row.Get("sessionId").Text()).IsNil(), "the inbox of one owner holds another's gate")
}
