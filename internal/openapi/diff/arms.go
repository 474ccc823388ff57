package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/openapi/contract"
)

// armPrefix makes an arm's label look like a reference, which is what oasdiff matches arms by.
const armPrefix = "#/components/schemas/"

// armPair is one alternative of a union in both contracts. It is nil on a side that lacks it.
type armPair struct {
	label string
	arms  [2]*arm
}

// traits describes an arm well enough to know it again after an edit.
type traits struct {
	types string
	tags  map[string]string // the properties that have one possible value
	flat  *flat
	facts func() map[string]bool // dear to work out, and only needed among arms that types and tags do not tell apart
}

func traitsOf(a arm) traits {
	f := flatten(a.schemas)
	t := traits{types: strings.Join(f.types(), "|"), tags: map[string]string{}, flat: f}
	t.facts = sync.OnceValue(func() map[string]bool {
		facts := map[string]bool{}
		f.describe("", 3, facts)
		return facts
	})
	for name, schemas := range f.properties {
		if values, _ := flatten(schemas).values(); len(values) == 1 {
			t.tags[name] = fmt.Sprint(values[0])
		}
	}
	return t
}

// describe adds what the schema asserts, down to a depth.
func (f *flat) describe(at string, depth int, facts map[string]bool) {
	facts[fmt.Sprint(at, " is ", f.types())] = true
	values, _ := f.values()
	for _, value := range values {
		facts[fmt.Sprint(at, " may be ", value)] = true
	}
	for _, name := range f.required {
		facts[at+" needs "+name] = true
	}
	for _, part := range f.parts {
		for keyword, value := range part.Keywords {
			if keyword != "enum" && keyword != "const" {
				facts[fmt.Sprint(at, " ", keyword, value)] = true
			}
		}
		if part.Format != "" {
			facts[at+" as "+part.Format] = true
		}
	}
	if depth == 0 {
		return
	}
	for name, schemas := range f.properties {
		flatten(schemas).describe(at+"/"+name, depth-1, facts)
	}
	if items := f.child(func(s *contract.Schema) *contract.Schema { return s.Items }); items != nil {
		flatten(items).describe(at+"[]", depth-1, facts)
	}
	for _, u := range f.unions {
		for _, a := range u.arms {
			flatten(a.schemas).describe(at+"|", depth-1, facts)
		}
	}
}

// affinity is negative for two arms that no value could satisfy both of. A shared tag outweighs all else.
func affinity(a, b traits) float64 {
	score := 0.0
	for name, value := range a.tags {
		switch other, ok := b.tags[name]; {
		case ok && other != value:
			return -1
		case ok:
			score += 2
		}
	}
	if score == 0 && a.types != "" && b.types != "" && !overlap(a.types, b.types) {
		return -1
	}
	return score
}

// resemblance is the share of facts that two arms have in common.
func resemblance(a, b traits) float64 {
	shared, ours, theirs := 0, a.facts(), b.facts()
	for fact := range ours {
		if theirs[fact] {
			shared++
		}
	}
	return float64(shared) / float64(len(ours)+len(theirs)-shared)
}

func overlap(a, b string) bool {
	widen := strings.NewReplacer("integer", "number")
	return slices.ContainsFunc(strings.Split(widen.Replace(a), "|"), func(name string) bool { return strings.Contains(widen.Replace(b), name) })
}

// pairArms matches the most alike first, so that neither order nor names matter.
func pairArms(unions [2]union) []armPair {
	var described [2][]traits
	for i, u := range unions {
		for _, a := range u.arms {
			described[i] = append(described[i], traitsOf(a))
		}
	}
	type match struct {
		old, new int
		score    float64
	}
	var matches []match
	rivals := [2]map[int]int{{}, {}}
	for i, before := range described[0] {
		for j, after := range described[1] {
			score := affinity(before, after)
			if name := unions[0].arms[i].name; score >= 0 && name != "" && name == unions[1].arms[j].name {
				score += 0.001 // only to settle a tie
			}
			if keys := unions[0].arms[i].selector.keys; score >= 0 && keys != nil && slices.Equal(keys, unions[1].arms[j].selector.keys) {
				score += 0.002 // likewise, and the wire counts for more than a name
			}
			if score >= 0 {
				matches = append(matches, match{i, j, score})
				rivals[0][i]++
				rivals[1][j]++
			}
		}
	}
	for n, m := range matches {
		if rivals[0][m.old] > 1 || rivals[1][m.new] > 1 {
			matches[n].score += resemblance(described[0][m.old], described[1][m.new])
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	partner, taken := map[int]int{}, map[int]bool{}
	for _, m := range matches {
		if _, done := partner[m.old]; !done && !taken[m.new] {
			partner[m.old], taken[m.new] = m.new, true
		}
	}

	var pairs []armPair
	used := map[string]int{}
	add := func(t traits, before, after *arm) {
		label := cmp.Or(strings.Join(slices.Sorted(maps.Values(t.tags)), ","), cmp.Or(after, before).name, t.types, "arm")
		if used[label]++; used[label] > 1 {
			label = fmt.Sprint(label, " ", used[label])
		}
		pairs = append(pairs, armPair{label, [2]*arm{before, after}})
	}
	for i, t := range described[0] {
		var after *arm
		if j, ok := partner[i]; ok {
			after = &unions[1].arms[j]
		}
		add(t, &unions[0].arms[i], after)
	}
	for j, t := range described[1] {
		if !taken[j] {
			add(t, nil, &unions[1].arms[j])
		}
	}
	return pairs
}

// sink moves a property that f has beside its union into each arm, if that is where other has it.
func (f *flat) sink(other *flat) {
	if len(f.unions) != 1 || len(other.unions) != 1 {
		return
	}
	moved := &contract.Schema{}
	for _, name := range slices.Sorted(maps.Keys(f.properties)) {
		inArm := func(a arm) bool { return flatten(a.schemas).properties[name] != nil }
		if other.properties[name] != nil || !slices.ContainsFunc(other.unions[0].arms, inArm) {
			continue
		}
		for _, schema := range f.properties[name] {
			moved.Properties = append(moved.Properties, contract.Property{Name: name, Schema: schema})
		}
		delete(f.properties, name)
		if at := slices.Index(f.required, name); at >= 0 {
			moved.Required, f.required = append(moved.Required, name), slices.Delete(f.required, at, at+1)
		}
	}
	for i := range f.unions[0].arms {
		if a := &f.unions[0].arms[i]; len(moved.Properties) > 0 {
			a.schemas = append(a.schemas, moved)
		}
	}
}
