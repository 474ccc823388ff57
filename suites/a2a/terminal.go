package a2a

import (
	"slices"

	"github.com/conform/conform/internal/engine/check"
)

func terminalRules() []rule {
	const message = "A message to a task that has ended is UnsupportedOperation, and changes nothing (sections 3.1.1 and 3.1.2)."
	rules := []rule{
		{id: "a2a.terminal/message-send", sentence: message, run: func(c caller) { c.refusesMessageInContext(blocking) }},
		{id: "a2a.terminal/message-send-streaming", sentence: message, needs: []requirement{streams}, run: func(c caller) { c.refusesMessageInContext(streaming) }},
		{id: "a2a.terminal/subscribe", needs: []requirement{streams}, run: func(c caller) { c.refusesSubscription(c.sharedTask()) },
			sentence: "A subscription to a task that has ended is UnsupportedOperation (section 3.1.6)."},
		{id: "a2a.terminal/cancelled", recipes: []string{"long"}, run: func(c caller) { c.refusesMessage(c.ended("long"), blocking, nil) },
			sentence: "A cancelled task takes no message, and stays cancelled (section 3.1.1)."},
		{id: "a2a.terminal/late", recipes: []string{"chatty"}, atOnce: 2, run: shared("job.cancel/midway"),
			sentence: "A cancelled task is still cancelled, and has nothing more, when its work would have ended (sections 3.1.5 and 3.1.2)."},
		{id: "a2a.history/text", run: shared("job.text/prompt"),
			sentence: "A message of any legal text and size is refused, or its task shows that text unchanged (sections 3.1.1 and 4.1.6)."},
		{id: "a2a.auth-required/status", recipes: []string{"auth"}, run: asksForAuthorization,
			sentence: "A task that needs authorization can be subscribed to and cancelled, and should say why in its status (sections 7.6.1 and 3.1.6)."},
	}
	for _, end := range []struct{ name, recipe string }{{"cancelled", "long"}, {"completed", "quick"}, {"failed", "failing"}, {"rejected", "rejected"}} {
		rules = append(rules, rule{
			id: "a2a.terminal/final-" + end.name, recipes: []string{end.recipe}, run: func(c caller) { staysFinal(c, end.recipe) },
			sentence: "A task in any terminal state refuses each kind of message, a subscription and a cancel, and stays as it is (sections 3.1.1, 3.1.2, 3.1.5 and 3.1.6).",
		})
	}
	return rules
}

// refusesMessage sends a message to a task that has ended. contextID may be nil.
func (c caller) refusesMessage(task node, mode string, contextID any) {
	a := c.of(check.DefaultRecipe).send(mode, at[object](canonical(object{"message": object{"taskId": idOf(task), "contextId": contextID}})))
	what := "a " + mode + " message to a task in " + state(task)
	c.refuses(what, a, unsupported)
	after := c.get(idOf(task))
	c.Expect(state(after) == state(task), "%s was refused, and yet the task is in %s", what, state(after))
	c.Expect(!slices.Contains(messageIDs(after), a.messageID()), "%s was refused, and yet its history has it", what)
}

func (c caller) refusesMessageInContext(mode string) {
	task := c.endedTask()
	c.refusesMessage(task, mode, contextOf(task))
}

func (c caller) refusesSubscription(task node) {
	c.refuses("a subscription to a task in "+state(task), c.call("SubscribeToTask", object{"id": idOf(task)}), unsupported)
}

// refusesAll makes each call that an ended task must refuse.
func (c caller) refusesAll(task node) {
	for _, mode := range c.modes() {
		c.refusesMessage(task, mode, nil)
	}
	if c.has("streaming") {
		c.refusesSubscription(task)
	}
	if a := c.call("CancelTask", object{"id": idOf(task)}); state(task) != canceled {
		c.refuses("a cancel of a task in "+state(task), a, "TaskNotCancelable")
	}
}

// ended gives a task that the recipe has ended, or for long, that was cancelled.
func (c caller) ended(recipe string) node {
	if recipe == "long" {
		return c.cancel(c.running())
	}
	task, _ := c.stopped(recipe, nil)
	return task
}

func staysFinal(c caller, recipe string) {
	task := c.ended(recipe)
	c.relyOn(idOf(task))
	c.Expect(isTerminal(state(task)), "the agent said that the task had ended, and then GetTask gives %s", state(task))
	c.refusesAll(task)
	after := c.get(idOf(task))
	c.Expect(change(task, after) == "", "a task in %s was sent calls that it refused, and %s", state(task), change(task, after))
}

// underWay gives a task of recipes.chatty that has had a moment to begin its work.
func (c caller) underWay() node {
	task := c.of("chatty").goingTask()
	c.Within(noticeable, func() bool {
		task = c.get(idOf(task))
		return task.Has("artifacts") || !isGoing(task)
	})
	return task
}

func asksForAuthorization(c caller) {
	task, _ := c.stopped("auth", nil)
	if len(task.Get("status", "message", "parts").Items()) == 0 {
		c.Warnf("the status %s has no message that explains it, which is right only if the details were agreed out of band (section 7.6.1)", authRequired)
	}
	var subscription answer
	if c.has("streaming") {
		subscription = c.must(c.call("SubscribeToTask", object{"id": idOf(task)}))
		c.Equal("the state in a subscription's first event", authRequired, state(subscription.task()))
	}
	if task = c.cancel(task); subscription.feed != nil {
		c.expectWholeStream(subscription.feed, task)
	}
}
