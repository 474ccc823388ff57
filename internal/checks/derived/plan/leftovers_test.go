package plan_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAThingThatIsStoredBeforeAServerErrorIsRemoved(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	setup{writes: true, settle: 300 * time.Millisecond, only: []string{"inferred.server-error/create"}, contract: `paths:
  /boats: {get: {` + rowsReply + `}, post: {operationId: create, ` + bodyOf(`required: [title, note], properties: {title: {type: string}, note: {type: string}}`) + `, ` + replies + `}}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch {
		case r.Method == http.MethodGet && r.URL.Path == "/boats":
			s.list(w, func(map[string]any) bool { return true })
		case r.Method == http.MethodPost && body["note"] == "":
			s.add(body)
			answer(w, http.StatusInternalServerError, `{}`)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Empty(t, s.rows)
}

func TestASharedParentIsNotRenamed(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	setup{writes: true, settle: 300 * time.Millisecond, only: []string{"shape/addSail"}, contract: `paths:
  /boats: {post: {` + bodyOf(`required: [name], properties: {name: {type: string}}`) + `, ` + replies + `}}
  /boats/{name}: {` + byName + `, get: {` + replies + `}, delete: {` + replies + `}}
  /boats/{name}/rename:
    ` + byName + `
    post: {operationId: rename, ` + bodyOf(`required: [new_name], properties: {new_name: {type: string}}`) + `, responses: {204: {description: d}, 4XX: {description: d}}}
  /boats/{name}/sails: {` + byName + `, post: {operationId: addSail, ` + bodyOf(`required: [boat_id, title], properties: {boat_id: {type: string}, title: {type: string}}`) + `, ` + replies + `}}
  /boats/{name}/sails/{id}: {parameters: [{name: name, in: path, required: true, schema: {type: string}}, {name: id, in: path, required: true, schema: {type: string}}], get: {` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		old := path.Base(path.Dir(r.URL.Path))
		switch {
		case r.URL.Path == "/boats":
			s.rows[fmt.Sprint(body["name"])] = body
			answer(w, http.StatusOK, asJSON(body))
		case path.Base(r.URL.Path) == "sails":
			answer(w, http.StatusUnprocessableEntity, `{}`)
		case path.Base(r.URL.Path) == "rename" && s.rows[old] == nil:
			answer(w, http.StatusNotFound, `{}`)
		case path.Base(r.URL.Path) == "rename":
			delete(s.rows, old)
			s.rows[fmt.Sprint(body["new_name"])] = map[string]any{"name": body["new_name"]}
			w.WriteHeader(http.StatusNoContent)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Empty(t, s.rows)
}

func TestWhatAPutMadeBesideAPostIsRemoved(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	fields := bodyOf(`required: [text], properties: {text: {type: string}}`)
	setup{writes: true, settle: 300 * time.Millisecond, only: []string{"shape/put"}, contract: `paths:
  /files/{name}:
    ` + byName + `
    get: {` + replies + `}
    put: {operationId: put, ` + fields + `, ` + replies + `}
    post: {operationId: append, ` + fields + `, responses: {201: {description: d}, 4XX: {description: d}}}
    delete: {operationId: remove, ` + replies + `}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		name := path.Base(r.URL.Path)
		switch {
		case r.Method == http.MethodPut:
			s.rows[name] = body
			answer(w, http.StatusOK, asJSON(body))
		case r.Method == http.MethodPost && s.rows[name] == nil:
			answer(w, http.StatusNotFound, `{}`)
		case r.Method == http.MethodPost:
			w.WriteHeader(http.StatusCreated)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Empty(t, s.rows)
}

const userRoutes = `  /users: {get: {` + rowsReply + `}, post: {requestBody: {required: true, content: {application/json: {schema: {type: object, required: [username], properties: {username: {type: string}}}}}}, ` + replies + `}}
`

func TestALinkUnderAPinnedParentIsRemoved(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	quotas := map[string]any{}
	const username = `{name: username, in: path, required: true, schema: {type: string}}`
	setup{writes: true, settle: 300 * time.Millisecond, config: "values: {parameters: {org: acme}}", only: []string{"shape/setQuota"}, contract: "paths:\n" + userRoutes + `  /users/{username}: {parameters: [` + username + `], get: {` + replies + `}, delete: {` + replies + `}}
  /orgs/{org}/quotas/{username}:
    parameters: [{name: org, in: path, required: true, schema: {type: string}}, ` + username + `]
    get: {` + replies + `}
    put: {operationId: setQuota, ` + bodyOf(`required: [note], properties: {note: {type: string}}`) + `, ` + replies + `}
    delete: {` + replies + `}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch {
		case r.URL.Path == "/users" && r.Method == http.MethodGet:
			s.list(w, func(map[string]any) bool { return true })
		case r.URL.Path == "/users":
			s.rows[fmt.Sprint(body["username"])] = body
			answer(w, http.StatusOK, asJSON(body))
		case strings.Contains(r.URL.Path, "/quotas/"):
			switch r.Method {
			case http.MethodPut:
				quotas[r.URL.Path] = body
			case http.MethodDelete:
				delete(quotas, r.URL.Path)
			}
			answer(w, http.StatusOK, `{}`)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Empty(t, quotas)
}

func TestAThingThatNoPathShowsIsReportedAsLeft(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, settle: 300 * time.Millisecond, only: []string{"shape/create"}, contract: boats(""),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if r.Method == http.MethodPost {
				s.add(body)
				answer(w, http.StatusOK, asJSON(map[string]any{"id": fmt.Sprint("job-", s.next), "name": body["name"]}))
				return
			}
			s.crud(w, r, body)
		})}.run(t)

	assert.NotEmpty(t, s.rows)
	assert.Len(t, run.Left, len(s.rows))
}

func TestANewRowWithNoTextIsListedAndNotDeleted(t *testing.T) {
	s := &table{rows: map[string]map[string]any{"old": {"id": "old"}}}
	contract := strings.Replace(boats(integers(1)), "/boats: {", "/boats: {get: {"+rowsReply+"}, ", 1)
	run := setup{writes: true, settle: 200 * time.Millisecond, only: []string{"shape/create"}, contract: contract,
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if r.Method == http.MethodGet && r.URL.Path == "/boats" {
				s.list(w, func(map[string]any) bool { return true })
				return
			}
			if r.Method == http.MethodPost {
				s.rows["beside"] = map[string]any{"id": "beside"}
			}
			s.crud(w, r, body)
		})}.run(t)

	require.Len(t, run.Left, 1)
	assert.Contains(t, run.Left[0], "perhaps beside, one of boats")
	assert.Contains(t, s.rows, "beside")
}
