package derived

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// maxRefusals bounds the bad requests of one check.
const maxRefusals = 24

func (x *tester) tryRefusedWrites(op *contract.Operation) {
	base := x.make(x.Graph.Subject(op), newScene(""))
	x.settled(base)
	var breakers []func(check.Request) check.Request
	for _, bound := range x.invalidBodies(op, append(statedBounds(), "pattern", "type")...) {
		breakers = append(breakers, applying(bound))
	}
	breakers = append(x.conflicts(op, base), breakers[:min(len(breakers), maxRefusals)]...)
	referents := x.referentsOf(base)
	var refusals []check.Request
	for _, breaker := range breakers {
		before := base.row
		th, r, reply := x.attempt(op, base, func(r check.Request) check.Request { return breaker(x.withFields(r, x.newValues(op, base))) })
		switch {
		case th == base:
			x.read(base)
		case th != nil:
			x.discard(th)
			referents = x.referentsOf(base)
		case !refused(reply) || denied(reply) && reply.Status != http.StatusNotFound:
		case x.updates(op):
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
	if !x.updates(op) {
		x.noneMade(base, refusals)
	}
}

// newValues gives each plain field of an update a value that the thing does not have.
func (x *tester) newValues(op *contract.Operation, th *thing) row {
	set := row{}
	for _, field := range x.editable(op) {
		if value, ok := x.another(field, th.row[field.Name]); ok && x.updates(op) && !isGate(field.Name) {
			set[field.Name] = value
		}
	}
	return set
}

// conflicts are ways to break a request that its schema allows, and that a service finds late: a value that is taken,
// a thing that does not exist, or more of one than there is.
func (x *tester) conflicts(op *contract.Operation, base *thing) []func(check.Request) check.Request {
	var breakers []func(check.Request) check.Request
	other := x.sibling(base)
	for _, field := range x.Graph.Input(op).Fields {
		switch reference := x.Graph.Referent(op, field.Name, field.Schema); {
		case x.pinnedField(op, field.Name):
		case reference.Kind != nil && resource.Items(field.Schema) == nil:
			p := &contract.Parameter{Name: field.Name, Schema: field.Schema}
			if id := x.data.UnknownID(p, identity.Unique()); x.ledger.MadeUp(p.Schema, id) {
				breakers = append(breakers, x.setting(row{field.Name: id}))
			}
		case other != nil && op.Lists("409") && identifying(field) && other.sent[field.Name] != nil:
			breakers = append(breakers, x.setting(row{field.Name: other.sent[field.Name]}))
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

// tooMuch is a value of an item's member that no service can honour, or nil.
func (x *tester) tooMuch(op *contract.Operation, member resource.Field) any {
	p := &contract.Parameter{Name: member.Name, Schema: member.Schema}
	if x.Graph.Referent(op, member.Name, member.Schema).Kind != nil {
		if id := x.data.UnknownID(p, identity.Unique()); x.ledger.MadeUp(p.Schema, id) {
			return id
		}
	} else if isType(member.Schema, "integer") && member.Required {
		return 1_000_000
	}
	return nil
}

// addingItem puts a bad copy of a list's first item after the good ones.
func (x *tester) addingItem(list, member string, value any) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		items, _ := x.fieldsOf(r)[list].([]any)
		if len(items) == 0 || jsonvalue.Type(items[0]) != "object" {
			return r
		}
		bad := maps.Clone(items[0].(row))
		bad[member] = value
		return x.withFields(r, row{list: append(items, bad)})
	}
}

// referentsOf reads the run's own things that one refers to.
func (x *tester) referentsOf(th *thing) []*thing {
	var referents []*thing
	for _, reference := range x.Graph.References(x.makerOf(th.kind)) {
		if other := th.scene.things[reference.Kind]; other != nil && other != th && other.own && x.callable(other.kind.Read) {
			x.read(other)
			referents = append(referents, other)
		}
	}
	return referents
}

// referentsUnmoved fails if a refused request took something, such as stock, from a thing that it named.
func (x *tester) referentsUnmoved(referents []*thing, r check.Request, refusal *exchange.Reply) {
	for _, th := range referents {
		before, name := th.row, ""
		var reply *exchange.Reply
		if x.await(func() bool { // it may be given back a moment later
			_, reply = x.read(th)
			name = difference(common(before, th.sent), common(th.row, th.sent))
			return name == "" || isGate(name)
		}) {
			continue
		}
		x.broke(reply, "%s was refused with %d, and yet %s of %s went from %s to %s",
			r.Operation.Name, refusal.Status, name, th, x.t.Show(before[name]), x.t.Show(th.row[name]))
	}
}

// noneMade fails if the list has a thing that only a refused request described.
func (x *tester) noneMade(base *thing, refusals []check.Request) {
	if last := x.sibling(base); last == nil || !x.awaitListed(last, false) { // the list has then caught up
		x.t.Untested("the list does not show new %s, so it cannot show one that was refused", base.kind.Name)
		return
	}
	list := x.list(as(base.as, x.request(base.kind.List, base.scene)), base.kind, nil)
	var stored []row
	for _, r := range refusals {
		described := &tracked{markers: x.unusedMarkers(r)}
		for _, listed := range list.rows {
			if described.isIn(listed) && idOf(listed, base.kind) != nil {
				stored = append(stored, listed)
				x.removeListed(r, listed)
			}
		}
	}
	if len(stored) > 0 {
		x.broke(list.last, "%s was refused, and yet the list has what it described, as %v", x.op.Name, idOf(stored[0], base.kind))
	}
}

// unusedMarkers are those of a request that no accepted one had.
func (x *tester) unusedMarkers(r check.Request) map[string]string {
	markers := x.newMarkers(r)
	maps.DeleteFunc(markers, func(_, marker string) bool {
		return slices.ContainsFunc(x.made, func(th *thing) bool {
			return strings.Contains(strings.ToLower(expression.Text([]any{th.sent, th.row})), marker)
		})
	})
	return markers
}

// removeListed removes, when the check ends, a row that a request made though no reply said so.
func (x *tester) removeListed(r check.Request, listed row) {
	kind := x.Graph.Subject(r.Operation)
	made := &tracked{kind: kind, by: r.Operation, as: r.As, keys: x.keysOf(r), markers: x.newMarkers(r)}
	if proved := x.proveRow(x.f.Context(), made, listed); proved != nil {
		x.found(made, proved.keys)
	}
}
