package agentworker

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// The calls and waits that many checks share.

const (
	// shortWait is how long a stream is watched for something that need not come.
	shortWait = 300 * time.Millisecond
	// stopDelay is how long a run is watched after a call that must not stop it, since a stop lands a moment later.
	stopDelay = 750 * time.Millisecond
)

func newID() string { return uuid.Must(uuid.NewV7()).String() }

func ofRun(run fixture.Run) scripted.Args {
	return scripted.Args{Path: object{"taskId": run.TaskID}}
}
func ofSession(run fixture.Run) scripted.Args { return inPath(run.SessionID) }
func inPath(session string) scripted.Args     { return scripted.Args{Path: object{"sessionId": session}} }

// inSession is what a fixture takes to start its run in another's session.
func inSession(run fixture.Run) object { return object{"sessionId": run.SessionID} }

func markedObjective(mark string) object {
	return object{"objective": mark + ": reply with the one word ok. Use no tool."}
}

// heartbeat is how long another replica may take to hear of a cancel or a preempt.
func heartbeat(f *scripted.Flow) time.Duration {
	if f.T.Env.Config.Target.Replicas == 1 {
		return 0
	}
	return f.T.Env.Stated(time.Minute)
}

func stopTime(f *scripted.Flow) time.Duration { return f.T.Env.RunTime() + heartbeat(f) }

func hasRunStore(f *scripted.Flow) bool { return f.Global("worker").Get("durable").Is(true) }

func recordOf(f *scripted.Flow, run fixture.Run) node   { return f.Call("runsGet", ofRun(run)).JSON }
func statusOf(f *scripted.Flow, run fixture.Run) string { return recordOf(f, run).Get("status").Text() }
func hasEnded(f *scripted.Flow, run fixture.Run) bool {
	return recordOf(f, run).Get("status").Is(terminalStatuses...)
}

func hasStatus(f *scripted.Flow, run fixture.Run, want string) {
	f.Equal("the run's status", want, statusOf(f, run))
}

func awaitStop(f *scripted.Flow, run fixture.Run, after string) {
	f.Expect(f.Within(stopTime(f), func() bool { return statusOf(f, run) != "running" }), "the run is still running %s after %s", stopTime(f), after)
}

func awaitPreempt(f *scripted.Flow, run fixture.Run) {
	f.Expect(f.Within(stopTime(f), func() bool { return stillGoing(f, run) == "suspended" }), "the run did not become suspended within %s", stopTime(f))
}

// listRow is the run's row in the task list, under its jobId and any other filters.
func listRow(f *scripted.Flow, run fixture.Run, filters object) node {
	query := merged(object{"jobId": run.JobID}, filters)
	return list(f.Call("traceList", scripted.Args{Query: query}).JSON.Get("tasks")).find("id", run.TaskID)
}

func pendingRow(f *scripted.Flow, run fixture.Run) node {
	return list(f.Call("approvalsList", scripted.Args{}).JSON.Get("pending")).find("sessionId", run.SessionID)
}

// inboxRow also looks under the run's own id, which the contract allows for the row's sessionId.
func inboxRow(f *scripted.Flow, run fixture.Run) node {
	return list(f.Call("inboxList", scripted.Args{}).JSON.Get("inbox")).find("sessionId", run.SessionID, run.TaskID)
}

func awaitInbox(f *scripted.Flow, run fixture.Run) (row node) {
	f.Eventually("the suspended run in the inbox", func() bool {
		row = inboxRow(f, run)
		return !row.IsNil()
	})
	return row
}

func assistantRow(f *scripted.Flow, run fixture.Run) node {
	return list(f.Call("assistantTasks", scripted.Args{}).JSON.Get("tasks")).find("taskId", run.TaskID)
}

func manifestOf(f *scripted.Flow, session string) node {
	return f.Call("sessionSyncManifest", inPath(session)).JSON.Get("manifest")
}

func decide(f *scripted.Flow, pending fixture.Run, body any) *scripted.Reply {
	return try(f, "approvalsDecide", allowing(withBody(ofSession(pending), body), "4XX"))
}

// resolve sends a decision that has to be accepted, and waits for its effect.
func resolve(f *scripted.Flow, pending fixture.Run, body any) {
	f.Call("approvalsDecide", withBody(ofSession(pending), body), http.StatusOK)
	decided(f, pending)
}

// decidedIf demands that a decision took effect if it was accepted, and had none otherwise.
func decidedIf(f *scripted.Flow, pending fixture.Run, accepted bool) {
	if accepted {
		decided(f, pending)
	} else {
		stillPending(f, pending)
	}
}

