package setup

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
	plan := NewPlanner(o)
	kinds := map[string]*resource.Kind{}
	for _, kind := range o.Graph.Kinds {
		kinds[kind.Form] = kind
	}
	return func(ctx context.Context, t *check.T, entry journal.Entry) error {
		op, found := o.Contract.Operation(entry.Made.Operation)
		lost := &Tracked{Kind: kinds[entry.Made.Kind], By: op, As: entry.As, Keys: keys{}, Markers: entry.Made.Markers}
		if !found || lost.Kind == nil {
			return check.ErrOtherSuite
		}
		for form, id := range entry.Made.Keys {
			lost.Keys[kinds[form]] = id
		}
		run := plan.Start(t)
		run.tracked = []*Tracked{lost}
		return run.recover(ctx, lost)
	}
}

func (run *Run) recover(ctx context.Context, lost *Tracked) error {
	// Since the journal was written, a short id may have passed to somebody else's thing.
	if id := expression.Text(lost.Keys[lost.Kind]); id != "" && len(id) < tooLongToCollide && len(lost.Markers) > 0 {
		read := run.look(ctx, lost.Kind.Read, lost.As, lost.Keys)
		if Accepted(read) && len(read.Raw) > 0 && !guard.Marker.Match(read.Raw) {
			return fmt.Errorf("what is at its path has no text of conform's; %w", check.ErrByHand)
		}
	}
	run.removeTracked(ctx, lost)
	switch {
	case lost.gone || run.isAbsent(ctx, lost):
		return nil
	case !run.Callable(lost.Kind.Remove), lost.Keys[lost.Kind] == nil && !run.Callable(lost.Kind.List):
		return fmt.Errorf("the contract shows no way to find and delete it; %w", check.ErrByHand)
	}
	return lost.trouble
}

// inventory finds what writes made on the side, such as a copy or a default child: the rows that a list has gained,
// and that have text which this command sent.
type inventory struct {
	once    sync.Once
	before  map[*resource.Kind]map[string]bool
	markers Memo[string, bool]
	listed  Memo[string, bool] // as left, by the check that made it
}

func inventoryKey(kind *resource.Kind, id any) string { return kind.Form + " " + expression.Text(id) }

// takeInventory notes a write's markers and, before the first, what the lists have. A load test would outgrow it.
func (run *Run) takeInventory(ctx context.Context, r check.Request) {
	stock := &run.Learnt.inventory
	if run.T.Stage() != nil || run.T.Env.Persistent || !run.Writes {
		return
	}
	stock.once.Do(func() {
		stock.before = map[*resource.Kind]map[string]bool{}
		run.T.Log.Aside(func() {
			for _, kind := range run.Graph.Kinds {
				if list := run.topList(ctx, kind); list.Whole {
					stock.before[kind] = map[string]bool{}
					for _, listed := range list.Rows {
						stock.before[kind][identityOf(listed, kind)] = true
					}
				}
			}
		})
	})
	for _, marker := range guard.Marker.FindAllString(expression.Text([]any{r.Values.Body, r.Values.Path}), -1) {
		stock.markers.Set(strings.ToLower(marker), true)
	}
}

// identityOf is the same for a row before and after a read has shown which member its path takes.
func identityOf(listed Row, kind *resource.Kind) string {
	if listed["id"] != nil {
		return expression.Text(listed["id"])
	}
	return expression.Text(IDOf(listed, kind))
}

// topList reads the list of a kind that can be made, if its path needs no other thing.
func (run *Run) topList(ctx context.Context, kind *resource.Kind) Listing {
	if kind.List == nil || HasPathParameter(kind.List) || run.MakerOf(kind) == nil {
		return Listing{}
	}
	return run.rows(ctx, kind, "", nil, MaxPages)
}

// Sweep is the last step of a command that has written. It removes what its writes made on the side, and lists what stays.
func Sweep(o Options) *check.Check {
	stock := &o.Learnt.inventory
	if stock.before == nil {
		return &check.Check{Skip: "nothing was written"}
	}
	plan := NewPlanner(o)
	return &check.Check{Needs: check.Needs{Optional: plan.Identities()}, Run: func(ctx context.Context, t *check.T) error {
		run := plan.Start(t)
		for _, kind := range slices.Backward(run.Graph.Kinds) {
			marked, _ := run.strays(ctx, kind)
			for _, stray := range marked {
				if proved := run.ProveRow(ctx, stray.Tracked, stray.shown); proved != nil && run.Callable(kind.Remove) {
					stray.Keys = proved.Keys
					_ = run.writeOwn(ctx, kind.Remove, stray.Tracked) // the list says whether it worked
				}
			}
		}
		for _, kind := range run.Graph.Kinds {
			var left []stray
			var unmarked []Row
			_ = check.Await(ctx, run.T.Env.Settle()/5, func() (bool, error) { // a list may be a moment behind
				left, unmarked = run.strays(ctx, kind)
				return len(left)+len(unmarked) == 0, nil
			})
			for _, stray := range left {
				run.T.Leave(fmt.Sprintf("%s, one of %s: it has this run's text, and is still listed", expression.Text(IDOf(stray.shown, kind)), kind.Name))
			}
			run.leaveUnmarked(kind, unmarked)
		}
		return nil
	}}
}

// maxUnmarked is how many new rows of unknown origin are named. More are most likely the work of others.
const maxUnmarked = 25

// leaveUnmarked lists new rows that nothing shows to be this command's, such as the copy of a thing that had no text.
func (run *Run) leaveUnmarked(kind *resource.Kind, rows []Row) {
	const doubt = "new since this command began, but with none of its text, so it may be somebody else's"
	if len(rows) > maxUnmarked {
		run.T.Leave(fmt.Sprintf("perhaps some of %d %s: each is %s", len(rows), kind.Name, doubt))
		return
	}
	for _, shown := range rows {
		run.T.Leave(fmt.Sprintf("perhaps %s, one of %s: it is %s", expression.Text(IDOf(shown, kind)), kind.Name, doubt))
	}
}

// stray is a row that no check answers for.
type stray struct {
	*Tracked
	shown Row
}

// strays gives the new rows that have this command's text, and those that do not.
func (run *Run) strays(ctx context.Context, kind *resource.Kind) (found []stray, unmarked []Row) {
	stock := &run.Learnt.inventory
	if stock.before[kind] == nil {
		return nil, nil
	}
	for _, shown := range run.topList(ctx, kind).Rows {
		if listed, _ := stock.listed.Get(inventoryKey(kind, IDOf(shown, kind))); listed || stock.before[kind][identityOf(shown, kind)] {
			continue
		}
		markers := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(shown)) {
			marker := strings.ToLower(guard.Marker.FindString(expression.Text(shown[name])))
			writable := resource.Property(run.Graph.Input(run.MakerOf(kind)).Schema, name) != nil
			if sent, _ := stock.markers.Get(marker); sent && writable {
				markers[name] = marker
			}
		}
		if len(markers) > 0 {
			found = append(found, stray{&Tracked{Kind: kind, By: run.MakerOf(kind), Markers: markers}, shown})
		} else if IDOf(shown, kind) != nil {
			unmarked = append(unmarked, shown)
		}
	}
	return found, unmarked
}
