// Package judge holds traffic that conform did not send to its contract: each request as the client's, and each reply
// as the server's.
package judge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/route"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/wire/exchange"
)

// Options configure a Judge.
type Options struct {
	// Env has the pipeline. Nothing is sent through it.
	Env      *check.Env
	Settings *scripted.Settings
	Binding  *clientrules.Binding
	// Prefix is the path under which the target serves the contract.
	Prefix string
}

// Judge validates calls, and gathers what they show. It is safe for concurrent use.
type Judge struct {
	Options
	// Rules must be told of each step by whoever knows what the client saw, and when.
	Rules *clientrules.Rules

	pipeline *exchange.Pipeline
	// aside reads the replies that a provocation added to or made up, which must not count as coverage or drift.
	aside    *exchange.Pipeline
	requests *validate.Validator
	router   *route.Router

	mu sync.Mutex
	tally
	credentials map[string]bool
}

// New returns a judge that has seen nothing.
func New(o Options) *Judge {
	pipeline := o.Env.Client.Pipeline
	spec := pipeline.Contract
	return &Judge{
		Options: o, Rules: clientrules.New(o.Binding), pipeline: pipeline, router: route.New(spec, o.Prefix),
		aside:    exchange.New(exchange.Options{Contract: spec, Validator: validate.New(spec, o.Settings.Validate), Secrets: pipeline.Secrets}),
		requests: validate.New(spec, validate.Options{Requests: true}),
		tally:    newTally(), credentials: map[string]bool{},
	}
}

// Validator judges a reply without counting it or looking for drift.
func (j *Judge) Validator() *validate.Validator { return j.aside.Validator }

// Call is a request that has its operation.
type Call struct {
	*clientrules.Call
	log *exchange.Log
	// faults are the request's own, until they are charged.
	faults []exchange.Violation
	// Of a recorded reply: novel says that conform added to it, and madeUp that it is not the server's at all.
	novel, madeUp bool
	// withheld, if set, takes what the reply gets wrong only if its recording was not sanitized.
	withheld *[]exchange.Violation
}

// Request is what a client sent.
type Request struct {
	HTTP *http.Request // its Body is not read
	Body []byte
	// Unread is 0 where Body is whole. Otherwise it is the length of the whole body, or -1 if that is not known.
	Unread int64
	At     time.Time
}

// Begin judges a request. It returns nil, and lists the call, if no operation fits it.
func (j *Judge) Begin(r Request) *Call {
	c := j.begin(r)
	if c == nil {
		j.unmatched(r.HTTP)
		return nil
	}
	j.charge(clientrules.RequestID(c.Operation.Name), c.faults...)
	return c
}

func (j *Judge) find(r Request) (*contract.Operation, map[string]string) {
	find := j.router.Find
	if j.Binding.Directory != "" {
		find = j.router.FindBelow
	}
	op, path := find(r.HTTP.Method, r.HTTP.URL.EscapedPath())
	if op == nil && r.HTTP.Method == http.MethodPost {
		op = j.router.FindCall(r.Body)
	}
	return op, path
}

