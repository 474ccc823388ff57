package plan_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// boats is a contract of one kind of thing, with the properties given.
func boats(properties string) string {
	return `paths:
  /boats: {post: {operationId: create, ` + bodyOf(`properties: {name: {type: string}, `+properties+`}`) + `, ` + replies + `}}
  /boats/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
`
}

// integers are the properties n0, n1 and so on.
func integers(count int) string {
	var properties []string
	for i := range count {
		properties = append(properties, fmt.Sprintf("n%d: {type: integer}", i))
	}
	return strings.Join(properties, ", ")
}

func TestTheOneMemberOfALargeFilterThatCrashesIsNamed(t *testing.T) {
	filter := `{type: object, properties: {` + integers(40) + `}}`
	run := setup{only: []string{"inferred.server-error/*"}, contract: `paths:
  /boats/search: {post: {operationId: search, ` + bodyOf(`properties: {hull: `+filter+`, mast: `+filter+`, sail: `+filter+`}`) + `, ` + rowsReply + `}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		var body map[string]map[string]any
		_ = json.NewDecoder(r.Body).Decode(&body) // as a lax service would
		if n, _ := body["sail"]["n27"].(float64); n > 1e19 {
			answer(w, http.StatusInternalServerError, `{}`)
			return
		}
		answer(w, http.StatusOK, `[]`)
	}}.run(t)

	found := run.check(t, "inferred.server-error/search")
	assert.Equal(t, results.Fail, found.Outcome)
	assert.Contains(t, found.Reason, "sail.n27")
	assert.NotContains(t, found.Reason, "more such places")
}

func TestAFieldThatIsRefusedHidesNoCrashInAnotherOfTheSameRequest(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(integers(12)),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			switch {
			case body["n0"] == -1.0:
				answer(w, http.StatusUnprocessableEntity, `{}`)
			case body["n9"] == -1.0:
				answer(w, http.StatusInternalServerError, `{}`)
			default:
				s.crud(w, r, body)
			}
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/create").Reason, "a negative number in n9")
}

// A service may store what lies deeper as it came, and then fail to list anybody's rows.
func TestBrokenTextGoesOnlyIntoACreatesOwnFields(t *testing.T) {
	var inName, deeper atomic.Int64
	s := &table{rows: map[string]map[string]any{}}
	setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(`crew: {type: object, required: [name], properties: {name: {type: string}}}`),
		handler: func(w http.ResponseWriter, r *http.Request) {
			sent, _ := io.ReadAll(r.Body)
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(sent, &fields) // some bodies are not objects
			inName.Add(int64(strings.Count(string(fields["name"]), `\ud83d`)))
			deeper.Add(int64(strings.Count(string(fields["crew"]), `\ud83d`)))
			r.Body = io.NopCloser(strings.NewReader(string(sent)))
			s.serve(s.crud)(w, r)
		}}.run(t)

	assert.Positive(t, inName.Load())
	assert.Zero(t, deeper.Load())
}

func TestACreateAtItsOwnPathGetsNoBrokenTextBelowItsFields(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	deeper := 0
	setup{writes: true, only: []string{"inferred.server-error/put"}, contract: `paths:
  /files/{name}:
    ` + byName + `
    get: {` + replies + `}
    post: {operationId: put, ` + bodyOf(`required: [crew, title], properties: {title: {type: string}, crew: {type: object, required: [name], properties: {name: {type: string}}}}`) + `, responses: {201: {description: d}, 4XX: {description: d}}}
    delete: {` + replies + `}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(sent, &fields)
		r.Body = io.NopCloser(strings.NewReader(string(sent)))
		s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			deeper += strings.Count(string(fields["crew"]), `\ud83d`)
			if r.Method == http.MethodPost && body != nil {
				s.rows[path.Base(r.URL.Path)] = body
				w.WriteHeader(http.StatusCreated)
				return
			}
			s.crud(w, r, body)
		})(w, r)
	}}.run(t)

	assert.Zero(t, deeper)
}

