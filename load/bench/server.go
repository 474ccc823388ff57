package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/conform/conform/mockworker"
)

const (
	principal = "user:bench"
	// longLog is the id of a run whose log is the mock's chatty one, many times over.
	longLog = "long-log"
)

// server is the mock with 20 finished runs in it, which is what its list of runs returns.
type server struct {
	url, taskID string
	log         []byte
	frames      int
	close       func()
}

func serve(ctx context.Context) (*server, error) {
	worker, err := mockworker.New(mockworker.Options{})
	if err != nil {
		return nil, err
	}
	s, mux := &server{}, http.NewServeMux()
	mux.Handle("/", worker.Handler())
	mux.HandleFunc("GET /v1/runs/"+longLog+"/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(s.log)
	})
	listening := httptest.NewServer(mux)
	s.url, s.close = listening.URL, func() {
		worker.Close()
		listening.Close()
	}
	for range 20 {
		result, err := s.call(ctx, http.MethodPost, "/v1/tasks", `{"objective": "mock:chatty"}`)
		if err != nil {
			return nil, err
		}
		var run struct{ TaskID string }
		if err := json.Unmarshal(result, &run); err != nil {
			return nil, err
		}
		s.taskID = run.TaskID
	}
	events, err := s.call(ctx, http.MethodGet, "/v1/runs/"+s.taskID+"/events", "")
	s.log = bytes.Repeat(events, 200)
	s.frames = bytes.Count(s.log, []byte("\ndata:"))
	return s, err
}

func (s *server) idFor(operation string) string {
	if operation == "runsGet" {
		return s.taskID
	}
	return ""
}

func headers() http.Header {
	return http.Header{"Authorization": {"Bearer " + mockworker.DefaultToken}, "X-Agent-Principal": {principal}}
}

func (s *server) call(ctx context.Context, method, path, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = headers()
	req.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s answered %d", method, path, response.StatusCode)
	}
	return io.ReadAll(response.Body)
}
