package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/wire/identity"
)

// Note writes in the journal how to remove a thing, as the check's callers.
func (t *T) Note(entry journal.Entry) (number int, err error) {
	if t.Env.Journal == nil {
		return 0, nil
	}
	t.mu.Lock()
	entry.Callers = make(map[string]identity.Seat, len(t.callers))
	for name, caller := range t.callers {
		seat := caller.Seat
		seat.Digest = caller.Digest(t.Env.Client.Secrets)
		entry.Callers[name] = seat
	}
	t.mu.Unlock()
	return t.Env.Journal.Add(entry)
}

// DeferRemoval is Defer with an entry in the journal, which stays until undo succeeds or gone is called.
// undo runs even where the journal could not be written.
func (t *T) DeferRemoval(entry journal.Entry, undo func(context.Context) error) (gone func(), err error) {
	number, err := t.Note(entry)
	gone = func() { t.Env.Journal.Removed(number) }
	t.Defer(func() string { return entry.What }, func(ctx context.Context) error {
		err := undo(ctx)
		if err == nil {
			gone()
		}
		return err
	})
	return gone, err
}

// Leave lists something as left on the target.
func (t *T) Leave(what string) { t.Env.leave(what) }

// Deletion is the journal's entry for a thing that the request deletes.
func Deletion(what string, r Request) journal.Entry {
	v := r.Values
	return journal.Entry{What: what, As: r.As, Request: &journal.Request{Operation: r.Operation.Name, Path: v.Path, Query: v.Query, Header: v.Header, Body: v.Body}}
}

// Deleted reports whether a DELETE that got the status left nothing behind.
func Deleted(status int) bool {
	return status/100 == 2 || status == http.StatusNotFound || status == http.StatusGone
}

// Remove carries out an entry that an earlier command left. steps removes what a suite's steps, a generated request or a job block made.
func (e *Env) Remove(ctx context.Context, entry journal.Entry, steps func(context.Context, *T, journal.Entry) error) (err error) {
	callers := make(map[string]*identity.Caller, len(entry.Callers))
	for name, seat := range entry.Callers {
		if callers[name], err = e.Roster.Recall(name, seat, e.Client.Secrets); err != nil {
			return err
		}
	}
	if caller := callers[entry.As]; caller != nil && entry.Run != nil && entry.Run.Suffix != "" {
		caller.Principal += entry.Run.Suffix
		caller.Header.Set(e.Roster.PrincipalHeader, caller.Principal)
	}
	t := e.newT(callers, Attempt{})
	t.cleaning = true
	defer t.cleanUp(ctx)
	switch {
	case entry.Incomplete:
		return fmt.Errorf("its removal needs a secret, which no journal holds; %w", ErrByHand)
	case entry.Steps != nil, entry.Made != nil, entry.Job != nil:
		return steps(ctx, t, entry)
	case entry.Run != nil:
		if run := e.Operations[entry.Run.Operation].Run; run != nil && run.Remove != nil {
			err := run.Remove(ctx, t, entry.As, entry.Run.Sent, entry.Run.Receipt)
			if sent, _ := t.Log.Evidence(e.Client.Secrets, 1, nil); err == nil && len(sent) == 0 && entry.Run.Receipt == nil {
				return fmt.Errorf("its submit got no reply, and the suite cannot look for it; %w", ErrByHand)
			}
			return err
		}
	case entry.Request != nil:
		r := entry.Request
		if op, found := e.Client.Contract.Operation(r.Operation); found {
			values := request.Values{Path: r.Path, Query: r.Query, Header: r.Header, Body: r.Body, HasBody: r.Body != nil}
			reply, err := t.Send(ctx, Request{Operation: op, As: entry.As, Values: values})
			if err == nil && !Deleted(reply.Status) {
				return fmt.Errorf("%s answered %s", op.Name, t.Got(reply))
			}
			return err
		}
	}
	return ErrOtherSuite
}

// ErrOtherSuite means that a journal's entry was written under another contract or suite.
var ErrOtherSuite = errors.New("the contract or the suite is not as it was; give the --spec and --suite of the command that was killed")

// ErrByHand means that no later clean-up could carry out the entry either.
var ErrByHand = errors.New("remove it by hand, if it exists")

var errKept = errors.New("kept by --keep; `conform cleanup` removes it")

// keep has the check, and the shared fixtures that it used, leave what they made.
func (t *T) keep() {
	t.mu.Lock()
	t.keeping = true
	fixtures := slices.Clone(t.fixtures)
	t.mu.Unlock()
	for _, maker := range fixtures {
		maker.keep()
	}
}

// keeps reports whether a request would remove something that is to be kept.
func (t *T) keeps(r Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.keeping && t.cleaning && !r.Operation.Safe()
}
