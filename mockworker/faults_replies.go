package mockworker

import (
	"net/http"
	"regexp"
)

// A wrongReply is a fault that needs no code of its own: the worker does its work, and then answers wrongly.
type wrongReply struct {
	name, rule, does string
	// request is a pattern for the method, the path, the query and the JSON body, with a space between each two.
	request string
	status  int // of the right reply; 0 is any success
	instead int // the status of the wrong one; 0 keeps the reply
	with    object
	profile string
}

func wrongReplies() []wrongReply {
	const crash = http.StatusInternalServerError
	return []wrongReply{
		{name: "bad-input-crashes", rule: "bounds", does: "Input that should get 400 gets 500.", status: 400, instead: crash},
		{name: "unread-query-crashes", rule: "bounds", does: "A query on the inbox or the summary gets 500.", request: `/(inbox|source-summary) \S`, instead: crash},
		{name: "unknown-id-crashes", rule: "unknown-id", does: "An id that names nothing gets 500.", status: 404, instead: crash},
		{name: "delete-crashes", rule: "unknown-id", does: "Deleting a session gets 500.", request: `^DELETE /v1/sessions/[^/]* `, instead: crash},
		{name: "advertised-reads-off", rule: "capability.truthful", does: "Approvals and memory are reported as on, and get 501.", request: `^GET /v1/(approvals|memory) `, instead: 501},
		{name: "advertised-runs-off", rule: "capability.truthful", does: "Runs are reported as on, and a submit gets 501.", request: `^POST /v1/runs `, instead: 501},
		{name: "advertised-cancel-off", rule: "capability.truthful", does: "Runs are reported as on, and a cancel gets 501.", request: `/cancel `, instead: 501},
		{name: "advertised-append-off", rule: "capability.truthful", does: "memoryWrite is reported as on, and an empty append gets 501.", request: `^POST .*/memory `, status: 400, instead: 501},
		{name: "advertised-leader-off", rule: "capability.truthful", does: "The leader is reported as on, and a read gets 501.", request: `/v1/leader/`, status: 404, instead: 501},
		{name: "off-surface-is-404", rule: "capability.truthful", does: "A surface that is off gets 404.", status: 501, instead: 404, profile: profileMinimal},
		{name: "refusal-has-budget-code", rule: "budget.result-level", does: "A 400 has the errorCode of a budget stop.", status: 400, with: object{"errorCode": "budget.precall"}},
		{name: "budget-refused-on-each-route", rule: "budget.result-level", does: "A run that will pass its budget gets 429.", request: `mock:over_budget`, instead: 429},
		{name: "listed-effort-refused", rule: "submit.limits", does: "The least and the greatest efforts get 400.", request: `"reasoningEffort":"(off|minimal|xhigh|max)"`, instead: 400},
		{name: "text-caps-unchecked", rule: "submit.limits", does: "A long systemPrompt or skill is answered as a success.", request: `"systemPrompt"|"skills"`, status: 400, instead: 200},
		{name: "verify-excludes-nothing", rule: "submit.exclusive", does: "verify with what it excludes is answered as a success.", request: `"verify":true`, status: 400, instead: 200},
		{name: "gate-options-refused", rule: "submit.exclusive", does: "verify and cascade get 400, alone or false.", request: `"(verify|cascade)":`, instead: 400},
		{name: "bad-anchor-crashes", rule: "submit.resume-at", does: "A resumeAt that is no string gets 500.", request: `"resumeAt":[^"]`, status: 400, instead: crash},
		{name: "task-answers-running", rule: "run.terminal", does: "A synchronous task's result says running.", request: `^POST /v1/tasks `, with: object{"status": statusRunning}},
		{name: "record-has-error-message", rule: "run.terminal", does: "Every record has stats and an errorMessage.", request: `^GET /v1/runs/[^/]* `, with: object{"stats": object{}, "errorMessage": "none"}},
		{name: "record-names-wrong-session", rule: "run.views", does: "A run's record has another sessionId.", request: `^GET /v1/runs/[^/]* `, with: object{"sessionId": "other"}},
		{name: "record-has-null-job", rule: "run.source", does: "A run's record has a null jobId.", request: `^GET /v1/runs/[^/]* `, with: object{"jobId": nil}},
		{name: "ended-run-steered", rule: "subagent.steer", does: "Every message to a subagent gets 200.", request: `/subagents/`, status: 409, instead: 200},
		{name: "bad-decision-accepted", rule: "approval.flow", does: "A malformed decision gets 200.", request: `/decide `, status: 400, instead: 200},
		{name: "mismatch-answered-200", rule: "approval.binding-mismatch", does: "A decision with a wrong binding or token gets 200.", request: `/decide `, status: 409, instead: 200},
		{name: "old-binding-answered-200", rule: "approval.binding-mismatch", does: "A decision bound to an earlier checkpoint gets 200.", request: `/decide `, status: 410, instead: 200},
		{name: "edit-breaks-binding", rule: "approval.binding-mismatch", does: "A decision with updatedInput gets 409.", request: `"updatedInput"`, instead: 409},
		{name: "plan-review-refused", rule: "gate.plan-review", does: "Approving or editing a plan gets 409.", request: `/plan_review .*"(approve|edit)"`, instead: 409},
		{name: "narrowing-refused", rule: "policy.tighten-only", does: "Narrowing toolAllow gets 403.", request: `"toolAllow":\["grep"\]`, instead: 403},
		{name: "suspended-delete-is-400", rule: "session.delete", does: "Deleting a busy session gets 400.", request: `^DELETE /v1/sessions/`, status: 409, instead: 400},
		{name: "last-page-has-cursor", rule: "paging", does: "Each page of the task list has the same cursor.", request: `^GET /v1/tasks `, with: object{"nextCursor": "again"}},
		{name: "foreign-submit-answered-200", rule: "owner.no-oracle", does: "A submit to another's session gets 200.", request: `"sessionId"`, status: 400, instead: 200},
		{name: "every-run-has-a-diff", rule: "trace", does: "Every run has an artifact that is a diff.", request: `/artifacts `,
			with: object{"artifacts": []object{{"id": "a:1", "taskId": "a", "kind": "diff", "ref": "a", "createdAt": "2026-01-01T00:00:00Z"}}}},
		{name: "turns-count-down", rule: "trace", does: "Every trace has two turns, the later first.", request: `/turns `,
			with: object{"turns": []object{{"seq": 2, "role": "assistant", "blocks": []object{}}, {"seq": 1, "role": "assistant", "blocks": []object{}}}}},
		{name: "gates-never-listed", rule: "approval.flow", does: "The list of approvals is always empty.", request: `^GET /v1/approvals `, with: object{"pending": []object{}}},
		{name: "grant-listed-everywhere", rule: "exemptions", does: "Every session lists one grant, with its time in seconds.", request: `/exemptions `,
			with: object{"exemptions": []object{{"toolName": "shell", "grantedBy": nil, "createdAt": 1_700_000_000}}}},
		{name: "running-cancel-refused", rule: "run.cancel", does: "A cancel gets 409.", request: `/cancel `, instead: 409},
		{name: "separator-refused", rule: "text", does: "A body with U+0085 gets 400.", request: `\x{85}`, instead: 400},
		{name: "bad-sync-id-is-409", rule: "sync.invalid", does: "A session id that is no UUIDv7 gets 409.", request: `/sync/`, status: 400, instead: 409},
		{name: "long-line-is-400", rule: "sync.invalid", does: "A line past the cap gets 400.", request: `/entries `, status: 413, instead: 400},
		{name: "malformed-plan-accepted", rule: "sync.plan", does: "A malformed plan gets 200.", request: `/sync/plan `, status: 400, instead: 200},
		{name: "every-plan-is-fresh", rule: "sync.plan", does: "Each plan says fresh.", request: `/sync/plan `, with: object{"relation": relationFresh}},
		{name: "any-resolution-accepted", rule: "sync.conflict", does: "An unknown resolution gets 200.", request: `"resolution"`, status: 400, instead: 200},
	}
}

// A wrongness is a wrongReply that is switched on.
type wrongness struct {
	wrongReply
	pattern *regexp.Regexp
}

// misanswer gives the reply as the faults that are on would have it.
func (w *Worker) misanswer(c *call, r reply) reply {
	status := r.status
	if r.stream != nil || status/100 == 2 {
		status = 0
	}
	for _, wrong := range w.faults.replies {
		if wrong.status != status || !wrong.pattern.MatchString(c.req.Method+" "+c.req.URL.Path+" "+c.req.URL.RawQuery+" "+string(c.raw)) {
			continue
		}
		if wrong.instead != 0 {
			r = refuse(wrong.instead, "", http.StatusText(wrong.instead))
		}
		for name, value := range wrong.with {
			r = r.with(name, value)
		}
	}
	return r
}
