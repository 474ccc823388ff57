package client

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/config"
)

func poolFor(t *testing.T, target string, spread Spread) (*http.Client, error) {
	standard, err := NewHTTP(config.TLS{Insecure: true})
	require.NoError(t, err)
	parsed, err := neturl.Parse(target)
	require.NoError(t, err)
	pool, err := NewPool(t.Context(), standard, parsed, spread)
	if err != nil {
		return nil, err
	}
	t.Cleanup(pool.CloseIdleConnections)
	return &http.Client{Transport: pool}, nil
}

func loadClient(t *testing.T, target string) *http.Client {
	client, err := poolFor(t, target, Spread{Connections: 1})
	require.NoError(t, err)
	return client
}

func fetchText(ctx context.Context, client *http.Client, method, url, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return "", err
	}
	if body != "" {
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	}
	response, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func TestDirectKeepsOneConnection(t *testing.T) {
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/empty":
			w.WriteHeader(http.StatusNoContent)
		case "/hints":
			w.WriteHeader(http.StatusEarlyHints)
		case "/chunks":
			w.(http.Flusher).Flush()
		}
		_, _ = w.Write(body)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	client := loadClient(t, server.URL)
	for path, body := range map[string]string{"/": "one", "/empty": "", "/hints": "two", "/chunks": "three"} {
		got, err := fetchText(t.Context(), client, http.MethodPost, server.URL+path, body)
		assert.NoError(t, err, path)
		assert.Equal(t, body, got, path)
	}
	assert.EqualValues(t, 1, connections.Load())
}

// rawServer answers each connection's first request with the given bytes, and then closes it.
func rawServer(t *testing.T, reply string) (url string, closed <-chan struct{}) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	done := make(chan struct{}, 16)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = io.Copy(io.Discard, req.Body)
				_, _ = io.WriteString(conn, reply)
			}
			_ = conn.Close()
			done <- struct{}{}
		}
	}()
	return "http://" + listener.Addr().String(), done
}

func TestDirectOutlivesAConnectionThatTheServerClosed(t *testing.T) {
	url, closed := rawServer(t, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
	client := loadClient(t, url)
	for _, c := range [][2]string{{http.MethodGet, ""}, {http.MethodGet, ""}, {http.MethodPost, "x"}, {http.MethodPost, "x"}} {
		got, err := fetchText(t.Context(), client, c[0], url, c[1])
		require.NoError(t, err)
		assert.Equal(t, "ok", got)
		<-closed
	}
}

func TestDirectReportsBrokenReplies(t *testing.T) {
	for name, reply := range map[string]string{
		"nothing":      "",
		"not HTTP":     "hello\r\n\r\n",
		"short body":   "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok",
		"cut chunks":   "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n",
		"endless head": "HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", 1<<18) + "\r\n",
	} {
		url, _ := rawServer(t, reply)
		_, err := fetchText(t.Context(), loadClient(t, url), http.MethodGet, url, "")
		assert.Error(t, err, name)
	}
}

func TestDirectHangsUpWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		cancel()
		<-r.Context().Done()
		close(left)
	}))
	defer server.Close()
	_, err := fetchText(ctx, loadClient(t, server.URL), http.MethodGet, server.URL, "")
	require.Error(t, err)
	select {
	case <-left:
	case <-time.After(10 * time.Second):
		t.Fatal("the server did not see the client leave")
	}
}

func TestDirectKeepsTheConnectionOfABodyThatHadAllCome(t *testing.T) {
	left := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "some events")
		if r.URL.Path == "/going" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			close(left)
		}
	}))
	defer server.Close()
	client := loadClient(t, server.URL)
	for _, path := range []string{"/ended", "/ended", "/going"} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil)
		require.NoError(t, err)
		response, err := client.Do(req)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}
	<-left
	opened, _ := client.Transport.(*Pool).Connections()
	assert.EqualValues(t, 1, opened)
}

func TestDirectTakesNothingWrittenOnAnIdleConnectionForAReply(t *testing.T) {
	answered, idle := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/second" {
			_, _ = io.WriteString(w, "second")
			return
		}
		conn, _, _ := w.(http.Hijacker).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		<-answered
		_, _ = io.WriteString(conn, "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
		_ = conn.Close()
		close(idle)
	}))
	defer server.Close()
	client := loadClient(t, server.URL)
	_, err := fetchText(t.Context(), client, http.MethodGet, server.URL, "")
	require.NoError(t, err)
	close(answered)
	<-idle
	got, err := fetchText(t.Context(), client, http.MethodGet, server.URL+"/second", "")
	require.NoError(t, err)
	assert.Equal(t, "second", got)
}
