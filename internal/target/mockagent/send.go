package mockagent

import (
	"cmp"
	"context"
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
	blocks := (!c.Configuration.ReturnImmediately || a.faults[alwaysBlocks] && c.Message != nil && !strings.Contains(c.Message.text(), "mock:long")) && !a.faults[sendReturnsEarly]
	blocks = blocks || a.faults[ignoresReturnImmediately]
	for a.faults[sendsInTurn] && c.caller.blocked > 0 && c.request.Context().Err() == nil {
		a.mu.Unlock()
		a.wait(a.life, time.Millisecond)
		a.mu.Lock()
	}
	copied := c.Message != nil && c.caller.sent[c.Message.MessageID] != nil
	made, refused := a.accept(c)
	if refused != nil {
		return nil, refused
	}
	r := made.record
	if r == nil {
		return event{Message: made.reply}, nil
	}
	if blocks && (!copied || !a.faults[copyReturnsEarly]) && (c.Message.TaskID == "" || !a.faults[answerReturnsEarly]) {
		a.block(c, r)
	}
	t := a.view(r, c.Configuration.HistoryLength)
	if a.faults[sendOmitsArtifacts] {
		t.Artifacts = nil
	}
	return event{Task: t}, nil
}

// block waits until the task has stopped.
func (a *Agent) block(c *call, r *record) {
	request := c.request
	if strings.Contains(r.script, "mock:long") && !c.Configuration.ReturnImmediately {
		ctx, cancel := context.WithTimeout(request.Context(), a.patience)
		defer cancel()
		request = request.WithContext(ctx)
	}
	stopped := func() bool {
		return r.ended() && (r.Status.State != canceled || !a.faults[blocksPastCancel]) || r.waits() && (r.Status.State != authRequired || !a.faults[blocksOnAuth])
	}
	c.caller.blocked++
	for waiting := true; waiting && !stopped(); {
		news := r.news
		a.mu.Unlock()
		if a.faults[blocksPastCancel] {
			request = c.request
		}
		waiting = a.await(request, news)
		a.mu.Lock()
	}
	c.caller.blocked--
	if !stopped() && a.faults[cancelsAtLimit] {
		a.setState(r, canceled)
	}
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
func (a *Agent) accept(c *call) (*receipt, *refusal) {
	m := c.Message
	if refused := a.validate(c); refused != nil {
		return nil, refused
	}
	first := c.caller.sent[m.MessageID]
	for _, other := range a.callers {
		if a.faults[sharesReceipts] {
			first = cmp.Or(first, other.sent[m.MessageID])
		}
	}
	if first != nil && !a.faults[noDeduplication] && (m.TaskID == "" || !a.faults[repeatsAnswers]) {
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
		for i := 0; i < len(m.Parts) && a.faults[historyAltersText]; i++ {
			m.Parts[i].Text = strings.ReplaceAll(m.Parts[i].Text, "\u2028", "\n")
		}
		made.record.History = append(made.record.History, *m)
		if config := c.Configuration.Push; config != nil && !a.faults[ignoresInlineConfig] {
			a.addConfig(made.record, *config)
		}
		made.record.script = made.text
		go a.run(a.process.Load().life, made.record, made.text)
	}
	return made, nil
}

func (a *Agent) validate(c *call) *refusal {
	switch m, length := c.Message, c.Configuration.HistoryLength; {
	case m == nil, m.MessageID == "", m.Role != "ROLE_USER" && !a.faults[keepsUnknownRole]:
		return invalid("a message needs a messageId, and the role ROLE_USER")
	case len(m.Parts) == 0 && (a.faults[acceptsNoParts] || a.faults[answersUnvalidated] && m.TaskID != ""):
		m.Parts = []part{{Text: "nothing"}}
	case slices.Contains(m.Parts, part{}) && a.faults[acceptsEmptyPart]:
		m.Parts = []part{{Text: "nothing"}}
	case len(m.Parts) == 0, slices.Contains(m.Parts, part{}):
		return invalid("a message needs a part, and a part needs content")
	case c.Configuration.Push != nil && a.minimal:
		return specific(-32003, "PUSH_NOTIFICATION_NOT_SUPPORTED")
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
	if a.starts++; a.variety.busy && a.starts%7 == 0 {
		refused := unsupported()
		refused.message = "too many tasks are active"
		return refused
	}
	contextID := c.Message.ContextID
	if contextID == "" || a.faults[replacesContext] || a.faults[streamReplacesContext] && isStreaming(c.method) {
		contextID = a.newID("context")
	} else if a.variety.refusesContext && !slices.ContainsFunc(c.caller.tasks, func(r *record) bool { return r.ContextID == contextID }) {
		return invalid("the agent did not make that contextId")
	}
	if a.variety.answersWithMessage && !strings.Contains(made.text, "mock:") {
		made.reply = &message{MessageID: a.newID("message"), ContextID: contextID, Role: "ROLE_AGENT", Parts: []part{{Text: "ok"}}}
	} else {
		made.record = a.newTask(c.caller, contextID)
	}
	for _, id := range c.Message.ReferenceTaskIDs {
		if other := a.tasks[id]; other != nil && made.record != nil && a.faults[readsAnyReference] {
			made.record.History = slices.Clone(other.History)
		}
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
	case r.ended() && a.faults[reopensEnded], r.Status.State == failed && a.faults[reopensFailed]:
		a.stamp(r, submitted, nil)
	case !r.waits():
		return nil, unsupported()
	case given == "" && a.faults[forgetsContext]:
		r.ContextID = a.newID("context")
	}
	a.setState(r, working)
	return r, nil
}
