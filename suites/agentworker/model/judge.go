package model

import (
	"fmt"
	"slices"
	"strings"
)

// Observe takes in a round's replies, reads the runs that it touched, and then judges each reply by the state before
// and after it.
func (w *sessions) Observe(f *flow, hurry bool) {
	round := w.round
	w.round = nil
	for _, m := range round {
		if m.submission != nil {
			w.admit(f, m, slices.ContainsFunc(round, func(other *move) bool { return other.session == m.session && other.verb == "delete" }))
		}
	}
	for _, m := range round {
		w.noteCauses(f, m, round)
	}
	touched := slices.DeleteFunc(slices.Clone(w.runs), func(r *run) bool {
		aimed := slices.ContainsFunc(round, func(m *move) bool { return m.run == r || m.session == r.session && r.active() })
		return r.atRest && !aimed
	})
	w.observe(f, touched, hurry)
	for _, m := range round {
		w.judge(f, m, round)
	}
	for _, m := range round {
		w.afterwards(f, m)
	}
}

// judge holds a reply to what the contract says of the state in which the call was made, where that is certain.
func (w *sessions) judge(f *flow, m *move, round []*move) {
	if m.status() == 0 || m.status() == 501 {
		return
	}
	s := m.session
	rivals := slices.DeleteFunc(slices.Clone(round), func(other *move) bool {
		changes := other.passesGate() || slices.Contains([]string{"cancel", "preempt", "expire", "delete", "decide-stale"}, other.verb) && other.mayHaveApplied()
		return other == m || other.session != s || !changes
	})
	deleting := s.uncertain || slices.ContainsFunc(rivals, func(other *move) bool { return other.verb == "delete" })
	expect := func(situation string, statuses ...int) {
		if !slices.Contains(statuses, m.status()) {
			w.h.Failf(f, "reply to "+m.verb, calls{m.call}, "expected %s %s, got %s", spell(statuses), situation, f.T.Got(m.reply.Reply))
		}
	}
	switch {
	case m.status() >= 500:
		w.h.Failf(f, "server error", calls{m.call}, "expected no server error, got %s", f.T.Got(m.reply.Reply))
	case m.verb == "intrude":
		if !deleting {
			expect("for another principal's run or session", 404)
		}
	case m.verb == "decide-stale":
		w.judgeStale(f, m, deleting)
	case m.submission != nil:
		w.judgeSubmit(f, m, len(rivals) == 0 && !s.uncertain, deleting)
	case deleting:
	case m.verb == "delete":
		w.judgeDelete(f, m, round, len(rivals) == 0)
	case m.verb == "fork":
	case isTerminal(m.before):
		w.judgeOnEnded(f, m, expect)
	case m.before == gone && (m.verb == "cancel" || m.verb == "read" || m.verb == "preempt"):
		expect("for a run whose session was deleted", 404)
	case len(rivals) > 0:
	case m.before == running && m.run.status == running && (m.verb == "cancel" || m.verb == "preempt"):
		expect("for a running run", 202)
	case m.before == suspended && m.gate != nil && !m.gate.mayExpire:
		judgeAtGate(m, expect)
	}
}

func spell(statuses []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(statuses), "[]"), " ", " or ")
}

func (w *sessions) judgeOnEnded(f *flow, m *move, expect func(string, ...int)) {
	switch m.verb {
	case "preempt":
		expect("for a run that has ended", 202)
	case "cancel", "read":
		expect("for a run that has ended", map[string]int{"cancel": 202, "read": 200}[m.verb])
		if status := m.reply.JSON.Get("status").Text(); status != m.before {
			w.h.Failf(f, "final", calls{m.run.ending.call, m.call}, "%s had ended as %s, and is then said to be %s", m.run.name, m.before, f.T.Show(status))
		}
	}
}

func judgeAtGate(m *move, expect func(string, ...int)) {
	situation := "at a " + m.gate.kind
	fits := m.gateKind()
	switch {
	case m.verb == "cancel", m.verb == "preempt", fits != "" && fits != m.gate.kind:
		expect(situation, 409)
	case fits != "":
		expect(situation, 200)
	}
}

