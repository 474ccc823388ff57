package setup

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// pager is how a list is paged. Any parameter may be nil.
type pager struct {
	op                           *contract.Operation
	Size, Cursor, Offset, Number *contract.Parameter
	Asked                        int // the size of the page in hand, or 0
}

// QueryCalled finds a parameter that chooses rows by its plain name, or gives nil.
func (plan *Planner) QueryCalled(op *contract.Operation, name *regexp.Regexp) *contract.Parameter {
	for _, p := range plan.Graph.Selectors(op) {
		if name.MatchString(strings.TrimPrefix(resource.Plain(p.Name), "pagination")) {
			return p
		}
	}
	return nil
}

// PagerOf finds the parameters by which an operation's list is paged.
func (plan *Planner) PagerOf(op *contract.Operation) pager {
	return pager{op, plan.QueryCalled(op, guess.PageSize), plan.QueryCalled(op, guess.Cursor), plan.QueryCalled(op, guess.Offset), plan.QueryCalled(op, guess.PageNumber), 0}
}

func (p pager) Position() *contract.Parameter { return cmp.Or(p.Cursor, p.Offset, p.Number) }

// Keyword is a schema's whole-number keyword, such as maximum, or 0.
func Keyword(s *contract.Schema, name string) int {
	for _, part := range resource.NotNull(s).All() {
		if value, has := part.Keywords[name].(int); has {
			return value
		}
	}
	return 0
}

// largest is the page size with which to read a whole list, or 0 for the default.
func (p pager) largest() int {
	if p.Size == nil {
		return 0
	}
	return min(Keyword(p.Size.Schema, "maximum"), 500)
}

// Page asks for the page at a position, which is nil for the first.
func (p pager) Page(r check.Request, position any, size int) check.Request {
	query := Row{}
	if p.Size != nil && size > 0 {
		query[p.Size.Name] = size
	}
	if at := p.Position(); at != nil && position != nil {
		query[at.Name] = position
	} else if at != nil && at.Required && at != p.Cursor {
		query[at.Name] = p.first()
	}
	return WithQuery(r, query)
}

func (p pager) first() int {
	if p.Position() != p.Number {
		return 0
	}
	if start, given := p.Number.Schema.Default().(int); given {
		return start
	}
	if slices.ContainsFunc(p.Number.Schema.Any(), func(s *contract.Schema) bool { return s.Keywords["minimum"] == 0 }) {
		return 0
	}
	return 1
}

// Beside finds a member that stands beside a page's rows.
func Beside(body any, name *regexp.Regexp, depth int) (value any, found bool) {
	object, _ := body.(Row)
	keys := slices.Sorted(maps.Keys(object))
	for _, key := range keys {
		if name.MatchString(resource.Plain(key)) && jsonvalue.Type(object[key]) != "object" {
			return object[key], true
		}
	}
	for _, key := range keys {
		if depth == 2 {
			break
		}
		if value, found := Beside(object[key], name, depth+1); found {
			return value, true
		}
	}
	return nil, false
}

// NextOf is what a page gives as its next, in its body or a header: a link or a cursor.
func NextOf(reply *exchange.Reply) (given any, saysNext bool) {
	given, saysNext = Beside(reply.Body, guess.NextPage, 0)
	if link := guess.NextLink.FindStringSubmatch(strings.Join(reply.Header.Values("Link"), ",")); link != nil && !saysNext {
		given, saysNext = link[1], true
	}
	for name := range reply.Header {
		if guess.NextPage.MatchString(strings.TrimPrefix(resource.Plain(name), "x")) {
			given, saysNext = reply.Header.Get(name), true
		}
	}
	return given, saysNext
}

// Next is the position of the page after one, as a client would find it, or nil if that is the last.
// sure is false where the reply cannot show that.
func (p pager) Next(reply *exchange.Reply, position any, rows []Row, kind *resource.Kind) (next any, sure bool) {
	at := p.Position()
	more, saysMore := Beside(reply.Body, guess.HasMore, 0)
	given, saysNext := NextOf(reply)
	if address, err := url.Parse(expression.Text(given)); err == nil && at != nil && address.Query().Has(at.Name) {
		given = address.Query().Get(at.Name)
	}
	switch {
	case saysMore && more == false, saysNext && IsEmpty(given):
		return nil, true
	case at == nil:
		return nil, !saysMore && !saysNext && !mayBeCapped(len(rows))
	case at == p.Cursor && saysNext:
		return given, true
	case len(rows) == 0:
		return nil, true
	case at == p.Cursor:
		return p.cursorAfter(reply, rows, kind, position != nil)
	case at == p.Offset:
		return jsonvalue.Node{Value: position}.Int() + len(rows), true
	case position == nil:
		return p.first() + 1, true
	}
	return jsonvalue.Node{Value: position}.Int() + 1, true
}

