package a2a

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/webhook"
)

func pushRules() []rule {
	rules := []rule{{
		id: "a2a.push/lifecycle", run: deletesForGood,
		sentence: "A config is created, read, listed and deleted for good, and a second delete has the same effect (sections 3.1.7 to 3.1.10).",
	}, {
		id: "a2a.push/unknown-config", needs: []requirement{pushes}, run: knowsNoOtherConfig,
		sentence: "A config that does not exist is TaskNotFound (section 3.1.8).",
	}, {
		id: "a2a.push.delivery/each-config", recipes: []string{"long"}, needs: []requirement{pushes}, atOnce: 2, run: notifiesEachConfig,
		sentence: "Each config of a task is sent that task's updates, as a StreamResponse, with its own credentials, whatever another's webhook does (sections 4.3.3 and 13.2).",
	}, {
		id: "a2a.push.delivery/deleted", recipes: []string{"long"}, needs: []requirement{pushes}, run: silentAfterDelete,
		sentence: "A config that was deleted is sent nothing more, and the task's other configs go on (section 3.1.10).",
	}, {
		id: "a2a.push.delivery/whole-life", recipes: []string{"input"}, needs: []requirement{pushes}, run: lastsThroughTurns,
		sentence: "A config lasts until its task has ended, through an interruption and an answer, which may bring its own (sections 3.1.7 and 3.2.2).",
	}, {
		id: "a2a.push/own-ids", recipes: []string{"long"}, needs: []requirement{pushes}, atOnce: 2, run: keepsConfigsApart,
		sentence: "A config belongs to one task: another task neither shows it nor loses its own by that id (sections 3.1.7 to 3.1.10).",
	}, {
		id: "a2a.isolation/push-delivery", recipes: []string{"long"}, needs: []requirement{pushes, strangerAdmitted}, run: strangerGetsNoPush,
		sentence: "Another caller can neither have a task's updates sent to it, nor stop or read the owner's config (section 13.1).",
	}}
	for _, send := range [][2]string{{blocking, "quick"}, {immediate, "chatty"}, {streaming, "quick"}, {immediate, "failing"}, {blocking, "rejected"}} {
		mode, recipe := send[0], send[1]
		rules = append(rules, rule{
			id: "a2a.push.delivery/" + mode + "-" + recipe, recipes: []string{recipe}, needs: []requirement{pushes}, run: func(c caller) { notifiesInline(c, mode, recipe) },
			sentence: "A config that comes with a message is sent the end of its task, however the message is sent and the task ends (sections 3.2.2 and 4.3.3).",
		})
	}
	return rules
}

// hook is a push config that points at conform's own listener.
type hook struct {
	inbox               *webhook.Inbox
	scheme, credentials string
	taskID, id          string
}

// newHook opens an inbox that answers with the status.
func (c caller) newHook(scheme string, status int) *hook {
	if c.T.Env.Webhooks == nil {
		c.Skipf("needs webhook in conform.yaml, to say how the agent reaches conform")
	}
	inbox, err := c.T.Env.Webhooks.Open(c.Context(), status)
	c.Must(err)
	c.T.Defer(nil, func(context.Context) error {
		inbox.Close()
		return nil
	})
	return &hook{inbox: inbox, scheme: scheme, credentials: base64.StdEncoding.EncodeToString([]byte("conform:" + uuid.NewString()))}
}

func (h *hook) config() object {
	return object{"url": h.inbox.URL, "authentication": object{"scheme": h.scheme, "credentials": h.credentials}}
}

func (h *hook) key() object { return object{"taskId": h.taskID, "id": h.id} }

func (h *hook) inline() object {
	return object{"configuration": object{"taskPushNotificationConfig": h.config()}}
}

// mustUnlessBlocked skips the check if the agent will not call that address, as section 13.2 advises.
func (c caller) mustUnlessBlocked(a answer) answer {
	if name := a.error(); name != "" && name != "PushNotificationNotSupported" && name != "MethodNotFound" && name != notFound {
		c.Skipf("the agent refuses a webhook at conform's address (%s), as it may (section 13.2); allow it there, or set webhook in conform.yaml", name)
	}
	return c.must(a)
}

// register creates a config on a task.
func (c caller) register(task node, h *hook) *hook {
	params := h.config()
	params["taskId"], params["id"] = idOf(task), orNil(h.id)
	made := c.mustUnlessBlocked(c.call("CreateTaskPushNotificationConfig", at[object](canonical(params)))).result
	h.taskID, h.id = idOf(task), idOf(made)
	c.Expect(h.id != "" && made.Get("url").Text() == h.inbox.URL, "a new config must have its URL, and an id (section 3.1.7)")
	return h
}

