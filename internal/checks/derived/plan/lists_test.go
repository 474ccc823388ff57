package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

const (
	hull  = `{type: object, properties: {id: {type: string}, name: {}, length: {}, status: {}, dockId: {}, launchedOn: {format: date}}}`
	hulls = `{description: d, content: {application/json: {schema: {type: array, items: ` + hull + `}}}}`
	aHull = `responses: {200: {description: d, content: {application/json: {schema: ` + hull + `}}}, 4XX: {description: d}}`
)

// marina is a contract of boats, whose list is as given.
func marina(list string) string {
	return `paths:
  /boats:
    post: {operationId: create, ` + bodyOf(`required: [name], properties: {name: {type: string}, length: {type: integer}, launchedOn: {type: string, format: date}}`) + `, ` + aHull + `}
    get: {operationId: list, ` + list + `}
  /boats/{id}: {` + byID + `, get: {` + aHull + `}, delete: {` + aHull + `}}
`
}

// listing serves the table, with a handler of the test's own for its list.
func (s *table) listing(list func(w http.ResponseWriter, r *http.Request, rows []map[string]any)) http.HandlerFunc {
	return s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		if r.Method == http.MethodGet && r.URL.Path == "/boats" {
			list(w, r, slices.AppendSeq([]map[string]any{}, maps.Values(s.rows)))
		} else {
			s.crud(w, r, body)
		}
	})
}

