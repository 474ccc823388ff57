package a2a

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

func listRules() []rule {
	listed := []requirement{lists}
	rules := []rule{{
		id: "a2a.list/served", run: servesAList,
		sentence: "Every agent serves ListTasks (sections 3.1 and 3.1.4).",
	}, {
		id: "a2a.list/filters", needs: listed, run: filtersRows,
		sentence: "A list holds only the tasks that match its filters (section 3.1.4).",
	}, {
		id: "a2a.list/artifacts", needs: listed, run: omitsArtifacts,
		sentence: "A listed task has no artifacts field unless includeArtifacts asks for it (section 3.1.4).",
	}, {
		id: "a2a.list/updated-first", recipes: []string{"input"}, needs: listed, run: listsByUpdate,
		sentence: "A list is in the order of the tasks' last updates, not of their creation, and shows each as it is (section 3.1.4).",
	}, {
		id: "a2a.list/exact", needs: listed, atOnce: 2, run: filtersExactly,
		sentence: "Each filter, alone and over pages, gives exactly the tasks that match, and totalSize counts them (section 3.1.4).",
	}, {
		id: "a2a.list/growing", needs: listed, run: shared("job.list/arrivals"),
		sentence: "Pages go by cursor: a task that is added meanwhile makes none come twice (section 3.1.4).",
	}}
	for _, sizes := range [][]int{{1}, {2}, {2, 100}} { // one page of 100 alone would show no paging
		rules = append(rules, rule{
			id: fmt.Sprint("a2a.list/pages-of-", slices.Max(sizes)), needs: listed, run: func(c caller) { pagesHoldEachOnce(c, sizes) },
			sentence: `Pages hold each task once and the newest first, and the last has the nextPageToken "" (section 3.1.4).`,
		})
	}
	invalid := map[string]object{
		"page-size-0": {"pageSize": 0}, "page-size-101": {"pageSize": 101}, "page-token": {"pageToken": "conform: no such token"},
		"status": {"status": "TASK_STATE_RUNNING"}, "history-length": {"historyLength": -1}, "timestamp": {"statusTimestampAfter": "yesterday"},
	}
	for _, name := range slices.Sorted(maps.Keys(invalid)) {
		params := invalid[name]
		rules = append(rules, rule{
			id: "a2a.list/invalid-" + name, needs: listed,
			run:      func(c caller) { c.refuses("a list with "+c.T.Show(params), c.call("ListTasks", params), invalidParams) },
			sentence: "A parameter that is out of range or malformed is refused as invalid, with -32602 or 400 (sections 3.3.2, 3.1.4, 6.5 and 9.5).",
		})
	}
	return rules
}

// defaultPageSize is the most tasks on a page for which no size is asked.
const defaultPageSize = 50

func servesAList(c caller) {
	c.require(mayList)
	got := len(c.page(object{}).Get("tasks").Items())
	c.Expect(got <= defaultPageSize, "expected at most %d tasks on a page, got %d", defaultPageSize, got)
}

func (c caller) page(params object) node { return c.must(c.call("ListTasks", params)).result }

func pagesHoldEachOnce(c caller, sizes []int) {
	made := c.conversation()
	paging := probe.Paging{
		Want: made.Get("ids").Texts(),
		Request: func(token any, size int) (check.Request, error) {
			params := object{"contextId": contextOf(made), "pageSize": size}
			if token != nil {
				params["pageToken"] = token
			}
			return c.Method("ListTasks", scripted.Args{Body: params}), nil
		},
		Page: func(reply *exchange.Reply) (rows []any, ids []string, next any, err error) {
			result, refusal := c.T.Env.Operations[reply.Exchange.Operation.Name].Envelope.Open(reply.Status, reply.Body)
			if refusal != nil {
				err = check.Failf(reply.Exchange, "expected a page, got the error %s", c.T.Show(refusal))
			}
			return at[[]any](result, "tasks"), node{Value: result}.Get("tasks").Texts("id"), at[any](result, "nextPageToken"), err
		},
	}
	followed := false
	for _, size := range sizes {
		rows, pages, err := paging.Walk(c.Context(), c.T, size)
		c.Must(err)
		var times []any
		for _, row := range rows {
			times = append(times, at[any](row, "status", "timestamp"))
		}
		c.Expect(newestFirst(times) == true, "expected the newest task first, got the timestamps %s", c.T.Show(times))
		followed = followed || pages > 1
	}
	if !followed {
		c.T.Untested("no page had a nextPageToken, so paging was not tested")
	}
}

