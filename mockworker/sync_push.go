package mockworker

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	maxEntryLine    = 4 << 20
	maxEntryLog     = 32 << 20
	stagingLifetime = time.Hour
)

// A staging is an import between its two phases.
type staging struct {
	sessionID, owner string
	overwrite        bool
	snapshots        []snapshot
	anchors          []anchor
	policy           []policyRecord
	expires          time.Time
	failed           bool   // it may be retried, but no longer keeps other imports out
	committed        string // the relation, once it is
	policyRefused    bool
}

func (st *staging) inFlight() bool {
	return st != nil && !st.failed && st.committed == "" && time.Now().Before(st.expires)
}

func importShape() shape {
	all := func(fields ...field) shape { return listOf(record(fields...), 0, unbounded) }
	return record(
		need("entryIds", strs()),
		need("snapshots", all(need("key", aString()), need("manifest", listOf(listOf(aString(), 2, 2), 0, unbounded)))),
		need("policy", all(may("principal", aString()), need("rules", rulesShape(strs(), need("rev", anInteger()))))),
		need("anchors", all(need("eventId", aString()), need("entryId", aString()), need("owner", nullable(aString())))),
		may("resolution", enum("overwrite-dst")),
	)
}

func (w *Worker) newStaging(c *call) (*staging, error) {
	var body struct {
		Snapshots []snapshot
		Anchors   []anchor
		Policy    []struct {
			Principal string
			Rules     object
		}
	}
	if err := json.Unmarshal(c.raw, &body); err != nil {
		return nil, err
	}
	st := &staging{
		sessionID: c.path("sessionId"), owner: c.principal, overwrite: c.sent("resolution") && !w.faults.OverwriteRefused,
		snapshots: body.Snapshots, anchors: body.Anchors, expires: time.Now().Add(w.scaled(stagingLifetime)),
	}
	for _, p := range body.Policy {
		st.policy = append(st.policy, policyRecord{principal: p.Principal, rules: rulesFrom(p.Rules)})
	}
	return st, nil
}

func historyConflict(r relation) reply {
	return conflict("conflict", "the push would lose stored history").with("relation", r.object())
}

func sessionActive(s *session) reply {
	return conflict("session_active", "the session has an active run").with("activeTaskId", s.active.id)
}

func (w *Worker) stageImport(c *call) reply {
	id := c.path("sessionId")
	if !isUUIDv7(id) {
		return w.badSyncID()
	}
	if w.foreign(c) && (w.sessions[id].active == nil || !w.faults.ImportTellsOfBusySession) {
		return notFound("session")
	}
	st, err := w.newStaging(c)
	if err != nil {
		return badRequest("body: " + err.Error())
	}
	s := w.sessions[id]
	r := classify(stringsOf(c.body["entryIds"]), s.entryIDs())
	if r.tag == relationStale && w.faults.StalePushAccepted {
		st.overwrite = true
	}
	switch {
	case s != nil && s.active != nil && !w.faults.ImportIgnoresActiveRun:
		return sessionActive(s)
	case w.leases.get(id).inFlight() && !w.faults.SecondImportAccepted:
		return conflict("import_in_flight", "another import is staged")
	case r.losesHistory() && !st.overwrite && w.faults.ConflictOmitsRelation:
		return conflict("conflict", "the push would lose stored history")
	case r.losesHistory() && !st.overwrite:
		return historyConflict(r)
	}
	if hash, missing := w.missingBlob(st); missing && !w.faults.MissingBlobAccepted && (s != nil || !w.faults.FirstPushSkipsBlobCheck) {
		return refuse(http.StatusUnprocessableEntity, "missing_blob", "push this blob first: "+hash)
	}
	if w.faults.IdenticalPushTakesLease {
		w.leases.put(id, st)
	}
	if w.faults.StagingAppliesPolicy && s != nil {
		w.replayPolicy(s, st, false)
	}
	body := object{"relation": w.importTag(r)}
	if r.tag != relationIdentical || w.faults.IdenticalGetsStagingID {
		stagingID := w.newID("stage")
		w.stagings.put(stagingID, st)
		w.leases.put(id, st)
		body["stagingId"] = stagingID
	}
	return ok(body)
}

func (w *Worker) missingBlob(st *staging) (hash string, missing bool) {
	for _, snap := range st.snapshots {
		for _, file := range snap.Manifest {
			if !w.blobs.holds(file[1]) {
				return file[1], true
			}
		}
	}
	return "", false
}

// importTag names an accepted relation. The contract has no tag for an overwrite.
func (w *Worker) importTag(r relation) string {
	switch {
	case !r.losesHistory():
		return r.tag
	case w.varies(variantOverwriteIsFresh):
		return relationFresh
	}
	return relationAhead
}