func TestPagesKeepRowsThatTieInTheirOrder(t *testing.T) {
	for tieBreak, want := range map[bool]results.Outcome{true: results.Pass, false: results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		key := func(row map[string]any) string {
			length, _ := row["length"].(float64)
			return fmt.Sprintf("%09.0f", length) + map[bool]string{true: fmt.Sprint(row["id"])}[tieBreak]
		}
		run := setup{writes: true, only: []string{"inferred.paging/list"}, contract: marina(`parameters: [{name: sort, in: query, schema: {enum: [length]}},
      {name: limit, in: query, schema: {type: integer}}, {name: cursor, in: query, schema: {type: string}}],
      responses: {200: {description: d, content: {application/json: {schema: {properties: {nextCursor: {}, items: {type: array, items: ` + hull + `}}}}}}}`),
			handler: s.listing(func(w http.ResponseWriter, r *http.Request, rows []map[string]any) {
				by := map[bool]func(map[string]any) string{true: key, false: func(row map[string]any) string { return fmt.Sprint(row["id"]) }}[r.URL.Query().Has("sort")]
				slices.SortFunc(rows, func(a, b map[string]any) int { return cmp.Compare(by(a), by(b)) })
				rows = slices.DeleteFunc(rows, func(row map[string]any) bool { return by(row) <= r.URL.Query().Get("cursor") })
				page := map[string]any{"items": rows, "nextCursor": nil}
				if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > 0 && limit < len(rows) {
					page["items"], page["nextCursor"] = rows[:limit], by(rows[limit-1])
				}
				answer(w, http.StatusOK, asJSON(page))
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.paging/list").Outcome, run.check(t, "inferred.paging/list").Reason)
		assert.Empty(t, s.rows)
	}
}

func TestASortMeetsARowWithTheFieldAndOneWithout(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/list"}, contract: marina(`parameters: [{name: sort, in: query, schema: {enum: [length]}}], responses: {200: ` + hulls + `}`),
		handler: s.listing(func(w http.ResponseWriter, r *http.Request, rows []map[string]any) {
			bare := slices.DeleteFunc(slices.Clone(rows), func(row map[string]any) bool { return row["length"] != nil })
			crashes := r.URL.Query().Get("sort") == "length" && len(bare) > 0 && len(bare) < len(rows)
			answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[crashes], asJSON(rows))
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/list").Reason, `"length" in sort`)
}

const fromAndTo = `parameters: [{name: from, in: query, description: launchedOn on or after this day., schema: {type: string, format: date}},
      {name: to, in: query, description: launchedOn on or before this day., schema: {type: string, format: date}}], responses: {200: ` + hulls + `}`

func TestARangeIsTriedThatEndsBeforeItStarts(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{only: []string{"inferred.server-error/list"}, contract: marina(fromAndTo),
		handler: s.listing(func(w http.ResponseWriter, r *http.Request, _ []map[string]any) {
			query := r.URL.Query()
			answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[query.Get("to") != "" && query.Get("from") > query.Get("to")], `[]`)
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/list").Reason, "from 2020-01-02 and to 2020-01-01")
}

func TestAPlainFromAndToAreOnTheTimeThatTheirDescriptionNames(t *testing.T) {
	for inclusive, want := range map[bool]results.Outcome{true: results.Pass, false: results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.filter/list"}, contract: marina(fromAndTo),
			handler: s.listing(func(w http.ResponseWriter, r *http.Request, rows []map[string]any) {
				from, to := r.URL.Query().Get("from"), cmp.Or(r.URL.Query().Get("to"), "9999")
				answer(w, http.StatusOK, asJSON(slices.DeleteFunc(rows, func(row map[string]any) bool {
					day := fmt.Sprint(row["launchedOn"])
					return day < from || day > to || day == to && !inclusive
				})))
			})}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.filter/list").Outcome, run.check(t, "inferred.filter/list").Reason)
	}
}

func TestAnOddThingIsListedInEachMediaType(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: marina(`responses: {200: ` + strings.Replace(hulls, "content: {", "content: {text/csv: {}, ", 1) + `}`),
		handler: s.listing(func(w http.ResponseWriter, r *http.Request, rows []map[string]any) {
			crashes := r.Header.Get("Accept") == "text/csv" && strings.Contains(asJSON(rows), "é")
			answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[crashes], asJSON(rows))
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/create").Reason, "list gets 500")
}

const docks = `paths:
  /docks: {post: {operationId: createDock, ` + `requestBody: {required: true, content: {application/json: {schema: {required: [name], properties: {name: {type: string}}}}}}, ` + replies + `}}
  /docks/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /docks/{id}/summary: {` + byID + `, get: {operationId: summary, responses: {200: {description: d, content: {application/json: {}}}}}}
  /docks/{id}/boats:
    ` + byID + `
    get: {operationId: list, responses: {200: ` + hulls + `}}
    post: {operationId: create, requestBody: {required: true, content: {application/json: {schema: {required: [name], properties: {name: {type: string}}}}}},
      responses: {201: {description: d, content: {application/json: {schema: ` + hull + `}}}}}
  /boats/{id}: {` + byID + `, get: {` + aHull + `}, delete: {` + aHull + `}}
  /boats/{id}/close: {` + byID + `, post: {` + aHull + `}}
  /boats/{id}/move: {` + byID + `, post: {operationId: move, requestBody: {required: true, content: {application/json: {schema: {required: [dockId], properties: {dockId: {type: string}}}}}}, ` + aHull + `}}
`

// docked serves that contract. A dock lists the boats that have its id in the member given.
func (s *table) docked(listedBy string) http.HandlerFunc {
	return s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		id := path.Base(path.Dir(r.URL.Path))
		row := s.rows[id]
		switch action := r.Method + " " + path.Base(r.URL.Path); {
		case row == nil:
			s.crud(w, r, body)
		case action == "POST boats":
			boat := map[string]any{"name": body["name"], "dockId": id, "first": id, "status": "open"}
			s.add(boat)
			answer(w, http.StatusCreated, asJSON(boat))
		case action == "GET boats":
			s.list(w, func(boat map[string]any) bool { return boat[listedBy] == id })
		case action == "GET summary":
			closed := slices.ContainsFunc(slices.Collect(maps.Values(s.rows)), func(boat map[string]any) bool { return boat["dockId"] == id && boat["status"] == "closed" })
			answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[closed], `{}`)
		default:
			maps.Copy(row, map[string]map[string]any{"POST close": {"status": "closed"}, "POST move": body}[action])
			answer(w, http.StatusOK, asJSON(row))
		}
	})
}

func TestAThingThatWasMovedLeavesItsFormerParentsList(t *testing.T) {
	for listedBy, want := range map[string]results.Outcome{"dockId": results.Pass, "first": results.Fail} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.wrong-parent/list"}, contract: docks, handler: s.docked(listedBy)}.run(t)

		assert.Equal(t, want, run.check(t, "inferred.wrong-parent/list").Outcome, run.check(t, "inferred.wrong-parent/list").Reason)
		assert.Empty(t, s.rows)
	}
}

func TestAParentsSummaryIsReadInEachStateOfItsChild(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, settle: 100 * time.Millisecond, only: []string{"inferred.states/create"}, contract: docks, handler: s.docked("dockId")}.run(t)

	assert.Equal(t, results.Fail, run.check(t, "shape/summary").Outcome)
}

func TestAKeyIsSentAgainAfterItsThingIsDeleted(t *testing.T) {
	contract := strings.Replace(marina(`responses: {200: `+hulls+`}`), "create, ", "create, parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}], ", 1)
	for _, status := range []int{http.StatusInternalServerError, http.StatusOK} {
		s, stored, taken := &table{rows: map[string]map[string]any{}}, map[string]map[string]any{}, map[string]map[string]any{}
		plain := s.listing(func(w http.ResponseWriter, _ *http.Request, rows []map[string]any) {
			answer(w, http.StatusOK, asJSON(rows))
		})
		keyed := s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			key := r.Header.Get("Idempotency-Key")
			if stored[key] == nil {
				stored[key] = s.rows[s.add(body)]
			}
			if id := fmt.Sprint(stored[key]["id"]); s.rows[id] == nil { // another client has just been given the id that fell free
				taken[id] = map[string]any{"id": id, "name": "theirs"}
				s.rows[id] = taken[id]
				answer(w, status, asJSON(stored[key]))
				return
			}
			answer(w, http.StatusOK, asJSON(stored[key]))
		})
		run := setup{writes: true, only: []string{"inferred.idempotency/create"}, contract: contract, handler: func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.HandlerFunc{true: plain, false: keyed}[r.Header.Get("Idempotency-Key") == ""](w, r)
		}}.run(t)

		assert.Equal(t, status != http.StatusOK, len(run.having(results.Fail)) > 0)
		assert.Len(t, taken, 1)
		assert.Equal(t, taken, s.rows)
	}
}

