package mockagent

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// receipt is what became of a message: a task, or else a reply.
type receipt struct {
	text   string
	record *record
	reply  *message
}

func (a *Agent) sendMessage(c *call) (any, *refusal) {
	blocks, pause := !c.Configuration.ReturnImmediately && !a.faults[sendReturnsEarly], pace
	if blocks {
		pause = 0
	}
	made, refused := a.accept(c, pause)
	if refused != nil {
		return nil, refused
	}
	r := made.record
	if r == nil {
		return event{Message: made.reply}, nil
	}
	for waiting := blocks; waiting && !r.ended() && r.Status.State != inputRequired; {
		news := r.news
		a.mu.Unlock()
		waiting = a.await(c.request, news)
		a.mu.Lock()
	}
	t := a.view(r, c.Configuration.HistoryLength)
	if a.faults[sendOmitsArtifacts] {
		t.Artifacts = nil
	}
	return event{Task: t}, nil
}

// await is false if the caller left, or the agent closed, first.
func (a *Agent) await(r *http.Request, news <-chan struct{}) bool {
	select {
	case <-news:
		return true
	case <-r.Context().Done():
	case <-a.life.Done():
	}
	return false
}

// accept starts the work on a message, or finds that of its first copy.
func (a *Agent) accept(c *call, pause time.Duration) (*receipt, *refusal) {
	m := c.Message
	if refused := a.validate(c); refused != nil {
		return nil, refused
	}
	if first := c.caller.sent[m.MessageID]; first != nil && !a.faults[noDeduplication] {
		if first.text != m.text() && !a.faults[acceptsChangedMessage] {
			return nil, invalid("the messageId was used for other content")
		}
		return first, nil
	}
	var refused *refusal
	made := &receipt{text: m.text()}
	if m.TaskID != "" && (a.tasks[m.TaskID] != nil || !a.faults[takesClientTaskID]) {
		made.record, refused = a.resume(c)
	} else {
		refused = a.begin(c, made)
	}
	if refused != nil {
		return nil, refused
	}
	if c.caller.sent[m.MessageID] = made; made.record != nil {
		made.record.History = append(made.record.History, *m)
		go a.run(made.record, made.text, pause)
	}
	return made, nil
}

func (a *Agent) validate(c *call) *refusal {
	switch m, length := c.Message, c.Configuration.HistoryLength; {
	case m == nil, m.MessageID == "", m.Role != "ROLE_USER":
		return invalid("a message needs a messageId, and the role ROLE_USER")
	case len(m.Parts) == 0 && a.faults[acceptsNoParts]:
		m.Parts = []part{{Text: "nothing"}}
	case len(m.Parts) == 0:
		return invalid("a message needs a part")
	case length != nil && *length < 0:
		return invalid("historyLength is negative")
	case slices.ContainsFunc(m.Parts, func(p part) bool { return p.Text == "" || cmp.Or(p.MediaType, "text/plain") != "text/plain" }):
		if a.faults[mediaTypeWrongError] {
			return unsupported()
		}
		return a.badMediaType()
	}
	return nil
}

func (a *Agent) badMediaType() *refusal {
	refused := specific(-32005, "CONTENT_TYPE_NOT_SUPPORTED")
	if a.variety.oldStatuses {
		refused.status = http.StatusUnsupportedMediaType
	}
	return refused
}

func (a *Agent) begin(c *call, made *receipt) *refusal {
	contextID := c.Message.ContextID
	if contextID == "" || a.faults[replacesContext] {
		contextID = a.newID("context")
	} else if a.variety.refusesContext && !slices.ContainsFunc(c.caller.tasks, func(r *record) bool { return r.ContextID == contextID }) {
		return invalid("the agent did not make that contextId")
	}
	if a.variety.answersWithMessage && !strings.Contains(made.text, "mock:") {
		made.reply = &message{MessageID: a.newID("message"), ContextID: contextID, Role: "ROLE_AGENT", Parts: []part{{Text: "ok"}}}
	} else {
		made.record = a.newTask(c.caller, contextID)
	}
	return nil
}

func (a *Agent) resume(c *call) (*record, *refusal) {
	r, refused := a.find(c, c.Message.TaskID)
	switch given := c.Message.ContextID; {
	case refused != nil:
		return nil, refused
	case given != "" && given != r.ContextID && !a.faults[acceptsOtherContext]:
		return nil, invalid("the contextId is not that of the task")
	case r.ended() && a.faults[reopensEnded]:
		a.stamp(r, submitted, nil)
	case r.Status.State != inputRequired:
		return nil, unsupported()
	case given == "" && a.faults[forgetsContext]:
		r.ContextID = a.newID("context")
	}
	a.setState(r, working)
	return r, nil
}
