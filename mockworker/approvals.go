package mockworker

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

func answersShape() shape {
	return listOf(record(need("header", aString()), need("selected", strs()), may("note", aString())), 0, unbounded)
}

func (w *Worker) decisionShape() shape {
	fields := []field{
		need("decision", enum("approve", "deny")), may("reason", aString()),
		may("checkpointToken", aString()), may("boundCallId", aString()), may("boundInputHash", aString()),
	}
	if !w.faults.MalformedAnswerAccepted {
		fields = append(fields, may("answer", record(may("answers", answersShape()))))
	}
	return record(fields...)
}

// checkpointRow holds what the approval list and the inbox share.
func (w *Worker) checkpointRow(cp *checkpoint) object {
	o := object{
		"token": cp.token, "sessionId": cp.run.session.id, "scope": cp.run.owner, "gateKind": cp.gate,
		"spentMicroUsd": cp.run.microUSD(), "deadline": cp.deadline.UnixMilli(),
	}
	if cp.human() {
		o["severity"] = cp.severity
	}
	return w.varyFields(o, "spentMicroUsd", "deadline")
}

func (w *Worker) listApprovals(c *call) reply {
	wide := c.operator() && !w.faults.OperatorSeesOnlyOwn
	rows := []object{}
	for _, cp := range w.pending.view(c.principal, wide).oldestFirst() {
		o := w.checkpointRow(cp)
		o["taskId"], o["createdAt"], o["checkpointToken"] = cp.run.id, cp.created.UnixMilli(), cp.token
		o["toolName"], o["toolCallId"], o["input"] = nil, nil, nil
		if cp.human() {
			o["toolName"], o["toolCallId"], o["input"] = cp.tool, cp.callID, cp.run.argsOf(cp.step)
			o["boundCallId"], o["boundInputHash"] = cp.callID, cp.inputHash
		}
		if w.varies(variantNullFields) {
			o["deadline"] = nil
		}
		if w.faults.ToolCallIDUnbound && cp.tool == toolQuestion {
			o["toolCallId"] = cp.token
		}
		if w.faults.ApprovalLeaksRisk {
			o["riskDescriptor"] = object{"severity": cp.severity}
		}
		rows = append(rows, w.varyFields(o, "token"))
	}
	if w.faults.ApprovalsNewestFirst {
		slices.Reverse(rows)
	}
	return ok(object{"pending": cutAt(rows, 50, w.faults.ApprovalsCutAt50)})
}

func (w *Worker) decide(c *call) reply {
	s, refusal := w.ownSession(c, c.operator() || w.faults.StrangerDecides)
	if s == nil {
		return refusal
	}
	cp := addressedCheckpoint(s, c)
	if cp == nil && w.faults.DecisionNeedsNoGate {
		return ok(object{"ok": true})
	}
	if cp == nil {
		return notFound("approval")
	}
	if cp.ended != "" {
		return w.stale(cp)
	}
	if name := w.mismatch(c, cp); name != "" {
		return w.refuseBinding(cp, name)
	}
	if c.sent("checkpointToken") && c.text("checkpointToken") != cp.token {
		if w.varies(variantWrongToken404) {
			return notFound("approval")
		}
		return conflict("conflict", "checkpointToken is not the pending one").with("activeTaskId", cp.run.id)
	}
	approving := c.text("decision") == "approve"
	if approving && !cp.human() && !w.varies(variantDecideAnyGate) {
		return conflict("conflict", "this gate has a route of its own").with("activeTaskId", cp.run.id)
	}
	if cp.tool == toolQuestion && c.sent("answer") && !answersQuestion(c.body["answer"]) && !w.faults.MalformedAnswerAccepted {
		return badRequest("answer must give a selection for the header " + questionHeader)
	}
	w.raceWindow(w.faults.DecisionRace, w.faults.DecisionRaceUnderLoad)
	switch {
	case cp.ended != "": // a rival got in during the race window
	case approving:
		w.approve(cp.run)
	case !w.faults.DenyHasNoEffect:
		w.deny(cp.run, endedByDecision)
	}
	return decided(cp)
}

func decided(cp *checkpoint) reply {
	return ok(object{"ok": true, "taskId": cp.run.id, "sessionId": cp.run.session.id, "status": cp.run.status})
}

