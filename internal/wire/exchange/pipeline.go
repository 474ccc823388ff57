package exchange

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/secret"
)

// The most that is read of one body, and of one frame of a stream.
const (
	MaxBody  = 64 << 20
	MaxFrame = 16 << 20
)

// LargeBody is the size from which a decoded body takes over 100 MiB.
const LargeBody = 12 << 20

var (
	// ErrTimeout marks a deadline that passed with no answer.
	ErrTimeout = errors.New("timed out")
	// ErrEncoding marks a body that came whole, and is not encoded as its head says.
	ErrEncoding = errors.New("header Content-Encoding is wrong")
	// ErrTooLarge marks a body that was not read to its end.
	ErrTooLarge = fmt.Errorf("the body is over the limit of %d MiB, or has no end", MaxBody>>20)
)

// Options configure a Pipeline.
type Options struct {
	Contract   *contract.Contract
	Validator  *validate.Validator
	Secrets    *secret.Keeper
	Invariants []Invariant
	// FindLeaks makes a bearer token in any reply a violation.
	FindLeaks bool
	// Intake, if set, caps the bytes of the bodies in hand.
	Intake *Intake
}

// Pipeline judges and counts the exchanges with one target. It is safe for concurrent use.
type Pipeline struct {
	Options
	seen            map[*contract.Response]*atomic.Int64
	replies, failed atomic.Int64
	serverErrors    sync.Map // the first exchange of each operation that got one
}

// New returns a pipeline that has seen nothing.
func New(options Options) *Pipeline {
	p := &Pipeline{Options: options, seen: map[*contract.Response]*atomic.Int64{}}
	for _, op := range options.Contract.Operations {
		for _, response := range op.Responses {
			p.seen[response] = new(atomic.Int64)
		}
	}
	return p
}

// Seen is the number of replies that matched a documented status.
func (p *Pipeline) Seen(response *contract.Response) int {
	if response == nil {
		return 0
	}
	return int(p.seen[response].Load())
}

// IsServerError leaves out 501 and 503, with which a target says that a surface is off, or that it is busy.
func IsServerError(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented && status != http.StatusServiceUnavailable
}

// count leaves out the refusals, 501 and 503 among them, which checks ask for and judge by themselves.
func (p *Pipeline) count(status int) {
	if status < http.StatusBadRequest || IsServerError(status) {
		p.replies.Add(1)
	}
	if IsServerError(status) {
		p.failed.Add(1)
	}
}

// Served counts the replies that were no refusal, and the server errors among them.
func (p *Pipeline) Served() (replies, serverErrors int64) { return p.replies.Load(), p.failed.Load() }

// ServerError is the first exchange in which the operation answered with one, or nil.
func (p *Pipeline) ServerError(op *contract.Operation) *Exchange {
	stored, _ := p.serverErrors.Load(op)
	e, _ := stored.(*Exchange)
	return e
}

// Reply is what came back. Where it has a Stream, the caller closes it.
type Reply struct {
	Status     int
	Header     http.Header
	Body       any // the decoded JSON, or nil
	Raw        []byte
	Documented bool
	Stream     *Stream
	Exchange   *Exchange
	// Violations are all that the head and the body get wrong. The caller reports them to the log, unless it sets
	// the reply aside. Those of a stream's frames go straight there.
	Violations []Violation
	// FromGateway marks a 413, 429, 502, 503 or 504 that is not in the contract's form, as something on the path sends.
	FromGateway bool
}

// Begin records a request that is about to be sent.
func (p *Pipeline) Begin(log *Log, r Request) *Exchange {
	e := &Exchange{
		Operation: r.Operation, Identity: r.Identity, Private: r.Private, Varied: r.Varied, Started: time.Now(),
		request: r.HTTP, unlisted: r.Unlisted, waived: r.Waived, lazy: r.Lazy, lazyIfLarge: r.LazyIfLarge, log: log,
	}
	e.sent.add(r.Body)
	log.add(e, r.Body)
	return e
}

