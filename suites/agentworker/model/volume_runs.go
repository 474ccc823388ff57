package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// keyedRun is a run with the request that started it.
type keyedRun struct {
	taskID, sessionID string
	request           check.Request
	started           time.Time
}

// startRun starts a run and waits until it stops, so that a slow worker is given few.
func startRun(f *flow, job string) (started keyedRun, status string) {
	started.request = f.Request("runsCreate", args{Body: object{"jobId": job}, Header: object{"Idempotency-Key": uuid.NewString()}})
	started.started = time.Now()
	receipt := f.Send(started.request).Expect(202).JSON
	started.taskID, started.sessionID = receipt.Get("taskId").Text(), receipt.Get("sessionId").Text()
	return started, awaitStop(f, started.taskID)
}

func awaitStop(f *flow, taskID string) (status string) {
	if !f.Within(f.T.Env.RunTime(), func() bool {
		status = f.Call("runsGet", args{Path: object{"taskId": taskID}}).JSON.Get("status").Text()
		return status != running
	}) {
		f.Undecidedf("a run did not stop within %s", f.T.Env.RunTime())
	}
	return status
}

func idsOf(runs []keyedRun) (tasks, sessions []string) {
	for _, r := range runs {
		tasks, sessions = append(tasks, r.taskID), append(sessions, r.sessionID)
	}
	return tasks, sessions
}

// keyLife is a little less than the 15 minutes for which the contract keeps a key.
const keyLife = 14 * time.Minute

func growRuns(f *flow, g *explore.Growth) {
	fixture.Durable.Require(f)
	job := fixture.NewJobID()
	var made collector[keyedRun]
	g.Grow(f, func(f *flow, _ int) bool {
		r, _ := startRun(f, job)
		return made.add(r)
	})
	tasks, sessions := idsOf(made.items)
	f.Expect(len(slices.Compact(slices.Sorted(slices.Values(tasks)))) == len(tasks), "expected each of %d submits to get its own taskId", len(tasks))
	for _, query := range []object{{"jobId": job, "limit": 100}, {"jobId": job}} {
		expectAll(f, g, "the task list", tasks, func() ([]string, bool) {
			rows, whole := walk(f, "traceList", "tasks", query)
			return texts(rows, "id"), whole
		})
	}
	expectAll(f, g, "the session list", sessions, func() ([]string, bool) {
		rows, whole := walk(f, "sessionsList", "sessions", object{"limit": 100})
		return texts(rows, "sessionId"), whole && freshPrincipal(f)
	})
	for i := 0; i < len(made.items); i = 2*i + 1 {
		r := made.items[i]
		f.Because(fmt.Sprintf("after %d later runs", len(tasks)-i-1), func() {
			f.Call("runsGet", args{Path: object{"taskId": r.taskID}}, 200)
			if oneReplica(f) && time.Since(r.started) < keyLife {
				f.Equal("the taskId for a key that is sent again", r.taskID, f.Send(r.request).Expect().JSON.Get("taskId"))
			}
		})
	}
}

