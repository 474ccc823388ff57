package clientrules

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// RequestRule is the promise of each check that RequestID names.
const RequestRule = "Each request fits its operation, and carries its credentials."

// RequestID is the check of an operation's requests.
func RequestID(operation string) string { return "client.request/" + operation }

// KindCredentials marks the violation of a request that has none.
const KindCredentials = "credentials"

// maxNames bounds the unknown names that are reported of one request.
const maxNames = 20

// CheckRequest adds to what the validator found of a request what no schema shows.
func (b *Binding) CheckRequest(spec *contract.Contract, c *Call, problems []validate.Problem) []exchange.Violation {
	op := c.Operation
	principal := op.Parameter("header", b.PrincipalHeader)
	if principal != nil && slices.Contains(b.NoPrincipal, op.Name) {
		problems = slices.DeleteFunc(problems, func(p validate.Problem) bool { return p.Position == principal.Position })
	} else if sent := c.Request.Header.Values(b.PrincipalHeader); principal != nil && principal.Required && len(sent) > 0 && sent[0] == "" {
		part := "header " + principal.Name
		problems = append(problems, validate.Problem{Message: part + " is empty", Place: validate.Place{Part: part}, Kind: "required", Position: principal.Position})
	}
	if lacks := lacksCredentials(spec, c); lacks != "" {
		problems = append(problems, validate.Problem{Message: "the request has no " + lacks, Place: validate.Place{Part: "header"}, Kind: KindCredentials, Position: op.Position})
	}
	if b.Refuses != nil {
		if why := b.Refuses(c); why != "" {
			problems = append(problems, validate.Problem{Message: why, Place: validate.Place{Part: "body"}, Kind: "prose", Position: op.Position})
		}
	}
	n := names{call: c}
	for _, p := range problems {
		n.found = append(n.found, exchange.Violation{Problem: p, Exchange: c.Exchange})
	}
	n.parameters(spec)
	if op.Body != nil {
		if media := contract.Match(op.Body.Content, c.Request.Header.Get("Content-Type")); media != nil {
			n.members([]*contract.Schema{media.Schema}, nil, c.Body.Value)
		}
	}
	return n.found
}

// lacksCredentials names what the first of an operation's alternatives needs, unless the request meets one.
func lacksCredentials(spec *contract.Contract, c *Call) (first string) {
	for _, alternative := range c.Operation.Security {
		lacks := ""
		for _, name := range alternative {
			if missing := lacksScheme(spec.Schemes[name], c); missing != "" {
				lacks = missing
			}
		}
		if lacks == "" {
			return ""
		}
		if first == "" {
			first = lacks
		}
	}
	return first
}

func lacksScheme(scheme contract.SecurityScheme, c *Call) string {
	header := c.Request.Header
	present := true
	switch scheme.Type {
	case "apiKey":
		cookie := scheme.In == "cookie" && (len(c.Request.CookiesNamed(scheme.Name)) > 0 || masked(header.Get("Cookie")))
		present = cookie || scheme.In == "header" && header.Get(scheme.Name) != "" || scheme.In == "query" && c.Query.Get(scheme.Name) != ""
		if !present {
			return scheme.In + " " + scheme.Name
		}
	case "http":
		word, credential, _ := strings.Cut(header.Get("Authorization"), " ")
		present = masked(word) || strings.EqualFold(word, scheme.Scheme) && strings.TrimSpace(credential) != ""
	case "oauth2", "openIdConnect":
		present = header.Get("Authorization") != "" || c.Query.Has("access_token")
	}
	if !present {
		return strings.TrimSpace(scheme.Scheme+" credential") + " in Authorization"
	}
	return ""
}

// masked reports whether a recording has hidden the value.
func masked(value string) bool {
	return strings.HasPrefix(value, "${") || strings.Contains(strings.ToLower(value), "redacted") || strings.HasPrefix(value, "***")
}

// names finds the fields and parameters that the contract does not have. A server ignores them, so no schema objects.
// One that misspells a name which the request lacks is a fault, and any other is a warning.
type names struct {
	call  *Call
	found []exchange.Violation
}

