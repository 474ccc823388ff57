package jsonvalue

import (
	"maps"
	"slices"
)

// Node reads a decoded or a Lazy value without type assertions. What is missing, or of another type, reads as a zero value.
type Node struct{ Value any }

// Get follows a path of member names.
func (n Node) Get(path ...string) Node {
	for _, name := range path {
		n.Value, _ = n.member(name)
	}
	return n
}

func (n Node) member(name string) (v any, has bool) {
	switch object := n.Value.(type) {
	case map[string]any:
		v, has = object[name]
	case *lazy:
		v, has = object.member(name)
	}
	return v, has
}

// Has reports whether the node is an object with that member, even a null one.
func (n Node) Has(name string) bool {
	_, has := n.member(name)
	return has
}

// Names are those of an object's members, in no order.
func (n Node) Names() []string {
	if object, isLazy := n.Value.(*lazy); isLazy {
		return object.names()
	}
	object, _ := n.Value.(map[string]any)
	return slices.Collect(maps.Keys(object))
}

// IsNil reports whether the value is missing or null.
func (n Node) IsNil() bool { return n.Value == nil }

// Is reports whether the value equals one of the given ones.
func (n Node) Is(values ...any) bool {
	return slices.ContainsFunc(values, func(v any) bool { return Equal(n.Value, v) })
}

// Text is the value of a string.
func (n Node) Text() string {
	text, _ := n.Value.(string)
	return text
}

// Float is the value of a number.
func (n Node) Float() float64 {
	if whole, isInt := n.Value.(int); isInt {
		return float64(whole)
	}
	exact, isNumber := Rat(n.Value)
	if !isNumber {
		return 0
	}
	value, _ := exact.Float64()
	return value
}

// Int is the whole part of a number.
func (n Node) Int() int { return int(n.Float()) }

// Items are those of an array.
func (n Node) Items() []Node {
	if array, isLazy := n.Value.(*lazy); isLazy {
		return array.items()
	}
	list, _ := n.Value.([]any)
	items := make([]Node, len(list))
	for i, item := range list {
		items[i] = Node{item}
	}
	return items
}

// Find is the first item of an array whose member has the value.
func (n Node) Find(name string, value any) Node {
	for _, item := range n.Items() {
		if item.Get(name).Is(value) {
			return item
		}
	}
	return Node{}
}

// Texts are the strings at a path in each item of an array.
func (n Node) Texts(path ...string) []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Get(path...).Text())
	}
	return texts
}

// Plain turns nodes, Lazy values and lists of strings or objects, at any depth, into the types that Decode gives.
func Plain(v any) any {
	switch v := v.(type) {
	case Node:
		return decoded(v.Value)
	case *lazy:
		return decoded(v)
	case map[string]any:
		if v == nil {
			return nil
		}
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = Plain(member)
		}
		return object
	case []any:
		return plainList(v)
	case []Node:
		return plainList(v)
	case []string:
		return plainList(v)
	case []map[string]any:
		return plainList(v)
	}
	return v
}

func plainList[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = Plain(item)
	}
	return list
}
