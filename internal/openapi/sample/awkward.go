package sample

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
)

// Oddity is a harmless value that code often fails to expect.
type Oddity struct {
	Description string
	Value       any
}

// Oddities lists awkward values of the schema's type. Some may break its bounds. Text is built around own, so that it
// is unique where that is. None is a command, an address or a query.
func Oddities(s *contract.Schema, name, own string) []Oddity {
	parts := choosePlain(flatten(list(s)))
	oddities := []Oddity{{"null", nil}}
	if _, listed := parts.values(); listed {
		return oddities
	}
	switch typeOf(parts) {
	case "string":
		return append(oddities, textOddities(parts, name, own)...)
	case "integer":
		return append(oddities, wholeOddities()...)
	case "number":
		return slices.Concat(oddities, wholeOddities()[:3], []Oddity{{"a huge number", 1e300}, {"a tiny number", 1e-9}})
	case "array":
		oddities = append(oddities, Oddity{"an empty list", []any{}}, Oddity{"a list that holds null", []any{nil}})
		if typeOf(flatten(parts.item(0))) == "string" && !Leads(shape(parts.item(0)).whole(), name) {
			oddities = append(oddities, Oddity{"a list that holds empty text", []any{""}}, Oddity{"a list of awkward text", []any{own + ",b \U0001F30D", "a\x00" + own}})
		}
	case "object":
		oddities = append(oddities, Oddity{"an empty object", map[string]any{}})
	}
	return oddities
}

func wholeOddities() []Oddity {
	return []Oddity{
		{"zero", 0}, {"a negative number", -1}, {"a number past 32 bits", int64(math.MaxInt32) + 1},
		{"a number past 53 bits", json.Number("9007199254740993")}, {"a number past 64 bits", json.Number("18446744073709551617")},
	}
}

func textOddities(s shape, name, own string) []Oddity {
	oddities := []Oddity{{"empty text", ""}}
	switch format := s.format(); {
	case guess.RiskOf(name, format) == guess.Email:
		return append(oddities, Oddity{"an address with no @", own}, Oddity{"an address with punctuation", own + "+o'k@conform.invalid"})
	case guess.RiskOf(name, format) != guess.Harmless:
		return oddities
	case format == "date" || format == "date-time":
		clock := map[string]string{"date-time": "T23:59:59.5+14:00"}[format]
		return append(oddities, Oddity{"a day that does not exist", "2099-02-30" + clock}, Oddity{"a leap day", "2096-02-29" + clock},
			Oddity{"the last day of year 9999", "9999-12-31" + clock}, Oddity{"text that is no date", own})
	case format != "" && format != "password":
		return append(oddities, Oddity{"text of another format", own})
	}
	return append(oddities,
		Oddity{"blank text", "  "},
		Oddity{"text with a NUL", own + "\x00z"},
		Oddity{"text with accents and an astral character", own + "é中\U0001F30Dz"},
		Oddity{"text with punctuation", own + ` o'k "q" 50% a_b (c [d {e *+?&=#|,;:/\ <z`},
		Oddity{"text with a line break", own + "\n\tz"},
		Oddity{"text with no letter", "?!"},
		Oddity{"long text", own + strings.Repeat("z", 1100)},
	)
}
