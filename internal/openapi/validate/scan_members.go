package validate

import (
	"math/bits"
	"sync/atomic"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// scanMember is a slot in a table of the members that a rule names.
type scanMember struct {
	name  string
	rule  *rule
	bit   uint64 // if it is required
	taken bool
	label string // "name": as it is mostly written; "" if the name needs an escape
	// next is the member that came after this one the last time. A server mostly keeps to one order.
	next atomic.Pointer[scanMember]
}

func (r *rule) tabulateMembers() {
	s := &r.scanner
	s.members = make([]scanMember, 2<<bits.Len(uint(len(r.named)+len(r.lib.Required))))
	for _, p := range r.named {
		s.slot([]byte(p.name)).take(p.name, p.rule)
	}
	for i, name := range r.lib.Required {
		m := s.slot([]byte(name))
		if !m.taken {
			m.take(name, r.additional)
		}
		m.bit |= 1 << i
		s.required |= m.bit
	}
}

func (m *scanMember) take(name string, r *rule) {
	m.name, m.rule, m.taken = name, r, true
	label := `"` + name + `":`
	if end, plain := jsonvalue.ScanString([]byte(label), 0); plain && end == len(label)-1 {
		m.label = label
	}
}

// valueAfter gives the start of the value if the text at the offset is the member's label, and otherwise refused.
func (m *scanMember) valueAfter(data []byte, at int) int {
	if m == nil {
		return refused
	}
	if end := at + len(m.label); end < len(data) && string(data[at:end]) == m.label {
		if end = jsonvalue.SkipSpace(data, end); end < len(data) {
			return end
		}
	}
	return refused
}

// slot finds a name's place, or the free one where it would be. It takes a third of the time of a map.
func (s *scanRule) slot(name []byte) *scanMember {
	hash := len(name)
	if hash > 0 {
		hash += 5*int(name[0]) + 17*int(name[hash-1]) + 3*int(name[hash/2])
	}
	for ; ; hash++ {
		if m := &s.members[hash&(len(s.members)-1)]; !m.taken || m.name == string(name) {
			return m
		}
	}
}

// scanObject holds a member that comes twice to its rule both times, and so also the last, which is the one that counts.
func (r *rule) scanObject(data []byte, at, depth int) int {
	var seen uint64
	guess := &r.scanner.first
	next, more := jsonvalue.Enter(data, at, depth)
	for more {
		m := guess.Load()
		start := m.valueAfter(data, next)
		if start == refused {
			var name []byte
			if name, start = jsonvalue.ScanName(data, next); start == refused {
				return refused
			}
			if m = r.scanner.slot(name); m.label != "" {
				guess.Store(m)
			}
		}
		inner := r.additional
		if m.taken {
			inner, seen, guess = m.rule, seen|m.bit, &m.next
		}
		end := inner.scan(data, start, depth+1)
		if next = end + 1; end == refused || next >= len(data) || data[end] != ',' || data[next] != '"' {
			next, more = jsonvalue.Next(data, end, '}')
		}
	}
	if seen != r.scanner.required {
		return refused
	}
	return next
}
