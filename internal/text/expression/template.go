package expression

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Template is a JSON value in whose strings {{ }} holds an expression. A nil Template renders as nothing.
type Template struct {
	constant any
	parts    []part
	items    []*Template
	members  map[string]*Template
}

type part struct {
	text string
	expr *Expr
}

// Reader compiles YAML values, and reports mistakes to their file.
type Reader struct {
	Compiler *Compiler
	// Use is told of each variable that a value reads.
	Use func(at yamlfile.Value, name string)
	// Compiled, if set, is told of each expression.
	Compiled func(*Expr)
	// Expand, if set, rewrites the text outside {{ }}. What it returns is never read as a template.
	Expand func(at yamlfile.Value, text string) string
}

// Expr reads a bare expression. It returns nil for an absent or a faulty one.
func (r Reader) Expr(v yamlfile.Value) *Expr {
	if !v.Present() {
		return nil
	}
	return r.compile(v, v.Text())
}

func (r Reader) compile(at yamlfile.Value, source string) *Expr {
	e, err := r.Compiler.Compile(source)
	if err != nil {
		at.Errorf("%v", err)
		return nil
	}
	for _, name := range e.Names {
		r.Use(at, name)
	}
	if r.Compiled != nil {
		r.Compiled(e)
	}
	return e
}

// Template reads any value.
func (r Reader) Template(v yamlfile.Value) *Template {
	switch {
	case v.Node == nil:
		return nil
	case v.IsList():
		t := &Template{items: []*Template{}}
		for _, item := range v.List() {
			t.items = append(t.items, r.Template(item))
		}
		return t
	case v.IsMap():
		t := &Template{members: map[string]*Template{}}
		for _, entry := range v.Entries() {
			t.members[entry.Name] = r.Template(entry.Value)
		}
		return t
	}
	scalar := jsonvalue.Scalar(v.Node)
	if _, isText := scalar.(string); !isText {
		return &Template{constant: scalar}
	}
	return r.Text(v)
}

// Text reads a scalar as text, whatever YAML would make of it.
func (r Reader) Text(v yamlfile.Value) *Template {
	t := &Template{constant: ""}
	for rest := v.Text(); rest != ""; {
		text, inside, opened := strings.Cut(rest, "{{")
		if r.Expand != nil {
			text = r.Expand(v, text)
		}
		if text != "" {
			t.parts = append(t.parts, part{text: text})
		}
		if !opened {
			break
		}
		source, after, closed := strings.Cut(inside, "}}")
		if !closed {
			v.Errorf("a {{ has no }} after it")
		}
		t.parts = append(t.parts, part{expr: r.compile(v, source)})
		rest = after
	}
	return t
}

// Expressions lists those that it holds, at any depth.
func (t *Template) Expressions() []*Expr {
	if t == nil {
		return nil
	}
	var all []*Expr
	for _, p := range t.parts {
		if p.expr != nil {
			all = append(all, p.expr)
		}
	}
	for _, inner := range slices.AppendSeq(slices.Clone(t.items), maps.Values(t.members)) {
		all = append(all, inner.Expressions()...)
	}
	return all
}

// Constant is a template that always renders as the value.
func Constant(value any) *Template { return &Template{constant: value} }

// Over is the template laid over a JSON value, as Merge would lay what it renders.
func (t *Template) Over(under any) *Template {
	members, isObject := under.(map[string]any)
	switch {
	case t == nil && !isObject:
		return Constant(under)
	case t != nil && (!isObject || t.members == nil):
		return t
	}
	merged := &Template{members: map[string]*Template{}}
	for _, name := range t.Names() {
		merged.members[name] = t.Member(name)
	}
	for name, value := range members {
		merged.members[name] = t.Member(name).Over(value)
	}
	return merged
}

// Render gives a fresh value. A string that is one expression takes that expression's type, and a member whose
// expression gives nothing is left out.
func (t *Template) Render(scope Scope) (any, error) {
	switch {
	case t == nil:
		return nil, nil
	case t.items != nil:
		items := make([]any, len(t.items))
		for i, item := range t.items {
			var err error
			if items[i], err = item.Render(scope); err != nil {
				return nil, err
			}
		}
		return items, nil
	case t.members != nil:
		members := make(map[string]any, len(t.members))
		for name, member := range t.members {
			value, err := member.Render(scope)
			if err != nil {
				return nil, err
			}
			if value != nil || member.parts == nil {
				members[name] = value
			}
		}
		return members, nil
	case t.parts == nil:
		return t.constant, nil
	case len(t.parts) == 1 && t.parts[0].expr != nil:
		return t.parts[0].expr.Eval(scope)
	}
	var text strings.Builder
	for _, p := range t.parts {
		text.WriteString(p.text)
		if p.expr != nil {
			value, err := p.expr.Eval(scope)
			if err != nil {
				return nil, err
			}
			text.WriteString(Text(value))
		}
	}
	return text.String(), nil
}

// RenderText renders as text.
func (t *Template) RenderText(scope Scope) (string, error) {
	value, err := t.Render(scope)
	return Text(value), err
}

// RenderURL renders text in which each expression's value is escaped, but for the variables that hold an address.
func (t *Template) RenderURL(scope Scope, bases ...string) (string, error) {
	var text strings.Builder
	for _, p := range t.parts {
		text.WriteString(p.text)
		if p.expr == nil {
			continue
		}
		value, err := p.expr.Eval(scope)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(bases, func(base string) bool { return slices.Contains(p.expr.Names, base) }) {
			text.WriteString(Text(value))
		} else {
			text.WriteString(strings.ReplaceAll(url.QueryEscape(Text(value)), "+", "%20"))
		}
	}
	return text.String(), nil
}

// RenderMap renders a template that was read from a mapping.
func (t *Template) RenderMap(scope Scope) (map[string]any, error) {
	value, err := t.Render(scope)
	members, _ := value.(map[string]any)
	return members, err
}

// Merge lays one JSON value over another, object by object, and changes neither.
func Merge(under, over any) any {
	below, bothObjects := under.(map[string]any)
	above, isObject := over.(map[string]any)
	if !bothObjects || !isObject {
		return over
	}
	merged := make(map[string]any, len(below)+len(above))
	maps.Copy(merged, below)
	for name, value := range above {
		merged[name] = Merge(below[name], value)
	}
	return merged
}

// Names are those of the members of a template that was read from a mapping, in order.
func (t *Template) Names() []string {
	if t == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(t.members))
}

// Member is the template under a name, or nil.
func (t *Template) Member(name string) *Template {
	if t == nil {
		return nil
	}
	return t.members[name]
}
