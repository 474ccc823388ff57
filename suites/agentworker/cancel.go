package agentworker

import (
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func cancelChecks() []scripted.Check {
	const late = "Cancelling a run that has ended gets 202 with its terminal status, and changes nothing."
	exact := cancelReplies{Driver{}}
	return slices.Concat([]scripted.Check{
		shared("run.cancel/terminal-completed", late, exact, rules.Find("job.cancel/ended-succeeded")),
		shared("run.cancel/terminal-failed", late, exact, rules.Find("job.cancel/ended-failed")),
		shared("run.cancel/earlier-run", "Cancelling or preempting a run that has ended does nothing to its session's next run, or to the lock.",
			preemptsToo{exact}, rules.Find("job.cancel/earlier-job")),
		shared("run.cancel/refused", "A cancel that a suspended run refused does not end the run later.",
			preemptsToo{exact}, rules.Find("job.cancel/paused")),
		shared("run.cancel/mid-run", "A run that is cancelled in the midst of its work has one ending, and keeps its status.",
			orderedLog{}, rules.Find("job.cancel/early")),
		shared("run.detached/durable", "Dropping the event stream does not stop a durable run.", Driver{}, rules.Find("job.events/last-reader-leaves")),
		{ID: "run.cancel/running", Uses: starts("long"), Run: cancelFailsTheRun,
			Rule: "Cancelling a running run gets 202 cancelling, and the run then fails with errorCode cancelled."},
		{ID: "run.cancel/preempted", Uses: starts("long"), Run: cancelAroundPreempt,
			Rule: "A preempted run refuses a cancel with 409, and takes one once it has been resumed."},
		{ID: "run.detached/live-stream", Uses: starts("quick", "long"), Run: droppedLiveRunFreesItsSession,
			Rule: "Dropping the live stream aborts its run, so that its session takes a new submit."},
		{ID: "run.detached/live-record", Uses: starts("long"), Run: droppedLiveRunEnds,
			Rule: "The run of a live stream that was dropped does not stay running in the task list, and what its row says that it cost is in usage."},
	}, each(scripted.Check{ID: "run.cancel/suspended", Rule: "Cancelling a suspended run gets 409, and it stays at its gate."},
		recipes("approval", "question", "plan_review", "resource_limit"), refusedAtAGate("runsCancel")))
}

// cancelReplies cancels only runs that are at rest, and holds each reply to what the contract says of their status.
type cancelReplies struct{ job.Driver }

func (cancelReplies) Cancel(f *scripted.Flow, j job.Ref) job.Reply {
	run := fixture.Run{TaskID: j.ID}
	if status := statusOf(f, run); status != "suspended" {
		return job.Sort(f, cancelAnswers(f, run, status).Reply)
	}
	return job.Sort(f, f.Call("runsCancel", ofRun(run), http.StatusConflict).Reply)
}

func cancelAnswers(f *scripted.Flow, run fixture.Run, status string) *scripted.Reply {
	ack := f.Call("runsCancel", ofRun(run), http.StatusAccepted)
	f.Equal("the status in the reply to a cancel", status, ack.JSON.Get("status"))
	f.Equal("its taskId", run.TaskID, ack.JSON.Get("taskId"))
	return ack
}

// preemptsToo follows each cancel with a preempt, which must have as little effect on a run that is at rest.
type preemptsToo struct{ job.Driver }

func (d preemptsToo) Cancel(f *scripted.Flow, j job.Ref) job.Reply {
	reply := d.Driver.Cancel(f, j)
	send(f, "assistantPreempt", ofRef(j))
	return reply
}

func (d preemptsToo) Get(f *scripted.Flow, j job.Ref) job.Record {
	record := d.Driver.Get(f, j)
	if record.Word == "suspended" && f.T.Sent("assistantPreempt") {
		gate := inboxRow(f, fixture.RunOf(node{Value: record.Data}))
		f.Expect(!gate.Get("gateKind").Is("resource_limit"), "a preempt that came while a run was at rest has stopped one later")
	}
	return record
}

func cancelFailsTheRun(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	cancelAnswers(f, run, "cancelling")
	awaitStop(f, run, "its cancel")
	record := recordOf(f, run)
	retryUnless(f, heartbeat(f) == 0 || !record.Get("status").Is("completed"), "the run of recipes.long ended before the cancel reached it")
	f.Equal("the status and the errorCode of a cancelled run", []string{"failed", "cancelled"}, []node{record.Get("status"), record.Get("errorCode")})
	cancelAnswers(f, run, "failed")
}

func droppedLiveRunFreesItsSession(f *scripted.Flow) {
	args := scripted.Args{Body: object{"sessionId": fixture.IdleSession.Given(f)}}
	stream := f.Recipe("long").Call("tasksStream", args)
	_, ending := stream.Read(20*time.Millisecond, nil)
	stream.Close()
	retryUnless(f, ending != scripted.Closed, didNotKeepGoing)
	untilFree(f, f.T.Env.RunTime(), func() *scripted.Reply { return try(f, "tasksSubmit", args) }).Expect(http.StatusOK)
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

func droppedLiveRunEnds(f *scripted.Flow) {
	fixture.Durable.Require(f)
	jobID := fixture.NewJobID()
	stream := f.Recipe("long").Call("tasksStream", scripted.Args{Body: object{"jobId": jobID}})
	listedAs := func(status string) bool {
		return !list(f.Call("traceList", scripted.Args{Query: object{"jobId": jobID}}).JSON.Get("tasks")).find("status", status).IsNil()
	}
	running := func() bool { return listedAs("running") }
	listed := f.Within(f.T.Env.Settle(), func() bool {
		retryUnless(f, !listedAs("completed"), didNotKeepGoing)
		return running()
	})
	skipUnless(f, listed, "the worker does not list a run of tasksStream while it is going")
	stream.Read(shortWait, ofType("turn_end")) // so that it may have spent something
	stream.Close()
	f.Expect(f.Within(f.T.Env.RunTime(), func() bool { return !running() }), "the run is still running %s after its stream was dropped", f.T.Env.RunTime())
	rowIsBooked(f, jobID)
}
