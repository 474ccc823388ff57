package plan_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// table is a service's rows, by id.
type table struct {
	mu   sync.Mutex
	rows map[string]map[string]any
	next int
}

// serve holds the lock, and gives the handler the request's JSON body.
func (s *table) serve(handle func(w http.ResponseWriter, r *http.Request, body map[string]any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		_ = json.NewDecoder(r.Body).Decode(&body) // as a lax service would
		s.mu.Lock()
		defer s.mu.Unlock()
		handle(w, r, body)
	}
}

// crud creates at a collection's path, and reads or deletes at a row's.
func (s *table) crud(w http.ResponseWriter, r *http.Request, body map[string]any) {
	id := path.Base(r.URL.Path)
	switch {
	case r.Method == http.MethodPost && body != nil:
		s.next++
		id = fmt.Sprint("row-", s.next)
		body["id"], s.rows[id] = id, body
	case s.rows[id] == nil:
		answer(w, http.StatusNotFound, `{}`)
		return
	}
	shown, _ := json.Marshal(s.rows[id])
	if r.Method == http.MethodDelete {
		delete(s.rows, id)
	}
	answer(w, http.StatusOK, string(shown))
}

const (
	replies = `responses: {200: {description: d, content: {application/json: {schema: {properties: {id: {type: string}, name: {}}}}}}, 4XX: {description: d}}`
	byID    = `parameters: [{name: id, in: path, required: true, schema: {type: string}}]`
)

func bodyOf(schema string) string {
	return `requestBody: {required: true, content: {application/json: {schema: {type: object, ` + schema + `}}}}`
}

func TestAStoreIsWrittenOnlyUnderKeysThatWereMadeUp(t *testing.T) {
	s := &table{rows: map[string]map[string]any{"theirs": {"value": "kept"}}}
	const key = `key: {type: string, example: theirs}`
	run := setup{writes: true, contract: `paths:
  /items:
    get: {operationId: get, parameters: [{name: key, in: query, required: true, schema: {type: string}}], ` + replies + `}
    put: {operationId: put, ` + bodyOf(`required: [key, value], properties: {`+key+`, value: {type: string}}`) + `, ` + replies + `}
    delete: {operationId: delete, ` + bodyOf(`required: [key], properties: {`+key+`}`) + `, ` + replies + `}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		key, _ := body["key"].(string)
		switch {
		case r.Method == http.MethodGet:
		case key == "":
			clear(s.rows)
		case r.Method == http.MethodPut:
			s.rows[key] = body
		default:
			delete(s.rows, key)
		}
		answer(w, http.StatusOK, `{}`)
	})}.run(t)

	assert.True(t, run.succeeded("put"))
	assert.True(t, run.succeeded("delete"))
	assert.Equal(t, results.Pass, run.check(t, "inferred.server-error/put").Outcome)
	assert.Equal(t, map[string]map[string]any{"theirs": {"value": "kept"}}, s.rows)
	assert.Empty(t, run.Left)
}

func TestAThingIsRemovedByItsNamesakesPathOnlyIfThatShowsIt(t *testing.T) {
	create := bodyOf(`required: [name], properties: {name: {type: string}}`) + `, ` + replies
	for name, shared := range map[string]bool{"the same things": true, "others with the same ids": false} {
		t.Run(name, func(t *testing.T) {
			newer := &table{rows: map[string]map[string]any{}}
			older := newer
			if !shared {
				older = &table{rows: map[string]map[string]any{"row-1": {"id": "row-1", "name": "theirs"}}}
			}
			run := setup{writes: true, only: []string{"shape/createNew"}, contract: `paths:
  /boats: {post: {operationId: createOld, ` + create + `}}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /v2/boats: {post: {operationId: createNew, ` + create + `}}
  /v2/boats/{id}: {` + byID + `, get: {` + replies + `}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
				s := map[bool]*table{true: newer, false: older}[strings.HasPrefix(r.URL.Path, "/v2/")]
				s.serve(s.crud)(w, r)
			}}.run(t)

			assert.True(t, run.succeeded("createNew"))
			assert.Equal(t, shared, len(run.Left) == 0, run.Left)
			assert.Equal(t, shared, len(older.rows) == 0)
		})
	}
}

func TestAnActionGetsAnUnknownIDAndWhatThatMakesIsRemoved(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"unknown-id/*"}, contract: `paths:
  /boats: {post: {` + bodyOf(`properties: {name: {type: string}}`) + `, ` + replies + `}}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /boats/{id}/resume: {` + byID + `, post: {operationId: resume, ` + replies + `}}
  /boats/{id}/lock: {` + byID + `, post: {operationId: lock, ` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch id := path.Base(path.Dir(r.URL.Path)); path.Base(r.URL.Path) {
		case "resume":
			answer(w, http.StatusInternalServerError, `{}`)
		case "lock":
			s.rows[id] = map[string]any{"id": id}
			answer(w, http.StatusOK, `{}`)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Equal(t, results.Fail, run.check(t, "shape/resume").Outcome)
	assert.True(t, run.succeeded("lock"))
	assert.Empty(t, s.rows)
}

func TestInputsAreJudgedOnARequestThatWorksWhereThePlainestCrashes(t *testing.T) {
	run := setup{only: []string{"inferred.server-error/*"}, contract: `paths:
  /files:
    get:
      operationId: list
      parameters: [{name: limit, in: query, schema: {type: integer}}, {name: path, in: query, schema: {type: string}}]
      ` + replies, handler: func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		if r.FormValue("path") != "." || r.FormValue("limit") == "-1" {
			status = http.StatusInternalServerError
		}
		answer(w, status, `{}`)
	}}.run(t)

	assert.True(t, run.succeeded("list"))
	assert.Contains(t, run.check(t, "inferred.server-error/list").Reason, "a negative number in limit")
}

func TestAParentThatIsNeverAcceptedIsNotTriedForEachRequest(t *testing.T) {
	var creates atomic.Int64
	setup{writes: true, only: []string{"*/sail"}, contract: `paths:
  /crews: {post: {` + bodyOf(`required: [name], properties: {name: {type: string}}`) + `, ` + replies + `}}
  /crews/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /sailings:
    get:
      operationId: sail
      parameters: [{name: crew_id, in: query, required: true, schema: {type: string}}, {name: note, in: query, schema: {type: string}}]
      ` + replies, handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			creates.Add(1)
			answer(w, http.StatusUnprocessableEntity, `{}`)
			return
		}
		answer(w, http.StatusOK, `{}`)
	}}.run(t)

	assert.Positive(t, creates.Load())
	assert.LessOrEqual(t, creates.Load(), int64(12), "of some 30 requests that want a crew")
}
