package sample

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/jsonvalue"
)

var (
	// ownText names text that a service keeps as it is given, and often wants unique. An example of any other text
	// may be one of a few that the service takes, such as a currency.
	ownText = regexp.MustCompile(`(?i)^(code|key)$|(name|title|slug|sku|label|login|handle|email|reference|subject|description|text|body|content|notes?|comment|message|summary|bio|password|secret|topic|tags?)$`)
	// A service refuses to take more than it has, so what is taken is small, and what is held is large.
	taken = regexp.MustCompile(`(?i)quantity|qty|amount|units|nights|guests`)
	held  = regexp.MustCompile(`(?i)stock|inventory|balance|capacity|available|on_?hand|quota|credit`)
)

// maxFilled is how deep a variant has optional members.
const maxFilled = 3

// IsOwnText reports whether a field is text that is its sender's to choose.
func IsOwnText(s *contract.Schema, name string) bool {
	parts := flatten(list(s))
	_, listed := parts.values()
	return !listed && typeOf(choosePlain(parts)) == "string" && ownText.MatchString(name) && slices.Contains([]string{"", "email", "password"}, parts.format())
}

// IsTaken reports whether a number, by its name, is how much a request takes of something.
func IsTaken(name string) bool { return taken.MatchString(name) && !held.MatchString(name) }

func choosePlain(s shape) shape { return (&maker{}).choose(s, 0) }

// Leads reports whether a service may act on a field's value: call it, write to it or run it.
func Leads(s *contract.Schema, name string) bool {
	return guess.RiskOf(name, shape(s.Any()).format()) != guess.Harmless
}

// Variant returns the nth of a series of values that fit the schema, with their optional members. The first is not the
// default, each differs from the one before where it can, and they come in no order. Text is new with each salt.
func (g *Generator) Variant(s *contract.Schema, name string, n int, salt string) (any, bool) {
	return g.maker("variant", name, salt).variant(list(s), name, n)
}

func (m *maker) variant(schemas []*contract.Schema, name string, n int) (any, bool) {
	m.depth++
	defer func() { m.depth-- }()
	if m.depth <= maxFilled+1 {
		for _, v := range m.variants(m.choose(flatten(schemas), 0), schemas, name, n) {
			if m.fits(schemas, v) {
				return v, true
			}
		}
	}
	return m.value(schemas, name, nil)
}

// variants lists candidates, the best first.
func (m *maker) variants(s shape, schemas []*contract.Schema, name string, n int) []any {
	fallback := s.whole().Default()
	values, listed := s.values()
	if t := typeOf(s); !listed && t == "boolean" {
		values, listed = []any{false, true}, true
	}
	if values = slices.DeleteFunc(values, func(v any) bool { return v == nil }); listed && len(values) > 0 {
		at := max(0, slices.IndexFunc(values, func(v any) bool { return jsonvalue.Equal(v, fallback) }))
		return []any{values[(at+1+n)%len(values)]}
	}
	switch t := typeOf(s); t {
	case "integer", "number":
		return numberVariants(s.numbers(t == "integer"), name, n)
	case "array":
		return m.listVariants(s, name, n)
	case "object":
		return m.objectVariants(s, schemas, name, n)
	case "string":
		return m.textVariants(s, schemas, name, n)
	}
	return nil
}

// numberVariants have different numbers of digits, so that an order by their text shows.
func numberVariants(allowed numbers, name string, n int) []any {
	series := []int{30, 7, 100, 9, 12, 45, 4, 250}
	wish := series[n%len(series)] + n/len(series)
	switch {
	case taken.MatchString(name):
		wish = []int{2, 1, 3}[n%3]
	case held.MatchString(name):
		wish += 5000
	}
	if allowed.low != nil {
		low, _ := allowed.low.Float64()
		if allowed.high != nil {
			if span, _ := new(big.Rat).Sub(allowed.high, allowed.low).Float64(); span < 250 && !taken.MatchString(name) && !held.MatchString(name) {
				return []any{allowed.nearest(int(low) + []int{1, 0, 3, 2, 4, 6}[n%6]%(int(span)+1))}
			}
		}
		if float64(wish) < low && low < 1e15 {
			wish += int(low)
		}
	}
	if whole, isWhole := allowed.nearest(wish).(int); isWhole && allowed.step == nil {
		return []any{float64(whole) + 0.25, whole}
	}
	return []any{allowed.nearest(wish)}
}

func (m *maker) listVariants(s shape, name string, n int) []any {
	var items []any
	for i := range 2 {
		if item, ok := m.variant(s.item(i), name, n+i); ok && !contract.Among(items, item) && (i == 0 || jsonvalue.Type(item) != "object") {
			items = append(items, item)
		}
	}
	if len(items) == 0 || len(s.item(0)) == 0 {
		return nil
	}
	return []any{items, items[:1]}
}

func (m *maker) objectVariants(s shape, schemas []*contract.Schema, name string, n int) []any {
	base, _ := m.value(schemas, name, nil)
	object, isObject := base.(map[string]any)
	if !isObject {
		return nil
	}
	names := s.names()
	if len(names) == 0 && len(s.member("conform")) > 0 {
		names = []string{"conform"}
	}
	if len(names) == 0 || resource.IsFreeForm(s.whole()) && len(s.names()) == 0 {
		return []any{map[string]any{"conform": Marker(m.letters(8))}, object}
	}
	for _, key := range names {
		member := shape(s.member(key)).whole()
		isTag := slices.ContainsFunc(s, func(part *contract.Schema) bool {
			return part.Discriminator != nil && part.Discriminator.Property == key
		})
		if _, has := object[key]; s.readOnly(key) || isTag || !has && (Leads(member, key) || guess.CallsOutOrWaits(key, member, "") || guess.Sweeping(key) || m.depth > maxFilled) {
			continue
		}
		if v, ok := m.variant(s.member(key), key, n); ok {
			object[key] = v
		}
	}
	return []any{object}
}

func (m *maker) textVariants(s shape, schemas []*contract.Schema, name string, n int) []any {
	if offered := m.given(s, name, nil); len(offered) > 0 && !ownText.MatchString(name) && s.format() == "" {
		return []any{offered[n%len(offered)]}
	}
	if v := guess.Example(name, s.whole()); v != "" {
		return []any{v}
	}
	own := fmt.Sprintf("%c%s", "mcxarfuk"[n%8], Marker(m.letters(8)))
	switch r := guess.RiskOf(name, s.format()); {
	case r == guess.Email:
		return []any{own + "@conform.invalid"}
	case r == guess.Link:
		return []any{inert(guess.Link, 0) + own}
	case r == guess.Host:
		return []any{own + ".invalid"}
	case r != guess.Harmless:
		return nil
	}
	text, ok := m.text(s, schemas, name, 0)
	switch {
	case !ok:
		return nil
	case s.format() == "password" || strings.Contains(strings.ToLower(name), "password"):
		return []any{own + "-Z9", text}
	case s.format() == "":
		return []any{own, strings.ToUpper(own), text}
	}
	return []any{text}
}
