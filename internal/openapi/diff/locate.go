package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oasdiff/oasdiff/checker"

	"github.com/conform/conform/internal/openapi/contract"
)

var (
	// ruleKeyword finds the keyword that one of oasdiff's rules is about. The longer spellings come first.
	ruleKeyword = regexp.MustCompile(`(exclusive-)?(min|max)(-(length|items|properties|contains))?|multiple-of|unique-items|pattern|enum|nullable|type`)
	// ruleOnMember fits the rules that are about one property of the schema that was judged.
	ruleOnMember = regexp.MustCompile(`property-(added|removed|became-(optional|required))|^new-.*property`)
)

// keywordOf spells a rule's subject as JSON Schema does, or is "".
func keywordOf(rule string) string {
	words := strings.Split(ruleKeyword.FindString(rule), "-")
	if last := len(words) - 1; words[last] == "min" || words[last] == "max" {
		words[last] += "imum"
	}
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

// locate names the edit behind a change, alike for every schema, operation and direction in which it shows,
// and gives its line in the new contract.
func locate(change checker.ApiChange, flats [2]*flat) (edit string, at contract.Position) {
	if ruleOnMember.MatchString(change.Id) && len(change.Args) > 0 {
		return locateMember(strings.TrimPrefix(fmt.Sprint(change.Args[0]), anyPath+"/"), flats)
	}
	keyword, at := keywordOf(change.Id), flats[1].position()
	holds := func(s *contract.Schema) bool {
		switch keyword {
		case "type":
			return len(s.Types) > 0
		case "nullable":
			return slices.Contains(s.Types, "null") || slices.ContainsFunc(slices.Concat(s.AnyOf, s.OneOf), isNull)
		case "enum":
			_, listed := s.OwnValues()
			return listed
		}
		return s.Keywords[keyword] != nil
	}
	subject := topic(change.Id)
	if keyword != "" {
		subject = keyword
	}
	if strings.Contains(change.Id, "enum-value") && len(change.Args) > 0 {
		subject += fmt.Sprint(" ", change.Args[0])
	}
	for _, side := range []int{1, 0} {
		if i := slices.IndexFunc(flats[side].parts, holds); i >= 0 && flats[side].parts[i].Location != "" {
			part := flats[side].parts[i]
			if side == 1 {
				at = part.At(keyword)
			}
			return part.Location + " " + subject, at
		}
	}
	return at.String() + " " + change.Id, at
}

func locateMember(name string, flats [2]*flat) (edit string, at contract.Position) {
	at = flats[1].position()
	before, after := flats[0].properties[name], flats[1].properties[name]
	switch {
	case before != nil && after == nil:
		return before[0].Location + " removed", at
	case before == nil && after != nil:
		return after[0].Location + " added", after[0].Position
	}
	for side, f := range flats {
		for _, part := range f.parts {
			if slices.Contains(part.Required, name) && part.Location != "" {
				if side == 1 {
					at = part.At("required")
				} else if after != nil {
					at = after[0].Position
				}
				return part.Location + " required " + name, at
			}
		}
	}
	return "", at
}

// position is that of the schema itself, past the references that lead to it.
func (f *flat) position() contract.Position {
	var at contract.Position
	for _, part := range f.parts {
		if part.Location != "" {
			at = part.Position
			if asserts(part) {
				break
			}
		}
	}
	return at
}
