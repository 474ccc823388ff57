package model

import (
	"fmt"
	"slices"
)

// admit makes a run of an accepted submit, and holds its key to one run.
func (w *sessions) admit(f *flow, m *move, deleting bool) {
	s, sub := m.session, m.submission
	if m.verb != "retry" {
		s.submits = append(s.submits, sub)
	}
	if m.Lost {
		w.lost++
		s.uncertain = true
	}
	if !m.accepted() {
		sub.refused = m.call
		return
	}
	id, sessionID := m.reply.JSON.Get("taskId").Text(), m.reply.JSON.Get("sessionId").Text()
	known := slices.IndexFunc(w.runs, func(r *run) bool { return r.id == id })
	switch {
	case sub.run != nil && sub.run.id == id:
		m.Text += ", " + sub.run.name + " again"
		return
	case sub.run != nil && !sub.run.mayBeGone && !deleting:
		w.h.Failf(f, "key", calls{sub.run.submit, m.call}, "one key started two runs: %s, and then another", sub.run.name)
	case known >= 0:
		w.h.Failf(f, "key", calls{w.runs[known].submit, sub.refused, m.call}, "a submit got %s, which another key had started", w.runs[known].name)
	}
	if sessionID != s.id && s.id != "" {
		if sub.run == nil && s.deleted == nil && !s.idReused && !s.uncertain && !deleting {
			w.h.Failf(f, "session", calls{m.call}, "a submit to %s went to another session", s.name)
		}
		s = w.newSession() // the one that it named is gone
		s.uncertain = true
	}
	s.id = sessionID
	s.idReused = s.idReused || s.deleted != nil
	s.deleted = nil
	r := &run{name: fmt.Sprint("run ", len(w.runs)+1), id: id, recipe: sub.recipe, session: s, submit: m.call, unpredictable: s.uncertain, mayBeGone: s.uncertain}
	if sub.request.Operation.Name == "tasksSubmit" {
		r.status = m.reply.JSON.Get("status").Text()
		if !isTerminal(r.status) {
			f.Undecidedf("the task of recipes.quick did not end")
		}
		r.synchronous, r.atRest, r.read = true, true, m.call
	}
	sub.run = r
	m.Text += ", " + r.name
	s.runs, w.runs = append(s.runs, r), append(w.runs, r)
}

// noteCauses records what a call may have set going.
func (w *sessions) noteCauses(f *flow, m *move, round []*move) {
	r, s := m.run, m.session
	if m.status() == 501 {
		w.off[m.verb] = w.off[m.verb] || m.verb != "intrude"
		return
	}
	if !m.mayHaveApplied() {
		return
	}
	switch m.verb {
	case "cancel", "read":
		status := ""
		if m.reply != nil {
			status = m.reply.JSON.Get("status").Text()
		}
		if isTerminal(status) {
			w.sawEnd(f, r, status, m.call)
		} else if m.verb == "cancel" && r.active() {
			w.noteCancel(m, round)
		}
	case "preempt":
		if r.active() {
			r.mayPreempt, r.atRest, r.unpredictable = true, false, r.unpredictable || m.Lost
			r.preempts++
			// A preempt that may have come before a racing resume has had its effect, or may have it yet.
			r.unpredictable = r.unpredictable || slices.ContainsFunc(round, func(other *move) bool { return other.run == r && other.passesGate() && !other.Before(m.call) })
			if m.accepted() && !r.unpredictable {
				r.preempt = m.call
			}
		}
	case "resume", "review", "approve", "deny", "misbind", "decide-stale":
		w.noteDecision(f, m)
	case "expire":
		s.mayExpire = s.mayExpire || m.Racing || s.state() == stateSettling || r != nil && r.unpredictable
		if r != nil && r.active() {
			r.mayCancel, r.atRest = r.mayCancel || m.gate != nil || s.mayExpire, false
			if m.gate != nil {
				m.gate.mayExpire = true
			}
		}
	case "delete":
		w.noteDelete(m)
	}
}

func (w *sessions) noteCancel(m *move, round []*move) {
	r := m.run
	if r.cancel == nil && m.accepted() {
		r.cancel = m.call
		r.cancelFirst = r.recipe == "long" && m.before == running && !slices.ContainsFunc(round, func(other *move) bool {
			return other.verb == "preempt" && other.run == r && !m.Before(other.call)
		})
	}
	r.mayCancel, r.atRest, r.unpredictable = true, false, r.unpredictable || m.Lost
}

// gateKind is the kind of gate that the call gets past, or "".
func (m *move) gateKind() string {
	return map[string]string{"resume": limitGate, "review": planGate, "approve": humanGate, "deny": humanGate}[m.verb]
}

func (m *move) passesGate() bool { return m.gateKind() != "" && m.mayHaveApplied() }

func (w *sessions) noteDecision(f *flow, m *move) {
	r, gate := m.run, m.gate
	switch {
	case m.verb == "decide-stale" && !m.stale.sharesBinding():
		return
	case m.verb == "misbind":
		if m.accepted() {
			w.h.Failf(f, "binding", calls{m.call}, "a decision with a wrong binding was accepted")
		}
		return
	case !r.active():
		return
	}
	// Refusing a gate is how a suspended run is cancelled.
	r.mayCancel = r.mayCancel || m.verb == "deny" || m.verb == "decide-stale" || m.verb == "review" && m.Arg%2 == 0
	r.atRest = false
	if r.preempt != nil && !m.Before(r.preempt) {
		r.preempt, r.unpredictable = nil, true
	}
	fits := gate != nil && gate.kind == m.gateKind()
	if m.Lost || m.verb == "decide-stale" || m.before == "" && (m.verb == "resume" || m.verb == "review") {
		r.unpredictable = true // it may have met a gate that has not been seen
	}
	if !fits {
		return
	}
	if gate.decided != nil && m.accepted() && gate.kind == humanGate && !gate.sharesBinding() {
		w.h.Failf(f, "once", calls{gate.decided, m.call}, "two decisions on one checkpoint of %s were both accepted", r.name)
	}
	if m.accepted() && gate.kind == planGate && m.before == suspended {
		r.log.reviews = append(r.log.reviews, m.call)
	}
	if gate.mayDecide && gate.kind != humanGate {
		r.unpredictable = true // the second may have met the run's next gate
	}
	gate.mayDecide = true
	if m.accepted() {
		gate.decided = m.call
	}
}

func (w *sessions) noteDelete(m *move) {
	s := m.session
	if m.accepted() && !m.reply.JSON.Get("deleted").Is(true) {
		return
	}
	s.uncertain = s.uncertain || m.Lost
	survivors := false
	for _, r := range s.runs {
		earlier := r.submit.Before(m.call)
		// A long run that raced with the delete came after it, unless it ignored its recipe and ended at once.
		r.racedDelete = !earlier
		r.mayBeGone = r.mayBeGone || earlier || r.recipe != "long" || m.Lost
		r.mayCancel, r.unpredictable, r.atRest = r.mayCancel || r.mayBeGone, r.unpredictable || m.Lost, r.synchronous
		if earlier && m.accepted() && r.removal == nil {
			r.removal = m.call
		}
		survivors = survivors || !earlier
	}
	s.idReused = s.idReused || survivors
	s.checkpoints, s.submits = nil, nil
	if m.accepted() && !survivors {
		s.deleted = m.call
	}
}
