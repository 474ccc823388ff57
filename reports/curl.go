package reports

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/repro"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
)

var maskedSecret = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// curl is a POSIX shell command that makes the request again, with each secret read from the environment.
func curl(e results.Exchange) string {
	// What a server handed out can come back in a body or a validator, and must not get to name a variable.
	trusted := append(maskedSecret.FindAllString(e.URL, -1), secret.Unnamed)
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(e.RequestHeaders)) {
		value := e.RequestHeaders[name]
		switch value { // a secret goes under the name that conform repro gives it
		case "Bearer " + secret.Unnamed:
			value = "Bearer ${" + repro.Variable(e.Identity, "token") + "}"
		case secret.Unnamed:
			value = "${" + repro.Variable(e.Identity, name) + "}"
		}
		switch http.CanonicalHeaderKey(name) {
		case "Content-Length", "Accept-Encoding", "User-Agent":
			continue
		case "Last-Event-Id", "If-Match", "If-None-Match", "If-Range":
		default:
			trusted = append(trusted, maskedSecret.FindAllString(value, -1)...)
		}
		if value == "" {
			headers = append(headers, name+";") // "Name:" would tell curl to leave it out
		} else {
			headers = append(headers, name+": "+value)
		}
	}

	method := "-X " + shellWord(e.Method, nil)
	if e.Method == http.MethodHead {
		method = "--head"
	}
	parts := []string{"curl -igN " + method + " " + shellWord(e.URL, trusted)}
	for _, header := range headers {
		parts = append(parts, "-H "+shellWord(header, trusted))
	}
	if e.RequestBody != "" {
		parts = append(parts, "--data-raw "+shellWord(e.RequestBody, trusted))
	}
	return strings.Join(parts, " \\\n  ")
}

// shellWord quotes text so that the shell expands the given variables and nothing else.
func shellWord(text string, variables []string) string {
	if text != "" && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return text
	}
	var word strings.Builder
	literal := func(s string) {
		if s != "" {
			word.WriteString("'" + strings.ReplaceAll(s, "'", `'\''`) + "'")
		}
	}
	done := 0
	for _, at := range maskedSecret.FindAllStringIndex(text, -1) {
		if variable := text[at[0]:at[1]]; slices.Contains(variables, variable) {
			literal(text[done:at[0]])
			word.WriteString(`"` + variable + `"`)
			done = at[1]
		}
	}
	literal(text[done:])
	return word.String()
}
