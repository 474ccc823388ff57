package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func cancelChecks() []scripted.Check {
	return []scripted.Check{
		shared("run.detached/durable", "Dropping the event stream does not stop a durable run.", rules.Find("job.events/last-reader-leaves")),
		{ID: "run.cancel/earlier-run", Uses: starts("quick", "long"), Run: lateStopsLeaveTheNextRun,
			Rule: "Cancelling or preempting a run that has ended does nothing to its session's next run, or to the lock."},
		{ID: "run.cancel/preempted", Uses: starts("long"), Run: cancelAroundPreempt,
			Rule: "A preempted run refuses a cancel with 409, and takes one once it has been resumed."},
		{ID: "run.cancel/refused", Uses: starts("approval"), Run: refusedCancelLeavesNoTrace,
			Rule: "A cancel that a suspended run refused does not end the run later."},
		{ID: "run.cancel/mid-run", Uses: starts("chatty"), Run: cancelIsFinal,
			Rule: "A run that is cancelled in the midst of its work has one ending, and keeps its status."},
		{ID: "run.detached/live-record", Uses: starts("long"), Run: droppedLiveRunEnds,
			Rule: "The run of a live stream that was dropped does not stay running in the task list."},
	}
}

// preempted gives a long run that is suspended on a resource limit.
func preempted(f *scripted.Flow) fixture.Run {
	run := fixture.RunningRun.Given(f)
	f.SetUp(func() {
		f.Call("assistantPreempt", ofRun(run))
		awaitPreempt(f, run)
	})
	return run
}

// resumed resumes a long run and then does more, since the reply to a resume may wait until the run stops.
func resumed(f *scripted.Flow, run fixture.Run, then func(f *scripted.Flow)) {
	beside(f, func(f *scripted.Flow) {
		f.Call("assistantResume", ofRun(run))
	}, func(f *scripted.Flow) {
		f.Eventually("the run to go on after a resume", func() bool { return statusOf(f, run) != "suspended" })
		then(f)
	})
}

func lateStopsLeaveTheNextRun(f *scripted.Flow) {
	earlier := fixture.FinishedRun.Given(f)
	stopEarlier := func() {
		f.Call("runsCancel", ofRun(earlier), http.StatusAccepted)
		send(f, "assistantPreempt", ofRun(earlier))
	}
	stopEarlier()
	run := fixture.StartedRun.Given(f.Recipe("long"), inSession(earlier))
	stopEarlier()
	keepsRunning(f, run)
	sessionIsHeld(f, run)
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
	pending := fixture.SuspendedRun.Given(f)
	f.Call("runsCancel", ofRun(pending), http.StatusConflict)
	send(f, "assistantPreempt", ofRun(pending))
	approve(f, pending)
	f.Expect(!atRest(f, pending).Get("errorCode").Is("cancelled"), "the run was cancelled once it was approved")
	f.Expect(!inboxRow(f, pending).Get("gateKind").Is("resource_limit"), "the run was preempted once it was approved")
}

func cancelIsFinal(f *scripted.Flow) {
	run := fixture.StartedRun.Given(f.Recipe("chatty"))
	f.Call("runsCancel", ofRun(run))
	// The cancel may lose to the run's end. Whichever comes first must stand.
	ended := atRest(f, run)
	retryUnless(f, ended.Get("status").Is(terminalStatuses...), "the run of recipes.chatty did not end")
	f.Within(briefly, func() bool {
		hasStatus(f, run, ended.Get("status").Text())
		return false
	})
	log := replayOf(f, run).stored()
	f.Expect(slices.IndexFunc(log, ofType("done", "failed")) == len(log)-1, "the log goes on after the run's ending, or has none")
}

func droppedLiveRunEnds(f *scripted.Flow) {
	fixture.Durable.Require(f)
	job := newJob()
	stream := f.Recipe("long").Call("tasksStream", scripted.Args{Body: object{"jobId": job}})
	listedAs := func(status string) bool {
		return !list(f.Call("traceList", scripted.Args{Query: object{"jobId": job}}).JSON.Get("tasks")).find("status", status).IsNil()
	}
	running := func() bool { return listedAs("running") }
	listed := f.Within(f.T.Env.Settle(), func() bool {
		retryUnless(f, !listedAs("completed"), didNotKeepGoing)
		return running()
	})
	skipUnless(f, listed, "the worker does not list a run of tasksStream while it is going")
	stream.Close()
	f.Expect(f.Within(f.T.Env.RunTime(), func() bool { return !running() }), "the run is still running %s after its stream was dropped", f.T.Env.RunTime())
}
