package setup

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

// Creation is a thing that a call is known to have created.
type Creation struct {
	by       *contract.Operation
	ID       any // nil where only location names it
	Keys     keys
	source   string // where id was read, as a link's runtime expression
	location string // the Location of a 201
	// before and after hold the lists of the other kinds of thing that the call's links write to.
	before, after listings
}

// listings are the ids in lists, by the form of a thing's path.
type listings map[string][]any

func (l listings) has(kind *resource.Kind, id any) bool { return hasSameID(l[kind.Form], id) }

func hasSameID(ids []any, id any) bool {
	return slices.ContainsFunc(ids, func(listed any) bool { return SameID(listed, id) })
}

// linkedLists reads the list of each other kind of thing that a POST links a write to.
func (run *Run) linkedLists(ctx context.Context, r check.Request) listings {
	lists := listings{}
	for _, response := range r.Operation.Responses {
		for _, link := range response.Links {
			op, _ := run.Contract.Operation(link.Operation)
			for _, p := range run.Graph.Parameters(op) {
				kind := run.Graph.Named(op, p)
				if _, read := lists[kind.Form]; !read && !op.Safe() && kind.Create != r.Operation {
					lists[kind.Form] = run.listed(ctx, kind, r.As, run.KeysOf(r))
				}
			}
		}
	}
	return lists
}

// NewMarkers gives, by field, the text of a request that no other thing of this check has.
func (run *Run) NewMarkers(r check.Request) map[string]string {
	var known []any
	for _, inst := range run.Made {
		if inst.Kind != run.Graph.Subject(r.Operation) {
			known = append(known, inst.Sent, inst.ID)
		}
	}
	seen := strings.ToLower(expression.Text(known))
	markers := map[string]string{}
	for name, value := range run.FieldsOf(r) {
		text := strings.ToLower(guard.Marker.FindString(expression.Text(value)))
		if text != "" && !strings.Contains(seen, text) && !IsSecret(resource.Field{Name: name}) {
			markers[name] = text
		}
	}
	return markers
}

// recordCreation proves what an accepted create made, and arranges for its removal. It is nil without that proof.
func (run *Run) recordCreation(ctx context.Context, r check.Request, reply *exchange.Reply, expected *Tracked, others listings) *Creation {
	kind := expected.Kind
	found := run.prove(ctx, claim{Tracked: expected, sent: run.FieldsOf(r), reply: reply})
	if found == nil {
		expected.accepted = true
		return nil
	}
	made := &Creation{by: r.Operation, ID: found.Keys[kind], Keys: found.Keys, source: found.source, before: others, after: run.linkedLists(ctx, r)}
	if reply.Status == http.StatusCreated {
		made.location = reply.Header.Get("Location")
	}
	if kind.Remove == nil && run.removeLinked(r, reply, made) {
		run.forget(expected)
	} else {
		run.Found(expected, found.Keys)
	}
	return made
}

// recordByProduct deals with an action, such as a copy, that answers with another thing than the one that it acts on.
// It reports whether it was one.
func (run *Run) recordByProduct(ctx context.Context, r check.Request, reply *exchange.Reply) bool {
	kind, given := run.Graph.Returned(r.Operation), run.KeysOf(r)
	shown, _ := RowIn(reply.Body, kind)
	if IDOf(shown, kind) == nil || SameID(IDOf(shown, kind), given[kind]) || len(given) == 0 {
		return false
	}
	// It is ours if it has text of the request, or of the thing that it was made from.
	product := &Tracked{Kind: kind, By: r.Operation, As: r.As, Keys: given.with(kind, nil), Markers: run.NewMarkers(r), onlyByMarker: true}
	subject := run.Graph.Last(r.Operation)
	if original := run.TrackedAt(subject, given); original != nil && subject == kind {
		for name := range original.Markers {
			if text := guard.Marker.FindString(expression.Text(shown[name])); text != "" {
				product.Markers[name] = strings.ToLower(text)
			}
		}
	}
	found := run.prove(ctx, claim{Tracked: product, reply: reply})
	if found != nil {
		run.Found(product, found.Keys)
	}
	return found != nil
}

// RemoveIfMade is for an accepted write to a made-up id, which some services take as a reason to make the thing.
func (run *Run) RemoveIfMade(ctx context.Context, r check.Request) {
	kind, at := run.Graph.Last(r.Operation), run.KeysOf(r)
	if r.Operation == kind.Remove || !run.Ledger.IsMadeUp(at[kind]) {
		return
	}
	reply := run.look(ctx, kind.Read, r.As, at)
	shown, _ := RowIn(reply.Body, kind)
	switch id := expression.Text(at[kind]); {
	case !Accepted(reply) || !SameID(IDOf(shown, kind), id):
	case len(id) < tooLongToCollide && !guard.Marker.MatchString(id): // a made-up number may be a real thing's after all
		run.leave(id+", if "+r.Operation.Name+" made it", errNotProved)
	default:
		run.Found(&Tracked{Kind: kind, By: r.Operation, As: r.As}, at)
	}
}

// looseCreation is what a 201 outside any collection made. An id that the request's path gave is not the new thing's.
func (run *Run) looseCreation(ctx context.Context, r check.Request, reply *exchange.Reply, others listings) *Creation {
	made := &Creation{by: r.Operation, location: reply.Header.Get("Location"), before: others, after: run.linkedLists(ctx, r)}
	id, pointer := RepliedID(reply, &resource.Kind{ID: &contract.Parameter{Name: "id"}})
	echoed := false
	for _, given := range r.Values.Path {
		echoed = echoed || SameID(given, id)
	}
	if pointer != "" && !echoed {
		made.ID, made.source = id, "$response.body#"+pointer
	}
	return made
}

// RepliedID is the id that a create's reply gives, with its place in the body if it is there and not in Location.
func RepliedID(reply *exchange.Reply, kind *resource.Kind) (id any, pointer string) {
	object, envelope := RowIn(reply.Body, kind)
	if key := IDKey(object, kind); key != "" {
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
