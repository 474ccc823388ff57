package plan_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// recorder notes each request as "METHOD /path?query" before its handler answers.
type recorder struct {
	mu    sync.Mutex
	calls []string
}

func (c *recorder) before(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.calls = append(c.calls, r.Method+" "+r.URL.RequestURI())
		handler(w, r)
	}
}

func TestADestructivePostWaitsToBeNamed(t *testing.T) {
	const document = `paths:
  /purges: {put: &plain {responses: &ok {201: {description: d}}}, post: {operationId: match, responses: *ok}}
  /purges/{id}: &item {get: {parameters: [{name: id, in: path, required: true, schema: {type: string}}], responses: *ok}}
  /presets/{id}: *item
  /admin/clean_tombstones: {post: *plain}
  /a: {post: {operationId: DBResetNow, responses: *ok}}
  /b: {post: {summary: Stops the world., responses: *ok}}
  /presets: {post: {summary: Adds a stopwatch preset., responses: *ok}}
`
	posts := func(config string) []string {
		var c recorder
		created := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }
		setup{contract: document, config: config, handler: c.before(created), writes: true}.run(t)
		writes := slices.DeleteFunc(c.calls, func(call string) bool { return strings.HasPrefix(call, "GET") })
		return slices.Compact(slices.Sorted(slices.Values(writes)))
	}
	assert.Equal(t, []string{"POST /presets"}, posts(""))
	assert.Equal(t, []string{"POST /a", "POST /presets", "POST /purges"}, posts("values: {operations: {match: {}, DBResetNow: {}}}"))
}

func TestALinkAimsWritesAtWhatWasCreated(t *testing.T) {
	const document = `paths:
  /checkout:
    post:
      responses:
        201:
          description: d
          links:
            a: {operationId: drop, parameters: &own {key: "item-{$response.body#/id}"}}
            b: {operationId: change, parameters: *own}
            c: {operationId: clerk, parameters: {key: "{$response.body#/clerk}.{$statusCode}"}}
  /items/{key}:
    parameters: &key [{name: key, in: path, required: true, schema: {type: string}}]
    patch: {operationId: change, responses: &ok {200: {description: d}}}
    delete: {operationId: drop, responses: *ok}
  /clerks/{key}: {get: {operationId: clerk, parameters: *key, responses: *ok}}
`
	var c recorder
	run := setup{contract: document, writes: true, only: []string{"shape/change", "shape/clerk"}, handler: c.before(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			answer(w, http.StatusCreated, `{"id": 7, "clerk": "ann"}`)
		}
	})}.run(t)
	assert.ElementsMatch(t, []string{
		"POST /checkout", "PATCH /items/item-7", "DELETE /items/item-7", "POST /checkout", "GET /clerks/ann.201", "DELETE /items/item-7",
	}, c.calls)
	assert.Empty(t, run.Left)
}

func TestA200CreatesOnlyWhatTheListGains(t *testing.T) {
	const document = `paths:
  /notes: {get: &plain {responses: &ok {200: {description: d}}}, post: {operationId: add, responses: *ok}}
  /notes/{id}: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}], delete: *plain}
`
	for _, gains := range []bool{true, false} {
		var c recorder
		list := `[]`
		run := setup{contract: document, writes: true, only: []string{"shape/add"}, handler: c.before(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				answer(w, http.StatusOK, list)
				return
			}
			if gains {
				list = map[string]string{http.MethodPost: `[{"id": 9}]`, http.MethodDelete: `[]`}[r.Method]
			}
			answer(w, http.StatusOK, `{"id": 9}`)
		})}.run(t)
		assert.Equal(t, gains, slices.Contains(c.calls, "DELETE /notes/9"))
		assert.Equal(t, gains, len(run.Left) == 0, run.Left)
	}
}

const secured = `components: {securitySchemes: {token: {type: http, scheme: bearer}}}
security: [token: []]
paths:
  /things/{id}:
    get:
      operationId: read
      parameters: [{name: id, in: path, required: true, schema: {type: string}}, {name: limit, in: query, schema: {type: integer, maximum: 9}}]
      responses: {200: {description: d}, 4XX: {description: d}, 503: {description: d}}
`

func TestNoCheckPassesOnATargetThatTurnsAllAway(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			run := setup{contract: secured, handler: func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(status)
			}}.run(t)
			assert.Len(t, run.having(results.Error), 6)
			assert.Empty(t, run.having(results.Pass, results.Fail))
		})
	}
}

func TestCredentialsAndBoundsPassOnlyWhereTheyWereJudged(t *testing.T) {
	admitting := func(status int) finished {
		return setup{contract: secured, handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer the-right-token" {
				w.WriteHeader(status)
			} else {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}}.run(t)
	}
	assert.Len(t, admitting(http.StatusOK).having(results.Pass), 6)
	assert.Equal(t, results.Skip, admitting(http.StatusNotFound).check(t, "bounds/read").Outcome)
	assert.Equal(t, results.Skip, admitting(http.StatusForbidden).check(t, "auth.bad-token/read").Outcome)

	open := setup{contract: secured, handler: func(http.ResponseWriter, *http.Request) {}}.run(t)
	assert.Equal(t, results.Fail, open.check(t, "auth.bad-token/read").Outcome)
	assert.Equal(t, results.Fail, open.check(t, "auth.no-token/read").Outcome)
}

func TestAStreamPassesOnlyWithAFrame(t *testing.T) {
	const document = `paths: {/x: {get: {responses: {200: {description: d, content: {text/event-stream: {schema: {type: integer}}}}}}}}`
	for sent, want := range map[string]results.Outcome{": idle\n\n": results.Skip, "data: 1\n\n": results.Pass, "data: x\n\n": results.Fail} {
		run := setup{contract: document, handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = fmt.Fprint(w, sent)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}}.run(t)
		assert.Equal(t, want, run.check(t, "shape/GET /x").Outcome, sent)
	}
}

func TestAPinnedCredentialIsNeverLeftOut(t *testing.T) {
	const document = `paths:
  /forecast:
    get:
      parameters: [{name: api_key, in: query, required: true, schema: {type: string}}, {name: days, in: query, schema: {type: integer, maximum: 9}}]
      responses: {200: {description: d}, 4XX: {description: d}}
`
	run := setup{contract: document, config: "values: {parameters: {api_key: the-right-key}}", handler: func(w http.ResponseWriter, r *http.Request) {
		if !assert.Equal(t, "the-right-key", r.URL.Query().Get("api_key")) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}}.run(t)
	assert.Len(t, run.having(results.Pass), 3)
}
