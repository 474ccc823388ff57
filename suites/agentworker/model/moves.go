package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// move is one call on a session, with the state in which it was made.
type move struct {
	*call
	verb       string // the operation, whichever run it is aimed at
	session    *session
	state      string // of the session
	run        *run
	gate       *checkpoint // that the run waited at
	before     string      // the run's status if it was at rest, or else ""
	holder     *run        // the run that held the session at rest, if any
	submission *submission
	stale      *checkpoint
	follower   *follower
	reply      *scripted.Reply // nil for a hook, or while the reply waits for the run
}

func (m *move) status() int {
	if m.reply == nil {
		return 0
	}
	return m.reply.Status
}

func (m *move) accepted() bool { return m.status()/100 == 2 }

// mayHaveApplied is also true of a call whose reply has not come.
func (m *move) mayHaveApplied() bool { return m.accepted() || m.status() == 0 }

// submission is a submit with its key, which a client may send again.
type submission struct {
	name, recipe string
	request      check.Request
	run          *run
	refused      *call
}

// Prepare aims a step at the session in its slot.
func (w *sessions) Prepare(c *call) func(*flow) {
	verb, old := strings.CutSuffix(c.Op, "-old")
	if c.Instance >= slots || w.off[verb] {
		return nil
	}
	s := w.slots[c.Instance]
	m := &move{call: c, verb: verb, session: s, state: s.state(), run: s.latest()}
	if r := m.run; r != nil && r.active() && r.atRest && !r.unpredictable {
		m.holder = r
	}
	if earlier := s.earlier(); old && len(earlier) == 0 {
		return nil
	} else if old {
		m.run = pick(earlier, c.Arg)
	}
	if r := m.run; r != nil {
		m.gate = r.gate
		if r.atRest && !r.unpredictable {
			m.before = r.status
		}
	}
	var send func(*flow)
	switch {
	case s.id == "" && (!strings.HasPrefix(verb, "submit-") || slices.ContainsFunc(w.round, func(other *move) bool { return other.session == s })):
	case strings.HasPrefix(verb, "submit-"), verb == "retry":
		send = w.prepareSubmit(m)
	default:
		send = w.prepareOnSession(m)
	}
	if send == nil && s.id != "" && m.run != nil {
		send = w.prepareOnRun(m)
	}
	if send != nil {
		w.round = append(w.round, m)
	}
	return send
}

func (w *sessions) sender(m *move, text, operation string, a args) func(*flow) {
	m.Text = text
	return func(f *flow) {
		m.reply = w.h.Send(f, m.call, f.Request(operation, a))
		w.describe(m)
	}
}

func (w *sessions) describe(m *move) {
	for _, member := range []string{"status", "errorCode", "terminal"} {
		if text := m.reply.JSON.Get(member).Text(); text != "" {
			m.Text += " " + escape.Cut(text, 40)
		}
	}
}

func (w *sessions) prepareSubmit(m *move) func(*flow) {
	s, operation := m.session, "runsCreate"
	sub := &submission{name: fmt.Sprint("key ", len(s.submits)+1), recipe: "quick"}
	switch {
	case m.verb == "retry" && s.submits != nil:
		sub = pick(s.submits[max(len(s.submits)-3, 0):], m.Arg)
	case m.verb == "submit-quick":
		sub.recipe = pick(w.endingRecipes, m.Arg)
	case m.verb == "submit-long" && w.hasLong:
		sub.recipe = "long"
	case m.verb == "submit-gate" && len(w.gates) > 0:
		sub.recipe = pick(w.gates, m.Arg)
	case m.verb == "submit-task":
		operation = "tasksSubmit"
	default:
		return nil
	}
	m.submission = sub
	m.Text = fmt.Sprintf("%s %s to %s", operation, sub.recipe, s.name)
	if m.verb == "retry" {
		m.Text = fmt.Sprintf("send the submit of %s to %s again, with its key", sub.recipe, s.name)
	}
	m.Disrupt = m.Disrupt && s.id != ""
	// A session's lock may outlast its run by a moment, so a lone submit to a free session waits for it.
	free := s.state() == stateIdle && !s.uncertain
	return func(f *flow) {
		if m.verb != "retry" {
			body := object{"jobId": w.job}
			if s.id != "" {
				body["sessionId"] = s.id
			}
			sub.request = f.Recipe(sub.recipe).Request(operation, args{Body: body, Header: object{"Idempotency-Key": uuid.NewString()}, Unlisted: anyRefusal()})
		}
		asked := m.Text
		served := func() bool {
			m.Text = asked
			m.reply = w.h.Send(f, m.call, sub.request)
			return m.reply.Status != 409 || !free || m.Racing
		}
		if !served() && !w.h.Await(f, "lock", f.T.Env.Settle(), served) {
			w.h.Failf(f, "stuck-lock", calls{m.call, sub.refused}, "%s has no active run, and still answers a submit with %s", s.name, f.T.Got(m.reply.Reply))
		}
	}
}

