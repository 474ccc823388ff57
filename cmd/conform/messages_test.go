package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

func TestAMinifiedContractIsCitedByPointer(t *testing.T) {
	t.Parallel()
	const minified = `{"openapi":"3.1.0","paths":{"/x":{"get":{"operationId":"x","responses":{"200":{"description":"d","content":{"application/json":{"schema":` +
		`{"anyOf":[{"required":["text"]},{"required":["url"]}]}}}}}}}}}`
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "application/json", "{}") })
	run := runLine(t.Context(), t, "run --target "+target, "--spec", writeTemp(t, "api.json", minified))
	assert.Contains(t, run.output, "api.json#/paths/~1x/get/responses/200/content/application~1json/schema")
	assert.Contains(t, run.output, "expected one of the fields text, url, got none")
}

func TestManyRequiredChecksThatDoNotFitTakeOneShortLine(t *testing.T) {
	t.Parallel()
	run := runLine(t.Context(), t, "run --max-runs 2 --only approval.*", "--config", writeTemp(t, "conform.yaml", "require: ['approval.*']"))
	_, reasons := run.Runs[0].Judge()
	require.Len(t, reasons, 1)
	assert.Less(t, len(reasons[0]), 400)
}

func TestHelpGroupsItsFlagsWithTheMocksLast(t *testing.T) {
	t.Parallel()
	help := runLine(t.Context(), t, "run --help").output
	assert.NotContains(t, help, "[=true|false]")
	assert.Regexp(t, `(?s)--writes.*What to test:.*--target.*The built-in mock:\n[^:]*--mock `, help)
}

func TestTheEvidenceMarksTheResumeThatLostAnEvent(t *testing.T) {
	t.Parallel()
	run := runLine(t.Context(), t, "run --mock-fault resume-skips-event --only stream.resume/*")
	require.NotEmpty(t, run.having(results.Fail))
	for _, id := range run.having(results.Fail) {
		var marked []results.Exchange
		for _, e := range run.check(t, id).Evidence {
			if e.Culprit {
				marked = append(marked, e)
			}
		}
		require.Len(t, marked, 1, id)
		assert.NotEmpty(t, marked[0].RequestHeaders["Last-Event-Id"], id)
	}
}

func TestAThingWithOnlyItsRequiredFieldsIsTried(t *testing.T) {
	t.Parallel()
	const contract = `
paths:
  /docs:
    post:
      requestBody: {content: {application/json: {schema: {required: [name], properties: {name: {type: string}, pages: {type: integer}}}}}}
      responses: &doc {2XX: {description: d, content: {application/json: {schema: {properties: {id: {type: string}}}}}}, 4XX: {description: d}}
  /docs/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get: {responses: *doc}
    delete: {responses: *doc}
  /docs/{id}/length: {parameters: *id, get: {operationId: length, responses: *doc}}`
	var docs sync.Map
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		id, action, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/docs/"), "/")
		stored, found := docs.Load(id)
		doc, _ := stored.(map[string]any)
		switch {
		case r.Method == http.MethodPost:
			_ = json.NewDecoder(r.Body).Decode(&doc)
			doc["id"] = doc["name"]
			docs.Store(doc["id"], doc)
		case !found:
			w.WriteHeader(http.StatusNotFound)
			return
		case r.Method == http.MethodDelete:
			docs.Delete(id)
		case action == "length" && doc["pages"] == nil:
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		text, _ := json.Marshal(doc)
		answer(w, "application/json", string(text))
	})
	run := runOn(t, contract, target, "--writes --only inferred.server-error/length")
	assert.Contains(t, run.check(t, "inferred.server-error/length").Reason, "only its required fields", run.output)
}
