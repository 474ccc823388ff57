package mockjob

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The states of an export.
const (
	queued, running, stopping, waiting = "queued", "running", "stopping", "waiting"
	done, failed, stopped              = "done", "error", "stopped"
)

type export struct {
	agent
	id, task, mode, status string
	folder                 *folder
	made                   time.Time
	revision               int
	log                    []event
	seq                    int
	kicks                  int // how often all its readers have been sent away

	token          string
	spent, verdict bool
	pauses         int

	removed, halted, mute, cancelWaits bool
}

func (e *export) ended() bool { return e.status == done || e.status == failed || e.status == stopped }

type keyed struct {
	export  *export
	refused bool
}

func (s *Server) keyOf(c *call) string {
	key := c.Request.Header.Get("Idempotency-Key") + c.body.Request
	switch {
	case key == "":
		return newID("")
	case s.on("key-cut-short"):
		return c.user + key[:8]
	case s.on("key-shared-by-tenants"):
		return key
	}
	return c.user + key
}

func (s *Server) submit(c *call) {
	f := s.folderOf(c, "stranger-submits")
	if f == nil {
		return
	}
	if c.body.Task == "" || s.on("refuses-nul") && strings.Contains(c.body.Task, "\x00") {
		c.refuse(http.StatusBadRequest, "a task is needed")
		return
	}
	key := s.keyOf(c)
	if known := s.keys[key]; known != nil && (f.holder == nil || !s.on("key-ignored-while-busy")) {
		s.askInVain(c.body.Task, f, "copy-calls-model")
		s.replay(c, known)
		return
	}
	if s.on("key-stored-late") {
		s.wait(window)
	} else if !s.claim(f) {
		s.askInVain(c.body.Task, f, "loser-calls-model")
		if s.on("key-keeps-refusal") {
			s.keys[key] = &keyed{refused: true}
		}
		c.refuse(http.StatusConflict, "the folder is busy")
		return
	}
	e := &export{id: newID("exp_"), task: c.body.Task, mode: c.body.Mode, status: queued, folder: f, made: time.Now()}
	for _, earlier := range s.exports {
		if earlier.folder == f && s.on("next-job-touches-earlier") {
			earlier.revision++
		}
	}
	f.holder, s.exports, s.keys[key] = e, append(s.exports, e), &keyed{export: e}
	s.emit(e, "status", map[string]any{"status": queued})
	go s.work(e)
	if s.on("key-lost-with-reply") {
		if s.wait(window); c.Request.Context().Err() != nil {
			delete(s.keys, key)
		}
	}
	if s.on("refused-task-stays") && strings.Contains(e.task, "\x00") {
		c.refuse(http.StatusBadRequest, "the task cannot be stored")
		return
	}
	s.receipt(c, e, http.StatusCreated)
}

// claim reports whether the folder can take another export.
func (s *Server) claim(f *folder) bool {
	switch {
	case s.on("many-at-a-time"), s.on("queues"):
	case f.holder != nil && s.on("place-expires") && time.Since(f.holder.made) > lease:
	case f.holder == nil && s.on("place-taken-late"):
		s.wait(window)
	case f.holder != nil && s.on("supersedes"):
		s.end(f.holder, stopped)
	case f.holder != nil:
		if s.on("loser-frees-place") {
			f.holder = nil
		}
		return false
	}
	return true
}

func (s *Server) replay(c *call, known *keyed) {
	switch {
	case known.refused:
		c.refuse(http.StatusConflict, "the folder is busy")
	case known.export.task != c.body.Task && !s.on("key-takes-any-body"):
		c.refuse(http.StatusUnprocessableEntity, "that key came with another body")
	case s.on("busy-keys") && !known.export.ended() && !known.export.removed:
		c.refuse(http.StatusConflict, "that key is in use")
	default:
		s.receipt(c, known.export, http.StatusOK)
	}
}

