package derived

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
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

var (
	lowerBound = regexp.MustCompile(`^(?:min|minimum|from)(.+)$|^(.+?)(?:min|gte|gt|ge|after|since|from)$`)
	upperBound = regexp.MustCompile(`^(?:max|maximum|to)(.+)$|^(.+?)(?:max|lte|lt|le|before|until|to)$`)
	searchName = regexp.MustCompile(`^(q|query|search|keywords?|term|text)$`)
	// loosely finds words by which a contract says that a filter takes in more than the rows that equal it.
	loosely   = regexp.MustCompile(`(?i)include|including|\balso\b|at least|at most|minimum|maximum|or (higher|lower|more|less|above|below|later|earlier)|exclud|\bnot\b|descendant|sub-?categor|ignor|boost|\bshow\b`)
	inclusive = regexp.MustCompile(`(?i)inclusive|at least|at most|or equal|at or|on or|>=|<=|or (more|less|above|below|higher|lower)|(gte|lte)\b`)
)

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
		if plan.Pinned(op, p) || slices.ContainsFunc([]*regexp.Regexp{sizeName, cursorName, offsetName, numberName, sortName, directionName}, func(r *regexp.Regexp) bool { return r.MatchString(name) }) {
			continue
		}
		if field, found := called(name, "id"); found {
			reference := plan.Graph.Referent(op, p.Name, p.Schema)
			if reference.Kind != nil && resource.Stem(field.Name) != resource.Stem(name) && !isType(field.Schema, jsonTypeOf(p.Schema)) {
				continue // it takes another key of that thing than the row holds
			}
			filters = append(filters, filter{parameter: p, field: field, reference: reference})
			continue
		}
		for side, bound := range []*regexp.Regexp{upperBound, nil, lowerBound} {
			if bound == nil || !bound.MatchString(name) {
				continue
			}
			parts := bound.FindStringSubmatch(name)
			if field, found := called(parts[1]+parts[2], "at", "date"); found {
				filters = append(filters, filter{parameter: p, field: field, side: side - 1})
			} else if field, found := called(parts[1]+parts[2], "cents"); found && isType(p.Schema, "integer") {
				filters = append(filters, filter{parameter: p, field: field, side: side - 1})
			}
		}
	}
	return filters
}

func jsonTypeOf(s *contract.Schema) string {
	if isType(s, "integer") {
		return "integer"
	}
	return "string"
}

func (plan *planner) filters(op *contract.Operation) bool {
	return len(plan.filtersOf(op)) > 0 || plan.rowKind(op) != nil && plan.queryCalled(op, searchName) != nil
}

// order compares two numbers or two times.
func order(a, b any) (sign int, comparable bool) {
	if x, y, both := numbers(expression.Text(a), expression.Text(b)); both {
		return cmp.Compare(x, y), true
	}
	x, y, both := instants(expression.Text(a), expression.Text(b))
	return x.Compare(y), both
}

// matches reports whether any reading of the filter lets the row through.
func (f filter) matches(listed row, value any) bool {
	got, has := listed[f.field.Name]
	if !has {
		return true
	}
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
		return strings.Contains(letters(expression.Text(got)), letters(expression.Text(value))) || alike(value, got)
	}
	return alike(value, got)
}

// needs reports whether every reading of the filter lets the row through.
func (f filter) needs(listed row, value any) bool {
	got := listed[f.field.Name]
	if f.side != 0 {
		sign, comparable := order(got, value)
		return comparable && (sign*f.side > 0 && !alike(value, got) || sign == 0 && jsonvalue.Type(got) != "string" && inclusive.MatchString(f.parameter.Description+" "+f.parameter.Name))
	}
	items, _ := got.([]any)
	return jsonvalue.Equal(got, value) || contract.Among(items, value)
}

// valuesFor lists what a filter is tried with: each value of its enum that the field has too, or a few that rows have.
func (x *tester) valuesFor(f filter, rows []row) []any {
	one := cmp.Or(resource.Items(f.parameter.Schema), f.parameter.Schema)
	field := cmp.Or(resource.Items(f.field.Schema), f.field.Schema)
	values := slices.DeleteFunc(resource.Choices(one), func(value any) bool { return !contract.Among(resource.Choices(field), value) })
	most := max(min(len(values), maxStates), 3)
	for _, listed := range rows {
		items, isList := listed[f.field.Name].([]any)
		if !isList {
			items = []any{listed[f.field.Name]}
		}
		for _, value := range items[:min(len(items), 1)] {
			if !isEmpty(value) && jsonvalue.Type(value) != "object" && !contract.Among(values, value) && x.data.Fits(one, value) && !strings.Contains(expression.Text(value), ",") {
				values = append(values, value)
			}
		}
	}
	return values[:min(len(values), most)]
}

func (f filter) query(value any) row {
	if resource.Items(f.parameter.Schema) != nil {
		value = []any{value}
	}
	return row{f.parameter.Name: value}
}

