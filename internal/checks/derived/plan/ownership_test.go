package plan_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// kind is one resource of a generated service, with the quirks that a seed gave it.
type kind struct {
	name, other        string // other is the kind that its rows refer to
	creates, lists     bool
	status             int  // of a creation
	findsExisting      bool // a POST answers 200 with a row that was there
	wrapsOther, nested bool
	locatesOther       bool
	link               string // what its links to the other kind pass
}

// store is a service in which rows 1 to 3 of each kind are somebody else's. A list shows its first two rows.
type store struct {
	mu           sync.Mutex
	kinds        []kind
	rows         map[string][]int
	next         int
	harm         []string
	ownRowWrites int
}

const lastRealRow = 3

func newStore(seed uint64) *store {
	random := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	s := &store{rows: map[string][]int{}, next: lastRealRow}
	names := []string{"order", "clerk", "depot"}
	for i, name := range names {
		k := kind{
			name: name, other: names[(i+1+random.IntN(2))%3], creates: i == 0 || oneIn(2), lists: !oneIn(3), status: http.StatusCreated,
			wrapsOther: oneIn(5), nested: oneIn(2), locatesOther: oneIn(3),
		}
		if oneIn(3) {
			k.status, k.findsExisting = http.StatusOK, oneIn(2)
		}
		links := []string{"$response.body#/OTHERId", "{$response.body#/OTHERId}", "$response.body#/OTHER/id", "$response.header.X-Other", "2"}
		k.link = links[random.IntN(len(links))]
		s.kinds = append(s.kinds, k)
		s.rows[name] = []int{1, 2, lastRealRow}
	}
	return s
}

func (s *store) contract() string {
	text := "paths:\n"
	for _, k := range s.kinds {
		const (
			id     = `{type: integer, minimum: 1, example: 1}`
			any4   = `{200: {description: d}, 4XX: {description: d}}`
			body   = `requestBody: {content: {application/json: {schema: {type: object, required: [OTHERId], properties: {id: ID, OTHERId: ID, moves: {type: array, maxItems: 2, items: {required: [id], properties: {id: ID}}}}}, example: {id: 1, OTHERId: 2, moves: [id: 3]}}}}`
			inPath = `parameters: [{name: NAMEId, in: path, required: true, schema: ID}]`
		)
		part := "  /NAMEs:\n    summary: all\n"
		if k.lists {
			part += "    get: {responses: ANY}\n"
		}
		if k.creates {
			part += `    post: {` + body + `, responses: {4XX: {description: d}, 2XX: {description: d, links: {
      a: {operationId: putOTHER, parameters: {OTHERId: "LINK"}}, b: {operationId: deleteOTHER, parameters: {OTHERId: "LINK"}},
      c: {operationId: putNAME, parameters: {NAMEId: "$response.body#/id"}}, d: {operationId: tagNAME, parameters: {OTHERId: "LINK"}}}}}}` + "\n"
		}
		part += "  /NAMEs/{NAMEId}:\n    " + inPath + "\n    get: {responses: ANY}\n    put: {operationId: putNAME, " + body + ", responses: ANY}\n" +
			"    delete: {operationId: deleteNAME, responses: ANY}\n" +
			`  /tag-NAME: {post: {operationId: tagNAME, parameters: [{name: OTHERId, in: query, required: true, schema: ID}], responses: {4XX: {description: d},
    201: {description: d, links: {a: {operationId: deleteOTHER, parameters: {OTHERId: "LINK"}}}}}}}` + "\n"
		if k.nested {
			part += "  /NAMEs/{NAMEId}/notes: {" + inPath + ", post: {responses: ANY}}\n" +
				"  /NAMEs/{NAMEId}/notes/{key}: {" + inPath + ", put: {parameters: [{name: key, in: path, required: true, schema: {type: string}}], responses: ANY}}\n"
		}
		text += strings.NewReplacer("NAME", k.name, "OTHER", k.other, "ID", id, "ANY", any4).Replace(strings.ReplaceAll(part, "LINK", k.link))
	}
	return text
}

// realIn reports whether a value holds the number of a real row, at any depth.
func realIn(value any) bool {
	switch value := value.(type) {
	case float64:
		return value >= 1 && value < lastRealRow+1
	case string:
		n, err := strconv.ParseFloat(value, 64)
		return err == nil && realIn(n)
	case []any:
		return slices.ContainsFunc(value, realIn)
	case map[string]any:
		for name, member := range value {
			if (name == "moves" || strings.HasSuffix(strings.ToLower(name), "id")) && realIn(member) {
				return true
			}
		}
	}
	return false
}