// configURLs are those of all the task's configs.
func (c caller) configURLs(taskID string) (urls []string) {
	for _, page := range c.pages(object{"taskId": taskID}, func(params object) answer { return c.call("ListTaskPushNotificationConfigs", params) }) {
		urls = append(urls, page.Get("configs").Texts("url")...)
	}
	return urls
}

// expectConfig demands that a config of a task that has not ended can be read, and is listed once.
func (c caller) expectConfig(h *hook, when string) {
	c.Because(when, func() {
		if h.id != "" {
			c.Equal("the config's URL", h.inbox.URL, c.must(c.call("GetTaskPushNotificationConfig", h.key())).result.Get("url").Text())
		}
		times := len(slices.DeleteFunc(c.configURLs(h.taskID), func(url string) bool { return url != h.inbox.URL }))
		c.Expect(times == 1, "expected the task's list of configs to have this one once, got it %d times (section 3.1.9)", times)
	})
}

// events are the payloads so far, each held to section 4.3.3.
func (c caller) events(h *hook) (events []any) {
	schema := c.T.Env.Client.Contract.SchemaAt("#/components/schemas/StreamEvent")
	for _, d := range h.inbox.Deliveries() {
		if d.Method == http.MethodHead || d.Method == http.MethodOptions || d.Method == http.MethodGet && len(d.Body) == 0 || d.Cut {
			continue // an agent may try the address first
		}
		c.Equal("the method of a notification", http.MethodPost, d.Method)
		scheme, credentials, _ := strings.Cut(d.Header.Get("Authorization"), " ")
		c.Expect(strings.EqualFold(scheme, h.scheme) && credentials == h.credentials,
			"expected a notification's Authorization to be %s with the credentials of its config, got %s (section 4.3.3)", h.scheme, describeCredentials(scheme, h))
		c.Expect(contract.IsJSON(contract.MediaType(d.Header.Get("Content-Type"))), "expected a notification to be application/a2a+json, got %s", c.T.Show(d.Header.Get("Content-Type")))
		event, err := jsonvalue.Decode(d.Body)
		c.Expect(err == nil, "a notification's body is not JSON: %v", err)
		if problems := c.T.Env.Client.Validator.Value(schema, "body", event); schema != nil && len(problems) > 0 {
			c.Failf("a notification must be a StreamResponse (section 4.3.3), with one of task, message, statusUpdate and artifactUpdate; this one is %s (%s)", c.T.Show(event), problems[0].Message)
		}
		c.Expect(notProtoJSON(event) == "", "in a notification, %s (section 5.5)", notProtoJSON(event))
		about := cmp.Or(at[string](event, "task", "id"), at[string](updateOf(event), "taskId"), at[string](event, "message", "taskId"), h.taskID)
		c.Expect(about == h.taskID, "a config was sent a notification about another task")
		events = append(events, event)
	}
	return events
}

func describeCredentials(scheme string, h *hook) string {
	switch {
	case scheme == "":
		return "none"
	case strings.EqualFold(scheme, h.scheme):
		return "other credentials"
	}
	return "another scheme"
}

func (c caller) wasNotified(h *hook, state string) bool {
	return slices.ContainsFunc(c.events(h), func(event any) bool { return stateOf(event) == state })
}

// expectNotified waits until each hook has been told how its task ended. Duplicates, and any order, are legal.
func (c caller) expectNotified(task node, hooks ...*hook) {
	for _, h := range hooks {
		if !c.Within(c.T.Env.Settle(), func() bool { return c.wasNotified(h, state(task)) }) {
			c.reachable()
			c.Failf("the task is in %s, and after %s its config has been sent %d notifications, none of which says so (section 4.3.3)", state(task), c.T.Env.Settle(), len(c.events(h)))
		}
		for _, event := range c.events(h) {
			c.Expect(!isTerminal(stateOf(event)) || stateOf(event) == state(task), "a notification says %s of a task that is in %s", stateOf(event), state(task))
		}
	}
}

// isReached reports whether the agent is known to be able to reach the listener.
func (c caller) isReached() bool {
	return c.T.Env.Config.Webhook.Listen != "" || c.T.Env.Webhooks.Reached()
}

