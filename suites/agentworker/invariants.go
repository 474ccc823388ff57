package agentworker

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These hold of every reply or frame, whichever check met it. Their messages name members and never quote them,
// since an operator's reply holds other tenants' rows.

// observed is a reply's body or a frame's data, with what was asked.
type observed struct {
	node
	op     string
	status int
	url    *url.URL
}

// violation keeps the first reason whose condition is false, so that an invariant reads as a list.
type violation struct{ err error }

func (v *violation) unless(holds bool, reason string) {
	if !holds && v.err == nil {
		v.err = errors.New(reason)
	}
}

var (
	terminalStatuses = []any{"completed", "failed", "needs_review"}
	runStatuses      = []string{"running", "suspended", "completed", "failed", "needs_review"}
)

func isTokenName(name string) bool {
	return strings.EqualFold(name[max(0, len(name)-len("token")):], "token") || strings.EqualFold(name, "capability")
}

// epochMS tells milliseconds from seconds and microseconds.
func epochMS(row node, name string) bool {
	return row.Get(name).IsNil() || row.Get(name).Float() > 1e11 && row.Get(name).Float() < 1e14
}

func lifecycleIdentity(v *violation, r observed) {
	if r.Get("type").Is("turn_end", "compacted", "suspended", "done", "failed") {
		v.unless(r.Get("eventId").IsNil() && r.Get("parentToolCallId").IsNil(), "a "+r.Get("type").Text()+" event has an identity, which only content events have")
	}
}

func streamVocabulary(v *violation, r observed) {
	if r.op == "tasksStream" {
		v.unless(!r.Get("type").Is("text", "reasoning"), "the live stream sends aggregated text or reasoning")
	} else {
		v.unless(!r.Get("type").Is("text_delta", "reasoning_delta"), "the durable stream sends a delta")
	}
}

func eventFields(v *violation, r observed) {
	switch r.Get("type").Text() {
	case "tool_end":
		_, isText := r.Get("output").Value.(string)
		v.unless(!r.Get("truncated").Is(true) || isText, "a truncated tool_end has an output that is not one string")
	case "suspended":
		for _, name := range []string{"args", "input", "question", "questions"} {
			v.unless(r.Get("gate").Get(name).IsNil(), "the gate of a suspended event holds the tool's arguments or the question")
		}
	case "status":
		for _, name := range []string{"status", "httpStatus", "statusCode", "stop_reason", "stopReason"} {
			v.unless(r.Get(name).IsNil(), "a status event holds the provider's "+name)
		}
	case "done":
		v.unless(!r.Get("result", "status").Is("running"), "a done event has a result that is still running")
	}
}

func evictionBody(v *violation, r observed) {
	v.unless(r.status != 416 || !r.Has("code"), "the 416 has a code, where the contract says that there is none")
}

func runRecord(v *violation, r observed) {
	v.unless(!r.Has("stats"), "a run's record has stats at its top level, not only in its result")
	v.unless(!r.Get("error").IsNil() || r.Get("errorMessage").IsNil(), "a run's record calls its error text errorMessage, not error")
	if !r.Get("result").IsNil() && r.Get("status").Is(terminalStatuses...) {
		v.unless(r.Get("result", "errorCode").IsNil() || r.Get("errorCode").Is(r.Get("result", "errorCode").Text()), "the result's errorCode is not the record's")
		v.unless(r.Get("result", "taskId").Is(r.Get("taskId").Text()) && r.Get("result", "sessionId").Is(r.Get("sessionId").Text()), "the result names another run than its record")
	}
}

func cancellingOnlyInAck(v *violation, r observed) {
	switch r.op {
	case "runsCancel":
		v.unless(r.Get("status").Is("cancelling") || r.Get("status").Is(terminalStatuses...), "a cancel's status is neither cancelling nor terminal")
	case "sessionsList":
		for _, row := range list(r.Get("sessions")) {
			v.unless(!row.Get("lastStatus").Is("cancelling", "cancelled"), "a session's lastStatus is "+row.Get("lastStatus").Text()+", which no run has")
		}
	case "traceSourceSummary":
		for _, row := range list(r.Get("rows")) {
			v.unless(!row.Get("status").Is("cancelling", "cancelled"), "the summary counts the status "+row.Get("status").Text()+", which no run has")
		}
	}
}

func resultCodesStayInResults(v *violation, r observed) {
	if r.status < 400 {
		return
	}
	code := r.Get("errorCode").Text()
	v.unless(code != "cancelled" && !strings.HasPrefix(code, "budget."), "an HTTP error has a result's errorCode")
}

