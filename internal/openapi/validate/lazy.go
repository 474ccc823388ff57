package validate

import (
	"bytes"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/stream"
)

// Lazily returns a judge with the same verdicts, which gives JSON that passes as a jsonvalue.Lazy where it can.
func (r Reply) Lazily() Reply {
	r.lazy = !r.validator.options.Observe
	return r
}

// Unobserved is Lazily for a body that is too large to decode only for its drift.
func (r Reply) Unobserved() Reply {
	r.lazy = true
	return r
}

// passesUnread reports whether a body or a line needs no decoding to be passed.
func (r Reply) passesUnread(data []byte) bool {
	if !r.lazy {
		return false
	}
	var k *checker
	if r.plan != nil {
		k = r.plan.checker
	}
	return k.accepts(data)
}

// unreadEvent gives the data of an event that needs no decoding to be passed.
func (r Reply) unreadEvent(e stream.Event) (data any, passes bool) {
	p := r.plan
	if p != nil && p.checker != nil && (p.envelope || p.text) || !r.passesUnread(e.Data) {
		return nil, false
	}
	data = jsonvalue.Lazy(bytes.Clone(e.Data)) // the reader uses its buffer again
	if p != nil && p.typeMember != "" && e.Name != "" && !(jsonvalue.Node{Value: data}).Has(p.typeMember) {
		return nil, false // the event's name is to be put into it
	}
	return data, true
}
