package sample

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// maxPlaces bounds the walk over one operation, whose schemas may branch without end. Shallow places come first.
const maxPlaces = 1000

// place is somewhere in a request: a parameter, the body, or a value inside one.
type place struct {
	parent  *place
	key     string // the property that leads here from the parent; "" for an item, an arm or a root
	arm     bool   // the same value as the parent's, narrowed to one arm of a union
	label   string
	name    string // the nearest property's or parameter's
	schemas []*contract.Schema
	shape   shape
	known   int // how many of the shape's parts the parent has already dealt with, where this is an arm
	sample  any // a valid value
}

// set returns root with edit applied at p, building valid parents where root has none.
func (g *Generator) set(p *place, root any, edit func(old any) any) any {
	if p.parent == nil {
		return edit(root)
	}
	return g.set(p.parent, root, func(outer any) any {
		if p.arm {
			if outer == nil || !g.fits(p.schemas, outer) {
				outer = jsonvalue.Clone(p.sample)
			}
			return edit(outer)
		}
		if p.key != "" {
			object := objectAt(p.parent, outer)
			object[p.key] = edit(object[p.key])
			return object
		}
		items, _ := outer.([]any)
		if len(items) == 0 {
			items, _ = jsonvalue.Clone(p.parent.sample).([]any)
		}
		if len(items) == 0 {
			return []any{edit(nil)}
		}
		items[0] = edit(items[0])
		return items
	})
}

func objectAt(p *place, v any) map[string]any {
	for _, candidate := range []any{v, jsonvalue.Clone(p.sample)} {
		if object, ok := candidate.(map[string]any); ok {
			return object
		}
	}
	return map[string]any{}
}

// inner lists the places directly inside p.
func (p *place) inner() []*place {
	var places []*place
	add := func(key, label string, schemas []*contract.Schema) {
		child := &place{parent: p, key: key, label: p.label + "." + label, name: p.name, schemas: schemas, shape: flatten(schemas)}
		if key != "" {
			child.name = key
		}
		if len(schemas) > 0 && !child.repeats() {
			places = append(places, child)
		}
	}
	if unions := p.shape.unions(); len(unions) > 0 {
		for i, arm := range unions[0].Arms() {
			s := p.shape.withArm(unions[0], arm)
			// The tag that withArm puts in front is for building samples, and is no constraint of the contract.
			places = append(places, &place{
				parent: p, arm: true, label: p.label + "." + armLabel(unions[0], i), name: p.name,
				schemas: s, shape: p.shape.with(arm), known: len(p.shape),
			})
		}
	}
	own := p.shape[p.known:]
	for _, name := range own.names() {
		if !p.shape.readOnly(name) && name != "" {
			add(name, name, p.shape.member(name))
		}
	}
	if len(own.item(0)) > 0 {
		add("", "0", p.shape.item(0))
	}
	if rest := own.member("conformKey"); len(rest) > 0 && !slices.ContainsFunc(rest, func(s *contract.Schema) bool { return s.Never }) {
		add("conformKey", "any", p.shape.member("conformKey"))
	}
	return places
}

// repeats reports whether a recursive schema has come round again.
func (p *place) repeats() bool {
	for outer := p.parent; outer != nil; outer = outer.parent {
		if slices.Contains(outer.shape, p.schemas[0].Target()) {
			return true
		}
	}
	return false
}

func armLabel(union *contract.Schema, i int) string {
	arm := union.Arms()[i]
	if tag := contract.TagOf(union.Arms(), union.Discriminator); tag != nil && len(tag.Values[i]) == 1 {
		return tag.Values[i][0]
	}
	if name := arm.Ref.Name(); name != "" {
		return name
	}
	return "arm" + strconv.Itoa(i+1)
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// namer hands out names that are safe in a check's id, and distinct.
type namer map[string]bool

func (n namer) name(wish string) string {
	wish = unsafeInName.ReplaceAllString(wish, "_")
	name := wish
	for i := 2; n[name]; i++ {
		name = wish + "-" + strconv.Itoa(i)
	}
	n[name] = true
	return name
}