func (s *Server) receipt(c *call, e *export, status int) {
	switch {
	case s.on("location-only"):
		c.Header().Set("Location", fmt.Sprintf("/folders/%s/exports/%s", e.folder.id, e.id))
		c.WriteHeader(http.StatusAccepted)
	case s.on("streamed-start") && status == http.StatusCreated:
		s.stream(c, e, "")
	default:
		c.answer(status, s.show(e))
	}
}

// With starts-late, one export in so many stays queued for longer than the selftest's timeouts.settle.
const lateOneIn, lateStart = 16, 2 * time.Second

// work runs an export.
func (s *Server) work(e *export) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wait(window / 2)
	late := s.on("starts-late") && slices.Index(s.exports, e)%lateOneIn == 0
	if late && e.pauses == 0 {
		s.wait(lateStart)
	}
	for s.on("queues") && s.goesOn(e) && s.isBehind(e) {
		s.wait(window / 2)
	}
	// This fault shows only if the cancel finds the export in the queue, on a busy machine too.
	until := time.Now().Add(500 * time.Millisecond)
	for s.on("cancel-lost-in-queue") && e.status == queued && time.Now().Before(until) {
		s.wait(window / 2)
	}
	if e.status == stopped && s.on("cancel-lost-in-queue") {
		e.status = queued
	}
	if e.status == queued {
		s.move(e, running)
	}
	if s.model != "" {
		s.think(e)
		return
	}
	words, pace := 2, time.Millisecond
	switch e.mode {
	case "chatty":
		words, pace = 110, 5*time.Millisecond
	case "long":
		words, pace = 1<<30, 40*time.Millisecond
	}
	if late { // so that a reader who polls sees it at work
		pace = max(pace, 12*time.Millisecond)
	}
	for n := 0; n < words && s.goesOn(e); n++ {
		s.emit(e, "word", map[string]any{"delta": fmt.Sprintf("word%d ", n)})
		s.wait(pace)
	}
	switch {
	case !s.goesOn(e), e.status == stopping, e.ended() && !s.on("cancelled-job-finishes"):
	case e.mode == "failing":
		s.end(e, failed)
	case e.mode == "approval" && (e.pauses == 0 || e.pauses == 1 && s.on("pauses-twice")):
		e.pauses, e.token, e.spent = e.pauses+1, newID("tok_"), false
		if s.on("pause-frees-place") {
			e.folder.holder = nil
		}
		s.move(e, waiting)
	default:
		e.removed, e.status = false, running
		s.end(e, done)
	}
}

func (s *Server) isBehind(e *export) bool {
	return slices.ContainsFunc(s.exports[:slices.Index(s.exports, e)], func(earlier *export) bool {
		return earlier.folder == e.folder && !earlier.ended() && !earlier.removed
	})
}

func (s *Server) goesOn(e *export) bool {
	switch {
	case s.closed, e.halted:
		return false
	case e.removed:
		return s.on("removed-job-comes-back")
	}
	return !e.ended() || s.on("cancelled-job-finishes") || s.on("cancelled-job-writes-on")
}

func (s *Server) move(e *export, status string) {
	e.status = status
	e.revision++
	s.emit(e, "status", map[string]any{"status": status})
}

func (s *Server) end(e *export, status string) {
	if e.ended() {
		return
	}
	keepsPlace := status == failed && s.on("failure-keeps-place") || status == stopped && e.status == waiting && s.on("paused-cancel-keeps-place")
	e.mute = status == stopped && s.on("cancel-leaves-streams-open") || status == failed && s.on("failure-leaves-stream-open")
	e.status = status
	e.revision++
	switch {
	case status == stopped && s.on("stream-says-done"):
		s.emit(e, "status", map[string]any{"status": done})
	case status == failed && s.on("stream-silent-on-failure"):
		s.announce()
	default:
		s.emit(e, "status", map[string]any{"status": status})
	}
	for key, known := range s.keys {
		if known.export == e && status == failed && s.on("key-forgotten-on-failure") {
			delete(s.keys, key)
		}
	}
	switch {
	case keepsPlace:
	case s.on("frees-late"):
		s.after(window, func() { free(e) })
	default:
		free(e)
	}
}

