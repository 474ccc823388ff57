package llm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// dialect is one provider's wire format, for one request. The methods that take a reply write its events.
type dialect interface {
	read(body node, into *Request)
	failure(status int, message string) object
	whole(r *reply) object

	begin(r *reply)
	say(r *reply, word string)
	callTool(r *reply)
	argue(r *reply, fragment string)
	finish(r *reply)
	fail(r *reply, status int, message string)
}

// reply plays steps to one request.
type reply struct {
	dialect
	w        http.ResponseWriter
	ctx      context.Context
	interval time.Duration

	cue        cue
	call       *Call
	transcript *Transcript // nil where nobody watches
	timed      *TimedWord  // the last that was said, where the marker asks for those

	id            string
	text          strings.Builder
	tool          *ToolCall
	words         int
	input, output int // tokens
	reported      int

	begun   bool
	pending []byte    // events that have not been written
	due     time.Time // of the next word
	timer   *time.Timer
}

// How a call ends.
const (
	answered = "answered"
	left     = "closed by the agent"
	dropped  = "dropped by the model"
)

func (r *reply) play(steps Script, firstToken time.Duration) {
	r.id, r.timer = rand.Text(), time.NewTimer(0)
	defer r.timer.Stop()
	if r.call.Aside {
		r.input = 0
	} else if r.transcript != nil && r.transcript.start != nil {
		select {
		case <-r.transcript.start:
		case <-r.ctx.Done():
		}
	}
	r.due = time.Now().Add(firstToken)
	outcome := ""
	for _, step := range steps {
		if outcome == "" {
			outcome = r.step(step)
		}
	}
	if outcome == "" {
		outcome = r.complete()
	}
	// This is noted before the last bytes leave, so that no job ends before its call has.
	r.transcript.update(func() {
		r.call.Ended, r.call.Outcome, r.call.Finished = time.Now(), outcome, outcome == answered
		r.call.Words, r.call.Tokens = r.words, r.reported
	})
	if outcome == answered && r.tool != nil {
		r.transcript.calledTool(r.call.Kind)
	}
	if r.flush(); outcome == dropped {
		panic(http.ErrAbortHandler)
	}
}

// step gives the call's outcome if it ends there.
func (r *reply) step(s Step) (outcome string) {
	switch {
	case s.Fail != 0:
		return r.refuse(s)
	case s.Call != "":
		return r.sendCall(s)
	case s.Break != 0:
		return r.stopShort(s.Break)
	case s.Count && !r.call.Stream:
		return r.stopShort(Stall)
	}
	r.due = r.due.Add(s.Wait)
	for word := range s.words() {
		if !r.pace(s.Framing) {
			return left
		}
		if r.timed != nil && r.call.Stream {
			word = r.nextTimed()
		}
		if r.words++; !s.Count { // which never gets to where the whole text is sent
			r.text.WriteString(word)
		}
		r.emit(s.Framing, func() { r.say(r, word) })
	}
	return ""
}

func (r *reply) sendCall(s Step) (outcome string) {
	s.Args = cmp.Or(s.Args, "{}")
	for _, fragment := range s.fragments() {
		if !r.pace(s.Framing) {
			return left
		}
		if r.tool == nil {
			r.tool = &ToolCall{ID: "call_" + r.id, Name: s.Call, Args: s.Args}
			r.emit(s.Framing, func() { r.callTool(r) })
		}
		r.emit(s.Framing, func() { r.argue(r, fragment) })
	}
	if s.Break != 0 {
		return r.stopShort(s.Break)
	}
	return ""
}

// pace waits for the next token's time, and reports whether the agent is still there. A server that has fallen behind
// sends what is due in one write.
func (r *reply) pace(framing Framing) bool {
	there := r.waitUntil(r.due)
	if framing != Burst {
		r.due = r.due.Add(r.interval)
	}
	if !r.call.Aside {
		r.output++
	}
	return there
}

// maxPending is how many bytes of events are held back at most.
const maxPending = 32 << 10

func (r *reply) waitUntil(due time.Time) bool {
	if time.Until(due) > 0 || len(r.pending) > maxPending {
		r.flush()
		r.transcript.update(func() { r.call.Words = r.words })
		r.timer.Reset(time.Until(due))
		select {
		case <-r.timer.C:
		case <-r.ctx.Done():
		}
	}
	return r.ctx.Err() == nil
}

// splitPause lets the agent read one part of an event before the next comes.
const splitPause = 4 * time.Millisecond

// emit has the dialect write events, if the reply is a stream.
func (r *reply) emit(framing Framing, write func()) {
	if !r.call.Stream {
		return
	}
	if !r.begun {
		r.begun = true
		r.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		r.w.Header().Set("Cache-Control", "no-cache")
		r.begin(r)
	}
	if write(); framing != Split {
		return
	}
	events, from := slices.Clone(r.pending), 0
	for _, cut := range cuts(events) {
		r.pending, from = append(r.pending[:0], events[from:cut]...), cut
		r.waitUntil(time.Now().Add(splitPause))
	}
	r.pending = append(r.pending[:0], events[from:]...)
}

// cuts are places in a field's name, in the JSON, in each character of several bytes, and between the last line ends.
func cuts(events []byte) []int {
	places := []int{2, len(events) / 2, len(events) - 1}
	for i, r := range string(events) {
		if size := utf8.RuneLen(r); size > 1 {
			places = append(places, i+size/2)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

func (r *reply) event(name string, data []byte) {
	if name != "" {
		r.pending = append(append(append(r.pending, "event: "...), name...), '\n')
	}
	r.pending = append(append(append(r.pending, "data: "...), data...), "\n\n"...)
}

func (r *reply) flush() {
	if len(r.pending) > 0 {
		_, _ = r.w.Write(r.pending) // the context tells when the agent has left
		_ = http.NewResponseController(r.w).Flush()
		r.pending = r.pending[:0]
	}
}

// usage notes that the tokens so far are being reported.
func (r *reply) usage() (input, output int) {
	r.reported = r.input + r.output
	return r.input, r.output
}

func (r *reply) complete() (outcome string) {
	if !r.waitUntil(r.due.Add(-r.interval)) {
		return left
	}
	if r.timed != nil && !r.call.Stream { // all its words are sent now
		r.text.Reset()
		for range r.words {
			r.text.WriteString(r.nextTimed())
		}
	}
	if r.emit(Paced, func() { r.finish(r) }); !r.call.Stream {
		r.w.Header().Set("Content-Type", "application/json")
		r.pending = encode(r.whole(r))
	}
	return answered
}

func (r *reply) refuse(s Step) (outcome string) {
	const message = "the script of this recipe fails here"
	if !r.waitUntil(r.due) {
		return left
	}
	if r.begun {
		r.fail(r, s.Fail, message)
		return "ended by an error event"
	}
	if s.RetryAfter > 0 {
		r.w.Header().Set("Retry-After", strconv.Itoa(s.RetryAfter))
	}
	writeJSON(r.w, s.Fail, r.failure(s.Fail, message))
	return fmt.Sprint("refused with ", s.Fail)
}

func (r *reply) stopShort(how Break) (outcome string) {
	if !r.waitUntil(r.due) {
		return left
	}
	if how == Stall {
		r.flush()
		<-r.ctx.Done()
		return "stalled, and " + left
	}
	if !r.call.Stream {
		r.w.Header().Set("Content-Type", "application/json")
		body := encode(r.whole(r))
		r.pending, r.reported = bytes.Clone(body[:len(body)/2]), 0
	}
	if how == Drop {
		return dropped
	}
	return "ended with no finish"
}
