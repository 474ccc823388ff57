package a2a

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/probe"
)

func contextRules() []rule {
	input := []string{"input"}
	rules := []rule{{
		id: "a2a.context/given", run: func(c caller) { keepsGivenContext(c, blocking) },
		sentence: "A contextId from the client is kept or refused, and never replaced (section 3.4.1).",
	}, {
		id: "a2a.context/kept", recipes: input, run: answerIsGivenItsContext,
		sentence: "A task has one contextId for life, and a message that names only the task is given it (sections 3.4.1 and 3.4.3).",
	}, {
		id: "a2a.context/mismatch", recipes: input, run: func(c caller) { refusesOtherContexts(c, blocking, c.waitingTask()) },
		sentence: "A message whose contextId contradicts its task's is refused (section 3.4.3).",
	}}
	for _, mode := range []string{blocking, immediate, streaming} {
		rules = append(rules, rule{
			id: "a2a.context/answer-" + mode, recipes: input, needs: needsOf(mode), run: func(c caller) { continuesTheTask(c, mode) },
			sentence: "An answer continues its own task in its own context, and its reply is that of a first message (sections 3.4.3, 3.2.2 and 3.1.2).",
		}, rule{
			id: "a2a.context/foreign-" + mode, recipes: input, needs: needsOf(mode), atOnce: 2, run: func(c caller) { keepsContexts(c, mode) },
			sentence: "A contextId is kept or refused, and one that is another task's is refused with no effect (sections 3.4.1 and 3.4.3).",
		})
	}
	return rules
}

func contextOf(n node) string { return n.Get("contextId").Text() }

// keepsGivenContext gives the task that was made under the client's contextId, if any.
func keepsGivenContext(c caller, mode string) (task node) {
	own := uuid.NewString()
	a := c.send(mode, object{"message": object{"contextId": own}})
	c.Equal("the contextId that the client gave", own, cmp.Or(contextOf(a.task()), contextOf(a.result.Get("message")), own))
	return a.task()
}

func answerIsGivenItsContext(c caller) {
	waiting := c.waitingTask()
	a := c.must(c.send(blocking, to(waiting)))
	sameTask(c, waiting, a.task())
	sameTask(c, waiting, c.look(idOf(waiting)))
	c.Equal("the contextId of the agent's message", contextOf(waiting), cmp.Or(contextOf(a.result.Get("message")), contextOf(waiting)))
}

// sameTask demands that a task, unless it is nil, has the ids of the one that was answered.
func sameTask(c caller, waiting, task node) {
	if !task.IsNil() {
		c.Equal("the id of the answered task", idOf(waiting), idOf(task))
		c.Equal("its contextId", contextOf(waiting), contextOf(task))
	}
}

// refusesOtherContexts answers a task under a contextId that nobody has, and under some others.
func refusesOtherContexts(c caller, mode string, waiting node, others ...string) {
	if contextOf(waiting) == "" {
		c.Skipf("the agent gives its tasks no contextId")
	}
	for _, contextID := range append(others, probe.Lookalike(contextOf(waiting))) {
		a := c.send(mode, object{"message": object{"taskId": idOf(waiting), "contextId": contextID}})
		c.refuses("a "+mode+" message whose contextId is not its task's", a)
		after := c.look(idOf(waiting))
		c.Expect(change(waiting, after) == "" && !slices.Contains(messageIDs(after), a.messageID()), "a message was refused, and yet its task has changed")
	}
}

func keepsContexts(c caller, mode string) {
	if task := keepsGivenContext(c, mode); contextOf(task) != "" {
		c.Equal("the stored task's contextId", contextOf(task), cmp.Or(contextOf(c.awaitRest(task)), contextOf(task)))
	}
	waiting, _ := c.stopped("input", nil)
	other, _ := c.stopped("input", nil)
	if contextOf(other) == contextOf(waiting) {
		c.Skipf("the agent does not give its tasks contexts of their own")
	}
	refusesOtherContexts(c, mode, waiting, contextOf(other))
}

func continuesTheTask(c caller, mode string) {
	waiting, _ := c.stopped("input", nil)
	task, a := c.reply(waiting, mode, nil)
	sameTask(c, waiting, a.task())
	sameTask(c, waiting, task)
	c.Expect(isSubsequence(messageIDs(waiting), messageIDs(task)) || len(messageIDs(task)) >= len(messageIDs(waiting)) && len(messageIDs(task)) > 4,
		"the answer took messages out of the task's history, or changed their order")
	switch {
	case a.task().IsNil() && a.result.Has("message"):
	case mode == blocking && !c.gaveUp(a):
		c.Expect(isAtRest(state(a.task())) && !sameStatus(a.task(), waiting), "a blocking answer returned the task in %s, before it had stopped again (section 3.2.2)", state(a.task()))
		c.Expect(!isTerminal(state(task)) || change(a.task(), task) == "" || state(a.task()) != state(task), "a blocking answer gave the task, and then %s", change(a.task(), task))
	case mode == streaming:
		// Its first event may still show the task as it waited, and it must not close on that.
		stopsAgain := func() bool {
			return len(a.feed.events()) > 1 && atRest(a.feed.events()) == true || !sameStatus(a.task(), waiting) && atRest(a.feed.events()) == true
		}
		c.Within(c.T.Env.Settle(), func() bool { return stopsAgain() || a.feed.over() })
		c.Expect(stopsAgain() || !a.feed.whole(), "the stream of an answer must carry the task to its next stop, and it got only as far as %s (section 3.1.2)", lastState(a.feed.events()))
		c.expectWholeStream(a.feed, task)
	}
}
