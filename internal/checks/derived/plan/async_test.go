package plan_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

const disks = `openapi: 3.1.0
info: {title: Disks, version: "1"}
paths:
  /disks:
    get:
      operationId: listDisks
      responses: {200: {description: All., content: {application/json: {schema: {type: array, items: &disk {type: object, properties: {id: {type: string}}}}}}}}
    post: {operationId: createDisk, responses: {202: {description: See Location.}}}
  /disks/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: getDisk, responses: {200: {description: One., content: {application/json: {schema: *disk}}}, 404: {description: None.}}}
    delete: {operationId: deleteDisk, responses: {204: {description: Gone.}, 404: {description: None.}}}
  /operations/{id}:
    parameters: *id
    get: {operationId: getOperation, responses: {200: {description: One., content: {application/json: {schema: {type: object}}}}}}
`

// diskService makes each disk at the second look at its operation.
func diskService(made map[string]bool) http.HandlerFunc {
	var mu sync.Mutex
	looks := map[string]int{}
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch id := path.Base(r.URL.Path); {
		case r.Method == http.MethodPost:
			w.Header().Set("Location", fmt.Sprintf("/operations/op-%d", len(looks)))
			w.WriteHeader(http.StatusAccepted)
		case strings.HasPrefix(id, "op-") && looks[id] == 0:
			looks[id]++
			apptest.Reply(w, http.StatusOK, `{"id": "`+id+`", "status": "running"}`)
		case strings.HasPrefix(id, "op-"):
			made["disk-of-"+id] = true
			apptest.Reply(w, http.StatusOK, `{"id": "`+id+`", "status": "done", "disk_id": "disk-of-`+id+`"}`)
		case id == "disks":
			var rows []string
			for id := range made {
				rows = append(rows, `{"id": "`+id+`"}`)
			}
			apptest.Reply(w, http.StatusOK, "["+strings.Join(rows, ",")+"]")
		case !made[id]:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodDelete:
			delete(made, id)
			w.WriteHeader(http.StatusNoContent)
		default:
			apptest.Reply(w, http.StatusOK, `{"id": "`+id+`"}`)
		}
	}
}

func TestACreateThatAnswers202IsFollowedToWhatItMade(t *testing.T) {
	t.Parallel()
	made := map[string]bool{"old": true}
	server := httptest.NewServer(diskService(made))
	t.Cleanup(server.Close)
	spec := filepath.Join(t.TempDir(), "api.yaml")
	require.NoError(t, os.WriteFile(spec, []byte(disks), 0o600))
	h, err := harness.Load(t.Context(), harness.Options{Spec: spec, Target: server.URL, NoConfig: true, LookupEnv: func(string) (string, bool) { return "", false }})
	require.NoError(t, err)
	checks, err := h.Plan(harness.Selection{Writes: true, Only: []string{"inferred.delete/deleteDisk"}})
	require.NoError(t, err)
	session, err := h.Start(t.Context())
	require.NoError(t, err)
	run, err := session.Run(t.Context(), check.Plan{Checks: checks, Again: func(...string) string { return "" }})
	require.NoError(t, err)
	require.NoError(t, session.Close(t.Context()))
	assert.Equal(t, results.Pass, run.Checks[0].Outcome, run.Checks[0].Reason)
	assert.Equal(t, map[string]bool{"old": true}, made)
}

func TestAParentWithNoListIsNotLookedForWithoutEnd(t *testing.T) {
	t.Parallel()
	mock := mockjob.New()
	t.Cleanup(mock.Close)
	run, _ := apptest.Setup{Contract: string(mockjob.Contract), Config: mockjob.Config(), Handler: mock.ServeHTTP}.Run(t, "shape/getExport")
	assert.NotEqual(t, results.Error, run.Checks[0].Outcome, run.Checks[0].Reason)
}
