package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

var (
	errNoRemoval = errors.New("the contract shows no way to delete it")
	errInUse     = errors.New("it is in use")
	errNotProved = errors.New("not deleted, since no path was read back with this run's text; if it exists, remove it by hand")
)

// Tracked is a thing that a request made, or may have made, from before that was sent until it is gone.
type Tracked struct {
	Kind    *resource.Kind
	By      *contract.Operation
	As      string
	Keys    keys              // with no key of its own until it is found
	Markers map[string]string // by the field that each was sent in
	before  []any             // the ids that its list had
	// onlyByMarker says that the request was no create, so that nothing but a marker shows the thing to be new.
	onlyByMarker bool

	number   int // in the journal
	accepted bool
	unread   bool // its path has a read, which never showed it
	gone     bool
	trouble  error // why it could not be deleted
}

func (t *Tracked) String() string {
	if id := t.Keys[t.Kind]; id != nil {
		return fmt.Sprintf("%s made by %s", expression.Text(id), t.By.Name)
	}
	if markers := slices.Sorted(maps.Values(t.Markers)); len(markers) > 0 {
		return fmt.Sprintf("what %s made, with the text %s", t.By.Name, markers[0])
	}
	return "what " + t.By.Name + " made"
}

// leave lists something as left behind.
func (run *Run) leave(what string, why error) {
	run.T.Defer(func() string { return what }, func(context.Context) error { return why })
}

// track writes a thing in the journal, and has it removed when the check ends.
func (run *Run) track(t *Tracked) error {
	if run.tracked == nil { // so this comes after all of the removals
		run.T.Defer(nil, run.account)
	}
	run.tracked = append(run.tracked, t)
	run.T.Defer(nil, func(ctx context.Context) error {
		run.removeTracked(ctx, t)
		return nil
	})
	return run.note(t)
}

func (run *Run) note(t *Tracked) (err error) {
	if run.T.Env.Journal == nil {
		return nil
	}
	made := &journal.Made{Operation: t.By.Name, Kind: t.Kind.Form, Keys: map[string]any{}, Markers: t.Markers}
	for kind, id := range t.Keys {
		made.Keys[kind.Form] = id
	}
	t.number, err = run.T.Note(journal.Entry{Number: t.number, What: t.String(), As: t.As, Made: made})
	return err
}

// Found gives an expected thing the path at which it was proved to be. Copies of one request may make several.
func (run *Run) Found(expected *Tracked, at keys) {
	known := run.TrackedAt(expected.Kind, at)
	placed := expected.Keys[expected.Kind] != nil
	switch {
	case known != nil && !placed:
		run.forget(expected)
	case known != nil:
	case !placed && !expected.gone && slices.Contains(run.tracked, expected):
		run.place(expected, at)
	default:
		another := &Tracked{Kind: expected.Kind, By: expected.By, As: expected.As, Keys: at, Markers: expected.Markers, accepted: true}
		_ = run.track(another) // the thing is made already, so a journal that cannot be written stops nothing
	}
}

func (run *Run) place(t *Tracked, at keys) {
	t.Keys, t.accepted = at, true
	_ = run.note(t) // as in found
}

// TrackedAt is the thing at a path, if it is tracked and not known to be gone.
func (run *Run) TrackedAt(kind *resource.Kind, at keys) *Tracked {
	for _, t := range slices.Backward(run.tracked) {
		sameParent := at[kind.Parent] == nil || t.Keys[kind.Parent] == nil || SameID(t.Keys[kind.Parent], at[kind.Parent])
		if t.Kind == kind && !t.gone && SameID(t.Keys[kind], at[kind]) && sameParent {
			return t
		}
	}
	return nil
}

// forget strikes a thing that is gone, or was never made. It takes nil.
func (run *Run) forget(t *Tracked) {
	if t != nil {
		t.gone = true
		run.T.Env.Journal.Removed(t.number)
	}
}

// removeTracked deletes a thing. One that no reply described is first looked for by its text.
func (run *Run) removeTracked(ctx context.Context, t *Tracked) {
	if !t.gone && t.Keys[t.Kind] == nil {
		run.search(ctx, t)
	}
	switch {
	case t.gone || t.Keys[t.Kind] == nil:
	case run.Callable(t.Kind.Remove):
		t.trouble = run.writeOwn(ctx, t.Kind.Remove, t)
		if errors.Is(t.trouble, errInUse) && run.cancel(ctx, t) {
			_ = check.Await(ctx, run.T.Env.Settle()/5, func() (bool, error) { // trouble says how it ended
				t.trouble = run.writeOwn(ctx, t.Kind.Remove, t)
				return !errors.Is(t.trouble, errInUse), nil
			})
		}
		if t.trouble == nil && !t.gone && t.unread { // the delete found nothing either, so the path may be the wrong one
			t.trouble = errNotProved
		}
		if t.trouble == nil {
			run.forget(t)
		}
	case t.trouble == nil:
		t.trouble = errNoRemoval
		run.cancel(ctx, t) // what cannot be deleted, such as an order, can at least let go of what it holds
		run.removeNamesake(ctx, t)
	}
}

// removeNamesake deletes a thing by another kind's path, if that shows it with an id or a text that was made up for it.
// The thing's own path then says whether it has gone.
func (run *Run) removeNamesake(ctx context.Context, t *Tracked) {
	kind, id := run.Graph.Namesake(t.Kind), t.Keys[t.Kind]
	if kind == nil || !run.Callable(kind.Remove) {
		return
	}
	same := &Tracked{Kind: kind, As: t.As, Keys: keys{kind: id}}
	reply := run.look(ctx, kind.Read, t.As, same.Keys)
	if shown, _ := RowIn(reply.Body, kind); Accepted(reply) && SameID(IDOf(shown, kind), id) && (run.Ledger.IsMadeUp(id) || t.IsIn(shown)) {
		_ = run.writeOwn(ctx, kind.Remove, same)
	}
}

