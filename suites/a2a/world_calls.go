package a2a

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
)

func (w *world) Prepare(call *explore.Call) func(*scripted.Flow) {
	if !slices.ContainsFunc(w.Choices(), func(c explore.Choice) bool { return c.Op == call.Op && c.Instance == call.Instance }) {
		return nil
	}
	t := w.inHand[call.Instance]
	step := map[string]func(caller, *explore.Call, *tracked){
		"get": w.get, "cancel": w.cancel, "message": w.message, "subscribe": w.subscribe, "close a stream": w.closeStream,
		"list": w.list, "add a webhook": w.addWebhook, "stranger": w.intrude, "wait": w.wait,
	}[call.Op]
	if step == nil {
		step = w.start
	}
	// A task whose first reply is lost could not be ended, and no lost read shows anything.
	call.Disrupt = call.Disrupt && (call.Op == "cancel" || call.Op == "message")
	return func(f *scripted.Flow) { step(caller{f.Via(w.bindings[call.Arg%len(w.bindings)])}, call, t) }
}

// ask makes a step's call. The answer has no reply if that was lost.
func (w *world) ask(c caller, call *explore.Call, text, method string, args scripted.Args) answer {
	call.Text = text
	reply := w.history.Send(c.Flow, call, c.Method(method, args))
	if call.Lost {
		return answer{}
	}
	a := c.open(reply)
	call.Text = text + ": " + cmp.Or(a.error(), state(a.result), state(a.task()), "a result")
	return a
}

func (w *world) mode(c caller, call *explore.Call, blocks bool) string {
	modes := c.modes()
	if !blocks {
		modes = modes[1:]
	}
	return modes[call.Arg/2%len(modes)]
}

func (w *world) start(c caller, call *explore.Call, _ *tracked) {
	recipe, params := strings.TrimPrefix(call.Op, "start "), object{}
	if w.context != "" && call.Arg/12%3 > 0 {
		params["message"] = object{"contextId": w.context}
	}
	t := &tracked{name: fmt.Sprint("task ", len(w.all)+1), recipe: recipe}
	mode := w.mode(c, call, recipe != "long" && recipe != "chatty" && params["message"] == nil) // in a context it may wait its turn
	method, args := sendArgs(mode, params)
	a := w.ask(c.of(recipe), call, fmt.Sprintf("a %s message starts %s, of recipes.%s", mode, t.name, recipe), method, args)
	if params["message"] == nil {
		c.must(a)
	}
	task := a.task()
	if t.id = idOf(task); task.IsNil() {
		a.feed.drop()
		return
	}
	if slices.ContainsFunc(w.all, func(other *tracked) bool { return other.id == t.id }) {
		if params["message"] == nil {
			w.history.Failf(c.Flow, "id", []*explore.Call{call}, "a new task has the id of an earlier one (section 3.4.2)")
		}
		c.Skipf("the agent takes a message in a context for one to that context's task")
	}
	if mode == blocking && !isAtRest(state(task)) && !c.gaveUp(a) {
		w.history.Failf(c.Flow, "blocking", []*explore.Call{call}, "a blocking send returned its task in %s (section 3.2.2)", state(task))
	}
	t.sent, w.context = []node{a.params().Get("message")}, cmp.Or(w.context, contextOf(task))
	w.inHand[call.Instance], w.all = t, append(w.all, t)
	w.sight(c, t, call, task, true)
	w.keep(t, a.feed)
	if recipe != "long" && recipe != "chatty" && params["message"] == nil && call.Arg%5 > 0 {
		w.history.Await(c.Flow, "rest", c.T.Env.RunTime(), func() bool { return !isGoing(w.see(c, t)) })
	}
}

func (w *world) keep(t *tracked, f *feed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f != nil {
		t.feeds = append(t.feeds, f)
	}
}

func (w *world) get(c caller, call *explore.Call, t *tracked) {
	params := object{"id": t.id, "historyLength": wholeHistory}
	a := w.ask(c, call, "GetTask "+t.name, "GetTask", scripted.Args{Body: params})
	if plain, again := withoutLength(params, a); again {
		a = w.ask(c, call, "GetTask "+t.name, "GetTask", scripted.Args{Body: plain})
	}
	if a.error() != notFound {
		c.must(a)
	}
	w.sight(c, t, call, a.result, true)
}

