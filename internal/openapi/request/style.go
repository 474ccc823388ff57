package request

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// text writes a scalar plainly, and anything else as JSON.
func text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return string(v)
	case int:
		return strconv.Itoa(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return jsonText(v)
}

func jsonText(v any) string {
	encoded, err := jsonvalue.Encode(v)
	if err != nil {
		return fmt.Sprint(v)
	}
	return string(encoded)
}

func verbatim(s string) string { return s }

func escape(s string) string { return escapeExcept(s, "") }

// escapeReserved keeps what has a meaning in a URL, and what is already escaped.
func escapeReserved(s string) string { return escapeExcept(s, ":/?@!$&'()*+,;=%") }

// escapeCookie keeps what a cookie's value may hold, since few servers decode it.
func escapeCookie(s string) string { return escapeExcept(s, "!#$%&'()*+/:<=>?@[]^`{|}") }

func escapeExcept(s, kept string) string {
	const hex = "0123456789ABCDEF"
	var out []byte
	for i := range len(s) {
		c := s[i]
		plain := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~' ||
			strings.IndexByte(kept, c) >= 0 && (c != '%' || isEscape(s[i:]))
		switch {
		case !plain && out == nil:
			out = append([]byte(s[:i]), '%', hex[c>>4], hex[c&15])
		case !plain:
			out = append(out, '%', hex[c>>4], hex[c&15])
		case out != nil:
			out = append(out, c)
		}
	}
	if out == nil {
		return s
	}
	return string(out)
}

func isEscape(s string) bool {
	return len(s) >= 3 && strings.Trim(s[1:3], "0123456789abcdefABCDEF") == ""
}

// pieces returns a value's escaped parts: a list's items, or an object's members as name, glue and value.
func pieces(p *contract.Parameter, v any, glue string, esc func(string) string) []string {
	if contract.IsJSON(p.MediaType) {
		return []string{esc(jsonText(v))}
	}
	var parts []string
	switch v := v.(type) {
	case []string:
		for _, item := range v {
			parts = append(parts, esc(item))
		}
	case []any:
		for _, item := range v {
			parts = append(parts, esc(text(item)))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, esc(name)+glue+esc(text(v[name])))
		}
	default:
		parts = []string{esc(text(v))}
	}
	return parts
}

func delimiter(style string) string {
	switch style {
	case "spaceDelimited":
		return " "
	case "pipeDelimited":
		return "|"
	case "tabDelimited":
		return "\t"
	}
	return ","
}

// simple joins a value's parts with the style's delimiter.
func simple(p *contract.Parameter, v any, esc func(string) string) string {
	if s, ok := v.(string); ok && p.MediaType == "" {
		return esc(s)
	}
	between := delimiter(p.Style)
	if between != "," {
		between = esc(between)
	}
	glue := between
	if p.Explode {
		glue = "="
	}
	return strings.Join(pieces(p, v, glue, esc), between)
}

func pathSegment(p *contract.Parameter, v any) string {
	esc := escaper(p)
	switch {
	case p.Style == "label" && p.Explode:
		return "." + strings.Join(pieces(p, v, "=", esc), ".")
	case p.Style == "label":
		return "." + simple(p, v, esc)
	case p.Style == "matrix" && v == "":
		return ";" + escape(p.Name)
	case p.Style == "matrix":
		return ";" + strings.Join(appendPairs(nil, p, v), ";")
	}
	return simple(p, v, esc)
}

// escaper returns the escaping for a parameter's values. What would end the value in its place is always escaped.
func escaper(p *contract.Parameter) func(string) string {
	switch {
	case p.In == "cookie" && p.Style == "cookie":
		return escapeCookieEnd
	case p.In == "cookie":
		return escapeCookie
	case p.AllowReserved && p.In == "query":
		return func(s string) string { return escapeExcept(s, ":/?@!$'()*,;=%") }
	case p.AllowReserved && p.In == "path":
		return func(s string) string { return escapeExcept(s, ":@!$&'()*+,;=%") }
	}
	return escape
}

// escapeCookieEnd is for style: cookie, which sends a value as it is. Only what would end the cookie is escaped.
func escapeCookieEnd(s string) string {
	return strings.NewReplacer(";", "%3B", "\r", "%0D", "\n", "%0A", "\x00", "%00").Replace(s)
}

// appendPairs adds the name=value pairs that stand for one parameter of a query, a form or a Cookie header.
func appendPairs(pairs []string, p *contract.Parameter, v any) []string {
	esc, escapeKey := escaper(p), escape
	name := escapeExcept(p.Name, "$")
	if p.In == "cookie" {
		name = p.Name
	}
	if p.Style == "cookie" {
		escapeKey = esc
	}
	object, isObject := v.(map[string]any)
	switch {
	case v == nil:
	case p.In == "querystring" && isObject && !contract.IsJSON(p.MediaType):
		pairs = append(pairs, formPairs(nil, object)...)
	case p.In == "querystring":
		pairs = append(pairs, simple(p, v, escape))
	case p.MediaType != "":
		pairs = append(pairs, name+"="+simple(p, v, esc))
	case p.Style == "deepObject":
		pairs = appendDeep(pairs, name, v, esc)
	case !p.Explode:
		pairs = append(pairs, name+"="+simple(p, v, esc))
	case isObject:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			for _, part := range pieces(p, object[key], ",", esc) {
				pairs = append(pairs, escapeKey(key)+"="+part)
			}
		}
	default:
		for _, part := range pieces(p, v, "=", esc) {
			pairs = append(pairs, name+"="+part)
		}
	}
	return pairs
}

func appendDeep(pairs []string, prefix string, v any, esc func(string) string) []string {
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			pairs = appendDeep(pairs, prefix+escape("["+key+"]"), v[key], esc)
		}
	case []any:
		for _, item := range v {
			pairs = appendDeep(pairs, prefix, item, esc)
		}
	default:
		pairs = append(pairs, prefix+"="+esc(text(v)))
	}
	return pairs
}