// cancel calls a thing's cancel action, and reports whether it has one.
func (run *Run) cancel(ctx context.Context, t *Tracked) bool {
	actions := run.ActionsOf(t.Kind)
	at := slices.IndexFunc(actions, func(op *contract.Operation) bool { return guess.CancelAction.MatchString(op.Path) })
	if at >= 0 {
		_ = run.writeOwn(ctx, actions[at], t) // it may have just ended
	}
	return at >= 0
}

// search finds a thing in its list. If the whole list lacks one whose request was not accepted, it was never made.
func (run *Run) search(ctx context.Context, t *Tracked) {
	t.trouble = errNotProved
	if len(t.Markers) == 0 {
		return
	}
	listing := fmt.Sprint(t.Kind.Form, t.As, t.Keys)
	list, read := run.searched[listing]
	if !read {
		list = run.rows(ctx, t.Kind, t.As, t.Keys, MaxPages)
	}
	if list.Whole || list.ended {
		run.searched[listing] = list
	}
	at := slices.IndexFunc(list.Rows, t.IsIn)
	if at < 0 {
		if (list.Whole || list.ended) && !t.accepted {
			run.forget(t)
		}
		return
	}
	proved := run.ProveRow(ctx, t, list.Rows[at])
	if proved != nil {
		t.trouble = nil
		run.Found(t, proved.Keys)
	}
}

// writeOwn calls an operation on a thing that is proved to be the check's own.
func (run *Run) writeOwn(ctx context.Context, op *contract.Operation, t *Tracked) error {
	r, err := run.at(op, t.As, t.Keys)
	if err != nil {
		return err
	}
	parameters := run.Graph.Parameters(op)
	run.Ledger.Own(run.Address(op, parameters[len(parameters)-1], r.Values))
	return run.remove(ctx, r)
}

func (run *Run) remove(ctx context.Context, r check.Request) error {
	reply, _, err := run.Send(ctx, Lenient(r))
	if as := run.Privileged(); err == nil && reply.Status == http.StatusForbidden && as != "" && as != r.As {
		r.As = as
		return run.remove(ctx, r)
	}
	if err == nil && reply.Status == http.StatusConflict {
		return fmt.Errorf("%w: %s answered %s", errInUse, r.Operation.Name, run.T.Got(reply))
	}
	if err == nil && !check.Deleted(reply.Status) {
		return fmt.Errorf("%s answered %s", r.Operation.Name, run.T.Got(reply))
	}
	return err
}

// account lists what is still there once all removals have been tried. What went with its parent is not.
func (run *Run) account(ctx context.Context) error {
	for _, t := range slices.Backward(run.tracked) {
		if !t.gone && t.Keys[t.Kind] != nil {
			run.removeTracked(ctx, t) // what held it may have gone since
		}
	}
	for _, t := range run.tracked {
		if t.gone || run.isAbsent(ctx, t) {
			run.forget(t)
			continue
		}
		run.Learnt.Left.Add(1)
		run.Learnt.inventory.listed.Set(inventoryKey(t.Kind, t.Keys[t.Kind]), true)
		if errors.Is(t.trouble, errNoRemoval) || errors.Is(t.trouble, errNotProved) && t.accepted {
			run.T.Env.Journal.Removed(t.number) // no later clean-up could do better
		}
		run.T.Leave(fmt.Sprintf("%s: %v", t, t.trouble))
	}
	return nil
}

// isAbsent reports whether a thing that was not deleted is not there all the same.
func (run *Run) isAbsent(ctx context.Context, t *Tracked) bool {
	if t.Keys[t.Kind] == nil {
		// With no text to look for, a request that was not accepted is taken to have made nothing.
		return run.goesWithParent(t.Keys) || !t.accepted && len(t.Markers) == 0
	}
	if errors.Is(t.trouble, errNotProved) && t.unread {
		list := run.rows(ctx, t.Kind, t.As, t.Keys, MaxPages)
		return run.goesWithParent(t.Keys.with(t.Kind, nil)) || list.Whole && !slices.ContainsFunc(list.Rows, t.IsIn)
	}
	if read := run.look(ctx, t.Kind.Read, t.As, t.Keys); read.Status != 0 {
		hidden := Denied(read) && (!t.accepted || run.goesWithParent(t.Keys.with(t.Kind, nil)))
		return read.Status == http.StatusNotFound || read.Status == http.StatusGone || hidden
	}
	if list := run.rows(ctx, t.Kind, t.As, t.Keys, MaxPages); list.Whole {
		return list.Find(&Instance{Kind: t.Kind, ID: t.Keys[t.Kind]}) == nil
	}
	return run.goesWithParent(t.Keys.with(t.Kind, nil))
}

// goesWithParent reports whether a path lies under a thing that is deleted, by the check or after those that share it.
func (run *Run) goesWithParent(at keys) bool {
	if run.shared != nil && SameID(run.shared.ID, at[run.shared.Kind]) {
		return true
	}
	return slices.ContainsFunc(run.tracked, func(parent *Tracked) bool {
		return SameID(parent.Keys[parent.Kind], at[parent.Kind]) && run.Callable(parent.Kind.Remove) && (parent.gone || parent.trouble == nil)
	})
}
