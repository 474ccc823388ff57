package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/traffic/provoke"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/stream"
)

const (
	// beforeCut lets a client take in what it was sent. Some drop what they have not yet read when a connection breaks.
	beforeCut = 25 * time.Millisecond
	// afterUnknown lets a client hang up at an unknown event, or where one might have been, before the next one comes.
	afterUnknown = 250 * time.Millisecond
	// lookaheadTime is how long a resume is held to see whether it can be refused.
	lookaheadTime = 300 * time.Millisecond
)

// provoke judges the server's reply as it came, and gives the client what the provoker makes of it.
func (p *passage) provoke(ctx context.Context, response *http.Response, plan provoke.Plan) error {
	mediaType := contract.MediaType(response.Header.Get("Content-Type"))
	switch accepted := response.StatusCode/100 == 2; {
	case plan.DropRefusal && !accepted:
		return p.alter(ctx, response, true)
	case !accepted || response.Header.Get("Content-Encoding") != "" || response.ContentLength > exchange.MaxBody:
	case contract.IsEvents(mediaType):
		if play := p.Provoker.Play(p.call.Call, response.Header); play != nil {
			return p.play(ctx, response, play)
		}
	case contract.IsJSON(mediaType) || plan.Drop && !contract.IsLines(mediaType):
		return p.alter(ctx, response, plan.Drop)
	}
	return p.relay(ctx, response)
}

func (p *passage) alter(ctx context.Context, response *http.Response, drop bool) error {
	var text bytes.Buffer
	view := *response
	view.Body = io.NopCloser(io.TeeReader(response.Body, &text))
	reply, err := p.Judge.Receive(p.call, &view, p.abort)
	answer := clientrules.Answer{Status: response.StatusCode, Header: response.Header, Unseen: err != nil}
	switch {
	case err != nil && !errors.Is(err, exchange.ErrTooLarge):
		p.answer(clientrules.Answer{})
		return errBreak
	case drop:
		p.call.Exchange.Interrupt(errors.New("conform dropped this reply, so the client never got it"))
		p.answer(clientrules.Answer{})
		p.provoked(provoke.DropReply)
		return errBreak
	case err == nil && len(reply.Raw) > exchange.LargeBody: // it was not decoded, so nothing can be added to it
		answer.Body = jsonvalue.Node{Value: reply.Body}
	case err == nil:
		if changed := p.Provoker.Alter(p.call.Call, reply); changed != nil {
			return p.standIn(changed, response.Header)
		}
		answer.Body = jsonvalue.Node{Value: reply.Body}
	}
	p.answer(answer)
	p.call = nil // all that is left is to pass it on
	view.Body = io.NopCloser(io.MultiReader(&text, response.Body))
	return p.relay(ctx, &view)
}

// piece is a frame with the bytes that it came as, or the end of the stream with what was left over.
type piece struct {
	frame exchange.Frame
	text  []byte
	err   error
}

func (p *passage) play(ctx context.Context, response *http.Response, play *provoke.Play) error {
	lines := &lineReader{source: bufio.NewReaderSize(response.Body, 1<<10)}
	view := *response
	view.Body = io.NopCloser(lines)
	reply, err := p.Judge.Receive(p.call, &view, p.abort)
	if err != nil || reply.Stream == nil {
		return errBreak
	}
	pieces := make(chan piece)
	go p.readPieces(reply.Stream, lines, pieces)
	defer func() {
		p.abort(context.Canceled)
		for range pieces { // until the reader has stopped
		}
	}()
	var ahead []piece
	if play.Evicts {
		var events []exchange.Frame
		ahead, events = p.lookAhead(pieces)
		if refusal := play.Evict(events); refusal != nil {
			return p.standIn(refusal, nil)
		}
	}
	header := response.Header.Clone()
	header.Del("Content-Length")
	p.answer(clientrules.Answer{Status: response.StatusCode, Header: header, Stream: true})
	p.writeHead(response.StatusCode, header)
	for err = p.write(nil, true); err == nil; {
		var next piece
		if len(ahead) > 0 {
			next, ahead = ahead[0], ahead[1:]
		} else {
			next = <-pieces
		}
		if next.err != nil {
			return p.endPlay(ctx, next, lines)
		}
		step := play.Frame(next.frame, next.text)
		if step.Cut != "" {
			return p.cut(ctx, step)
		}
		p.provoked(step.Novel...)
		p.Judge.Rules.Event(p.call.Call, next.frame)
		if step.Added != nil {
			p.Judge.Rules.Event(p.call.Call, *step.Added)
		}
		if err = p.write(step.Text, true); err == nil && step.Hold {
			err = check.Pause(ctx, afterUnknown)
		}
	}
	p.end(ctx, false)
	return errBreak
}

func (p *passage) endPlay(ctx context.Context, last piece, lines *lineReader) error {
	rest := &tee{passage: p, source: lines.source, left: -1, held: last.text, err: last.err}
	if errors.Is(last.err, stream.ErrTooLarge) {
		rest.err = nil
		p.Judge.Rules.Answer(p.call.Call, clientrules.Answer{Status: p.seen.Status, Unseen: true})
	}
	whole := rest.finish()
	if p.end(ctx, whole); rest.release() != nil || !whole {
		return errBreak
	}
	return nil
}

func (p *passage) cut(ctx context.Context, step provoke.Step) error {
	if p.write(step.Text, true) == nil && check.Pause(ctx, beforeCut) == nil {
		p.provoked(step.Cut)
		p.call.Exchange.Interrupt(errors.New("conform cut this stream, so the client got only the start of it"))
	}
	p.end(ctx, false)
	return errBreak
}

func (p *passage) lookAhead(pieces <-chan piece) (ahead []piece, events []exchange.Frame) {
	deadline := time.After(lookaheadTime)
	for len(events) < provoke.Lookahead {
		select {
		case <-deadline:
			return ahead, events
		case next := <-pieces:
			if ahead = append(ahead, next); next.frame.HasData {
				events = append(events, next.frame)
			}
			if next.err != nil || next.frame.HasData && p.Judge.Binding.Settles(next.frame) {
				return ahead, events
			}
		}
	}
	return ahead, events
}

func (p *passage) readPieces(from *exchange.Stream, lines *lineReader, pieces chan<- piece) {
	defer close(pieces)
	for {
		frame, err := p.next(from)
		if err == nil && frame.Comment && lines.hasField() {
			continue // it lies inside an event, and goes with that
		}
		pieces <- piece{frame, lines.take(), err}
		if err != nil {
			return
		}
	}
}

// lineReader gives a parser no more than a line at a time, so that what it has read is exactly the frames it has given.
type lineReader struct {
	source *bufio.Reader
	read   []byte
}

func (l *lineReader) Read(data []byte) (int, error) {
	if _, err := l.source.Peek(1); err != nil {
		return 0, err
	}
	line, _ := l.source.Peek(min(l.source.Buffered(), len(data)))
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		if bytes.HasPrefix(line[end:], []byte("\r\n")) {
			end++
		}
		line = line[:end+1]
	}
	l.read = append(l.read, line...)
	return l.source.Read(data[:len(line)])
}

func (l *lineReader) take() []byte {
	text := l.read
	l.read = nil
	return text
}

// hasField reports whether what has been read holds a line that is no comment.
func (l *lineReader) hasField() bool {
	for line := range bytes.FieldsFuncSeq(bytes.TrimPrefix(l.read, []byte("\uFEFF")), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line[0] != ':' {
			return true
		}
	}
	return false
}
