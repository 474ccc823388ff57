package client

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/conform/conform/internal/openapi/contract"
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

// tally counts a reply to a call with valid credentials.
func (c *Client) tally(op *contract.Operation, reply *Reply) {
	c.answered.Add(1)
	if reply.Status == http.StatusUnauthorized {
		c.refused.Add(1)
	}
	if r := c.routes[op]; r != nil && (reply.Status/100 == 2 || reply.Status/100 == 3 && reply.Documented) {
		r.succeeded.Store(true)
	}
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
