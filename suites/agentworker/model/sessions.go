package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// slots is the number of sessions that a history has in play.
const slots = 3

func sessionsModel() explore.Model {
	return explore.Model{
		Weight: 12, New: newSessions,
		Topic: explore.Topic{
			Name: "sessions", RunsAtOnce: slots,
			Rule: "Whatever is called on runs and sessions, in any order or at once, an end is final, nothing moves without a cause, " +
				"what was accepted takes effect, and every view agrees.",
			Uses: scripted.Uses{
				Operations: []string{"runsCreate", "runsGet", "runsCancel", "runsEvents", "traceList", "inboxList", "approvalsList"},
				Optional:   &scripted.Uses{Identities: []string{"stranger"}},
			},
		},
	}
}

// sessions is the world of runs, gates and sessions.
type sessions struct {
	h             *explore.History
	job           string
	slots         [slots]*session
	all           []*session
	runs          []*run
	round         []*move // not yet judged
	lost          int     // submits whose replies were lost
	fleet         *fleetView
	off           map[string]bool // operations that answer 501, are excluded, or lack their hook
	gates         []string        // the recipes that stop at a gate
	endingRecipes []string        // and those that end by themselves
	hasLong       bool
	stranger      bool
}

type session struct {
	name, id    string
	runs        []*run
	submits     []*submission
	checkpoints []*checkpoint
	deleted     *call // and not submitted to since
	fork        *call
	messages    node // of a fork, as it was made
	idReused    bool // its id was used again after a delete
	uncertain   bool // a lost call may have put a run in it, or deleted it
	mayExpire   bool // hooks.expire_approval may yet hit a checkpoint
}

type run struct {
	name, id, recipe string
	session          *session
	submit           *call
	synchronous      bool

	status string // as last read; "" before that, and gone after a 404
	record node
	read   *call
	atRest bool // it will stay as it is unless something is done to it, or it is a long run that ends
	gate   *checkpoint
	ending struct { // the first sign of a terminal status
		status string
		call   *call
	}

	cancel, preempt, removal *call // accepted, and still to land
	cancelFirst              bool  // the cancel was acknowledged before any preempt was sent
	// What may have been done to it, and so excuses an effect.
	mayCancel, mayPreempt, mayBeGone bool
	racedDelete                      bool // a delete came while it was submitted
	unpredictable                    bool // it may move at any time

	outlivedRestart bool
	gateExpired     bool // it is suspended, and its checkpoint has expired
	preempts        int  // since its last gate; one may be left over

	log eventLog
}

const gone = "gone"

func (r *run) active() bool { return !r.synchronous && r.status != gone && !isTerminal(r.status) }

func (r *run) path() object { return object{"taskId": r.id} }

func (s *session) path() object { return object{"sessionId": s.id} }

// latest is the session's active run, or else its last durable one, or nil.
func (s *session) latest() (latest *run) {
	for _, r := range s.runs {
		if !r.synchronous && (latest == nil || r.active() || !latest.active()) {
			latest = r
		}
	}
	return latest
}

// earlier are the session's durable runs that have ended, but for the latest.
func (s *session) earlier() []*run {
	latest := s.latest()
	return slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r == latest || r.synchronous || r.active() })
}

// The states of a session, as coverage names them. One at a gate is named after the gate.
const (
	stateNew      = "new"
	stateIdle     = "idle"
	stateDeleted  = "deleted"
	stateSettling = "settling"
)

func (s *session) state() string {
	r := s.latest()
	switch {
	case s.id == "":
		return stateNew
	case s.deleted != nil:
		return stateDeleted
	case r == nil || !r.active():
		return stateIdle
	case !r.atRest:
		return stateSettling
	case r.gate != nil:
		return r.gate.kind
	}
	return r.status
}

