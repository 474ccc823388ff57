package derived

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

var (
	errNoRemoval = errors.New("the contract shows no way to delete it")
	errNotOurs   = errors.New("not deleted, since nothing shows that it is new: no 201, and no list that gained it")
)

// subject is the kind of thing that the operation makes or changes.
func (plan *planner) subject(op *contract.Operation) resource {
	if parameters := plan.routes.parameters(op); plan.routes.inCollection[op].create == nil && len(parameters) > 0 {
		return plan.routes.resource(op, parameters[len(parameters)-1])
	}
	return plan.routes.inCollection[op]
}

// secure keeps the ids of real things out of a write's query, headers and body. It may be called again.
func (run *checkRun) secure(r check.Request) error {
	op, things := r.Operation, run.subject(r.Operation)
	body, _ := r.Values.Body.(map[string]any)
	pinned, _ := run.pinnedBody(op).(map[string]any)
	key := ""
	if things.id != nil && op.Body.Preferred() != nil {
		key = idKey(body, things.id)
	}
	if key == "" || pinned[key] != nil || op.Safe() {
		return run.replaceIDs(r)
	}
	schema := op.Body.Preferred().Schema
	switch ids := run.idsOf(r); {
	case things.create != op && strings.HasSuffix(strings.TrimSuffix(op.Path, "/"), "}"):
		// The body repeats the id in the path. It is put back last, so as not to be replaced.
		delete(body, key)
		defer func() { body[key] = ids[len(ids)-1] }()
	case things.create != op, run.origins.madeUp[expression.Text(body[key])]:
	case requires(schema, key):
		own := &contract.Parameter{Name: key, Schema: cmp.Or(propertySchema(schema, key), things.id.Schema)}
		id, err := run.makeUpID(op, own, body[key])
		if err != nil {
			return err
		}
		body[key] = id
	default:
		delete(body, key)
	}
	return run.replaceIDs(r)
}

// send makes a call, unless it is a write that could reach a real thing. What the call created is removed when the
// check ends.
func (run *checkRun) send(ctx context.Context, r check.Request) (*exchange.Reply, *creation, error) {
	op, ids := r.Operation, run.idsOf(r)
	if !run.restricted(op) {
		reply, err := run.t.Send(ctx, r)
		return reply, nil, err
	}
	if err := cmp.Or(run.checkPath(r), run.secure(r)); err != nil {
		return nil, nil, err
	}
	things := run.subject(op)
	listing := fmt.Sprint(op.Name, ids)
	if _, looked := run.before[listing]; things.create == op && !looked {
		listed, err := run.listed(ctx, things, ids)
		if err != nil {
			return nil, nil, err
		}
		run.before[listing] = listed
	}
	others := run.linkedLists(ctx, r)
	reply, err := run.t.Send(ctx, r)
	if reply == nil || reply.Status/100 != 2 {
		return reply, nil, err
	}
	var made *creation
	switch {
	case op == things.remove:
		if key := fmt.Sprint(op.Name, ids); run.undeleted[key] != nil {
			run.undeleted[key]()
			delete(run.undeleted, key)
		}
	case op == things.put && run.origins.madeUp[expression.Text(ids[len(ids)-1])]:
		made = &creation{by: op, id: ids[len(ids)-1]}
		run.removeLater(op, things, ids)
	case op == things.put:
	case op == things.create:
		made = run.recordCreation(ctx, r, reply, run.before[listing], others)
	case reply.Status == http.StatusCreated:
		made = run.looseCreation(ctx, r, reply, others)
		if !run.removeLinked(r, reply, made) {
			run.leave("what "+op.Name+" made", errNoRemoval)
		}
	}
	return reply, made, err
}

// leave lists a thing as left behind.
func (run *checkRun) leave(what string, why error) {
	run.t.Defer(func() string { return what }, func(context.Context) error { return why })
}

// removeLater deletes a thing when the check ends. One that cannot be deleted serves the later checks too.
func (run *checkRun) removeLater(maker *contract.Operation, things resource, ids []any) {
	parents, id := ids[:len(ids)-1], ids[len(ids)-1]
	what := fmt.Sprintf("%s made by %s", expression.Text(id), maker.Name)
	if !run.callable(things.remove) {
		if _, known := run.kept.LoadOrStore(fmt.Sprint("left", things.form, ids), true); !known {
			run.leave(what, errNoRemoval)
		}
		run.kept.Store(fmt.Sprint(maker.Name, parents), id)
		return
	}
	key := fmt.Sprint(things.remove.Name, ids)
	if run.undeleted[key] != nil {
		return
	}
	run.origins.created[run.thingKey(things.remove, run.subject(things.remove).id, ids)] = true
	r, err := run.at(things.remove, ids)
	if err != nil {
		run.leave(what, err)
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

func (run *checkRun) remove(ctx context.Context, r check.Request) error {
	reply, _, err := run.send(ctx, lenient(r))
	if err == nil && !check.Deleted(reply.Status) {
		return fmt.Errorf("%s answered %s", r.Operation.Name, run.t.Got(reply))
	}
	return err
}
