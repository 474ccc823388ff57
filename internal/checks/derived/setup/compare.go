package setup

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Alike reports whether got is what was sent, as a service may normalise it: in another case, order, precision or type,
// and with more beside it.
func Alike(sent, got any) bool {
	if jsonvalue.Equal(sent, got) || IsEmpty(sent) && IsEmpty(got) {
		return true
	}
	switch sent := sent.(type) {
	case nil:
		return false
	case []any:
		items, isList := got.([]any)
		if !isList || len(sent) == 0 {
			return false
		}
		return !slices.ContainsFunc(sent, func(one any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return Alike(one, item) })
		})
	case Row:
		object, isObject := got.(Row)
		shared := 0
		for name, member := range sent {
			if other, has := object[name]; has && !Alike(member, other) {
				return false
			} else if has {
				shared++
			}
		}
		return isObject && len(object) > 0 && len(sent) > 0 && (shared > 0 || len(sent) > 1)
	}
	if object, expanded := got.(Row); expanded { // a reference, or an amount with its unit
		return slices.ContainsFunc(slices.Collect(maps.Values(object)), func(member any) bool { return Alike(sent, member) })
	}
	return got != nil && alikeScalars(sent, got)
}

func alikeScalars(sent, got any) bool {
	a, b := expression.Text(sent), expression.Text(got)
	if x, y, both := Numbers(a, b); both {
		return math.Abs(x-y) <= 0.051+math.Abs(x)*1e-6
	}
	if x, y, both := Instants(a, b); both {
		return x.Sub(y).Abs() < time.Minute || len(a) != len(b) && x.Sub(y).Abs() <= 24*time.Hour
	}
	a, b = Letters(a), Letters(b)
	return a == b || len(a) >= guard.ShortestMadeUp && guard.Marker.MatchString(a) && strings.Contains(b, a)
}

// Numbers reads two texts as numbers.
func Numbers(a, b string) (x, y float64, both bool) {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return x, y, errX == nil && errY == nil
}

// Instants reads two texts as times or dates.
func Instants(a, b string) (x, y time.Time, both bool) {
	parse := func(text string) (time.Time, bool) {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
			if at, err := time.Parse(layout, text); err == nil {
				return at, true
			}
		}
		return time.Time{}, false
	}
	x, isX := parse(a)
	y, isY := parse(b)
	return x, y, isX && isY
}

// SameInstant reports whether two values are times, and the same one.
func SameInstant(a, b any) bool {
	x, y, both := Instants(expression.Text(a), expression.Text(b))
	return both && x.Equal(y)
}

// Letters is a text without its case, spaces and punctuation.
func Letters(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, text)
}

// IsEmpty reports whether a value holds nothing. Blank text counts.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value) == ""
	case []any:
		return len(value) == 0
	case Row:
		return len(value) == 0
	}
	return value == nil
}

// IsZero reports whether a value is what a field has when nothing was put in it.
func IsZero(value any) bool { return IsEmpty(value) || value == false || jsonvalue.Equal(value, 0) }

// IsCut reports whether got is the start of a text that was sent.
func IsCut(sent, got any) bool {
	a, isText := sent.(string)
	b, _ := got.(string)
	return isText && Letters(b) != "" && strings.HasPrefix(Letters(a), Letters(b))
}

// IsRounded reports whether got is a value with some of its numbers made whole, up or down, and no other change.
func IsRounded(value, got any) bool {
	members, isObject := value.(Row)
	if !isObject {
		x, y, both := Numbers(expression.Text(value), expression.Text(got))
		return both && (y == math.Floor(x) || y == math.Ceil(x))
	}
	shown, isObject := got.(Row)
	for name, member := range shown {
		if known, has := members[name]; has && !Alike(known, member) && !IsRounded(known, member) {
			return false
		}
	}
	return isObject
}

// Holds reports whether got has exactly what was sent, and perhaps more members in an object.
func Holds(sent, got any) bool {
	switch sent := sent.(type) {
	case []any:
		items, isList := got.([]any)
		return isList && slices.EqualFunc(sent, items, Holds)
	case Row:
		object, isObject := got.(Row)
		for name, member := range sent {
			if other, has := object[name]; !has || !Holds(member, other) {
				return false
			}
		}
		return isObject
	}
	return jsonvalue.Equal(sent, got)
}

// Volatile reports whether a field may change with no write, or with any.
func Volatile(name string) bool {
	return guess.Volatile.MatchString(strings.Join(resource.Words(name), " "))
}

// Difference names a field that is not as it was, or is "".
func Difference(before, after Row) string {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		marked := guard.Marker.MatchString(expression.Text(before[name])) && jsonvalue.Type(before[name]) == "string"
		if (!Volatile(name) || marked && !strings.Contains(expression.Text(before[name]), "://")) && !jsonvalue.Equal(before[name], after[name]) {
			return name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, had := before[name]; !had && !Volatile(name) && !IsZero(after[name]) {
			return name
		}
	}
	return ""
}
