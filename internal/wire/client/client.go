// Package client sends every request, validates every reply and frame, and counts what it saw.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/identity"
)

// The most that is read of one body, and of one frame of a stream.
const (
	MaxBody  = 64 << 20
	MaxFrame = 16 << 20
)

// ErrTimeout marks a deadline that passed with no answer.
var ErrTimeout = errors.New("timed out")

var errDropped = errors.New("dropped on purpose")

// Options configure a Client.
type Options struct {
	Base      *url.URL // the target, with the contract's base path or without
	HTTP      *http.Client
	Contract  *contract.Contract
	Validator *validate.Validator
	Secrets   *secret.Keeper
	// FindLeaks makes a bearer token in any reply a Problem.
	FindLeaks bool
	// Private names the identities that see other tenants' rows: their replies stay out of evidence.
	Private []string
	// Intercept, if set, may replace a reply before it is read. The selftest breaks replies with it.
	Intercept func(context.Context, *contract.Operation, *http.Response)
}

// Client is safe for concurrent use.
type Client struct {
	Options
	seen       map[*contract.Response]*atomic.Int64
	admitted   sync.Map // the names of identities that had a success
	routes     map[*contract.Operation]*route
	unanswered atomic.Int64
	answered   atomic.Int64
	refused    atomic.Int64
	failure    atomic.Pointer[Failure]
	wrong      string
}

// New returns a client that has seen nothing.
func New(options Options) *Client {
	c := &Client{Options: options, seen: map[*contract.Response]*atomic.Int64{}, wrong: "wrong-" + identity.Unique()}
	c.routes = map[*contract.Operation]*route{}
	for _, op := range options.Contract.Operations {
		c.routes[op] = newRoute(options.Base, options.Contract, op)
		for _, response := range op.Responses {
			c.seen[response] = new(atomic.Int64)
		}
	}
	options.Secrets.AddToken(c.wrong)
	return c
}

// Call is one request.
type Call struct {
	Operation *contract.Operation
	// Under, if set, takes the place of the base path. Only its path and query count: the host is always the target's.
	Under       *url.URL
	Caller      *identity.Caller
	Values      request.Values // a header set to nil is not sent, even if the caller has it
	Credentials Credentials
	Timeout     time.Duration // for the whole reply, or for the head of a stream
	// Unlisted says whether a status that the contract does not list is legal for this call.
	Unlisted func(status int) bool
	// Drop closes the connection once the request is written; the Reply is then empty.
	Drop bool
	// ByteLimit, if set, cuts a stream after that many bytes, as a network would.
	ByteLimit int64

	prepared *prepared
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
}

// Do sends the call. What the reply gets wrong goes to the log; an error means that no whole reply came.
func (c *Client) Do(ctx context.Context, call Call, log *Log) (*Reply, error) {
	for renewed := false; ; renewed = true {
		token, err := call.Caller.Bearer(ctx)
		if err != nil {
			return nil, fmt.Errorf("identities.%s: %w", call.Caller.Name, err)
		}
		reply, err := c.exchange(ctx, call, token, log)
		if err != nil || call.Credentials != Valid {
			return reply, err
		}
		c.tally(call.Operation, reply)
		if reply.Status/100 == 2 {
			call.Caller.Confirm(token)
			if !c.Admitted(call.Caller.Name) {
				c.admitted.Store(call.Caller.Name, true)
			}
		}
		if reply.Status != http.StatusUnauthorized || reply.Stream != nil || renewed || !call.Caller.Expire(token) {
			return reply, nil
		}
		log.forget(reply.Exchange)
	}
}

