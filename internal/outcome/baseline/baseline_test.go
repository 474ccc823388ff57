package baseline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

const sample = "testdata/format-1.json"

// recorded is the run that the sample describes.
func recorded() *results.Run {
	return &results.Run{
		Command: "run",
		Checks: []results.Check{
			{ID: "c/fine", Outcome: results.Pass}, broken(),
			{ID: "a/fine", Outcome: results.Pass}, {ID: "d/off", Outcome: results.Skip},
		},
		Coverage: []results.Coverage{
			{Operation: "get", Status: "404", Seen: 1}, {Operation: "submit", Status: "409", Seen: 1},
			{Operation: "cancel", Status: "404", Seen: 1}, {Operation: "get", Status: "200", Seen: 9}, {Operation: "get", Status: "410"},
		},
	}
}

func broken() results.Check {
	return results.Check{ID: "b/broken", Outcome: results.Fail, Operation: "get", Status: 200, Reason: `expected body.id == run.id, got "r-17"`}
}

func every(string) bool { return true }

func onlyA(id string) bool { return strings.HasPrefix(id, "a/") }

func TestApply(t *testing.T) {
	outcome := func(at int, o results.Outcome) func(*results.Run) {
		return func(r *results.Run) { r.Checks[at].Outcome = o }
	}
	unseen := func(at int) func(*results.Run) { return func(r *results.Run) { r.Coverage[at].Seen = 0 } }
	for name, c := range map[string]struct {
		edit    func(*results.Run)
		verdict results.Verdict
		reason  string
	}{
		"the same":             {func(*results.Run) {}, results.Conforms, ""},
		"a new pass":           {outcome(3, results.Pass), results.Conforms, ""},
		"a race went its way":  {unseen(1), results.Conforms, ""},
		"a lucky pair missing": {unseen(2), results.Conforms, ""},
		"a new failure":        {outcome(0, results.Fail), results.Violates, "1 of 4 checks failed"},
		"a known one passes":   {outcome(1, results.Pass), results.Violates, "now passing: b/broken"},
		"a pass is skipped":    {outcome(0, results.Skip), results.Violates, "now skipped"},
		"a known is skipped":   {outcome(1, results.Skip), results.Violates, "now skipped"},
		"a check is gone":      {func(r *results.Run) { r.Checks = r.Checks[1:] }, results.Violates, "no longer checked: c/fine"},
		"a pair is lost":       {unseen(0), results.Violates, "no longer seen: get 404"},
		"an error": {
			func(r *results.Run) { r.Checks[0].Outcome, r.Coverage = results.Error, nil }, results.Inconclusive, "could not be decided",
		},
		"interrupted": {
			func(r *results.Run) { r.Checks, r.Coverage, r.Doubts = r.Checks[1:2], nil, []string{"interrupted"} }, results.Inconclusive, "interrupted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, err := Read(sample)
			require.NoError(t, err)
			run := recorded()
			c.edit(run)
			b.Apply(run, every, false)
			verdict, reasons := run.Judge()
			assert.Equal(t, c.verdict, verdict, reasons)
			assert.Contains(t, strings.Join(reasons, "\n"), c.reason)
		})
	}
}

