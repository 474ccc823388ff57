package derived

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// rowKind is the kind whose things the operation lists. For a list of what has no path of its own, it is made up.
func (plan *planner) rowKind(op *contract.Operation) *resource.Kind {
	rows := resource.Rows(op)
	switch {
	case !op.Safe():
		return nil
	case plan.Graph.Listed(op) != nil:
		return plan.Graph.Listed(op)
	case rows != nil && len(plan.shows[op]) == 1:
		return plan.shows[op][0]
	case resource.Property(rows, "id") != nil:
		return &resource.Kind{Name: op.Name, Form: resource.Form(op.Path) + "/{}", ID: &contract.Parameter{Name: "id"}, Schema: rows}
	}
	return nil
}

// populate gives the request for a list, after making up to n things that differ and that it should show.
func (x *tester) populate(op *contract.Operation, n int) (r check.Request, own []*thing) {
	kind, sc := x.rowKind(op), newScene("")
	r = x.request(op, sc)
	for i := 0; i < n && x.makerOf(kind) != nil; i++ {
		each := newScene("")
		maps.Copy(each.things, sc.things)
		th, _ := x.tryMake(kind, each, nil)
		if th == nil {
			break
		}
		own = append(own, th)
		maps.Copy(sc.things, th.scene.above(kind).things)
	}
	if len(own) > 0 {
		r.As = own[0].as
		x.awaitListed(own[len(own)-1], false)
	}
	return r, own
}

func (plan *planner) pages(op *contract.Operation) bool {
	return plan.rowKind(op) != nil && plan.pagerOf(op).position() != nil
}

// The things that are made for a list: enough for three short pages, or for two of a size that cannot be chosen.
const fewRows, manyRows = 5, 26

func (x *tester) tryPaging(op *contract.Operation) {
	kind, p := x.rowKind(op), x.pagerOf(op)
	wanted := fewRows
	if p.size == nil && x.callable(kind.Remove) {
		wanted = manyRows
	}
	r, own := x.populate(op, wanted)
	all := x.list(r, kind, nil)
	if !accepted(all.first) {
		x.f.Skipf("%s answers %s; pin values.operations.%[1]s to a request that works", op.Name, x.t.Got(all.first))
	}
	sizes := []int{0}
	if p.size != nil {
		least := max(keyword(p.size.Schema, "minimum"), 1, len(all.rows)/12)
		sizes = slices.DeleteFunc([]int{least + 1, least + 2, least}, func(size int) bool { return !x.data.Fits(p.size.Schema, size) })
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
	x.countRows(r, kind)
}

// turnPages walks a list with one page size, and gives the number of pages. A list that others change may skip or
// repeat a row, so a failure counts only if it comes twice while the list stands still.
func (x *tester) turnPages(r check.Request, query row, kind *resource.Kind, own []*thing, size int) int {
	r = withQuery(r, query)
	var failure error
	var before []string
	for range 4 {
		all := x.list(r, kind, nil)
		want := idsOfRows(all.rows, kind)
		if !accepted(all.first) || slices.Contains(want, "") {
			return 0
		}
		if all.whole && slices.ContainsFunc(own, func(th *thing) bool { return all.find(th) != nil }) {
			for _, th := range own {
				if x.mayBeHidden(th) == "" && all.find(th) == nil && !narrowed.MatchString(prose(r.Operation)) && r.Operation == kind.List {
					want = append(want, expression.Text(th.id))
				}
			}
		}
		if !all.whole {
			want = want[:min(len(want), 100)]
		}
		_, pages, err := x.paging(r, kind, want, all.whole).Walk(x.f.Context(), x.t, cmp.Or(size, math.MaxInt))
		if err == nil || check.AsStop(err).Outcome != results.Fail || check.AsStop(err).Shape {
			x.f.Must(err)
			return pages
		}
		if failure != nil && slices.Equal(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(want))) {
			stop := check.AsStop(err)
			if query != nil {
				stop.Reason = fmt.Sprintf("with %s, %s", x.t.Show(query), stop.Reason)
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
	p := x.pagerOf(r.Operation)
	var position any
	seen := 0
	return probe.Paging{
		Want: want,
		Request: func(cursor any, limit int) (check.Request, error) {
			position, p.asked = cursor, limit%math.MaxInt
			return lenient(p.page(r, cursor, limit%math.MaxInt)), nil
		},
		Page: func(reply *exchange.Reply) (items []any, ids []string, next any, err error) {
			rows := rowsIn(reply.Body, kind)
			next, sure := p.next(reply, position, rows, kind)
			if tooLong := p.asked > 0 && len(rows) > p.asked; !sure && !tooLong {
				return nil, nil, nil, check.Skipf("the reply of %s does not show how to ask for the next page", r.Operation.Name)
			}
			if seen += len(rows); seen >= len(want) && (p.cursor == nil || !whole) { // what lies past the end is the service's to choose
				next = nil
			}
			return make([]any, len(rows)), idsOfRows(rows, kind), next, nil
		},
	}
}

// countRows holds a list's total to its rows, on a page that is shorter than the list.
func (x *tester) countRows(r check.Request, kind *resource.Kind) {
	var total any
	var all listing
	var short *exchange.Reply
	p := x.pagerOf(r.Operation)
	if !x.await(func() bool {
		all = x.list(r, kind, nil)
		short = x.ask(p.page(r, nil, max(len(all.rows)/2, 1)))
		total, _ = beside(short.Body, totalName, 0)
		return jsonvalue.Type(total) != "integer" || !all.whole || jsonvalue.Equal(total, len(all.rows))
	}) {
		said := ""
		resource.Success(r.Operation).Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) { said += s.Description() })
		x.judge(!roughly.MatchString(said+prose(r.Operation)), short, "the list says that it has %v rows in all, and its pages have %d", total, len(all.rows))
	}
}

var roughly = regexp.MustCompile(`(?i)estimat|approx|cached|roughly|regardless|unfiltered|this page|sum of`)
