package integration

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

type step struct {
	Run string
	Env map[string]string
}

// conformSteps are the steps of a workflow or an action that call conform.
func conformSteps(t *testing.T, file string) []step {
	t.Helper()
	type steps struct{ Steps []step }
	var document struct {
		Runs steps
		Jobs map[string]steps
	}
	require.NoError(t, yaml.Unmarshal([]byte(source(t, file)), &document))
	all := document.Runs.Steps
	for _, job := range document.Jobs {
		all = append(all, job.Steps...)
	}
	calls := regexp.MustCompile(`(?m)(^| )conform (diff|run|load|capacity|compare|report) `)
	all = slices.DeleteFunc(all, func(s step) bool {
		assert.NotContains(t, s.Run, "${{", "an input must reach a command through the environment")
		return !calls.MatchString(s.Run)
	})
	require.NotEmpty(t, all)
	return all
}

// step runs it as a runner would, with these values for the expressions in its environment.
func (w workspace) step(status int, s step, values map[string]string) string {
	w.t.Helper()
	w.env = append(slices.Clone(w.env), "GITHUB_ACTIONS=true", "GITHUB_REF=refs/pull/1/merge", "GITHUB_SHA=", "GITHUB_OUTPUT=",
		"GITHUB_WORKSPACE="+w.dir, "GITHUB_STEP_SUMMARY="+w.path("summary"))
	expression := regexp.MustCompile(`\$\{\{ (.*?) \}\}`)
	for name, value := range s.Env {
		w.env = append(w.env, name+"="+expression.ReplaceAllStringFunc(value, func(whole string) string {
			return values[expression.FindStringSubmatch(whole)[1]]
		}))
	}
	return w.shell(status, s.Run)
}

const asTester = "git config user.name test; git config user.email test@example.com\n"

func TestDriftGateWorkflow(t *testing.T) {
	w := newWorkspace(t)
	w.repository()
	w.write(".github/conform-accept.txt", source(t, ".github/conform-accept.txt"))
	w.write(".github/conform-baseline.json", source(t, ".github/conform-baseline.json"))
	w.shell(0, asTester+"git commit -q --allow-empty -m second")
	for _, s := range conformSteps(t, ".github/workflows/drift-gate.yml") {
		w.step(0, s, nil)
	}
	assert.Regexp(t, `(?s)no change.*Conforms`, w.read("summary"))
}

func TestReleaseReportWorkflow(t *testing.T) {
	w := newWorkspace(t)
	w.repository()
	w.write(".github/conform-accept.txt", "")
	for _, s := range conformSteps(t, ".github/workflows/release-report.yml") {
		if strings.Contains(s.Run, "conform compare") { // in place of the download
			w.shell(0, "env -u GITHUB_ACTIONS conform report parts/checks parts/load --out previous")
		}
		w.step(0, s, map[string]string{
			"inputs.rate": "5", "inputs.duration": "2s", "inputs.slo": "p99<10s",
			"inputs.title": "Release 2", "inputs.since": "origin/main", "inputs.previous": "7",
		})
	}
	assert.Regexp(t, `(?s)Release 2 · target version 1.0.0-mock.*Held.*Contract changes.*Comparison`, w.read("summary"))
	assert.Equal(t, w.read("release/summary.md")+"\n", w.read("summary"))
	assert.Contains(t, w.read("summary"), "Load: mixed")
}

func TestCapacityWorkflow(t *testing.T) {
	w := newWorkspace(t)
	_, token := w.mock("--fault", "required-field-missing") // it ends the search at the first rate
	w.step(1, conformSteps(t, ".github/workflows/capacity.yml")[0], map[string]string{
		"inputs.scenario": "modelsList", "inputs.slo": "p99<10s", "secrets.CONFORM_TOKEN": token,
	})
	assert.Contains(t, w.read("summary"), "No rate held")
}

