package derived

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

// Remover returns what removes a thing that the journal of an earlier command lists.
func Remover(o Options) func(context.Context, *check.T, journal.Entry) error {
	plan := newPlanner(o)
	kinds := map[string]*resource.Kind{}
	for _, kind := range o.Graph.Kinds {
		kinds[kind.Form] = kind
	}
	return func(ctx context.Context, t *check.T, entry journal.Entry) error {
		op, found := o.Contract.Operation(entry.Made.Operation)
		lost := &tracked{kind: kinds[entry.Made.Kind], by: op, as: entry.As, keys: keys{}, markers: entry.Made.Markers}
		if !found || lost.kind == nil {
			return check.ErrOtherSuite
		}
		for form, id := range entry.Made.Keys {
			lost.keys[kinds[form]] = id
		}
		run := plan.start(t)
		run.tracked = []*tracked{lost}
		return run.recover(ctx, lost)
	}
}

func (run *checkRun) recover(ctx context.Context, lost *tracked) error {
	// Since the journal was written, a short id may have passed to somebody else's thing.
	if id := expression.Text(lost.keys[lost.kind]); id != "" && len(id) < tooLongToCollide && len(lost.markers) > 0 {
		read := run.look(ctx, lost.kind.Read, lost.as, lost.keys)
		if accepted(read) && len(read.Raw) > 0 && !guard.Marker.Match(read.Raw) {
			return fmt.Errorf("what is at its path has no text of conform's; %w", check.ErrByHand)
		}
	}
	run.removeTracked(ctx, lost)
	switch {
	case lost.gone || run.isAbsent(ctx, lost):
		return nil
	case !run.callable(lost.kind.Remove), lost.keys[lost.kind] == nil && !run.callable(lost.kind.List):
		return fmt.Errorf("the contract shows no way to find and delete it; %w", check.ErrByHand)
	}
	return lost.trouble
}

// inventory finds what writes made on the side, such as a copy or a default child: the rows that a list has gained,
// and that have text which this command sent.
type inventory struct {
	once    sync.Once
	before  map[*resource.Kind]map[string]bool
	markers memo[string, bool]
	listed  memo[string, bool] // as left, by the check that made it
}

func inventoryKey(kind *resource.Kind, id any) string { return kind.Form + " " + expression.Text(id) }

// takeInventory notes a write's markers and, before the first, what the lists have. A load test would outgrow it.
func (run *checkRun) takeInventory(ctx context.Context, r check.Request) {
	stock := &run.Learnt.inventory
	if run.t.Stage() != nil || run.t.Env.Persistent || !run.Writes {
		return
	}
	stock.once.Do(func() {
		stock.before = map[*resource.Kind]map[string]bool{}
		run.t.Log.Aside(func() {
			for _, kind := range run.Graph.Kinds {
				if list := run.topList(ctx, kind); list.whole {
					stock.before[kind] = map[string]bool{}
					for _, listed := range list.rows {
						stock.before[kind][identityOf(listed, kind)] = true
					}
				}
			}
		})
	})
	for _, marker := range guard.Marker.FindAllString(expression.Text([]any{r.Values.Body, r.Values.Path}), -1) {
		stock.markers.set(strings.ToLower(marker), true)
	}
}

// identityOf is the same for a row before and after a read has shown which member its path takes.
func identityOf(listed row, kind *resource.Kind) string {
	if listed["id"] != nil {
		return expression.Text(listed["id"])
	}
	return expression.Text(idOf(listed, kind))
}

// topList reads the list of a kind that can be made, if its path needs no other thing.
func (run *checkRun) topList(ctx context.Context, kind *resource.Kind) listing {
	if kind.List == nil || hasPathParameter(kind.List) || run.makerOf(kind) == nil {
		return listing{}
	}
	return run.rows(ctx, kind, "", nil, maxPages)
}

// Sweep is the last step of a command that has written. It removes what its writes made on the side, and lists what stays.
func Sweep(o Options) *check.Check {
	stock := &o.Learnt.inventory
	if stock.before == nil {
		return &check.Check{Skip: "nothing was written"}
	}
	plan := newPlanner(o)
	return &check.Check{Needs: check.Needs{Optional: plan.identities()}, Run: plan.run(func(ctx context.Context, run *checkRun) error {
		for _, kind := range slices.Backward(run.Graph.Kinds) {
			for _, stray := range run.strays(ctx, kind) {
				if proved := run.proveRow(ctx, stray.tracked, stray.shown); proved != nil && run.callable(kind.Remove) {
					stray.keys = proved.keys
					_ = run.writeOwn(ctx, kind.Remove, stray.tracked) // the list says whether it worked
				}
			}
		}
		for _, kind := range run.Graph.Kinds {
			var left []stray
			_ = check.Await(ctx, run.t.Env.Settle()/5, func() (bool, error) { // a list may be a moment behind
				left = run.strays(ctx, kind)
				return len(left) == 0, nil
			})
			for _, stray := range left {
				run.t.Leave(fmt.Sprintf("%s, one of %s: it has this run's text, and is still listed", expression.Text(idOf(stray.shown, kind)), kind.Name))
			}
		}
		return nil
	})}
}

// stray is a row that no check answers for.
type stray struct {
	*tracked
	shown row
}

func (run *checkRun) strays(ctx context.Context, kind *resource.Kind) (found []stray) {
	stock := &run.Learnt.inventory
	if stock.before[kind] == nil {
		return nil
	}
	for _, shown := range run.topList(ctx, kind).rows {
		if listed, _ := stock.listed.get(inventoryKey(kind, idOf(shown, kind))); listed || stock.before[kind][identityOf(shown, kind)] {
			continue
		}
		markers := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(shown)) {
			marker := strings.ToLower(guard.Marker.FindString(expression.Text(shown[name])))
			writable := resource.Property(run.Graph.Input(run.makerOf(kind)).Schema, name) != nil
			if sent, _ := stock.markers.get(marker); sent && writable {
				markers[name] = marker
			}
		}
		if len(markers) > 0 {
			found = append(found, stray{&tracked{kind: kind, by: run.makerOf(kind), markers: markers}, shown})
		}
	}
	return found
}
