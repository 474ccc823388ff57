// Package expression compiles the conditions and {{ }} templates of configs and suites.
package expression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// Scope holds the variables that an expression may read, as JSON values or as Deferred ones.
type Scope = map[string]any

// Function is Go code that expressions can call.
type Function = func(args ...any) (any, error)

// Compiler compiles each distinct source once. It is not for concurrent use; what it returns is.
type Compiler struct {
	functions map[string]Function
	compiled  map[string]*Expr
}

// NewCompiler returns a compiler that knows the standard functions.
func NewCompiler() *Compiler {
	return &Compiler{functions: standardFunctions(), compiled: map[string]*Expr{}}
}

// Define adds a function.
func (c *Compiler) Define(name string, f Function) { c.functions[name] = f }

// Expr is a compiled expression.
type Expr struct {
	Source    string
	Names     []string // the variables that it reads
	Numbers   []int    // the whole numbers written in it
	root      ast.Node
	program   *vm.Program
	selection func() *jsonvalue.Selection
}

// Compile parses and checks an expression. The caller checks that its Names exist.
func (c *Compiler) Compile(source string) (*Expr, error) {
	source = strings.TrimSpace(source)
	if e, ok := c.compiled[source]; ok {
		return e, nil
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("cannot read the expression %q: %s", source, brief(err))
	}
	found := &survey{}
	ast.Walk(&tree.Node, found)
	e := &Expr{Source: source, Numbers: found.numbers, root: tree.Node}
	env := types.Map{}
	var options []expr.Option
	var defined []string
	for _, name := range found.called {
		if f, ok := c.functions[name]; ok && !slices.Contains(defined, name) {
			options, defined = append(options, expr.Function(name, f)), append(defined, name)
		}
	}
	for _, name := range found.names {
		if !slices.Contains(defined, name) && !slices.Contains(found.declared, name) {
			e.Names = append(e.Names, name)
			env[name] = types.Any
		}
	}
	if e.program, err = expr.Compile(source, append(options, expr.Env(env))...); err != nil {
		return nil, fmt.Errorf("cannot read the expression %q: %s", source, brief(err))
	}
	e.selection = sync.OnceValue(func() *jsonvalue.Selection { return selectionOf(e.root, defined) })
	c.compiled[source] = e
	return e, nil
}

// ErrMissing marks an expression that read into, or computed with, a value that is not there.
var ErrMissing = errors.New("a value is missing")

// evalError is why an expression has no value.
type evalError struct {
	source string
	cause  error
}

func (e evalError) Error() string {
	return fmt.Sprintf("cannot work out %s: %s", e.source, brief(e.cause))
}

// Is has only the library's wording to go by, since its errors have no types.
func (e evalError) Is(target error) bool {
	text := brief(e.cause)
	return target == ErrMissing && (errors.Is(e.cause, ErrMissing) ||
		strings.Contains(text, "<nil>") || strings.Contains(text, " is nil") || strings.Contains(text, "out of range"))
}

// Eval gives the expression's value.
func (e *Expr) Eval(scope Scope) (any, error) {
	value, err := expr.Run(e.program, e.resolved(scope, false))
	if err != nil {
		return nil, evalError{e.Source, err}
	}
	return value, nil
}

// Holds is true only where the expression gives true. It is for what must hold, where anything else is a failure.
func (e *Expr) Holds(scope Scope) bool {
	value, err := expr.Run(e.program, e.resolved(scope, false))
	return err == nil && value == true
}

// Decide is for a condition that chooses what is done. Reading something missing is false, and any other error, or a
// value that is no boolean, is an error. With no condition it is true.
func (e *Expr) Decide(scope Scope) (bool, error) {
	if e == nil {
		return true, nil
	}
	value, err := e.Eval(scope)
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	holds, isBoolean := value.(bool)
	if err == nil && value != nil && !isBoolean {
		err = fmt.Errorf("the condition %s is neither true nor false, but of type %s", e.Source, cmp.Or(jsonvalue.Type(value), "other"))
	}
	return holds, err
}

// Explain says what was expected and what came. show renders a value.
func (e *Expr) Explain(scope Scope, show func(any) string) string {
	scope = e.resolved(scope, true)
	value := func(node ast.Node) string {
		result, err := expr.Eval(node.String(), scope)
		if err != nil || result == nil {
			return "nothing"
		}
		return show(result)
	}
	found := &survey{}
	root := e.root
	ast.Walk(&root, found)
	paths := found.paths(e.Names)
	expected := "expected " + strings.Join(strings.Fields(e.Source), " ")
	if binary, ok := root.(*ast.BinaryNode); ok && len(paths) == 1 && paths[0].String() == binary.Left.String() {
		return expected + ", got " + value(paths[0])
	}
	var parts []string
	for _, path := range paths {
		if part := path.String() + " = " + value(path); !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return expected
	}
	return expected + ", got " + strings.Join(parts, ", ")
}

// Members lists the names that it reads in a variable, as in row.name or row["first name"].
func (e *Expr) Members(variable string) []string {
	found := &memberSurvey{variable: variable}
	root := e.root
	ast.Walk(&root, found)
	return found.names
}

type memberSurvey struct {
	variable string
	names    []string
}

func (s *memberSurvey) Visit(node *ast.Node) {
	if member, ok := (*node).(*ast.MemberNode); ok {
		owner, isVariable := member.Node.(*ast.IdentifierNode)
		if name, isNamed := member.Property.(*ast.StringNode); isNamed && isVariable && owner.Value == s.variable {
			s.names = append(s.names, name.Value)
		}
	}
}

// survey lists what an expression mentions. ast.Walk visits children first.
type survey struct {
	names, called, declared []string
	numbers                 []int
	chains                  []chain
}

// chain is a variable with the constant members after it: body.rows[0].id.
type chain struct {
	root string
	node ast.Node
}

func (s *survey) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(s.names, n.Value) {
			s.names = append(s.names, n.Value)
		}
		s.chains = append(s.chains, chain{n.Value, n})
	case *ast.MemberNode:
		_, named := n.Property.(*ast.StringNode)
		_, indexed := n.Property.(*ast.IntegerNode)
		if last := len(s.chains) - 1; last >= 0 && s.chains[last].node == n.Node && (named || indexed) {
			s.chains[last].node = n
		}
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			s.called = append(s.called, callee.Value)
		}
	case *ast.BuiltinNode: // one of ours may take the place of the library's
		s.called = append(s.called, n.Name)
	case *ast.VariableDeclaratorNode:
		s.declared = append(s.declared, n.Name)
	case *ast.IntegerNode:
		s.numbers = append(s.numbers, n.Value)
	}
}

func (s *survey) paths(variables []string) []ast.Node {
	var nodes []ast.Node
	for _, c := range s.chains {
		if slices.Contains(variables, c.root) {
			nodes = append(nodes, c.node)
		}
	}
	return nodes
}

// brief drops the source excerpt that the library puts under a message.
func brief(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// Text renders a value inside other text: a string as it is, nothing as nothing, anything else as JSON.
func Text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	encoded, err := jsonvalue.Encode(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}
