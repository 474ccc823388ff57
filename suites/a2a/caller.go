package a2a

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// node is a JSON value, whose members can be read at any depth.
type node = jsonvalue.Node

const (
	working       = "TASK_STATE_WORKING"
	inputRequired = "TASK_STATE_INPUT_REQUIRED"
	authRequired  = "TASK_STATE_AUTH_REQUIRED"
	completed     = "TASK_STATE_COMPLETED"
	failed        = "TASK_STATE_FAILED"
	canceled      = "TASK_STATE_CANCELED"
	rejected      = "TASK_STATE_REJECTED"

	notFound      = "TaskNotFound"
	unsupported   = "UnsupportedOperation"
	invalidParams = "InvalidParams"
	stranger      = "stranger"
)

// The three ways to send a message.
const (
	blocking  = "blocking"
	immediate = "non-blocking"
	streaming = "streaming"
)

func state(task node) string { return task.Get("status", "state").Text() }
func idOf(task node) string  { return task.Get("id").Text() }

func isAtRest(state string) bool {
	return isTerminal(state) || state == inputRequired || state == authRequired
}

// restsIn is the state in which a recipe's task stops.
func restsIn(recipe string) string {
	return cmp.Or(map[string]string{"input": inputRequired, "auth": authRequired, "failing": failed, "rejected": rejected}[recipe], completed)
}

// caller calls an agent's methods, as one identity and in one binding.
type caller struct{ *scripted.Flow }

func (c caller) as(identity string) caller { return caller{c.As(identity)} }
func (c caller) of(recipe string) caller   { return caller{c.Recipe(recipe)} }
func (c caller) has(capability string) bool {
	return c.Global("agent").Get(capability).Is(true)
}

func (c caller) promise(name string) node { return c.Global("config").Get("promises", name) }

// needsOf gives what a way to send a message needs.
func needsOf(mode string) []requirement {
	if mode == streaming {
		return []requirement{streams}
	}
	return nil
}

// modes are the ways in which this agent takes a message.
func (c caller) modes() []string {
	if c.has("streaming") {
		return []string{blocking, immediate, streaming}
	}
	return []string{blocking, immediate}
}

// answer is what a call got. For a stream, the result or the refusal is that of its first event.
type answer struct {
	*scripted.Reply
	result, refusal node
	feed            *feed // nil where no stream began
}

// error names the refusal, or is "".
func (a answer) error() string { return a.refusal.Get("name").Text() }

func (a answer) task() node { return a.result.Get("task") }

// params are those that were sent.
func (a answer) params() node { return paramsOf(a.Sent) }

func paramsOf(body node) node {
	if body.Has("jsonrpc") {
		return body.Get("params")
	}
	return body
}

func (a answer) messageID() string { return a.params().Get("message", "messageId").Text() }

func (c caller) call(method string, params object) answer {
	return c.open(c.Send(c.Method(method, scripted.Args{Body: params})))
}

func (c caller) callWith(method string, args scripted.Args) answer {
	return c.open(c.Send(c.Method(method, args)))
}

// open reads a reply, and goes on reading its stream in the background.
func (c caller) open(reply *scripted.Reply) answer {
	a := answer{Reply: reply}
	if stop := c.T.Inconclusive(reply.Reply); stop != nil && stop.Shed {
		c.Must(stop)
	}
	if reply.Stream == nil {
		a.result, a.refusal = reply.Open(reply.Body)
		return a
	}
	a.feed = c.listen(reply)
	if !c.Within(c.T.Env.RunTime(), func() bool { return len(a.feed.events()) > 0 || a.feed.over() }) {
		c.Undecidedf("the stream sent no event within %s", c.T.Env.RunTime())
	}
	c.Must(c.T.Audit())
	if events := a.feed.events(); len(events) > 0 {
		a.result = node{Value: events[0]}
	} else if a.refusal = a.feed.refusal(); !a.refusal.IsNil() {
		a.feed = nil
		if busy := c.T.BusyIn(reply.Reply, a.Sent.Value, a.refusal.Value); busy != nil {
			c.Must(busy)
		}
	}
	if task := a.task(); a.params().Has("message") && !task.IsNil() && !isTerminal(state(task)) {
		c.endLater(idOf(task))
	}
	return a
}

// must demands a result.
func (c caller) must(a answer) answer {
	if !a.refusal.IsNil() {
		if stop := c.T.Inconclusive(a.Reply.Reply); stop != nil {
			c.Must(stop)
		}
		c.Failf("expected a result, got the error %s", c.T.Show(a.refusal.Value))
	}
	return a
}

// refuses demands one of the errors or, with none named, any.
func (c caller) refuses(what string, a answer, errors ...string) {
	switch {
	case a.error() == "":
		c.Failf("expected %s to be refused, got a result", what)
	case len(errors) > 0 && !slices.Contains(errors, a.error()):
		c.Failf("expected %s to be refused with %s, got %s", what, strings.Join(errors, " or "), a.error())
	}
}

// expectRESTStatus demands one of the statuses, in the binding in which a status has a meaning.
func (c caller) expectRESTStatus(a answer, statuses ...int) {
	if strings.HasSuffix(a.Exchange.Operation.Name, "-rest") {
		a.Expect(statuses...)
	}
}

