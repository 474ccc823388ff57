package plan_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestALastDayIsIncludedWhereTheContractSaysSo(t *testing.T) {
	for _, test := range []struct {
		description string
		inclusive   bool
		want        results.Outcome
	}{{"On or before this day.", true, results.Pass}, {"On or before this day.", false, results.Fail}, {"Up to this day.", false, results.Pass},
		{"Before this day (not inclusive).", false, results.Pass}} {
		run := setup{settle: 200 * time.Millisecond, only: []string{"inferred.filter/*"}, contract: `paths:
  /trips:
    get:
      operationId: list
      parameters: [{name: startTo, in: query, description: ` + test.description + `, schema: &day {type: string, format: date}}]
      responses: {200: {description: d, content: {application/json: {schema: {type: array, items: {properties: {id: {type: string}, startDate: *day}}}}}}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
			rows, last := []map[string]string{{"id": "a", "startDate": "2030-01-01"}, {"id": "b", "startDate": "2030-02-01"}}, r.URL.Query().Get("startTo")
			answer(w, http.StatusOK, asJSON(slices.DeleteFunc(rows, func(row map[string]string) bool {
				return last != "" && (row["startDate"] > last || row["startDate"] == last && !test.inclusive)
			})))
		}}.run(t)
		assert.Equal(t, test.want, run.check(t, "inferred.filter/list").Outcome, test)
	}
}

func TestThePagesOfAFilteredListKeepToItsFilter(t *testing.T) {
	for quirk, reason := range map[string]string{
		"": "", "a link that names a stored search": "",
		"a link with no filter": "has lost it", "a count of all rows": "rows in all", "a last day that ends at its start": "lacks the row",
	} {
		run := setup{settle: 200 * time.Millisecond, only: []string{"inferred.filter/*"}, contract: `paths:
  /trips:
    get:
      operationId: list
      parameters:
        - {name: date_to, in: query, description: Starts on or before this day (UTC)., schema: {type: string, format: date}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: page_size, in: query, schema: {type: integer, maximum: 50}}
      responses:
        200:
          description: d
          content:
            application/json:
              schema:
                properties:
                  count: {type: integer, description: How many match.}
                  results: {type: array, items: {properties: {id: {type: string}, starts_at: {type: string, format: date-time}}}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
			query, rows := r.URL.Query(), []map[string]string{}
			for day := 1; day <= 4; day++ {
				date := fmt.Sprint("2030-01-0", day)
				if last := cmp.Or(query.Get("date_to"), "9"); date < last || date == last && quirk != "a last day that ends at its start" {
					rows = append(rows, map[string]string{"id": date, "starts_at": date + "T12:00:00Z"})
				}
			}
			page, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
			size, _ := strconv.Atoi(cmp.Or(query.Get("page_size"), "50"))
			shown := map[string]any{"count": len(rows), "previous": nil, "next": nil, "results": rows[min((page-1)*size, len(rows)):min(page*size, len(rows))]}
			query.Set("page", strconv.Itoa(page+1))
			switch quirk {
			case "a link that names a stored search":
				query.Set("search_id", "7")
				fallthrough
			case "a link with no filter":
				query.Del("date_to")
			case "a count of all rows":
				shown["count"] = 4
			}
			if page*size < len(rows) {
				shown["next"] = "/trips?" + query.Encode()
			}
			answer(w, http.StatusOK, asJSON(shown))
		}}.run(t)
		found := run.check(t, "inferred.filter/list")
		assert.Equal(t, reason == "", found.Outcome == results.Pass, "%s: %s", quirk, found.Reason)
		assert.Contains(t, found.Reason, reason, quirk)
	}
}

func countedPages(t *testing.T, id, count string, edit func(shown map[string]any, onPage int)) results.Check {
	return setup{settle: 200 * time.Millisecond, only: []string{id}, contract: `paths:
  /trips:
    get:
      operationId: list
      parameters:
        - {name: colour, in: query, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: page_size, in: query, schema: {type: integer, maximum: 50}}
      responses: {200: {description: d, content: {application/json: {schema: {properties: {count: {type: integer, description: "` + count + `"}, results: {type: array, items: {properties: {id: {type: string}, colour: {type: string}}}}}}}}}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		q, rows := r.URL.Query(), []map[string]string{}
		for i := range 6 {
			if c := []string{"red", "blue"}[i%2]; cmp.Or(q.Get("colour"), c) == c {
				rows = append(rows, map[string]string{"id": fmt.Sprint("t", i), "colour": c})
			}
		}
		page, _ := strconv.Atoi(cmp.Or(q.Get("page"), "1"))
		size, _ := strconv.Atoi(cmp.Or(q.Get("page_size"), "50"))
		on := rows[min((page-1)*size, len(rows)):min(page*size, len(rows))]
		shown := map[string]any{"count": len(rows), "previous": nil, "next": nil, "results": on}
		if q.Set("page", strconv.Itoa(page+1)); page*size < len(rows) {
			shown["next"] = "/trips?" + q.Encode()
		}
		edit(shown, len(on))
		answer(w, http.StatusOK, asJSON(shown))
	}}.run(t).check(t, id)
}

func TestACountMayBeOfThePageOrOfAllRows(t *testing.T) {
	t.Run("count of the page", func(t *testing.T) {
		assertPasses(t, countedPages(t, "inferred.paging/list", "Number of results in the current page.", func(s map[string]any, n int) { s["count"] = n }))
	})
	t.Run("whether or not they match", func(t *testing.T) {
		assertPasses(t, countedPages(t, "inferred.filter/list", "All trips, whether or not they match the filter.", func(s map[string]any, _ int) { s["count"] = 6 }))
	})
}

func TestATotalThatNoSchemaDescribesMayIgnoreAFilter(t *testing.T) {
	row := `responses: {200: {description: d, content: {application/json: {schema: {properties: {id: {type: string}, colour: {type: string}}}}}}}`
	run := setup{settle: 200 * time.Millisecond, only: []string{"inferred.filter/*"}, contract: `paths:
  /trips:
    get:
      operationId: list
      parameters:
        - {name: colour, in: query, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: page_size, in: query, schema: {type: integer, maximum: 50}}
      responses: {200: {description: d}}
  /trips/{id}: {` + byID + `, get: {` + row + `}}
`, config: "resources: {trips: {list: list}}", handler: func(w http.ResponseWriter, r *http.Request) {
		q, rows := r.URL.Query(), []map[string]string{}
		for i := range 6 {
			if c := []string{"red", "blue"}[i%2]; cmp.Or(q.Get("colour"), c) == c {
				rows = append(rows, map[string]string{"id": fmt.Sprint("t", i), "colour": c})
			}
		}
		page, _ := strconv.Atoi(cmp.Or(q.Get("page"), "1"))
		size, _ := strconv.Atoi(cmp.Or(q.Get("page_size"), "50"))
		answer(w, http.StatusOK, asJSON(map[string]any{"total": 6, "has_more": page*size < len(rows), "items": rows[min((page-1)*size, len(rows)):min(page*size, len(rows))]}))
	}}.run(t)
	c := run.check(t, "inferred.filter/list")
	assert.Equal(t, results.Pass, c.Outcome, c.Reason)
}
