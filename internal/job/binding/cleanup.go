package binding

import (
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
)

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
	entry.Job.ID, entry.Job.Quoted = parentOf(j.Parent).typedID(j.ID), holds(j.Latest, marker)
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