func newSessions(f *flow, h *explore.History) explore.World {
	fixture.Durable.Require(f)
	w := &sessions{h: h, job: fixture.NewJobID(), off: map[string]bool{}, hasLong: f.HasRecipe("long")}
	for i := range w.slots {
		w.slots[i] = w.newSession()
	}
	present := func(recipes ...string) []string {
		return slices.DeleteFunc(recipes, func(name string) bool { return !f.HasRecipe(name) })
	}
	w.endingRecipes = present("quick", "quick", "chatty", "over_budget")
	if !fixture.Capability(f, "approvals").Is(false) {
		w.gates = present("approval", "approval", "question", "irreversible", "plan_review", "plan_review", "resource_limit")
	}
	for op, operation := range map[string]string{
		"submit-task": "tasksSubmit", "preempt": "assistantPreempt", "resume": "assistantResume", "review": "assistantPlanReview",
		"approve": "approvalsDecide", "deny": "approvalsDecide", "misbind": "approvalsDecide", "decide-stale": "approvalsDecide",
		"delete": "sessionsDelete", "fork": "sessionsFork", "steer": "runsSteer", "record": "sessionsGet",
	} {
		w.off[op] = isExcluded(f, operation)
	}
	hooks := f.T.Env.Config.Hooks
	w.off["expire"], w.off["evict"] = hooks["expire_approval"] == nil, hooks["evict_events"] == nil
	w.off["retry"] = !oneReplica(f) // a key is good on one replica
	w.stranger = f.T.Env.Roster.Has("stranger") && fixture.ToldApart(f)
	w.fleet = watchFleet(f, h)
	return w
}

func (w *sessions) newSession() *session {
	s := &session{name: fmt.Sprint("session ", len(w.all)+1)}
	w.all = append(w.all, s)
	return s
}

// Choices favours the calls that move a session on, and offers all the others too.
func (w *sessions) Choices() []explore.Choice {
	var choices []explore.Choice
	for instance, s := range w.slots {
		state, r := s.state(), s.latest()
		offer := func(op string, possible bool, weight float64, favoured ...string) {
			if slices.Contains(favoured, state) {
				weight = 3
			}
			if possible && !w.off[strings.TrimSuffix(op, "-old")] {
				alone := state == stateNew || op == "views" || op == "evict"
				choices = append(choices, explore.Choice{Op: op, Instance: instance, State: state, Weight: weight, Alone: alone})
			}
		}
		free := []string{stateNew, stateIdle}
		offer("submit-quick", true, 0.7, stateNew)
		offer("submit-long", w.hasLong, 0.7, free...)
		offer("submit-gate", len(w.gates) > 0, 0.4, free...)
		offer("submit-task", true, 0.3)
		if state == stateNew {
			continue
		}
		offer("retry", s.submits != nil, 1)
		offer("delete", true, 0.6)
		offer("fork", true, 0.3)
		offer("abandon", state == stateDeleted, 4)
		offer("views", true, 0.3)
		offer("decide-stale", len(s.endedCheckpoints()) > 0, 0.8)
		offer("expire", s.checkpoints != nil, 0.4)
		if r == nil {
			continue
		}
		offer("cancel", true, 1, stateSettling)
		offer("preempt", true, 0.8, running, stateSettling)
		offer("resume", true, 0.4, limitGate)
		offer("review", true, 0.3, planGate)
		offer("approve", r.gate.decidable() && r.gate.approvable, 1, humanGate)
		offer("deny", r.gate.decidable(), 1.5)
		offer("misbind", r.gate.decidable(), 1)
		offer("steer", true, 0.2)
		offer("read", true, 0.3)
		offer("follow", r.status != gone, 0.6)
		offer("evict", r.atRest && r.status != gone && r.status != running, 0.3)
		offer("intrude", w.stranger, 0.7)
		for _, op := range []string{"cancel-old", "preempt-old", "resume-old", "review-old", "follow-old"} {
			offer(op, len(s.earlier()) > 0, 0.5)
		}
	}
	return choices
}

// Restarted forgets what the contract calls in-process. A run that was running may meet any fate.
func (w *sessions) Restarted(f *flow) {
	for _, s := range w.all {
		s.submits = nil
	}
	for _, r := range w.runs {
		r.log.followers, r.outlivedRestart = nil, true
		if r.status == running {
			r.mayCancel, r.mayPreempt, r.unpredictable, r.atRest = true, true, true, false
		}
	}
	w.fleet = watchFleet(f, w.h)
}

// maxCallsToEnd is the most calls that ending one session may take, since a run can ask again after each refusal.
const maxCallsToEnd = 8

// Audit compares the views, brings every run to its end by the model's own calls, and compares them again.
func (w *sessions) Audit(f *flow) {
	w.observe(f, w.runs, false)
	w.compareViews(f)
	for instance, s := range w.slots {
		for range maxCallsToEnd {
			op := map[string]string{running: "cancel", stateSettling: "cancel", humanGate: "deny", planGate: "review", limitGate: "resume"}[s.state()]
			if op == "" || w.off[op] {
				break
			}
			w.h.Play(f, explore.Round{Steps: []explore.Step{{Op: op, Instance: instance}}})
		}
	}
	w.observe(f, w.runs, false)
	w.compareViews(f)
	for _, r := range w.runs {
		w.auditLog(f, r)
	}
}
