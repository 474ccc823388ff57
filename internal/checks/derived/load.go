package derived

import (
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
)

// Valid returns the maker of an operation's plain valid request, the one that its shape check sends.
func Valid(o Options, op *contract.Operation) func(*check.T) (check.Request, error) {
	plan := newPlanner(o)
	return func(t *check.T) (check.Request, error) { return plan.generate(t, op) }
}
