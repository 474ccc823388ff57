package integration

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// follow runs a guide's shell blocks in order, and demands that each command succeeds.
func (w *workspace) follow(guide string) (said string) {
	w.t.Helper()
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(source(w.t, guide), -1)
	require.NotEmpty(w.t, blocks)
	for _, block := range blocks {
		said += w.shell(0, block[1])
	}
	return said
}

func TestDiffExamples(t *testing.T) {
	w := newWorkspace(t)
	w.repository()
	w.follow("docs/reference/diff.md")
	assert.Contains(t, w.read("contract-changes.md"), "no change")
}

func TestAgentGuide(t *testing.T) {
	w := newWorkspace(t)
	w.mock()
	w.follow("docs/guides/agent.md")
	assert.Contains(t, w.read("conform-report/summary.md"), "recipes.approval")
}

func TestGateGuide(t *testing.T) {
	t.Parallel() // its slow checks only wait
	w := newWorkspace(t)
	w.repository()
	w.mock()
	w.follow("docs/guides/gate.md")
	w.follow("docs/reference/explore.md")
	assert.Contains(t, w.read("conform-baseline.json"), `"runsGet 200"`)
	assert.Contains(t, w.read("night/explore/report.html"), "explore.model/sessions")
}

func TestFailureGuide(t *testing.T) {
	w := newWorkspace(t)
	tool(t, "jq")
	w.mock("--fault", "key-ignored")
	said := w.follow("docs/guides/failure.md")
	assert.Regexp(t, `(?s)failed 3 of 3 tries.*exit 1.*Wrong answer.*exit 1.*\d+ removed, 0 left`, said)
}

func TestBedAnyAPIGuide(t *testing.T) {
	w := newBed(t, "kinto")
	assert.Regexp(t, `(?s)__version__.*exit 1.*why it may be sent`, w.follow("docs/guides/any-api.md"))
	assert.Contains(t, w.read("conform-baseline.json"), "inferred.delete/delete_bucket")
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	top, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NotEmpty(t, pages)
	for _, page := range slices.Concat(pages, top, []string{filepath.Join(root, "README.md"), filepath.Join(root, "CHANGELOG.md")}) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			path := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			_, err := os.Stat(path)
			assert.NoError(t, err, page)
			if linked, _ := os.ReadFile(path); link[2] != "" {
				headings := strings.NewReplacer(" ", "-", ".", "", ",", "", "`", "", "'", "", ":", "").Replace(strings.ToLower(string(linked)))
				assert.Contains(t, headings, "#-"+link[2]+"\n", "%s: %s", page, link[0])
			}
		}
	}
}

func TestScenarioGuide(t *testing.T) {
	w := newWorkspace(t)
	w.follow("docs/reference/suites.md")
	assert.Contains(t, w.read("conform-report/junit.xml"), "cancel-twice")
}

func TestReleaseReportGuide(t *testing.T) {
	w := newWorkspace(t)
	_, token := w.mock()
	w.follow("docs/guides/release.md")
	w.follow("docs/reference/reports.md")
	w.run(0, "conform", "report", "release/results.json", "--out", "again")
	for _, text := range []string{"Release 2.1", "9f1c2ab", "No worse", "idempotent-submit at", "Signature"} {
		assert.Contains(t, w.read("signed/report.html"), text)
	}
	for _, name := range []string{"results.json", "report.html", "summary.md", "junit.xml"} {
		assert.Equal(t, w.read("release/"+name), w.read("again/"+name), name)
		assert.NotContains(t, w.read("release/"+name), token, name)
	}
	assert.Contains(t, w.read("release/report.html"), "Latency over time")

	assert.Contains(t, w.run(2, "conform", "report", "missing.json", "--out", "again"), "missing.json")
	assert.NoFileExists(t, w.path("again/report.html"))
}

// breakContract takes the status 416 out of the workspace's contract.
func (w *workspace) breakContract() {
	w.t.Helper()
	contract := w.read("openapi.yaml")
	edited := regexp.MustCompile(`(?m)^( +["']?)416(["']?:)`).ReplaceAllString(contract, "${1}418${2}")
	require.NotEqual(w.t, contract, edited)
	w.write("openapi.yaml", edited)
}

func TestABreakFailsTheGateUntilItIsAccepted(t *testing.T) {
	w := newWorkspace(t)
	w.repository()
	w.breakContract()
	const diff = "conform diff origin/main:openapi.yaml openapi.yaml"
	var report struct{ Changes []struct{ ID, Level string } }
	require.NoError(t, json.Unmarshal([]byte(w.shell(1, diff+" --format json")), &report))
	require.Equal(t, "breaking", report.Changes[0].Level)

	log := w.shell(1, "GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary "+diff)
	assert.Regexp(t, `(?m)^::error title=.*runsEvents.*,file=openapi.yaml,line=\d+::`, log)
	assert.Contains(t, w.read("summary"), report.Changes[0].ID)

	w.write("accept.txt", report.Changes[0].ID)
	assert.Contains(t, w.shell(0, diff+" --accept accept.txt"), "1 accepted")
	assert.Equal(t, 1, strings.Count(w.shell(2, "conform diff openapi.yaml"), "\n"), "bad usage gets one line")
}
