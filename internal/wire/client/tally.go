package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// route is where an operation is served, and whether a call to it has succeeded.
type route struct {
	base      *url.URL
	succeeded atomic.Bool
}

// newRoute adds the contract's base path to a target that stops short of it. A target with a path of its own
// stands for the whole of the server's URL.
func newRoute(target *url.URL, c *contract.Contract, op *contract.Operation) *route {
	base := *target
	path := strings.TrimRight(target.Path, "/")
	if prefix, ends := strings.CutSuffix(path, c.BasePath); ends {
		base.Path = prefix + op.BasePath
	} else if strings.HasPrefix(c.BasePath, path+"/") {
		base.Path = op.BasePath
	}
	return &route{base: &base}
}

// BaseOf is the URL to which an operation's path is added.
func (c *Client) BaseOf(op *contract.Operation) *url.URL {
	if r := c.routes[op]; r != nil {
		return r.base
	}
	return c.Base
}

func needsCredentials(op *contract.Operation) bool {
	return len(op.Security) > 0 && !slices.ContainsFunc(op.Security, func(schemes []string) bool { return len(schemes) == 0 })
}

// tally counts a reply to a call with valid credentials.
func (c *Client) tally(call Call, token string, reply *exchange.Reply) {
	op := call.Operation
	c.answered.Add(1)
	if reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable {
		c.unserved.CompareAndSwap(nil, new(time.Now()))
	} else {
		c.unserved.Store(nil)
	}
	if reply.Status == http.StatusUnauthorized {
		c.refused.Add(1)
	}
	if r := c.routes[op]; r != nil && (reply.Status/100 == 2 || reply.Status/100 == 3 && reply.Documented) {
		r.succeeded.Store(true)
	}
	if reply.Status/100 != 2 || c.secured && !needsCredentials(op) { // a public route serves any token
		return
	}
	call.Caller.Confirm(token)
	if known, admitted := c.admitted.Load(call.Caller.Name); !admitted || op.Safe() && !known.(Call).Operation.Safe() {
		c.admitted.Store(call.Caller.Name, call)
	}
}

// Admitted reports whether the identity's credentials have been accepted.
func (c *Client) Admitted(name string) bool {
	_, admitted := c.admitted.Load(name)
	return admitted
}

// Expired reports whether credentials that were accepted no longer are: a read that they got through now gets 401.
func (c *Client) Expired(ctx context.Context, caller *identity.Caller, log *exchange.Log) bool {
	reply, _ := c.Repeat(ctx, caller.Name, caller, log) // with no reply, nothing shows it
	return reply != nil && reply.Status == http.StatusUnauthorized
}

// Repeat sends a read that the identity was served again, as the given caller or else as the one that sent it.
// The reply is nil if there was no such read.
func (c *Client) Repeat(ctx context.Context, name string, caller *identity.Caller, log *exchange.Log) (*exchange.Reply, error) {
	call, known := c.servedRead(name, caller)
	if !known {
		return nil, nil
	}
	reply, err := c.Do(ctx, call, log)
	if err == nil && reply.Stream != nil {
		reply.Stream.Close()
	}
	return reply, err
}

func (c *Client) servedRead(name string, caller *identity.Caller) (Call, bool) {
	known, admitted := c.admitted.Load(name)
	if !admitted || !known.(Call).Operation.Safe() {
		return Call{}, false
	}
	call := known.(Call)
	call.Caller, call.prepared, call.Unlisted = cmp.Or(caller, call.Caller), nil, func(int) bool { return true }
	return call, true
}

// noteContact records whether a request got any reply, and whether that was the target's own.
func (c *Client) noteContact(answered, byTarget bool) {
	if answered {
		c.unanswered.Store(0)
	} else {
		c.unanswered.Add(1)
	}
	if byTarget {
		c.downSince.Store(nil)
	} else {
		c.downSince.CompareAndSwap(nil, new(time.Now()))
	}
}

// Unanswered is the number of requests that got no reply since the last one that did.
func (c *Client) Unanswered() int { return int(c.unanswered.Load()) }

// DownFor is how long every request has met a gateway's page or no reply.
func (c *Client) DownFor() time.Duration {
	if since := c.downSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// UnservedFor is how long the target has been down, or has turned every request away.
func (c *Client) UnservedFor() time.Duration {
	if since := c.unserved.Load(); since != nil {
		return max(time.Since(*since), c.DownFor())
	}
	return c.DownFor()
}

// Succeeded reports whether any call to the operation was served, or redirected as the contract says.
func (c *Client) Succeeded(op *contract.Operation) bool { return c.routes[op].succeeded.Load() }

// Answers is the number of replies to calls with valid credentials, and the number of those that were 401.
func (c *Client) Answers() (answered, refused int) {
	return int(c.answered.Load()), int(c.refused.Load())
}

// LastFailure is the latest exchange that did not complete, or nil.
func (c *Client) LastFailure() error {
	if failure := c.failure.Load(); failure != nil {
		return failure
	}
	return nil
}
