package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockrest"
)

// restService starts one of the REST services, and gives the flags that aim a command at it.
func restService(t *testing.T, name, config string, on ...string) (flags []string, handler http.Handler) {
	services := mockrest.Services()
	service := services[slices.IndexFunc(services, func(s mockrest.Service) bool { return s.Name == name })]
	handler = service.Handler(on...)
	return []string{
		"--spec", writeTemp(t, "api.yaml", string(service.Contract)), "--config", writeTemp(t, "conform.yaml", mockrest.Config+config),
		"--target", serve(t, handler.ServeHTTP),
	}, handler
}

func fetchAsOwner(t *testing.T, handler http.Handler, path string) string {
	request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer token-of-ana")
	handler.ServeHTTP(recorder, request)
	return recorder.Body.String()
}

func TestWritesReachEveryOperationAndLeaveOtherRowsAlone(t *testing.T) {
	t.Parallel()
	flags, shop := restService(t, "shop", "")
	before := fetchAsOwner(t, shop, "/v1/products")
	run := runLine(t.Context(), t, "run --writes", flags...)
	assert.Equal(t, 0, run.status, run.output)
	assert.Empty(t, run.Warnings)
	assert.True(t, run.seen("ship_order", "200"), "an order is made of a product and an address, and paid before it is shipped")
	assert.JSONEq(t, before, fetchAsOwner(t, shop, "/v1/products"))
	assert.Contains(t, run.output, "made by create_order: the contract shows no way to delete it")
}

func TestWithoutWritesListsAreJudgedOnTheRowsThatAreThere(t *testing.T) {
	t.Parallel()
	flags, shop := restService(t, "shop", "", "pages-overlap")
	for i := range 4 {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/products", strings.NewReader(fmt.Sprintf(`{"slug": "p%d", "name": "P", "price": 5}`, i)))
		request.Header.Set("Authorization", "Bearer token-of-ana")
		shop.ServeHTTP(httptest.NewRecorder(), request)
	}
	flags[len(flags)-1] = serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		shop.ServeHTTP(w, r)
	})
	assert.Equal(t, []string{"inferred.paging/list_products"}, runLine(t.Context(), t, "run", flags...).having(results.Fail))
}

func TestAnInferredRuleIsTurnedOffByNameInEveryCheck(t *testing.T) {
	t.Parallel()
	const line = "run --writes --only inferred.delete/delete_address --only inferred.server-error/delete_address"
	flags, _ := restService(t, "shop", "", "deleting-used-address-crashes")
	assert.Contains(t, runLine(t.Context(), t, line, flags...).check(t, "inferred.delete/delete_address").Reason, "(inferred.server-error/delete_address)")

	flags, _ = restService(t, "shop", "skip: [inferred.server-error]", "deleting-used-address-crashes")
	run := runLine(t.Context(), t, line, flags...)
	assert.Empty(t, run.having(results.Fail))
	assert.Equal(t, "turned off by skip in conform.yaml", run.check(t, "inferred.server-error/delete_address").Reason)
}

func TestOperationsAreChosenByGlobPathAndTag(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", contractHead+`paths:
  /admin/a: {get: {operationId: adminA, responses: &ok {200: {description: d}}}}
  /bills: {get: {operationId: bills, tags: [Money], responses: *ok}, post: {operationId: pay, responses: *ok}}
`)
	listed := func(config string, flags ...string) finished {
		return runProcess(t, t.TempDir(), nil, append([]string{"list", "--spec", spec, "--config", writeTemp(t, "conform.yaml", config)}, flags...)...)
	}
	for selector, want := range map[string]string{"/admin/*": "adminA", "tag:money": "bills", "post /bills": "pay"} {
		assert.Regexp(t, `^shape/`+want+` .*\n$`, listed("{}", "--only", selector).output)
		assert.Regexp(t, `shape/`+want+` .*is excluded`, listed("exclude: ['"+selector+"']").output)
	}
	assert.Equal(t, 1, strings.Count(listed("exclude: [admin*]").output, "is excluded"))
	assert.Contains(t, listed("exclude: [tag:none]").output, `no operation that fits "tag:none"`)
	assert.Contains(t, listed("skip: [shape/bils]").output, `did you mean "shape/bills"`)
}

func TestAPostThatReadsAStreamOfJSONValues(t *testing.T) {
	t.Parallel()
	const document = `paths: {/watch: {post: {operationId: watch, responses: {200: {description: d, content: {application/json: {schema: {required: [n]}}}}}}}}`
	config := writeTemp(t, "conform.yaml", "reads: [watch]\nstreams: [watch]")
	for body, status := range map[string]int{"{\"n\":\n1}{\"n\": 2}\n": 0, `{"n": 1} {"m": 2}`: 1} {
		target := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, "application/json", body) })
		run := runOn(t, document, target, "--config", config)
		assert.Equal(t, status, run.status, run.output)
	}
}

func TestListShowsTheGraphAndTheConfigCorrectsIt(t *testing.T) {
	t.Parallel()
	flags, _ := restService(t, "shop", "resources: {addresses: {delete: none}}")
	shown := runProcess(t, t.TempDir(), nil, append([]string{"list"}, flags[:4]...)...)
	assert.Contains(t, shown.output, "    # needs: addresses (address_id), products (product_id)\n    # actions: ship_order, pay_order, cancel_order\n")
	assert.Contains(t, shown.output, "    read: get_address\n    # actions: delete_address\n")

	flags, _ = restService(t, "shop", "resources: {adresses: {id: key}}")
	assert.Contains(t, runProcess(t, t.TempDir(), nil, append([]string{"list"}, flags[:4]...)...).output, `did you mean "addresses"`)
}

func TestExploreShrinksAFaultOfAnyAPIAndReplaysIt(t *testing.T) {
	t.Parallel()
	flags, _ := restService(t, "tracker", "", "patching-done-task-crashes")
	run := runLine(t.Context(), t, "explore --writes --fail-fast --duration 2m --only explore.model/tasks", flags...)
	require.Equal(t, 1, run.status, run.output)
	assert.Len(t, run.check(t, "explore.model/tasks").Story, 3, "create, complete, update")
	again := runLine(t.Context(), t, "explore --writes --replay "+filepath.Join(run.dir, "replay.json"), flags...)
	assert.Equal(t, []string{"explore.model/tasks"}, again.having(results.Fail))
}

func TestLoadWithWritesMakesWhatItNeedsAndRemovesIt(t *testing.T) {
	t.Parallel()
	for operation, route := range map[string]string{"getTask": "GET", "createTask": "POST", "deleteTask": "DELETE", "completeTask": "POST"} {
		flags, tracker := restService(t, "tracker", "")
		var calls atomic.Int64
		flags[len(flags)-1] = serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == route {
				calls.Add(1)
			}
			tracker.ServeHTTP(w, r)
		})
		run := runLine(t.Context(), t, "load "+operation+" --writes --rate 20 --duration 500ms", flags...)
		require.NotNil(t, run.Load, run.output)
		assert.EqualValues(t, 10, run.Load.Right, run.output)
		assert.GreaterOrEqual(t, calls.Load(), int64(10))
		var page struct{ Items []any }
		require.NoError(t, json.Unmarshal([]byte(fetchAsOwner(t, tracker, "/projects")), &page))
		assert.Empty(t, page.Items, operation)
	}
}
