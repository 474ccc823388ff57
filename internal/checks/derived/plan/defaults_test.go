package plan_test

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// pools is a service in which each pool lists a child called "first". row gives that child of a pool.
// It returns the check of the children's delete, and how often that was sent for the first.
func pools(t *testing.T, children string, row func(pool string) map[string]any) (found results.Check, deletes int) {
	t.Helper()
	const both = `parameters: [{name: id, in: path, required: true, schema: {type: string}}, {name: name, in: path, required: true, schema: {type: string}}]`
	named := bodyOf(`required: [name], properties: {name: {type: string}}`)
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/remove"}, contract: strings.ReplaceAll(`paths:
  /pools: {post: {`+named+`, `+replies+`}}
  /pools/{id}: {`+byID+`, get: {`+replies+`}, delete: {`+replies+`}}
  /pools/{id}/CHILDREN: {`+byID+`, get: {`+rowsReply+`}, post: {`+named+`, `+replies+`}}
  /pools/{id}/CHILDREN/{name}: {`+both+`, get: {`+replies+`}, delete: {operationId: remove, `+replies+`}}
`, "CHILDREN", children), handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		parts := strings.Split(r.URL.Path, "/")[1:]
		switch last := parts[len(parts)-1]; {
		case r.Method == http.MethodPost && body != nil:
			s.next++
			body["id"] = fmt.Sprintf("id-%016d", s.next)
			s.rows[fmt.Sprint(body[map[int]string{1: "id", 3: "name"}[len(parts)]])] = body
			answer(w, http.StatusOK, asJSON(body))
		case last == children:
			answer(w, http.StatusOK, asJSON([]any{row(parts[1])}))
		case last == "first" && r.Method == http.MethodDelete:
			deletes++
			answer(w, http.StatusInternalServerError, `{}`)
		case last == "first":
			answer(w, http.StatusOK, asJSON(row(parts[1])))
		default:
			s.crud(w, r, nil)
		}
	})}.run(t)
	assert.Empty(t, run.Left)
	return run.check(t, "inferred.server-error/remove"), deletes
}

func madeWith(pool string) map[string]any {
	return map[string]any{"id": fmt.Sprint(crc32.ChecksumIEEE([]byte(pool))), "name": "first", "pool": pool}
}

func TestTheChildThatAParentComesWithIsDeleted(t *testing.T) {
	found, _ := pools(t, "queues", madeWith)
	assert.Equal(t, results.Fail, found.Outcome)
	assert.Contains(t, found.Reason, "the one that a new parent comes with")
}

func TestAChildThatMayBeSharedOrGrantAccessIsNotDeleted(t *testing.T) {
	newest := 0
	for name, test := range map[string]struct {
		children string
		row      func(pool string) map[string]any
	}{
		"one row under every parent": {"queues", func(pool string) map[string]any { return map[string]any{"id": "7", "name": "first", "pool": pool} }},
		"a row with no id":           {"queues", func(pool string) map[string]any { return map[string]any{"name": "first", "pool": pool} }},
		"anybody's newest row": {"queues", func(string) map[string]any {
			newest++
			return map[string]any{"id": fmt.Sprint(newest), "name": "first"}
		}},
		"a shared row whose id is its path": {"queues", func(pool string) map[string]any {
			return map[string]any{"id": "/pools/" + pool + "/queues/first", "name": "first", "pool": pool}
		}},
		"anybody's newest row, with an echo of the path": {"queues", func(pool string) map[string]any {
			newest++
			return map[string]any{"id": fmt.Sprint(newest), "name": "first", "pool": pool}
		}},
		"the maker's membership": {"members", madeWith},
	} {
		found, deletes := pools(t, test.children, test.row)
		assert.Equal(t, results.Pass, found.Outcome, "%s: %s", name, found.Reason)
		assert.Zero(t, deletes, name)
	}
}
