package derived

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/identity"
)

// consuming names a kind of thing that acts on what it refers to, and so may not refer to a row that was there.
var consuming = regexp.MustCompile(`(?i)refund|transfer|withdraw|charge|payment|payout|cancel|revers|revoc|delet|remov|merge|adjust|ban|suspen`)

// compose gives a located request its body, and its query the things that it must name.
func (run *checkRun) compose(ctx context.Context, r check.Request, sc scene, l lesson) (check.Request, error) {
	op := r.Operation
	plain, err := run.valid(op)
	if err != nil {
		return r, err
	}
	r.Values = r.Values.Clone()
	r.Values.Body = plain.Values.Body
	if given, has := run.data.Example(op); has && l.detail == example && run.PinnedBody(op) == nil && r.Values.HasBody {
		r.Values.Body = given
	}
	if run.Known[op.Name] {
		return r, nil
	}
	if p := idempotencyKey(op); p != nil && r.Values.Header[p.Name] != nil && !run.Pinned(op, p) {
		r.Values.Header[p.Name] = uuid.NewString()
	}
	ofKind := !op.Safe() && run.Graph.Subject(op).Form != ""
	if fields := run.fieldsOf(r); fields != nil && ofKind {
		run.vary(op, fields, l)
	} else if fields != nil && l.named {
		run.name(op, fields)
	}
	refs := &referrer{checkRun: run, op: op, scene: sc, lesson: l, taken: map[*resource.Kind]bool{}}
	refs.mayBeReal = op.Safe() || (run.creates(op) || run.updates(op)) && !consuming.MatchString(op.Path)
	for _, p := range op.Parameters {
		if p.In == "query" && p.Required && !run.Pinned(op, p) && !run.ledger.Refers(op, p.Name, r.Values.Query[p.Name]) && (ofKind || op.Safe()) {
			refs.fill(ctx, r.Values.Query, resource.Field{Name: p.Name, Schema: p.Schema, Required: true}, 0)
		}
	}
	for _, field := range run.Graph.Input(op).Fields {
		if fields := run.fieldsOf(r); fields != nil && !run.pinnedField(op, field.Name) {
			refs.fill(ctx, fields, field, 0)
		}
	}
	if refs.err != nil {
		return r, refs.err
	}
	return r, run.secure(r)
}

// vary gives fields values of their own, in the place of an example's.
func (run *checkRun) vary(op *contract.Operation, fields row, l lesson) {
	n := len(slices.DeleteFunc(slices.Clone(run.made), func(th *thing) bool { return th.kind != run.Graph.Subject(op) }))
	mayUpsert := run.mayUpsert(op)
	for _, field := range run.freeFields(op) {
		_, present := fields[field.Name]
		switch {
		case l.avoid[field.Name] && !field.Required:
			delete(fields, field.Name)
		case present && identifying(field), l.detail == full && !l.avoid[field.Name] && mayUpsert && field.Required && isType(field.Schema, "string"):
			// An example's value may be the key of a row that is there, which a create that also updates would overwrite.
			if own := ownText(); run.data.Fits(field.Schema, own) && !sample.IsOwnText(field.Schema, field.Name) && mayUpsert && !sample.Leads(field.Schema, field.Name) && !hasFormat(field.Schema) {
				fields[field.Name] = own
			} else if value, ok := run.variant(field, n); ok {
				fields[field.Name] = value
			}
		case l.avoid[field.Name], isGate(field.Name), l.detail == example:
		case l.detail == full, present && sample.IsOwnText(field.Schema, field.Name):
			if value, ok := run.variant(field, n); ok && (present || sample.CountLeads(value) == 0) {
				fields[field.Name] = value
			}
		}
	}
	if run.Graph.Made(op) != nil && l.detail > example && !guard.Marker.MatchString(expression.Text(fields)) {
		run.mark(op, fields, l)
	}
}

// mark gives a new thing that has no text of its own an optional field with some, so that it can be known again.
func (run *checkRun) mark(op *contract.Operation, fields row, l lesson) {
	for _, suits := range []func(resource.Field) bool{
		func(field resource.Field) bool { return sample.IsOwnText(field.Schema, field.Name) && !isSecret(field) },
		func(field resource.Field) bool {
			return resource.IsFreeForm(field.Schema) && guess.IsMetadata(field.Name)
		},
	} {
		for _, field := range run.freeFields(op) {
			if value, ok := run.variant(field, 0); ok && suits(field) && !l.avoid[field.Name] && guard.Marker.MatchString(expression.Text(value)) {
				fields[field.Name] = value
				return
			}
		}
	}
}

// name adds the optional fields that may identify a thing.
func (run *checkRun) name(op *contract.Operation, fields row) {
	for _, field := range run.freeFields(op) {
		if value, ok := run.variant(field, 0); ok && identifying(field) && fields[field.Name] == nil {
			fields[field.Name] = value
		}
	}
}

func (plan *planner) variant(field resource.Field, n int) (any, bool) {
	return plan.data.Variant(field.Schema, field.Name, n, identity.Unique())
}

