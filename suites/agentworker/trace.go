package agentworker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func traceChecks() []scripted.Check {
	return append([]scripted.Check{
		{ID: "trace/artifacts", Uses: starts("artifact"), Run: artifactsAreStable,
			Rule: "Artifacts are the same on each read, carry their run's id, and name each file once."},
		{ID: "trace/source-summary", Uses: starts("quick"), Rule: "The source summary has a row for a run's source and status.",
			Run: func(f *scripted.Flow) { summaryCounts(f, fixture.SharedRun.Given(f), nil) }},
		{ID: "trace/source-summary-failed", Uses: starts("over_budget"), Rule: "The source summary counts runs that failed too.",
			Run: func(f *scripted.Flow) { summaryCounts(f, fixture.EndedRun.Given(f.Recipe("over_budget")), nil) }},
		{ID: "trace/artifacts-of-calls", Uses: starts("artifact", "quick"), Run: artifactsFollowTheCalls,
			Rule: "A run's artifacts are its own successful writes and pushes: none for a call that failed, and none of another run."},
		{ID: "trace/gated-call", Uses: starts("approval"), Run: gatedCallLeavesNoArtifact,
			Rule: "A call that waits for approval has left no artifact."},
		{ID: "trace/whole", Uses: starts("chatty"), Run: traceHasEveryCall,
			Rule: "The trace has a block for each tool call of the log, and each result says whether its call failed."},
		{ID: "trace/source-summary-since", Uses: starts("quick"), Run: summaryTakesAWindow,
			Rule: "sinceSec is in seconds, so a run of the last hour is counted, in one row for its source and status."},
	}, each(scripted.Check{ID: "trace/turns", Rule: "Turns come in seq order."}, recipes("quick", "chatty"), turnsAreInOrder)...)
}

func turnsAreInOrder(f *scripted.Flow, r recipe) {
	turns := list(f.Call("traceTurns", ofRun(fixture.SharedRun.Given(f.Recipe(string(r))))).JSON.Get("turns"))
	f.Expect(slices.IsSorted(turns.numbers("seq")), "the turns are not in seq order")
	skipUnless(f, len(turns) > 0, "the run of recipes."+string(r)+" left no turn")
}

func artifactsAreStable(f *scripted.Flow) {
	run, before := runWithArtifacts(f)
	artifacts := list(f.Call("traceArtifacts", ofRun(run)).JSON.Get("artifacts"))
	f.Equal("the ids of the artifacts on a second read", sorted(before.texts("id")), sorted(artifacts.texts("id")))
	f.Expect(distinct(artifacts.texts("id")) && distinct(artifacts.where("kind", "file").texts("ref")), "an artifact or a file is listed twice")
	for _, artifact := range artifacts {
		id := artifact.Get("id").Text()
		f.Expect(artifact.Get("taskId").Is(run.TaskID) && strings.HasPrefix(id, run.TaskID+":"), "the artifact %s does not carry its run's id", f.T.Show(id))
		sameMembers(f, "an artifact", before.find("id", id), artifact, "kind", "ref", "createdAt")
	}
}

func callSucceeded(log nodes, callID string) bool {
	return len(log.where("type", "tool_end").where("toolCallId", callID).where("isError", false)) > 0
}

func blocksOf(trace node) (blocks nodes) {
	for _, turn := range list(trace.Get("turns")) {
		blocks = append(blocks, list(turn.Get("blocks"))...)
	}
	return blocks
}

func pushedToGit(log nodes) bool {
	return slices.ContainsFunc(log.where("type", "tool_start").where("toolName", "bash"), func(start node) bool {
		return strings.Contains(start.Get("args", "command").Text(), "git push") && callSucceeded(log, start.Get("toolCallId").Text())
	})
}

// writtenPaths are the paths that a log's write_file and edit_file calls name, by whether the call succeeded.
func writtenPaths(log nodes) (succeeded, others []string) {
	for _, start := range log.where("type", "tool_start").where("toolName", "write_file", "edit_file") {
		path := cmp.Or(start.Get("args", "path").Text(), start.Get("args", "file_path").Text())
		switch {
		case path == "":
		case callSucceeded(log, start.Get("toolCallId").Text()):
			succeeded = append(succeeded, path)
		default:
			others = append(others, path)
		}
	}
	return succeeded, others
}

// namesFile allows for a call that gives a longer path than the workspace's own.
func namesFile(path, ref string) bool { return path == ref || strings.HasSuffix(path, "/"+ref) }

