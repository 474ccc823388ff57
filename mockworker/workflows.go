package mockworker

import (
	"net/http"
	"strconv"
	"time"
)

const (
	workflowPhases = 2
	tokensPerPhase = 200
)

// A workflow belongs to the run that started it, and has one agent in each phase.
type workflow struct {
	id, owner, status string
	serial            uint64
	started, ended    time.Time
	done              int // phases
	changed           signal
}

// stepWorkflow starts the run's workflow, or finishes its next phase.
func (w *Worker) stepWorkflow(r *run) {
	wf := r.workflow
	if wf == nil {
		wf = &workflow{id: w.newID("wf"), owner: r.owner, status: statusRunning, serial: w.nextSerial(), started: time.Now()}
		r.workflow, w.workflows[wf.id] = wf, wf
		w.workflowsByOwner.add(wf.owner, wf.serial, wf)
	} else {
		wf.done++
	}
	if wf.done == workflowPhases {
		w.endWorkflow(r, statusCompleted)
		return
	}
	w.publishWorkflow(wf)
}

func (w *Worker) endWorkflow(r *run, status string) {
	if wf := r.workflow; wf != nil && wf.status == statusRunning {
		wf.status, wf.ended = status, time.Now()
		w.publishWorkflow(wf)
	}
}

func (w *Worker) publishWorkflow(wf *workflow) {
	wf.changed.wake()
	to := w.audience(wf.owner)
	if w.faults.FleetLeaksWorkflows {
		to = w.watchers.all.oldestFirst()
	}
	w.publish(to, "workflow", wf.fleetRow(), wf.status != statusRunning)
}

func (wf *workflow) fleetRow() object {
	return object{
		"id": wf.id, "name": "survey", "status": wf.status, "doneCount": wf.done, "totalCount": workflowPhases,
		"failedCount": 0, "elapsedMs": time.Since(wf.started).Milliseconds(), "tokens": wf.done * tokensPerPhase,
	}
}

func (wf *workflow) header() object {
	o := object{
		"id": wf.id, "scope": wf.owner, "status": wf.status,
		"startedAt": wf.started.UnixMilli(), "createdAt": wf.started.UnixMilli(),
	}
	if wf.status != statusRunning {
		o["endedAt"] = wf.ended.UnixMilli()
	}
	return o
}

func (w *Worker) listWorkflows(c *call) reply {
	size, valid := w.pageSize(c)
	if !valid {
		return w.badLimit()
	}
	rows, status := []object{}, c.query("status")
	for wf := range w.workflowsByOwner.view(c.principal, w.faults.WorkflowsShowAllTenants).before(fromNewest) {
		if len(rows) == size {
			break
		}
		if status == "" || status == wf.status {
			o := wf.header()
			o["phaseCount"], o["agentCount"], o["tokens"] = wf.done, wf.done, wf.done*tokensPerPhase
			if w.faults.WorkflowRowOmitsNestedTokens {
				o["tokens"] = 0
			}
			rows = append(rows, w.varyFields(o))
		}
	}
	return ok(object{"workflows": rows})
}

func (w *Worker) ownWorkflow(c *call) *workflow {
	if wf := w.workflows[c.path("workflowRunId")]; wf != nil && (wf.owner == c.principal || w.faults.StrangerReadsWorkflow) {
		return wf
	}
	return nil
}

func (w *Worker) getWorkflow(c *call) reply {
	wf := w.ownWorkflow(c)
	if wf == nil {
		return notFound("workflow")
	}
	phases, agents := []object{}, []object{}
	for i := range wf.done {
		phases = append(phases, object{"index": i, "status": statusCompleted})
		agents = append(agents, object{"name": "agent-" + strconv.Itoa(i), "phase": i, "status": statusCompleted})
	}
	stats := object{"tokens": 0, "nested": object{"tokens": wf.done * tokensPerPhase}}
	return ok(wf.header()).with("phases", phases).with("agents", agents).with("stats", stats)
}

func (w *Worker) streamWorkflow(c *call) reply {
	wf := w.ownWorkflow(c)
	if wf == nil {
		return notFound("workflow")
	}
	seen, greeted := wf.done, w.faults.WorkflowStreamOmitsMeta
	next := func() ([]frame, <-chan struct{}) {
		var frames []frame
		if !greeted {
			frames, greeted = append(frames, frame{name: "meta", data: object{"version": 1, "runId": wf.id}}), true
		}
		for ; seen < wf.done; seen++ {
			frames = append(frames, frame{name: "phase_end", data: object{"type": "phase_end", "runId": wf.id, "index": seen}})
		}
		if wf.status == statusRunning {
			return frames, wf.changed.next()
		}
		return append(frames, frame{name: "run_end", data: object{"type": "run_end", "runId": wf.id, "status": wf.status}}), nil
	}
	return reply{stream: func(rw http.ResponseWriter) { w.streamFrames(rw, c.req, next) }}
}
