package derived

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// These match a query parameter's name, or a reply's member's, in lower case and with no separators.
var (
	sizeName   = regexp.MustCompile(`^(limit|perpage|pagesize|pagelimit|size|maxresults|maxitems|take|first|top)$`)
	cursorName = regexp.MustCompile(`^((page|next|continuation)?(cursor|token)|after|afterid|startingafter|pageafter|marker)$`)
	offsetName = regexp.MustCompile(`^(offset|pageoffset|skip|startindex)$`)
	numberName = regexp.MustCompile(`^(page|pagenumber|pagenum|pageno|pageindex)$`)
	nextName   = regexp.MustCompile(`^(next(page)?(cursor|token|url|link|marker|after|offset)?|endcursor|continuation(token)?)$`)
	moreName   = regexp.MustCompile(`^(hasmore|hasnext(page)?|more)$`)
	totalName  = regexp.MustCompile(`^total(count|items|elements|results|records)?$`)
	nextLink   = regexp.MustCompile(`<([^>]*)>[^,]*rel="?next`)
)

// pager is how a list is paged. Any parameter may be nil.
type pager struct {
	op                           *contract.Operation
	size, cursor, offset, number *contract.Parameter
	asked                        int // the size of the page in hand, or 0
}

func (plan *planner) queryCalled(op *contract.Operation, name *regexp.Regexp) *contract.Parameter {
	for _, p := range plan.Graph.Selectors(op) {
		if name.MatchString(resource.Plain(p.Name)) {
			return p
		}
	}
	return nil
}

func (plan *planner) pagerOf(op *contract.Operation) pager {
	return pager{op, plan.queryCalled(op, sizeName), plan.queryCalled(op, cursorName), plan.queryCalled(op, offsetName), plan.queryCalled(op, numberName), 0}
}

func (p pager) position() *contract.Parameter { return cmp.Or(p.cursor, p.offset, p.number) }

func keyword(s *contract.Schema, name string) int {
	for _, part := range resource.NotNull(s).All() {
		if value, has := part.Keywords[name].(int); has {
			return value
		}
	}
	return 0
}

// largest is the page size with which to read a whole list, or 0 for the default.
func (p pager) largest() int {
	if p.size == nil {
		return 0
	}
	return min(keyword(p.size.Schema, "maximum"), 500)
}

// page asks for the page at a position, which is nil for the first.
func (p pager) page(r check.Request, position any, size int) check.Request {
	query := row{}
	if p.size != nil && size > 0 {
		query[p.size.Name] = size
	}
	if at := p.position(); at != nil && position != nil {
		query[at.Name] = position
	} else if at != nil && at.Required && at != p.cursor {
		query[at.Name] = p.first()
	}
	return withQuery(r, query)
}

func (p pager) first() int {
	if p.position() != p.number {
		return 0
	}
	if start, given := p.number.Schema.Default().(int); given {
		return start
	}
	if slices.ContainsFunc(p.number.Schema.Any(), func(s *contract.Schema) bool { return s.Keywords["minimum"] == 0 }) {
		return 0
	}
	return 1
}

// beside finds a member that stands beside a page's rows.
func beside(body any, name *regexp.Regexp, depth int) (value any, found bool) {
	object, _ := body.(row)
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
		if value, found := beside(object[key], name, depth+1); found {
			return value, true
		}
	}
	return nil, false
}

// next is the position of the page after one, as a client would find it, or nil if that is the last.
// sure is false where the reply cannot show that.
func (p pager) next(reply *exchange.Reply, position any, rows []row, kind *resource.Kind) (next any, sure bool) {
	at := p.position()
	more, saysMore := beside(reply.Body, moreName, 0)
	given, saysNext := beside(reply.Body, nextName, 0)
	if link := nextLink.FindStringSubmatch(strings.Join(reply.Header.Values("Link"), ",")); link != nil && !saysNext {
		given, saysNext = link[1], true
	}
	for name := range reply.Header {
		if nextName.MatchString(strings.TrimPrefix(resource.Plain(name), "x")) {
			given, saysNext = reply.Header.Get(name), true
		}
	}
	if address, err := url.Parse(expression.Text(given)); err == nil && at != nil && address.Query().Has(at.Name) {
		given = address.Query().Get(at.Name)
	}
	switch {
	case saysMore && more == false, saysNext && isEmpty(given):
		return nil, true
	case at == nil:
		return nil, !saysMore && !saysNext && !mayBeCapped(len(rows))
	case at == p.cursor && saysNext:
		return given, true
	case len(rows) == 0:
		return nil, true
	case at == p.cursor:
		return p.cursorAfter(reply, rows, kind, position != nil)
	case at == p.offset:
		return jsonvalue.Node{Value: position}.Int() + len(rows), true
	case position == nil:
		return p.first() + 1, true
	}
	return jsonvalue.Node{Value: position}.Int() + 1, true
}

