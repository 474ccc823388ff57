package harness

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
)

const catalogueHead = `# The checks

Made from the suites by ` + "`CONFORM_UPDATE_DOCS=1 go test ./internal/app/harness`" + `. A check's id is its rule, a slash and its
case; ` + "`conform list`" + ` prints each. "Needs" is what some of the cases take from the config beyond the defaults.
`

func TestTheCatalogueIsCurrent(t *testing.T) {
	const path = "../../../docs/reference/checks.md"
	text := catalogueHead
	for _, name := range builtin.Names() {
		checks, err := mustLoad(t, Options{Suites: []string{name}, Offline: true}).Plan(Selection{})
		require.NoError(t, err)
		text += fmt.Sprintf("\n## %s\n\n%d checks.\n\n| rule | promise | cases | needs |\n| --- | --- | --- | --- |\n%s", name, len(checks), catalogueRows(checks))
	}
	pageIsCurrent(t, path, text)
}

func pageIsCurrent(t *testing.T, path, text string) {
	t.Helper()
	if os.Getenv("CONFORM_UPDATE_DOCS") != "" {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	current, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, text, strings.ReplaceAll(string(current), "\r\n", "\n"), "run again with CONFORM_UPDATE_DOCS=1")
}

func catalogueRows(checks []*check.Check) string {
	type promise struct{ rule, sentence string }
	var order []promise
	cases, needs := map[promise][]string{}, map[promise][]string{}
	for _, c := range checks {
		rule, name, _ := strings.Cut(c.ID, "/")
		p := promise{rule, c.Rule}
		if cases[p] == nil {
			order = append(order, p)
		}
		cases[p] = append(cases[p], name)
		if needs[p] = slices.Concat(needs[p], c.Needs.Identities, c.Needs.Recipes, c.Needs.Hooks); c.Slow {
			needs[p] = append(needs[p], "--slow")
		}
	}
	slices.SortStableFunc(order, func(a, b promise) int { return strings.Compare(a.rule, b.rule) })
	var rows strings.Builder
	for _, p := range order {
		listed := strings.Join(cases[p], ", ")
		if len(cases[p]) > 8 {
			listed = fmt.Sprint(len(cases[p]), " cases")
		}
		beyond := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(needs[p]))), func(name string) bool {
			return name == config.Owner || name == check.DefaultRecipe
		})
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s |\n", p.rule, strings.NewReplacer("|", `\|`, "*", `\*`).Replace(p.sentence), listed, strings.Join(beyond, ", "))
	}
	return rows.String()
}

const fixturesHead = `# Fixtures to borrow

A [suite of your own](suites.md) may use these with ` + "`do`" + ` or under ` + "`given`" + `. "Recipe" is the kind of run that one starts
unless the step names another. Made from the suites by ` + "`CONFORM_UPDATE_DOCS=1 go test ./internal/app/harness`" + `.
`

func TestTheFixtureIndexIsCurrent(t *testing.T) {
	text := fixturesHead
	for _, suite := range builtin.All() {
		source := suite.Source()
		rows := yamlFixtureRows(t, source.Files)
		for _, f := range source.Native.Fixtures {
			rows = append(rows, fixtureRow(f.Name, f.Params, f.Recipe, nil, "", "Go"))
		}
		slices.Sort(rows)
		text += fmt.Sprintf("\n## %s\n\n| fixture | takes | recipe | gives | about | in |\n| --- | --- | --- | --- | --- | --- |\n%s", suite.Name, strings.Join(rows, ""))
	}
	pageIsCurrent(t, "../../../docs/reference/fixtures.md", text)
}

// yamlFixtureRows describes each fixture by the comment above it.
func yamlFixtureRows(t *testing.T, files fs.FS) (rows []string) {
	names, err := fs.Glob(files, "*.yaml")
	require.NoError(t, err)
	for _, name := range names {
		content, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		var file struct{ Fixtures yaml.Node }
		require.NoError(t, yaml.Unmarshal(content, &file))
		for pair := range slices.Chunk(file.Fixtures.Content, 2) {
			var f struct {
				Params []string
				Recipe string
				Gives  any
			}
			require.NoError(t, pair[1].Decode(&f))
			members, _ := f.Gives.(map[string]any)
			about := strings.Join(strings.Fields(strings.ReplaceAll(pair[0].HeadComment, "#", "")), " ")
			rows = append(rows, fixtureRow(pair[0].Value, f.Params, f.Recipe, slices.Sorted(maps.Keys(members)), about, name))
		}
	}
	return rows
}

func fixtureRow(name string, params []string, recipe string, gives []string, about, file string) string {
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s | %s |\n", name, strings.Join(params, ", "), recipe, strings.Join(gives, ", "), about, file)
}

func TestAPathSelectsTheChecksInGoThatCallIt(t *testing.T) {
	checks, err := mustLoad(t, Options{Suites: []string{"agent-worker"}, Offline: true}).Plan(Selection{Only: []string{"/v1/runs/*/cancel"}})
	require.NoError(t, err)
	has := func(id string) bool {
		return slices.ContainsFunc(checks, func(c *check.Check) bool { return c.ID == id })
	}
	assert.True(t, has("run.cancel/running"))
	assert.False(t, has("stream.resume/quick"))
}
