package mockworker

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

type session struct {
	id               string
	owner            string // empty when it has none
	serial           uint64
	created, touched time.Time

	runs   []*run
	active *run // holds the session lock

	entries   []entry
	leaf      string
	snapshots []snapshot
	anchors   []anchor
	policy    []policyRecord

	checkpoints []*checkpoint
	exemptions  []exemption

	// What only faults use.
	preemptPending, exemptForGood bool
	forkedFrom                    *session
}

// An entry is a node of the history: a message of a run, or imported JSON kept as it came.
type entry struct {
	id, parent string
	role, text string
	imported   json.RawMessage
}

func (e entry) json() json.RawMessage {
	if e.imported != nil {
		return e.imported
	}
	return encode(object{
		"id": e.id, "parentId": nullIfEmpty(e.parent), "type": "message",
		"message": object{"role": e.role, "content": e.text},
	})
}

func (w *Worker) newSession(id, owner string) *session {
	now := time.Now()
	s := &session{id: id, owner: owner, serial: w.nextSerial(), created: now, touched: now}
	s.entries = w.deletedHistory[id]
	w.addSession(s)
	return s
}

func (s *session) openTo(principal string) bool { return s.owner == "" || s.owner == principal }

func (s *session) say(role, text string) {
	e := entry{id: newUUID(), parent: s.leaf, role: role, text: text}
	s.entries, s.leaf = append(s.entries, e), e.id
}

// entryIDs lists the history, oldest first. A session that does not exist has none.
func (s *session) entryIDs() []string {
	if s == nil {
		return nil
	}
	return idsOf(s.entries)
}

func idsOf(entries []entry) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.id
	}
	return ids
}

// anchoredEntry resolves a resumeAt value, which is an entry's id or an anchor's event id.
func (s *session) anchoredEntry(name string) (id string, known bool) {
	if s == nil {
		return "", false
	}
	if i := slices.IndexFunc(s.anchors, func(a anchor) bool { return a.EventID == name }); i >= 0 {
		name = s.anchors[i].EntryID
	}
	return name, slices.Contains(s.entryIDs(), name)
}

func (w *Worker) listSessions(c *call) reply {
	owner := c.principal
	if other := c.query("owner"); other != "" && w.faults.SessionsOwnerWidens {
		owner = other
	}
	wide := w.faults.SessionsLaterPageLeaks && c.query("cursor") != ""
	return listing[session]{
		key: "sessions", rows: w.sessionsByOwner.view(owner, wide), render: w.sessionRow,
		serial: func(s *session) uint64 { return s.serial },
	}.page(w, c)
}

func (w *Worker) sessionRow(s *session) object {
	o := object{
		"sessionId": s.id, "owner": nullIfEmpty(s.owner), "runCount": len(s.runs),
		"firstActivityAt": w.iso(s.created), "lastActivityAt": w.iso(s.touched),
		"objectivePreview": nil, "lastStatus": "none",
	}
	if n := len(s.runs); n > 0 {
		o["objectivePreview"], o["lastStatus"] = w.preview(s.runs[n-1]), s.runs[n-1].status
		if w.faults.SessionPreviewUnredacted {
			o["objectivePreview"] = clip(s.runs[n-1].objective, 120)
		}
		if w.faults.SuspendedSessionSaysRunning && s.runs[n-1].status == statusSuspended {
			o["lastStatus"] = statusRunning
		}
		if w.faults.RunCountStuckAtOne {
			o["runCount"] = 1
		}
		if w.faults.LastStatusStaysRunning {
			o["lastStatus"] = statusRunning
		}
	} else if w.faults.PreviewEmptyNotNull {
		o["objectivePreview"] = ""
	}
	if w.faults.LastActivityStuck {
		o["lastActivityAt"] = o["firstActivityAt"]
	}
	if w.faults.ActivityTimeNotISO {
		o["lastActivityAt"] = strconv.FormatInt(s.touched.UnixMilli(), 10)
	}
	return w.varyFields(o)
}

