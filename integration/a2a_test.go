package integration

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sdkConfig = `
suite: a2a
budget: {active_runs: 64}
identities:
  owner: {headers: {Authorization: Bearer user-alice}}
  stranger: {headers: {Authorization: Bearer user-bob}}
recipes:
  long: {body: {message: {parts: [{text: long}]}}}
  chatty: {body: {message: {parts: [{text: chatty}]}}}
  input: {body: {message: {parts: [{text: input}]}}}
  auth: {body: {message: {parts: [{text: auth}]}}}
  failing: {body: {message: {parts: [{text: failing}]}}}
  rejected: {body: {message: {parts: [{text: rejected}]}}}
`

// sdkDepartures is each check that a2a-go v2.7.0 fails, with a part of the reason. docs/reference/a2a.md gives their sections.
func sdkDepartures() map[string]string {
	const accepted = "got a result"
	departures := map[string]string{
		"shape/DeleteTaskPushNotificationConfig-jsonrpc": "expected one of the fields result, error",
		"a2a.list/invalid-page-size-101-jsonrpc":         "InvalidRequest",
		"a2a.list/invalid-page-token-jsonrpc":            "JSONParse",
		"a2a.list/invalid-timestamp-jsonrpc":             "JSONParse",
		"a2a.validation/part-empty-jsonrpc":              "JSONParse",
		"a2a.validation/part-null-jsonrpc":               "Internal",
		"a2a.validation/part-null-rest":                  "HTTP 500",
		"a2a.push/unknown-config-jsonrpc":                "Internal",
		"a2a.push/unknown-config-rest":                   "HTTP 500",
		"a2a.errors/before-stream-subscribe-rest":        "got 200",
		"a2a.errors/before-stream-send-streaming-rest":   "got 200",
	}
	for id, reason := range map[string]string{
		"shape/ListTasks":                 "tasks: expected array, got null",
		"shape/SendMessage":               "ROLE_CONFORM_UNKNOWN",
		"shape/GetTask":                   "ROLE_CONFORM_UNKNOWN",
		"a2a.validation/unknown-role":     "is kept with no valid one",
		"a2a.list/invalid-page-size-0":    accepted,
		"a2a.list/invalid-status":         accepted,
		"a2a.list/invalid-history-length": accepted,
		"a2a.validation/history-length":   accepted,
		"a2a.history/send":                "with historyLength 0",
		"a2a.history/streaming":           "with historyLength 0",
		"a2a.history/answer":              "with historyLength 0",
		"a2a.context/answer-streaming":    "the first event is neither a Task nor a Message",
		"a2a.isolation/every-call-long":   "the stranger's refusal of",
		"a2a.isolation/cancel":            "the stranger's refusal of CancelTask",
		"a2a.version/patch":               "VersionNotSupported",
		"a2a.isolation/subscribe":         "to be refused, got a result",
	} {
		departures[id+"-jsonrpc"], departures[id+"-rest"] = reason, reason
	}
	return departures
}

// For a moment after a task has ended or begun to wait, a2a-go treats it as running. A check meets that only by chance.
const (
	justStopped       = `^a2a\.terminal/final.* to a task in \w+ to be refused|^a2a\.isolation/every-call.* the stranger's refusal of|^a2a\.push\.delivery/whole-life-rest .*500`
	justStoppedCancel = "will not cancel the task of recipes.input" // legal, so a skip
)

func (c checked) warned() []string {
	var ids []string
	for _, warning := range c.Warnings {
		ids = append(ids, warning.ID)
	}
	return slices.Compact(ids)
}

