// Package probe tries the protocols that many stateful APIs share, on whatever operations a suite binds them to.
package probe

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// StepResume is the time that a load test records from a request with Last-Event-ID to an event that was already
// written. A reader who waits for the next one to be written would time the writer.
const StepResume = "resume"

// CutWhileWritten is the situation that a load test of resumption is for.
const CutWhileWritten = "a cut while events were being written"

// quiet is how long a stream that does not end is watched for an event that must not come.
const quiet = 250 * time.Millisecond

// maxCuts bounds the reconnections of one reading, however long the stream.
const maxCuts = 12

// Resume tries that a reader who reconnects with Last-Event-ID gets exactly the later events.
type Resume struct {
	Request check.Request
	// Open, if set, gives each connection's request in place of Request with a Last-Event-ID. lastID is "" for the start.
	Open func(lastID string) (check.Request, error)
	// Read, if set, sees each frame first, and may give it the id that its data holds.
	Read func(*exchange.Frame)
	// Last recognises the event at which a reading is whole, from it and the count of events so far, itself included.
	// Without it, the stream's end does.
	Last func(frame exchange.Frame, count int) bool
	// Ignore recognises events that are not replayed.
	Ignore  func(exchange.Frame) bool
	Ends    bool // the server closes the stream after the last event
	Numeric bool // ids are whole numbers that increase
	Points  int  // the most ids to resume from, once the log is whole
	// FromNow says that a reader with no id gets only what is written after it connects, not a replay.
	FromNow bool
	// Meanwhile, if set, makes the events, while the first reader is connected.
	Meanwhile func(context.Context) error
	// Writing, if set, is asked after the first cut of a load test's iteration whether more events are still to be written.
	Writing func() (bool, error)
}

// reading is the events that one reader got, over any number of connections.
type reading struct {
	events    []exchange.Frame
	points    []point
	size      int
	whole     bool
	live      bool // its events may not be written yet
	exchange  *exchange.Exchange
	broughtBy map[int]*exchange.Exchange // the connection of each event
	// connected, if set, is told of each reply's head.
	connected func()
}

// point is an id that the server sent, with the number of events that had come by then.
type point struct {
	id     string
	events int
}

func (r *reading) lastID() string {
	if len(r.points) == 0 {
		return ""
	}
	return r.points[len(r.points)-1].id
}

// step names what the time to the first event of its next connection shows, if anything.
func (r *reading) step() string {
	switch {
	case r.live && r.exchange == nil:
		return results.StepFirstEvent
	case !r.live && r.lastID() != "":
		return StepResume
	}
	return ""
}

// Run reads the stream with cuts as it is written, and again once it is whole. It returns the events.
func (p Resume) Run(ctx context.Context, t *check.T) ([]exchange.Frame, error) {
	live, replay := &reading{live: true}, &reading{live: p.FromNow}
	readers := []*reading{live}
	if p.FromNow {
		readers = append(readers, replay)
	}
	err := whileListening(ctx, t, len(readers), p.Meanwhile, func(ctx context.Context, i int, connected func()) error {
		readers[i].connected = connected
		return p.follow(ctx, t, readers[i], i == 0)
	})
	if err == nil && !p.FromNow {
		err = p.follow(ctx, t, replay, false)
	}
	if errors.Is(err, errNoLastEvent) {
		return nil, p.blameSilence(ctx, t, live, replay)
	} else if err != nil {
		return nil, err
	}
	if len(replay.events) == 0 {
		return nil, check.Failf(replay.exchange, "expected events with ids to resume from, got none")
	}
	if err := p.ordered(replay); err != nil {
		return nil, err
	}
	if err := compare(t, live, replay.events, withCuts); err != nil {
		return nil, err
	}
	again := &reading{}
	if p.FromNow {
		again.events, again.points = replay.events[:1:1], []point{{replay.events[0].ID, 1}}
	}
	if len(again.events) < len(replay.events) {
		if err := p.follow(ctx, t, again, true); err != nil && !errors.Is(err, errNoLastEvent) {
			return nil, err
		}
	}
	if err := compare(t, again, replay.events, withCuts+", after the last event"); err != nil {
		return nil, err
	}
	for _, from := range p.choose(t, live, replay) {
		if err := p.resumeFrom(ctx, t, from, replay.events); err != nil {
			return nil, err
		}
	}
	return replay.events, nil
}