func sendArgs(mode string, params object) (method string, args scripted.Args) {
	switch mode {
	case streaming:
		return "SendStreamingMessage", scripted.Args{Body: params}
	case immediate:
		return "SendMessage", scripted.Args{Body: expression.Merge(object{"configuration": object{"returnImmediately": true}}, params)}
	}
	return "SendMessage", scripted.Args{Body: params}
}

// send lays params over the message of the caller's recipe.
func (c caller) send(mode string, params object) answer {
	return c.callWith(sendArgs(mode, orEmpty(params)))
}

func to(task node) object { return object{"message": object{"taskId": idOf(task)}} }

// start sends a message that must make a Task.
func (c caller) start(mode string, params object) (a answer) {
	c.SetUp(func() { a = c.must(c.send(mode, params)) })
	if a.task().IsNil() {
		c.Skipf("the agent answers this recipe with a Message; give it one for which it makes a Task")
	}
	return a
}

// wholeHistory is the historyLength that asks for all, since an agent's default may be less.
const wholeHistory = 1000

// withoutLength takes wholeHistory out of a call if that may be why it was refused, which a2a.history/large reports.
func withoutLength(params object, a answer) (plain object, again bool) {
	plain = maps.Clone(params)
	delete(plain, "historyLength")
	return plain, params["historyLength"] == wholeHistory && a.error() != "" && a.error() != notFound
}

// withHistory is call, but does without wholeHistory where the agent refuses that.
func (c caller) withHistory(method string, params object) answer {
	a := c.call(method, params)
	if plain, again := withoutLength(params, a); again {
		return c.call(method, plain)
	}
	return a
}

// look reads a task with all its history. It is nil if the agent does not know it.
func (c caller) look(id string) node {
	a := c.withHistory("GetTask", object{"id": id, "historyLength": wholeHistory})
	if a.error() == notFound {
		return node{}
	}
	return c.must(a).result
}

// get reads a task that has not been seen to end, or that has just been read.
func (c caller) get(id string) node {
	task := c.look(id)
	if task.IsNil() {
		c.purged()
	}
	return task
}

// purged ends the try, since an agent may forget a task that has ended (section 3.3.2).
func (c caller) purged() {
	stop := check.Skipf("the agent purged an ended task that this check needs, as it may (section 3.3.2); lower parallel, or have it keep more")
	stop.Retry = true
	c.Must(stop)
}

// relyOn has a failure count only if the tasks, which have ended, are still there.
func (c caller) relyOn(ids ...string) {
	c.T.Assume(c.Steps(func(f *scripted.Flow) {
		for _, id := range ids {
			caller{f}.get(id)
		}
	}))
}

// awaitRest waits for a task to stop.
func (c caller) awaitRest(task node) node {
	id := idOf(task)
	if !c.Within(c.T.Env.RunTime(), func() bool {
		task = c.get(id)
		return isAtRest(state(task))
	}) {
		c.Retryf("the task did not stop within %s", c.T.Env.RunTime())
	}
	if isTerminal(state(task)) {
		c.relyOn(id)
	}
	return task
}

// stopped gives a task of the recipe, in the state that the recipe is for.
func (c caller) stopped(recipe string, params object) (task node, first answer) {
	first = c.of(recipe).start(immediate, params)
	if task = c.awaitRest(first.task()); state(task) != restsIn(recipe) {
		c.Retryf("the task of recipes.%s must stop in %s, and it is in %s", recipe, restsIn(recipe), state(task))
	}
	return task, first
}

// reply answers a task that waits, and gives it once it has stopped again.
func (c caller) reply(waiting node, mode string, params object) (task node, a answer) {
	a = c.must(c.of(check.DefaultRecipe).send(mode, expression.Merge(to(waiting), orEmpty(params)).(object)))
	return c.awaitResumed(waiting), a
}

// awaitResumed waits until an answered task has stopped anew. It may ask again, and then its status is another.
func (c caller) awaitResumed(waiting node) (task node) {
	if !c.Within(c.T.Env.RunTime(), func() bool {
		task = c.get(idOf(waiting))
		return isAtRest(state(task)) && !sameStatus(task, waiting)
	}) {
		if sameStatus(task, waiting) && len(at[object](waiting.Value, "status")) > 1 {
			c.Failf("the answer was accepted, and %s later the task has the very status that it had before (section 3.4.3)", c.T.Env.RunTime())
		}
		c.Retryf("the task did not stop again after its answer")
	}
	c.relyOn(idOf(task))
	return task
}

func orEmpty(params object) object {
	if params == nil {
		return object{}
	}
	return params
}

func sameStatus(a, b node) bool { return jsonvalue.Equal(a.Get("status").Value, b.Get("status").Value) }

// change names the first part of an ended task that is not as it was, or is "". Its history may yet gain a last word.
func change(before, after node) string {
	switch {
	case state(before) != state(after):
		return fmt.Sprintf("its state went from %s to %s", state(before), state(after))
	case contextOf(before) != contextOf(after):
		return "its contextId has changed"
	case lost([]any{object{"task": before.Value}}, at[object](after.Value)) != "":
		return "its artifacts have changed"
	case !isSubsequence(messageIDs(before), messageIDs(after)):
		return "its history has lost a message, or changed its order"
	}
	return ""
}

func messageIDs(task node) []string { return task.Get("history").Texts("messageId") }

func isSubsequence(part, whole []string) bool {
	for _, id := range whole {
		if len(part) > 0 && part[0] == id {
			part = part[1:]
		}
	}
	return len(part) == 0
}
