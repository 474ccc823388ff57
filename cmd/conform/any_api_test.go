package main

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestRepliesAsServersSendThem(t *testing.T) {
	t.Parallel()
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
		run := runOn(t, c.contract, serve(t, c.handler), "--config", writeTemp(t, "conform.yaml", "timeouts: {stream: 200ms}"), "-H", c.header)
		assert.Equal(t, c.status, run.status, "%s\n%s", name, run.output)
	}
}

func TestAReferenceToAnotherOriginNeedsTheFlagAndGetsNoCredentials(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	files, _ := filepath.Glob("../../../shared/cases/*/case.json")
	files = append(files, "../../internal/openapi/testdata/cases/tolls/case.json")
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
	t.Parallel()
	files, _ := filepath.Glob("../../../shared/specs/*/openapi*")
	files = append(files, "../../internal/openapi/testdata/ferries.yaml")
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
