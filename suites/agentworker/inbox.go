package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func inboxChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "inbox/running", Uses: starts("long"), Run: runningTaskNeedsNoAttention,
			Rule: "A running run is among the assistant's tasks with no gate; preempted, it has a resource_limit gate in every view."},
		{ID: "inbox/later-run", Uses: starts("quick", "approval"), Run: gateNamesItsOwnRun,
			Rule: "The gate of a session's later run has that run's id and objective."},
	},
		each(scripted.Check{ID: "inbox/passed", Rule: "A run that has passed its gate no longer waits at it in the inbox or among the assistant's tasks."},
			recipes("approval", "question"), passedGateIsGone),
	)
}

func passedGateIsGone(f *scripted.Flow, r recipe) {
	pending := fixture.SuspendedRun.Given(f.Recipe(string(r)))
	var before node
	f.SetUp(func() {
		f.Eventually("the suspended run in the inbox", func() bool {
			before = inboxRow(f, pending)
			return !before.IsNil()
		})
		approve(f, pending)
	})
	pending.Row = before
	gatePassed(f, pending)
	f.Eventually("the assistant's tasks to agree with the run's record", func() bool {
		task, status := assistantRow(f, pending), statusOf(f, pending)
		if status != "running" && status != "suspended" {
			return task.IsNil()
		}
		return task.Get("status").Is(status) && (status == "suspended" || task.Get("needsAttention").Is(false))
	})
}

func runningTaskNeedsNoAttention(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	f.Eventually("the running run among the assistant's tasks, with no gate and no need of attention", func() bool {
		task := assistantRow(f, run)
		return task.Get("status").Is("running") && task.Get("needsAttention").Is(false) && task.Get("gate").IsNil()
	})
	f.Expect(inboxRow(f, run).IsNil() && pendingRow(f, run).IsNil(), "a running run waits in the inbox or among the approvals")
	if send(f, "assistantPreempt", ofRun(run)).Status != http.StatusAccepted {
		return
	}
	f.SetUp(func() { awaitPreempt(f, run) })
	f.Eventually("the preempted run among the assistant's tasks and in the task list, as suspended", func() bool {
		task := assistantRow(f, run)
		return task.Get("status").Is("suspended") && task.Get("gate", "kind").Is(nil, "resource_limit") && listRow(f, run, nil).Get("status").Is("suspended")
	})
	f.Expect(untilSuspended(f, run).last().Data.Get("gate", "kind").Is(nil, "resource_limit"), "the suspended event of a preempted run names another gate")
	pendingRow(f, run) // for the invariants
}

func gateNamesItsOwnRun(f *scripted.Flow) {
	mark := newJob()
	earlier := fixture.FinishedRun.Given(f, object{"objective": mark + ": reply with the one word ok. Use no tool."})
	run := fixture.ParkedRun.Given(f, inSession(earlier))
	f.Eventually("the suspended run in the inbox and among the approvals", func() bool { return !inboxRow(f, run).IsNil() && !pendingRow(f, run).IsNil() })
	f.Expect(pendingRow(f, run).Get("taskId").Is(nil, run.TaskID), "the approval names another run than the one that waits")
	f.Expect(!mentions(inboxRow(f, run).Get("objective"), mark), "the inbox row has the objective of the session's earlier run")
	f.Expect(assistantRow(f, earlier).IsNil(), "a run that has ended is among the assistant's tasks, with its session's gate")
	hasStatus(f, earlier, "completed")
}
