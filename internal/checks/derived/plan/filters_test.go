package plan_test

import (
	"net/http"
	"slices"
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
	}{{"On or before this day.", true, results.Pass}, {"On or before this day.", false, results.Fail}, {"Up to this day.", false, results.Pass}} {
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