// addressedCheckpoint is the one that the body names, or else the session's latest.
func addressedCheckpoint(s *session, c *call) *checkpoint {
	token, callID := c.text("checkpointToken"), c.text("boundCallId")
	i := slices.IndexFunc(s.checkpoints, func(cp *checkpoint) bool { return cp.token == token })
	if i < 0 && callID != "" {
		i = slices.IndexFunc(s.checkpoints, func(cp *checkpoint) bool { return cp.callID == callID })
	}
	if i < 0 {
		i = len(s.checkpoints) - 1
	}
	if i < 0 {
		return nil
	}
	return s.checkpoints[i]
}

func (w *Worker) stale(cp *checkpoint) reply {
	terminal := cp.ended
	switch {
	case w.faults.StaleDecisionAccepted:
		return decided(cp)
	case w.faults.ExpiredIs404 && terminal != endedByDecision:
		return notFound("approval")
	case w.faults.ExpiredCalledResolved:
		terminal = endedByDecision
	}
	r := refuse(http.StatusGone, "approval_stale", "the checkpoint has ended")
	if w.faults.StaleOmitsTerminal {
		return r
	}
	return r.with("terminal", terminal)
}

// mismatch names the part of the binding that is wrong, if one is.
func (w *Worker) mismatch(c *call, cp *checkpoint) string {
	switch {
	case w.faults.BindingIgnoredOnEdit && c.sent("updatedInput"):
	case w.faults.BindingIgnoredOnDeny && c.text("decision") == "deny":
	case w.faults.BindingIgnoredOnQuestion && cp.tool == toolQuestion:
	case c.sent("boundCallId") && c.text("boundCallId") != cp.callID && !w.faults.CallIDUnchecked:
		return "boundCallId"
	case w.faults.HashComparedWithoutCase && strings.EqualFold(c.text("boundInputHash"), cp.inputHash):
	case w.faults.HashComparedByPrefix && clip(c.text("boundInputHash"), 16) == clip(cp.inputHash, 16):
	case c.sent("boundInputHash") && c.text("boundInputHash") != cp.inputHash && !w.faults.InputHashUnchecked:
		return "boundInputHash"
	}
	return ""
}

func (w *Worker) refuseBinding(cp *checkpoint, name string) reply {
	if w.faults.MismatchConsumesApproval {
		w.deny(cp.run, endedByDecision)
	}
	if w.faults.MismatchNamesWrongField {
		name = "boundCallId"
	}
	return conflict("approval_binding_mismatch", "the decision is bound to another action").with("field", name)
}

func answersQuestion(answer any) bool {
	return record(need("answers", listOf(record(need("header", enum(questionHeader))), 1, unbounded)))(answer) == nil
}

type exemption struct {
	tool, grantedBy string
	created         time.Time
}

func (s *session) exemption(tool string) int {
	return slices.IndexFunc(s.exemptions, func(e exemption) bool { return e.tool == tool })
}

func (w *Worker) listExemptions(c *call) reply {
	s, refusal := w.ownSession(c, c.operator() && !w.faults.OperatorDeniedExemptions || w.faults.StrangerListsExemptions)
	if s == nil {
		return refusal
	}
	rows := []object{}
	for _, e := range s.exemptions {
		o := object{"toolName": e.tool, "grantedBy": nullIfEmpty(e.grantedBy), "createdAt": e.created.UnixMilli()}
		if w.varies(variantNullFields) {
			o["grantedBy"] = nil
		}
		rows = append(rows, w.varyFields(o))
	}
	return ok(object{"exemptions": rows})
}

func (w *Worker) revokeExemption(c *call) reply {
	s, _ := w.ownSession(c, w.faults.StrangerRevokesExemption)
	if s == nil {
		return notFound("exemption")
	}
	i := s.exemption(c.path("toolName"))
	if w.faults.IDsMatchPrefix {
		i = slices.IndexFunc(s.exemptions, func(e exemption) bool { return strings.HasPrefix(e.tool, c.path("toolName")) })
	}
	switch {
	case i < 0 && !w.faults.RevokeAlwaysSucceeds:
		return notFound("exemption")
	case i >= 0 && !w.faults.RevokeKeepsExemption:
		if w.faults.RevokedToolStaysExempt {
			s.exemptForGood = true
		}
		s.exemptions = slices.Delete(s.exemptions, i, i+1)
	}
	return ok(object{"revoked": true})
}

func nullIfEmpty(s string) any {
	if s == "" {
		return nil
	}
	return s
}
