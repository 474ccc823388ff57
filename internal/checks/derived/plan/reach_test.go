package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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

func (s *table) add(row map[string]any) (id string) {
	s.next++
	id = fmt.Sprint("row-", s.next)
	row["id"], s.rows[id] = id, row
	return id
}

func (s *table) list(w http.ResponseWriter, shows func(row map[string]any) bool) {
	rows := []map[string]any{}
	for _, row := range s.rows {
		if shows(row) {
			rows = append(rows, row)
		}
	}
	shown, _ := json.Marshal(rows)
	answer(w, http.StatusOK, string(shown))
}

// crud creates at a collection's path, and reads or deletes at a row's.
func (s *table) crud(w http.ResponseWriter, r *http.Request, body map[string]any) {
	id := path.Base(r.URL.Path)
	switch {
	case r.Method == http.MethodPost && body != nil:
		id = s.add(body)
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
	replies   = `responses: {200: {description: d, content: {application/json: {schema: {properties: {id: {type: string}, name: {}}}}}}, 4XX: {description: d}}`
	rowsReply = `responses: {200: {description: d, content: {application/json: {schema: {type: array, items: {properties: {id: {type: string}, name: {}}}}}}}}`
	byID      = `parameters: [{name: id, in: path, required: true, schema: {type: string}}]`
)

func bodyOf(schema string) string {
	return `requestBody: {required: true, content: {application/json: {schema: {type: object, ` + schema + `}}}}`
}

func TestAStoreIsWrittenOnlyUnderKeysThatWereMadeUp(t *testing.T) {
	s := &table{rows: map[string]map[string]any{"theirs": {"value": "kept"}}}
	const key = `key: {type: string, example: theirs}`
	run := setup{writes: true, config: "values: {operations: {put: {}}}", contract: `paths:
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

func TestInputsAreJudgedOnARequestThatWorksWhereThePlainestDoesNot(t *testing.T) {
	for _, plainest := range []int{http.StatusInternalServerError, http.StatusUnprocessableEntity} {
		run := setup{only: []string{"inferred.server-error/*"}, contract: `paths:
  /files:
    get:
      operationId: list
      parameters: [{name: limit, in: query, schema: {type: integer}}, {name: path, in: query, schema: {type: string}}]
      ` + replies, handler: func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.FormValue("path") != ".":
				answer(w, plainest, `{}`)
			case r.FormValue("limit") == "-1":
				answer(w, http.StatusInternalServerError, `{}`)
			default:
				answer(w, http.StatusOK, `{}`)
			}
		}}.run(t)

		assert.True(t, run.succeeded("list"))
		assert.Contains(t, run.check(t, "inferred.server-error/list").Reason, "a negative number in limit")
	}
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

func TestAThingThatIsMadeInTheBackgroundIsFoundInItsListAndRemoved(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	var waiting []map[string]any
	run := setup{writes: true, only: []string{"inferred.create/*"}, contract: `paths:
  /boats: {get: {` + rowsReply + `}}
  /boats/upload: {post: {operationId: upload, ` + bodyOf(`required: [name], properties: {name: {type: string}}`) + `, ` + replies + `}}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch {
		case r.URL.Path == "/boats/upload":
			waiting = append(waiting, body)
			answer(w, http.StatusOK, `{}`)
		case r.URL.Path == "/boats": // each upload shows only from the second look on
			s.list(w, func(map[string]any) bool { return true })
			for _, row := range waiting {
				s.add(row)
			}
			waiting = nil
		case !strings.HasPrefix(r.URL.Path, "/boats/row-"):
			answer(w, http.StatusUnprocessableEntity, `{}`)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Equal(t, results.Pass, run.check(t, "inferred.create/upload").Outcome)
	assert.Empty(t, s.rows)
	assert.Empty(t, run.Left)
}

func TestAListMayKeepToADefaultProjectButNotLoseARow(t *testing.T) {
	for want, loses := range map[results.Outcome]bool{results.Pass: false, results.Fail: true} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 200 * time.Millisecond, only: []string{"inferred.create/*"}, contract: `paths:
  /boats:
    get: {parameters: [{name: project, in: query, schema: {type: string}}], ` + rowsReply + `}
    post: {operationId: create, ` + bodyOf(`required: [name, project], properties: {name: {type: string}, project: {type: string}}`) + `, ` + replies + `}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if r.Method == http.MethodGet && r.URL.Path == "/boats" {
				s.list(w, func(row map[string]any) bool { return !loses && row["project"] == r.FormValue("project") })
				return
			}
			s.crud(w, r, body)
		})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.create/create").Outcome)
	}
}

func TestAThingIsRemovedUnderTheNameThatARenameGaveIt(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"shape/rename"}, contract: `paths:
  /boats: {post: {` + bodyOf(`required: [name], properties: {name: {type: string}}`) + `, ` + replies + `}}
  /boats/{name}: {` + byName + `, get: {` + replies + `}, delete: {` + replies + `}}
  /boats/{name}/rename:
    ` + byName + `
    post: {operationId: rename, ` + bodyOf(`required: [new_name], properties: {new_name: {type: string}}`) + `, responses: {204: {description: d}}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch {
		case r.URL.Path == "/boats":
			s.rows[fmt.Sprint(body["name"])] = body
			answer(w, http.StatusOK, fmt.Sprintf(`{"name": %q}`, body["name"]))
		case path.Base(r.URL.Path) == "rename":
			delete(s.rows, path.Base(path.Dir(r.URL.Path)))
			s.rows[fmt.Sprint(body["new_name"])] = map[string]any{"name": body["new_name"]}
			w.WriteHeader(http.StatusNoContent)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Contains(t, run.Succeeded, "rename")
	assert.Empty(t, s.rows)
}

func TestAccessIsJudgedOnThePrivateThingWhoseNameHasTwoParts(t *testing.T) {
	const parts = `parameters: [{name: owner, in: path, required: true, schema: {type: string}}, {name: repo, in: path, required: true, schema: {type: string}}]`
	const one = `responses: {200: {description: d, content: {application/json: {schema: {$ref: "#/components/schemas/Repo"}}}}, 4XX: {description: d}}`
	for want, leaks := range map[results.Outcome]bool{results.Pass: false, results.Fail: true} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, only: []string{"inferred.access/stats"}, config: "identities: {stranger: {headers: {Who: stranger}}}", contract: `paths:
  /user/repos:
    get: {` + rowsReply + `}
    post: {` + bodyOf(`required: [name], properties: {name: {type: string}, private: {type: boolean, default: true}}`) + `, ` + one + `}
  /repos/{owner}/{repo}: {` + parts + `, get: {` + one + `}, delete: {` + replies + `}}
  /repos/{owner}/{repo}/stats: {` + parts + `, get: {operationId: stats, responses: {200: {description: d}, 4XX: {description: d}}}}
components: {schemas: {Repo: {properties: {name: {type: string}, owner: {type: string}, private: {type: boolean}}}}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			stranger := r.Header.Get("Who") != ""
			name, stats := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/repos/me/"), "/stats")
			hidden := stranger && s.rows[name]["private"] != false
			switch {
			case r.Method == http.MethodPost:
				body["owner"], s.rows[fmt.Sprint(body["name"])] = "me", body
				shown, _ := json.Marshal(body)
				answer(w, http.StatusOK, string(shown))
			case r.URL.Path == "/user/repos":
				s.list(w, func(map[string]any) bool { return !stranger })
			case s.rows[name] == nil, hidden && (!stats || !leaks):
				answer(w, http.StatusNotFound, `{}`)
			case stats:
				answer(w, http.StatusOK, `{"stars": 3}`)
			default:
				s.crud(w, r, body)
			}
		})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.access/stats").Outcome, run.check(t, "inferred.access/stats").Reason)
	}
}

func TestANumberThatMovesDuringAnUpdateFailsOnlyIfTheUpdateResetsIt(t *testing.T) {
	for want, resets := range map[results.Outcome]bool{results.Pass: false, results.Fail: true} {
		s, pushed := &table{rows: map[string]map[string]any{}}, false
		fields := bodyOf(`properties: {name: {type: string}, rank: {type: integer, minimum: 1}}`)
		run := setup{writes: true, only: []string{"inferred.update/*"}, contract: `paths:
  /boats: {post: {` + fields + `, ` + replies + `}}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}, patch: {operationId: update, ` + fields + `, ` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if row := s.rows[path.Base(r.URL.Path)]; row != nil && r.Method == http.MethodPatch {
				switch maps.Copy(row, body); {
				case body["rank"] != nil:
				case resets:
					row["rank"] = 1
				case !pushed: // as by another thing that took its place
					row["rank"], pushed = 777, true
				}
			}
			s.crud(w, r, body)
		})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.update/update").Outcome)
	}
}