const withCuts = "over a reading with cuts"

var errNoLastEvent = errors.New("the last event did not come")

// follow reads until the reading is whole, and reconnects as a client would.
func (p Resume) follow(ctx context.Context, t *check.T, r *reading, cuts bool) error {
	deadline := time.Now().Add(t.Env.RunTime())
	cutsMade, before := 0, 0
	var replay *reading
	err := check.Await(ctx, t.Env.RunTime(), func() (bool, error) {
		for {
			var at cut
			if cuts && cutsMade < maxCuts {
				at = chooseCut(t, cutsMade)
				cutsMade++
			}
			before = len(r.events)
			wasCut, err := p.connect(ctx, t, r, at, max(time.Until(deadline), t.Env.Settle()))
			if err == nil && r.live && cutsMade == 1 && p.Writing != nil {
				err = p.noteCut(t, wasCut)
			}
			if err != nil || r.whole {
				return r.whole, err
			}
			if repeats(r.events) { // so each further resume may get no further
				return true, repeated(r)
			}
			if wasCut {
				continue
			}
			// The server ended the stream early. If a replay was whole before that, the rest is lost, not late.
			if replay != nil && replay.whole && len(r.events) == before {
				return true, compare(t, r, replay.events, withCuts)
			}
			if replay = (&reading{}); cuts && !p.FromNow && len(r.events) == before {
				_, _ = p.connect(ctx, t, replay, cut{}, t.Env.Settle()) // one that is not whole shows nothing
			}
			return false, nil
		}
	})
	switch {
	case errors.Is(err, check.ErrDeadline) && len(r.events) == before && r.lastID() != "":
		return check.Failf(r.exchange, "expected the last event, but each resume from id %q ends with nothing new", r.lastID())
	case errors.Is(err, check.ErrDeadline), errors.Is(err, exchange.ErrTimeout):
		return errNoLastEvent
	}
	return err
}

func (p Resume) noteCut(t *check.T, wasCut bool) (err error) {
	if wasCut {
		wasCut, err = p.Writing()
	}
	t.Tried(CutWhileWritten, wasCut)
	return err
}

// blameSilence tells a resumed stream that lost its last event from events that never came.
func (p Resume) blameSilence(ctx context.Context, t *check.T, live, replay *reading) error {
	if !p.FromNow {
		replay = &reading{}
		_, _ = p.connect(ctx, t, replay, cut{}, t.Env.Settle()) // one that is not whole shows nothing
	}
	if replay.whole {
		if err := compare(t, live, replay.events, withCuts); err != nil {
			return err
		}
	}
	return check.Undecidedf(live.exchange, "%v within %s (got %d); raise timeouts.run if the target is slow", errNoLastEvent, t.Env.RunTime(), len(live.events))
}

// cut is where a connection is dropped: after some events, or after some bytes, which is mostly inside a frame.
type cut struct {
	events int
	bytes  int64
}

func chooseCut(t *check.T, made int) cut {
	if made%2 == 0 {
		return cut{events: 1 + t.Choose(3)}
	}
	return cut{bytes: int64(20 + t.Choose(500))}
}

func (p Resume) request(lastID string) (check.Request, error) {
	switch {
	case p.Open != nil:
		return p.Open(lastID)
	case lastID == "":
		return p.Request, nil
	}
	return p.Request.WithHeader("Last-Event-ID", lastID), nil
}

