package mockworker_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/mockworker"
)

func TestNewRefusesBadOptions(t *testing.T) {
	for message, o := range map[string]mockworker.Options{
		`unknown fault "nope"`:   {Faults: []string{"nope"}},
		`unknown profile "tiny"`: {Profile: "tiny"},
		"time scale -1":          {TimeScale: -1},
	} {
		_, err := mockworker.New(o)
		assert.ErrorContains(t, err, message)
	}
}

func TestFaultsAreWellFormed(t *testing.T) {
	seen, kebab := map[string]bool{}, regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)+$`)
	for _, f := range mockworker.Faults() {
		assert.Regexp(t, kebab, f.Name)
		assert.False(t, seen[f.Name], f.Name)
		assert.NotEmpty(t, f.Rule, f.Name)
		assert.NotEmpty(t, f.Description, f.Name)
		seen[f.Name] = true
		_, err := mockworker.New(mockworker.Options{Profile: f.Profile, Faults: []string{f.Name}})
		assert.NoError(t, err)
	}
}

func TestConfigNamesRealControlRoutes(t *testing.T) {
	c := start(t, mockworker.Options{})
	routes := regexp.MustCompile(`/control/[a-z-]+`).FindAllString(string(mockworker.Config()), -1)
	require.Len(t, routes, 7)
	for _, route := range routes {
		if route != "/control/restart" { // which takes no body
			c.want(400, "POST "+route, object{})
		}
		c.with("Authorization", "Bearer wrong").want(401, "POST "+route, object{})
	}
}

func TestAuthentication(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.with("Authorization", "").want(503, "GET /v1/models", nil)
	c.with("Authorization", "Bearer wrong").want(401, "GET /v1/models", nil)
	c.as("").want(401, "GET /v1/memory", nil)
	c.as("").want(200, "GET /v1/capabilities", nil)
	c.want(401, "GET /metrics/summary", nil)
	c.with("Authorization", "Bearer "+mockworker.DefaultMetricsToken).want(200, "GET /metrics/summary", nil)
}

func TestMinimalProfile(t *testing.T) {
	c := start(t, mockworker.Options{Profile: "minimal"})
	assert.Equal(t, false, c.want(200, "GET /v1/capabilities", nil)["asyncRuns"])
	result := c.want(200, "POST /v1/tasks", object{"objective": "mock:approval"})
	assert.Equal(t, "completed", result["status"])
	c.want(404, fmt.Sprint("GET /v1/runs/", result["taskId"]), nil)
	for _, target := range []string{"POST /v1/runs", "POST /v1/runs/x/cancel", "GET /v1/sessions", "GET /v1/fleet/stream"} {
		c.want(501, target, nil)
	}
}

func TestSubmitLimits(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.want(200, "POST /v1/tasks", object{"objective": "", "jobId": strings.Repeat("é", 64)})
	for _, body := range []object{
		{}, {"objective": nil}, {"objective": "x", "jobId": ""}, {"objective": "x", "jobId": strings.Repeat("é", 65)},
		{"objective": "x", "verify": true, "cascade": true}, {"objective": "x", "resumeAt": "nowhere"},
	} {
		c.want(400, "POST /v1/runs", body)
	}
}

func TestKeysArePerPrincipalAndReplica(t *testing.T) {
	c := start(t, mockworker.Options{}).with("Idempotency-Key", "k")
	body := object{"objective": "mock:long", "sessionId": "s"}
	first := c.want(202, "POST /v1/runs", body)["taskId"]
	assert.Equal(t, first, c.want(202, "POST /v1/runs", body)["taskId"])
	assert.Equal(t, first, c.anotherReplica().want(409, "POST /v1/runs", body)["activeTaskId"])
	assert.NotEqual(t, first, c.as("user:b").want(202, "POST /v1/runs", object{"objective": "x"})["taskId"])
}

func TestCancelFreesTheSession(t *testing.T) {
	c := start(t, mockworker.Options{})
	task, session := c.run("long", "running")
	c.as("user:b").want(404, "POST /v1/runs/"+task+"/cancel", nil)
	c.want(409, "DELETE /v1/sessions/"+session, nil)
	c.want(202, "POST /v1/runs/"+task+"/cancel", nil)
	assert.Equal(t, "cancelled", c.await(task, "failed")["errorCode"])
	assert.Equal(t, true, c.want(200, "DELETE /v1/sessions/"+session, nil)["deleted"])
	c.want(404, "GET /v1/runs/"+task, nil)
}

func TestResumeAndEvictionUnderEverySeed(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := start(t, mockworker.Options{Seed: seed})
			task := c.want(202, "POST /v1/runs", object{"objective": "mock:chatty"})["taskId"].(string)
			events := "GET /v1/runs/" + task + "/events"
			live := c.stream(events, nil).durable()
			require.Greater(t, len(live), 20)
			for i, f := range live {
				require.Equal(t, live[i+1:], c.with("Last-Event-ID", f.id).stream(events, nil).durable())
			}
			c.want(200, "POST /control/evict-events", object{"taskId": task, "beforeSeq": live[5].id})
			from := c.with("Last-Event-ID", live[0].id).want(416, events, nil)["retainedFrom"].(float64)
			assert.Equal(t, live[5:], c.with("Last-Event-ID", fmt.Sprint(from-1)).stream(events, nil).durable())
		})
	}
}

func TestIdleStreamBeatsUntilClose(t *testing.T) {
	c := start(t, mockworker.Options{TimeScale: 0.0001})
	task, _ := c.run("long", "running")
	s := c.stream("GET /v1/runs/"+task+"/events", nil)
	s.until("hb")
	c.worker.Close()
	s.durable()
	c.want(503, "GET /v1/models", nil)
}

func TestDroppingTheLiveStreamAbortsItsRun(t *testing.T) {
	c := start(t, mockworker.Options{})
	s := c.stream("POST /v1/tasks/stream", object{"objective": "mock:long"})
	s.until("text_delta")
	require.NoError(t, s.body.Close())
	c.await(c.rows("/v1/tasks", "tasks")[0]["id"].(string), "failed")
}

func TestPagingWhileRowsArrive(t *testing.T) {
	c := start(t, mockworker.Options{})
	submit := func() any { return c.want(200, "POST /v1/tasks", object{"objective": "x", "jobId": "j"})["taskId"] }
	var made, seen []any
	for range 5 {
		made = append(made, submit())
	}
	for cursor, more := "", true; more; submit() {
		page := c.want(200, "GET /v1/tasks?jobId=j&limit=2&cursor="+url.QueryEscape(cursor), nil)
		for _, row := range page["tasks"].([]any) {
			seen = append(seen, row.(object)["id"])
		}
		cursor, more = page["nextCursor"].(string)
	}
	assert.ElementsMatch(t, made, seen)
}

func TestQuota(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.want(200, "POST /control/exhaust-quota", object{"principal": "user:a"})
	c.want(429, "POST /v1/runs", object{"objective": "x"})
	c.want(429, "GET /v1/tasks", nil)
	assert.Equal(t, true, c.want(200, "GET /v1/usage", nil)["overLimit"])
	c.as("user:b").want(202, "POST /v1/runs", object{"objective": "x"})
}

func TestFleetFollowsAWorkflow(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.as("user:b").run("long", "running")
	s := c.stream("GET /v1/fleet/stream", nil)
	assert.Equal(t, true, s.until("meta").data["scoped"])
	assert.Empty(t, s.until("snapshot").data["tasks"])
	task, _ := c.run("workflow", "completed")
	workflow := s.until("workflow_remove").data["id"].(string)
	assert.Equal(t, task, s.until("task_remove").data["id"])
	assert.Equal(t, "completed", c.want(200, "GET /v1/workflows/"+workflow, nil)["status"])
	c.as("user:b").want(404, "GET /v1/workflows/"+workflow, nil)
}
