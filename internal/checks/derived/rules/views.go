package rules

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// viewRequest aims a view at a thing. It reports whether the thing's fixtures have all that the path needs.
func (x *tester) viewRequest(view resource.View, inst *setup.Instance) (check.Request, bool) {
	op := view.Operation
	for _, p := range x.Graph.Parameters(op) {
		named := x.Graph.Named(op, p)
		isAlias := named.List == nil && x.MakerOf(named) == nil && setup.MemberCalled(inst.Row, p.Name) != nil && slices.Index(x.Shows[op], inst.Kind) == 0
		if inst.Fixtures.Instances[named] == nil && !isAlias && !x.Pinned(op, p) {
			return check.Request{}, false
		}
	}
	if !x.Callable(op) || x.Known[op.Name] || setup.Streams(op) {
		return check.Request{}, false
	}
	return x.searching(setup.As(inst.As, x.request(op, inst.Fixtures.With(inst))), inst), true
}

// searching has a read that must be given something to search for ask for the thing's own text.
func (x *tester) searching(r check.Request, inst *setup.Instance) check.Request {
	p := x.QueryCalled(r.Operation, guess.Search)
	if p == nil || !p.Required || x.Pinned(r.Operation, p) {
		return r
	}
	for _, name := range slices.Concat([]string{"name", "title"}, slices.Sorted(maps.Keys(inst.Sent))) {
		if text, isText := inst.Sent[name].(string); isText && guard.Marker.MatchString(text) && x.Data.Fits(p.Schema, text) {
			return setup.WithQuery(r, setup.Row{p.Name: text})
		}
	}
	return r
}

// inView finds a thing in a view.
func (x *tester) inView(view resource.View, r check.Request, inst *setup.Instance) (shown setup.Row, reply *exchange.Reply) {
	if view.Path == nil {
		list := x.list(r, inst.Kind, inst)
		return list.Find(inst), list.Last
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
		if object, _ := value.(setup.Row); setup.Accepted(reply) && inst.Is(object) {
			return object, reply
		}
	}
	return nil, reply
}

// current reports whether a view is meant to show a thing as it is now. A copy inside a thing that is not its parent,
// such as a product in an order, may be meant to stay as it was.
func (x *tester) current(view resource.View, inst *setup.Instance) bool {
	last := x.Graph.Last(view.Operation)
	return view.Path == nil || last != nil && (last == inst.Kind.Parent || last == inst.Kind || last.Create == nil && last.List == nil)
}

// agreeWithViews holds every view that shows a thing to its own read, and its list to having it.
func (x *tester) agreeWithViews(rule string, op *contract.Operation, inst *setup.Instance) {
	for _, view := range setup.ViewsOf(inst.Kind) {
		r, aimed := x.viewRequest(view, inst)
		if !aimed || !x.current(view, inst) {
			continue
		}
		if view.Operation == inst.Kind.List && !x.awaitListed(inst, rule == ruleCreate) {
			continue
		}
		var shown setup.Row
		var reply *exchange.Reply
		name := ""
		if x.await(func() bool {
			if shown, reply = x.inView(view, r, inst); x.stale(inst, shown) != "" {
				x.read(inst) // it may be the read that is behind
			}
			name = x.stale(inst, shown)
			return name == ""
		}) {
			continue
		}
		x.failf(rule, op, reply, "%s shows %s with %s = %s, where it was given %s", view.Operation.Name, inst, name, x.T.Show(shown[name]), x.T.Show(inst.Row[name]))
	}
}

// stale names a field that was written, and that a view has otherwise. A view may leave one out, mask it, round it or cut it short.
func (x *tester) stale(inst *setup.Instance, shown setup.Row) string {
	for _, name := range slices.Sorted(maps.Keys(inst.Sent)) {
		want, got := inst.Row[name], shown[name]
		if setup.Alike(inst.Sent[name], want) && !setup.Volatile(name) && jsonvalue.Type(want) == jsonvalue.Type(got) && !setup.IsEmpty(got) &&
			!setup.Alike(want, got) && !setup.Alike(got, want) && !setup.IsCut(want, got) && !setup.IsRounded(want, got) && !strings.ContainsAny(expression.Text(got), "*•") {
			return name
		}
	}
	return ""
}

