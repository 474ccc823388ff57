package binding

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

// A call that makes something is in the journal before it is sent, since its reply may never come.

var errNoReply = fmt.Errorf("no reply named it, and no list shows it; %w", check.ErrByHand)

func entryOf(f *scripted.Flow, what string, p *job.Parent, marker string) journal.Entry {
	own := parentOf(p)
	return journal.Entry{What: what, As: f.Identity(), Job: &journal.Job{Given: own.given, WithParent: own.removable, Marker: marker}}
}

// mayHaveMade reports whether a call may have taken effect, though no reply says what it made.
func mayHaveMade(reply job.Reply, err error) bool {
	if err == nil {
		return reply.Result == job.Lost
	}
	stop := check.AsStop(err)
	return !stop.Shed && stop.Outcome != results.Skip && !client.NeverSent(err) && !errors.Is(err, client.ErrNotSent)
}

// copies are the submits that can make only one job between them.
type copies struct{ as, marker, key string }

// expected is the job that some copies may have made.
type expected struct {
	open  int  // the copies that are on their way, or whose reply never came
	named bool // a reply has given its id
	gone  func()
}

// expect notes a submit that is about to be sent. answered is to be told what came of it.
func (b *Binding) expect(f *scripted.Flow, s job.Submission) (answered func(named, unknown bool), err error) {
	f.Must(context.Cause(f.Context()))
	p, these := parentOf(s.Parent), copies{f.Identity(), s.Marker, s.Key}
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.expected[these]
	if e == nil || e.open == 0 && !e.named {
		e = &expected{}
		p.expected[these] = e
		search := f.Steps(func(f *scripted.Flow) { f.Must(b.removeUnnamed(f, s.Parent, s.Marker)) })
		e.gone, err = f.T.DeferRemoval(entryOf(f, "the job whose prompt has "+s.Marker, s.Parent, s.Marker), func(ctx context.Context) error {
			if e.named || e.open == 0 { // the check has ended, so nothing changes these
				return nil
			}
			return search(ctx)
		})
	}
	if err == nil {
		e.open++
	}
	return func(named, unknown bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !unknown {
			e.open--
		}
		if e.named = e.named || named; e.named || e.open == 0 {
			e.gone()
		}
	}, err
}

// removeUnnamed looks in the list for the job of a submit that no reply answered.
func (b *Binding) removeUnnamed(f *scripted.Flow, p *job.Parent, marker string) error {
	var walk job.Walk
	var own []job.Row
	patience := f.T.Env.Settle() // a list may lag
	if f.T.Stage() != nil {
		patience = 0
	}
	if b.block.List != nil {
		f.Within(patience, func() bool {
			walk = job.NewClient(f, b).Walk(p, 0, nil)
			own = slices.DeleteFunc(slices.Clone(walk.Rows), func(row job.Row) bool { return !holds(row.Data, marker) })
			return len(own) > 0
		})
	}
	for _, row := range own {
		b.removeJob(f, job.Ref{ID: row.ID, Parent: p, Latest: row.Data})
	}
	showsPrompts := slices.ContainsFunc(walk.Rows, func(row job.Row) bool { return holds(row.Data, job.PromptTag) })
	neverMade := walk.Whole && (len(walk.Rows) == 0 || showsPrompts)
	if len(own) == 0 && !neverMade && !parentOf(p).removable {
		return errNoReply
	}
	return nil
}

func holds(value any, text string) bool { return strings.Contains(expression.Text(value), text) }

// Recover removes what the journal of an earlier command lists.
func (b *Binding) Recover(f *scripted.Flow, made *journal.Job) error {
	if made.Marker == "" {
		return errNoReply
	}
	own := newParent(made.Given)
	own.removable = made.WithParent
	j := job.Ref{ID: expression.Text(made.ID), Parent: &job.Parent{Value: own}, Latest: made.Receipt}
	own.jobs[j.ID] = &submitted{id: made.ID, latest: made.Receipt}
	for _, call := range b.removalCalls() {
		r, _ := b.render(f, call, jobScope(j)) // the call itself reports a value that is missing
		if v := r.Values; holds([]any{v.Path, v.Query, v.Header, v.Body}, journal.LeftOut) {
			return fmt.Errorf("its removal needs a value that no journal holds; %w", check.ErrByHand)
		}
	}
	var byHand error
	err := f.Try(func() {
		switch {
		case made.ID == nil:
			byHand = b.removeUnnamed(f, j.Parent, made.Marker)
		case b.isAnother(f, j, made):
			byHand = fmt.Errorf("the job that has its id now lacks its prompt; %w", check.ErrByHand)
		default:
			b.removeJob(f, j)
		}
	})
	return errors.Join(err, byHand)
}

// isAnother reports whether a short id may have passed to somebody else's job since the journal was written.
func (b *Binding) isAnother(f *scripted.Flow, j job.Ref, made *journal.Job) bool {
	if len(j.ID) >= tooLongToCollide || !made.Quoted {
		return false
	}
	reply := b.send(f, b.request(f, b.block.Get, jobScope(j)))
	return reply.Accepted() && !holds(reply.Body, made.Marker)
}
