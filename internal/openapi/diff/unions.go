package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// maxForms bounds the product of unions that apply to one value.
const maxForms = 2000

// form is one alternative on the narrow side of a union. Each of its values must fit some alternative on the other.
type form struct {
	label   string
	arm     arm
	partner *node   // with the alternative that is most like it, if there is one
	others  []*node // with the rest that might take its values
	wide    []*flat
}

// alternatives spells a schema out as the choices that it leaves, each of one type and with no union.
// How the unions were nested, and what was written beside them, then no longer shows.
func (j *judge) alternatives(from arm, found []arm) []arm {
	f := flatten(from.schemas)
	switch types := f.types(); {
	case len(found) > maxForms || f.empty():
	case len(f.choices) > 0:
		for _, choice := range f.choices[0] {
			next := arm{cmp.Or(choice.name, from.name), slices.Concat(from.schemas, choice.schemas), from.selector}
			if choice.selector.keys != nil {
				next.selector = choice.selector
			}
			if isNull(choice.schemas[0]) {
				next = arm{schemas: choice.schemas} // what stands beside the union is meant for its other arms
			}
			found = j.alternatives(next, found)
		}
	case len(types) > 1:
		for _, name := range types {
			if j.typed[name] == nil {
				j.typed[name] = &contract.Schema{Types: []string{name}}
			}
			found = append(found, arm{from.name, slices.Concat(from.schemas, all{j.typed[name]}), from.selector})
		}
	default:
		found = append(found, from)
	}
	return found
}

func (g *graph) openUnion(n *node) {
	narrow, wide := g.narrow(), 1-g.narrow()
	var sides [2]union
	var described [2][]traits
	for i, written := range n.written {
		sides[i].arms = g.alternatives(arm{schemas: written}, nil)
		if len(sides[i].arms) > maxForms {
			n.findings = []finding{{level: Notice, rule: "not-compared", text: "`" + anyPath + "` has too many alternatives to compare"}}
			return
		}
		for _, a := range sides[i].arms {
			described[i] = append(described[i], traitsOf(a))
		}
	}
	with := func(own, other arm) *node {
		var written [2]all
		var selectors [2]selector
		written[narrow], written[wide] = own.schemas, other.schemas
		selectors[narrow], selectors[wide] = own.selector, other.selector
		for i, pin := range pins(selectors, written) {
			written[i] = slices.Concat(written[i], g.interned(pin))
		}
		return g.node(written)
	}
	for _, p := range pairArms(sides) {
		if p.arms[narrow] == nil {
			n.findings = append(n.findings, g.alternative(n, Compatible, wide, p.label, *p.arms[wide]))
			continue
		}
		f := form{label: p.label, arm: *p.arms[narrow]}
		own := traitsOf(f.arm)
		for i, other := range described[wide] {
			f.wide = append(f.wide, other.flat)
			if a := &sides[wide].arms[i]; a == p.arms[wide] {
				f.partner = with(f.arm, *a)
			} else if affinity(own, other) >= 0 && (f.arm.selector.keys == nil || a.selector.keys == nil) { // a discriminator allows no other arm
				f.others = append(f.others, with(f.arm, *a))
			}
		}
		n.forms = append(n.forms, f)
	}
	n.findings = append(n.findings, g.ambiguity(n)...)
}

// interned gives one schema for equal pins, or a cycle through a discriminator would never meet a node twice.
func (g *graph) interned(pin all) all {
	if pin == nil {
		return nil
	}
	key := fmt.Sprintf("%q %q %q", pin[0].Properties[0].Name, pin[0].Properties[0].Schema.Keywords["enum"], pin[0].Required)
	g.typed[key] = cmp.Or(g.typed[key], pin[0])
	return all{g.typed[key]}
}

// covered says whether every value of a form is allowed on the other side.
func (g *graph) covered(f form) bool {
	return g.coveredElsewhere(f) || f.partner != nil && !g.breaks(f.partner)
}

