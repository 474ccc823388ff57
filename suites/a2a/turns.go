package a2a

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/probe"
)

func turnRules() []rule {
	var rules []rule
	for _, mode := range []string{blocking, immediate, streaming} {
		needs := []string{"input"}
		if mode == streaming {
			needs = append(needs, "streams")
		}
		rules = append(rules, rule{
			id: "a2a.context/answer-" + mode, needs: needs, run: func(c caller) { continuesTheTask(c, mode) },
			sentence: "An answer continues its own task in its own context, and its reply is that of a first message (sections 3.4.3, 3.2.2 and 3.1.2).",
		}, rule{
			id: "a2a.context/foreign-" + mode, needs: needs, atOnce: 2, run: func(c caller) { keepsContexts(c, mode) },
			sentence: "A contextId is kept or refused, and one that is another task's is refused with no effect (sections 3.4.1 and 3.4.3).",
		})
	}
	return append(rules, rule{
		id: "a2a.history/order", needs: []string{"input"}, run: keepsHistory,
		sentence: "History holds messages as they were sent, each once and oldest first, and historyLength keeps the most recent (sections 3.2.4 and 3.7).",
	}, rule{
		id: "a2a.history/streaming", needs: []string{"streams"}, run: func(c caller) { limitsHistory(c, streaming, nil) },
		sentence: "A stream's Task holds no more messages of history than historyLength asks for (section 3.2.4).",
	}, rule{
		id: "a2a.history/answer", needs: []string{"input"}, run: limitsHistoryOfAnswers,
		sentence: "The reply to a later message holds no more messages of history than historyLength asks for (section 3.2.4).",
	}, rule{
		id: "a2a.subscribe/answered", needs: []string{"input", "streams"}, run: subscriberSeesTheAnswer,
		sentence: "A subscription that stays open on a waiting task gets all that follows the answer (sections 3.1.6 and 3.5.2).",
	})
}

func continuesTheTask(c caller, mode string) {
	waiting, _ := c.stopped("input", nil)
	task, a := c.reply(waiting, mode, nil)
	if got := a.task(); !got.IsNil() {
		c.Equal("the id of the answered task", idOf(waiting), idOf(got))
		c.Equal("its contextId", waiting.Get("contextId").Text(), got.Get("contextId").Text())
	}
	c.Equal("the contextId after the answer", waiting.Get("contextId").Text(), task.Get("contextId").Text())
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
		c.addsUp(a.feed, task)
	}
}

func keepsContexts(c caller, mode string) {
	own := uuid.NewString()
	if a := c.send(mode, object{"message": object{"contextId": own}}); a.error() == "" {
		got := cmp.Or(a.task().Get("contextId").Text(), a.result.Get("message", "contextId").Text(), own)
		c.Equal("the contextId that the client gave", own, got)
		if !a.task().IsNil() {
			c.Equal("the stored task's contextId", own, cmp.Or(c.rest(a.task()).Get("contextId").Text(), own))
		}
	}
	waiting, _ := c.stopped("input", nil)
	other, _ := c.stopped("input", nil)
	foreign := other.Get("contextId").Text()
	if foreign == "" || foreign == waiting.Get("contextId").Text() {
		c.Skipf("the agent does not give its tasks contexts of their own")
	}
	for _, contextID := range []string{foreign, probe.Lookalike(foreign)} {
		a := c.send(mode, object{"message": object{"taskId": idOf(waiting), "contextId": contextID}})
		c.refuses("a "+mode+" message whose contextId is not its task's", a)
		after := c.get(idOf(waiting))
		c.Expect(change(waiting, after) == "" && !slices.Contains(messageIDs(after), a.messageID()), "a message was refused, and yet its task has changed")
	}
}

