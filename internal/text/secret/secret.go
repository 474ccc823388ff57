// Package secret keeps credentials out of everything that is written.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Unnamed stands for a secret that did not come from an environment variable.
const Unnamed = "${SECRET}"

// distinctive is the length from which a value is unlikely to stand in a text by chance.
const distinctive = 8

// Keeper knows the secrets of one command. Its zero value is ready, and it is safe for concurrent use.
type Keeper struct {
	mu      sync.RWMutex
	secrets []entry
	known   map[string]bool
	byStart map[string][]int    // places in secrets, by the first bytes, up to distinctive
	headers map[string][]string // by canonical name, the values that are hidden only as that header
	tokens  [][]byte
	fields  *regexp.Regexp
	logins  bool
}

// Add records a secret. variable names the environment variable that holds it, or is empty.
func (k *Keeper) Add(value, variable string) {
	mask := Unnamed
	if variable != "" {
		mask = "${" + variable + "}"
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.known == nil {
		k.known, k.byStart = map[string]bool{"": true}, map[string][]int{}
	}
	// A secret may hold escapes of its own, as a cookie does, and come back with them decoded.
	for _, form := range readings(value) {
		if !k.known[form.text] {
			k.known[form.text] = true
			start := form.text[:min(len(form.text), distinctive)]
			k.byStart[start] = append(k.byStart[start], len(k.secrets))
			k.secrets = append(k.secrets, newEntry(form.text, mask))
		}
	}
}

// AddToken records a secret that no reply may carry.
func (k *Keeper) AddToken(token string) {
	k.Add(token, "")
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(token) >= distinctive && !slices.ContainsFunc(k.tokens, func(known []byte) bool { return string(known) == token }) {
		k.tokens = append(k.tokens, []byte(token))
	}
}

// HideFields masks the string values of JSON members with these names.
func (k *Keeper) HideFields(names []string) {
	if len(names) == 0 {
		return
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fields = regexp.MustCompile(`("(?:` + strings.Join(quoted, "|") + `)"\s*:\s*")(?:[^"\\]|\\.)*`)
}

// Leaks reports whether data holds a token.
func (k *Keeper) Leaks(data []byte) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.ContainsFunc(k.tokens, func(token []byte) bool { return bytes.Contains(data, token) })
}

// Mask replaces each secret, however its characters are escaped, and the start of one that was cut short by an
// ellipsis or by the end of the text. It takes time in proportion to the text for each secret.
func (k *Keeper) Mask(text string) string {
	k.mu.RLock()
	defer k.mu.RUnlock()
	var found []span
	for _, r := range readings(text) {
		for _, s := range k.candidates(r.text) {
			found = s.find(r, found)
		}
	}
	text = replace(text, found)
	if k.fields != nil {
		text = k.fields.ReplaceAllString(text, "${1}$"+Unnamed)
	}
	if k.logins {
		text = replace(text, findLogins(text))
	}
	return text
}

// candidates leaves out the secrets that do not start anywhere in the text, where there are too many to look for each.
func (k *Keeper) candidates(text string) []entry {
	const few = 512
	if len(k.secrets) <= few {
		return k.secrets
	}
	var found []entry
	seen := map[string]bool{}
	for at := range len(text) {
		for end := at + 1; end <= min(at+distinctive, len(text)); end++ {
			start := text[at:end]
			if k.byStart[start] == nil || seen[start] {
				continue
			}
			seen[start] = true
			for _, i := range k.byStart[start] {
				found = append(found, k.secrets[i])
			}
		}
	}
	return found
}

// AddUserinfo records the password of a URL, or its lone token, as it stands and as a Basic header carries it.
func (k *Keeper) AddUserinfo(user *url.Userinfo) {
	if user == nil {
		return
	}
	password, _ := user.Password()
	k.Add(cmp.Or(password, user.Username()), "")
	k.Add(base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)), "")
}