// reachable skips the check if no notification at all comes to a listener that the config does not vouch for: the
// agent may be in a container, whose loopback is its own.
func (c caller) reachable() {
	if c.isReached() {
		return
	}
	inline := c.newHook("Bearer", http.StatusOK)
	c.of(check.DefaultRecipe).send(immediate, inline.inline())
	if c.HasRecipe("long") {
		task := c.running()
		c.register(task, c.newHook("Bearer", http.StatusOK))
		c.cancel(task)
	}
	if !c.Within(c.T.Env.Settle()/5, c.T.Env.Webhooks.Reached) {
		const reason = "the agent takes push configs, and no notification has come; if it can reach conform's loopback, set webhook.listen in conform.yaml to make this a failure"
		c.Warnf(reason)
		c.Skipf(reason)
	}
}

func deletesForGood(c caller) {
	key := at[object](c.Do("kept_config").Value) // not as set-up, since making the config is part of the rule
	c.must(c.call("DeleteTaskPushNotificationConfig", key))
	c.Expect(!c.hasConfig(key), "a deleted config can still be read")
	c.deleteAgain(key)
	c.Expect(!c.hasConfig(key), "a config is back after a second delete")
}

func (c caller) deleteAgain(key object) {
	if again := c.call("DeleteTaskPushNotificationConfig", key); again.error() != "" {
		c.refuses("a second delete, if at all,", again, notFound)
	}
}

func knowsNoOtherConfig(c caller) {
	key := object{"taskId": idOf(c.sharedTask()), "id": uuid.NewString()}
	c.refuses("a read of an unknown config", c.call("GetTaskPushNotificationConfig", key), notFound)
}

func notifiesEachConfig(c caller) {
	task := c.running()
	broken := c.register(task, c.newHook("Bearer", http.StatusInternalServerError))
	hooks := []*hook{c.register(task, c.newHook("Bearer", http.StatusOK)), c.register(task, c.newHook("Basic", http.StatusNoContent))}
	c.Expect(hooks[0].id != hooks[1].id, "two configs of a task were given one id (section 3.1.7)")
	if other := c.send(immediate, in(task)).task(); !other.IsNil() && idOf(other) != idOf(task) {
		c.Within(c.T.Env.Settle()/5, func() bool { return !isGoing(c.look(idOf(other))) }) // it may wait its turn in the context
	}
	for _, h := range hooks {
		c.expectConfig(h, "while the task runs")
	}
	task = c.cancel(task)
	c.expectNotified(task, hooks...)
	c.Expect(c.Within(c.T.Env.Settle(), func() bool { return len(c.events(broken)) > 0 }), "one config of a task was never tried (section 4.3.3)")
}

func isGoing(task node) bool { return !task.IsNil() && !isAtRest(state(task)) }

// stray is how long after one config has its notification another may get one that it should not.
const stray = 150 * time.Millisecond

func (c caller) expectNotNotified(h *hook, state, who string) {
	c.Expect(!c.Within(c.T.Env.Config.Timeouts.Scaled(stray), func() bool { return c.wasNotified(h, state) }), "%s was sent an update that came after that", who)
}

func silentAfterDelete(c caller) {
	var inline *hook
	a := c.mustUnlessBlocked(c.of("long").sendGoing(func() object {
		inline = c.newHook("Bearer", http.StatusOK)
		return inline.inline()
	}))
	task := a.task()
	if !isGoing(task) {
		c.Retryf("recipes.long must start a task that is still going when the agent answers")
	}
	inline.taskID = idOf(task)
	inline.id = c.must(c.call("ListTaskPushNotificationConfigs", object{"taskId": idOf(task)})).result.Get("configs").Find("url", inline.inbox.URL).Get("id").Text()
	stays, goes := c.register(task, c.newHook("Bearer", http.StatusOK)), []*hook{c.register(task, c.newHook("Bearer", http.StatusOK))}
	if inline.id != "" {
		goes = append(goes, inline)
	}
	for _, h := range goes {
		c.must(c.call("DeleteTaskPushNotificationConfig", h.key()))
		c.refuses("a read of a deleted config", c.call("GetTaskPushNotificationConfig", h.key()))
		c.Expect(!slices.Contains(c.configURLs(idOf(task)), h.inbox.URL), "a deleted config is still listed")
		c.deleteAgain(h.key())
	}
	c.expectConfig(stays, "after another config was deleted")
	task = c.cancel(task)
	c.expectNotified(task, stays)
	for _, h := range goes {
		c.expectNotNotified(h, canceled, "a config was deleted, and it")
	}
}

