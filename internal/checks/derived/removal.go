package derived

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

var (
	errNoRemoval = errors.New("the contract shows no way to delete it")
	errNotOurs   = errors.New("not deleted, since nothing shows that it is new: no 201, and no list that gained it")
)

// leave lists a thing as left behind.
func (run *checkRun) leave(what string, why error) {
	run.t.Defer(func() string { return what }, func(context.Context) error { return why })
}

// removeLater deletes what a request made, when the check ends. ids are those of the request's path, and the thing's.
func (run *checkRun) removeLater(made check.Request, kind *resource.Kind, ids []any) {
	what := fmt.Sprintf("%s made by %s", expression.Text(ids[len(ids)-1]), made.Operation.Name)
	if !run.callable(kind.Remove) {
		if key := fmt.Sprint(kind.Form, ids); !run.goesWithParent(made) && !run.left[key] {
			run.left[key] = true
			run.learnt.left.Add(1)
			run.leave(what, errNoRemoval)
			run.cancelLater(made, kind, ids)
		}
		return
	}
	r, err := run.atOwn(kind.Remove, made.As, ids)
	if err != nil {
		run.leave(what, err)
		return
	}
	key := fmt.Sprint(kind.Remove.Name, r.As, run.idsOf(r))
	if run.undeleted[key] != nil {
		return
	}
	// The thing is made already, so a journal that cannot be written stops nothing.
	run.undeleted[key], _ = run.t.DeferRemoval(check.Deletion(what, r), func(ctx context.Context) error {
		if run.undeleted[key] == nil {
			return nil
		}
		return run.remove(ctx, r)
	})
}

// atOwn is a request for a thing that was just made. Its path may have fewer parents than the one that made it.
func (run *checkRun) atOwn(op *contract.Operation, as string, ids []any) (check.Request, error) {
	parameters := run.Graph.Parameters(op)
	if len(parameters) > len(ids) {
		return check.Request{}, errNoRemoval
	}
	ids = ids[len(ids)-len(parameters):]
	run.origins.created[run.thingKey(op, parameters[len(parameters)-1], ids)] = true
	return run.at(op, as, ids)
}

// goesWithParent reports whether what a request made lies under a thing that the check will delete.
func (run *checkRun) goesWithParent(r check.Request) bool {
	ids := run.idsOf(r)
	for i, p := range run.Graph.Parameters(r.Operation) {
		if run.origins.created[run.thingKey(r.Operation, p, ids[:i+1])] && run.callable(run.Graph.Named(r.Operation, p).Remove) {
			return true
		}
	}
	return false
}

// cancelLater has a thing that cannot be deleted, such as an order, at least let go of what it holds.
func (run *checkRun) cancelLater(made check.Request, kind *resource.Kind, ids []any) {
	actions := run.actionsOf(kind)
	at := slices.IndexFunc(actions, func(op *contract.Operation) bool { return strings.HasSuffix(op.Path, "cancel") })
	if at < 0 {
		return
	}
	run.t.Defer(nil, func(ctx context.Context) error {
		if r, err := run.atOwn(actions[at], made.As, ids); err == nil {
			_, _, _ = run.send(ctx, lenient(r)) // it is listed as left, whatever comes of this
		}
		return nil
	})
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