func (w *world) cancel(c caller, call *explore.Call, t *tracked) {
	ended := w.endedBefore(t, call)
	a := w.ask(c, call, "CancelTask "+t.name, "CancelTask", scripted.Args{Body: object{"id": t.id}})
	w.mu.Lock()
	if t.unsure = t.unsure || call.Lost; !call.Lost && a.error() == "" {
		t.ending = call
	}
	w.mu.Unlock()
	switch {
	case call.Lost, a.error() == "TaskNotCancelable":
	case a.error() == notFound:
		w.sight(c, t, call, node{}, true)
	case ended != nil && state(ended.task) != canceled:
		w.history.Failf(c.Flow, "cancel-ended", []*explore.Call{ended.call, call}, "%s had ended, and a cancel gets %s, not TaskNotCancelable (section 3.1.5)", t.name, cmp.Or(a.error(), "a result"))
	case a.error() == "" || !call.Racing:
		// Its reply may be a moment ahead of the last chunks, so only its state is held to the rest.
		w.sight(c, t, call, c.must(a).result, false)
	}
}

func (w *world) message(c caller, call *explore.Call, t *tracked) {
	ended := w.endedBefore(t, call)
	w.mu.Lock()
	mode := w.mode(c, call, !call.Disrupt && t.recipe != "auth")
	if mode == streaming && (call.Disrupt || len(t.streams()) >= mostStreams) {
		mode = immediate
	}
	w.mu.Unlock()
	method, args := sendArgs(mode, object{"message": object{"taskId": t.id}})
	a := w.ask(c, call, fmt.Sprintf("a %s message to %s", mode, t.name), method, args)
	w.mu.Lock()
	switch t.unsure = t.unsure || call.Lost || call.Racing; {
	case call.Lost:
	case a.error() != "":
		t.refused = append(t.refused, a.params().Get("message"))
	case t.recipe == "input":
		t.sent, t.answering = append(t.sent, a.params().Get("message")), call
	default:
		t.unsure = true
	}
	w.mu.Unlock()
	switch {
	case call.Lost:
	case ended != nil && a.error() != unsupported && a.error() != notFound:
		w.history.Failf(c.Flow, "message-ended", []*explore.Call{ended.call, call}, "%s had ended, and a message gets %s, not UnsupportedOperation (section 3.1.1)", t.name, cmp.Or(a.error(), "a result"))
	case !a.task().IsNil() && idOf(a.task()) != t.id:
		w.history.Failf(c.Flow, "other-task", []*explore.Call{call}, "a message to %s is answered with another task (section 3.4.3)", t.name)
	case !a.task().IsNil():
		w.sight(c, t, call, a.task(), true)
		w.keep(t, a.feed)
	}
}

func (w *world) subscribe(c caller, call *explore.Call, t *tracked) {
	ended := w.endedBefore(t, call)
	w.mu.Lock()
	alone := len(t.feeds) == 0 && !call.Racing
	w.mu.Unlock()
	a := w.ask(c, call, "SubscribeToTask "+t.name, "SubscribeToTask", scripted.Args{Body: object{"id": t.id}})
	switch {
	case a.error() == "" && ended != nil:
		w.history.Failf(c.Flow, "subscribe-ended", []*explore.Call{ended.call, call}, "%s had ended, and can be subscribed to (section 3.1.6)", t.name)
	case a.error() == "" && idOf(a.task()) != t.id:
		w.history.Failf(c.Flow, "snapshot", []*explore.Call{call}, "a subscription to %s does not begin with that Task (section 3.1.6)", t.name)
	case a.error() == "":
		w.sight(c, t, call, a.task(), true)
		w.keep(t, a.feed)
	case alone: // an agent may serve one stream of a task at a time
		if task := w.see(c, t); !task.IsNil() && !isTerminal(state(task)) {
			w.history.Failf(c.Flow, "subscribe", []*explore.Call{call}, "%s is in %s, and a subscription is refused (section 3.1.6)", t.name, state(task))
		}
	}
}

