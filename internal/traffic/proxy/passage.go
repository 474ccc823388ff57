package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/traffic/har"
	"github.com/conform/conform/internal/traffic/judge"
	"github.com/conform/conform/internal/traffic/provoke"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// maxOpaque is how much is read ahead of a request's body that is not judged, to know the request if it comes again.
const maxOpaque = 1 << 20

// errBreak asks for the client's connection to be broken.
var errBreak = errors.New("the connection is to be broken")

// passage is one call on its way through the proxy.
type passage struct {
	*Proxy
	w       http.ResponseWriter
	control *http.ResponseController
	abort   context.CancelCauseFunc
	call    *judge.Call // nil where no operation fits
	// seen is the exchange as the client had it. Its bodies are kept only for a recorder.
	seen har.Exchange
	// pieces are the reply's body, of size bytes. One slice that grew would leave several times that as garbage.
	pieces [][]byte
	size   int
}

func (p *passage) run(ctx context.Context, r *http.Request) error {
	out := (&http.Request{Method: r.Method, URL: p.locate(r.URL), Header: http.Header{}, ContentLength: r.ContentLength, Trailer: r.Trailer}).WithContext(ctx)
	endToEnd(out.Header, r.Header)
	if out.Header["User-Agent"] == nil {
		out.Header["User-Agent"] = nil // keeps net/http from adding its own
	}
	p.seen = har.Exchange{Request: new(*out), Started: time.Now()}
	body, unread, err := readAhead(r)
	if err != nil {
		p.seen.Request = nil
		return errBreak // the client never finished its request
	}
	if unread != 0 {
		_ = p.control.EnableFullDuplex() // the target may answer before it has read it all
		out.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	} else if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	if p.Recorder != nil {
		p.seen.Sent, p.seen.SentUnread = body, unread
	}
	var plan provoke.Plan
	if p.call = p.Judge.Begin(judge.Request{HTTP: p.seen.Request, Body: body, Unread: unread, At: p.seen.Started}); p.call != nil {
		p.Judge.Rules.Request(p.call.Call)
		if p.Provoker != nil {
			plan = p.Provoker.Plan(p.call.Call)
			out.URL, out.Header = new(*out.URL), out.Header.Clone()
			out.URL.RawQuery = plan.Query
			out.Header.Del("Accept-Encoding") // a compressed reply cannot be cut or added to
		}
	}
	directory := p.call != nil && p.call.Operation.Name == p.Judge.Binding.Directory
	if directory {
		out.Header = out.Header.Clone()
		out.Header.Del("Accept-Encoding")
	}
	if plan.Refusal != nil {
		return p.standIn(plan.Refusal, nil)
	}
	response, err := p.forward(out)
	if err != nil {
		return p.unanswered(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	p.up.Store(true)
	if directory && p.redirect(response, "http://"+r.Host) != nil {
		return errBreak
	}
	if p.Provoker != nil && p.call != nil {
		return p.provoke(ctx, response, plan)
	}
	return p.relay(ctx, response)
}

// redirect puts the proxy in the target's place in a reply that lists URLs, or the client would go round it.
func (p *passage) redirect(response *http.Response, origin string) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, exchange.MaxBody+1))
	target := regexp.MustCompile(`"` + regexp.QuoteMeta(p.Target.Scheme+"://"+p.Target.Host) + `(["/])`)
	body = target.ReplaceAll(body, []byte(`"`+strings.ReplaceAll(origin, "$", "$$")+"$1"))
	err = errors.Join(err, response.Body.Close())
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	if len(body) > 0 {
		response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	return err
}

// forward sends the request to the target, and passes on the interim replies that come before the final one.
func (p *passage) forward(out *http.Request) (*http.Response, error) {
	var mu sync.Mutex // the transport may still report one after it has given up
	waiting := true
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		waiting = false
	}()
	trace := &httptrace.ClientTrace{Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
		mu.Lock()
		defer mu.Unlock()
		if waiting && status != http.StatusContinue { // net/http sends its own 100 as the body is read
			endToEnd(p.w.Header(), http.Header(header))
			p.w.WriteHeader(status)
			clear(p.w.Header())
		}
		return nil
	}}
	return client.Forward(p.Transport, out.WithContext(httptrace.WithClientTrace(out.Context(), trace)))
}

