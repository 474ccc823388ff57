package derived

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// viewsOf lists the reads that show things of a kind, its own list first.
func viewsOf(kind *resource.Kind) []resource.View {
	if kind.List == nil {
		return kind.Views
	}
	return append([]resource.View{{Operation: kind.List}}, kind.Views...)
}

// viewRequest aims a view at a thing. It reports whether the thing's scene has all that the path needs.
func (x *tester) viewRequest(view resource.View, th *thing) (check.Request, bool) {
	op := view.Operation
	for _, p := range x.Graph.Parameters(op) {
		named := x.Graph.Named(op, p)
		isAlias := named.List == nil && x.makerOf(named) == nil && memberCalled(th.row, p.Name) != nil && x.shows[op][0] == th.kind
		if th.scene.things[named] == nil && !isAlias && !x.Pinned(op, p) {
			return check.Request{}, false
		}
	}
	if !x.callable(op) || x.Known[op.Name] || streams(op) {
		return check.Request{}, false
	}
	return x.searching(as(th.as, x.request(op, th.scene.with(th))), th), true
}

// searching has a read that must be given something to search for ask for the thing's own text.
func (x *tester) searching(r check.Request, th *thing) check.Request {
	p := x.queryCalled(r.Operation, searchName)
	if p == nil || !p.Required || x.Pinned(r.Operation, p) {
		return r
	}
	for _, name := range slices.Concat([]string{"name", "title"}, slices.Sorted(maps.Keys(th.sent))) {
		if text, isText := th.sent[name].(string); isText && guard.Marker.MatchString(text) && x.data.Fits(p.Schema, text) {
			return withQuery(r, row{p.Name: text})
		}
	}
	return r
}

// inView finds a thing in a view.
func (x *tester) inView(view resource.View, r check.Request, th *thing) (shown row, reply *exchange.Reply) {
	if view.Path == nil {
		list := x.list(r, th.kind, th)
		return list.find(th), list.last
	}
	reply = x.ask(r)
	values := []any{reply.Body}
	for _, key := range view.Path {
		var inner []any
		for _, value := range values {
			member := jsonvalue.Node{Value: value}.Get(key).Value
			items, isList := member.([]any)
			if !isList {
				items = []any{member}
			}
			inner = append(inner, items...)
		}
		values = inner
	}
	for _, value := range values {
		if object, _ := value.(row); accepted(reply) && sameID(idOf(object, th.kind), th.id) {
			return object, reply
		}
	}
	return nil, reply
}

// current reports whether a view is meant to show a thing as it is now. A copy inside a thing that is not its parent,
// such as a product in an order, may be meant to stay as it was.
func (x *tester) current(view resource.View, th *thing) bool {
	last := x.Graph.Last(view.Operation)
	return view.Path == nil || last != nil && (last == th.kind.Parent || last == th.kind || last.Create == nil && last.List == nil)
}

// agreeWithViews holds every view that shows a thing to its own read, and its list to having it.
func (x *tester) agreeWithViews(rule string, op *contract.Operation, th *thing) {
	for _, view := range viewsOf(th.kind) {
		r, aimed := x.viewRequest(view, th)
		if !aimed || !x.current(view, th) {
			continue
		}
		if view.Operation == th.kind.List && !x.awaitListed(th, rule == ruleCreate) {
			continue
		}
		var shown row
		var reply *exchange.Reply
		name := ""
		if x.await(func() bool {
			if shown, reply = x.inView(view, r, th); x.stale(th, shown) != "" {
				x.read(th) // it may be the read that is behind
			}
			name = x.stale(th, shown)
			return name == ""
		}) {
			continue
		}
		x.failf(rule, op, reply, "%s shows %s with %s = %s, where it was given %s", view.Operation.Name, th, name, x.t.Show(shown[name]), x.t.Show(th.row[name]))
	}
}

// stale names a field that was written, and that a view has otherwise. A view may leave one out, mask it or cut it short.
func (x *tester) stale(th *thing, shown row) string {
	for _, name := range slices.Sorted(maps.Keys(th.sent)) {
		want, got := th.row[name], shown[name]
		if alike(th.sent[name], want) && !volatile(name) && jsonvalue.Type(want) == jsonvalue.Type(got) && !isEmpty(got) &&
			!alike(want, got) && !alike(got, want) && !isCut(want, got) && !strings.ContainsAny(expression.Text(got), "*•") {
			return name
		}
	}
	return ""
}

// narrowed finds words by which a contract says that a list leaves some things out.
var narrowed = regexp.MustCompile(`(?i)\b(only|except|exclud\w*|unless)\b.*\b(published|active|approved|verified|confirmed|paid|featured|popular|stock)|` +
	`\b(published|active|approved|verified|confirmed|featured|popular)\b`)

// awaitListed waits for a thing to show in its own list. With demand, one that has no reason to be missing fails.
func (x *tester) awaitListed(th *thing, demand bool) bool {
	kind := th.kind
	if !x.callable(kind.List) {
		return false
	}
	r := as(th.as, x.request(kind.List, th.scene))
	excuse := x.mayBeHidden(th) != "" || narrowed.MatchString(prose(kind.List)) || slices.ContainsFunc(x.filtersOf(kind.List), func(f filter) bool {
		fallback := f.parameter.Schema.Default()
		return f.parameter.Required && f.reference.Kind == nil || fallback != nil && !f.matches(th.row, fallback)
	})
	missed, _ := x.Learnt.unlisted.get(kind)
	var list listing
	look := func() bool {
		list = x.list(r, kind, th)
		return list.find(th) != nil || !list.whole
	}
	switch {
	case missed && (excuse || !demand):
		look()
	case excuse:
		x.f.Within(x.t.Env.Settle()/5, look)
	default:
		x.await(look)
	}
	if list.find(th) != nil {
		return true
	}
	x.Learnt.unlisted.set(kind, true)
	if demand && list.whole && !excuse && !x.plainOneIsListed(th) {
		x.failf(ruleCreate, x.makerOf(kind), list.last, "%s was created, and %s still lacks it after %s", th, kind.List.Name, x.t.Env.Settle())
	}
	return false
}

// plainOneIsListed reports whether the list shows a thing with none of the optional fields, one of which may hide it.
func (x *tester) plainOneIsListed(th *thing) bool {
	ctx, sc := x.f.Context(), th.scene.above(th.kind)
	r, err := x.creating(ctx, th.kind, sc)
	if err == nil {
		r, err = x.compose(ctx, as(th.as, r), sc, lesson{detail: fresh})
	}
	if err != nil || len(x.fieldsOf(r)) >= len(th.sent) {
		return false
	}
	plain, _ := x.submit(r, sc)
	if plain == nil {
		return false
	}
	listed, reply := x.findListed(plain, plain.as)
	if listed != nil {
		x.warnf(reply, "%s is not listed, though one without its optional fields is; it was given %s", th, x.t.Show(th.sent))
	}
	return listed != nil
}

// findListed looks for a thing in its list, as an identity.
func (x *tester) findListed(th *thing, identity string) (row, *exchange.Reply) {
	list := x.list(as(identity, x.request(th.kind.List, th.scene)), th.kind, th)
	return list.find(th), list.last
}

func streams(op *contract.Operation) bool {
	media := resource.Success(op)
	return op.Streams || media != nil && (contract.IsEvents(media.Type) || contract.IsLines(media.Type))
}
