// Package secret keeps credentials out of everything that is written.
package secret

import (
	"bytes"
	"encoding/json"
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
	secrets []entry // longest first, so that a secret inside another leaves no remainder
	known   map[string]bool
	tokens  [][]byte
	fields  *regexp.Regexp
}

type entry struct{ value, mask string }

// Add records a secret. variable names the environment variable that holds it, or is empty.
func (k *Keeper) Add(value, variable string) {
	mask := Unnamed
	if variable != "" {
		mask = "${" + variable + "}"
	}
	quoted, _ := json.Marshal(value)
	inJSON := string(quoted[1 : len(quoted)-1])
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.known == nil {
		k.known = map[string]bool{"": true}
	}
	for _, form := range []string{value, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(value), url.PathEscape(value)} {
		if !k.known[form] {
			k.known[form] = true
			k.secrets = append(k.secrets, entry{form, mask})
		}
	}
	slices.SortStableFunc(k.secrets, func(a, b entry) int { return len(b.value) - len(a.value) })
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

// AddHeader records the credential in a header, if the header is one that carries credentials.
func (k *Keeper) AddHeader(name, value string) {
	if !IsCredential(name) {
		return
	}
	scheme, credential, hasScheme := strings.Cut(value, " ")
	switch {
	case hasScheme && strings.EqualFold(scheme, "bearer"):
		k.AddToken(strings.TrimSpace(credential))
	case hasScheme && strings.HasSuffix(strings.ToLower(name), "authorization"):
		k.Add(credential, "")
	default:
		k.Add(value, "")
	}
}

// IsCredential reports whether a header or a parameter is named like one that holds a credential.
func IsCredential(name string) bool {
	name = strings.ToLower(name)
	return !strings.Contains(name, "idempotency") && !strings.Contains(name, "authenticate") &&
		slices.ContainsFunc([]string{"auth", "cookie", "token", "secret", "key", "password", "credential", "signature"},
			func(word string) bool { return strings.Contains(name, word) })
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

// Mask replaces each secret, and the start of one that was cut short by an ellipsis or by the end of the text.
func (k *Keeper) Mask(text string) string {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for _, s := range k.secrets {
		text = s.hide(text)
	}
	if k.fields != nil {
		text = k.fields.ReplaceAllString(text, "${1}$"+Unnamed)
	}
	return text
}

func (e entry) hide(text string) string {
	start := e.value[:min(len(e.value), distinctive)]
	if !strings.Contains(text, start) {
		return text
	}
	var masked strings.Builder
	done := 0
	for from := 0; ; {
		offset := strings.Index(text[from:], start)
		if offset < 0 {
			return masked.String() + text[done:]
		}
		at := from + offset
		end := at
		for end < len(text) && end-at < len(e.value) && text[end] == e.value[end-at] {
			end++
		}
		from = at + 1
		rest := text[end:]
		whole, cut := end-at == len(e.value), rest == "" || strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "...")
		// A short secret is masked only as a word of its own, or it would shred the text around it.
		inWord := len(e.value) < distinctive && (at > 0 && isWordByte(text[at-1]) || rest != "" && isWordByte(rest[0]))
		if (whole || cut) && !inWord {
			masked.WriteString(text[done:at] + e.mask)
			done, from = end, end
		}
	}
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
