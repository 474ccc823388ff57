package setup

import (
	"cmp"
	"context"
	"maps"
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

// Compose gives a located request its body, and its query the things that it must name.
func (run *Run) Compose(ctx context.Context, r check.Request, fixtures Fixtures, l RequestStrategy) (check.Request, error) {
	op := r.Operation
	plain, err := run.Valid(op)
	if err != nil {
		return r, err
	}
	r.Values = r.Values.Clone()
	r.Values.Body = plain.Values.Body
	if given, has := run.Data.Example(op); has && l.Detail == AsExample && run.PinnedBody(op) == nil && r.Values.HasBody {
		r.Values.Body = given
	}
	if run.Known[op.Name] {
		return r, nil
	}
	if p := IdempotencyKey(op); p != nil && r.Values.Header[p.Name] != nil && !run.Pinned(op, p) {
		r.Values.Header[p.Name] = uuid.NewString()
	}
	ofKind := !op.Safe() && run.Graph.Subject(op).Form != ""
	if fields := run.FieldsOf(r); fields != nil && ofKind {
		run.vary(op, fields, l)
	} else if fields != nil && l.named {
		run.name(op, fields)
	}
	refs := &referrer{Run: run, op: op, fixtures: fixtures, requestStrategy: l, taken: map[*resource.Kind]bool{}}
	refs.mayBeReal = op.Safe() || (run.Creates(op) || run.Updates(op)) && !guess.ActsOnReferent.MatchString(op.Path)
	for _, p := range op.Parameters {
		if p.In == "query" && p.Required && !run.Pinned(op, p) && !run.Ledger.Refers(op, p.Name, r.Values.Query[p.Name]) && (ofKind || op.Safe()) {
			refs.fill(ctx, r.Values.Query, resource.Field{Name: p.Name, Schema: p.Schema, Required: true}, 0)
		}
	}
	for _, field := range run.Graph.Input(op).Fields {
		if fields := run.FieldsOf(r); fields != nil && !run.PinnedField(op, field.Name) {
			refs.fill(ctx, fields, field, 0)
		}
	}
	if refs.err != nil {
		return r, refs.err
	}
	return r, cmp.Or(run.makeUpKey(r), run.Secure(r))
}

// vary gives fields values of their own, in the place of an example's.
func (run *Run) vary(op *contract.Operation, fields Row, l RequestStrategy) {
	n := len(slices.DeleteFunc(slices.Clone(run.Made), func(inst *Instance) bool { return inst.Kind != run.Graph.Subject(op) }))
	mayUpsert := run.MayUpsert(op)
	for _, field := range run.FreeFields(op) {
		_, present := fields[field.Name]
		switch {
		case l.avoid[field.Name] && !field.Required:
			delete(fields, field.Name)
		case present && l.Detail == AsExample && !mayUpsert && run.mustDiffer(field) && !sample.IsOwnText(field.Schema, field.Name):
			// It may have a check digit, which no other value that is made up has.
		case present && Identifying(field), l.Detail == AllFields && !l.avoid[field.Name] && mayUpsert && field.Required && IsType(field.Schema, "string"):
			// An example's value may be the key of a row that is there, which a create that also updates would overwrite.
			if own := NewMarker(); run.Data.Fits(field.Schema, own) && !sample.IsOwnText(field.Schema, field.Name) && mayUpsert && !sample.Leads(field.Schema, field.Name) && !hasFormat(field.Schema) {
				fields[field.Name] = own
			} else if value, ok := run.Variant(field, n); ok {
				fields[field.Name] = value
			}
		case l.avoid[field.Name], IsStateField(field.Name), l.Detail == AsExample:
		case l.Detail == AllFields, present && sample.IsOwnText(field.Schema, field.Name):
			if value, ok := run.Variant(field, n); ok && (present || sample.CountLeads(value) == 0) {
				fields[field.Name] = value
			}
		}
	}
	if l.choice > 0 {
		maps.Copy(fields, run.optionalChoices(op)[l.choice-1])
	}
	if run.Graph.Made(op) != nil && l.Detail > AsExample && !guard.Marker.MatchString(expression.Text(fields)) {
		run.mark(op, fields, l)
	}
}

// mark gives a new thing that has no text of its own an optional field with some, so that it can be known again.
func (run *Run) mark(op *contract.Operation, fields Row, l RequestStrategy) {
	for _, suits := range []func(resource.Field) bool{
		func(field resource.Field) bool { return sample.IsOwnText(field.Schema, field.Name) && !IsSecret(field) },
		func(field resource.Field) bool {
			return resource.IsFreeForm(field.Schema) && guess.IsMetadata(field.Name)
		},
	} {
		for _, field := range run.FreeFields(op) {
			if value, ok := run.Variant(field, 0); ok && suits(field) && !l.avoid[field.Name] && guard.Marker.MatchString(expression.Text(value)) {
				fields[field.Name] = value
				return
			}
		}
	}
	run.chooseID(op, fields)
}

// chooseID gives a new thing an id that is made up, where the create takes one.
func (run *Run) chooseID(op *contract.Operation, fields Row) {
	kind := run.Graph.Made(op)
	for _, field := range run.Graph.Input(op).Fields {
		if kind.ID == nil || field.Name != "id" || field.Schema.IsReadOnly() || run.PinnedField(op, field.Name) {
			continue
		}
		id := run.Data.UnknownID(&contract.Parameter{Name: field.Name, Schema: field.Schema}, identity.Unique())
		if guard.Marker.MatchString(expression.Text(id)) {
			fields[field.Name] = id
		}
	}
}

// name adds the optional fields that may identify a thing.
func (run *Run) name(op *contract.Operation, fields Row) {
	for _, field := range run.FreeFields(op) {
		if value, ok := run.Variant(field, 0); ok && Identifying(field) && fields[field.Name] == nil {
			fields[field.Name] = value
		}
	}
}

// Variant is the nth valid value for a field. Text is new each time.
func (plan *Planner) Variant(field resource.Field, n int) (any, bool) {
	value, ok := plan.Data.Variant(field.Schema, field.Name, n, identity.Unique())
	if text, isText := value.(string); isText && plan.mustDiffer(field) && !guard.Marker.MatchString(text) {
		value = plan.Data.Unlike(field.Schema, text, identity.Unique())
	}
	return value, ok
}

// Another is a value for the field that differs from the one that it has.
func (plan *Planner) Another(field resource.Field, current any) (any, bool) {
	for n := range 4 {
		if value, ok := plan.Variant(field, n); ok && !Alike(value, current) && !Alike(current, value) {
			return value, true
		}
	}
	return nil, false
}

// referrer fills in the references of one request.
type referrer struct {
	*Run
	op              *contract.Operation
	fixtures        Fixtures
	requestStrategy RequestStrategy
	mayBeReal       bool                    // a row that was there may be named, where none can be made
	taken           map[*resource.Kind]bool // a field got the fixture, so the next gets one of its own
	err             error
}

// fill sets one member if it names a thing, and otherwise those inside it that do.
func (refs *referrer) fill(ctx context.Context, object Row, field resource.Field, depth int) {
	reference := refs.Graph.Referent(refs.op, field.Name, field.Schema)
	if reference.Kind == nil {
		refs.fillInside(ctx, object[field.Name], field.Schema, depth+1)
		return
	}
	wanted := field.Required || refs.wantsOptional(field, reference)
	var inst *Instance
	if wanted && refs.err == nil {
		inst, refs.err = refs.referent(ctx, reference, field.Required)
	}
	switch {
	case inst != nil:
		object[field.Name] = refs.NameOf(refs.op, inst, reference, field.Schema)
	case !field.Required:
		delete(object, field.Name)
	}
}

// wantsOptional reports whether an optional reference is worth a thing of its own. It is not in a thing that is only
// there for another's sake.
func (refs *referrer) wantsOptional(field resource.Field, reference resource.Reference) bool {
	strategy := refs.requestStrategy
	if refs.obtaining > 0 && strategy.standsAlone {
		return false
	}
	return strategy.Detail == AllFields && !strategy.avoid[field.Name] && reference.Kind != refs.Graph.Subject(refs.op)
}

func (refs *referrer) fillInside(ctx context.Context, value any, s *contract.Schema, depth int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			refs.fillInside(ctx, item, resource.Items(s), depth)
		}
	case Row:
		for _, field := range resource.Fields(s) {
			if depth < MaxDepth && !field.Schema.IsReadOnly() {
				refs.fill(ctx, value, field, depth)
			}
		}
	}
}

