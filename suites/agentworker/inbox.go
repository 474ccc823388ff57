package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func inboxChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "inbox/order", Uses: starts("approval"), RunsAtOnce: 7, Run: gatesAreRanked,
			Rule: "The inbox is sorted by severity, highest first; the assistant's tasks by attention, then severity, then spend."},
		{ID: "inbox/running", Uses: starts("long"), Run: runningTaskNeedsNoAttention,
			Rule: "A running run is among the assistant's tasks with no gate; preempted, it has a resource_limit gate in every view."},
		{ID: "inbox/later-run", Uses: starts("quick", "approval"), Run: gateNamesItsOwnRun,
			Rule: "The gate of a session's later run has that run's id and objective."},
	},
		each(scripted.Check{ID: "inbox/passed", Rule: "A run that has passed its gate no longer waits at it in the inbox or among the assistant's tasks."},
			recipes("approval", "question"), passedGateIsGone),
		each(scripted.Check{ID: "inbox/row", Rule: "A gate is in the inbox and among the assistant's tasks; only a human gate has a severity, and times have their stated forms."},
			recipes("approval", "question", "plan_review", "resource_limit"), gateIsListed),
		each(scripted.Check{ID: "inbox/cleared", Rule: "A run that has ended is in neither the inbox nor the assistant's tasks."},
			recipes("approval", "plan_review"), endedRunIsCleared),
	)
}

func passedGateIsGone(f *scripted.Flow, r recipe) {
	pending := fixture.SuspendedRun.Given(f.Recipe(string(r)))
	var before node
	f.SetUp(func() {
		before = awaitInbox(f, pending)
		resolve(f, pending, pending.Approve)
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
	mark := fixture.NewJobID()
	earlier := fixture.FinishedRun.Given(f, markedObjective(mark))
	run := fixture.ParkedRun.Given(f, inSession(earlier))
	f.Eventually("the suspended run in the inbox and among the approvals", func() bool { return !inboxRow(f, run).IsNil() && !pendingRow(f, run).IsNil() })
	f.Expect(pendingRow(f, run).Get("taskId").Is(nil, run.TaskID), "the approval names another run than the one that waits")
	f.Expect(!mentions(inboxRow(f, run).Get("objective"), mark), "the inbox row has the objective of the session's earlier run")
	f.Expect(assistantRow(f, earlier).IsNil(), "a run that has ended is among the assistant's tasks, with its session's gate")
	hasStatus(f, earlier, "completed")
}

func gateIsListed(f *scripted.Flow, r recipe) {
	run := fixture.GatedRun.Do(f.Recipe(string(r)))
	var task node
	f.Eventually("the suspended run among the assistant's tasks", func() bool {
		task = assistantRow(f, run)
		return task.Get("status").Is("suspended")
	})
	kind := run.Row.Get("gateKind").Text()
	for _, gate := range []node{run.Row, pendingRow(f, run), task.Get("gate")} {
		f.Expect(kind == "human" || kind == "irreversible_ask" || gate.Get("severity").IsNil(), "a %s gate has a severity", f.T.Show(kind))
		f.Expect(gate.Get("deadline").IsNil() || gate.Get("deadline").Float() > 1e11, "a deadline is not in epoch ms")
	}
	f.Equal("the task's sessionId", run.SessionID, task.Get("sessionId"))
	f.Expect(task.Get("needsAttention").Is(true) || kind == "resource_limit", "a run that waits for a human does not need attention")
	f.Expect(task.Get("gate", "kind").Is(nil, kind), "the task has another kind of gate than the inbox")
	f.Expect(expression.IsISOTime(task.Get("createdAt").Text()) && expression.IsISOTime(task.Get("updatedAt").Text()), "the task's times are not in ISO form")
}

func endedRunIsCleared(f *scripted.Flow, r recipe) {
	run := fixture.GatedRun.Given(f.Recipe(string(r)))
	finish(f, run)
	f.Eventually("the run that has ended to leave the inbox", func() bool { return inboxRow(f, run).IsNil() })
	f.Eventually("the run that has ended to leave the assistant's tasks", func() bool { return assistantRow(f, run).IsNil() })
}

// gatesAreRanked starts its runs in an order that neither oldest first nor newest first would sort.
func gatesAreRanked(f *scripted.Flow) {
	for _, name := range []string{"long", "approval", "question", "irreversible", "plan_review", "approval", "long"} {
		switch {
		case !f.HasRecipe(name):
		case name == "long":
			fixture.RunningRun.Do(f)
		default:
			suspendOne(f.Recipe(name))
		}
	}
	expectInvariant(f, gateRows, "inboxList", f.Call("inboxList", scripted.Args{}).JSON)
	body := f.Call("assistantTasks", scripted.Args{}).JSON
	expectInvariant(f, gateRows, "assistantTasks", body)
	tasks := list(body.Get("tasks"))
	waiting := tasks.where("needsAttention", true)
	f.Expect(waiting.find("status", "running").IsNil(), "a running run needs attention")
	differ := len(slices.Compact(waiting.numbers("gate.severity"))) > 1 || len(waiting) > 0 && len(waiting) < len(tasks)
	skipUnless(f, differ, "needs runs that rank differently; give recipes.long, or a recipe whose gate has another severity")
}

// suspendOne tries a run that ignored its recipe again by itself, since a check that needs many seldom gets all at once.
func suspendOne(f *scripted.Flow) {
	park := func() { fixture.ParkedRun.Do(f) }
	if err := f.Try(park); err != nil && check.AsStop(err).Retry {
		park()
	} else {
		f.Must(err)
	}
}
