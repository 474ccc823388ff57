package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// The kinds of change.
const (
	negate = "negate"
	drop   = "drop"
	bound  = "bound"
)

// A site is a node that one kind of change applies to.
type site struct {
	kind string
	node ast.Node
}

// A finder gathers the sites of one function, and the functions that it uses. It passes over the branches that the
// plain full profile never takes.
type finder struct {
	info  *types.Info
	sites []site
	uses  []*types.Func
}

// fixed reports whether a condition has the same value throughout the plain full profile, and which.
func fixed(e ast.Expr) (value, known bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		value, known = fixed(e.X)
		return !value, known && e.Op == token.NOT
	case *ast.BinaryExpr:
		if !logical(e) {
			return false, false
		}
		decisive := e.Op == token.LOR
		x, xKnown := fixed(e.X)
		y, yKnown := fixed(e.Y)
		if xKnown && x == decisive || yKnown && y == decisive {
			return decisive, true
		}
		return !decisive, xKnown && yKnown
	case *ast.CallExpr:
		name := types.ExprString(e.Fun)
		return false, strings.HasSuffix(name, ".varies") || strings.HasSuffix(name, ".isClosed")
	case *ast.IndexExpr:
		return false, strings.HasSuffix(types.ExprString(e.X), ".faults")
	case *ast.SelectorExpr:
		owner := types.ExprString(e.X)
		return false, e.Sel.Name == "minimal" || strings.HasSuffix(owner, ".faults") || strings.HasSuffix(owner, ".variety")
	}
	return false, false
}

func logical(e *ast.BinaryExpr) bool { return e.Op == token.LAND || e.Op == token.LOR }

func never(e ast.Expr) bool {
	value, known := fixed(e)
	return known && !value
}

func (f *finder) add(kind string, node ast.Node) { f.sites = append(f.sites, site{kind, node}) }

func (f *finder) walk(node ast.Node) {
	if node != nil {
		ast.Inspect(node, f.visit)
	}
}

func (f *finder) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.GenDecl:
		return n.Tok == token.VAR
	case *ast.Ident:
		if used, isFunc := f.info.Uses[n].(*types.Func); isFunc {
			f.uses = append(f.uses, used.Origin())
		}
	case *ast.CompositeLit:
		return !controlRoute(n)
	case *ast.BlockStmt:
		f.statements(n.List)
		return false
	case *ast.IfStmt:
		f.branch(n)
		return false
	case *ast.SwitchStmt:
		if n.Tag == nil {
			f.cases(n)
			return false
		}
	case *ast.CaseClause:
		f.statements(n.Body)
		return false
	case *ast.BinaryExpr:
		if logical(n) {
			f.condition(n)
			return false
		}
		if comparisons[n.Op] != "" {
			f.add(bound, n)
		}
	case *ast.CallExpr:
		f.limits(n)
	}
	return true
}

func controlRoute(row *ast.CompositeLit) bool {
	return slices.ContainsFunc(row.Elts, func(e ast.Expr) bool {
		text, literal := e.(*ast.BasicLit)
		return literal && strings.Contains(text.Value, " /control/")
	})
}

func (f *finder) branch(n *ast.IfStmt) {
	f.walk(n.Init)
	f.condition(n.Cond)
	value, known := fixed(n.Cond)
	if !known || value {
		f.walk(n.Body)
	}
	if !known || !value {
		f.walk(n.Else)
	}
}

func (f *finder) cases(n *ast.SwitchStmt) {
	f.walk(n.Init)
	for _, s := range n.Body.List {
		clause := s.(*ast.CaseClause)
		taken := clause.List == nil
		for _, e := range clause.List {
			f.condition(e)
			taken = taken || !never(e)
		}
		if taken {
			f.statements(clause.Body)
		}
	}
}

// condition negates each operand of && and || on its own.
func (f *finder) condition(e ast.Expr) {
	if _, known := fixed(e); known {
		return
	}
	if both, binary := ast.Unparen(e).(*ast.BinaryExpr); binary && logical(both) {
		f.condition(both.X)
		f.condition(both.Y)
		return
	}
	f.add(negate, e)
	f.walk(e)
}

func (f *finder) statements(list []ast.Stmt) {
	for _, s := range list {
		if droppable(s) {
			f.add(drop, s)
		}
		f.walk(s)
	}
}

// droppable reports whether the code still compiles without a statement.
func droppable(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.ExprStmt:
		return !strings.HasPrefix(types.ExprString(s.X), "panic(")
	case *ast.AssignStmt:
		return s.Tok != token.DEFINE
	case *ast.IfStmt:
		return s.Else == nil && !never(s.Cond)
	case *ast.IncDecStmt, *ast.DeferStmt, *ast.RangeStmt:
		return true
	}
	return false
}

// limits finds the constant ints that a call is given. Another package's constants are statuses, not limits.
func (f *finder) limits(call *ast.CallExpr) {
	if types.ExprString(call.Fun) == "make" || f.info.Types[call].Value != nil {
		return
	}
	for _, arg := range call.Args {
		_, foreign := arg.(*ast.SelectorExpr)
		if t := f.info.Types[arg]; t.Value != nil && t.Type == types.Typ[types.Int] && !foreign {
			f.add(bound, arg)
		}
	}
}
