package generated

import (
	"github.com/conform/conform/internal/check"
	"github.com/conform/conform/internal/contract"
	"github.com/conform/conform/internal/generate"
)

// Valid returns the maker of an operation's plain valid request, the one that its shape check sends.
func Valid(o Options, op *contract.Operation) func(*check.Trial) (check.Request, error) {
	m := &maker{Options: o, data: generate.New(o.Contract, o.Seed).With(o.Suite.Validate)}
	return func(t *check.Trial) (check.Request, error) { return m.valid(t, op) }
}
