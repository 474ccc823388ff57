package client

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func everyProtocol(t *testing.T, secure bool, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 4}
	t.Cleanup(server.Close)
	if secure {
		server.EnableHTTP2 = true
		server.StartTLS()
		server.TLS.NextProtos = []string{"h2", "http/1.1"}
		return server
	}
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return server
}

func TestRequestsTakeTurnsAtTheConnections(t *testing.T) {
	for _, c := range []struct {
		secure   bool
		protocol Protocol
		want     string
	}{{false, "", "HTTP/1.1"}, {false, HTTP2, "HTTP/2.0"}, {true, "", "HTTP/2.0"}, {true, HTTP1, "HTTP/1.1"}} {
		server := everyProtocol(t, c.secure, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, c.want, r.Proto)
			_, _ = io.WriteString(w, r.RemoteAddr)
		})
		client, err := poolFor(t, server.URL, Spread{Protocol: c.protocol, Connections: 3})
		require.NoError(t, err)
		carried := map[string]int{}
		for range 12 {
			from, err := fetchText(t.Context(), client, http.MethodGet, server.URL, "")
			require.NoError(t, err)
			carried[from]++
		}
		assert.Len(t, carried, 3, "%+v", c)
		for _, requests := range carried {
			assert.Equal(t, 4, requests, "%+v", c)
		}
		opened, peak := client.Transport.(*Pool).Connections()
		assert.Equal(t, [2]int64{3, 3}, [2]int64{opened, peak}, "%+v", c)
	}
}

func TestHTTP2OpensMoreConnectionsWhenAllAreFull(t *testing.T) {
	const streams = 10
	var arrived, clients sync.WaitGroup
	arrived.Add(streams)
	server := everyProtocol(t, true, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/wait" {
			arrived.Done()
			arrived.Wait()
		}
	})
	client := loadClient(t, server.URL)
	_, err := fetchText(t.Context(), client, http.MethodGet, server.URL, "")
	require.NoError(t, err)
	for range streams {
		clients.Go(func() {
			_, err := fetchText(t.Context(), client, http.MethodGet, server.URL+"/wait", "")
			assert.NoError(t, err)
		})
	}
	clients.Wait()
}

func TestARequestAmidManyHandshakesTakesAConnectionThatComesFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDirect(&http.Transport{}, &url.URL{}, Spread{Queue: true}, &census{})
		d.handshakes.Store(manyHandshakes)
		freed := &directConn{allowance: math.MaxInt64}
		time.AfterFunc(queueTime/2, func() { d.put(freed) })
		assert.Same(t, freed, d.take(t.Context()))
		began := time.Now()
		assert.Nil(t, d.take(t.Context()), "it opens its own in the end")
		assert.Equal(t, queueTime, time.Since(began))
		assert.Equal(t, 1, d.count)
	})
}

func TestHTTP2IsRefusedWhereItIsNotOffered(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	_, err := poolFor(t, server.URL, Spread{Protocol: HTTP2, Connections: 1})
	assert.ErrorContains(t, err, "does not offer HTTP/2")
}
