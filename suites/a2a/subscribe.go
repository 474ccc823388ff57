package a2a

import "cmp"

func subscribeRules() []rule {
	const whole = "A subscription begins with the Task, loses no update after it, and closes at a terminal state (section 3.1.6)."
	return []rule{{
		id: "a2a.subscribe/cancelled", recipes: []string{"long"}, needs: []requirement{streams}, run: func(c caller) { followsToTheEnd(c, "long") }, sentence: whole,
	}, {
		id: "a2a.subscribe/completed", recipes: []string{"chatty"}, needs: []requirement{streams}, run: func(c caller) { followsToTheEnd(c, "chatty") }, sentence: whole,
	}, {
		id: "a2a.subscribe/waiting", recipes: []string{"input"}, needs: []requirement{streams}, run: showsAWaitingTask,
		sentence: "A task that waits for input can be subscribed to, and the snapshot is its present state (section 3.1.6).",
	}, {
		id: "a2a.subscribe/answered", recipes: []string{"input"}, needs: []requirement{streams}, run: subscriberSeesTheAnswer,
		sentence: "A subscription that stays open on a waiting task gets all that follows the answer (sections 3.1.6 and 3.5.2).",
	}, {
		id: "a2a.subscribe/joining", recipes: []string{"chatty"}, needs: []requirement{streams}, run: joinsAtAnyMoment,
		sentence: "A subscription that begins at any moment of a task's work loses nothing, and gets nothing twice (section 3.1.6).",
	}}
}

func followsToTheEnd(c caller, recipe string) {
	c = c.of(recipe)
	task := c.goingTask()
	stream := c.subscribed(task)
	if stream.IsNil() {
		c.Retryf("the task of recipes.%s ended before it could be subscribed to", recipe)
	}
	if recipe == "long" {
		c.cancelled(task)
	}
	c.nothingLost(c.readOut(stream)...)
}

func showsAWaitingTask(c caller) {
	waiting := c.waitingTask()
	snapshot := c.must(c.call("SubscribeToTask", object{"id": idOf(waiting)})).task()
	c.Expect(idOf(snapshot) == idOf(waiting), "a subscription must begin with the Task (section 3.1.6)")
	c.Equal("the state in a subscription's first event", state(waiting), state(snapshot))
}

func subscriberSeesTheAnswer(c caller) {
	waiting, _ := c.stopped("input", nil)
	subscription := c.must(c.call("SubscribeToTask", object{"id": idOf(waiting)}))
	task, _ := c.reply(waiting, immediate, nil)
	if !isTerminal(state(task)) {
		task = c.cancel(task)
	}
	c.expectWholeStream(subscription.feed, task)
	if len(subscription.feed.events()) == 1 {
		c.Skipf("the agent closes a stream whose task waits, as it may (section 11.7)")
	}
}

// joins is how many subscriptions come and go while a task works, one at a time.
const joins = 40

func joinsAtAnyMoment(c caller) {
	task := c.of("chatty").goingTask()
	var heads [][]any
	var last *feed
	for range joins {
		last.drop()
		a := c.call("SubscribeToTask", object{"id": idOf(task)})
		if last = a.feed; last == nil {
			c.refuses("a subscription, only once its task has ended,", a, unsupported, notFound)
			break
		}
		c.Within(c.T.Env.Settle(), func() bool { return len(last.events()) > 1 || last.over() })
		heads = append(heads, last.events())
		if isTerminal(lastState(last.events())) {
			break
		}
	}
	task = c.awaitRest(task)
	if len(heads) == 0 {
		c.Retryf("the task of recipes.chatty ended before it could be subscribed to")
	}
	for _, events := range heads {
		flaw := cmp.Or(outOfOrder(events), gapAfterSnapshot(events, at[object](task.Value)))
		c.Expect(flaw == "", "a subscription's Task and its next updates must lead to the stored task: %s", flaw)
	}
	if last != nil {
		c.expectWholeStream(last, task)
	}
}
