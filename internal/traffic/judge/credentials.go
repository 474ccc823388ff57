package judge

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/exchange"
)

// maxCredentials bounds the secrets that are learnt, since each is looked for in every reply. Any further one is still
// masked in its own header.
const maxCredentials = 256

// learnCredentials makes secrets of those that a client sent.
func (j *Judge) learnCredentials(op *contract.Operation, header http.Header, query url.Values) {
	for name, values := range header {
		if j.isCredential("header", name) {
			j.learn(name, values[0])
		}
	}
	for name, values := range query {
		if j.isQueryCredential(op, name) {
			j.learn(name, values[0])
		}
	}
}

// isQueryCredential leaves out an operation's own parameter, such as pageToken, that only sounds like one.
func (j *Judge) isQueryCredential(op *contract.Operation, name string) bool {
	takes := func(op *contract.Operation) bool { return op.Parameter("query", name) != nil }
	// A call that fits no route may be under a path that only an Agent Card gives.
	own := op != nil && takes(op) || op == nil && !secret.NamesCredential(name) && slices.ContainsFunc(j.pipeline.Contract.Operations, takes)
	if own && !slices.Contains([]string{"key", "apikey", "api_key", "access_token", "password"}, strings.ToLower(name)) {
		return j.isScheme("query", name)
	}
	return j.isCredential("query", name)
}

func (j *Judge) isCredential(in, name string) bool {
	return secret.IsCredential(name) || j.isScheme(in, name)
}

func (j *Judge) isScheme(in, name string) bool {
	for _, scheme := range j.pipeline.Contract.Schemes {
		if scheme.In == in && strings.EqualFold(scheme.Name, name) {
			return true
		}
	}
	return false
}

func (j *Judge) learn(name, value string) {
	credential := value[strings.LastIndexByte(value, ' ')+1:]
	// A stand-in for a credential would be found all over.
	standIn := !secret.Distinctive(credential) || strings.Contains(value, "${") || slices.Contains([]string{"undefined", "[redacted]"}, strings.ToLower(credential))
	if standIn && !strings.EqualFold(name, "Cookie") {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.credentials[value] || len(j.credentials) == maxCredentials || strings.Contains(value, "${") {
		return
	}
	j.credentials[value] = true
	j.pipeline.Secrets.AddGivenHeader(name, value)
}

// MaskHeader gives a header's value as a recording may hold it.
func (j *Judge) MaskHeader(name, value string) string {
	masked := j.pipeline.Secrets.Mask(value)
	if !j.isCredential("header", name) || value == "" || masked != value && !strings.HasSuffix(name, "Cookie") {
		return masked
	}
	if scheme, _, hasScheme := strings.Cut(value, " "); hasScheme && strings.HasSuffix(name, "Authorization") {
		return scheme + " " + secret.Unnamed
	}
	return secret.Unnamed
}

// MaskURL gives a call's URL as a recording may hold it.
func (j *Judge) MaskURL(method string, u *url.URL) string {
	op, _ := j.router.Find(method, u.EscapedPath())
	masked := *u
	masked.RawQuery = secret.MaskPairs(u.RawQuery, func(name string) bool { return j.isQueryCredential(op, name) })
	return j.pipeline.Secrets.Mask(masked.String())
}

// withoutSecret hides the text that a violation quotes from a secret field, which no mask would know outside its body.
func (j *Judge) withoutSecret(v exchange.Violation) exchange.Violation {
	_, name, _ := strings.Cut(v.Place.Part, " ")
	if path := v.Place.Path; len(path) > 0 {
		name = path[len(path)-1]
	}
	expected, got, _ := strings.Cut(v.Message, ", got ")
	if count, _, quotes := strings.Cut(got, `"`); quotes && j.pipeline.Secrets.HidesField(name) {
		v.Message = expected + ", got " + count + `"` + secret.Unnamed + `"`
	}
	return v
}
