package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
)

func TestAPostNamedForAddingToItsCollectionIsACreate(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{"addPlant": true, "upload_plant": true, "createPlants": false, "waterPlant": false, "createReport": false} {
		spec := writeTemp(t, "api.yaml", `{openapi: 3.1.0, info: {title: t, version: v}, paths: {/plants: {post: {operationId: `+name+`,
requestBody: {required: true, content: {application/json: {schema: {type: object}}}}, responses: {204: {description: d}}}}}}`)
		var sent atomic.Bool
		target := serveTarget(t, func(w http.ResponseWriter, _ *http.Request) {
			sent.Store(true)
			w.WriteHeader(http.StatusNoContent)
		})
		runLine(t.Context(), t, "run --writes --only shape/* --spec", spec, "--target", target)
		assert.Equal(t, want, sent.Load(), name)
	}
}

func TestAMergePatchWithNullMayBringBackTheDefault(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", `openapi: 3.1.0
info: {title: t, version: v}
paths:
  /pots:
    post:
      requestBody: {required: true, content: &pot {application/json: {schema: {type: object, required: [name], properties: {
        id: {type: string, readOnly: true}, name: {type: string}, soil: {type: string, default: peat}, drained: {type: boolean, default: true}}}}}}
      responses: {201: {description: d, content: *pot}, 400: &no {description: d}}
  /pots/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {responses: &found {200: {description: d, content: *pot}, 400: *no, 404: *no}}
    patch:
      requestBody: {required: true, content: {application/merge-patch+json: {schema: {type: object, properties: {
        name: {type: string}, soil: {type: [string, "null"]}, drained: {type: [boolean, "null"]}}}}}}
      responses: *found
`)
	for _, removes := range []bool{true, false} {
		var mu sync.Mutex
		pots := map[string]map[string]any{}
		target := serveTarget(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			var sent map[string]any
			_ = json.NewDecoder(r.Body).Decode(&sent)
			id, status := strings.TrimPrefix(r.URL.Path, "/pots/"), http.StatusOK
			if r.Method == http.MethodPost {
				id, status = fmt.Sprint("pot", len(pots)), http.StatusCreated
				pots[id] = map[string]any{"name": ""}
			}
			if pots[id] == nil {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			for name, value := range sent {
				if value != nil {
					pots[id][name] = value
				} else if removes {
					delete(pots[id], name)
				}
			}
			shown := map[string]any{"soil": "peat", "drained": true}
			maps.Copy(shown, pots[id])
			shown["id"] = id
			body, _ := json.Marshal(shown)
			apptest.Reply(w, status, string(body))
		})
		run := runLine(t.Context(), t, "run --writes --only inferred.*/* --spec", spec, "--target", target)
		assert.Equal(t, !removes, strings.Contains(run.output, "= null, and it is read back"), run.output)
	}
}
