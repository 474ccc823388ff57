package secret

import (
	"html"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// deepest is how many encodings may lie on one another, as with a URL in JSON that a reason quotes.
const deepest = 3

// longestEntity is the length of the longest HTML entity for an ASCII character, "&DiacriticalGrave;".
const longestEntity = 18

// reading is a text with some layers of escapes decoded. A plus reads as a space, since a form writes one so.
type reading struct {
	text   string
	layers [][]escape // what each layer decoded, the first one first
}

// escape is the place of a decoded escape, in the text that came of it and in the one that had it.
type escape struct {
	at, from      int32
	size, written uint8
}

// origin is where a byte, or the end, lies in the original.
func (r reading) origin(at int) int {
	for _, escapes := range slices.Backward(r.layers) {
		after := sort.Search(len(escapes), func(i int) bool { return int(escapes[i].at) > at })
		if after == 0 {
			continue
		}
		last := escapes[after-1]
		past := at - int(last.at) - int(last.size)
		at = int(last.from)
		if past >= 0 {
			at += int(last.written) + past
		}
	}
	return at
}

// readings gives the text as it stands, and after each layer of escapes is taken off.
func readings(text string) []reading {
	all := []reading{{text: text}}
	for range deepest {
		next, changed := all[len(all)-1].decoded()
		if !changed {
			break
		}
		all = append(all, next)
	}
	for i := range all {
		all[i].text = strings.ReplaceAll(all[i].text, "+", " ")
	}
	return all
}

func (r reading) decoded() (reading, bool) {
	var text strings.Builder
	var escapes []escape
	copied := 0
	for at := 0; at < len(r.text); {
		meant, size := unescape(r.text[at:])
		if size == 0 {
			at++
			continue
		}
		if escapes == nil {
			text.Grow(len(r.text))
		}
		text.WriteString(r.text[copied:at])
		escapes = append(escapes, escape{int32(text.Len()), int32(at), uint8(len(meant)), uint8(size)})
		text.WriteString(meant)
		at += size
		copied = at
	}
	if escapes == nil {
		return r, false
	}
	text.WriteString(r.text[copied:])
	return reading{text.String(), append(slices.Clip(r.layers), escapes)}, true
}

// unescape decodes the escape at the start of text. Its size is 0 where there is none.
func unescape(text string) (meant string, size int) {
	switch text[0] {
	case '%':
		if code, ok := hexAfter(text, "%", 2); ok {
			return string([]byte{byte(code)}), 3
		}
	case '&':
		if end := strings.IndexAny(text[1:min(len(text), longestEntity)], "&;") + 1; text[end] == ';' {
			// An entity is one character. More is a known name with other text after it.
			if meant = html.UnescapeString(text[:end+1]); utf8.RuneCountInString(meant) == 1 {
				return meant, end + 1
			}
		}
	case '\\':
		return unescapeBackslash(text)
	}
	return "", 0
}

func unescapeBackslash(text string) (meant string, size int) {
	if code, ok := hexAfter(text, `\u`, 4); ok {
		if low, ok := hexAfter(text[6:], `\u`, 4); ok && utf16.IsSurrogate(code) {
			return string(utf16.DecodeRune(code, low)), 12
		}
		return string(code), 6
	}
	if code, ok := hexAfter(text, `\x`, 2); ok {
		return string([]byte{byte(code)}), 4
	}
	const written, read = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t"
	if len(text) > 1 {
		if i := strings.IndexByte(written, text[1]); i >= 0 {
			return read[i : i+1], 2
		}
	}
	return "", 0
}

func hexAfter(text, prefix string, digits int) (rune, bool) {
	rest, found := strings.CutPrefix(text, prefix)
	if !found || len(rest) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(code), err == nil
}
