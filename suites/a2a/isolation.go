package a2a

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
)

func isolationRules() []rule {
	var rules []rule
	for _, recipe := range []string{"quick", "long", "input"} {
		rules = append(rules, rule{
			id: "a2a.isolation/every-call-" + recipe, needs: []string{stranger, recipe}, run: func(c caller) { hidesTheTask(c, recipe) },
			sentence: "In any state, and to any call, another caller's task is as one that does not exist, and is left as it was (sections 13.1 and 3.3.2).",
		})
	}
	return append(rules, rule{
		id: "a2a.isolation/counts", needs: []string{stranger, "lists"}, run: hidesCounts,
		sentence: "No filter, count or page token tells a caller of another's tasks (sections 13.1 and 3.1.4).",
	}, rule{
		id: "a2a.isolation/reuse", needs: []string{stranger}, atOnce: 2, run: sharesNothingByReuse,
		sentence: "A caller that uses another's messageId, contextId or task as a reference gets nothing of the other's (section 13.1).",
	})
}

// refusalOf is all that a reply tells, with the id that was asked for taken out.
func refusalOf(a answer, id string) string {
	return fmt.Sprint(a.Status, " ", a.error(), " ", a.refusal.Get("code").Value, " ", changing.ReplaceAllString(strings.ReplaceAll(a.refusal.Get("message").Text(), id, ""), ""))
}

// changing finds what may differ between any two errors, such as a request's id or a time.
var changing = regexp.MustCompile(`\S*\d\S*`)

func hidesTheTask(c caller, recipe string) {
	var task node
	if recipe == "long" {
		task = c.running()
	} else {
		task, _ = c.stopped(recipe, nil)
	}
	other := c.as(stranger)
	calls := map[string]func(id string) answer{
		"GetTask":    func(id string) answer { return other.call("GetTask", object{"id": id}) },
		"CancelTask": func(id string) answer { return other.call("CancelTask", object{"id": id}) },
	}
	for _, mode := range c.modes() {
		calls["a "+mode+" message"] = func(id string) answer { return other.send(mode, object{"message": object{"taskId": id}}) }
	}
	calls["a message with another contextId"] = func(id string) answer {
		return other.send(immediate, object{"message": object{"taskId": id, "contextId": probe.Lookalike(cmp.Or(task.Get("contextId").Text(), id))}})
	}
	if c.has("streaming") {
		calls["SubscribeToTask"] = func(id string) answer { return other.call("SubscribeToTask", object{"id": id}) }
	}
	for _, method := range []string{"GetTaskPushNotificationConfig", "DeleteTaskPushNotificationConfig"} {
		if c.has("pushNotifications") {
			calls[method] = func(id string) answer { return other.call(method, object{"taskId": id, "id": "conform-none"}) }
		}
	}
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		none := probe.Lookalike(idOf(task))
		unknown, foreign := calls[name](none), calls[name](idOf(task))
		if unknown.error() != "" || !strings.HasPrefix(name, "Delete") {
			c.refuses(name+" of identities.stranger, for the task of identities.owner,", foreign)
		}
		c.Equal("the stranger's refusal of "+name+", as for an id that names nothing,", refusalOf(unknown, none), refusalOf(foreign, idOf(task)))
		after := c.get(idOf(task))
		c.Expect(state(after) != canceled && (recipe == "long" || change(task, after) == "") && !slices.Contains(messageIDs(after), foreign.messageID()),
			"the stranger was refused %s, and yet the task has changed", name)
	}
}

func hidesCounts(c caller) {
	first, _ := c.stopped(check.DefaultRecipe, nil)
	tasks := []node{first, c.beside(first, check.DefaultRecipe)}
	c.listed(tasks...)
	own := object{"contextId": first.Get("contextId").Value, "pageSize": 1}
	token := c.must(c.call("ListTasks", own)).result.Get("nextPageToken").Value
	for _, params := range []object{
		own, {"contextId": own["contextId"], "pageSize": 1, "pageToken": token}, {"pageToken": token}, {"status": completed, "pageSize": 100},
		{"statusTimestampAfter": first.Get("status", "timestamp").Value, "pageSize": 100}, {"includeArtifacts": true, "pageSize": 100},
	} {
		page := c.as(stranger).call("ListTasks", params).result
		for _, task := range tasks {
			c.Expect(!slices.Contains(idsOf(page.Get("tasks").Items()), idOf(task)), "with %s, the stranger's list has the owner's task", c.T.Show(params))
		}
		c.Expect(params["contextId"] == nil || page.Get("totalSize").Int() == 0 && page.Get("nextPageToken").Text() == "",
			"the stranger's list of the owner's context has the totalSize %d, or a next page", page.Get("totalSize").Int())
	}
}

func sharesNothingByReuse(c caller) {
	task, first := c.stopped(check.DefaultRecipe, nil)
	other, owners := c.as(stranger), append(messageIDs(task), first.messageID())
	leaks := func(how string, a answer, except string) {
		theirs := a.task()
		c.Expect(idOf(theirs) != idOf(task), "the stranger %s, and got the owner's task", how)
		if theirs.IsNil() {
			return
		}
		theirs = other.rest(theirs)
		for _, id := range owners {
			c.Expect(id == except || !slices.Contains(messageIDs(theirs), id) || len(id) < 16, "the stranger %s, and its task has the owner's message", how)
		}
	}
	a := other.send(immediate, object{"message": first.params().Get("message").Value})
	c.Expect(a.error() == "" || other.send(immediate, nil).error() != "", "the stranger used the owner's messageId, and is told so by %s", a.error())
	leaks("used the owner's messageId", a, first.messageID())
	a = other.send(immediate, object{"message": object{"messageId": first.messageID() + "-2", "contextId": task.Get("contextId").Value}})
	leaks("used the owner's contextId", a, "")
	if joined := a.task(); !joined.IsNil() && c.Try(func() { c.Do("lists") }) == nil {
		for who, hidden := range map[string]node{config.Owner: joined, stranger: task} {
			page := c.as(who).call("ListTasks", object{"contextId": task.Get("contextId").Value, "pageSize": 100}).result
			c.Expect(!slices.Contains(idsOf(page.Get("tasks").Items()), idOf(hidden)), "two callers used one contextId, and identities.%s is listed the other's task", who)
		}
	}
	none := probe.Lookalike(idOf(task))
	unknown := other.send(immediate, object{"message": object{"referenceTaskIds": []any{none}}})
	leaks("referred to no task", unknown, "")
	foreign := other.send(immediate, object{"message": object{"referenceTaskIds": []any{idOf(task)}}})
	c.Equal("the answer to a reference to another's task, as for an id that names nothing,", refusalOf(unknown, none), refusalOf(foreign, idOf(task)))
	leaks("referred to the owner's task", foreign, "")
	now := c.get(idOf(task))
	c.Expect(change(task, now) == "" && !slices.Contains(messageIDs(now), a.messageID()), "after the stranger's calls, the owner's task has changed")
}
