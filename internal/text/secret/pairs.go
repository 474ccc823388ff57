package secret

import "strings"

// MaskPairs hides the values of a query or a form whose names are those of credentials.
func MaskPairs(text string, isCredential func(name string) bool) string {
	pairs := strings.Split(text, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value != "" && isCredential(name) {
			pairs[i] = name + "=" + Unnamed
		}
	}
	return strings.Join(pairs, "&")
}
