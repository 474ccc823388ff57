package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// list reads a list to its end or, if until is set, to that thing.
func (x *tester) list(r check.Request, kind *resource.Kind, until *setup.Instance) setup.Listing {
	return x.Walk(r, kind, until, setup.MaxPages, x.ask)
}

// rowKind is the kind whose things the operation lists. For a list of what has no path of its own, it is made up.
func (plan *planner) rowKind(op *contract.Operation) *resource.Kind {
	rows := resource.Rows(op)
	switch {
	case !op.Safe():
		return nil
	case plan.Graph.Listed(op) != nil:
		return plan.Graph.Listed(op)
	case rows != nil && len(plan.Shows[op]) == 1:
		return plan.Shows[op][0]
	case resource.Property(rows, "id") != nil:
		return &resource.Kind{Name: op.Name, Form: resource.Form(op.Path) + "/{}", ID: &contract.Parameter{Name: "id"}, Schema: rows}
	}
	return nil
}

// populate gives the request for a list, after making up to n things that differ and that it should show.
func (x *tester) populate(op *contract.Operation, n int) (r check.Request, own []*setup.Instance) {
	kind, fixtures := x.rowKind(op), setup.NewFixtures("")
	r = x.request(op, fixtures)
	for i := 0; i < n && x.MakerOf(kind) != nil; i++ {
		each := setup.NewFixtures("")
		maps.Copy(each.Instances, fixtures.Instances)
		inst, _ := x.tryMake(kind, each, nil)
		if inst == nil {
			break
		}
		own = append(own, inst)
		maps.Copy(fixtures.Instances, inst.Fixtures.Above(kind).Instances)
	}
	if len(own) > 0 {
		r.As = own[0].As
		x.awaitListed(own[len(own)-1], false)
	}
	return r, own
}

func (plan *planner) pages(op *contract.Operation) bool {
	return plan.rowKind(op) != nil && plan.PagerOf(op).Position() != nil
}

// The things that are made for a list: enough for three short pages, or for two of a size that cannot be chosen.
const fewRows, manyRows = 5, 26

func (x *tester) tryPaging(op *contract.Operation) {
	kind, p := x.rowKind(op), x.PagerOf(op)
	wanted := fewRows
	if p.Size == nil && x.Callable(kind.Remove) {
		wanted = manyRows
	}
	r, own := x.populate(op, wanted)
	x.addTies(op, own)
	all := x.list(r, kind, nil)
	if !setup.Accepted(all.First) {
		x.f.Skipf("%s answers %s; pin values.operations.%[1]s to a request that works", op.Name, x.T.Got(all.First))
	}
	sizes := []int{0}
	if p.Size != nil {
		least := max(setup.Keyword(p.Size.Schema, "minimum"), 1, len(all.Rows)/12)
		sizes = slices.DeleteFunc([]int{least + 1, least + 2, least}, func(size int) bool { return !x.Data.Fits(p.Size.Schema, size) })
	}
	most := 0
	for i, size := range sizes {
		most = max(most, x.turnPages(r, nil, kind, own, size))
		for _, order := range x.ordersOf(op) {
			if i == 0 {
				x.turnPages(r, order.query, kind, own, size)
			}
		}
	}
	if most < 2 {
		x.f.Skipf("the list has one page; it needs more rows, which --writes makes where the contract shows how")
	}
	x.countRows(r, kind, false)
}

// addTies makes things that an order cannot tell from the first, and some that lack what it goes by. A cursor that holds only the
// sort key loses those at the end of a page.
func (x *tester) addTies(op *contract.Operation, own []*setup.Instance) {
	if len(own) == 0 || len(x.ordersOf(op)) == 0 || !x.Callable(own[0].Kind.Remove) {
		return
	}
	kind, same := own[0].Kind, setup.Row{}
	for _, field := range x.FreeFields(x.MakerOf(kind)) {
		sortedBy := slices.ContainsFunc(x.ordersOf(op), func(s sorting) bool { return s.field.Name == field.Name })
		if value := own[0].Sent[field.Name]; sortedBy && value != nil && !setup.Identifying(field) && !guard.Marker.MatchString(expression.Text(value)) {
			same[field.Name] = value
		}
	}
	for range 2 {
		if len(same) > 0 {
			x.tryMake(kind, own[0].Fixtures.Above(kind), same)
		}
		x.makeBare(kind, own[0].Fixtures.Above(kind))
	}
}

// turnPages walks a list with one page size, and gives the number of pages. A list that others change may skip or
// repeat a row, so a failure counts only if it comes twice while the list stands still.
func (x *tester) turnPages(r check.Request, query setup.Row, kind *resource.Kind, own []*setup.Instance, size int) int {
	r = setup.WithQuery(r, query)
	var failure error
	var before []string
	for range 4 {
		all := x.list(r, kind, nil)
		want := setup.IDsOfRows(all.Rows, kind)
		if !setup.Accepted(all.First) || slices.Contains(want, "") {
			return 0
		}
		if all.Whole && slices.ContainsFunc(own, func(inst *setup.Instance) bool { return all.Find(inst) != nil }) {
			for _, inst := range own {
				if x.mayBeHidden(inst) == "" && all.Find(inst) == nil && !guess.SaysPartialList.MatchString(setup.Prose(r.Operation)) && r.Operation == kind.List {
					want = append(want, expression.Text(inst.ID))
				}
			}
		}
		if !all.Whole {
			want = want[:min(len(want), 100)]
		}
		_, pages, err := x.paging(r, kind, want, all.Whole).Walk(x.f.Context(), x.T, cmp.Or(size, math.MaxInt))
		if err == nil || check.AsStop(err).Outcome != results.Fail || check.AsStop(err).Shape {
			x.f.Must(err)
			return pages
		}
		if failure != nil && slices.Equal(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(want))) {
			stop := check.AsStop(err)
			if query != nil {
				stop.Reason = fmt.Sprintf("with %s, %s", x.T.Show(query), stop.Reason)
			}
			x.f.Must(stop)
		}
		failure, before = err, want
	}
	x.f.Skipf("the list changes as it is read, so its pages cannot be judged")
	return 0
}

// paging binds the probe to a list that has the wanted ids.
func (x *tester) paging(r check.Request, kind *resource.Kind, want []string, whole bool) probe.Paging {
	p := x.PagerOf(r.Operation)
	var position any
	seen := 0
	return probe.Paging{
		Want: want,
		Request: func(cursor any, limit int) (check.Request, error) {
			position, p.Asked = cursor, limit%math.MaxInt
			return setup.Lenient(p.Page(r, cursor, limit%math.MaxInt)), nil
		},
		Page: func(reply *exchange.Reply) (items []any, ids []string, next any, err error) {
			rows := setup.RowsIn(reply.Body, kind)
			next, sure := p.Next(reply, position, rows, kind)
			if tooLong := p.Asked > 0 && len(rows) > p.Asked; !sure && !tooLong {
				return nil, nil, nil, check.Skipf("the reply of %s does not show how to ask for the next page", r.Operation.Name)
			}
			if seen += len(rows); seen >= len(want) && (p.Cursor == nil || !whole) { // what lies past the end is the service's to choose
				next = nil
			}
			return make([]any, len(rows)), setup.IDsOfRows(rows, kind), next, nil
		},
	}
}
