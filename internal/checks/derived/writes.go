package derived

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

var (
	errNoRemoval = errors.New("the contract shows no way to delete it")
	errNotOurs   = errors.New("not deleted, since nothing shows that it is new: no 201, and no list that gained it")
)

// subject is the kind of thing that the operation makes or changes.
func (m *planner) subject(op *contract.Operation) resource {
	if parameters := m.routes.parameters(op); m.routes.inCollection[op].create == nil && len(parameters) > 0 {
		return m.routes.resource(op, parameters[len(parameters)-1])
	}
	return m.routes.inCollection[op]
}

// secure keeps the ids of real things out of a write's query, headers and body. It may be called again.
func (v *checkRun) secure(r check.Request) error {
	op, things := r.Operation, v.subject(r.Operation)
	body, _ := r.Values.Body.(map[string]any)
	pinned, _ := v.pinnedBody(op).(map[string]any)
	key := ""
	if things.id != nil && op.Body.Preferred() != nil {
		key = idKey(body, things.id)
	}
	if key == "" || pinned[key] != nil || op.Safe() {
		return v.replaceIDs(r)
	}
	schema := op.Body.Preferred().Schema
	switch ids := v.idsOf(r); {
	case things.create != op && strings.HasSuffix(strings.TrimSuffix(op.Path, "/"), "}"):
		// The body repeats the id in the path. It is put back last, so as not to be replaced.
		delete(body, key)
		defer func() { body[key] = ids[len(ids)-1] }()
	case things.create != op, v.origins.madeUp[expression.Text(body[key])]:
	case requires(schema, key):
		own := &contract.Parameter{Name: key, Schema: cmp.Or(propertySchema(schema, key), things.id.Schema)}
		id, err := v.makeUpID(op, own, body[key])
		if err != nil {
			return err
		}
		body[key] = id
	default:
		delete(body, key)
	}
	return v.replaceIDs(r)
}

// send makes a call, unless it is a write that could reach a real thing. What the call created is removed when the
// check ends.
func (v *checkRun) send(ctx context.Context, r check.Request) (*client.Reply, *creation, error) {
	op, ids := r.Operation, v.idsOf(r)
	if !v.restricted(op) {
		reply, err := v.t.Send(ctx, r)
		return reply, nil, err
	}
	if err := cmp.Or(v.checkPath(r), v.secure(r)); err != nil {
		return nil, nil, err
	}
	things := v.subject(op)
	listing := fmt.Sprint(op.Name, ids)
	if _, looked := v.before[listing]; things.create == op && !looked {
		listed, err := v.listed(ctx, things, ids)
		if err != nil {
			return nil, nil, err
		}
		v.before[listing] = listed
	}
	others := v.linkedLists(ctx, r)
	reply, err := v.t.Send(ctx, r)
	if reply == nil || reply.Status/100 != 2 {
		return reply, nil, err
	}
	var made *creation
	switch {
	case op == things.remove:
		delete(v.undeleted, fmt.Sprint(op.Name, ids))
	case op == things.put && v.origins.madeUp[expression.Text(ids[len(ids)-1])]:
		made = &creation{by: op, id: ids[len(ids)-1]}
		v.removeLater(op, things, ids)
	case op == things.put:
	case op == things.create:
		made = v.recordCreation(ctx, r, reply, v.before[listing], others)
	case reply.Status == http.StatusCreated:
		made = v.looseCreation(ctx, r, reply, others)
		if !v.removeLinked(r, reply, made) {
			v.leave("what "+op.Name+" made", errNoRemoval)
		}
	}
	return reply, made, err
}

// leave lists a thing as left behind.
func (v *checkRun) leave(what string, why error) {
	v.t.Defer(func() string { return what }, func(context.Context) error { return why })
}

// removeLater deletes a thing when the check ends. One that cannot be deleted serves the later checks too.
func (v *checkRun) removeLater(maker *contract.Operation, things resource, ids []any) {
	parents, id := ids[:len(ids)-1], ids[len(ids)-1]
	what := fmt.Sprintf("%s made by %s", expression.Text(id), maker.Name)
	if !v.callable(things.remove) {
		if _, known := v.kept.LoadOrStore(fmt.Sprint("left", things.form, ids), true); !known {
			v.leave(what, errNoRemoval)
		}
		v.kept.Store(fmt.Sprint(maker.Name, parents), id)
		return
	}
	key := fmt.Sprint(things.remove.Name, ids)
	if v.undeleted[key] {
		return
	}
	v.undeleted[key] = true
	v.origins.created[v.thingKey(things.remove, v.subject(things.remove).id, ids)] = true
	v.t.Defer(func() string { return what }, func(ctx context.Context) error {
		r, err := v.at(things.remove, ids)
		if err != nil || !v.undeleted[key] {
			return err
		}
		return v.remove(ctx, r)
	})
}

func (v *checkRun) remove(ctx context.Context, r check.Request) error {
	reply, _, err := v.send(ctx, lenient(r))
	if err == nil && reply.Status/100 != 2 && !slices.Contains([]int{http.StatusNotFound, http.StatusGone}, reply.Status) {
		return fmt.Errorf("%s answered %s", r.Operation.Name, v.t.Got(reply))
	}
	return err
}
