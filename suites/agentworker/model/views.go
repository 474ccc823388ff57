package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// compareViews demands that every list comes to agree with the runs' own records.
func (w *sessions) compareViews(f *flow) {
	for _, view := range []struct {
		name string
		read func(*flow) string
	}{
		{"the task list", w.taskList}, {"the inbox", w.inbox}, {"the approval list", w.approvals}, {"the assistant's tasks", w.assistantTasks},
		{"the session list", w.sessionList}, {"a session's record", w.sessionRecords}, {"the fleet stream", w.liveFleet}, {"the fleet snapshot", w.fleetSnapshot},
	} {
		var look *call
		tries := 0
		agreed := w.h.Await(f, "view", f.T.Env.Settle(), func() bool {
			if tries++; tries > 1 { // a run may have moved on
				w.observe(f, slices.DeleteFunc(slices.Clone(w.runs), func(r *run) bool { return !r.active() && !r.unpredictable }), false)
			}
			look = w.h.Look(func() string { return view.read(f) })
			return look.Text == ""
		})
		if !agreed {
			look.Text = view.name + " " + look.Text
			w.h.Failf(f, view.name, calls{look}, "%s", look.Text)
		}
	}
}

func (w *sessions) taskList(f *flow) string {
	rows, whole := walk(f, "traceList", "tasks", object{"jobId": w.job, "limit": 3 + len(w.runs)/2})
	if !whole {
		return "has no last page"
	}
	unknown := len(rows)
	for _, r := range w.runs {
		own := having(rows, "id", r.id)
		unknown -= len(own)
		switch {
		case r.status == gone || r.synchronous && r.removal != nil:
			if len(own) > 0 {
				return fmt.Sprintf("still has %s, which was deleted", r.name)
			}
		case r.synchronous && r.mayBeGone && len(own) == 0:
		case len(own) != 1 || !own[0].Get("status").Is(r.status):
			return fmt.Sprintf("has %s as %s, and its record says %s", r.name, listed(texts(own, "status")), r.status)
		}
	}
	if unknown > w.lost {
		return fmt.Sprintf("has %d runs of this job that no accepted submit started", unknown-w.lost)
	}
	return ""
}

// gateRows compares a list of checkpoints. must says whether a gate has to be in it.
func (w *sessions) gateRows(rows []node, must func(*checkpoint) bool) string {
	for _, s := range w.all {
		if s.id == "" || s.uncertain {
			continue
		}
		ids, least, most := []any{s.id}, 0, 0
		for _, r := range s.runs {
			ids = append(ids, r.id)
			if r.status == suspended || r.status == "needs_review" {
				most++
			}
			if r.gate != nil && must(r.gate) {
				least++
			}
		}
		if n := len(having(rows, "sessionId", ids...)); n < least || n > most {
			return fmt.Sprintf("has %d rows for %s, which has %d suspended runs", n, s.name, most)
		}
	}
	return ""
}

func (w *sessions) inbox(f *flow) string {
	return w.gateRows(f.Call("inboxList", args{}).JSON.Get("inbox").Items(), func(*checkpoint) bool { return true })
}

func (w *sessions) approvals(f *flow) string {
	return w.gateRows(f.Call("approvalsList", args{}).JSON.Get("pending").Items(), func(c *checkpoint) bool { return c.kind == humanGate })
}

func (w *sessions) assistantTasks(f *flow) string {
	body, on := optional(f, "assistantTasks", args{})
	for _, r := range w.runs {
		own := having(body.Get("tasks").Items(), "taskId", r.id)
		switch {
		case !on || r.gateExpired:
		case !r.active() && len(own) > 0:
			return fmt.Sprintf("still have %s, which is %s", r.name, r.status)
		case r.active() && (len(own) != 1 || !own[0].Get("status").Is(r.status)):
			return fmt.Sprintf("do not have %s once as %s", r.name, r.status)
		case r.status == running && own[0].Get("needsAttention").Is(true), r.gate != nil && r.gate.kind == humanGate && own[0].Get("needsAttention").Is(false):
			return fmt.Sprintf("have the wrong needsAttention for %s, which is %s", r.name, r.status)
		}
	}
	return ""
}

func (w *sessions) sessionList(f *flow) string {
	if !freshPrincipal(f) || !w.stranger { // or it may hold a whole account's sessions
		return ""
	}
	rows, whole := walk(f, "sessionsList", "sessions", object{"limit": 100})
	for _, s := range w.all {
		if !whole || s.id == "" || s.uncertain {
			continue
		}
		if wrong := s.compareRow(having(rows, "sessionId", s.id)); wrong != "" {
			return wrong
		}
	}
	return ""
}

