package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// filter is a query parameter that chooses rows by one of their fields.
type filter struct {
	parameter *contract.Parameter
	field     resource.Field
	side      int // 1 where the value is the least that the field may be, -1 the most, and 0 where it is to match
	reference resource.Reference
}

func (plan *planner) filtersOf(op *contract.Operation) []filter {
	kind := plan.rowKind(op)
	if kind == nil {
		return nil
	}
	fields := resource.Fields(cmp.Or(resource.Rows(op), kind.Schema))
	called := func(name string, suffixes ...string) (resource.Field, bool) {
		for _, suffix := range append([]string{""}, suffixes...) {
			if at := slices.IndexFunc(fields, func(f resource.Field) bool { return resource.Stem(f.Name) == resource.Stem(name+suffix) }); at >= 0 {
				return fields[at], true
			}
		}
		return resource.Field{}, false
	}
	var filters []filter
	for _, p := range plan.Graph.Selectors(op) {
		name := strings.TrimPrefix(resource.Plain(p.Name), "filter")
		if plan.Pinned(op, p) || slices.ContainsFunc([]*regexp.Regexp{guess.PageSize, guess.Cursor, guess.Offset, guess.PageNumber, guess.SortBy, guess.SortDirection}, func(r *regexp.Regexp) bool { return r.MatchString(name) }) {
			continue
		}
		if field, found := called(name, "id"); found {
			reference := plan.Graph.Referent(op, p.Name, p.Schema)
			if reference.Kind != nil && resource.Stem(field.Name) != resource.Stem(name) && !setup.IsType(field.Schema, jsonTypeOf(p.Schema)) {
				continue // it takes another key of that thing than the row holds
			}
			filters = append(filters, filter{parameter: p, field: field, reference: reference})
			continue
		}
		for side, bound := range []*regexp.Regexp{guess.UpperBound, nil, guess.LowerBound} {
			if bound == nil || !bound.MatchString(name) {
				continue
			}
			parts := bound.FindStringSubmatch(name)
			of := parts[1] + parts[2]
			field, found := called(of, "at", "date")
			if !found && setup.IsType(p.Schema, "integer") {
				field, found = called(of, "cents")
			}
			if !found || of == "" { // a plain "from" may be on any time
				field, found = describedTime(p, fields)
			}
			if found && (of != "" || takesTime(p.Schema)) { // a plain "before" may be a cursor
				filters = append(filters, filter{parameter: p, field: field, side: side - 1})
			}
		}
	}
	return filters
}

func takesTime(s *contract.Schema) bool {
	return setup.HasFormat(s, "date") || setup.HasFormat(s, "date-time")
}

// describedTime finds the one time that a bound such as date_to is on, by the first word of "Starts on or before this day".
func describedTime(p *contract.Parameter, fields []resource.Field) (resource.Field, bool) {
	said := guess.SaysWhichTime.FindStringSubmatch(p.Description)
	times := slices.DeleteFunc(slices.Clone(fields), func(field resource.Field) bool {
		if !takesTime(field.Schema) || said == nil {
			return true
		}
		words := resource.Words(field.Name)
		return field.Name != said[1] && (len(words) != 2 || resource.Stem(words[0]) != resource.Stem(said[1]))
	})
	if len(times) != 1 {
		return resource.Field{}, false
	}
	return times[0], true
}

// byDay reports whether the filter takes a day, and the field is a time. Only the contract can say in which zone a day is.
func (f filter) byDay() bool {
	return setup.HasFormat(f.parameter.Schema, "date") && setup.HasFormat(f.field.Schema, "date-time") && strings.Contains(f.parameter.Description, "UTC")
}

// valueIn is the row's field, as the filter sees it.
func (f filter) valueIn(listed setup.Row) any {
	if at, err := time.Parse(time.RFC3339, expression.Text(listed[f.field.Name])); err == nil && f.byDay() {
		return at.UTC().Format(time.DateOnly)
	}
	return listed[f.field.Name]
}

func jsonTypeOf(s *contract.Schema) string {
	if setup.IsType(s, "integer") {
		return "integer"
	}
	return "string"
}

func (plan *planner) filters(op *contract.Operation) bool {
	return len(plan.filtersOf(op)) > 0 || plan.rowKind(op) != nil && plan.QueryCalled(op, guess.Search) != nil
}

// order compares two numbers or two times.
func order(a, b any) (sign int, comparable bool) {
	if x, y, both := setup.Numbers(expression.Text(a), expression.Text(b)); both {
		return cmp.Compare(x, y), true
	}
	x, y, both := setup.Instants(expression.Text(a), expression.Text(b))
	return x.Compare(y), both
}