func TestA404ForOnePartOfAnInputHidesNoOther(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(`flag: {type: string}, zone: {type: string}`),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			switch {
			case len(fmt.Sprint(body["flag"])) > 300:
				answer(w, http.StatusNotFound, `{}`)
			case len(fmt.Sprint(body["zone"])) > 300:
				answer(w, http.StatusInternalServerError, `{}`)
			default:
				s.crud(w, r, body)
			}
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/create").Reason, "characters in zone")
}

// Once it is stored, JSON cannot show the thing, nor its list.
func TestOnlyAThingThatCanBeDeletedIsGivenANumberPastAnyFloat(t *testing.T) {
	sent := map[string]int{}
	s := &table{rows: map[string]map[string]any{}}
	contract := strings.Replace(boats(`draught: {type: number}`), "delete:", "patch: {"+bodyOf(`properties: {draught: {type: number}}`)+", "+replies+"}, delete:", 1)
	setup{writes: true, only: []string{"inferred.server-error/*"}, contract: contract, handler: func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		s.serve(func(w http.ResponseWriter, r *http.Request, fields map[string]any) {
			sent[r.Method] += strings.Count(string(body), "1e999")
			sent[string(body)]++
			s.crud(w, r, fields)
		})(w, r)
	}}.run(t)

	assert.Zero(t, sent[http.MethodPost])
	assert.Greater(t, sent[http.MethodPatch], sent["1e999"], "in a field")
	assert.Positive(t, sent["1e999"], "as the whole body")
}

func TestAValueThatCrashesAllOfAFilterIsShownOnceForEachField(t *testing.T) {
	var crashes atomic.Int64
	filter := `{type: object, properties: {` + integers(40) + `}}`
	run := setup{only: []string{"inferred.server-error/*"}, contract: `paths:
  /boats/search: {post: {operationId: search, ` + bodyOf(`properties: {hull: `+filter+`, sail: `+filter+`}`) + `, ` + rowsReply + `}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "18446744073709551617") {
			crashes.Add(1)
			answer(w, http.StatusInternalServerError, `{}`)
			return
		}
		answer(w, http.StatusOK, `[]`)
	}}.run(t)

	assert.Len(t, run.check(t, "inferred.server-error/search").Findings, 2)
	assert.Less(t, crashes.Load(), int64(30))
}

func TestABodyOrAHeaderThatAFrameworkFailsOnIsNamed(t *testing.T) {
	for want, crashes := range map[string]func(r *http.Request, body string) bool{
		"bytes that are no text as the body":       func(_ *http.Request, body string) bool { return !utf8.ValidString(body[:min(len(body), 2)]) },
		"a byte that is not UTF-8 in X-Request-Id": func(r *http.Request, _ string) bool { return !utf8.ValidString(r.Header.Get("X-Request-Id")) },
		"a byte that is not UTF-8 in User-Agent":   func(r *http.Request, _ string) bool { return !utf8.ValidString(r.UserAgent()) },
		"a schema that refers to nothing in form":  func(_ *http.Request, body string) bool { return strings.Contains(body, "$ref") },
	} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(`form: {type: object, description: A JSON Schema.}`),
			handler: func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if crashes(r, string(body)) {
					answer(w, http.StatusInternalServerError, `{}`)
					return
				}
				r.Body = io.NopCloser(strings.NewReader(string(body)))
				s.serve(s.crud)(w, r)
			}}.run(t)

		assert.Contains(t, run.check(t, "inferred.server-error/create").Reason, "each time for "+want+",")
	}
}

func TestACreateGetsTheIDOfAnotherThingOfTheRunsOwn(t *testing.T) {
	for status, want := range map[int]results.Outcome{http.StatusConflict: results.Pass, http.StatusOK: results.Pass, http.StatusInternalServerError: results.Fail} {
		theirs := map[string]any{"id": "row-0", "name": "theirs"}
		s, duplicates := &table{rows: map[string]map[string]any{"row-0": maps.Clone(theirs)}}, 0
		run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(`id: {type: string}`),
			handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				row := s.rows[fmt.Sprint(body["id"])]
				if row == nil {
					s.crud(w, r, body)
					return
				}
				duplicates++
				if status == http.StatusOK {
					maps.Copy(row, body)
				}
				answer(w, status, asJSON(row))
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.server-error/create").Outcome, status)
		assert.Positive(t, duplicates)
		assert.Equal(t, theirs, s.rows["row-0"])
	}
}
