package job

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Edge is a kind of legal text that servers often get wrong.
type Edge struct {
	Name string
	unit string
	// Large repeats the unit up to the size that a place allows.
	Large bool
}

// Edges lists the kinds.
func Edges() []Edge {
	return []Edge{
		{Name: "line separators and astral characters", unit: "\u2028a\u0085b\u2029\U0001f642\ufeff\U00020bb7"},
		{Name: "NUL", unit: "a\x00b"},
		// Characters of each width, so that some fall across any boundary of a buffer.
		{Name: "the largest size", unit: "\U0001f642é世\U00020bb7a", Large: true},
	}
}

// PastDefaults is a size in bytes over what frameworks allow by default: 64 KiB a line, and 100 KiB a body.
const PastDefaults = 130 << 10

// A view that has textHead as it was sent neither escapes nor reflows what it shows.
const textHead, textTail = "q\"  \\", "zq"

// Within is the text in at most so many bytes. It starts and ends with letters, which no server trims.
func (t Edge) Within(size int) string {
	if !t.Large {
		return textHead + t.unit + textTail
	}
	head := textHead + strings.Repeat("\U0001f642", 128) // where a preview is cut
	room := size - len(head+textTail)
	return head + strings.Repeat(t.unit, room/len(t.unit)) + strings.Repeat("a", room%len(t.unit)) + textTail
}

// HasNUL reports whether the text holds the one character that some databases cannot store.
func (t Edge) HasNUL() bool { return strings.Contains(t.unit, "\x00") }

// Altered says how a JSON value that quotes the text has changed it, or "". A view may leave the text out, or cut it
// short between two characters.
func (t Edge) Altered(view any) (how string) {
	switch view := view.(type) {
	case []any:
		for _, item := range view {
			how = max(how, t.Altered(item))
		}
	case map[string]any:
		for _, member := range view {
			how = max(how, t.Altered(member))
		}
	case string:
		_, rest, quoted := strings.Cut(view, textHead)
		switch {
		case !quoted, strings.HasPrefix(rest, t.unit+textTail):
		case strings.ContainsRune(rest, utf8.RuneError):
			return "has a broken character"
		case !t.Large && strings.Contains(rest, textTail):
			return "has other characters"
		case t.HasNUL() && rest == "a":
			return "ends at its NUL"
		}
	}
	return how
}

// Near lists names that a careless lookup takes for this one: by a prefix, as a pattern of SQL's LIKE, once decoded or
// made safe for a file, or without regard to case.
func Near(name string) []string {
	stem := name[:max(len(name)-1, 0)]
	safe := strings.Map(func(r rune) rune {
		if unicode.IsPunct(r) {
			return '_'
		}
		return r
	}, name)
	near := []string{stem, name + "0", stem + "_", stem + "%", name + "%", safe, strings.ToUpper(name), strings.ToLower(name)}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(near))), func(other string) bool {
		return other == name || strings.Trim(other, "_%") == ""
	})
}

// NearID is Near for a name whose case may not count, such as a UUID.
func NearID(id string) []string {
	return slices.DeleteFunc(Near(id), func(other string) bool { return strings.EqualFold(other, id) })
}