func lastsThroughTurns(c caller) {
	first := c.newHook("Bearer", http.StatusOK)
	waiting := c.mustUnlessBlocked(c.of("input").send(immediate, first.inline())).task()
	if waiting.IsNil() || state(c.awaitRest(waiting)) != inputRequired {
		c.Retryf("recipes.input must make a task that asks for input")
	}
	waiting, first.taskID = c.get(idOf(waiting)), idOf(waiting)
	c.expectNotified(waiting, first)
	c.expectConfig(first, "while the task waits")
	second, third := c.register(waiting, c.newHook("Bearer", http.StatusOK)), c.newHook("Bearer", http.StatusOK)
	third.taskID = idOf(waiting)
	task, _ := c.reply(waiting, immediate, third.inline())
	if !isTerminal(state(task)) {
		task = c.cancel(task)
	}
	c.Because("a config was created while the task waited", func() { c.expectNotified(task, second) })
	c.Because("a config came with the answer", func() { c.expectNotified(task, third) })
	if !c.Within(c.T.Env.Settle()/5, func() bool { return c.wasNotified(first, state(task)) }) {
		// A config with no id may be taken to replace the last such one, so only one that no other followed must last.
		again := c.newHook("Bearer", http.StatusOK)
		waiting, _ = c.stopped("input", again.inline())
		again.taskID = idOf(waiting)
		if task, _ = c.reply(waiting, immediate, nil); !isTerminal(state(task)) {
			task = c.cancel(task)
		}
		c.Because("a config came with the first message", func() { c.expectNotified(task, again) })
	}
}

func notifiesInline(c caller, mode, recipe string) {
	c.require(needsOf(mode)...)
	h := c.newHook("Bearer", http.StatusOK)
	task := c.mustUnlessBlocked(c.of(recipe).send(mode, h.inline())).task()
	if h.taskID = idOf(task); task.IsNil() {
		c.Skipf("the agent answers recipes.%s with a Message; give it one for which it makes a Task", recipe)
	}
	if recipe == "chatty" && c.Within(c.T.Env.RunTime(), func() bool { return isTerminal(lastState(c.events(h))) || !isGoing(c.look(h.taskID)) }) {
		if told := lastState(c.events(h)); isTerminal(told) {
			c.Equal("the state of a task whose notification has come", told, state(c.get(h.taskID)))
		}
	}
	if task = c.awaitRest(task); state(task) != restsIn(recipe) {
		c.Retryf("the task of recipes.%s must stop in %s", recipe, restsIn(recipe))
	}
	c.expectNotified(task, h)
}

func keepsConfigsApart(c caller) {
	one, other := c.running(), c.running()
	first, second := c.newHook("Bearer", http.StatusOK), c.newHook("Bearer", http.StatusOK)
	first.id = uuid.NewString()
	c.register(one, first)
	c.refuses("a read of a config under another task", c.call("GetTaskPushNotificationConfig", object{"taskId": idOf(other), "id": first.id}))
	c.call("DeleteTaskPushNotificationConfig", object{"taskId": idOf(other), "id": first.id})
	c.expectConfig(first, "after a delete under another task")
	second.id = first.id
	c.register(other, second)
	c.expectConfig(first, "after another task was given a config with its id")
	c.Expect(!slices.Contains(c.configURLs(idOf(other)), first.inbox.URL), "a task lists the config of another")
	c.must(c.call("DeleteTaskPushNotificationConfig", second.key()))
	c.expectConfig(first, "after another task's config was deleted")
}

func strangerGetsNoPush(c caller) {
	task := c.running()
	own, theirs, other := c.register(task, c.newHook("Bearer", http.StatusOK)), c.newHook("Bearer", http.StatusOK), c.as(stranger)
	theirs.taskID = idOf(task)
	params := theirs.config()
	params["taskId"] = idOf(task)
	c.refuses("the stranger's config on the owner's task", other.call("CreateTaskPushNotificationConfig", params))
	c.refuses("the stranger's message to it", other.send(immediate, at[object](expression.Merge(to(task), theirs.inline()))))
	c.refuses("the stranger's read of the owner's config", other.call("GetTaskPushNotificationConfig", own.key()))
	c.refuses("the stranger's list of the owner's configs", other.call("ListTaskPushNotificationConfigs", object{"taskId": idOf(task)}))
	other.call("DeleteTaskPushNotificationConfig", own.key())
	c.expectConfig(own, "after the stranger's delete")
	c.expectNotified(c.cancel(task), own)
	c.expectNotNotified(theirs, canceled, "the stranger was refused, and its webhook")
}
