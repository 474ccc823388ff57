package client

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/conform/conform/internal/wire/identity"
)

// prepared is a request that was built once, to be sent many times.
type prepared struct {
	request *http.Request
	body    []byte
	wire    []byte // all of it in HTTP/1.1; nil if its credentials change, or it is too long to be sent so
}

// Prepare returns the call with its request built, for a call that is made again and again with no change.
func (c *Client) Prepare(call Call) (Call, error) {
	request, body, err := c.build(context.Background(), call, "")
	if err != nil {
		return call, fmt.Errorf("cannot build the request for %s: %w", call.Operation.Name, err)
	}
	call.prepared = &prepared{request: request, body: body}
	if call.Caller.FetchesToken() || call.Caller.KeepsCookies() || request.ContentLength > maxDirectBody {
		return call, nil
	}
	var wire bytes.Buffer
	if request, _, err = call.prepared.with(context.Background(), call.Caller, ""); err == nil {
		err = request.Write(&wire)
	}
	call.prepared.wire = wire.Bytes()
	return call, err
}

// with shares the URL and the headers among its copies, which no transport changes.
func (p *prepared) with(ctx context.Context, caller *identity.Caller, token string) (request *http.Request, body []byte, err error) {
	request = p.request.WithContext(ctx)
	if token != "" {
		request.Header = request.Header.Clone()
		caller.SetToken(request.Header, token)
	}
	if request.GetBody != nil {
		request.Body, err = request.GetBody()
	}
	return request, p.body, err
}

// send spares load the copy of the headers that http.Client makes for redirects, which are never followed.
func (c *Client) send(req *http.Request, from *prepared) (*http.Response, error) {
	pool, underLoad := c.HTTP.Transport.(*Pool)
	switch {
	case !underLoad:
		return c.HTTP.Do(req)
	case from == nil:
		return pool.send(req, nil)
	}
	return pool.send(req, from.wire)
}
