package a2a

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
)

func listRules() []rule {
	return []rule{{
		id: "a2a.list/updated-first", recipes: []string{"input"}, needs: []requirement{lists}, run: listsByUpdate,
		sentence: "A list is in the order of the tasks' last updates, not of their creation, and shows each as it is (section 3.1.4).",
	}, {
		id: "a2a.list/exact", needs: []requirement{lists}, atOnce: 2, run: filtersExactly,
		sentence: "Each filter, alone and over pages, gives exactly the tasks that match, and totalSize counts them (section 3.1.4).",
	}, {
		id: "a2a.list/growing", needs: []requirement{lists}, run: shared("job.list/arrivals"),
		sentence: "Pages go by cursor: a task that is added meanwhile makes none come twice (section 3.1.4).",
	}}
}

const noSecondTask = "the agent starts no second task in a context, as is its right (section 3.4.1)"

func in(task node) object { return object{"message": object{"contextId": task.Get("contextId").Value}} }

// beside starts a task in the context of another, and waits for it to stop.
func (c caller) beside(first node, recipe string) node {
	a := c.of(recipe).send(immediate, in(first))
	if got := a.task(); contextOf(first) == "" || idOf(got) == idOf(first) || contextOf(got) != contextOf(first) {
		c.Skipf(noSecondTask)
	}
	return c.rest(a.task())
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
	newer := c.beside(older, check.DefaultRecipe)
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
			tasks = append(tasks, c.beside(first, recipe))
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
