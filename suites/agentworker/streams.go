package agentworker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
)

const buffering = "most likely a proxy buffers the stream; turn its buffering off for this route (nginx: proxy_buffering off)"

func streamChecks() []scripted.Check {
	const resumes = "Resuming from any event id yields exactly the later events, with none lost, repeated or changed."
	return slices.Concat([]scripted.Check{
		shared("stream.resume/quick", resumes, rules.Resumes(job.Quick)),
		shared("stream.resume/chatty", resumes, rules.Resumes(job.Chatty)),
		shared("stream.resume/running", resumes, rules.Find("job.resume/cancelled")),
		shared("stream.resume/across-approval", resumes, rules.Find("job.resume/paused")),
		{ID: "stream.prompt/running", Uses: starts("long"), Run: durableStreamIsPrompt,
			Rule: "Events arrive while the run is going, not in one piece at its end."},
		{ID: "stream.prompt/live", Uses: starts("long"), Run: liveStreamIsPrompt,
			Rule: "The live stream sends a run's events while it is going, as the durable stream does."},
		{ID: "stream.heartbeat/idle", Uses: starts("long"), RunsAtOnce: 2, Slow: true, Run: idleStreamHasAHeartbeat,
			Rule: "The event stream of an idle run is never silent for 45 s."},
		{ID: "stream.fields/event-ids", Uses: starts("chatty"), Run: eventIDsAreDistinct,
			Rule: "No two events of a run have one eventId."},
		{ID: "stream.fields/suggestions", Uses: starts("quick", "long"), Run: suggestionsFollowOnlyACompletion,
			Rule: "Suggestions come only to a run that asked for them and completed."},
		{ID: "stream.order/per-run", Uses: starts("quick"), Run: logIsPerRun,
			Rule: "A later run of the session changes nothing of an earlier one's record, log or trace."},
		{ID: "stream.resume/past-the-end", Uses: starts("quick"), Run: resumePastTheEnd,
			Rule: "Resuming from an id that is higher than the last yields no event, though it may be lower as text."},
		{ID: "trace/artifacts-of-calls", Uses: starts("artifact", "quick"), Run: artifactsFollowTheCalls,
			Rule: "A run's artifacts are its own successful writes and pushes: none for a call that failed, and none of another run."},
		{ID: "trace/gated-call", Uses: starts("approval"), Run: gatedCallLeavesNoArtifact,
			Rule: "A call that waits for approval has left no artifact."},
		{ID: "trace/whole", Uses: starts("chatty"), Run: traceHasEveryCall,
			Rule: "The trace has a block for each tool call of the log, and each result says whether its call failed."},
		{ID: "trace/source-summary-since", Uses: starts("quick"), Run: summaryTakesAWindow,
			Rule: "sinceSec is in seconds, so a run of the last hour is counted, in one row for its source and status."},
		{ID: "fleet/full-rows", Uses: starts("long"), Run: upsertsAreWhole,
			Rule: "Only changes follow the snapshot; each upsert is the whole row, and a cancelled run's last one does not say that it completed."},
		{ID: "fleet/wide-changes", Uses: with(starts("long"), "operator"), Run: wideViewFollowsOthers,
			Rule: "A fleet-wide view gets the changes to another principal's runs."},
		{ID: "fleet/completed", Uses: starts("quick"), Run: completedRowStaysSo,
			Rule: "A run that completed never arrives as failed or killed, not even when its session is deleted."},
		{ID: "fleet/afresh", Uses: starts("long"), Run: fleetStartsAfresh,
			Rule: "A reader that sends Last-Event-ID gets meta and a snapshot like any other, and a run that has ended is not active in it."},
		{ID: "fleet/subagent", Uses: with(starts("subagent", "quick"), "stranger"), Run: subagentRowIsAChild,
			Rule: "A subagent's row names its parent, and is its owner's alone."},
		{ID: "workflows/fleet-stranger", Uses: with(starts("workflow", "quick"), "stranger"), Exclusive: "workflows", Run: workflowRowIsTheOwners,
			Rule: "A workflow's rows are not sent to another principal's fleet stream; if it is seen running, its owner's snapshot has one."},
	},
		each(scripted.Check{ID: "fleet/parked", Rule: "A suspended run's row in the snapshot says what it waits for."},
			recipes("approval", "plan_review", "resource_limit"), parkedRowSaysWhy),
	)
}

