package agentworker

import (
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// onReplies applies an invariant to the replies or frames of some operations, or with none named, of all.
func onReplies(invariant func(*violation, observed), operations ...string) func(exchange.Observation) error {
	return func(o exchange.Observation) error {
		if len(operations) > 0 && !slices.Contains(operations, o.Operation.Name) {
			return nil
		}
		var v violation
		invariant(&v, observed{node: node{Value: o.Body}, op: o.Operation.Name, status: o.Status, url: o.Request.URL})
		return v.err
	}
}

// onSuccesses is onReplies for successes alone.
func onSuccesses(invariant func(*violation, observed), operations ...string) func(exchange.Observation) error {
	return onReplies(func(v *violation, r observed) {
		if r.status/100 == 2 {
			invariant(v, r)
		}
	}, operations...)
}

// expectInvariant fails the check unless an invariant is true of a reply or a frame of an operation.
func expectInvariant(f *scripted.Flow, invariant func(*violation, observed), op string, body node) {
	var v violation
	invariant(&v, observed{node: body, op: op, status: http.StatusOK})
	f.Expect(v.err == nil, "%v", v.err)
}

// invariantChecks are the checks that a broken invariant fails. Each causes at least one reply to which its own applies.
func invariantChecks() []scripted.Check {
	streams, gates := []string{"runsEvents", "tasksStream"}, []string{"approvalsList", "inboxList", "assistantTasks"}
	return []scripted.Check{
		{ID: "stream.fields/lifecycle", Uses: starts("quick"), Run: replayShared, Invariant: onSuccesses(lifecycleIdentity, streams...),
			Rule: "Only content events have an eventId or a parentToolCallId."},
		{ID: "stream.fields/every-frame", Uses: starts("quick", "approval"), Run: replayWithAGate, Invariant: onSuccesses(eventFields, streams...),
			Rule: "A truncated output is one string, a gate has no arguments, a status no provider detail, and done no running result."},
		{ID: "stream.vocabulary/every-frame", Uses: starts("quick"), Run: replayShared, Invariant: onSuccesses(streamVocabulary, streams...),
			Rule: "No durable stream has a delta, and no live stream aggregated text or reasoning."},
		{ID: "stream.evicted/every-refusal", Uses: given("evicted_run", "recovers"), Run: causeEviction, Invariant: onReplies(evictionBody, "runsEvents"),
			Rule: "A 416 has no code."},
		{ID: "run.terminal/every-record", Uses: starts("quick"), Run: readShared("runsGet", ofRun), Invariant: onSuccesses(runRecord, "runsGet"),
			Rule: "A run's record keeps its stats in its result, calls its error text error, and has its result's ids and errorCode."},
		{ID: "run.cancel/every-reply", Uses: starts("quick"), Run: readShared("runsCancel", ofRun), Invariant: onSuccesses(cancellingOnlyInAck, "runsCancel", "sessionsList", "traceSourceSummary"),
			Rule: "A cancel answers cancelling or a terminal status, and no list has such a status."},
		{ID: "budget.result-level/every-refusal", Uses: starts("quick"), Run: causeRefusal, Invariant: onReplies(resultCodesStayInResults),
			Rule: "No HTTP error has the errorCode of a budget stop or of a cancel."},
		{ID: "secrets/every-reply", Uses: starts("approval"), Run: listGates, Invariant: onSuccesses(noSecrets, append(gates, "runsCreate", "runsGet", "tasksSubmit")...),
			Rule: "No receipt, record or result holds a token, and no row of a gate a riskDescriptor or a capabilityToken."},
		{ID: "inbox/every-reply", Uses: starts("approval"), Run: listGates, Invariant: onSuccesses(gateRows, gates...),
			Rule: "The inbox and the assistant's tasks are always in order, only a human gate has a severity, and deadlines are in epoch ms."},
		{ID: "approval.flow/every-list", Uses: starts("approval"), Run: listGates, Invariant: onSuccesses(pendingRows, "approvalsList"),
			Rule: "Pending approvals are always oldest first, in epoch ms, and bound to their own tool call."},
		{ID: "paging/every-page", Uses: starts("quick"), Run: readShared("traceList", ofJob), Invariant: onSuccesses(pageRows, "traceList", "sessionsList"),
			Rule: "A page keeps to its limit, which is 50 by default, and to its filters, and has no row twice and no empty cursor."},
		{ID: "trace/every-reply", Uses: starts("quick"), Run: readShared("traceTurns", ofRun), Invariant: onSuccesses(traceRows, "traceList", "traceTurns", "traceArtifacts"),
			Rule: "Turns are the assistant's, in order, with no tool output; artifacts are distinct and no diffs; list rows have no sessionId."},
		{ID: "session.summary/every-row", Uses: starts("quick"), Run: readShared("sessionsList", noArgs), Invariant: onSuccesses(sessionRows, "sessionsList"),
			Rule: "A session's first activity is not after its last."},
		{ID: "usage/every-reply", Run: read("usageGet"), Invariant: onSuccesses(usageAmounts, "usageGet"),
			Rule: "Usage has amounts only with a quota window, and they agree with each other."},
		{ID: "mcp/every-reply", Uses: given("some_session"), Run: panelIsFresh, Invariant: onSuccesses(mcpServers, "sessionsMcp"),
			Rule: "The MCP panel is made anew for each call; no server is disabled, and only one that failed has an error."},
		{ID: "models/every-reply", Run: read("modelsList"), Invariant: onSuccesses(modelRows, "modelsList"),
			Rule: "A model that does not reason has no supportedEffortLevels, not even an empty list."},
		{ID: "fleet/every-frame", Uses: starts("long"), Run: viewFleet, Invariant: onSuccesses(fleetRows, "fleetStream"),
			Rule: "No fleet row has a scope, and a subagent's id is made of its run's and its own."},
		{ID: "workflows/every-reply", Uses: starts("workflow"), Exclusive: "workflows", Run: workflowViewsAgree, Invariant: onSuccesses(workflowTimes, "workflowsList", "workflowsGet"),
			Rule: "A workflow has times in epoch ms and no end while it runs, and its row counts what its record holds."},
		{ID: "sync.round-trip/every-reply", Run: pushAndPlan, Invariant: onReplies(syncReplies, "sessionSyncManifest", "sessionSyncImport", "sessionSyncPlan"),
			Rule: "A manifest counts its ids and has its leaf among them; a stagingId and a relation's members are there only where they apply."},
	}
}

func noArgs(fixture.Run) scripted.Args { return scripted.Args{} }
func ofJob(run fixture.Run) scripted.Args {
	return scripted.Args{Query: object{"jobId": run.JobID}}
}

func read(op string) func(*scripted.Flow) {
	return func(f *scripted.Flow) { f.Call(op, scripted.Args{}) }
}

func readShared(op string, args func(run fixture.Run) scripted.Args) func(*scripted.Flow) {
	return func(f *scripted.Flow) { f.Call(op, args(fixture.SharedRun.Given(f))) }
}

func replayShared(f *scripted.Flow) {
	f.Expect(len(replayOf(f, fixture.SharedRun.Given(f))) > 0, "the stream of a run that has ended has no event")
}

func replayWithAGate(f *scripted.Flow) {
	replayShared(f)
	untilSuspended(f, fixture.ParkedRun.Given(f))
}

func causeEviction(f *scripted.Flow) { f.SetUp(func() { evictedRunRecovers(f) }) }

func causeRefusal(f *scripted.Flow) {
	f.SetUp(func() { f.Call("tasksSubmit", scripted.Args{Omit: []string{"objective"}}, http.StatusBadRequest) })
}

func listGates(f *scripted.Flow) {
	run := fixture.ParkedRun.Given(f)
	f.SetUp(func() {
		f.Eventually("the suspended run in each list", func() bool {
			return !pendingRow(f, run).IsNil() && !inboxRow(f, run).IsNil() && !assistantRow(f, run).IsNil()
		})
	})
}

func panelIsFresh(f *scripted.Flow) {
	session := inPath(fixture.SomeSession.Given(f))
	first := f.Call("sessionsMcp", session).JSON.Get("asOf").Text()
	moved := f.Within(f.T.Env.Settle()+time.Second, func() bool { return f.Call("sessionsMcp", session).JSON.Get("asOf").Text() != first })
	f.Expect(moved, "asOf stays %s from one call to the next", f.T.Show(first))
}

func viewFleet(f *scripted.Flow) {
	fixture.RunningRun.Given(f)
	fleetSnapshot(f)
}

func pushAndPlan(f *scripted.Flow) {
	session := syncedSession(f, "a", "b")
	manifestOf(f, session)
	planSync(f, session, "a", "b")
}

func workflowViewsAgree(f *scripted.Flow) {
	id := newWorkflow(f).Get("id").Text()
	path := scripted.Args{Path: object{"workflowRunId": id}}
	f.Eventually("the workflow's row to have the status, the phases, the agents and the own and nested tokens of its record", func() bool {
		record := f.Call("workflowsGet", path).JSON
		row := list(f.Call("workflowsList", scripted.Args{Query: object{"status": record.Get("status").Text()}}).JSON.Get("workflows")).find("id", id)
		tokens := record.Get("stats", "tokens").Float() + record.Get("stats", "nested", "tokens").Float()
		return row.Get("phaseCount").Is(len(list(record.Get("phases")))) && row.Get("agentCount").Is(len(list(record.Get("agents")))) &&
			(row.Get("tokens").Float() == tokens || record.Get("stats", "tokens").IsNil() || record.Get("stats", "nested", "tokens").IsNil())
	})
	f.Expect(len(list(f.Call("workflowsList", scripted.Args{Query: object{"limit": 1}}).JSON.Get("workflows"))) == 1, "a list with limit=1 does not have one row")
	got, _ := f.Call("workflowsStream", path).Read(shortWait, nil)
	for _, e := range got {
		f.Expect(e.Name == "meta" || e.Data.Get("type").Is(nil, e.Name), "a workflow event's name is not its type")
	}
}
