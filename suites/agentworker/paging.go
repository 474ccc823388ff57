package agentworker

import (
	"cmp"
	"slices"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func pagingChecks() []scripted.Check {
	const filters = "A filter holds on every page of the task list."
	listing := func(fixtures ...string) scripted.Uses { return calling(given(fixtures...), "traceList") }
	return slices.Concat([]scripted.Check{
		{ID: "paging/deleted-row", Uses: starts("quick"), RunsAtOnce: 3, Run: cursorOutlivesItsRow,
			Rule: "A cursor still leads on when the row that it was made from has been deleted."},
		{ID: "paging/full-last-page", Uses: starts("quick"), Run: fullLastPageHasNoCursor,
			Rule: "A page that is exactly full has no cursor, or one to an empty last page."},
		{ID: "paging/filter-status", Uses: listing("finished_run", "running_run"), RunsAtOnce: 2, Rule: filters,
			Run: func(f *scripted.Flow) { filterHolds(f, "status", f, fixture.RunningRun) }},
		{ID: "paging/filter-suspended", Uses: listing("parked_run"), Run: func(f *scripted.Flow) { taskListAgrees(f, fixture.ParkedRun.Given(f)) },
			Rule: "The task list shows a suspended run as suspended, and not under status=running."},
		{ID: "paging/filter-job", Uses: listing("shared_run"), Run: jobFilterIsExact,
			Rule: "The jobId filter matches the whole id, not its beginning."},
		{ID: "paging/filter-source", Uses: listing("shared_run"), Run: sourceFilterHolds,
			Rule: "The source filter keeps the runs of that source, and no others."},
	},
		withTwoTenants(scripted.Check{ID: "paging/filter-owner", Uses: listing("finished_run"), RunsAtOnce: 2, Rule: filters,
			Run: func(f *scripted.Flow) { filterHolds(f, "owner", f.As("stranger"), fixture.FinishedRun) }}),
		taskList.checks("paging/tasks"), sessionList.checks("paging/sessions"),
	)
}

// A pagedList names an operation, the member that has its rows, a row's id, and the same id in a run.
type pagedList struct{ op, rows, rowID, runID string }

var (
	taskList    = pagedList{"traceList", "tasks", "id", "taskId"}
	sessionList = pagedList{"sessionsList", "sessions", "sessionId", "sessionId"}
)

// walk follows the cursor to its end with each page size, from the query's cursor if it has one.
func (l pagedList) walk(f *scripted.Flow, query object, p probe.Paging, sizes ...int) (met nodes, paged bool) {
	p.Request = func(cursor any, limit int) (check.Request, error) {
		return f.Request(l.op, scripted.Args{Query: merged(query, object{"cursor": cmp.Or(cursor, query["cursor"]), "limit": limit})}), nil
	}
	p.Page = func(reply *exchange.Reply) ([]any, []string, any, error) {
		page := node{Value: reply.Body}
		rows, _ := page.Get(l.rows).Value.([]any)
		met = append(met, list(page.Get(l.rows))...)
		return rows, page.Get(l.rows).Texts(l.rowID), page.Get("nextCursor").Value, nil
	}
	for _, size := range sizes {
		_, pages, err := p.Walk(f.Context(), f.T, size)
		f.Must(err)
		paged = paged || pages > 1
	}
	return met, paged
}

// pages is walk, for a check that is about following a cursor.
func (l pagedList) pages(f *scripted.Flow, query object, p probe.Paging, sizes ...int) nodes {
	met, paged := l.walk(f, query, p, sizes...)
	if !paged {
		f.T.Untested("no page had a nextCursor, so paging was not tested; it needs more rows than the smallest page holds")
	}
	return met
}

func (l pagedList) checks(id string) []scripted.Check {
	return each(scripted.Check{ID: id, Uses: calling(given("batch"), l.op), RunsAtOnce: 5,
		Rule: "Following nextCursor visits each row once, at any limit, also while rows are added, and the last page has no cursor.",
	}, []variant[bool]{{"still", false}, {"growing", true}}, l.hasEachRowOnce)
}

func (l pagedList) hasEachRowOnce(f *scripted.Flow, growing bool) {
	jobID, runs, outsider := batchOfRuns(f)
	p, sizes := probe.Paging{Want: runs.texts(l.runID), ExactEnd: true}, []int{1, 2, 100}
	if growing {
		p.Meanwhile, sizes = f.Steps(func(f *scripted.Flow) { fixture.FinishedRun.Do(f, object{"jobId": jobID}) }), []int{2}
	}
	if l == sessionList {
		l.pages(f, nil, p, sizes...)
		return
	}
	for _, row := range l.pages(f, object{"jobId": jobID}, p, sizes...) {
		f.Expect(row.Get("jobId").Is(nil, jobID) && !row.Get("id").Is(outsider.TaskID), "the jobId filter let other runs through")
	}
}

// filterHolds has maker start a run that the filter must leave out, between two that it must keep.
func filterHolds(f *scripted.Flow, filter string, maker *scripted.Flow, kind fixture.RunKind) {
	inJob := object{"jobId": fixture.NewJobID()}
	older, odd, newer := fixture.FinishedRun.Given(f, inJob), kind.Given(maker, inJob), fixture.FinishedRun.Given(f, inJob)
	value := "completed"
	if filter == "owner" {
		value = cmp.Or(listRow(f, older, nil).Get("owner").Text(), f.Me())
	}
	rows := taskList.pages(f, merged(inJob, object{filter: value}), probe.Paging{Want: []string{older.TaskID, newer.TaskID}}, 1, 100)
	f.Expect(rows.find("id", odd.TaskID).IsNil(), "the %s filter let another run through", filter)
}

func jobFilterIsExact(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	f.Expect(listRow(f, run, object{"jobId": run.JobID[:len(run.JobID)-1]}).IsNil(), "a run is listed under the beginning of its jobId")
}

func sourceFilterHolds(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	others := f.Call("traceList", scripted.Args{Query: object{"jobId": run.JobID, "source": "conform-nowhere"}}).JSON.Get("tasks")
	f.Expect(len(list(others)) == 0, "runs are listed under a source that none has")
	if source := run.Record.Get("source"); !source.IsNil() {
		f.Expect(!listRow(f, run, object{"source": source}).IsNil(), "a run is not listed under its source")
	}
}

func cursorOutlivesItsRow(f *scripted.Flow) {
	jobID := fixture.NewJobID()
	var runs nodes
	for range 3 {
		runs = append(runs, fixture.FinishedRun.Given(f, object{"jobId": jobID}).Record)
	}
	f.SetUp(func() { f.Eventually("three runs in the list", func() bool { return len(runsOfJob(f, jobID)) == 3 }) })
	tasks := f.Call("traceList", scripted.Args{Query: object{"jobId": jobID, "limit": 1}}).JSON
	sessions := f.Call("sessionsList", scripted.Args{Query: object{"limit": 1}}).JSON
	first := max(slices.IndexFunc(runs, func(run node) bool { return !tasks.Get("tasks").Find("id", run.Get("taskId").Value).IsNil() }), 0)
	f.SetUp(func() { deleteSession(f, fixture.RunOf(runs[first])) })
	laterTasks, _ := taskList.walk(f, object{"jobId": jobID, "cursor": tasks.Get("nextCursor").Value}, probe.Paging{}, 100)
	laterSessions, _ := sessionList.walk(f, object{"cursor": sessions.Get("nextCursor").Value}, probe.Paging{}, 100)
	met := append(list(sessions.Get("sessions")), laterSessions...)
	for _, run := range slices.Delete(runs, first, first+1) {
		f.Expect(!laterTasks.find("id", run.Get("taskId").Value).IsNil(), "the task list loses a row when the row before it is deleted")
		f.Expect(!met.find("sessionId", run.Get("sessionId").Value).IsNil(), "the session list loses a row when the row before it is deleted")
	}
}

func fullLastPageHasNoCursor(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	var page node
	f.Eventually("the run in the task list", func() bool {
		page = f.Call("traceList", scripted.Args{Query: object{"jobId": run.JobID, "limit": 1}}).JSON
		return len(list(page.Get("tasks"))) == 1
	})
	// A keyset may not know that a full page is the last. Then an empty one follows, which is.
	if !page.Get("nextCursor").IsNil() {
		page = f.Call("traceList", scripted.Args{Query: object{"jobId": run.JobID, "limit": 1, "cursor": page.Get("nextCursor")}}).JSON
		f.Expect(len(list(page.Get("tasks"))) == 0 && !page.Has("nextCursor"), "the page after the last row has rows or a cursor")
	}
}
