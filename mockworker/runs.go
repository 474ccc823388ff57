package mockworker

import (
	"net/http"
	"strings"
)

func (w *Worker) getRun(c *call) reply {
	r, refusal := w.ownRun(c, w.faults.StrangerReadsRun || c.principal == "" || w.faults.SuspendedRunOpenToAll && w.isSuspended(c))
	if r == nil {
		return refusal
	}
	o := object{"taskId": r.id, "sessionId": r.session.id, "status": r.status, "source": r.source}
	if r.jobID != "" && !w.faults.GetOmitsJobID {
		o["jobId"] = r.jobID
	}
	if w.faults.SuspendedRecordOmitsJobID && r.status == statusSuspended {
		delete(o, "jobId")
	}
	if r.terminal() {
		o["result"] = w.result(r)
	}
	if w.faults.RecordHasStats && r.status == statusFailed {
		o["stats"] = w.result(r)["stats"]
	}
	if r.errorCode != "" {
		o["errorCode"], o["error"] = r.errorCode, failureText(r.errorCode)
		if w.faults.ErrorCodeNotFloated && r.errorCode != "cancelled" {
			delete(o, "errorCode")
		}
	}
	return ok(w.varyFields(o, "error"))
}

func (w *Worker) isSuspended(c *call) bool {
	r := w.runs[c.path("taskId")]
	return r != nil && r.status == statusSuspended
}

func (w *Worker) cancelRun(c *call) reply {
	r, refusal := w.ownRun(c, w.faults.StrangerCancels || c.principal == "")
	switch {
	case r == nil:
		return refusal
	case r.terminal() && w.faults.CancelTerminalIs409:
		return conflict("conflict", "the run has ended")
	case r.terminal():
		ack := w.varyFields(object{"taskId": r.id, "status": r.status, "note": "the run had already ended"}, "note")
		if w.faults.CancelTerminalSaysCancelling {
			ack["status"] = "cancelling"
		}
		if w.faults.CancelRewritesTerminal {
			w.setStatus(r, statusFailed)
			r.errorCode = "cancelled"
		}
		if w.faults.LateCancelFreesLock {
			r.session.active = nil
		}
		return accepted(ack)
	case r.status == statusSuspended && !w.faults.CancelSuspendedAccepted && (!r.preempted || !w.faults.CancelPreemptedAccepted):
		r.cancelPending = w.faults.RefusedCancelLandsLater
		return conflict("conflict", "the run is suspended: deny its approval instead")
	case r.stranded, r.preempted && w.faults.CancelLostAfterResume:
		return accepted(object{"taskId": r.id, "status": "cancelling"})
	}
	code := "cancelled"
	if w.faults.CancelWrongCode {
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
	case r.status != statusRunning && !w.faults.SteerAcceptsStoppedRun:
		return notSteerable()
	case strings.Contains(strings.ToLower(c.text("text")), "</system-reminder") && !w.faults.SteerAcceptsEscape:
		return refuse(http.StatusUnprocessableEntity, "steering.invalid_content", "the text holds a control tag")
	case c.text("mode") == "all" || w.varies(variantSteerApplied):
		return ok(object{"taskId": r.id, "delivery": "applied"})
	}
	return accepted(object{"taskId": r.id, "delivery": "queued"})
}

func (w *Worker) steerSubagent(c *call) reply {
	r, refusal := w.ownRun(c, w.faults.StrangerSteersSubagent)
	if r == nil {
		return refusal
	}
	target := c.path("target")
	known := r.subagent && (target == subagentName || target == r.callID(subagentCall) && !w.faults.SubagentOnlyByName)
	live := r.status == statusRunning
	if w.faults.UnknownSubagentSteered {
		known = true
	}
	if w.faults.SettledSubagentSteered {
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
