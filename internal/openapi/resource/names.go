package resource

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// word splits a path, a name in any case style, or a sentence.
	word = regexp.MustCompile(`[A-Z]+s?\b|[A-Z][a-z]+|[a-z]+|[A-Z]+`)
	// acronymEnd finds where a word follows an acronym, as in DBReset.
	acronymEnd  = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)
	plural      = regexp.MustCompile(`(ies|[esy])+$`)
	placeholder = regexp.MustCompile(`\{[^}]*\}`)
)

// Words splits a name or a sentence into words in lower case.
func Words(text string) []string {
	if text == strings.ToLower(text) { // most names, and many times quicker
		return strings.FieldsFunc(text, func(c rune) bool { return c < 'a' || c > 'z' })
	}
	found := word.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1)
	for i := range found {
		found[i] = strings.ToLower(found[i])
	}
	return found
}

// Plain is a name in lower case, with no separators.
func Plain(name string) string { return strings.Join(Words(name), "") }

// Stem is the same for a name's singular and its plural, in any case style.
func Stem(name string) string {
	plain := Plain(name)
	if plain == "people" {
		return "person"
	}
	if stem := plural.ReplaceAllString(plain, ""); stem != "" {
		return stem
	}
	return plain
}

// IsID reports whether a name ends as an id's does.
func IsID(name string) bool {
	parts := Words(name)
	return len(parts) > 0 && slices.Contains([]string{"id", "ids", "uuid", "uuids", "guid", "uid"}, parts[len(parts)-1])
}

// Form is a path in which each parameter is {}.
func Form(template string) string {
	return strings.TrimSuffix(placeholder.ReplaceAllString(template, "{}"), "/")
}
