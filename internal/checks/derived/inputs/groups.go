package inputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
)

// grouped joins the inputs that put the same valid value in different places. One request that is served then clears
// them all, which spares a write its thing and its reads, and reaches every member of a large filter.
// With keepParts they are also listed alone, after the rest, since one condition of a read can keep another from being worked out.
func grouped(all []Input, keepParts bool) []Input {
	var inputs []Input
	var groups [][]Input
	for _, in := range all {
		if in.group == "" {
			inputs = append(inputs, in)
			continue
		}
		at := slices.IndexFunc(groups, func(parts []Input) bool {
			return parts[0].group == in.group && !slices.ContainsFunc(parts, func(part Input) bool { return part.place == in.place })
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], in)
	}
	for _, parts := range groups {
		whole := joined(parts)
		if len(parts) > 1 {
			whole.rank = min(whole.rank, 1)
		}
		inputs = append(inputs, whole)
		if keepParts && len(parts) > 1 {
			inputs = append(inputs, parts...)
		}
	}
	slices.SortStableFunc(inputs, byRank)
	return inputs
}

// joined is the input that makes all of the changes at once. They come by rank.
func joined(parts []Input) Input {
	if len(parts) == 1 {
		return parts[0]
	}
	return Input{
		Description: fmt.Sprintf("%s and %d more such places at once", parts[0].Description, len(parts)-1),
		Valid:       parts[0].Valid, Parts: parts, rank: parts[0].rank,
		Apply: func(r check.Request) check.Request {
			var varied []string
			for _, part := range parts {
				r = part.Apply(r)
				varied = append(varied, r.Varied)
			}
			r.Varied = strings.Join(slices.Compact(slices.Sorted(slices.Values(varied))), " and ")
			return r
		},
	}
}

// Halves splits an input that has parts.
func (in Input) Halves() []Input {
	half := len(in.Parts) / 2
	return []Input{joined(in.Parts[:half]), joined(in.Parts[half:])}
}

// Without leaves out what is like an input in the set. It reports whether anything remains.
func (in Input) Without(likes map[string]bool) (Input, bool) {
	if len(in.Parts) == 0 {
		return in, in.Like == "" || !likes[in.Like]
	}
	parts := slices.DeleteFunc(slices.Clone(in.Parts), func(part Input) bool { return likes[part.Like] })
	if len(parts) == 0 {
		return in, false
	}
	return joined(parts), true
}
