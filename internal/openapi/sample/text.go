package sample

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
)

func (m *maker) text(s shape, schemas []*contract.Schema, name string, attempt int) (any, bool) {
	least, most := s.span("minLength", "maxLength")
	if least > maxText {
		return nil, false
	}
	if v, ok := m.formatted(s, name); ok && m.fits(schemas, v) {
		return v, true
	}
	if v := guess.Example(name, s.whole()); v != "" && m.fits(schemas, v) {
		return v, true
	}
	if r := guess.RiskOf(name, s.format()); r != guess.Harmless {
		for _, v := range []string{inert(r, least), strings.Replace(inert(r, least+1), "https", "http", 1), "a.invalid"} {
			if m.fits(schemas, v) {
				return v, true
			}
		}
		// Whatever else fitted the schema might be real.
		return nil, false
	}
	length := max(least, min(most, 16))
	if _, patterned := s.pattern(); patterned && attempt%2 == 1 {
		length = max(least, min(most, attempt))
	}
	return m.sized(s, schemas, length, false)
}

// sized returns text of the given length; unless exact, a pattern may override that.
func (m *maker) sized(s shape, schemas []*contract.Schema, length int, exact bool) (string, bool) {
	plain := m.letters(length)
	if length >= 14 {
		plain = Marker(plain[7:])
	}
	pattern, patterned := s.pattern()
	if !patterned || m.fits(schemas, plain) {
		return plain, true
	}
	text, ok := m.match(schemas, pattern, length)
	return text, ok && (!exact || utf8.RuneCountInString(text) == length)
}

// Marker makes lower-case letters into text that is known for conform's. It never begins as a real word does, such as
// conformance, conformed, conformity or conformsTo.
func Marker(letters string) string {
	if strings.ContainsAny(letters[:1], "aeis") {
		return "conform" + string(letters[0]+1) + letters[1:]
	}
	return "conform" + letters
}

func (m *maker) letters(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('a' + m.random.IntN(26))
	}
	return string(text)
}

func (m *maker) uuid() string {
	const startOf2024 = 1_704_067_200_000
	millis := startOf2024 + m.random.Uint64N(1<<34)
	return fmt.Sprintf("%08x-%04x-7%03x-%04x-%012x", millis>>16, millis&0xffff, m.random.UintN(1<<12),
		0x8000|m.random.UintN(1<<14), m.random.Uint64N(1<<48))
}

func (m *maker) formatted(s shape, name string) (string, bool) {
	format := s.format()
	if slices.ContainsFunc(s, func(part *contract.Schema) bool { return part.ContentEncoding == "base64" }) {
		format = "byte"
	}
	// Dates lie ahead, since services refuse an end or an expiry in the past more often than a start in the future.
	date := fmt.Sprintf("2099-%02d-%02d", 2+m.random.IntN(11), 1+m.random.IntN(28))
	if startsARange.MatchString(name) {
		date = "2099-01" + date[len("2099-01"):]
	}
	switch format {
	case "uuid":
		return m.uuid(), true
	case "date":
		return date, true
	case "date-time":
		return date + "T12:00:00Z", true
	case "time":
		return "12:00:00Z", true
	case "duration":
		return "PT1M", true
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", 1+m.random.IntN(250)), true
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", 1+m.random.IntN(250)), true
	case "byte", "base64":
		return base64.StdEncoding.EncodeToString([]byte(m.letters(9))), true
	case "json-pointer":
		return "/" + m.letters(6), true
	}
	return "", false
}

var (
	startsARange  = regexp.MustCompile(`(?i)start|begin|from|since|after`)
	unicodeEscape = regexp.MustCompile(`\\u(?:([0-9a-fA-F]{4})|\{([0-9a-fA-F]+)\})`)
	lookaround    = regexp.MustCompile(`\(\?<?[=!](?:\\.|\[(?:\\.|[^\]])*\]|\((?:\\.|[^()])*\)|[^()])*\)`)
	longRepeat    = regexp.MustCompile(`,[0-9]{4,}\}`)
)

// match spells out a pattern at random, near the given length, until the schemas take the result.
// Lookarounds are left to that retry, since Go's parser has none.
func (m *maker) match(schemas []*contract.Schema, pattern string, length int) (string, bool) {
	pattern = lookaround.ReplaceAllString(unicodeEscape.ReplaceAllString(pattern, `\x{$1$2}`), "")
	tree, err := syntax.Parse(longRepeat.ReplaceAllString(pattern, ",}"), syntax.Perl)
	if err != nil {
		return "", false
	}
	for try := range max(2, 20_000/(length+100)) {
		w := speller{maker: m, spare: length - shortest(tree), wide: try > 3}
		w.spell(tree)
		text := w.out.String()
		if w.spare > 0 && try%2 == 1 {
			text += m.letters(w.spare) // a pattern with no $ leaves the rest free
		}
		if (!linkInText.MatchString(text) || invalidLink.MatchString(text)) && m.fits(schemas, text) {
			return text, true
		}
	}
	return "", false
}

func shortest(re *syntax.Regexp) int {
	total := 0
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpStar, syntax.OpQuest:
	case syntax.OpRepeat:
		return re.Min * shortest(re.Sub[0])
	case syntax.OpAlternate:
		total = math.MaxInt
		for _, sub := range re.Sub {
			total = min(total, shortest(sub))
		}
	default:
		for _, sub := range re.Sub {
			total += shortest(sub)
		}
	}
	return total
}

type speller struct {
	*maker
	out   strings.Builder
	spare int  // characters still to be added to the shortest match
	wide  bool // punctuation may be used where letters would do
}

func (w *speller) spell(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		w.out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		w.character(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.character([]rune{'!', '~'})
	case syntax.OpAlternate:
		sub := re.Sub[w.random.IntN(len(re.Sub))]
		w.spare -= shortest(sub) - shortest(re)
		w.spell(sub)
	case syntax.OpStar:
		w.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		w.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		w.repeat(re.Sub[0], re.Min, re.Max)
	default:
		for _, sub := range re.Sub {
			w.spell(sub)
		}
	}
}

func (w *speller) repeat(sub *syntax.Regexp, least, most int) {
	for range least {
		w.spell(sub)
	}
	cost := max(1, shortest(sub))
	for n := least; (most < 0 || n < most) && w.spare >= cost; n++ {
		w.spare -= cost
		w.spell(sub)
	}
}

// character picks from pairs of range ends, preferring what travels well.
func (w *speller) character(ranges []rune) {
	const friendly, punctuation = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", "-_.!@#$%*"
	pool := friendly
	if w.wide {
		pool += punctuation
	}
	allowed := slices.DeleteFunc([]rune(pool), func(r rune) bool {
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] <= r && r <= pair[1] {
				return false
			}
		}
		return true
	})
	if len(allowed) > 0 {
		w.out.WriteRune(allowed[w.random.IntN(len(allowed))])
	} else if len(ranges) > 0 {
		w.out.WriteRune(ranges[len(ranges)-2])
	}
}