// cursorAfter is the cursor of a page that has no member called next. followed says that an earlier page had one.
func (p pager) cursorAfter(reply *exchange.Reply, rows []row, kind *resource.Kind, followed bool) (next any, sure bool) {
	declared := false
	cmp.Or(resource.Success(p.op), &contract.Media{}).Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) {
		declared = declared || slices.ContainsFunc(s.Properties, func(member contract.Property) bool { return nextName.MatchString(resource.Plain(member.Name)) })
	})
	if response := p.op.Response(reply.Status); declared || response != nil && slices.ContainsFunc(response.Headers, func(header *contract.Parameter) bool {
		return strings.EqualFold(header.Name, "Link") || strings.EqualFold(header.Name, "X-Next-Cursor")
	}) {
		return nil, true
	}
	if given, found := beside(reply.Body, cursorName, 0); found && !isEmpty(given) {
		return given, true
	} else if found {
		return nil, true
	}
	if name := resource.Plain(p.cursor.Name); name == "startingafter" || name == "afterid" || mentions(p.cursor.Description, "id") {
		return idOf(rows[len(rows)-1], kind), true
	}
	return nil, !mayBeCapped(len(rows)) && (p.asked == 0 || len(rows) < p.asked || followed)
}

// mayBeCapped reports whether so many rows look like a service's own limit.
func mayBeCapped(rows int) bool { return rows >= 10 && (rows%5 == 0 || rows&(rows-1) == 0) }

// listing is the rows of a list, over its pages.
type listing struct {
	rows  []row
	whole bool // it was read to its end
	ended bool // no page showed a way to a next, though the service may have cut the list short
	last  *exchange.Reply
	first *exchange.Reply
}

func (l listing) find(th *thing) row {
	for _, listed := range l.rows {
		if sameID(idOf(listed, th.kind), th.id) {
			return listed
		}
	}
	return nil
}

func idsOfRows(rows []row, kind *resource.Kind) []string {
	ids := make([]string, len(rows))
	for i, listed := range rows {
		ids[i] = expression.Text(idOf(listed, kind))
	}
	return ids
}

// maxPages bounds the reading of one list.
const maxPages = 60

// list reads a list to its end or, if until is set, to that thing.
func (x *tester) list(r check.Request, kind *resource.Kind, until *thing) listing {
	return x.walk(r, kind, until, maxPages, x.ask)
}

func (plan *planner) walk(r check.Request, kind *resource.Kind, until *thing, pages int, ask func(check.Request) *exchange.Reply) listing {
	p := plan.pagerOf(r.Operation)
	var list listing
	var position any
	var previous []string
	seen := map[string]bool{}
	for page := range pages {
		reply := ask(p.page(r, position, p.largest()))
		rows := rowsIn(reply.Body, kind)
		ids := idsOfRows(rows, kind)
		if page > 0 && (refused(reply) || len(ids) > 0 && slices.Equal(ids, previous)) { // two ways to answer for a page past the end
			list.whole = p.cursor == nil && !mayBeCapped(len(ids))
			return list
		}
		list.first, list.last, previous = cmp.Or(list.first, reply), reply, ids
		if !accepted(reply) {
			return list
		}
		for i, id := range ids {
			if !seen[id] || id == "" { // a row that comes twice is for the paging rule alone
				list.rows = append(list.rows, rows[i])
			}
		}
		for _, id := range ids {
			seen[id] = true
		}
		position, list.whole = p.next(reply, position, rows, kind)
		if position == nil {
			list.ended = true
			return list
		}
		list.whole = false
		if until != nil && list.find(until) != nil {
			return list
		}
	}
	return list
}
