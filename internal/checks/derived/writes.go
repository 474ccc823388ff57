package derived

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
)

var errNoRemoval = errors.New("the contract shows no way to delete it")

// subject is the kind of thing that the operation makes or changes.
func (m *maker) subject(op *contract.Operation) resource {
	if parameters := m.routes.parameters(op); m.routes.inCollection[op].create == nil && len(parameters) > 0 {
		return m.routes.resource(op, parameters[len(parameters)-1])
	}
	return m.routes.inCollection[op]
}

// nameInBody keeps an example's id out of a write, where it could overwrite a real thing.
func (v *visit) nameInBody(r check.Request) {
	body, _ := r.Values.Body.(map[string]any)
	things := v.subject(r.Operation)
	if things.id == nil {
		return
	}
	key := idKey(body, things.id)
	pinned, _ := v.pinnedBody(r.Operation).(map[string]any)
	schemas := r.Operation.Body.Preferred()
	switch {
	case key == "" || pinned[key] != nil:
	case things.create != r.Operation && strings.HasSuffix(strings.TrimSuffix(r.Operation.Path, "/"), "}"):
		body[key] = v.idsOf(r)[len(v.idsOf(r))-1]
	case things.create != r.Operation:
	case slices.ContainsFunc(schemas.Schema.All(), func(s *contract.Schema) bool { return slices.Contains(s.Required, key) }):
		own := contract.Parameter{Name: key, In: "path", Schema: things.id.Schema}
		if declared := contract.Properties(schemas.Schema.All(), key); len(declared) > 0 {
			own.Schema = declared[0]
		}
		body[key] = v.data.UnknownID(&own, identity.Unique())
	default:
		delete(body, key)
	}
}

// send makes a call. If that made a new thing, it returns the thing's id, and removes it when the check ends.
func (v *visit) send(ctx context.Context, r check.Request) (*client.Reply, any, error) {
	op, ids := r.Operation, v.idsOf(r)
	things := v.subject(op)
	creates := !v.Known[op.Name] && things.create == op
	if _, looked := v.before[op]; creates && !looked {
		listed, err := v.listed(ctx, things, ids)
		if err != nil {
			return nil, nil, err
		}
		v.before[op] = nil
		for _, id := range listed {
			v.before[op] = append(v.before[op], expression.Text(id))
		}
	}
	reply, err := v.t.Send(ctx, r)
	if reply == nil || reply.Status/100 != 2 || v.Known[op.Name] || op.Safe() {
		return reply, nil, err
	}
	var id any
	switch {
	case op == things.remove:
		delete(v.standing, fmt.Sprint(op.Name, ids))
	case op == things.put && !v.pinned(op, things.id):
		id = ids[len(ids)-1]
		v.removeLater(op, things, ids)
	case creates:
		if id = createdID(reply, r, things.id); id != nil && slices.Contains(v.before[op], expression.Text(id)) {
			return reply, nil, err // it gave back one that was there
		}
		v.removeLater(op, things, append(ids, id))
	case reply.Status == http.StatusCreated:
		v.removeLinked(r, reply)
	}
	return reply, id, err
}

func createdID(reply *client.Reply, r check.Request, p *contract.Parameter) any {
	if _, isObject := reply.Body.(map[string]any); isObject && idIn(reply.Body, p) != nil {
		return idIn(reply.Body, p)
	}
	if location, err := url.Parse(reply.Header.Get("Location")); err == nil && strings.Trim(location.Path, "/") != "" {
		return path.Base(location.Path)
	}
	if sent, isObject := r.Values.Body.(map[string]any); isObject {
		return idIn(sent, p)
	}
	return nil
}

// removeLater deletes a thing when the check ends. One that cannot be deleted serves the later checks too.
func (v *visit) removeLater(maker *contract.Operation, things resource, ids []any) {
	parents, id := ids[:len(ids)-1], ids[len(ids)-1]
	what := func() string { return strings.TrimSpace(fmt.Sprintf("%s made by %s", expression.Text(id), maker.Name)) }
	if id == nil || !v.callable(things.remove) {
		if _, known := v.kept.LoadOrStore(fmt.Sprint("left", things.id.Name, ids), true); id == nil || !known {
			v.t.Defer(what, func(context.Context) error { return errNoRemoval })
		}
		if id != nil {
			v.kept.Store(fmt.Sprint(maker.Name, parents), id)
		}
		return
	}
	key := fmt.Sprint(things.remove.Name, ids)
	if v.standing[key] {
		return
	}
	v.standing[key] = true
	v.t.Defer(what, func(ctx context.Context) error {
		r, err := v.at(things.remove, ids)
		if err != nil || !v.standing[key] {
			return err
		}
		return v.remove(ctx, r)
	})
}

func (v *visit) remove(ctx context.Context, r check.Request) error {
	reply, err := v.t.Send(ctx, lenient(r))
	if err == nil && reply.Status/100 != 2 && reply.Status != http.StatusNotFound {
		return fmt.Errorf("%s answered %s", r.Operation.Name, v.t.Got(reply))
	}
	return err
}
