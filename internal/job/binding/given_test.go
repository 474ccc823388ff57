package binding_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

const orgs = `openapi: 3.1.0
info: {title: Orgs, version: "1"}
paths:
  /orgs:
    post:
      operationId: createOrg
      requestBody: &body {content: {application/json: {schema: {type: object}}}}
      responses: &replies {200: &ok {description: It., content: {application/json: {schema: {type: object}}}}, 201: *ok}
  /orgs/{org}:
    parameters: &org [{name: org, in: path, required: true, schema: {type: string}}]
    get: {operationId: getOrg, responses: *replies}
    delete: {operationId: deleteOrg, responses: *replies}
  /orgs/{org}/jobs:
    post: {operationId: startIn, parameters: *org, requestBody: *body, responses: *replies}
  /jobs:
    post: {operationId: start, requestBody: *body, responses: *replies}
  /jobs/{id}:
    get: {operationId: getJob, parameters: [{name: id, in: path, required: true, schema: {type: string}}], responses: *replies}
`

func TestAParentIsDeletedOnlyIfItIsNewAndAtItsOwnPath(t *testing.T) {
	t.Parallel()
	const byName, inBody = `{call: startIn, path: {org: "{{ org.login }}"}, body: {}}`, `{call: start, body: {org: "{{ org.id }}"}}`
	for name, c := range map[string]struct {
		submit       string
		status, step int
		want         results.Outcome
		deleted      []string
	}{
		"the path takes its name":       {byName, http.StatusCreated, 1, results.Pass, []string{"/orgs/o1"}},
		"another has its id for a name": {inBody, http.StatusCreated, 1, results.Pass, nil},
		"it was there":                  {byName, http.StatusOK, 0, results.Error, nil},
		"a 200 for a new one":           {byName, http.StatusOK, 1, results.Pass, []string{"/orgs/o1", "/orgs/o2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var last atomic.Int64
			var mu sync.Mutex
			var deleted []string
			config := "timeouts: {settle: 100ms}\njob: {given: {org: {call: createOrg, body: {login: main}}}, submit: " + c.submit +
				`, id: body.id, get: {call: getJob, path: {id: "{{ id }}"}}, state: body.status, states: {active: [busy], succeeded: [done]}}`
			run, _ := apptest.Setup{Contract: orgs, Config: config, Handler: func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				if r.Method == http.MethodDelete {
					deleted = append(deleted, r.URL.Path)
				}
				if r.URL.Path == "/orgs" {
					apptest.Reply(w, c.status, fmt.Sprintf(`{"id": %d, "login": "o%[1]d"}`, last.Add(int64(c.step))))
					return
				}
				apptest.Reply(w, http.StatusOK, `{"id": 77, "status": "done"}`)
			}}.Run(t, "job.final/succeeded")
			assert.Equal(t, c.want, run.Checks[0].Outcome, run.Checks[0].Reason)
			mu.Lock()
			defer mu.Unlock()
			assert.ElementsMatch(t, c.deleted, deleted)
		})
	}
}