func (g *graph) coveredElsewhere(f form) bool {
	own := flatten(f.arm.schemas)
	if values, listed := own.finite(); listed && !slices.ContainsFunc(values, func(v any) bool {
		return !slices.ContainsFunc(f.wide, func(wide *flat) bool { return wide.allows(v) })
	}) {
		return true
	}
	// Outside JSON a number is text, and so fits where any text does.
	asText := g.request && !contract.IsJSON(g.mediaType) && own.scalar()
	return slices.ContainsFunc(f.wide, func(wide *flat) bool { return wide.takesAnything() || asText && wide.takesAnyText() }) ||
		slices.ContainsFunc(f.others, func(other *node) bool { return !g.breaks(other) })
}

// resolve turns a union's forms into what is reported: an edge to each partner, or the loss of a form that has none.
func (g *graph) resolve(n *node) {
	if n.forms == nil {
		return
	}
	var edges []edge
	var findings []finding
	for _, f := range n.forms {
		switch elsewhere := g.coveredElsewhere(f); {
		case f.partner == nil && elsewhere:
			findings = append(findings, g.alternative(n, Compatible, g.narrow(), f.label, f.arm))
		case f.partner == nil:
			findings = append(findings, g.alternative(n, Breaking, g.narrow(), f.label, f.arm))
		case elsewhere && g.breaks(f.partner):
			harmless := g.alternative(n, Compatible, g.narrow(), f.label, f.arm)
			harmless.rule = "alternative-changed"
			harmless.text = fmt.Sprintf("the alternative `%s` of `%s` changed, and the others allow the difference", f.label, anyPath)
			findings = append(findings, harmless)
		case len(n.forms) == 1:
			edges = append(edges, edge{"", f.partner})
		default:
			edges = append(edges, edge{"[" + f.label + "]", f.partner})
		}
	}
	n.edges, n.findings, n.forms = edges, append(n.findings, findings...), nil
}

// alternative is the finding for an alternative that only one side has.
func (g *graph) alternative(n *node, level Level, side int, label string, a arm) finding {
	verb, direction, where := [2]string{"removed", "added"}[side], "response", " for the status `"+anyStatus+"`"
	if g.request {
		direction, where = "request", ""
	}
	f := finding{level: level, rule: direction + "-alternative-" + verb, at: n.flats[1].position()}
	f.text = fmt.Sprintf("%s the alternative `%s` in the %s's `%s`%s", verb, label, direction, anyPath, where)
	for _, s := range a.schemas {
		if s != nil && s.Location != "" { // the last is the arm itself
			f.edit = verb + " " + s.Location
			if side == 1 {
				f.at = s.Position
			}
		}
	}
	if f.edit != "" {
		f.edit += " " + label
	}
	return f
}

// ambiguity finds plain values that fit two arms of a oneOf, which refuses them, on the wide side only.
// Objects that overlap count only where the other side has an anyOf: contracts commonly write oneOf for them and mean anyOf.
func (g *graph) ambiguity(n *node) []finding {
	overlaps := func(f *flat) (most int) {
		for _, u := range f.unions {
			for i, a := range u.arms {
				for _, b := range u.arms[:i] {
					if u.exclusive && shareAValue(flatten(a.schemas), flatten(b.schemas)) {
						most++
					}
				}
			}
		}
		return most
	}
	wide, narrow := n.flats[1-g.narrow()], n.flats[g.narrow()]
	if overlaps(wide) <= overlaps(narrow) && !excludesMore(wide, narrow) {
		return nil
	}
	text := "some values of `" + anyPath + "` fit two arms of a oneOf, which refuses them, in the " + [2]string{"new", "old"}[g.narrow()] + " contract only"
	return []finding{{level: Breaking, rule: "one-of-overlap-changed", text: text, at: n.flats[1].position()}}
}

// excludesMore reports whether an anyOf of one schema is a oneOf in the other, with arms that a value can fit at once.
func excludesMore(f, other *flat) bool {
	for i, u := range f.unions {
		if u.exclusive && len(f.unions) == len(other.unions) && !other.unions[i].exclusive && !disjoint(u) {
			return true
		}
	}
	return false
}
