package contract

import (
	"cmp"
	"errors"
	"maps"
	"strings"
)

// maxScoped bounds the copies of schemas, which can double with each anchor.
const maxScoped = 50_000

// dynamicScopes resolves $dynamicRef as the contract is read. A schema is read once for each set of anchors in force
// on the way to it, so that nothing later has to know of scopes.
type dynamicScopes struct {
	declared map[string]map[string]*node // by resource and name; nil for a name that a resource declares twice
	current  *scope
	schemas  map[scopedNode]*Schema
}

// scope holds the outermost declaration of each anchor.
type scope struct {
	anchors map[string]*node
	inner   map[string]*scope // by the resource that is entered
}

type scopedNode struct {
	*node
	*scope
}

func newDynamicScopes() dynamicScopes {
	outermost := &scope{anchors: map[string]*node{}, inner: map[string]*scope{}}
	return dynamicScopes{declared: map[string]map[string]*node{}, current: outermost, schemas: map[scopedNode]*Schema{}}
}

func (d *dynamicScopes) declare(resource, name string, schema *node) {
	if d.declared[resource] == nil {
		d.declared[resource] = map[string]*node{}
	}
	if _, twice := d.declared[resource][name]; twice {
		schema = nil
	}
	d.declared[resource][name] = schema
}

// enter gives the scope inside a resource, which is the current one unless the resource has a new anchor.
func (d *dynamicScopes) enter(resource string) *scope {
	outer := d.current
	if outer.inner[resource] == nil {
		anchors := map[string]*node{}
		maps.Copy(anchors, d.declared[resource])
		maps.Copy(anchors, outer.anchors)
		outer.inner[resource] = outer
		if len(anchors) > len(outer.anchors) {
			outer.inner[resource] = &scope{anchors: anchors, inner: map[string]*scope{}}
		}
	}
	return outer.inner[resource]
}

// schema reads a schema, once for each scope.
func (l *loader) schema(n *node) *Schema {
	if n == nil {
		return nil
	}
	d := &l.dynamic
	if len(d.declared) > 0 {
		defer func(outer *scope) { d.current = outer }(d.current)
		d.current = d.enter(l.baseOf(n).String())
	}
	key := scopedNode{n, d.current}
	if s := d.schemas[key]; s != nil {
		return s
	}
	s := &Schema{Location: n.doc.name + n.pointer(), Position: n.position(), source: n}
	d.schemas[key], l.schemas[n] = s, cmp.Or(l.schemas[n], s)
	l.order = append(l.order, s)
	if len(l.order)-len(l.schemas) > maxScoped {
		l.fail(n, errors.New("the $dynamicAnchor keywords combine in too many ways; use $ref for some"))
		return s
	}
	l.keywords(s, n)
	return s
}

func (l *loader) dynamicReference(s *Schema, ref *node) {
	_, name, _ := strings.Cut(ref.str(), "#")
	target, err := l.resolve(ref)
	outermost, inForce := l.dynamic.current.anchors[name]
	switch {
	case err != nil || !inForce || target.get("$dynamicAnchor").str() != name:
		l.reference(s, ref)
	case outermost == nil:
		l.fault(s, ref, "several schemas under one $id have the $dynamicAnchor %q; give each its own $id", name)
	default:
		s.Ref = l.schema(outermost)
	}
}
