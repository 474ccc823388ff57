package derived

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

var (
	identifier = regexp.MustCompile(`(?i)(name|title|slug|sku|login|handle|email|reference|code|key|isbn|number|label)$`)
	taken      = regexp.MustCompile(`exist|taken|duplicate|in use|already|unique`)
	// isUnique finds a description that says so, and not its opposite.
	isUnique, notUnique = regexp.MustCompile(`(?i)\bunique\b`), regexp.MustCompile(`(?i)(not|non|n't)[ -](\w+ ){0,3}unique|unique (among|within|per) (\w+ )?(active|open|published)`)
)

// identifying reports whether a field may be one that no two things share.
func identifying(field resource.Field) bool {
	return !resource.IsEnumerated(field.Schema) && isType(field.Schema, "string") && (identifier.MatchString(field.Name) || isUnique.MatchString(field.Schema.Description()))
}

// statedUnique reports whether the contract says that no two things share a field.
func (plan *planner) statedUnique(op *contract.Operation, field resource.Field) bool {
	for _, said := range []string{field.Schema.Description(), resource.Property(plan.Graph.Subject(op).Schema, field.Name).Description()} {
		if isUnique.MatchString(said) {
			return !notUnique.MatchString(said)
		}
	}
	said := ""
	if conflict := op.Response(http.StatusConflict); conflict != nil {
		said = strings.ToLower(conflict.Description)
	}
	for sentence := range strings.SplitSeq(prose(op), ".") {
		if isUnique.MatchString(sentence) && !notUnique.MatchString(sentence) && !strings.Contains(sentence, "idempotency") {
			said += ". " + sentence
		}
	}
	// Where two fields are named, it may be the pair that is unique.
	named := slices.DeleteFunc(plan.freeFields(op), func(other resource.Field) bool { return !mentions(said, other.Name) })
	return taken.MatchString(said) && mentions(said, field.Name) && !strings.Contains(said, "idempotency "+field.Name) && (len(named) == 1 || !strings.Contains(said, " and "))
}

// namesUniquely finds "a unique identifier for the task", which says what a value stands for, and not that no two things share it.
var namesUniquely = regexp.MustCompile(`(?i)\bunique (\w+ )?(identifier|id|key|name|reference)\b`)

// demandsUnique reports whether a second thing with the same value admits no legal reading.
func (plan *planner) demandsUnique(op *contract.Operation, field resource.Field) bool {
	return op.Lists("409") || !namesUniquely.MatchString(field.Schema.Description()+resource.Property(plan.Graph.Subject(op).Schema, field.Name).Description())
}

func (plan *planner) mayConflict(op *contract.Operation) bool {
	return op == plan.Graph.Subject(op).Create && (op.Lists("409") || slices.ContainsFunc(plan.freeFields(op), func(field resource.Field) bool {
		return identifying(field) && plan.statedUnique(op, field)
	}))
}

func (x *tester) tryUnique(op *contract.Operation) {
	kind, sc := x.Graph.Subject(op), newScene("")
	first := x.make(kind, sc)
	x.settled(first)
	second, reply := x.submit(x.draft(kind, sc, nil), sc)
	if reply.Status == http.StatusConflict { // one for each parent, or for each thing that it refers to
		x.raceToCreate(kind, func(scene) row { return nil }, "for the same things")
		return
	}
	judged := false
	for _, field := range x.freeFields(op) {
		name, value := field.Name, first.sent[field.Name]
		if second == nil || !identifying(field) || value == nil || !alike(value, first.row[name]) || alike(value, second.sent[name]) {
			continue
		}
		sharing := func(th *thing) bool {
			return th != nil && !sameID(th.id, first.id) && jsonvalue.Equal(x.settled(th)[name], first.row[name])
		}
		twin, reply := x.submit(x.draft(kind, sc, row{name: value}), sc)
		if sharing(twin) && x.statedUnique(op, field) {
			x.judge(x.demandsUnique(op, field), reply, "the contract says that %s is unique, and %s and %s both have %s", name, first, twin, x.t.Show(value))
		}
		if !refused(reply) || denied(reply) {
			continue
		}
		judged = true
		if shouted := strings.ToUpper(expression.Text(value)); x.data.Fits(field.Schema, shouted) {
			if twin, reply = x.submit(x.draft(kind, sc, row{name: shouted}), sc); sharing(twin) {
				x.broke(reply, "a %s that is taken is refused, and yet in upper case it is accepted, and kept as the same value", name)
			}
		}
		x.renameTo(first, field, sharing)
		x.raceToCreate(kind, func(sc scene) row { return row{name: x.fieldsOf(x.draft(kind, sc, nil))[name]} }, "with one "+name)
	}
	if !judged {
		x.f.Skipf("%s takes the same value twice in each field that was tried, so none is known to be unique", op.Name)
	}
}

// renameTo gives another thing, by each update, a value that a create would have refused.
func (x *tester) renameTo(first *thing, field resource.Field, sharing func(*thing) bool) {
	for _, op := range first.kind.Updates() {
		if !x.callable(op) || !slices.ContainsFunc(x.editable(op), func(own resource.Field) bool { return own.Name == field.Name }) {
			continue
		}
		other, _ := x.tryMake(first.kind, first.scene.with(first), nil)
		if other == nil {
			return
		}
		x.settled(other)
		if reply := x.ask(x.edit(other, op, row{field.Name: first.sent[field.Name]})); accepted(reply) && sharing(other) {
			x.broke(reply, "a create refuses a %s that is taken, and yet %s gives %s that of %s", field.Name, op.Name, other, first)
		}
	}
}

