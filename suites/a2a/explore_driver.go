package a2a

import (
	"cmp"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
)

// step is the Driver for one call of a history. The call's Arg chooses the binding and the way to send, and each reply
// is held to what only A2A says of it.
type step struct {
	job.Driver
	*explorer
	call   *explore.Call
	drop   bool // the reply is to be lost
	resend bool // it is sent again to an agent that is busy, though it raced
}

func (s step) caller(f *scripted.Flow) caller {
	return caller{f.Via(s.bindings[s.call.Arg%len(s.bindings)])}
}

func (s step) mode(c caller, mayBlock, mayStream bool) string {
	modes := slices.DeleteFunc(c.modes(), func(mode string) bool { return mode == blocking && !mayBlock || mode == streaming && !mayStream })
	return modes[s.call.Arg/6%len(modes)]
}

func (s step) failf(c caller, kind string, earlier *explore.Call, format string, args ...any) {
	s.history.Failf(c.Flow, kind, []*explore.Call{earlier, s.call}, format, args...)
}

// ask makes the call, and adds to its text what a status does not tell.
func (s step) ask(c caller, method string, args scripted.Args) answer {
	r := c.Method(method, args)
	r.Racing, r.Drop = s.call.Racing && !s.resend, s.drop
	a := c.open(c.Send(r))
	s.call.Text += ", by " + r.Operation.Name
	if a.error() != "" && a.Status != 0 {
		s.call.Text += ", " + a.error()
	}
	if c.Identity() == stranger && a.reply().Accepted() {
		s.failf(c, "tenants", nil, "the stranger is served the owner's task (section 13.1)")
	}
	return a
}

// endedBefore is nil unless the task was known to have ended when the call was sent.
func (s step) endedBefore(t *tracked) (end *ending) {
	s.locked(func() {
		if t.end != nil && t.end.at.Before(s.call.Start) {
			end = t.end
		}
	})
	return end
}

// judge holds a task, as any reply shows it, to its context and to the messages that it was sent.
func (s step) judge(c caller, t *tracked, task node) job.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if contextOf(task) != t.contextID {
		s.failf(c, "context", nil, "task %s has two contextIds (section 3.4.1)", t.id)
	}
	if flaw := flawInHistory(task, t.sent); flaw != "" && !t.unordered && !s.call.Racing {
		s.failf(c, "history", nil, "task %s is shown, and %s (section 3.2.4)", t.id, flaw)
	}
	for _, message := range t.refused {
		if slices.Contains(messageIDs(task), message.Get("messageId").Text()) {
			s.failf(c, "refused", nil, "task %s has a message in its history that was refused (section 3.3.2)", t.id)
		}
	}
	record := recordOf(task)
	if t.waits = record.State == job.Paused; record.State.Ended() && t.end == nil {
		t.end = &ending{state(task), s.call, time.Now()}
	}
	// An agent may join chunks as it stores them, and the bindings may write a part differently.
	contents := object{}
	for id, parts := range artifactsOf(at[object](task.Value)) {
		contents[id] = content(parts)
	}
	record.Data = object{"state": state(task), "artifacts": contents}
	return record
}

// sawTask takes in the Task of a reply that is no GetTask, and its stream.
func (s step) sawTask(c caller, t *tracked, a answer) {
	s.observe(s.call, t.id, s.judge(c, t, a.task()))
	if a.feed != nil {
		s.locked(func() { t.feeds = append(t.feeds, a.feed) })
	}
}

// sawState takes in a task that may lag or lack artifacts, so that only its end counts.
func (s step) sawState(c caller, t *tracked, task node) {
	record := s.judge(c, t, task)
	if !record.State.Ended() {
		return
	}
	s.observe(s.call, t.id, job.Record{State: record.State})
	if end := s.endedBefore(t); end != nil && end.state != state(task) { // failed and rejected are one job.State
		s.failf(c, "final", end.call, "task %s was in %s, and then in %s (section 3.1.1)", t.id, end.state, state(task))
	}
}

// Lacks a list of the parent's tasks only where List cannot find them all by their contexts.
func (s step) Lacks(feature job.Feature) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	contextless := slices.ContainsFunc(s.tasks, func(t *tracked) bool { return t.contextID == "" })
	if feature == job.OwnList && s.canList && !contextless {
		return ""
	}
	return s.Driver.Lacks(feature)
}

func (s step) contextsOf(p *job.Parent) (ids []string) {
	s.locked(func() {
		for _, t := range s.tasks {
			if t.parent == p && t.contextID != "" && !slices.Contains(ids, t.contextID) {
				ids = append(ids, t.contextID)
			}
		}
	})
	return ids
}

