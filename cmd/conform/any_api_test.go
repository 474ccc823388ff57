package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

const contractHead = "openapi: 3.1.0\ninfo: {title: Test, version: '1'}\n"

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func runOn(t *testing.T, contract, target, line string, more ...string) finished {
	return runLine(t.Context(), t, "run "+line, append(more, "--spec", writeTemp(t, "api.yaml", contractHead+contract), "--target", target)...)
}

func answer(w http.ResponseWriter, mediaType, body string) {
	w.Header().Set("Content-Type", mediaType)
	_, _ = io.WriteString(w, body)
}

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
			answer(w, "application/json", string(page))
		case len(parts) == 1 && r.Method == http.MethodPost:
			books[book.ID] = book.Title
			answer(w, "application/json", fmt.Sprintf(`{"id": %d}`, book.ID))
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
	run := runOn(t, shelves, serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "GET", r.Method)
		handler(w, r)
	}), "--strict")
	assert.Equal(t, 0, run.status, run.output)
	assert.True(t, run.seen("read", "200"), "the id comes from the list, not the example")
}

func TestWritesTouchOnlyWhatTheRunMade(t *testing.T) {
	books := map[int]string{1: "Theirs", 2: "Theirs too"}
	run := runOn(t, shelves, serve(t, library(books))+"/v2", "--writes --config", writeTemp(t, "conform.yaml", "values: {parameters: {bookId: 2}}"))
	require.Equal(t, 0, run.status, run.output)
	for _, operation := range []string{"add", "read", "change", "remove", "lend"} {
		assert.True(t, run.seen(operation, "200"), operation)
	}
	assert.Equal(t, results.Skip, run.check(t, "shape/burn").Outcome)
	assert.Equal(t, map[int]string{1: "Theirs", 2: "Theirs too"}, books)
	assert.Empty(t, run.Runs[0].Left)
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
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains([]string{"/me", "/at/x7", "/near/y8"}, r.URL.Path) {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		answer(w, "application/json", `{"places": [{"code": "x7"}]}`)
	})
	guessed := runOn(t, linked, target, "--only shape/*")
	assert.Equal(t, 0, guessed.status, guessed.output)
	assert.True(t, guessed.seen("home", "200"))
	assert.Contains(t, guessed.output, "near never succeeded")
	assert.Equal(t, results.Pass, guessed.check(t, "shape/GET /me").Outcome)

	pinned := runOn(t, linked, target, "--only shape/* --strict --config", writeTemp(t, "conform.yaml", "values: {operations: {near: {path: {code: y8}}}}"))
	assert.Equal(t, 0, pinned.status, pinned.output)
}

func TestRepliesAsServersSendThem(t *testing.T) {
	const counted = `{type: object, required: [n], properties: {n: {type: integer}}}`
	plain := "paths: {/x: {get: {responses: {200: {description: ok, content: {application/json: {schema: " + counted + "}}}}}}}"
	items := "paths: {/x: {get: {responses: {200: {description: ok, content: {text/event-stream: {itemSchema: " +
		"{type: object, properties: {data: {type: string, contentMediaType: application/json, contentSchema: " + counted + "}}}}}}}}}}"
	zipped := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Encoding", "gzip")
			writer := gzip.NewWriter(w)
			_, _ = io.WriteString(writer, body)
			_ = writer.Close()
		}
	}
	endless := func(data string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			answer(w, "text/event-stream", "data: "+data+"\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}
	for name, c := range map[string]struct {
		contract, header string
		handler          http.HandlerFunc
		status           int
	}{
		"HEAD has no body":      {strings.Replace(plain, "get:", "head:", 1), "A: b", func(w http.ResponseWriter, _ *http.Request) { answer(w, "application/json", "") }, 0},
		"gzip":                  {plain, "A: b", zipped(`{"n": 1}`), 0},
		"gzip, asked by hand":   {plain, "Accept-Encoding: gzip", zipped(`{"n": 1}`), 0},
		"gzip, wrong":           {plain, "Accept-Encoding: gzip", zipped(`{"n": "one"}`), 1},
		"itemSchema in 3.1":     {items, "A: b", endless(`{"n": 1}`), 0},
		"itemSchema, wrong":     {items, "A: b", endless(`{"n": 1.5}`), 1},
		"an unlisted 404":       {plain, "A: b", http.NotFound, 1},
		"a redirect is a reply": {plain, "A: b", http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, 1},
	} {
		run := runOn(t, c.contract, serve(t, c.handler), "--config", writeTemp(t, "conform.yaml", "timeouts: {stream: 500ms}"), "-H", c.header)
		assert.Equal(t, c.status, run.status, "%s\n%s", name, run.output)
	}
}

func TestAReferenceToAnotherOriginNeedsTheFlagAndGetsNoCredentials(t *testing.T) {
	var asked atomic.Int64
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		assert.Empty(t, r.Header.Get("Authorization"))
		answer(w, "text/plain", "type: object")
	})
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer for-the-target", r.Header.Get("Authorization"))
		if r.URL.Path == "/contract" {
			answer(w, "text/html", contractHead+"paths: {/x: {get: {responses: {200: {description: ok, content: {application/json: {schema: {$ref: '"+elsewhere+"/x.yaml'}}}}}}}}")
			return
		}
		answer(w, "application/json", "{}")
	})
	flags := []string{"--spec", target + "/contract", "--target", target, "-H", "Authorization: Bearer for-the-target"}
	refused := runLine(t.Context(), t, "run", flags...)
	assert.Equal(t, 2, refused.status)
	assert.Contains(t, refused.output, "--allow-remote-refs")
	assert.Zero(t, asked.Load())

	allowed := runLine(t.Context(), t, "run --allow-remote-refs", flags...)
	assert.Equal(t, 0, allowed.status, allowed.output)
	assert.NotContains(t, allowed.written(t), "for-the-target")
}

func TestTheCasesFromPublicReports(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/cases/*/case.json")
	if len(files) == 0 {
		t.Skip("the cases are not beside this checkout")
	}
	type entry struct {
		Path, Body string
		Status     int
		Headers    map[string]string
	}
	for _, file := range files {
		var c struct {
			Base      string
			Good, Bad []entry
		}
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(content, &c))
		for status, entries := range [][]entry{c.Good, c.Bad} {
			for _, e := range entries {
				target := serve(t, func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path != e.Path {
						http.NotFound(w, r)
						return
					}
					w.Header()["Content-Type"] = nil
					for name, value := range e.Headers {
						w.Header().Set(name, value)
					}
					w.WriteHeader(e.Status)
					_, _ = io.WriteString(w, e.Body)
				})
				for _, base := range slices.Compact([]string{"", c.Base}) {
					run := runLine(t.Context(), t, "run --only shape/*", "--spec", filepath.Join(filepath.Dir(file), "openapi.yaml"), "--target", target+base)
					assert.Equal(t, status, run.status, "%s %+v\n%s", file, e, run.output)
				}
			}
		}
	}
}

func TestPublishedContractsPlanTheirChecks(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/specs/*/openapi*")
	if len(files) == 0 {
		t.Skip("the contracts are not beside this checkout")
	}
	for _, file := range files {
		path, err := filepath.Abs(file)
		require.NoError(t, err)
		dir := t.TempDir()
		require.Equal(t, 0, runProcess(t, dir, nil, "init", "--spec", path).status)
		listed := runProcess(t, dir, nil, "list")
		assert.Equal(t, 0, listed.status, listed.output)
		assert.Contains(t, listed.output, "shape/")
	}
}