func (w *world) closeStream(_ caller, call *explore.Call, t *tracked) {
	call.Text = "a stream of " + t.name + " is closed"
	w.mu.Lock()
	open := t.streams()
	w.mu.Unlock()
	if len(open) > 0 {
		open[call.Arg%len(open)].drop()
	}
}

func (w *world) wait(c caller, call *explore.Call, t *tracked) {
	call.Text = "a short wait for " + t.name
	c.Within(time.Duration(call.Arg%500)*time.Millisecond, func() bool { return !isGoing(w.see(c, t)) })
}

// list pages through a task's context, while other calls of the round may change it.
func (w *world) list(c caller, call *explore.Call, t *tracked) {
	w.mu.Lock()
	contextID, all := t.sightings[0].task.Get("contextId").Text(), slices.Clone(w.all)
	w.mu.Unlock()
	size := 1 + call.Arg/2%3
	if call.Text = fmt.Sprintf("ListTasks of the context of %s, in pages of %d", t.name, size); contextID == "" {
		return
	}
	params := object{"contextId": contextID, "pageSize": size, "historyLength": wholeHistory}
	rows, pages := c.list(params)
	for _, page := range pages {
		if !endedNewestFirst(page) {
			w.history.Failf(c.Flow, "order", []*explore.Call{call}, "a page does not have its newest task first (section 3.1.4)")
		}
	}
	for _, other := range all {
		listed := slices.DeleteFunc(slices.Clone(rows), func(row node) bool { return idOf(row) != other.id })
		if len(listed) > 0 {
			w.sight(c, other, call, listed[0], false)
		}
		ended := w.endedBefore(other, call)
		switch {
		case len(listed) > 1:
			w.history.Failf(c.Flow, "twice", []*explore.Call{call}, "%s is on two pages, so they do not go by cursor (section 3.1.4)", other.name)
		case len(listed) == 1 || ended == nil || contextOf(ended.task) != contextID:
		case !w.history.Await(c.Flow, "list", c.T.Env.Settle(), func() bool {
			again, _ := c.list(params)
			return slices.Contains(idsOf(again), other.id) || c.look(other.id).IsNil()
		}):
			w.history.Failf(c.Flow, "unlisted", []*explore.Call{ended.call, call}, "%s can be read, and no page of its context has it (section 3.1.4)", other.name)
		}
	}
}

// endedNewestFirst leaves out tasks that are going, since section 3.1.4 sorts both by status and by any update, and
// allows for the moment between stamping a status and storing it.
func endedNewestFirst(page node) bool {
	var previous time.Time
	for _, row := range page.Get("tasks").Items() {
		stamped := timeOf(row.Value)
		if !isTerminal(state(row)) || stamped.IsZero() {
			continue
		}
		if !previous.IsZero() && stamped.After(previous.Add(clockSkew)) {
			return false
		}
		previous = stamped
	}
	return true
}

func (w *world) addWebhook(c caller, call *explore.Call, t *tracked) {
	h := c.newHook("Bearer", http.StatusOK)
	params := h.config()
	params["taskId"], h.taskID = t.id, t.id
	a := w.ask(c, call, "CreateTaskPushNotificationConfig on "+t.name, "CreateTaskPushNotificationConfig", scripted.Args{Body: params})
	if a.error() != "" {
		return
	}
	if task := w.see(c, t); !task.IsNil() && !isTerminal(state(task)) { // so it was there before the end
		w.mu.Lock()
		defer w.mu.Unlock()
		t.hooks = append(t.hooks, h)
	}
}

func (w *world) intrude(c caller, call *explore.Call, t *tracked) {
	method := []string{"GetTask", "CancelTask"}[call.Arg/2%2]
	if a := w.ask(c.as(stranger), call, "the stranger's "+method+" "+t.name, method, scripted.Args{Body: object{"id": t.id}}); a.error() == "" {
		w.history.Failf(c.Flow, "isolation", []*explore.Call{call}, "the stranger is served the owner's task (section 13.1)")
	}
}
