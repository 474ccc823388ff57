package agentworker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
)

func fleetKind(e scripted.Event) string { return cmp.Or(e.Data.Get("type").Text(), e.Name) }

// openFleet opens the fleet stream, and gives it with its snapshot.
func openFleet(f *scripted.Flow, args scripted.Args) (*scripted.Reply, node) {
	f.Given("one_replica")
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
	run := f.Given("running_run")
	f.Given("cancelled", object{"run": run})
	id := run.Get("taskId").Text()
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
	skipUnless(f, operator.Given("fleet_view").Get("scoped").Is(false), "needs identities.operator with the fleet-wide view")
	stream, _ := openFleet(operator, scripted.Args{})
	id := f.Given("running_run").Get("taskId").Text()
	_, ending := stream.Read(f.T.Env.Settle(), func(e scripted.Event) bool { return e.Data.Get("row", "id").Is(id) })
	f.Expect(ending == scripted.Met, "a run that another principal started after the snapshot never arrived")
}

func completedRowStaysSo(f *scripted.Flow) {
	stream, _ := openFleet(f, scripted.Args{})
	run := f.Given("finished_run")
	send(f, "sessionsDelete", ofSession(run))
	// The next run's frames come after all that the delete could have caused.
	next := f.Given("finished_run").Get("taskId").Text()
	got, _ := stream.Read(f.T.Env.Settle(), func(e scripted.Event) bool { return mentions(e.Data, next) })
	rows := events(got).data().where("row.id", run.Get("taskId").Text())
	skipUnless(f, len(rows) > 0, "a run of recipes.quick ends before the fleet has a row for it")
	f.Expect(len(rows.where("row.status", "failed", "killed")) == 0, "the row of a run that completed says that it failed or was killed")
}

func fleetStartsAfresh(f *scripted.Flow) {
	run := f.Given("running_run")
	f.Eventually("the running run in the snapshot, as running or queued", func() bool {
		stillGoing(f, run)
		stream, snapshot := openFleet(f, scripted.Args{Header: object{"Last-Event-ID": "1"}})
		stream.Close()
		return list(snapshot.Get("tasks")).find("id", run.Get("taskId").Text()).Get("status").Is("running", "queued", "idle")
	})
	f.Given("cancelled", object{"run": run})
	f.Eventually("the cancelled run to be gone from the snapshot, or to have ended there", func() bool {
		return fleetSnapshot(f).find("id", run.Get("taskId").Text()).Get("status").Is(nil, "failed", "killed")
	})
}

func parkedRowSaysWhy(f *scripted.Flow, r recipe) {
	run := f.Recipe(string(r)).Given("gated_run")
	var row node
	f.Eventually("the suspended run in the snapshot, as waiting or awaiting approval", func() bool {
		row = fleetSnapshot(f).find("id", run.Get("taskId").Text())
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
	f.Given("apart")
	watcher, _ := openFleet(f.As("stranger"), scripted.Args{})
	run := f.Recipe("subagent").Given("running_run")
	f.Given("steered_subagent", object{"run": run})
	var child node
	f.Within(briefly, func() bool {
		for _, row := range fleetSnapshot(f) {
			if strings.HasPrefix(row.Get("id").Text(), run.Get("taskId").Text()+" ") {
				child = row
			}
		}
		return !child.IsNil()
	})
	skipUnless(f, !child.IsNil(), "the fleet has no row for the subagent of recipes.subagent")
	f.Expect(!child.Get("parentId").IsNil(), "a subagent's row has no parentId")
	if f.As("stranger").Given("fleet_view").Get("scoped").Is(true) {
		f.Expect(fleetSnapshot(f.As("stranger")).find("id", child.Get("id").Text()).IsNil(), "another principal's snapshot has the subagent's row")
		got, _ := watcher.Read(briefly, func(e scripted.Event) bool { return mentions(e.Data, run.Get("taskId").Text()) })
		f.Expect(!mentions(events(got).last().Data, run.Get("taskId").Text()), "another principal's stream has the subagent's row")
	}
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
