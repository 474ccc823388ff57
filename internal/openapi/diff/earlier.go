package diff

import (
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// Accept files may hold ids from the first release, which showed oasdiff each body whole, and made a change of each
// distinct sentence. Those ids are worked out here in the same way.

// maxCycles is the most references that close a cycle with which a whole body can be compared in good time.
const maxCycles = 20

// cycles counts the references, at or below some schemas, that lead back to one above them.
func cycles(roots ...*contract.Schema) int {
	count, above := 0, map[*contract.Schema]bool{}
	var visit func(s *contract.Schema)
	visit = func(s *contract.Schema) {
		if open, met := above[s]; s == nil || met {
			if open {
				count++
			}
			return
		}
		above[s] = true
		for _, part := range s.Subschemas() {
			visit(part)
		}
		above[s] = false
	}
	for _, root := range roots {
		visit(root)
	}
	return count
}

// earlierBreaks lists the breaking changes under their first ids.
func (r *Report) earlierBreaks() []Change {
	c := r.comparison
	c.judge = newJudge()
	c.judge.whole = true
	var found collection
	for _, pair := range pairOperations(c.old.Operations, c.new.Operations) {
		if max(cycles(schemasOf(pair.old)...), cycles(schemasOf(pair.new)...)) > maxCycles && pair.old != nil && pair.new != nil {
			continue
		}
		findings, _ := c.operation(pair.old, pair.new) // Compare has reported any error
		for _, f := range findings {
			f.edit = ""
			found.add(f, pair.where())
		}
	}
	return slices.DeleteFunc(found.identified(), func(c Change) bool { return c.Level != Breaking })
}

// acceptEarlier lets a change through if, in each of its operations, the ids cover a change that reads the same,
// or else every break that was then found there. It returns the ids that match nothing.
func (r *Report) acceptEarlier(ids []string) (unused []string) {
	earlier := r.earlierBreaks()
	for i := range r.Changes {
		change := &r.Changes[i]
		covered := func(op Operation) bool {
			listed, unlisted := false, false
			for _, e := range earlier {
				switch {
				case !slices.Contains(e.Operations, op):
				case !slices.Contains(ids, e.ID):
					unlisted = true
				case slices.Contains(change.texts, e.Text):
					return true
				default:
					listed = true
				}
			}
			return listed && !unlisted
		}
		if change.Level == Breaking && !slices.ContainsFunc(change.Operations, func(op Operation) bool { return !covered(op) }) {
			change.Level = Accepted
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return r.indexOf(id) >= 0 || slices.ContainsFunc(earlier, func(c Change) bool { return c.ID == id })
	})
}
