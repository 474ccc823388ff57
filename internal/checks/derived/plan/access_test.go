package plan_test

import (
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestAStrangersCreateIsJudgedUnderTheOwnersParent(t *testing.T) {
	const boatReply = `responses: {200: {description: d, content: {application/json: {schema: {$ref: "#/components/schemas/Boat"}}}}, 4XX: {description: d}}`
	newBoat := bodyOf(`required: [name], properties: {name: {type: string}, maker_id: {type: string}}`)
	named := bodyOf(`required: [name], properties: {name: {type: string}}`)
	for letsIn, want := range map[bool]results.Outcome{false: results.Pass, true: results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.access/moor"},
			config: "identities: {stranger: {headers: {Authorization: Bearer another-token}}}", contract: `components: {schemas: {Boat: {properties: {id: {type: string}, name: {}}}}}
paths:
  /boats: {post: {` + newBoat + `, ` + boatReply + `}}
  /boats/{id}: {` + byID + `, get: {` + boatReply + `}, delete: {` + replies + `}}
  /makers: {post: {` + named + `, ` + replies + `}}
  /makers/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /docks: {post: {` + named + `, ` + replies + `}}
  /docks/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /docks/{id}/boats: {` + byID + `, post: {operationId: moor, ` + newBoat + `, ` + boatReply + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				caller, row := r.Header.Get("Authorization"), s.rows[path.Base(r.URL.Path)]
				if dock := s.rows[path.Base(path.Dir(r.URL.Path))]; dock != nil && !letsIn {
					row = dock
				}
				if row != nil && row["by"] != len(caller) && r.Method != http.MethodDelete {
					answer(w, http.StatusNotFound, `{}`)
					return
				}
				if body != nil {
					body["by"] = len(caller)
				}
				s.crud(w, r, body)
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.access/moor").Outcome, run.check(t, "inferred.access/moor").Reason)
	}
}

func TestASearchOfAllKindsShowsAStrangerNothingButItsOwnQuestion(t *testing.T) {
	for leaks, want := range map[bool]results.Outcome{false: results.Pass, true: results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.access-by-filter/search"},
			config: "identities: {stranger: {headers: {Authorization: Bearer another-token}}}", contract: boats("") + `  /search:
    get: {operationId: search, parameters: [{name: q, in: query, required: true, schema: {type: string}}],
      responses: {200: {description: d, content: {application/json: {schema: {properties: {asked: {}, results: {type: array, items: {properties: {id: {}, title: {}}}}}}}}}}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				stranger, found := r.Header.Get("Authorization") == "Bearer another-token", []any{}
				switch {
				case r.URL.Path == "/search":
					for _, row := range s.rows {
						if row["name"] == r.URL.Query().Get("q") && (leaks || !stranger) {
							found = append(found, map[string]any{"title": row["name"]})
						}
					}
					answer(w, http.StatusOK, asJSON(map[string]any{"asked": r.URL.Query().Get("q"), "results": found}))
				case stranger:
					answer(w, http.StatusNotFound, `{}`)
				default:
					s.crud(w, r, body)
				}
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.access-by-filter/search").Outcome, run.check(t, "inferred.access-by-filter/search").Reason)
	}
}
