package binding

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

var errNoRemoval = errors.New("the contract shows no way to delete it; name one under resources")

// removeGivenLater deletes what a given made, by the contract's operation for that. It gives its id, or "".
func (b *Binding) removeGivenLater(f *scripted.Flow, call *config.Call, made check.Request, reply job.Reply, p *parent) string {
	kind := b.graph.Made(made.Operation)
	if kind == nil {
		f.T.Defer(func() string { return "what " + made.Operation.Name + " made" }, func(context.Context) error { return errNoRemoval })
		return ""
	}
	id := idOf(kind, reply.Body)
	what := fmt.Sprintf("%s %s, made by %s", call.Name, expression.Text(id), made.Operation.Name)
	var r check.Request
	switch remove := b.block.Remove; {
	case kind.Remove != nil && id != nil:
		r = check.Request{Operation: kind.Remove, As: made.As, Unlisted: refusals}
		r.Values.Path = map[string]any{}
		maps.Copy(r.Values.Path, made.Values.Path)
		parameters := b.graph.Parameters(kind.Remove)
		r.Values.Path[parameters[len(parameters)-1].Name] = id
	case remove.Reads(call.Name) && !namesJob(remove): // it takes the parent, which may never get a job
		r = b.request(f, remove, scope(&job.Parent{Value: p}, nil))
	default:
		f.T.Defer(func() string { return what }, func(context.Context) error { return errNoRemoval })
		return expression.Text(id)
	}
	p.removable = true
	_, err := f.T.DeferRemoval(check.Deletion(what, r), f.Steps(func(f *scripted.Flow) { b.delete(f, r) }))
	f.Must(err)
	return expression.Text(id)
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

// delete sends a removal until it is taken, since a job that was just cancelled may hold it up for a moment.
func (b *Binding) delete(f *scripted.Flow, r check.Request) {
	var reply job.Reply
	if !f.Within(f.T.Env.Settle(), func() bool {
		reply = b.send(f, r)
		return reply.Result != job.Refused
	}) {
		f.Undecidedf("%s answered %s", r.Operation.Name, f.T.Got(reply.Reply))
	}
}

// removeJobLater ends and removes a job when the check has ended, or has `conform cleanup` do so.
func (b *Binding) removeJobLater(f *scripted.Flow, j job.Ref, marker string) {
	entry := entryOf(f, "job "+j.ID, j.Parent, marker)
	entry.Job.ID = parentOf(j.Parent).typedID(j.ID)
	if slices.ContainsFunc(b.removalCalls(), func(call *config.Call) bool { return call.Reads("job") }) {
		entry.Job.Receipt = j.Latest
	}
	_, err := f.T.DeferRemoval(entry, f.Steps(func(f *scripted.Flow) { b.removeJob(f, j) }))
	f.Must(err)
}

func (b *Binding) removalCalls() []*config.Call {
	return slices.DeleteFunc([]*config.Call{b.block.Get, b.block.Cancel, b.block.Remove}, func(call *config.Call) bool { return call == nil })
}

func (b *Binding) removeJob(f *scripted.Flow, j job.Ref) {
	p, ended := parentOf(j.Parent), false
	look := func() bool {
		p.note(j.ID, func(known *submitted) { j.Latest, ended = known.latest, known.ended })
		if !ended {
			record := b.Get(f, j)
			// Any other refusal, as of a token that has expired, shows nothing, unless the removal is there to report it.
			gone := record.Result == job.NotFound || !record.Accepted() && b.block.Remove != nil
			if ended = gone || record.State.Ended(); record.Accepted() {
				j.Latest = record.Data
			}
		}
		return ended
	}
	// A reply that does not fit the block must not keep the job from being stopped.
	if f.Try(func() { look() }) != nil || !ended {
		b.stop(f, j)
		_ = f.Try(func() { f.Within(f.T.Env.Settle(), look) })
	}
	switch {
	case b.block.Remove != nil:
		b.delete(f, b.request(f, b.block.Remove, jobScope(j)))
	case !ended && !p.removable:
		f.Undecidedf("it was not seen to end, and the job block has no call that would remove it")
	}
}

// stop cancels a job or, where that is refused, denies what it waits for.
func (b *Binding) stop(f *scripted.Flow, j job.Ref) {
	if b.block.Cancel != nil && b.Cancel(f, j).Accepted() || b.lacks[job.Deny] != "" {
		return
	}
	_ = f.Try(func() { // whether it ended is looked at next
		if record := b.Get(f, j); record.State == job.Paused {
			b.Answer(f, j, job.Decision{Record: record.Data})
		}
	})
}
