package judge

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/traffic/har"
	"github.com/conform/conform/internal/traffic/provoke"
	"github.com/conform/conform/internal/wire/exchange"
)

// Entries overlap, and writers order them by their start or by their end. So much of a recording is put back in order
// of time before the client's rules see it.
const (
	windowSteps = 10_000
	windowBytes = 8 << 20
)

const (
	recordingID = "recording"
	maxOrigins  = 100
)

// recording is the judging of one HAR file.
type recording struct {
	*Judge
	steps   steps
	serial  int
	weight  int
	origins map[string]bool // that served an operation
	strays  map[string][]*http.Request
	// These are the client's and the server's, for a lack of headers that the recorder may have taken out.
	withheld, withheldReplies []exchange.Violation
	trusted                   bool // it kept credentials
}

// Verify judges a recording. With a target, only the entries for its host count.
func (j *Judge) Verify(ctx context.Context, entries *har.Reader, target *url.URL) error {
	r := &recording{Judge: j, origins: map[string]bool{}, strays: map[string][]*http.Request{}}
	for ctx.Err() == nil {
		entry, err := entries.Next(ctx)
		if errors.Is(err, io.EOF) {
			r.finish()
			return nil
		} else if err != nil {
			return err
		}
		if target == nil || hostOf(entry.Request.URL) == hostOf(target) {
			r.judge(entry)
		}
		for len(r.steps) > windowSteps || r.weight > windowBytes {
			r.step()
		}
	}
	return context.Cause(ctx)
}

func hostOf(u *url.URL) string {
	return strings.ToLower(strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]))
}

func (r *recording) judge(e *har.Exchange) {
	host := hostOf(e.Request.URL)
	r.trusted = r.trusted || e.Own || hasSensitiveHeader(e.Request.Header) || hasSensitiveHeader(e.Header)
	c := r.begin(Request{HTTP: e.Request, Body: e.Sent, Unread: e.SentUnread, At: e.Started})
	switch {
	case c == nil && (r.origins[host] || e.Own):
		r.unmatched(e.Request)
		return
	case c == nil: // a page also loads much that is no call of this API
		if known := r.strays[host]; len(known) < maxUnmatched && (known != nil || len(r.strays) < maxOrigins) {
			r.strays[host] = append(known, e.Request)
		}
		return
	case len(r.origins) < maxOrigins:
		r.origins[host] = true
	}
	for _, v := range c.faults {
		if !mayBeSanitized(v) || e.Own {
			r.charge(clientrules.RequestID(c.Operation.Name), v)
		} else if e.Status != 0 { // of a request that failed, a browser has only some headers
			r.withheld = addViolation(r.withheld, v)
		}
	}
	if !e.Own {
		c.withheld = &r.withheldReplies
	}
	c.novel, c.madeUp = e.Novel(), e.Own && e.Header.Get(provoke.Header) != ""
	r.later(e.Started, len(e.Sent), func() { r.Rules.Request(c.Call) })
	answer, frames, ending := r.reply(c, e)
	r.later(e.Answered, len(e.Received), func() {
		r.Rules.Answer(c.Call, answer)
		if e.Novel() {
			r.Rules.Novelty(c.Call)
		}
		for _, frame := range frames {
			r.Rules.Event(c.Call, frame)
		}
	})
	if answer.Stream {
		r.later(e.Ended, len(e.Sent), func() { r.Rules.End(c.Call, ending) })
	}
}

// sensitiveHeaders are those that Chrome leaves out of an export by default.
var sensitiveHeaders = []string{"Authorization", "Cookie", "Set-Cookie"}

func hasSensitiveHeader(header http.Header) bool {
	return slices.ContainsFunc(sensitiveHeaders, func(name string) bool { return header.Get(name) != "" })
}

// mayBeSanitized reports whether a violation is for the lack of one of the sensitive headers.
func mayBeSanitized(v exchange.Violation) bool {
	in, name, _ := strings.Cut(v.Place.Part, " ")
	sensitive := in == "cookie" || in == "header" && slices.Contains(sensitiveHeaders, http.CanonicalHeaderKey(name))
	return v.Kind == clientrules.KindCredentials || v.Kind == "required" && sensitive
}

