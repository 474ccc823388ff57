package a2a

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

func promiseRules() []rule {
	return []rule{{
		id: "a2a.promise.deduplication", run: copiesMakeOneTask,
		sentence: "Copies of a message, at once or later, make one task (promises.deduplication; optional in section 3.3.1).",
	}, {
		id: "a2a.promise.deduplication/any-send", recipes: []string{"chatty"}, run: copiesWait,
		sentence: "A copy of a message that is being worked on gets the same task however it is sent, and a blocking one waits (promises.deduplication; section 3.2.2).",
	}, {
		id: "a2a.promise.deduplication/answer", recipes: []string{"input"}, run: answersOnce,
		sentence: "A copy of an answer gets its task, and is not worked on again (promises.deduplication; optional in section 3.3.1).",
	}, {
		id: "a2a.promise.blocking-limit/long", recipes: []string{"long"}, slow: true, run: givesUpWaiting,
		sentence: "A blocking send returns its task as it stands after the promised time, and does not cancel it (promises.blocking_limit; against section 3.2.2).",
	}, {
		id: "a2a.promise.discretion/errors", run: tellsNoInternals,
		sentence: "No error or failed task shows a path, a stack or the caller's credentials (promises.no_internals; beyond section 13.4).",
	}}
}

func copyOf(a answer) object { return object{"message": a.params().Get("message").Value} }

// copiesMakeOneTask also holds an agent that answers with a Message, which is no job.
func copiesMakeOneTask(c caller) {
	c.promised("deduplication")
	made := func(a answer) string { return cmp.Or(idOf(a.task()), a.result.Get("message", "messageId").Text()) }
	first := c.must(c.send(blocking, nil))
	c.Equal("what a copy of a message gets", made(first), made(c.must(c.send(blocking, copyOf(first)))))
	other, ids := at[object](expression.Merge(copyOf(first), object{"message": object{"messageId": uuid.NewString()}})), make([]string, 3)
	c.Together(len(ids), func(f *scripted.Flow, i int) { ids[i] = made(caller{f}.must(caller{f}.send(blocking, other))) })
	c.Expect(ids[0] != made(first), "a message with another messageId got the task of the first")
	c.Expect(len(slices.Compact(ids)) == 1, "copies of a message that were sent at once made several tasks")
}

func copiesWait(c caller) {
	c.promised("deduplication")
	c = c.of("chatty")
	first := c.start(immediate, nil)
	var streamed *feed
	for _, mode := range slices.Backward(c.modes()) {
		a := c.must(c.send(mode, copyOf(first)))
		c.Equal("the task of a "+mode+" copy", idOf(first.task()), idOf(a.task()))
		c.Expect(mode != blocking || isAtRest(state(a.task())) || c.gaveUp(a), "a blocking copy returned the task in %s", state(a.task()))
		streamed = cmp.Or(streamed, a.feed)
	}
	task := c.awaitRest(first.task())
	if streamed != nil {
		c.expectWholeStream(streamed, task)
	}
	flaw := flawInHistory(task, nil)
	c.Expect(flaw == "", "after copies of its message, %s", flaw)
}

func answersOnce(c caller) {
	c.promised("deduplication")
	waiting, _ := c.stopped("input", nil)
	task, first := c.reply(waiting, immediate, nil)
	c.Equal("the task of a copy of an answer", idOf(task), idOf(c.must(c.send(blocking, copyOf(first))).task()))
	now := c.get(idOf(task))
	flaw := cmp.Or(change(task, now), flawInHistory(now, nil))
	c.Expect(flaw == "", "after a copy of its answer, %s", flaw)
	if c.promise("refuses_changed_message").Is(true) {
		changed := expression.Merge(copyOf(first), object{"message": object{"parts": []any{object{"text": "Reply with the one word other. Use no tool."}}}})
		c.refuses("an answer's messageId with other content", c.send(immediate, at[object](changed)))
	}
}

func givesUpWaiting(c caller) {
	c.promised("blocking_limit")
	limit := c.T.Env.Stated(time.Duration(c.promise("blocking_limit").Float() * float64(time.Second)))
	if timeouts := c.T.Env.Config.Timeouts; limit+c.T.Env.Settle() > c.T.Env.RunTime()+timeouts.Scaled(timeouts.Request) {
		c.Skipf("raise timeouts.run above promises.blocking_limit")
	}
	p := c.of("long").begin(blocking, nil)
	if !c.Within(limit+c.T.Env.Settle(), p.returned) {
		c.endLater(cmp.Or(idOf(c.taskOf(p.message)), "unknown"))
		c.Failf("a blocking send has not returned %s after its limit of %s", c.T.Env.Settle(), limit)
	}
	a := c.finish(p)
	if got := state(a.task()); got == completed {
		c.Retryf("the task of recipes.long must outlast promises.blocking_limit")
	}
	c.Expect(c.gaveUp(a), "a blocking send returned its task in %s before its limit of %s", state(a.task()), limit)
	now := c.get(idOf(a.task()))
	c.Expect(state(now) != canceled && state(now) != failed, "a blocking send gave up waiting, and its task is in %s", state(now))
}

// internals finds a path on the agent's machine, or a line of a stack.
var internals = regexp.MustCompile(`(^|[\s"'(=:])(/(home|Users|root|var|tmp|usr|opt|etc|srv|app|workspace)/[\w.-]+/?|[A-Z]:\\\\\w)|\.(go|js|mjs|ts|py|java|rs):\d+|Traceback \(most|goroutine \d+`)

func tellsNoInternals(c caller) {
	c.promised("no_internals")
	replies := map[string][]byte{
		"the error for an unknown id":  c.call("GetTask", object{"id": uuid.NewString()}).Raw,
		"the error for no part":        c.send(blocking, object{"message": object{"parts": []any{}}}).Raw,
		"the error for a bad token":    c.call("ListTasks", object{"pageToken": "conform: no such token"}).Raw,
		"the error for no credentials": c.callWith("GetTask", scripted.Args{Body: object{"id": "none"}, Credentials: client.Wrong}).Raw,
	}
	for _, recipe := range []string{"quick", "failing", "rejected"} {
		if !c.HasRecipe(recipe) {
			continue
		}
		if task := c.must(c.of(recipe).send(immediate, nil)).task(); !task.IsNil() {
			// Its artifacts are what the recipe asked for, and its history holds the recipe.
			told := maps.Clone(at[object](c.awaitRest(task).Value))
			delete(told, "artifacts")
			delete(told, "history")
			replies["the task of recipes."+recipe] = []byte(expression.Text(told))
		}
	}
	for _, where := range slices.Sorted(maps.Keys(replies)) {
		text := string(replies[where])
		c.Expect(!internals.MatchString(text), "%s shows %s", where, c.T.Show(strings.TrimSpace(internals.FindString(text))))
		c.Expect(c.T.Env.Client.Secrets.Mask(text) == text, "%s shows credentials", where)
	}
}
