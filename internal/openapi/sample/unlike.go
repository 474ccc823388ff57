package sample

import (
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// Unlike returns text of the example's form, new with each salt, for a field in which no two things may have the same.
// It is the example itself if no such text fits.
func (g *Generator) Unlike(s *contract.Schema, example, salt string) string {
	m := g.maker("unlike", salt)
	own := Marker(m.letters(8))
	candidates := []string{m.scrambled(example, "0123456789"), m.scrambled(example, "0123456789", upperCase, strings.ToLower(upperCase))}
	if len(digit.FindAllString(example, -1)) < enoughDigits {
		candidates = candidates[1:]
	}
	if _, patterned := flatten(list(s)).pattern(); patterned { // it says all that the form is
		matching, _ := m.sized(flatten(list(s)), list(s), len(example), false)
		candidates = slices.Concat([]string{own, strings.ToUpper(own)}, candidates, []string{matching})
	}
	if at := slices.IndexFunc(candidates, func(text string) bool { return text != "" && g.Fits(s, text) }); at >= 0 {
		return candidates[at]
	}
	return example
}

const (
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	// enoughDigits make an example new by themselves, so that its letters, which may be a fixed prefix, can stay.
	enoughDigits = 4
)

var digit = regexp.MustCompile(`[0-9]`)

// scrambled puts, for each character that is in one of the sets, another of that set.
func (m *maker) scrambled(text string, sets ...string) string {
	return strings.Map(func(c rune) rune {
		if at := slices.IndexFunc(sets, func(set string) bool { return strings.ContainsRune(set, c) }); at >= 0 {
			return rune(sets[at][m.random.IntN(len(sets[at]))])
		}
		return c
	}, text)
}