func TestAction(t *testing.T) {
	w := newWorkspace(t)
	w.repository()
	steps := conformSteps(t, "action.yml")
	require.Len(t, steps, 2)
	diff, run := steps[0], steps[1]
	assert.Contains(t, w.step(2, run, nil), "--no-mock")

	url, token := w.mock("--fault", "required-field-missing")
	w.env = append(w.env, "CONFORM_TOKEN=")
	inputs := map[string]string{
		"inputs.target": url, "inputs.token": token, "inputs.spec": "openapi.yaml", "inputs.base": "main", "inputs.out": "my reports",
		"inputs.only": "shape/models* auth.*\n", "inputs.skip": "auth.*", "inputs.suite": "agent-worker\n", "inputs.strict": "false",
	}
	w.step(0, diff, inputs)
	assert.Regexp(t, `(?m)^::error title=Failed.*,file=openapi.yaml,line=\d+::`, w.step(1, run, inputs))
	assert.Contains(t, w.read("summary"), "Does not conform")
	assert.Contains(t, w.read("my reports/report.html"), "${CONFORM_TOKEN}")
	assert.NotContains(t, w.read("my reports/report.html")+w.read("summary"), token)

	assert.Contains(t, w.read("summary"), "0 passed, 1 failed")

	delete(inputs, "inputs.spec")
	assert.NotContains(t, w.step(1, run, inputs), "file=openapi.yaml", "that line is in the built-in contract")
	inputs["inputs.spec"] = "openapi.yaml"

	w.breakContract()
	assert.Contains(t, w.step(1, diff, inputs), "416")
}

// The base branch gains an operation after the merge commit is made, and the checkout is shallow, as on a runner.
func TestActionComparesWithTheFirstParent(t *testing.T) {
	w := newWorkspace(t)
	tool(t, "git")
	const contract = "openapi: 3.1.0\npaths:\n  /a: {get: {responses: {204: {}}}}\n"
	w.write("origin/api/openapi.yaml", contract)
	w.shell(0, "cd origin; git init -qb main\n"+asTester+`git config uploadpack.allowAnySHA1InWant true
		git add . && git commit -qm first
		git checkout -qb change && cp api/openapi.yaml api/added.yaml && git add . && git commit -qm change
		git checkout -qb merged main && git merge -q --no-ff -m merge change
		git checkout -q main && echo '  /b: {get: {responses: {204: {}}}}' >> api/openapi.yaml && git commit -qam later
		git clone -q --depth 1 --branch merged "file://$PWD" ../checkout`)
	diff := conformSteps(t, "action.yml")[0]
	diff.Run = "cd checkout/api\n" + diff.Run
	assert.Contains(t, w.step(0, diff, map[string]string{"inputs.base": "main", "inputs.spec": "openapi.yaml"}), "No change")
	assert.Contains(t, w.step(0, diff, map[string]string{"inputs.base": "main", "inputs.spec": "added.yaml"}), "is new")
	w.step(2, diff, map[string]string{"inputs.base": "main", "inputs.spec": "misspelt.yaml"})
}

func TestActionFindsTheMergeBaseOfAShallowCheckout(t *testing.T) {
	w := newWorkspace(t)
	tool(t, "git")
	w.write("origin/openapi.yaml", "openapi: 3.1.0\npaths:\n  /a: {get: {responses: {204: {}}}}\n")
	w.shell(0, "cd origin; git init -qb main\n"+asTester+`git add . && git commit -qm first
		git checkout -qb change && git commit -q --allow-empty -m change
		git checkout -q --orphan unrelated && git commit -qm unrelated
		git checkout -q main && echo '  /b: {get: {responses: {204: {}}}}' >> openapi.yaml && git commit -qam later
		git clone -q --depth 1 --branch change "file://$PWD" ../checkout`)
	diff := conformSteps(t, "action.yml")[0]
	diff.Run = "cd checkout\n" + diff.Run
	assert.Contains(t, w.step(0, diff, map[string]string{"inputs.base": "main", "inputs.spec": "openapi.yaml"}), "No change")
	assert.Contains(t, w.step(2, diff, map[string]string{"inputs.base": "unrelated", "inputs.spec": "openapi.yaml"}), "fetch-depth: 0")
}
