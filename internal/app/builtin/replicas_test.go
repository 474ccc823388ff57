package builtin

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/wire/stream"
)

func TestAStreamResumesWholeAfterItsReplicaCloses(t *testing.T) {
	suite := agentWorker()
	served, err := suite.Serve(t.Context(), "127.0.0.1:0", MockOptions{Replicas: 2})
	require.NoError(t, err)
	defer served.Close()
	send := func(method, path, body, lastID string) io.Reader {
		req, err := http.NewRequestWithContext(t.Context(), method, served.URL+path, strings.NewReader(body))
		require.NoError(t, err)
		req.Header = http.Header{"Authorization": {"Bearer " + suite.MockToken}, "X-Agent-Principal": {"user:me"}}
		if lastID != "" {
			req.Header.Set("Last-Event-ID", lastID)
		}
		response, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		require.Less(t, response.StatusCode, 300)
		return response.Body
	}
	read := func(events *stream.SSE, most int) (got []string, lastID string, err error) {
		for len(got) < most {
			event, err := events.Next()
			if err != nil {
				return got, lastID, err
			}
			if event.HasData {
				got, lastID = append(got, event.ID+" "+string(event.Data)), event.ID
			}
		}
		return got, lastID, nil
	}
	var run struct{ TaskID string }
	require.NoError(t, json.NewDecoder(send(http.MethodPost, "/v1/runs", `{"objective": "mock:long"}`, "")).Decode(&run))
	open := func(lastID string) *stream.SSE {
		return stream.NewSSE(send(http.MethodGet, "/v1/runs/"+run.TaskID+"/events", "", lastID), 1<<20)
	}

	readers := []*stream.SSE{open(""), open("")} // one on each replica
	var start []string
	var lastID string
	for _, reader := range readers {
		start, lastID, err = read(reader, 3)
		require.NoError(t, err)
	}
	served.balancer.close(1)
	send(http.MethodPost, "/v1/runs/"+run.TaskID+"/cancel", "", "")
	whole, _, err := read(open(""), 100)
	require.ErrorIs(t, err, io.EOF)

	broken := 0
	for _, reader := range readers {
		rest, _, err := read(reader, 100)
		if !errors.Is(err, io.EOF) {
			broken++
			rest, _, _ = read(open(lastID), 100)
		}
		assert.NotEmpty(t, rest)
		assert.Equal(t, whole, append(start[:3:3], rest...))
	}
	assert.Equal(t, 1, broken)
}
