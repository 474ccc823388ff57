package model

import (
	"fmt"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// crossReplica is how long a cancel or a preempt may take to reach another replica: two of its heartbeats.
const crossReplica = time.Minute

// observe reads runs. Unless it is in a hurry, it waits until each is at rest.
func (w *sessions) observe(f *flow, runs []*run, hurry bool) {
	for _, r := range runs {
		if r.synchronous {
			continue
		}
		waitsFor := w.read(f, r)
		for waitsFor != "" && !hurry {
			kind, most := waitsFor, f.T.Env.RunTime()
			if !oneReplica(f) && (kind == waitCancel || kind == waitPreempt) {
				kind, most = fmt.Sprint(kind, r.id), most+f.T.Env.Stated(crossReplica) // other waits say nothing of this one
			}
			was := waitsFor
			if !w.h.Await(f, kind, most, func() bool {
				waitsFor = w.read(f, r)
				return waitsFor != was
			}) {
				w.failUnmetWait(f, r, was)
			}
		}
	}
	if !hurry {
		w.checkLocks(f)
	}
}

// What a run that is not at rest waits for. One that is working waits under the name of its recipe.
const (
	waitCancel  = "cancel"
	waitPreempt = "preempt"
	waitRemoval = "removal"
	waitGate    = "gate"
	waitListing = "listing"
)

func (w *sessions) failUnmetWait(f *flow, r *run, waitsFor string) {
	switch waitsFor {
	case waitCancel:
		w.h.Failf(f, "cancel", calls{r.cancel, r.read}, "the cancel of %s was accepted, and the run is still %s", r.name, r.status)
	case waitPreempt:
		w.h.Failf(f, "preempt", calls{r.preempt, r.read}, "the preempt of %s was accepted, and the run goes on", r.name)
	case waitRemoval:
		w.h.Failf(f, "removal", calls{r.removal, r.read}, "%s was deleted, and %s is still there", r.session.name, r.name)
	case waitGate:
		w.h.Failf(f, "gate", calls{r.gate.decided, r.read}, "the decision on %s was accepted, and the run still waits for it", r.name)
	case waitListing:
		w.h.Failf(f, "listing", calls{r.read}, "%s is suspended, and the lists do not show one checkpoint for it", r.name)
	}
	w.h.Suspectf(f, "stuck", calls{r.submit, r.read}, "%s, of recipes.%s, goes on far longer than such runs do", r.name, r.recipe)
}

// read reads a run once, and holds it to all that is known. It says what the run waits for, or "" if it is at rest.
func (w *sessions) read(f *flow, r *run) (waitsFor string) {
	var record node
	status, earlier := gone, r.read
	r.read = w.h.Look(func() string {
		if reply := f.Call("runsGet", args{Path: r.path()}, 200, 404); reply.Status == 200 {
			record, status = reply.JSON, reply.JSON.Get("status").Text()
		}
		return strings.TrimSpace(fmt.Sprintf("%s is %s %s", r.name, status, record.Get("errorCode").Text()))
	})
	blame := func(kind string, cause *call, format string, args ...any) {
		w.h.Failf(f, kind, calls{cause, r.read}, format, args...)
	}
	switch {
	case status == gone && !r.mayBeGone && r.racedDelete && earlier == nil && longMayEndAtOnce(f):
		r.mayBeGone = true
	case status == gone && !r.mayBeGone:
		blame("lost run", r.submit, "%s was accepted, and is gone though nothing deleted it", r.name)
	case status == gone:
	case r.status == gone:
		blame("removal", earlier, "%s was gone, and is back", r.name)
	case !record.Get("taskId").Is(r.id) || !record.Get("sessionId").Is(r.session.id) || !record.Get("jobId").Is(w.job):
		blame("ids", r.submit, "the record of %s has lost its taskId, sessionId or jobId", r.name)
	case r.ending.call != nil && status != r.ending.status:
		blame("final", r.ending.call, "%s had ended as %s, and is then %s", r.name, r.ending.status, status)
	case isTerminal(r.status) && !sameEnd(r.record, record):
		blame("final", earlier, "the result of %s changed after it had ended", r.name)
	case record.Get("errorCode").Is("cancelled") && !r.mayCancel && !r.session.mayExpire && (r.gate == nil || !r.gate.mayExpire):
		blame("cause", nil, "%s was cancelled, though no cancel of it was accepted", r.name)
	}
	if gate := r.gate; gate != nil && status != suspended {
		w.leaveGate(f, r, status)
	}
	r.status, r.record = status, record
	waitsFor = w.waitsFor(f, r)
	r.atRest = waitsFor == ""
	return waitsFor
}

// A model that ignores one recipe in six keeps to it in all of these trials about one time in 250.
const (
	longTrials    = 30
	longTrialTime = 50 * time.Millisecond
)

// longMayEndAtOnce finds out, once, whether a run of recipes.long sometimes ends as soon as it has begun.
func longMayEndAtOnce(f *flow) bool {
	ends, err := f.T.Shared(f.Context(), "whether recipes.long may end at once", false, func(t *check.T) (any, error) {
		trial, ended := f.Fork(f.Context(), t).Recipe("long"), false
		err := trial.Try(func() {
			for n := 0; n < longTrials && !ended; n++ {
				run := fixture.StartedRun.Given(trial)
				ended = trial.Within(longTrialTime, func() bool {
					return isTerminal(trial.Call("runsGet", args{Path: object{"taskId": run.TaskID}}).JSON.Get("status").Text())
				})
				fixture.End(trial, run)
			}
		})
		return ended, err
	})
	f.Must(err)
	return ends.(bool)
}

// sameEnd compares what an ended run had said of its end. A member may be filled in later.
func sameEnd(first, later node) bool {
	for _, path := range [][]string{{"errorCode"}, {"result", "status"}, {"result", "errorCode"}, {"result", "result"}} {
		if was := first.Get(path...); !was.IsNil() && !jsonvalue.Equal(was.Value, later.Get(path...).Value) {
			return false
		}
	}
	return true
}

func (w *sessions) sawEnd(f *flow, r *run, status string, by *call) {
	if r.ending.call == nil {
		r.ending.status, r.ending.call = status, by
	} else if r.ending.status != status {
		w.h.Failf(f, "final", calls{r.ending.call, by}, "%s is said to have ended both as %s and as %s", r.name, r.ending.status, status)
	}
}

func (w *sessions) leaveGate(f *flow, r *run, now string) {
	gate := r.gate
	if !gate.mayDecide && !gate.mayExpire && !r.unpredictable && !r.mayBeGone && r.cancel == nil {
		w.h.Failf(f, "cause", calls{gate.found, r.read}, "%s waited at a %s, and is now %s, though nothing that gets past one was accepted", r.name, gate.kind, now)
	}
	gate.over, r.gate = true, nil
}

func (w *sessions) waitsFor(f *flow, r *run) string {
	switch {
	case r.status == gone:
		return ""
	case r.removal != nil:
		return waitRemoval
	case isTerminal(r.status):
		w.sawEnd(f, r, r.status, r.read)
		return ""
	case r.status == suspended:
		return w.waitsAtGate(f, r)
	case r.cancel != nil:
		return waitCancel
	case r.preempt != nil:
		return waitPreempt
	case r.recipe == "long":
		return ""
	}
	return r.recipe
}

func (w *sessions) waitsAtGate(f *flow, r *run) string {
	if r.cancel != nil && r.cancelFirst && oneReplica(f) {
		return waitCancel
	}
	if r.cancel != nil { // of two stops that were both accepted, the contract does not say which wins
		r.cancel, r.unpredictable = nil, true
	}
	found, known := w.pendingCheckpoint(f, r), r.gate
	switch {
	case found == nil && (known != nil && known.mayExpire && known.decided == nil || r.session.mayExpire || r.gateExpired):
		// What becomes of a run whose checkpoint has expired is unstated.
		if known != nil {
			known.over = true
		}
		r.gate, r.unpredictable, r.gateExpired = nil, true, true
		return ""
	case found == nil:
		return waitListing
	case known != nil && known.identity == found.identity:
		known.mayExpire = known.mayExpire || found.mayExpire
		if known.decided != nil && !r.unpredictable && r.preempt == nil || known.mayDecide && known.decided == nil && !r.unpredictable {
			return waitGate
		}
		return ""
	case known != nil:
		w.leaveGate(f, r, "at another gate")
	}
	found.found = r.read
	r.read.Text += " at a " + found.kind
	if r.recipe == "long" && found.kind == limitGate && !r.mayPreempt {
		w.h.Suspectf(f, "cause", calls{r.read}, "%s stopped at a resource limit, though no preempt of it was accepted", r.name)
	}
	r.gate, r.preempt, r.mayPreempt, r.gateExpired = found, nil, r.unpredictable || r.preempts > 1, false
	r.preempts = 0
	r.session.checkpoints = append(r.session.checkpoints, found)
	return ""
}

// checkLocks demands that no session has two runs that both stay active.
func (w *sessions) checkLocks(f *flow) {
	for _, s := range w.all {
		var holder *run
		for _, r := range s.runs {
			if !r.active() || !r.atRest || r.gateExpired {
				continue
			}
			// The first is read again, since it may have ended before the second began.
			if holder != nil && w.read(f, holder) == "" && holder.active() && !holder.gateExpired {
				w.h.Failf(f, "lock", calls{holder.submit, r.submit, holder.read, r.read}, "%s and %s are both active in %s", holder.name, r.name, s.name)
			}
			holder = r
		}
	}
}
