package derived

import (
	"sync"
	"sync/atomic"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

// Learnt is what replies have shown, which spares later checks the calls and the waits. Its zero value is ready.
type Learnt struct {
	lessons  memo[*contract.Operation, lesson]
	leads    memo[*contract.Operation, int]
	machines memo[*resource.Kind, *machine]
	// unlisted holds the kinds whose new things were waited for in their list, and never came.
	unlisted memo[*resource.Kind, bool]
	// kept holds things that cannot be deleted, and so serve many checks, by their kind and their maker's identity.
	kept memo[string, *thing]
	// makesNew holds the kinds whose create has been seen to make a new thing, and unreadable those whose new things
	// were waited for at their paths, and never came.
	makesNew, unreadable memo[*resource.Kind, bool]
	// refusals says, of each kind whose create was never accepted, what is in the way.
	refusals  memo[*resource.Kind, string]
	inventory inventory
	left      atomic.Int64 // counts all that were made and cannot be deleted
}

// Wrote reports whether a generated write has been sent.
func (l *Learnt) Wrote() bool { return l.inventory.before != nil }

// memo is a map that is safe for concurrent use.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, has := m.values[key]
	return value, has
}

func (m *memo[K, V]) set(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = value
}
