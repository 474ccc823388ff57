package contract

import (
	"maps"
	"slices"
)

// Tag is the property whose constant values tell a union's arms apart.
type Tag struct {
	Property string
	// Values holds, for each arm, the strings that it allows there; nil for an arm that does not list them.
	Values [][]string
}

// TagOf finds the property that the most arms pin to constants, preferring the discriminator's. It may be nil.
// An object with a string there certainly fails each arm that lists other values.
func TagOf(arms []*Schema, d *Discriminator) *Tag {
	pinned := map[string][][]string{}
	counts := map[string]int{}
	for i, arm := range arms {
		for _, part := range arm.All() {
			for _, p := range part.Properties {
				values, ok := p.Schema.Values()
				if !ok {
					continue
				}
				if pinned[p.Name] == nil {
					pinned[p.Name] = make([][]string, len(arms))
				}
				texts := onlyStrings(values)
				if old := pinned[p.Name][i]; old != nil {
					texts = slices.DeleteFunc(texts, func(text string) bool { return !slices.Contains(old, text) })
				} else {
					counts[p.Name]++
				}
				pinned[p.Name][i] = texts
			}
		}
	}
	if d != nil && pinned[d.Property] != nil {
		return &Tag{d.Property, pinned[d.Property]}
	}
	var best *Tag
	for _, name := range slices.Sorted(maps.Keys(pinned)) {
		tag := &Tag{name, pinned[name]}
		if len(tag.Known()) > 1 && counts[name] > 1 && tag.disjoint() && (best == nil || counts[name] > counts[best.Property]) {
			best = tag
		}
	}
	return best
}

// Known returns every value that some arm lists.
func (t *Tag) Known() []string {
	known := slices.Concat(t.Values...)
	slices.Sort(known)
	return slices.Compact(known)
}

func (t *Tag) disjoint() bool { return len(t.Known()) == len(slices.Concat(t.Values...)) }

func onlyStrings(values []any) []string {
	texts := []string{}
	for _, v := range values {
		if text, ok := v.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// untangle removes the cycles that would apply a schema to one value for ever.
func (l *loader) untangle() {
	for _, s := range l.order {
		l.breakCycle(s, func(s *Schema) []*Schema { return []*Schema{s.Ref} }, map[*Schema]bool{})
	}
	// A base that lists its heirs in a oneOf, while each heir takes in the base, is a common way to write inheritance.
	for _, s := range l.order {
		for i, part := range s.AllOf {
			base := part.Target()
			isHeir := func(arm *Schema) bool { return arm.Target() == s }
			if slices.ContainsFunc(base.OneOf, isHeir) || slices.ContainsFunc(base.AnyOf, isHeir) {
				common := *base
				common.OneOf, common.AnyOf = nil, nil
				s.AllOf[i] = &common
			}
		}
	}
	open := map[*Schema]bool{}
	for _, s := range l.order {
		l.breakCycle(s, (*Schema).inPlace, open)
	}
}

// breakCycle empties a schema that closes a cycle. open is true for those on the path, and false for those done.
func (l *loader) breakCycle(s *Schema, next func(*Schema) []*Schema, open map[*Schema]bool) {
	if _, met := open[s]; met || s == nil {
		return
	}
	open[s] = true
	for _, part := range next(s) {
		if open[part] {
			*s = Schema{Location: s.Location, Position: s.Position, source: s.source}
			l.fault(s, s.source, "the schema refers to itself without going into a property or an item")
			break
		}
		l.breakCycle(part, next, open)
	}
	open[s] = false
}

// OpenSets returns the enums and tagged unions that the pointers name. A pointer that names nothing is ignored.
func (c *Contract) OpenSets(pointers []string) map[*Schema]bool {
	open := map[*Schema]bool{}
	var mark func(*Schema)
	mark = func(s *Schema) {
		for _, part := range s.All() {
			if _, listed := part.Keywords["enum"]; listed || TagOf(part.Arms(), part.Discriminator) != nil {
				open[part] = true
				continue
			}
			for _, arm := range part.Arms() {
				mark(arm)
			}
		}
	}
	for _, pointer := range pointers {
		mark(c.SchemaAt(pointer))
	}
	return open
}

// Arms returns the schema's oneOf, or else its anyOf.
func (s *Schema) Arms() []*Schema {
	if len(s.OneOf) > 0 {
		return s.OneOf
	}
	return s.AnyOf
}
