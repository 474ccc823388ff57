package rules

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// maxRefusals bounds the bad requests of one check.
const maxRefusals = 24

func (x *tester) tryRefusedWrites(op *contract.Operation) {
	base := x.make(x.Graph.Subject(op), setup.NewFixtures(""))
	x.settled(base)
	var breakers []func(check.Request) check.Request
	for _, bound := range x.invalidBodies(op, append(statedBounds(), "pattern", "type")...) {
		breakers = append(breakers, inputs.Applying(bound))
	}
	other := x.sibling(base)
	conflicts := x.conflicts(op, other)
	breakers = slices.Concat(conflicts, breakers[:min(len(breakers), maxRefusals)])
	breakers = append(breakers, x.nonsense(op)...)
	referents := x.referentsOf(base)
	var refusals []check.Request
	var earlier []setup.Row // another check may have sent the same text, and had it accepted
	if !x.Updates(op) && x.awaitListed(base, false) {
		earlier = x.list(setup.As(base.As, x.request(base.Kind.List, base.Fixtures)), base.Kind, nil).Rows
	}
	for i, breaker := range breakers {
		var holder setup.Row // of the value that the request may ask for
		if i < len(conflicts) && other != nil {
			holder, _ = x.read(other)
		}
		before := base.Row
		inst, r, reply := x.attempt(op, base, func(r check.Request) check.Request { return breaker(x.WithFields(r, x.newValues(op, base))) })
		if holder != nil && setup.Refused(reply) {
			x.untouched(other, fmt.Sprintf("%s was refused with %d", op.Name, reply.Status))
		}
		switch {
		case inst == base:
			x.read(base)
		case inst != nil:
			x.discard(inst)
			referents = x.referentsOf(base)
		case !setup.Refused(reply) || setup.Denied(reply) && reply.Status != http.StatusNotFound:
		case x.Updates(op):
			refusals = append(refusals, r)
			x.unmoved(base, before, r, reply)
		default:
			refusals = append(refusals, r)
			x.referentsUnmoved(referents, r, reply)
		}
	}
	if len(refusals) == 0 {
		x.f.Skipf("%s refused none of %d bad requests", op.Name, len(breakers))
	}
	if !x.Updates(op) {
		x.noneMade(base, refusals, earlier)
	}
}

// newValues gives each plain field of an update a value that the thing does not have.
func (x *tester) newValues(op *contract.Operation, inst *setup.Instance) setup.Row {
	set := setup.Row{}
	for _, field := range x.Editable(op) {
		if value, ok := x.Another(field, inst.Row[field.Name]); ok && x.Updates(op) && !setup.IsStateField(field.Name) {
			set[field.Name] = value
		}
	}
	return set
}

// conflicts are ways to break a request that its schema allows, and that a service finds late: a value that is taken,
// a thing that does not exist, or more of one than there is.
func (x *tester) conflicts(op *contract.Operation, other *setup.Instance) []func(check.Request) check.Request {
	var breakers []func(check.Request) check.Request
	for _, field := range x.Graph.Input(op).Fields {
		switch reference := x.Graph.Referent(op, field.Name, field.Schema); {
		case x.PinnedField(op, field.Name):
		case reference.Kind != nil && resource.Items(field.Schema) == nil:
			p := &contract.Parameter{Name: field.Name, Schema: field.Schema}
			if id := x.Data.UnknownID(p, identity.Unique()); x.Ledger.MadeUp(p.Schema, id) {
				breakers = append(breakers, x.setting(setup.Row{field.Name: id}))
			}
		case other != nil && (op.Lists("409") || x.statedUnique(op, field)) && setup.Identifying(field) && other.Sent[field.Name] != nil:
			breakers = append(breakers, x.setting(setup.Row{field.Name: other.Sent[field.Name]}))
		case len(resource.Fields(resource.Items(field.Schema))) > 0:
			for _, member := range resource.Fields(resource.Items(field.Schema)) {
				if value := x.tooMuch(op, member); value != nil {
					breakers = append(breakers, x.addingItem(field.Name, member.Name, value))
				}
			}
		}
	}
	return breakers
}

// nonsense gives made-up text to each field of an update whose form only the service knows, such as a schedule or a time zone.
// It may have changed the other fields by the time that it refuses that one.
func (x *tester) nonsense(op *contract.Operation) (breakers []func(check.Request) check.Request) {
	for _, field := range x.Editable(op) {
		free := sample.IsOwnText(field.Schema, field.Name) || sample.Leads(field.Schema, field.Name)
		if text := setup.NewMarker(); x.Updates(op) && !free && setup.IsType(field.Schema, "string") && x.Data.Fits(field.Schema, text) {
			breakers = append(breakers, x.setting(setup.Row{field.Name: text}))
		}
	}
	return breakers[:min(len(breakers), maxRefusals)]
}

