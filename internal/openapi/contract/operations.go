package contract

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	templateName = regexp.MustCompile(`\{([^{}]+)\}`)
	statusKey    = regexp.MustCompile(`^[1-5]([0-9][0-9]|XX)$`)
)

func (l *loader) contract() *Contract {
	root := l.main.root
	l.checkKeys(root, "the document", rootKeys)
	c := &Contract{
		Source:      l.main.name,
		Title:       root.at("/info/title").str(),
		Description: root.at("/info/description").str(),
		Version:     root.at("/info/version").str(),
		BasePath:    l.basePath(root, cleanPath(root.get("basePath").str())),
		Schemes:     l.schemes(cmp.Or(root.at("/components/securitySchemes"), root.get("securityDefinitions"))),
		byName:      map[string]*Operation{},
		root:        root,
		schemas:     l.schemas,
	}
	for _, tag := range root.get("tags").items() {
		l.tagsSeen[tag.get("name").str()] = true
	}
	paths := l.follow(root.get("paths"))
	if paths != nil && !paths.isMap() && !paths.isNull() {
		l.fail(paths, errors.New("paths must be a mapping from each path to its operations"))
	}
	for _, item := range paths.members() {
		if !strings.HasPrefix(item.key, "x-") {
			l.pathItem(c, item)
		}
	}
	for _, definition := range cmp.Or(root.at("/components/schemas"), root.get("definitions")).members() {
		l.schema(definition)
	}
	for _, op := range c.Operations {
		for _, r := range op.Responses {
			r.Links = l.bindLinks(c, r)
		}
	}
	return c
}

// bindLinks gives each link its operation's name, and drops those that lead nowhere.
func (l *loader) bindLinks(c *Contract, r *Response) []Link {
	var links []Link
	for _, link := range r.Links {
		if target, ok := c.Operation(link.Operation); ok {
			links = append(links, Link{Operation: target.Name, Parameters: link.Parameters})
		} else {
			l.defects[Defect{r.Position, "a link leads to the operation " + link.Operation + ", which is not in the contract"}] = true
		}
	}
	return links
}

// basePath returns the path of the first of n's servers.
func (l *loader) basePath(n *node, inherited string) string {
	server := n.at("/servers/0")
	address := server.get("url")
	if address == nil {
		return inherited
	}
	if templateName.FindString(address.str()) == address.str() && address.str() != "" {
		l.defect(address, "the server's URL is only the variable %s, which many tools cannot read; write a URL or a path", address.str())
	}
	text := templateName.ReplaceAllStringFunc(address.str(), func(name string) string {
		value := server.get("variables").get(name[1 : len(name)-1]).get("default")
		if value == nil {
			l.defect(address, "the server variable %s has no default", name)
		}
		return value.str()
	})
	first, _, _ := strings.Cut(text, "/")
	if _, rest, ok := strings.Cut(text, "//"); ok && (first == "" || strings.HasSuffix(first, ":")) {
		_, text, _ = strings.Cut(rest, "/")
	} else if strings.Trim(first, ".") != "" && (strings.Contains(first, ":") || strings.Count(first, ".") > 1) {
		text = text[len(first):] // a host with no scheme
	} else if first != "" && isWeb(l.main.url) {
		text = l.main.url.ResolveReference(&url.URL{Path: text}).Path
	}
	text, _, _ = strings.Cut(text, "?")
	return cleanPath(text)
}

func cleanPath(path string) string {
	path = strings.Trim(strings.TrimLeft(path, "."), "/")
	if path == "" {
		return ""
	}
	return "/" + path
}

func (l *loader) schemes(definitions *node) map[string]SecurityScheme {
	schemes := map[string]SecurityScheme{}
	for _, member := range l.follow(definitions).members() {
		n := l.follow(member)
		s := SecurityScheme{
			Type: n.get("type").str(), Scheme: strings.ToLower(n.get("scheme").str()),
			In: n.get("in").str(), Name: n.get("name").str(),
		}
		if s.Type == "basic" {
			s.Type, s.Scheme = "http", "basic"
		}
		schemes[member.key] = s
	}
	return schemes
}

func (l *loader) pathItem(c *Contract, written *node) {
	path, item := written.key, l.follow(written)
	if !strings.HasPrefix(path, "/") {
		l.defect(written, "the path %q does not start with /", path)
		path = "/" + path
	}
	l.checkKeys(item, "a path", pathKeys)
	members := item.members()
	if item != written {
		members = slices.Concat(written.members(), members)
	}
	shared := slices.Concat(l.follow(item.get("parameters")).items(), written.get("parameters").items())
	for _, member := range members {
		switch {
		case hasWord(methods, member.key):
			l.operation(c, strings.ToUpper(member.key), path, member, shared)
		case member.key == "additionalOperations":
			for _, extra := range member.members() {
				l.operation(c, extra.key, path, extra, shared)
			}
		}
	}
}