func filtersRows(c caller) {
	made := c.conversation()
	own := contextOf(made)
	for _, row := range c.page(object{"contextId": own}).Get("tasks").Items() {
		c.Equal("the contextId of a task that is listed by that filter", own, contextOf(row))
	}
	ended := state(made.Get("first"))
	c.Expect(len(c.page(object{"contextId": own, "status": ended}).Get("tasks").Items()) > 0, "the filter on %s gives no task, though one is in that state", ended)
	none := c.page(object{"contextId": own, "status": working})
	c.Expect(len(none.Get("tasks").Items()) == 0 && none.Get("nextPageToken").Is(""), "no task is in %s, and that filter gives one, or no last page", working)
	for _, row := range c.page(object{"contextId": own, "statusTimestampAfter": "2200-01-01T00:00:00Z"}).Get("tasks").Items() {
		c.Expect(row.Get("status", "timestamp").IsNil(), "a statusTimestampAfter in the year 2200 gives a task")
	}
}

func omitsArtifacts(c caller) {
	task := c.sharedTask()
	own := task.Get("contextId").Value
	for _, params := range []object{{"contextId": own}, {"contextId": own, "includeArtifacts": false}} {
		rows := c.page(params).Get("tasks").Items()
		if len(rows) == 0 {
			c.Skipf("the list holds no task to judge")
		}
		for _, row := range rows {
			c.Expect(!slices.Contains(row.Names(), "artifacts"), "without includeArtifacts, a listed task must have no artifacts field")
		}
	}
	row := c.page(object{"contextId": own, "includeArtifacts": true}).Get("tasks").Find("id", idOf(task))
	if !row.IsNil() && len(row.Get("artifacts").Items()) != len(task.Get("artifacts").Items()) {
		c.Warnf("includeArtifacts should bring the artifacts (section 3.1.4)")
	}
}

const noSecondTask = "the agent starts no second task in a context, as is its right (section 3.4.1)"

func in(task node) object { return object{"message": object{"contextId": task.Get("contextId").Value}} }

// stoppedBeside starts a task in the context of another, and waits for it to stop.
func (c caller) stoppedBeside(first node, recipe string) node {
	a := c.of(recipe).send(immediate, in(first))
	if got := a.task(); contextOf(first) == "" || idOf(got) == idOf(first) || contextOf(got) != contextOf(first) {
		c.Skipf(noSecondTask)
	}
	return c.awaitRest(a.task())
}

// listed waits until a context's list shows the tasks as they are, and gives its rows.
func (c caller) listed(tasks ...node) (rows []node) {
	flaw := ""
	if !c.Within(c.T.Env.Settle(), func() bool {
		rows, _ = c.list(object{"contextId": tasks[0].Get("contextId").Value, "pageSize": 100})
		for _, task := range tasks {
			at := slices.Index(idsOf(rows), idOf(task))
			if flaw = "lacks a task"; at < 0 {
				return c.get(idOf(task)).IsNil()
			}
			if flaw = fmt.Sprintf("shows a task in %s that is in %s", state(rows[at]), state(task)); state(rows[at]) != state(task) {
				return false
			}
		}
		return true
	}) {
		c.Failf("after %s, the list of a context %s", c.T.Env.Settle(), flaw)
	}
	return rows
}

