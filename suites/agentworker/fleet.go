package agentworker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func fleetChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "fleet/full-rows", Uses: starts("long"), Run: upsertsAreWhole,
			Rule: "Only changes follow the snapshot; each upsert is the whole row, and a cancelled run's last one does not say that it completed."},
		{ID: "fleet/wide-changes", Uses: with(starts("long"), "operator"), Run: wideViewFollowsOthers,
			Rule: "A fleet-wide view gets the changes to another principal's runs."},
		{ID: "fleet/completed", Uses: starts("quick"), Run: completedRowStaysSo,
			Rule: "A run that completed never arrives as failed or killed, not even when its session is deleted."},
		{ID: "fleet/afresh", Uses: starts("long"), Run: fleetStartsAfresh,
			Rule: "A reader that sends Last-Event-ID gets meta and a snapshot like any other, and a run that has ended is not active in it."},
		{ID: "fleet/subagent", Uses: with(starts("subagent", "quick"), "stranger"), Run: subagentRowIsAChild,
			Rule: "A subagent's row names its parent, is its owner's alone, and ends with its parent."},
		{ID: "workflows/fleet-stranger", Uses: with(starts("workflow", "quick"), "stranger"), Exclusive: "workflows", Run: workflowRowIsTheOwners,
			Rule: "A workflow's rows are not sent to another principal's fleet stream; if it is seen running, its owner's snapshot has one."},
	},
		each(scripted.Check{ID: "fleet/parked", Rule: "A suspended run's row in the snapshot says what it waits for."},
			recipes("approval", "plan_review", "resource_limit"), parkedRowSaysWhy),
	)
}

func fleetKind(e scripted.Event) string { return cmp.Or(e.Data.Get("type").Text(), e.Name) }

// openFleet opens the fleet stream, and gives it with its snapshot.
func openFleet(f *scripted.Flow, args scripted.Args) (*scripted.Reply, node) {
	fixture.OneReplica.Require(f)
	stream := f.Call("fleetStream", args)
	got, ending := stream.Read(f.T.Env.Settle(), func(e scripted.Event) bool { return fleetKind(e) == "snapshot" })
	f.Expect(ending == scripted.Met && slices.ContainsFunc(got, func(e scripted.Event) bool { return fleetKind(e) == "meta" }), "the stream does not open with meta and a snapshot")
	return stream, events(got).last().Data
}

func fleetSnapshot(f *scripted.Flow) nodes {
	stream, snapshot := openFleet(f, scripted.Args{})
	stream.Close()
	return list(snapshot.Get("tasks"))
}

func upsertsAreWhole(f *scripted.Flow) {
	stream, _ := openFleet(f, scripted.Args{})
	run := fixture.RunningRun.Given(f)
	cancelled(f, run)
	id := run.TaskID
	got, _ := stream.Read(f.T.Env.RunTime(), func(e scripted.Event) bool {
		return e.Data.Get("id").Is(id) || e.Data.Get("row", "id").Is(id) && e.Data.Get("row", "status").Is("completed", "failed", "killed")
	})
	f.Expect(!slices.ContainsFunc(got, func(e scripted.Event) bool { return fleetKind(e) == "meta" || fleetKind(e) == "snapshot" }), "meta or a snapshot comes again among the changes")
	rows := events(got).data().where("row.id", id)
	f.Expect(len(rows) > 0, "a run that was started after the snapshot never arrived")
	for i, later := range rows {
		f.Expect(!later.Get("row", "status").Is("completed") && later.Get("row", "parentId").IsNil(), "the row of a cancelled, top-level run is completed or has a parent")
		for _, name := range []string{"description", "tokens"} {
			f.Expect(i == 0 || later.Get("row").Has(name) || !rows[i-1].Get("row").Has(name), "an upsert lacks the %s that the row had", name)
		}
	}
}

func wideViewFollowsOthers(f *scripted.Flow) {
	operator := f.As("operator")
	skipUnless(f, fleetIsScoped(operator).Is(false), "needs identities.operator with the fleet-wide view")
	stream, _ := openFleet(operator, scripted.Args{})
	id := fixture.RunningRun.Given(f).TaskID
	_, ending := stream.Read(f.T.Env.Settle(), func(e scripted.Event) bool { return e.Data.Get("row", "id").Is(id) })
	f.Expect(ending == scripted.Met, "a run that another principal started after the snapshot never arrived")
}

func completedRowStaysSo(f *scripted.Flow) {
	stream, _ := openFleet(f, scripted.Args{})
	run := fixture.FinishedRun.Given(f)
	send(f, "sessionsDelete", ofSession(run))
	// The next run's frames come after all that the delete could have caused.
	next := fixture.FinishedRun.Given(f).TaskID
	got, _ := stream.Read(f.T.Env.Settle(), func(e scripted.Event) bool { return mentions(e.Data, next) })
	rows := events(got).data().where("row.id", run.TaskID)
	skipUnless(f, len(rows) > 0, "a run of recipes.quick ends before the fleet has a row for it")
	f.Expect(len(rows.where("row.status", "failed", "killed")) == 0, "the row of a run that completed says that it failed or was killed")
}

