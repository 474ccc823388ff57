package a2a

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
)

func terminalRules() []rule {
	var rules []rule
	for name, recipe := range map[string]string{"completed": "quick", "failed": "failing", "rejected": "rejected", "cancelled": "long"} {
		rules = append(rules, rule{
			id: "a2a.terminal/final-" + name, needs: []string{recipe}, run: func(c caller) { staysFinal(c, recipe) },
			sentence: "A task in any terminal state refuses each kind of message, a subscription and a cancel, and stays as it is (sections 3.1.1, 3.1.2, 3.1.5 and 3.1.6).",
		})
	}
	slices.SortFunc(rules, func(a, b rule) int { return strings.Compare(a.id, b.id) })
	return append(rules, rule{
		id: "a2a.terminal/late", needs: []string{"chatty"}, atOnce: 2, run: shared("job.cancel/midway"),
		sentence: "A cancelled task is still cancelled, and has nothing more, when its work would have ended (sections 3.1.5 and 3.1.2).",
	}, rule{
		id: "a2a.auth-required/status", needs: []string{"auth"}, run: asksForAuthorization,
		sentence: "A task that needs authorization can be subscribed to and cancelled, and should say why in its status (sections 7.6.1 and 3.1.6).",
	})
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

// refusesAll makes each call that an ended task must refuse.
func (c caller) refusesAll(task node) {
	id, in := idOf(task), " a task in "+state(task)
	for _, mode := range c.modes() {
		a := c.of(check.DefaultRecipe).send(mode, to(task))
		c.refuses("a "+mode+" message to"+in, a, unsupported)
		c.Expect(!slices.Contains(messageIDs(c.get(id)), a.messageID()), "a %s message to%s was refused, and yet its history has it", mode, in)
	}
	if c.has("streaming") {
		c.refuses("a subscription to"+in, c.call("SubscribeToTask", object{"id": id}), unsupported)
	}
	if a := c.call("CancelTask", object{"id": id}); state(task) != canceled {
		c.refuses("a cancel of"+in, a, "TaskNotCancelable")
	}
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
		c.addsUp(subscription.feed, task)
	}
}
