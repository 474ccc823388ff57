package guess_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
)

// operation is "METHOD /path" with more members of the operation object. The routes are those of Kinto, Prefect,
// LangGraph, opencode and Gitea.
func operation(t *testing.T, route, members string) *contract.Operation {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	text := fmt.Sprintf("openapi: 3.1.0\ninfo: {title: t, version: '1'}\npaths: {%q: {%s: {responses: {200: {description: d, content: {application/json: {schema: {type: object}}}}}, %s}}}", path, strings.ToLower(method), members)
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(text), contract.Options{})
	require.NoError(t, err)
	return c.Operations[0]
}

func TestAGetIsAWriteOnlyWhereItSaysSo(t *testing.T) {
	for _, c := range []struct {
		route, members string
		changes        bool
	}{
		{"GET /pets/{id}/delete", "", true},
		{"GET /parcels/{id}/x", "summary: Shred the parcel", true},
		{"GET /jobs/next", "summary: Returns a waiting job and removes it", true},
		{"GET /tui/control/next", "description: Gives the next request from the queue", true},
		{"GET /voucher", "description: Hands out a voucher. Each is handed out only once.", true},
		{"GET /projects", "description: Projects the caller may see", false},
		{"GET /parcels", "description: Shreds the parcels", true},
		{"GET /feed", "description: Each event comes only once.", false},
		{"GET /session/status", "summary: Session status", false},
		{"GET /repos/{owner}/{repo}/archive/{name}", "summary: Get an archive", false},
		{"GET /threads/{id}/runs/{run}/join", "summary: Join Run, description: Wait for a run to end", false},
		{"GET /deleted", "summary: List the deleted things", false},
	} {
		assert.Equal(t, c.changes, guess.Changes(operation(t, c.route, c.members)) != "", c.route)
	}
}

func TestAPostIsAReadOnlyWhereItSaysNothingElse(t *testing.T) {
	for _, c := range []struct {
		route, members string
		reads          bool
	}{
		{"POST /flows/filter", "summary: Read Flows", true},
		{"POST /flow_runs/count", "", true},
		{"POST /threads/search", "summary: Search Threads", true},
		{"POST /store/namespaces", "summary: List namespaces", true},
		{"POST /flow_runs/bulk_set_state", "summary: Bulk Set Flow Run State", false},
		{"POST /things/search", "summary: Search and delete", false},
		{"POST /query", "summary: Run SQL", false},
		{"POST /batch", "", false},
		{"POST /templates/validate", "summary: Validate a template", true},
		{"POST /sync/replay", "description: Validate and replay a history", false},
	} {
		assert.Equal(t, c.reads, guess.OnlyReads(operation(t, c.route, c.members)), c.route)
	}
}

func TestHazardsAreNamed(t *testing.T) {
	const nested = "requestBody: {content: {application/json: {schema: {required: [config], properties: {config: " +
		"{anyOf: [{required: [url], properties: {url: {}}}, {required: [command], properties: {command: {}}}]}}}}}}"
	for _, c := range []struct{ route, members, want string }{
		{"POST /session/{id}/shell", "", `runs a command ("shell")`},
		{"POST /mcp", nested, `runs a command ("command")`},
		{"POST /session/{id}/share", "", `publishes ("share")`},
		{"POST /global/upgrade", "", `acts on the server itself ("upgrade")`},
		{"POST /repos/migrate", "", `calls out ("migrate")`},
		{"DELETE /session/{id}/share", "", ""},
		{"POST /deployments", "summary: Create Deployment", ""},
	} {
		assert.Equal(t, c.want, guess.Hazard(operation(t, c.route, c.members)), c.route)
	}
}

func TestACreateMayBeAJobOnOtherThings(t *testing.T) {
	for route, want := range map[string]string{"POST /threads/prune": "prune", "POST /deletions": "deletions", "POST /batch": "batch", "POST /clearances": "", "POST /buckets": ""} {
		assert.Equal(t, want, guess.Sweeps(operation(t, route, "")), route)
	}
}

func TestValuesThatCallOutOrWait(t *testing.T) {
	for name, want := range map[string]bool{"webhook": true, "callback_url": true, "timeout_seconds": true, "entrypoint": true, "block_type_id": false, "title": false} {
		assert.Equal(t, want, guess.CallsOutOrWaits(name, &contract.Schema{}, ""), name)
	}
}

func TestAFieldMovesWithTimeWhereAnotherIsItsRate(t *testing.T) {
	fields := []string{"name", "limit", "active_slots", "slot_decay_per_second"}
	for name, want := range map[string]bool{"active_slots": true, "limit": false, "slot_decay_per_second": false} {
		assert.Equal(t, want, guess.MovesWithTime(name, fields), name)
	}
}

func TestARangesOtherEndIsFoundByItsName(t *testing.T) {
	for name, want := range map[string]string{
		"history_start": "historyend", "scheduled_after": "scheduledbefore", "flow_runs.start_time.after_": "flowrunsstarttimebefore",
		"min_time": "maxtime", "_since": "until", "limit": "", "minutes": "",
	} {
		assert.Equal(t, want, guess.OtherEnd(name), name)
	}
}

func TestAReadAggregatesOnlyWhereItsPathSaysSo(t *testing.T) {
	for route, want := range map[string]bool{
		"GET /projects/{id}/summary": true, "GET /repos/{owner}/{repo}/code-stats": true, "GET /work_queues/{id}/status": false, "GET /stats/{id}/rows": false,
	} {
		assert.Equal(t, want, guess.Aggregates(operation(t, route, "")), route)
	}
}
