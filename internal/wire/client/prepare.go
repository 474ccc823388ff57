package client

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/conform/conform/internal/openapi/validate"
)

const maxRemembered = 256 << 10

// prepared is a request that was built once, to be sent many times.
type prepared struct {
	request *http.Request
	body    []byte
	passed  atomic.Pointer[passedBody]
}

// passedBody is a reply's body that was found to keep to the contract.
type passedBody struct {
	judge validate.Reply
	raw   []byte
	value any
}

// Prepare returns the call with its request built, for a call that is made again and again with no change.
// Its replies may share a Body, so they are only to be read.
func (c *Client) Prepare(call Call) (Call, error) {
	request, body, err := c.build(context.Background(), call, "")
	if err != nil {
		return call, fmt.Errorf("cannot build the request for %s: %w", call.Operation.Name, err)
	}
	call.prepared = &prepared{request: request, body: body}
	return call, nil
}

// with shares the URL and the headers among its copies, which no transport changes.
func (p *prepared) with(ctx context.Context, token string) (request *http.Request, body []byte, err error) {
	request = p.request.WithContext(ctx)
	if token != "" {
		request.Header = request.Header.Clone()
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if request.GetBody != nil {
		request.Body, err = request.GetBody()
	}
	return request, p.body, err
}

// send spares a prepared call the copy of its headers that http.Client makes for redirects, which are never followed.
func (c *Client) send(call Call, req *http.Request) (*http.Response, error) {
	if call.prepared != nil && c.HTTP.Transport != nil {
		return c.HTTP.Transport.RoundTrip(req)
	}
	return c.HTTP.Do(req)
}

// judge checks a body. One that is byte for byte the last that passed, under the same status and media type, has the
// same verdict, and is not decoded again.
func (p *prepared) judge(judge validate.Reply, raw []byte) (any, []validate.Problem) {
	if p == nil {
		return judge.Body(raw)
	}
	if last := p.passed.Load(); last != nil && last.judge == judge && bytes.Equal(last.raw, raw) {
		return last.value, nil
	}
	value, problems := judge.Body(raw)
	if problems == nil && len(raw) <= maxRemembered {
		p.passed.Store(&passedBody{judge, raw, value})
	}
	return value, problems
}