func growGates(f *flow, g *explore.Growth) {
	fixture.RequireApprovals(f)
	fixture.Durable.Require(f)
	job, fleet := fixture.NewJobID(), watchFleet(f, g.History)
	var made collector[keyedRun]
	g.Grow(f.Recipe("approval"), func(f *flow, _ int) bool {
		r, status := startRun(f, job)
		return status != suspended || made.add(r) // a model may answer with no tool
	})
	tasks, sessions := idsOf(made.items)
	if len(tasks) == 0 {
		f.Undecidedf("no run of recipes.approval suspended")
	}
	f.Finally("the suspended runs of jobId "+job, func(f *flow) { denyAll(f, sessions) })
	// Those that wait no longer, since their time ran out, are not looked for.
	f.SetUp(func() { f.Equal("the status of the oldest run", suspended, awaitStop(f, tasks[0])) })
	expectAll(f, g, "the approval list", sessions, func() ([]string, bool) {
		return f.Call("approvalsList", args{}).JSON.Get("pending").Texts("sessionId"), true
	})
	expectAll(f, g, "the inbox", sessions, func() ([]string, bool) {
		ids := f.Call("inboxList", args{}).JSON.Get("inbox").Texts("sessionId")
		for i, id := range ids { // a row may have its run's id there
			if at := slices.Index(tasks, id); at >= 0 {
				ids[i] = sessions[at]
			}
		}
		return ids, true
	})
	expectAll(f, g, "the assistant's task list", tasks, func() ([]string, bool) {
		body, on := optional(f, "assistantTasks", args{})
		return body.Get("tasks").Texts("taskId"), on
	})
	waiting := func(view *fleetView) ([]string, bool) {
		return slices.DeleteFunc(slices.Clone(tasks), func(id string) bool {
			_, fits := view.shows(id, suspended)
			return !fits
		}), true
	}
	expectAll(f, g, "the fleet snapshot", tasks, func() ([]string, bool) { return waiting(readSnapshot(f)) })
	expectAll(f, g, "the fleet stream", tasks, func() ([]string, bool) { return waiting(fleet) })
}

// denyAll releases many runs from one listing. Each run's own clean-up would read the whole list again.
func denyAll(f *flow, sessions []string) {
	for range maxCallsToEnd {
		rows := slices.DeleteFunc(f.Call("approvalsList", args{}).JSON.Get("pending").Items(), func(row node) bool {
			return !slices.Contains(sessions, row.Get("sessionId").Text())
		})
		if len(rows) == 0 {
			return
		}
		writers := f.T.Env.Config.Parallel
		f.Together(writers, func(f *flow, writer int) {
			for i := writer; i < len(rows); i += writers {
				body := fixture.Binding(rows[i])
				body["decision"] = "deny"
				f.Send(f.Request("approvalsDecide", args{Path: object{"sessionId": rows[i].Get("sessionId")}, Body: body}))
			}
		})
	}
}

func growTurns(f *flow, g *explore.Growth) {
	fixture.Durable.Require(f)
	session := fixture.FinishedRun.Given(f).SessionID
	runs := 1 + g.InTurn(f, func(f *flow, _ int) bool {
		fixture.EndedRun.Do(f, object{"sessionId": session})
		return true
	})
	count := 0
	counted := f.Within(f.T.Env.Settle(), func() bool {
		rows, whole := walk(f, "sessionsList", "sessions", object{"limit": 100})
		own := having(rows, "sessionId", session)
		if len(own) > 0 {
			count = own[0].Get("runCount").Int()
		}
		return !whole || count == runs
	})
	f.Expect(counted, "expected a runCount of %d, got %d", runs, count)
	expectWholeFork(f, session)
}

// wholeLog reads the log of a run that has ended, and holds it to its record and to what readers were sent.
func wholeLog(f *flow, g *explore.Growth, taskID string, readers []*follower) []scripted.Event {
	record := fixture.Cancel(f, fixture.Run{TaskID: taskID})
	events := readLog(f, taskID, "", f.T.Env.RunTime())
	wrong := checkLog(events, record)
	f.Expect(wrong == "", "a log of %d events %s", len(events), wrong)
	for i, reader := range readers {
		wrong := reader.compare(f, g.History, events, false)
		f.Expect(wrong == "", "reader %d of %d, on a log of %d events, %s", i+1, len(readers), len(events), wrong)
	}
	return events
}

func growReaders(f *flow, g *explore.Growth) {
	taskID := fixture.RunningRun.Given(f).TaskID
	var readers collector[*follower]
	var fleets collector[*fleetView]
	g.Grow(f, func(f *flow, i int) bool {
		if i%2 == 0 {
			fleets.add(watchFleet(f, g.History))
		}
		return readers.add(connectFollower(f, g.History, taskID, "", 0))
	})
	wholeLog(f, g, taskID, readers.items)
	status := awaitStop(f, taskID)
	for i, view := range fleets.items {
		f.Eventually(fmt.Sprintf("fleet reader %d of %d to be told of the run's end", i+1, len(fleets.items)), func() bool {
			_, fits := view.shows(taskID, status)
			return fits
		})
	}
}

