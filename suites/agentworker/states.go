package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/outcome/results"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// A runState is a state that a run can rest in, and how to bring one there.
type runState struct {
	needs string // a recipe
	bring func(f *scripted.Flow) node
}

func (s runState) uses() scripted.Uses {
	uses := starts(s.needs)
	uses.Optional = &scripted.Uses{Identities: []string{"stranger"}}
	return uses
}

// runStates are those that the plainer checks leave out.
func runStates() []variant[runState] {
	fixture := func(name, recipe string) runState {
		return runState{recipe, func(f *scripted.Flow) node { return f.Recipe(recipe).Given(name) }}
	}
	route := func(op string) runState {
		return runState{"quick", func(f *scripted.Flow) node {
			f.Given("durable")
			run := submitAndFinish(f, op, nil)
			skipUnless(f, run.Get("taskId").Text() != "" && f.Within(f.T.Env.Settle(), func() bool { return try(f, "runsGet", ofRun(run)).Status == http.StatusOK }), "the worker keeps no record of a run of "+op)
			f.Given("at_rest", object{"run": run}) // the record may follow the reply by a moment
			return run
		}}
	}
	return []variant[runState]{
		{"running", fixture("running_run", "long")},
		{"approval", fixture("parked_run", "approval")},
		{"plan-review", fixture("parked_run", "plan_review")},
		{"preempted", runState{"long", preempted}},
		{"over-budget", fixture("ended_run", "over_budget")},
		{"needs-review", fixture("ended_run", "needs_review")},
		{"cancelled", runState{"long", func(f *scripted.Flow) node {
			run := f.Given("running_run")
			f.Given("cancelled", object{"run": run})
			return run
		}}},
		{"denied", runState{"approval", func(f *scripted.Flow) node {
			run := f.Given("parked_run")
			finish(f, run)
			return run
		}}},
		{"task", route("tasksSubmit")},
		{"live-stream", route("tasksStream")},
	}
}

func stateChecks() []scripted.Check {
	return slices.Concat(
		each(scripted.Check{ID: "owner.no-oracle/state", Rule: "In every state, another principal's run and session look like none at all on every route, and are in none of its lists."},
			runStates(), strangerSeesNothing),
		each(scripted.Check{ID: "run.views", Rule: "In every state, a run's record, its list row, its session's row and the assistant's tasks agree."},
			runStates(), viewsAgree),
		each(scripted.Check{ID: "stream.resume/state", Rule: "In every state, a resume from each id yields exactly the later events, and no live-only one."},
			runStates()[2:8], everyResumeIsASuffix),
	)
}

// looksAbsent demands that a stranger gets the reply for an id that never existed. A surface that is off is left out.
func looksAbsent(f *scripted.Flow, op, name string, of node, body any) {
	args := func(id string) scripted.Args { return scripted.Args{Path: object{name: id}, Body: body} }
	stranger := f.As("stranger")
	err := probe.Isolation{
		ID: of.Get(name).Text(), Compare: true, Wanted: "404",
		Request: func(id string) (check.Request, error) { return stranger.Request(op, args(id)), nil },
		Refused: func(reply *exchange.Reply) bool {
			return reply.Status == http.StatusNotFound || reply.Status == http.StatusNotImplemented
		},
	}.Run(f.Context(), f.T)
	if err == nil || check.AsStop(err).Outcome != results.Skip {
		f.Must(err)
	}
}

// steerLooksAbsent is apart, since an unknown id may get 404 or 409 there.
func steerLooksAbsent(f *scripted.Flow, run node) {
	steer := func(id string) int {
		return send(f.As("stranger"), "runsSteerSubagent", scripted.Args{Path: object{"taskId": id, "target": "conform"}, Body: object{"content": "Carry on."}}).Status
	}
	f.Equal("the status that a stranger gets for a steer, as for a run that never existed", steer(newJob()), steer(run.Get("taskId").Text()))
}

// refusesStranger is for the routes on which an unknown id is a fresh session.
func refusesStranger(f *scripted.Flow, op string, args scripted.Args) {
	f.As("stranger").Call(op, args, http.StatusNotFound, http.StatusNotImplemented)
}

