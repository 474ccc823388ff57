package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/wire/exchange"
)

// tee gives the judge what the target sends, and passes those bytes on when the judge asks for more. So the client
// gets each piece as soon as it has been judged, and cannot act on it before its rules know of it.
type tee struct {
	passage *passage
	source  io.Reader
	left    int64 // -1 where the length is not known, and so each piece is flushed
	held    []byte
	err     error
}

func (t *tee) Read(data []byte) (int, error) {
	if t.err != nil {
		return 0, t.err
	}
	if t.err = t.release(); t.err != nil {
		return 0, t.err
	}
	var n int
	n, t.err = t.source.Read(data)
	t.held = append(t.held, data[:n]...)
	if t.left > 0 {
		if t.left -= int64(n); t.left == 0 && t.err == nil {
			t.err = io.EOF
		}
	}
	return n, t.err
}

func (t *tee) release() error {
	err := t.passage.write(t.held, t.left < 0)
	if t.held = t.held[:0]; cap(t.held) > 4<<10 && t.left < 0 {
		t.held = nil // an idle stream holds little
	}
	return err
}

// finish passes on what the judge did not read, and reports whether the reply was whole.
func (t *tee) finish() bool {
	if t.err == nil {
		_, _ = io.Copy(io.Discard, t)
	}
	return errors.Is(t.err, io.EOF)
}

// relay passes a reply on as it is.
func (p *passage) relay(ctx context.Context, response *http.Response) error {
	p.writeHead(response.StatusCode, response.Header)
	source := &tee{passage: p, source: response.Body, left: response.ContentLength}
	var streamed bool
	if p.call != nil {
		streamed = p.judge(response, source)
	}
	whole := source.finish()
	if streamed || !whole {
		p.end(ctx, whole)
	}
	if err := source.release(); err != nil || !whole {
		_ = p.control.Flush()
		return errBreak
	}
	for name, values := range response.Trailer {
		p.w.Header()[http.TrailerPrefix+name] = values
	}
	return nil
}

// judge reads a reply through the pipeline, and reports whether it is a stream.
func (p *passage) judge(response *http.Response, source *tee) bool {
	view := *response
	view.Body = io.NopCloser(source)
	p.Judge.Env.Client.Decode(&view)
	reply, err := p.Judge.Receive(p.call, &view, p.abort)
	answer := clientrules.Answer{Status: response.StatusCode, Header: response.Header}
	if err != nil {
		if answer.Unseen = source.err == nil || errors.Is(source.err, io.EOF); !answer.Unseen {
			answer = clientrules.Answer{}
		}
		p.answer(answer)
		return false
	}
	answer.Body, answer.Stream = jsonvalue.Node{Value: reply.Body}, reply.Stream != nil
	p.answer(answer)
	if reply.Stream == nil {
		return false
	}
	for {
		frame, err := p.next(reply.Stream)
		if err != nil {
			if source.err == nil { // the rest passes unread
				answer.Unseen = true
				p.Judge.Rules.Answer(p.call.Call, answer)
			}
			return true
		}
		p.Judge.Rules.Event(p.call.Call, frame)
	}
}

func (p *passage) next(stream *exchange.Stream) (exchange.Frame, error) {
	frame, err := stream.Next()
	p.Judge.Drain(p.call)
	if err != nil && !errors.Is(err, io.EOF) {
		p.Judge.Unjudged(p.call, err)
	}
	return frame, err
}

// end notes how a reply ended for the client.
func (p *passage) end(ctx context.Context, whole bool) {
	how := clientrules.Closed
	if !whole {
		if how = clientrules.Broken; ctx.Err() != nil {
			how = clientrules.HungUp
		}
		p.seen.Ending = string(how)
	}
	p.seen.Ended = time.Now()
	if p.call != nil {
		p.Judge.Rules.End(p.call.Call, how)
	}
}