func growEvents(f *flow, g *explore.Growth) {
	taskID := fixture.RunningRun.Given(f).TaskID
	onRun := args{Path: object{"taskId": taskID}}
	reader := connectFollower(f, g.History, taskID, "", 0)
	stops := 0
	g.InTurn(f, func(f *flow, _ int) bool {
		if f.Call("assistantPreempt", onRun, 202, 409).Status != 202 || awaitStop(f, taskID) != suspended {
			return false
		}
		stops++
		if reply := resumeLong(f, g.History, taskID); reply != nil && reply.Status != 200 {
			f.Undecidedf("a resume got %s", f.T.Got(reply.Reply))
		}
		status := suspended
		f.Within(f.T.Env.Settle(), func() bool {
			status = f.Call("runsGet", onRun).JSON.Get("status").Text()
			return status != suspended
		})
		return status == running
	})
	fixture.End(f, fixture.Run{TaskID: taskID})
	events := wholeLog(f, g, taskID, []*follower{reader})
	logged := countStops(events)
	f.Expect(logged == 0 || logged >= stops, "the run stopped %d times, and its log has %d of them", stops, logged)
	for i := 0; i < len(events)-1; i = 3*i + 1 {
		wrong := fixture.Difference(readLog(f, taskID, events[i].ID, f.T.Env.RunTime()), events[i+1:])
		f.Expect(wrong == "", "in a log of %d events, a resume from id %s %s", len(events), events[i].ID, wrong)
	}
}

// totals are two sums that a worker keeps, each beside what it should add up to.
type totals struct{ used, cost, counted, runs int }

func readTotals(f *flow, job string) (t totals) {
	rows, _ := walk(f, "traceList", "tasks", object{"jobId": job, "limit": 100})
	for _, row := range rows {
		t.cost += row.Get("costMicroUsd").Int()
	}
	t.runs = len(having(rows, "status", "completed"))
	for _, row := range having(f.Call("traceSourceSummary", args{}).JSON.Get("rows").Items(), "status", "completed") {
		t.counted += row.Get("count").Int()
	}
	t.used = f.Call("usageGet", args{}).JSON.Get("usedMicroUsd").Int()
	return t
}

// totalsTries is how often a total must fall short, since other callers move it too.
const totalsTries = 3

// growTotals first learns from one run which totals follow the runs exactly, and holds only those to a burst.
func growTotals(f *flow, g *explore.Growth) {
	fixture.Durable.Require(f)
	job := fixture.NewJobID()
	change := func(work func()) func() (usage, summary bool, now totals) {
		before := readTotals(f, job)
		work()
		return func() (bool, bool, totals) {
			t := readTotals(f, job)
			t = totals{t.used - before.used, t.cost - before.cost, t.counted - before.counted, t.runs - before.runs}
			return t.used >= t.cost, t.counted >= t.runs, t
		}
	}
	_, _, one := change(func() { startRun(f, job) })()
	followsCost, followsRuns := one.cost > 0 && one.used == one.cost, one.runs == 1 && one.counted == 1
	if !followsCost && !followsRuns {
		f.Skipf("neither usage nor the source summary followed a single run exactly, so there is no total to hold to many")
	}
	var last totals
	for range totalsTries {
		read := change(func() {
			g.Extend()
			g.Grow(f, func(f *flow, _ int) bool {
				startRun(f, job)
				return true
			})
		})
		if f.Within(f.T.Env.Settle()/totalsTries, func() bool {
			usage, summary, t := read()
			last = t
			return (usage || !followsCost) && (summary || !followsRuns)
		}) {
			return
		}
	}
	f.Failf("%d runs that cost %d ended at once; the source summary rose by %d, and usage by %d", last.runs, last.cost, last.counted, last.used)
}
