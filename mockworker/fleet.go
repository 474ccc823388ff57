package mockworker

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// maxBacklog is how far a fleet reader may fall behind before it is dropped.
const maxBacklog = 10_000

// fleetWide files the watchers that see every tenant. No principal is empty.
const fleetWide = ""

type watcher struct {
	backlog []frame
	dropped bool
	changed signal
}

func (w *Worker) fleetFrame(kind string, data object) frame {
	if kind != "meta" {
		data["ts"] = time.Now().UnixMilli()
	}
	if !w.varies(variantUntypedFleetData) {
		data["type"] = kind
	}
	return frame{name: kind, data: w.varyFields(data)}
}

// audience lists the watchers that may see an owner's rows.
func (w *Worker) audience(owner string) []*watcher {
	switch {
	case w.watchers.all.len() == 0:
		return nil
	case w.faults.FleetWideMissesChanges:
		return w.watchers.of(owner).oldestFirst()
	case w.faults.FleetDeltaLeaks:
		return w.watchers.all.oldestFirst()
	}
	return slices.Concat(w.watchers.of(owner).oldestFirst(), w.watchers.of(fleetWide).oldestFirst())
}

// publish sends a row's new state, and then its removal if it has left the active set.
func (w *Worker) publish(to []*watcher, kind string, row object, gone bool) {
	if gone && w.faults.FleetNeverRemoves {
		return
	}
	var frames []frame
	if !w.faults.FleetSendsNoUpserts {
		if w.faults.FleetUpsertIsSparse {
			row = maps.Clone(row)
			delete(row, "name")
		}
		frames = append(frames, w.fleetFrame(kind, object{"row": row}))
	}
	if gone {
		frames = append(frames, w.fleetFrame(kind+"_remove", object{"id": row["id"]}))
	}
	for _, wt := range to {
		if wt.dropped = wt.dropped || len(wt.backlog) > maxBacklog; !wt.dropped {
			wt.backlog = append(wt.backlog, frames...)
		}
		wt.changed.wake()
	}
}

func (w *Worker) publishRun(r *run) {
	if to := w.audience(r.owner); len(to) > 0 {
		for _, row := range w.fleetRows(r) {
			if !w.faults.FleetChildNeverEnds || !r.terminal() || row["parentId"] == nil {
				w.publish(to, "task", row, r.terminal())
			}
		}
	}
}

// fleetRows is a run's row, and its subagent's if it has one.
func (w *Worker) fleetRows(r *run) []object {
	planning := r.gate != nil && r.gate.gate == gatePlan
	status := r.status
	switch {
	case planning, r.gate != nil && r.gate.gate == gateResource && w.faults.FleetLimitAwaitsApproval, r.status == statusNeedsReview:
		status = "awaiting approval"
	case r.status == statusSuspended:
		status = "waiting"
	case r.errorCode == "cancelled":
		status = "killed"
	case r.stopping && !r.terminal():
		status = "stopping"
	}
	row := w.varyFields(object{
		"id": r.id, "name": r.scenario, "description": w.preview(r), "status": status,
		"elapsedMs": time.Since(r.started).Milliseconds(), "tokens": r.tokens(), "tokenDir": "up",
		"queuedCount": 0, "awaitingPlanApproval": planning,
	}, "description", "elapsedMs", "tokens", "tokenDir", "queuedCount")
	if w.faults.FleetLastRowIsSparse && r.terminal() {
		delete(row, "description")
	}
	if w.faults.FleetRowHasScope {
		row["scope"] = r.owner
	}
	if !r.subagent {
		return []object{row}
	}
	child := object{"id": r.id + " " + subagentName, "name": subagentName, "parentId": r.callID(subagentCall), "status": status}
	if w.faults.FleetChildHasScope {
		child["scope"] = r.owner
	}
	return []object{row, child}
}

func (w *Worker) streamFleet(c *call) reply {
	scoped, key := !c.operator(), c.principal
	if !scoped {
		key = fleetWide
	}
	tasks, workflows := []object{}, []object{}
	if !w.faults.FleetSnapshotEmpty {
		for _, r := range w.active.view(key, !scoped || w.faults.FleetSnapshotLeaks).oldestFirst() {
			tasks = append(tasks, w.fleetRows(r)...)
			if wf := r.workflow; wf != nil && wf.status == statusRunning {
				workflows = append(workflows, wf.fleetRow())
			}
		}
	}
	wt := &watcher{backlog: []frame{
		w.fleetFrame("meta", object{"version": 1, "scoped": scoped || w.faults.FleetClaimsScoped}),
		w.fleetFrame("snapshot", object{"tasks": cutAt(tasks, 50, w.faults.FleetSnapshotCutAt50), "workflows": workflows}),
	}}
	if w.faults.FleetSnapshotFirst {
		slices.Reverse(wt.backlog)
	}
	serial := w.nextSerial()
	w.watchers.add(key, serial, wt)
	return reply{stream: func(rw http.ResponseWriter) {
		w.streamFrames(rw, c.req, wt.next)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers.remove(key, serial)
	}}
}

func (wt *watcher) next() ([]frame, <-chan struct{}) {
	frames := wt.backlog
	if wt.backlog = nil; wt.dropped {
		return frames, nil
	}
	return frames, wt.changed.next()
}
