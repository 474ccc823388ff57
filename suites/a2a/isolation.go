package a2a

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
)

func isolationRules() []rule {
	admitted := func(more ...requirement) []requirement { return append(more, strangerAdmitted) }
	hides := func(name, call string, task func(caller) node, recipes []string, needs ...requirement) rule {
		return rule{
			id: "a2a.isolation/" + name, recipes: recipes, needs: admitted(needs...), run: func(c caller) { c.expectHidden(task(c), call) },
			sentence: "Another caller's task looks like none at all, and is left as it was (sections 13.1 and 3.3.2).",
		}
	}
	rules := []rule{
		hides("get", "GetTask", caller.sharedTask, nil),
		hides("cancel-ended", "CancelTask", caller.sharedTask, nil),
		hides("cancel", "CancelTask", caller.running, []string{"long"}),
		hides("send", blocking, caller.waitingTask, []string{"input"}),
		hides("subscribe", "SubscribeToTask", caller.running, []string{"long"}, streams),
		hides("push-create", "CreateTaskPushNotificationConfig", caller.endedTask, nil, pushes),
		hides("push-list", "ListTaskPushNotificationConfigs", caller.sharedTask, nil, pushes),
		{id: "a2a.isolation/list", needs: admitted(lists), run: hidesRows,
			sentence: "A list holds only the caller's own tasks, with a filter or without (sections 13.1 and 3.1.4)."},
		{id: "a2a.isolation/counts", needs: admitted(lists), run: hidesCounts,
			sentence: "No filter, count or page token tells a caller of another's tasks (sections 13.1 and 3.1.4)."},
		{id: "a2a.isolation/reuse", needs: admitted(), atOnce: 2, run: sharesNothingByReuse,
			sentence: "A caller that uses another's messageId, contextId or task as a reference gets nothing of the other's (section 13.1)."},
		{id: "a2a.isolation/push-config", needs: admitted(pushes), run: hidesConfig,
			sentence: "Another caller can neither read nor delete a task's config (sections 13.1 and 3.1.8)."},
	}
	for _, recipe := range []string{"quick", "long", "input"} {
		rules = append(rules, rule{
			id: "a2a.isolation/every-call-" + recipe, recipes: []string{recipe}, needs: admitted(), run: func(c caller) { hidesFromEveryCall(c, recipe) },
			sentence: "In any state, and to any call, another caller's task is as one that does not exist, and is left as it was (sections 13.1 and 3.3.2).",
		})
	}
	return rules
}

// otherContext stands for a message whose contextId is not its task's, where a method or a way to send would.
const otherContext = "a message with another contextId"

// callOn calls a method on the task with the id, or sends it a message in one of the ways.
func (c caller) callOn(call, id, contextID string) answer {
	switch call {
	case blocking, immediate, streaming:
		return c.send(call, object{"message": object{"taskId": id}})
	case otherContext:
		return c.send(immediate, object{"message": object{"taskId": id, "contextId": probe.Lookalike(cmp.Or(contextID, id))}})
	case "CreateTaskPushNotificationConfig":
		return c.call(call, object{"taskId": id, "url": c.Global("webhook")})
	case "ListTaskPushNotificationConfigs":
		return c.call(call, object{"taskId": id})
	case "GetTaskPushNotificationConfig", "DeleteTaskPushNotificationConfig":
		return c.call(call, object{"taskId": id, "id": "conform-none"})
	}
	return c.call(call, object{"id": id})
}

// expectHidden demands that the stranger's call on a task gets what one on no task does, and has no effect.
func (c caller) expectHidden(task node, call string) {
	other, none := c.as(stranger), probe.Lookalike(idOf(task))
	unknown, foreign := other.callOn(call, none, contextOf(task)), other.callOn(call, idOf(task), contextOf(task))
	if slices.Contains(c.modes(), call) {
		call = "a " + call + " message"
	}
	if unknown.error() != "" || !strings.HasPrefix(call, "Delete") {
		c.refuses(call+" of identities.stranger, for the task of identities.owner,", foreign)
	}
	c.Equal("the stranger's refusal of "+call+", as for an id that names nothing,", refusalOf(unknown, none), refusalOf(foreign, idOf(task)))
	after := c.get(idOf(task))
	unchanged := change(task, after) == ""
	if isGoing(task) {
		unchanged = state(after) != canceled
	}
	c.Expect(unchanged && !slices.Contains(messageIDs(after), foreign.messageID()), "the stranger was refused %s, and yet the task has changed", call)
}