func (w *Worker) getSession(c *call) reply {
	s, refusal := w.ownSession(c, w.faults.StrangerReadsSession)
	if s == nil {
		return refusal
	}
	messages := []any{}
	for _, e := range s.entries {
		if e.imported != nil {
			messages = append(messages, e.imported)
		} else {
			messages = append(messages, object{"role": e.role, "content": e.text})
		}
	}
	if w.faults.ContextKeepsLastRun {
		messages = messages[max(0, len(messages)-2):]
	}
	o := object{
		"sessionId": s.id, "owner": nullIfEmpty(s.owner), "createdAt": w.iso(s.created), "messages": messages,
		"floorEntryId": nil, "thinkingLevel": "medium", "model": nil,
	}
	if len(s.runs) > 0 {
		o["model"] = object{"provider": "mock", "modelId": defaultModel}
	}
	if w.faults.ReplyFieldWrongType {
		o["createdAt"] = s.created.UnixMilli()
	}
	return ok(w.varyFields(o, "floorEntryId", "thinkingLevel", "model"))
}

func (w *Worker) deleteSession(c *call) reply {
	id := c.path("sessionId")
	s := w.sessions[id]
	if w.foreign(c) {
		if w.faults.StrangerDeleteHasEffect && s.active == nil {
			w.purge(s)
		}
		return notFound("session")
	}
	if s != nil && s.active != nil && !s.active.terminal() {
		abortable := s.active.status == statusSuspended && w.varies(variantDeleteSuspended)
		if !abortable && !w.faults.DeleteIgnoresActiveRun {
			return conflict("conflict", "the session has an active run").with("activeTaskId", s.active.id)
		}
	}
	if st := w.leases.get(id); st != nil && st.owner == c.principal {
		st.expires = time.Time{}
	}
	if s == nil {
		return ok(object{"deleted": w.faults.DeleteAlwaysTrue})
	}
	if w.faults.DeleteRacesSubmit {
		w.shortRaceWindow()
	}
	w.purge(s)
	return ok(object{"deleted": true})
}

func (w *Worker) purge(s *session) {
	for _, r := range slices.Clone(s.runs) {
		w.fail(r, "cancelled")
		if w.faults.FleetKillsDeletedRuns {
			r.errorCode = "cancelled"
			w.publishRun(r)
		}
		if !w.faults.DeleteKeepsRuns && (r.status != statusFailed || !w.faults.DeleteKeepsFailedRuns) {
			w.dropRun(r)
		}
	}
	if w.faults.DeleteTakesMemory {
		w.account(s.owner).notes = nil
	}
	if w.faults.DeleteTakesBlobs {
		for _, snap := range s.snapshots {
			for _, file := range snap.Manifest {
				delete(w.blobs.byHash, file[1])
			}
		}
	}
	if w.faults.DeletedHistoryStays {
		w.deletedHistory[s.id] = s.entries
	}
	w.dropSession(s)
	// The eviction queue still points here, so let go of everything large.
	*s = session{id: s.id}
}

func (w *Worker) forkSession(c *call) reply {
	if !isUUIDv7(c.path("sessionId")) && !w.faults.ForkBadIDIs404 {
		return badSessionID()
	}
	s, refusal := w.ownSession(c, w.faults.StrangerForks)
	if s == nil {
		return refusal
	}
	if w.faults.ForkReturnsSource {
		return ok(object{"sessionId": s.id})
	}
	fork := w.newSession(newUUID(), c.principal)
	if w.faults.ForkHasNoOwner {
		fork.owner = ""
	}
	if w.faults.ForkInheritsLock {
		fork.active = s.active
	}
	fork.forkedFrom = s
	fork.entries, fork.leaf = slices.Clone(s.entries), s.leaf
	fork.snapshots, fork.anchors, fork.policy = slices.Clone(s.snapshots), slices.Clone(s.anchors), slices.Clone(s.policy)
	if len(fork.entries) > 100 && w.faults.ForkKeeps100Entries {
		fork.entries, fork.leaf = fork.entries[:100], fork.entries[99].id
	}
	if n := len(fork.entries); n > 1 && w.faults.ForkLosesHistory {
		fork.entries, fork.leaf = fork.entries[:n-1], fork.entries[n-2].id
	}
	if w.faults.ForkKeepsOldParents {
		for i, e := range fork.entries {
			fork.leaf = newUUID()
			fork.entries[i].id, fork.entries[i].imported = fork.leaf, bytes.Replace(e.json(), []byte(`"id":"`+e.id+`"`), []byte(`"id":"`+fork.leaf+`"`), 1)
		}
	}
	return ok(object{"sessionId": fork.id})
}

func badSessionID() reply { return badRequest("sessionId must be a UUIDv7") }
