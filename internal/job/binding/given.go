package binding

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Nobody named the call that deletes a parent. So the parent must be shown to be new, and the path to be its own.

var (
	errNoRemoval = errors.New("the contract shows no way to delete it; name one under resources")
	errNotProved = errors.New("not deleted, since the path with its id is not known to be its own; remove it by hand")
)

// tooLongToCollide is the length of an id that no other thing has by chance, under whichever of its keys.
const tooLongToCollide = 16

// Given makes the calls under job.given.
func (b *Binding) Given(f *scripted.Flow) *job.Parent {
	own := newParent(expression.Scope{})
	p := &job.Parent{Value: own}
	for _, call := range b.block.Given {
		r := b.request(f, call, scope(p, nil))
		if r.Operation.Safe() {
			own.given[call.Name] = acceptedBody(f, call, b.send(f, r))
			continue
		}
		f.Must(context.Cause(f.Context()))
		// Only the reply says what to remove, so it is awaited even after an interrupt.
		p.ID = b.makeGiven(f.Fork(context.WithoutCancel(f.Context()), f.T), call, r, own)
	}
	return p
}

func acceptedBody(f *scripted.Flow, call *config.Call, reply job.Reply) any {
	if !reply.Accepted() {
		f.Undecidedf("%s: %s was refused with %s; correct its values", call.Operation.At, call.Key, f.T.Got(reply.Reply))
	}
	return reply.Body
}

// makeGiven sends a given that writes, and arranges for what it made to be deleted. It gives its id, or "".
func (b *Binding) makeGiven(f *scripted.Flow, call *config.Call, r check.Request, p *parent) string {
	what := "what " + r.Operation.Name + " made"
	number, err := f.T.Note(journal.Entry{What: what, As: r.As, Job: &journal.Job{}})
	f.Must(err)
	defer f.T.Env.Journal.Removed(number)
	var reply job.Reply
	err = f.Try(func() { reply = b.send(f, r) })
	if mayHaveMade(reply, err) {
		f.T.Leave(fmt.Sprintf("%s: %v", what, errNoReply))
	}
	f.Must(err)
	p.given[call.Name] = acceptedBody(f, call, reply)
	kind := b.graph.Made(r.Operation)
	if kind == nil {
		f.T.Leave(fmt.Sprintf("%s: %v", what, errNoRemoval))
		return ""
	}
	if reply.Status != http.StatusCreated {
		if err := f.Try(func() { b.proveNew(f, call, r, p) }); err != nil {
			f.T.Leave(what + ", if anything: not deleted, since it may have been there before")
			f.Must(err)
		}
	}
	return b.removeGivenLater(f, call, r, p)
}

// proveNew sends a given that is the same request each time once more, since it may answer with a thing that was there.
func (b *Binding) proveNew(f *scripted.Flow, call *config.Call, r check.Request, p *parent) {
	_, known := b.makesNew.Load(call)
	if known || !reflect.DeepEqual(r.Values, b.request(f, call, scope(&job.Parent{Value: p}, nil)).Values) {
		return
	}
	if reply := b.send(f, r); reply.Accepted() {
		kind, second := b.graph.Made(r.Operation), newParent(maps.Clone(p.given))
		second.given[call.Name] = reply.Body
		if id := b.keyOf(call, kind, p); id != nil && jsonvalue.Equal(id, b.keyOf(call, kind, second)) {
			f.Undecidedf("%s: %s gives %s each time, which may not be conform's; put {{ unique }} in its name", call.Operation.At, call.Key, f.T.Show(id))
		}
		b.removeGivenLater(f, call, r, second)
	}
	b.makesNew.Store(call, true)
}

// namedKey is the value by which the block's own paths name what a given made, or nil.
func (b *Binding) namedKey(given *config.Call, kind *resource.Kind, p *parent) any {
	for _, call := range b.block.Calls() {
		op := b.operations[call]
		for _, parameter := range b.graph.Parameters(op) {
			if value := call.Path.Member(parameter.Name); b.graph.Named(op, parameter) == kind && config.Reads(given.Name, value) {
				if key, _ := value.Render(scope(&job.Parent{Value: p}, nil)); isScalar(key) { // the call itself reports a value that is missing
					return key
				}
			}
		}
	}
	return nil
}

func (b *Binding) keyOf(given *config.Call, kind *resource.Kind, p *parent) any {
	if key := b.namedKey(given, kind, p); key != nil {
		return key
	}
	return idOf(kind, p.given[given.Name])
}

// removeGivenLater deletes what a given made, by the contract's operation for that. It gives its id, or "".
func (b *Binding) removeGivenLater(f *scripted.Flow, call *config.Call, made check.Request, p *parent) string {
	kind := b.graph.Made(made.Operation)
	id := b.keyOf(call, kind, p)
	what := fmt.Sprintf("%s %s, made by %s", call.Name, expression.Text(id), made.Operation.Name)
	var r check.Request
	switch remove := b.block.Remove; {
	case kind.Remove != nil && id != nil:
		r = check.Request{Operation: kind.Remove, As: made.As, Unlisted: refusals}
		r.Values.Path = map[string]any{}
		maps.Copy(r.Values.Path, made.Values.Path)
		parameters := b.graph.Parameters(kind.Remove)
		r.Values.Path[parameters[len(parameters)-1].Name] = id
		if b.namedKey(call, kind, p) == nil && !b.leadsTo(f, r, kind, id) {
			f.T.Leave(fmt.Sprintf("%s: %v", what, errNotProved))
			return expression.Text(id)
		}
	case remove.Reads(call.Name) && !namesJob(remove): // it takes the parent, which may never get a job
		r = b.request(f, remove, scope(&job.Parent{Value: p}, nil))
	default:
		f.T.Leave(fmt.Sprintf("%s: %v", what, errNoRemoval))
		return expression.Text(id)
	}
	p.removable = true
	_, err := f.T.DeferRemoval(check.Deletion(what, r), f.Steps(func(f *scripted.Flow) { b.delete(f, r) }))
	f.Must(err)
	return expression.Text(id)
}

// leadsTo reports whether a deletion's path is that of the thing with the id, and not of one that has it for a name.
func (b *Binding) leadsTo(f *scripted.Flow, r check.Request, kind *resource.Kind, id any) (own bool) {
	if len(expression.Text(id)) >= tooLongToCollide || kind.ID.Schema != nil && slices.Contains(kind.ID.Schema.Types, "integer") {
		return true
	}
	if r.Operation = kind.Read; kind.Read != nil {
		_ = f.Try(func() { own = jsonvalue.Equal(id, idOf(kind, b.send(f, r).Body)) }) // an error proves nothing
	}
	return own
}

// idOf finds a new thing's id in the reply, or in its envelope.
func idOf(kind *resource.Kind, body any) any {
	reply := jsonvalue.Node{Value: body}
	places := []jsonvalue.Node{reply}
	for _, name := range reply.Names() {
		if kind.Wraps(name) {
			places = append(places, reply.Get(name))
		}
	}
	for _, place := range places {
		for _, wanted := range []string{kind.IDField(), kind.ID.Name, "id"} {
			for _, name := range place.Names() {
				if value := place.Get(name).Value; resource.Plain(name) == resource.Plain(wanted) && isScalar(value) {
					return value
				}
			}
		}
	}
	return nil
}
