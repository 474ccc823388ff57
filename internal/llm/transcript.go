package llm

import (
	"slices"
	"sync"
	"time"
)

// Call is one request to the model, and what became of it.
type Call struct {
	*Request
	// Aside says that it is a side call, such as for a title. It gets a short answer, and reports no tokens.
	Aside bool
	// Kind is the same for the requests that one piece of an agent's code makes.
	Kind         string
	Began, Ended time.Time // Ended is zero while it is open
	Outcome      string    // in words
	Finished     bool      // the whole answer was sent
	Words        int
	Tokens       int // those that the model has reported, in and out
}

// Open reports whether the agent still holds the request.
func (c Call) Open() bool { return c.Ended.IsZero() }

// maxCalls bounds what is kept of an agent that never stops asking.
const maxCalls = 100

// Transcript holds the requests that bear one marker.
type Transcript struct {
	script func(call int) Script
	start  <-chan struct{}

	mu       sync.Mutex
	calls    []*Call
	progress map[string]progress // by kind
}

type progress struct{ turn, attempts int }

// Calls gives them as they stand, in the order of their coming.
func (t *Transcript) Calls() []Call {
	t.mu.Lock()
	defer t.mu.Unlock()
	calls := make([]Call, len(t.calls))
	for i, call := range t.calls {
		calls[i] = *call
	}
	return calls
}

// Main is Calls without the side calls.
func (t *Transcript) Main() []Call {
	return slices.DeleteFunc(t.Calls(), func(c Call) bool { return c.Aside })
}

// add notes a call, and gives the steps of its reply.
func (t *Transcript) add(call *Call, turn int) Script {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.calls) < maxCalls {
		t.calls = append(t.calls, call)
	}
	if call.Aside {
		return nil
	}
	at := t.progress[call.Kind]
	if turn > at.turn {
		at = progress{turn: turn}
	}
	at.attempts++
	t.progress[call.Kind] = at
	return t.script(len(t.calls)).reply(at.turn, at.attempts)
}

// calledTool moves the script on, even for an agent that then leaves the call out of its history.
func (t *Transcript) calledTool(kind string) {
	t.update(func() { t.progress[kind] = progress{turn: t.progress[kind].turn + 1} })
}

// update changes a call under the lock. A call that nobody watches has no transcript.
func (t *Transcript) update(change func()) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
