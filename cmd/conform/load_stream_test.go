package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ticksContract = `openapi: 3.1.0
info: {title: Ticks, version: "1"}
paths:
  /ticks: {get: {operationId: ticks, responses: {"200": {description: ok, content: {text/event-stream: {schema: {type: object}}}}}}}
`

func TestAStreamIsTimedWithNoScenario(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer(w, "text/event-stream", "data: {}\n\n: a comment\n\ndata: {}\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	run := runLine(t.Context(), t, "load ticks --rate 10 --duration 200ms --slo events.rate>=1", "--slo", "first event.p99<5s", "--slo", "event gap.max<300ms",
		"--spec", writeTemp(t, "api.yaml", ticksContract), "--target", target, "--config", writeTemp(t, "conform.yaml", "timeouts: {stream: 1s}"))
	require.NotNil(t, run.File, run.output)
	assert.EqualValues(t, 4, run.Load.Events)
	assert.Contains(t, run.output, "Held: events.rate>=1")
	assert.Contains(t, run.output, "Held: first event.p99<5s")
	assert.NotContains(t, run.output, "Held: event gap", "a stream that falls silent has a gap")
	assert.NotEqual(t, 0, run.status)
}

func TestLoadWarnsOfAStreamWithNoEvent(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", ticksContract)
	for body, warned := range map[string]bool{"{\"error\":1}\n": true, "data: {}\n\n": false} {
		target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "text/event-stream", body) })
		run := runLine(t.Context(), t, "load ticks --rate 20 --duration 200ms", "--spec", spec, "--target", target)
		require.Equal(t, 0, run.status, run.output)
		assert.Equal(t, warned, strings.Contains(run.output, "sent no event"), run.output)
	}
}

func TestAStreamThatTheConfigDeclaresIsTimed(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "application/json", "{}\n{}\n") })
	run := runLine(t.Context(), t, "load ticks --rate 10 --duration 200ms --slo events.rate>=0.1", "--target", target,
		"--spec", writeTemp(t, "api.yaml", strings.Replace(ticksContract, "text/event-stream", "application/json", 1)),
		"--config", writeTemp(t, "conform.yaml", "streams: [ticks]"))
	require.Equal(t, 0, run.status, run.output)
	assert.EqualValues(t, 4, run.Load.Events)
}
