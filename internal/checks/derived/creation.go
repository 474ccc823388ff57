package derived

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// creation is a thing that a call is known to have created.
type creation struct {
	by       *contract.Operation
	id       any    // nil where only location names it
	source   string // where id was read, as a link's runtime expression
	location string // the Location of a 201
	// before and after hold the lists of the other kinds of thing that the call's links write to.
	before, after listings
}

// listings are the ids in lists, by the form of a thing's path.
type listings map[string][]any

func (l listings) has(kind *resource.Kind, id any) bool {
	return slices.ContainsFunc(l[kind.Form], func(listed any) bool { return expression.Text(listed) == expression.Text(id) })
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
					lists[kind.Form], _ = run.listed(ctx, kind, r) // an unread list shows nothing
				}
			}
		}
	}
	return lists
}

// recordCreation works out what a POST to a collection made, and arranges for its removal. A service may answer with
// a thing that it already had, so one counts as new only on a 201, with a made-up id, or if the list has gained it.
func (run *checkRun) recordCreation(ctx context.Context, r check.Request, reply *exchange.Reply, before []any, others listings) *creation {
	op, parents, kind := r.Operation, run.idsOf(r), run.Graph.Subject(r.Operation)
	made := newCreation(r, reply, kind)
	if id, followed := run.followAccepted(context.WithoutCancel(ctx), r, reply, kind); followed {
		made.id, made.source = id, ""
	}
	made.before, made.after = others, run.linkedLists(context.WithoutCancel(ctx), r)
	isIt := func(id any) bool { return expression.Text(id) == expression.Text(made.id) }
	switch {
	case made.id == nil:
		run.leave("made by "+op.Name, errNoRemoval)
		return nil
	case slices.ContainsFunc(before, isIt):
		return nil
	case strings.Count(kind.Form, "{}") <= len(parents) && !run.origins.isMadeUp(made.id) && !run.hasOwnText(context.WithoutCancel(ctx), r, reply, made.id):
		// It is made under a parent and has its own path elsewhere, so the call may only have linked a thing that was there.
		if !run.goesWithParent(r) {
			run.leave(expression.Text(made.id)+" returned by "+op.Name, errNotOurs)
		}
		return nil
	case reply.Status != http.StatusCreated && !run.origins.isMadeUp(made.id):
		// Asked even after an interrupt, since the answer decides what is removed.
		after, _ := run.listed(context.WithoutCancel(ctx), kind, r)
		if before == nil || !slices.ContainsFunc(after, isIt) {
			run.leave(expression.Text(made.id)+" returned by "+op.Name, errNotOurs)
			return nil
		}
	}
	if kind.Remove != nil || !run.removeLinked(r, reply, made) {
		run.removeLater(r, kind, append(parents, made.id))
	}
	return made
}

// hasOwnText reports whether a thing, read by its own path if it can be, has text that the request made up.
func (run *checkRun) hasOwnText(ctx context.Context, r check.Request, reply *exchange.Reply, id any) bool {
	if kind := run.Graph.Subject(r.Operation); run.callable(kind.Read) {
		read, err := run.at(kind.Read, r.As, []any{id})
		if err != nil {
			return false
		}
		if own, err := run.t.Send(ctx, lenient(read)); err == nil && accepted(own) {
			reply = own
		}
	}
	shown := strings.ToLower(string(reply.Raw))
	return slices.ContainsFunc(marker.FindAllString(strings.ToLower(expression.Text(r.Values.Body)), -1), func(text string) bool { return strings.Contains(shown, text) })
}

// looseCreation is what a 201 outside any collection made. An id that the request's path gave is not the new thing's.
func (run *checkRun) looseCreation(ctx context.Context, r check.Request, reply *exchange.Reply, others listings) *creation {
	made := newCreation(r, reply, &resource.Kind{ID: &contract.Parameter{Name: "id"}})
	made.before, made.after = others, run.linkedLists(context.WithoutCancel(ctx), r)
	echoed := slices.ContainsFunc(run.idsOf(r), func(id any) bool { return expression.Text(id) == expression.Text(made.id) })
	if echoed || !strings.HasPrefix(made.source, "$response.") {
		made.id, made.source = nil, ""
	}
	return made
}

// newCreation reads the id from the reply's body, else its Location, else the request's body.
func newCreation(r check.Request, reply *exchange.Reply, kind *resource.Kind) *creation {
	made := &creation{by: r.Operation}
	if reply.Status == http.StatusCreated {
		made.location = reply.Header.Get("Location")
	}
	if pointer := ownIDPointer(reply.Body, kind); pointer != "" {
		made.id, made.source = pointAt(reply.Body, pointer), "$response.body#"+pointer
	} else if id := locatedID(reply.Header.Get("Location"), kind); id != "" {
		made.id = id
	} else if pointer := ownIDPointer(r.Values.Body, kind); pointer != "" {
		made.id, made.source = pointAt(r.Values.Body, pointer), "$request.body#"+pointer
	}
	return made
}

// ownIDPointer finds a thing's id in a body, or is "".
func ownIDPointer(body any, kind *resource.Kind) string {
	object, envelope := rowIn(body, kind)
	if key := idKey(object, kind); key != "" {
		return path.Join("/", envelope, key)
	}
	return ""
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