func noSecrets(v *violation, r observed) {
	if r.op == "runsCreate" || r.op == "runsGet" || r.op == "tasksSubmit" {
		for _, name := range r.Names() {
			v.unless(!isTokenName(name), "the reply holds a capability token")
		}
	}
	for _, row := range slices.Concat(list(r.Get("pending")), list(r.Get("inbox")), list(r.Get("tasks"))) {
		v.unless(!row.Has("riskDescriptor") && !row.Get("gate").Has("riskDescriptor"), "a row holds a riskDescriptor")
		v.unless(!row.Has("capabilityToken"), "a row holds a capability token")
	}
}

func gateRows(v *violation, r observed) {
	rows := slices.Concat(list(r.Get("pending")), list(r.Get("inbox")), list(r.Get("tasks")))
	for _, gate := range rows {
		kind := gate.Get("gateKind")
		if r.op == "assistantTasks" {
			gate, kind = gate.Get("gate"), gate.Get("gate", "kind")
		}
		v.unless(!kind.Is("resource_limit", "needs_review", "plan_review", "task_done") || gate.Get("severity").IsNil(), "a "+kind.Text()+" gate has a severity")
		v.unless(epochMS(gate, "deadline"), "a deadline is not in epoch ms")
	}
	switch r.op {
	case "inboxList":
		v.unless(descending(rows.numbers("severity")), "the inbox is not sorted by severity, highest first")
	case "assistantTasks":
		waiting := rows.where("needsAttention", true)
		v.unless(len(rows[:len(waiting)].where("needsAttention", true)) == len(waiting), "a task that needs attention comes after one that does not")
		v.unless(descending(waiting.numbers("gate.severity")), "the tasks are not sorted by severity, highest first")
		unrated := waiting.where("gate.kind", "resource_limit", "plan_review")
		v.unless(descending(unrated.numbers("gate.spentMicroUsd")), "tasks with no severity are not sorted by spend")
		for severity := 1; severity <= 5; severity++ {
			v.unless(descending(waiting.where("gate.severity", severity).numbers("gate.spentMicroUsd")), "tasks of one severity are not sorted by spend")
		}
	}
}

func pendingRows(v *violation, r observed) {
	rows := list(r.Get("pending"))
	v.unless(slices.IsSorted(rows.numbers("createdAt")), "the pending approvals are not oldest first")
	for _, row := range rows {
		v.unless(epochMS(row, "createdAt"), "createdAt is not in epoch ms")
		v.unless(row.Get("toolCallId").IsNil() || row.Get("boundCallId").Is(nil, row.Get("toolCallId").Text()), "boundCallId is not the row's toolCallId")
	}
}

func pageRows(v *violation, r observed) {
	rows, id := list(r.Get("tasks")), "id"
	if r.op == "sessionsList" {
		rows, id = list(r.Get("sessions")), "sessionId"
	}
	query := r.url.Query()
	limit, err := strconv.Atoi(query.Get("limit"))
	if !query.Has("limit") {
		limit, err = 50, nil
	}
	if err == nil && limit >= 1 && limit <= 100 && len(rows) > limit {
		v.unless(false, fmt.Sprintf("a page of at most %d rows has %d", limit, len(rows)))
	}
	v.unless(distinct(rows.texts(id)), "a page holds a row twice")
	v.unless(!r.Get("nextCursor").Is(""), "nextCursor is empty, where it should be absent")
	if r.op != "traceList" {
		return
	}
	status, job := query.Get("status"), query.Get("jobId")
	for _, row := range rows {
		v.unless(!slices.Contains(runStatuses, status) || row.Get("status").Is(status), "the status filter let another run through")
		v.unless(job == "" || len(job) > 64 || row.Get("jobId").Is(nil, job), "the jobId filter let another run through")
	}
}

func traceRows(v *violation, r observed) {
	for _, row := range list(r.Get("tasks")) {
		v.unless(!row.Has("sessionId"), "a row of the task list has a sessionId")
	}
	v.unless(slices.IsSorted(list(r.Get("turns")).numbers("seq")), "the turns are not in seq order")
	for _, turn := range list(r.Get("turns")) {
		v.unless(!turn.Get("role").Is("user", "system", "tool"), "a turn has the reserved role "+turn.Get("role").Text())
	}
	for _, block := range blocksOf(r.node).where("type", "tool-result") {
		v.unless(!block.Has("output"), "a tool-result block has an output")
	}
	artifacts := list(r.Get("artifacts"))
	v.unless(distinct(artifacts.texts("id")) && distinct(artifacts.where("kind", "file").texts("ref")), "an artifact or a file is listed twice")
	for _, artifact := range artifacts {
		v.unless(!artifact.Get("kind").Is("diff"), "an artifact has the reserved kind diff")
		v.unless(artifact.Get("kind").Is("file") || artifact.Get("additions").IsNil(), "an artifact that is no file counts lines")
	}
}

