package validate

import (
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// plan is how one documented media type is checked, worked out once.
type plan struct {
	checker *checker
	// list is set where an array's items describe the frames: a frame that is an array may be meant by the whole.
	list *checker

	// The rest is for event streams.
	envelope   bool     // checker describes {event, data, id, retry}, not the data
	either     *checker // the same schema, where it may describe the envelope as well as the data
	text       bool     // the data may be plain text
	parsed     bool     // the data may be described as the JSON value that it holds
	content    bool     // the data is described as text that holds JSON
	numericID  bool
	anonymous  bool   // the schema lists "message", which is the name of an event that has none
	typeMember string // for TypedData
}

type planKey struct {
	media *contract.Media
	kind  Kind
}

func (v *Validator) planFor(op *contract.Operation, m *contract.Media, kind Kind) *plan {
	key := planKey{m, kind}
	stored, ok := v.plans.Load(key)
	if !ok {
		stored, _ = v.plans.LoadOrStore(key, v.newPlan(m, kind, v.options.Frames[op.Name]))
	}
	return stored.(*plan)
}

func (v *Validator) newPlan(m *contract.Media, kind Kind, framing Framing) *plan {
	s, p := m.Schema, new(plan)
	if slices.ContainsFunc(s.All(), func(part *contract.Schema) bool { return part.Format == "binary" }) {
		s = nil
	}
	switch kind {
	case JSON:
		p.checker = v.compiler.checker(s, plain)
	case Opaque:
		if isText(s) && !isStructured(s) {
			p.checker = v.compiler.checker(s, plain)
		}
	case NDJSON:
		switch {
		case m.ItemSchema != nil:
			p.checker = v.compiler.checker(m.ItemSchema, plain)
		case s.Is("array"):
			p.checker, p.list = v.compiler.checker(itemsOf(s), plain), v.compiler.checker(s, plain)
		case isStructured(s) || !isText(s):
			p.checker = v.compiler.checker(s, plain)
		}
	case SSE:
		v.planEvents(p, m.ItemSchema, s, framing)
	case Empty:
	}
	return p
}

func (v *Validator) planEvents(p *plan, item, s *contract.Schema, framing Framing) {
	switch {
	case item != nil:
		// Some authors put the data's schema here; an event has no fields but its four.
		s, p.envelope = item, framing == Envelope || framing == Detect && (namesOnlyFields(item) || namesField(item, "data") && isText(field(item, "data")))
	case s.Is("array") && (framing == Detect || framing == Envelope):
		p.envelope = framing == Envelope || isEnvelope(itemsOf(s))
		if !p.envelope {
			p.list = v.compiler.checker(s, plain)
		}
		s = itemsOf(s)
	case framing == Envelope:
		p.envelope = true
	case framing == Detect && isEnvelope(s) && namesField(s, "event"):
		p.either = v.compiler.checker(s, wholeEvent)
	}
	data := s
	if p.envelope {
		data, p.checker = field(s, "data"), v.compiler.checker(s, wholeEvent)
	} else {
		p.checker = v.compiler.checker(s, eventData)
	}
	p.parsed = isStructured(data)
	p.text = isText(data) || !p.parsed
	p.content = slices.ContainsFunc(data.Any(), describesJSON)
	p.numericID = mayBe(field(s, "id"), "integer") || mayBe(field(s, "id"), "number")
	p.anonymous = slices.ContainsFunc(field(s, "event").Any(), func(part *contract.Schema) bool {
		values, _ := part.OwnValues()
		return contract.Among(values, "message")
	})
	if framing == TypedData {
		p.typeMember = typeMember(s)
	}
}

// field returns a schema whose arms are all that s may say about one property.
func field(s *contract.Schema, name string) *contract.Schema {
	return &contract.Schema{AnyOf: contract.Properties(s.Any(), name)}
}

func namesField(s *contract.Schema, name string) bool { return len(field(s, name).AnyOf) > 0 }

func isEnvelope(s *contract.Schema) bool { return namesField(s, "data") && namesOnlyFields(s) }

func namesOnlyFields(s *contract.Schema) bool {
	for _, part := range s.Any() {
		for _, p := range part.Properties {
			if !slices.Contains([]string{"event", "data", "id", "retry"}, p.Name) {
				return false
			}
		}
	}
	return s.Admits("object")
}

// isText reports whether a schema speaks of strings.
func isText(s *contract.Schema) bool {
	return mayBe(s, "string") || slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool {
		return describesJSON(part) || part.Keywords["pattern"] != nil
	})
}

// isStructured reports whether a schema speaks of values that are not strings.
func isStructured(s *contract.Schema) bool {
	return slices.ContainsFunc([]string{"object", "array", "number", "integer", "boolean"}, func(t string) bool { return mayBe(s, t) }) ||
		slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool {
			return len(part.Properties)+len(part.Required) > 0 || part.Items != nil
		})
}

func typeMember(s *contract.Schema) string {
	for _, part := range s.All() {
		if part.Discriminator != nil {
			return part.Discriminator.Property
		}
		if tag := contract.TagOf(part.Arms(), nil); tag != nil {
			return tag.Property
		}
	}
	return "type"
}
