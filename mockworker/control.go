package mockworker

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// The control routes bring about what a client of the contract cannot. They stand where a
// real worker's operator would run SQL.

func applied() reply { return ok(object{"ok": true}) }

func (w *Worker) evictEvents(c *call) reply {
	r := w.runs[c.text("taskId")]
	if r == nil {
		return notFound("run")
	}
	before, valid := seqHint(c.body["beforeSeq"])
	if !valid {
		return badRequest("beforeSeq must be a number")
	}
	var seqs []int
	for _, e := range r.events {
		if e.seq != 0 && e.kind != eventSuggestions {
			seqs = append(seqs, e.seq)
		}
	}
	if len(seqs) < 2 {
		return conflict("conflict", "the run has too few events to evict any")
	}
	n := len(seqs) / 2
	if before > 0 {
		n, _ = slices.BinarySearch(seqs, before)
	}
	// Two must go for a resume from the first to miss anything, and the last always stays.
	r.retainedFrom = max(r.retainedFrom, seqs[min(max(n, 2), len(seqs)-1)])
	r.firstRetained = cmp.Or(r.firstRetained, r.retainedFrom)
	return applied().with("retainedFrom", r.retainedFrom)
}

// seqHint reads a number or a numeric string. No hint is 0.
func seqHint(value any) (seq int, valid bool) {
	switch v := value.(type) {
	case nil:
		return 0, true
	case float64:
		return int(min(max(v, 0), 1<<30)), true
	case string:
		n, err := strconv.Atoi(v)
		return n, err == nil || v == ""
	}
	return 0, false
}

func (w *Worker) expireApproval(c *call) reply {
	s := w.sessions[c.text("sessionId")]
	if s == nil || s.active == nil || s.active.gate == nil {
		return notFound("approval")
	}
	w.expire(s.active)
	return applied()
}

func (w *Worker) grantExemption(c *call) reply {
	s := w.sessions[c.text("sessionId")]
	if s == nil {
		return notFound("session")
	}
	if tool := c.text("toolName"); s.exemption(tool) < 0 {
		s.exemptions = append(s.exemptions, exemption{tool: tool, grantedBy: s.owner, created: time.Now()})
		if s.forkedFrom != nil && w.faults.ForkSharesGrants {
			s.forkedFrom.exemptions = append(s.forkedFrom.exemptions, s.exemptions...)
		}
	} else if w.faults.RegrantResetsTime {
		s.exemptions[s.exemption(tool)].created = time.Now()
	}
	return applied()
}

func (w *Worker) exhaustQuota(c *call) reply {
	// Past the limit, as after a last run that overshot it.
	w.account(c.text("principal")).usedMicroUSD = quotaMicroUSD + microUSDPerTurn
	if w.faults.QuotaShared {
		w.account("").usedMicroUSD = quotaMicroUSD
	}
	return applied()
}

// failBlobStore takes any id, since a push may come before its session exists.
func (w *Worker) failBlobStore(c *call) reply {
	w.failingBlobs.put(c.text("sessionId"), true)
	return applied()
}

func (w *Worker) disownSession(c *call) reply {
	s := w.sessions[c.text("sessionId")]
	if s == nil {
		return notFound("session")
	}
	w.sessionsByOwner.remove(s.owner, s.serial)
	s.owner = ""
	return applied()
}
