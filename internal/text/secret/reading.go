package secret

import (
	"html"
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
	starts []int // where each byte, and the end, lies in the original; nil where nothing was decoded
}

func (r reading) origin(at int) int {
	if r.starts == nil {
		return at
	}
	return r.starts[at]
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
	if !strings.ContainsAny(r.text, `\%&`) {
		return r, false
	}
	text, starts := make([]byte, 0, len(r.text)), make([]int, 0, len(r.text)+1)
	for at := 0; at < len(r.text); {
		meant, size := unescape(r.text[at:])
		if size == 0 {
			meant, size = r.text[at:at+1], 1
		}
		text = append(text, meant...)
		for range len(meant) {
			starts = append(starts, r.origin(at))
		}
		at += size
	}
	return reading{string(text), append(starts, r.origin(len(r.text)))}, string(text) != r.text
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