func hidesFromEveryCall(c caller, recipe string) {
	var task node
	if recipe == "long" {
		task = c.running()
	} else {
		task, _ = c.stopped(recipe, nil)
	}
	calls := append(c.modes(), otherContext, "GetTask", "CancelTask")
	if c.has("streaming") {
		calls = append(calls, "SubscribeToTask")
	}
	if c.has("pushNotifications") {
		calls = append(calls, "GetTaskPushNotificationConfig", "DeleteTaskPushNotificationConfig")
	}
	for _, call := range calls {
		c.expectHidden(task, call)
	}
}

// strangersPage demands that a page of the stranger's list has none of the tasks, and gives it.
func (c caller) strangersPage(params object, tasks ...node) node {
	page := c.as(stranger).call("ListTasks", params).result
	for _, task := range tasks {
		c.Expect(!slices.Contains(idsOf(page.Get("tasks").Items()), idOf(task)), "with %s, the stranger's list has the owner's task", c.T.Show(params))
	}
	return page
}

func hidesRows(c caller) {
	task := c.sharedTask()
	c.strangersPage(object{"pageSize": 100}, task)
	c.strangersPage(object{"contextId": task.Get("contextId").Value}, task)
}

func hidesConfig(c caller) {
	key := c.keptConfig()
	c.refuses("the stranger's read of the owner's config", c.as(stranger).call("GetTaskPushNotificationConfig", key))
	c.as(stranger).call("DeleteTaskPushNotificationConfig", key)
	c.Expect(c.hasConfig(key), "the stranger's delete took the owner's config")
}

// refusalOf is all that a reply tells, with the id that was asked for taken out.
func refusalOf(a answer, id string) string {
	return fmt.Sprint(a.Status, " ", a.error(), " ", a.refusal.Get("code").Value, " ", changing.ReplaceAllString(strings.ReplaceAll(a.refusal.Get("message").Text(), id, ""), ""))
}

// changing finds what may differ between any two errors, such as a request's id or a time.
var changing = regexp.MustCompile(`\S*\d\S*`)

func hidesCounts(c caller) {
	first, _ := c.stopped(check.DefaultRecipe, nil)
	tasks := []node{first, c.stoppedBeside(first, check.DefaultRecipe)}
	c.listed(tasks...)
	own := object{"contextId": first.Get("contextId").Value, "pageSize": 1}
	token := c.must(c.call("ListTasks", own)).result.Get("nextPageToken").Value
	for _, params := range []object{
		own, {"contextId": own["contextId"], "pageSize": 1, "pageToken": token}, {"pageToken": token}, {"status": completed, "pageSize": 100},
		{"statusTimestampAfter": first.Get("status", "timestamp").Value, "pageSize": 100}, {"includeArtifacts": true, "pageSize": 100},
	} {
		page := c.strangersPage(params, tasks...)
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
		theirs = other.awaitRest(theirs)
		for _, id := range owners {
			c.Expect(id == except || !slices.Contains(messageIDs(theirs), id) || len(id) < 16, "the stranger %s, and its task has the owner's message", how)
		}
	}
	a := other.send(immediate, object{"message": first.params().Get("message").Value})
	c.Expect(a.error() == "" || other.send(immediate, nil).error() != "", "the stranger used the owner's messageId, and is told so by %s", a.error())
	leaks("used the owner's messageId", a, first.messageID())
	a = other.send(immediate, object{"message": object{"messageId": first.messageID() + "-2", "contextId": task.Get("contextId").Value}})
	leaks("used the owner's contextId", a, "")
	if joined := a.task(); !joined.IsNil() && c.canList() {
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