func fleetStartsAfresh(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	f.Eventually("the running run in the snapshot, as running or queued", func() bool {
		stillGoing(f, run)
		stream, snapshot := openFleet(f, scripted.Args{Header: object{"Last-Event-ID": "1"}})
		stream.Close()
		return list(snapshot.Get("tasks")).find("id", run.TaskID).Get("status").Is("running", "queued", "idle")
	})
	cancelled(f, run)
	f.Eventually("the cancelled run to be gone from the snapshot, or to have ended there", func() bool {
		return fleetSnapshot(f).find("id", run.TaskID).Get("status").Is(nil, "failed", "killed")
	})
}

func parkedRowSaysWhy(f *scripted.Flow, r recipe) {
	run := fixture.GatedRun.Given(f.Recipe(string(r)))
	var row node
	f.Eventually("the suspended run in the snapshot, as waiting or awaiting approval", func() bool {
		row = fleetSnapshot(f).find("id", run.TaskID)
		return row.Get("status").Is("waiting", "awaiting approval")
	})
	switch r {
	case "resource_limit":
		f.Equal("the status of a run that waits for no approval", "waiting", row.Get("status"))
	case "plan_review":
		warnUnless(f, !row.Get("awaitingPlanApproval").Is(false), "awaitingPlanApproval is false for a run that waits for a plan review")
		warnUnless(f, row.Get("status").Is("awaiting approval"), "a run that waits for a plan review is not `awaiting approval`")
		return
	}
	warnUnless(f, !row.Get("awaitingPlanApproval").Is(true), "awaitingPlanApproval is true for a run with no plan to review")
}

func subagentRowIsAChild(f *scripted.Flow) {
	fixture.Apart.Require(f)
	watcher, _ := openFleet(f.As("stranger"), scripted.Args{})
	run := fixture.RunningRun.Given(f.Recipe("subagent"))
	f.SetUp(func() { steerSubagent(f, run) })
	var child node
	f.Within(briefly, func() bool {
		for _, row := range fleetSnapshot(f) {
			if strings.HasPrefix(row.Get("id").Text(), run.TaskID+" ") {
				child = row
			}
		}
		return !child.IsNil()
	})
	skipUnless(f, !child.IsNil(), "the fleet has no row for the subagent of recipes.subagent")
	f.Expect(!child.Get("parentId").IsNil(), "a subagent's row has no parentId")
	if fleetIsScoped(f.As("stranger")).Is(true) {
		f.Expect(fleetSnapshot(f.As("stranger")).find("id", child.Get("id").Text()).IsNil(), "another principal's snapshot has the subagent's row")
		got, _ := watcher.Read(briefly, func(e scripted.Event) bool { return mentions(e.Data, run.TaskID) })
		f.Expect(!mentions(events(got).last().Data, run.TaskID), "another principal's stream has the subagent's row")
	}
	childRowEnds(f, run, child.Get("id").Text())
}

// childRowEnds cancels a run, and demands that a reader is told once its subagent's row is no longer active.
func childRowEnds(f *scripted.Flow, run fixture.Run, child string) {
	over := []any{"completed", "failed", "killed"}
	isActive := func(rows nodes) bool { return !rows.find("id", child).Get("status").Is(append(over, nil)...) }
	ends := func(id string) func(scripted.Event) bool {
		return func(e scripted.Event) bool {
			return e.Data.Get("id").Is(id) || e.Data.Get("row", "id").Is(id) && e.Data.Get("row", "status").Is(over...)
		}
	}
	stream, snapshot := openFleet(f, scripted.Args{})
	if !isActive(list(snapshot.Get("tasks"))) {
		return
	}
	cancelled(f, run)
	f.Expect(f.Within(f.T.Env.RunTime(), func() bool { return !isActive(fleetSnapshot(f)) }), "the subagent of a run that was cancelled stays active in the snapshot")
	got, ending := stream.Read(f.T.Env.Settle(), ends(child))
	if ending != scripted.Met && (ending == scripted.Closed || !slices.ContainsFunc(got, ends(run.TaskID))) {
		f.Undecidedf("the fleet stream closed, or did not bring the end of a cancelled run, so that of its subagent cannot be judged")
	}
	f.Expect(ending == scripted.Met, "the stream brought the end of a cancelled run, and neither the end nor the removal of its subagent's row")
}

// runningWorkflowIsInSnapshot judges a snapshot only if one workflow was running both before and after it.
func runningWorkflowIsInSnapshot(f *scripted.Flow) {
	running := func() []string {
		listed := f.Call("workflowsList", scripted.Args{Query: object{"status": "running"}}).JSON
		return list(listed.Get("workflows")).where("status", "running").texts("id")
	}
	f.Within(f.T.Env.RunTime(), func() bool {
		before := running()
		if len(before) == 0 {
			return false
		}
		stream, snapshot := openFleet(f, scripted.Args{})
		stream.Close()
		f.Expect(len(list(snapshot.Get("workflows"))) > 0 || !slices.Contains(running(), before[0]), "a running workflow is not in the fleet's snapshot")
		return true
	})
}

func workflowRowIsTheOwners(f *scripted.Flow) {
	fixture.Apart.Require(f)
	stranger := f.As("stranger")
	skipUnless(f, fleetIsScoped(stranger).Is(true), "identities.stranger has the fleet-wide view")
	stream, _ := openFleet(stranger, scripted.Args{})
	var id string
	beside(f, runningWorkflowIsInSnapshot, func(f *scripted.Flow) { id = newWorkflow(f) })
	got, _ := stream.Read(briefly, func(e scripted.Event) bool { return mentions(e.Data, id) })
	f.Expect(!mentions(events(got).last().Data, id), "another principal's stream has the workflow")
}