func TestACursorCalledBeforeIsNoFilter(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{contract: marina(`parameters: [{name: before, in: query, description: Launched before the given boat., schema: {type: string}}], responses: {200: ` + hulls + `}`),
		handler: s.listing(func(w http.ResponseWriter, _ *http.Request, _ []map[string]any) { answer(w, http.StatusOK, `[]`) })}.run(t)

	assert.False(t, slices.ContainsFunc(run.Checks, func(c results.Check) bool { return c.ID == "inferred.filter/list" }))
}

func TestACreateThatCrashesForABareThingLeavesItsListJudged(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/list"}, contract: marina(`parameters: [{name: sort, in: query, schema: {enum: [length]}}], responses: {200: ` + hulls + `}`),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			switch {
			case r.Method == http.MethodPost && body["length"] == nil:
				answer(w, http.StatusInternalServerError, `{}`)
			case r.Method == http.MethodGet && r.URL.Path == "/boats":
				s.list(w, func(map[string]any) bool { return true })
			default:
				s.crud(w, r, body)
			}
		})}.run(t)

	assertPasses(t, run.check(t, "inferred.server-error/list"))
	assert.Equal(t, results.Fail, run.check(t, "shape/create").Outcome)
}

func TestAnActionMeetsTheLongestTextAndAThingThatHasBeenThroughItBefore(t *testing.T) {
	contract := strings.Replace(harbour("", ""), "name: {type: string}, ", "name: {type: string, maxLength: 60}, ", 1) +
		`  /boats/{id}/close: {` + byID + `, post: {operationId: close, ` + boatOrRefuse + `}}
  /boats/{id}/reopen: {` + byID + `, post: {operationId: reopen, ` + boatOrRefuse + `}}
`
	for check, crashes := range map[string]func(row map[string]any) bool{
		"inferred.server-error/close": func(row map[string]any) bool { return len(fmt.Sprint(row["name"])) == 60 },
		"inferred.states/create":      func(row map[string]any) bool { return row["closed before"] != nil && row["status"] == "open" },
	} {
		s := &table{rows: map[string]map[string]any{}}
		run := setup{writes: true, only: []string{check}, contract: contract, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			row := s.rows[path.Base(path.Dir(r.URL.Path))]
			switch closes := path.Base(r.URL.Path) == "close"; {
			case row == nil:
				if body != nil {
					body["status"] = "open"
				}
				s.crud(w, r, body)
			case closes && crashes(row):
				answer(w, http.StatusInternalServerError, `{}`)
			default:
				maps.Copy(row, map[bool]map[string]any{true: {"status": "closed", "closed before": true}, false: {"status": "open"}}[closes])
				answer(w, http.StatusOK, asJSON(row))
			}
		})}.run(t)

		assert.Equal(t, results.Fail, run.check(t, "shape/close").Outcome, check)
	}
}