func usageAmounts(v *violation, r observed) {
	if !r.Get("enabled").Is(true) {
		for _, name := range []string{"usedMicroUsd", "usedUsd", "limitMicroUsd", "limitUsd", "remainingMicroUsd"} {
			v.unless(r.Get(name).IsNil(), "usage has "+name+" with no quota window")
		}
		return
	}
	for _, amount := range []string{"used", "limit"} {
		if !r.Get(amount+"Usd").IsNil() && !r.Get(amount+"MicroUsd").IsNil() {
			v.unless(math.Abs(r.Get(amount+"Usd").Float()-r.Get(amount+"MicroUsd").Float()/1e6) <= 0.01, amount+"Usd is not "+amount+"MicroUsd in dollars")
		}
	}
	// A hook may put a principal over its limit by a flag, and leave the amounts.
	if !r.Get("usedMicroUsd").IsNil() && !r.Get("limitMicroUsd").IsNil() && !r.Get("remainingMicroUsd").IsNil() && !r.Get("overLimit").Is(true) {
		v.unless(r.Get("remainingMicroUsd").Float() == max(0, r.Get("limitMicroUsd").Float()-r.Get("usedMicroUsd").Float()), "what remains is not the limit less what is used")
	}
}

func mcpServers(v *violation, r observed) {
	v.unless(!r.Get("degraded").Is(true) || len(list(r.Get("servers"))) == 0, "the panel is degraded and lists servers")
	for _, server := range list(r.Get("servers")) {
		v.unless(!server.Get("status").Is("disabled"), "an MCP server is reported as disabled")
		v.unless(!server.Get("status").Is("connected") || server.Get("error").IsNil(), "a connected MCP server has an error")
	}
}

func modelRows(v *violation, r observed) {
	for _, model := range list(r.Get("models")).where("reasoning", false) {
		v.unless(!model.Has("supportedEffortLevels"), "a model that does not reason has supportedEffortLevels")
	}
}

func fleetRows(v *violation, r observed) {
	for _, row := range slices.Concat(nodes{r.Get("row")}, list(r.Get("tasks")), list(r.Get("workflows"))) {
		v.unless(!row.Has("scope"), "a fleet row has a scope")
		v.unless(row.Get("parentId").IsNil() || strings.Contains(row.Get("id").Text(), " "), `the id of a subagent's row is not "<runId> <taskId>"`)
	}
}

func workflowTimes(v *violation, r observed) {
	for _, row := range append(list(r.Get("workflows")), r.node) {
		v.unless(!row.Get("status").Is("running") || !row.Has("endedAt"), "a running workflow has an endedAt")
		v.unless(epochMS(row, "startedAt") && epochMS(row, "endedAt") && epochMS(row, "createdAt"), "a workflow's times are not in epoch ms")
	}
}

func sessionRows(v *violation, r observed) {
	for _, row := range list(r.Get("sessions")) {
		first, last := timeOf(row.Get("firstActivityAt")), timeOf(row.Get("lastActivityAt"))
		v.unless(last.IsZero() || first.Sub(last) < time.Second, "a session's first activity is after its last")
	}
}

func syncReplies(v *violation, r observed) {
	switch {
	case r.op == "sessionSyncManifest" && r.status == 200:
		ids := r.Get("manifest", "entryIds").Texts()
		v.unless(r.Get("manifest", "entryCount").Is(len(ids)), "entryCount is not the number of entryIds")
		v.unless(r.Get("manifest", "leafId").IsNil() || slices.Contains(ids, r.Get("manifest", "leafId").Text()), "leafId is not among the entryIds")
	case r.op == "sessionSyncImport" && r.status == 200:
		v.unless(r.Get("relation").Is("identical") != r.Has("stagingId"), "an import has a stagingId although it is identical, or none although it is not")
	case r.op == "sessionSyncPlan" && r.Get("relation").Is("fresh", "identical"):
		for _, name := range []string{"newEntryIds", "dstAheadBy", "commonAncestor", "srcExclusive", "dstExclusive"} {
			v.unless(!r.Has(name), "a relation that is "+r.Get("relation").Text()+" has "+name)
		}
	case r.status == 409 && r.Get("errorCode").Is("session_active", "import_in_flight"):
		v.unless(!r.Has("relation"), "a conflict that is not about history has a relation")
	}
}
