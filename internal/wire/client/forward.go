package client

import (
	"maps"
	"net/http"
	"net/http/httptrace"
)

// Forward sends another client's request. A write reaches the target at most once, and no connection is used again
// after a server error.
func Forward(transport *http.Transport, req *http.Request) (*http.Response, error) {
	watch := &writeWatch{}
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: watch.gotConn}))
	req.Header = maps.Clone(req.Header) // the trailers stay shared, since they come with the end of the body
	forbidReplay(req.Header)
	rewinds := req.Body == nil || req.GetBody != nil
	if !rewinds {
		transport.CloseIdleConnections() // it could not go on to another, if it were given one that is retired
	}
	for {
		watch.gotRetired.Store(false)
		response, err := transport.RoundTrip(req)
		if err == nil && mayClose(response) {
			watch.retire()
		}
		if err == nil || !watch.gotRetired.Load() || !rewinds {
			return response, err
		}
		req = new(*req)
		if req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}
