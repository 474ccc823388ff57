package mockworker_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/mockworker"
)

// unserved calls the handler with no socket, since these tests need tens of thousands of requests.
func unserved(t *testing.T) func(method, path, body string) *httptest.ResponseRecorder {
	worker, err := mockworker.New(mockworker.Options{})
	require.NoError(t, err)
	t.Cleanup(worker.Close)
	handler := worker.Handler()
	return func(method, path, body string) *httptest.ResponseRecorder {
		req, reply := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
		req.Header = http.Header{"Authorization": {"Bearer " + mockworker.DefaultToken}, "X-Agent-Principal": {"user:me"}}
		handler.ServeHTTP(reply, req)
		return reply
	}
}

func TestRunsThatNeverEndAreCapped(t *testing.T) {
	send, accepted := unserved(t), 0
	for accepted < 60_000 && send(http.MethodPost, "/v1/runs", `{"objective": "mock:long"}`).Code == http.StatusAccepted {
		accepted++
	}
	assert.Equal(t, 50_000, accepted)
	assert.Equal(t, http.StatusTooManyRequests, send(http.MethodPost, "/v1/runs", `{"objective": "mock:long"}`).Code)
}
