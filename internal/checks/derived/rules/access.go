package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

const stranger = "stranger"

// others names the identities, but for a thing's maker, that have no right to all things.
func (x *tester) others(maker string) []string {
	return slices.DeleteFunc(x.Identities(), func(name string) bool {
		return name == cmp.Or(maker, config.Owner) || x.Config.Identities[name].Privileged
	})
}

// tellsCallersApart reports whether an operation may show one identity what it hides from another. Some contracts do not
// mention credentials at all, and then only the config shows that there are any.
func (plan *planner) tellsCallersApart(op *contract.Operation) bool {
	return plan.needsCredentials(op) || len(op.Security) == 0 && len(plan.Config.Identities) > 1
}

func (x *tester) needOthers() {
	if len(x.others("")) == 0 {
		x.f.Skipf("needs identities.%s in conform.yaml", stranger)
	}
}

// privately sets each field that says who may see a thing to the fewest.
func (plan *planner) privately(kind *resource.Kind) setup.Row {
	set := setup.Row{}
	for _, field := range plan.FreeFields(plan.MakerOf(kind)) {
		switch name := resource.Plain(field.Name); {
		case contract.Among(resource.Choices(field.Schema), "private"):
			set[field.Name] = "private"
		case setup.IsType(field.Schema, "boolean") && name != "published" && (guess.PublicFlag.MatchString(name) || guess.PrivateFlag.MatchString(name)):
			set[field.Name] = guess.PrivateFlag.MatchString(name)
		}
	}
	return set
}

func saysOpen(inst *setup.Instance) bool {
	for name, value := range inst.Row {
		plain := resource.Plain(name)
		switch {
		case value == true && guess.PublicFlag.MatchString(plain), value == false && guess.PrivateFlag.MatchString(plain):
			return true
		case setup.IsStateField(name) && (value == "public" || value == "unlisted"):
			return true
		}
	}
	return false
}

// owners gives the fixtures one of the owner's things, and its parents: new ones if it may, and otherwise listed ones.
func (x *tester) owners(kind *resource.Kind, fixtures setup.Fixtures, op *contract.Operation) *setup.Instance {
	if kind.Parent != nil && fixtures.Instances[kind.Parent] == nil && x.MakerOf(kind.Parent) != nil {
		x.owners(kind.Parent, fixtures, nil)
	}
	var inst *setup.Instance
	switch {
	case x.MakerOf(kind) == nil:
		var err error
		inst, err = x.Existing(x.f.Context(), kind, fixtures)
		x.f.Must(err)
	case slices.Contains(kind.Actions, op):
		inst = x.ready(op, kind, fixtures)
	default:
		if inst, _ = x.tryMake(kind, fixtures, x.privately(kind)); inst == nil {
			inst, _ = x.tryMake(kind, fixtures, nil)
		}
	}
	if inst != nil {
		fixtures.Instances[kind] = inst
	}
	return inst
}

// visibility is what the plain routes show an identity of a thing.
type visibility struct {
	unlisted bool            // its own list lacks the thing, though the maker's has it
	read     *exchange.Reply // nil where there is no route
}

func (s visibility) unreadable() bool { return s.read != nil && setup.Denied(s.read) }

func (x *tester) visibilityOf(inst *setup.Instance, identity string) visibility {
	var s visibility
	if inst.Kind.Lender != nil || inst.Guessed || inst.Fixtures.Instances[inst.Kind] == nil {
		return s
	}
	if read := inst.Kind.Read; x.Callable(read) {
		if _, own := x.read(inst); setup.Accepted(own) {
			s.read = x.ask(setup.As(identity, x.request(read, inst.Fixtures)))
		}
	}
	if x.awaitListed(inst, false) && !saysOpen(inst) {
		list := x.list(setup.As(identity, x.request(inst.Kind.List, inst.Fixtures)), inst.Kind, inst)
		s.unlisted = list.Whole && list.Find(inst) == nil
	}
	return s
}

// hidden says why a thing is not an identity's to see, by the evidence of any route but op. It is "" if it may be.
func (x *tester) hidden(inst *setup.Instance, identity string, op *contract.Operation) string {
	for depth := 0; inst != nil && depth < setup.MaxDepth && !saysOpen(inst); depth++ {
		switch s := x.visibilityOf(inst, identity); {
		case s.unlisted && op != inst.Kind.List:
			return fmt.Sprintf("its own list hides %s", inst)
		case s.unreadable() && op != inst.Kind.Read && !mentionsScope(s.read):
			return fmt.Sprintf("it gets %d for %s", s.read.Status, inst)
		}
		inst = inst.Fixtures.Instances[inst.Kind.Parent]
	}
	return ""
}