// raceToCreate sends at once some creates of which, in turn, only one would be accepted.
func (x *tester) raceToCreate(kind *resource.Kind, shared func(scene) row, how string) {
	for range rounds {
		sc := newScene("")
		set := shared(sc)
		var requests []check.Request
		for range copies {
			requests = append(requests, x.draft(kind, sc, set))
		}
		replies, made := x.together(requests...)
		var ids []any
		for i, one := range made {
			if one != nil && !slices.ContainsFunc(ids, func(id any) bool {
				return sameID(id, one.id) && replies[i].Status != http.StatusCreated
			}) {
				ids = append(ids, one.id)
			}
			if len(ids) > 1 {
				x.broke(replies[i], "in turn, a second create %s is refused; of %d sent at once, more than one is accepted", how, copies)
			}
		}
	}
}

func (plan *planner) mayRace(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return op == kind.Create || op == kind.Patch && len(plan.editable(op)) > 1 || kind.Create != nil && op.Method == http.MethodPost && slices.Contains(kind.Actions, op)
}

func (x *tester) tryRace(op *contract.Operation) {
	switch kind := x.Graph.Subject(op); op {
	case kind.Create:
		x.raceCreates(kind)
	case kind.Patch:
		x.racePatches(kind)
	default:
		x.raceAction(kind, op)
	}
}

// raceCreates demands that each thing made at one instant has its own id, and its own fields.
func (x *tester) raceCreates(kind *resource.Kind) {
	sc := newScene("")
	x.make(kind, sc)
	var requests []check.Request
	for range copies {
		requests = append(requests, x.draft(kind, sc, nil))
	}
	replies, made := x.together(requests...)
	var things []*thing
	for i, reply := range replies {
		th := x.thingFrom(requests[i], reply, made[i], sc)
		if th == nil {
			continue
		}
		if reply.Status == http.StatusCreated && len(markersOf(th)) > 0 && slices.ContainsFunc(things, func(other *thing) bool { return sameID(other.id, th.id) }) {
			x.broke(reply, "two creates that differ, sent at once, both got the id %v", th.id)
		}
		things = append(things, th)
	}
	if len(things) < 2 {
		x.f.Skipf("fewer than two of %d creates sent at once were accepted", copies)
	}
	for _, th := range things {
		x.created(th, false)
	}
}

// racePatches demands that no update is lost, where each names a field of its own.
func (x *tester) racePatches(kind *resource.Kind) {
	th, op, overlapped := x.make(kind, newScene("")), kind.Patch, false
	if slices.ContainsFunc(x.Graph.Input(op).Fields, func(field resource.Field) bool { return field.Required }) {
		x.f.Skipf("each %s names the same required fields, so the last one wins", op.Name)
	}
	x.settled(th)
	var fields []resource.Field
	for _, field := range x.editable(op) {
		if value, ok := x.another(field, th.row[field.Name]); ok && !isGate(field.Name) && len(fields) < copies && !identifying(field) || ok && len(fields) == 0 {
			if accepted(x.ask(x.edit(th, op, row{field.Name: value}))) && alike(value, x.settled(th)[field.Name]) {
				fields = append(fields, field)
			}
		}
	}
	for round := 0; round < rounds && len(fields) > 1; round++ {
		var requests []check.Request
		for _, field := range fields {
			value, _ := x.another(field, th.row[field.Name])
			requests = append(requests, x.edit(th, op, row{field.Name: value}))
		}
		before := th.row
		replies, _ := x.together(requests...)
		for i, reply := range replies {
			name := fields[i].Name
			if !accepted(reply) {
				continue
			}
			overlapped = true
			if !x.await(func() bool { return !jsonvalue.Equal(x.settled(th)[name], before[name]) }) {
				x.broke(reply, "%d updates, each of a field of its own, were sent at once; that of %s was accepted, and is lost", len(replies), name)
			}
		}
	}
	if !overlapped {
		x.f.Skipf("%s has no two fields that can be set each by itself", op.Name)
	}
}

// raceAction demands one winner of an action that, in turn, is accepted once.
func (x *tester) raceAction(kind *resource.Kind, op *contract.Operation) {
	th := x.ready(op, kind, newScene(""))
	if first, second := x.act(th, op), x.ask(x.request(op, th.scene)); !accepted(first) || !refused(second) {
		x.f.Skipf("%s is not one that is accepted once, and then refused", op.Name)
	}
	for range rounds / 2 {
		th = x.ready(op, kind, newScene(""))
		var requests []check.Request
		for range copies {
			requests = append(requests, x.request(op, th.scene))
		}
		replies, _ := x.together(requests...)
		if won := slices.DeleteFunc(replies, func(reply *exchange.Reply) bool { return !accepted(reply) }); len(won) > 1 {
			x.broke(won[1], "in turn, a second %s is refused; of %d sent at once, %d are accepted", op.Name, copies, len(won))
		}
	}
}
