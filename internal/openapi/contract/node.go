package contract

import (
	"net/url"
	"strconv"
	"strings"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	listNode
	mapNode
)

// indexFrom is the size from which a mapping gets a hash index; scanning a smaller one is faster.
const indexFrom = 12

// document is one parsed file.
type document struct {
	name string // for messages
	url  *url.URL
	root *node
}

// node is a value in a document, the same for YAML and JSON. Its methods accept nil, which is an absent value.
type node struct {
	doc      *document
	parent   *node
	key      string // in the parent
	line     int    // of the key, where there is one
	kind     nodeKind
	unquoted bool
	text     string // a scalar as it was written
	scalar   any
	children []*node
	index    map[string]*node
}

func (n *node) position() Position {
	at := Position{File: n.doc.name, Line: n.line}
	if n.doc.isOneLine() {
		at.Pointer = n.pointer()
	}
	return at
}

// isOneLine reports whether the document is minified, so that a line says nothing of a place in it.
func (d *document) isOneLine() bool {
	top := d.root.members()
	return len(top) > 1 && top[0].line == top[len(top)-1].line
}

func (n *node) isMap() bool  { return n != nil && n.kind == mapNode }
func (n *node) isList() bool { return n != nil && n.kind == listNode }
func (n *node) isNull() bool { return n != nil && n.kind == scalarNode && n.scalar == nil }
func (n *node) isTrue() bool { return n != nil && n.scalar == true }

// str returns a scalar's text, so that an unquoted 1.10 stays "1.10".
func (n *node) str() string {
	if n == nil || n.scalar == nil {
		return ""
	}
	return n.text
}

func (n *node) members() []*node {
	if !n.isMap() {
		return nil
	}
	return n.children
}

func (n *node) items() []*node {
	if !n.isList() {
		return nil
	}
	return n.children
}

func (n *node) get(key string) *node {
	if n != nil && n.index != nil {
		return n.index[key]
	}
	for _, member := range n.members() {
		if member.key == key {
			return member
		}
	}
	return nil
}

// add appends a child. It reports false where the child replaced a member of the same name.
func (n *node) add(child *node) bool {
	if n.kind == listNode {
		child.key = strconv.Itoa(len(n.children))
	} else if old := n.get(child.key); old != nil {
		*old = *child
		for _, grandchild := range old.children {
			grandchild.parent = old
		}
		return false
	}
	n.children = append(n.children, child)
	switch {
	case n.index != nil:
		n.index[child.key] = child
	case n.kind == mapNode && len(n.children) == indexFrom:
		n.index = map[string]*node{}
		for _, member := range n.children {
			n.index[member.key] = member
		}
	}
	return true
}

// at follows a JSON pointer.
func (n *node) at(pointer string) *node {
	if pointer == "" {
		return n
	}
	if pointer[0] != '/' {
		return nil
	}
	for token := range strings.SplitSeq(pointer[1:], "/") {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.items()) {
			n = n.children[i]
		} else {
			n = n.get(strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~"))
		}
	}
	return n
}

func (n *node) pointer() string {
	if n.parent == nil {
		return "#"
	}
	return n.parent.pointer() + "/" + strings.ReplaceAll(strings.ReplaceAll(n.key, "~", "~0"), "/", "~1")
}

func (n *node) value() any {
	switch {
	case n == nil:
		return nil
	case n.kind == listNode:
		items := make([]any, len(n.children))
		for i, child := range n.children {
			items[i] = child.value()
		}
		return items
	case n.kind == mapNode:
		members := make(map[string]any, len(n.children))
		for _, child := range n.children {
			members[child.key] = child.value()
		}
		return members
	}
	return n.scalar
}

func (n *node) strings() []string {
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text)
	}
	return texts
}
