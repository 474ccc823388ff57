package agentworker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func fleetChecks() []scripted.Check {
	const goingOn = "A run that is running again after a gate arrives as a running row."
	return slices.Concat([]scripted.Check{
		{ID: "fleet/opening", Uses: given("fleet_view"), Run: fleetOpensInOrder,
			Rule: "The fleet stream opens with meta, and then a snapshot."},
		{ID: "fleet/changes", Uses: given("fleet_view", "running_run", "cancelled"), Run: laterRunArrives,
			Rule: "A later run arrives as a full row with no scope, and its end as a removal or a final row."},
		{ID: "fleet/approved", Uses: calling(deciding("approval"), "fleetStream"), Run: approvedRowGoesOn, Rule: goingOn},
		{ID: "fleet/resumed", Uses: calling(given("fleet_view", "running_run"), "assistantPreempt", "assistantResume"), Run: resumedRowGoesOn, Rule: goingOn},
		{ID: "fleet/workflow", Uses: given("fleet_view", "workflow_run"), Exclusive: "workflows", Run: workflowArrives,
			Rule: "A workflow arrives on the fleet stream as a row with no scope."},
		{ID: "fleet/full-rows", Uses: starts("long"), Run: upsertsAreWhole,
			Rule: "Only changes follow the snapshot; each upsert is the whole row, and a cancelled run's last one does not say that it completed."},
		{ID: "fleet/wide-changes", Uses: withIdentities(starts("long"), "operator"), Run: wideViewFollowsOthers,
			Rule: "A fleet-wide view gets the changes to another principal's runs."},
		{ID: "fleet/completed", Uses: starts("quick"), Run: completedRowStaysSo,
			Rule: "A run that completed never arrives as failed or killed, not even when its session is deleted."},
		{ID: "fleet/afresh", Uses: starts("long"), Run: fleetIgnoresLastEventID,
			Rule: "A reader that sends Last-Event-ID gets meta and a snapshot like any other, and a run that has ended is not active in it."},
		{ID: "workflows/own", Uses: calling(given("workflow_run"), "workflowsGet", "workflowsStream"), Exclusive: "workflows", Run: workflowIsServed,
			Rule: "A workflow's row and record agree, its stream opens with meta, and the list filters by status."},
	}, withTwoTenants(append([]scripted.Check{
		{ID: "fleet/subagent", Uses: starts("subagent", "quick"), Run: subagentRowIsAChild,
			Rule: "A subagent's row names its parent, is its owner's alone, and ends with its parent."},
		{ID: "workflows/stranger", Uses: calling(given("workflow_run"), "workflowsGet", "workflowsStream"), Exclusive: "workflows", Run: workflowLooksAbsent,
			Rule: "Another principal's workflow is not listed, and gets the same 404 as one that never existed."},
		{ID: "workflows/fleet-stranger", Uses: starts("workflow", "quick"), Exclusive: "workflows", Run: workflowRowIsTheOwners,
			Rule: "A workflow's rows are not sent to another principal's fleet stream; if it is seen running, its owner's snapshot has one."},
	}, each(scripted.Check{ID: "fleet/scoped", Rule: "meta.scoped says whether the view holds another principal's run."},
		[]variant[viewer]{{"owner", "owner"}, {"operator", "operator"}}, metaSaysWhetherScoped)...)...),
		each(scripted.Check{ID: "fleet/snapshot", Rule: "A run that is active at connect is in the snapshot, in a row with no scope."},
			[]variant[recipe]{{"running", "long"}, {"suspended", "approval"}}, activeRunIsInSnapshot),
		each(scripted.Check{ID: "fleet/gate", Rule: "A run's stop at a gate arrives as a row that waits, and its leaving the gate as a change."},
			recipes("approval", "plan_review"), gateArrives),
		each(scripted.Check{ID: "fleet/parked", Rule: "A suspended run's row in the snapshot says what it waits for."},
			recipes("approval", "plan_review", "resource_limit"), parkedRowSaysWhy),
	)
}

func ofKind(kinds ...string) func(scripted.Event) bool {
	return func(e scripted.Event) bool { return slices.Contains(kinds, cmp.Or(e.Data.Get("type").Text(), e.Name)) }
}

// rowOf recognises an upsert of the row, with one of the statuses if any are given.
func rowOf(id string, statuses ...any) func(scripted.Event) bool {
	return func(e scripted.Event) bool {
		return e.Data.Get("row", "id").Is(id) && (statuses == nil || e.Data.Get("row", "status").Is(statuses...))
	}
}

