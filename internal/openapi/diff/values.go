package diff

import (
	"math/big"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func (f *flat) faulty() bool { return f.some(func(s *contract.Schema) bool { return s.Fault != nil }) }

// empty says that the parts contradict each other, so that no value fits.
func (f *flat) empty() bool {
	_, listed := f.values()
	return f.never() || f.types() == nil && (listed || f.some(func(s *contract.Schema) bool { return len(s.Types) > 0 }))
}

// admits says whether the schema leaves room for a value of one of the types.
func (f *flat) admits(names ...string) bool {
	types := f.types()
	return types == nil || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(types, name) })
}

func (f *flat) scalar() bool { return !f.admits("object", "array") }

func (f *flat) takesAnything() bool { return !f.some(asserts) && len(f.choices) == 0 }

func (f *flat) takesAnyText() bool {
	return f.admits("string") && !f.some(func(s *contract.Schema) bool { return len(s.Keywords) > 0 || s.Format != "" })
}

// finite lists the schema's values, if they are plain and few enough to list.
func (f *flat) finite() (values []any, ok bool) {
	values, ok = f.values()
	if types := f.types(); !ok && types != nil && !f.admits("string", "number", "integer", "object", "array") {
		values, ok = []any{true, false, nil}, true
	}
	if !ok || !f.scalar() {
		return nil, false
	}
	return slices.DeleteFunc(values, func(v any) bool { return !f.admitsTypeOf(v) || f.outOfBounds(v) }), true
}

func (f *flat) admitsTypeOf(v any) bool {
	return !f.empty() && (f.admits(typeOf(v)) || typeOf(v) == "integer" && f.admits("number"))
}

// refuses says that a plain value certainly does not fit.
func (f *flat) refuses(v any) bool {
	values, listed := f.values()
	if !f.admitsTypeOf(v) || listed && !contract.Among(values, v) || f.outOfBounds(v) {
		return true
	}
	text, isText := v.(string)
	return isText && f.some(func(s *contract.Schema) bool {
		matches, err := regexp.MatchString(patternOf(s), text)
		return err == nil && !matches
	})
}

// allows says that a plain value certainly fits. Where that is in doubt, neither it nor refuses is true.
func (f *flat) allows(v any) bool {
	_, listed := f.values()
	_, isText := v.(string)
	return !f.refuses(v) && len(f.unions) == 0 && !f.some(func(s *contract.Schema) bool {
		_, unread := regexp.Compile(patternOf(s))
		return s.Not != nil || s.If != nil || isText && (unread != nil || s.Format != "" && !listed)
	})
}

func patternOf(s *contract.Schema) string {
	pattern, _ := s.Keywords["pattern"].(string)
	return pattern
}

func (f *flat) outOfBounds(v any) bool {
	beyond := func(n *big.Rat, keyword string, inward int, open bool) bool {
		bound := f.exact(keyword, inward)
		return bound != nil && (n.Cmp(bound) == -inward || open && n.Cmp(bound) == 0)
	}
	if text, ok := v.(string); ok {
		length := big.NewRat(int64(utf8.RuneCountInString(text)), 1)
		return beyond(length, "minLength", 1, false) || beyond(length, "maxLength", -1, false)
	}
	n, ok := jsonvalue.Rat(v)
	return ok && (beyond(n, "minimum", 1, false) || beyond(n, "exclusiveMinimum", 1, true) ||
		beyond(n, "maximum", -1, false) || beyond(n, "exclusiveMaximum", -1, true) ||
		f.some(func(s *contract.Schema) bool {
			step, ok := jsonvalue.Rat(s.Keywords["multipleOf"])
			return ok && step.Sign() > 0 && !new(big.Rat).Quo(n, step).IsInt()
		}))
}

// shareAValue looks for a plain value that both schemas allow, among those listed and a few common ones.
func shareAValue(a, b *flat) bool {
	if !a.scalar() && !b.scalar() {
		return false
	}
	candidates := []any{"", "a", 0, 1}
	for _, f := range []*flat{a, b} {
		values, _ := f.finite()
		candidates = append(candidates, values...)
	}
	return slices.ContainsFunc(candidates, func(v any) bool { return a.allows(v) && b.allows(v) })
}
