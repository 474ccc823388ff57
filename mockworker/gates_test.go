package mockworker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/mockworker"
)

func TestApprovalBindingAndStaleness(t *testing.T) {
	c := start(t, mockworker.Options{})
	task, session := c.run("approval", "suspended")
	decide, row := "POST /v1/approvals/"+session+"/decide", c.rows("/v1/approvals", "pending")[0]
	bound := object{"decision": "approve", "boundCallId": row["boundCallId"], "boundInputHash": "other"}
	assert.Equal(t, "boundInputHash", c.want(409, decide, bound)["field"])
	c.want(409, "POST /v1/assistant/tasks/"+task+"/resume", nil)
	bound["boundInputHash"] = row["boundInputHash"]
	c.as("user:b").want(404, decide, bound)
	c.want(200, decide, bound)
	c.await(task, "completed")
	assert.Equal(t, "resolved", c.want(410, decide, bound)["terminal"])
	assert.Empty(t, c.rows("/v1/approvals", "pending"))
}

func TestApprovalExpires(t *testing.T) {
	c := start(t, mockworker.Options{})
	_, session := c.run("approval", "suspended")
	c.want(200, "POST /control/expire-approval", object{"sessionId": session})
	stale := c.want(410, "POST /v1/approvals/"+session+"/decide", object{"decision": "deny"})
	assert.Equal(t, "expired_abort", stale["terminal"])
}

func TestInboxIsSortedAndEveryGateCanBeDenied(t *testing.T) {
	c := start(t, mockworker.Options{})
	for _, trigger := range []string{"plan_review", "approval", "irreversible", "question", "resource_limit"} {
		c.run(trigger, "suspended")
	}
	assert.Len(t, c.as("ops:x").rows("/v1/approvals", "pending"), 5)
	var severities []any
	for _, row := range c.rows("/v1/assistant/inbox", "inbox") {
		severities = append(severities, row["severity"])
		c.want(200, "POST /v1/approvals/"+row["sessionId"].(string)+"/decide", object{"decision": "deny"})
	}
	assert.Equal(t, []any{5.0, 2.0, 1.0, nil, nil}, severities)
	assert.Empty(t, c.rows("/v1/assistant/inbox", "inbox"))
}

func TestPlanReviewAndPreempt(t *testing.T) {
	c := start(t, mockworker.Options{})
	task, _ := c.run("plan_review", "suspended")
	c.want(400, "POST /v1/assistant/tasks/"+task+"/plan_review", object{"decision": "edit"})
	c.want(200, "POST /v1/assistant/tasks/"+task+"/plan_review", object{"decision": "edit", "editedPlan": "less"})
	c.await(task, "completed")

	task, _ = c.run("long", "running")
	c.want(202, "POST /v1/assistant/tasks/"+task+"/preempt", nil)
	c.want(409, "POST /v1/assistant/tasks/"+task+"/preempt", nil)
	c.want(200, "POST /v1/assistant/tasks/"+task+"/resume", nil)
	c.await(task, "running")
}

func TestExemptionSkipsTheGateUntilRevoked(t *testing.T) {
	c := start(t, mockworker.Options{})
	_, session := c.run("quick", "completed")
	again := object{"objective": "mock:approval", "sessionId": session}
	c.want(200, "POST /control/grant-exemption", object{"sessionId": session, "toolName": "shell"})
	assert.Equal(t, "completed", c.want(200, "POST /v1/tasks", again)["status"])
	c.want(200, "DELETE /v1/approvals/"+session+"/exemptions/shell", nil)
	c.want(404, "DELETE /v1/approvals/"+session+"/exemptions/shell", nil)
	assert.Equal(t, "suspended", c.want(200, "POST /v1/tasks", again)["status"])
}

func TestLiveQuestionIsAnsweredOnce(t *testing.T) {
	c := start(t, mockworker.Options{})
	s := c.stream("POST /v1/tasks/stream", object{"objective": "mock:live_question"})
	respond := "POST /v1/questions/" + s.until("tool_start").data["args"].(object)["questionId"].(string) + "/respond"
	answer := object{"answers": []object{{"header": "Colour", "selected": []string{"Red"}}}}
	c.want(400, respond, object{"answers": "Red"})
	c.as("user:b").want(404, respond, answer)
	c.want(200, respond, answer)
	s.until("done")
	c.want(404, respond, answer)
}