// endOf recognises the row's removal, or its final upsert.
func endOf(id string) func(scripted.Event) bool {
	return func(e scripted.Event) bool {
		return e.Data.Get("id").Is(id) || rowOf(id, "completed", "failed", "killed")(e)
	}
}

func mentioning(text string) func(scripted.Event) bool {
	return func(e scripted.Event) bool { return mentions(e.Data, text) }
}

// A fleetView is the fleet stream, read as far as its snapshot.
type fleetView struct {
	*scripted.Reply
	scoped           node
	tasks, workflows nodes
}

func openFleet(f *scripted.Flow, header object) fleetView {
	const noOpening = "the stream does not open with meta and a snapshot"
	fixture.OneReplica.Require(f)
	stream := f.Call("fleetStream", scripted.Args{Header: header})
	got := readUntil(f, stream, f.T.Env.Settle(), ofKind("snapshot"), noOpening)
	meta := slices.IndexFunc(got, ofKind("meta"))
	f.Expect(meta >= 0, noOpening)
	return fleetView{stream, got[meta].Data.Get("scoped"), list(got.last().Data.Get("tasks")), list(got.last().Data.Get("workflows"))}
}

func fleetSnapshot(f *scripted.Flow) fleetView {
	view := openFleet(f, nil)
	view.Close()
	return view
}

func (v fleetView) awaitGate(f *scripted.Flow, run fixture.Run) {
	readUntil(f, v.Reply, f.T.Env.Settle(), rowOf(run.TaskID, "waiting", "awaiting approval"), "a suspended run never arrived as waiting or awaiting approval")
}

func (v fleetView) awaitEnd(f *scripted.Flow, run fixture.Run) events {
	return readUntil(f, v.Reply, f.T.Env.RunTime(), endOf(run.TaskID), "the end of a run never arrived, as a removal or a final row")
}

// awaitRunning allows for a run that ends at once, and so need not pass through running.
func (v fleetView) awaitRunning(f *scripted.Flow, run fixture.Run) {
	running := statusOf(f, run) == "running"
	readUntil(f, v.Reply, f.T.Env.Settle(), func(e scripted.Event) bool {
		anyChange := rowOf(run.TaskID)(e) || endOf(run.TaskID)(e)
		return rowOf(run.TaskID, "queued", "running")(e) || !running && anyChange
	}, "a run that went on after its gate never arrived as running")
}

// excludes demands that no frame which comes in a moment holds the text.
func (v fleetView) excludes(f *scripted.Flow, text, what string) {
	_, ending := v.Read(shortWait, mentioning(text))
	f.Expect(ending != scripted.Met, "another principal's stream has %s", what)
}

// expectNoScope is for a check whose rule says so, since the invariant is off where fleet/every-frame is left out.
func expectNoScope(f *scripted.Flow, frames events) {
	for _, e := range frames {
		f.Expect(!e.Data.Get("row").Has("scope"), "a fleet row has a scope")
	}
}

func activeRunIsInSnapshot(f *scripted.Flow, r recipe) {
	run := map[recipe]fixture.RunKind{"long": fixture.RunningRun, "approval": fixture.ParkedRun}[r].Given(f)
	var row node
	f.Eventually("the run in the snapshot", func() bool {
		row = fleetSnapshot(f).tasks.find("id", run.TaskID)
		return !row.IsNil()
	})
	f.Expect(!row.Has("scope"), "a fleet row has a scope")
}

func gateArrives(f *scripted.Flow, r recipe) {
	view, run := openFleet(f, nil), fixture.ParkedRun.Given(f.Recipe(string(r)))
	view.awaitGate(f, run)
	finish(f, run)
	expectNoScope(f, view.awaitEnd(f, run))
}

func approvedRowGoesOn(f *scripted.Flow) {
	view, run := openFleet(f, nil), fixture.SuspendedRun.Given(f)
	view.awaitGate(f, run)
	f.Call("approvalsDecide", withBody(ofSession(run), run.Approve))
	view.awaitRunning(f, run)
}

func resumedRowGoesOn(f *scripted.Flow) {
	view, run := openFleet(f, nil), preempted(f)
	view.awaitGate(f, run)
	resumed(f, run, func(f *scripted.Flow) { view.awaitRunning(f, run) })
}