// cursorAfter is the cursor of a page that has no member called next. followed says that an earlier page had one.
func (p pager) cursorAfter(reply *exchange.Reply, rows []Row, kind *resource.Kind, followed bool) (next any, sure bool) {
	declared := false
	cmp.Or(resource.Success(p.op), &contract.Media{}).Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) {
		declared = declared || slices.ContainsFunc(s.Properties, func(member contract.Property) bool { return guess.NextPage.MatchString(resource.Plain(member.Name)) })
	})
	if response := p.op.Response(reply.Status); declared || response != nil && slices.ContainsFunc(response.Headers, func(header *contract.Parameter) bool {
		return strings.EqualFold(header.Name, "Link") || strings.EqualFold(header.Name, "X-Next-Cursor")
	}) {
		return nil, true
	}
	if given, found := Beside(reply.Body, guess.Cursor, 0); found && !IsEmpty(given) {
		return given, true
	} else if found {
		return nil, true
	}
	if name := resource.Plain(p.Cursor.Name); name == "startingafter" || name == "afterid" || Mentions(p.Cursor.Description, "id") {
		return IDOf(rows[len(rows)-1], kind), true
	}
	return nil, !mayBeCapped(len(rows)) && (p.Asked == 0 || len(rows) < p.Asked || followed)
}

// mayBeCapped reports whether so many rows look like a service's own limit.
func mayBeCapped(rows int) bool { return rows >= 10 && (rows%5 == 0 || rows&(rows-1) == 0) }

// Listing is the rows of a list, over its pages.
type Listing struct {
	Rows  []Row
	Whole bool // it was read to its end
	ended bool // no page showed a way to a next, though the service may have cut the list short
	Last  *exchange.Reply
	First *exchange.Reply
}

// Find gives the thing's row, or nil.
func (l Listing) Find(inst *Instance) Row {
	for _, listed := range l.Rows {
		if inst.Is(listed) {
			return listed
		}
	}
	return nil
}

// Is reports whether a row shows the thing. The number in a path, such as an issue's, may be unique only under its parent.
func (inst *Instance) Is(shown Row) bool {
	another := shown["id"] != nil && inst.Row["id"] != nil && !SameID(shown["id"], inst.Row["id"])
	return showsID(IDOf(shown, inst.Kind), inst.ID) && (!another || inst.Kind.Parent == nil)
}

// IDsOfRows gives them as text, in order.
func IDsOfRows(rows []Row, kind *resource.Kind) []string {
	ids := make([]string, len(rows))
	for i, listed := range rows {
		ids[i] = expression.Text(IDOf(listed, kind))
	}
	return ids
}

// MaxPages bounds the reading of one list.
const MaxPages = 60

// Walk reads a list in its largest pages, up to the given number of them.
func (plan *Planner) Walk(r check.Request, kind *resource.Kind, until *Instance, pages int, ask func(check.Request) *exchange.Reply) Listing {
	p := plan.PagerOf(r.Operation)
	var list Listing
	var position any
	var previous []string
	seen := map[string]bool{}
	for page := range pages {
		reply := ask(p.Page(r, position, p.largest()))
		rows := RowsIn(reply.Body, kind)
		ids := IDsOfRows(rows, kind)
		if page > 0 && (Refused(reply) || len(ids) > 0 && slices.Equal(ids, previous)) { // two ways to answer for a page past the end
			list.Whole = p.Cursor == nil && !mayBeCapped(len(ids))
			return list
		}
		list.First, list.Last, previous = cmp.Or(list.First, reply), reply, ids
		if !Accepted(reply) {
			return list
		}
		for i, id := range ids {
			if !seen[id] || id == "" { // a row that comes twice is for the paging rule alone
				list.Rows = append(list.Rows, rows[i])
			}
		}
		for _, id := range ids {
			seen[id] = true
		}
		position, list.Whole = p.Next(reply, position, rows, kind)
		if position == nil {
			list.ended = true
			return list
		}
		list.Whole = false
		if until != nil && list.Find(until) != nil {
			return list
		}
	}
	return list
}
