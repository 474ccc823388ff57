package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// eventLog is what is known of a run's durable events.
type eventLog struct {
	known        []scripted.Event // from the first on
	evicted      *call
	retainedFrom int
	followers    []*follower
	reviews      calls // the plan decisions that were accepted
}

// follower is a reader that stays connected in the background, as a client's would.
type follower struct {
	call   *call
	after  string // the id that it resumed from
	done   <-chan error
	status int
	events []scripted.Event
}

// headWait is how long a new reader is given to connect. A worker may hold the head back until there is an event.
const headWait = 50 * time.Millisecond

// connectFollower reads a run's events until its end. With cutAt, its first connection is cut after so many bytes.
func connectFollower(f *flow, h *explore.History, taskID, after string, cutAt int64) *follower {
	reader, head := &follower{after: after}, make(chan struct{})
	connected := sync.OnceFunc(func() { close(head) })
	reader.done = h.Go(f, func(f *flow) {
		defer connected()
		for from := after; ; cutAt = 0 {
			reply := f.Call("runsEvents", fixture.Run{TaskID: taskID}.EventsAfter(from), 200, 404, 416)
			connected()
			if reader.status = reply.Status; reply.Stream == nil {
				return
			}
			if cutAt > 0 {
				reply.Stream.CutAfter(cutAt)
			}
			err := f.Try(func() {
				reply.Read(time.Hour, func(e scripted.Event) bool {
					reader.events = append(reader.events, fixture.Stored([]scripted.Event{e})...)
					from = cmp.Or(e.ID, from)
					return fixture.IsEnding(e)
				})
			})
			reply.Close()
			if err == nil || cutAt == 0 {
				f.Must(err)
				return
			}
		}
	})
	select {
	case <-head:
	case <-time.After(headWait):
	}
	return reader
}

func (w *sessions) follow(m *move) func(*flow) {
	r, after := m.run, ""
	if r.status == gone {
		return nil
	}
	m.Text = "follow the events of " + r.name
	if known := r.log.known; len(known) > 1 && (m.Arg%2 == 1 || r.log.evicted != nil) {
		after = pick(known[:len(known)-1], m.Arg/2).ID
		m.Text += " from id " + after
	} else if r.log.evicted != nil {
		return nil
	}
	cutAt := int64(0)
	if m.Disrupt {
		cutAt = int64(20 + m.Arg)
	}
	return func(f *flow) {
		m.follower = connectFollower(f, w.h, r.id, after, cutAt)
		m.follower.call = m.call
	}
}

// catchUp reads the events that a run at rest has written since the last known one.
func (w *sessions) catchUp(f *flow, r *run) (whole bool) {
	log := &r.log
	// From the one before the last, so that there is an event to send.
	from := max(len(log.known)-1, 0)
	after := ""
	if from > 0 {
		after = log.known[from-1].ID
	}
	reply := f.Call("runsEvents", fixture.Run{TaskID: r.id}.EventsAfter(after), 200, 404, 416)
	defer reply.Close()
	if reply.Status == 416 && log.evicted != nil || reply.Status == 404 && r.mayBeGone {
		return false
	}
	events, _ := reply.Expect(200).Read(f.T.Env.Settle(), func(e scripted.Event) bool {
		return fixture.IsEnding(e) || r.status == suspended && e.Data.Get("type").Is(suspended)
	})
	events = fixture.Stored(events)
	if wrong := fixture.Difference(events[:min(len(events), len(log.known)-from)], log.known[from:]); wrong != "" {
		w.h.Failf(f, "events", calls{log.evicted}, "a resume of %s from id %q %s", r.name, after, wrong)
	}
	log.known = append(log.known[:from], events...)
	return true
}

func (w *sessions) evict(m *move) func(*flow) {
	r := m.run
	if !r.atRest || r.status == gone || r.status == running || r.unpredictable || len(w.round) > 0 {
		return nil
	}
	m.Text = "evict early events of " + r.name
	return func(f *flow) {
		if !w.catchUp(f, r) || len(r.log.known) < 4 {
			m.Text += ": there are too few"
			return
		}
		before := pick(r.log.known[2:len(r.log.known)-1], m.Arg)
		m.Text = fmt.Sprintf("evict the events of %s before id %s", r.name, before.ID)
		r.log.evicted, r.log.followers = m.call, nil
		tryHook(f, m.call, "evict_events", object{"taskId": r.id, "beforeSeq": fixture.Seq(before)}) // auditLog objects to an id that is no number
		w.checkRetention(f, r)
	}
}

