package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The files in testdata/released list what the first release offered. All of it must stay; more may be added.

func released(t *testing.T, name string) [][]string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "released", name+".txt"))
	require.NoError(t, err)
	var rows [][]string
	for line := range strings.Lines(string(content)) {
		rows = append(rows, strings.Fields(line))
	}
	require.NotEmpty(t, rows)
	return rows
}

var plainRuns sync.Map

// plainRun is a run of a suite on its mock, made once for all the tests that only read its results.
func plainRun(t *testing.T, suite, profile string) finished {
	t.Helper()
	line := fmt.Sprintf("run --strict --suite %s --mock-profile %s", suite, profile)
	once, _ := plainRuns.LoadOrStore(line, sync.OnceValue(func() finished { return runLine(t.Context(), t, line) }))
	run := once.(func() finished)()
	require.Equal(t, 0, run.status, run.output)
	return run
}

func forEachSuite(t *testing.T, test func(t *testing.T, suite string)) {
	t.Parallel()
	for _, suite := range []string{"agent-worker", "a2a"} {
		t.Run(suite, func(t *testing.T) {
			t.Parallel()
			test(t, suite)
		})
	}
}

func TestReleasedChecksKeepTheirOutcomes(t *testing.T) {
	forEachSuite(t, func(t *testing.T, suite string) {
		for column, profile := range []string{"full", "minimal"} {
			run := plainRun(t, suite, profile)
			for _, row := range released(t, suite+"-checks") {
				check := run.check(t, row[0])
				assert.EqualValues(t, row[1+column], check.Outcome, "%s on the %s profile: %s", row[0], profile, check.Reason)
			}
		}
	})
}

func TestReleasedFixturesCanBeBorrowed(t *testing.T) {
	forEachSuite(t, func(t *testing.T, suite string) {
		text := "format: 1\nchecks:\n"
		for _, row := range released(t, suite+"-fixtures") {
			with := ""
			for _, param := range row[1:] {
				with += param + ": x, "
			}
			text += fmt.Sprintf("  - {id: mine/%s, rule: It exists., steps: [{do: %[1]s, with: {%s}}]}\n", row[0], with)
		}
		listed := runProcess(t, t.TempDir(), nil, "list", "--only", "mine/*", "--suite", suite, "--suite", writeTemp(t, "mine.yaml", text))
		assert.Equal(t, 0, listed.status, listed.output)
	})
}

func TestReleasedFaultsAndScenariosExist(t *testing.T) {
	forEachSuite(t, func(t *testing.T, suite string) {
		faults := runProcess(t, t.TempDir(), nil, "mock", "--list-faults", "--suite", suite).output
		for _, row := range released(t, suite+"-faults") {
			assert.Regexp(t, `(?m)^`+row[0]+` +`+row[1]+` `, faults)
		}
		offered := runLine(t.Context(), t, "load nothing --rate 1 --duration 1s --suite "+suite).output
		for _, row := range released(t, suite+"-scenarios") {
			assert.Contains(t, offered, row[0])
		}
	})
}

func TestReleasedCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	root := rootCommand()
	for _, row := range released(t, "flags") {
		command, _, err := root.Find(row[:1])
		require.NoError(t, err)
		require.Equal(t, row[0], command.Name())
		for _, flag := range row[1:] {
			if name, long := strings.CutPrefix(flag, "--"); long {
				assert.NotNil(t, command.Flags().Lookup(name), "%s %s", row[0], flag)
			} else {
				assert.NotNil(t, command.Flags().ShorthandLookup(flag[1:]), "%s %s", row[0], flag)
			}
		}
	}
}

func TestReleasedGoNamesExist(t *testing.T) {
	t.Parallel()
	for _, row := range released(t, "go-names") {
		names, err := exportedNames(filepath.Join("..", "..", row[0]))
		require.NoError(t, err)
		assert.Subset(t, names, row[1:], "package %s", row[0])
	}
}

// exportedNames lists a package's exported names, with methods and fields as Type.Name.
func exportedNames(dir string) ([]string, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			declared := namesIn(node)
			names = append(names, declared...)
			return declared == nil
		})
	}
	return slices.DeleteFunc(names, func(name string) bool { return !token.IsExported(name) }), nil
}

func namesIn(node ast.Node) (names []string) {
	switch node := node.(type) {
	case *ast.FuncDecl:
		if node.Recv == nil {
			return []string{node.Name.Name}
		}
		return []string{typeName(node.Recv.List[0].Type) + "." + node.Name.Name}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			names = append(names, name.Name)
		}
	case *ast.TypeSpec:
		names = []string{node.Name.Name}
		for _, member := range membersOf(node.Type) {
			if member.Names == nil {
				names = append(names, node.Name.Name+"."+typeName(member.Type))
			}
			for _, name := range member.Names {
				names = append(names, node.Name.Name+"."+name.Name)
			}
		}
	}
	return names
}

func membersOf(t ast.Expr) []*ast.Field {
	switch t := t.(type) {
	case *ast.StructType:
		return t.Fields.List
	case *ast.InterfaceType:
		return t.Methods.List
	}
	return nil
}

func typeName(t ast.Expr) string {
	switch t := t.(type) {
	case *ast.StarExpr:
		return typeName(t.X)
	case *ast.IndexExpr:
		return typeName(t.X)
	case *ast.SelectorExpr:
		return t.Sel.Name
	}
	return fmt.Sprint(t)
}