func TestApplyKeepsToTheSelection(t *testing.T) {
	b, err := Read(sample)
	require.NoError(t, err)
	run := &results.Run{Command: "run", Checks: []results.Check{{ID: "a/fine", Outcome: results.Pass}}}
	b.Apply(run, onlyA, true)
	assert.Empty(t, run.Faults)

	run = recorded()
	b.Apply(run, every, false)
	assert.Equal(t, results.Known, run.Checks[1].Outcome)
	assert.Equal(t, "Mended in 2.1 <soon>", run.Checks[1].KnownReason)
}

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func content(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestUpdate(t *testing.T) {
	original := content(t, "testdata/format-2.json")
	t.Run("changes nothing for the same run", func(t *testing.T) {
		path := saved(t, "\ufeff"+strings.ReplaceAll(original, "\n", "\r\n"))
		require.NoError(t, Update(path, recorded(), every, false))
		assert.Equal(t, original, content(t, path))
	})
	t.Run("keeps what was not selected", func(t *testing.T) {
		path := saved(t, original)
		run := &results.Run{Command: "run", Checks: []results.Check{{ID: "a/fine", Outcome: results.Fail}}}
		require.NoError(t, Update(path, run, onlyA, true))
		b, err := Read(path)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"a/fine": "", "b/broken": "Mended in 2.1 <soon>"}, b.Known)
		assert.Equal(t, []string{"c/fine"}, b.Passed)
		assert.Len(t, b.Seen, 3)
	})
	t.Run("starts a file that its own run satisfies", func(t *testing.T) {
		path, run := filepath.Join(t.TempDir(), "new", "baseline.json"), recorded()
		require.NoError(t, Update(path, run, every, false))
		b, err := Read(path)
		require.NoError(t, err)
		assert.True(t, slices.IsSorted(b.Seen))
		b.Apply(run, every, false)
		verdict, _ := run.Judge()
		assert.Equal(t, results.Conforms, verdict)
	})
	t.Run("refuses an undecided run, though it also failed", func(t *testing.T) {
		path, run := saved(t, original), recorded()
		run.Checks[0].Outcome = results.Error
		require.ErrorContains(t, Update(path, run, every, false), "not updated")
		assert.Equal(t, original, content(t, path))
	})
}

func TestBadFilesAreRefusedAndLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 3, "known": []}`:         "upgrade conform",
		`{"known": {}}`:                      `no "format"`,
		`{"format": 1, "passes": []}`:        `unknown field "passes"`,
		"{\"format\": 1,\n\"known\": {},\n}": "baseline.json:3",
		"":                                   "not a baseline",
	} {
		path := saved(t, text)
		require.ErrorContains(t, Update(path, recorded(), every, false), want)
		assert.Equal(t, text, content(t, path))
	}
	_, err := Read(filepath.Join(t.TempDir(), "none.json"))
	assert.ErrorContains(t, err, "--update-baseline")
}

func TestAKnownFailureHidesNoOther(t *testing.T) {
	wrongType := results.Violation{Operation: "get", Status: 200, Place: "body.id", Kind: "type"}
	for name, c := range map[string]struct {
		edit func(*results.Check)
		want results.Outcome
	}{
		"other values":      {func(c *results.Check) { c.Reason = `expected body.id == run.id, got "r-99"` }, results.Known},
		"another line":      {func(c *results.Check) { c.Source.Line = 40 }, results.Known},
		"another assertion": {func(c *results.Check) { c.Reason = `expected body.owner == me, got "r-17"` }, results.Fail},
		"one more":          {func(c *results.Check) { c.Reason += "; also: body.id: expected a string, got 7" }, results.Fail},
		"another status":    {func(c *results.Check) { c.Status = 500 }, results.Fail},
		"a schema":          {func(c *results.Check) { c.Violations = []results.Violation{wrongType} }, results.Fail},
	} {
		for path, want := range map[string]results.Outcome{"testdata/format-2.json": c.want, sample: results.Known} {
			b, err := Read(path)
			require.NoError(t, err)
			run := recorded()
			c.edit(&run.Checks[1])
			b.Apply(run, every, false)
			assert.Equal(t, want, run.Checks[1].Outcome, "%s, %s", name, path)
			assert.Equal(t, path == sample, len(run.Notices) == 1, "only the old format gets a notice")
		}
	}
}

func TestOnlyNewDriftFails(t *testing.T) {
	path, run := filepath.Join(t.TempDir(), "baseline.json"), recorded()
	run.Notices = []results.Note{{Drift: "old field"}}
	require.NoError(t, Update(path, run, every, false))
	require.NoError(t, Update(path, recorded(), onlyA, true))
	b, err := Read(path)
	require.NoError(t, err)
	b.FailOnDrift(run)
	assert.Empty(t, run.Faults)

	run.Notices = append(run.Notices, results.Note{Drift: "new field"})
	b.FailOnDrift(run)
	require.Len(t, run.Faults, 1)
	assert.Contains(t, run.Faults[0], "does not list: new field;")
}
