package expression

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/expr-lang/expr/ast"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// Deferred is a variable's value that is made only if an expression reads it. It is safe for concurrent use.
type Deferred struct {
	make  func() any
	json  []byte
	reads atomic.Int32
	once  sync.Once
	value any
}

// Defer stands for what a function gives.
func Defer(value func() any) *Deferred { return &Deferred{make: value} }

// DeferJSON stands for the value of a text that is known to be JSON. An expression decodes only the parts that it reads.
func DeferJSON(text []byte) *Deferred { return &Deferred{json: text} }

// partialReads is how many expressions may each go through the text before it is cheaper to decode all of it.
const partialReads = 6

func (d *Deferred) part(wanted *jsonvalue.Selection) any {
	if d.json == nil || wanted.Whole || d.reads.Add(1) > partialReads {
		return Resolve(d)
	}
	return wanted.Decode(d.json)
}

// Resolve gives all of a Deferred value, and any other value as it is.
func Resolve(value any) any {
	d, isDeferred := value.(*Deferred)
	if !isDeferred {
		return value
	}
	d.once.Do(func() {
		if d.json == nil {
			d.value = d.make()
		} else {
			d.value, _ = jsonvalue.Decode(d.json) // it is known to be JSON
		}
	})
	return d.value
}

// resolved gives a scope in which no variable that the expression reads is Deferred. With whole, none lacks any part.
func (e *Expr) resolved(scope Scope, whole bool) Scope {
	defers := slices.ContainsFunc(e.Names, func(name string) bool {
		_, isDeferred := scope[name].(*Deferred)
		return isDeferred
	})
	if !defers {
		return scope
	}
	own := make(Scope, len(e.Names))
	for _, name := range e.Names {
		if d, isDeferred := scope[name].(*Deferred); isDeferred && !whole {
			own[name] = d.part(e.selection().Members[name])
		} else {
			own[name] = Resolve(scope[name])
		}
	}
	return own
}

type nodeList []ast.Node

func (l *nodeList) Visit(node *ast.Node) { *l = append(*l, *node) }

// parentsFirst lists a tree's nodes.
func parentsFirst(root ast.Node) nodeList {
	var nodes nodeList
	ast.Walk(&root, &nodes)
	slices.Reverse(nodes)
	return nodes
}

// selectionOf says what an expression reads, with a member for each variable. A value is wanted whole, unless it is
// only asked for a named member, an item or its length, or a predicate goes through its items.
func selectionOf(root ast.Node, ownFunctions []string) *jsonvalue.Selection {
	scope := &jsonvalue.Selection{}
	nodes := parentsFirst(root)
	lists := map[ast.Node]ast.Node{} // by each #, the list whose item it is
	partial := map[ast.Node]bool{}   // the nodes whose parent reads only a part
	var place func(ast.Node) *jsonvalue.Selection
	place = func(node ast.Node) *jsonvalue.Selection {
		switch n := node.(type) {
		case *ast.IdentifierNode:
			return scope.Member(n.Value)
		case *ast.ChainNode:
			return place(n.Node)
		case *ast.PointerNode:
			return place(lists[n]).Item()
		case *ast.MemberNode:
			if name, isNamed := n.Property.(*ast.StringNode); isNamed {
				return place(n.Node).Member(name.Value)
			}
			return place(n.Node).Item()
		}
		return &jsonvalue.Selection{} // a value that was worked out
	}
	for _, node := range nodes {
		switch n := node.(type) {
		case *ast.ChainNode:
			partial[n.Node] = true
		case *ast.MemberNode:
			partial[n.Node] = true
		case *ast.BuiltinNode:
			if readsItems(n) && !slices.Contains(ownFunctions, n.Name) {
				partial[n.Arguments[0]] = true
				place(n.Arguments[0]).Item()
			}
			for _, argument := range n.Arguments {
				if predicate, isPredicate := argument.(*ast.PredicateNode); isPredicate {
					for _, inner := range parentsFirst(predicate) { // a predicate inside this one comes later, and takes its own
						lists[inner] = n.Arguments[0]
					}
				}
			}
		}
		if wanted := place(node); !partial[node] {
			wanted.Whole = true
		}
	}
	return scope
}

// readsItems reports whether a function's result holds nothing of its list but what its predicate gives.
func readsItems(call *ast.BuiltinNode) bool {
	if len(call.Arguments) == 2 {
		return slices.Contains([]string{"all", "any", "none", "one", "count", "map"}, call.Name)
	}
	return call.Name == "len" && len(call.Arguments) == 1
}
