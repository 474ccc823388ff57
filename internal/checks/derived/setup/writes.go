package setup

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// Secure takes the ids that may be somebody else's out of a write's query, headers and body, or makes up others.
func (run *Run) Secure(r check.Request) error {
	op, kind := r.Operation, run.Graph.Subject(r.Operation)
	if sample.CountLeads([]any{r.Values.Query, r.Values.Header, r.Values.Body}) > run.leadsNeeded(op) && !run.Known[op.Name] {
		return check.Skipf("the request would fill in an optional address or command of %s", op.Name)
	}
	if !run.Restricted(op) {
		return nil
	}
	if kind.ID != nil && op.Body.Preferred() != nil {
		if err := run.secureOwnID(r, kind); err != nil {
			return err
		}
	}
	if run.renamesToCommonName(r) {
		return check.Skipf("%s would give a thing a name that another may have; pin values.operations.%[1]s to one that is free", op.Name)
	}
	for _, id := range run.ForeignIDs(op, r.Values, run.Ledger) {
		if id.Drop != nil {
			id.Drop()
			continue
		}
		made, err := run.makeUpID(op, id.Name, id.Schema, id.Value)
		if err != nil {
			return err
		}
		id.Set(made)
	}
	return run.CheckKey(op, r.Values, run.Ledger)
}

// renamesToCommonName reports whether a new name is neither made up nor pinned. Under it, a thing could not be told from
// another's, and might take its place.
func (run *Run) renamesToCommonName(r check.Request) bool {
	return slices.ContainsFunc(run.Graph.Input(r.Operation).Fields, func(field resource.Field) bool {
		name := run.FieldsOf(r)[field.Name]
		isNew := guess.RenameAction.MatchString(r.Operation.Path) && Identifying(field) || resource.Plain(field.Name) == "newname"
		return name != nil && isNew && !run.PinnedField(r.Operation, field.Name) && !guard.Marker.MatchString(expression.Text(name))
	})
}

// leadsNeeded counts the addresses and commands that an operation cannot do without.
func (plan *Planner) leadsNeeded(op *contract.Operation) int {
	n, counted := plan.Learnt.leads.Get(op)
	if !counted {
		values, _ := plan.Data.Valid(op) // with an error, it gives what it could make
		n = sample.CountLeads([]any{values.Query, values.Header, values.Body, plan.PinnedBody(op)})
		plan.Learnt.leads.Set(op, n)
	}
	return n
}

// secureOwnID deals with the member of a body that holds the id of the very thing that is written.
func (run *Run) secureOwnID(r check.Request, kind *resource.Kind) (err error) {
	op, body := r.Operation, run.FieldsOf(r)
	key, schema := IDKey(body, kind), run.Graph.Input(op).Schema
	switch {
	case key == "" || run.PinnedField(op, key):
	case slices.Contains(kind.Updates(), op):
		body[key] = run.KeysOf(r)[kind]
		run.Ledger.Refer(op, key, body[key])
	case run.Graph.Made(op) == nil, run.Ledger.IsMadeUp(body[key]), run.Ledger.Refers(op, key, body[key]):
	case resource.Requires(schema, key):
		body[key], err = run.makeUpID(op, key, cmp.Or(resource.Property(schema, key), kind.ID.Schema), body[key])
	default:
		delete(body, key)
	}
	return err
}

// makeUpID invents an id. Where there is no room for one, only an operation that the config names may go on.
func (run *Run) makeUpID(op *contract.Operation, name string, s *contract.Schema, like any) (any, error) {
	_, isText := like.(string)
	if s == nil && !isText {
		s = &contract.Schema{Types: []string{"integer"}}
	}
	var id any = NewMarker()
	if resource.IsID(name) || !isText || !run.Data.Fits(s, id) {
		id = run.Data.UnknownID(&contract.Parameter{Name: name, Schema: s}, identity.Unique())
	}
	if !run.Ledger.MadeUp(s, id) && run.Pins(op) == nil {
		return like, guard.MayBeReal(op, name)
	}
	run.Ledger.Refer(op, name, id)
	return id, nil
}

