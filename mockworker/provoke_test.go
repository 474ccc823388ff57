package mockworker_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/mockworker"
)

func (c client) provoke(kind string) {
	c.t.Helper()
	c.want(200, "POST /control/provoke", object{"principal": "user:a", "kind": kind, "after": 2})
}

func TestAProvocationMeetsItsPrincipalsNextFittingCallOnce(t *testing.T) {
	c, submit := start(t, mockworker.Options{}), object{"objective": "mock:quick"}
	for kind, status := range map[string]int{"rate-limit": 429, "unavailable": 503} {
		c.provoke(kind)
		c.as("user:b").want(202, "POST /v1/runs", submit)
		c.want(200, "GET /v1/usage", nil)
		c.want(status, "POST /v1/runs", submit)
		c.want(202, "POST /v1/runs", submit)
	}
	c.provoke("unknown-field")
	assert.Contains(t, c.want(200, "GET /v1/usage", nil), "mockUnknownField")
	c.want(400, "POST /control/provoke", object{"principal": "user:a", "kind": "flood"})
}

func TestADroppedReplysRunHasStarted(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.provoke("drop-reply")
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.server.URL+"/v1/runs", strings.NewReader(`{"objective":"a"}`))
	require.NoError(t, err)
	req.Header = c.header
	_, err = c.server.Client().Do(req) //nolint:bodyclose // there is none
	require.Error(t, err)
	assert.Len(t, c.rows("/v1/tasks", "tasks"), 1)
}

func TestProvokedStreams(t *testing.T) {
	c := start(t, mockworker.Options{})
	task, _ := c.run("quick", "completed")
	events := "GET /v1/runs/" + task + "/events"
	for kind, ending := range map[string]string{"cut-between-frames": `}\n\n$`, "cut-inside-frame": `id: 3\n.*\ndata: {...$`} {
		c.provoke(kind)
		text, err := io.ReadAll(c.open(events, nil).Body) //nolint:bodyclose // the test's end closes it
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF, kind)
		assert.Regexp(t, ending, string(text))
		assert.Equal(t, 2, strings.Count(string(text), "\n\n"), kind)
	}
	c.provoke("evict")
	assert.EqualValues(t, 3, c.with("Last-Event-ID", "1").want(416, events, nil)["retainedFrom"])
	assert.Len(t, c.with("Last-Event-ID", "2").stream(events, nil).durable(), 2)
	c.provoke("unknown-member")
	assert.Contains(t, c.raw(200, "GET /v1/tasks/"+task+"/turns", nil), "mock_unknown")
}

func TestProvokedDecisions(t *testing.T) {
	c := start(t, mockworker.Options{})
	task, session := c.run("approval", "suspended")
	decide, approve := "POST /v1/approvals/"+session+"/decide", object{"decision": "approve"}
	c.provoke("binding-mismatch")
	c.provoke("stale-approval")
	assert.Equal(t, "approval_binding_mismatch", c.want(409, decide, approve)["errorCode"])
	assert.Len(t, c.rows("/v1/approvals", "pending"), 1)
	assert.Equal(t, "resolved", c.want(410, decide, approve)["terminal"])
	c.await(task, "completed")
}
