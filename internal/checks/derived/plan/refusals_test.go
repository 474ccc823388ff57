package plan_test

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

const (
	boat         = `{properties: {id: {type: string}, name: {type: string}, note: {type: string}, status: {enum: [open, closed]}, rig: {type: object}}}`
	boatOrRefuse = `responses: {200: {description: d, content: {application/json: {schema: ` + boat + `}}}, 404: {description: d}, 409: {description: d}}`
)

// harbour is a contract whose boats have the fields given, beside a name, and the operations given, beside a read and a delete.
func harbour(fields, operations string) string {
	return `paths:
  /boats: {post: {operationId: create, ` + bodyOf(`required: [name], properties: {name: {type: string}, `+fields+`}`) + `, ` + boatOrRefuse + `}}
  /boats/{id}: {` + byID + `, get: {` + boatOrRefuse + `}, delete: {` + boatOrRefuse + `}, ` + operations + `}
`
}

func TestARefusedDuplicateLeavesTheFirstThingAlone(t *testing.T) {
	for overwrites, want := range map[bool]results.Outcome{false: results.Pass, true: results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, only: []string{"inferred.refused-write/create"},
			contract: strings.Replace(harbour(`note: {type: string}`, ""), "/boats: {", "/boats: {get: {"+rowsReply+"}, ", 1),
			handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				if r.Method == http.MethodGet && r.URL.Path == "/boats" {
					s.list(w, func(map[string]any) bool { return true })
					return
				}
				for _, row := range s.rows {
					if body != nil && fmt.Sprint(row["name"]) == body["name"] {
						if overwrites {
							maps.Copy(row, body)
						}
						answer(w, http.StatusConflict, `{}`)
						return
					}
				}
				s.crud(w, r, body)
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.refused-write/create").Outcome, run.check(t, "inferred.refused-write/create").Reason)
	}
}

func TestAnActionInTheWrongStateIsRefusedAsTheContractSays(t *testing.T) {
	for status, failures := range map[int]int{http.StatusConflict: 0, http.StatusGone: 1, http.StatusBadRequest: 1} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, only: []string{"inferred.states/create"},
			contract: harbour("", "") + `  /boats/{id}/close: {` + byID + `, post: {operationId: close, ` + boatOrRefuse + `}}`,
			handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				if row := s.rows[path.Base(path.Dir(r.URL.Path))]; row["status"] == "closed" {
					answer(w, status, `{}`)
					return
				} else if row != nil {
					row["status"], r.Method, r.URL.Path = "closed", http.MethodGet, path.Dir(r.URL.Path)
				} else if body != nil {
					body["status"] = "open"
				}
				s.crud(w, r, body)
			})}.run(t)

		assert.Len(t, run.having(results.Fail), failures, status)
	}
}

func TestAPatchKeepsTheMembersThatItIsSaidToKeep(t *testing.T) {
	for said, want := range map[string]results.Outcome{"Its rig.": results.Pass, "Omitted members keep their values.": results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		rig := `rig: {type: object, description: "` + said + `", properties: {mast: {type: string}, sail: {type: string}}}`
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.update/change"},
			contract: harbour(rig, `patch: {operationId: change, `+bodyOf(`properties: {`+rig+`}`)+`, `+boatOrRefuse+`}`),
			handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				if r.Method == http.MethodPatch {
					maps.Copy(s.rows[path.Base(r.URL.Path)], body)
				}
				s.crud(w, r, body)
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.update/change").Outcome, run.check(t, "inferred.update/change").Reason)
	}
}

func TestACountThatDecaysIsNoEffectOfARefusedWrite(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	fields := `active_slots: {type: integer}, slot_decay: {type: number}`
	contract := strings.Replace(boats(fields), "delete:", "patch: {operationId: update, "+bodyOf(`properties: {`+fields+`}`)+", "+replies+"}, delete:", 1)
	assertPasses(t, setup{writes: true, only: []string{"inferred.refused-write/update"}, contract: contract,
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			if row := s.rows[path.Base(r.URL.Path)]; r.Method == http.MethodPatch && row != nil {
				row["active_slots"] = 0 // as time would have it
				answer(w, http.StatusUnprocessableEntity, `{}`)
				return
			}
			s.crud(w, r, body)
		})}.run(t).check(t, "inferred.refused-write/update"))
}

func TestAnUpdateThatIsRefusedForTextOfAnUnstatedFormChangesNothing(t *testing.T) {
	for early, want := range map[bool]results.Outcome{false: results.Pass, true: results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.refused-write/patch"},
			contract: harbour(`note: {type: string}`, `patch: {operationId: patch, `+bodyOf(`properties: {note: {type: string}, timezone: {type: string}}`)+`, `+boatOrRefuse+`}`),
			handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
				row := s.rows[path.Base(r.URL.Path)]
				note, hasNote := body["note"].(string)
				zone, hasZone := body["timezone"].(string)
				if r.Method != http.MethodPatch || row == nil {
					s.crud(w, r, body)
					return
				}
				if hasNote && hasZone && (early || zone == "UTC") {
					row["note"] = note
				}
				answer(w, map[bool]int{true: http.StatusOK, false: http.StatusConflict}[hasNote && zone == "UTC"], asJSON(row))
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.refused-write/patch").Outcome, run.check(t, "inferred.refused-write/patch").Reason)
	}
}