func (w *sessions) judgeSubmit(f *flow, m *move, undisturbed, deleting bool) {
	s, holder := m.session, m.holder
	holds := undisturbed && holder != nil && holder.status == m.before && (m.gate == nil || !m.gate.mayExpire)
	named := m.reply.JSON.Get("activeTaskId").Text()
	switch {
	case m.accepted():
		if holds && m.submission.run != nil && m.submission.run.submit == m.call {
			w.h.Failf(f, "lock", calls{holder.submit, m.call, holder.read}, "%s was accepted while %s, which is %s, held the session", m.submission.run.name, holder.name, holder.status)
		}
	case deleting || s.deleted != nil || s.idReused && m.status() != 409:
	case m.status() != 409:
		w.h.Failf(f, "reply to submit", calls{m.call}, "expected a submit to be accepted or to get 409, got %s", f.T.Got(m.reply.Reply))
	case holds && named != holder.id && (m.verb != "retry" || named != ""):
		if again := m.submission.run; again == nil || again.id != named {
			w.h.Failf(f, "holder", calls{holder.submit, m.call}, "expected activeTaskId to name %s, which holds the session; got %s", holder.name, f.T.Show(named))
		}
	}
}

func (w *sessions) judgeDelete(f *flow, m *move, round []*move, undisturbed bool) {
	deleted := m.reply.JSON.Get("deleted").Is(true)
	switch {
	case !undisturbed:
	case m.holder != nil && m.before == running && m.accepted():
		w.h.Suspectf(f, "delete", calls{m.holder.submit, m.call}, "%s was deleted while %s was running", m.session.name, m.holder.name)
	case m.status() == 409 || deleted:
	case m.state != stateDeleted && !m.session.idReused && len(round) == 1:
		w.h.Failf(f, "reply to delete", calls{m.call}, "expected deleted: true for a session that exists, got %s", f.T.Got(m.reply.Reply))
	}
}

func (w *sessions) judgeStale(f *flow, m *move, deleting bool) {
	old, terminal := m.stale, m.reply.JSON.Get("terminal").Text()
	switch {
	case old.sharesBinding() || deleting:
	case m.accepted():
		w.h.Failf(f, "stale", calls{old.decided, m.call}, "a decision on a checkpoint of %s that had ended was accepted", old.run.name)
	case m.status() != 410:
		if s := m.session; !m.Racing && m.state == stateIdle && len(s.runs) > 0 && s.runs[len(s.runs)-1] == old.run && old.decided != nil && s.checkpoints[len(s.checkpoints)-1] == old && !old.run.unpredictable {
			w.h.Failf(f, "stale", calls{old.decided, m.call}, "expected 410 for a checkpoint that was decided, got %s", f.T.Got(m.reply.Reply))
		}
	case old.decided != nil && terminal != "resolved":
		w.h.Failf(f, "stale", calls{old.decided, m.call}, "the checkpoint of %s was decided, and is said to be %s", old.run.name, f.T.Show(terminal))
	case !old.mayDecide && !old.run.unpredictable && old.run.cancel == nil && terminal == "resolved":
		w.h.Failf(f, "stale", calls{m.call}, "the checkpoint of %s expired with no decision, and is said to be resolved", old.run.name)
	}
}

// afterwards does what a call leaves to be done once its round is over.
func (w *sessions) afterwards(f *flow, m *move) {
	switch {
	case m.verb == "abandon" && w.slots[m.Instance] == m.session && m.session.deleted != nil:
		w.slots[m.Instance] = w.newSession()
	case m.follower != nil:
		m.run.log.followers = append(m.run.log.followers, m.follower)
		if r := m.run; isTerminal(r.status) && !r.mayBeGone {
			w.catchUp(f, r) // so that later readers have ids to resume from
		}
	case m.verb == "views":
		w.observe(f, w.runs, false)
		w.compareViews(f)
	case m.verb == "fork" && m.accepted():
		fork := w.newSession()
		fork.id, fork.fork = m.reply.JSON.Get("sessionId").Text(), m.call
		m.Text += ", " + fork.name
		fork.messages = f.Call("sessionsGet", args{Path: fork.path()}).JSON.Get("messages")
		if slot := (m.Instance + 1) % slots; !slices.ContainsFunc(w.slots[slot].runs, (*run).active) {
			w.slots[slot] = fork
		}
	}
}