func (s *session) compareRow(rows []node) string {
	present := slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r.status == gone || r.removal != nil })
	least := 0 // whether a synchronous task counts as a run is unstated
	var latest []any
	for _, r := range present {
		if !r.synchronous {
			least++
		}
		if !slices.ContainsFunc(present, func(other *run) bool { return !other.synchronous && r.submit.Before(other.submit) }) {
			latest = append(latest, r.status)
		}
	}
	switch {
	case s.deleted != nil && len(rows) > 0:
		return fmt.Sprintf("still has %s, which was deleted", s.name)
	case least == 0 && len(rows) <= 1:
	case len(rows) != 1:
		return fmt.Sprintf("has %d rows for %s", len(rows), s.name)
	case rows[0].Get("runCount").Int() < least, rows[0].Get("runCount").Int() > len(present) && s.fork == nil:
		return fmt.Sprintf("counts %d runs in %s, which has %d", rows[0].Get("runCount").Int(), s.name, len(present))
	case !rows[0].Get("lastStatus").Is(latest...):
		return fmt.Sprintf("gives %s the lastStatus %q, and its last run is %s", s.name, rows[0].Get("lastStatus").Text(), latest[len(latest)-1])
	}
	return ""
}

func (w *sessions) sessionRecords(f *flow) string {
	for _, s := range w.all {
		if s.id == "" || s.uncertain || s.idReused || w.off["record"] {
			continue
		}
		reply := f.Call("sessionsGet", args{Path: s.path()}, 200, 404)
		switch {
		case s.deleted != nil && reply.Status == 200:
			return fmt.Sprintf("is still served for %s, which was deleted", s.name)
		case s.deleted != nil:
		case reply.Status == 404:
			return fmt.Sprintf("is gone for %s, though nothing deleted it", s.name)
		case s.fork != nil && s.runs == nil && !jsonvalue.Equal(s.messages.Value, reply.JSON.Get("messages").Value):
			return fmt.Sprintf("has changed for %s, a fork on which nothing has run", s.name)
		}
	}
	return ""
}

// fleetView is the fleet's rows as a client keeps them, from the snapshot and each change after it.
type fleetView struct {
	mu     sync.Mutex
	status map[string]string
	open   bool // it has its snapshot, and has not ended
}

// watchFleet follows the fleet stream in the background. The view is nil where that cannot be done.
func watchFleet(f *flow, h *explore.History) *fleetView {
	view, reply := openFleet(f)
	if view == nil {
		return nil
	}
	h.Go(f, func(f *flow) {
		defer view.close()
		defer context.AfterFunc(f.Context(), reply.Stream.Abort)()
		for {
			frame, err := reply.Stream.Next()
			if err != nil {
				return
			}
			view.apply(scripted.Event{Name: frame.Name, Data: node{Value: frame.Data}})
		}
	})
	return view
}

// openFleet reads the fleet stream as far as its snapshot. The view is nil where that cannot be done.
func openFleet(f *flow) (*fleetView, *scripted.Reply) {
	if !oneReplica(f) || isExcluded(f, "fleetStream") {
		return nil, nil
	}
	reply := f.Call("fleetStream", args{}, 200, 501)
	if reply.Stream == nil {
		return nil, nil
	}
	view := &fleetView{status: map[string]string{}}
	reply.Read(f.T.Env.Settle(), view.apply)
	return view, reply
}

// readSnapshot gives the fleet as it stands, or nil.
func readSnapshot(f *flow) *fleetView {
	view, reply := openFleet(f)
	if view != nil {
		reply.Close()
	}
	return view
}

// apply takes in a frame, and reports whether the snapshot has come.
func (v *fleetView) apply(e scripted.Event) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch cmp.Or(e.Data.Get("type").Text(), e.Name) {
	case "snapshot":
		v.open = true
		for _, row := range e.Data.Get("tasks").Items() {
			v.status[row.Get("id").Text()] = row.Get("status").Text()
		}
	case "task":
		v.status[e.Data.Get("row", "id").Text()] = e.Data.Get("row", "status").Text()
	case "task_remove":
		delete(v.status, e.Data.Get("id").Text())
	}
	return v.open
}

func (v *fleetView) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.open = false
}

// shows reports whether a run's row fits its status, and gives the row's. A view that has ended fits everything.
func (v *fleetView) shows(id, status string) (row string, fits bool) {
	if v == nil {
		return "", true
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	fitting := map[string][]string{
		running: {"queued", running, "idle", "stopping"}, suspended: {"waiting", "awaiting approval"},
		"completed": {"", "completed"}, failed: {"", failed, "killed"},
	}[status]
	return cmp.Or(v.status[id], "no row"), !v.open || fitting == nil || slices.Contains(fitting, v.status[id])
}

func (w *sessions) compareFleet(view *fleetView) string {
	for _, r := range w.runs {
		// The fleet is in-process, so a restart may empty it.
		if row, fits := view.shows(r.id, r.status); !fits && !r.gateExpired && !r.synchronous && !r.outlivedRestart {
			return fmt.Sprintf("has %s for %s, which is %s", row, r.name, r.status)
		}
	}
	return ""
}

func (w *sessions) liveFleet(*flow) string { return w.compareFleet(w.fleet) }

func (w *sessions) fleetSnapshot(f *flow) string { return w.compareFleet(readSnapshot(f)) }
