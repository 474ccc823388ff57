package contract

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Operation finds an operation by its operationId, or by its method and path, as in "GET /pets/{id}".
func (c *Contract) Operation(name string) (*Operation, bool) {
	op, ok := c.byName[name]
	return op, ok
}

// Document returns a new copy of the main document as a JSON value, with its references as they were written.
func (c *Contract) Document() map[string]any {
	document, _ := c.root.value().(map[string]any)
	return document
}

// SchemaAt returns the schema at a pointer into the main document, such as "#/components/schemas/Pet", or nil.
func (c *Contract) SchemaAt(pointer string) *Schema {
	return c.schemas[c.root.at(strings.TrimPrefix(pointer, "#"))]
}

// Response returns what the contract documents for a status: its code, else its range, else the default, else nil.
func (o *Operation) Response(status int) *Response {
	var inRange, fallback *Response
	for _, r := range o.Responses {
		switch {
		case r.Status == "default":
			fallback = r
		case strings.HasSuffix(r.Status, "XX"):
			if int(r.Status[0]-'0') == status/100 {
				inRange = r
			}
		default:
			if code, _ := strconv.Atoi(r.Status); code == status {
				return r
			}
		}
	}
	if inRange != nil {
		return inRange
	}
	return fallback
}

// Parameter returns the named parameter, or nil. A header's name matches in any case.
func (o *Operation) Parameter(in, name string) *Parameter {
	for _, p := range o.Parameters {
		if p.is(in, name) {
			return p
		}
	}
	return nil
}

func (p *Parameter) is(in, name string) bool {
	return p.In == in && (p.Name == name || in == "header" && strings.EqualFold(p.Name, name))
}

// Lists reports whether the operation documents one of the statuses in that very form, such as 404 or 4XX.
func (o *Operation) Lists(statuses ...string) bool {
	return slices.ContainsFunc(o.Responses, func(r *Response) bool { return slices.Contains(statuses, strings.ToUpper(r.Status)) })
}

// Safe reports whether it changes nothing: by its method, unless its description or the config says otherwise.
func (o *Operation) Safe() bool {
	switch o.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY":
		return o.Changes == ""
	}
	return o.Reads
}

// Preferred returns the body's first JSON media type, else its first, else nil.
func (b *RequestBody) Preferred() *Media {
	if b == nil || len(b.Content) == 0 {
		return nil
	}
	for _, m := range b.Content {
		if IsJSON(m.Type) {
			return m
		}
	}
	return b.Content[0]
}

// MediaType returns a Content-Type in lower case, with no parameters.
func MediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// Match returns the most specific entry that covers a Content-Type, or nil.
// Parameters only choose among entries of one type.
func Match(content []*Media, contentType string) *Media {
	mediaType := MediaType(contentType)
	var exact, wide *Media
	for _, m := range content {
		if m.Type == mediaType {
			if exact == nil || agreement(m, contentType) > agreement(exact, contentType) {
				exact = m
			}
			continue
		}
		prefix, suffix, wild := strings.Cut(m.Type, "*")
		covers := m.Type == "*/*" || wild && strings.HasPrefix(mediaType, prefix) && strings.HasSuffix(mediaType, suffix)
		if covers && (wide == nil || len(m.Type) > len(wide.Type)) {
			wide = m
		}
	}
	return cmp.Or(exact, wide)
}

// agreement counts an entry's parameters, or is -1 where the Content-Type lacks one of them.
func agreement(m *Media, contentType string) int {
	_, given, _ := mime.ParseMediaType(contentType)
	for name, value := range m.Parameters {
		if !strings.EqualFold(given[name], value) {
			return -1
		}
	}
	return len(m.Parameters)
}

// IsJSON reports whether a media type holds one JSON value.
func IsJSON(mediaType string) bool {
	return mediaType == "application/json" || mediaType == "text/json" ||
		strings.HasSuffix(mediaType, "+json") && !IsLines(mediaType)
}

// IsLines reports whether a media type holds a JSON value on each line.
func IsLines(mediaType string) bool {
	switch mediaType {
	case "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl", "application/jsonlines",
		"application/x-jsonlines", "application/json-lines", "application/stream+json", "application/json-seq":
		return true
	}
	return strings.HasSuffix(mediaType, "+json-seq") || strings.HasSuffix(mediaType, "+ndjson")
}

// IsEvents reports whether a media type holds server-sent events.
func IsEvents(mediaType string) bool { return mediaType == "text/event-stream" }
