package mockworker

import (
	"regexp"
	"strconv"
	"time"
)

const (
	statusRunning     = "running"
	statusSuspended   = "suspended"
	statusCompleted   = "completed"
	statusFailed      = "failed"
	statusNeedsReview = "needs_review"

	runSource = "mock"

	inputTokensPerTurn  = 90
	outputTokensPerTurn = 30
	microUSDPerTurn     = 150
)

// A run plays a script. It has no goroutine: a timer takes it from one pause to the next.
type run struct {
	id, owner, jobID        string
	source                  string
	objective, scenario     string
	serial, nonce           uint64
	session                 *session
	replica                 *replica
	via                     submitRoute
	verify, suggest, bypass bool

	status, errorCode string
	started, updated  time.Time
	turns             int
	stopping          bool

	script []step
	timer  *time.Timer

	events       []event
	lastSeq      int
	retainedFrom int // 0 until events are evicted
	changed      signal

	gate       *checkpoint
	ask        *step
	workflow   *workflow
	subagent   bool
	askedAgain bool

	// What only faults use.
	stranded, cancelPending, preempted, resultLost bool
	readers, firstRetained                         int
}

// An event is a step that has happened. Live-only events have no seq.
type event struct {
	*step
	seq int
	at  int64 // epoch ms
}

func (r *run) terminal() bool      { return r.status != statusRunning && r.status != statusSuspended }
func (r *run) tokens() int         { return r.turns * (inputTokensPerTurn + outputTokensPerTurn) }
func (r *run) microUSD() int       { return r.turns * microUSDPerTurn }
func (r *run) callID(n int) string { return "call_" + r.id + "_" + strconv.Itoa(n) }

var apiKey = regexp.MustCompile(`sk-\w{20,}`)

func redact(text string) string { return apiKey.ReplaceAllString(text, "[redacted]") }

func (w *Worker) preview(r *run) string {
	if w.faults.PreviewCutBeforeRedaction {
		return redact(clip(r.objective, 120))
	}
	if w.faults.PreviewCutInBytes {
		return redact(r.objective[:min(len(r.objective), 120)])
	}
	return clip(redact(r.objective), 120)
}

func (r *run) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

// schedule sets the one thing that will happen to the run next by itself.
func (w *Worker) schedule(r *run, after time.Duration, then func()) {
	r.stopTimer()
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if r.timer == timer { // otherwise it was replaced while waiting for the lock
			r.timer = nil
			then()
		}
	})
	r.timer = timer
}

// proceed plays the script, after a delay and the wait of its first step, up to its next pause.
func (w *Worker) proceed(r *run, delay time.Duration) {
	if len(r.script) == 0 || r.status != statusRunning || r.ask != nil {
		return
	}
	w.schedule(r, delay+r.script[0].wait+w.jitter(), func() {
		for {
			b := &r.script[0]
			r.script = r.script[1:]
			w.play(r, b)
			if len(r.script) == 0 || r.script[0].wait > 0 || r.status != statusRunning || r.ask != nil {
				break
			}
		}
		w.proceed(r, 0)
	})
}

func (w *Worker) play(r *run, b *step) {
	switch b.kind {
	case eventSuspended:
		exempt := b.gate == gateHuman && b.tool != toolQuestion && (r.session.exemption(b.tool) >= 0 || r.session.exemptForGood)
		r.session.exemptForGood = r.session.exemptForGood || exempt && w.faults.UsedGrantOutlives
		exempt = exempt && !w.faults.GrantIgnored
		switch {
		case r.denies(b.tool) && (!exempt || !w.faults.GrantOutranksDeny) && (exempt || !w.varies(variantDeniedToolAsks)):
			r.failCall(b)
		case !w.minimal && !exempt && (!r.bypass || !w.faults.BypassHonoured):
			w.suspend(r, b)
		}
	case eventDone, eventFailed:
		if b.text == "" {
			w.finish(r, statusCompleted, b)
		} else {
			w.finish(r, statusFailed, b)
		}
	case cueReview:
		w.log(r, &step{kind: eventSuspended, gate: b.gate, text: b.text})
		w.finish(r, statusNeedsReview, &step{kind: eventDone})
	case cueSubagent:
		r.subagent = true
		w.publishRun(r)
	case cueWorkflow:
		w.stepWorkflow(r)
	case cueAsk:
		if !w.minimal {
			w.park(r, b)
		}
	case eventTurnEnd:
		r.turns++
		if r.via != viaStream || !w.faults.LiveRunsNotBilled {
			w.account(r.owner).usedMicroUSD += microUSDPerTurn
		}
		w.log(r, b)
		w.publishRun(r)
	default:
		w.log(r, b)
	}
}