// A viewer is an identity that opens the fleet stream.
type viewer string

func (v viewer) uses() scripted.Uses {
	return withIdentities(given("fleet_view", "running_run"), string(v))
}

func metaSaysWhetherScoped(f *scripted.Flow, v viewer) {
	run := fixture.RunningRun.Given(f.As("stranger"))
	f.Eventually("another principal's run in a view that is not scoped", func() bool {
		view := fleetSnapshot(f.As(string(v)))
		scoped, shown := view.scoped.Is(true), !view.tasks.find("id", run.TaskID).IsNil()
		f.Expect(!scoped || !shown, "a view that is said to be scoped has another principal's run")
		return scoped || shown
	})
}

const laterRunMissing = "a run that was started after the snapshot never arrived"

func laterRunArrives(f *scripted.Flow) {
	view, run := openFleet(f, nil), fixture.RunningRun.Given(f)
	got := readUntil(f, view.Reply, f.T.Env.Settle(), rowOf(run.TaskID), laterRunMissing)
	f.Expect(got.last().Data.Get("row").Has("name") && got.last().Data.Get("row").Has("status"), "a run's row has no name, or no status")
	got = append(got, view.awaitEnd(f, cancelled(f, run))...)
	expectNoScope(f, got)
	if rowOf(run.TaskID)(got.last()) {
		view.Read(shortWait, ofKind("task_remove")) // for the removal's shape; the sweep may come later
	}
}

func upsertsAreWhole(f *scripted.Flow) {
	view, run := openFleet(f, nil), cancelled(f, fixture.RunningRun.Given(f))
	got, _ := view.Read(f.T.Env.RunTime(), endOf(run.TaskID))
	f.Expect(!slices.ContainsFunc(got, ofKind("meta", "snapshot")), "meta or a snapshot comes again among the changes")
	rows := events(got).data().where("row.id", run.TaskID)
	f.Expect(len(rows) > 0, laterRunMissing)
	for i, later := range rows {
		f.Expect(!later.Get("row", "status").Is("completed") && later.Get("row", "parentId").IsNil(), "the row of a cancelled, top-level run is completed or has a parent")
		for _, name := range []string{"description", "tokens"} {
			f.Expect(i == 0 || later.Get("row").Has(name) || !rows[i-1].Get("row").Has(name), "an upsert lacks the %s that the row had", name)
		}
	}
}

func wideViewFollowsOthers(f *scripted.Flow) {
	view := openFleet(f.As("operator"), nil)
	skipUnless(f, view.scoped.Is(false), "needs identities.operator with the fleet-wide view")
	readUntil(f, view.Reply, f.T.Env.Settle(), rowOf(fixture.RunningRun.Given(f).TaskID), "a run that another principal started after the snapshot never arrived")
}

func completedRowStaysSo(f *scripted.Flow) {
	view, run := openFleet(f, nil), fixture.FinishedRun.Given(f)
	send(f, "sessionsDelete", ofSession(run))
	// The next run's frames come after all that the delete could have caused.
	got, _ := view.Read(f.T.Env.Settle(), mentioning(fixture.FinishedRun.Given(f).TaskID))
	rows := events(got).data().where("row.id", run.TaskID)
	skipUnless(f, len(rows) > 0, "a run of recipes.quick ends before the fleet has a row for it")
	f.Expect(len(rows.where("row.status", "failed", "killed")) == 0, "the row of a run that completed says that it failed or was killed")
}

func fleetIgnoresLastEventID(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	f.Eventually("the running run in the snapshot, as running or queued", func() bool {
		stillGoing(f, run)
		view := openFleet(f, object{"Last-Event-ID": "1"})
		view.Close()
		return view.tasks.find("id", run.TaskID).Get("status").Is("running", "queued", "idle")
	})
	cancelled(f, run)
	f.Eventually("the cancelled run to be gone from the snapshot, or to have ended there", func() bool {
		return fleetSnapshot(f).tasks.find("id", run.TaskID).Get("status").Is(nil, "failed", "killed")
	})
}