// Prepare does all that comes before a request is sent. record is to be told of each reply to it, which may be nil.
func (run *Run) Prepare(ctx context.Context, r check.Request) (_ check.Request, record func(*exchange.Reply) *Creation, err error) {
	op := r.Operation
	if AsksForPart(r) {
		r.Waived = []string{"body"}
	}
	if !run.Restricted(op) {
		return r, func(*exchange.Reply) *Creation { return nil }, nil
	}
	if run.Resumable {
		r = run.resumably(r)
	}
	if err := cmp.Or(context.Cause(ctx), run.Secure(r), run.Allow(op, r.Values, run.Ledger)); err != nil {
		return r, nil, err
	}
	run.takeInventory(ctx, r)
	if store := run.Graph.StoreOf(op); store != nil && op == store.Put && run.Ledger.IsMadeUp(r.Values.Beside(op, store.Key)[store.Key]) {
		record, err = run.expectStored(r, store)
		return r, record, err
	}
	others := run.linkedLists(ctx, r)
	r = run.withCurrentTag(ctx, r)
	expected, err := run.expect(ctx, r)
	return r, func(reply *exchange.Reply) *Creation {
		if reply != nil && Refused(reply) {
			run.forget(expected)
			run.learnTaken(op, string(reply.Raw))
		}
		if reply == nil || !Accepted(reply) {
			return nil
		}
		return run.record(context.WithoutCancel(ctx), r, reply, expected, others)
	}, err
}

func (run *Run) resumably(r check.Request) check.Request {
	for _, field := range run.Graph.Input(r.Operation).Fields {
		if IsType(field.Schema, "boolean") && slices.Contains(resource.Words(field.Name), "resumable") && !run.PinnedField(r.Operation, field.Name) {
			r = run.WithFields(r, Row{field.Name: true})
		}
	}
	return r
}

// AsksForPart reports whether a request chooses the members of its reply, which then need not fit the schema of the whole.
func AsksForPart(r check.Request) bool {
	return slices.ContainsFunc(strings.Split(r.Varied, " and "), func(place string) bool {
		_, name, _ := strings.Cut(place, ".")
		return guess.IsProjection(name)
	})
}

// expect writes down what a request may make, before it is sent. It is nil for one that makes nothing.
func (run *Run) expect(ctx context.Context, r check.Request) (_ *Tracked, err error) {
	op, kind, given := r.Operation, run.Graph.Subject(r.Operation), run.KeysOf(r)
	expected := &Tracked{Kind: kind, By: op, As: r.As, Keys: given, Markers: run.NewMarkers(r)}
	if run.Graph.Made(op) != nil {
		listing := fmt.Sprint(op.Name, r.As, r.Values.Path)
		if _, looked := run.Before[listing]; !looked {
			run.Before[listing] = run.listed(ctx, kind, r.As, given)
		}
		expected.before = run.Before[listing]
	} else if !run.makesAtPath(op, given) {
		return nil, nil
	}
	return expected, run.track(expected)
}

// makesAtPath reports whether a write may make a thing at a made-up path. A link goes with its parent, if that is deleted.
func (run *Run) makesAtPath(op *contract.Operation, given keys) bool {
	kind := run.Graph.Subject(op)
	isNew := run.Ledger.IsMadeUp(given[kind]) && run.TrackedAt(kind, given) == nil
	return (op == kind.CreateAt || op == kind.Replace) && isNew && (kind.Lender == nil || !run.goesWithParent(given))
}

