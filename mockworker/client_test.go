package mockworker_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/mockworker"
)

type object = map[string]any

// A client calls one replica as one principal. Its methods that return a client make a copy.
type client struct {
	t      *testing.T
	worker *mockworker.Worker
	server *httptest.Server
	header http.Header
}

func start(t *testing.T, o mockworker.Options) client {
	t.Helper()
	w, err := mockworker.New(o)
	require.NoError(t, err)
	c := client{t: t, worker: w, header: http.Header{}}
	return c.anotherReplica().with("Authorization", "Bearer "+mockworker.DefaultToken).as("user:a")
}

func (c client) anotherReplica() client {
	c.server = httptest.NewServer(c.worker.Handler())
	c.server.Client().Timeout = 20 * time.Second
	c.t.Cleanup(c.server.Close)
	c.t.Cleanup(c.worker.Close)
	return c
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c client) as(principal string) client { return c.with("X-Agent-Principal", principal) }

// open sends "METHOD /path". A reader is sent as it is, and any other body as JSON.
func (c client) open(target string, body any) *http.Response {
	c.t.Helper()
	reader, raw := body.(io.Reader)
	if !raw && body != nil {
		data, err := json.Marshal(body)
		require.NoError(c.t, err)
		reader = bytes.NewReader(data)
	}
	method, path, _ := strings.Cut(target, " ")
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.server.URL+path, reader)
	require.NoError(c.t, err)
	req.Header = c.header.Clone()
	res, err := c.server.Client().Do(req)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = res.Body.Close() })
	return res
}

func (c client) raw(status int, target string, body any) string {
	c.t.Helper()
	res := c.open(target, body)
	defer func() { _ = res.Body.Close() }()
	data, err := io.ReadAll(res.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, res.StatusCode, "%s: %s", target, data)
	return string(data)
}

func (c client) want(status int, target string, body any) object {
	c.t.Helper()
	var o object
	require.NoError(c.t, json.Unmarshal([]byte(c.raw(status, target, body)), &o))
	return o
}

func (c client) rows(path, key string) []object {
	c.t.Helper()
	var rows []object
	for _, row := range c.want(200, "GET "+path, nil)[key].([]any) {
		rows = append(rows, row.(object))
	}
	return rows
}

// run starts a run and waits for it to reach a status.
func (c client) run(trigger, status string) (taskID, sessionID string) {
	c.t.Helper()
	receipt := c.want(202, "POST /v1/runs", object{"objective": "mock:" + trigger})
	taskID, sessionID = receipt["taskId"].(string), receipt["sessionId"].(string)
	c.await(taskID, status)
	return taskID, sessionID
}

func (c client) await(taskID, status string) object {
	c.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; {
		o := c.want(200, "GET /v1/runs/"+taskID, nil)
		if o["status"] == status {
			return o
		}
		require.True(c.t, time.Now().Before(deadline), "the run is %s, not %s", o["status"], status)
	}
}

type frame struct {
	id, name, comment string
	data              object
}

type stream struct {
	t     *testing.T
	body  io.Closer
	lines *bufio.Scanner
}

func (c client) stream(target string, body any) stream {
	c.t.Helper()
	res := c.open(target, body) //nolint:bodyclose // the stream outlives this call, and is closed when the test ends
	require.Equal(c.t, 200, res.StatusCode)
	lines, afterCR := bufio.NewScanner(res.Body), false
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		from := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			from = 1
		}
		n := bytes.IndexAny(data[from:], "\r\n")
		if n < 0 {
			return 0, nil, nil
		}
		afterCR = data[from+n] == '\r'
		return from + n + 1, data[from : from+n], nil
	})
	return stream{c.t, res.Body, lines}
}

// next reads up to a blank line, so a heartbeat is a frame with no data.
func (s stream) next() (f frame, more bool) {
	for s.lines.Scan() {
		if s.lines.Text() == "" {
			return f, true
		}
		name, value, _ := strings.Cut(strings.TrimPrefix(s.lines.Text(), "\uFEFF"), ":")
		switch value = strings.TrimPrefix(value, " "); name {
		case "id":
			f.id = value
		case "event":
			f.name = value
		case "data":
			require.NoError(s.t, json.Unmarshal([]byte(value), &f.data))
		case "":
			f.comment = value
		}
	}
	require.NoError(s.t, s.lines.Err())
	return f, false
}

func (s stream) until(name string) frame {
	s.t.Helper()
	for {
		f, more := s.next()
		require.True(s.t, more, "the stream ended before %s", name)
		if f.name == name || f.comment == name {
			return f
		}
	}
}

// durable reads to the end, and keeps the frames that have ids.
func (s stream) durable() []frame {
	frames := []frame{}
	for f, more := s.next(); more; f, more = s.next() {
		if f.comment = ""; f.id != "" {
			frames = append(frames, f)
		}
	}
	return frames
}
