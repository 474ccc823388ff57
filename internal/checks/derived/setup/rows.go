package setup

import (
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Row is one thing as a body shows it, outside any envelope.
type Row = map[string]any

// IDKey finds the member of an object that holds a kind's id: the one that the config names, thingId, thing_id, or else id.
func IDKey(object Row, kind *resource.Kind) string {
	if member := kind.IDField(); member != "" && object[member] != nil {
		return member
	}
	wanted := resource.Plain(kind.ID.Name)
	best, rank := "", 0
	for key, value := range object {
		name, score := resource.Plain(key), 0
		switch typeName := jsonvalue.Type(value); {
		case typeName != "string" && typeName != "integer":
		case name == wanted:
			score = 4
		case slices.Contains([]string{"id", "uuid", "name", "slug", "key", "code", "sku", "number"}, name) && strings.HasSuffix(wanted, name):
			score = 3
		case name == "id":
			score = 2
		case strings.HasSuffix(name, "id") && resource.Stem(strings.TrimSuffix(name, "id")) == resource.Stem(kind.Collection()):
			score = 1
		}
		if score > rank || score == rank && key < best {
			best, rank = key, score
		}
	}
	return best
}

// IDOf is a thing's id, or nil.
func IDOf(object Row, kind *resource.Kind) any { return object[IDKey(object, kind)] }

// SameID compares ids as text, since a path has no types. nil equals nothing.
func SameID(a, b any) bool { return a != nil && b != nil && expression.Text(a) == expression.Text(b) }

// showsID is SameID, but for a made-up name, which a service may keep in another letter case.
func showsID(shown, id any) bool {
	text := expression.Text(id)
	return SameID(shown, id) || guard.Marker.MatchString(text) && strings.EqualFold(expression.Text(shown), text)
}

// RowIn takes the envelope off one thing, and names it. Any other object in a body is another thing.
func RowIn(body any, kind *resource.Kind) (inner Row, envelope string) {
	object, _ := body.(Row)
	if IDKey(object, kind) != "" {
		return object, ""
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if inner, isObject := object[name].(Row); isObject && kind.Wraps(name) {
			return inner, name
		}
	}
	return object, ""
}

// RowsIn reads a list, which is the body or an array in its first two levels. A bare id counts as a row.
func RowsIn(body any, kind *resource.Kind) []Row {
	var rows []Row
	for _, item := range listIn(body, kind, 0) {
		object, _ := RowIn(item, kind)
		if object == nil {
			object = Row{kind.ID.Name: item}
		}
		rows = append(rows, object)
	}
	return rows
}

func listIn(value any, kind *resource.Kind, depth int) []any {
	longest, isList := value.([]any)
	object, _ := value.(Row)
	if isList || depth == 2 {
		return longest
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		found := listIn(object[key], kind, depth+1)
		switch {
		case found != nil && (kind.Wraps(key) || key == "items" || key == "results"):
			return found
		case len(found) > len(longest) && !slices.Contains([]string{"errors", "warnings", "links", "included", "facets"}, key):
			longest = found
		}
	}
	return longest
}

// IsType reports whether a schema has the type, null aside.
func IsType(s *contract.Schema, name string) bool { return resource.NotNull(s).Is(name) }