func (c *Client) exchange(ctx context.Context, call Call, token string, log *Log) (*Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	deadline := time.AfterFunc(call.Timeout, func() { cancel(ErrTimeout) })
	defer deadline.Stop()
	if call.Drop {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
			// The request is still in the transport's buffer here; the pause lets it reach the server.
			time.AfterFunc(time.Millisecond, func() { cancel(errDropped) })
		}})
	}
	req, sent, err := c.build(ctx, call, token)
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("cannot build the request for %s: %w", call.Operation.Name, err)
	}
	exchange := log.begin(call, req, sent, slices.Contains(c.Private, call.Caller.Name))
	reply := &Reply{Exchange: exchange}
	response, err := c.send(call, req) //nolint:bodyclose // receive closes it, or the stream that it makes
	if err == nil {
		c.unanswered.Store(0)
		err = c.receive(ctx, cancel, call, response, reply, log)
	} else if ctx.Err() == nil || errors.Is(context.Cause(ctx), ErrTimeout) {
		c.unanswered.Add(1)
	}
	cause := context.Cause(ctx)
	if reply.Stream == nil {
		cancel(nil)
	}
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(cause, errDropped):
		log.fail(exchange, errDropped)
		return &Reply{Exchange: exchange}, nil
	case errors.Is(cause, ErrTimeout):
		err = fmt.Errorf("%w: no whole reply within %s; raise timeouts.scale if the target is slow", ErrTimeout, call.Timeout)
	case cause != nil:
		err = cause
	default:
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
	}
	log.fail(exchange, err)
	failure := &Failure{Exchange: exchange, Err: err}
	c.failure.Store(failure)
	return nil, failure
}

// Failure is an exchange that did not complete.
type Failure struct {
	Exchange *Exchange
	Err      error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

func (c *Client) receive(ctx context.Context, cancel context.CancelCauseFunc, call Call, response *http.Response, reply *Reply, log *Log) error {
	decode(response)
	if c.Intercept != nil {
		c.Intercept(ctx, call.Operation, response)
	}
	exchange := reply.Exchange
	reply.Status, reply.Header = response.StatusCode, response.Header
	log.head(exchange, response)
	judge, problems := c.Validator.Head(call.Operation, response.StatusCode, response.Header)
	if reply.Documented = judge.Response != nil; reply.Documented {
		c.seen[judge.Response].Add(1)
	} else if call.Unlisted == nil || !call.Unlisted(reply.Status) {
		problems = append(problems, undocumented(call.Operation, reply.Status))
	}
	log.report(exchange, problems)
	if c.FindLeaks {
		for _, values := range response.Header {
			c.findLeak([]byte(strings.Join(values, " ")), exchange, log)
		}
	}
	if judge.Kind == validate.SSE || judge.Kind == validate.NDJSON {
		reply.Stream = newStream(ctx, cancel, c, call, response.Body, judge, exchange, log)
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	var err error
	reply.Raw, err = readBody(response)
	log.add(exchange, reply.Raw)
	if err != nil {
		return err
	}
	c.findLeak(reply.Raw, exchange, log)
	reply.Body, problems = call.prepared.judge(judge, reply.Raw)
	log.report(exchange, problems)
	return nil
}

func readBody(response *http.Response) ([]byte, error) {
	if size := response.ContentLength; size >= 0 && size <= 1<<20 && response.Body != http.NoBody {
		body := make([]byte, size)
		n, err := io.ReadFull(response.Body, body)
		return body[:n], err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if len(body) > MaxBody {
		return body, fmt.Errorf("the body is over the limit of %d MiB, or has no end", MaxBody>>20)
	}
	return body, err
}

func undocumented(op *contract.Operation, status int) validate.Problem {
	listed := make([]string, len(op.Responses))
	for i, response := range op.Responses {
		listed[i] = response.Status
	}
	return validate.Problem{
		Message:  fmt.Sprintf("expected a documented status (%s), got %d", strings.Join(listed, ", "), status),
		Position: op.Position,
	}
}

func (c *Client) findLeak(data []byte, exchange *Exchange, log *Log) {
	if c.FindLeaks && c.Secrets.Leaks(data) {
		log.note(Problem{Problem: validate.Problem{Message: "the reply holds a bearer token"}, Exchange: exchange, Leak: true})
	}
}

// Seen is the number of replies that matched a documented status.
func (c *Client) Seen(response *contract.Response) int { return int(c.seen[response].Load()) }

// Admitted reports whether the identity has had any success, so that a 401 to it is not down to its credentials.
func (c *Client) Admitted(name string) bool {
	_, admitted := c.admitted.Load(name)
	return admitted
}

// Unanswered is the number of requests that got no reply since the last one that did.
func (c *Client) Unanswered() int { return int(c.unanswered.Load()) }