func (w *Worker) log(r *run, b *step) {
	r.updated = time.Now()
	e := event{step: b, at: r.updated.UnixMilli()}
	if !b.liveOnly() || w.faults.DurableReplaysStatus {
		switch {
		case w.faults.EventIDRepeats && b.kind == eventTurnEnd:
		case w.varies(variantEventIDGaps):
			r.lastSeq += 1 + w.roll(40)
		default:
			r.lastSeq++
		}
		e.seq = r.lastSeq
	}
	r.events = append(r.events, e)
	r.changed.wake()
}

func (w *Worker) setStatus(r *run, status string) {
	w.runCounts[r.status]--
	w.runCounts[status]++
	r.status, r.updated = status, time.Now()
	r.changed.wake()
}

func (w *Worker) fail(r *run, code string) {
	kind := eventFailed
	if w.varies(variantFailureAsDone) {
		kind = eventDone
	}
	w.finish(r, statusFailed, &step{kind: kind, text: code})
}

// finish ends a run with its last event, whose text is the error code, and frees what it held.
func (w *Worker) finish(r *run, status string, last *step) {
	if r.terminal() {
		return
	}
	r.stopTimer()
	w.closeGate(r, endedByAbort)
	w.unpark(r)
	w.endWorkflow(r, statusFailed)
	r.script, r.errorCode = nil, last.text
	w.setStatus(r, status)
	w.log(r, last)
	if status == statusCompleted {
		r.session.say("assistant", answerText)
	} else if w.faults.FailedRunsRefunded {
		w.account(r.owner).usedMicroUSD -= int64(r.microUSD())
	}
	if r.suggest && (status == statusCompleted || w.faults.FailureHasSuggestion) {
		w.log(r, &step{kind: eventSuggestions})
	}
	if w.faults.EventAfterDone {
		w.log(r, &step{kind: eventText, text: "One more thing."})
	}
	r.session.touched = r.updated
	stuck := w.faults.LockKeptAfterCancel && r.errorCode == "cancelled" || w.faults.NeedsReviewKeepsLock && status == statusNeedsReview
	if r.session.active == r && !stuck && !w.faults.LockNeverFreed {
		r.session.active = nil
	}
	w.publishRun(r)
	w.retire(r)
}

// stop halts a running run at once, and has it reach its next state now or a moment later.
func (w *Worker) stop(r *run, then func()) {
	if !w.varies(variantSlowCancel) {
		then()
		return
	}
	r.stopping = true
	w.publishRun(r)
	w.schedule(r, w.stopTime(), func() {
		r.stopping = false
		then()
	})
}

// result is the run as a TaskResult.
func (w *Worker) result(r *run) object {
	stats := w.varyFields(object{
		"turns": r.turns, "tokens": r.tokens(), "costUsd": float64(r.microUSD()) / 1e6, "cacheHitRate": 0,
		"promptTokens": r.turns * inputTokensPerTurn, "outputTokens": r.turns * outputTokensPerTurn, "cachedTokens": 0,
	}, "costUsd", "cacheHitRate", "promptTokens", "outputTokens", "cachedTokens")
	o := object{"taskId": r.id, "sessionId": r.session.id, "status": r.status, "stats": stats}
	if r.errorCode != "" {
		o["errorCode"], o["errorMessage"] = r.errorCode, failureText(r.errorCode)
	}
	if r.status == statusCompleted {
		o["result"] = answerText
	}
	if r.resultLost {
		o["result"] = ""
	}
	if r.verify && r.terminal() && (r.via != viaRun || !w.faults.VerificationOnlyOnTasks) {
		verdict := "unverified"
		if r.status == statusCompleted {
			verdict = "PASS"
		}
		o["verification"] = object{"verdict": verdict, "rounds": 1, "findings": []string{}}
	}
	return w.varyFields(o, "errorMessage")
}

func failureText(code string) string { return "the run stopped: " + code }
