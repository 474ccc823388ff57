package plan_test

import (
	"fmt"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAKeyThatIsPinnedForEveryOperationAimsNoWriteToAStore(t *testing.T) {
	const q = `parameters: [{name: key, in: query, required: true, schema: {type: string}}], `
	const key = `key: {type: string, default: theirs, example: theirs}`
	for name, ops := range map[string]string{"query": `
    put: {operationId: put, ` + q + bodyOf(`required: [value], properties: {value: {type: string}}`) + `, ` + replies + `}
    delete: {operationId: delete, ` + q + replies + `}
`, "body": `
    put: {operationId: put, ` + bodyOf(`required: [key, value], properties: {`+key+`, value: {type: string}}`) + `, ` + replies + `}
    delete: {operationId: delete, ` + bodyOf(`required: [key], properties: {`+key+`}`) + `, ` + replies + `}
`} {
		t.Run(name, func(t *testing.T) {
			s := &table{rows: map[string]map[string]any{"theirs": {"value": "kept"}, "pinned": {"value": "kept"}}}
			setup{writes: true, only: []string{"shape/*"}, config: "values: {parameters: {key: pinned}}", contract: `paths:
  /items:
    get: {operationId: get, ` + q + replies + `}` + ops, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				key, _ := body["key"].(string)
				key += r.URL.Query().Get("key")
				switch r.Method {
				case http.MethodPut:
					s.rows[key] = body
				case http.MethodDelete:
					delete(s.rows, key)
				}
				answer(w, http.StatusOK, `{}`)
			})}.run(t)
			assert.JSONEq(t, `{"pinned":{"value":"kept"},"theirs":{"value":"kept"}}`, asJSON(s.rows))
		})
	}
}

func TestAUsersNumberIsNotTakenForAnAuthors(t *testing.T) {
	tables := map[string]map[string]map[string]any{"users": {}, "books": {}, "authors": {"1": {"name": "theirs"}}}
	s := &table{}
	const one = `responses: {200: {description: d, content: {application/json: {schema: {properties: {id: {type: integer}, name: {}}}}}}, 4XX: {description: d}}`
	const id = `{name: id, in: path, required: true, schema: {type: integer}}`
	create := bodyOf(`required: [name], properties: {name: {type: string}}`) + `, ` + one
	setup{writes: true, settle: 300 * time.Millisecond, only: []string{"shape/dropAuthor"}, contract: `paths:
  /users: {post: {` + create + `}}
  /users/{id}: {parameters: [` + id + `], get: {` + one + `}, delete: {` + one + `}}
  /books: {post: {` + create + `}}
  /books/{id}: {parameters: [` + id + `], get: {` + one + `}, delete: {` + one + `}}
  /books/{id}/authors/{author_id}: {parameters: [` + id + `, {name: author_id, in: path, required: true, schema: {type: integer}}], get: {` + one + `}, delete: {operationId: dropAuthor, ` + one + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		if r.Method == http.MethodPost {
			rows := tables[path.Base(r.URL.Path)]
			body["id"] = len(rows) + 1
			rows[fmt.Sprint(body["id"])] = body
			answer(w, http.StatusOK, asJSON(body))
			return
		}
		s.rows = tables[path.Base(path.Dir(r.URL.Path))]
		s.crud(w, r, body)
	})}.run(t)

	assert.NotEmpty(t, tables["authors"])
}

func TestOnlyADelayBeforeAStartGetsAnOverflow(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	var got []string
	setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(`wait_timeout: {type: integer, description: "Seconds to hold the reply until the boat is running"}, purge_count: {type: integer, description: "How many of the oldest boats to purge before this one starts"}`),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if body["wait_timeout"] != nil || body["purge_count"] != nil {
				got = append(got, asJSON(body))
			}
			s.crud(w, r, body)
		})}.run(t)

	assert.Empty(t, got)
}