func strangerSeesNothing(f *scripted.Flow, state runState) {
	f.Given("apart")
	run := state.bring(f)
	before := statusOf(f, run)
	for _, op := range []string{"runsGet", "runsEvents", "runsCancel", "assistantPreempt", "assistantResume"} {
		looksAbsent(f, op, "taskId", run, nil)
	}
	steerLooksAbsent(f, run)
	looksAbsent(f, "assistantPlanReview", "taskId", run, object{"decision": "reject"})
	for _, op := range []string{"sessionsGet", "sessionsFork", "sessionsGetPolicy", "sessionSyncManifest", "sessionSyncEntries", "approvalsListExemptions"} {
		looksAbsent(f, op, "sessionId", run, nil)
	}
	looksAbsent(f, "sessionsPutPolicy", "sessionId", run, object{"rules": object{}})
	looksAbsent(f, "approvalsDecide", "sessionId", run, object{"decision": "deny"})
	refusesStranger(f, "sessionsDelete", ofSession(run))
	refusesStranger(f, "sessionSyncPlan", withBody(ofSession(run), object{"entryIds": []any{"x"}}))
	refusesStranger(f, "sessionSyncImport", withBody(ofSession(run), object{"entryIds": []any{"x"}, "snapshots": []any{}, "policy": []any{}, "anchors": []any{}}))
	for _, op := range []string{"sessionsList", "inboxList", "assistantTasks"} {
		for _, owner := range []any{nil, f.Me()} {
			listed := send(f.As("stranger"), op, scripted.Args{Query: object{"owner": owner}, Unlisted: check.Statuses{"4XX"}})
			f.Expect(!mentions(listed.JSON, run.Get("sessionId").Text()), "another principal's list has the run or its session")
		}
	}
	if before == "running" {
		stillGoing(f, run)
	}
	f.Because("after the stranger's calls", func() { hasStatus(f, run, before) })
}

func viewsAgree(f *scripted.Flow, state runState) {
	run := state.bring(f)
	var record node
	f.Eventually("the task list to have the run under the status of its record", func() bool {
		record = recordOf(f, run)
		return !listRow(f, run, object{"status": record.Get("status")}).IsNil()
	})
	for _, name := range []string{"taskId", "sessionId", "jobId"} {
		f.Equal("the record's "+name, run.Get(name), record.Get(name))
	}
	row, status := listRow(f, run, nil), record.Get("status").Text()
	f.Equal("the list row's status", status, row.Get("status"))
	f.Equal("the list row's jobId", run.Get("jobId"), row.Get("jobId"))
	f.Expect(record.Get("source").IsNil() || row.Get("source").Is(nil, record.Get("source").Text()), "the list row has another source than the record")
	f.Expect(status != "completed" || !record.Get("errorCode").Is("cancelled"), "a run that was cancelled is completed")
	for _, other := range runStatuses {
		f.Expect(other == status || listRow(f, run, object{"status": other}).IsNil(), "a run that is %s is listed under status=%s", status, other)
	}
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

func everyResumeIsASuffix(f *scripted.Flow, state runState) {
	run := state.bring(f)
	last := ofType("done", "failed")
	if recordOf(f, run).Get("status").Is("suspended", "needs_review") {
		last = ofType("done", "failed", "suspended")
	}
	read := func(after any) events {
		args := ofRun(run)
		args.Header = object{"Last-Event-ID": after}
		stream := f.Call("runsEvents", args)
		defer stream.Close()
		got, _ := stream.Read(f.T.Env.Settle(), last)
		f.Expect(len(events(got).stored()) == len(got), "a replay has a live-only event")
		return got
	}
	whole := read(nil)
	f.Expect(len(whole) > 0, "the run's log is empty")
	logContinues(f, nil, whole)
	for i := max(0, len(whole)-12); i < len(whole)-1; i++ {
		f.Equal("the events after "+whole[i].ID, []node(whole[i+1:].data()), []node(read(whole[i].ID).data()))
	}
}
