package setup

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// embedded finds a runtime expression inside a string.
var embedded = regexp.MustCompile(`\{(\$[^{}]+)\}`)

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
func (run *Run) followLinks(ctx context.Context, r check.Request, depth int) (map[string]bool, error) {
	for _, source := range run.links[r.Operation.Name] {
		// A write follows only a link from what this run made.
		if depth == MaxDepth || !run.Callable(source) || source.Safe() && !r.Operation.Safe() || !source.Safe() && !run.Writes {
			continue
		}
		from, _, err := run.RequestFor(ctx, source, depth+1)
		var reply *exchange.Reply
		var made *Creation
		if err == nil {
			reply, made, err = run.Send(ctx, Lenient(from))
		}
		if OnlyFailure(err) != nil {
			return nil, err
		}
		if err != nil || reply.Status/100 != 2 {
			continue
		}
		if filled := run.applyLink(r, from, reply, made); len(filled) > 0 {
			return filled, nil
		}
	}
	return map[string]bool{}, nil
}

// applyLink fills in a read with all that the link gives, and a write only with the ids of what the run made.
func (run *Run) applyLink(r, from check.Request, reply *exchange.Reply, made *Creation) map[string]bool {
	op, filled := r.Operation, map[string]bool{}
	var created []*contract.Parameter
	for _, link := range linksOf(from, reply) {
		for _, p := range op.Parameters {
			written, has := link.Parameters[p.In+"."+p.Name]
			if !has {
				written = link.Parameters[p.Name]
			}
			value := linkValue(written, from, reply)
			if value == nil || link.Operation != op.Name || run.Pinned(op, p) {
				continue
			}
			switch {
			case op.Safe():
				run.Ledger.Refer(op, p.Name, value)
			case run.namesCreation(op, p, written, value, made):
				created = append(created, p)
			case p.In != "path" || !run.sameParent(op, p, from, value):
				continue
			}
			r.Values.In(p.In)[p.Name] = value
			filled[p.Name] = true
		}
	}
	for _, p := range created {
		run.noteLinked(r, from, p, filled)
	}
	return filled
}

// noteLinked records that a link gave p the id of a created thing. Under parents that the link left open, the same id
// could name another thing, so it is then taken back.
func (run *Run) noteLinked(r, from check.Request, p *contract.Parameter, filled map[string]bool) {
	op := r.Operation
	parameters := run.Graph.Parameters(op)
	at := slices.Index(parameters, p)
	if at < 0 {
		run.Ledger.Refer(op, p.Name, r.Values.In(p.In)[p.Name])
		return
	}
	sent := run.KeysOf(from)
	for _, parent := range parameters[:at] {
		id := sent[run.Graph.Named(op, parent)]
		if id == nil {
			delete(filled, p.Name)
			run.InventPathID(r, p)
			return
		}
		r.Values.Path[parent.Name] = id
		filled[parent.Name] = true
	}
	run.Ledger.Own(run.Address(op, p, r.Values))
}

// sameParent reports whether the linking request had that value at the same place in its path.
func (run *Run) sameParent(op *contract.Operation, p *contract.Parameter, from check.Request, value any) bool {
	return slices.ContainsFunc(run.Graph.Parameters(from.Operation), func(own *contract.Parameter) bool {
		return run.Graph.Named(from.Operation, own).Form == run.Graph.Named(op, p).Form &&
			expression.Text(from.Values.Path[own.Name]) == expression.Text(value)
	})
}

// namesCreation reports whether a link's value is the id of the thing that was made. To be equal to it is not
// enough, since things of two kinds may have one id: it must be read from the same place.
func (run *Run) namesCreation(op *contract.Operation, p *contract.Parameter, written, value any, made *Creation) bool {
	if made == nil {
		return false
	}
	if p.In == "path" {
		kind := run.Graph.Named(op, p)
		switch {
		case kind.Create == made.by:
		case made.before.has(kind, value):
			return false
		case made.location != "" && locatedID(made.location, kind) == expression.Text(value) && value != "":
			return true
		case kind.List != nil && (made.before[kind.Form] == nil || !made.after.has(kind, value)):
			return false
		case kind.List == nil && kind.Create != nil:
			return false
		}
	}
	text, _ := written.(string)
	if !strings.HasPrefix(text, "$") {
		parts := embedded.FindAllStringSubmatch(text, -1)
		return len(parts) == 1 && made.source != "" && parts[0][1] == made.source
	}
	return text == made.source
}

func linksOf(from check.Request, reply *exchange.Reply) []contract.Link {
	if response := from.Operation.Response(reply.Status); response != nil {
		return response.Links
	}
	return nil
}

// removeLinked deletes, when the check ends, a thing that only a link shows how to delete. It reports whether it will.
func (run *Run) removeLinked(from check.Request, reply *exchange.Reply, made *Creation) bool {
	for _, link := range linksOf(from, reply) {
		op, found := run.Contract.Operation(link.Operation)
		if !found || op.Method != http.MethodDelete || !run.available(op) {
			continue
		}
		r, err := run.Valid(op)
		if err != nil {
			continue
		}
		filled := run.applyLink(r, from, reply, made)
		if run.aimsAtCreation(r) && !run.aimsAtParent(r, from) || !HasPathParameter(op) && len(filled) > 0 && run.Permit(op).Allowed {
			_, _ = run.T.DeferRemoval(check.Deletion("what "+from.Operation.Name+" made", r), func(ctx context.Context) error { return run.remove(ctx, r) })
			return true
		}
	}
	return false
}

func (run *Run) aimsAtCreation(r check.Request) bool {
	parameters := run.Graph.Parameters(r.Operation)
	return len(parameters) > 0 && run.Ledger.Owns(run.Address(r.Operation, parameters[len(parameters)-1], r.Values))
}

func (run *Run) aimsAtParent(r, from check.Request) bool {
	parameters := run.Graph.Parameters(r.Operation)
	last := parameters[len(parameters)-1]
	return run.sameParent(r.Operation, last, from, r.Values.Path[last.Name])
}

// linkValue works out a link's constant, runtime expression, or string with expressions in braces.
// It is nil where the exchange has no such value.
func linkValue(written any, from check.Request, reply *exchange.Reply) any {
	text, isText := written.(string)
	if !isText {
		return written
	}
	if strings.HasPrefix(text, "$") {
		return evaluate(text, from, reply)
	}
	missing := false
	text = embedded.ReplaceAllStringFunc(text, func(braced string) string {
		value := evaluate(strings.Trim(braced, "{}"), from, reply)
		missing = missing || value == nil
		return expression.Text(value)
	})
	if missing {
		return nil
	}
	return text
}

func evaluate(runtime string, from check.Request, reply *exchange.Reply) any {
	source, pointer, _ := strings.Cut(runtime, "#")
	switch source {
	case "$response.body":
		return pointAt(reply.Body, pointer)
	case "$request.body":
		return pointAt(from.Values.Body, pointer)
	case "$statusCode":
		return reply.Status
	case "$method":
		return from.Operation.Method
	}
	if header, isHeader := strings.CutPrefix(source, "$response.header."); isHeader && reply.Header.Get(header) != "" {
		return reply.Header.Get(header)
	}
	place, name, _ := strings.Cut(strings.TrimPrefix(source, "$request."), ".")
	if p := from.Operation.Parameter(place, name); p != nil {
		return from.Values.In(place)[p.Name]
	}
	return nil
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