// flawInHistory holds a task's history to the messages that were accepted, in their order. The agent need not keep any.
func flawInHistory(task node, sent []node) string {
	last := -1
	ids := messageIDs(task)
	for i, kept := range task.Get("history").Items() {
		if slices.Index(ids, ids[i]) != i && kept.Get("role").Is("ROLE_USER") {
			return "its history has a message twice"
		}
		if own, its := task.Get("contextId").Text(), kept.Get("contextId").Text(); own != "" && its != "" && own != its {
			return "its history has a message of another context"
		}
		n := slices.IndexFunc(sent, func(message node) bool { return message.Get("messageId").Text() == ids[i] })
		switch {
		case n < 0:
			continue
		case n < last:
			return "its history has a later message before an earlier one"
		case !kept.Get("role").Is("ROLE_USER"):
			return "its history gives a caller's message the role " + kept.Get("role").Text()
		case !strings.Contains(textOf(kept), strings.TrimSpace(textOf(sent[n]))):
			return "its history has a message with other content than was sent"
		}
		last = n
	}
	return ""
}

func textOf(message node) string { return strings.Join(message.Get("parts").Texts("text"), "") }

func keepsHistory(c caller) {
	waiting, first := c.stopped("input", nil)
	task, second := c.reply(waiting, immediate, nil)
	flaw := flawInHistory(task, []node{first.params().Get("message"), second.params().Get("message")})
	c.Expect(flaw == "", "after an answer, %s", flaw)
	whole := messageIDs(task)
	if question := waiting.Get("status", "message", "messageId").Text(); slices.Contains(whole, second.messageID()) && slices.Index(whole, question) > slices.Index(whole, second.messageID()) {
		c.Warnf("the history has the answer before the question; the specification does not say when a status joins it")
	}
	if len(whole) < 2 {
		c.Skipf("the agent keeps fewer than two messages of history, as it may (section 3.7)")
	}
	listing := c.Try(func() { c.Do("lists") }) == nil
	for _, most := range []int{1, len(whole) - 1, 0} {
		views := []node{c.must(c.call("GetTask", object{"id": idOf(task), "historyLength": most})).result}
		if listing {
			rows, _ := c.list(object{"contextId": task.Get("contextId").Value, "historyLength": most, "pageSize": 100}, nil)
			views = append(views, slices.DeleteFunc(rows, func(row node) bool { return idOf(row) != idOf(task) })...)
		}
		now := c.get(idOf(task))
		c.Expect(change(task, now) == "", "after reads with historyLength %d, %s", most, change(task, now))
		for _, view := range views {
			got := messageIDs(view)
			c.Expect(len(got) <= most && slices.Equal(got, whole[len(whole)-len(got):]) || len(messageIDs(now)) > len(whole),
				"with historyLength %d, expected at most that many of the most recent messages, got %d that are not those", most, len(got))
		}
	}
}

func limitsHistory(c caller, mode string, waiting func() node) {
	for _, most := range []int{0, 1} {
		params := object{"configuration": object{"historyLength": most}}
		var a answer
		if waiting == nil {
			a = c.start(mode, params)
			c.rest(a.task())
		} else {
			_, a = c.reply(waiting(), mode, params)
		}
		got := len(messageIDs(a.task()))
		c.Expect(got <= most, "a %s message with historyLength %d got a Task with %d messages of history", mode, most, got)
	}
}

func limitsHistoryOfAnswers(c caller) {
	for _, mode := range c.modes() {
		limitsHistory(c, mode, func() node {
			task, _ := c.stopped("input", nil)
			return task
		})
	}
}

func subscriberSeesTheAnswer(c caller) {
	waiting, _ := c.stopped("input", nil)
	subscription := c.must(c.call("SubscribeToTask", object{"id": idOf(waiting)}))
	task, _ := c.reply(waiting, immediate, nil)
	if !isTerminal(state(task)) {
		task = c.cancel(task)
	}
	c.addsUp(subscription.feed, task)
	if len(subscription.feed.events()) == 1 {
		c.Skipf("the agent closes a stream whose task waits, as it may (section 11.7)")
	}
}