func (n *names) unknown(place validate.Place, name string, absent []string, at contract.Position, warn bool) {
	v := exchange.Violation{Exchange: n.call.Exchange, Problem: validate.Problem{Place: place, Kind: "misspelt", Position: at}}
	i := slices.IndexFunc(absent, func(meant string) bool { return misspells(name, meant) })
	switch {
	case i >= 0:
		v.Message = fmt.Sprintf("%s is not in the contract, which spells it %s", place, jsonvalue.Brief(absent[i]))
	case warn:
		v.Message, v.Kind, v.Warning = fmt.Sprintf("%s is not in the contract, so the server may ignore it", place), "unknown", true
	default:
		return
	}
	n.found = append(n.found, v)
}

// normal drops what the styles of writing a name differ in.
func normal(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func misspells(name, meant string) bool {
	name, meant = normal(name), normal(meant)
	if name == meant || name == "x"+meant {
		return true
	}
	if len(meant) < 6 || len(name) > len(meant)+1 { // short names are one letter apart by chance
		return false
	}
	distance := levenshtein.ComputeDistance(name, meant)
	return distance == 1 || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(meant))))
}

func (n *names) parameters(spec *contract.Contract) {
	op, header := n.call.Operation, n.call.Request.Header
	var query, headers []string
	free := false // an object may be spread over names of any kind
	for _, p := range op.Parameters {
		switch {
		case p.In == "query" && !n.call.Query.Has(p.Name):
			query = append(query, p.Name)
			free = free || slices.ContainsFunc(p.Schema.Any(), func(s *contract.Schema) bool { return slices.Contains(s.Types, "object") })
		case p.In == "header" && header[http.CanonicalHeaderKey(p.Name)] == nil:
			headers = append(headers, p.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.call.Query)) {
		credential := slices.ContainsFunc(slices.Collect(maps.Values(spec.Schemes)), func(s contract.SecurityScheme) bool { return s.Name == name })
		if op.Parameter("query", name) == nil && !free && !credential && len(n.found) < maxNames {
			n.unknown(validate.Place{Part: "query " + name}, name, query, op.Position, true)
		}
	}
	if len(headers) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		// Gateways and tracers add headers of their own, such as X-Request-Id, so only a change of style counts.
		same := slices.DeleteFunc(slices.Clone(headers), func(meant string) bool { return normal(meant) != normal(name) })
		if len(same) > 0 && op.Parameter("header", name) == nil {
			n.unknown(validate.Place{Part: "header " + name}, name, same, op.Position, false)
		}
	}
}

func (n *names) members(schemas []*contract.Schema, path []string, value any) {
	var parts []*contract.Schema
	for _, s := range schemas {
		parts = append(parts, s.Any()...)
	}
	if len(parts) == 0 {
		return
	}
	switch value := value.(type) {
	case []any:
		var items []*contract.Schema
		for _, part := range parts {
			items = append(items, part.Items)
		}
		for i, item := range value {
			n.members(items, append(slices.Clip(path), strconv.Itoa(i)), item)
		}
	case map[string]any:
		n.object(parts, path, value)
	}
}

func (n *names) object(parts []*contract.Schema, path []string, object map[string]any) {
	var absent []string
	var naming *contract.Schema
	mapLike := false
	for _, part := range parts {
		rest := part.AdditionalProperties
		mapLike = mapLike || len(part.PatternProperties) > 0 || rest != nil && (rest.Never || len(rest.Types) > 0 || len(rest.Any()) > 1)
		for _, p := range part.Properties {
			naming = part
			if _, sent := object[p.Name]; !sent {
				absent = append(absent, p.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		place := append(slices.Clip(path), name)
		if inner := contract.Properties(parts, name); len(inner) > 0 {
			n.members(inner, place, object[name])
		} else if naming != nil && !mapLike && len(n.found) < maxNames {
			n.unknown(validate.Place{Part: "body", Path: place}, name, absent, naming.Position, true)
		}
	}
}
