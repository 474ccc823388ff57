package mockjob

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

type event struct {
	id, name string
	data     []byte
}

func (s *Server) emit(e *export, name string, data map[string]any) {
	e.seq++
	id := strconv.Itoa(e.seq)
	if s.on("opaque-ids") {
		id = newID("evt_")
	}
	data["export"] = e.id
	if s.on("ids-in-data") {
		data["seq"] = e.seq
	}
	encoded, _ := json.Marshal(data) // it holds only text and numbers
	e.log = append(e.log, event{id, name, encoded})
	for _, other := range s.exports {
		if other != e && name == "word" && other.status == running && s.on("stream-has-siblings") {
			other.seq++
			other.log = append(other.log, event{strconv.Itoa(other.seq), name, encoded})
		}
	}
	s.announce()
}

func (s *Server) events(c *call) {
	after := c.Request.Header.Get("Last-Event-ID")
	if s.on("ids-in-data") {
		after = c.Request.URL.Query().Get("since")
	}
	e := s.find(c)
	unchecked := e != nil && (after != "" && s.on("stranger-resumes") || e.removed && s.on("removed-events-stay"))
	if !unchecked {
		e = s.exportOf(c, "", "")
	}
	switch {
	case e == nil:
	case s.isHidden(e):
		s.deny(c, false)
	case e.ended() && (s.on("stream-goes-with-job") || s.on("streams-only-live")):
		c.refuse(http.StatusNotFound, "not found")
	case after != "" && s.start(e, after) < s.oldest(e):
		c.refuse(http.StatusGone, "those events are no longer kept")
	case strings.Contains(c.Request.Header.Get("Accept"), "json"):
		c.answer(http.StatusOK, []any{})
	case e.ended() && after == e.log[len(e.log)-1].id && s.on("no-content-at-end"):
		c.WriteHeader(http.StatusNoContent)
	default:
		s.stream(c, e, after)
	}
}

// oldest is the place in the log of the first event that is still kept.
func (s *Server) oldest(e *export) int {
	if s.on("evicts") && e.ended() {
		return max(len(e.log)-50, 0)
	}
	return 0
}

// start is the place in the log at which a reader goes on.
func (s *Server) start(e *export, after string) int {
	if s.on("resume-cuts-id") && len(after) > 2 {
		after = after[:2]
	}
	next := 1 + slices.IndexFunc(e.log, func(ev event) bool { return ev.id == after })
	switch {
	case next == 0:
	case s.on("resume-repeats"), s.on("repeats-last-event") && e.ended() && next == len(e.log):
		next--
	case s.on("live-resume-skips") && !e.ended():
		next++
	}
	return next
}

// stream writes an export's events until it is over, or the reader leaves.
func (s *Server) stream(c *call, e *export, after string) {
	c.Header().Set("Content-Type", "text/event-stream")
	next, boots, kicks := max(s.start(e, after), s.oldest(e)), s.boots, e.kicks
	hangs := s.on("resume-at-end-hangs") && e.ended() && next == len(e.log)
	text, opened := s.preamble(e, after), time.Now()
	for sent, replayed := 0, false; ; replayed = true {
		upTo := len(e.log)
		if replayed && e.ended() && s.on("stream-ends-early") {
			upTo--
		}
		if s.on("idle-reader-forgotten") && replayed && time.Since(opened) > lease {
			upTo, hangs = next, true
		}
		tired := false
		for ; next < upTo && !tired; next++ {
			if !s.on("resume-compares-text") || e.log[next].id > after {
				text += s.frame(e.log[next])
			}
			sent++
			tired = sent == 7 && s.on("closes-streams") || sent == 112 && s.on("closes-streams-late")
		}
		over := s.isOver(e) && !hangs || tired || s.closed || e.kicks != kicks
		changed := s.changed
		if s.boots != boots {
			panic(http.ErrAbortHandler)
		}
		if !s.write(c, text, over, changed) {
			s.readerLeft(c, e)
			return
		}
		if text = ""; !replayed && s.on("gap-after-replay") {
			next = max(next, len(e.log))
		}
	}
}

func (s *Server) isOver(e *export) bool {
	if e.removed && !e.ended() {
		return !s.on("removal-leaves-stream-open") || e.halted
	}
	return e.ended() && !e.mute && !s.on("streams-never-end") || e.removed
}

// write sends text without the lock, and waits for a change. It reports whether the stream goes on.
func (s *Server) write(c *call, text string, over bool, changed <-chan struct{}) bool {
	s.mu.Unlock()
	defer s.mu.Lock()
	_, _ = fmt.Fprint(c, text)
	if http.NewResponseController(c.ResponseWriter).Flush() != nil || over {
		return false
	}
	select {
	case <-changed:
		return true
	case <-c.Request.Context().Done():
		return false
	}
}

func (s *Server) preamble(e *export, after string) (text string) {
	if s.on("pings") {
		text = "retry: 500\n\n: hello\n\nevent: hello\ndata: {}\n\n" + s.frame(event{e.log[0].id, "ping", []byte("{}")})
	}
	for _, earlier := range s.exports[:max(slices.Index(s.exports, e), 0)] {
		if earlier.folder == e.folder && after == "" && s.on("stream-has-earlier-job") {
			text += s.frame(event{earlier.id, "word", earlier.log[0].data})
		}
	}
	return text
}

func (s *Server) frame(ev event) string {
	if s.on("ids-in-data") {
		return fmt.Sprintf("data: %s\n\n", ev.data)
	}
	return fmt.Sprintf("id: %s\nevent: %s\ndata: %s\n\n", ev.id, ev.name, ev.data)
}

func (s *Server) readerLeft(c *call, e *export) {
	switch {
	case c.Request.Context().Err() == nil:
	case s.on("leaver-cancels-job"):
		s.end(e, stopped)
	case s.on("leaver-ends-all-streams"):
		e.kicks++
		s.announce()
	}
}