// firstEventComes opens a stream and reports whether an event came in time. A proxy may hold back the head too.
func firstEventComes(f *scripted.Flow, op string, args scripted.Args) (came bool) {
	ctx, cancel := context.WithTimeout(f.Context(), f.T.Env.RunTime())
	defer cancel()
	err := f.Steps(func(f *scripted.Flow) {
		stream := f.Call(op, args)
		defer stream.Close()
		got, _ := stream.Read(f.T.Env.RunTime(), func(scripted.Event) bool { return true })
		came = len(got) > 0
	})(ctx)
	if ctx.Err() == nil || f.Context().Err() != nil {
		f.Must(err)
	}
	return came
}

// wroteEarly ends a long run, and reports whether it had written anything before that.
func wroteEarly(f *scripted.Flow, run node) bool {
	f.Given("cancelled", object{"run": run})
	return len(slices.DeleteFunc(replayOf(f, run), ofType("done", "failed"))) > 0
}

const noEarlyEvent = "the run of recipes.long writes no event before its end; give it some work first"

func durableStreamIsPrompt(f *scripted.Flow) {
	run := f.Given("running_run")
	if firstEventComes(f, "runsEvents", ofRun(run)) {
		retryUnless(f, statusOf(f, run) == "running", "the run of recipes.long did not keep going")
		return
	}
	skipUnless(f, wroteEarly(f, run), noEarlyEvent)
	f.Failf("nothing came until the run had ended: %s", buffering)
}

func liveStreamIsPrompt(f *scripted.Flow) {
	f.Given("durable")
	if firstEventComes(f.Recipe("long"), "tasksStream", scripted.Args{}) {
		return
	}
	run := f.Given("running_run")
	skipUnless(f, firstEventComes(f, "runsEvents", ofRun(run)) || wroteEarly(f, run), noEarlyEvent)
	f.Failf("the live stream sent nothing of a run that writes events: %s", buffering)
}

func idleStreamHasAHeartbeat(f *scripted.Flow) {
	runs := nodes{f.Given("running_run")}
	if f.HasRecipe("approval") && !f.Global("worker").Get("caps", "approvals").Is(false) {
		runs = append(runs, f.Given("parked_run"))
	}
	idled := make([]bool, len(runs))
	f.Together(len(runs), func(f *scripted.Flow, i int) { idled[i] = staysAliveWhileIdle(f, runs[i]) })
	skipUnless(f, slices.Contains(idled, true), "needs a run that writes no event for 45 s: make recipes.long idle, or give recipes.approval")
}

// staysAliveWhileIdle fails on a silence of 45 s, and reports whether the run went longer than that with no event.
func staysAliveWhileIdle(f *scripted.Flow, run node) bool {
	limit := f.T.Env.Stated(45 * time.Second)
	reply := f.Call("runsEvents", ofRun(run))
	f.Expect(reply.Stream != nil, "expected a stream")
	defer reply.Close()
	for opened, lastEvent := time.Now(), time.Now(); lastEvent.Sub(opened) < limit; {
		reply.Stream.SetTimeout(limit)
		frame, err := reply.Stream.Next()
		f.Expect(!errors.Is(err, exchange.ErrTimeout), "expected a frame or a comment at least every %s, got none for that long", limit)
		if errors.Is(err, io.EOF) {
			return false
		}
		f.Must(err)
		if frame.HasData {
			lastEvent = time.Now()
		} else if time.Since(lastEvent) > limit {
			return true
		}
	}
	return false
}

func eventIDsAreDistinct(f *scripted.Flow) {
	ids := replayOf(f, f.Recipe("chatty").Given("shared_run")).data().having("eventId").texts("eventId")
	skipUnless(f, len(ids) > 1, "the worker's events have no eventId")
	f.Expect(distinct(ids), "two events of one run have the same eventId")
}

func suggestionsFollowOnlyACompletion(f *scripted.Flow) {
	cancelled := f.Given("running_run", object{"extra": object{"suggestNextPrompts": true}})
	f.Given("cancelled", object{"run": cancelled})
	for why, run := range map[string]node{
		"was cancelled": cancelled,
		"did not ask":   f.Given("finished_run"),
		"declined them": f.Given("finished_run", object{"extra": object{"suggestNextPrompts": false}}),
	} {
		f.Expect(len(list(replayOf(f, run).data().find("type", "suggestions").Get("suggestions"))) == 0, "a run that %s has suggestions", why)
	}
}

