package sample

import (
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Mutation is an edit that certainly makes a valid reply break its schema. It is derived from the schema alone,
// never by asking the validator, so that it can test the validator.
type Mutation struct {
	Name   string // stable, and unique in the operation, such as 200.body.items.0.id.required
	Status string // as the contract writes it
	Kind   string // required, type or enum
	// Apply edits a copy of a decoded JSON body, line or event's data. ok is false where the value lacks the place.
	// The data of a typed-data stream must have its type filled in.
	Apply func(value any) (mutated any, ok bool)
}

type edit func(any) (any, bool)

// spot is a place in a reply.
type spot struct {
	label   string
	shape   shape
	known   int    // how many of the shape's parts were dealt with before an arm was added
	spared  string // the tag that chose the arm: an edit of it would choose another
	outer   []*contract.Schema
	through func(edit) edit // turns an edit of this place into one of the whole value
}

type mutator struct {
	*Generator
	status    string
	typed     bool // the root's tag may come from the event's name, so dropping it breaks nothing
	names     namer
	mutations []Mutation
}

// Mutations lists the edits for each of the operation's responses.
func (g *Generator) Mutations(op *contract.Operation) []Mutation {
	m := &mutator{Generator: g, names: namer{}}
	for _, r := range op.Responses {
		for _, media := range r.Content {
			label, s := g.valueSchema(op, media)
			if s == nil {
				continue
			}
			m.status, m.typed = r.Status, label == "data" && g.frames[op.Name] == validate.TypedData
			queue := []spot{{label: r.Status + "." + label, shape: flatten(list(s)), through: func(e edit) edit { return e }}}
			for i := 0; i < min(len(queue), maxPlaces); i++ {
				queue = append(queue, m.visit(queue[i])...)
			}
		}
	}
	return m.mutations
}

// valueSchema returns the schema of the decoded value, or nil where that is not certain.
func (g *Generator) valueSchema(op *contract.Operation, media *contract.Media) (label string, s *contract.Schema) {
	data := func(envelope *contract.Schema) *contract.Schema {
		return shape(contract.Properties(envelope.All(), "data")).whole()
	}
	label, s = "data", media.Schema
	switch framing := g.frames[op.Name]; {
	case contract.IsJSON(media.Type) && flatten(list(s)).format() != "binary":
		return "body", s
	case contract.IsLines(media.Type) && media.ItemSchema != nil:
		return "line", media.ItemSchema
	case contract.IsLines(media.Type):
		label = "line"
	case !contract.IsEvents(media.Type):
		return "", nil
	case media.ItemSchema != nil:
		s = nil
		for _, part := range data(media.ItemSchema).All() {
			if part.ContentSchema != nil && part.ContentEncoding == "" {
				s = part.ContentSchema
			}
		}
	case framing == validate.Envelope:
		s = data(s)
	case framing == validate.Detect && len(contract.Properties(s.Any(), "event")) > 0:
		return "", nil
	}
	if s.MayBe("array") || s.MayBe("string") {
		return "", nil
	}
	return label, s
}

func (m *mutator) add(at spot, label, kind string, e edit) {
	whole := at.through(e)
	m.mutations = append(m.mutations, Mutation{
		Name: m.names.name(label + "." + kind), Status: m.status, Kind: kind,
		Apply: func(value any) (any, bool) {
			if mutated, ok := whole(jsonvalue.Clone(value)); ok {
				return mutated, true
			}
			return value, false
		},
	})
}

func replace(v any) edit { return func(any) (any, bool) { return jsonvalue.Clone(v), true } }

func drop(name string) edit {
	return func(v any) (any, bool) {
		object, _ := v.(map[string]any)
		_, ok := object[name]
		delete(object, name)
		return v, ok
	}
}

// inMember edits a member. A replacement is put in even where the member was left out.
func inMember(name string, e edit) edit {
	return func(v any) (any, bool) {
		object, ok := v.(map[string]any)
		if ok {
			var member any
			member, ok = e(object[name])
			if ok {
				object[name] = member
			}
		}
		return v, ok
	}
}

// inItem edits the first item that has the place.
func inItem(e edit) edit {
	return func(v any) (any, bool) {
		items, _ := v.([]any)
		for i := range items {
			if item, ok := e(items[i]); ok {
				items[i] = item
				return v, true
			}
		}
		return v, false
	}
}

// visit adds the mutations of one place, and returns the places inside it.
func (m *mutator) visit(at spot) []spot {
	own := at.shape[at.known:]
	opened := slices.ContainsFunc(at.shape.whole().Any(), func(part *contract.Schema) bool { return m.open[part] })
	if at.known == 0 {
		if v, ok := wrongType(at.shape.whole()); ok && (!opened || jsonvalue.Type(v) != "string" || !at.shape.whole().Admits("string")) {
			m.add(at, at.label, "type", replace(v))
		}
		if values, listed := at.shape.values(); listed && !opened {
			if v, ok := unlisted(values); ok {
				m.add(at, at.label, "enum", replace(v))
			}
		}
	}
	for _, name := range own.required() {
		if name != at.spared && !at.shape.writeOnly(name) && (!m.typed || len(at.outer) > 0 || name != "type") {
			m.add(at, at.label+"."+name, "required", drop(name))
		}
	}
	var inner []spot
	enter := func(label string, schemas []*contract.Schema, step func(edit) edit) {
		if len(schemas) > 0 && !slices.Contains(at.outer, schemas[0].Target()) {
			inner = append(inner, spot{
				label: at.label + "." + label, shape: flatten(schemas), outer: slices.Concat(at.outer, at.shape),
				through: func(e edit) edit { return at.through(step(e)) },
			})
		}
	}
	for _, name := range own.names() {
		if name != at.spared {
			enter(name, contract.Properties(at.shape, name), func(e edit) edit { return inMember(name, e) })
		}
	}
	if !slices.ContainsFunc(own, func(part *contract.Schema) bool { return len(part.PrefixItems) > 0 }) {
		enter("0", own.item(0), inItem)
	}
	for _, part := range own {
		if len(part.Arms()) > 0 && at.spared == "" {
			inner = append(inner, m.arms(at, part)...)
		}
	}
	return inner
}

// arms returns a place for each arm that a value can be held to, because its type or its tag rules out the others.
func (m *mutator) arms(at spot, union *contract.Schema) []spot {
	arms, tag := union.Arms(), contract.TagOf(union.Arms(), union.Discriminator)
	if tag != nil && slices.ContainsFunc(arms, func(arm *contract.Schema) bool {
		return slices.ContainsFunc(flatten(contract.Properties(arm.All(), tag.Property)), func(part *contract.Schema) bool { return m.open[part] })
	}) {
		return nil
	}
	var spots []spot
	for i, arm := range arms {
		t := typeOf(flatten(list(arm)))
		rivals := func(rules func(j int) bool) bool {
			for j, other := range arms {
				if j != i && other.MayBe(t) && !rules(j) {
					return true
				}
			}
			return false
		}
		inner := spot{label: at.label + "." + armLabel(union, i), shape: at.shape.with(arm), known: len(at.shape), outer: at.outer}
		chosen := func(v any) bool { return jsonvalue.Type(v) == t }
		switch {
		case t != "object" && t != "array":
			continue
		case tag != nil && len(tag.Values[i]) == 1 && !rivals(func(j int) bool { return excludes(arms[j], tag, j, tag.Values[i][0]) }):
			inner.spared = tag.Property
			chosen = func(v any) bool {
				object, _ := v.(map[string]any)
				return object[tag.Property] == tag.Values[i][0]
			}
		case m.open[union] || rivals(func(int) bool { return false }):
			continue
		}
		inner.through = func(e edit) edit {
			return at.through(func(v any) (any, bool) {
				if !chosen(v) {
					return v, false
				}
				return e(v)
			})
		}
		spots = append(spots, inner)
	}
	if tag != nil {
		m.tagMutations(at, union, tag)
	}
	return spots
}

// excludes reports whether an arm certainly refuses a value of the tag.
func excludes(arm *contract.Schema, tag *contract.Tag, i int, value string) bool {
	if tag.Values[i] != nil {
		return !slices.Contains(tag.Values[i], value)
	}
	return slices.ContainsFunc(flatten(contract.Properties(arm.All(), tag.Property)), func(part *contract.Schema) bool {
		if part.Not == nil || len(part.Not.Keywords) != 1 || len(part.Not.Types) > 0 || len(part.Not.Any()) > 1 {
			return false
		}
		refused, _ := part.Not.OwnValues()
		return contract.Among(refused, value)
	})
}

func (m *mutator) tagMutations(at spot, union *contract.Schema, tag *contract.Tag) {
	required, listed := !m.typed || len(at.outer) > 0, !m.open[union]
	for i, arm := range union.Arms() {
		if s := at.shape.with(arm); arm.MayBe("object") {
			required = required && slices.Contains(s.required(), tag.Property) && !s.writeOnly(tag.Property)
			listed = listed && tag.Values[i] != nil && !slices.Contains(tag.Values[i], "conform-unlisted")
		}
	}
	if required {
		m.add(at, at.label+"."+tag.Property, "required", drop(tag.Property))
	}
	if listed {
		m.add(at, at.label+"."+tag.Property, "enum", inMember(tag.Property, replace("conform-unlisted")))
	}
}
