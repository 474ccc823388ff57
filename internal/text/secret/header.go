package secret

import (
	"encoding/base64"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
)

var (
	// plainHeader matches the headers that plainly hold no credential.
	plainHeader = regexp.MustCompile(`(?i)^(?:accept(?:-.*)?|content-(?:type|length|encoding|language)|if-.*|.*-version|` +
		`user-agent|host|origin|referer|cache-control|pragma|connection|prefer|range|date|last-event-id|idempotency-key|` +
		`traceparent|(?:x-)?(?:request|correlation)-id|x-requested-with|x-forwarded-(?:for|host|port|proto))$`)
	// trivial matches a value that any text may hold by chance.
	trivial = regexp.MustCompile(`(?i)^(?:.{0,3}|true|false)$`)
	// setting matches a value that is long enough for a credential, and is far more likely a setting.
	setting = regexp.MustCompile(`(?i)^(?:\d{4}-\d\d-\d\d|production|development|disabled|internal|external|standard)$`)
)

// IsCredential reports whether a header or a parameter is named like one that holds a credential.
func IsCredential(name string) bool {
	name = strings.ToLower(name)
	return !strings.Contains(name, "idempotency") && !strings.Contains(name, "authenticate") &&
		slices.ContainsFunc([]string{"auth", "cookie", "token", "secret", "key", "password", "credential", "signature"},
			func(word string) bool { return strings.Contains(name, word) })
}

// NamesCredential is a stricter IsCredential, for the names in a user's data, where author or sort_key is none.
func NamesCredential(name string) bool {
	name = strings.ToLower(name)
	ends := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return slices.ContainsFunc(credentialEndings, ends) && !notCredential.MatchString(name) || ends("key") && credentialKey.MatchString(name) ||
		slices.Contains([]string{"auth", "x-auth", "sig", "pass", "pin", "otp"}, name)
}

var (
	credentialEndings = []string{"password", "passwd", "pwd", "passphrase", "secret", "token", "jwt", "credential", "credentials", "authorization", "cookie", "signature"}
	notCredential     = regexp.MustCompile(`page|next|cursor|continuation|sync|idempotency`)
	credentialKey     = regexp.MustCompile(`(?:^|api|access|secret|private|auth|app|subscription|licen[cs]e|consumer|client|signing|session|master)[_.-]?key$`)
)

// AddValue records a value that is a credential, and what a server may take out of it, unless any text may hold it by chance.
func (k *Keeper) AddValue(value string) {
	if !trivial.MatchString(value) {
		k.Add(value, "")
		k.addParts("", value)
	}
}

// AddHeader records the credential in a header, if the header is named like one that carries credentials.
func (k *Keeper) AddHeader(name, value string) {
	if !IsCredential(name) {
		return
	}
	scheme, credential, hasScheme := strings.Cut(value, " ")
	credential = strings.TrimSpace(credential)
	switch {
	case hasScheme && strings.EqualFold(scheme, "bearer"):
		k.AddToken(credential)
	case hasScheme && strings.HasSuffix(strings.ToLower(name), "authorization"):
		k.Add(credential, "")
	case trivial.MatchString(value):
		k.addAsHeader(name, value)
	default:
		k.Add(value, "")
	}
	k.addParts(name, value)
}

// AddGivenHeader records a header that the user gave. Whatever its name, it is taken for a credential unless it plainly
// is none. A short or common value is hidden only by MaskHeader, since Mask would find it all over.
func (k *Keeper) AddGivenHeader(name, value string) {
	switch {
	case IsCredential(name):
		k.AddHeader(name, value)
	case plainHeader.MatchString(name), k.holdsVariable(value):
	case Distinctive(value):
		k.Add(value, "")
		k.addParts(name, value)
	default:
		k.addAsHeader(name, value)
	}
}

// Distinctive reports whether a value is unlikely to stand in a text by chance.
func Distinctive(value string) bool { return len(value) >= distinctive && !setting.MatchString(value) }

// holdsVariable reports whether the user has marked the secret in a value, by taking that from the environment.
func (k *Keeper) holdsVariable(value string) bool {
	value = strings.ReplaceAll(value, "+", " ")
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.ContainsFunc(k.secrets, func(e entry) bool {
		return e.mask != Unnamed && (e.value == value || len(e.value) >= distinctive && strings.Contains(value, e.value))
	})
}

// addParts records what a server takes out of a header, and so may echo alone.
func (k *Keeper) addParts(name, value string) {
	scheme, credential, _ := strings.Cut(value, " ")
	credential = strings.TrimSpace(credential)
	switch {
	case strings.EqualFold(name, "cookie"):
		for cookie := range strings.SplitSeq(value, ";") {
			_, content, _ := strings.Cut(cookie, "=")
			if content = strings.Trim(content, `" `); Distinctive(content) {
				k.Add(content, "")
			}
		}
	case strings.EqualFold(scheme, "basic"):
		k.addBasic(credential)
	case strings.EqualFold(scheme, "bearer"):
		k.Add(credential, "")
	}
}

func (k *Keeper) addBasic(encoded string) {
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	user, password, isPair := strings.Cut(string(pair), ":")
	if err != nil || !isPair {
		return
	}
	k.Add(encoded, "")
	if user+password != "" {
		k.Add(string(pair), "")
	}
	if !trivial.MatchString(password) {
		k.Add(password, "")
	} else if Distinctive(user) {
		k.Add(user, "") // some APIs take their key as the user, with a password such as "x"
	}
}

func (k *Keeper) addAsHeader(name, value string) {
	name = textproto.CanonicalMIMEHeaderKey(name)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.headers == nil {
		k.headers = map[string][]string{}
	}
	if value != "" && !slices.Contains(k.headers[name], value) {
		k.headers[name] = append(k.headers[name], value)
	}
}

// MaskHeader takes a header's value that has been through Mask, and hides it if it is a secret only as that header.
func (k *Keeper) MaskHeader(name, masked string) string {
	k.mu.RLock()
	values := k.headers[textproto.CanonicalMIMEHeaderKey(strings.TrimSpace(name))]
	k.mu.RUnlock()
	if slices.ContainsFunc(values, func(value string) bool { return k.Mask(value) == masked && !k.holdsVariable(value) }) {
		return Unnamed
	}
	return masked
}
