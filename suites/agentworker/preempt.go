package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func preemptChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "gate.preempt/running", Uses: starts("long", "quick"), Run: preemptAndResume,
			Rule: "A preempted run suspends on resource_limit, and a resume sets it going again."},
		{ID: "gate.preempt/again", Uses: starts("long"), Run: preemptAgain,
			Rule: "A run that was preempted and resumed can be preempted again, and its log keeps both pauses in order."},
		{ID: "gate.preempt/resume-limit", Uses: starts("resource_limit"), Run: resumePassesALimit,
			Rule: "A resume gets past a resource limit."},
		shared("gate.preempt/terminal", "Preempting a run that has ended gets 202, and changes nothing.", latePreempt{}, rules.Find("job.cancel/ended-succeeded")),
		shared("gate.preempt/failed", "Preempting a run that has failed gets 202, and changes nothing.", latePreempt{}, rules.Find("job.cancel/ended-cancelled")),
	}, each(scripted.Check{ID: "gate.preempt/suspended", Rule: "Preempting a suspended run gets 409, and it stays at its gate."},
		recipes("approval", "plan_review", "resource_limit"), refusedAtAGate("assistantPreempt")))
}

// latePreempt sends a preempt in place of the cancel of a run that has ended.
type latePreempt struct{ Driver }

func (d latePreempt) Cancel(f *scripted.Flow, j job.Ref) job.Reply {
	if !hasEnded(f, fixture.Run{TaskID: j.ID}) {
		return d.Driver.Cancel(f, j)
	}
	return job.Sort(f, f.Call("assistantPreempt", ofRef(j), http.StatusAccepted).Reply)
}

func refusedAtAGate(op string) func(*scripted.Flow, recipe) {
	return func(f *scripted.Flow, r recipe) {
		run := fixture.GatedRun.Given(f.Recipe(string(r)))
		f.Call(op, ofRun(run), http.StatusConflict)
		stillGated(f, run)
	}
}

// preempt suspends a long run on a resource limit, as set-up.
func preempt(f *scripted.Flow, run fixture.Run) fixture.Run {
	f.SetUp(func() {
		f.Call("assistantPreempt", ofRun(run))
		awaitPreempt(f, run)
	})
	return run
}

func preempted(f *scripted.Flow) fixture.Run { return preempt(f, fixture.RunningRun.Given(f)) }

// resumed resumes a long run and then does more, since the reply to a resume may wait until the run stops.
func resumed(f *scripted.Flow, run fixture.Run, then func(f *scripted.Flow)) {
	whileWaiting(f, func(f *scripted.Flow) {
		f.Call("assistantResume", ofRun(run))
	}, func(f *scripted.Flow) {
		f.Eventually("the run to go on after a resume", func() bool { return statusOf(f, run) != "suspended" })
		then(f)
	})
}

func preemptAndResume(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	f.Call("assistantPreempt", ofRun(run), http.StatusAccepted)
	awaitPreempt(f, run)
	run.Row = awaitInbox(f, run)
	f.Equal("the gate in the inbox", "resource_limit", run.Row.Get("gateKind"))
	f.Because("a preempted run is suspended", func() { f.Call("assistantPreempt", ofRun(run), http.StatusConflict) })
	f.Because("a preempted run keeps its session", func() { sessionIsHeld(f, run) })
	f.Together(2, func(f *scripted.Flow, i int) { // the reply to a resume may wait until the run stops, and this one never would
		if i == 0 {
			f.Call("assistantResume", ofRun(run), http.StatusOK)
			return
		}
		gatePassed(f, run)
		fixture.End(f, run)
	})
}

func resumePassesALimit(f *scripted.Flow) {
	run := fixture.GatedRun.Given(f.Recipe("resource_limit"))
	f.Call("assistantResume", ofRun(run), http.StatusOK)
	gatePassed(f, run)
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
