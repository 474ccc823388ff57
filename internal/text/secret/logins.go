package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// loginName matches the names under which a login's secrets travel, in any case style. A page's token has none of them.
	loginName = regexp.MustCompile(`(?i)(?:password|passwd|passphrase|secret|(?:access|refresh|id|auth|session|api|bearer)[_-]?token|(?:api|private)[_-]?key)$`)
	// loginEndings spare most names that match.
	loginEndings = []string{"word", "sswd", "rase", "cret", "oken", "key"}

	// Each of these matches what follows a name, with the value as its group.
	memberValue = regexp.MustCompile(`^"\s*:\s*"((?:[^"\\]|\\.)*)`)
	partValue   = regexp.MustCompile(`^"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r\n]+)`)
	// pairValue is in a form, a query or a fragment. It passes over a mask, which may name its variable.
	pairValue = regexp.MustCompile(`^=((?:[^$&#\s"\\]|\$[^{&#\s"\\])[^&#\s"\\]*)`)
)

// HideLogins masks passwords, keys and tokens by their names, for traffic whose secrets nobody has declared.
func (k *Keeper) HideLogins() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.logins = true
}

// HidesField reports whether Mask hides the text of a JSON member with that name.
func (k *Keeper) HidesField(name string) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.fields != nil && k.fields.MatchString(`"`+name+`":"`) || k.logins && isLoginMember(name)
}

func isLogin(name string) bool {
	ends := func(ending string) bool { return strings.EqualFold(name[max(len(name)-len(ending), 0):], ending) }
	return slices.ContainsFunc(loginEndings, ends) && loginName.MatchString(name)
}

func isLoginMember(name string) bool {
	return strings.EqualFold(name, "token") || strings.EqualFold(name, "jwt") || isLogin(name)
}

// findLogins goes from name to name, since a regular expression takes seconds over a large body.
func findLogins(text string) (found []span) {
	start := 0
	for at := 0; at < len(text); at++ {
		if isWordByte(text[at]) || text[at] == '.' || text[at] == '-' {
			continue
		}
		if pattern := valueAfter(text[:start], text[start:at], text[at]); pattern != nil {
			if match := pattern.FindStringSubmatchIndex(text[at:]); match != nil {
				found = append(found, span{from: at + match[2], to: at + match[3], mask: Unnamed})
				at += match[3] - 1
			}
		}
		start = at + 1
	}
	return found
}

// valueAfter gives the pattern of the secret that follows a name, or nil if none does.
func valueAfter(before, name string, next byte) *regexp.Regexp {
	const part = `; name="`
	switch {
	case next == '=' && isLogin(name):
		escaped := strings.HasSuffix(before, `\`) && strings.HasPrefix(name, "u0026")
		if before == "" || escaped || strings.ContainsAny(before[len(before)-1:], "?&#") {
			return pairValue
		}
	case next != '"' || !strings.HasSuffix(before, `"`):
	case strings.EqualFold(before[max(len(before)-len(part), 0):], part) && isLogin(name):
		return partValue
	case isLoginMember(name):
		return memberValue
	}
	return nil
}