// finish takes a run to its end, refusing whatever it waits for.
func finish(f *scripted.Flow, run fixture.Run) node {
	record := fixture.End(f, run)
	if !record.Get("status").Is(terminalStatuses...) {
		f.Undecidedf("the run could not be ended")
	}
	return record
}

// submitWhenFree submits to a session, whose lock may outlast its last run by a moment.
func submitWhenFree(f *scripted.Flow, op string, session fixture.Run, body object) *scripted.Reply {
	args := scripted.Args{Body: merged(body, inSession(session)), Unlisted: check.Statuses{"4XX", "501"}}
	last := untilFree(f, f.T.Env.Settle(), func() *scripted.Reply { return send(f, op, args) })
	if last.Status != http.StatusNotImplemented {
		conclusive(f, last)
	}
	return last
}

func sessionIsFree(f *scripted.Flow, run fixture.Run) {
	status := submitWhenFree(f, "runsCreate", run, nil).Status
	f.Expect(status == http.StatusAccepted, "expected the session to take a new run, got %d", status)
}

// sessionIsHeld waits for the refusal to name the run, since an earlier run's lock may outlast it by a moment.
func sessionIsHeld(f *scripted.Flow, run fixture.Run) {
	f.Eventually("the run that holds the session as activeTaskId", func() bool {
		refusal := f.Call("runsCreate", scripted.Args{Body: object{"sessionId": run.SessionID}}, http.StatusConflict).JSON
		f.Expect(refusal.Get("errorCode").Is(nil, "conflict"), "the errorCode of a busy session is not conflict")
		return refusal.Get("activeTaskId").Is(run.TaskID)
	})
}

// submitAndFinish makes a run by one of the three routes, and gives it with its result.
func submitAndFinish(f *scripted.Flow, op string, body object) (run fixture.Run, result node) {
	jobID := fixture.NewJobID()
	body = merged(body, object{"jobId": jobID})
	var ids node
	switch op {
	case "tasksStream":
		got, ending := f.Call(op, scripted.Args{Body: body}).Read(f.T.Env.RunTime(), stops)
		retryUnless(f, ending == scripted.Met, "the run did not stop")
		result = events(got).last().Data.Get("result")
		ids = result
	case "runsCreate":
		ids = f.Call(op, scripted.Args{Body: body}).JSON
		result = atRest(f, fixture.RunOf(ids)).Get("result")
	default:
		result = f.Call(op, scripted.Args{Body: body}).JSON
		ids = result
	}
	run = fixture.RunOf(ids)
	run.JobID = jobID
	return run, result
}

// replayOf reads the events of a run that has ended.
func replayOf(f *scripted.Flow, run fixture.Run) events {
	got, ending := f.Call("runsEvents", ofRun(run)).Read(f.T.Env.Settle(), nil)
	f.Expect(ending == scripted.Closed, "the stream of a run that has ended is still open after %d events", len(got))
	return got
}

// untilSuspended reads the events of a suspended run up to its gate.
func untilSuspended(f *scripted.Flow, run fixture.Run) events {
	stream := f.Call("runsEvents", ofRun(run))
	defer stream.Close()
	return readUntil(f, stream, f.T.Env.Settle(), ofType("suspended"), "the stream of a suspended run has no suspended event")
}

// untilEnded reads the events of a run that has ended up to its terminal one.
func untilEnded(f *scripted.Flow, run fixture.Run) events {
	return readUntil(f, f.Call("runsEvents", ofRun(run)), f.T.Env.Settle(), fixture.IsEnding, "the replay of a run that has ended has no terminal event")
}

// deleteOwnSessions finds what no receipt named, such as a fork. It goes by each row's owner, since a gateway may
// list a real account's sessions to any principal.
func deleteOwnSessions(f *scripted.Flow) {
	if f.Me() == "" || !hasRunStore(f) {
		return
	}
	listed := send(f, "sessionsList", scripted.Args{Query: object{"limit": 100}})
	for _, row := range list(listed.JSON.Get("sessions")).where("owner", f.Me()) {
		send(f, "sessionsDelete", ofSession(fixture.RunOf(row)))
	}
}

func memoryText(f *scripted.Flow) string {
	return f.Call("memoryGet", scripted.Args{}).JSON.Get("content").Text()
}

func appendNote(f *scripted.Flow, session, content string) node {
	return f.Call("memoryAppend", withBody(inPath(session), object{"content": content})).JSON
}

func ofNote(session string, note node) scripted.Args {
	return scripted.Args{Path: object{"sessionId": session, "noteId": note.Get("id").Text()}}
}

func asPrincipal(args scripted.Args, principal any) scripted.Args {
	args.Header = object{"x-agent-principal": principal}
	return args
}
