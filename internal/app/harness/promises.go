package harness

import (
	"slices"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/outcome/results"
)

// promises are those of a built-in suite, and the general ones that the plan has other checks for.
func (h *Harness) promises() []results.Promise {
	var all []results.Promise
	if h.BuiltIn != nil && slices.Contains(h.suiteNames, h.BuiltIn.Name) {
		all = slices.Clone(h.BuiltIn.Promises)
	}
	own := len(all)
	all = append(all, builtin.GeneralPromises()...)
	for _, id := range h.checkIDs {
		if at := slices.IndexFunc(all, func(p results.Promise) bool { return p.Covers(id) }); at >= 0 {
			all[at].Checks++
		}
	}
	return append(all[:own:own], slices.DeleteFunc(all[own:], func(p results.Promise) bool { return p.Checks == 0 })...)
}
