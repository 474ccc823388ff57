package contract

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
)

// follow returns the object that n stands for, through any references. A broken one ends the load.
func (l *loader) follow(n *node) *node {
	for hops := 0; n.get("$ref") != nil; hops++ {
		ref := n.get("$ref")
		target, err := l.resolve(ref)
		if err == nil && hops > 100 {
			err = fmt.Errorf("$ref %q leads back to itself; point it at a definition", ref.str())
		}
		if err != nil {
			l.fail(ref, err)
			return nil
		}
		n = target
	}
	return n
}

// resolve finds the node that a reference's text names.
func (l *loader) resolve(ref *node) (*node, error) {
	if ref.str() == "" {
		return nil, errors.New("$ref is empty; quote a value that starts with #, or YAML reads it as a comment")
	}
	file, fragment, _ := strings.Cut(ref.str(), "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	relative, err := url.Parse(strings.ReplaceAll(file, `\`, "/"))
	if err != nil {
		return nil, fmt.Errorf("$ref %q is not a URL: %w", ref.str(), errors.Unwrap(err))
	}
	meant := l.baseOf(ref).ResolveReference(relative)
	if target := l.inResource(meant, fragment); target != nil {
		return target, nil
	}
	if file != "" && l.permit(ref, meant) == nil {
		if doc, err := l.open(ref, meant); err == nil {
			return l.inDocument(ref, doc, fragment)
		}
	}
	// Authors who set $id still write references as if it were not there.
	doc := ref.doc
	if file != "" {
		if doc, err = l.open(ref, doc.url.ResolveReference(relative)); err != nil {
			return nil, err
		}
	}
	return l.inDocument(ref, doc, fragment)
}

func (l *loader) inDocument(ref *node, doc *document, fragment string) (*node, error) {
	if target := cmp.Or(doc.root.at(fragment), l.inResource(l.baseOf(doc.root), fragment)); target != nil {
		return target, nil
	}
	return nil, fmt.Errorf("$ref %q points at nothing in %s; correct it, or add the definition", ref.str(), doc.name)
}

func (l *loader) inResource(u *url.URL, fragment string) *node {
	if len(l.named) == 0 {
		return nil
	}
	if fragment != "" && fragment[0] != '/' {
		return l.named[u.String()+"#"+fragment]
	}
	return l.named[u.String()].at(fragment)
}

// baseOf returns the URL that references at n are relative to: the nearest $id, else the document's.
func (l *loader) baseOf(n *node) *url.URL {
	base := n.doc.url
	if n.parent != nil {
		base = l.baseOf(n.parent)
	}
	if id := l.idOf(n); id != "" {
		if u, err := base.Parse(id); err == nil {
			u.Fragment = ""
			return u
		}
	}
	return base
}

// idOf gives the address that a schema claims. Before OpenAPI 3.1 only a file of draft 4 schemas can, with id.
func (l *loader) idOf(n *node) string {
	switch {
	case l.version >= openAPI31:
		return cmp.Or(n.get("$id").str(), n.get("$self").str())
	case n.doc == l.main || n.get("$ref") != nil:
		return ""
	}
	return n.get("id").str()
}

// indexNames records the schemas that have an $id or an anchor.
func (l *loader) indexNames(n *node) {
	if id := l.idOf(n); id != "" {
		name := l.baseOf(n).String()
		if _, anchor, _ := strings.Cut(id, "#"); anchor != "" {
			name += "#" + anchor
		}
		l.named[name] = cmp.Or(l.named[name], n)
	}
	for _, child := range n.children {
		if child.str() == "" || l.version < openAPI31 {
			l.indexNames(child)
			continue
		}
		switch child.key {
		case "$dynamicAnchor":
			l.dynamic.declare(l.baseOf(n).String(), child.str(), n)
			fallthrough
		case "$anchor":
			l.named[l.baseOf(n).String()+"#"+child.str()] = n
		}
	}
}

// open returns the document at u. One that is forbidden, or that is there but unreadable as a document, ends the load.
func (l *loader) open(ref *node, u *url.URL) (*document, error) {
	key := u.String()
	if doc, err := l.docs[key], l.missing[key]; doc != nil || err != nil {
		return doc, err
	}
	if err := l.permit(ref, u); err != nil {
		l.fail(ref, err)
	}
	if l.err != nil {
		return nil, l.err
	}
	name := displayName(filePath(u), u)
	if relative, err := filepath.Rel(filepath.Dir(filePath(l.main.url)), name); err == nil && !isWeb(u) {
		name = filepath.Join(filepath.Dir(l.main.name), relative)
	}
	data, err := read(l.ctx, u, l.options)
	if err != nil {
		l.missing[key] = fmt.Errorf("$ref %q: cannot read %s: %w", ref.str(), name, err)
		if l.ctx.Err() != nil {
			l.fail(ref, l.ctx.Err())
		}
		return nil, l.missing[key]
	}
	doc, err := l.addDocument(name, u, data)
	if err != nil {
		l.fail(ref, err)
		return nil, err
	}
	l.indexNames(doc.root)
	return doc, nil
}

func (l *loader) permit(ref *node, u *url.URL) error {
	switch {
	case u.Scheme == "file" && isWeb(ref.doc.url):
		return fmt.Errorf("$ref %q names a local file, which a fetched document may not read", ref.str())
	case u.Scheme == "file":
		return nil
	case !isWeb(u):
		return fmt.Errorf("$ref %q is neither a file, an http or https URL, nor the $id of a schema", ref.str())
	case origin(u) != origin(l.main.url) && !l.options.AllowRemoteRefs:
		return fmt.Errorf("$ref to %s is on another origin; pass --allow-remote-refs to fetch it", displayName("", u))
	}
	return nil
}

func origin(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), port)
}
