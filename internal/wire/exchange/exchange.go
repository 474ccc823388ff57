// Package exchange is the one pipeline for a request and its reply, whoever sent it: validate, count, mask, record.
package exchange

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
)

const maxExcerpt = 2048

// Request is what the pipeline is told of a request as it is sent.
type Request struct {
	Operation *contract.Operation
	HTTP      *http.Request
	Body      []byte
	Identity  string
	Private   bool // its reply may hold other tenants' rows
	// Unlisted says whether a status that the contract does not list is legal for this request.
	Unlisted func(status int) bool
	// Waived are places in the reply, such as body.kind, whose schema does not hold for this request.
	Waived []string
	// Lazy lets the body or the frames of a success be given as a jsonvalue.Lazy, to the caller and to invariants.
	Lazy bool
	// LazyIfLarge does so for a body over LargeBody, which is then not searched for drift.
	LazyIfLarge bool
	// Varied is the one place, such as query.limit, in which the request departs from a plain one.
	Varied string
}

// Exchange is a request and the start of its reply, not yet masked.
type Exchange struct {
	Operation *contract.Operation
	Identity  string
	Private   bool
	Varied    string
	Started   time.Time

	request           *http.Request
	unlisted          func(status int) bool
	waived            []string
	lazy, lazyIfLarge bool
	log               *Log
	record            *Record // nil unless the log has a Trace

	mu                       sync.Mutex
	sent, received           excerpt
	status                   int
	replyHeader              http.Header
	written, answered, ended time.Time
	err                      error
}

// Line is the method and the path, as a failure names them.
func (e *Exchange) Line() string { return e.request.Method + " " + e.request.URL.RequestURI() }

// Status is the reply's, or 0 if none came.
func (e *Exchange) Status() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.status
}

// Err is why no whole reply came, or nil.
func (e *Exchange) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

// Ended is when the reply was whole, or was given up. It is zero until then.
func (e *Exchange) Ended() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.ended
}

// Written notes that the request has a connection, and is leaving.
func (e *Exchange) Written() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.written = time.Now()
}

// Overlap reports whether any of the requests left while another awaited its reply.
func Overlap(replies []*Reply) bool {
	spans := make([][2]time.Time, len(replies))
	for i, reply := range replies {
		e := reply.Exchange
		e.mu.Lock()
		spans[i] = [2]time.Time{e.written, e.answered}
		e.mu.Unlock()
	}
	slices.SortFunc(spans, func(a, b [2]time.Time) int { return a[0].Compare(b[0]) })
	for i := 1; i < len(spans); i++ {
		if !spans[i-1][0].IsZero() && spans[i][0].Before(spans[i-1][1]) {
			return true
		}
	}
	return false
}

// Fail ends an exchange that got no whole reply.
func (e *Exchange) Fail(err error) *Failure {
	e.end(err)
	return &Failure{Exchange: e, Err: err}
}

func (e *Exchange) end(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended.IsZero() {
		e.ended, e.err = time.Now(), err
	}
}

func (e *Exchange) recordHead(response *http.Response) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.status, e.replyHeader, e.answered = response.StatusCode, response.Header, time.Now()
}

func (e *Exchange) recordBody(data []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.received.add(data)
}

// recordWhole shares a short body with its reply.
func (e *Exchange) recordWhole(body []byte) {
	e.trace(len(body), func(r *Record) { r.Body = body })
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(body) <= maxExcerpt || e.lazy && len(body) <= unmetered {
		e.received = excerpt{data: body[:min(len(body), maxExcerpt)], cut: len(body) > maxExcerpt}
	} else {
		e.received.add(body)
	}
}

// waives reports whether the place is a waived one, or lies inside one.
func (e *Exchange) waives(place validate.Place) bool {
	return slices.ContainsFunc(e.waived, func(waived string) bool {
		rest, inside := strings.CutPrefix(place.String(), waived)
		return inside && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Failure is an exchange that did not complete.
type Failure struct {
	Exchange *Exchange
	Err      error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

type excerpt struct {
	data []byte
	cut  bool
}

func (e *excerpt) add(data []byte) {
	room := min(len(data), maxExcerpt-len(e.data))
	e.data = append(e.data, data[:room]...)
	e.cut = e.cut || room < len(data)
}

// Masked is the exchange as a report may show it.
func (e *Exchange) Masked(secrets *secret.Keeper) results.Exchange {
	e.mu.Lock()
	defer e.mu.Unlock()
	text := func(data []byte) string { return strings.ToValidUTF8(secrets.Mask(string(data)), "\uFFFD") }
	masked := results.Exchange{
		Operation: e.Operation.Name, Identity: e.Identity, Method: e.request.Method, URL: secrets.Mask(e.request.URL.String()),
		RequestHeaders: maskedHeaders(e.request.Header, secrets), RequestBody: text(e.sent.data), RequestCut: e.sent.cut,
		Status: e.status, ReplyHeaders: maskedHeaders(e.replyHeader, secrets), ReplyBody: text(e.received.data), ReplyCut: e.received.cut,
	}
	if e.Private && e.status/100 == 2 {
		masked.ReplyBody, masked.ReplyCut = "(left out: it may hold other tenants' rows)", false
	}
	if e.err != nil {
		masked.Error = secrets.Mask(e.err.Error())
	}
	return masked
}

func maskedHeaders(header http.Header, secrets *secret.Keeper) map[string]string {
	masked := make(map[string]string, len(header))
	for name, values := range header {
		value := strings.Join(values, ", ")
		name = http.CanonicalHeaderKey(name)
		masked[name] = secrets.MaskHeader(name, secrets.Mask(value))
		if secret.IsCredential(name) && (masked[name] == value || strings.HasSuffix(name, "Cookie")) {
			masked[name] = secret.Unnamed
		}
	}
	return masked
}
