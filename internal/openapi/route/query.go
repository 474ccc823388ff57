package route

import (
	"net/url"
	"strings"
)

// Query reads a query or a form. A semicolon is part of its value, where net/url would drop the whole pair.
func Query(raw string) url.Values {
	values, _ := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B")) // only a pair with a broken escape is left out
	return values
}
