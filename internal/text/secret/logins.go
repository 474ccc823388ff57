package secret

import "regexp"

// loginName matches the names under which a login's secrets travel, in any case style. A page's token has none of them.
const loginName = `[\w.-]*(?:password|passwd|passphrase|secret|(?:access|refresh|id|auth|session|api|bearer)[_-]?token|(?:api|private)[_-]?key)`

var (
	loginMember = regexp.MustCompile(`(?i)("(?:token|jwt|` + loginName + `)"\s*:\s*")(?:[^"\\]|\\.)*`)
	// loginPair is in a form, a query or a fragment. It passes over a mask, which may name its variable.
	loginPair = regexp.MustCompile(`(?i)((?:^|[?&#]|\\u0026)` + loginName + `=)(?:[^$&#\s"\\]|\$[^{&#\s"\\])[^&#\s"\\]*`)
	loginPart = regexp.MustCompile(`(?i)(; name="` + loginName + `"\r\n(?:[^\r\n]+\r\n)*\r\n)[^\r\n]+`)
)

// HideLogins masks passwords, keys and tokens by their names, for traffic whose secrets nobody has declared.
func (k *Keeper) HideLogins() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.logins = []*regexp.Regexp{loginMember, loginPair, loginPart}
}

// HidesField reports whether Mask hides the text of a JSON member with that name.
func (k *Keeper) HidesField(name string) bool {
	member := `"` + name + `":"`
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.fields != nil && k.fields.MatchString(member) || k.logins != nil && loginMember.MatchString(member)
}
