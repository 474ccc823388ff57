package derived

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/client"
)

// linkSources maps each operation's name to those whose replies link to it, the ones that create first.
func linkSources(operations []*contract.Operation) map[string][]*contract.Operation {
	sources := map[string][]*contract.Operation{}
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		for _, op := range operations {
			for _, response := range op.Responses {
				for _, link := range response.Links {
					if op.Method == method && link.Operation != op.Name && !slices.Contains(sources[link.Operation], op) {
						sources[link.Operation] = append(sources[link.Operation], op)
					}
				}
			}
		}
	}
	return sources
}

// followLinks fills in the request from the first reply that links to its operation, and names what it filled.
func (v *visit) followLinks(ctx context.Context, r check.Request, depth int) (map[string]bool, error) {
	for _, source := range v.links[r.Operation.Name] {
		// A write follows only a link from what this run made.
		if depth == maxDepth || !v.callable(source) || source.Safe() && !r.Operation.Safe() || !source.Safe() && !v.Writes {
			continue
		}
		from, _, err := v.aim(ctx, source, depth+1)
		var reply *client.Reply
		var made any
		if err == nil {
			reply, made, err = v.send(ctx, lenient(from))
		}
		if setUp(err) != nil {
			return nil, err
		}
		if err != nil || reply.Status/100 != 2 || !r.Operation.Safe() && made == nil && reply.Status != http.StatusCreated {
			continue
		}
		if filled := v.applyLink(r, from, reply); len(filled) > 0 {
			return filled, nil
		}
	}
	return nil, nil
}

func (v *visit) applyLink(r, from check.Request, reply *client.Reply) map[string]bool {
	filled := map[string]bool{}
	places := map[string]map[string]any{"path": r.Values.Path, "query": r.Values.Query, "header": r.Values.Header, "cookie": r.Values.Cookie}
	for _, link := range linksOf(from, reply) {
		for _, p := range r.Operation.Parameters {
			for _, name := range []string{p.Name, p.In + "." + p.Name} {
				written, has := link.Parameters[name]
				if !has || link.Operation != r.Operation.Name || v.pinned(r.Operation, p) || places[p.In] == nil {
					continue
				}
				if value := linkValue(written, from, reply); value != nil {
					places[p.In][p.Name], filled[p.Name] = value, true
				}
			}
		}
	}
	return filled
}

func linksOf(from check.Request, reply *client.Reply) []contract.Link {
	if response := from.Operation.Response(reply.Status); response != nil {
		return response.Links
	}
	return nil
}

// removeLinked deletes, when the check ends, a thing that only a link shows how to delete.
func (v *visit) removeLinked(from check.Request, reply *client.Reply) {
	undo := func(context.Context) error { return errNoRemoval }
	for _, link := range linksOf(from, reply) {
		if op, found := v.Contract.Operation(link.Operation); found && op.Method == http.MethodDelete && v.callable(op) {
			if r, err := v.valid(v.t, op); err == nil && len(v.applyLink(r, from, reply)) > 0 {
				undo = func(ctx context.Context) error { return v.remove(ctx, r) }
			}
		}
	}
	v.t.Defer(func() string { return "what " + from.Operation.Name + " made" }, undo)
}

// linkValue works out a link's constant or runtime expression. It is nil where the exchange has no such value.
func linkValue(written any, from check.Request, reply *client.Reply) any {
	text, _ := written.(string)
	source, pointer, _ := strings.Cut(text, "#")
	place, name, _ := strings.Cut(strings.TrimPrefix(source, "$request."), ".")
	switch header, isHeader := strings.CutPrefix(source, "$response.header."); {
	case !strings.HasPrefix(text, "$"):
		return written
	case source == "$response.body":
		return pointAt(reply.Body, pointer)
	case source == "$request.body":
		return pointAt(from.Values.Body, pointer)
	case isHeader && reply.Header.Get(header) != "":
		return reply.Header.Get(header)
	}
	return map[string]map[string]any{"path": from.Values.Path, "query": from.Values.Query, "header": from.Values.Header}[place][name]
}

func pointAt(value any, pointer string) any {
	for _, token := range strings.Split(pointer, "/")[1:] {
		index, err := strconv.Atoi(token)
		if list, isList := value.([]any); isList && err == nil && index >= 0 && index < len(list) {
			value = list[index]
		} else {
			object, _ := value.(map[string]any)
			value = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
		}
	}
	return value
}
