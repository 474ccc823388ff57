package client

import (
	"cmp"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"net/http"
	"net/http/httptest"
	neturl "net/url"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

const api = `openapi: 3.1.0
info: {title: T, version: "1"}
paths:
  /things:
    get: &op
      parameters:
        - {name: tags, in: query, explode: false, schema: {type: array}}
        - {name: raw, in: query, allowReserved: true, schema: {type: string}}
      responses: {200: {description: ok}, 304: {description: same}}
    head: *op
    post: *op
`

// sender makes calls to a server, which speaks HTTP/2 if it has TLS.
func sender(t *testing.T, url string) func(method string, call Call) (*exchange.Reply, *exchange.Log, error) {
	spec, err := contract.Parse(t.Context(), "api.yaml", []byte(api), contract.Options{})
	require.NoError(t, err)
	standard, err := NewHTTP(config.TLS{Insecure: true})
	require.NoError(t, err)
	t.Cleanup(standard.CloseIdleConnections)
	base, err := neturl.Parse(url)
	require.NoError(t, err)
	pipeline := exchange.New(exchange.Options{Contract: spec, Validator: validate.New(spec, validate.Options{}), Secrets: &secret.Keeper{}})
	c := New(Options{Pipeline: pipeline, Base: base, HTTP: standard})
	return func(method string, call Call) (*exchange.Reply, *exchange.Log, error) {
		call.Operation = spec.Operations[slices.IndexFunc(spec.Operations, func(op *contract.Operation) bool { return op.Method == method })]
		call.Caller, call.Timeout = cmp.Or(call.Caller, &identity.Caller{Name: "owner"}), time.Minute
		log := &exchange.Log{}
		reply, err := c.Do(t.Context(), call, log)
		return reply, log, err
	}
}

func serveHTTP2(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestADroppedRequestIsResentOnlyIfItIsSafeAndThenCounted(t *testing.T) {
	for method, sends := range map[string]int64{http.MethodGet: 2, http.MethodPost: 1} {
		var calls atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Idempotency-Key") != "" && calls.Add(1) == 1 {
				panic(http.ErrAbortHandler)
			}
		}))
		send := sender(t, server.URL)
		_, _, err := send(method, Call{})
		require.NoError(t, err)
		_, log, err := send(method, Call{Values: request.Values{Header: map[string]any{"Idempotency-Key": "k"}}})
		assert.Equal(t, sends, calls.Load(), method)
		assert.Equal(t, sends-1, log.Resends.Load(), method)
		assert.Equal(t, sends == 1, ConnectionLost(err), method)
		server.Close()
	}
}

func TestALengthWithNoBodyOverHTTP2(t *testing.T) {
	send := sender(t, serveHTTP2(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		w.Header().Set("Content-Length", "42")
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusNotModified)
		}
	}).URL)
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		_, log, err := send(method, Call{})
		assert.NoError(t, err, method)
		assert.False(t, log.HasViolations(), method)
	}
}

// muted is a connection whose peer has vanished: what is written to it goes nowhere.
type muted struct {
	net.Conn
	dead *atomic.Bool
}

func (m muted) Write(data []byte) (int, error) {
	if m.dead.Load() {
		return len(data), nil
	}
	return m.Conn.Write(data)
}

// firstMuted mutes its first connection once dead is set.
type firstMuted struct {
	net.Listener
	dead, used atomic.Bool
}

func (l *firstMuted) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil || l.used.Swap(true) {
		return conn, err
	}
	return muted{conn, &l.dead}, nil
}

func TestADeadHTTP2ConnectionIsGivenUp(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	listener := &firstMuted{Listener: server.Listener}
	server.Listener, server.EnableHTTP2 = listener, true
	server.StartTLS()
	defer server.Close()
	send := sender(t, server.URL)
	_, _, err := send(http.MethodGet, Call{})
	require.NoError(t, err)
	listener.dead.Store(true)
	_, _, err = send(http.MethodGet, Call{})
	assert.True(t, ConnectionLost(err), err)
	_, _, err = send(http.MethodGet, Call{})
	assert.NoError(t, err)
}

func TestAKeyInTheQueryLeavesTheOtherParameters(t *testing.T) {
	var got string
	send := sender(t, serveHTTP2(t, func(_ http.ResponseWriter, r *http.Request) { got = r.URL.RawQuery }).URL)
	values := request.Values{Query: map[string]any{"tags": []any{"a", "b"}, "raw": "x;y/z"}}
	_, _, err := send(http.MethodGet, Call{Values: values})
	require.NoError(t, err)
	plain := got
	_, _, err = send(http.MethodGet, Call{Values: values, Caller: &identity.Caller{Query: map[string]string{"key": "a b"}}})
	require.NoError(t, err)
	assert.Equal(t, plain+"&key=a+b", got)
	assert.Contains(t, got, "x;y/z")
}
