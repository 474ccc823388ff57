package mockworker

import (
	"net/http"
	"strings"
)

func (w *Worker) getRun(c *call) reply {
	r, refusal := w.ownRun(c, w.has(faultStrangerReadsRun))
	if r == nil {
		return refusal
	}
	o := object{"taskId": r.id, "sessionId": r.session.id, "status": r.status, "source": r.source}
	if r.jobID != "" && !w.has(faultGetOmitsJobID) {
		o["jobId"] = r.jobID
	}
	if r.terminal() {
		o["result"] = w.result(r)
	}
	if r.errorCode != "" {
		o["errorCode"], o["error"] = r.errorCode, failureText(r.errorCode)
		if w.has(faultErrorCodeNotFloated) && r.errorCode != "cancelled" {
			delete(o, "errorCode")
		}
	}
	return ok(w.loosen(o, "error"))
}

func (w *Worker) cancelRun(c *call) reply {
	r, refusal := w.ownRun(c, w.has(faultStrangerCancels) || c.principal == "")
	switch {
	case r == nil:
		return refusal
	case r.terminal() && w.has(faultCancelTerminalIs409):
		return conflict("conflict", "the run has ended")
	case r.terminal():
		ack := w.loosen(object{"taskId": r.id, "status": r.status, "note": "the run had already ended"}, "note")
		if w.has(faultCancelTerminalSaysCancelling) {
			ack["status"] = "cancelling"
		}
		if w.has(faultCancelRewritesTerminal) {
			w.setStatus(r, statusFailed)
			r.errorCode = "cancelled"
		}
		return accepted(ack)
	case r.status == statusSuspended && !w.has(faultCancelSuspendedAccepted):
		return conflict("conflict", "the run is suspended: deny its approval instead")
	}
	code := "cancelled"
	if w.has(faultCancelWrongCode) {
		code = "aborted"
	}
	w.stop(r, func() { w.fail(r, code) })
	return accepted(object{"taskId": r.id, "status": "cancelling"})
}

func notSteerable() reply {
	return conflict("steering.not_running", "there is nothing running to steer")
}

func (w *Worker) steerRun(c *call) reply {
	r, refusal := w.ownRun(c, false)
	switch {
	case r == nil:
		return refusal
	case r.status != statusRunning && !w.has(faultSteerAcceptsStoppedRun):
		return notSteerable()
	case strings.Contains(strings.ToLower(c.text("text")), "</system-reminder") && !w.has(faultSteerAcceptsEscape):
		return refuse(http.StatusUnprocessableEntity, "steering.invalid_content", "the text holds a control tag")
	case c.text("mode") == "all" || w.varies(quirkSteerApplied):
		return ok(object{"taskId": r.id, "delivery": "applied"})
	}
	return accepted(object{"taskId": r.id, "delivery": "queued"})
}

func (w *Worker) steerSubagent(c *call) reply {
	r, refusal := w.ownRun(c, w.has(faultStrangerSteersSubagent))
	if r == nil {
		return refusal
	}
	target := c.path("target")
	known := r.subagent && (target == subagentName || target == r.callID(subagentCall))
	live := r.status == statusRunning
	if w.has(faultUnknownSubagentSteered) {
		known = true
	}
	if w.has(faultSettledSubagentSteered) {
		live = true
	}
	if !known || !live {
		return notSteerable()
	}
	return ok(object{
		"taskId": r.id, "target": target, "status": statusRunning, "delivery": "queued",
		"note": "Message queued for delivery to " + subagentName + " at its next tool round.",
	})
}
