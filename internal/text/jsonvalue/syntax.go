package jsonvalue

import (
	"fmt"
	"regexp"
	"strings"
)

// ExplainYAML words a parser's error, and adds the cause where it is one that cannot be seen in an editor.
func ExplainYAML(text []byte, err error) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	for _, slip := range []struct{ pattern, cause string }{
		{"(?m)^ *\t", "is indented with a tab; use spaces"},
		{"(?m)^[ -]*\u00a0|:\u00a0", "has a no-break space; type a plain one"},
		{"(?m)^```", "is a Markdown fence; remove it"},
	} {
		if at := regexp.MustCompile(slip.pattern).FindIndex(text); at != nil {
			return fmt.Sprintf("%s (line %d %s)", message, 1+strings.Count(string(text[:at[0]]), "\n"), slip.cause)
		}
	}
	return message
}
