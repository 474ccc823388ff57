package reports

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/textfile"
)

func TestFormatOneLosesNothing(t *testing.T) {
	file, err := results.Read(formatOne)
	require.NoError(t, err)
	original, err := os.ReadFile(formatOne)
	require.NoError(t, err)
	var before, after any
	require.NoError(t, json.Unmarshal(original, &before))
	require.NoError(t, json.Unmarshal([]byte(written(t, file)["results.json"]), &after))
	assertKept(t, "", before, after)
}

// assertKept lets a later build add fields, but neither drop nor change one.
func assertKept(t *testing.T, at string, before, after any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		object, _ := after.(map[string]any)
		for key, value := range before {
			if key != "histogram" { // its compression may change; the percentiles that are read from it may not
				assertKept(t, at+"/"+key, value, object[key])
			}
		}
	case []any:
		require.Len(t, after, len(before), at)
		for i, value := range before {
			assertKept(t, fmt.Sprint(at, "/", i), value, after.([]any)[i])
		}
	default:
		assert.Equal(t, before, after, at)
	}
}

func TestReportsComeFromResultsAlone(t *testing.T) {
	first := written(t, results.Sum(sampleRuns(t)))
	require.Len(t, first, 4)
	dir := t.TempDir()
	path := filepath.Join(dir, "results.json")
	require.NoError(t, textfile.Write(path, []byte("\ufeff"+strings.ReplaceAll(first["results.json"], "\n", "\r\n"))))
	again, err := results.Merge([]string{dir, path}) // the same runs twice count once
	require.NoError(t, err)
	assert.Equal(t, first, written(t, again))

	require.NoError(t, textfile.Write(path, []byte(`{"format": 2, "runs": 0}`)))
	_, err = results.Merge([]string{path})
	assert.ErrorContains(t, err, "upgrade conform")
}

func TestOldReportsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	suite, _, _ := sampleRuns(t)
	require.NoError(t, Write(dir, results.Sum(suite)))
	require.NoError(t, textfile.Write(filepath.Join(dir, "notes.txt"), nil))
	require.NoError(t, Withdraw(dir, spareNone))
	assert.NoFileExists(t, filepath.Join(dir, "report.html"))
	assert.FileExists(t, filepath.Join(dir, "results.json"))
	require.NoError(t, Clear(dir, spareNone))
	assert.NoFileExists(t, filepath.Join(dir, "results.json"))
	assert.FileExists(t, filepath.Join(dir, "notes.txt"))
}

type junitTotals struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func totals(t *testing.T, junit string) (sum junitTotals) {
	t.Helper()
	require.NoError(t, xml.Unmarshal([]byte(junit), &sum))
	var file struct {
		Suites []junitTotals `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal([]byte(junit), &file))
	assert.Zero(t, sum.Skipped, "Jenkins's schema has it only on each suite")
	assert.NotRegexp(t, `<testcase [^>]* (file|line)=`, junit, "nor has it these")
	for _, suite := range file.Suites {
		sum.Skipped += suite.Skipped
	}
	count := func(element string) int { return strings.Count(junit, "<"+element+" ") }
	assert.Equal(t, junitTotals{count("testcase"), count("failure"), count("error"), count("skipped")}, sum)
	return sum
}

func TestEveryFormatGivesTheVerdict(t *testing.T) {
	run := func(outcome results.Outcome, faults ...string) *results.File {
		return results.Sum(results.Run{Command: "run", Faults: faults, Checks: []results.Check{{ID: "a/b", Outcome: outcome}}})
	}
	quick, slow := shardOf(0, time.Millisecond), shardOf(1, time.Second)
	for name, c := range map[string]struct {
		file           *results.File
		headline, says string
		junit          junitTotals
	}{
		"a pass":          {run(results.Pass), "Conforms", "1 passed", junitTotals{1, 0, 0, 0}},
		"a known failure": {run(results.Known), "Conforms", "1 known", junitTotals{2, 0, 0, 1}},
		"a failure":       {run(results.Fail), "Does not conform", "0 passed, 1 failed", junitTotals{1, 1, 0, 0}},
		"lost coverage":   {run(results.Pass, "lost coverage"), "Does not conform", "lost coverage", junitTotals{2, 1, 0, 0}},
		"undecided":       {run(results.Error), "No verdict", "1 undecided", junitTotals{1, 0, 1, 0}},
		"all skipped":     {run(results.Skip), "No verdict", "nothing was checked", junitTotals{2, 0, 1, 1}},
		"shards hold":     {results.Sum(quick, shardOf(1, time.Millisecond)), "Conforms", "20 of 20 iterations", junitTotals{1, 0, 0, 0}},
		"a slow shard":    {results.Sum(quick, slow), "Does not conform", "100ms", junitTotals{1, 1, 0, 0}},
		"a missing shard": {results.Sum(quick), "No verdict", "shard 1/2 is missing", junitTotals{2, 0, 2, 0}},
		"a shard alone":   {results.Alone(slow), "Conforms", "10 of 10 iterations", junitTotals{2, 0, 0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			files := written(t, c.file)
			assert.Equal(t, c.junit, totals(t, files["junit.xml"]))
			assert.Contains(t, files["report.html"], c.headline+"</h1>")
			assert.Regexp(t, `^## \S+ `+c.headline+"\n", files["summary.md"])
			for _, name := range []string{"junit.xml", "report.html", "summary.md"} {
				assert.Contains(t, files[name], c.says, name)
			}
			var screen strings.Builder
			require.NoError(t, Terminal(&screen, c.file, Screen{Verbose: true}))
			assert.Equal(t, 1, strings.Count(screen.String(), "Verdict: "))
			assert.Contains(t, screen.String(), "Verdict: "+string(c.file.Verdict))
		})
	}
}