// another is a value for the field that differs from the one that it has.
func (plan *planner) another(field resource.Field, current any) (any, bool) {
	for n := range 4 {
		if value, ok := plan.variant(field, n); ok && !alike(value, current) && !alike(current, value) {
			return value, true
		}
	}
	return nil, false
}

// referrer fills in the references of one request.
type referrer struct {
	*checkRun
	op        *contract.Operation
	scene     scene
	lesson    lesson
	mayBeReal bool                    // a row that was there may be named, where none can be made
	taken     map[*resource.Kind]bool // a field got the scene's thing, so the next gets one of its own
	err       error
}

// fill sets one member if it names a thing, and otherwise those inside it that do.
func (refs *referrer) fill(ctx context.Context, object row, field resource.Field, depth int) {
	reference := refs.Graph.Referent(refs.op, field.Name, field.Schema)
	if reference.Kind == nil {
		refs.fillInside(ctx, object[field.Name], field.Schema, depth+1)
		return
	}
	wanted := field.Required || refs.lesson.detail == full && !refs.lesson.avoid[field.Name] && reference.Kind != refs.Graph.Subject(refs.op)
	var th *thing
	if wanted && refs.err == nil {
		th, refs.err = refs.referent(ctx, reference, field.Required)
	}
	switch {
	case th != nil:
		object[field.Name] = refs.nameOf(refs.op, th, reference, field.Schema)
	case !field.Required:
		delete(object, field.Name)
	}
}

func (refs *referrer) fillInside(ctx context.Context, value any, s *contract.Schema, depth int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			refs.fillInside(ctx, item, resource.Items(s), depth)
		}
	case row:
		for _, field := range resource.Fields(s) {
			if depth < maxDepth && !field.Schema.IsReadOnly() {
				refs.fill(ctx, value, field, depth)
			}
		}
	}
}

func (refs *referrer) referent(ctx context.Context, reference resource.Reference, required bool) (th *thing, err error) {
	kind, sc := reference.Kind, refs.scene
	second := refs.taken[kind]
	if second || kind == refs.Graph.Subject(refs.op) {
		sc = sc.above(kind)
	}
	refs.taken[kind] = true
	switch th = sc.things[kind]; {
	case th != nil && !th.guessed && !th.deleted && !refs.lesson.existing && (th.own || refs.mayBeReal):
	case refs.lesson.existing && required:
		th = nil
	case second:
		th, _, err = refs.create(ctx, kind, sc, nil)
	default:
		th, err = refs.obtain(ctx, kind, sc)
	}
	if th == nil && err == nil && required && sc.as != "" && !refs.lesson.existing { // such as a product, which not all may make
		th, err = refs.obtain(ctx, kind, newScene(""))
	}
	if th == nil && err == nil && required && refs.mayBeReal {
		th, err = refs.existing(ctx, kind, sc.above(kind))
	}
	if th != nil && !th.own && !refs.op.Safe() && refs.mayUseUp(th) {
		return nil, check.Skipf("%s may use up one of %s that this run did not make; pin %s under values.operations.%[1]s to one that may be", refs.op.Name, kind.Name, reference.Field)
	}
	if th == nil || err != nil {
		return nil, err
	}
	if sc.things[kind] == nil || !slices.ContainsFunc(refs.Graph.Parameters(refs.op), func(p *contract.Parameter) bool { return refs.Graph.Named(refs.op, p) == kind }) {
		sc.things[kind] = th
	}
	return th, refs.advance(ctx, th, refs.lesson.advance)
}

// mayUseUp reports whether a write that names a row could take something from it. Only a row that is a mere label, with
// nothing to count and no state, is safe to name, and only by a thing that takes no amount and can be deleted again.
func (refs *referrer) mayUseUp(listed *thing) bool {
	for name, value := range listed.row {
		switch jsonvalue.Type(value) {
		case "integer", "number", "boolean":
			if !resource.IsID(name) && !volatile(name) {
				return true
			}
		case "string":
			if isGate(name) {
				return true
			}
		}
	}
	takesAmount := false
	refs.Graph.Input(refs.op).Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) {
		takesAmount = takesAmount || slices.ContainsFunc(s.Properties, func(p contract.Property) bool { return sample.IsTaken(p.Name) })
	})
	return takesAmount || !refs.callable(refs.Graph.Subject(refs.op).Remove)
}

// nameOf is the value by which a field names a thing.
func (run *checkRun) nameOf(op *contract.Operation, th *thing, reference resource.Reference, s *contract.Schema) any {
	one := s
	if items := resource.Items(s); items != nil {
		one = items
	}
	value := th.id
	for _, candidate := range []any{th.row["id"], th.id, memberCalled(th.row, reference.Key)} {
		if candidate != nil && run.data.Fits(one, candidate) {
			value = candidate
		}
	}
	run.ledger.Refer(op, reference.Field, value)
	if one != s {
		return []any{value}
	}
	return value
}

// withFields is a copy of the request in which some fields have the given values.
func (plan *planner) withFields(r check.Request, set row) check.Request {
	r.Values = r.Values.Clone()
	if fields := plan.fieldsOf(r); fields != nil {
		maps.Copy(fields, jsonvalue.Clone(set).(row))
	}
	return r
}
