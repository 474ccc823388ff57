package agentworker

import (
	"slices"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func pagingChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "paging/deleted-row", Uses: starts("quick"), RunsAtOnce: 3, Run: cursorOutlivesItsRow,
			Rule: "A cursor still leads on when the row that it was made from has been deleted."},
		{ID: "paging/full-last-page", Uses: starts("quick"), Run: fullLastPageHasNoCursor,
			Rule: "A page that is exactly full has no cursor, or one to an empty last page."},
	}
}

// walkPages follows a list's cursor to its end, and gives the ids of its rows.
func walkPages(f *scripted.Flow, op, key, id string, query object) (ids []string) {
	pages, end := probe.FollowCursor(func(cursor any) any {
		if cursor != nil {
			query = merged(query, object{"cursor": cursor, "limit": 100})
		}
		page := f.Call(op, scripted.Args{Query: query}).JSON
		ids = append(ids, list(page.Get(key)).texts(id)...)
		return page.Get("nextCursor").Value
	})
	if end != probe.LastPage {
		f.Undecidedf("the list has no end in %d pages", pages)
	}
	return ids
}

func cursorOutlivesItsRow(f *scripted.Flow) {
	job := fixture.NewJobID()
	var runs []fixture.Run
	for range 3 {
		runs = append(runs, fixture.FinishedRun.Given(f, object{"jobId": job}))
	}
	query := object{"jobId": job, "limit": 1}
	f.SetUp(func() {
		f.Eventually("three runs in the list", func() bool { return len(walkPages(f, "traceList", "tasks", "id", query)) == 3 })
	})
	tasks, sessions := f.Call("traceList", scripted.Args{Query: query}).JSON, f.Call("sessionsList", scripted.Args{Query: object{"limit": 1}}).JSON
	firstID := list(tasks.Get("tasks")).texts("id")[0]
	first := runs[max(slices.IndexFunc(runs, func(run fixture.Run) bool { return run.TaskID == firstID }), 0)]
	f.SetUp(func() { deleteSession(f, first) })
	rest := walkPages(f, "traceList", "tasks", "id", merged(query, object{"cursor": tasks.Get("nextCursor")}))
	met := append(list(sessions.Get("sessions")).texts("sessionId"), walkPages(f, "sessionsList", "sessions", "sessionId", merged(nil, object{"cursor": sessions.Get("nextCursor")}))...)
	for _, run := range runs {
		kept := run.TaskID != first.TaskID
		f.Expect(!kept || slices.Contains(rest, run.TaskID), "the task list loses a row when the row before it is deleted")
		f.Expect(!kept || slices.Contains(met, run.SessionID), "the session list loses a row when the row before it is deleted")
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