func listsByUpdate(c caller) {
	older, _ := c.stopped("input", nil)
	newer := c.stoppedBeside(older, check.DefaultRecipe)
	c.Must(check.Pause(c.Context(), 2*time.Millisecond)) // timestamps count milliseconds
	older = c.cancel(older)
	rows := c.listed(older, newer)
	if at := timeOf(older.Value); !at.IsZero() && at.Equal(timeOf(newer.Value)) {
		c.Skipf("the agent's timestamps are too coarse to tell which task changed last")
	}
	c.Expect(!timeOf(older.Value).Before(timeOf(newer.Value).Add(-clockSkew)), "a task was cancelled after another had ended, and its status has the earlier timestamp")
	c.Expect(slices.Index(idsOf(rows), idOf(older)) < slices.Index(idsOf(rows), idOf(newer)), "the task that changed last is listed after one that changed before it")
}

func filtersExactly(c caller) {
	first, _ := c.stopped(check.DefaultRecipe, nil)
	tasks := []node{first}
	for _, recipe := range []string{"failing", "rejected", check.DefaultRecipe, "auth", "input"} {
		if c.HasRecipe(recipe) {
			tasks = append(tasks, c.stoppedBeside(first, recipe))
		}
	}
	rows := c.listed(tasks...)
	expect := func(filter object, keep func(node) bool) {
		want := idsOf(slices.DeleteFunc(slices.Clone(rows), func(row node) bool { return !keep(row) }))
		params := object{"contextId": first.Get("contextId").Value, "pageSize": 1}
		maps.Copy(params, filter)
		got, pages := c.list(params)
		c.Expect(slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(idsOf(got)))),
			"with the filter %s, expected %d of the context's %d tasks, got %d that are not those", c.T.Show(filter), len(want), len(rows), len(got))
		for i, page := range pages {
			c.Expect(page.Get("totalSize").Int() == len(want), "with the filter %s, %d tasks match, and page %d has the totalSize %d", c.T.Show(filter), len(want), i+1, page.Get("totalSize").Int())
		}
	}
	expect(object{}, func(node) bool { return true })
	for _, wanted := range []string{completed, failed, rejected, canceled, inputRequired, authRequired} {
		expect(object{"status": wanted}, func(row node) bool { return state(row) == wanted })
	}
	if middle := rows[len(rows)/2]; !timeOf(middle.Value).IsZero() {
		since := timeOf(middle.Value)
		got, _ := c.list(object{"contextId": first.Get("contextId").Value, "statusTimestampAfter": middle.Get("status", "timestamp").Value, "pageSize": 100})
		for _, row := range rows {
			has := slices.Contains(idsOf(got), idOf(row))
			c.Expect(has == !timeOf(row.Value).Before(since), "statusTimestampAfter %s must give just the tasks at or after that time, and is wrong about one at %s",
				middle.Get("status", "timestamp").Text(), row.Get("status", "timestamp").Text())
		}
	}
	full, _ := c.list(object{"contextId": first.Get("contextId").Value, "includeArtifacts": true, "pageSize": 100})
	for _, task := range tasks {
		now := c.get(idOf(task))
		c.Expect(change(task, now) == "" || !isTerminal(state(task)), "after it was listed, %s", change(task, now))
		if i := slices.Index(idsOf(full), idOf(task)); i >= 0 && isTerminal(state(task)) {
			flaw := lost([]any{object{"task": full[i].Value}}, at[object](task.Value))
			c.Expect(flaw == "", "with includeArtifacts, a listed task must have its artifacts: %s", flaw)
		}
	}
}

// pages follows a list's token to its end.
func (c caller) pages(params object, read func(params object) answer) (pages []node) {
	params = maps.Clone(params)
	count, end := probe.FollowCursor(func(token any) any {
		if token != nil {
			params["pageToken"] = token
		}
		pages = append(pages, c.must(read(params)).result)
		return pages[len(pages)-1].Get("nextPageToken").Value
	})
	if end != probe.LastPage {
		c.Undecidedf("the list has no end in %d pages", count)
	}
	return pages
}

// list reads all the tasks that match.
func (c caller) list(params object) (rows, pages []node) {
	pages = c.pages(params, func(params object) answer { return c.withHistory("ListTasks", params) })
	for _, page := range pages {
		rows = append(rows, page.Get("tasks").Items()...)
	}
	return rows, pages
}

func idsOf(tasks []node) []string {
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = idOf(task)
	}
	return ids
}