func parkedRowSaysWhy(f *scripted.Flow, r recipe) {
	run := fixture.GatedRun.Given(f.Recipe(string(r)))
	var row node
	f.Eventually("the suspended run in the snapshot, as waiting or awaiting approval", func() bool {
		row = fleetSnapshot(f).tasks.find("id", run.TaskID)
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
	watcher, run := openFleet(f.As("stranger"), nil), fixture.RunningRun.Given(f.Recipe("subagent"))
	f.SetUp(func() { steerSubagent(f, run) })
	var child node
	f.Within(shortWait, func() bool {
		for _, row := range fleetSnapshot(f).tasks {
			if strings.HasPrefix(row.Get("id").Text(), run.TaskID+" ") {
				child = row
			}
		}
		return !child.IsNil()
	})
	skipUnless(f, !child.IsNil(), "the fleet has no row for the subagent of recipes.subagent")
	f.Expect(!child.Get("parentId").IsNil(), "a subagent's row has no parentId")
	if watcher.scoped.Is(true) {
		f.Expect(fleetSnapshot(f.As("stranger")).tasks.find("id", child.Get("id").Text()).IsNil(), "another principal's snapshot has the subagent's row")
		watcher.excludes(f, run.TaskID, "the subagent's row")
	}
	childRowEnds(f, run, child.Get("id").Text())
}

// childRowEnds cancels a run, and demands that a reader is told once its subagent's row is no longer active.
func childRowEnds(f *scripted.Flow, run fixture.Run, child string) {
	isActive := func(v fleetView) bool {
		return !v.tasks.find("id", child).Get("status").Is(nil, "completed", "failed", "killed")
	}
	view := openFleet(f, nil)
	if !isActive(view) {
		return
	}
	cancelled(f, run)
	f.Expect(f.Within(f.T.Env.RunTime(), func() bool { return !isActive(fleetSnapshot(f)) }), "the subagent of a run that was cancelled stays active in the snapshot")
	got, ending := view.Read(f.T.Env.Settle(), endOf(child))
	if ending != scripted.Met && (ending == scripted.Closed || !slices.ContainsFunc(got, endOf(run.TaskID))) {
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
		f.Expect(len(fleetSnapshot(f).workflows) > 0 || !slices.Contains(running(), before[0]), "a running workflow is not in the fleet's snapshot")
		return true
	})
}

func workflowRowIsTheOwners(f *scripted.Flow) {
	view := openFleet(f.As("stranger"), nil)
	skipUnless(f, view.scoped.Is(true), "identities.stranger has the fleet-wide view")
	var row node
	whileWaiting(f, runningWorkflowIsInSnapshot, func(f *scripted.Flow) { row = newWorkflow(f) })
	view.excludes(f, row.Get("id").Text(), "the workflow")
}

func workflowArrives(f *scripted.Flow) {
	view := openFleet(f, nil)
	newWorkflow(f)
	first := readUntil(f, view.Reply, f.T.Env.Settle(), ofKind("workflow"), "a workflow never arrived").last()
	later, _ := view.Read(shortWait, ofKind("workflow_remove"))
	expectNoScope(f, append(later, first))
	warnUnless(f, !first.Data.Get("row", "status").Is("completed", "failed"), "a workflow arrived only once it had ended")
}

func workflowIsServed(f *scripted.Flow) {
	row := newWorkflow(f)
	path := scripted.Args{Path: object{"workflowRunId": row.Get("id")}}
	record := f.Call("workflowsGet", path).JSON
	sameMembers(f, "a workflow's record", row, record, "id", "scope")
	f.Expect(record.Get("startedAt").Float() > 1e11, "a workflow's startedAt is not in epoch ms")
	first := readUntil(f, f.Call("workflowsStream", path), f.T.Env.Settle(), anyEvent, "a workflow's stream has no event").last()
	f.Expect(first.Name == "meta" && first.Data.Get("runId").Is(row.Get("id").Value), "a workflow's stream does not open with its meta")
	failed := list(f.Call("workflowsList", scripted.Args{Query: object{"status": "failed"}}).JSON.Get("workflows"))
	f.Expect(len(failed.where("status", "failed")) == len(failed), "the status filter let another workflow through")
}

func workflowLooksAbsent(f *scripted.Flow) {
	id := newWorkflow(f).Get("id").Text()
	f.Expect(f.As("stranger").Call("workflowsList", scripted.Args{}).JSON.Get("workflows").Find("id", id).IsNil(), "another principal's list has the workflow")
	for _, op := range []string{"workflowsGet", "workflowsStream"} {
		idLooksAbsent(f, op, "workflowRunId", id, scripted.Args{})
	}
}