func free(e *export) {
	if e.folder.holder == e {
		e.folder.holder = nil
	}
}

func (s *Server) cancel(c *call) {
	if e := s.find(c); e != nil && e.folder.owner != c.user && s.on("refused-cancel-has-effect") {
		s.end(e, stopped)
	}
	e := s.exportOf(c, "", "")
	if e != nil && e.status == waiting {
		s.after(10*window, func() { s.askInVain(e.task, e.folder, "paused-cancel-calls-model") })
	}
	switch {
	case e == nil:
		return
	case e.status == waiting && s.on("refused-cancel-waits"):
		e.cancelWaits = true
		c.refuse(http.StatusConflict, "it is not running")
		return
	case e.ended() && s.on("refuses-late-cancel"), e.status == waiting && s.on("refuses-paused-cancel"), e.status == queued && s.on("refuses-queued-cancel"):
		c.refuse(http.StatusConflict, "it is not running")
		return
	case e.ended():
		s.cancelLate(e)
	case s.on("cancel-ignored"), e.status == waiting && s.on("paused-cancel-ignored"):
	case s.on("cancels-slowly"), s.on("cancel-frees-early"):
		takes := 5 * window
		if s.on("cancel-frees-early") {
			free(e)
			takes = lease // so that a submit meets it on a busy machine too
		}
		s.move(e, stopping)
		s.after(takes, func() { s.end(e, stopped) })
	default:
		s.end(e, stopped)
	}
	for _, other := range s.exports {
		if other.folder.owner == c.user && s.on("cancel-hits-all") {
			s.end(other, stopped)
		}
	}
	c.answer(http.StatusAccepted, s.show(e))
}

func (s *Server) cancelLate(e *export) {
	switch {
	case s.on("late-cancel-flips-state"):
		e.status = stopped
	case s.on("late-cancel-touches-record"):
		e.revision++
	case s.on("late-cancel-hits-next") && e.folder.holder != nil:
		s.end(e.folder.holder, stopped)
	}
}

func (s *Server) decide(c *call) {
	e := s.exportOf(c, "stranger-answers", "")
	if e == nil {
		return
	}
	open := func(other *export) bool { return other.status == waiting && other.token == c.body.Token }
	rightToken := c.body.Token == e.token || s.on("token-unchecked") || s.on("any-open-token") && slices.ContainsFunc(s.exports, open)
	switch {
	case !rightToken:
		e.spent = e.spent || s.on("wrong-token-spends")
		c.refuse(http.StatusForbidden, "wrong token")
		return
	case e.spent && (s.on("token-never-spent") || s.on("repeats-answers") && e.verdict == c.body.OK):
	case e.spent, e.status != waiting && !s.on("late-answer-revives"):
		c.refuse(http.StatusConflict, "it is not waiting")
		return
	default:
		if s.on("token-spent-late") {
			s.wait(window)
		}
		s.resume(e, c.body.OK)
	}
	c.answer(http.StatusOK, s.show(e))
}

func (s *Server) resume(e *export, ok bool) {
	e.spent, e.verdict = true, ok
	if e.cancelWaits {
		s.end(e, stopped)
		return
	}
	if s.on("ids-restart-after-pause") {
		e.seq = 0
	}
	if s.move(e, running); ok || s.model != "" && !s.on("denial-ends-job") {
		go s.work(e)
	} else {
		s.end(e, failed)
	}
}

func (s *Server) remove(c *call) {
	if e := s.find(c); s.on("deletes-quietly") && (e == nil || e.folder.owner != c.user) {
		c.WriteHeader(http.StatusNoContent)
		return
	}
	e := s.exportOf(c, "", "stranger-removes-via-own")
	switch {
	case e == nil:
		return
	case !e.ended() && s.on("keeps-active-jobs"):
		c.refuse(http.StatusConflict, "cancel it first")
		return
	case s.on("earlier-removal-frees"):
		e.folder.holder = nil
	case !s.on("removal-keeps-place"):
		free(e)
	}
	e.removed = true
	s.announce()
	c.WriteHeader(http.StatusNoContent)
}