// exposed lists the kinds that a read with no id in its path may show.
func (plan *planner) exposed(op *contract.Operation) []*resource.Kind {
	kinds := slices.Clone(plan.Shows[op])
	unknown := !slices.ContainsFunc(kinds, func(kind *resource.Kind) bool { return kind.Create != nil || kind.Read != nil })
	for _, kind := range plan.Graph.Kinds[:min(len(plan.Graph.Kinds), 50)] {
		if unknown && len(kinds) < maxKindsWritten && kind.Create != nil && op.Safe() && guess.ShowsAnyKind.MatchString(op.Path) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (plan *planner) touchesThings(op *contract.Operation) bool {
	last := plan.Graph.Last(op)
	named := last != nil && (last.List != nil || last.Create != nil || last.Replace != nil || len(plan.Shows[op]) > 0)
	return plan.tellsCallersApart(op) && (named || last == nil && len(plan.exposed(op)) > 0) && len(plan.OwnedParameters(op)) == 0
}

func (x *tester) tryAccess(op *contract.Operation) {
	x.needOthers()
	judged := 0
	for _, identity := range x.others("") {
		fixtures := setup.NewFixtures("")
		var subject *setup.Instance
		if kind := x.Graph.Last(op); kind != nil {
			if kind.Lender != nil {
				kind = kind.Parent
			} else if kind.List == nil && x.MakerOf(kind) == nil && len(x.Shows[op]) > 0 {
				kind = x.Shows[op][0]
			}
			if subject = x.owners(kind, fixtures, op); subject == nil || !op.Safe() && !subject.Own {
				continue
			}
		}
		if op.Safe() && x.readAs(identity, op, subject, fixtures) || !op.Safe() && x.writeAs(identity, op, subject, fixtures) {
			judged++
		}
	}
	if judged == 0 {
		x.f.Skipf("none of the owner's things is hidden from another identity, or the owner too is refused %s", op.Name)
	}
}

// readAs reports whether there was something that the read must not show.
func (x *tester) readAs(identity string, op *contract.Operation, subject *setup.Instance, fixtures setup.Fixtures) (judged bool) {
	instances := []*setup.Instance{subject}
	for _, kind := range x.exposed(op) {
		if fixtures.Instances[kind] == nil && (subject == nil || kind.Parent == subject.Kind || slices.Contains(x.Referrers[subject.Kind], kind)) {
			instances = append(instances, x.owners(kind, fixtures, nil))
		}
	}
	instances = slices.DeleteFunc(instances, func(inst *setup.Instance) bool { return inst == nil })
	reasons := make([]string, len(instances))
	for i, inst := range instances {
		reasons[i] = x.hidden(inst, identity, op)
		judged = judged || reasons[i] != "" || op == inst.Kind.Read && x.visibilityOf(inst, identity).unreadable()
	}
	if !judged {
		return false
	}
	r := setup.As(identity, x.request(op, fixtures))
	if setup.Streams(op) {
		if reply, i := x.leaksOnStream(r, instances); i >= 0 && reasons[i] != "" {
			x.judge(!guess.SaysPublic.MatchString(setup.Prose(op)+op.Path), reply, "%s tells %s of %s, though %s", op.Name, identity, instances[i], reasons[i])
		}
		return true
	}
	for i, inst := range instances {
		if reply, seen := x.sees(x.searching(r, inst), inst); seen && reasons[i] != "" && x.hidden(inst, identity, op) != "" {
			// A list may well show a little of what cannot be opened.
			summary := op == inst.Kind.List && strings.Contains(reasons[i], " 403 ") && len(resource.Fields(resource.Rows(op))) < len(resource.Fields(inst.Kind.Schema))
			x.judge(!summary && !guess.SaysPublic.MatchString(setup.Prose(op)+op.Path), reply, "%s shows %s to %s, though %s", op.Name, inst, identity, reasons[i])
		}
	}
	if subject != nil && reasons[0] != "" && len(instances) == 1 && op != subject.Kind.Read {
		x.sameAsOwners(r, subject, reasons[0])
	}
	return true
}

// sameAsOwners is for a read about a thing, such as its statistics, that has nothing of the thing's own to know it by.
func (x *tester) sameAsOwners(r check.Request, subject *setup.Instance, reason string) {
	theirs, own := x.ask(r), x.ask(setup.As(subject.As, r))
	if !setup.Accepted(theirs) || !setup.Accepted(own) || len(own.Raw) == 0 || string(theirs.Raw) != string(own.Raw) || len(setup.RowsIn(own.Body, subject.Kind)) == 0 && resource.Rows(r.Operation) != nil {
		return
	}
	unknown := setup.WithQuery(r, nil)
	parameters := x.Graph.Parameters(r.Operation)
	x.InventPathID(unknown, parameters[len(parameters)-1])
	if setup.Denied(x.ask(unknown)) {
		x.judge(!guess.SaysPublic.MatchString(setup.Prose(r.Operation)+r.Operation.Path), theirs, "%s gives %s what it gives the owner, though %s", r.Operation.Name, r.As, reason)
	}
}

// sees reports whether a read shows a thing, on any page.
func (x *tester) sees(r check.Request, inst *setup.Instance) (*exchange.Reply, bool) {
	if x.rowKind(r.Operation) == inst.Kind {
		list := x.list(r, inst.Kind, inst)
		return list.Last, list.Find(inst) != nil && shows(list.Last, inst)
	}
	if setup.Streams(r.Operation) {
		reply, i := x.leaksOnStream(r, []*setup.Instance{inst})
		return reply, i >= 0
	}
	reply := x.ask(r)
	return reply, shows(reply, inst) && !x.onlyRepeats(r, reply, inst)
}

// onlyRepeats reports whether a search for a thing's text shows it no more often than one for text that nothing has, since a
// reply may say what was asked.
func (x *tester) onlyRepeats(r check.Request, reply *exchange.Reply, inst *setup.Instance) bool {
	if !hasMarker(expression.Text([]any{r.Values.Query, r.Values.Body}), inst) {
		return false
	}
	r.Values = r.Values.Clone()
	setup.WithNewMarkers([]any{r.Values.Query, r.Values.Body})
	asked := guard.Marker.FindAllString(expression.Text([]any{r.Values.Query, r.Values.Body}), -1)
	count := func(reply *exchange.Reply, markers []string) int {
		shown := guard.Marker.FindAllString(strings.ToLower(string(reply.Raw)), -1)
		return len(slices.DeleteFunc(shown, func(text string) bool { return !slices.Contains(markers, text) }))
	}
	repeats := count(x.ask(r), asked)
	return repeats > 0 && count(reply, markersOf(inst)) <= repeats
}
