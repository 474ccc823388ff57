package guard

import (
	"regexp"
	"sync"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
)

// Marker finds text that conform made up, by which its things are known wherever they show. Its first letter after
// "conform" is none that a word such as conformanceLevel has there; see sample.Marker.
var Marker = regexp.MustCompile(`(?i)conform[b-df-hj-rt-z][a-z]{7}`)

// ShortestMadeUp is the length below which an invented id may well be a real one.
const ShortestMadeUp = 7

// Address is one thing's place in the API.
type Address string

// Ledger records where the ids of one check came from. Any other id, as from an example or a list, may be somebody
// else's. Its zero value is ready, and safe for concurrent use.
type Ledger struct {
	madeUp   sync.Map // the ids that were invented, which name nothing that was there
	own      sync.Map // the addresses that are proved to be of things that the command made
	referred sync.Map
}

// reference is an id that was put in a field or a query on purpose.
type reference struct {
	op       *contract.Operation
	name, id string
}

func has(set *sync.Map, key any) bool {
	_, found := set.Load(key)
	return found
}

// Own records that a thing is proved to be the command's.
func (l *Ledger) Own(address Address) { l.own.Store(address, true) }

// Owns reports whether it is.
func (l *Ledger) Owns(address Address) bool { return has(&l.own, address) }

// MadeUp records an invented id, and reports whether it is sure to name nothing.
func (l *Ledger) MadeUp(s *contract.Schema, id any) bool {
	text := expression.Text(id)
	if !resource.HasManyValues(s) || len(text) < ShortestMadeUp {
		return false
	}
	l.madeUp.Store(text, true)
	return true
}

// IsMadeUp reports whether an id was invented by conform.
func (l *Ledger) IsMadeUp(id any) bool {
	text := expression.Text(id)
	return has(&l.madeUp, text) || Marker.MatchString(text)
}

// Refer lets an operation carry the ids in a value, under that name.
func (l *Ledger) Refer(op *contract.Operation, name string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			l.Refer(op, name, item)
		}
	case map[string]any:
		for key, member := range value {
			l.Refer(op, key, member)
		}
	default:
		l.referred.Store(reference{op, name, expression.Text(value)}, true)
	}
}

// Refers reports whether it may.
func (l *Ledger) Refers(op *contract.Operation, name string, id any) bool {
	return has(&l.referred, reference{op, name, expression.Text(id)})
}
