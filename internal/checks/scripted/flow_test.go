package scripted_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func TestGoAndYAMLShareTheirFixtures(t *testing.T) {
	t.Parallel()
	session := apptest.Setup{Suite: apptest.Steps("{call: list}"), Handler: apptest.Always(`{"size": 2}`)}.Start(t)
	flowCheck := func(id string, run func(*scripted.Flow)) scripted.Check {
		return scripted.Check{ID: id, Rule: "A rule.", Uses: scripted.Uses{Fixtures: []string{"size"}}, Run: run}
	}
	suite, err := scripted.Read([]scripted.Source{{
		Name: "own", Dir: "own", BuiltIn: true,
		Files: fstest.MapFS{"own.yaml": {Data: []byte(`format: 1
fixtures:
  size: {steps: [{call: list}], gives: "{{ body.size }}"}
checks:
  - {id: yaml, rule: A rule., steps: [{do: times, with: {by: 3}, name: n, expect: n == 6}]}
`)}},
		Native: scripted.Native{
			Fixtures: []scripted.Fixture{{Name: "times", Params: []string{"by"}, Run: func(f *scripted.Flow, with jsonvalue.Node) any {
				return f.Do("size").Int() * with.Get("by").Int()
			}}},
			Checks: []scripted.Check{
				flowCheck("passes", func(f *scripted.Flow) { f.Equal("the size", 2, f.Do("size")) }),
				flowCheck("fails", func(f *scripted.Flow) {
					f.Together(2, func(f *scripted.Flow, i int) { f.Equal("the size", 2+i, f.Do("size")) })
				}),
				flowCheck("status", func(f *scripted.Flow) { f.Call("list", scripted.Args{}, 404) }),
				flowCheck("set-up", func(f *scripted.Flow) { f.SetUp(func() { f.Failf("no") }) }),
			},
		},
	}}, session.Contract, config.Options{})
	require.NoError(t, err)
	got := map[string]results.Check{}
	for _, c := range suite.Checks {
		got[c.ID] = session.Env.Try(t.Context(), c, check.Attempt{}).Check
	}
	assert.Equal(t, results.Pass, got["yaml"].Outcome, got["yaml"].Reason)
	assert.Equal(t, results.Pass, got["passes"].Outcome)
	assert.Equal(t, "expected the size to be 3, got 2", got["fails"].Reason)
	assert.Equal(t, `expected 404, got 200 {"size": 2}`, got["status"].Reason)
	assert.Equal(t, results.Error, got["set-up"].Outcome)
	assert.Equal(t, []string{"list"}, suite.Checks[0].Needs.Operations, "a check needs what its fixtures do")
}