// connect reads one connection into r.
func (p Resume) connect(ctx context.Context, t *check.T, r *reading, at cut, within time.Duration) (wasCut bool, err error) {
	request, err := p.request(r.lastID())
	if err != nil {
		return false, err
	}
	started, step := time.Now(), r.step()
	reply, err := t.Send(ctx, request.ForStream())
	if err != nil {
		return false, err
	}
	if r.exchange = reply.Exchange; r.connected != nil {
		r.connected()
	}
	if reply.Status == http.StatusNoContent && r.lastID() != "" { // the standard's way to say that nothing more will come
		r.whole = true
		return false, nil
	}
	if reply.Stream == nil || reply.Status/100 != 2 {
		return false, t.Unexpected(reply, "an event stream")
	}
	defer reply.Stream.Close()
	if at.bytes > 0 {
		reply.Stream.CutAfter(at.bytes)
	}
	reply.Stream.SetTimeout(within)
	for got := 0; ; {
		frame, err := reply.Stream.Next()
		switch _, broke := errors.AsType[*exchange.Failure](err); {
		case errors.Is(err, exchange.ErrCutShort):
			return true, t.Audit()
		case errors.Is(err, io.EOF):
			r.whole = p.Last == nil
			return false, t.Audit()
		case broke && got > 0: // a client resumes after a broken connection too
			return true, t.Audit()
		case err != nil:
			if got == 0 && errors.Is(err, exchange.ErrTimeout) && step != "" && t.Env.Persistent && within >= t.Env.Settle() {
				t.Timed(step, started)
			}
			return false, err
		}
		if r.size += frame.Size + 100; r.size > exchange.MaxBody {
			return false, check.Undecidedf(r.exchange, "the stream is over the limit of %d MiB, or has no end", exchange.MaxBody>>20)
		}
		if !p.take(r, frame) {
			continue
		}
		if got++; got == 1 && step != "" {
			t.Timed(step, started)
		}
		if r.whole || got == at.events {
			return !r.whole, t.Audit()
		}
	}
}

// take records a frame, and reports whether it is an event that a replay must hold.
func (p Resume) take(r *reading, frame exchange.Frame) bool {
	if p.Read != nil && frame.HasData {
		p.Read(&frame)
	}
	kept := frame.HasData && frame.HasID && (p.Ignore == nil || !p.Ignore(frame))
	if kept {
		if r.broughtBy == nil {
			r.broughtBy = map[int]*exchange.Exchange{}
		}
		r.broughtBy[len(r.events)] = r.exchange
		r.events = append(r.events, frame)
	}
	if frame.HasID && frame.ID != "" {
		r.points = append(r.points, point{frame.ID, len(r.events)})
	}
	r.whole = frame.HasData && p.Last != nil && p.Last(frame, len(r.events))
	return kept || r.whole
}

// choose picks the ids to resume from: those of the replay, and any that only the live reader was sent. The last is
// always among them, and so is one that came at two places in the stream, since it can be right for only one.
func (p Resume) choose(t *check.T, live, replay *reading) []point {
	var always, others []point
	first := map[string]point{}
	for _, next := range slices.Concat(live.points, replay.points) {
		earlier, known := first[next.id]
		switch {
		case !known && next.id == replay.lastID():
			first[next.id], always = next, append(always, next)
		case !known:
			first[next.id], others = next, append(others, next)
		case earlier != next && len(always) < maxCuts:
			always = append(always, earlier, next)
		}
	}
	for len(others) > max(p.Points-1, 0) {
		i := t.Choose(len(others))
		others[i], others = others[len(others)-1], others[:len(others)-1]
	}
	return append(others, always...)
}

func (p Resume) resumeFrom(ctx context.Context, t *check.T, from point, all []exchange.Frame) error {
	r := &reading{events: append([]exchange.Frame(nil), all[:from.events]...), points: []point{from}}
	atEnd, within := from.events == len(all), t.Env.Settle()
	if atEnd && !p.Ends {
		within = t.Env.Config.Timeouts.Scaled(quiet)
	}
	for more := true; more; {
		before := len(r.events)
		_, err := p.connect(ctx, t, r, cut{}, within)
		if _, noHead := errors.AsType[*exchange.Failure](err); errors.Is(err, exchange.ErrTimeout) && (atEnd || !noHead) {
			if atEnd && p.Ends && len(r.events) == len(all) {
				t.Warn(check.Failf(r.exchange, "a resume from the last id stays open, though nothing more can come"))
			}
			break
		} else if err != nil {
			return err
		}
		more = !r.whole && len(r.events) > before && !repeats(r.events)
	}
	if !p.Ends && len(r.events) > len(all) && !repeats(r.events) {
		r.events = r.events[:len(all)] // a stream that goes on may have grown since the replay
	}
	return compare(t, r, all, "on a resume from id "+from.id)
}
