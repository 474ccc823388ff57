package derived

import (
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// resource is the operations on the kind of thing that one path parameter names. Any may be nil.
type resource struct {
	list, create, put, remove *contract.Operation
	id                        *contract.Parameter
	form                      string // of the path up to and with that parameter
}

// collectionName is the segment before the id.
func (r resource) collectionName() string { return path.Base(path.Dir(r.form)) }

// routes finds operations by the form of their paths, in which each parameter is {}.
type routes struct {
	byForm       map[string]*contract.Operation // by method and form
	inCollection map[*contract.Operation]resource
	names        map[string]bool // of the path parameters, in lower case and with no separators
	placeholder  *regexp.Regexp
}

func newRoutes(operations []*contract.Operation) *routes {
	r := &routes{
		byForm: map[string]*contract.Operation{}, inCollection: map[*contract.Operation]resource{},
		names: map[string]bool{}, placeholder: regexp.MustCompile(`\{[^}]*\}`),
	}
	for _, op := range operations {
		r.byForm[op.Method+" "+r.form(op.Path)] = op
	}
	for _, op := range operations {
		for _, p := range r.parameters(op) {
			r.names[strings.Join(words(p.Name), "")] = true
			if found := r.resource(op, p); found.create != nil && r.inCollection[found.create].remove == nil {
				r.inCollection[found.create] = found
			}
		}
	}
	return r
}

func (r *routes) form(template string) string {
	return strings.TrimSuffix(r.placeholder.ReplaceAllString(template, "{}"), "/")
}

// parameters are the operation's path parameters, from left to right.
func (r *routes) parameters(op *contract.Operation) []*contract.Parameter {
	var parameters []*contract.Parameter
	for _, written := range r.placeholder.FindAllString(op.Path, -1) {
		if p := op.Parameter("path", strings.Trim(written, "{}")); p != nil {
			parameters = append(parameters, p)
		}
	}
	return parameters
}

// resource takes /things/{id} to belong to /things, and /thing/{id} to /thing or /things.
func (r *routes) resource(op *contract.Operation, p *contract.Parameter) resource {
	before, _, _ := strings.Cut(op.Path, "{"+p.Name+"}")
	item, parent := r.form(before+"{}"), r.form(before)
	found := resource{id: p, form: item, put: r.byForm[http.MethodPut+" "+item], remove: r.byForm[http.MethodDelete+" "+item]}
	for _, collection := range slices.Backward([]string{parent, parent + "s", parent + "es", strings.TrimSuffix(parent, "y") + "ies"}) {
		if list := r.byForm[http.MethodGet+" "+collection]; list != nil {
			found.list = list
		}
		if create := r.byForm[http.MethodPost+" "+collection]; create != nil {
			found.create = create
		}
	}
	return found
}

// idKey finds the member of an object that holds what the parameter names: thingId, thing_id, or else id.
func idKey(object map[string]any, p *contract.Parameter) string {
	plain := strings.NewReplacer("_", "", "-", "")
	wanted := plain.Replace(strings.ToLower(p.Name))
	best, rank := "", 0
	for key, value := range object {
		name, score := plain.Replace(strings.ToLower(key)), 0
		switch kind := jsonvalue.Type(value); {
		case kind != "string" && kind != "integer":
		case name == wanted:
			score = 3
		case slices.Contains([]string{"id", "uuid", "name", "slug", "key", "code"}, name) && strings.HasSuffix(wanted, name):
			score = 2
		case name == "id":
			score = 1
		}
		if score > rank || score == rank && key < best {
			best, rank = key, score
		}
	}
	return best
}

// idIn reads one thing's id from its reply, which may wrap it, as in {"data": {...}}.
func idIn(value any, p *contract.Parameter) any {
	object, isObject := value.(map[string]any)
	if kind := jsonvalue.Type(value); kind == "string" || kind == "integer" {
		return value
	} else if key := idKey(object, p); key != "" {
		return object[key]
	}
	for _, inner := range object {
		if _, wraps := inner.(map[string]any); isObject && wraps && (len(object) == 1 || jsonvalue.Equal(inner, object["data"])) {
			return idIn(inner, p)
		}
	}
	return nil
}

// idsIn reads the ids of a list, which is the body or an array in its first two levels.
func idsIn(value any, p *contract.Parameter, depth int) []any {
	var ids []any
	switch v := value.(type) {
	case []any:
		for _, row := range v {
			if id := idIn(row, p); id != nil {
				ids = append(ids, id)
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if found := idsIn(v[key], p, depth+1); depth < 2 && len(found) > len(ids) {
				ids = found
			}
		}
	}
	return ids
}

// hasManyValues reports whether a made-up value of the parameter is sure to name nothing.
func hasManyValues(p *contract.Parameter) bool {
	if isEnumerated(p) {
		return false
	}
	return !slices.ContainsFunc(p.Schema.All(), func(s *contract.Schema) bool {
		maximum, capped := s.Keywords["maximum"].(int)
		length, short := s.Keywords["maxLength"].(int)
		return capped && maximum < 1_000_000 || short && length < 8
	})
}
