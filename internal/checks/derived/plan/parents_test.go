package plan_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

const byName = `parameters: [{name: name, in: path, required: true, schema: {type: string}}]`

func TestReadsShareAParentWhichIsRemovedAtTheEnd(t *testing.T) {
	contract := boats("") + `  /boats/{id}/sails/{sail}: {parameters: [{name: id, in: path, required: true, schema: {type: string}}, {name: sail, in: path, required: true, schema: {type: string}}], get: {` + replies + `}}
`
	const views = 20
	for i := range views {
		contract += fmt.Sprintf("  /boats/{id}/view%d: {%s, get: {operationId: view%[1]d, %[3]s}}\n", i, byID, replies)
	}
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"shape/view*"}, contract: contract, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		if strings.HasPrefix(path.Base(r.URL.Path), "view") {
			r.URL.Path = path.Dir(r.URL.Path)
		}
		s.crud(w, r, body)
	})}.run(t)

	assert.Len(t, slices.DeleteFunc(run.Succeeded, func(op string) bool { return !strings.HasPrefix(op, "view") }), views)
	assert.LessOrEqual(t, s.next, 4, "one for each check that runs at once")
	assert.Empty(t, s.rows)
	assert.Empty(t, run.Left)
}

func TestAMembershipNamesOnlyAUserThatTheCheckMade(t *testing.T) {
	s := &table{rows: map[string]map[string]any{"theirs": {"username": "theirs"}}}
	const username = `{name: username, in: path, required: true, schema: {type: string}}`
	var joined []string
	run := setup{writes: true, only: []string{"shape/join"}, contract: boats("") + `  /users: {get: {` + rowsReply + `}, post: {` + bodyOf(`required: [username], properties: {username: {type: string}}`) + `, ` + replies + `}}
  /users/{username}: {parameters: [` + username + `], get: {` + replies + `}, delete: {` + replies + `}}
  /boats/{id}/members/{username}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}, ` + username + `]
    put: {operationId: join, ` + replies + `}
    delete: {` + replies + `}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch user := path.Base(r.URL.Path); {
		case r.URL.Path == "/users" && r.Method == http.MethodGet:
			s.list(w, func(row map[string]any) bool { return row["username"] != nil })
		case r.URL.Path == "/users":
			s.rows[fmt.Sprint(body["username"])] = body
			answer(w, http.StatusOK, fmt.Sprintf(`{"username": %q}`, body["username"]))
		case strings.Contains(r.URL.Path, "/members/") && s.rows[user] != nil:
			joined = append(joined, user)
			answer(w, http.StatusOK, `{}`)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.True(t, run.succeeded("join"))
	assert.NotContains(t, joined, "theirs")
	assert.Equal(t, map[string]map[string]any{"theirs": {"username": "theirs"}}, s.rows)
}

func TestACreateThatWorksOnlyWithAFlagGetsIt(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.create/create"}, contract: boats(`painted: {type: boolean}, moored: {type: boolean}`),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if r.Method == http.MethodPost && (body["moored"] != true || body["painted"] != nil) {
				answer(w, http.StatusUnprocessableEntity, `{}`)
				return
			}
			s.crud(w, r, body)
		})}.run(t)

	assert.True(t, run.succeeded("create"))
	assert.Empty(t, s.rows)
}

func TestAPostAtAThingsOwnPathMakesItIfItAnswers201(t *testing.T) {
	s := &table{rows: map[string]map[string]any{"theirs": {"name": "theirs"}}}
	run := setup{writes: true, only: []string{"inferred.delete/remove"}, contract: `paths:
  /files/{name}:
    ` + byName + `
    get: {` + replies + `}
    post: {` + bodyOf(`required: [text], properties: {text: {type: string}}`) + `, responses: {201: {description: d}}}
    delete: {operationId: remove, ` + replies + `}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		if r.Method == http.MethodPost {
			s.rows[path.Base(r.URL.Path)] = body
			w.WriteHeader(http.StatusCreated)
			return
		}
		s.crud(w, r, body)
	})}.run(t)

	assert.Equal(t, results.Pass, run.check(t, "inferred.delete/remove").Outcome, run.check(t, "inferred.delete/remove").Reason)
	assert.Equal(t, map[string]map[string]any{"theirs": {"name": "theirs"}}, s.rows)
}

func TestARenamedThingThatOnlyAListShowsIsRemoved(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	fields := bodyOf(`required: [name], properties: {name: {type: string}}`)
	run := setup{writes: true, only: []string{"shape/rename"}, contract: `paths:
  /boats: {get: {` + rowsReply + `}, post: {` + fields + `, ` + replies + `}}
  /boats/{name}: {` + byName + `, delete: {` + replies + `}, patch: {operationId: rename, ` + fields + `, responses: {204: {description: d}, 4XX: {description: d}}}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch old := path.Base(r.URL.Path); {
		case r.Method == http.MethodGet:
			s.list(w, func(map[string]any) bool { return true })
		case r.Method == http.MethodPost:
			s.rows[fmt.Sprint(body["name"])] = body
			shown, _ := json.Marshal(body)
			answer(w, http.StatusOK, string(shown))
		case r.Method == http.MethodPatch && s.rows[old] != nil:
			delete(s.rows, old)
			s.rows[fmt.Sprint(body["name"])] = body
			w.WriteHeader(http.StatusNoContent)
		default:
			s.crud(w, r, body)
		}
	})}.run(t)

	assert.Contains(t, run.Succeeded, "rename")
	assert.Empty(t, s.rows)
}
