package integration

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// raised finds the line that ends a Python traceback, and logged the error behind one of opencode's 500s.
	raised = regexp.MustCompile(`(?m)^ +.*\n(?:\w+\.)*(\w*(?:Error|Exception)\b.*)`)
	logged = regexp.MustCompile(`ref=err_\w+ error="((?:[^"\\]|\\[^n"])*)`)
	// particular is what differs between two showings of one error: a number, an id, or text that is quoted or made up.
	particular = regexp.MustCompile(`attribute '\w+'|b?'[^']*'|"[^"]*"|\S*(\d|conform)\S*`)
)

// crashesIn gives the kinds of error in a server's own log, each by its type and the start of its message.
func crashesIn(log string) map[string]bool {
	log = colour.ReplaceAllString(log, "")
	kinds := map[string]bool{}
	for _, match := range append(raised.FindAllStringSubmatch(log, -1), logged.FindAllStringSubmatch(log, -1)...) {
		parts := strings.Split(particular.ReplaceAllStringFunc(match[1], func(found string) string {
			if strings.HasPrefix(found, "attribute ") {
				return found
			}
			return "_"
		}), ": ")
		if !strings.Contains(parts[0], "Error") { // then it has no type, and what follows is the input
			parts = parts[:1]
		}
		words := strings.Fields(strings.Join(parts[:min(len(parts), 2)], ": "))
		kinds[strings.Join(words[:min(len(words), 9)], " ")] = true
	}
	return kinds
}

func TestOneErrorInALogCountsOnceWhateverItsInput(t *testing.T) {
	log := `Traceback (most recent call last):
  File "a.py", line 1, in read
    return int(tag)
ValueError: invalid literal for int() with base 10: 'x'
    return int(tag)
ValueError: invalid literal for int() with base 10: '*y'
    run.state
AttributeError: 'NoneType' object has no attribute 'state'
INFO: ValueError is only mentioned
level=ERROR ref=err_1 error="Attempt not found: a" cause="..."
level=ERROR ref=err_2 error="Attempt not found: b\n at c"
`
	assert.Equal(t, map[string]bool{
		"ValueError: invalid literal for int() with base _ _": true, "AttributeError: _ object has no attribute 'state'": true, "Attempt not found": true,
	}, crashesIn(log))
}