// reply passes a recorded reply through the pipeline, and returns what the client had of it.
func (r *recording) reply(c *Call, e *har.Exchange) (answer clientrules.Answer, frames []exchange.Frame, ending clientrules.Ending) {
	answer = clientrules.Answer{Status: e.Status, Header: e.Header, At: e.Answered, Unseen: e.Unseen}
	switch {
	case e.Status == 0:
		c.Exchange.Interrupt(errors.New("no reply was recorded"))
		return answer, nil, ""
	case e.Unseen:
		c.Exchange.StandIn(e.Status, e.Header, nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.note(check.ShapeID(c.Operation.Name), c.Operation, "a reply was not judged, as the recording lacks its body, or part of it")
		return answer, nil, ""
	}
	body := io.Reader(bytes.NewReader(e.Received))
	ending = clientrules.Closed
	if e.Ending != "" && e.Ending != string(ending) {
		// The end of what was recorded is not one that the server chose.
		ending, body = clientrules.Ending(e.Ending), io.MultiReader(body, cutShort{})
	}
	response := &http.Response{StatusCode: e.Status, Header: e.Header, Body: io.NopCloser(body), ContentLength: int64(len(e.Received))}
	reply, err := r.Receive(c, response, func(error) {})
	if err != nil {
		answer.Unseen = true
		if errors.Is(err, exchange.ErrCutShort) {
			answer.Status, answer.Unseen = 0, false
		}
		return answer, nil, ""
	}
	answer.Body, answer.Stream = jsonvalue.Node{Value: reply.Body}, reply.Stream != nil
	if reply.Stream == nil {
		return answer, nil, ""
	}
	defer reply.Stream.Close()
	for {
		frame, err := reply.Stream.Next()
		r.Drain(c)
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, exchange.ErrCutShort) {
				r.Unjudged(c, err)
				answer.Unseen = true
			}
			return answer, frames, ending
		}
		if !r.Binding.Settles(frame) {
			frame.Data = nil // the rules need no more of it
		}
		frames = append(frames, frame)
	}
}

type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, exchange.ErrCutShort }

func (r *recording) finish() {
	for len(r.steps) > 0 {
		r.step()
	}
	for host, requests := range r.strays {
		for _, request := range requests {
			if r.origins[host] || len(r.origins) == 0 {
				r.unmatched(request)
			}
		}
	}
	if r.trusted {
		for _, v := range r.withheld {
			r.charge(clientrules.RequestID(v.Exchange.Operation.Name), v)
		}
		for _, v := range r.withheldReplies {
			r.charge(check.Answerable(v), v)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.trusted && len(r.withheld)+len(r.withheldReplies) > 0 {
		r.note(recordingID, nil, "no request has credentials, which browsers leave out of a recording, so those were not judged")
	}
	if len(r.origins) > 1 {
		r.note(recordingID, nil, fmt.Sprintf("calls to several hosts were judged (%s); --target chooses one", strings.Join(slices.Sorted(maps.Keys(r.origins)), ", ")))
	}
}

func (r *recording) later(at time.Time, weight int, do func()) {
	r.serial++
	r.weight += weight
	heap.Push(&r.steps, step{at, r.serial, weight, do})
}

func (r *recording) step() {
	next := heap.Pop(&r.steps).(step)
	r.weight -= next.weight
	next.do()
}

// step is something to tell the rules, when its time has come.
type step struct {
	at             time.Time
	serial, weight int
	do             func()
}

// steps is a heap with the earliest on top.
type steps []step

func (s steps) Len() int      { return len(s) }
func (s steps) Swap(a, b int) { s[a], s[b] = s[b], s[a] }
func (s *steps) Push(x any)   { *s = append(*s, x.(step)) }

func (s steps) Less(a, b int) bool {
	return s[a].at.Before(s[b].at) || s[a].at.Equal(s[b].at) && s[a].serial < s[b].serial
}

func (s *steps) Pop() any {
	last := len(*s) - 1
	top := (*s)[last]
	(*s)[last], *s = step{}, (*s)[:last]
	return top
}
