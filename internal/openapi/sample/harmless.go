package sample

import (
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/text/expression"
)

// A service may act on what it is sent: run a command, call a URL, write to an address. Such a value is left out
// where the schema allows, and otherwise lies under .invalid, which never resolves.

var (
	linkInText  = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://`)
	invalidLink = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://[a-zA-Z0-9.-]+\.invalid(:[0-9]+)?(/[^:]*)?$`)
)

// inert returns a value of a risky kind that leads nowhere, padded to at least length.
func inert(r guess.Risk, length int) string {
	pad := func(before, after string) string {
		return before + strings.Repeat("a", max(0, length-len(before)-len(after))) + after
	}
	switch r {
	case guess.Link:
		return pad("https://conform.invalid/", "")
	case guess.Email:
		return pad("conform", "@conform.invalid")
	default:
		return pad("conform", ".invalid")
	}
}

// scrub copies an example without its readOnly and its risky members. ok is false where nothing of it can be sent.
func scrub(s *contract.Schema, name string, example any) (any, bool) {
	parts := shape(s.Any())
	switch example := example.(type) {
	case string:
		return example, guess.RiskOf(name, parts.format()) == guess.Harmless && !linkInText.MatchString(example)
	case []any:
		items := make([]any, len(example))
		for i, item := range example {
			var ok bool
			items[i], ok = scrub(shape(parts.item(i)).whole(), name, item)
			if !ok {
				return nil, false
			}
		}
		return items, true
	case map[string]any:
		members := map[string]any{}
		for key, member := range example {
			inner := shape(contract.Properties(parts, key)).whole()
			required := slices.Contains(flatten(list(s)).required(), key)
			if !required && guess.CallsOutOrWaits(key, inner, "") {
				continue
			}
			if v, ok := scrub(inner, key, member); ok && !inner.IsReadOnly() {
				members[key] = v
			} else if !inner.IsReadOnly() && required {
				return nil, false
			}
		}
		return members, true
	}
	return example, true
}

// CountLeads counts the addresses and commands in a generated value, which a service might call or run.
func CountLeads(value any) int {
	text := expression.Text(value)
	return strings.Count(text, ".invalid") - strings.Count(text, "@conform.invalid")
}
