package mockworker

import (
	"cmp"
	"errors"
	"slices"
)

func (w *Worker) inbox(c *call) reply {
	owner := c.principal
	if other := c.query("owner"); other != "" && other != owner {
		if c.operator() || w.faults.InboxOwnerWidens {
			owner = other
		} else if !w.varies(variantInboxIgnoresOwner) {
			return notFound("inbox")
		}
	}
	pending := w.pending.view(owner, w.faults.InboxShowsAllTenants || c.operator() && w.faults.OperatorInboxShowsAll).oldestFirst()
	rank := func(cp *checkpoint) int {
		if !cp.human() && w.varies(variantNullFields) {
			return 6 // a row with no severity may sit anywhere
		}
		return cp.severity
	}
	slices.SortStableFunc(pending, func(a, b *checkpoint) int { return rank(b) - rank(a) })
	if w.faults.InboxLowestFirst {
		slices.Reverse(pending)
	}
	rows := []object{}
	for _, cp := range pending {
		o := w.checkpointRow(cp)
		o["objective"] = cp.run.objective
		if w.varies(variantNullFields) {
			o["objective"] = nil
		}
		if w.faults.InboxHasFirstObjective {
			o["objective"] = cp.run.session.runs[0].objective
		}
		if w.faults.SeverityOnEveryGate {
			o["severity"] = max(cp.severity, 1)
		}
		if w.faults.DeadlineInSeconds {
			o["deadline"] = cp.deadline.Unix()
		}
		if w.faults.InboxLeaksRisk {
			o["riskDescriptor"] = object{"severity": cp.severity}
		}
		rows = append(rows, o)
	}
	return ok(object{"inbox": cutAt(rows, 50, w.faults.InboxCutAt50)})
}

func (w *Worker) assistantTasks(c *call) reply {
	var runs []*run
	if !w.minimal {
		runs = w.active.view(c.principal, w.faults.AssistantShowsAllTenants).oldestFirst()
	}
	urgency := func(r *run) int {
		if r.gate == nil {
			return 0
		}
		return 1 + r.gate.severity
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Or(urgency(b)-urgency(a), b.turns-a.turns) })
	if w.faults.AssistantAttentionLast {
		slices.Reverse(runs)
	}
	rows := []object{}
	for _, r := range runs {
		if r.gate == nil && w.faults.RunningTaskNotListed {
			continue
		}
		o := object{
			"taskId": r.id, "sessionId": r.session.id, "status": r.status, "needsAttention": r.gate != nil,
			"gate": nil, "createdAt": w.iso(r.started), "updatedAt": w.iso(r.updated),
		}
		if cp := r.gate; cp != nil {
			gate := object{"kind": cp.gate, "severity": nil, "spentMicroUsd": r.microUSD(), "deadline": cp.deadline.UnixMilli()}
			if cp.human() {
				gate["severity"] = cp.severity
			}
			if w.varies(variantNullFields) {
				gate["deadline"] = nil
			}
			if w.faults.PreemptedGateHasSeverity && r.preempted {
				gate["severity"] = 1
			}
			o["gate"] = gate
		}
		rows = append(rows, w.varyFields(o))
	}
	return ok(object{"tasks": rows})
}

func (w *Worker) resumeTask(c *call) reply {
	r, refusal := w.ownRun(c, c.operator() || w.faults.StrangerResumesTask)
	if r == nil {
		return refusal
	}
	cp := r.gate
	bypass := cp != nil && (w.faults.ResumeBypassesApproval && cp.gate == gateHuman ||
		w.faults.ResumeBypassesIrreversible && cp.gate == gateIrreversible)
	if cp == nil || cp.gate != gateResource && !bypass {
		if cp != nil && w.faults.WrongGateConsumesCheckpoint {
			w.deny(r, endedByDecision)
		}
		return conflict("gate_not_resumable", "the run is not suspended on a resource limit")
	}
	if !w.faults.ResumeLeavesSuspended {
		w.release(r, endedByDecision)
	}
	return ok(object{"taskId": r.id, "status": statusRunning})
}

func (w *Worker) planReviewShape() shape {
	fields := []field{need("decision", enum("approve", "edit", "reject")), may("editedPlan", aString())}
	if !w.faults.PlanReasonUnchecked {
		fields = append(fields, may("reason", aString()))
	}
	typed := record(fields...)
	return func(value any) error {
		if err := typed(value); err != nil {
			return err
		}
		body, _ := value.(object)
		for name := range body {
			if name != "decision" && name != "editedPlan" && name != "reason" {
				return errors.New(name + " is not a known field")
			}
		}
		plan, hasPlan := body["editedPlan"]
		switch decision := body["decision"]; {
		case decision == "edit" && (!hasPlan || plan == "" && !w.faults.EmptyEditedPlanAccepted):
			return errors.New("edit needs an editedPlan")
		case decision == "approve" && hasPlan, decision == "reject" && hasPlan && !w.faults.RejectAcceptsEditedPlan:
			return errors.New("editedPlan goes only with edit")
		}
		return nil
	}
}

func (w *Worker) reviewPlan(c *call) reply {
	r, refusal := w.ownRun(c, c.operator() || w.faults.StrangerReviewsPlan)
	if r == nil {
		return refusal
	}
	if r.gate == nil || r.gate.gate != gatePlan && !w.faults.PlanReviewResolvesAnyGate {
		return conflict("gate_not_plan_review", "the run is not waiting for a plan review")
	}
	if w.faults.PlanReviewsBothWin {
		w.shortRaceWindow()
		if r.gate == nil {
			return ok(object{"taskId": r.id, "status": r.status})
		}
	}
	if c.text("decision") != "reject" || !w.faults.PlanRejectHasNoEffect {
		w.release(r, endedByDecision)
	}
	return ok(object{"taskId": r.id, "status": statusRunning})
}

func (w *Worker) preempt(c *call) reply {
	r, refusal := w.ownRun(c, c.operator() || w.faults.StrangerPreempts)
	switch {
	case r == nil:
		return refusal
	case r.status == statusSuspended && !w.faults.PreemptSuspendedAccepted, r.terminal() && w.faults.PreemptTerminalIs409:
		return conflict("conflict", "there is nothing running to yield")
	case r.status != statusRunning:
		r.session.preemptPending = w.faults.LatePreemptHitsNextRun
		return accepted(object{"taskId": r.id, "status": r.status})
	case w.faults.PreemptKillsRun:
		w.fail(r, "cancelled")
	case w.faults.PreemptRevivesCancelled:
		w.shortRaceWindow()
		if r.gate == nil {
			w.yield(r)
		}
	case r.preempted && w.faults.SecondPreemptIgnored:
	case !r.stopping:
		w.stop(r, func() { w.yield(r) })
	}
	return accepted(object{"taskId": r.id, "status": "preempting"})
}

func (w *Worker) yield(r *run) {
	r.preempted = true
	w.unpark(r)
	w.suspend(r, &step{kind: eventSuspended, gate: gateResource, text: "The run was preempted."})
}