func (x *tester) tryFilters(op *contract.Operation) {
	kind := x.rowKind(op)
	r, own := x.populate(op, fewRows-1)
	x.diversify(own)
	all := x.list(r, kind, nil)
	known := all.rows // those whose fields nobody else changes, if there are any
	if slices.ContainsFunc(own, func(th *thing) bool { return all.find(th) != nil }) {
		known = slices.DeleteFunc(slices.Clone(known), func(listed row) bool {
			return !slices.ContainsFunc(own, func(th *thing) bool { return sameID(idOf(listed, kind), th.id) })
		})
	}
	filters, decisive := x.filtersOf(op), 0
	for i, f := range filters {
		for _, value := range x.valuesFor(f, known) {
			if x.tryFilter(r, kind, known, choice{f, value}) && slices.ContainsFunc(all.rows, func(listed row) bool { return !f.matches(listed, value) }) {
				decisive++
				if p, size := x.pagerOf(op), max(len(all.rows)/8, 1); p.position() != nil && p.size != nil && x.data.Fits(p.size.Schema, size) && !x.Off(inferredID("paging", op), op) {
					x.turnPages(r, f.query(value), kind, nil, size)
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
	if p := x.queryCalled(op, searchName); p != nil && len(own) > 1 && !x.Pinned(op, p) {
		decisive += x.trySearch(r, p, own)
	}
	if decisive == 0 {
		x.f.Skipf("no filter had a row to leave out; it needs rows that differ, which --writes makes where the contract shows how")
	}
}

// diversify moves some things on, so that a filter on their state has something to choose from.
func (x *tester) diversify(own []*thing) {
	if len(own) < 3 {
		return
	}
	kind, th := own[0].kind, own[1]
	for _, op := range slices.Concat(x.onward(kind), x.actionsOf(kind)) {
		if op.Method != http.MethodDelete && accepted(x.act(th, op)) {
			break
		}
	}
	if th = own[2]; x.callable(kind.Patch) && x.readable(kind) {
		for _, field := range x.editable(kind.Patch) {
			if value, ok := x.another(field, th.row[field.Name]); ok && isGate(field.Name) && resource.IsEnumerated(field.Schema) {
				x.ask(x.edit(th, kind.Patch, row{field.Name: value}))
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
func (x *tester) tryFilter(plain check.Request, kind *resource.Kind, known []row, choices ...choice) bool {
	r, asked, certain := plain, "", true
	for _, c := range choices {
		r, asked = withQuery(r, c.query(c.value)), asked+fmt.Sprintf(" %s=%v", c.parameter.Name, c.value)
		certain = certain && (c.side != 0 || !loosely.MatchString(c.parameter.Description) && (c.value != true || !hiddenWhen[true].MatchString(c.field.Name) || strings.Contains(strings.ToLower(c.parameter.Description), "only")))
	}
	var list listing
	problem := ""
	look := func() bool {
		list, problem = x.list(r, kind, nil), ""
		for _, listed := range list.rows {
			if at := slices.IndexFunc(choices, func(c choice) bool { return !c.matches(listed, c.value) }); at >= 0 {
				name := choices[at].field.Name
				problem = fmt.Sprintf("gives the row %v, whose %s is %s", idOf(listed, kind), name, x.t.Show(listed[name]))
				return false
			}
		}
		lacks := func(listed row) bool {
			return list.whole && !slices.ContainsFunc(choices, func(c choice) bool { return !c.needs(listed, c.value) }) && list.find(&thing{kind: kind, id: idOf(listed, kind)}) == nil &&
				slices.Contains(idsOfRows(known, kind), expression.Text(idOf(listed, kind))) && idOf(listed, kind) != nil
		}
		if slices.ContainsFunc(known, lacks) {
			if now := x.list(plain, kind, nil).rows; slices.ContainsFunc(now, lacks) {
				problem = fmt.Sprintf("lacks the row %v, which matches", idOf(now[slices.IndexFunc(now, lacks)], kind))
			}
		}
		return problem == ""
	}
	if certain && !x.await(look) || !certain && !look() {
		x.judge(certain, list.last, "the filter%s %s", asked, problem)
	}
	return accepted(list.first)
}

// trySearch asks for text that no thing has, and then for one thing's own. It counts what was decisive.
func (x *tester) trySearch(r check.Request, p *contract.Parameter, own []*thing) int {
	kind, nonsense := own[0].kind, strings.TrimPrefix(ownText(), "conform")+"qzx"
	none := x.list(withQuery(r, row{p.Name: nonsense}), kind, nil)
	all := x.list(r, kind, nil)
	if !accepted(none.first) || all.find(own[0]) == nil {
		return 0
	}
	if !slices.ContainsFunc(own, func(th *thing) bool { return all.find(th) != nil && none.find(th) == nil }) {
		x.judge(!ranked.MatchString(p.Description+prose(r.Operation)), none.last, "%s=%s gives every row, though none has that text", p.Name, nonsense)
	}
	for _, name := range slices.Sorted(maps.Keys(own[0].sent)) {
		text, _ := own[0].row[name].(string)
		if !guard.Marker.MatchString(text) || !mentions(p.Description, name) || !x.data.Fits(p.Schema, text) {
			continue
		}
		if strings.Contains(strings.ToLower(p.Description), "insensitive") {
			text = strings.ToUpper(text)
		}
		var found listing
		if !x.await(func() bool {
			found = x.list(withQuery(r, row{p.Name: text}), kind, own[0])
			return !found.whole || found.find(own[0]) != nil
		}) {
			x.broke(found.last, "%s=%s lacks %s, which has that as its %s", p.Name, text, own[0], name)
		}
	}
	return 1
}

var ranked = regexp.MustCompile(`(?i)semantic|similar|rank|relevan|nearest|vector|fuzzy`)
