package validate

import (
	"math"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// The scan holds JSON text to a rule as it reads it, and builds no value. It can only pass a text: what it refuses is
// decoded and judged afresh. Where a keyword needs a value, only the part that it applies to is decoded.

const (
	refused    = jsonvalue.Refused
	numberType = integerType | fractionType
)

// scanRule is what the scan works out beforehand.
type scanRule struct {
	decodes  typeSet // the types that are judged once decoded
	own      typeSet // those to which a keyword of this rule itself applies, apart from type
	combines bool    // other rules apply to the same value
	members  []scanMember
	first    atomic.Pointer[scanMember] // as a member's next
	required uint64
	texts    []string // those of the enum or the const
	listed   bool
}

func (r *rule) prepareScan() {
	lib, s := r.lib, &r.scanner
	s.decodes, s.combines = r.fast.unsureOf, len(r.all) > 0 || r.oneOf != nil || r.anyOf != nil || r.when != nil
	if r.not != nil || lib.Enum != nil && lib.Const != nil {
		s.decodes = anyType
	}
	if s.listed = lib.Enum != nil || lib.Const != nil; s.listed {
		s.decodes |= anyType &^ stringType
		s.texts = listedTexts(r)
	}
	if lib.MinProperties != nil || lib.MaxProperties != nil || len(lib.Required) > 64 {
		s.decodes |= objectType
	}
	if lib.ContentMediaType != nil {
		s.decodes |= stringType
	}
	if s.listed || lib.Format != nil || lib.Pattern != nil || lib.MinLength != nil || lib.MaxLength != nil {
		s.own |= stringType
	}
	if r.fast.bounded || lib.Format != nil || r.fast.types&fractionType == 0 {
		s.own |= numberType
	}
	if r.items != nil || r.prefix != nil || lib.MinItems != nil || lib.MaxItems != nil {
		s.own |= arrayType
	}
	if r.additional != nil || len(r.named)+len(lib.Required) > 0 {
		s.own |= objectType
		r.tabulateMembers()
	}
}

func listedTexts(r *rule) (texts []string) {
	var values []any
	if r.lib.Enum != nil {
		values = r.lib.Enum.Values
	} else {
		values = []any{*r.lib.Const}
	}
	for _, v := range values {
		if text, isText := v.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// accepts reports whether the text is certainly one JSON value that fits.
func (k *checker) accepts(data []byte) (fits bool) {
	var root *rule
	if k != nil {
		if root = k.rule; k.fault != nil {
			return false
		}
	}
	defer ignoreSlowPattern()
	at := jsonvalue.SkipSpace(data, 0)
	if at == len(data) || !utf8.Valid(data) {
		return false
	}
	end := root.scan(data, at, 0)
	return end != refused && jsonvalue.SkipSpace(data, end) == len(data)
}

// typeAt gives the types that a value which starts so may have.
func typeAt(first byte) typeSet {
	if t := typeByFirst[first]; t != 0 {
		return t
	}
	return numberType
}

var typeByFirst = [256]typeSet{'"': stringType, '{': objectType, '[': arrayType, 't': booleanType, 'f': booleanType, 'n': nullType}

// scan gives the end of the value at the offset if it fits, and refused if it may not.
func (r *rule) scan(data []byte, at, depth int) (end int) {
	if r == nil {
		return jsonvalue.Skip(data, at, depth)
	}
	t, s := typeAt(data[at]), &r.scanner
	switch {
	case r.fast.types&t == 0:
		return refused
	case s.decodes&t != 0:
		return r.scanDecoded(data, at, depth)
	case s.own&t == 0 && s.combines:
	case s.own&t == 0 && t == stringType:
		end, _ = jsonvalue.ScanString(data, at)
		return end
	case s.own&t == 0:
		return jsonvalue.Skip(data, at, depth)
	case t == stringType:
		end = r.scanString(data, at, depth)
	case t == objectType:
		end = r.scanObject(data, at, depth)
	case t == arrayType:
		end = r.scanArray(data, at, depth)
	default:
		end = r.scanNumber(data, at, depth)
	}
	if end == refused || !s.combines {
		return end
	}
	return r.scanInPlace(data, at, depth)
}

// smallText is the most that the scan gives the library, whose tree of errors grows with the value.
const smallText = 16 << 10

func (r *rule) scanDecoded(data []byte, at, depth int) int {
	v, end := jsonvalue.DecodeAt(data, at, depth)
	if end == refused || end-at <= smallText && !r.holds(v) || end-at > smallText && r.judge(v) != yes {
		return refused
	}
	return end
}

// scanInPlace reads the value once more for each other rule that applies to it.
func (r *rule) scanInPlace(data []byte, at, depth int) (end int) {
	for _, part := range r.all {
		if end = part.scan(data, at, depth); end == refused {
			return refused
		}
	}
	for _, u := range [...]*union{r.oneOf, r.anyOf} {
		if u == nil {
			continue
		}
		arm := u.onlyArm(data, at)
		if arm == nil {
			return r.scanDecoded(data, at, depth)
		}
		if end = arm.scan(data, at, depth); end == refused {
			return refused
		}
	}
	if r.when == nil {
		return end
	}
	// A value that fits both branches fits whatever the condition says.
	if end = r.otherwise.scan(data, at, depth); end == refused || r.then != nil && r.then.scan(data, at, depth) == refused {
		return r.scanDecoded(data, at, depth)
	}
	return end
}

// onlyArm is the one arm that the value's type and tag leave possible, or nil.
func (u *union) onlyArm(data []byte, at int) (only *rule) {
	arms, t := u.arms, typeAt(data[at])
	if t == objectType && u.byTag != nil {
		if start := jsonvalue.Member(data, at, u.tag); start != refused && data[start] == '"' {
			if end, plain := jsonvalue.ScanString(data, start); plain {
				arms = u.byTag[string(data[start+1:end-1])]
			}
		}
	}
	for _, arm := range arms {
		if !arm.admits(t) {
			continue
		}
		if only != nil {
			return nil
		}
		only = arm
	}
	return only
}

func (r *rule) admits(t typeSet) bool {
	return r.fast.types&t != 0 && !slices.ContainsFunc(r.all, func(part *rule) bool { return !part.admits(t) })
}

func (r *rule) scanArray(data []byte, at, depth int) int {
	count := 0
	next, more := jsonvalue.Enter(data, at, depth)
	for ; more; count++ {
		next, more = jsonvalue.Next(data, r.item(count).scan(data, next, depth+1), ']')
	}
	if !within(count, r.lib.MinItems, r.lib.MaxItems) {
		return refused
	}
	return next
}

func (r *rule) scanString(data []byte, at, depth int) int {
	end, plain := jsonvalue.ScanString(data, at)
	if !plain {
		return r.scanDecoded(data, at, depth)
	}
	lib, text := r.lib, data[at+1:end-1]
	switch {
	case r.scanner.listed && !slices.ContainsFunc(r.scanner.texts, func(listed string) bool { return listed == string(text) }),
		(lib.MinLength != nil || lib.MaxLength != nil) && !within(utf8.RuneCount(text), lib.MinLength, lib.MaxLength),
		lib.Format != nil && !plainlyFits(lib.Format.Name, text) && lib.Format.Validate(string(text)) != nil,
		lib.Pattern != nil && !plainlyMatches(lib.Pattern, text) && !lib.Pattern.MatchString(string(text)):
		return refused
	}
	return end
}

// shortNumber is the length up to which a float64 tells any two decimals apart.
const shortNumber = 15

func (r *rule) scanNumber(data []byte, at, depth int) int {
	end, whole := jsonvalue.ScanNumber(data, at)
	f, format := &r.fast, r.lib.Format
	switch {
	case end == refused, whole && !f.bounded && format == nil:
		return end
	case end-at > shortNumber, !whole && (f.types&fractionType == 0 || format != nil || slices.ContainsFunc(data[at:end], isExponent)):
		return r.scanDecoded(data, at, depth)
	}
	n := shortValue(data[at:end])
	if f.bounded && !f.inBounds(n) || format != nil && format.Name == "int32" && (n < math.MinInt32 || n > math.MaxInt32) {
		return refused
	}
	return end
}

// shortValue reads a short number with no exponent. Its digits and its power of ten are both exact in a float64, so
// their quotient is rounded as strconv would round it.
func shortValue(text []byte) float64 {
	digits, scale, inFraction := int64(0), int64(1), false
	for _, c := range text {
		switch c {
		case '-':
			scale = -1
		case '.':
			inFraction = true
		default:
			digits = digits*10 + int64(c-'0')
			if inFraction {
				scale *= 10
			}
		}
	}
	return float64(digits) / float64(scale)
}

func isExponent(c byte) bool { return c == 'e' || c == 'E' }
