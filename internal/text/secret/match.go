package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// cutShort matches where a text was cut, which may be in the middle of an escape.
var cutShort = regexp.MustCompile(`^(?:\\(?:[ux][[:xdigit:]]{0,3})?|%[[:xdigit:]]?|&#?[[:alnum:]]{0,16})?(?:…|\.\.\.|$)`)

// entry is one form of a secret, ready for a Knuth-Morris-Pratt search, which also finds the start of a cut one.
type entry struct {
	value, mask string
	fallback    []int // for each length matched, the length that still matches after a mismatch
}

func newEntry(value, mask string) entry {
	e := entry{value, mask, make([]int, len(value)+1)}
	for i := 1; i < len(value); i++ {
		e.fallback[i+1] = e.advance(e.fallback[i], value[i])
	}
	return e
}

func (e entry) advance(matched int, next byte) int {
	for matched > 0 && (matched == len(e.value) || e.value[matched] != next) {
		matched = e.fallback[matched]
	}
	if e.value[matched] == next {
		matched++
	}
	return matched
}

// span is a secret's place in the original text.
type span struct {
	from, to int
	mask     string
	missing  int // how much of the secret was cut off
}

// find appends each place of the secret in r.
func (e entry) find(r reading, found []span) []span {
	first := strings.Index(r.text, e.value[:min(len(e.value), distinctive)])
	if first < 0 {
		return found
	}
	for end, matched := first+1, 0; end <= len(r.text); end++ {
		matched = e.advance(matched, r.text[end-1])
		at, rest := end-matched, r.text[end:]
		switch {
		case matched < min(len(e.value), distinctive):
			continue
		case matched < len(e.value):
			if rest != "" && strings.IndexByte(`\%&.…`, rest[0]) < 0 || !cutShort.MatchString(rest) {
				continue
			}
		case len(e.value) < distinctive && (at > 0 && isWordByte(r.text[at-1]) || rest != "" && isWordByte(rest[0])):
			continue // a short secret is masked only as a word of its own, or it would shred the text around it
		}
		found = append(found, span{r.origin(at), r.origin(end), e.mask, len(e.value) - matched})
	}
	return found
}

// replace masks the spans. Where they overlap, the first mask stands for all, so that no remainder is left.
func replace(text string, found []span) string {
	if len(found) == 0 {
		return text
	}
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to, a.missing-b.missing) })
	var masked strings.Builder
	done := 0
	for _, s := range found {
		if s.from >= done {
			masked.WriteString(text[done:s.from])
			masked.WriteString(s.mask)
		}
		done = max(done, s.to)
	}
	return masked.String() + text[done:]
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
