package mockworker

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
)

// The kinds of trouble that a test can ask for.
const (
	cutBetween    = "cut-between-frames"
	cutInside     = "cut-inside-frame"
	dropReply     = "drop-reply"
	rateLimit     = "rate-limit"
	unavailable   = "unavailable"
	evict         = "evict"
	mismatch      = "binding-mismatch"
	staleApproval = "stale-approval"
	unknownField  = "unknown-field"
	unknownMember = "unknown-member"
)

const maxProvocations = 100 // that wait for one principal

// A provocation waits for its principal's next call that it fits.
type provocation struct {
	kind  string
	after int // the events before a cut
}

func provocationShape() shape {
	kinds := enum(cutBetween, cutInside, dropReply, rateLimit, unavailable, evict, mismatch, staleApproval, unknownField, unknownMember)
	return record(need("principal", textOf(1, unbounded)), need("kind", kinds), may("after", aNumber()))
}

func (w *Worker) provoke(c *call) reply {
	after, given := c.body["after"].(float64)
	if !given {
		after = 1
	}
	principal := c.text("principal")
	waiting := w.provocations[principal]
	switch {
	case after < 0 || after > 1<<20 || after != float64(int(after)):
		return badRequest("after must be a number of events")
	case len(waiting) == maxProvocations || waiting == nil && len(w.provocations) == maxRecords:
		return conflict("conflict", "too many provocations are waiting")
	}
	w.provocations[principal] = append(waiting, provocation{c.text("kind"), int(after)})
	return applied()
}

// takeProvocation removes the caller's first provocation of one of the kinds. The caller holds the lock.
func (w *Worker) takeProvocation(c *call, kinds ...string) (provocation, bool) {
	waiting := w.provocations[c.principal]
	i := slices.IndexFunc(waiting, func(p provocation) bool { return slices.Contains(kinds, p.kind) })
	if i < 0 {
		return provocation{}, false
	}
	taken := waiting[i]
	if w.provocations[c.principal] = slices.Delete(waiting, i, i+1); len(waiting) == 1 {
		delete(w.provocations, c.principal)
	}
	return taken, true
}

// provoked serves a call of a principal for whom provocations wait.
func (w *Worker) provoked(rt route, c *call) reply {
	var kinds []string
	switch path := c.req.URL.Path; {
	case strings.HasPrefix(path, "/control/"):
		return rt.handle(c)
	case rt.pattern == "POST /v1/tasks", rt.pattern == "POST /v1/runs":
		kinds = []string{rateLimit, unavailable, dropReply}
	case rt.pattern == "POST /v1/tasks/stream":
		kinds = []string{rateLimit, cutBetween, cutInside}
	case rt.pattern == "GET /v1/tasks":
		kinds = []string{rateLimit}
	case strings.HasSuffix(rt.pattern, "/steer"), strings.HasSuffix(rt.pattern, "/respond"):
		kinds = []string{dropReply}
	case strings.HasSuffix(rt.pattern, "/decide"):
		kinds = []string{mismatch, staleApproval}
	case strings.HasSuffix(rt.pattern, "/events"), rt.pattern == "GET /v1/tasks/{taskId}/stream":
		kinds = []string{cutBetween, cutInside, evict}
	case rt.pattern == "GET /v1/fleet/stream":
		kinds = []string{cutBetween, cutInside, unknownMember}
	case strings.HasSuffix(rt.pattern, "/stream"):
		kinds = []string{cutBetween, cutInside}
	case strings.HasSuffix(rt.pattern, "/turns"):
		kinds = []string{unknownMember}
	}
	p, _ := w.takeProvocation(c, kinds...)
	switch p.kind {
	case rateLimit:
		r := refuse(http.StatusTooManyRequests, "", "try again shortly").with("retryAfterSec", 1)
		r.header = http.Header{"Retry-After": {"1"}}
		return r
	case unavailable:
		return refuse(http.StatusServiceUnavailable, "", "try again shortly")
	case mismatch:
		return conflict("approval_binding_mismatch", "the decision is bound to another action").with("field", "boundInputHash")
	case evict:
		w.evictNext(c)
	}
	return w.spoil(c, p, rt.handle(c))
}

// evictNext evicts the next event that a reader wants, unless that is the last.
func (w *Worker) evictNext(c *call) {
	r, _ := w.ownRun(c, false)
	if r == nil {
		return
	}
	after, _ := seqHint(c.req.Header.Get("Last-Event-ID"))
	next := slices.DeleteFunc(slices.Clone(r.events), func(e event) bool { return e.seq <= after })
	if len(next) > 1 {
		r.retainedFrom = max(r.retainedFrom, next[1].seq)
	}
}

// spoil applies a provocation to a reply that accepts its call.
func (w *Worker) spoil(c *call, p provocation, r reply) reply {
	if serve := r.stream; serve != nil && p.kind != "" && p.kind != evict {
		return reply{stream: func(rw http.ResponseWriter) {
			spoiled := &spoiledStream{ResponseWriter: rw, provocation: p}
			if serve(spoiled); spoiled.cut {
				panic(http.ErrAbortHandler)
			}
		}}
	}
	switch {
	case r.body == nil || r.status/100 != 2:
		return r
	case p.kind == dropReply:
		return reply{stream: func(http.ResponseWriter) { panic(http.ErrAbortHandler) }}
	case p.kind == staleApproval: // as if someone else had been first with the same decision
		return refuse(http.StatusGone, "approval_stale", "the checkpoint has ended").with("terminal", endedByDecision)
	case p.kind == unknownMember:
		if turns, _ := r.body["turns"].([]object); len(turns) > 0 {
			blocks, _ := turns[0]["blocks"].([]object)
			turns[0]["blocks"] = append(blocks, object{"type": "mock_unknown"})
		}
	}
	if _, asked := w.takeProvocation(c, unknownField); asked {
		return r.with("mockUnknownField", true)
	}
	return r
}

// spoiledStream is told of each frame by streamFrames.
type spoiledStream struct {
	http.ResponseWriter
	provocation
	events int
	cut    bool
}

func (s *spoiledStream) Unwrap() http.ResponseWriter { return s.ResponseWriter }

// appendFrame adds what the client gets of a frame, which after a cut is nothing.
func (s *spoiledStream) appendFrame(w *Worker, out []byte, f frame) []byte {
	s.events++
	switch {
	case s.cut:
		return out
	case s.events != s.after+1:
		return w.appendFrame(out, f)
	case s.kind == unknownMember:
		return w.appendFrame(w.appendFrame(out, frame{name: "mock_unknown", data: object{"type": "mock_unknown"}}), f)
	}
	if s.cut = true; s.kind == cutBetween {
		return out
	}
	text := w.appendFrame(nil, f)
	return append(out, text[:bytes.IndexByte(text, '{')+4]...)
}
