package contract

import (
	"cmp"
	"slices"
	"strings"
)

// parameters reads an operation's parameters. A later one replaces an earlier one of the same name and place.
func (l *loader) parameters(op *Operation, operation *node, written []*node) {
	var form []*node
	for _, item := range written {
		n := l.follow(item)
		name, in := n.get("name").str(), n.get("in").str()
		switch {
		case n == nil:
		case l.version == swagger2 && in == "body":
			op.Body = l.swaggerBody(n, operation)
		case l.version == swagger2 && in == "formData":
			form = append(slices.DeleteFunc(form, func(old *node) bool { return old.get("name").str() == name }), n)
		case name == "" || !hasWord("path query querystring header cookie", in):
			l.defect(n, "a parameter needs a name, and an `in` of path, query, header or cookie; this one is left out")
		case l.version != swagger2 && in == "header" && hasWord("accept content-type authorization", strings.ToLower(name)):
			// OpenAPI 3 describes these three elsewhere, and says to ignore them here.
		case in == "path" && !strings.Contains(op.Path, "{"+name+"}"):
			l.defect(n, "the path parameter %q is not in the path %s", name, op.Path)
		default:
			p := l.parameter(n, name, in)
			if i := slices.IndexFunc(op.Parameters, func(old *Parameter) bool { return old.is(in, name) }); i >= 0 {
				op.Parameters[i] = p
			} else {
				op.Parameters = append(op.Parameters, p)
			}
		}
	}
	if len(form) > 0 {
		op.Body = l.swaggerForm(form, operation)
	}
	for _, match := range templateName.FindAllStringSubmatch(op.Path, -1) {
		if name := match[1]; op.Parameter("path", name) == nil {
			l.defect(operation, "the path has {%s}, but no parameter describes it; it is taken as a string", name)
			op.Parameters = append(op.Parameters, &Parameter{
				Name: name, In: "path", Required: true, Style: "simple", Position: op.Position,
				Schema: &Schema{Position: op.Position, Types: []string{"string"}},
			})
		}
	}
}

func (l *loader) parameter(n *node, name, in string) *Parameter {
	p := &Parameter{
		Name: name, In: in, Description: n.get("description").str(), Position: n.position(),
		Required:      in == "path" || n.get("required").isTrue(),
		AllowReserved: n.get("allowReserved").isTrue() && (in == "query" || l.reservedAnywhere()),
	}
	p.Examples, p.exampleNames = l.examples(n, "")
	if l.version == swagger2 {
		p.Style, p.Explode = swaggerStyle(n, in)
		p.Schema = l.swaggerSchema(n)
		return p
	}
	l.checkKeys(n, "a parameter or header", parameterKeys)
	p.Style, p.Explode = styleOf(n, in)
	p.Schema = l.schema(n.get("schema"))
	if content := l.content(n.get("content")); len(content) > 0 {
		p.MediaType, p.Schema = content[0].Type, content[0].Schema
		p.Examples, p.exampleNames = append(p.Examples, content[0].Examples...), append(p.exampleNames, content[0].exampleNames...)
	}
	return p
}

func defaultStyle(in string) string {
	if in == "path" || in == "header" {
		return "simple"
	}
	return "form"
}

func styleOf(n *node, in string) (style string, explode bool) {
	style = cmp.Or(n.get("style").str(), defaultStyle(in))
	if written := n.get("explode"); written != nil {
		return style, written.isTrue()
	}
	return style, style == "form" || style == "cookie"
}

// reservedAnywhere reports whether allowReserved applies outside the query, as it does from OpenAPI 3.2 on.
func (l *loader) reservedAnywhere() bool {
	return l.main.root.get("openapi").str() >= "3.2"
}
