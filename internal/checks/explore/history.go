package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
)

// History is one run of a script, with all its calls.
type History struct {
	search  *search
	world   World
	script  []Round // as it was played
	brief   bool    // waits are short, since a failure is only being looked for again
	started time.Time

	background context.Context
	workers    sync.WaitGroup

	mu      sync.Mutex
	calls   []*Call
	kind    string // of its failure
	suspect bool
}

// Play makes some steps at one instant, and has the world judge them. They are no part of the script.
func (h *History) Play(f *scripted.Flow, round Round) {
	h.play(f, round, false)
}

func (h *History) play(f *scripted.Flow, round Round, scriptedRound bool) {
	var calls []*Call
	var sends []func(*scripted.Flow)
	played := Round{Hurry: round.Hurry}
	for _, step := range round.Steps {
		call := &Call{Step: step, lane: len(calls) + 1}
		send := h.restart(call)
		if step.Op != restartOp {
			send = h.world.Prepare(call)
		}
		if send != nil {
			calls, sends, played.Steps = append(calls, call), append(sends, send), append(played.Steps, step)
		}
	}
	if len(calls) == 0 {
		return
	}
	if scriptedRound {
		h.script = append(h.script, played)
	}
	h.record(calls...)
	f.Together(len(calls), func(f *scripted.Flow, i int) {
		call := calls[i]
		call.Racing = len(calls) > 1
		if call.Delay > 0 {
			f.Must(check.Pause(f.Context(), time.Duration(call.Delay)*time.Microsecond))
		}
		call.Start = time.Now()
		defer func() { call.End = time.Now() }()
		sends[i](f)
	})
	h.search.coverage.answered(calls)
	h.world.Observe(f, round.Hurry)
}

func (h *History) restart(call *Call) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		call.Text = "the target crashes, and starts again"
		h.world.Observe(f, false)
		f.SetUp(func() { h.search.Spec.Restart(f) })
		h.search.coverage.count(&h.search.coverage.restarts)
		h.world.Restarted(f)
	}
}

func (h *History) record(calls ...*Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, calls...)
}

// Send sends a call's request, and adds the status to its text. The reply's status is 0 where the script loses it.
func (h *History) Send(f *scripted.Flow, call *Call, r check.Request) *scripted.Reply {
	r.Racing, r.Drop = call.Racing, call.Disrupt && !r.Operation.Safe()
	var reply *scripted.Reply
	err := f.Try(func() { reply = f.Send(r) })
	if errors.Is(err, client.ErrNotSent) {
		f.Undecidedf("%v", err)
	}
	f.Must(err)
	if reply.Status == 0 {
		call.Lost = true
		call.Text += ": the reply is lost"
		return reply
	}
	if f.T.Env.Busy(reply.Reply) {
		f.Must(f.T.Inconclusive(reply.Reply))
	}
	call.Text += fmt.Sprintf(": %d", reply.Status)
	return reply
}

// Look runs a read of the model's own. It is told in a story only if a failure marks it.
func (h *History) Look(read func() (text string)) *Call {
	call := &Call{Start: time.Now()}
	call.Text = read()
	call.End = time.Now()
	return call
}

// Go runs steps in the background, until they end or the history does. The channel gives the error that ended them.
func (h *History) Go(f *scripted.Flow, steps func(*scripted.Flow)) <-chan error {
	done, run := make(chan error, 1), f.Steps(steps)
	h.workers.Go(func() { done <- check.Recover(func() error { return run(h.background) }) })
	return done
}

// Failf says that the calls cannot all be true. kind names the broken rule, so that shrinking keeps to one fault.
func (h *History) Failf(f *scripted.Flow, kind string, calls []*Call, format string, args ...any) {
	h.blame(kind, calls, false)
	f.Failf(format, args...)
}

// Blame is what Failf does before it ends the history, for a model that ends it by itself.
func (h *History) Blame(kind string, calls ...*Call) { h.blame(kind, calls, false) }

// Suspectf is Failf for what a model's whim could explain. It counts only if a short script shows it every time.
func (h *History) Suspectf(f *scripted.Flow, kind string, calls []*Call, format string, args ...any) {
	h.blame(kind, calls, true)
	f.Failf(format, args...)
}

func (h *History) blame(kind string, calls []*Call, suspect bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kind, h.suspect = kind, suspect
	for _, call := range calls {
		if call == nil {
			continue
		}
		call.marked = true
		if !slices.Contains(h.calls, call) {
			h.calls = append(h.calls, call)
		}
	}
}

// What the target has shown of its speed is trusted after so many waits, and a wait may take so many times the longest.
const (
	enoughWaits = 5
	leeway      = 20
	briefWait   = 250 * time.Millisecond
)

// Await tries a condition until it holds, and reports whether it did in time. That time is at least timeouts.settle
// and at most `most`; between them it follows how long this kind of wait has taken before.
func (h *History) Await(f *scripted.Flow, kind string, most time.Duration, holds func() bool) bool {
	began := time.Now()
	met := false
	f.Within(most, func() bool {
		met = holds()
		return met || time.Since(began) > h.patience(f, kind, most)
	})
	if met {
		h.search.coverage.waited(kind, time.Since(began))
	}
	return met
}

func (h *History) patience(f *scripted.Flow, kind string, most time.Duration) time.Duration {
	longest, waits := h.search.coverage.longestWait(kind)
	switch {
	case waits < enoughWaits:
		return most
	case h.brief:
		return briefWait + 2*longest
	}
	return max(f.T.Env.Settle(), leeway*longest)
}

// story is the calls in the order in which they began.
func (h *History) story(mask func(string) string) []results.Call {
	h.mu.Lock()
	defer h.mu.Unlock()
	calls := slices.DeleteFunc(slices.Clone(h.calls), func(c *Call) bool { return c.Start.IsZero() })
	slices.SortStableFunc(calls, func(a, b *Call) int { return a.Start.Compare(b.Start) })
	since := func(at time.Time) float64 { return float64(at.Sub(h.started).Microseconds()) / 1000 }
	story := make([]results.Call, len(calls))
	for i, call := range calls {
		actor := "observer"
		if call.lane > 0 {
			actor = fmt.Sprint("actor ", call.lane)
		}
		story[i] = results.Call{Actor: actor, Text: mask(call.Text), StartMS: since(call.Start), EndMS: max(since(call.End), since(call.Start)), Marked: call.marked}
	}
	return story
}
