package mockagent

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// pace is the time between the chunks of a task that others may subscribe to.
const pace = 20 * time.Millisecond

// run follows the script that the message names.
func (a *Agent) run(r *record, text string, pause time.Duration) {
	step := func(change func()) (goOn bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		change()
		return !r.ended()
	}
	chunks, end := 1, completed
	switch {
	case strings.Contains(text, "mock:long"):
		chunks, end, pause = 50, "", pace
	case strings.Contains(text, "mock:chatty"):
		chunks = 20
	case strings.Contains(text, "mock:input"):
		chunks, end = 0, inputRequired
	}
	step(func() { a.setState(r, working) })
	for i := range chunks {
		if i > 0 && !a.wait(pause) || !step(func() { a.addChunk(r, fmt.Sprintf("part %d. ", i+1)) }) {
			return
		}
	}
	if end != "" {
		step(func() { a.setState(r, end) })
	}
}

// wait is false if the agent closed first.
func (a *Agent) wait(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-a.life.Done():
		return false
	}
}

func (a *Agent) getTask(c *call) (any, *refusal) {
	if c.HistoryLength != nil && *c.HistoryLength < 0 {
		return nil, invalid("historyLength is negative")
	}
	r, refused := a.find(c, c.ID)
	if refused != nil {
		return nil, refused
	}
	t := a.view(r, c.HistoryLength)
	if a.faults[getChangesContext] {
		t.ContextID = a.newID("context")
	}
	if a.faults[restDropsArtifacts] && c.rest {
		t.Artifacts = nil
	}
	return t, nil
}

func (a *Agent) cancelTask(c *call) (any, *refusal) {
	r, refused := a.find(c, c.ID)
	switch {
	case refused != nil:
		return nil, refused
	case a.faults[restCancelUnsupported] && c.rest:
		return nil, unsupported()
	case a.faults[cancelsEnded]:
		a.stamp(r, canceled, nil)
	case r.Status.State == completed, r.Status.State == canceled && a.variety.refusesRecancel:
		if refused = specific(-32002, "TASK_NOT_CANCELABLE"); a.variety.oldStatuses {
			refused.status = http.StatusConflict
		}
		return nil, refused
	case a.faults[ignoresCancel]:
	case a.variety.cancelsLater:
		time.AfterFunc(pace/4, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.setState(r, canceled)
		})
	default:
		a.setState(r, canceled)
	}
	return a.view(r, nil), nil
}
