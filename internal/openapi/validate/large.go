package validate

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// largeValue is the number of nested values above which the library's tree of errors may be too big to build.
const largeValue = 2000

// sampler hands the library a large value in small parts, and stops at maxProblems. It follows only the schemas that
// a part must fit, so what it finds are true violations, though it may not find them all.
type sampler struct {
	compiler *compiler
	full     bool // some walk stopped at maxProblems
}

func (s *sampler) findings(r *rule, path []string, v any) []finding {
	if r == nil || r.judge(v) == yes {
		return nil
	}
	if remaining(v, largeValue) > 0 {
		refusal, refused := errors.AsType[*jsonschema.ValidationError](r.lib.Validate(v))
		if !refused {
			return nil
		}
		return s.compiler.findings(refusal, scope{path: path, value: v})
	}
	found := s.inMembers(r, path, v)
	for _, part := range r.all {
		found = append(found, s.findings(part, path, v)...)
	}
	if r.when != nil {
		switch r.when.judge(v) {
		case yes:
			found = append(found, s.findings(r.then, path, v)...)
		case no:
			found = append(found, s.findings(r.otherwise, path, v)...)
		case unsure:
		}
	}
	return slices.Concat(found, s.inUnion(r.oneOf, path, v), s.inUnion(r.anyOf, path, v))
}

func (s *sampler) inMembers(r *rule, path []string, v any) []finding {
	var found []finding
	visit := func(member *rule, name string, value any) (more bool) {
		found = append(found, s.findings(member, append(slices.Clip(path), name), value)...)
		s.full = s.full || len(found) >= maxProblems
		return len(found) < maxProblems
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			if !visit(r.item(i), strconv.Itoa(i), item) {
				break
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			member := r.properties[name]
			if member == nil && r.lib.PatternProperties == nil {
				member = r.additional
			}
			if !visit(member, name, v[name]) {
				break
			}
		}
	}
	return found
}

// inUnion returns the findings of the nearest arm, or none if some arm may fit.
func (s *sampler) inUnion(u *union, path []string, v any) []finding {
	if u == nil {
		return nil
	}
	var nearest []finding
	for _, arm := range u.candidates(v) {
		found := s.findings(arm, path, v)
		switch {
		case len(found) == 0 && arm.judge(v) != no:
			return nil
		case len(found) > 0 && (nearest == nil || len(found) < len(nearest)):
			nearest = found
		}
	}
	return nearest
}

// remaining takes the values nested in v from a budget, and stops counting when that is spent.
func remaining(v any, budget int) int {
	budget--
	switch v := v.(type) {
	case []any:
		for i := 0; i < len(v) && budget > 0; i++ {
			budget = remaining(v[i], budget)
		}
	case map[string]any:
		for _, member := range v {
			if budget <= 0 {
				break
			}
			budget = remaining(member, budget)
		}
	}
	return budget
}
