package validate

import (
	"math"
	"unicode/utf8"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// The fast path judges the common keywords without allocating. It is unsure of all else, and then the library decides.

// verdict is ordered, so that the verdict on several conditions together is the least of theirs.
type verdict uint8

const (
	no verdict = iota
	unsure
	yes
)

func verdictOf(ok bool) verdict {
	if ok {
		return yes
	}
	return no
}

type typeSet uint8

const (
	nullType typeSet = 1 << iota
	booleanType
	integerType
	fractionType
	stringType
	arrayType
	objectType
	anyType = 1<<iota - 1
)

// exactInFloat is the size up to which a float64 holds every integer.
const exactInFloat = 1 << 53

type fastRule struct {
	types        typeSet
	unsureOf     typeSet // the types to which a keyword applies that the fast path lacks
	bounded      bool
	least, most  float64
	above, below float64
}

func typesNamed(names []string) typeSet {
	if len(names) == 0 {
		return anyType
	}
	sets := map[string]typeSet{
		"null": nullType, "boolean": booleanType, "integer": integerType, "number": integerType | fractionType,
		"string": stringType, "array": arrayType, "object": objectType,
	}
	var set typeSet
	for _, name := range names {
		set |= sets[name]
	}
	return set
}

func (r *rule) prepareFast(s *contract.Schema) {
	lib, f := r.lib, &r.fast
	f.types = typesNamed(s.Types)
	if s.Never {
		f.types = 0
	}
	if lib.PatternProperties != nil || lib.PropertyNames != nil || lib.UnevaluatedProperties != nil ||
		lib.DependentRequired != nil || lib.DependentSchemas != nil {
		f.unsureOf |= objectType
	}
	if lib.UniqueItems || lib.Contains != nil || lib.UnevaluatedItems != nil {
		f.unsureOf |= arrayType
	}
	if lib.MultipleOf != nil {
		f.unsureOf |= integerType | fractionType
	}
	bound := func(keyword string, absent float64) float64 {
		written, ok := s.Keywords[keyword]
		if !ok {
			return absent
		}
		value, exact := asFloat(written)
		f.bounded = true
		if !exact {
			f.unsureOf |= integerType | fractionType
		}
		return value
	}
	f.least, f.above = bound("minimum", math.Inf(-1)), bound("exclusiveMinimum", math.Inf(-1))
	f.most, f.below = bound("maximum", math.Inf(1)), bound("exclusiveMaximum", math.Inf(1))
}

func asFloat(v any) (float64, bool) {
	if n, ok := v.(int); ok {
		return float64(n), int64(n) >= -exactInFloat && int64(n) <= exactInFloat
	}
	f, ok := v.(float64)
	return f, ok
}

// typeOf returns no type for a value that only the library understands.
func typeOf(v any) typeSet {
	switch v := v.(type) {
	case map[string]any:
		return objectType
	case string:
		return stringType
	case int:
		return integerType
	case bool:
		return booleanType
	case []any:
		return arrayType
	case nil:
		return nullType
	case float64:
		if v == math.Trunc(v) {
			return integerType
		}
		return fractionType
	}
	return 0
}

func (r *rule) judge(v any) verdict {
	if r == nil {
		return yes
	}
	t, lib := typeOf(v), r.lib
	switch {
	case t == 0:
		return unsure
	case r.fast.types&t == 0,
		lib.Const != nil && !jsonvalue.Equal(v, *lib.Const),
		lib.Enum != nil && !contract.Among(lib.Enum.Values, v),
		lib.Format != nil && lib.Format.Validate(v) != nil:
		return no
	case r.fast.unsureOf&t != 0:
		return unsure
	}
	result := yes
	switch typed := v.(type) {
	case map[string]any:
		result = r.judgeObject(typed)
	case []any:
		result = r.judgeArray(typed)
	case string:
		result = r.judgeString(typed)
	case int, float64:
		result = r.fast.judgeNumber(v)
	}
	if result == no {
		return no
	}
	return min(result, r.judgeInPlace(v))
}

func (r *rule) judgeInPlace(v any) verdict {
	result := yes
	for _, part := range r.all {
		result = min(result, part.judge(v))
		if result == no {
			return no
		}
	}
	if r.oneOf != nil {
		result = min(result, r.oneOf.judge(v, true))
	}
	if r.anyOf != nil {
		result = min(result, r.anyOf.judge(v, false))
	}
	if r.not != nil {
		result = min(result, yes-r.not.judge(v))
	}
	if r.when == nil {
		return result
	}
	switch r.when.judge(v) {
	case yes:
		return min(result, r.then.judge(v))
	case no:
		return min(result, r.otherwise.judge(v))
	default:
		return min(result, unsure)
	}
}

func (u *union) judge(v any, onlyOne bool) verdict {
	matches, doubt := 0, false
	for _, arm := range u.candidates(v) {
		switch arm.judge(v) {
		case yes:
			matches++
			if !onlyOne {
				return yes
			}
		case unsure:
			doubt = true
		case no:
		}
	}
	if doubt && matches < 2 {
		return unsure
	}
	return verdictOf(matches == 1)
}

func within(n int, least, most *int) bool {
	return (least == nil || n >= *least) && (most == nil || n <= *most)
}

func (r *rule) judgeObject(object map[string]any) verdict {
	for _, name := range r.lib.Required {
		if _, ok := object[name]; !ok {
			return no
		}
	}
	result, named := verdictOf(within(len(object), r.lib.MinProperties, r.lib.MaxProperties)), 0
	for _, p := range r.named {
		if named == len(object) || result == no {
			return result
		}
		if member, ok := object[p.name]; ok {
			result, named = min(result, p.rule.judge(member)), named+1
		}
	}
	if r.additional == nil || named == len(object) {
		return result
	}
	for name, member := range object {
		if r.properties[name] == nil {
			result = min(result, r.additional.judge(member))
		}
	}
	return result
}

func (r *rule) judgeArray(items []any) verdict {
	result := verdictOf(within(len(items), r.lib.MinItems, r.lib.MaxItems))
	for i := 0; i < len(items) && result != no; i++ {
		result = min(result, r.item(i).judge(items[i]))
	}
	return result
}

func (r *rule) item(i int) *rule {
	if i < len(r.prefix) {
		return r.prefix[i]
	}
	return r.items
}

func (r *rule) judgeString(text string) verdict {
	lib := r.lib
	if (lib.MinLength != nil || lib.MaxLength != nil) && !within(utf8.RuneCountInString(text), lib.MinLength, lib.MaxLength) ||
		lib.Pattern != nil && !lib.Pattern.MatchString(text) {
		return no
	}
	if lib.ContentMediaType == nil {
		return yes
	}
	content, err := jsonvalue.Decode([]byte(text))
	if err != nil {
		return no
	}
	return r.content.judge(content)
}

func (f *fastRule) judgeNumber(v any) verdict {
	if !f.bounded {
		return yes
	}
	n, exact := asFloat(v)
	if !exact {
		return unsure
	}
	return verdictOf(f.inBounds(n))
}

func (f *fastRule) inBounds(n float64) bool {
	return n >= f.least && n <= f.most && n > f.above && n < f.below
}