// awaitListed waits for a thing to show in its own list. With demand, one that has no reason to be missing fails.
func (x *tester) awaitListed(inst *setup.Instance, demand bool) bool {
	kind := inst.Kind
	if !x.Callable(kind.List) {
		return false
	}
	r := setup.As(inst.As, x.request(kind.List, inst.Fixtures))
	excuse := x.mayBeHidden(inst) != "" || guess.SaysPartialList.MatchString(setup.Prose(kind.List)) || slices.ContainsFunc(x.filtersOf(kind.List), func(f filter) bool {
		fallback := f.parameter.Schema.Default()
		return f.parameter.Required && f.reference.Kind == nil || fallback != nil && !f.matches(inst.Row, fallback)
	})
	// What a list's body requires, such as a prefix, was made up, and so chooses other rows.
	excuse = excuse || slices.ContainsFunc(x.Graph.Input(kind.List).Fields, func(field resource.Field) bool { return field.Required })
	missed, _ := x.Learnt.Unlisted.Get(kind)
	var list setup.Listing
	look := func() bool {
		list = x.list(r, kind, inst)
		return list.Find(inst) != nil || !list.Whole
	}
	switch {
	case missed && (excuse || !demand):
		look()
	case excuse:
		x.f.Within(x.T.Env.Settle()/5, look)
	default:
		x.await(look)
	}
	if list.Find(inst) != nil {
		return true
	}
	x.Learnt.Unlisted.Set(kind, true)
	if demand && list.Whole && !excuse && !x.listedInItsScope(r, inst) && !x.plainOneIsListed(inst) {
		x.failf(ruleCreate, x.MakerOf(kind), list.Last, "%s was created, and %s still lacks it after %s", inst, kind.List.Name, x.T.Env.Settle())
	}
	return false
}

// listedInItsScope reports whether the list shows a thing when it is asked for the project, or the like, that the thing was
// made in. Asked for none, it may show only those of a default one.
func (x *tester) listedInItsScope(r check.Request, inst *setup.Instance) bool {
	scope := setup.Row{}
	for _, p := range x.Graph.Selectors(r.Operation) {
		for name, value := range inst.Sent {
			wanted, given := guess.Scope.FindStringSubmatch(resource.Plain(p.Name)), guess.Scope.FindStringSubmatch(resource.Plain(name))
			if wanted != nil && given != nil && wanted[1] == given[1] {
				scope[p.Name] = value
			}
		}
	}
	return len(scope) > 0 && x.list(setup.WithQuery(r, scope), inst.Kind, inst).Find(inst) != nil
}

// plainOneIsListed reports whether the list shows a thing with none of the optional fields, one of which may hide it.
func (x *tester) plainOneIsListed(inst *setup.Instance) bool {
	ctx, fixtures := x.f.Context(), inst.Fixtures.Above(inst.Kind)
	r, err := x.Creating(ctx, inst.Kind, fixtures)
	if err == nil {
		r, err = x.Compose(ctx, setup.As(inst.As, r), fixtures, setup.RequestStrategy{Detail: setup.OwnText})
	}
	if err != nil || len(x.FieldsOf(r)) >= len(inst.Sent) {
		return false
	}
	plain, _ := x.submit(r, fixtures)
	if plain == nil {
		return false
	}
	listed, reply := x.findListed(plain, plain.As)
	if listed != nil {
		x.warnf(reply, "%s is not listed, though one without its optional fields is; it was given %s", inst, x.T.Show(inst.Sent))
	}
	return listed != nil
}

// findListed looks for a thing in its list, as an identity.
func (x *tester) findListed(inst *setup.Instance, identity string) (setup.Row, *exchange.Reply) {
	list := x.list(setup.As(identity, x.request(inst.Kind.List, inst.Fixtures)), inst.Kind, inst)
	return list.Find(inst), list.Last
}

// lookEverywhere has each reply about a thing validated: its own, its views' in each media type, and the figures that it counts towards.
func (x *tester) lookEverywhere(inst *setup.Instance) {
	x.read(inst)
	if x.Callable(inst.Kind.Read) && len(otherTypes(inst.Kind.Read)) > 0 {
		x.askInOtherTypes(setup.As(inst.As, x.request(inst.Kind.Read, inst.Fixtures)))
	}
	for _, view := range setup.ViewsOf(inst.Kind) {
		if r, aimed := x.viewRequest(view, inst); aimed {
			x.inView(view, r, inst)
			x.askInOtherTypes(r)
		}
	}
	for _, op := range x.Contract.Operations {
		if !op.Safe() || inst.Fixtures.Instances[x.Graph.Last(op)] == nil || !guess.Aggregates(op) {
			continue
		}
		if r, aimed := x.viewRequest(resource.View{Operation: op}, inst); aimed {
			x.ask(r)
		}
	}
}

// otherTypes gives the first two media types, beside JSON, in which a read may answer whole.
func otherTypes(op *contract.Operation) []*contract.Media {
	ok := op.Response(http.StatusOK)
	if ok == nil || len(ok.Content) < 2 || setup.Streams(op) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(ok.Content), func(media *contract.Media) bool {
		return contract.IsJSON(media.Type) || contract.IsEvents(media.Type) || contract.IsLines(media.Type)
	})
	return others[:min(len(others), 2)]
}

func (x *tester) askInOtherTypes(r check.Request) {
	for _, media := range otherTypes(r.Operation) {
		x.ask(r.WithHeader("Accept", media.ContentType()))
	}
}