// Submit mostly sends into the parent's first context, which the agent may refuse. A Message for a reply is no job either.
func (s step) Submit(f *scripted.Flow, sub job.Submission) job.Receipt {
	c, contexts := s.caller(f).of(s.Recipe(sub.Recipe)), s.contextsOf(sub.Parent)
	var message object
	var isCopy bool
	s.locked(func() {
		if message, isCopy = s.messages[sub.Key]; !isCopy {
			message = object{"messageId": sub.Key}
			if len(contexts) > 0 && s.call.Arg/18%3 > 0 {
				message["contextId"] = contexts[0]
			}
			s.messages[sub.Key] = message
		}
	})
	inContext, lasts := message["contextId"] != nil, sub.Recipe == job.Long || sub.Recipe == job.Chatty
	plain := !isCopy && !sub.Drop
	mode := s.mode(c, plain && !lasts && !inContext, plain) // in a context it may wait its turn
	method, args := sendArgs(mode, object{"message": message})
	s.call.Text, s.drop, s.resend = s.call.Text+", "+mode, sub.Drop, true
	a := s.ask(c, method, args)
	receipt, task := job.Receipt{Reply: a.reply(), ID: idOf(a.task())}, a.task()
	switch {
	case receipt.Result == job.Lost:
	case task.IsNil():
		if a.feed.drop(); plain && !inContext {
			c.must(a)
		}
		receipt.Result = job.Refused
	case mode == blocking && isGoing(task) && !c.gaveUp(a):
		s.failf(c, "blocking", nil, "a blocking send returned its task in %s (section 3.2.2)", state(task))
	case s.track(sub, a):
		s.sawTask(c, s.task(receipt.ID), a)
	case inContext && s.task(receipt.ID).messageID != sub.Key:
		c.Skipf("the agent takes a message in a context for one to that context's task")
	}
	return receipt
}

// track reports whether the answer's task is new.
func (s step) track(sub job.Submission, a answer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := idOf(a.task())
	if slices.ContainsFunc(s.tasks, func(t *tracked) bool { return t.id == id }) {
		return false
	}
	s.tasks = append(s.tasks, &tracked{id: id, contextID: contextOf(a.task()), messageID: sub.Key, recipe: sub.Recipe, parent: sub.Parent, sent: []node{a.params().Get("message")}})
	return true
}

func (s step) Get(f *scripted.Flow, j job.Ref) (record job.Record) {
	c, params := s.caller(f), object{"id": j.ID, "historyLength": wholeHistory}
	a := s.ask(c, "GetTask", scripted.Args{Body: params})
	if plain, again := withoutLength(params, a); again {
		a = s.ask(c, "GetTask", scripted.Args{Body: plain})
	}
	if a.error() != notFound && c.Identity() != stranger {
		record = s.judge(c, s.task(j.ID), c.must(a).result)
	}
	record.Reply = a.reply()
	return record
}

func (s step) Cancel(f *scripted.Flow, j job.Ref) job.Reply {
	c, t := s.caller(f), s.task(j.ID)
	s.drop = s.call.Disrupt
	a := s.ask(c, "CancelTask", scripted.Args{Body: object{"id": j.ID}})
	switch end := s.endedBefore(t); {
	case a.Status == 0, c.Identity() == stranger, a.error() == "TaskNotCancelable", a.error() == notFound:
	case end != nil && end.state != canceled:
		s.failf(c, "cancel-ended", end.call, "task %s had ended, and a cancel gets %s, not TaskNotCancelable (section 3.1.5)", t.id, cmp.Or(a.error(), "a result"))
	case a.error() == "", !s.call.Racing && s.call.Op != "": // the audit's own cancel has no Op, and may be refused
		s.sawState(c, t, c.must(a).result)
	}
	return a.reply()
}

func (s step) Answer(f *scripted.Flow, j job.Ref, _ job.Decision) job.Reply {
	return s.message(s.caller(f), s.task(j.ID)).reply()
}

func (s step) message(c caller, t *tracked) answer {
	s.drop = s.call.Disrupt
	var mode string
	s.locked(func() { mode = s.mode(c, !s.drop && t.recipe != "auth", !s.drop && len(t.streams()) < mostStreams) })
	method, args := sendArgs(mode, object{"message": object{"taskId": t.id}})
	s.call.Text += ", " + mode
	a := s.ask(c, method, args)
	lost := a.Status == 0
	s.locked(func() {
		t.unordered = t.unordered || lost || s.call.Racing
		if sent := a.params().Get("message"); a.reply().Accepted() {
			t.sent, t.unordered = append(t.sent, sent), t.unordered || t.recipe != job.Approval
		} else if !lost {
			t.refused = append(t.refused, sent)
		}
	})
	switch end := s.endedBefore(t); {
	case lost, c.Identity() == stranger:
	case end != nil && a.error() != unsupported && a.error() != notFound:
		s.failf(c, "message-ended", end.call, "task %s had ended, and a message gets %s, not UnsupportedOperation (section 3.1.1)", t.id, cmp.Or(a.error(), "a result"))
	case a.task().IsNil():
	case idOf(a.task()) != t.id:
		s.failf(c, "other-task", nil, "a message to task %s is answered with another task (section 3.4.3)", t.id)
	default:
		s.sawTask(c, t, a)
	}
	return a
}

// List gives all the pages of the parent's contexts as one, while other calls of the round may change them.
func (s step) List(f *scripted.Flow, p *job.Parent, _ any, _ int) (all job.Page) {
	if !s.canList {
		return all
	}
	c := s.caller(f)
	for _, contextID := range s.contextsOf(p) {
		params := object{"contextId": contextID, "pageSize": 1 + s.call.Arg/6%3, "historyLength": wholeHistory}
		if c.Identity() == stranger { // who may be refused
			all.Rows = append(all.Rows, rowsOf(c.withHistory("ListTasks", params).result)...)
			continue
		}
		_, pages := c.list(params)
		for _, page := range pages {
			if !endedNewestFirst(page) {
				s.failf(c, "order", nil, "a page does not have its newest task first (section 3.1.4)")
			}
			all.Rows = append(all.Rows, rowsOf(page)...)
		}
	}
	for _, row := range all.Rows {
		if t := s.task(row.ID); t != nil {
			s.sawState(c, t, node{Value: row.Data})
		}
	}
	return all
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