// checkRetention demands that an evicted log refuses what it has lost, and serves all from where it says.
func (w *sessions) checkRetention(f *flow, r *run) {
	log := &r.log
	last := log.known[len(log.known)-1].ID
	read := func(after string, want []scripted.Event) *scripted.Reply {
		reply := f.Call("runsEvents", fixture.Run{TaskID: r.id}.EventsAfter(after), 200, 416)
		defer reply.Close()
		if reply.Status == 200 {
			events, _ := reply.Read(f.T.Env.Settle(), func(e scripted.Event) bool { return e.ID == last })
			if wrong := fixture.Difference(fixture.Stored(events), want); wrong != "" {
				w.h.Failf(f, "eviction", calls{log.evicted}, "after an eviction, a resume of %s from id %s gets 200 and %s", r.name, after, wrong)
			}
		}
		return reply
	}
	refusal := read(log.known[0].ID, log.known[1:])
	from := refusal.JSON.Get("retainedFrom").Int()
	if from < log.retainedFrom {
		w.h.Failf(f, "eviction", calls{log.evicted}, "the events of %s were retained from %d, and now from %d", r.name, log.retainedFrom, from)
	}
	log.retainedFrom = from
	at := slices.IndexFunc(log.known, func(e scripted.Event) bool { return fixture.Seq(e) >= from })
	if refusal.Status == 200 || at < 0 {
		return
	}
	if again := read(strconv.Itoa(from-1), log.known[at:]); again.Status == 416 && again.JSON.Get("retainedFrom").Int() <= from {
		w.h.Failf(f, "eviction", calls{log.evicted}, "the events of %s are said to be retained from %d, and a resume from there gets 416", r.name, from)
	}
}

// auditLog holds the log of a run that has ended to its record, and to what each reader was sent.
func (w *sessions) auditLog(f *flow, r *run) {
	if r.synchronous || !isTerminal(r.status) || r.mayBeGone {
		return
	}
	log := &r.log
	fail := func(by *call, format string, args ...any) {
		w.h.Failf(f, "events", calls{by, r.read}, "the log of "+r.name+" "+format, args...)
	}
	if log.evicted != nil {
		if !w.catchUp(f, r) {
			return
		}
	} else {
		events := readLog(f, r.id, "", f.T.Env.Settle())
		if wrong := fixture.Difference(events[:min(len(events), len(log.known))], log.known); wrong != "" {
			fail(nil, "now %s", wrong)
		}
		log.known = events
	}
	if wrong := checkLog(log.known, r.record); wrong != "" {
		fail(nil, "%s", wrong)
	}
	if stops := countStops(log.known); len(log.reviews) > max(stops, 1) {
		w.h.Failf(f, "once", log.reviews, "%d plan decisions on %s were accepted, and it stopped for %d", len(log.reviews), r.name, stops)
	}
	for _, reader := range log.followers {
		if wrong := reader.compare(f, w.h, log.known, log.evicted != nil); wrong != "" {
			fail(reader.call, "differs from what a reader was sent, which %s", wrong)
		}
	}
}

// checkLog says what is wrong with the whole log of a run that has ended, or is "".
func checkLog(events []scripted.Event, record node) string {
	wrong := fixture.Disorder(events)
	if wrong != "" || record.Get("status").Is("needs_review") { // the contract gives that no terminal event
		return wrong
	}
	if len(events) == 0 || !fixture.IsEnding(events[len(events)-1]) {
		return "has no terminal event, though the run has ended"
	}
	last := events[len(events)-1].Data
	status, code := cmp.Or(last.Get("result", "status").Text(), failed), cmp.Or(last.Get("errorCode").Text(), last.Get("result", "errorCode").Text())
	if !record.Get("status").Is(status) || code != "" && !record.Get("errorCode").Is(code) {
		return fmt.Sprintf("ends as %s %s, and the record says %s %s", status, code, record.Get("status").Text(), record.Get("errorCode").Text())
	}
	return ""
}

// compare waits for the reader of a run that has ended, and says how it departs from the log, or is "".
func (r *follower) compare(f *flow, h *explore.History, log []scripted.Event, evicted bool) string {
	var err error
	if !h.Await(f, "reader", f.T.Env.Settle(), func() bool {
		select {
		case err = <-r.done:
			return true
		default:
			return false
		}
	}) {
		return "is still waiting for the run's end"
	}
	if err != nil && check.AsStop(err).Outcome == results.Fail {
		f.Must(err)
	}
	if r.status == 404 || r.status == 416 && !evicted {
		return fmt.Sprintf("got %d", r.status)
	}
	from := slices.IndexFunc(log, func(e scripted.Event) bool { return e.ID == r.after }) + 1
	upTo := min(from+len(r.events), len(log))
	// A stream may break, or close once its run has suspended. The client then resumes.
	if err == nil && r.status == 200 && countStops(log[:upTo]) == 0 {
		upTo = len(log)
	}
	return fixture.Difference(r.events, log[from:upTo])
}

// readLog reads the kept events of a run that has ended, after an id or, with "", from the start.
func readLog(f *flow, taskID, after string, within time.Duration) []scripted.Event {
	events, _ := f.Call("runsEvents", fixture.Run{TaskID: taskID}.EventsAfter(after)).Read(within, nil)
	return fixture.Stored(events)
}

func countStops(events []scripted.Event) int {
	return len(slices.DeleteFunc(slices.Clone(events), func(e scripted.Event) bool { return !e.Data.Get("type").Is(suspended) }))
}
