package mockagent

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// pace is the time between the chunks of a task that others may subscribe to.
const pace = 20 * time.Millisecond

// run follows the script that the message names, for as long as the process lives.
func (a *Agent) run(life context.Context, r *record, text string) {
	step := func(change func()) (goOn bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if life.Err() != nil {
			return false
		}
		change()
		return !r.ended() || a.faults[worksOnAfterCancel]
	}
	chunks, end := 1, completed
	switch {
	case strings.Contains(text, "mock:long"):
		chunks, end = 50, ""
	case strings.Contains(text, "mock:chatty"):
		chunks = 20
	case strings.Contains(text, "mock:input"):
		chunks, end = 0, inputRequired
	case strings.Contains(text, "mock:auth"):
		chunks, end = 0, authRequired
	case strings.Contains(text, "mock:failing"):
		end = failed
	case strings.Contains(text, "mock:rejected"):
		chunks, end = 0, rejected
	}
	step(func() { a.setState(r, working) })
	for i := range chunks {
		if i > 0 && !a.wait(life, pace) || !step(func() { a.addChunk(r, fmt.Sprintf("part %d. ", i+1)) }) {
			return
		}
	}
	step(func() {
		if a.faults[worksOnAfterCancel] && end == completed && r.Status.State == canceled {
			a.stamp(r, completed, nil)
		} else if end != "" {
			a.setState(r, end)
		}
	})
}

// wait is false if the life ended first.
func (a *Agent) wait(life context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-life.Done():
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
	case a.faults[cancelsEnded], a.faults[cancelsRejected] && r.Status.State == rejected:
		a.stamp(r, canceled, nil)
	case r.ended() && (r.Status.State != canceled || a.variety.refusesRecancel):
		if refused = specific(-32002, "TASK_NOT_CANCELABLE"); a.variety.oldStatuses {
			refused.status = http.StatusConflict
		}
		return nil, refused
	case a.faults[ignoresCancel], a.faults[losesWatchedCancel] && len(r.feeds) > 0 && len(r.configs) > 0:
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