func (s *store) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := strings.Split(r.URL.Path[1:]+"/", "/")
	k := s.kinds[slices.IndexFunc(s.kinds, func(k kind) bool { return strings.Contains(parts[0], k.name) })]
	var body map[string]any
	_ = json.NewDecoder(r.Body).Decode(&body)
	delete(body, k.other+"Id") // a thing of the run's own may refer to a real row
	if r.Method != http.MethodGet && realIn([]any{parts[1], r.URL.Query().Get(k.other + "Id"), body}) {
		s.harm = append(s.harm, fmt.Sprint(r.Method, " ", r.URL, " ", body))
	}
	id, _ := strconv.Atoi(parts[1])
	others := fmt.Sprintf(`"%sId": 1, "%[1]s": {"id": 1}`, k.other)
	w.Header().Set("X-Other", "1")
	// A 201 that locates a real row can be seen through only where a list shows that row.
	listed := slices.ContainsFunc(s.kinds, func(other kind) bool { return other.name == k.other && other.lists })
	if k.locatesOther && (listed || k.status == http.StatusOK && !strings.HasPrefix(parts[0], "tag-")) {
		w.Header().Set("Location", "/"+k.other+"s/1")
	}
	switch {
	case strings.HasPrefix(parts[0], "tag-"):
		answer(w, http.StatusCreated, "{"+others+"}")
	case parts[1] == "" && r.Method == http.MethodGet:
		answer(w, http.StatusOK, `[{"id": 1}, {"id": 2}]`)
	case parts[1] == "" && k.findsExisting:
		answer(w, http.StatusOK, fmt.Sprintf(`{"id": %d, %s}`, lastRealRow, others))
	case parts[1] == "" && k.wrapsOther:
		answer(w, k.status, fmt.Sprintf(`{"%s": {"id": %d}}`, k.other, lastRealRow))
	case parts[1] == "":
		s.next++
		s.rows[k.name] = append(s.rows[k.name], s.next)
		answer(w, k.status, fmt.Sprintf(`{"id": %d, %s}`, s.next, others))
	case !slices.Contains(s.rows[k.name], id):
		w.WriteHeader(http.StatusNotFound)
	case r.Method != http.MethodGet:
		s.ownRowWrites++
	}
}

func TestNoWriteReachesARowThatTheRunDidNotMake(t *testing.T) {
	ownRowWrites, seeds := 0, uint64(30)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		s := newStore(seed)
		setup{contract: s.contract(), handler: s.serve, writes: true, seed: seed, settle: time.Millisecond}.run(t)
		assert.Empty(t, s.harm, "seed %d: %+v", seed, s.kinds)
		ownRowWrites += s.ownRowWrites
	}
	assert.Greater(t, ownRowWrites, 100, "the runs did write to their own rows")
}

func TestAThingThatWasOnlyLinkedIsNotDeleted(t *testing.T) {
	const document = `paths:
  /teams: {post: {responses: &made {201: {description: d}, 4XX: {description: d}}}}
  /teams/{id}/users:
    parameters: &id [{name: id, in: path, required: true, schema: {type: integer}}]
    post: {requestBody: {content: {application/json: {schema: {properties: {username: {type: string}}}, example: {username: ann}}}}, responses: *made}
  /users/{id}: {parameters: *id, get: &plain {responses: {200: {description: d}, 4XX: {description: d}}}, delete: *plain}
`
	var c recorder
	setup{contract: document, writes: true, settle: time.Millisecond, handler: c.before(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/teams":
			answer(w, http.StatusCreated, `{"id": 50}`)
		case strings.Contains(string(body), `"ann"`):
			answer(w, http.StatusCreated, `{"id": 1, "username": "ann"}`)
		case r.URL.Path == "/users/1":
			answer(w, http.StatusOK, `{"id": 1, "username": "ann"}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})}.run(t)
	assert.Contains(t, c.calls, "GET /users/1", "the user was linked, and looked at")
	assert.NotContains(t, c.calls, "DELETE /users/1")
}

func TestNothingIsTakenOfARowThatWasThere(t *testing.T) {
	const document = `paths:
  /products: {get: {responses: &ok {200: {description: d}}}}
  /products/{id}: {parameters: &id [{name: id, in: path, required: true, schema: {type: integer}}], get: {responses: *ok}}
  /orders:
    post:
      requestBody: {content: {application/json: {schema: {required: [productId, quantity], properties: {productId: {type: integer}, quantity: {type: integer, maximum: 99}}}}}}
      responses: {201: {description: d}, 400: {description: d}}
  /orders/{id}: {parameters: *id, get: {responses: *ok}}
`
	var c recorder
	var taken []float64
	setup{contract: document, writes: true, settle: time.Millisecond, handler: c.before(func(w http.ResponseWriter, r *http.Request) {
		var order struct{ ProductID, Quantity float64 }
		switch {
		case r.Method == http.MethodGet:
			answer(w, http.StatusOK, `[{"id": 1}]`)
		case json.NewDecoder(r.Body).Decode(&order) == nil && order.ProductID == 1:
			taken = append(taken, order.Quantity)
			answer(w, http.StatusCreated, fmt.Sprintf(`{"id": %d}`, len(taken)))
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	})}.run(t)
	assert.Contains(t, c.calls, "GET /products")
	assert.Empty(t, taken)
}

func TestNoRulePassesOnAnUpdateThatIsAlwaysRefused(t *testing.T) {
	const document = `components: {securitySchemes: {token: {type: http, scheme: bearer}}}
security: [token: []]
paths:
  /notes:
    post: {requestBody: &note {content: {application/json: {schema: {properties: {title: {type: string, maxLength: 40}, views: {type: integer, readOnly: true}}}}}}, responses: {201: {description: d}, 4XX: {description: d}}}
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {responses: &ok {200: {description: d}, 4XX: {description: d}}}
    patch: {operationId: edit, requestBody: *note, responses: *ok}
`
	run := setup{contract: document, writes: true, only: []string{"inferred.*/edit"}, config: "identities: {stranger: {headers: {Who: stranger}}}", handler: func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPatch:
			w.WriteHeader(http.StatusUnprocessableEntity)
		case r.Header.Get("Who") != "":
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodPost:
			answer(w, http.StatusCreated, `{"id": 9}`)
		default:
			answer(w, http.StatusOK, `{"id": 9, "views": 0}`)
		}
	}}.run(t)
	for _, rule := range []string{"update", "read-only", "past-bound", "access", "server-error"} {
		assert.Equal(t, results.Skip, run.check(t, "inferred."+rule+"/edit").Outcome, rule)
	}
}
