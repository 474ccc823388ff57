package results

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// observed starts the part of a reason that says what came, as against what was expected.
	observed = regexp.MustCompile(`(?s)[,;:] (got|but|it was|saw)\b.*`)
	// variable is a quoted text or a word with a digit in it: an id, a count, a time or a line.
	variable = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w-]*\d[\w-]*(?:\.\d[\w-]*)*`)
)

// String reads "runsGet 200 body.items[].id: type".
func (v Violation) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %d %s", v.Operation, v.Status, v.Place)) + ": " + v.Kind
}

// Signatures name the ways in which a check failed, in words that are the same in every run. A violation of a schema
// or an invariant goes by its place and kind; a rule's own assertion by the call, its status and what was expected.
func (c Check) Signatures() []string {
	if IsExplored(c.ID) && len(c.Findings) > 0 { // its reason tells of one history
		return []string{c.Findings[0].Cause}
	}
	var signatures []string
	for _, v := range c.Violations {
		signatures = append(signatures, v.String())
	}
	if signatures == nil {
		call := ""
		if c.Operation != "" {
			call = fmt.Sprintf("%s %d: ", c.Operation, c.Status)
		}
		for reason := range strings.SplitSeq(c.Reason, "; also: ") {
			signatures = append(signatures, call+variable.ReplaceAllString(observed.ReplaceAllString(reason, ""), "_"))
			call = ""
		}
	}
	slices.Sort(signatures)
	return slices.Compact(signatures)
}
