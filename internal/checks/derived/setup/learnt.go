package setup

import (
	"sync"
	"sync/atomic"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

// Learnt is what replies have shown, which spares later checks the calls and the waits. Its zero value is ready.
type Learnt struct {
	strategies Memo[*contract.Operation, RequestStrategy]
	leads      Memo[*contract.Operation, int]
	// Crashing has the places, such as query.limit, in which an odd value has caused a server error.
	Crashing      Memo[string, bool]
	StateMachines Memo[*resource.Kind, *StateMachine]
	// Unlisted holds the kinds whose new things were waited for in their list, and never came.
	Unlisted Memo[*resource.Kind, bool]
	// kept holds things that cannot be deleted, and so serve many checks, by their kind and their maker's identity.
	kept Memo[string, *Instance]
	// makesNew holds the kinds whose create has been seen to make a new thing, and unreadable those whose new things
	// were waited for at their paths, and never came.
	makesNew, unreadable Memo[*resource.Kind, bool]
	// taken holds the schemas of the fields whose values have been refused as some other thing's.
	taken Memo[*contract.Schema, bool]
	// refusals says, of each kind whose create was never accepted, what is in the way.
	refusals Memo[*resource.Kind, string]
	// failedCreates counts the tries at each kind that has never been made.
	failedCreates Memo[*resource.Kind, int]
	inventory     inventory
	writes        writeQueue
	Left          atomic.Int64 // counts all that were made and cannot be deleted
}

// Wrote reports whether a generated write has been sent.
func (l *Learnt) Wrote() bool { return l.inventory.before != nil }

// Memo is a map that is safe for concurrent use.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get gives the value, and whether one was set.
func (m *Memo[K, V]) Get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, has := m.values[key]
	return value, has
}

// Set replaces any earlier value.
func (m *Memo[K, V]) Set(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = value
}

// StateMachine is what a kind's actions were seen to do.
type StateMachine struct {
	// Before holds, for each action that was ever accepted, the actions that bring a new thing to where it is.
	Before map[*contract.Operation][]*contract.Operation
}
