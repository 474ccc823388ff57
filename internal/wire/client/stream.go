package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/wire/stream"
)

// ErrCutShort means that a stream reached its call's ByteLimit.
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
	ctx      context.Context
	cancel   context.CancelCauseFunc
	client   *Client
	body     io.Closer
	events   *stream.SSE
	lines    *stream.Lines
	judge    validate.Reply
	exchange *Exchange
	log      *Log
	deadline *time.Timer
	frames   int
}

func newStream(ctx context.Context, cancel context.CancelCauseFunc, c *Client, call Call, body io.ReadCloser, judge validate.Reply, exchange *Exchange, log *Log) *Stream {
	s := &Stream{ctx: ctx, cancel: cancel, client: c, body: body, judge: judge, exchange: exchange, log: log}
	source := &tap{source: body, stream: s, left: call.ByteLimit, limited: call.ByteLimit > 0}
	if judge.Kind == validate.SSE {
		s.events = stream.NewSSE(source, MaxFrame)
	} else {
		s.lines = stream.NewLines(source, MaxFrame)
	}
	return s
}

// SetTimeout ends the stream with ErrTimeout after d, unless it is called again first. Zero removes the limit.
func (s *Stream) SetTimeout(d time.Duration) {
	if s.deadline != nil {
		s.deadline.Stop()
	}
	if d > 0 {
		s.deadline = time.AfterFunc(d, func() { s.cancel(ErrTimeout) })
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
	if frame.Size = len(raw); frame.HasData {
		s.frames++
	}
	for i := range problems {
		problems[i].Message = fmt.Sprintf("frame %d: %s", s.frames, problems[i].Message)
	}
	s.log.report(s.exchange, problems)
	s.client.findLeak(raw, s.exchange, s.log)
	return frame, nil
}

func (s *Stream) explain(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, ErrCutShort):
		return err
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case errors.Is(err, stream.ErrCut):
		// By the standard a client drops that event, so it is the checks on what arrived that notice the loss.
		s.log.note(Problem{Problem: validate.Problem{Message: err.Error()}, Exchange: s.exchange, Warning: true})
		return io.EOF
	case errors.Is(err, stream.ErrTooLarge):
		err = fmt.Errorf("%w of %d MiB", err, MaxFrame>>20)
	default:
		err = fmt.Errorf("the stream broke: %w", err)
	}
	s.log.fail(s.exchange, err)
	return &Failure{Exchange: s.exchange, Err: err}
}

// Close drops the connection, unless the stream has ended. It may be called again.
func (s *Stream) Close() {
	s.SetTimeout(0)
	_ = s.body.Close()
	s.cancel(nil)
}

// tap copies the start of a stream into its evidence, and applies the call's ByteLimit.
type tap struct {
	source  io.Reader
	stream  *Stream
	left    int64
	limited bool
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
	t.stream.log.add(t.stream.exchange, data[:n])
	return n, err
}