// record notes what an accepted write made, renamed or removed.
func (run *Run) record(ctx context.Context, r check.Request, reply *exchange.Reply, expected *Tracked, others listings) (made *Creation) {
	op, given, kind := r.Operation, run.KeysOf(r), run.Graph.Subject(r.Operation)
	switch {
	case run.Graph.Made(op) != nil:
		made = run.recordCreation(ctx, r, reply, expected, others)
	case op == kind.Remove:
		if known := run.TrackedAt(kind, given); known != nil && known.As == r.As { // another identity's success may have done nothing
			run.forget(known)
		}
	case expected != nil, op == kind.CreateAt && (kind.Lender != nil || run.Ledger.IsMadeUp(given[kind])):
		made = &Creation{by: op, ID: given[kind], Keys: given}
		if expected != nil {
			expected.accepted = true
			run.learnKeyOfPath(ctx, r, reply)
		}
		run.followRename(ctx, r, reply)
	case op == kind.Replace, op == kind.Patch, guess.RenameAction.MatchString(op.Path):
		run.followRename(ctx, r, reply)
	case run.Graph.Returned(op) != nil && run.recordByProduct(ctx, r, reply):
	case reply.Status == http.StatusCreated:
		made = run.looseCreation(ctx, r, reply, others)
		if !run.removeLinked(r, reply, made) && !run.goesWithParent(given) {
			run.leave("what "+op.Name+" made", errNoRemoval)
		}
	case kind.Form == "" && isAdding(op) && len(run.FieldsOf(r)) > 0:
		run.leave("what "+op.Name+" made", errNoRemoval)
	}
	return made
}

// followRename keeps hold of a thing whose id, such as a slug, follows a field that was changed.
func (run *Run) followRename(ctx context.Context, r check.Request, reply *exchange.Reply) {
	kind, given := run.Graph.Subject(r.Operation), run.KeysOf(r)
	known := run.TrackedAt(kind, given)
	if known == nil {
		return
	}
	shown, _ := RowIn(reply.Body, kind)
	if shown == nil && guess.RenameAction.MatchString(r.Operation.Path) {
		shown = run.underNewName(ctx, r, known)
	}
	old, id := given[kind], IDOf(shown, kind)
	if SameID(old, id) || !guard.Marker.MatchString(expression.Text(id)) {
		return
	}
	run.place(known, known.Keys.with(kind, id))
	for _, inst := range run.Made {
		if inst.Kind == kind && SameID(inst.ID, old) {
			inst.ID = id
		}
	}
}

// underNewName looks for a thing by each text that a rename made up, for one whose reply has no body.
func (run *Run) underNewName(ctx context.Context, r check.Request, known *Tracked) Row {
	kind := known.Kind
	for name := range run.NewMarkers(r) {
		id := run.FieldsOf(r)[name]
		if !run.Callable(kind.Read) {
			if listed := run.rows(ctx, kind, known.As, known.Keys, MaxPages).Find(&Instance{Kind: kind, ID: id}); listed != nil {
				return listed
			}
		} else if reply := run.look(ctx, kind.Read, known.As, known.Keys.with(kind, id)); Accepted(reply) {
			shown, _ := RowIn(reply.Body, kind)
			return shown
		}
	}
	return nil
}

// IfMatch is the header by which a write names a version.
const IfMatch = "If-Match"

// A write that must name a version carries anyVersion until it is sent, since each write makes the last tag stale.
const anyVersion = "*"

func (run *Run) withCurrentTag(ctx context.Context, r check.Request) check.Request {
	p, kind := r.Operation.Parameter("header", IfMatch), run.Graph.Last(r.Operation)
	if p == nil || r.Values.Header[p.Name] != anyVersion || kind == nil || r.Varied == "header."+p.Name {
		return r
	}
	as, given := r.As, run.KeysOf(r)
	if known := run.TrackedAt(kind, given); known != nil {
		as = known.As
	}
	if reply := run.look(ctx, kind.Read, as, given); reply.Header.Get("ETag") != "" {
		return r.WithHeader(p.Name, reply.Header.Get("ETag"))
	}
	return r
}

// look makes a read for another call's sake. The reply's status is 0 where none could be had.
func (run *Run) look(ctx context.Context, op *contract.Operation, as string, given keys) *exchange.Reply {
	if !run.Callable(op) {
		return &exchange.Reply{}
	}
	r, err := run.at(op, as, given)
	if err != nil {
		return &exchange.Reply{}
	}
	return run.quietly(ctx, r)
}

// quietly sends a read whose trouble is its own check's to report.
func (run *Run) quietly(ctx context.Context, r check.Request) *exchange.Reply {
	reply, _ := run.T.Send(ctx, Lenient(r))
	if reply != nil && reply.Stream != nil {
		reply.Stream.Close()
	}
	return cmp.Or(reply, &exchange.Reply{})
}
