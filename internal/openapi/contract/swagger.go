package contract

import (
	"cmp"
	"slices"
)

// What Swagger 2.0 says in its own way is put here into the terms of OpenAPI 3.

// mediaTypes returns what an operation consumes or produces.
func (l *loader) mediaTypes(operation *node, key, fallback string) []string {
	var types []string
	for _, written := range cmp.Or(operation.get(key), l.main.root.get(key)).strings() {
		types = append(types, MediaType(written))
	}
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
		m := &Media{Type: mediaType, Schema: l.schema(written), Position: written.position()}
		if example := response.get("examples").get(mediaType); example != nil {
			m.Examples = []any{example.value()}
		}
		content = append(content, m)
	}
	return content
}

func (l *loader) swaggerBody(parameter, operation *node) *RequestBody {
	body := &RequestBody{Required: parameter.get("required").isTrue()}
	for _, mediaType := range l.mediaTypes(operation, "consumes", "application/json") {
		body.Content = append(body.Content, &Media{
			Type: mediaType, Schema: l.schema(parameter.get("schema")), Examples: l.examples(parameter), Position: parameter.position(),
		})
	}
	return body
}

func (l *loader) swaggerForm(fields []*node, operation *node) *RequestBody {
	const urlencoded, multipart = "application/x-www-form-urlencoded", "multipart/form-data"
	schema := &Schema{Position: fields[0].position(), Types: []string{"object"}}
	m := &Media{Type: urlencoded, Schema: schema, Encoding: map[string]Encoding{}, Position: schema.Position}
	if types := l.mediaTypes(operation, "consumes", urlencoded); slices.Contains(types, multipart) && !slices.Contains(types, urlencoded) {
		m.Type = multipart
	}
	for _, field := range fields {
		name := field.get("name").str()
		schema.Properties = append(schema.Properties, Property{name, l.swaggerSchema(field)})
		if field.get("required").isTrue() {
			schema.Required = append(schema.Required, name)
		}
		switch field.get("type").str() {
		case "file":
			m.Type = multipart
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
