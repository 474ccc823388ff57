package guard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
)

const document = `openapi: 3.1.0
info: {title: t, version: '1'}
paths:
  /runs:
    post: {operationId: create, responses: {201: {description: d}}}
    delete: {operationId: deleteAll, responses: &ok {200: {description: d}}}
  /runs/state:
    post: {operationId: setStates, requestBody: &filter {content: {application/json: {schema: {properties: {filter: {type: object}}}}}}, responses: *ok}
  /runs/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: get, responses: *ok}
    delete: {operationId: delete, responses: *ok}
  /runs/{id}/cancel: {parameters: *id, post: {operationId: cancel, responses: *ok}}
  /runs/{id}/pause: {parameters: *id, post: {operationId: pauseLike, requestBody: *filter, responses: *ok}}
  /runs/{id}/zap: {parameters: *id, post: {operationId: zap, responses: *ok}}
  /runs/{id}/abort: {parameters: *id, post: {operationId: abort, description: Abort a run and its command execution., responses: *ok}}
  /teams/{id}/jobs: {parameters: *id, post: {operationId: addJob, requestBody: &job {content: {application/json: {schema: {required: [task], properties: {task: {type: string}}}}}}, responses: *ok}}
  /teams/{id}/jobs/{job}: {parameters: [{name: id, in: path, required: true, schema: {type: string}}, {name: job, in: path, required: true, schema: {type: string}}], get: {responses: *ok}}
  /teams/{id}/jobs/wait: {parameters: *id, post: {operationId: waitForJob, requestBody: *job, responses: *ok}}
  /teams/{id}/jobs/zap: {parameters: *id, post: {operationId: zapJobs, responses: *ok}}
  /teams/{id}/later: {parameters: *id, post: {operationId: addJobAsync, requestBody: *job, responses: *ok}}
  /teams/{id}/charge: {parameters: *id, post: {operationId: chargeAsync, requestBody: *job, responses: *ok}}
  /audits:
    post:
      operationId: audit
      description: The runs that are given, or all, start again.
      requestBody: {content: {application/json: {schema: {properties: {run_ids: {type: array, items: {type: string}}}}}}}
      responses: {201: {description: d}}
  /audits/{id}: {parameters: *id, get: {responses: *ok}}
  /backups/{id}/restore: {parameters: *id, post: {operationId: restoreBackup, responses: {201: {description: d}}}}
  /runs/{id}/restore: {parameters: *id, post: {operationId: restoreRun, responses: *ok}}
  /flags:
    parameters: [{name: key, in: query, required: true, schema: {type: string}}]
    get: {responses: *ok}
    put: {operationId: putFlag, requestBody: {content: {application/json: {schema: {properties: {key: {type: string}}}}}}, responses: *ok}
    delete: {responses: *ok}
  /teams: {post: {operationId: createTeam, responses: {201: {description: d}}}}
  /teams/{id}: {parameters: *id, get: {responses: *ok}, delete: {operationId: deleteTeam, responses: *ok}}
`

func newGuard(t *testing.T) (*guard.Guard, func(name string) *contract.Operation) {
	t.Helper()
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(document), contract.Options{})
	require.NoError(t, err)
	graph, err := resource.New(c)
	require.NoError(t, err)
	return guard.New(c, graph, &config.Values{}, nil), func(name string) *contract.Operation {
		op, found := c.Operation(name)
		require.True(t, found)
		return op
	}
}

func TestOnlyWritesOfKnownReachArePermitted(t *testing.T) {
	g, op := newGuard(t)
	for name, want := range map[string]bool{
		"get": true, "create": true, "delete": true, "cancel": true, "deleteAll": false, "setStates": false, "pauseLike": false, "zap": false, "audit": false,
		"abort": true, "waitForJob": true, "zapJobs": false, "restoreBackup": false, "restoreRun": true, "putFlag": false,
		"addJobAsync": true, "chargeAsync": false,
	} {
		permit := g.Permit(op(name))
		assert.Equal(t, want, permit.Allowed, name)
		if !want {
			assert.Contains(t, permit.Why, "name it under values.operations", name)
		}
	}
}

func TestAWriteNeedsAnIDThatIsOwnedOrMadeUp(t *testing.T) {
	g, op := newGuard(t)
	remove, ledger := op("delete"), &guard.Ledger{}
	at := func(id string) request.Values { return request.Values{Path: map[string]any{"id": id}} }
	ledger.Own(g.Address(remove, remove.Parameters[0], at("6")))

	assert.NoError(t, g.Allow(remove, at("6"), ledger))
	assert.NoError(t, g.Allow(op("get"), at("7"), ledger), "a read")
	assert.NoError(t, g.Allow(remove, at("7"), nil), "the user wrote it")
	assert.ErrorContains(t, g.Allow(remove, at("7"), ledger), "may name what this run did not make")
	assert.Error(t, g.Allow(op("deleteTeam"), at("6"), ledger), "a thing of another kind with the same id")

	assert.False(t, ledger.MadeUp(remove.Parameters[0].Schema, "abc"), "so short an id may be a real one")
	assert.True(t, ledger.MadeUp(remove.Parameters[0].Schema, "xq83kd02mz"))
	assert.Error(t, g.Allow(remove, at("abc"), ledger))
	assert.NoError(t, g.Allow(remove, at("xq83kd02mz"), ledger))
}
