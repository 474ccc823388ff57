package a2a

import (
	"slices"
	"strings"
)

func historyRules() []rule {
	const bounded = "A reply holds no more messages of history than historyLength asks for (section 3.2.4)."
	return []rule{
		{id: "a2a.history/get", sentence: bounded, run: boundsHistory(func(c caller, task node, most int) []node {
			return []node{c.must(c.call("GetTask", object{"id": idOf(task), "historyLength": most})).result}
		})},
		{id: "a2a.history/list", sentence: bounded, needs: []requirement{lists}, run: boundsHistory(func(c caller, _ node, most int) []node {
			return c.must(c.call("ListTasks", object{"pageSize": 5, "historyLength": most})).result.Get("tasks").Items()
		})},
		{id: "a2a.history/send", sentence: bounded, run: boundsHistory(func(c caller, _ node, most int) []node {
			return []node{c.must(c.send(blocking, object{"configuration": object{"historyLength": most}})).task()}
		})},
		{id: "a2a.history/large", run: takesALargeLength,
			sentence: "A historyLength is only an upper bound, so one beyond what the agent keeps or gives is no error (section 3.2.4)."},
		{id: "a2a.history/order", recipes: []string{"input"}, run: keepsHistory,
			sentence: "History holds messages as they were sent, each once and oldest first, and historyLength keeps the most recent (sections 3.2.4 and 3.7)."},
		{id: "a2a.history/streaming", needs: []requirement{streams}, run: func(c caller) { limitsHistory(c, streaming, nil) },
			sentence: "A stream's Task holds no more messages of history than historyLength asks for (section 3.2.4)."},
		{id: "a2a.history/answer", recipes: []string{"input"}, run: limitsHistoryOfAnswers,
			sentence: "The reply to a later message holds no more messages of history than historyLength asks for (section 3.2.4)."},
	}
}

func boundsHistory(read func(c caller, ended node, most int) []node) func(caller) {
	return func(c caller) {
		ended := c.sharedTask()
		for _, most := range []int{0, 1} {
			tasks := slices.DeleteFunc(read(c, ended, most), node.IsNil)
			if len(tasks) == 0 {
				c.Skipf("the reply holds no task whose history could be judged")
			}
			for _, task := range tasks {
				c.Expect(len(task.Get("history").Items()) <= most, "with historyLength %d, a task has %d messages of history", most, len(messageIDs(task)))
				if most == 0 && !task.Get("history").IsNil() {
					c.Warnf("with historyLength 0, the history should be left out (section 3.2.4)")
				}
			}
		}
	}
}

func takesALargeLength(c caller) {
	id := idOf(c.sharedTask())
	c.SetUp(func() { c.must(c.call("GetTask", object{"id": id})) })
	c.Because("the agent may give fewer messages than historyLength 1000 asks for, but it refuses the call", func() {
		c.must(c.call("GetTask", object{"id": id, "historyLength": wholeHistory}))
		if c.call("ListTasks", object{"pageSize": 1}).error() == "" {
			c.must(c.call("ListTasks", object{"pageSize": 1, "historyLength": wholeHistory}))
		}
	})
}

// flawInHistory holds a task's history to the messages that were accepted, in their order. The agent need not keep any.
func flawInHistory(task node, sent []node) string {
	last := -1
	ids := messageIDs(task)
	for i, kept := range task.Get("history").Items() {
		if slices.Index(ids, ids[i]) != i && kept.Get("role").Is("ROLE_USER") {
			return "its history has a message twice"
		}
		if own, its := contextOf(task), contextOf(kept); own != "" && its != "" && own != its {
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
	listing := c.canList()
	for _, most := range []int{1, len(whole) - 1, 0} {
		views := []node{c.must(c.call("GetTask", object{"id": idOf(task), "historyLength": most})).result}
		if listing {
			rows, _ := c.list(object{"contextId": task.Get("contextId").Value, "historyLength": most, "pageSize": 100})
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
			c.awaitRest(a.task())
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
