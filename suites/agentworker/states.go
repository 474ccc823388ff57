package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// A runState is a state that a run can rest in, and how to bring one there.
type runState struct {
	needs string // a recipe
	reach func(f *scripted.Flow) fixture.Run
}

func (s runState) uses() scripted.Uses {
	uses := starts(s.needs)
	uses.Optional = &scripted.Uses{Identities: []string{"stranger"}}
	return uses
}

// runStates are those other than completed, which most checks use.
func runStates() []variant[runState] {
	made := func(kind fixture.RunKind, recipe string) runState {
		return runState{recipe, func(f *scripted.Flow) fixture.Run { return kind.Given(f.Recipe(recipe)) }}
	}
	route := func(op string) runState {
		return runState{"quick", func(f *scripted.Flow) fixture.Run {
			fixture.Durable.Require(f)
			run, _ := submitAndFinish(f, op, nil)
			skipUnless(f, run.TaskID != "" && f.Within(f.T.Env.Settle(), func() bool { return try(f, "runsGet", ofRun(run)).Status == http.StatusOK }), "the worker keeps no record of a run of "+op)
			atRest(f, run) // the record may follow the reply by a moment
			return run
		}}
	}
	return []variant[runState]{
		{"running", made(fixture.RunningRun, "long")},
		{"approval", made(fixture.ParkedRun, "approval")},
		{"plan-review", made(fixture.ParkedRun, "plan_review")},
		{"preempted", runState{"long", preempted}},
		{"over-budget", made(fixture.EndedRun, "over_budget")},
		{"needs-review", made(fixture.EndedRun, "needs_review")},
		{"cancelled", runState{"long", func(f *scripted.Flow) fixture.Run { return cancelled(f, fixture.RunningRun.Given(f)) }}},
		{"denied", runState{"approval", func(f *scripted.Flow) fixture.Run {
			run := fixture.ParkedRun.Given(f)
			finish(f, run)
			return run
		}}},
		{"task", route("tasksSubmit")},
		{"live-stream", route("tasksStream")},
	}
}

func stateChecks() []scripted.Check {
	return each(scripted.Check{ID: "run.views", Rule: "In every state, a run's record, its list row, its session's row and the assistant's tasks agree."},
		runStates(), viewsAgree)
}

// taskListAgrees demands that the task list has the run as its record does, and under no other status.
func taskListAgrees(f *scripted.Flow, run fixture.Run) (record, row node) {
	f.Eventually("the task list to have the run under the status of its record", func() bool {
		record = recordOf(f, run)
		return !listRow(f, run, object{"status": record.Get("status")}).IsNil()
	})
	f.Equal("the record's ids", []string{run.TaskID, run.SessionID, run.JobID}, []node{record.Get("taskId"), record.Get("sessionId"), record.Get("jobId")})
	row, status := listRow(f, run, nil), record.Get("status").Text()
	f.Equal("the list row's status", status, row.Get("status"))
	f.Equal("the list row's jobId", run.JobID, row.Get("jobId"))
	f.Expect(record.Get("source").IsNil() || row.Get("source").Is(nil, record.Get("source").Text()), "the list row has another source than the record")
	f.Expect(status != "completed" || !record.Get("errorCode").Is("cancelled"), "a run that was cancelled is completed")
	for _, other := range runStatuses {
		f.Expect(other == status || listRow(f, run, object{"status": other}).IsNil(), "a run that is %s is listed under status=%s", status, other)
	}
	return record, row
}

func viewsAgree(f *scripted.Flow, state runState) {
	run := state.reach(f)
	record, _ := taskListAgrees(f, run)
	status := record.Get("status").Text()
	f.Eventually("the run among the assistant's tasks with its status, or not at all once it has ended", func() bool {
		task := assistantRow(f, run)
		return task.Get("status").Is(status) || task.IsNil() && record.Get("status").Is(terminalStatuses...)
	})
	if send(f, "sessionsList", scripted.Args{}).Status != http.StatusNotImplemented {
		awaitRow(f, run, 1, status)
	}
	f.Eventually("a row for the run's status in the source summary", func() bool {
		return !list(f.Call("traceSourceSummary", scripted.Args{}).JSON.Get("rows")).find("status", statusOf(f, run)).IsNil()
	})
}
