package harness

import (
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/glob"
)

// Selection says which checks a command makes.
type Selection struct {
	Only, Skip   []string
	Slow, Writes bool
}

// Partial reports whether some checks may have been left out.
func (s Selection) Partial() bool { return len(s.Only)+len(s.Skip) > 0 }

// Filter is the selection's test for what has only a name, such as a model or a fault.
func (s Selection) Filter() func(id string) bool {
	chosen := s.among(nil)
	return func(id string) bool { return chosen(id) }
}

// among applies --only and --skip to the checks of a contract's operations.
func (s Selection) among(operations []*contract.Operation) selector {
	only, skip := newSelector(operations, s.Only...), newSelector(operations, s.Skip...)
	return func(id string, called ...string) bool {
		return (len(s.Only) == 0 || only(id, called...)) && !skip(id, called...)
	}
}

// A selector reports whether a check is chosen, given its id and the operations that it calls.
type selector func(id string, called ...string) bool

// newSelector chooses checks by globs of their ids, or by the paths and tags of the operations that they call.
func newSelector(operations []*contract.Operation, patterns ...string) selector {
	var globs []glob.Pattern
	chosen := map[string]bool{}
	for _, text := range patterns {
		matches := operationMatcher(text)
		if matches == nil {
			globs = append(globs, glob.Compile(text))
			continue
		}
		for _, op := range operations {
			chosen[op.Name] = chosen[op.Name] || matches(op)
		}
	}
	return func(id string, called ...string) bool {
		return slices.ContainsFunc(globs, func(p glob.Pattern) bool { return p.Match(id) }) ||
			slices.ContainsFunc(called, func(name string) bool { return chosen[name] })
	}
}

func patternsOf(mentions []config.Mention) (patterns []string) {
	for _, mention := range mentions {
		patterns = append(patterns, mention.Name)
	}
	return patterns
}

func (h *Harness) requires(id string) bool {
	return newSelector(nil, patternsOf(h.Config.Require)...)(id)
}
