package scripted_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

func TestWhatEachStepComesTo(t *testing.T) {
	t.Parallel()
	const body = `{"kind": "a", "n": "seven", "rows": [1, 2], "none": []}`
	for steps, want := range map[string]results.Outcome{
		`{expect: body.kind == "a"}`:                                     results.Pass,
		`{expect: body.kind == "b"}`:                                     results.Fail,
		`{expect: body.kind == "b", otherwise: skip}`:                    results.Skip,
		`{expect: body.kind == "b", otherwise: error}`:                   results.Error,
		`{expect: body.kind == "b", otherwise: warn}`:                    results.Pass,
		`{if: body.kind == "a", expect: "false"}`:                        results.Fail,
		`{if: body.n > 3, expect: "false"}`:                              results.Error,
		`{if: body.kind, expect: "false"}`:                               results.Error,
		`{if: body.absent > 3, expect: "false"}`:                         results.Pass,
		`{if: body.absent.deeper == 1, expect: "false"}`:                 results.Pass,
		`{if: "len(body.absent) > 0", expect: "false"}`:                  results.Pass,
		`{if: "body.none[0] == 1", expect: "false"}`:                     results.Pass,
		`{if: isoTime(body.absent), expect: "false"}`:                    results.Pass,
		`{if: body.absent, expect: "false"}`:                             results.Pass,
		`{pick: [{if: body.n > 3}, {weight: 1}]}`:                        results.Error,
		`{for_each: body.rows, steps: [{expect: item < 2}]}`:             results.Fail,
		`{for_each: body.none, steps: [{expect: "false"}]}`:              results.Pass,
		`{for_each: body.absent, steps: [{expect: "false"}]}`:            results.Error,
		`{for_each: "body.absent ?? []", steps: [{expect: "false"}]}`:    results.Pass,
		`{repeat: [{call: list}], until: index == 2}`:                    results.Pass,
		`{poll: list, until: body.kind == "b", within: 10ms}`:            results.Fail,
		`{together: [{let: {a: 1}}, {let: {b: 2}}]}, {expect: a+b == 3}`: results.Pass,
		`{hook: absent}`:           results.Skip,
		`{call: list, as: absent}`: results.Skip,
	} {
		got := apptest.Setup{Suite: apptest.Steps("{call: list}, " + steps), Handler: apptest.Always(body)}.Check(t)
		assert.Equal(t, want, got.Outcome, "%s: %s", steps, got.Reason)
	}
}

func TestAWaiverCoversItsPlaceAlone(t *testing.T) {
	t.Parallel()
	waiving := apptest.Steps("{call: list, waive: body.kind}")
	assert.Equal(t, results.Pass, apptest.Setup{Suite: waiving, Handler: apptest.Always(`{"kind": 1}`)}.Check(t).Outcome)
	both := apptest.Setup{Suite: waiving, Handler: apptest.Always(`{"kind": 1, "size": "big"}`)}.Result(t, "shape/list")
	assert.Equal(t, results.Fail, both.Outcome)
	assert.Equal(t, []results.Violation{{Operation: "list", Status: 200, Place: "body.size", Kind: "type"}}, both.Violations)

	together := apptest.Steps("{for_each: 1..200, together: true, steps: [{call: list, waive: body.kind}]}")
	assert.Equal(t, results.Pass, apptest.Setup{Suite: together, Handler: apptest.Always(`{"kind": 1}`)}.Check(t).Outcome)
}

func TestCasesMakeACheckEach(t *testing.T) {
	t.Parallel()
	run, err := apptest.Setup{Handler: apptest.Always(`{"size": 2}`), Suite: `
checks:
  - {id: own/size, rule: A rule., cases: {two: {n: 2}, three: {n: 3}}, steps: [{call: list, expect: body.size == $n}]}
`}.Run(t)
	require.NoError(t, err)
	require.Len(t, run.Checks, 2)
	assert.Equal(t, [2]string{"own/size-two", "own/size-three"}, [2]string{run.Checks[0].ID, run.Checks[1].ID})
	assert.Equal(t, [2]results.Outcome{results.Pass, results.Fail}, [2]results.Outcome{run.Checks[0].Outcome, run.Checks[1].Outcome})
}