func artifactsMatch(f *scripted.Flow, run fixture.Run, log nodes) {
	artifacts := list(f.Call("traceArtifacts", ofRun(run)).JSON.Get("artifacts"))
	f.Expect(!pushedToGit(log) || !artifacts.find("kind", "git-push").IsNil(), "a git push succeeded, and is no artifact")
	pushes := slices.DeleteFunc(log.where("type", "tool_start"), func(start node) bool { return !mentions(start.Get("args"), "git push") })
	pushed := slices.DeleteFunc(slices.Clone(pushes), func(start node) bool { return !callSucceeded(log, start.Get("toolCallId").Text()) })
	f.Expect(len(pushes) == len(pushed) || len(artifacts.where("kind", "git-push")) <= len(pushed), "a git push that failed is an artifact")
	refs := artifacts.where("kind", "file").texts("ref")
	succeeded, others := writtenPaths(log)
	for _, ref := range refs {
		named := func(path string) bool { return namesFile(path, ref) }
		f.Expect(slices.ContainsFunc(succeeded, named) || !slices.ContainsFunc(others, named), "%s is an artifact, though no write of it succeeded", f.T.Show(ref))
	}
	for _, path := range succeeded {
		f.Expect(slices.ContainsFunc(refs, func(ref string) bool { return namesFile(path, ref) }), "%s was written, and is no artifact", f.T.Show(path))
	}
}

func artifactsFollowTheCalls(f *scripted.Flow) {
	run := fixture.FinishedRun.Given(f.Recipe("artifact"))
	log := replayOf(f, run).data()
	retryUnless(f, len(log.where("type", "tool_start")) > 0, "the run of recipes.artifact used no tool")
	artifactsMatch(f, run, log)
	next := fixture.FinishedRun.Given(f, object{"sessionId": run.SessionID, "jobId": run.JobID})
	calls := replayOf(f, next).data().where("type", "tool_start")
	earlier := list(f.Call("traceArtifacts", ofRun(run)).JSON.Get("artifacts"))
	for _, artifact := range list(f.Call("traceArtifacts", ofRun(next)).JSON.Get("artifacts")) {
		// A quick run may use tools of its own, and even on the same file.
		ref := artifact.Get("ref").Text()
		mayBeOwn := slices.ContainsFunc(calls, func(call node) bool {
			return earlier.find("ref", ref).IsNil() || call.Get("args").IsNil() || mentions(call, ref) || mentions(call, "git push")
		})
		f.Expect(mayBeOwn, "a run has the artifact %s of another in its session and job: none of its own calls made it", f.T.Show(ref))
	}
}

func gatedCallLeavesNoArtifact(f *scripted.Flow) {
	run := fixture.ParkedRun.Given(f)
	succeeded := untilSuspended(f, run).data().where("type", "tool_end").where("isError", false)
	skipUnless(f, len(succeeded) == 0, "the run of recipes.approval uses other tools before it asks")
	f.Expect(len(list(f.Call("traceArtifacts", ofRun(run)).JSON.Get("artifacts"))) == 0, "a run has an artifact before any of its calls has succeeded")
}

func traceHasEveryCall(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f.Recipe("chatty"))
	trace := f.Call("traceTurns", ofRun(run)).JSON
	blocks := blocksOf(trace)
	calls := blocks.where("type", "tool-call").having("id")
	skipUnless(f, len(calls) > 0 && trace.Get("nextCursor").IsNil(), "needs recipes.chatty to call a tool, and a trace that names its calls on one page")
	log := replayOf(f, run).data()
	// The contract calls the shape of a turn a draft.
	warnUnless(f, len(list(trace.Get("turns"))) > 1 || len(log.where("type", "turn_end")) < 3, "the trace of a run of several turns has one")
	for _, e := range log {
		id := e.Get("toolCallId").Text()
		if e.Get("type").Is("tool_start") && e.Get("parentToolCallId").IsNil() {
			f.Expect(!calls.find("id", id).IsNil(), "the trace lacks the tool call %s", f.T.Show(id))
		}
		if e.Get("type").Is("tool_end") {
			f.Expect(blocks.where("type", "tool-result").find("callId", id).Get("isError").Is(nil, e.Get("isError").Value), "the trace and the log disagree on whether %s failed", f.T.Show(id))
		}
	}
}

// summaryCounts waits until the source summary counts a run that has ended, and gives the rows of its source and status.
func summaryCounts(f *scripted.Flow, run fixture.Run, query object) (rows nodes) {
	f.Eventually("a row for the run's source and status in the summary", func() bool {
		rows = list(f.Call("traceSourceSummary", scripted.Args{Query: query}).JSON.Get("rows")).where("status", run.Record.Get("status").Value)
		if source := run.Record.Get("source"); !source.IsNil() {
			rows = rows.where("source", source.Value)
		}
		return slices.ContainsFunc(rows, func(row node) bool { return row.Get("count").Int() > 0 })
	})
	return rows
}

func summaryTakesAWindow(f *scripted.Flow) {
	rows := summaryCounts(f, fixture.SharedRun.Given(f), object{"sinceSec": 3600})
	f.Expect(distinct(rows.texts("source")), "the summary has two rows for one source and status")
}
