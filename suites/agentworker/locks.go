package agentworker

import (
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func lockChecks() []scripted.Check {
	const freed = "The lock is free once the run has ended."
	const held = "A submit to a session with a running or suspended run gets 409, with that run as activeTaskId."
	return slices.Concat([]scripted.Check{
		shared("session.lock/free-after-completion", freed, Driver{}, rules.Find("job.one-at-a-time/freed-succeeded")),
		shared("session.lock/free-after-failure", freed, Driver{}, rules.Find("job.one-at-a-time/freed-failed")),
		shared("session.lock/free-after-cancel", freed, Driver{}, rules.Find("job.one-at-a-time/freed-cancelled")),
		shared("session.lock/free-after-denial", freed, Driver{}, rules.Find("job.one-at-a-time/freed-denied")),
		{ID: "session.lock/running", Uses: starts("quick", "long"), Rule: held, Run: func(f *scripted.Flow) { refusesEachRoute(f, fixture.RunningRun.Given(f), "running") }},
		{ID: "session.lock/no-trace", Uses: starts("quick", "long"), Run: refusalLeavesNoHistory,
			Rule: "A submit that is refused for a busy session leaves nothing in its history."},
		{ID: "session.lock/race", Uses: starts("quick", "long"), Run: oneSubmitWins,
			Rule: "Of several long runs sent at once to one session, one wins, and the others are told which."},
		{ID: "session.lock/free-after-expiry", Uses: expiring("approval", "quick"), Run: expiryFreesLock,
			Rule: "The lock is free once a run whose approval expired has ended."},
		{ID: "session.lock/resumed", Uses: starts("long"), Run: resumedRunHoldsLock,
			Rule: "A run that has been resumed still holds its session."},
		{ID: "session.lock/free-after-route", Uses: starts("quick", "over_budget"), Run: failedRouteFreesLock,
			Rule: "A synchronous task or a live stream that stops on its budget frees its session."},
	},
		each(scripted.Check{ID: "session.lock/held-by",
			Rule: "The run of a synchronous task or of the live stream holds its session like any other.",
		}, []variant[heldRoute]{{"tasks", heldRoute{"tasksSubmit", "approval"}}, {"stream", heldRoute{"tasksStream", "long"}}}, blockingRunHoldsLock),
		each(scripted.Check{ID: "session.lock", Rule: held}, recipes("approval", "question", "plan_review", "resource_limit"), func(f *scripted.Flow, r recipe) {
			refusesEachRoute(f, fixture.ParkedRun.Given(f.Recipe(string(r))), "suspended")
		}),
	)
}

// A heldRoute is a submit that waits for its run, with a recipe whose run can be ended afterwards: the live stream's
// by dropping it, and a synchronous task's by a denial, since only a run of /v1/runs need take a cancel.
type heldRoute struct{ op, recipe string }

func (h heldRoute) uses() scripted.Uses { return starts("quick", h.recipe) }

func resumedRunHoldsLock(f *scripted.Flow) {
	run := preempted(f)
	resumed(f, run, func(f *scripted.Flow) {
		if f.Within(shortWait, func() bool { return statusOf(f, run) != "running" }) {
			skipIfItRecurs(f, "the run of recipes.long does not keep going once it is resumed")
		}
		isLockedBy(f, run, "runsCreate", scripted.Args{})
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
	earlier, jobID := fixture.FinishedRun.Given(f), fixture.NewJobID()
	if route.recipe == "long" {
		reliesOn(f, fixture.Run{JobID: jobID})
	}
	whileWaiting(f, func(f *scripted.Flow) {
		submitWhenFree(f.Recipe(route.recipe), route.op, earlier, object{"jobId": jobID})
	}, func(f *scripted.Flow) {
		var row node
		f.Within(f.T.Env.RunTime(), func() bool {
			row = list(f.Call("traceList", scripted.Args{Query: object{"jobId": jobID}}).JSON.Get("tasks")).find("jobId", jobID)
			return !row.IsNil() && (route.recipe == "long" || !row.Get("status").Is("running"))
		})
		retryUnless(f, !row.Get("status").Is("completed"), "the run of recipes."+route.recipe+" ended at once")
		skipUnless(f, row.Get("status").Is("running", "suspended"), "the worker does not list a run of "+route.op+" that is going or waits at a gate")
		sessionIsHeld(f, fixture.Run{TaskID: row.Get("id").Text(), SessionID: earlier.SessionID})
	})
}

func isLockedBy(f *scripted.Flow, holder fixture.Run, op string, args scripted.Args) {
	args.Body = merged(args.Body, inSession(holder))
	f.Equal("activeTaskId", holder.TaskID, f.Call(op, args, http.StatusConflict).JSON.Get("activeTaskId"))
}

func refusesEachRoute(f *scripted.Flow, run fixture.Run, status string) {
	isLockedBy(f, run, "runsCreate", scripted.Args{})
	isLockedBy(f, run, "runsCreate", scripted.Args{Header: object{keyHeader: newID()}})
	isLockedBy(f, run, "tasksSubmit", scripted.Args{})
	isRefused(f, try(f, "tasksStream", allowing(scripted.Args{Body: inSession(run)}, "4XX")))
	hasStatus(f, run, status)
}

func refusalLeavesNoHistory(f *scripted.Flow) {
	run, mark := fixture.RunningRun.Given(f), fixture.NewJobID()
	isLockedBy(f, run, "runsCreate", scripted.Args{Body: object{"objective": "Reply with " + mark + ". Use no tool."}})
	f.Expect(!mentions(f.Call("sessionsGet", ofSession(run)).JSON.Get("messages"), mark), "the session's messages have the submit that was refused")
}

func expiryFreesLock(f *scripted.Flow) {
	run := fixture.ParkedRun.Given(f)
	f.Hook("expire_approval", inSession(run))
	moved := f.Within(f.T.Env.Settle(), func() bool { return statusOf(f, run) != "suspended" })
	skipUnless(f, moved, "the run stays suspended after hooks.expire_approval")
	atRest(f, run)
	finish(f, run)
	sessionIsFree(f, run)
}

// raceInSession sends long runs at once to the session of one that has ended, and gives the winner. It reports whether
// a loser was told of the earlier run, which is true only while its lock lasts.
func raceInSession(f *scripted.Flow, earlier fixture.Run, copies int, jobID string) (holder fixture.Run, namedEarlier bool) {
	lost := func(reply *exchange.Reply) bool { return reply.Status == http.StatusConflict }
	race := probe.Race{
		Wanted: "202 or 409", Lost: lost,
		Won: func(reply *exchange.Reply) bool { return reply.Status/100 == 2 },
		Early: func(reply *exchange.Reply) bool {
			return lost(reply) && memberOf(reply, "activeTaskId") == earlier.TaskID
		},
	}
	for range copies {
		race.Requests = append(race.Requests, f.Recipe("long").Request("runsCreate", scripted.Args{Body: object{"sessionId": earlier.SessionID, "jobId": jobID}}))
	}
	began := time.Now()
	replies, winner, err := race.Run(f.Context(), f.T)
	f.Must(err)
	f.T.Timed("session race", began)
	holder = fixture.Run{TaskID: memberOf(replies[winner], "taskId"), SessionID: earlier.SessionID}
	for _, loser := range slices.Delete(replies, winner, winner+1) {
		switch named := memberOf(loser, "activeTaskId"); named {
		case holder.TaskID:
		case earlier.TaskID:
			namedEarlier = true
		default:
			f.Must(check.Failf(loser.Exchange, "expected a loser to be told of the winner, %s; got %s", holder.TaskID, f.T.Show(named)))
		}
	}
	return holder, namedEarlier
}

func oneSubmitWins(f *scripted.Flow) {
	earlier, jobID := fixture.FinishedRun.Given(f), fixture.NewJobID()
	reliesOn(f, fixture.Run{JobID: jobID})
	holder, namedEarlier := raceInSession(f, earlier, 8, jobID)
	warnUnless(f, !namedEarlier, "a loser was told of the run that had ended")
	isLockedBy(f, holder, "runsCreate", scripted.Args{})
}

// raceForSession is the race of a load test.
func raceForSession(f *scripted.Flow) {
	first := fixture.StartedRun.Do(f)
	completes(f, first)
	holder, namedEarlier := raceInSession(f, first, racers, fixture.NewJobID())
	if namedEarlier {
		isLockedBy(f, holder, "runsCreate", scripted.Args{})
	}
	isEnded(f, holder.TaskID)
}
