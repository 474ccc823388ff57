package mockrest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

type object = map[string]any

// record is one stored thing.
type record struct {
	fields   object
	first    object // as it was created
	owner    string
	parent   *record
	version  int
	children int
	made     time.Time
	deleted  time.Time
}

type server struct {
	on     []string
	mu     sync.Mutex
	tables map[string][]*record
}

func (s *server) has(name string) bool { return slices.Contains(s.on, name) }

// yield lets other requests in, as a store with no lock would, if the fault is on.
func (s *server) yield(fault string) {
	if s.has(fault) {
		s.mu.Unlock()
		<-time.After(5 * time.Millisecond)
		s.mu.Lock()
	}
}

// call is one request.
type call struct {
	*http.Request
	header http.Header // of the reply
	user   string
	body   object
}

// reply is a status and a body, which is nil where there is none.
type reply struct {
	status int
	body   any
}

func refusal(status int, format string, args ...any) *reply {
	return &reply{status, object{"error": fmt.Sprintf(format, args...)}}
}

func crash() *reply { return refusal(http.StatusInternalServerError, "internal error") }

func userOf(r *http.Request) string {
	return map[string]string{"Bearer token-of-ana": "ana", "Bearer token-of-bo": "bo"}[r.Header.Get("Authorization")]
}

// handle serves one request at a time.
func (s *server) handle(public bool, serve func(call) *reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, header: w.Header(), user: userOf(r)}
		unreadable := r.ContentLength > 0 && json.NewDecoder(r.Body).Decode(&c.body) != nil
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case c.user == "" && !public:
			write(w, refusal(http.StatusUnauthorized, "no such token"))
		case unreadable:
			write(w, refusal(http.StatusBadRequest, "not a JSON object"))
		default:
			write(w, serve(c))
		}
	}
}

func write(w http.ResponseWriter, out *reply) {
	if out.body != nil {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(out.status)
	if out.body != nil {
		_ = json.NewEncoder(w).Encode(out.body) // the client may have gone
	}
}

func (s *server) add(table, owner string, parent *record, fields object) *record {
	r := &record{fields: fields, first: maps.Clone(fields), owner: owner, parent: parent, made: time.Now()}
	s.tables[table] = append(s.tables[table], r)
	return r
}

// find gives the record with that value, which may be a deleted one if deletes are soft.
func (s *server) find(table, key string, value any) *record {
	wanted := text(value)
	for _, r := range slices.Backward(s.tables[table]) {
		if text(r.fields[key]) == wanted && (r.deleted.IsZero() || s.has("deletes-softly")) {
			return r
		}
	}
	return nil
}

func text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int:
		return strconv.Itoa(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// hide refuses a thing to one who may not see it.
func (s *server) hide(r *record) *reply {
	if r != nil && s.has("forbids") {
		return refusal(http.StatusForbidden, "not yours")
	}
	return refusal(http.StatusNotFound, "no such thing")
}

// listLag is how far behind the lists are, where they lag.
const listLag = 15 * time.Millisecond

// rows gives those of a table that a list shows.
func (s *server) rows(table string, keep func(*record) bool) []*record {
	asOf := time.Now()
	if s.has("lists-lag") {
		asOf = asOf.Add(-listLag)
	}
	return slices.DeleteFunc(slices.Clone(s.tables[table]), func(r *record) bool {
		return r.made.After(asOf) || !r.deleted.IsZero() && !r.deleted.After(asOf) && !s.has("lists-deleted-"+table) || !keep(r)
	})
}

func sortRows(rows []*record, field string, descending, asText bool) {
	slices.SortStableFunc(rows, func(a, b *record) int {
		x, isNumber := a.fields[field].(float64)
		y, _ := b.fields[field].(float64)
		sign := cmp.Compare(x, y)
		if !isNumber || asText {
			sign = strings.Compare(strings.ToLower(text(a.fields[field])), strings.ToLower(text(b.fields[field])))
		}
		if descending {
			return -sign
		}
		return sign
	})
}

// number reads a query parameter, and reports whether it is absent or within its bounds.
func (c call) number(name string, fallback, least, most int) (int, bool) {
	if !c.URL.Query().Has(name) {
		return fallback, true
	}
	n, err := strconv.Atoi(c.URL.Query().Get(name))
	return n, err == nil && n >= least && n <= most
}

func window(rows []*record, from, size int) []*record {
	from = min(from, len(rows))
	return rows[from:min(from+size, len(rows))]
}

// field is what a body may hold under one name. Its bounds are of a number's value, or of a text's or a list's length.
type field struct {
	name, kind         string
	least, most        int
	choices            []string
	required, nullable bool
}

const unbounded = 1 << 40

func (f field) admits(value any) bool {
	size, kind := 0.0, ""
	switch value := value.(type) {
	case nil:
		return f.nullable
	case string:
		size, kind = float64(utf8.RuneCountInString(value)), "string"
		if f.choices != nil {
			return slices.Contains(f.choices, value)
		}
	case float64:
		size, kind = value, "integer"
	case bool:
		kind = "boolean"
	case []any:
		size, kind = float64(len(value)), "array"
		if f.name == "tags" && slices.ContainsFunc(value, func(item any) bool { return !field{kind: "string", most: unbounded}.admits(item) }) {
			return false
		}
	}
	return kind == f.kind && size == float64(int64(size)) && size >= float64(f.least) && size <= float64(f.most)
}

// take copies the fields of a body into a thing, up to the first that is wrong, which it names.
func (s *server) take(into, body object, fields []field, whole bool) (wrong string) {
	for _, f := range fields {
		value, given := body[f.name]
		if given && !f.admits(value) && !s.has("unchecked-"+f.name) || !given && whole && f.required {
			return f.name
		}
		if written, isText := value.(string); isText && s.has("normalises") && f.choices == nil && strings.TrimSpace(written) != "" {
			value = strings.ToLower(strings.TrimSpace(written))
		}
		if given && (value != false || !s.has("ignores-false")) {
			into[f.name] = value
		}
	}
	for _, name := range []string{"id", "ownerId", "createdAt", "state", "rating", "status"} {
		value, given := body[name]
		if given && s.has("refuses-read-only") {
			return name
		} else if given && s.has("settable-"+name) {
			into[name] = value
		}
	}
	return ""
}
