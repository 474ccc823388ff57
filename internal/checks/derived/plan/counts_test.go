package plan_test

import (
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// racks runs the count rule on racks whose bookCount is described so, and is moved by each of the methods given.
func racks(t *testing.T, description string, countedMethods string) results.Check {
	t.Helper()
	s := &table{rows: map[string]map[string]any{}}
	rack := strings.Replace(replies, "name: {}", `name: {}, bookCount: {type: integer, description: "`+description+`"}`, 1)
	book := bodyOf(`required: [name, rackId], properties: {name: {type: string}, rackId: {type: string}}`)
	add := func(r *http.Request, book map[string]any, n float64) {
		id, _ := book["rackId"].(string)
		if count, isRack := s.rows[id]["bookCount"].(float64); isRack && strings.Contains(countedMethods, r.Method) {
			s.rows[id]["bookCount"] = count + n
		}
	}
	return setup{writes: true, settle: 200 * time.Millisecond, only: []string{"inferred.count/*"}, contract: `paths:
  /racks: {post: {` + bodyOf(`properties: {name: {type: string}}`) + `, ` + rack + `}}
  /racks/{id}: {` + byID + `, get: {` + rack + `}, delete: {` + rack + `}}
  /books: {post: {operationId: create, ` + book + `, ` + replies + `}}
  /books/{id}: {` + byID + `, get: {` + replies + `}, patch: {` + book + `, ` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		switch row := s.rows[path.Base(r.URL.Path)]; {
		case r.URL.Path == "/racks":
			body["bookCount"] = 0.0
		case r.Method == http.MethodPost:
			add(r, body, 1)
		case r.Method == http.MethodDelete:
			add(r, row, -1)
		case r.Method == http.MethodPatch && row != nil:
			add(r, row, -1)
			maps.Copy(row, body)
			add(r, row, 1)
		}
		s.crud(w, r, body)
	})}.run(t).check(t, "inferred.count/create")
}

func TestACountFollowsAThingUnlessItIsOfAllThereEverWere(t *testing.T) {
	for _, test := range []struct {
		description, counted string
		want                 results.Outcome
		reason               string
	}{
		{"Number of books on it.", "POST PATCH DELETE", results.Pass, ""},
		{"Number of books on it.", "POST DELETE", results.Fail, "was moved to it"},
		{"Number of books on it.", "POST PATCH", results.Fail, "was deleted"},
		{"Books ever put on it.", "POST", results.Pass, ""},
		{"Number of times a book was put on it.", "POST", results.Pass, ""},
		{"Never decreases.", "POST", results.Pass, ""},
		{"", "POST", results.Pass, ""},
		{"Books on it that are out on loan.", "", results.Skip, "no count went from 0 to 1"},
	} {
		found := racks(t, test.description, test.counted)
		assert.Equal(t, test.want, found.Outcome, "%+v: %s", test, found.Reason)
		assert.Contains(t, found.Reason, test.reason)
	}
}

func TestACountNeedNotFollowAnotherReferenceToItsKind(t *testing.T) {
	s := &table{rows: map[string]map[string]any{}}
	rack := strings.Replace(replies, "name: {}", `name: {}, bookCount: {type: integer, description: Number of books on it.}`, 1)
	assertPasses(t, setup{writes: true, settle: 200 * time.Millisecond, only: []string{"inferred.count/*"}, contract: `paths:
  /racks: {post: {` + bodyOf(`properties: {name: {type: string}}`) + `, ` + rack + `}}
  /racks/{id}: {` + byID + `, get: {` + rack + `}, delete: {` + rack + `}}
  /books: {post: {operationId: create, ` + bodyOf(`required: [name, rackId], properties: {name: {type: string}, rackId: {type: string}}`) + `, ` + replies + `}}
  /books/{id}: {` + byID + `, get: {` + replies + `}, patch: {` + bodyOf(`properties: {name: {type: string}, returnRackId: {type: string}}`) + `, ` + replies + `}, delete: {` + replies + `}}
`, handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		row := s.rows[path.Base(r.URL.Path)]
		if r.Method == http.MethodPatch && row != nil {
			maps.Copy(row, body)
		}
		if row != nil && strings.HasPrefix(r.URL.Path, "/racks") {
			n := 0
			for _, o := range s.rows {
				if o["rackId"] == row["id"] {
					n++
				}
			}
			row["bookCount"] = n
		}
		s.crud(w, r, body)
	})}.run(t).check(t, "inferred.count/create"))
}
