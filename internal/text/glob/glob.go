// Package glob matches check ids, in which * stands for anything, / too, and nothing else is special.
package glob

import (
	"regexp"
	"strings"
)

// Pattern is a compiled glob.
type Pattern struct{ expression *regexp.Regexp }

// Compile reads a glob. A bare rule, such as stream.resume, also matches each of its cases.
func Compile(text string) Pattern {
	quoted := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(text), "")), `\*`, ".*")
	if !strings.Contains(text, "/") {
		quoted += "(/.*)?"
	}
	return Pattern{regexp.MustCompile("(?s)^" + quoted + "$")}
}

// Match reports whether the id fits.
func (p Pattern) Match(id string) bool { return p.expression.MatchString(id) }
