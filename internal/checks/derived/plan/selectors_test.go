package plan_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
)

const (
	pageObject = `{type: object, properties: {offset: {type: integer, minimum: 0}, limit: {type: integer, minimum: 1, maximum: 50}}}`
	noteRows   = `responses: {200: {description: d, content: {application/json: {schema: {type: array, items: {properties: {id: {type: string}, rank: {type: integer}}}}}}}, 4XX: {description: d}}`
)

// notes answers with ten rows from an offset, at most limit of them.
func notes(w http.ResponseWriter, offset, limit int, keep func(rank int) bool, descending bool) {
	rows := []map[string]any{}
	for rank := range 10 {
		if keep(rank) {
			rows = append(rows, map[string]any{"id": fmt.Sprint("note-", rank), "rank": rank})
		}
	}
	if descending {
		slices.Reverse(rows)
	}
	rows = rows[min(offset, len(rows)):]
	shown, _ := json.Marshal(rows[:min(cmp.Or(limit, 50), len(rows))])
	answer(w, http.StatusOK, string(shown))
}

func TestASearchWithObjectsInItsBodyIsPagedFilteredAndSorted(t *testing.T) {
	checks := map[string]string{"skips": "inferred.paging/search", "exclusive": "inferred.filter/search", "ascending": "inferred.sort/search"}
	for _, fault := range append(slices.Sorted(maps.Keys(checks)), "none") {
		run := setup{settle: 100 * time.Millisecond, only: slices.Collect(maps.Values(checks)), contract: `paths:
  /notes/search: {post: {operationId: search, ` + noteRows + `, ` + bodyOf(`properties: {page: `+pageObject+`,
    filter: {type: object, properties: {rank: {type: object, properties: {lte: {type: integer}}}}},
    sort: {type: object, properties: {field: {enum: [rank]}, direction: {enum: [asc, desc]}}}}`) + `}}
`, handler: (&table{}).serve(func(w http.ResponseWriter, _ *http.Request, body map[string]any) {
			asked := jsonvalue.Node{Value: body}
			offset, most := asked.Get("page").Get("offset").Int(), asked.Get("filter").Get("rank").Get("lte")
			if fault == "skips" && offset > 0 {
				offset++
			}
			notes(w, offset, asked.Get("page").Get("limit").Int(), func(rank int) bool {
				return most.Value == nil || rank < most.Int() || rank == most.Int() && fault != "exclusive"
			}, asked.Get("sort").Get("direction").Value == "desc" && fault != "ascending")
		})}.run(t)

		if fault == "none" {
			assert.Empty(t, run.having(results.Fail, results.Error, results.Skip))
		} else {
			assert.Equal(t, results.Fail, run.check(t, checks[fault]).Outcome, fault)
		}
	}
}

func TestAListIsPagedByTheMembersOfADeepObject(t *testing.T) {
	run := setup{only: []string{"inferred.paging/list"}, contract: `paths:
  /notes: {get: {operationId: list, parameters: [{name: page, in: query, style: deepObject, explode: true, schema: ` + pageObject + `}], ` + noteRows + `}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.URL.Query().Get("page[offset]"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("page[limit]"))
		notes(w, offset, limit, func(int) bool { return true }, false)
	}}.run(t)

	assert.Equal(t, results.Pass, run.check(t, "inferred.paging/list").Outcome, run.check(t, "inferred.paging/list").Reason)
}