func (w *sessions) prepareOnSession(m *move) func(*flow) {
	s := m.session
	switch m.verb {
	case "delete":
		return w.sender(m, "delete "+s.name, "sessionsDelete", args{Path: s.path()})
	case "fork":
		m.Disrupt = false // a fork with no id could not be removed
		send := w.sender(m, "fork "+s.name, "sessionsFork", args{Path: s.path(), Unlisted: anyRefusal()})
		return func(f *flow) {
			if send(f); m.accepted() {
				fixture.DeleteLater(f, m.reply.JSON.Get("sessionId").Text())
			}
		}
	case "abandon":
		if s.state() != stateDeleted {
			return nil
		}
		m.Text = "leave " + s.name + " for a new one"
		return func(*flow) {}
	case "views":
		m.Text = "read every view"
		return func(*flow) {}
	case "expire":
		m.Text = "expire the checkpoint of " + s.name
		return func(f *flow) { tryHook(f, m.call, "expire_approval", s.path()) }
	case "decide-stale":
		ended := s.endedCheckpoints()
		if len(ended) == 0 {
			return nil
		}
		m.stale = pick(ended, m.Arg)
		return w.sender(m, "deny the ended checkpoint of "+m.stale.run.name, "approvalsDecide", args{Path: s.path(), Body: m.stale.decision("deny"), Unlisted: anyRefusal()})
	}
	return nil
}

// tryHook calls a hook that may have nothing to act on, and may then say so.
func tryHook(f *flow, c *call, name string, with object) {
	if err := f.Try(func() { f.Hook(name, with) }); err != nil {
		c.Text += ": the hook fails"
		if check.AsStop(err).Disturbed || f.Context().Err() != nil {
			f.Must(err)
		}
	}
}

func (w *sessions) prepareOnRun(m *move) func(*flow) {
	r, gate := m.run, m.gate
	onRun := args{Path: r.path()}
	switch m.verb {
	case "cancel":
		return w.sender(m, "cancel "+r.name, "runsCancel", onRun)
	case "preempt":
		return w.sender(m, "preempt "+r.name, "assistantPreempt", onRun)
	case "read":
		return w.sender(m, "read "+r.name, "runsGet", onRun)
	case "steer":
		return w.sender(m, "steer "+r.name, "runsSteer", args{Path: r.path(), Body: object{"text": "Carry on."}})
	case "resume":
		return w.resume(m)
	case "review":
		decision := pick([]string{"reject", "approve"}, m.Arg)
		return w.sender(m, decision+" the plan of "+r.name, "assistantPlanReview", args{Path: r.path(), Body: object{"decision": decision}})
	case "approve", "deny", "misbind":
		if !gate.decidable() || m.verb == "approve" && !gate.approvable {
			return nil
		}
		body, text := gate.decision(m.verb), m.verb+" "+r.name
		if m.verb == "misbind" {
			body, text = gate.misbound(m.Arg), "deny "+r.name+" with a wrong binding"
		}
		return w.sender(m, text, "approvalsDecide", args{Path: r.session.path(), Body: body, Unlisted: anyRefusal()})
	case "intrude":
		return w.intrude(m)
	case "follow":
		return w.follow(m)
	case "evict":
		return w.evict(m)
	}
	return nil
}

// resume does not wait for a reply that itself waits for the run to stop, which a long run never would.
func (w *sessions) resume(m *move) func(*flow) {
	r := m.run
	m.Text = "resume " + r.name
	if r.recipe != "long" {
		return w.sender(m, m.Text, "assistantResume", args{Path: r.path()})
	}
	return func(f *flow) {
		m.reply = resumeLong(f, w.h, r.id)
		if m.reply == nil {
			m.Text += ": it runs, and the reply waits"
			return
		}
		m.Text += fmt.Sprintf(": %d", m.reply.Status)
	}
}

// resumeLong gives the reply to a resume, or nil once the run has left its gate and no reply has come.
func resumeLong(f *flow, h *explore.History, taskID string) *scripted.Reply {
	var reply *scripted.Reply
	onRun := args{Path: object{"taskId": taskID}}
	done := h.Go(f, func(f *flow) { reply = f.Send(f.Request("assistantResume", onRun)) })
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		select {
		case err := <-done:
			f.Must(err)
			return reply
		case <-time.After(pause):
			if !f.Call("runsGet", onRun, 200, 404).JSON.Get("status").Is(suspended) && pause > 20*time.Millisecond {
				return nil
			}
		}
	}
}

// intrude is a call by another principal, which must be refused and leave no trace.
func (w *sessions) intrude(m *move) func(*flow) {
	if !w.stranger {
		return nil
	}
	type intrusion struct {
		op, operation string
		args          args
	}
	r, s := m.run, m.session
	tries := []intrusion{
		{"cancel", "runsCancel", args{Path: r.path()}},
		{"read", "runsGet", args{Path: r.path()}},
		{"preempt", "assistantPreempt", args{Path: r.path()}},
		{"resume", "assistantResume", args{Path: r.path()}},
		{"review", "assistantPlanReview", args{Path: r.path(), Body: object{"decision": "reject"}}},
		{"deny", "approvalsDecide", args{Path: s.path(), Body: m.gate.decision("deny")}},
		{"delete", "sessionsDelete", args{Path: s.path()}},
	}
	try := pick(tries, m.Arg)
	if w.off[try.op] || try.op == "delete" && (s.deleted != nil || s.idReused) { // an id that is free belongs to no one
		try = tries[0]
	}
	m.Disrupt = false
	send := w.sender(m, fmt.Sprintf("a stranger calls %s on %s", try.operation, r.name), try.operation, try.args)
	return func(f *flow) { send(f.As("stranger")) }
}