// Receive judges a response, and closes its body unless it is a stream. abort ends the request's context. An error
// is why the body could not be read, which the caller gives to Fail.
func (p *Pipeline) Receive(e *Exchange, response *http.Response, abort func(cause error)) (*Reply, error) {
	reply := &Reply{Status: response.StatusCode, Header: response.Header, Exchange: e}
	e.recordHead(response)
	p.count(reply.Status)
	judge, problems := p.Validator.Head(e.Operation, reply.Status, reply.Header)
	if e.lazy && reply.Status/100 == 2 {
		judge = judge.Lazily()
	}
	reply.Documented = judge.Response != nil
	if !reply.Documented && (e.unlisted == nil || !e.unlisted(reply.Status)) {
		problems = append(problems, undocumented(e.Operation, reply.Status))
	}
	reply.Violations = e.shape(problems)
	if p.FindLeaks {
		for name, values := range reply.Header {
			reply.Violations = append(reply.Violations, p.findLeak(e, "header "+name, []byte(strings.Join(values, " ")))...)
		}
	}
	if judge.Kind == validate.SSE || judge.Kind == validate.NDJSON {
		reply.Stream = p.newStream(reply, response.Body, judge, abort)
	} else if err := p.receiveBody(reply, response, judge); err != nil {
		if !IsGatewayStatus(reply.Status) {
			e.log.Report(reply.Violations...) // what the head got wrong still stands
		}
		return nil, err
	}
	if reply.Documented && !reply.FromGateway {
		p.seen[judge.Response].Add(1)
	}
	if IsServerError(reply.Status) && !reply.FromGateway {
		p.serverErrors.LoadOrStore(e.Operation, e)
	}
	return reply, nil
}

func (p *Pipeline) receiveBody(reply *Reply, response *http.Response, judge validate.Reply) (err error) {
	defer func() { _ = response.Body.Close() }()
	e := reply.Exchange
	room := claim{intake: p.Intake, exchange: e}
	defer room.release()
	// Their Content-Length is that of a body which is not sent.
	if e.request.Method != http.MethodHead && reply.Status != http.StatusNotModified {
		reply.Raw, err = room.read(response.Body, response.ContentLength)
	}
	e.recordWhole(reply.Raw)
	if errors.Is(err, ErrEncoding) {
		e.end(nil)
		reply.Violations = append(reply.Violations, e.wrongEncoding(err))
		reply.FromGateway = fromGateway(reply, judge)
		return nil
	}
	if err != nil {
		return err
	}
	e.end(nil)
	var problems []validate.Problem
	if e.lazyIfLarge && len(reply.Raw) > LargeBody && reply.Status/100 == 2 {
		judge = judge.Unobserved()
	}
	room.awaitCore()
	reply.Body, problems = judge.Body(reply.Raw)
	if !e.lazy {
		p.Intake.Keep(e.log, len(reply.Raw))
	}
	reply.Violations = append(reply.Violations, e.shape(problems)...)
	reply.FromGateway = fromGateway(reply, judge)
	reply.Violations = append(reply.Violations, p.findLeak(e, "body", reply.Raw)...)
	if !reply.FromGateway {
		reply.Violations = append(reply.Violations, p.checkInvariants(reply, reply.Body, nil)...)
	}
	return nil
}

// IsGatewayStatus reports whether gateways answer with the status when they do not reach, or spare, their target.
func IsGatewayStatus(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

// gatewayPage finds the name with which a gateway signs its own error pages.
var gatewayPage = regexp.MustCompile(`(?i)<center>(nginx|openresty|cloudflare|tengine|awselb)`)

func fromGateway(reply *Reply, judge validate.Reply) bool {
	page := judge.MediaType == "text/html" && judge.Media == nil
	if reply.Status == http.StatusRequestEntityTooLarge { // a framework sends such a page too, so it takes more to tell
		return page && len(reply.Violations) > 0 && !json.Valid(reply.Raw) && (reply.Documented || gatewayPage.Match(reply.Raw))
	}
	return IsGatewayStatus(reply.Status) && (page || slices.ContainsFunc(reply.Violations, func(v Violation) bool { return v.Invariant == "" }))
}