func logIsPerRun(f *scripted.Flow) {
	first := f.Given("finished_run")
	log, turns := replayOf(f, first).stored(), list(f.Call("traceTurns", ofRun(first)).JSON.Get("turns"))
	second := f.Given("finished_run", inSession(first))
	later := replayOf(f, first).stored()
	logContinues(f, log, later)
	f.Equal("the number of the earlier run's events", len(log), len(later))
	f.Equal("the number of the earlier run's turns", len(turns), len(list(f.Call("traceTurns", ofRun(first)).JSON.Get("turns"))))
	for _, name := range []string{"status", "jobId", "result.result", "result.stats"} {
		f.Equal("the earlier run's "+name, dig(first.Get("record"), name), dig(recordOf(f, first), name))
	}
	endings := replayOf(f, second).data().where("type", "done", "failed")
	f.Expect(len(endings) == 1 && endings[0].Get("result", "taskId").Is(nil, second.Get("taskId").Text()), "the later run's log does not have its own ending alone")
}

func resumePastTheEnd(f *scripted.Flow) {
	run := f.Given("shared_run")
	args := allowing(ofRun(run), "4XX")
	args.Header = object{"Last-Event-ID": "1" + strings.Repeat("0", len(replayOf(f, run).stored().last().ID)+1)}
	// No such id was sent, so the worker may refuse it.
	if reply := try(f, "runsEvents", args); reply.Status/100 != 4 {
		got, _ := reply.Expect().Read(briefly, nil)
		earlier := slices.DeleteFunc(events(got).stored(), ofType("done", "failed"))
		f.Expect(len(earlier) == 0, "a resume from after the last event gave %d earlier ones", len(earlier))
	}
}

func endedWell(log nodes, start node) bool {
	return log.where("type", "tool_end").find("toolCallId", start.Get("toolCallId").Text()).Get("isError").Is(false)
}

func pushedToGit(log nodes) bool {
	return slices.ContainsFunc(log.where("type", "tool_start").where("toolName", "bash"), func(start node) bool {
		return strings.Contains(start.Get("args", "command").Text(), "git push") && endedWell(log, start)
	})
}

// writtenPaths are the paths that a log's write_file and edit_file calls name, by whether the call succeeded.
func writtenPaths(log nodes) (succeeded, others []string) {
	for _, start := range log.where("type", "tool_start").where("toolName", "write_file", "edit_file") {
		path := cmp.Or(start.Get("args", "path").Text(), start.Get("args", "file_path").Text())
		switch {
		case path == "":
		case endedWell(log, start):
			succeeded = append(succeeded, path)
		default:
			others = append(others, path)
		}
	}
	return succeeded, others
}

// namesFile allows for a call that gives a longer path than the workspace's own.
func namesFile(path, ref string) bool { return path == ref || strings.HasSuffix(path, "/"+ref) }

func artifactsMatch(f *scripted.Flow, run node, log nodes) {
	artifacts := list(f.Call("traceArtifacts", ofRun(run)).JSON.Get("artifacts"))
	f.Expect(!pushedToGit(log) || !artifacts.find("kind", "git-push").IsNil(), "a git push succeeded, and is no artifact")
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
	run := f.Recipe("artifact").Given("finished_run")
	log := replayOf(f, run).data()
	retryUnless(f, len(log.where("type", "tool_start")) > 0, "the run of recipes.artifact used no tool")
	artifactsMatch(f, run, log)
	next := f.Given("finished_run", object{"extra": object{"sessionId": run.Get("sessionId").Text(), "jobId": run.Get("jobId").Text()}})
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
	run := f.Given("parked_run")
	succeeded := untilSuspended(f, run).data().where("type", "tool_end").where("isError", false)
	skipUnless(f, len(succeeded) == 0, "the run of recipes.approval uses other tools before it asks")
	f.Expect(len(list(f.Call("traceArtifacts", ofRun(run)).JSON.Get("artifacts"))) == 0, "a run has an artifact before any of its calls has succeeded")
}

func traceHasEveryCall(f *scripted.Flow) {
	run := f.Recipe("chatty").Given("shared_run")
	trace := f.Call("traceTurns", ofRun(run)).JSON
	var blocks nodes
	for _, turn := range list(trace.Get("turns")) {
		blocks = append(blocks, list(turn.Get("blocks"))...)
	}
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

func summaryTakesAWindow(f *scripted.Flow) {
	run := f.Given("shared_run")
	var rows nodes
	f.Eventually("a row for the run in the last hour's summary", func() bool {
		rows = list(f.Call("traceSourceSummary", scripted.Args{Query: object{"sinceSec": 3600}}).JSON.Get("rows")).where("status", "completed")
		if !run.Get("record", "source").IsNil() {
			rows = rows.where("source", run.Get("record", "source").Text())
		}
		return len(rows) > 0
	})
	f.Expect(distinct(rows.texts("source")), "the summary has two rows for one source and status")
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
