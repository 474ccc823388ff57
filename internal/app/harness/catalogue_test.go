package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
)

const catalogueHead = `# The checks

Made from the suites by ` + "`CONFORM_UPDATE_DOCS=1 go test ./internal/app/harness`" + `. A check's id is its rule, a slash and its
case; ` + "`conform list`" + ` prints each. "Needs" is what some of the cases take from the config beyond the defaults.
`

func TestTheCatalogueIsCurrent(t *testing.T) {
	const path = "../../../docs/checks.md"
	text := catalogueHead
	for _, name := range builtin.Names() {
		checks, err := mustLoad(t, Options{Suites: []string{name}, Offline: true}).Plan(Selection{})
		require.NoError(t, err)
		text += fmt.Sprintf("\n## %s\n\n%d checks.\n\n| rule | promise | cases | needs |\n| --- | --- | --- | --- |\n%s", name, len(checks), catalogueRows(checks))
	}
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
