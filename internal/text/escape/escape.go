// Package escape makes text from a server or a contract harmless in the places where it is shown.
package escape

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Line spells out line breaks and every other character that a terminal or a CI log would act on.
func Line(s string) string {
	// A runner obeys "##[command]" anywhere in a line of its log.
	return strings.ReplaceAll(spell(s, ""), "##[", `##\[`)
}

// Block is for text of several lines outside a terminal: it keeps line feeds and tabs.
func Block(s string) string {
	return spell(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t")
}

// Acts says whether r does something other than show itself: moves a cursor, or reorders what follows.
func Acts(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}

func spell(s, keep string) string {
	var out strings.Builder
	for _, r := range s {
		if Acts(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Code is a Markdown code span, the one form in which no renderer finds links, mentions or markup.
// It must not be put in a table, where a bar would end it.
func Code(s string) string {
	s = Line(s)
	if strings.TrimSpace(s) == "" {
		return ""
	}
	fence := "`"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + s + fence
}

// Cut shortens s to at most limit characters, the last of which then shows that it was cut.
func Cut(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return s
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord is text as one word of a POSIX shell's command.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
