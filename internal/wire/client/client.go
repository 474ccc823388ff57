// Package client sends the requests of checks and load tests, and passes each reply to the exchange pipeline.
package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// Options configure a Client.
type Options struct {
	*exchange.Pipeline
	Base *url.URL // the target, with the contract's base path or without
	HTTP *http.Client
	// Guard sees every request before it is built.
	Guard *guard.Guard
	// Private names the identities that see other tenants' rows: their replies stay out of evidence.
	Private []string
	// Intercept, if set, may replace a reply before it is read. The selftest breaks replies with it.
	Intercept func(context.Context, *contract.Operation, *http.Response)
}

// Client is safe for concurrent use.
type Client struct {
	Options
	admitted   sync.Map // by the name of each identity whose credentials were accepted, a Call that shows it
	routes     map[*contract.Operation]*route
	secured    bool // some operation asks for credentials
	unanswered atomic.Int64
	downSince  atomic.Pointer[time.Time]
	unserved   atomic.Pointer[time.Time]
	answered   atomic.Int64
	refused    atomic.Int64
	failure    atomic.Pointer[exchange.Failure]
	wrong      string
	gzips      sync.Pool
}

// New returns a client that has sent nothing.
func New(options Options) *Client {
	c := &Client{Options: options, routes: map[*contract.Operation]*route{}, wrong: "wrong-" + identity.Unique()}
	for _, op := range options.Contract.Operations {
		c.routes[op] = newRoute(options.Base, options.Contract, op)
		c.secured = c.secured || needsCredentials(op)
	}
	options.Secrets.AddToken(c.wrong)
	return c
}

// Call is one request.
type Call struct {
	Operation *contract.Operation
	// Under, if set, takes the place of the base path. Only its path and query count: the host is always the target's.
	Under  *url.URL
	Caller *identity.Caller
	Values request.Values // a header set to nil is not sent, even if the caller has it
	// Ledger is set where the values were generated, and says where their ids came from.
	Ledger      *guard.Ledger
	Credentials Credentials
	Timeout     time.Duration // for the whole reply, or for the head of a stream
	// Unlisted and Waived are as in exchange.Request.
	Unlisted func(status int) bool
	Waived   []string
	// Drop closes the connection once the request has left; the Reply is then empty.
	Drop bool
	// Lazy and Varied are as in exchange.Request.
	Lazy   bool
	Varied string

	prepared *prepared
}

// Do sends the call, and once more if its token has expired. An error means that no whole reply came. What the reply
// gets wrong goes to the log, unless it may be a gateway's: the caller decides what becomes of that.
func (c *Client) Do(ctx context.Context, call Call, log *exchange.Log) (*exchange.Reply, error) {
	for renewed := false; ; {
		token, err := call.Caller.Bearer(ctx)
		if err != nil {
			return nil, fmt.Errorf("identities.%s: %w", call.Caller.Name, err)
		}
		reply, err := c.roundTrip(ctx, call, token, log)
		if errors.Is(err, errRetired) {
			continue
		}
		if err != nil || reply.FromGateway {
			return reply, err
		}
		if reply.Status != 0 && call.AsConfigured() {
			c.tally(call, token, reply)
			if !renewed && c.refusesToken(ctx, call, token, reply) && call.Caller.Expire(token) {
				renewed = true
				continue
			}
		}
		log.Report(reply.Violations...)
		return reply, nil
	}
}

// refusesToken reports whether a reply turns away a fetched token, and not this one request. Some servers answer an
// expired token with 403 or a redirect, which shows in that a read that the identity was served is now refused too.
func (c *Client) refusesToken(ctx context.Context, call Call, token string, reply *exchange.Reply) bool {
	if token == "" || reply.Stream != nil {
		return false
	}
	toLoginPage := !reply.Documented && (reply.Status == http.StatusFound || reply.Status == http.StatusSeeOther)
	if reply.Status != http.StatusForbidden && !toLoginPage {
		return reply.Status == http.StatusUnauthorized
	}
	read, known := c.servedRead(call.Caller.Name, call.Caller)
	if !known {
		return true
	}
	again, err := c.roundTrip(ctx, read, token, &exchange.Log{})
	if err != nil {
		return false
	}
	if again.Stream != nil {
		again.Stream.Close()
	}
	return again.Status == reply.Status || again.Status == http.StatusUnauthorized
}

func (c *Client) roundTrip(ctx context.Context, call Call, token string, log *exchange.Log) (*exchange.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	deadline := time.AfterFunc(call.Timeout, func() { cancel(exchange.ErrTimeout) })
	defer deadline.Stop()
	pool, underLoad := c.HTTP.Transport.(*Pool)
	watch := &writeWatch{log: log, graceful: underLoad && pool.Protocol == HTTP2}
	req, sent, err := c.build(watch.attach(ctx, call.Drop, cancel), call, token)
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("cannot build the request for %s: %w", call.Operation.Name, err)
	}
	if call.Credentials == Valid && !setsHeader(call.Values, "Cookie") {
		call.Caller.SendCookies(req, call.Values.Cookie)
	}
	watch.length = req.ContentLength
	e := c.Begin(log, exchange.Request{
		Operation: call.Operation, HTTP: req, Body: sent, Identity: call.Caller.Name, Private: slices.Contains(c.Private, call.Caller.Name),
		Unlisted: call.Unlisted, Waived: call.Waived, Lazy: call.Lazy, Varied: call.Varied,
	})
	watch.exchange = e
	var reply *exchange.Reply
	response, err := c.send(req, call.prepared) //nolint:bodyclose // Receive closes it, or the stream that it makes
	if err == nil && mayClose(response) {
		watch.retire()
	}
	if err != nil && watch.gotRetired.Load() && ctx.Err() == nil {
		cancel(nil)
		log.Supersede(e)
		return nil, errRetired
	}
	if err == nil {
		if call.keepsSession() {
			call.Caller.KeepCookies(req.URL, response)
		}
		c.Decode(response)
		if c.Intercept != nil {
			c.Intercept(ctx, call.Operation, response)
		}
		reply, err = c.Receive(e, response, cancel)
	}
	cause := context.Cause(ctx)
	if err != nil || reply.Stream == nil {
		cancel(nil)
	}
	if response != nil || cause == nil || errors.Is(cause, exchange.ErrTimeout) {
		oversized := isOversized(err)
		c.noteContact(response != nil || oversized, reply != nil && !reply.FromGateway || oversized)
	}
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(cause, errDropped):
		_ = e.Fail(cause)
		return &exchange.Reply{Exchange: e}, nil
	case errors.Is(err, exchange.ErrNoRoom) && errors.Is(cause, exchange.ErrTimeout):
	case errors.Is(cause, exchange.ErrTimeout):
		err = fmt.Errorf("%w: no whole reply within %s; %s", cause, call.Timeout, timeoutAdvice(call.Operation))
	case cause != nil:
		err = cause
	default:
		err = connectionError(err)
	}
	failure := e.Fail(err)
	c.failure.Store(failure)
	return nil, failure
}

// timeoutAdvice names buffering for a stream, since a proxy that buffers holds back even its head.
func timeoutAdvice(op *contract.Operation) string {
	const advice = "raise timeouts.scale if the target is slow"
	if ok := op.Response(http.StatusOK); ok != nil && slices.ContainsFunc(ok.Content, func(m *contract.Media) bool { return contract.IsEvents(m.Type) }) {
		return "a proxy may be buffering the stream, which stream.prompt shows, or else " + advice
	}
	return advice
}
