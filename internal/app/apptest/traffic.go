package apptest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
)

// Shop is a small contract with all that the general rules for a client bind to.
const Shop = `openapi: 3.1.0
info: {title: Shop, version: "1"}
security: [{key: []}]
components: {securitySchemes: {key: {type: http, scheme: bearer}}}
paths:
  /orders:
    get:
      operationId: list
      parameters:
        - {name: page_token, in: query, schema: {type: string}}
        - {name: size, in: query, schema: {type: array, items: {type: integer}}}
      responses: &replies
        200: {description: A page., content: {application/json: {schema: {type: object, properties: {next_page_token: {type: string}}}}}}
        422: &error {description: An error., content: {application/json: {schema: {type: object, required: [message]}}}}
        429: *error
    post:
      operationId: order
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [item], properties: {item: {type: string}, giftWrap: {type: boolean}, password: {pattern: "^[a-z]+$", minLength: 12}}}}}
      responses: *replies
  /feed/{id}:
    get:
      operationId: feed
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}, {name: Last-Event-ID, in: header, schema: {type: string}}]
      responses: {200: {description: Events., content: {text/event-stream: {schema: {type: object, required: [n]}}}}}
`

// Watching loads Shop for a command that only watches the traffic to a target.
func Watching(t testing.TB, target string) *harness.Harness {
	t.Helper()
	spec := filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(spec, []byte(Shop), 0o600))
	h, err := harness.Load(t.Context(), harness.Options{
		NoConfig: true, Spec: spec, Target: target, Seed: 1, Observe: true, Watching: true, LookupEnv: func(string) (string, bool) { return "", false },
	})
	require.NoError(t, err)
	return h
}

// Findings gives a line for each check that failed, and for each warning.
func Findings(run results.Run) (lines []string) {
	for _, c := range run.Checks {
		if c.Outcome == results.Fail || c.Outcome == results.Error {
			lines = append(lines, fmt.Sprintf("%s %s: %s", c.Outcome, c.ID, c.Reason))
		}
	}
	for _, w := range run.Warnings {
		lines = append(lines, fmt.Sprintf("warn %s: %s", w.ID, w.Reason))
	}
	return lines
}