func TestAConditionalHeaderGetsTheWildcard(t *testing.T) {
	run := setup{only: []string{"inferred.server-error/list"}, contract: marina(`parameters: [{name: If-None-Match, in: header, schema: {type: string}}], responses: {200: ` + hulls + `}`),
		handler: func(w http.ResponseWriter, r *http.Request) {
			answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[r.Header.Get("If-None-Match") == "*"], `[]`)
		}}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/list").Reason, "a wildcard in If-None-Match")
}

func TestAReadIsAskedForWhatItHasShownButForNoAddress(t *testing.T) {
	run := setup{only: []string{"inferred.server-error/list"},
		contract: marina(`parameters: [{name: path, in: query, schema: {type: string}}, {name: url, in: query, required: true, schema: {type: string}}], responses: {200: ` + hulls + `}`),
		handler: func(w http.ResponseWriter, r *http.Request) {
			assert.NotContains(t, r.URL.RawQuery, "elsewhere")
			answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[r.URL.Query().Get("path") == "log.txt"],
				`[{"path": "charts/", "url": "http://elsewhere.invalid"}, {"path": "log.txt"}]`)
		}}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/list").Reason, "a listed row's path")
}

func TestACreateIsSentWithAllOfAnotherThingsFields(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(`note: {type: string}`),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			for _, row := range s.rows {
				if note, _ := body["note"].(string); strings.Contains(note, "conform") && row["note"] == note && fmt.Sprint(row["name"]) == body["name"] {
					answer(w, http.StatusInternalServerError, `{}`)
					return
				}
			}
			s.crud(w, r, body)
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/create").Reason, "all of another thing's fields")
}

func TestRowsThatLackRequiredMembersByTheClientsChoiceAreAWarning(t *testing.T) {
	for selected, warns := range map[string]bool{`[{"id": "1"}]`: true, `[{"id": "1", "name": "a"}]`: false} {
		reply := strings.Replace(hulls, "type: object,", "type: object, required: [id, name],", 1)
		run := setup{only: []string{"inferred.server-error/list"}, contract: marina(`parameters: [{name: select, in: query, schema: {enum: [id]}}], responses: {200: ` + reply + `}`),
			handler: func(w http.ResponseWriter, r *http.Request) {
				answer(w, http.StatusOK, map[bool]string{true: selected, false: `[{"id": "1", "name": "a"}]`}[r.URL.Query().Has("select")])
			}}.run(t)

		assert.Empty(t, run.having(results.Fail))
		assert.Equal(t, warns, strings.Contains(fmt.Sprint(run.Warnings), "with query.select, its rows lack members"))
	}
}
