package derived

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// creation is a thing that a call is known to have created.
type creation struct {
	by       *contract.Operation
	id       any // nil where only location names it
	keys     keys
	source   string // where id was read, as a link's runtime expression
	location string // the Location of a 201
	// before and after hold the lists of the other kinds of thing that the call's links write to.
	before, after listings
}

// listings are the ids in lists, by the form of a thing's path.
type listings map[string][]any

func (l listings) has(kind *resource.Kind, id any) bool { return hasSameID(l[kind.Form], id) }

func hasSameID(ids []any, id any) bool {
	return slices.ContainsFunc(ids, func(listed any) bool { return sameID(listed, id) })
}

// linkedLists reads the list of each other kind of thing that a POST links a write to.
func (run *checkRun) linkedLists(ctx context.Context, r check.Request) listings {
	lists := listings{}
	for _, response := range r.Operation.Responses {
		for _, link := range response.Links {
			op, _ := run.Contract.Operation(link.Operation)
			for _, p := range run.Graph.Parameters(op) {
				kind := run.Graph.Named(op, p)
				if _, read := lists[kind.Form]; !read && !op.Safe() && kind.Create != r.Operation {
					lists[kind.Form] = run.listed(ctx, kind, r.As, run.keysOf(r))
				}
			}
		}
	}
	return lists
}

// newMarkers gives, by field, the text of a request that no other thing of this check has.
func (run *checkRun) newMarkers(r check.Request) map[string]string {
	var known []any
	for _, th := range run.made {
		if th.kind != run.Graph.Subject(r.Operation) {
			known = append(known, th.sent, th.id)
		}
	}
	seen := strings.ToLower(expression.Text(known))
	markers := map[string]string{}
	for name, value := range run.fieldsOf(r) {
		text := strings.ToLower(guard.Marker.FindString(expression.Text(value)))
		if text != "" && !strings.Contains(seen, text) && !isSecret(resource.Field{Name: name}) {
			markers[name] = text
		}
	}
	return markers
}

// recordCreation proves what an accepted create made, and arranges for its removal. It is nil without that proof.
func (run *checkRun) recordCreation(ctx context.Context, r check.Request, reply *exchange.Reply, expected *tracked, others listings) *creation {
	kind := expected.kind
	found := run.prove(ctx, claim{tracked: expected, sent: run.fieldsOf(r), reply: reply})
	if found == nil {
		expected.accepted = true
		return nil
	}
	made := &creation{by: r.Operation, id: found.keys[kind], keys: found.keys, source: found.source, before: others, after: run.linkedLists(ctx, r)}
	if reply.Status == http.StatusCreated {
		made.location = reply.Header.Get("Location")
	}
	if kind.Remove == nil && run.removeLinked(r, reply, made) {
		run.forget(expected)
	} else {
		run.found(expected, found.keys)
	}
	return made
}

// recordByProduct deals with an action, such as a copy, that answers with another thing than the one that it acts on.
// It reports whether it was one.
func (run *checkRun) recordByProduct(ctx context.Context, r check.Request, reply *exchange.Reply) bool {
	kind, given := run.Graph.Returned(r.Operation), run.keysOf(r)
	shown, _ := rowIn(reply.Body, kind)
	if idOf(shown, kind) == nil || sameID(idOf(shown, kind), given[kind]) || len(given) == 0 {
		return false
	}
	// It is ours if it has text of the request, or of the thing that it was made from.
	product := &tracked{kind: kind, by: r.Operation, as: r.As, keys: given.with(kind, nil), markers: run.newMarkers(r), onlyByMarker: true}
	subject := run.Graph.Last(r.Operation)
	if original := run.trackedAt(subject, given); original != nil && subject == kind {
		for name := range original.markers {
			if text := guard.Marker.FindString(expression.Text(shown[name])); text != "" {
				product.markers[name] = strings.ToLower(text)
			}
		}
	}
	found := run.prove(ctx, claim{tracked: product, reply: reply})
	if found != nil {
		run.found(product, found.keys)
	}
	return found != nil
}

// looseCreation is what a 201 outside any collection made. An id that the request's path gave is not the new thing's.
func (run *checkRun) looseCreation(ctx context.Context, r check.Request, reply *exchange.Reply, others listings) *creation {
	made := &creation{by: r.Operation, location: reply.Header.Get("Location"), before: others, after: run.linkedLists(ctx, r)}
	id, pointer := repliedID(reply, &resource.Kind{ID: &contract.Parameter{Name: "id"}})
	echoed := false
	for _, given := range r.Values.Path {
		echoed = echoed || sameID(given, id)
	}
	if pointer != "" && !echoed {
		made.id, made.source = id, "$response.body#"+pointer
	}
	return made
}

// repliedID is the id that a create's reply gives, with its place in the body if it is there and not in Location.
func repliedID(reply *exchange.Reply, kind *resource.Kind) (id any, pointer string) {
	object, envelope := rowIn(reply.Body, kind)
	if key := idKey(object, kind); key != "" {
		return object[key], path.Join("/", envelope, key)
	}
	if id := locatedID(reply.Header.Get("Location"), kind); id != "" {
		return id, ""
	}
	return nil, ""
}

// locatedID is the id in a Location, if that is the address of a thing of this kind.
func locatedID(location string, kind *resource.Kind) string {
	address, err := url.Parse(location)
	if err != nil || kind.Form == "" {
		return ""
	}
	parent, id := path.Split(strings.TrimSuffix(address.Path, "/"))
	if path.Base(parent) != kind.Collection() {
		return ""
	}
	return id
}
