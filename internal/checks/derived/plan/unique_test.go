package plan_test

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// registry takes a boat only if its hullCode has a form that the contract does not state, and is no other boat's.
// same says when two codes are one.
func registry(t *testing.T, rule, hullCode, form string, same func(a, b string) bool) results.Check {
	t.Helper()
	s := &table{rows: map[string]map[string]any{}}
	contract := strings.Replace(boats(`countryCode: {type: string, example: NZ}, hullCode: {type: string, `+hullCode+`}`), "properties:", "required: [hullCode, countryCode], properties:", 1)
	contract = strings.Replace(contract, "200:", "201:", 1) // so that the create cannot be one that also updates
	id := "inferred." + rule + "/create"
	return setup{writes: true, only: []string{"inferred.create/create", id}, contract: contract, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		code := fmt.Sprint(body["hullCode"])
		if r.Method == http.MethodPost && (!regexp.MustCompile(form).MatchString(code) || body["countryCode"] != "NZ") {
			answer(w, http.StatusUnprocessableEntity, `{}`)
			return
		}
		for _, row := range s.rows {
			if r.Method == http.MethodPost && same(fmt.Sprint(row["hullCode"]), code) {
				answer(w, http.StatusBadRequest, `{"hull_code": ["has already been taken"]}`)
				return
			}
		}
		if r.Method == http.MethodPost {
			answer(w, http.StatusCreated, asJSON(s.rows[s.add(body)]))
			return
		}
		s.crud(w, r, body)
	})}.run(t).check(t, id)
}

func identical(a, b string) bool { return a == b }

func TestAnExampleThatCanBeUsedOnceGivesItsFormToOtherValues(t *testing.T) {
	for _, hullCode := range []string{`example: HUL-0042`, `example: HUL-0042, description: Unique.`} {
		found := registry(t, "race", hullCode, `^HUL-\d{4}$`, identical)
		assert.Equal(t, results.Pass, found.Outcome, found.Reason)
	}
	assert.Equal(t, results.Pass, registry(t, "unique", `example: HUL-0042, description: Unique.`, `^HUL-\d{4}$`, identical).Outcome)
}

func TestAnExampleWithACheckDigitIsStillSent(t *testing.T) {
	assert.Equal(t, results.Pass, registry(t, "create", `example: "9780306406157", description: Unique.`, `^9780306406157$`, identical).Outcome)
}

func TestLetterCaseCountsUnlessTheContractSaysOtherwise(t *testing.T) {
	const anyCase = `description: "Unique, ignoring case."`
	assert.Equal(t, results.Fail, registry(t, "unique", anyCase, ".", identical).Outcome)
	assert.Equal(t, results.Pass, registry(t, "unique", anyCase, ".", strings.EqualFold).Outcome)
	assert.Equal(t, results.Pass, registry(t, "unique", `description: Unique.`, ".", identical).Outcome)
}

func TestAnUpdateThatIsRefusedWithA400ForATakenValueChangesNothing(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	fields := `email: {type: string, description: Unique.}`
	contract := strings.Replace(boats(fields), "delete:", "patch: {operationId: update, "+bodyOf(`properties: {name: {type: string}, `+fields+`}`)+", "+replies+"}, delete:", 1)
	run := setup{writes: true, only: []string{"inferred.refused-write/update"}, contract: contract, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		row := s.rows[path.Base(r.URL.Path)]
		for _, other := range s.rows {
			if r.Method == http.MethodPatch && row != nil && other["id"] != row["id"] && other["email"] == body["email"] {
				row["name"] = body["name"]
				answer(w, http.StatusBadRequest, `{}`)
				return
			}
		}
		s.crud(w, r, body)
	})}.run(t)

	assert.Contains(t, run.check(t, "inferred.refused-write/update").Reason, "was refused with 400, and yet name went from")
}

func TestAFieldThatIsUniqueInOneKindKeepsItsExampleInAnother(t *testing.T) {
	const field, schema = "currencyCode", "maxLength: 3"
	s := &table{rows: map[string]map[string]any{}}
	other := strings.Replace(replies, "4XX:", "409: {description: A coupon with this "+field+" already exists.}, 4XX:", 1)
	c := setup{writes: true, settle: 200 * time.Millisecond, only: []string{"inferred.create/create"}, contract: `paths:
  /coupons: {post: {` + bodyOf(`required: [`+field+`], properties: {`+field+`: {type: string}}`) + `, ` + other + `}}
  /coupons/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
  /prices: {post: {operationId: create, ` + bodyOf(`required: [name, `+field+`], properties: {name: {type: string}, `+field+`: {type: string, `+schema+`, example: NZD, description: ISO currency.}}`) + `, ` + replies + `}}
  /prices/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		if r.URL.Path == "/prices" && body[field] != "NZD" {
			answer(w, http.StatusUnprocessableEntity, `{}`)
			return
		}
		s.crud(w, r, body)
	})}.run(t).check(t, "inferred.create/create")
	assert.Equal(t, results.Pass, c.Outcome, c.Reason)
}