func (refs *referrer) referent(ctx context.Context, reference resource.Reference, required bool) (inst *Instance, err error) {
	kind, fixtures := reference.Kind, refs.fixtures
	second := refs.taken[kind]
	if second || kind == refs.Graph.Subject(refs.op) {
		fixtures = fixtures.Above(kind)
	}
	refs.taken[kind] = true
	switch inst = fixtures.Instances[kind]; {
	case inst != nil && !inst.Guessed && !inst.Deleted && !refs.requestStrategy.existing && (inst.Own || refs.mayBeReal):
	case refs.requestStrategy.existing && required:
		inst = nil
	case second:
		inst, _, err = refs.Create(ctx, kind, fixtures, nil)
	default:
		inst, err = refs.obtain(ctx, kind, fixtures)
	}
	if inst == nil && err == nil && required && fixtures.As != "" && !refs.requestStrategy.existing { // such as a product, which not all may make
		inst, err = refs.obtain(ctx, kind, NewFixtures(""))
	}
	if inst == nil && err == nil && required && refs.mayBeReal {
		inst, err = refs.Existing(ctx, kind, fixtures.Above(kind))
	}
	if inst != nil && !inst.Own && !refs.op.Safe() && refs.mayUseUp(inst) {
		return nil, check.Skipf("%s may use up one of %s that this run did not make; pin %s under values.operations.%[1]s to one that may be", refs.op.Name, kind.Name, reference.Field)
	}
	if inst == nil || err != nil {
		return nil, err
	}
	if fixtures.Instances[kind] == nil || !slices.ContainsFunc(refs.Graph.Parameters(refs.op), func(p *contract.Parameter) bool { return refs.Graph.Named(refs.op, p) == kind }) {
		fixtures.Instances[kind] = inst
	}
	return inst, refs.advance(ctx, inst, refs.requestStrategy.advance)
}

