package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/ast"
	gobuild "go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A mutant is one change to the source.
type mutant struct {
	id         string // stays the same while the function's name and the changed code do
	kind, code string
	file       string
	line       int
	opening    edit
	rest       []edit
}

// An edit replaces the bytes from start to end. A # in its text stands for the mutant's id.
type edit struct {
	start, end int
	text       string
}

// comparisons names the function in switch.go.txt that stands in for each operator.
var comparisons = map[token.Token]string{token.LSS: "mutantLess", token.LEQ: "mutantAtMost", token.GTR: "mutantMore", token.GEQ: "mutantAtLeast"}

// leftOut reports whether a function is about faults, variants, options or the control routes.
func leftOut(file, function string) bool {
	return strings.HasPrefix(file, "faults") || slices.Contains([]string{"variety.go", "control.go", "provoke.go", "restart.go"}, file) || function == "New"
}

// A source is a package's files by name, and every mutant of them. An outer mutant comes before those inside it.
type source struct {
	files   map[string][]byte
	mutants []mutant
}

func readSource(dir string) (*source, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	src := &source{files: map[string][]byte{}}
	positions := token.NewFileSet()
	var parsed []*ast.File
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			continue
		}
		if src.files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
		if filepath.Ext(name) != ".go" {
			continue
		}
		file, err := parser.ParseFile(positions, name, src.files[name], 0)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, file)
	}
	// The importer takes no folder, and must look in the mock's module, not in this one.
	if gobuild.Default.Dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	if _, err := (&types.Config{Importer: importer.ForCompiler(positions, "source", nil)}).Check(dir, positions, parsed, info); err != nil {
		return nil, err
	}
	src.find(positions, parsed, info)
	return src, nil
}

// find makes the mutants of each function that New or Handler leads to.
func (src *source) find(positions *token.FileSet, parsed []*ast.File, info *types.Info) {
	unvisited := map[types.Object]*ast.FuncDecl{}
	var queue []*types.Func
	for _, file := range parsed {
		for _, decl := range file.Decls {
			if fn, isFunc := decl.(*ast.FuncDecl); isFunc {
				unvisited[info.Defs[fn.Name]] = fn
				if fn.Name.Name == "New" || fn.Name.Name == "Handler" {
					queue = append(queue, info.Defs[fn.Name].(*types.Func))
				}
			}
		}
	}
	seen := map[string]int{}
	for i := 0; i < len(queue); i++ {
		fn := unvisited[queue[i]]
		if fn == nil {
			continue
		}
		delete(unvisited, queue[i])
		f := finder{info: info}
		f.walk(fn.Body)
		queue = append(queue, f.uses...)
		file := positions.File(fn.Pos())
		if leftOut(file.Name(), fn.Name.Name) {
			continue
		}
		for _, s := range f.sites {
			m := src.mutantAt(file, s)
			key := fmt.Sprint(m.file, fn.Name.Name, m.kind, m.code)
			seen[key]++
			m.id = digest(key, seen[key])
			src.mutants = append(src.mutants, m)
		}
	}
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

func (src *source) mutantAt(file *token.File, s site) mutant {
	start, end := file.Offset(s.node.Pos()), file.Offset(s.node.End())
	code, _, _ := strings.Cut(string(src.files[file.Name()][start:end]), "\n")
	m := mutant{kind: s.kind, code: code, file: file.Name(), line: file.Line(s.node.Pos())}
	wrap := func(before, after string) {
		m.opening = edit{start, start, before}
		m.rest = append(m.rest, edit{end, end, after})
	}
	switch e, binary := s.node.(*ast.BinaryExpr); {
	case s.kind == negate:
		wrap(`(mutantOn("#") != (`, "))")
	case s.kind == drop:
		wrap(`if !mutantOn("#") { `, " }")
	case binary && comparisons[e.Op] != "":
		wrap(comparisons[e.Op]+`("#", `, ")")
		operator := file.Offset(e.OpPos)
		m.rest = append(m.rest, edit{operator, operator + len(e.Op.String()), ","})
	default:
		wrap(`mutantLimit("#", `, ")")
	}
	return m
}

// guarded returns a file with each of its mutants behind a switch.
func (src *source) guarded(name string) []byte {
	var edits, openings []edit
	for _, m := range src.mutants {
		if m.file == name {
			m.opening.text = strings.Replace(m.opening.text, "#", m.id, 1)
			openings = append(openings, m.opening)
			edits = append(edits, m.rest...)
		}
	}
	// Where edits meet, the inner mutant closes first and the outer one opens first.
	slices.Reverse(edits)
	edits = append(edits, openings...)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out []byte
	text, done := src.files[name], 0
	for _, e := range edits {
		out = append(append(out, text[done:e.start]...), e.text...)
		done = e.end
	}
	return append(out, text[done:]...)
}

// sample draws n mutants. A larger n keeps those of a smaller one.
func (src *source) sample(seed uint64, n int) []mutant {
	drawn := slices.Clone(src.mutants)
	slices.SortFunc(drawn, func(a, b mutant) int { return cmp.Compare(digest(seed, a.id), digest(seed, b.id)) })
	return drawn[:min(n, len(drawn))]
}

func (src *source) named(ids []string) ([]mutant, error) {
	var found []mutant
	for _, id := range ids {
		i := slices.IndexFunc(src.mutants, func(m mutant) bool { return m.id == id })
		if i < 0 {
			return nil, fmt.Errorf("no mutant has the id %q: take ids from the first column of the output", id)
		}
		found = append(found, src.mutants[i])
	}
	return found, nil
}
