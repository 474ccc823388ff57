package validate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func (v *Validator) header(p *contract.Parameter, h http.Header) []Problem {
	lines := h.Values(p.Name)
	if len(lines) == 0 {
		// net/http takes these out of the headers as it acts on them.
		consumed := slices.Contains([]string{"Connection", "Transfer-Encoding", "Trailer"}, http.CanonicalHeaderKey(p.Name))
		if p.Required && !consumed {
			return []Problem{{Message: "header " + p.Name + ": expected this required header, got none", Place: Place{Part: "header " + p.Name}, Kind: "required", Position: p.Position}}
		}
		return nil
	}
	stored, ok := v.headers.Load(p)
	if !ok {
		stored, _ = v.headers.LoadOrStore(p, v.compiler.checker(p.Schema, plain))
	}
	k, name, joined := stored.(*checker), "header "+p.Name, strings.Join(lines, ", ")
	if strings.EqualFold(p.Name, "Set-Cookie") && mayBe(p.Schema, "array") && !mayBe(p.Schema, "string") {
		// Its lines are never folded, and a comma is part of a cookie (RFC 9110, section 5.3).
		cookies := make([]any, len(lines))
		for i, line := range lines {
			cookies[i] = line
		}
		return k.check(name, cookies)
	}
	problems := checkHeader(k, p, name, joined)
	if problems == nil || len(lines) == 1 {
		return problems
	}
	// A repeated header, such as Set-Cookie, may be described one line at a time.
	for _, line := range lines {
		if problems := checkHeader(k, p, name, line); problems != nil {
			return problems
		}
	}
	return nil
}

// checkHeader passes a header that fits as the type that its schema asks for, or as the text that it is.
func checkHeader(k *checker, p *contract.Parameter, name, text string) []Problem {
	if contract.IsJSON(p.MediaType) {
		value, err := jsonvalue.Decode([]byte(text))
		if err != nil {
			return []Problem{{Message: name + ": expected JSON, got " + jsonvalue.Brief(text), Place: Place{Part: name}, Kind: KindSyntax, Position: p.Position}}
		}
		return k.check(name, value)
	}
	problems := k.check(name, headerValue(p, text))
	if problems != nil && mayBe(p.Schema, "string") && k.check(name, text) == nil {
		return nil
	}
	return problems
}

func headerValue(p *contract.Parameter, text string) any {
	if !mayBe(p.Schema, "array") && !mayBe(p.Schema, "object") {
		return scalar(p.Schema, text)
	}
	parts := strings.FieldsFunc(text, func(r rune) bool {
		return r == separator(p.Style) || p.Explode && r == '=' && mayBe(p.Schema, "object")
	})
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if mayBe(p.Schema, "array") {
		items := make([]any, len(parts))
		for i, part := range parts {
			items[i] = scalar(itemsOf(p.Schema), part)
		}
		return items
	}
	if len(parts)%2 != 0 {
		return text
	}
	object := map[string]any{}
	for pair := range slices.Chunk(parts, 2) {
		object[pair[0]] = scalar(&contract.Schema{AllOf: contract.Properties(p.Schema.All(), pair[0])}, pair[1])
	}
	return object
}

func separator(style string) rune {
	switch style {
	case "spaceDelimited":
		return ' '
	case "pipeDelimited":
		return '|'
	case "tabDelimited":
		return '\t'
	}
	return ','
}

// scalar reads text as a number or a boolean where the schema asks for one.
func scalar(s *contract.Schema, text string) any {
	if mayBe(s, "integer") || mayBe(s, "number") || mayBe(s, "boolean") {
		digits := text
		for len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9' {
			digits = digits[1:]
		}
		value, err := jsonvalue.Decode([]byte(digits))
		if t := jsonvalue.Type(value); err == nil && (t == "integer" || t == "number" || t == "boolean") {
			return value
		}
	}
	return text
}

// mayBe reports whether a schema, in any of its arms, names a type or lists a value of it.
func mayBe(s *contract.Schema, typeName string) bool {
	return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool {
		values, _ := part.OwnValues()
		return slices.Contains(part.Types, typeName) || slices.ContainsFunc(values, func(v any) bool { return jsonvalue.Type(v) == typeName })
	})
}

func itemsOf(s *contract.Schema) *contract.Schema {
	for _, part := range s.All() {
		if part.Items != nil {
			return part.Items
		}
	}
	return nil
}
