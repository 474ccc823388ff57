package a2a

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/search"
)

// The search of any job API judges states, cancels, answers, keys and lists. This file adds the calls that only A2A has.

// One task of a history has so many streams open at most, and so many webhooks.
const mostStreams, mostHooks = 2, 2

// explorer is what A2A knows of one history's tasks.
type explorer struct {
	history  *explore.History
	observe  search.Observer
	bindings []string
	canList  bool

	mu       sync.Mutex
	tasks    []*tracked
	messages map[string]object // by key, so that a copy is the same message
}

// tracked is what is known of one task.
type tracked struct {
	id, contextID string
	messageID     string // of the message that began it
	recipe        string
	parent        *job.Parent
	sent, refused []node // messages, in the order in which they were accepted
	unordered     bool   // a message raced or lost its reply, or the agent restarted, so that order is not known
	waits         bool   // as it was last seen
	end           *ending
	feeds         []*feed
	hooks         []*hook
}

// ending is the first reply that showed a task to have ended.
type ending struct {
	state string
	call  *explore.Call
	at    time.Time
}

func (t *tracked) streams() []*feed { return slices.DeleteFunc(slices.Clone(t.feeds), (*feed).over) }

func extendSearch(f *scripted.Flow, h *explore.History, observe search.Observer) search.Extension {
	c := caller{f}
	e := &explorer{history: h, observe: observe, canList: c.canList(), messages: map[string]object{}}
	e.bindings = slices.DeleteFunc([]string{"jsonrpc", "rest"}, func(name string) bool { return !f.Offers(name) })
	canStream, canPush := c.has("streaming"), c.has("pushNotifications") && f.T.Env.Webhooks != nil
	return search.Extension{
		Recipes: []string{"auth", "rejected"}, ReadsEndedLast: true, Restarted: e.restarted, Audit: e.audit,
		Driver: func(call *explore.Call) job.Driver {
			return step{Driver: NewDriver(f.T.Env.Config), explorer: e, call: call}
		},
		Moves: []search.Move{
			e.move("message", 1, func(s step, c caller, t *tracked) { s.message(c, t) }, func(t *tracked) bool { return t.end != nil }),
			e.move("subscribe", 4, step.subscribe, func(t *tracked) bool { return canStream && len(t.streams()) < mostStreams }),
			e.move("close a stream", 0.5, step.closeStream, func(t *tracked) bool { return len(t.streams()) > 0 }),
			e.move("add a webhook", 2, step.addWebhook, func(t *tracked) bool { return canPush && t.end == nil && len(t.hooks) < mostHooks }),
			e.move("wait", 0.5, step.wait, func(t *tracked) bool { return t.recipe == job.Chatty && t.end == nil }),
		},
	}
}

func (e *explorer) move(name string, weight float64, run func(step, caller, *tracked), offered func(*tracked) bool) search.Move {
	return search.Move{
		Name: name, Weight: weight, Offered: func(j *job.Job) bool { return offered(e.task(j.ID)) },
		Make: func(c *job.Client, call *explore.Call, j *job.Job) {
			s := step{explorer: e, call: call}
			call.Text = name + ": " + j.String()
			run(s, s.caller(c.Flow), e.task(j.ID))
		},
	}
}

// task is nil for an id that the history did not get.
func (e *explorer) task(id string) *tracked {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.tasks, func(t *tracked) bool { return t.id == id }); i >= 0 {
		return e.tasks[i]
	}
	return nil
}

func (e *explorer) locked(steps func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	steps()
}

func (s step) subscribe(c caller, t *tracked) {
	var alone bool
	s.locked(func() { alone = len(t.feeds) == 0 && !s.call.Racing })
	a := s.ask(c, "SubscribeToTask", scripted.Args{Body: object{"id": t.id}})
	switch end := s.endedBefore(t); {
	case a.error() == "" && end != nil:
		s.failf(c, "subscribe-ended", end.call, "task %s had ended, and can be subscribed to (section 3.1.6)", t.id)
	case a.error() == "" && idOf(a.task()) != t.id:
		s.failf(c, "snapshot", nil, "a subscription to task %s does not begin with that Task (section 3.1.6)", t.id)
	case a.error() == "":
		s.sawTask(c, t, a)
	case alone && isOpen(c.look(t.id)): // an agent may serve one stream of a task at a time
		s.failf(c, "subscribe", nil, "task %s has not ended, and a subscription is refused (section 3.1.6)", t.id)
	}
}

func isOpen(task node) bool { return !task.IsNil() && !isTerminal(state(task)) }

func (s step) closeStream(_ caller, t *tracked) {
	var open []*feed
	s.locked(func() { open = t.streams() })
	if len(open) > 0 {
		open[s.call.Arg%len(open)].drop()
	}
}

func (s step) wait(c caller, t *tracked) {
	c.Within(time.Duration(s.call.Arg%500)*time.Millisecond, func() bool { return !isGoing(c.look(t.id)) })
}

func (s step) addWebhook(c caller, t *tracked) {
	h := c.newHook("Bearer", http.StatusOK)
	params := h.config()
	params["taskId"], h.taskID = t.id, t.id
	a := s.ask(c, "CreateTaskPushNotificationConfig", scripted.Args{Body: params})
	if a.error() == "" && isOpen(c.look(t.id)) { // so it was there before the end
		s.locked(func() { t.hooks = append(t.hooks, h) })
	}
}

func (e *explorer) restarted() {
	for _, t := range e.tasks {
		for _, f := range t.feeds {
			f.drop()
		}
		// A delivery that was under way is lost with the agent.
		t.unordered, t.feeds, t.hooks = t.unordered || t.end == nil && !t.waits, nil, nil
	}
}

// audit holds the streams and the webhooks of a task that has ended to it.
func (e *explorer) audit(client *job.Client, j *job.Job) {
	c, t := caller{client.Flow}, e.task(j.ID)
	task := c.look(j.ID)
	if task.IsNil() {
		return
	}
	fail := func(kind, flaw string) {
		e.history.Failf(c.Flow, kind, []*explore.Call{t.end.call}, "task %s: %s", t.id, flaw)
	}
	await := func(holds func() bool) bool { return e.history.Await(c.Flow, "stream", c.T.Env.Settle(), holds) }
	var readings []any
	for _, f := range t.feeds {
		if flaw := f.flaw(task, await); flaw != "" {
			fail("stream", "a stream does not add up to it (sections 3.1.2 and 3.1.6): "+flaw)
		}
		if f.whole() && isTerminal(lastState(f.events())) {
			readings = append(readings, f.events())
		}
	}
	if flaw := disagreement(readings); flaw != "" {
		fail("fan-out", "its streams differ (section 3.5.2): "+flaw)
	}
	for _, h := range t.hooks {
		if c.isReached() && !await(func() bool { return c.wasNotified(h, state(task)) }) {
			fail("push", fmt.Sprintf("it is in %s, and a config that it had before that was never told (section 4.3.3)", state(task)))
		}
	}
}
