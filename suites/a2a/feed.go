package a2a

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/exchange"
)

// feed is a stream that is read in the background, so that the agent never waits for its reader.
type feed struct {
	reply *scripted.Reply
	done  chan struct{}

	mu       sync.Mutex
	received []any
	refused  node
	broke    bool // it ended otherwise than by the agent's closing it
}

func (c caller) listen(reply *scripted.Reply) *feed {
	f := &feed{reply: reply, done: make(chan struct{})}
	go f.read()
	c.T.Defer(nil, func(context.Context) error {
		f.drop()
		return nil
	})
	return f
}

func (f *feed) read() {
	defer close(f.done)
	for size, more := 0, true; more; {
		frame, err := f.reply.Stream.Next()
		size += frame.Size + 200
		f.mu.Lock()
		if f.broke = err != nil && !errors.Is(err, io.EOF) || size > exchange.MaxBody; err == nil && frame.HasData {
			var event node
			if event, f.refused = f.reply.Open(frame.Data); f.refused.IsNil() {
				f.received = append(f.received, event.Value)
			}
		}
		more = err == nil && !f.broke && f.refused.IsNil()
		f.mu.Unlock()
	}
}

func (f *feed) events() []any {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.received)
}

func (f *feed) refusal() node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.refused
}

func (f *feed) over() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// whole reports whether nothing but the agent has ended it.
func (f *feed) whole() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.broke && f.refused.IsNil()
}

// drop closes the stream. It does nothing to a nil feed.
func (f *feed) drop() {
	if f != nil {
		f.reply.Stream.Abort()
		<-f.done
	}
}

// flaw holds a stream to the order of section 3.1.2 and, if its task has ended, to closing with all of that task.
// await is given the condition to wait for.
func (f *feed) flaw(task node, await func(func() bool) bool) string {
	ended := isTerminal(state(task))
	waited := func() bool { return !isTerminal(lastState(f.events())) && atRest(f.events()) == true } // it may close where its task waits
	if ended && !await(f.over) && f.whole() {
		return fmt.Sprintf("the task is in %s, and its stream is still open, last at %s", state(task), lastState(f.events()))
	}
	if flaw := outOfOrder(f.events()); flaw != "" || !ended || !f.whole() || waited() {
		return flaw
	}
	return lost(f.events(), at[object](task.Value))
}

// expectWholeStream fails unless the stream has told all of a task that has stopped.
func (c caller) expectWholeStream(f *feed, task node) {
	flaw := f.flaw(task, func(holds func() bool) bool { return c.Within(c.T.Env.Settle(), holds) })
	c.Must(c.T.Audit())
	c.Expect(flaw == "", "a stream must be a Task and then all its updates (sections 3.1.2 and 3.1.6): %s", flaw)
}
