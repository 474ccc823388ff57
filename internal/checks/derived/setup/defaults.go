package setup

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

// DefaultChild gives a thing that the service made along with a new parent, such as a pool's first queue, or nil. It is the
// run's own only if a second parent has another, and does not show this one, since a service may show one shared row under every parent.
func (run *Run) DefaultChild(ctx context.Context, kind *resource.Kind) (*Instance, error) {
	// Without its first member or role, a parent might be out of its maker's reach.
	if kind.Lender != nil || run.MakerOf(kind) == nil || !run.UnderOwnParent(kind.Remove) || guess.GrantsAccess(kind.Collection()) {
		return nil, nil
	}
	child, err := run.childOfNewParent(ctx, kind)
	if child == nil {
		return nil, err
	}
	other, err := run.childOfNewParent(ctx, kind)
	if other == nil {
		return nil, err
	}
	shows := func(at keys) bool {
		shown, _ := RowIn(run.look(ctx, kind.Read, child.As, at).Body, kind)
		return SameID(shown["id"], child.Row["id"])
	}
	if !shows(child.keys()) || shows(other.keys().with(kind, child.ID)) {
		return nil, nil
	}
	child.Own = true
	return child, nil
}

// childOfNewParent gives the first row under a new parent, if its own path shows it with an id, and with that of the parent.
func (run *Run) childOfNewParent(ctx context.Context, kind *resource.Kind) (*Instance, error) {
	parent, _, err := run.Create(ctx, kind.Parent, NewFixtures(""), nil)
	if parent == nil {
		return nil, err
	}
	child, err := run.Existing(ctx, kind, parent.Fixtures)
	if child == nil {
		return nil, err
	}
	child.Row, _ = RowIn(run.look(ctx, kind.Read, child.As, child.keys()).Body, kind)
	id := expression.Text(parent.ID)
	unmistakable := run.Ledger.IsMadeUp(parent.ID) || len(id) >= tooLongToCollide
	namesParent := hasSameID(slices.Collect(maps.Values(child.Row)), parent.ID)
	hasOwnID := child.Row["id"] != nil && !strings.Contains(expression.Text(child.Row["id"]), id) // and not only its path
	if !unmistakable || !namesParent || !hasOwnID {
		return nil, nil
	}
	return child, nil
}