// readAhead reads what the judge needs of a request's body. unread is as in judge.Request.
func readAhead(r *http.Request) (body []byte, unread int64, err error) {
	limit := int64(maxOpaque)
	if contract.IsDocument(contract.MediaType(r.Header.Get("Content-Type"))) && r.ContentLength <= exchange.MaxBody {
		limit = exchange.MaxBody
	} else if r.ContentLength < 0 {
		return nil, -1, nil // it may be a stream
	}
	if r.ContentLength == 0 {
		return nil, 0, nil
	}
	if body, err = io.ReadAll(io.LimitReader(r.Body, limit+1)); int64(len(body)) > limit {
		unread = r.ContentLength
	}
	return body, unread, err
}

// answer tells the client's rules of a reply, which must come before the client can act on it.
func (p *passage) answer(a clientrules.Answer) {
	a.At = time.Now()
	p.seen.Answered = a.At
	if p.call != nil {
		p.Judge.Rules.Answer(p.call.Call, a)
	}
}

func (p *passage) unanswered(ctx context.Context, why error) error {
	if p.call != nil {
		p.call.Exchange.Interrupt(why)
	}
	p.answer(clientrules.Answer{})
	if ctx.Err() != nil {
		return errBreak
	}
	// A target that is up, and drops one connection, is shown to the client as it is.
	if p.up.Load() && !client.NeverSent(why) {
		if p.call != nil {
			p.Judge.Unjudged(p.call, why)
		}
		return errBreak
	}
	p.Judge.Unanswered(why)
	http.Error(p.w, "conform: the target did not answer", http.StatusBadGateway)
	return nil
}

// standIn sends a reply that a provocation made up, or changed. header is the server's own.
func (p *passage) standIn(reply *provoke.Reply, header http.Header) error {
	body, err := jsonvalue.Encode(reply.Body)
	if err != nil {
		return errBreak
	}
	if reply.Header != nil {
		header = reply.Header
	}
	header = header.Clone()
	header.Set("Content-Length", strconv.Itoa(len(body)))
	// The rules take the values as the client will read them.
	value, _ := jsonvalue.Decode(body)
	p.call.Exchange.StandIn(reply.Status, header, body)
	p.answer(clientrules.Answer{Status: reply.Status, Header: header, Body: jsonvalue.Node{Value: value}})
	p.provoked(reply.Kinds...)
	p.writeHead(reply.Status, header)
	return p.write(body, false)
}

func (p *passage) provoked(kinds ...provoke.Kind) {
	p.Provoker.Made(kinds...)
	for _, kind := range kinds {
		p.seen.Provoked = append(p.seen.Provoked, string(kind))
	}
	if len(kinds) > 0 && p.seen.Novel() {
		p.Judge.Rules.Novelty(p.call.Call)
	}
}

func (p *passage) writeHead(status int, header http.Header) {
	to := p.w.Header()
	to["Content-Type"], to["Date"] = nil, nil // keeps net/http from adding its own
	endToEnd(to, header)
	p.seen.Status, p.seen.Header = status, header
	p.w.WriteHeader(status)
}

func (p *passage) write(data []byte, flush bool) error {
	if p.Recorder != nil && !p.seen.Unseen && len(data) > 0 {
		p.pieces, p.size = append(p.pieces, bytes.Clone(data)), p.size+len(data)
		if p.size > exchange.MaxBody {
			p.pieces, p.seen.Unseen = nil, true
		}
	}
	if len(data) > 0 {
		if _, err := p.w.Write(data); err != nil {
			p.abort(context.Canceled)
			return errBreak
		}
	}
	if flush && p.control.Flush() != nil {
		p.abort(context.Canceled)
		return errBreak
	}
	return nil
}

// record writes the exchange, with its bodies as plain text so that they can be masked.
func (p *passage) record() {
	seen := &p.seen
	if p.Recorder == nil || seen.Request == nil {
		return
	}
	seen.Received, p.pieces = bytes.Join(p.pieces, nil), nil
	if p.size > exchange.LargeBody {
		runtime.GC() // frees the pieces and the judge's copy, before masking and quoting make theirs
	}
	if seen.Ended.IsZero() {
		seen.Ended = time.Now()
	}
	if seen.Answered.IsZero() {
		seen.Answered = seen.Ended
	}
	if seen.Request.Header.Get("Content-Encoding") != "" {
		seen.SentUnread = -1
	}
	if seen.Header.Get("Content-Encoding") != "" && len(seen.Received) > 0 {
		response := &http.Response{Header: seen.Header, Body: io.NopCloser(bytes.NewReader(seen.Received))}
		p.Judge.Env.Client.Decode(response)
		plain, err := io.ReadAll(io.LimitReader(response.Body, exchange.MaxBody+1))
		seen.Received, seen.Unseen = plain, len(plain) > exchange.MaxBody || err != nil && seen.Ending == ""
	}
	p.Recorder.Write(seen)
}
