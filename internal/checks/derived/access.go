package derived

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

const stranger = "stranger"

// others names the identities, but for a thing's maker, that have no right to all things.
func (x *tester) others(maker string) []string {
	return slices.DeleteFunc(x.identities(), func(name string) bool {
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

var (
	openWord   = regexp.MustCompile(`^(is)?(public|shared|published)$`)
	closedWord = regexp.MustCompile(`^(is)?private$`)
)

// privately sets each field that says who may see a thing to the fewest.
func (plan *planner) privately(kind *resource.Kind) row {
	set := row{}
	for _, field := range plan.freeFields(plan.makerOf(kind)) {
		switch name := resource.Plain(field.Name); {
		case contract.Among(resource.Choices(field.Schema), "private"):
			set[field.Name] = "private"
		case isType(field.Schema, "boolean") && name != "published" && (openWord.MatchString(name) || closedWord.MatchString(name)):
			set[field.Name] = closedWord.MatchString(name)
		}
	}
	return set
}

func saysOpen(th *thing) bool {
	for name, value := range th.row {
		if value == true && openWord.MatchString(resource.Plain(name)) || isGate(name) && (value == "public" || value == "unlisted") {
			return true
		}
	}
	return false
}

// owners gives the scene one of the owner's things, and its parents: new ones if it may, and otherwise listed ones.
func (x *tester) owners(kind *resource.Kind, sc scene, op *contract.Operation) *thing {
	if kind.Parent != nil && sc.things[kind.Parent] == nil && x.makerOf(kind.Parent) != nil {
		x.owners(kind.Parent, sc, nil)
	}
	var th *thing
	switch {
	case x.makerOf(kind) == nil:
		var err error
		th, err = x.existing(x.f.Context(), kind, sc)
		x.f.Must(err)
	case slices.Contains(kind.Actions, op):
		th = x.ready(op, kind, sc)
	default:
		if th, _ = x.tryMake(kind, sc, x.privately(kind)); th == nil {
			th, _ = x.tryMake(kind, sc, nil)
		}
	}
	if th != nil {
		sc.things[kind] = th
	}
	return th
}

// sight is what the plain routes show an identity of a thing.
type sight struct {
	unlisted bool            // its own list lacks the thing, though the maker's has it
	read     *exchange.Reply // nil where there is no route
}

func (s sight) unreadable() bool { return s.read != nil && denied(s.read) }

func (x *tester) sightOf(th *thing, identity string) sight {
	var s sight
	if th.kind.Lender != nil || th.guessed || th.scene.things[th.kind] == nil {
		return s
	}
	if read := th.kind.Read; x.callable(read) {
		if _, own := x.read(th); accepted(own) {
			s.read = x.ask(as(identity, x.request(read, th.scene)))
		}
	}
	if x.awaitListed(th, false) && !saysOpen(th) {
		list := x.list(as(identity, x.request(th.kind.List, th.scene)), th.kind, th)
		s.unlisted = list.whole && list.find(th) == nil
	}
	return s
}

// hidden says why a thing is not an identity's to see, by the evidence of any route but op. It is "" if it may be.
func (x *tester) hidden(th *thing, identity string, op *contract.Operation) string {
	for depth := 0; th != nil && depth < maxDepth && !saysOpen(th); depth++ {
		switch s := x.sightOf(th, identity); {
		case s.unlisted && op != th.kind.List:
			return fmt.Sprintf("its own list hides %s", th)
		case s.unreadable() && op != th.kind.Read && !mentionsScope(s.read):
			return fmt.Sprintf("it gets %d for %s", s.read.Status, th)
		}
		th = th.scene.things[th.kind.Parent]
	}
	return ""
}

// widely names a read that may show things of any kind.
var widely = regexp.MustCompile(`(search|export|feed|events|stream|activity|reports?)(\.\w+)?$`)

// exposed lists the kinds that a read with no id in its path may show.
func (plan *planner) exposed(op *contract.Operation) []*resource.Kind {
	kinds := plan.shows[op]
	for _, kind := range plan.Graph.Kinds[:min(len(plan.Graph.Kinds), 50)] {
		if len(plan.shows[op]) == 0 && len(kinds) < maxStirred && kind.Create != nil && op.Safe() && widely.MatchString(op.Path) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (plan *planner) touchesThings(op *contract.Operation) bool {
	last := plan.Graph.Last(op)
	named := last != nil && (last.List != nil || last.Create != nil || last.Replace != nil || len(plan.shows[op]) > 0)
	return plan.tellsCallersApart(op) && (named || last == nil && len(plan.exposed(op)) > 0) && len(plan.ownedParameters(op)) == 0
}

func (x *tester) tryAccess(op *contract.Operation) {
	x.needOthers()
	judged := 0
	for _, identity := range x.others("") {
		sc := newScene("")
		var subject *thing
		if kind := x.Graph.Last(op); kind != nil {
			if kind.Lender != nil {
				kind = kind.Parent
			} else if kind.List == nil && x.makerOf(kind) == nil && len(x.shows[op]) > 0 {
				kind = x.shows[op][0]
			}
			if subject = x.owners(kind, sc, op); subject == nil || !op.Safe() && !subject.own {
				continue
			}
		}
		if op.Safe() && x.readAs(identity, op, subject, sc) || !op.Safe() && x.writeAs(identity, op, subject, sc) {
			judged++
		}
	}
	if judged == 0 {
		x.f.Skipf("none of the owner's things is hidden from another identity, or the owner too is refused %s", op.Name)
	}
}

// readAs reports whether there was something that the read must not show.
func (x *tester) readAs(identity string, op *contract.Operation, subject *thing, sc scene) (judged bool) {
	things := []*thing{subject}
	for _, kind := range x.exposed(op) {
		if sc.things[kind] == nil && (subject == nil || kind.Parent == subject.kind || slices.Contains(x.referrers[subject.kind], kind)) {
			things = append(things, x.owners(kind, sc, nil))
		}
	}
	things = slices.DeleteFunc(things, func(th *thing) bool { return th == nil })
	reasons := make([]string, len(things))
	for i, th := range things {
		reasons[i] = x.hidden(th, identity, op)
		judged = judged || reasons[i] != "" || op == th.kind.Read && x.sightOf(th, identity).unreadable()
	}
	if !judged {
		return false
	}
	r := as(identity, x.request(op, sc))
	if streams(op) {
		if reply, i := x.overhears(r, things); i >= 0 && reasons[i] != "" {
			x.judge(!publicly.MatchString(prose(op)+op.Path), reply, "%s tells %s of %s, though %s", op.Name, identity, things[i], reasons[i])
		}
		return true
	}
	for i, th := range things {
		if reply, seen := x.sees(x.searching(r, th), th); seen && reasons[i] != "" && x.hidden(th, identity, op) != "" {
			// A list may well show a little of what cannot be opened.
			summary := op == th.kind.List && strings.Contains(reasons[i], " 403 ") && len(resource.Fields(resource.Rows(op))) < len(resource.Fields(th.kind.Schema))
			x.judge(!summary && !publicly.MatchString(prose(op)+op.Path), reply, "%s shows %s to %s, though %s", op.Name, th, identity, reasons[i])
		}
	}
	if subject != nil && reasons[0] != "" && len(things) == 1 && op != subject.kind.Read {
		x.sameAsOwners(r, subject, reasons[0])
	}
	return true
}

var publicly = regexp.MustCompile(`\b(public(ly)?|anyone|everyone|any (authenticated |signed-in )?(user|caller))\b`)

// sameAsOwners is for a read about a thing, such as its statistics, that has nothing of the thing's own to know it by.
func (x *tester) sameAsOwners(r check.Request, subject *thing, reason string) {
	theirs, own := x.ask(r), x.ask(as(subject.as, r))
	if !accepted(theirs) || !accepted(own) || len(own.Raw) == 0 || string(theirs.Raw) != string(own.Raw) || len(rowsIn(own.Body, subject.kind)) == 0 && resource.Rows(r.Operation) != nil {
		return
	}
	unknown := withQuery(r, nil)
	parameters := x.Graph.Parameters(r.Operation)
	x.inventPathID(unknown, parameters[len(parameters)-1])
	if denied(x.ask(unknown)) {
		x.judge(!publicly.MatchString(prose(r.Operation)+r.Operation.Path), theirs, "%s gives %s what it gives the owner, though %s", r.Operation.Name, r.As, reason)
	}
}

// sees reports whether a read shows a thing, on any page.
func (x *tester) sees(r check.Request, th *thing) (*exchange.Reply, bool) {
	if x.rowKind(r.Operation) == th.kind {
		list := x.list(r, th.kind, th)
		return list.last, list.find(th) != nil && shows(list.last, th)
	}
	if streams(r.Operation) {
		reply, i := x.overhears(r, []*thing{th})
		return reply, i >= 0
	}
	reply := x.ask(r)
	return reply, shows(reply, th)
}
