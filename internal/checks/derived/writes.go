package derived

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// secure keeps the ids of real things out of a write's query, headers and body. It may be called again.
func (run *checkRun) secure(r check.Request) error {
	op, kind := r.Operation, run.Graph.Subject(r.Operation)
	in := run.Graph.Input(op)
	body, key := run.fieldsOf(r), ""
	if kind.ID != nil && op.Body.Preferred() != nil {
		key = idKey(body, kind)
	}
	if key == "" || run.pinnedField(op, key) || op.Safe() {
		return run.replaceIDs(r)
	}
	schema := in.Schema
	switch ids := run.idsOf(r); {
	case kind.Create != op && strings.HasSuffix(strings.TrimSuffix(op.Path, "/"), "}"):
		// The body repeats the id in the path. It is put back last, so as not to be replaced.
		delete(body, key)
		defer func() { body[key] = ids[len(ids)-1] }()
	case kind.Create != op, run.origins.isMadeUp(body[key]), run.origins.referred[referredID{op, key, expression.Text(body[key])}]:
	case requires(schema, key):
		own := &contract.Parameter{Name: key, Schema: cmp.Or(resource.Property(schema, key), kind.ID.Schema)}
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
	r, record, err := run.prepare(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	reply, err := run.t.Send(ctx, r)
	return reply, record(reply), err
}

// prepare does all that comes before a request is sent. record is to be told of each reply to it.
func (run *checkRun) prepare(ctx context.Context, r check.Request) (_ check.Request, record func(*exchange.Reply) *creation, err error) {
	op := r.Operation
	if !run.restricted(op) {
		return r, func(*exchange.Reply) *creation { return nil }, nil
	}
	if err := cmp.Or(run.checkPath(r), run.secure(r)); err != nil {
		return r, nil, err
	}
	kind := run.Graph.Subject(op)
	listing := fmt.Sprint(op.Name, r.As, run.idsOf(r))
	if _, looked := run.before[listing]; kind.Create == op && !looked {
		if run.before[listing], err = run.listed(ctx, kind, r); err != nil {
			return r, nil, err
		}
	}
	others := run.linkedLists(ctx, r)
	return run.withCurrentTag(ctx, r), func(reply *exchange.Reply) *creation {
		if reply == nil || reply.Status/100 != 2 {
			return nil
		}
		return run.record(ctx, r, reply, run.before[listing], others)
	}, nil
}

// record notes what an accepted write made, renamed or removed.
func (run *checkRun) record(ctx context.Context, r check.Request, reply *exchange.Reply, before []any, others listings) (made *creation) {
	op, ids, kind := r.Operation, run.idsOf(r), run.Graph.Subject(r.Operation)
	switch {
	case op == kind.Remove:
		if gone := run.undeleted[fmt.Sprint(op.Name, r.As, ids)]; gone != nil { // another identity's success may have done nothing
			gone()
			delete(run.undeleted, fmt.Sprint(op.Name, r.As, ids))
		}
	case op == kind.Replace && kind.Lender != nil:
		return &creation{by: op, id: ids[len(ids)-1]}
	case op == kind.Replace && run.origins.isMadeUp(ids[len(ids)-1]):
		made = &creation{by: op, id: ids[len(ids)-1]}
		run.removeLater(r, kind, ids)
		fallthrough
	case op == kind.Replace, op == kind.Patch:
		run.followRename(r, reply)
	case op == kind.Create:
		made = run.recordCreation(ctx, r, reply, before, others)
	case reply.Status == http.StatusCreated:
		made = run.looseCreation(ctx, r, reply, others)
		if !run.removeLinked(r, reply, made) && !run.goesWithParent(r) {
			run.leave("what "+op.Name+" made", errNoRemoval)
		}
	case kind.Form == "" && isAdding(op) && len(run.fieldsOf(r)) > 0:
		run.leave("what "+op.Name+" made", errNoRemoval)
	}
	return made
}

// followRename keeps hold of a thing whose id, such as a slug, follows a field that was changed.
func (run *checkRun) followRename(r check.Request, reply *exchange.Reply) {
	kind, ids := run.Graph.Subject(r.Operation), run.idsOf(r)
	shown, _ := rowIn(reply.Body, kind)
	old, id := ids[len(ids)-1], idOf(shown, kind)
	if sameID(old, id) || !marker.MatchString(expression.Text(id)) || !marker.MatchString(expression.Text(old)) {
		return
	}
	ids[len(ids)-1] = id
	run.removeLater(r, kind, ids)
	for _, th := range run.made {
		if th.kind == kind && sameID(th.id, old) {
			th.id = id
		}
	}
}

// A write that must name a version carries anyVersion until it is sent, since each write makes the last tag stale.
const ifMatch, anyVersion = "If-Match", "*"

func (run *checkRun) withCurrentTag(ctx context.Context, r check.Request) check.Request {
	p, kind := r.Operation.Parameter("header", ifMatch), run.Graph.Last(r.Operation)
	if p == nil || r.Values.Header[p.Name] != anyVersion || kind == nil || !run.callable(kind.Read) {
		return r
	}
	as := r.As
	if ids := run.idsOf(r); len(ids) > 0 {
		if at := slices.IndexFunc(run.made, func(th *thing) bool { return th.kind == kind && sameID(th.id, ids[len(ids)-1]) }); at >= 0 {
			as = run.made[at].as
		}
	}
	read, err := run.at(kind.Read, as, run.idsOf(r))
	if err != nil {
		return r
	}
	if reply, err := run.t.Send(ctx, lenient(read)); err == nil && reply.Header.Get("ETag") != "" {
		return r.WithHeader(p.Name, reply.Header.Get("ETag"))
	}
	return r
}
