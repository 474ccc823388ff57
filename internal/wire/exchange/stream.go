package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/wire/stream"
)

// ErrCutShort means that a stream reached the limit given to CutAfter.
var ErrCutShort = errors.New("cut on purpose")

// Frame is one event, comment or id of an event stream, or one line of NDJSON.
type Frame struct {
	Name    string
	ID      string
	HasID   bool
	LastID  string // what to resume from after this frame
	Data    any    // decoded where it is JSON
	HasData bool
	Comment bool
	Size    int
}

// Stream reads a reply frame by frame, and validates each as it arrives. One goroutine at a time may use it.
type Stream struct {
	pipeline *Pipeline
	reply    *Reply
	exchange *Exchange
	abort    func(cause error)
	body     io.Closer
	source   tap
	events   *stream.SSE
	lines    *stream.Lines
	judge    validate.Reply
	deadline *time.Timer
	frames   int
}

func (p *Pipeline) newStream(reply *Reply, body io.ReadCloser, judge validate.Reply, abort func(error)) *Stream {
	s := &Stream{pipeline: p, reply: reply, exchange: reply.Exchange, abort: abort, body: body, judge: judge}
	s.exchange.trace(0, func(r *Record) { r.Streamed = true })
	s.source = tap{source: body, exchange: reply.Exchange}
	if judge.Kind == validate.SSE {
		s.events = stream.NewSSE(&s.source, MaxFrame)
	} else {
		s.lines = stream.NewRecords(&s.source, judge.MediaType, MaxFrame)
	}
	return s
}

// CutAfter ends the stream with ErrCutShort after so many bytes, as a network would. Call it before Next.
func (s *Stream) CutAfter(bytes int64) { s.source.left, s.source.limited = bytes, true }

// SetTimeout ends the stream with ErrTimeout after d, unless it is called again first. Zero removes the limit.
func (s *Stream) SetTimeout(d time.Duration) {
	if s.deadline != nil {
		s.deadline.Stop()
	}
	if d > 0 {
		s.deadline = time.AfterFunc(d, func() { s.abort(ErrTimeout) })
	}
}

// Next returns the next frame. The error is io.EOF where the server ended the stream.
func (s *Stream) Next() (Frame, error) {
	var frame Frame
	var raw []byte
	var problems []validate.Problem
	if s.events != nil {
		event, err := s.events.Next()
		if err != nil {
			return frame, s.explain(err)
		}
		raw = event.Data
		frame = Frame{Name: event.Name, ID: event.ID, HasID: event.HasID, LastID: event.LastID, HasData: event.HasData && !event.Comment, Comment: event.Comment}
		frame.Data, problems = s.judge.Event(event)
	} else {
		var err error
		if raw, err = s.lines.Next(); err != nil {
			return frame, s.explain(err)
		}
		frame.HasData = true
		frame.Data, problems = s.judge.Line(raw)
	}
	frame.Size = len(raw)
	if frame.HasData {
		s.frames++
		s.exchange.trace(len(raw)+64, func(r *Record) { r.Events = append(r.Events, Event{frame.ID, frame.Name, string(raw), time.Now()}) })
	}
	for i := range problems {
		problems[i].Message = fmt.Sprintf("frame %d: %s", s.frames, problems[i].Message)
	}
	log := s.exchange.log
	log.Report(s.exchange.shape(problems)...)
	log.Report(s.pipeline.findLeak(s.exchange, "data", raw)...)
	if frame.HasData && len(s.pipeline.Invariants) > 0 {
		log.Report(s.pipeline.checkInvariants(s.reply, frame.Data, new(frame))...)
	}
	return frame, nil
}

func (s *Stream) explain(err error) error {
	e := s.exchange
	switch ctx := e.request.Context(); {
	case errors.Is(err, io.EOF), errors.Is(err, ErrCutShort):
		e.trace(0, func(r *Record) { r.Whole = errors.Is(err, io.EOF) })
		e.end(nil)
		return err
	case ctx.Err() != nil:
		e.end(nil)
		return context.Cause(ctx)
	case errors.Is(err, stream.ErrCut):
		// By the standard a client drops that event, so it is the checks on what arrived that notice the loss.
		problem := validate.Problem{Message: err.Error(), Place: validate.Place{Part: "frame"}, Kind: validate.KindSyntax}
		e.log.Report(Violation{Problem: problem, Exchange: e, Warning: true})
		e.end(nil)
		return io.EOF
	case errors.Is(err, ErrEncoding):
		e.log.Report(e.wrongEncoding(err))
		return e.Fail(err)
	case errors.Is(err, stream.ErrTooLarge):
		return e.Fail(fmt.Errorf("%w of %d MiB", err, MaxFrame>>20))
	}
	e.log.Breaks.Add(1)
	return e.Fail(fmt.Errorf("the stream broke: %w", err))
}

// Abort ends a Next that another goroutine is waiting in.
func (s *Stream) Abort() { s.abort(context.Canceled) }

// Close drops the connection, unless the stream has ended. It may be called again.
func (s *Stream) Close() {
	s.SetTimeout(0)
	_ = s.body.Close()
	s.abort(nil)
	s.exchange.end(nil)
}

// tap copies the start of a stream into its evidence, and applies CutAfter.
type tap struct {
	source   io.Reader
	exchange *Exchange
	left     int64
	limited  bool
}

func (t *tap) Read(data []byte) (int, error) {
	if t.limited {
		if t.left == 0 {
			return 0, ErrCutShort
		}
		data = data[:min(int64(len(data)), t.left)]
	}
	n, err := t.source.Read(data)
	t.left -= int64(n)
	t.exchange.recordBody(data[:n])
	return n, err
}
