package generated

import (
	"github.com/conform/conform/internal/check"
	"github.com/conform/conform/internal/contract"
)

// Valid returns the maker of an operation's plain valid request, the one that its shape check sends.
func Valid(o Options, op *contract.Operation) func(*check.Trial) (check.Request, error) {
	m := newMaker(o)
	return func(t *check.Trial) (check.Request, error) { return m.valid(t, op) }
}
