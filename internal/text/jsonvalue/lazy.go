package jsonvalue

import (
	"bytes"
	"sync"
)

// Lazy stands for the value of a text that Decode would take, and decodes only the parts that are asked for. Read it
// through a Node, Equal or Encode, from one goroutine at a time; Plain decodes all of it. The text must not change.
func Lazy(data []byte) any {
	at := SkipSpace(data, 0)
	if data[at] != '{' && data[at] != '[' {
		v, _ := scalar(data, at)
		return v
	}
	o := &outline{data: data[at:]}
	o.root.outline = o
	return &o.root
}

// LazyText gives the text of an array or an object that came from Lazy.
func LazyText(v any) (text []byte, isLazy bool) {
	if l, isLazy := v.(*lazy); isLazy {
		return l.text(), true
	}
	return nil, false
}

// lazy is an array or an object, as its place in an outline.
type lazy struct {
	*outline
	place int32
}

// outline lists where each value of a text starts, in the order of the text. It is made on first use.
type outline struct {
	data    []byte
	places  []place
	escapes bool // the text has a backslash somewhere
	root    lazy
}

type place struct {
	name, nameEnd int32 // of a member; an end of 0 marks a name with escapes
	start         int32
	after         int32 // the index of the first place that is not inside this value
}

func (o *outline) add(p place) (end int) {
	own, data, at := len(o.places), o.data, int(p.start)
	o.places = append(o.places, p)
	var more bool
	switch data[at] {
	case '{':
		for end, more = Enter(data, at, 0); more; {
			nameEnd, plain := o.skipString(end)
			member := place{name: int32(end + 1), start: int32(SkipSpace(data, SkipSpace(data, nameEnd)+1))}
			if plain {
				member.nameEnd = int32(nameEnd - 1)
			}
			end, more = Next(data, o.add(member), '}')
		}
	case '[':
		for end, more = Enter(data, at, 0); more; {
			end, more = Next(data, o.add(place{start: int32(end)}), ']')
		}
	case '"':
		end, _ = o.skipString(at)
	default:
		end = Skip(data, at, 0)
	}
	o.places[own].after = int32(len(o.places))
	return end
}

// skipString is ScanString, which in valid text with no escapes has only to find a quote.
func (o *outline) skipString(at int) (end int, plain bool) {
	if o.escapes {
		return ScanString(o.data, at)
	}
	return at + 2 + bytes.IndexByte(o.data[at+1:], '"'), true
}

var sparePlaces sync.Pool // of *[]place

// Recycle lets a later Lazy value use this one's memory. Nothing may read it, or any part of it, afterwards.
func Recycle(v any) {
	const most = 4 << 10
	if l, isLazy := v.(*lazy); isLazy && l.places != nil && cap(l.places) <= most {
		sparePlaces.Put(new(l.places[:0]))
	}
}

// inside gives the range of the places within the value, which is empty unless it opens with the given bracket.
func (l *lazy) inside(bracket byte) (first, after int32) {
	if l.places == nil {
		const bytesPerValue = 20 // a guess, which spares most texts a second allocation
		if spare, found := sparePlaces.Get().(*[]place); found {
			l.places = *spare
		} else {
			l.places = make([]place, 0, len(l.data)/bytesPerValue+4)
		}
		l.escapes = bytes.IndexByte(l.data, '\\') >= 0
		l.add(place{})
	}
	if p := l.places[l.place]; l.data[p.start] == bracket {
		return l.place + 1, p.after
	}
	return 0, 0
}

func (o *outline) valueAt(i int32) any {
	start := int(o.places[i].start)
	if o.data[start] == '{' || o.data[start] == '[' {
		return &lazy{o, i}
	}
	v, _ := scalar(o.data, start)
	return v
}

func (o *outline) nameAt(i int32) []byte {
	p := &o.places[i]
	if p.nameEnd > 0 {
		return o.data[p.name:p.nameEnd]
	}
	name, _ := ScanName(o.data, int(p.name-1))
	return name
}

func (l *lazy) names() (names []string) {
	for i, after := l.inside('{'); i < after; i = l.places[i].after {
		names = append(names, string(l.nameAt(i)))
	}
	return names
}

func (l *lazy) member(name string) (v any, has bool) {
	found := l.find(name)
	if found == 0 {
		return nil, false
	}
	return l.valueAt(found), true
}

// find gives the place of a member, or 0.
func (l *lazy) find(name string) (found int32) {
	for i, after := l.inside('{'); i < after; i = l.places[i].after {
		if p := &l.places[i]; (p.nameEnd == 0 || int(p.nameEnd-p.name) == len(name)) && string(l.nameAt(i)) == name {
			found = i
		}
	}
	return found
}

func (l *lazy) items() []Node {
	first, after := l.inside('[')
	count := 0
	for i := first; i < after; i = l.places[i].after {
		count++
	}
	items, rows := make([]Node, 0, count), make([]lazy, 0, count) // one allocation for all the objects
	for i := first; i < after; i = l.places[i].after {
		if l.data[l.places[i].start] == '{' {
			rows = append(rows, lazy{l.outline, i})
			items = append(items, Node{&rows[len(rows)-1]})
		} else {
			items = append(items, Node{l.valueAt(i)})
		}
	}
	return items
}

func (l *lazy) text() []byte {
	if l.place == 0 {
		return l.data
	}
	start := int(l.places[l.place].start)
	return l.data[start:Skip(l.data, start, 0)]
}

// MarshalJSON writes the value as it would be written once decoded.
func (l *lazy) MarshalJSON() ([]byte, error) { return Encode(decoded(l)) }

func decoded(v any) any {
	if l, isLazy := v.(*lazy); isLazy {
		v, _ = DecodeAt(l.text(), 0, 0)
	}
	return v
}

// sameText reports whether both are lazy, and are written alike.
func sameText(a, b any) bool {
	first, isLazy := a.(*lazy)
	second, bothLazy := b.(*lazy)
	return isLazy && bothLazy && bytes.Equal(first.text(), second.text())
}
