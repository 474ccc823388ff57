package setup

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

// writers is how many checks that may write run at once.
const writers = 4

// TurnOf has checks take turns with a list that they share. One whose things lie under a parent of its own shares none.
func (plan *Planner) TurnOf(id string, op *contract.Operation) string {
	shared := cmp.Or(plan.Graph.Listed(op), plan.Graph.Subject(op)).Form
	if plan.UnderOwnParent(op) {
		shared = id
	}
	return fmt.Sprint("writer ", crc32.ChecksumIEEE([]byte(shared))%writers)
}

// ShareParent lets the check use a parent that the others of its turn use too, where the operation leaves that as it was:
// it reads, or it writes to a child that is deleted again. A parent such as a repository can take seconds to make.
func (run *Run) ShareParent(id string, op *contract.Operation) {
	kind := cmp.Or(run.Graph.Listed(op), run.Graph.Subject(op))
	for made := kind; made != nil; made = made.Parent {
		if run.MakerOf(made) != nil && !run.Callable(made.Remove) { // it would go only with its parent
			return
		}
	}
	if slices.ContainsFunc(run.Graph.References(op), func(to resource.Reference) bool { return isAbove(to.Kind, kind) }) && !op.Safe() {
		return // after a refusal, what a request refers to is taken through its actions
	}
	isChild := kind.Parent != nil && kind.Parent.PartOf != kind && kind.Lender == nil && run.MakerOf(kind) != nil
	if !Streams(op) && (op.Safe() || isChild) {
		run.turn = run.TurnOf(id, op)
	}
}

func isAbove(above, kind *resource.Kind) bool {
	return kind.Parent != nil && (kind.Parent == above || isAbove(above, kind.Parent))
}

// reuse gives the parent that the checks of the run's turn share, or nil.
func (run *Run) reuse(ctx context.Context, kind *resource.Kind, fixtures Fixtures) *Instance {
	isTop := kind.Parent == nil || kind.Parent.PartOf == kind
	if run.turn == "" || !isTop || len(kind.Children) == 0 || !run.Callable(kind.Remove) || len(fixtures.Instances) > 0 || fixtures.As != "" {
		return nil
	}
	made, _ := run.T.Shared(ctx, run.turn+" "+kind.Form, true, func(t *check.T) (any, error) {
		return run.Start(t).obtain(ctx, kind, NewFixtures("")) // after an error, the check makes its own and meets it again
	})
	inst, _ := made.(*Instance)
	if inst == nil || !Accepted(run.look(ctx, kind.Read, inst.As, inst.keys())) { // it may have expired
		return nil
	}
	run.shared = inst
	for kind, above := range inst.Fixtures.Instances {
		fixtures.Instances[kind] = new(*above)
	}
	return fixtures.Instances[kind]
}

func (inst *Instance) keys() keys {
	at := keys{}
	for kind, named := range inst.Fixtures.Instances {
		at[kind] = named.ID
	}
	return at
}

// isShared reports whether a thing is the parent that other checks use too.
func (run *Run) isShared(kind *resource.Kind, id any) bool {
	return run.shared != nil && run.shared.Kind == kind && SameID(run.shared.ID, id)
}
