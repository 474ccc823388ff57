package client

import (
	"context"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/openapi/request"
)

// locate builds the request at the operation's own base, or at the call's.
func (c *Client) locate(ctx context.Context, call Call, values request.Values) (*http.Request, []byte, error) {
	if call.Under == nil {
		return request.Build(ctx, c.BaseOf(call.Operation), call.Operation, values)
	}
	base := *c.Base
	base.Path = "/" + strings.TrimPrefix(call.Under.Path, "/")
	base.RawPath, base.RawQuery = call.Under.RawPath, call.Under.RawQuery
	req, sent, err := request.Build(ctx, &base, call.Operation, values)
	if path, _, _ := strings.Cut(call.Operation.Path, "#"); err == nil && path == "/" { // the endpoint itself, with no slash added
		req.URL.Path, req.URL.RawPath = base.Path, base.RawPath
	}
	return req, sent, err
}
