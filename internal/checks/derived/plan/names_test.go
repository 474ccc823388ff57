package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestAThingMadeAtItsPathIsFoundInItsListAsTheServiceSpellsIt(t *testing.T) {
	for name, spell := range map[string]func(string) string{"as given": strings.Clone, "upper case": strings.ToUpper} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.create/create"}, contract: `paths:
  /labels: {get: {` + rowsReply + `}}
  /labels/{label}:
    parameters: [{name: label, in: path, required: true, schema: {type: string}}]
    get: {` + replies + `}
    post: {operationId: create, ` + bodyOf(`required: [text], properties: {text: {type: string}}`) + `, responses: {201: {description: d}}}
    delete: {` + replies + `}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			switch label := spell(path.Base(r.URL.Path)); {
			case r.URL.Path == "/labels":
				s.list(w, func(map[string]any) bool { return true })
			case r.Method == http.MethodPost:
				body["name"], s.rows[label] = label, body
				w.WriteHeader(http.StatusCreated)
			default:
				r.URL.Path = "/labels/" + label
				s.crud(w, r, body)
			}
		})}.run(t)

		assert.Equal(t, results.Pass, run.check(t, "inferred.create/create").Outcome, "%s: %s", name, run.check(t, "inferred.create/create").Reason)
		assert.Empty(t, run.Warnings, name)
		assert.Empty(t, s.rows, name)
	}
}

func TestARenameTakesNoNameThatAnotherThingMayHave(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	for c := 'a'; c <= 'z'; c++ {
		s.rows[string(c)] = map[string]any{"name": string(c)}
	}
	before := maps.Clone(s.rows)
	const name = `{type: string, minLength: 1, pattern: "^[a-z]+$"}`
	run := setup{writes: true, only: []string{"*/rename"}, contract: `paths:
  /boats: {post: {` + bodyOf(`required: [name], properties: {name: `+name+`}`) + `, ` + replies + `}}
  /boats/{name}: {` + byName + `, get: {` + replies + `}, delete: {` + replies + `}}
  /boats/{name}/rename: {` + byName + `, post: {operationId: rename, ` + bodyOf(`required: [new_name], properties: {new_name: `+name+`}`) + `, ` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		old := path.Base(path.Dir(r.URL.Path))
		given, _ := body["new_name"].(string)
		switch {
		case r.URL.Path == "/boats":
			given = fmt.Sprint(body["name"])
		case r.Method != http.MethodPost:
			s.crud(w, r, body)
			return
		case s.rows[old] == nil || given == "" || strings.Trim(given, "abcdefghijklmnopqrstuvwxyz") != "":
			answer(w, http.StatusUnprocessableEntity, `{}`)
			return
		}
		delete(s.rows, old)
		s.rows[given] = map[string]any{"name": given, "written": true}
		shown, _ := json.Marshal(s.rows[given])
		answer(w, http.StatusOK, string(shown))
	})}.run(t)

	assert.True(t, run.succeeded("rename"))
	assert.Equal(t, before, s.rows)
}