// matches reports whether any reading of the filter lets the row through.
func (f filter) matches(listed setup.Row, value any) bool {
	if _, has := listed[f.field.Name]; !has {
		return true
	}
	got := f.valueIn(listed)
	if f.side != 0 {
		sign, comparable := order(got, value)
		return !comparable || sign*f.side >= 0
	}
	if items, isList := got.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return f.equals(item, value) })
	}
	return f.equals(got, value)
}

func (f filter) equals(got, value any) bool {
	if _, isText := got.(string); isText && !resource.IsEnumerated(f.field.Schema) && !resource.IsID(f.field.Name) {
		return strings.Contains(setup.Letters(expression.Text(got)), setup.Letters(expression.Text(value))) || setup.Alike(value, got)
	}
	return setup.Alike(value, got)
}

// needs reports whether every reading of the filter lets the row through.
func (f filter) needs(listed setup.Row, value any) bool {
	got := f.valueIn(listed)
	if f.side != 0 {
		sign, comparable := order(got, value)
		_, err := time.Parse(time.DateOnly, expression.Text(got))
		exact := jsonvalue.Type(got) != "string" || err == nil // a time may be stored more finely than it is shown
		said := f.parameter.Description + " " + f.parameter.Name
		inclusive := exact && guess.SaysInclusive.MatchString(said) && !guess.SaysExclusive.MatchString(said)
		return comparable && (sign*f.side > 0 && !setup.Alike(value, got) || sign == 0 && inclusive)
	}
	items, _ := got.([]any)
	return jsonvalue.Equal(got, value) || contract.Among(items, value)
}

// valuesFor lists what a filter is tried with: each value of its enum that the field has too, or a few that rows have.
func (x *tester) valuesFor(f filter, rows []setup.Row) []any {
	one := cmp.Or(resource.Items(f.parameter.Schema), f.parameter.Schema)
	field := cmp.Or(resource.Items(f.field.Schema), f.field.Schema)
	values := slices.DeleteFunc(resource.Choices(one), func(value any) bool { return !contract.Among(resource.Choices(field), value) })
	most := max(min(len(values), maxStates), 3)
	for _, listed := range rows {
		items, isList := listed[f.field.Name].([]any)
		if !isList {
			items = []any{f.valueIn(listed)}
		}
		for _, value := range items[:min(len(items), 1)] {
			if !setup.IsEmpty(value) && jsonvalue.Type(value) != "object" && !contract.Among(values, value) && x.Data.Fits(one, value) && !strings.Contains(expression.Text(value), ",") {
				values = append(values, value)
			}
		}
	}
	return values[:min(len(values), most)]
}

func (f filter) query(value any) setup.Row {
	if resource.Items(f.parameter.Schema) != nil {
		value = []any{value}
	}
	return setup.Row{f.parameter.Name: value}
}

func (x *tester) tryFilters(op *contract.Operation) {
	kind := x.rowKind(op)
	r, own := x.populate(op, fewRows-1)
	x.diversify(own)
	all := x.list(r, kind, nil)
	known := all.Rows // those whose fields nobody else changes, if there are any
	if slices.ContainsFunc(own, func(inst *setup.Instance) bool { return all.Find(inst) != nil }) {
		known = slices.DeleteFunc(slices.Clone(known), func(listed setup.Row) bool {
			return !slices.ContainsFunc(own, func(inst *setup.Instance) bool { return setup.SameID(setup.IDOf(listed, kind), inst.ID) })
		})
	}
	filters, decisive := x.filtersOf(op), 0
	for i, f := range filters {
		for _, value := range x.valuesFor(f, known) {
			if x.tryFilter(r, kind, known, choice{f, value}) && slices.ContainsFunc(all.Rows, func(listed setup.Row) bool { return !f.matches(listed, value) }) {
				decisive++
				if p, size := x.PagerOf(op), max(len(all.Rows)/8, 1); p.Position() != nil && p.Size != nil && x.Data.Fits(p.Size.Schema, size) && !x.Off(inferredID("paging", op), op) {
					x.turnPages(r, f.query(value), kind, nil, size)
					x.countRows(setup.WithQuery(r, f.query(value)), kind, true)
					x.checkNextLink(setup.WithQuery(r, f.query(value)), f.parameter.Name, size)
				}
			}
		}
		if other := filters[(i+1)%len(filters)]; len(known) > 1 && other.parameter != f.parameter {
			mine, theirs := x.valuesFor(f, known), x.valuesFor(other, known[1:])
			if len(mine) > 0 && len(theirs) > 0 && other.field.Name != f.field.Name {
				x.tryFilter(r, kind, known, choice{f, mine[0]}, choice{other, theirs[0]})
			}
		}
	}
	if p := x.QueryCalled(op, guess.Search); p != nil && len(own) > 1 && !x.Pinned(op, p) {
		decisive += x.trySearch(r, p, own)
	}
	if decisive == 0 {
		x.f.Skipf("no filter had a row to leave out; it needs rows that differ, which --writes makes where the contract shows how")
	}
}

