package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func lockChecks() []scripted.Check {
	const freed = "The lock is free once the run has ended."
	return slices.Concat([]scripted.Check{
		shared("session.lock/free-after-completion", freed, rules.Find("job.one-at-a-time/freed-succeeded")),
		shared("session.lock/free-after-failure", freed, rules.Find("job.one-at-a-time/freed-failed")),
		shared("session.lock/free-after-cancel", freed, rules.Find("job.one-at-a-time/freed-cancelled")),
		shared("session.lock/free-after-denial", freed, rules.Find("job.one-at-a-time/freed-denied")),
		{ID: "session.lock/resumed", Uses: starts("long"), Run: resumedRunHoldsLock,
			Rule: "A run that has been resumed still holds its session."},
		{ID: "session.lock/free-after-route", Uses: starts("quick", "over_budget"), Run: failedRouteFreesLock,
			Rule: "A synchronous task or a live stream that stops on its budget frees its session."},
	},
		each(scripted.Check{ID: "session.lock/held-by",
			Rule: "The run of a synchronous task or of the live stream holds its session like any other.",
		}, []variant[heldRoute]{{"tasks", heldRoute{"tasksSubmit", "approval"}}, {"stream", heldRoute{"tasksStream", "long"}}}, blockingRunHoldsLock),
	)
}

// A heldRoute is a submit that waits for its run, with a recipe whose run can be ended afterwards: the live stream's
// by dropping it, and a synchronous task's by a denial, since only a run of /v1/runs need take a cancel.
type heldRoute struct{ op, recipe string }

func (h heldRoute) uses() scripted.Uses { return starts("quick", h.recipe) }

func resumedRunHoldsLock(f *scripted.Flow) {
	run := preempted(f)
	resumed(f, run, func(f *scripted.Flow) {
		if f.Within(briefly, func() bool { return statusOf(f, run) != "running" }) {
			skipIfItRecurs(f, "the run of recipes.long does not keep going once it is resumed")
		}
		second := try(f, "runsCreate", scripted.Args{Body: object{"sessionId": run.SessionID}})
		f.Equal("activeTaskId", run.TaskID, second.Expect(http.StatusConflict).JSON.Get("activeTaskId"))
		f.Call("sessionsDelete", ofSession(run), http.StatusConflict)
	})
}

func failedRouteFreesLock(f *scripted.Flow) {
	earlier := fixture.FinishedRun.Given(f)
	submitWhenFree(f.Recipe("over_budget"), "tasksSubmit", earlier, nil).Expect()
	f.Because("after a synchronous task", func() {
		submitWhenFree(f.Recipe("over_budget"), "tasksStream", earlier, nil).Expect().Read(f.T.Env.RunTime(), nil)
	})
	f.Because("after a live stream", func() { sessionIsFree(f, earlier) })
}

func blockingRunHoldsLock(f *scripted.Flow, route heldRoute) {
	earlier, job := fixture.FinishedRun.Given(f), newJob()
	if route.recipe == "long" {
		reliesOn(f, fixture.Run{JobID: job})
	}
	beside(f, func(f *scripted.Flow) {
		submitWhenFree(f.Recipe(route.recipe), route.op, earlier, object{"jobId": job})
	}, func(f *scripted.Flow) {
		var row node
		f.Within(f.T.Env.RunTime(), func() bool {
			row = list(f.Call("traceList", scripted.Args{Query: object{"jobId": job}}).JSON.Get("tasks")).find("jobId", job)
			return !row.IsNil() && (route.recipe == "long" || !row.Get("status").Is("running"))
		})
		retryUnless(f, !row.Get("status").Is("completed"), "the run of recipes."+route.recipe+" ended at once")
		skipUnless(f, row.Get("status").Is("running", "suspended"), "the worker does not list a run of "+route.op+" that is going or waits at a gate")
		sessionIsHeld(f, fixture.Run{TaskID: row.Get("id").Text(), SessionID: earlier.SessionID})
	})
}
