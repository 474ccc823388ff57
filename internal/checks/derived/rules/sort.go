package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// sorting is an order that a list can be asked for.
type sorting struct {
	query     setup.Row
	field     resource.Field
	direction int // 1 is ascending; 0 where the contract does not say
}

// maxSortings bounds those of one list.
const maxSortings = 12

func directionOf(text string) int {
	return map[string]int{"asc": 1, "ascending": 1, "desc": -1, "descending": -1, "+": 1, "-": -1}[strings.ToLower(text)]
}

func (plan *planner) ordersOf(op *contract.Operation) []sorting {
	kind := plan.rowKind(op)
	if kind == nil {
		return nil
	}
	fields := resource.Fields(cmp.Or(resource.Rows(op), kind.Schema))
	var by, direction *contract.Parameter
	for _, p := range plan.Graph.Selectors(op) {
		name, choices := resource.Plain(p.Name), resource.Choices(p.Schema)
		switch {
		case plan.Pinned(op, p):
		case len(choices) > 0 && directionOf(expression.Text(choices[0])) != 0 && (guess.SortDirection.MatchString(name) || guess.SortBy.MatchString(name)):
			direction = p
		case guess.SortBy.MatchString(name):
			by = p
		}
	}
	if by == nil {
		return nil
	}
	values := sortValues(by, fields)
	var orders []sorting
	for _, value := range values {
		parts := guess.SortValue.FindStringSubmatch(expression.Text(value))
		if parts == nil {
			continue
		}
		field, found := sortField(fields, parts[2])
		if !found {
			continue
		}
		s := sorting{query: filter{parameter: by}.query(value), field: field, direction: cmp.Or(directionOf(parts[1]), directionOf(parts[3]))}
		if s.direction == 0 && direction == nil && len(resource.Choices(by.Schema)) > 0 && contract.Among(values, "-"+parts[2]) {
			s.direction = 1
		}
		if direction == nil || s.direction != 0 {
			orders = append(orders, s)
			continue
		}
		for _, way := range resource.Choices(direction.Schema) {
			s.query, s.direction = maps.Clone(s.query), directionOf(expression.Text(way))
			s.query[direction.Name] = way
			orders = append(orders, s)
		}
	}
	return orders[:min(len(orders), maxSortings)]
}

// sortValues are those of the parameter's enum, or else the fields that its description or pattern names.
func sortValues(by *contract.Parameter, fields []resource.Field) []any {
	values := resource.Choices(cmp.Or(resource.Items(by.Schema), by.Schema))
	said := by.Description + " " + by.Schema.Description()
	if by.Schema != nil {
		said += " " + expression.Text(by.Schema.Keywords["pattern"])
	}
	for _, field := range fields {
		if len(resource.Choices(by.Schema)) > 0 || !slices.Contains(strings.FieldsFunc(said, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) }), field.Name) {
			continue
		}
		values = append(values, field.Name)
		if guess.SaysMinusSorts.MatchString(said) {
			values = append(values, "-"+field.Name)
		}
	}
	return values
}

func sortField(fields []resource.Field, name string) (resource.Field, bool) {
	for _, suffix := range []string{"", "at", "cents"} {
		if at := slices.IndexFunc(fields, func(f resource.Field) bool { return resource.Plain(f.Name) == resource.Plain(name)+suffix }); at >= 0 {
			return fields[at], true
		}
	}
	return resource.Field{}, false
}

func (plan *planner) sorts(op *contract.Operation) bool { return len(plan.ordersOf(op)) > 0 }

func (x *tester) trySorts(op *contract.Operation) {
	kind := x.rowKind(op)
	r, _ := x.populate(op, fewRows)
	decisive := 0
	for _, s := range x.ordersOf(op) {
		var list setup.Listing
		var values []any
		sorted := func() bool {
			list = x.list(setup.WithQuery(r, s.query), kind, nil)
			values = s.keys(list.Rows)
			return s.holds(values)
		}
		inOrder := sorted()
		for tries := 1; !inOrder && tries < 3; tries++ { // rows may move as pages are turned
			inOrder = sorted()
		}
		if !inOrder {
			x.judge(!guess.SaysPinnedFirst.MatchString(setup.Prose(op)), list.Last, "asked for %s, the rows have %s in the order %s", x.T.Show(s.query), s.field.Name, x.T.Show(around(s, values)))
		}
		if len(slices.CompactFunc(values, jsonvalue.Equal)) > 1 {
			decisive++
		}
	}
	if decisive == 0 {
		x.f.Skipf("no two rows differ in a field to sort by; --writes makes some where the contract shows how")
	}
}

// keys are the values whose order no collation could dispute: numbers, times, an enum's, and text that a check made up.
func (s sorting) keys(rows []setup.Row) []any {
	var values []any
	for _, listed := range rows {
		value := listed[s.field.Name]
		_, comparable := order(value, value)
		text, isText := value.(string)
		isAmount := comparable && (!isText || strings.ContainsAny(text, ".-") && s.field.Name != "version")
		if isAmount || isText && (resource.IsEnumerated(s.field.Schema) || plainText.MatchString(text)) {
			values = append(values, value)
		}
	}
	return values
}

var plainText = regexp.MustCompile(`^[a-z]conform[a-z]{8}`)

// holds reports whether the values are in order.
func (s sorting) holds(values []any) bool {
	byValue := func(a, b any) int {
		if sign, comparable := order(a, b); comparable {
			return sign
		}
		return strings.Compare(expression.Text(a), expression.Text(b))
	}
	in := func(direction int, compare func(a, b any) int) bool {
		return slices.IsSortedFunc(values, func(a, b any) int { return direction * compare(a, b) })
	}
	if choices := resource.Choices(s.field.Schema); len(choices) > 0 && !setup.IsType(s.field.Schema, "integer") {
		// The enum need not be written in its order, so all that is sure is that equal values stand together.
		runs := slices.CompactFunc(slices.Clone(values), jsonvalue.Equal)
		return len(runs) <= len(slices.CompactFunc(slices.SortedFunc(slices.Values(runs), byValue), jsonvalue.Equal))
	}
	return s.direction >= 0 && in(1, byValue) || s.direction <= 0 && in(-1, byValue)
}

// around is the few values about the first that is out of order.
func around(s sorting, values []any) []any {
	end := 1
	for end < len(values) && s.holds(values[:end]) {
		end++
	}
	return values[max(end-3, 0):min(end, len(values))]
}
