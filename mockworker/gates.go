package mockworker

import (
	"slices"
	"time"
)

const (
	checkpointLifetime = 24 * time.Hour
	// maxCheckpoints is how many of its checkpoints a session can still call stale.
	maxCheckpoints = 64

	endedByDecision = "resolved"
	endedByAbort    = "expired_abort"
	endedBySLA      = "expired_sla"
)

// A checkpoint is one pause of a run on a gate.
type checkpoint struct {
	*step
	run               *run
	serial            uint64
	token             string
	callID, inputHash string // the binding; empty on a gate with no tool call
	created, deadline time.Time
	ended             string // empty while it is pending
}

func (cp *checkpoint) human() bool { return cp.gate == gateHuman || cp.gate == gateIrreversible }

func (w *Worker) suspend(r *run, b *step) {
	now, lifetime := time.Now(), w.scaled(checkpointLifetime)
	cp := &checkpoint{step: b, run: r, serial: w.nextSerial(), token: w.newID("cp"), created: now, deadline: now.Add(lifetime)}
	if cp.human() {
		cp.callID, cp.inputHash = r.callID(b.call), hashOf(encode(r.argsOf(b)))
	}
	s := r.session
	if s.checkpoints = append(s.checkpoints, cp); len(s.checkpoints) > maxCheckpoints {
		shift(&s.checkpoints)
	}
	r.gate = cp
	w.pending.add(r.owner, cp.serial, cp)
	w.setStatus(r, statusSuspended)
	if !w.faults.SuspendedEventMissing {
		w.log(r, b)
	}
	if !w.faults.FleetHidesGate {
		w.publishRun(r)
	}
	w.schedule(r, lifetime, func() { w.expire(r) })
}

// closeGate ends the run's pending checkpoint, if it has one.
func (w *Worker) closeGate(r *run, how string) {
	cp := r.gate
	if cp == nil {
		return
	}
	r.stopTimer()
	r.gate, cp.ended = nil, how
	if !w.faults.DecidedStaysListed {
		w.pending.remove(r.owner, cp.serial)
	}
}

// release lets a suspended run go on.
func (w *Worker) release(r *run, how string) {
	w.closeGate(r, how)
	w.setStatus(r, statusRunning)
	if !w.faults.FleetHidesResume {
		w.publishRun(r)
	}
	if w.faults.ResumeFreesLock {
		r.session.active = nil
	}
	if w.faults.ResumeBooksAgain {
		w.account(r.owner).usedMicroUSD += int64(r.microUSD())
	}
	if w.faults.SpendRestartsAtGate {
		r.turns = 0
	}
	r.resultLost = w.faults.ResultLostAtGate
	if r.cancelPending {
		w.fail(r, "cancelled")
	}
	w.proceed(r, w.thinkTime())
}

func (w *Worker) approve(r *run) {
	r.session.exemptForGood = r.session.exemptForGood || w.faults.ApprovalGrants
	if r.denies(r.gate.tool) {
		r.failCall(r.gate.step)
	}
	// A model may well ask again. The new call comes after the end of the approved one.
	if cp := r.gate; cp.human() && cp.tool != toolQuestion && !r.askedAgain && w.varies(variantSecondApproval) {
		again := gatedCall(cp.call+1, cp.gate, cp.severity, cp.tool, object{"again": true})
		r.script, r.askedAgain = slices.Concat(r.script[:1], again, r.script[1:]), true
	}
	w.release(r, endedByDecision)
}

// deny fails the tool call and lets the run go on. With no call to fail, it ends the run.
func (w *Worker) deny(r *run, how string) {
	cp := r.gate
	if !cp.human() || w.varies(variantDenyEndsRun) {
		w.closeGate(r, how)
		w.fail(r, "cancelled")
		return
	}
	r.failCall(cp.step)
	w.release(r, how)
}

// failCall makes the end of a gated call, which is the run's next step, an error.
func (r *run) failCall(gate *step) {
	denied := step{kind: eventToolEnd, call: gate.call, tool: gate.tool, isError: true, output: "denied"}
	r.script = slices.Concat([]step{denied}, r.script[1:])
}

// denies reports whether the session's policy bars a tool.
func (r *run) denies(tool string) bool {
	return tool != "" && slices.Contains(r.session.policyFor(r.owner).rules["toolDeny"], tool)
}

func (w *Worker) expire(r *run) {
	if w.varies(variantExpiryBySLA) {
		w.deny(r, endedBySLA)
		return
	}
	w.fail(r, "approval.expired")
}
