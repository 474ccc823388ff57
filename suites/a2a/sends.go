package a2a

import (
	"context"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
)

func sendRules() []rule {
	var rules []rule
	for _, recipe := range []string{"quick", "chatty", "input", "auth", "failing", "rejected"} {
		rules = append(rules, rule{
			id: "a2a.send/" + recipe, recipes: []string{recipe}, run: func(c caller) { givesTheWholeTask(c.of(recipe)) },
			sentence: "A send waits for a terminal or interrupted state, and gives the task with all its artifacts (section 3.2.2).",
		})
	}
	for _, recipe := range []string{"input", "auth", "failing", "rejected"} {
		rules = append(rules, rule{
			id: "a2a.send/returns-" + recipe, recipes: []string{recipe}, needs: []requirement{lists}, run: func(c caller) { returnsAtRest(c, recipe) },
			sentence: "A blocking send returns once its task has stopped, in whichever state (section 3.2.2).",
		})
	}
	return append(rules, rule{
		id: "a2a.send/unknown-fields", run: ignoresUnknownFields,
		sentence: "A field that the agent does not know should be ignored (section 5.7).",
	}, rule{
		id: "a2a.send/not-blocking", recipes: []string{"chatty"}, atOnce: 2, run: neverWaits,
		sentence: "With returnImmediately a send waits neither for its task, nor for another send (section 3.2.2).",
	}, rule{
		id: "a2a.send/return-immediately", recipes: []string{"long"}, run: returnsImmediately,
		sentence: "With returnImmediately a send answers while the task is still going, and the task can be read (sections 3.2.2 and 3.1.3).",
	}, rule{
		id: "a2a.send/cancelled", recipes: []string{"long"}, needs: []requirement{lists}, run: returnsWhenCancelled,
		sentence: "A blocking send returns when its task is cancelled (section 3.2.2).",
	})
}

func givesTheWholeTask(c caller) {
	a := c.must(c.send(blocking, nil))
	c.Expect(!isGoing(a.task()), "a blocking send returned its task in %s", state(a.task()))
	if message := a.result.Get("message"); !message.IsNil() {
		c.Equal("the role of the agent's message (section 4.1.4)", "ROLE_AGENT", message.Get("role").Value)
		if message.Get("contextId").IsNil() {
			c.Warnf("an agent's message should have a contextId (section 4.1.4)")
		}
	}
	c.nothingLost(a.result.Value)
}

func ignoresUnknownFields(c caller) {
	if a := c.send(blocking, object{"conformUnknown": true, "message": object{"conformUnknown": true}}); a.error() != "" {
		c.Warnf("an unknown field should be ignored (section 5.7), and the message is refused with %s", a.error())
	}
}

// pending is a send that is under way.
type pending struct {
	message string
	stop    context.CancelFunc
	done    chan struct{}
	answer  answer
	err     error
}

// begin makes a send in the background. If the check ends first, so does the send.
func (c caller) begin(mode string, params object) *pending {
	r := c.Method(sendArgs(mode, orEmpty(params)))
	ctx, stop := context.WithCancel(c.Context())
	p := &pending{stop: stop, done: make(chan struct{}), message: answer{Reply: &scripted.Reply{Sent: node{Value: r.Values.Body}}}.messageID()}
	send := c.Steps(func(f *scripted.Flow) { p.answer = caller{f}.open(f.Send(r)) })
	go func() {
		defer close(p.done)
		p.err = check.Recover(func() error { return send(ctx) })
	}()
	c.T.Defer(nil, func(context.Context) error {
		p.giveUp()
		return nil
	})
	return p
}

func (p *pending) giveUp() {
	p.stop()
	<-p.done
}

func (p *pending) returned() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (c caller) finish(p *pending) answer {
	<-p.done
	c.Must(p.err)
	return c.must(p.answer)
}

func took(a answer) time.Duration { return a.Exchange.Ended().Sub(a.Exchange.Started) }

