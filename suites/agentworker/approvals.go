package agentworker

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func approvalChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "approval.flow/live-stream", Uses: starts("approval", "quick"), Run: liveRunCheckpoints,
			Rule: "A run that suspends on the live stream is pending like any other."},
		{ID: "approval.flow/same-run", Uses: starts("approval"), Run: runOutlivesItsGate,
			Rule: "A run that has passed a gate keeps its ids and its jobId, is not stopped by a reader who left, and has its last words in its result."},
		{ID: "approval.flow/no-gate", Uses: starts("quick"), Run: nothingToDecide,
			Rule: "A decision for a session that never had a checkpoint is refused."},
		{ID: "approval.flow/unbound", Uses: deciding("approval"), Run: unboundDecision,
			Rule: "A decision with no binding, as an older client sends it, is accepted or refused, and takes effect only if accepted."},
		{ID: "approval.flow/oldest-first", Uses: calling(given("aged_run"), "approvalsList"), RunsAtOnce: 3, Run: listedOldestFirst("approval"),
			Rule: "Pending approvals are listed oldest first, with times in epoch ms."},
		{ID: "approval.flow/oldest-first-mixed", Uses: calling(given("aged_run", "parked_run:question"), "approvalsList"), RunsAtOnce: 3, Run: listedOldestFirst("question"),
			Rule: "Pending approvals are listed oldest first, whatever their kind or severity."},
		{ID: "approval.flow/malformed-answer", Uses: deciding("question"), Run: malformedAnswerIsRefused,
			Rule: "A malformed answer is refused, and the question stays pending."},
		{ID: "approval.flow/bad-decision", Uses: deciding("approval"), Run: badDecisionApprovesNothing,
			Rule: "A decision that is neither approve nor deny approves nothing."},
	},
		each(scripted.Check{ID: "approval.flow", Rule: "A run at a human gate is suspended, says so and is listed; a decision resumes the same stream, and takes it off the list."}, []variant[decision]{
			{"approve", decision{"approval", true}}, {"deny", decision{"approval", false}}, {"irreversible", decision{"irreversible", true}},
			{"answer", decision{"question", true}}, {"deny-question", decision{"question", false}},
		}, decisionResumesTheStream),
		each(scripted.Check{ID: "approval.flow/denied-call", Rule: "A denied call does not end as a success. The contract does not say how one is logged, so that is a warning."},
			recipes("approval", "irreversible"), deniedCallDoesNotSucceed),
		each(scripted.Check{ID: "approval.once", Rule: "Of several decisions sent at once, exactly one gets 200 and takes effect; the rest get 409 or 410."},
			recipes("approval", "question"), oneDecisionWins),
		each(scripted.Check{ID: "approval.flow/views", Rule: "The approval's row, the inbox, the assistant's tasks, the stream and the trace describe one gate."},
			recipes("approval", "question", "irreversible"), gateViewsAgree),
	)
}

func deciding(recipe string) scripted.Uses {
	return calling(given("suspended_run:"+recipe), "approvalsDecide")
}

// A decision is an approval or a denial of a recipe's gate.
type decision struct {
	recipe   string
	approves bool
}

func (d decision) uses() scripted.Uses { return deciding(d.recipe) }

func (d decision) body(pending fixture.Run) node {
	if d.approves {
		return pending.Approve
	}
	return pending.Deny
}

func decisionResumesTheStream(f *scripted.Flow, d decision) {
	pending := fixture.SuspendedRun.Do(f.Recipe(d.recipe))
	f.Expect(pending.Row.Get("taskId").Is(nil, pending.TaskID), "the approval names another run than the one that waits")
	gate := untilSuspended(f, pending).last().ID
	resolve(f, pending, d.body(pending))
	isDurable := func(e scripted.Event) bool { return !fixture.IsLiveOnly(e.Data) }
	readUntil(f, f.Call("runsEvents", pending.EventsAfter(gate)), f.T.Env.RunTime(), isDurable, "the stream does not go on after the decision")
}

// gatedCall is the id of the tool call that an approval is for, or "".
func gatedCall(pending fixture.Run) string {
	return cmp.Or(pending.Row.Get("toolCallId").Text(), pending.Row.Get("boundCallId").Text())
}

func deniedCallDoesNotSucceed(f *scripted.Flow, r recipe) {
	pending := fixture.SuspendedRun.Given(f.Recipe(string(r)))
	skipUnless(f, gatedCall(pending) != "", "the approval's row does not name its call")
	resolve(f, pending, pending.Deny)
	atRest(f, pending)
	finish(f, pending)
	warnUnless(f, !callSucceeded(untilEnded(f, pending).data(), gatedCall(pending)), "the log says that the denied call succeeded")
}

func unboundDecision(f *scripted.Flow) {
	pending := fixture.SuspendedRun.Given(f)
	reply := decide(f, pending, object{"decision": "deny"}).Expect(http.StatusOK, http.StatusBadRequest, http.StatusConflict)
	decidedIf(f, pending, reply.Status == http.StatusOK)
}

// listedOldestFirst parks three runs, of which the second is of the recipe.
func listedOldestFirst(second string) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		sessions := []any{fixture.AgedRun.Given(f).SessionID, fixture.AgedRun.Given(f.Recipe(second)).SessionID, fixture.ParkedRun.Given(f).SessionID}
		var own nodes
		f.Eventually("three suspended runs among the pending approvals", func() bool {
			listed := f.Call("approvalsList", scripted.Args{}).JSON
			expectInvariant(f, pendingRows, "approvalsList", listed)
			own = list(listed.Get("pending")).where("sessionId", sessions...)
			return len(own) == len(sessions)
		})
		times := own.numbers("createdAt")
		if len(times) == 0 || len(slices.Compact(times)) == len(own) { // two of one millisecond may come either way
			f.Equal("the order of the sessions", sessions, own.texts("sessionId"))
		}
	}
}

