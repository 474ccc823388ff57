package mockworker

import (
	"net/http"
	"slices"
	"strconv"
)

type snapshot struct {
	Key      string      `json:"key"`
	Manifest [][2]string `json:"manifest"` // path and hash
}

type anchor struct {
	EventID string `json:"eventId"`
	EntryID string `json:"entryId"`
	Owner   string `json:"owner"`
}

func (w *Worker) pullManifest(c *call) reply {
	if !isUUIDv7(c.path("sessionId")) {
		return badSessionID()
	}
	s, refusal := w.ownSession(c, w.faults.StrangerPullsManifest)
	if s == nil {
		return refusal
	}
	policy := []object{}
	for _, p := range s.policy {
		o := object{"rules": p.stored()}
		if p.principal != "" {
			o["principal"] = p.principal
		}
		policy = append(policy, o)
	}
	count := len(s.entries)
	if w.faults.EntryCountWrong {
		count++
	}
	return ok(object{"manifest": object{
		"sessionId": s.id, "entryIds": s.entryIDs(), "entryCount": count, "leafId": nullIfEmpty(s.leaf), "policy": policy,
		"snapshots": orEmpty(slices.Clone(s.snapshots)), "anchors": orEmpty(slices.Clone(s.anchors)),
	}})
}

func (w *Worker) pullEntries(c *call) reply {
	if !isUUIDv7(c.path("sessionId")) {
		return badSessionID()
	}
	skip := 0
	if c.req.URL.Query().Has("afterSeq") {
		n, err := strconv.Atoi(c.query("afterSeq"))
		if err != nil || n < 0 && !w.faults.NegativeAfterSeqAccepted {
			return badRequest("afterSeq must be an integer, 0 or more")
		}
		if skip = max(n, 0); w.varies(variantSparseEntrySeq) {
			skip /= 2 // entries are numbered 2, 4, 6 and so on
		}
	}
	s, refusal := w.ownSession(c, w.faults.StrangerPullsEntries)
	if s == nil {
		return refusal
	}
	// Entries are only appended or swapped whole, so this slice stays good without the lock.
	id, entries := s.id, s.entries[min(skip, len(s.entries)):]
	entries = cutAt(entries, 1000, w.faults.EntriesCutAt1000)
	count := len(entries)
	if w.faults.TrailerCountsSkipped {
		count = len(s.entries)
	}
	if w.faults.TrailerCountWrong {
		count++
	}
	return reply{stream: func(rw http.ResponseWriter) {
		rw.Header().Set("Content-Type", w.mediaType("application/x-ndjson"))
		out := append(encode(object{"__sync": "begin", "sessionId": id}), '\n')
		for _, e := range entries {
			if out = append(append(out, e.json()...), '\n'); len(out) > blobChunk {
				if w.writeChunks(rw, out) != nil {
					return
				}
				out = out[:0]
			}
		}
		if !w.faults.TrailerMissing {
			out = append(append(out, encode(object{"__sync": "end", "count": count})...), '\n')
		}
		_ = w.writeChunks(rw, out) // the client left: there is nobody to tell
	}}
}

const (
	relationFresh     = "fresh"
	relationIdentical = "identical"
	relationAhead     = "fast_forward"
	relationStale     = "stale"
	relationFork      = "fork"
)

// A relation says how a pushed log stands to the stored one.
type relation struct {
	tag              string
	ancestor         string
	onlySrc, onlyDst []string
}

func classify(src, dst []string) relation {
	shared, onlySrc := partition(src, dst)
	_, onlyDst := partition(dst, src)
	r := relation{tag: relationFork, onlySrc: onlySrc, onlyDst: onlyDst}
	switch {
	case len(dst) == 0:
		r.tag = relationFresh
	case len(onlySrc) == 0 && len(onlyDst) == 0:
		r.tag = relationIdentical
	case len(onlyDst) == 0:
		r.tag = relationAhead
	case len(onlySrc) == 0:
		r.tag = relationStale
	case len(shared) > 0:
		r.ancestor = shared[len(shared)-1]
	}
	return r
}

// partition splits ids, in order, by whether others has them too.
func partition(ids, others []string) (in, out []string) {
	set := make(map[string]bool, len(others))
	for _, id := range others {
		set[id] = true
	}
	for _, id := range ids {
		if set[id] {
			in = append(in, id)
		} else {
			out = append(out, id)
		}
	}
	return in, out
}

func (r relation) losesHistory() bool { return r.tag == relationStale || r.tag == relationFork }

func (r relation) object() object {
	o := object{"relation": r.tag}
	switch r.tag {
	case relationAhead:
		o["newEntryIds"] = r.onlySrc
	case relationStale:
		o["dstAheadBy"] = r.onlyDst
	case relationFork:
		o["commonAncestor"], o["srcExclusive"], o["dstExclusive"] = nullIfEmpty(r.ancestor), r.onlySrc, r.onlyDst
	}
	return o
}

func stringsOf(value any) []string {
	list, _ := value.([]any)
	out := make([]string, len(list))
	for i, item := range list {
		out[i], _ = item.(string)
	}
	return out
}

func (w *Worker) planSync(c *call) reply {
	id, src := c.path("sessionId"), stringsOf(c.body["entryIds"])
	if !isUUIDv7(id) && !w.faults.PlanAcceptsBadID {
		return badSessionID()
	}
	if w.foreign(c) && !w.faults.StrangerPlansSync {
		return notFound("session")
	}
	r := classify(src, w.sessions[id].entryIDs())
	switch {
	case r.tag == relationIdentical && w.faults.PlanComparesOrder && !slices.Equal(src, w.sessions[id].entryIDs()):
		r = relation{tag: relationFork, onlySrc: src, onlyDst: src}
	case r.tag == relationFork && w.faults.PlanForkIs409:
		return historyConflict(r)
	case r.tag == relationFork && w.faults.PlanSwapsForkSides:
		r.onlySrc, r.onlyDst = r.onlyDst, r.onlySrc
	case r.tag == relationAhead && w.faults.PlanCallsAllEntriesNew:
		r.onlySrc = src
	case r.tag == relationStale && w.faults.PlanCallsStaleIdentical:
		r.tag = relationIdentical
	case w.sessions[id] == nil && w.faults.PlanCreatesSession:
		w.newSession(id, c.principal)
	}
	return ok(r.object())
}
