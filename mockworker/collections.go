package mockworker

import (
	"iter"
	"math"
	"slices"
	"sort"
)

// orderedRows keeps rows in the order of their serial numbers, which is what makes keyset
// paging stable. Removal leaves a hole, and holes are swept once they are the majority.
type orderedRows[T any] struct {
	slots []slot[T]
	holes int
}

type slot[T any] struct {
	serial uint64
	row    *T
}

const fromNewest = math.MaxUint64

func (l *orderedRows[T]) len() int { return len(l.slots) - l.holes }

func (l *orderedRows[T]) search(serial uint64) int {
	return sort.Search(len(l.slots), func(i int) bool { return l.slots[i].serial >= serial })
}

func (l *orderedRows[T]) holds(serial uint64) bool {
	i := l.search(serial)
	return i < len(l.slots) && l.slots[i].serial == serial && l.slots[i].row != nil
}

func (l *orderedRows[T]) remove(serial uint64) {
	if !l.holds(serial) {
		return
	}
	l.slots[l.search(serial)].row = nil
	if l.holes++; l.holes*2 > len(l.slots) {
		l.slots = slices.DeleteFunc(l.slots, func(s slot[T]) bool { return s.row == nil })
		l.holes = 0
	}
}

// before yields the rows older than a serial number, newest first.
func (l *orderedRows[T]) before(serial uint64) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := l.search(serial) - 1; i >= 0; i-- {
			if row := l.slots[i].row; row != nil && !yield(row) {
				return
			}
		}
	}
}

// oldestFirst returns a copy, so the caller may remove rows as it goes.
func (l *orderedRows[T]) oldestFirst() []*T {
	rows := slices.Collect(l.before(fromNewest))
	slices.Reverse(rows)
	return rows
}

// An index holds all rows in order, and those of each key.
type index[T any] struct {
	all   orderedRows[T]
	byKey map[string]*orderedRows[T]
}

// add appends a row whose serial number is the highest so far.
func (x *index[T]) add(key string, serial uint64, row *T) {
	if x.byKey == nil {
		x.byKey = map[string]*orderedRows[T]{}
	}
	l := x.of(key)
	x.byKey[key] = l
	l.slots = append(l.slots, slot[T]{serial, row})
	x.all.slots = append(x.all.slots, slot[T]{serial, row})
}

func (x *index[T]) remove(key string, serial uint64) {
	x.all.remove(serial)
	l := x.of(key)
	if l.remove(serial); l.len() == 0 {
		delete(x.byKey, key)
	}
}

func (x *index[T]) of(key string) *orderedRows[T] {
	if l := x.byKey[key]; l != nil {
		return l
	}
	return &orderedRows[T]{}
}

// view is one key's rows, or every row when wide.
func (x *index[T]) view(key string, wide bool) *orderedRows[T] {
	if wide {
		return &x.all
	}
	return x.of(key)
}

// recent is a map that forgets its oldest key once it holds more than limit.
type recent[K comparable, V any] struct {
	limit  int
	values map[K]V
	order  []K
}

func (m *recent[K, V]) get(key K) V { return m.values[key] }

func (m *recent[K, V]) clear() { m.values, m.order = nil, nil }

func (m *recent[K, V]) put(key K, value V) {
	if m.values == nil {
		m.values = map[K]V{}
	}
	if _, known := m.values[key]; !known {
		m.order = append(m.order, key)
	}
	m.values[key] = value
	if len(m.order) > m.limit {
		delete(m.values, shift(&m.order))
	}
}

// shift takes the head off a queue, and clears its place so that it can be collected.
func shift[T any](queue *[]T) T {
	head := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return head
}

// A signal wakes everyone who waits for a change. It costs nothing while nobody does.
type signal struct{ waiting chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) wake() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// orEmpty keeps an empty list from being encoded as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
