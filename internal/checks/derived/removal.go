package derived

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

var (
	errNoRemoval = errors.New("the contract shows no way to delete it")
	errNotProved = errors.New("not deleted, since no path was read back with this run's text; if it exists, remove it by hand")
)

// tracked is a thing that a request made, or may have made, from before that was sent until it is gone.
type tracked struct {
	kind    *resource.Kind
	by      *contract.Operation
	as      string
	keys    keys              // with no key of its own until it is found
	markers map[string]string // by the field that each was sent in
	before  []any             // the ids that its list had
	// onlyByMarker says that the request was no create, so that nothing but a marker shows the thing to be new.
	onlyByMarker bool

	number   int // in the journal
	accepted bool
	gone     bool
	trouble  error // why it could not be deleted
}

func (t *tracked) String() string {
	if id := t.keys[t.kind]; id != nil {
		return fmt.Sprintf("%s made by %s", expression.Text(id), t.by.Name)
	}
	if markers := slices.Sorted(maps.Values(t.markers)); len(markers) > 0 {
		return fmt.Sprintf("what %s made, with the text %s", t.by.Name, markers[0])
	}
	return "what " + t.by.Name + " made"
}

// leave lists something as left behind.
func (run *checkRun) leave(what string, why error) {
	run.t.Defer(func() string { return what }, func(context.Context) error { return why })
}

// track writes a thing in the journal, and has it removed when the check ends.
func (run *checkRun) track(t *tracked) error {
	if run.tracked == nil { // so this comes after all of the removals
		run.t.Defer(nil, run.account)
	}
	run.tracked = append(run.tracked, t)
	run.t.Defer(nil, func(ctx context.Context) error {
		run.removeTracked(ctx, t)
		return nil
	})
	return run.note(t)
}

func (run *checkRun) note(t *tracked) (err error) {
	if run.t.Env.Journal == nil {
		return nil
	}
	made := &journal.Made{Operation: t.by.Name, Kind: t.kind.Form, Keys: map[string]any{}, Markers: t.markers}
	for kind, id := range t.keys {
		made.Keys[kind.Form] = id
	}
	t.number, err = run.t.Note(journal.Entry{Number: t.number, What: t.String(), As: t.as, Made: made})
	return err
}

// found gives an expected thing the path at which it was proved to be. Copies of one request may make several.
func (run *checkRun) found(expected *tracked, at keys) {
	known := run.trackedAt(expected.kind, at)
	placed := expected.keys[expected.kind] != nil
	switch {
	case known != nil && !placed:
		run.forget(expected)
	case known != nil:
	case !placed && !expected.gone && slices.Contains(run.tracked, expected):
		run.place(expected, at)
	default:
		another := &tracked{kind: expected.kind, by: expected.by, as: expected.as, keys: at, markers: expected.markers, accepted: true}
		_ = run.track(another) // the thing is made already, so a journal that cannot be written stops nothing
	}
}

func (run *checkRun) place(t *tracked, at keys) {
	t.keys, t.accepted = at, true
	_ = run.note(t) // as in found
}

// trackedAt is the thing at a path, if it is tracked and not known to be gone.
func (run *checkRun) trackedAt(kind *resource.Kind, at keys) *tracked {
	for _, t := range slices.Backward(run.tracked) {
		sameParent := at[kind.Parent] == nil || t.keys[kind.Parent] == nil || sameID(t.keys[kind.Parent], at[kind.Parent])
		if t.kind == kind && !t.gone && sameID(t.keys[kind], at[kind]) && sameParent {
			return t
		}
	}
	return nil
}

// forget strikes a thing that is gone, or was never made. It takes nil.
func (run *checkRun) forget(t *tracked) {
	if t != nil {
		t.gone = true
		run.t.Env.Journal.Removed(t.number)
	}
}

// removeTracked deletes a thing. One that no reply described is first looked for by its text.
func (run *checkRun) removeTracked(ctx context.Context, t *tracked) {
	if !t.gone && t.keys[t.kind] == nil {
		run.search(ctx, t)
	}
	switch {
	case t.gone || t.keys[t.kind] == nil:
	case run.callable(t.kind.Remove):
		if t.trouble = run.writeOwn(ctx, t.kind.Remove, t); t.trouble == nil {
			run.forget(t)
		}
	case t.trouble == nil:
		t.trouble = errNoRemoval
		actions := run.actionsOf(t.kind)
		// What cannot be deleted, such as an order, can at least let go of what it holds.
		if at := slices.IndexFunc(actions, func(op *contract.Operation) bool { return strings.HasSuffix(op.Path, "cancel") }); at >= 0 {
			_ = run.writeOwn(ctx, actions[at], t) // it is listed as left, whatever comes of this
		}
	}
}

