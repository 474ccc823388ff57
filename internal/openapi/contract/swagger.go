package contract

import (
	"cmp"
	"slices"
)

// What Swagger 2.0 says in its own way is put here into the terms of OpenAPI 3.

// mediaTypes returns what an operation consumes or produces.
func (l *loader) mediaTypes(operation *node, key, fallback string) []string {
	types := cmp.Or(operation.get(key), l.main.root.get(key)).strings()
	if len(types) == 0 {
		return []string{fallback}
	}
	return types
}

func (l *loader) swaggerContent(response, operation *node) []*Media {
	written := response.get("schema")
	var content []*Media
	for _, mediaType := range l.mediaTypes(operation, "produces", "*/*") {
		if written == nil {
			break
		}
		m := newMedia(mediaType, written.position())
		m.Schema = l.schema(written)
		if example := cmp.Or(response.get("examples").get(mediaType), response.get("examples").get(m.Type)); example != nil {
			m.Examples = []any{example.value()}
		}
		content = append(content, m)
	}
	return content
}

func (l *loader) swaggerBody(parameter, operation *node) *RequestBody {
	body := &RequestBody{Required: parameter.get("required").isTrue()}
	for _, mediaType := range l.mediaTypes(operation, "consumes", "application/json") {
		m := newMedia(mediaType, parameter.position())
		m.Schema = l.schema(parameter.get("schema"))
		m.Examples, m.exampleNames = l.examples(parameter, m.Type)
		body.Content = append(body.Content, m)
	}
	return body
}

func (l *loader) swaggerForm(fields []*node, operation *node) *RequestBody {
	schema := &Schema{Position: fields[0].position(), Types: []string{"object"}}
	m := &Media{Type: URLEncoded, Schema: schema, Encoding: map[string]Encoding{}, Position: schema.Position}
	consumes := func(wanted string) bool {
		return slices.ContainsFunc(l.mediaTypes(operation, "consumes", URLEncoded), func(written string) bool { return MediaType(written) == wanted })
	}
	if consumes(Multipart) && !consumes(URLEncoded) {
		m.Type = Multipart
	}
	for _, field := range fields {
		name := field.get("name").str()
		schema.Properties = append(schema.Properties, Property{name, l.swaggerSchema(field)})
		if field.get("required").isTrue() {
			schema.Required = append(schema.Required, name)
		}
		switch field.get("type").str() {
		case "file":
			m.Type = Multipart
		case "array":
			style, explode := swaggerStyle(field, "query")
			m.Encoding[name] = Encoding{Style: style, Explode: explode}
		}
	}
	return &RequestBody{Required: len(schema.Required) > 0, Content: []*Media{m}}
}

func swaggerStyle(n *node, in string) (style string, explode bool) {
	switch n.get("collectionFormat").str() {
	case "multi":
		return defaultStyle(in), true
	case "ssv":
		return "spaceDelimited", false
	case "pipes":
		return "pipeDelimited", false
	case "tsv":
		return "tabDelimited", false
	}
	return defaultStyle(in), false
}

// swaggerSchema reads the schema keywords that a parameter or header holds among its own.
func (l *loader) swaggerSchema(n *node) *Schema {
	if written := n.get("schema"); written != nil {
		return l.schema(written)
	}
	keywords := &node{doc: n.doc, parent: n.parent, key: n.key, line: n.line, kind: mapNode}
	for _, member := range n.members() {
		if !hasWord("name in required allowEmptyValue", member.key) {
			keywords.add(member)
		}
	}
	return l.schema(keywords)
}
