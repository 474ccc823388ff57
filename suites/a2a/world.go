package a2a

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
)

// One history has so many tasks in hand, of which so many may be going, each with so many streams.
const slots, mostGoing, mostStreams = 3, 2, 2

// world is one history's tasks. Each reply that shows a task is a sighting, and the sightings must tell one story.
type world struct {
	history  *explore.History
	bindings []string
	recipes  []string
	can      map[string]bool

	mu      sync.Mutex
	inHand  [slots]*tracked
	all     []*tracked
	context string // one in which the agent has let a second task start, or the first task's
}

// tracked is what is known of one task.
type tracked struct {
	name, id, recipe string
	sightings        []sighting
	sent, refused    []node // messages, in the order in which they were accepted
	// ending and answering are calls that were accepted, whose effect has not been seen yet.
	ending, answering *explore.Call
	unsure            bool // a call that may have moved it raced, or lost its reply, or the agent restarted
	gone              bool
	feeds             []*feed
	hooks             []*hook
}

type sighting struct {
	call *explore.Call
	at   time.Time // when its reply had come
	task node
	// whole says that it has all the artifacts, as a row of a list has not.
	whole bool
}

func (t *tracked) latest() node {
	if t == nil || t.gone {
		return node{}
	}
	for _, s := range t.sightings {
		if isTerminal(state(s.task)) {
			return s.task
		}
	}
	return t.sightings[len(t.sightings)-1].task
}

func (t *tracked) open() bool { return !t.latest().IsNil() && !isTerminal(state(t.latest())) }

func (t *tracked) streams() []*feed {
	return slices.DeleteFunc(slices.Clone(t.feeds), (*feed).over)
}

func newWorld(f *scripted.Flow, h *explore.History) explore.World {
	c := caller{f}
	w := &world{history: h, bindings: bindingsOf(f), can: map[string]bool{
		"stream": c.has("streaming"), "push": c.has("pushNotifications") && f.T.Env.Webhooks != nil,
		"list": c.canList(), stranger: f.T.Env.Roster.Has(stranger),
	}}
	for _, recipe := range []string{"quick", "long", "chatty", "input", "auth", "failing", "rejected"} {
		if f.HasRecipe(recipe) {
			w.recipes = append(w.recipes, recipe)
		}
	}
	return w
}

func (w *world) Choices() []explore.Choice {
	var choices []explore.Choice
	going := len(slices.DeleteFunc(slices.Clone(w.all), func(t *tracked) bool { return !t.open() }))
	for slot, t := range w.inHand {
		now := cmp.Or(strings.TrimPrefix(state(t.latest()), "TASK_STATE_"), "none")
		offer := func(op string, offered bool, weight float64) {
			if offered {
				choices = append(choices, explore.Choice{Op: op, Instance: slot, State: now, Weight: weight, Alone: strings.HasPrefix(op, "start ")})
			}
		}
		for _, recipe := range w.recipes {
			offer("start "+recipe, !t.open() && going < mostGoing, 1)
		}
		if t.latest().IsNil() {
			continue
		}
		offer("get", true, 1)
		offer("cancel", true, 1.5)
		offer("message", !t.open() || isAtRest(state(t.latest())), 2)
		offer("subscribe", w.can["stream"] && len(t.streams()) < mostStreams, 2)
		offer("close a stream", len(t.streams()) > 0, 0.5)
		offer("list", w.can["list"], 1)
		offer("add a webhook", w.can["push"] && t.open() && len(t.hooks) < 2, 1)
		offer("stranger", w.can[stranger], 0.3)
		offer("wait", t.recipe == "chatty" && t.open(), 0.5)
	}
	return choices
}

// Observe waits for what was accepted to take effect.
func (w *world) Observe(f *scripted.Flow, hurry bool) {
	for _, t := range w.all {
		if !hurry && !t.gone && (t.ending != nil || t.answering != nil) {
			w.settle(caller{f}, t)
		}
	}
}

func (w *world) settle(c caller, t *tracked) {
	if t.ending != nil && !w.history.Await(c.Flow, "cancel", c.T.Env.RunTime(), func() bool { return w.see(c, t).IsNil() || !t.open() }) {
		w.history.Failf(c.Flow, "cancel", []*explore.Call{t.ending}, "a cancel of %s was accepted, and it is still in %s (section 3.1.5)", t.name, state(t.latest()))
	}
	if t.answering != nil && !t.unsure {
		var before node
		for _, s := range t.sightings {
			if s.at.Before(t.answering.Start) {
				before = s.task
			}
		}
		if !w.history.Await(c.Flow, "answer", c.T.Env.RunTime(), func() bool {
			task := w.see(c, t)
			return task.IsNil() || !sameStatus(task, before) || len(at[object](before.Value, "status")) == 1
		}) {
			w.history.Failf(c.Flow, "answer", []*explore.Call{t.answering}, "an answer to %s was accepted, and it waits as it did before (section 3.4.3)", t.name)
		}
	}
	t.ending, t.answering = nil, nil
}

