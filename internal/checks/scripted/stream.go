package scripted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/exchange"
)

// openStream is a reply's stream with all that has been read of it. Between reads, frames wait in the connection.
type openStream struct {
	reply          *exchange.Reply
	opened         time.Time
	events, frames []any
	comments, size int
	ended, broke   bool
	closed         bool
	refusal        any // the error that came in place of the stream, or ended it
}

func newOpenStream(reply *exchange.Reply, refusal any) *openStream {
	return &openStream{reply: reply, refusal: refusal, opened: time.Now(), events: []any{}, frames: []any{}, ended: reply.Stream == nil}
}

func (o *openStream) close() {
	if o.closed = true; o.reply.Stream != nil {
		o.reply.Stream.Close()
	}
}

func streamVariables() []string {
	return []string{"event", "frame", "events", "frames", "comments", "ended", "broke"}
}

func (o *openStream) publish(s *state) {
	vars := s.vars
	vars["events"], vars["frames"], vars["comments"] = slices.Clip(o.events), slices.Clip(o.frames), o.comments
	vars["ended"], vars["broke"] = o.ended, o.broke
	if o.reply.Stream != nil {
		s.result = vars["events"]
	}
	if o.refusal != nil {
		s.refusal, vars["error"] = o.refusal, o.refusal
	}
}

func frameValue(frame exchange.Frame) map[string]any {
	value := map[string]any{"event": frame.Name, "id": nil, "data": frame.Data}
	if frame.HasID {
		value["id"] = frame.ID
	}
	return value
}

// reading says how far a step reads a stream.
type reading struct {
	until                  *expression.Expr
	within, watch, silence func(*check.Env) time.Duration
}

func (r *reader) reading(fields *yamlfile.Fields, judge *judge) reading {
	r.define(streamVariables()...)
	judge.until = r.with("seconds").expr(fields.Get("until"))
	return reading{
		until:  judge.until,
		within: duration(fields.Get("within"), "run"), watch: duration(fields.Get("for"), ""), silence: duration(fields.Get("silence"), ""),
	}
}

func (r reading) toEnd() bool { return r.until == nil && r.watch == nil }

func (r reading) uses(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return slices.Contains(r.until.Names, name) })
}

func late(deadline time.Duration) string {
	return fmt.Sprintf(" (after %s; raise timeouts.scale if the target is slow)", deadline)
}

func (r reading) run(s *state, o *openStream, judge *judge) error {
	env := s.t.Env
	limit := r.within(env)
	if r.watch != nil {
		limit = r.watch(env)
	}
	met, err := r.consume(s, o, time.Now().Add(limit))
	if broken := s.t.Audit(); broken != nil {
		return broken
	}
	timedOut := errors.Is(err, exchange.ErrTimeout)
	if _, failed := errors.AsType[*exchange.Failure](err); failed && judge.reads("broke") {
		o.broke, err = true, nil
	}
	switch o.publish(s); {
	case errors.Is(err, errSilence):
		return check.Failf(s.exchange(), "expected a frame or a comment at least every %s, got none for that long", r.silence(env))
	case err != nil && !timedOut:
		return err
	case o.refusal != nil && len(o.events) == 0 && s.t.BusyIn(o.reply, s.vars["sent"], o.refusal) != nil:
		return s.t.BusyIn(o.reply, s.vars["sent"], o.refusal)
	case o.refusal != nil:
		return judge.refusedInEnvelope(s)
	case met, r.watch != nil, r.until == nil && !timedOut:
		return nil
	case r.until == nil:
		return check.Failf(s.exchange(), "expected the stream to end, but it was still open with %d events%s", len(o.events), late(limit))
	case timedOut:
		return judge.unmet(s, r.until, late(limit))
	}
	return judge.unmet(s, r.until, fmt.Sprintf(" (the stream ended after %d events)", len(o.events)))
}

var errSilence = errors.New("the stream fell silent")

// consume reads until the condition is met or the stream ends. A stream that times out is closed.
func (r reading) consume(s *state, o *openStream, deadline time.Time) (met bool, err error) {
	s.vars["event"], s.vars["frame"] = nil, nil
	if r.until != nil && !r.uses("event", "frame", "seconds") && r.until.Holds(s.vars) {
		return true, nil
	}
	if o.ended {
		return false, nil
	}
	if o.closed {
		return false, check.Undecidedf(s.exchange(), "the stream was closed by an earlier step")
	}
	stream, env := o.reply.Stream, s.t.Env
	stream.SetTimeout(max(time.Until(deadline), 1))
	defer stream.SetTimeout(0)
	for {
		if r.silence != nil {
			stream.SetTimeout(max(min(r.silence(env), time.Until(deadline)), 1))
		}
		frame, err := stream.Next()
		if o.ended = errors.Is(err, io.EOF); o.ended {
			return false, nil
		} else if o.closed = err != nil; errors.Is(err, exchange.ErrTimeout) && r.silence != nil && time.Now().Before(deadline) {
			return false, errSilence
		} else if err != nil {
			return false, err
		}
		if frame.Comment {
			o.comments++
		} else if frame.HasData {
			if o.size += frame.Size + 200; o.size > exchange.MaxBody {
				return false, check.Undecidedf(s.exchange(), "the stream is over the limit of %d MiB, or has no end", exchange.MaxBody>>20)
			}
			if text, isLazy := jsonvalue.LazyText(frame.Data); isLazy {
				frame.Data, _ = jsonvalue.DecodeAt(text, 0, 0)
			}
			event := frame.Data
			if envelope := s.envelope(o.reply); envelope != nil {
				if event, o.refusal = envelope.Open(o.reply.Status, frame.Data); o.refusal != nil {
					o.ended = true
					stream.Close()
					return false, nil
				}
			}
			s.vars["event"], s.vars["frame"] = event, frameValue(frame)
			o.events, o.frames = append(o.events, event), append(o.frames, s.vars["frame"])
		}
		if r.until != nil && (frame.HasData || r.uses("comments", "seconds")) {
			s.vars["seconds"] = float64(time.Since(o.opened)) / float64(env.Stated(time.Second))
			if o.publish(s); r.until.Holds(s.vars) {
				return true, nil
			}
		}
	}
}

func (s *state) stream(name *expression.Expr) (*openStream, error) {
	value, err := name.Eval(s.vars)
	stream, isStream := value.(*openStream)
	if err == nil && !isStream {
		err = fmt.Errorf("%s is not a stream; name one with `open` on a call", name.Source)
	}
	return stream, err
}

func (r *reader) read(v yamlfile.Value, fields *yamlfile.Fields, judge *judge) step {
	name := r.expr(v)
	r.define(check.ReplyVariables()...)
	reading := r.reading(fields, judge)
	return func(_ context.Context, s *state) error {
		stream, err := s.stream(name)
		if err != nil {
			return err
		}
		s.received(stream.reply)
		stream.publish(s)
		return reading.run(s, stream, judge)
	}
}

func (r *reader) close(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	name := r.expr(v)
	return func(_ context.Context, s *state) error {
		stream, err := s.stream(name)
		if err == nil {
			stream.close()
		}
		return err
	}
}