func malformedAnswerIsRefused(f *scripted.Flow) {
	pending := fixture.SuspendedRun.Given(f.Recipe("question"))
	header := list(pending.Approve.Get("answer", "answers"))[0].Get("header")
	one := func(answer object) object { return object{"answers": []any{answer}} }
	for _, answer := range []any{
		"plain text", object{"answers": "plain text"}, one(object{"header": header}), one(object{"selected": []any{"yes"}}), one(object{"header": header, "selected": "yes"}),
	} {
		isRefused(f, decide(f, pending, merged(pending.Approve, object{"answer": answer})))
		stillPending(f, pending)
	}
}

func badDecisionApprovesNothing(f *scripted.Flow) {
	pending := fixture.SuspendedRun.Given(f)
	reply := decide(f, pending, merged(pending.Deny, object{"decision": "maybe"}))
	if reply.Status == http.StatusOK {
		f.Warnf("a decision that is neither approve nor deny is accepted")
		return
	}
	isRefused(f, reply)
	stillPending(f, pending)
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

	call := gatedCall(pending)
	f.Expect(call == "" || !callSucceeded(log.data(), call), "the call that waits for approval has already run")
	// The trace may lack a turn that has not ended, so it is judged only if it has as many such calls as the log.
	blocks := blocksOf(f.Call("traceTurns", ofRun(pending)).JSON).where("type", "tool-call").having("id").where("name", row.Get("toolName").Value)
	started := log.data().where("type", "tool_start").where("toolName", row.Get("toolName").Value)
	f.Expect(call == "" || len(blocks) == 0 || len(blocks) < len(started) || !blocks.find("id", call).IsNil(), "no tool-call block of the trace has the approval's toolCallId")
}

func liveRunCheckpoints(f *scripted.Flow) {
	fixture.RequireApprovals(f)
	earlier := fixture.FinishedRun.Given(f)
	live := submitWhenFree(f.Recipe("approval"), "tasksStream", earlier, nil).Expect()
	got, _ := live.Read(f.T.Env.RunTime(), stops)
	last := events(got).last().Data
	if !last.Get("type").Is("suspended") && !last.Get("result", "status").Is("suspended") {
		skipIfItRecurs(f, "the run of recipes.approval does not suspend on the live stream")
	}
	f.Eventually("the suspended run among the pending approvals", func() bool { return !pendingRow(f, earlier).IsNil() })
}

func runOutlivesItsGate(f *scripted.Flow) {
	run := fixture.SuspendedRun.Given(f)
	firstEventComes(f, "runsEvents", ofRun(run))
	stillPending(f, run)
	resolve(f, run, run.Approve)
	code := atRest(f, run).Get("errorCode").Text()
	f.Expect(code != "cancelled" && code != "aborted", "a run that was approved, and that nobody cancelled, ended as %s; a reader had left its stream at the gate", code)
	record := finish(f, run)
	f.Equal("the record's ids", []string{run.TaskID, run.SessionID, run.JobID}, []node{record.Get("taskId"), record.Get("sessionId"), record.Get("jobId")})
	log := untilEnded(f, run)
	if last := log.last().Data; last.Get("type").Is("done") {
		sameMembers(f, "the result of the done event", record, last.Get("result"), "taskId", "sessionId", "status")
	}
	if !record.Get("status").Is("completed") || firstWord(log) == "" || strings.Contains(record.Get("result", "result").Text(), firstWord(log)) {
		return
	}
	// The contract does not say what a result holds. A plain run shows what is usual.
	plain := fixture.FinishedRun.Given(f)
	words := firstWord(replayOf(f, plain))
	usual := words != "" && strings.Contains(plain.Record.Get("result", "result").Text(), words)
	f.Expect(!usual, "what the run said after its gate is not in its result, though a plain run's result has its last words")
}

// firstWord begins a run's closing text, so that no cut or redaction of the result is likely to reach it.
func firstWord(log events) string {
	for word := range strings.FieldsFuncSeq(closingText(log), func(c rune) bool { return !unicode.IsLetter(c) }) {
		return word
	}
	return ""
}

func nothingToDecide(f *scripted.Flow) {
	fixture.RequireApprovals(f)
	status := decide(f, fixture.SharedRun.Given(f), object{"decision": "deny"}).Status
	f.Expect(status/100 == 4, "expected a 4xx for a decision with nothing to decide, got %d", status)
}

func oneDecisionWins(f *scripted.Flow, r recipe) {
	raceToDecide(f, fixture.BoundRun.Given(f.Recipe(string(r))), 8)
}

// raceToDecide sends approvals and denials at once.
func raceToDecide(f *scripted.Flow, pending fixture.Run, copies int) {
	race := probe.Race{
		Wanted: "200, 409 or 410",
		Won:    func(reply *exchange.Reply) bool { return reply.Status == http.StatusOK },
		Lost: func(reply *exchange.Reply) bool {
			return reply.Status == http.StatusConflict || reply.Status == http.StatusGone
		},
		Early: func(*exchange.Reply) bool { return false },
	}
	for i := range copies {
		race.Requests = append(race.Requests, f.Request("approvalsDecide", withBody(ofSession(pending), []node{pending.Approve, pending.Deny}[i%2])))
	}
	began := time.Now()
	_, _, err := race.Run(f.Context(), f.T)
	f.Must(err)
	f.T.Timed("decision race", began)
	decided(f, pending)
}

// decisionRace is the race of a load test.
func decisionRace(f *scripted.Flow) {
	pending := fixture.BoundRun.Do(f)
	raceToDecide(f, pending, racers)
	isEnded(f, pending.TaskID)
}
