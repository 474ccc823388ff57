package agentworker

import (
	"context"
	"errors"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// pastAHeartbeat is longer than the 30 s between a run's heartbeats, and shorter than the default wait for a task.
const pastAHeartbeat = 35 * time.Second

func idleChecks() []scripted.Check {
	const rule = "Time alone changes nothing: streams stay open, a waiting call is not cut, and runs keep their states, locks and keys."
	return []scripted.Check{
		{ID: "idle/wait", Uses: starts("long"), RunsAtOnce: 5, Rule: rule, Run: func(f *scripted.Flow) { idlingChangesNothing(f, f.T.Env.Idle()) }},
		{ID: "idle/past-heartbeat", Uses: starts("long"), RunsAtOnce: 5, Rule: rule, Slow: true,
			Run: func(f *scripted.Flow) { idlingChangesNothing(f, f.T.Env.Stated(pastAHeartbeat)) }},
	}
}

// idlingChangesNothing runs all that has to wait at once, so that there is one wait.
func idlingChangesNothing(f *scripted.Flow, wait time.Duration) {
	fixture.Durable.Require(f)
	job.Run(f, Driver{}, func(c *job.Client) {
		parts := rules.IdleParts(c, wait)
		if fixture.Capability(f, "approvals").Is(false) {
			parts = parts[:1]
		}
		for _, own := range []func(*scripted.Flow, time.Duration){streamsStayOpen, callerWaits("tasksSubmit"), callerWaits("tasksStream")} {
			parts = append(parts, func(c *job.Client) { own(c.Flow, wait) })
		}
		c.Together(len(parts), func(c *job.Client, i int) { parts[i](c) })
	})
}

// isStillRunning reports whether a long run is still going after the wait. It may have completed, or used up its budget.
func isStillRunning(f *scripted.Flow, run fixture.Run) bool {
	record := recordOf(f, run)
	if record.Get("status").Is("failed") && !mentions(record.Get("errorCode"), "budget.") {
		failIfItRecurs(f, "a run of recipes.long that was left alone failed, with "+f.T.Show(record.Get("errorCode").Value))
	}
	if !record.Get("status").Is("running") {
		f.T.Untested("needs recipes.long to last for timeouts.idle")
	}
	return record.Get("status").Is("running")
}

func streamsStayOpen(f *scripted.Flow, wait time.Duration) {
	run := fixture.RunningRun.Given(f)
	streams := map[string]scripted.Args{"runsEvents": ofRun(run), "fleetStream": {}}
	ops := []string{"runsEvents", "fleetStream"}
	f.Together(len(ops), func(f *scripted.Flow, i int) {
		reply := send(f, ops[i], streams[ops[i]])
		if reply.Stream == nil {
			return
		}
		var ending scripted.Ending
		err := f.Try(func() { _, ending = reply.Read(wait, nil) })
		if err != nil && !check.AsStop(err).Disturbed {
			f.Must(err)
		}
		if isStillRunning(f, run) && ending != scripted.TimedOut {
			f.Must(check.Failf(reply.Exchange, "the stream ended within %s, while its run was going; look for a timeout in the server or a proxy", wait))
		}
	})
}

// callerWaits makes a call that lasts as long as its run, and cancels that run after the wait.
func callerWaits(op string) func(*scripted.Flow, time.Duration) {
	return func(f *scripted.Flow, wait time.Duration) {
		jobID, began := fixture.NewJobID(), time.Now()
		if timeouts := f.T.Env.Config.Timeouts; op == "tasksSubmit" && wait >= timeouts.Scaled(timeouts.Request+timeouts.Run) {
			return // the call would be given up first
		}
		var result node
		whileWaiting(f, func(f *scripted.Flow) {
			err := f.Try(func() {
				reply := f.Recipe("long").Call(op, scripted.Args{Body: object{"jobId": jobID}})
				if result = reply.JSON; reply.Stream != nil {
					defer context.AfterFunc(f.Context(), reply.Stream.Abort)()
					got, _ := reply.Read(2*wait, stops)
					result = events(got).last().Data
				}
			})
			took := time.Since(began)
			// These say nothing of the worker's sense of time: a timeout is conform's own.
			if err != nil && (took < wait/10 || check.AsStop(err).Shape || errors.Is(err, exchange.ErrTimeout)) {
				f.Must(err)
			}
			byItself := mentions(result, "budget.") || !result.Get("status").Is(nil, "running", "failed") || !result.Get("result", "status").Is(nil, "failed")
			if took < wait && !byItself && !result.Get("type").Is("suspended") {
				failIfItRecurs(f, op+" was cut off after "+took.Round(wait/100).String()+", while its run should go on; look for a timeout in the server or a proxy")
			}
		}, func(f *scripted.Flow) {
			f.Must(check.Pause(f.Context(), wait))
			for _, row := range runsOfJob(f, jobID) {
				fixture.End(f, fixture.Run{TaskID: row.Get("id").Text()})
			}
		})
	}
}