func (j *Judge) begin(r Request) *Call {
	op, path := j.find(r)
	query := route.Query(r.HTTP.URL.RawQuery)
	j.learnCredentials(op, r.HTTP.Header, query)
	if op == nil {
		return nil
	}
	c := &Call{Call: &clientrules.Call{Operation: op, Request: r.HTTP, Path: path, Query: query, Started: r.At}, log: &exchange.Log{}}
	unread := r.Unread != 0 || r.HTTP.Header.Get("Content-Encoding") != ""
	var problems []validate.Problem
	c.Body.Value, problems = j.requests.Request(op, validate.Sent{Path: path, Query: query, Header: r.HTTP.Header, Body: r.Body, Unread: unread})
	if contract.MediaType(r.HTTP.Header.Get("Content-Type")) == contract.URLEncoded { // a mask there hides the type too
		problems = slices.DeleteFunc(problems, func(p validate.Problem) bool { return strings.Contains(p.Message, secret.Unnamed) })
	}
	j.Binding.Identify(c.Call, r.Body, r.Unread)

	// The exchange outlives the call, so it is given no more than it needs.
	settings, faulty := j.Settings.Operations[op.Name], new(bool)
	c.Exchange = j.pipeline.Begin(c.log, exchange.Request{
		Operation: op, HTTP: r.HTTP, Body: r.Body, LazyIfLarge: true,
		Unlisted: func(status int) bool {
			return settings.Unlisted.Has(status) || j.mayRefuse(op, r.HTTP.Header, status, *faulty)
		},
	})
	c.Exchange.Started = r.At
	c.faults = j.Binding.CheckRequest(j.pipeline.Contract, c.Call, problems)
	*faulty = slices.ContainsFunc(c.faults, func(v exchange.Violation) bool { return !v.Warning })

	j.mu.Lock()
	defer j.mu.Unlock()
	j.called[op]++
	if unread && contract.IsDocument(contract.MediaType(r.HTTP.Header.Get("Content-Type"))) {
		j.note(clientrules.RequestID(op.Name), op, "a request's body was not judged: it is over the limit of 64 MiB, compressed, or not in the recording")
	}
	return c
}

// mayRefuse reports whether a status that the contract does not list is a fair answer to the request.
func (j *Judge) mayRefuse(op *contract.Operation, header http.Header, status int, faulty bool) bool {
	conditional := header.Get("If-None-Match") != "" || header.Get("If-Modified-Since") != ""
	return slices.Contains(j.Binding.Unlisted[op.Name], status) || faulty && (status/100 == 4 || j.Settings.Missing.Has(status)) ||
		status == http.StatusNotImplemented && op.Lifecycle == contract.Gated || status == http.StatusNotModified && conditional
}

// Receive judges the server's reply, or the head of its stream. It reads the body as the pipeline does. With an
// error, the body was not read to its end.
func (j *Judge) Receive(c *Call, response *http.Response, abort context.CancelCauseFunc) (*exchange.Reply, error) {
	pipeline := j.pipeline
	if c.novel || c.madeUp {
		pipeline = j.aside
	}
	reply, err := pipeline.Receive(c.Exchange, response, abort)
	switch {
	case err != nil:
		j.Drain(c)
		j.Unjudged(c, c.Exchange.Fail(err))
		return nil, err
	case c.madeUp:
	case reply.FromGateway:
		j.mu.Lock()
		defer j.mu.Unlock()
		j.note(check.ShapeID(c.Operation.Name), c.Operation, "a reply came from a gateway, not in the contract's form, and was not judged: "+http.StatusText(reply.Status))
	default:
		j.chargeServer(c, reply.Violations)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.answered[c.Operation]++
		if reply.Body != nil && len(reply.Raw) > exchange.LargeBody {
			j.note(check.ShapeID(c.Operation.Name), c.Operation, fmt.Sprintf("a reply of over %d MiB was held to its schema, and not searched for drift", exchange.LargeBody>>20))
		}
	}
	return reply, nil
}

// Drain charges the server with what the frames of a stream have got wrong so far.
func (j *Judge) Drain(c *Call) {
	j.chargeServer(c, c.log.TakeViolations())
}

func (j *Judge) chargeServer(c *Call, violations []exchange.Violation) {
	for _, v := range violations {
		lifecycle := c.Operation.Lifecycle
		v.Warning = v.Warning || lifecycle == contract.Draft || lifecycle == contract.Planned
		if c.withheld != nil && mayBeSanitized(v) {
			*c.withheld = addViolation(*c.withheld, v)
			continue
		}
		j.charge(check.Answerable(v), v)
	}
}

// Unjudged reports a reply, or the rest of one, that could not be read. A client that hung up needs no report.
func (j *Judge) Unjudged(c *Call, why error) {
	if c.Request.Context().Err() != nil || errors.Is(why, context.Canceled) {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.note(check.ShapeID(c.Operation.Name), c.Operation, "a reply was not judged to its end: "+rootCause(why))
}

// Unanswered notes that the target gave no reply, which leaves the run with no verdict.
func (j *Judge) Unanswered(why error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lost++
	j.lastLoss = why
}
