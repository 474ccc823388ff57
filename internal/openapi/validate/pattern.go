package validate

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/conform/conform/internal/openapi/contract"
)

type pattern struct {
	re   *regexp2.Regexp
	runs func() []run // nil unless it is simple
}

// slowPattern is the panic by which a match that timed out leaves the library, whose interface has no error.
type slowPattern string

// ignoreSlowPattern, deferred, ends a function quietly at a match that timed out.
func ignoreSlowPattern() {
	if cause := recover(); cause != nil {
		if _, slow := cause.(slowPattern); !slow {
			panic(cause)
		}
	}
}

func compilePattern(source string) (jsonschema.Regexp, error) {
	re, err := contract.CompilePattern(source)
	if err != nil {
		return nil, err
	}
	return &pattern{re: re, runs: sync.OnceValue(func() []run { return runsOf(source) })}, nil
}

func (p *pattern) String() string { return p.re.String() }

func (p *pattern) MatchString(s string) bool {
	matched, err := p.re.MatchString(s)
	if err != nil {
		panic(slowPattern(p.String()))
	}
	return matched
}

// run is a part of a simple pattern, such as ^ord_[0-9a-f]{32}$: so many characters of one set.
type run struct {
	has         [utf8.RuneSelf]bool
	least, most int
}

// simpleRun is a class, an escape or a letter that stands for one character, and any count of it.
var simpleRun = regexp.MustCompile(`^(\[(?:[\w .:/@+=~*#$%&!?,;-]|\\[dw./-])+\]|\\[dw./]|[\w :/@=-])(?:([?*+])|\{(\d{1,4})(,(\d{0,4}))?\})?`)

// runsOf gives nil for a pattern that is not simple. The engine itself says which characters each run takes.
func runsOf(source string) (runs []run) {
	const longest = 200
	source, anchored := strings.CutPrefix(source, "^")
	for anchored && source != "$" && len(source) <= longest {
		parts := simpleRun.FindStringSubmatch(source)
		if parts == nil {
			return nil
		}
		one, err := contract.CompilePattern("^" + parts[1] + "$")
		if err != nil {
			return nil
		}
		var r run
		for c := range r.has {
			r.has[c], _ = one.MatchString(string(rune(c))) // one character cannot time out
		}
		r.least, r.most = countsOf(parts[2], parts[3], parts[4])
		runs, source = append(runs, r), source[len(parts[0]):]
	}
	return runs
}

// countsOf reads a sign such as +, or else the parts of {least,most}, the second with its comma.
func countsOf(sign, first, second string) (least, most int) {
	least, _ = strconv.Atoi(first)
	switch {
	case sign == "?":
		return 0, 1
	case sign == "+":
		return 1, math.MaxInt
	case sign == "*", second == ",":
		return least, math.MaxInt
	case first == "":
		return 1, 1
	case second == "":
		return least, least
	}
	most, _ = strconv.Atoi(second[1:])
	return least, most
}

// plainlyMatches lets each run take all that it can, and never goes back. What it passes matches; the engine judges the rest.
func plainlyMatches(re jsonschema.Regexp, text []byte) bool {
	p, isOurs := re.(*pattern)
	if !isOurs {
		return false
	}
	runs := p.runs()
	for i := range runs {
		r, n := &runs[i], 0
		for n < len(text) && n < r.most && text[n] < utf8.RuneSelf && r.has[text[n]] {
			n++
		}
		if n < r.least {
			return false
		}
		text = text[n:]
	}
	return runs != nil && len(text) == 0
}