func TestServerTextStaysText(t *testing.T) {
	const odd = "<b>]]>\x1b[2J\x00\u202e`\n::error::x"
	file := results.Sum(results.Run{
		Command: "run", Target: odd, ContractTitle: odd, Repeat: odd, Left: []string{odd}, Faults: []string{odd},
		Checks: []results.Check{{
			ID: odd, Outcome: results.Fail, Reason: odd, Rule: odd, Source: results.Place{File: odd},
			Evidence: []results.Exchange{{Method: odd, URL: odd, ReplyBody: odd, ReplyHeaders: map[string]string{odd: odd}}},
		}},
		Notices: []results.Note{{ID: odd, Reason: odd}},
	})
	files := written(t, file)
	delete(files, "results.json")
	var log, screen strings.Builder
	require.NoError(t, GitHub(&log, func(name string) string { return map[string]string{"GITHUB_ACTIONS": "true"}[name] }, file))
	require.NoError(t, Terminal(&screen, file, Screen{Verbose: true}))
	files["log"], files["terminal"] = log.String(), screen.String()
	for name, text := range files {
		assert.False(t, strings.ContainsAny(text, "\x1b\x00\u202e"), name)
	}
	assert.NotContains(t, files["report.html"], "<b>]]")
	assert.Equal(t, 2, totals(t, files["junit.xml"]).Failures)
	assert.Equal(t, 3, strings.Count(files["log"], "\n"), "the verdict, the failure and the notice")
	assert.NotRegexp(t, `(?m)^\s*::`, files["terminal"]+files["summary.md"])
}

func TestGitHubIsSilentElsewhere(t *testing.T) {
	var log strings.Builder
	require.NoError(t, GitHub(&log, func(string) string { return "" }, results.Sum(sampleRuns(t))))
	assert.Empty(t, log.String())
}

func TestSummaryFitsAPullRequest(t *testing.T) {
	run := results.Run{Command: "run"}
	for i := range 500 {
		long := fmt.Sprint(i, strings.Repeat("é`", 300))
		run.Checks = append(run.Checks, results.Check{ID: long, Outcome: results.Fail, Reason: long, Rule: long, Request: long})
		run.Warnings = append(run.Warnings, results.Note{ID: long, Reason: long})
	}
	for _, runs := range [][]results.Run{{run}, {run, run, run, run, run}} {
		text := summary(results.Sum(runs...))
		assert.Less(t, len(text), 65_536)
		assert.Equal(t, len(runs), strings.Count(text, "#### Failed (500)"))
		assert.Contains(t, text, "more, in `report.html`")
	}
}

func TestChartsCopeWithAnyFigures(t *testing.T) {
	_, load, capacity := sampleRuns(t)
	assert.Len(t, loadCharts(load.Load), 4)
	assert.Len(t, capacityCharts(capacity.Capacity), 2)
	for _, series := range [][]results.Second{nil, {{}}, load.Load.Series[:1], {{Second: 1e6, Started: 1e12}}} {
		load.Load.Series, capacity.Capacity.Curve = series, capacity.Capacity.Curve[:min(1, len(series))]
		assert.NotRegexp(t, `NaN|Inf\b|#0000`, written(t, results.Sum(load, capacity))["report.html"])
		_, _, capacity = sampleRuns(t)
	}
}

func TestCurlExpandsSecretsAndNothingElse(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no POSIX shell")
	}
	line := curl(results.Exchange{
		Method: "POST", URL: "http://worker/a?key=${KEY}&b='", RequestBody: "@$(echo no) `echo no` ${OTHER} ${KEY}\n!",
		RequestHeaders: map[string]string{"Authorization": "Bearer ${TOKEN}", "Last-Event-Id": "${OTHER}", "X-Empty": "", "Content-Length": "9"},
	})
	shell := exec.CommandContext(t.Context(), "sh", "-c", `curl() { printf '%s|' "$@"; }; `+line)
	shell.Env = []string{"KEY=k", "TOKEN=t t", "OTHER=private"}
	arguments, err := shell.Output()
	require.NoError(t, err)
	assert.Equal(t, "-igN|-X|POST|http://worker/a?key=k&b='|-H|Authorization: Bearer t t|-H|Last-Event-Id: ${OTHER}|-H|X-Empty;|"+
		"--data-raw|@$(echo no) `echo no` ${OTHER} k\n!|", string(arguments))
}