func TestA2AOnTheOfficialSDK(t *testing.T) {
	w, agent := newWorkspace(t), startSDKAgent(t, true)
	w.write("conform.yaml", sdkConfig)
	got, want := w.check(1, "run", "--target", agent.url), sdkDepartures()

	failures := got.having("fail")
	maps.DeleteFunc(failures, func(id, reason string) bool {
		return want[id] == "" && regexp.MustCompile(justStopped).MatchString(id+" "+reason)
	})
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(failures)))
	for id, reason := range want {
		assert.Contains(t, got.having("fail")[id], reason, id)
	}
	assert.Empty(t, got.having("error"))
	assert.ElementsMatch(t, []string{
		"a2a.card/fields", "a2a.auth/missing-rest", "a2a.auth/wrong-rest", "a2a.history/order-jsonrpc", "a2a.history/order-rest", "a2a.jsonrpc/invalid-request-jsonrpc",
		"a2a.validation/media-type-jsonrpc", "a2a.validation/media-type-rest", "a2a.validation/unknown-role-jsonrpc", "a2a.validation/unknown-role-rest",
	}, got.warned())
	for id, reason := range got.having("skip") {
		if !strings.Contains(reason, justStoppedCancel) {
			assert.Regexp(t, `^a2a\.(capability|promise|durable|subscribe/answered)|ByGet|signatures`, id)
		}
	}
	assert.Contains(t, got.having("pass"), "a2a.push.delivery/each-config-rest")
	assert.Zero(t, agent.strays.Load(), "the agent was made to call another host")

	left, err := agent.handler.ListTasks(signedIn(t.Context(), "alice"), &a2a.ListTasksRequest{PageSize: 100})
	require.NoError(t, err)
	require.NotEmpty(t, left.Tasks)
	for _, task := range left.Tasks {
		assert.True(t, task.Status.State.Terminal(), "a task was left in %s", task.Status.State)
	}
}

func TestA2AExploreOnTheOfficialSDK(t *testing.T) {
	w, agent := newWorkspace(t), startSDKAgent(t, true)
	w.write("conform.yaml", sdkConfig)
	quiet := w.check(0, "explore", "--duration", "4s", "--skip", "explore.model/tasks", "--skip", "explore.volume/*", "--target", agent.url)
	assert.Contains(t, quiet.having("pass"), "explore.model/aged")

	// Which of its races a search meets is chance, so all that is sure is that the search comes to a verdict.
	printed, _ := w.command("conform", "explore", "--duration", "5s", "--only", "explore.model/tasks", "--target", agent.url).CombinedOutput()
	t.Log(string(printed))
	var got checked
	require.NoError(t, json.Unmarshal([]byte(w.read("conform-report/results.json")), &got))
	assert.Empty(t, got.having("error"))
	assert.Empty(t, got.having("skip"))
	assert.Zero(t, agent.strays.Load())
}

func TestA2AOnTheLeastSDKAgentWithNoConfig(t *testing.T) {
	w := newWorkspace(t)
	got := w.check(1, "run", "--suite", "a2a", "--skip", "a2a.version/patch-*", "--skip", "a2a.validation/unknown-role-*", "--target", startSDKAgent(t, false).url)
	assert.ElementsMatch(t, []string{"a2a.validation/part-empty-jsonrpc", "a2a.validation/part-null-jsonrpc", "a2a.validation/part-null-rest"},
		slices.Collect(maps.Keys(got.having("fail"))))
	assert.Contains(t, got.having("fail")["a2a.validation/part-null-jsonrpc"], "dropped the connection")
	assert.Empty(t, got.having("error"))
	for _, id := range []string{"a2a.send/quick", "a2a.capability/subscribe", "a2a.capability/push-create", "a2a.validation/media-type"} {
		assert.Contains(t, got.having("pass"), id+"-jsonrpc")
		assert.Contains(t, got.having("pass"), id+"-rest")
	}
	assert.NotContains(t, got.warned(), "a2a.validation/media-type-rest")
}

func TestA2ALoadOnTheOfficialSDK(t *testing.T) {
	url := startSDKAgent(t, true).url
	for _, scenario := range []string{"send-and-stream", "resubscribe", "many-subscribers"} {
		t.Run(scenario, func(t *testing.T) {
			w := newWorkspace(t)
			w.write("conform.yaml", sdkConfig)
			assert.Equal(t, 20, w.check(0, "load", scenario, "--target", url, "--rate", "20", "--duration", "1s").Load.Right)
		})
	}
}

func TestA2AGuide(t *testing.T) {
	w := newWorkspace(t)
	w.follow("docs/reference/a2a.md")
	assert.Contains(t, w.read("conform-report/results.json"), "resubscribe")
}
