package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestARunThatRunsOutOfTimeHasNoVerdict(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	run := runLine(t.Context(), t, "run --max-time 100ms --target "+server.URL, "--spec", writeTemp(t, "notes.yaml", sizedNotes))

	assert.Equal(t, 2, run.status, run.output)
	assert.Empty(t, run.having(results.Pass))
	assert.Equal(t, "--max-time ran out", run.check(t, "shape/list").Reason)
	assert.Contains(t, runLine(t.Context(), t, "run --max-time 0s").output, "--max-time takes a time above zero")
}

func TestWhatASampleMetIsReportedThoughItsCheckNeverEnds(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var longIDs atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case len(r.URL.Path) < 1000:
			_, _ = fmt.Fprint(w, map[bool]string{true: "[]", false: "{}"}[strings.HasSuffix(r.URL.Path, "/notes")])
		case longIDs.Add(1) == 1:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			interrupt()
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	run := runLine(ctx, t, "run --max-time 1h --target "+server.URL, "--spec", writeTemp(t, "notes.yaml", sizedNotes))

	assert.Equal(t, 1, run.status, run.output)
	assert.Equal(t, results.Fail, run.check(t, "shape/read").Outcome)
	assert.Equal(t, results.Error, run.check(t, "inferred.server-error/read").Outcome)
}
