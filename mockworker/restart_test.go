package mockworker_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/mockworker"
)

func (c client) restart() {
	c.t.Helper()
	c.want(200, "POST /control/restart", nil)
	require.Eventually(c.t, func() bool {
		req, _ := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.server.URL, nil)
		res, err := c.server.Client().Do(req)
		return err == nil && res.Body.Close() == nil
	}, 10*time.Second, 5*time.Millisecond)
}

func TestARestartBreaksStreamsAndIdleConnections(t *testing.T) {
	c := start(t, mockworker.Options{})
	other := c.anotherReplica()
	task, _ := c.run("approval", "suspended")
	events := c.stream("GET /v1/runs/"+task+"/events", nil)
	events.until("suspended")

	idle, err := new(net.Dialer).DialContext(t.Context(), "tcp", other.server.Listener.Addr().String())
	require.NoError(t, err)
	defer func() { _ = idle.Close() }()
	require.NoError(t, idle.SetDeadline(time.Now().Add(10*time.Second)))
	_, _ = fmt.Fprint(idle, "HEAD / HTTP/1.1\r\nHost: mock\r\n\r\n")
	reader := bufio.NewReader(idle)
	res, err := http.ReadResponse(reader, &http.Request{Method: http.MethodHead})
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())

	c.restart()
	_, err = reader.ReadByte()
	require.ErrorIs(t, err, io.EOF)
	for events.lines.Scan() {
		assert.Empty(t, events.lines.Text())
	}
	assert.ErrorIs(t, events.lines.Err(), io.ErrUnexpectedEOF)
}

func TestARestartLosesOnlyWhatAProcessHolds(t *testing.T) {
	c := start(t, mockworker.Options{})
	keyed, quick := c.with("Idempotency-Key", "k"), object{"objective": "mock:quick"}
	first := keyed.want(200, "POST /v1/tasks", quick)["taskId"].(string)
	waiting, session := c.run("approval", "suspended")
	going, _ := c.run("long", "running")
	c.run("workflow", "completed")

	c.restart()
	assert.NotEqual(t, first, keyed.want(200, "POST /v1/tasks", quick)["taskId"])
	assert.Empty(t, c.rows("/v1/workflows", "workflows"))
	assert.Equal(t, "interrupted", c.await(going, "failed")["errorCode"])
	c.await(first, "completed")
	c.want(200, "POST /v1/approvals/"+session+"/decide", object{"decision": "approve"})
	c.await(waiting, "completed")
}