// gaveUp reports whether a blocking send returned at the limit that the agent promises.
func (c caller) gaveUp(a answer) bool {
	limit := c.T.Env.Stated(time.Duration(c.promise("blocking_limit").Float() * float64(time.Second)))
	return limit > 0 && took(a) > limit*9/10
}

func returnsAtRest(c caller, recipe string) {
	p := c.of(recipe).begin(blocking, nil)
	var task node
	if !c.Within(c.T.Env.Settle()/5, p.returned) {
		c.Within(c.T.Env.RunTime(), func() bool {
			task = c.taskOf(p.message)
			return p.returned() || isAtRest(state(task))
		})
	}
	if isAtRest(state(task)) && !c.Within(c.T.Env.Settle(), p.returned) {
		c.endLater(idOf(task))
		c.Failf("the task has been in %s for %s, and the send has not returned", state(task), c.T.Env.Settle())
	}
	a := c.finish(p)
	if got := state(a.task()); got != restsIn(recipe) && (isAtRest(got) || got == "" || c.gaveUp(a)) {
		c.Retryf("the task of recipes.%s must stop in %s", recipe, restsIn(recipe))
	}
	c.Equal("the state of the task that a blocking send returns", restsIn(recipe), state(a.task()))
}

func returnsWhenCancelled(c caller) {
	// A task whose send never returns can be ended only if the list shows its message.
	control := c.start(immediate, nil)
	if c.awaitRest(control.task()); c.taskOf(control.messageID()).IsNil() {
		c.Skipf("the list does not show which task a message started")
	}
	p := c.of("long").begin(blocking, nil)
	var task node
	if !c.Within(c.T.Env.RunTime(), func() bool {
		task = c.taskOf(p.message)
		return !task.IsNil() || p.returned()
	}) || task.IsNil() {
		c.Must(p.errIfReturned())
		c.Skipf("the list does not show the task of a send that is under way")
	}
	c.endLater(idOf(task))
	c.cancel(task)
	c.Expect(c.Within(c.T.Env.Settle(), p.returned), "the task was cancelled %s ago, and the send has not returned", c.T.Env.Settle())
	if a := c.finish(p); !c.gaveUp(a) {
		c.Equal("the state of the task that a blocking send returns", canceled, state(a.task()))
	}
}

func (p *pending) errIfReturned() error {
	if p.returned() {
		return p.err
	}
	return nil
}

// noticeable is the least wait that is taken for more than the network's doing.
const noticeable = 100 * time.Millisecond

// neverWaits fails a send only if, three times running, it takes most of the time that the work takes, and ends with it.
func neverWaits(c caller) {
	chatty := c.of("chatty")
	reason := ""
	for range 3 {
		began := time.Now()
		alone := chatty.start(immediate, nil)
		waited := took(alone)
		c.awaitRest(alone.task())
		work := time.Since(began)
		if work < noticeable {
			c.Skipf("the task of recipes.chatty ends too soon to show a wait; make it last a second")
		}
		if isAtRest(state(alone.task())) && waited > work/2 {
			reason = "it returned only when its task had stopped: " + ignoresReturnImmediately
			continue
		}
		other := chatty.begin(blocking, nil)
		c.Must(check.Pause(c.Context(), work/8))
		overlapped := !other.returned()
		beside := c.start(immediate, nil)
		first := c.finish(other)
		if !beside.task().IsNil() {
			c.awaitRest(beside.task())
		}
		if !overlapped {
			c.T.Untested("a blocking send of recipes.chatty ended before another could be sent beside it; make it last a second")
		}
		if !overlapped || took(beside) < max(took(first)/3, 4*waited) || beside.Exchange.Ended().Before(first.Exchange.Ended().Add(-took(first)/10)) {
			return
		}
		reason = "it returned only when the same caller's blocking send had"
	}
	c.Failf("a send with returnImmediately must return at once, and three times running %s", reason)
}