// mayUseUp reports whether a write that names a row could take something from it. Only a row that is a mere label, with
// nothing to count and no state, is safe to name, and only by a thing that takes no amount and can be deleted again.
func (refs *referrer) mayUseUp(listed *Instance) bool {
	for name, value := range listed.Row {
		switch jsonvalue.Type(value) {
		case "integer", "number", "boolean":
			if !resource.IsID(name) && !Volatile(name) {
				return true
			}
		case "string":
			if IsStateField(name) {
				return true
			}
		}
	}
	takesAmount := false
	refs.Graph.Input(refs.op).Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) {
		takesAmount = takesAmount || slices.ContainsFunc(s.Properties, func(p contract.Property) bool { return sample.IsTaken(p.Name) })
	})
	return takesAmount || !refs.Callable(refs.Graph.Subject(refs.op).Remove)
}

// NameOf is the value by which a field names a thing.
func (run *Run) NameOf(op *contract.Operation, inst *Instance, reference resource.Reference, s *contract.Schema) any {
	one := s
	if items := resource.Items(s); items != nil {
		one = items
	}
	value := inst.ID
	for _, candidate := range []any{inst.Row["id"], inst.ID, MemberCalled(inst.Row, reference.Key)} {
		if candidate != nil && run.Data.Fits(one, candidate) {
			value = candidate
		}
	}
	run.Ledger.Refer(op, reference.Field, value)
	if one != s {
		return []any{value}
	}
	return value
}

// WithFields is a copy of the request in which some fields have the given values.
func (plan *Planner) WithFields(r check.Request, set Row) check.Request {
	r.Values = r.Values.Clone()
	if fields := plan.FieldsOf(r); fields != nil {
		maps.Copy(fields, jsonvalue.Clone(set).(Row))
	}
	return r
}