// tooMuch is a value of an item's member that no service can honour, or nil.
func (x *tester) tooMuch(op *contract.Operation, member resource.Field) any {
	p := &contract.Parameter{Name: member.Name, Schema: member.Schema}
	if x.Graph.Referent(op, member.Name, member.Schema).Kind != nil {
		if id := x.Data.UnknownID(p, identity.Unique()); x.Ledger.MadeUp(p.Schema, id) {
			return id
		}
	} else if setup.IsType(member.Schema, "integer") && member.Required {
		return 1_000_000
	}
	return nil
}

// addingItem puts a bad copy of a list's first item after the good ones.
func (x *tester) addingItem(list, member string, value any) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		items, _ := x.FieldsOf(r)[list].([]any)
		if len(items) == 0 || jsonvalue.Type(items[0]) != "object" {
			return r
		}
		bad := maps.Clone(items[0].(setup.Row))
		bad[member] = value
		return x.WithFields(r, setup.Row{list: append(items, bad)})
	}
}

// referentsOf reads the run's own things that one refers to.
func (x *tester) referentsOf(inst *setup.Instance) []*setup.Instance {
	var referents []*setup.Instance
	for _, reference := range x.Graph.References(x.MakerOf(inst.Kind)) {
		if other := inst.Fixtures.Instances[reference.Kind]; other != nil && other != inst && other.Own && x.Callable(other.Kind.Read) {
			x.read(other)
			referents = append(referents, other)
		}
	}
	return referents
}

// referentsUnmoved fails if a refused request took something, such as stock, from a thing that it named.
func (x *tester) referentsUnmoved(referents []*setup.Instance, r check.Request, refusal *exchange.Reply) {
	for _, inst := range referents {
		before, name := inst.Row, ""
		var reply *exchange.Reply
		if x.await(func() bool { // it may be given back a moment later
			_, reply = x.read(inst)
			name = setup.Difference(common(before, inst.Sent), common(inst.Row, inst.Sent))
			return name == "" || setup.IsStateField(name)
		}) {
			continue
		}
		x.broke(reply, "%s was refused with %d, and yet %s of %s went from %s to %s",
			r.Operation.Name, refusal.Status, name, inst, x.T.Show(before[name]), x.T.Show(inst.Row[name]))
	}
}

// noneMade fails if the list has a thing that only a refused request described.
func (x *tester) noneMade(base *setup.Instance, refusals []check.Request, earlier []setup.Row) {
	if last := x.sibling(base); last == nil || !x.awaitListed(last, false) { // the list has then caught up
		x.T.Untested("the list does not show new %s, so it cannot show one that was refused", base.Kind.Name)
		return
	}
	list := x.list(setup.As(base.As, x.request(base.Kind.List, base.Fixtures)), base.Kind, nil)
	var stored []setup.Row
	for _, r := range refusals {
		described := &setup.Tracked{Markers: x.unusedMarkers(r)}
		for _, listed := range list.Rows {
			if id := setup.IDOf(listed, base.Kind); described.IsIn(listed) && id != nil && !slices.ContainsFunc(earlier, sameRow(base.Kind, id)) {
				stored = append(stored, listed)
				x.removeListed(r, listed)
			}
		}
	}
	if len(stored) > 0 {
		x.broke(list.Last, "%s was refused, and yet the list has what it described, as %v", x.op.Name, setup.IDOf(stored[0], base.Kind))
	}
}

func sameRow(kind *resource.Kind, id any) func(setup.Row) bool {
	return func(listed setup.Row) bool { return setup.SameID(setup.IDOf(listed, kind), id) }
}

// unusedMarkers are those of a request that no accepted one had.
func (x *tester) unusedMarkers(r check.Request) map[string]string {
	markers := x.NewMarkers(r)
	maps.DeleteFunc(markers, func(_, marker string) bool {
		return slices.ContainsFunc(x.Made, func(inst *setup.Instance) bool {
			return strings.Contains(strings.ToLower(expression.Text([]any{inst.Sent, inst.Row})), marker)
		})
	})
	return markers
}

// removeListed removes, when the check ends, a row that a request made though no reply said so.
func (x *tester) removeListed(r check.Request, listed setup.Row) {
	kind := x.Graph.Subject(r.Operation)
	made := &setup.Tracked{Kind: kind, By: r.Operation, As: r.As, Keys: x.KeysOf(r), Markers: x.NewMarkers(r)}
	if proved := x.ProveRow(x.f.Context(), made, listed); proved != nil {
		x.Found(made, proved.Keys)
	}
}