func (l *loader) operation(c *Contract, method, path string, written *node, shared []*node) {
	n, route := l.follow(written), method+" "+path
	if !n.isMap() {
		l.defect(written, "%s is not a mapping, so it is left out", route)
		return
	}
	l.checkKeys(n, "an operation", operationKeys)
	op := &Operation{
		Name: cmp.Or(n.get("operationId").str(), route), Method: method, Path: path, Summary: n.get("summary").str(),
		Position:    written.position(),
		BasePath:    l.basePath(n, l.basePath(written.parent, c.BasePath)),
		Lifecycle:   l.lifecycle(cmp.Or(n.get("x-status"), written.parent.get("x-status"))),
		Description: n.get("description").str(), Tags: n.get("tags").strings(),
	}
	op.Security, op.Scopes = l.security(c, cmp.Or(n.get("security"), l.main.root.get("security")))
	if c.byName[op.Name] != nil {
		l.defect(n, "the operationId %q is used twice; this one is called %q", op.Name, route)
		op.Name = route
	}
	for _, tag := range n.get("tags").items() {
		if !l.tagsSeen[tag.str()] && l.main.root.get("tags") != nil {
			l.tagsSeen[tag.str()] = true
			l.defect(tag, "the tag %q is not among the document's tags", tag.str())
		}
	}
	l.parameters(op, n, slices.Concat(shared, l.follow(n.get("parameters")).items()))
	if body := l.follow(n.get("requestBody")); body.isMap() {
		l.checkKeys(body, "a request body", bodyKeys)
		op.Body = &RequestBody{Required: body.get("required").isTrue(), Content: l.content(body.get("content"))}
	}
	for _, member := range l.follow(n.get("responses")).members() {
		switch status := strings.ToUpper(member.key); {
		case status == "DEFAULT":
			op.Responses = append(op.Responses, l.response("default", member, n))
		case statusKey.MatchString(status):
			op.Responses = append(op.Responses, l.response(status, member, n))
		case !strings.HasPrefix(status, "X-"):
			l.defect(member, "%q is not a status, a range such as 2XX, or default", member.key)
		}
	}
	if len(op.Responses) == 0 {
		l.defect(written, "%s documents no response", route)
	}
	c.Operations = append(c.Operations, op)
	c.byName[op.Name], c.byName[route] = op, op
}

func (l *loader) lifecycle(n *node) Lifecycle {
	if status := Lifecycle(strings.ToLower(n.str())); slices.Contains([]Lifecycle{Gated, Draft, Planned}, status) {
		return status
	}
	return Live
}

func (l *loader) security(c *Contract, n *node) (alternatives, scopes [][]string) {
	for _, requirement := range n.items() {
		names, needed := []string{}, []string{}
		for _, member := range requirement.members() {
			if _, ok := c.Schemes[member.key]; !ok {
				l.defect(member, "the security scheme %q is not defined", member.key)
			}
			names, needed = append(names, member.key), append(needed, member.strings()...)
		}
		alternatives, scopes = append(alternatives, names), append(scopes, needed)
	}
	return alternatives, scopes
}

func (l *loader) response(status string, written, operation *node) *Response {
	n := l.follow(written)
	r := &Response{Status: status, Description: n.get("description").str(), Headers: l.headers(n), Position: written.position()}
	l.checkKeys(n, "a response", responseKeys)
	if l.version == swagger2 {
		r.Content = l.swaggerContent(n, operation)
	} else {
		r.Content = l.content(n.get("content"))
	}
	for _, member := range l.follow(n.get("links")).members() {
		link := l.follow(member)
		parameters, _ := link.get("parameters").value().(map[string]any)
		target := cmp.Or(link.get("operationId").str(), routeOf(link.get("operationRef").str()))
		r.Links = append(r.Links, Link{Operation: target, Parameters: parameters})
	}
	return r
}

// headers reads those of a response or of a multipart part.
func (l *loader) headers(n *node) []*Parameter {
	var headers []*Parameter
	for _, member := range l.follow(n.get("headers")).members() {
		if header := l.follow(member); header.isMap() && !strings.EqualFold(member.key, "Content-Type") {
			headers = append(headers, l.parameter(header, member.key, "header"))
		}
	}
	return headers
}

// routeOf turns "#/paths/~1pets/get" into "GET /pets".
func routeOf(operationRef string) string {
	_, pointer, _ := strings.Cut(operationRef, "#/paths/")
	path, method, ok := strings.Cut(pointer, "/")
	if !ok {
		return operationRef
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	return strings.ToUpper(method) + " " + strings.NewReplacer("~1", "/", "~0", "~").Replace(path)
}

func (l *loader) content(n *node) []*Media {
	var content []*Media
	for _, member := range l.follow(n).members() {
		media := l.follow(member)
		l.checkKeys(media, "a media type", mediaKeys)
		m := newMedia(member.key, member.position())
		m.Schema, m.ItemSchema = l.schema(media.get("schema")), l.schema(media.get("itemSchema"))
		m.Examples, m.exampleNames = l.examples(media, m.Type)
		for _, property := range media.get("encoding").members() {
			e := Encoding{ContentType: property.get("contentType").str(), Headers: l.headers(property)}
			if property.get("style") != nil || property.get("explode") != nil {
				e.Style, e.Explode = styleOf(property, "query")
			}
			if m.Encoding == nil {
				m.Encoding = map[string]Encoding{}
			}
			m.Encoding[property.key] = e
		}
		content = append(content, m)
	}
	return content
}
