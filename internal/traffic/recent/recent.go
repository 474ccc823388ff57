// Package recent has a map that forgets, so that what is remembered of traffic does not grow with it.
package recent

// Kept is how many of the last keys to be used a Map is sure to hold. It holds at most twice as many.
const Kept = 4096

// Map holds the keys that were used last. Its zero value is ready. It is not safe for concurrent use.
type Map[K comparable, V any] struct {
	young, old map[K]V
}

// Get returns the key's value, or the zero one.
func (m *Map[K, V]) Get(key K) V {
	value, found := m.young[key]
	if found {
		return value
	}
	if value, found = m.old[key]; found {
		m.Put(key, value)
	}
	return value
}

// Put sets the key's value.
func (m *Map[K, V]) Put(key K, value V) {
	if m.young == nil || len(m.young) >= Kept {
		m.old, m.young = m.young, map[K]V{}
	}
	m.young[key] = value
}

// Take removes the key, and returns the value that it had.
func (m *Map[K, V]) Take(key K) V {
	value := m.Get(key)
	delete(m.young, key)
	delete(m.old, key)
	return value
}
