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
	},
		each(scripted.Check{ID: "approval.once", Rule: "Of several decisions sent at once, exactly one gets 200 and takes effect; the rest get 409 or 410."},
			recipes("approval", "question"), oneDecisionWins),
		each(scripted.Check{ID: "approval.flow/views", Rule: "The approval's row, the inbox, the assistant's tasks, the stream and the trace describe one gate."},
			recipes("approval", "question", "irreversible"), gateViewsAgree),
	)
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

func liveRunCheckpoints(f *scripted.Flow) {
	needsApprovals(f)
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
	approve(f, run)
	code := atRest(f, run).Get("errorCode").Text()
	f.Expect(code != "cancelled" && code != "aborted", "a run that was approved, and that nobody cancelled, ended as %s; a reader had left its stream at the gate", code)
	record := finish(f, run)
	f.Equal("the record's ids", []string{run.TaskID, run.SessionID, run.JobID}, []node{record.Get("taskId"), record.Get("sessionId"), record.Get("jobId")})
	log, ending := f.Call("runsEvents", ofRun(run)).Read(f.T.Env.Settle(), fixture.IsEnding)
	f.Expect(ending == scripted.Met, "the replay of a run that has ended has no terminal event")
	if last := events(log).last().Data; last.Get("type").Is("done") {
		sameMembers(f, "the result of the done event", record, last.Get("result"), "taskId", "sessionId", "status")
	}
	if !record.Get("status").Is("completed") || opening(log) == "" || strings.Contains(record.Get("result", "result").Text(), opening(log)) {
		return
	}
	// The contract does not say what a result holds. A plain run shows what is usual.
	plain := fixture.FinishedRun.Given(f)
	words := opening(replayOf(f, plain))
	usual := words != "" && strings.Contains(plain.Record.Get("result", "result").Text(), words)
	f.Expect(!usual, "what the run said after its gate is not in its result, though a plain run's result has its last words")
}

// opening is the first word of a run's closing text, which no cut or redaction of the result is likely to reach.
func opening(log events) string {
	for word := range strings.FieldsFuncSeq(closingText(log), func(c rune) bool { return !unicode.IsLetter(c) }) {
		return word
	}
	return ""
}

func nothingToDecide(f *scripted.Flow) {
	needsApprovals(f)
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