// see reads a task as the observer.
func (w *world) see(c caller, t *tracked) (task node) {
	call := w.history.Look(func() string {
		task = c.look(t.id)
		return fmt.Sprintf("%s is in %s", t.name, cmp.Or(state(task), "no state, since it is not found"))
	})
	w.sight(c, t, call, task, true)
	return task
}

// sight holds what a call showed of a task, which is nil if it was not found, to all that was shown before.
func (w *world) sight(c caller, t *tracked, call *explore.Call, task node, whole bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fail := func(kind string, earlier *explore.Call, format string, args ...any) {
		w.history.Failf(c.Flow, kind, []*explore.Call{earlier, call}, "%s %s", t.name, fmt.Sprintf(format, args...))
	}
	if task.IsNil() {
		last := t.sightings[len(t.sightings)-1]
		waits := isAtRest(state(last.task)) && t.open() && t.ending == nil && t.answering == nil && !t.unsure
		if waits && !call.Racing {
			fail("vanished", last.call, "was in %s, and is not found, though only an ended task may be purged (section 3.3.2)", state(last.task))
		}
		t.gone = true
		return
	}
	for _, s := range t.sightings {
		was, now := state(s.task), state(task)
		switch {
		case contextOf(s.task) != contextOf(task):
			fail("context", s.call, "has two contextIds (section 3.4.1)")
		case !isTerminal(was):
		case was != now && (isTerminal(now) || whole && s.at.Before(call.Start)): // a list may lag
			fail("final", s.call, "was in %s, and then in %s (section 3.1.1)", was, now)
		case was == now && whole && s.whole && lost([]any{object{"task": s.task.Value}}, at[object](task.Value)) != "":
			fail("final", s.call, "had ended, and then its artifacts changed (section 3.1.1)")
		}
	}
	if flaw := flawInHistory(task, t.sent); flaw != "" && !t.unsure && !call.Racing {
		fail("history", nil, "is shown, and %s (section 3.2.4)", flaw)
	}
	for _, message := range t.refused {
		if slices.Contains(messageIDs(task), message.Get("messageId").Text()) {
			fail("refused", nil, "has a message in its history that was refused (section 3.3.2)")
		}
	}
	if whole || isTerminal(state(task)) {
		t.sightings = append(t.sightings, sighting{call, time.Now(), task, whole})
	}
}

// endedBefore is the sighting that showed a task to have ended before a call was sent, or nil.
func (w *world) endedBefore(t *tracked, call *explore.Call) *sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range t.sightings {
		if isTerminal(state(s.task)) && s.at.Before(call.Start) {
			return &s
		}
	}
	return nil
}

func (w *world) Restarted(*scripted.Flow) {
	for _, t := range w.all {
		t.unsure, t.hooks = t.open() && !isAtRest(state(t.latest())) || t.unsure, nil // a delivery that was under way is lost with it
		for _, f := range t.feeds {
			f.drop()
		}
		t.feeds = nil
	}
}

// Audit ends each task, and holds its streams and webhooks to it.
func (w *world) Audit(f *scripted.Flow) {
	c := caller{f}
	for _, t := range w.all {
		if w.see(c, t); t.open() {
			c.call("CancelTask", object{"id": t.id})
			w.history.Await(f, "cancel", c.T.Env.Settle(), func() bool { return w.see(c, t).IsNil() || !t.open() })
		}
		if task := w.see(c, t); isTerminal(state(task)) {
			w.audit(c, t, task)
		}
	}
}

func (w *world) audit(c caller, t *tracked, task node) {
	await := func(holds func() bool) bool { return w.history.Await(c.Flow, "stream", c.T.Env.Settle(), holds) }
	last := []*explore.Call{t.sightings[len(t.sightings)-1].call}
	var heard []any
	for _, f := range t.feeds {
		if flaw := f.flaw(task, await); flaw != "" {
			w.history.Failf(c.Flow, "stream", last, "a stream of %s does not add up to it (sections 3.1.2 and 3.1.6): %s", t.name, flaw)
		}
		if f.whole() && isTerminal(lastState(f.events())) {
			heard = append(heard, f.events())
		}
	}
	if flaw := disagreement(heard); flaw != "" {
		w.history.Failf(c.Flow, "fan-out", last, "the streams of %s differ (section 3.5.2): %s", t.name, flaw)
	}
	for _, h := range t.hooks {
		if (c.T.Env.Webhooks.Reached() || c.T.Env.Config.Webhook.Listen != "") && !await(func() bool { return c.told(h, state(task)) }) {
			w.history.Failf(c.Flow, "push", last, "%s is in %s, and a config that it had before that was never told (section 4.3.3)", t.name, state(task))
		}
	}
}
