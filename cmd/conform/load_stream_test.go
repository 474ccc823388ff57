package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadWarnsOfAStreamWithNoEvent(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", `openapi: 3.1.0
info: {title: Ticks, version: "1"}
paths:
  /ticks: {get: {operationId: ticks, responses: {"200": {description: ok, content: {text/event-stream: {schema: {type: object}}}}}}}
`)
	for body, warned := range map[string]bool{"{\"error\":1}\n": true, "data: {}\n\n": false} {
		target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "text/event-stream", body) })
		run := runLine(t.Context(), t, "load ticks --rate 20 --duration 200ms", "--spec", spec, "--target", target)
		require.Equal(t, 0, run.status, run.output)
		assert.Equal(t, warned, strings.Contains(run.output, "sent no event"), run.output)
	}
}
