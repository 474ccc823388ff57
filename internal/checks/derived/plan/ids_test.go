package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

const shelves = `servers: [{url: "https://shelves.invalid/v2"}]
paths:
  /books:
    get: {operationId: list, responses: {200: {description: ok}}}
    post:
      operationId: add
      requestBody: &book
        content:
          application/json:
            schema: {type: object, required: [id, title], properties: {id: {type: integer, minimum: 1}, title: {type: string, maxLength: 20}}}
            example: {id: 1, title: Example}
      responses: {200: {description: ok}, 400: {description: bad}}
    delete: {operationId: burn, responses: {204: {description: ok}}}
  /books/{bookId}:
    parameters: [{name: bookId, in: path, required: true, example: 1, schema: {type: integer, minimum: 1}}]
    get: {operationId: read, responses: &found {200: {description: ok}, 400: {description: bad}, 404: {description: none}}}
    put: {operationId: change, requestBody: *book, responses: *found}
    delete: {operationId: remove, responses: *found}
  /books/{bookId}/lend:
    parameters: [{name: bookId, in: path, required: true, schema: {type: integer}}]
    post: {operationId: lend, responses: *found}
`

// library keeps books by id. Adding one with a known id overwrites it, as many services do.
func library(books map[int]string) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var book struct {
			ID    int
			Title string
		}
		unreadable := r.ContentLength > 0 && json.NewDecoder(r.Body).Decode(&book) != nil
		parts := strings.Split(strings.TrimPrefix(r.URL.Path, "/v2/books"), "/")
		id, _ := strconv.Atoi(parts[min(1, len(parts)-1)])
		switch _, known := books[id]; {
		case unreadable, r.Method == http.MethodPost && len(parts) == 1 && book.ID < 1:
			w.WriteHeader(http.StatusBadRequest)
		case len(parts) == 1 && r.Method == http.MethodGet:
			rows := []map[string]int{}
			for _, id := range slices.Sorted(maps.Keys(books)) {
				rows = append(rows, map[string]int{"id": id})
			}
			page, _ := json.Marshal(map[string]any{"data": rows})
			answer(w, http.StatusOK, string(page))
		case len(parts) == 1 && r.Method == http.MethodPost:
			books[book.ID] = book.Title
			answer(w, http.StatusOK, fmt.Sprintf(`{"id": %d}`, book.ID))
		case len(parts) == 1:
			clear(books)
		case !known:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodDelete:
			delete(books, id)
		case r.Method != http.MethodGet:
			books[id] = "changed"
		}
	}
}

func TestOnlySafeMethodsUntilWrites(t *testing.T) {
	books := map[int]string{41: "Theirs"}
	handler := library(books)
	run := setup{contract: shelves, handler: func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "GET", r.Method)
		handler(w, r)
	}}.run(t)
	assert.Empty(t, run.having(results.Fail, results.Error))
	assert.True(t, run.succeeded("read"), "the id comes from the list, not the example")
}

func TestWritesTouchOnlyWhatTheRunMade(t *testing.T) {
	books := map[int]string{1: "Theirs", 2: "Theirs too"}
	run := setup{contract: shelves, handler: library(books), writes: true, config: "values: {parameters: {bookId: 2}, operations: {add: {}, lend: {}}}"}.run(t)
	assert.Empty(t, run.having(results.Fail, results.Error))
	for _, operation := range []string{"add", "read", "change", "remove", "lend"} {
		assert.True(t, run.succeeded(operation), operation)
	}
	assert.Equal(t, results.Skip, run.check(t, "shape/burn").Outcome)
	assert.Equal(t, map[int]string{1: "Theirs", 2: "Theirs too"}, books)
	assert.Empty(t, run.Left)
}

func TestIDsComeFromLinksAndPins(t *testing.T) {
	const linked = `paths:
  /me:
    get:
      responses:
        200: {description: ok, links: {home: {operationId: home, parameters: {code: "$response.body#/places/0/code"}}}}
  /at/{code}:
    get: {operationId: home, parameters: [&code {name: code, in: path, required: true, schema: {type: string}}], responses: &ok {200: {description: ok}}}
  /near/{code}:
    get: {operationId: near, parameters: [*code], responses: *ok}
`
	target := func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains([]string{"/me", "/at/x7", "/near/y8"}, r.URL.Path) {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		answer(w, http.StatusOK, `{"places": [{"code": "x7"}]}`)
	}
	guessed := setup{contract: linked, handler: target, only: []string{"shape/*"}}.run(t)
	assert.Empty(t, guessed.having(results.Fail, results.Error))
	assert.True(t, guessed.succeeded("home"))
	assert.Contains(t, fmt.Sprint(guessed.Warnings), "near never succeeded")
	assert.Equal(t, results.Pass, guessed.check(t, "shape/GET /me").Outcome)

	pinned := setup{contract: linked, handler: target, only: []string{"shape/*"}, config: "values: {operations: {near: {path: {code: y8}}}}"}.run(t)
	assert.True(t, pinned.succeeded("near"))
	assert.Empty(t, pinned.Warnings)
}

func TestListsThatEachNeedTheOthersIDAreRead(t *testing.T) {
	list := func(p string) string {
		return `{get: {parameters: [{name: ` + p + `, in: query, required: true, schema: {type: string}}], ` + rowsReply + `}}`
	}
	run := setup{only: []string{"shape/read"}, contract: `paths:
  /teams: ` + list("user_id") + `
  /teams/{id}: {` + byID + `, get: {operationId: read, ` + replies + `}}
  /users: ` + list("team_id") + `
  /users/{id}: {` + byID + `, get: {` + replies + `}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "s") {
			answer(w, http.StatusOK, `[{"id":"a"}]`)
			return
		}
		answer(w, http.StatusOK, `{"id":"a"}`)
	}}.run(t)

	assert.True(t, run.succeeded("read"))
}
