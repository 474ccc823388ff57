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

// clinic books one visit at a time for each room. quirk is the one way in which it differs, and said what its delete of a room says.
func clinic(t *testing.T, id, quirk, said string) results.Check {
	t.Helper()
	s, conflicts := &table{rows: map[string]map[string]any{}}, 0
	visit := `properties: {roomId: {type: string}, note: {type: string}, starts_at: {type: string, format: date-time}}`
	answers := strings.Replace(replies, "4XX:", "409: {description: It overlaps another.}, 4XX:", 1)
	taken := func(visit map[string]any) (found bool) {
		for _, other := range s.rows {
			found = found || other["id"] != visit["id"] && other["roomId"] == visit["roomId"] && other["starts_at"] == visit["starts_at"]
		}
		return found
	}
	return setup{writes: true, settle: 200 * time.Millisecond, only: []string{id}, contract: `paths:
  /rooms: {post: {` + bodyOf(`properties: {name: {type: string}}`) + `, ` + replies + `}}
  /rooms/{id}: {` + byID + `, get: {` + replies + `}, delete: {operationId: removeRoom, description: "` + said + `", ` + replies + `}}
  /visits: {post: {operationId: book, ` + bodyOf(`required: [roomId, note, starts_at], `+visit) + `, ` + answers + `}}
  /visits/{id}: {` + byID + `, get: {` + replies + `}, patch: {` + bodyOf(visit) + `, ` + answers + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		if at, err := time.Parse(time.RFC3339, fmt.Sprint(body["starts_at"])); err == nil && quirk == "drops the offset" {
			body["starts_at"] = at.Format("2006-01-02T15:04:05Z")
		} else if err == nil {
			body["starts_at"] = at.UTC().Format(time.RFC3339)
		}
		row, books := s.rows[path.Base(r.URL.Path)], r.URL.Path == "/visits"
		switch {
		case books && quirk == "one early conflict" && len(s.rows) == 2 && conflicts == 0, books && taken(body):
			conflicts++
			w.WriteHeader(http.StatusConflict)
			return
		case r.Method == http.MethodPatch && row != nil:
			moved := maps.Clone(row)
			if maps.Copy(moved, body); taken(moved) && quirk != "moves anywhere" {
				w.WriteHeader(http.StatusConflict)
				return
			}
			maps.Copy(row, body)
		case r.Method == http.MethodDelete && row != nil && quirk != "keeps visits":
			maps.DeleteFunc(s.rows, func(_ string, other map[string]any) bool { return other["roomId"] == row["id"] })
		}
		s.crud(w, r, body)
	})}.run(t).check(t, id)
}

func TestTheRulesOnBookings(t *testing.T) {
	for _, test := range []struct {
		id, quirk, said string
		want            results.Outcome
		reason          string
	}{
		{"inferred.unique/book", "", "", results.Pass, ""},
		{"inferred.unique/book", "one early conflict", "", results.Pass, ""},
		{"inferred.unique/book", "moves anywhere", "", results.Fail, "which is taken"},
		{"inferred.create/book", "", "", results.Pass, ""},
		{"inferred.create/book", "drops the offset", "", results.Fail, "which is another time"},
		{"inferred.delete/removeRoom", "", "Deletes a room with its keys and visits.", results.Pass, ""},
		{"inferred.delete/removeRoom", "keeps visits", "Deletes a room with its keys and visits.", results.Fail, "still can"},
		{"inferred.delete/removeRoom", "keeps visits", "Deletes a room and its keys, but not its visits.", results.Pass, ""},
		{"inferred.delete/removeRoom", "keeps visits", "Deletes a room, and its visits are kept.", results.Pass, ""},
		{"inferred.delete/removeRoom", "keeps visits", "Deletes a room and its keys, visits are kept.", results.Pass, ""},
		{"inferred.delete/removeRoom", "keeps visits", "This removes the link between the room and its visits.", results.Pass, ""},
		{"inferred.delete/removeRoom", "keeps visits", "Deletes a room with its keys. Visits are kept.", results.Pass, ""},
	} {
		found := clinic(t, test.id, test.quirk, test.said)
		assert.Equal(t, test.want, found.Outcome, "%+v: %s", test, found.Reason)
		assert.Contains(t, found.Reason, test.reason)
	}
}

func TestAFieldThatAnOverlapIsAboutIsNotTakenForUnique(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	answers := strings.Replace(replies, "4XX:", "409: {description: The time overlaps another visit with that email.}, 4XX:", 1)
	found := setup{writes: true, settle: 200 * time.Millisecond, only: []string{"inferred.unique/book"}, contract: `paths:
  /visits: {post: {operationId: book, ` + bodyOf(`required: [email, starts_at], properties: {email: {type: string, format: email}, starts_at: {type: string, format: date-time}}`) + `, ` + answers + `}}
  /visits/{id}: {` + byID + `, get: {` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		for _, o := range s.rows {
			if r.Method == http.MethodPost && o["email"] == body["email"] && o["starts_at"] == body["starts_at"] {
				w.WriteHeader(http.StatusConflict)
				return
			}
		}
		s.crud(w, r, body)
	})}.run(t).check(t, "inferred.unique/book")

	assert.Equal(t, results.Skip, found.Outcome)
	assert.Contains(t, found.Reason, "none is known to be unique")
}