func (w *Worker) commitImport(c *call) reply {
	id := c.path("sessionId")
	if !isUUIDv7(id) {
		return w.badSyncID()
	}
	st := w.stagings.get(c.path("stagingId"))
	if st == nil || st.sessionID != id && !w.faults.StagingFitsAnySession || st.owner != c.principal && !w.faults.StrangerCommitsImport {
		return notFound("import")
	}
	var (
		entries []entry
		err     error
	)
	w.unlocked(func() { entries, err = w.readEntries(c.req.Body) })
	s := w.sessions[id]
	switch {
	case st.committed != "" && w.faults.RepostRefused:
		return notFound("import")
	case st.committed != "":
		return st.outcome()
	case time.Now().After(st.expires), s != nil && !s.openTo(st.owner):
		return notFound("import")
	}
	r := classify(idsOf(entries), s.entryIDs())
	st.failed = true
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return tooLarge("a line is at most 4 MiB, and a log at most 32 MiB")
	case err != nil:
		if s != nil && w.faults.InvalidImportWipesHistory {
			s.entries, s.leaf = nil, ""
		}
		return refuse(http.StatusUnprocessableEntity, "invalid_entries", err.Error())
	case s != nil && s.active != nil && !w.faults.ImportIgnoresActiveRun:
		return sessionActive(s)
	case r.losesHistory() && !st.overwrite && !w.faults.CommitSkipsRecheck:
		return historyConflict(r)
	case s == nil:
		s = w.newSession(id, st.owner)
	}
	w.applyImport(s, st, entries)
	st.committed, st.policyRefused = w.importTag(r), !w.replayPolicy(s, st, c.operator())
	st.snapshots, st.anchors, st.policy = nil, nil, nil
	return st.outcome()
}

func (st *staging) outcome() reply {
	if st.policyRefused {
		return loosenForbidden()
	}
	return ok(object{"relation": st.committed})
}

// applyImport swaps the history, and keeps the snapshots and anchors that still have an entry.
func (w *Worker) applyImport(s *session, st *staging, entries []entry) {
	if len(s.entries) > 0 && w.faults.LaterPushDropsSnapshots {
		st.snapshots = nil
	}
	s.entries, s.touched = entries, time.Now()
	if s.leaf == "" || !w.faults.LeafStaysBehind {
		s.leaf = entries[len(entries)-1].id
	}
	ids := idsOf(entries)
	s.snapshots = slices.DeleteFunc(s.snapshots, func(snap snapshot) bool { return !slices.Contains(ids, snap.Key) })
	s.anchors = slices.DeleteFunc(s.anchors, func(a anchor) bool { return !slices.Contains(ids, a.EntryID) })
	for _, snap := range st.snapshots {
		s.snapshots = upsert(s.snapshots, snap, func(snap snapshot) string { return snap.Key })
	}
	for _, a := range st.anchors {
		if !w.faults.AnchorsKeepOwner && (!st.overwrite || !w.faults.OverwriteKeepsAnchorOwner) {
			a.Owner = st.owner
		}
		s.anchors = upsert(s.anchors, a, func(a anchor) string { return a.EventID })
	}
}

// replayPolicy stores all of the pushed records, or none if one would loosen the rules.
func (w *Worker) replayPolicy(s *session, st *staging, operator bool) bool {
	mayLoosen := operator || w.faults.ImportLoosensPolicy || st.overwrite && w.faults.OverwriteLoosensPolicy
	for _, p := range st.policy {
		if w.loosens(s.policyFor(p.principal).rules, p.rules) && !mayLoosen {
			return false
		}
	}
	if w.faults.ImportClearsPolicy {
		s.policy = nil
	}
	if !w.faults.ImportDropsPolicy {
		for _, p := range st.policy {
			w.storePolicy(s, p.principal, p.rules)
		}
	}
	return true
}

// readEntries reads a log, checking as it goes that it is one tree with parents first.
func (w *Worker) readEntries(body io.Reader) ([]entry, error) {
	if w.faults.LinesSplitAtU2028 {
		raw, _ := io.ReadAll(io.LimitReader(body, maxEntryLog+1)) // what is missing then fails to decode
		body = bytes.NewReader(bytes.ReplaceAll(raw, []byte("\u2028"), []byte("\n")))
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEntryLine+1)
	valid := record(need("id", aString()), may("parentId", nullable(aString())), may("type", aString()))
	var entries []entry
	seen, total := map[string]bool{}, 0
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if total += len(lines.Bytes()) + 1; total > maxEntryLog {
			return nil, bufio.ErrTooLong
		}
		if w.faults.LongLineEndsLog && len(line) > 1<<20 {
			break
		}
		if len(line) == 0 {
			continue
		}
		var o object
		if err := json.Unmarshal(line, &o); err != nil {
			return nil, fmt.Errorf("entry %d is not a JSON object", len(entries)+1)
		}
		if w.faults.EntryIDOptional && o != nil && o["id"] == nil {
			o["id"] = ""
		}
		if err := valid(o); err != nil {
			return nil, fmt.Errorf("entry %d: %w", len(entries)+1, err)
		}
		e := entry{imported: bytes.Clone(line)}
		e.id, _ = o["id"].(string)
		e.parent, _ = o["parentId"].(string)
		if w.faults.EntryIDsCaseFolded {
			e.id, e.parent = strings.ToLower(e.id), strings.ToLower(e.parent)
		}
		switch root := o["parentId"] == nil; {
		case seen[e.id] && !w.faults.DuplicateEntryAccepted:
			return nil, fmt.Errorf("entry %q comes twice", e.id)
		case root && len(entries) > 0 && !w.faults.SecondRootAccepted:
			return nil, fmt.Errorf("entry %q is a second root", e.id)
		case !root && !seen[e.parent] && !w.faults.ChildBeforeParentAccepted:
			return nil, fmt.Errorf("entry %q comes before its parent", e.id)
		}
		if w.faults.ImportDropsEntryFields {
			e.imported = encode(object{"id": e.id, "parentId": o["parentId"]})
		}
		if w.faults.LargeIntegersRounded {
			e.imported = encode(o)
		}
		if w.faults.EntriesRedacted {
			e.imported = []byte(redact(string(line)))
		}
		entries, seen[e.id] = append(entries, e), true
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, errors.New("the log has no root")
	}
	return entries, nil
}