// diversify moves some things on, so that a filter on their state has something to choose from.
func (x *tester) diversify(own []*setup.Instance) {
	if len(own) < 3 {
		return
	}
	kind, inst := own[0].Kind, own[1]
	for _, op := range slices.Concat(x.ForwardActions(kind), x.ActionsOf(kind)) {
		if op.Method != http.MethodDelete && setup.Accepted(x.act(inst, op)) {
			break
		}
	}
	if inst = own[2]; x.Callable(kind.Patch) && x.readable(kind) {
		for _, field := range x.Editable(kind.Patch) {
			if value, ok := x.Another(field, inst.Row[field.Name]); ok && setup.IsStateField(field.Name) && resource.IsEnumerated(field.Schema) {
				x.ask(x.edit(inst, kind.Patch, setup.Row{field.Name: value}))
				break
			}
		}
	}
}

type choice struct {
	filter
	value any
}

// tryFilter reports whether the list took the filters.
func (x *tester) tryFilter(plain check.Request, kind *resource.Kind, known []setup.Row, choices ...choice) bool {
	r, asked, certain := plain, "", true
	for _, c := range choices {
		r, asked = setup.WithQuery(r, c.query(c.value)), asked+fmt.Sprintf(" %s=%v", c.parameter.Name, c.value)
		certain = certain && (c.side != 0 || !guess.SaysLooseFilter.MatchString(c.parameter.Description) && (c.value != true || !guess.HidingFlag[true].MatchString(c.field.Name) || strings.Contains(strings.ToLower(c.parameter.Description), "only")))
	}
	var list setup.Listing
	problem := ""
	look := func() bool {
		list, problem = x.list(r, kind, nil), ""
		for _, listed := range list.Rows {
			if at := slices.IndexFunc(choices, func(c choice) bool { return !c.matches(listed, c.value) }); at >= 0 {
				name := choices[at].field.Name
				problem = fmt.Sprintf("gives the row %v, whose %s is %s", setup.IDOf(listed, kind), name, x.T.Show(listed[name]))
				return false
			}
		}
		lacks := func(listed setup.Row) bool {
			return list.Whole && !slices.ContainsFunc(choices, func(c choice) bool { return !c.needs(listed, c.value) }) && list.Find(&setup.Instance{Kind: kind, ID: setup.IDOf(listed, kind)}) == nil &&
				slices.Contains(setup.IDsOfRows(known, kind), expression.Text(setup.IDOf(listed, kind))) && setup.IDOf(listed, kind) != nil
		}
		if slices.ContainsFunc(known, lacks) {
			if now := x.list(plain, kind, nil).Rows; slices.ContainsFunc(now, lacks) {
				problem = fmt.Sprintf("lacks the row %v, which matches", setup.IDOf(now[slices.IndexFunc(now, lacks)], kind))
			}
		}
		return problem == ""
	}
	if certain && !x.await(look) || !certain && !look() {
		x.judge(certain, list.Last, "the filter%s %s", asked, problem)
	}
	return setup.Accepted(list.First)
}

// trySearch asks for text that no thing has, and then for one thing's own. It counts what was decisive.
func (x *tester) trySearch(r check.Request, p *contract.Parameter, own []*setup.Instance) int {
	kind, nonsense := own[0].Kind, strings.TrimPrefix(setup.NewMarker(), "conform")+"qzx"
	none := x.list(setup.WithQuery(r, setup.Row{p.Name: nonsense}), kind, nil)
	all := x.list(r, kind, nil)
	if !setup.Accepted(none.First) || all.Find(own[0]) == nil {
		return 0
	}
	if !slices.ContainsFunc(own, func(inst *setup.Instance) bool { return all.Find(inst) != nil && none.Find(inst) == nil }) {
		x.judge(!guess.SaysRanked.MatchString(p.Description+setup.Prose(r.Operation)), none.Last, "%s=%s gives every row, though none has that text", p.Name, nonsense)
	}
	for _, name := range slices.Sorted(maps.Keys(own[0].Sent)) {
		text, _ := own[0].Row[name].(string)
		if !guard.Marker.MatchString(text) || !setup.Mentions(p.Description, name) || !x.Data.Fits(p.Schema, text) {
			continue
		}
		if strings.Contains(strings.ToLower(p.Description), "insensitive") {
			text = strings.ToUpper(text)
		}
		var found setup.Listing
		if !x.await(func() bool {
			found = x.list(setup.WithQuery(r, setup.Row{p.Name: text}), kind, own[0])
			return !found.Whole || found.Find(own[0]) != nil
		}) {
			x.broke(found.Last, "%s=%s lacks %s, which has that as its %s", p.Name, text, own[0], name)
		}
	}
	return 1
}
