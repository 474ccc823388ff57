package a2a

import (
	"slices"
	"sync/atomic"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
)

// Tasks that are still going: how to get one, and how to find one whose id no reply has told.

const ignoresReturnImmediately = "the agent ignores returnImmediately"

func goingFixtures() []scripted.Fixture {
	return []scripted.Fixture{{
		Name: "started_task", Uses: scripted.Uses{Operations: []string{"SendMessage-jsonrpc"}},
		Run: func(f *scripted.Flow, _ node) any { return caller{f}.goingTask().Value },
	}, {
		Name: "end_unnamed_task", Params: []string{"messageId", "streamed"},
		Run: func(f *scripted.Flow, with node) any {
			caller{f}.endUnnamed(with.Get("messageId").Text(), with.Get("streamed").Is(true))
			return nil
		},
	}}
}

// promptly reports whether a non-blocking send has returned in the time that any reply may take.
func (c caller) promptly(p *pending) bool { return c.Within(2*c.T.Env.Settle(), p.returned) }

// sendGoing sends a message whose task should still be at work. From an agent that ignores returnImmediately it gets that
// task by a stream instead, so that only one check fails for it. Each message gets params of its own.
func (c caller) sendGoing(params func() object) answer {
	shared, err := c.T.Shared(c.Context(), ignoresReturnImmediately, false, func(*check.T) (any, error) { return new(atomic.Bool), nil })
	c.Must(err)
	ignores := shared.(*atomic.Bool) // once that is known, no other check waits to learn it
	if !ignores.Load() {
		p := c.begin(immediate, params())
		if c.promptly(p) {
			c.Must(p.err)
			if !isAtRest(state(p.answer.task())) || !c.has("streaming") {
				return p.answer
			}
			return c.byStream(params())
		}
		ignores.Store(true)
		p.giveUp()
		_ = c.Try(func() { c.endUnnamed(p.message, false) }) // to free its place now; clean-up reports a failure
	}
	if !c.has("streaming") {
		c.Skipf("%s, which a2a.send/return-immediately reports, and has no stream by which to start a task", ignoresReturnImmediately)
	}
	return c.byStream(params())
}

// byStream leaves the stream after its first event, since an agent may have room for only a few.
func (c caller) byStream(params object) answer {
	a := c.send(streaming, params)
	a.feed.drop()
	return a
}

// goingTask gives a task of the caller's recipe that is still at work.
func (c caller) goingTask() (task node) {
	c.SetUp(func() { task = c.must(c.sendGoing(func() object { return nil })).task() })
	if !isGoing(task) {
		c.Retryf("recipes.long and recipes.chatty must each start a task that is still going when the agent answers")
	}
	return task
}

// running gives a task of recipes.long.
func (c caller) running() node { return c.of("long").goingTask() }

func returnsImmediately(c caller) {
	p := c.of("long").begin(immediate, nil)
	if !c.promptly(p) {
		// A slow agent may not have made the task yet. Once it has, the reply is due.
		patience := c.T.Env.RunTime() / 2
		if !c.taskOf(p.message).IsNil() {
			patience = c.T.Env.Settle() / 5
		}
		c.Expect(c.Within(patience, p.returned), "%s: a send of recipes.long has not returned after %s", ignoresReturnImmediately, 2*c.T.Env.Settle()+patience)
	}
	task := c.finish(p).task()
	if !isGoing(task) {
		c.Retryf("the send returned no task that was still going: either %s, or the task of recipes.long ends at once", ignoresReturnImmediately)
	}
	read := c.must(c.call("GetTask", object{"id": idOf(task)})).result
	c.Equal("the id of the task that was read", idOf(task), idOf(read))
	c.Equal("its contextId", task.Get("contextId").Value, read.Get("contextId").Value)
}

// newest are the caller's latest tasks. There are none if the agent will not list them.
func (c caller) newest() (rows []node, listed bool) {
	a := c.withHistory("ListTasks", object{"pageSize": 100, "historyLength": wholeHistory})
	return a.result.Get("tasks").Items(), a.error() == ""
}

func holding(rows []node, message string) node {
	if i := slices.IndexFunc(rows, func(row node) bool { return slices.Contains(messageIDs(row), message) }); i >= 0 {
		return rows[i]
	}
	return node{}
}

// taskOf finds the task of a message among the newest. It is nil if none shows that message.
func (c caller) taskOf(message string) node {
	rows, _ := c.newest()
	return holding(rows, message)
}

// endUnnamed cancels the task of a message that got no reply, and fails if there may be one that it cannot find.
// A stream's first event names its task, so there the search is only for a stream that sent none.
func (c caller) endUnnamed(message string, streamed bool) {
	if streamed && c.T.Stage() != nil {
		return
	}
	rows, listed := c.newest()
	if task := holding(rows, message); !task.IsNil() {
		if !isTerminal(state(task)) {
			c.endTask(idOf(task))
		}
		return
	}
	hidden := slices.ContainsFunc(rows, func(row node) bool { return !isTerminal(state(row)) && len(messageIDs(row)) == 0 })
	c.Expect(streamed || listed && !hidden, "no reply named the task, and ListTasks does not show it; if it is still going, cancel it by hand")
}