// search finds a thing in its list. If the whole list lacks one whose request was not accepted, it was never made.
func (run *checkRun) search(ctx context.Context, t *tracked) {
	t.trouble = errNotProved
	if len(t.markers) == 0 {
		return
	}
	list := run.rows(ctx, t.kind, t.as, t.keys, maxPages)
	at := slices.IndexFunc(list.rows, t.isIn)
	if at < 0 {
		if (list.whole || list.ended) && !t.accepted {
			run.forget(t)
		}
		return
	}
	proved := run.proveRow(ctx, t, list.rows[at])
	if proved != nil {
		t.trouble = nil
		run.found(t, proved.keys)
	}
}

// writeOwn calls an operation on a thing that is proved to be the check's own.
func (run *checkRun) writeOwn(ctx context.Context, op *contract.Operation, t *tracked) error {
	r, err := run.at(op, t.as, t.keys)
	if err != nil {
		return err
	}
	parameters := run.Graph.Parameters(op)
	run.ledger.Own(run.Address(op, parameters[len(parameters)-1], r.Values))
	return run.remove(ctx, r)
}

func (run *checkRun) remove(ctx context.Context, r check.Request) error {
	reply, _, err := run.send(ctx, lenient(r))
	if as := run.privileged(); err == nil && reply.Status == http.StatusForbidden && as != "" && as != r.As {
		r.As = as
		return run.remove(ctx, r)
	}
	if err == nil && !check.Deleted(reply.Status) {
		return fmt.Errorf("%s answered %s", r.Operation.Name, run.t.Got(reply))
	}
	return err
}

// account lists what is still there once all removals have been tried. What went with its parent is not.
func (run *checkRun) account(ctx context.Context) error {
	for _, t := range slices.Backward(run.tracked) {
		if !t.gone && t.keys[t.kind] != nil {
			run.removeTracked(ctx, t) // what held it may have gone since
		}
	}
	for _, t := range run.tracked {
		if t.gone || run.isAbsent(ctx, t) {
			run.forget(t)
			continue
		}
		run.Learnt.left.Add(1)
		run.Learnt.inventory.listed.set(inventoryKey(t.kind, t.keys[t.kind]), true)
		if errors.Is(t.trouble, errNoRemoval) || errors.Is(t.trouble, errNotProved) && t.accepted {
			run.t.Env.Journal.Removed(t.number) // no later clean-up could do better
		}
		run.t.Leave(fmt.Sprintf("%s: %v", t, t.trouble))
	}
	return nil
}

// isAbsent reports whether a thing that was not deleted is not there all the same.
func (run *checkRun) isAbsent(ctx context.Context, t *tracked) bool {
	if t.keys[t.kind] == nil {
		// With no text to look for, a request that was not accepted is taken to have made nothing.
		return run.goesWithParent(t.keys) || !t.accepted && len(t.markers) == 0
	}
	if read := run.look(ctx, t.kind.Read, t.as, t.keys); read.Status != 0 {
		hidden := denied(read) && (!t.accepted || run.goesWithParent(t.keys.with(t.kind, nil)))
		return read.Status == http.StatusNotFound || read.Status == http.StatusGone || hidden
	}
	if list := run.rows(ctx, t.kind, t.as, t.keys, maxPages); list.whole {
		return list.find(&thing{kind: t.kind, id: t.keys[t.kind]}) == nil
	}
	return run.goesWithParent(t.keys.with(t.kind, nil))
}

// goesWithParent reports whether a path lies under a thing that the check deletes.
func (run *checkRun) goesWithParent(at keys) bool {
	return slices.ContainsFunc(run.tracked, func(parent *tracked) bool {
		return sameID(parent.keys[parent.kind], at[parent.kind]) && run.callable(parent.kind.Remove) && (parent.gone || parent.trouble == nil)
	})
}
