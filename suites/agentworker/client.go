package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/wire/exchange"
)

// BindClient adds what the contract's prose asks of a client to what its structure shows.
func BindClient(b *clientrules.Binding) {
	b.NoPrincipal, b.Refuses, b.Controls = []string{"policyGet"}, refusedByProse, "/control/"
	submit := []int{403, 404, 501} // for another's session, and for resumeAt
	b.Unlisted = map[string][]int{"tasksSubmit": submit, "tasksStream": submit, "runsCreate": submit, "memoryEdit": {400}, "approvalsDecide": {403, 422}}
	b.AtMostOnce = []string{"runsSteer", "runsSteerSubagent", "elicitationRespond", "questionRespond"}
	b.Afresh, b.LogParameter = []string{"fleetStream", "workflowsStream"}, "taskId"
	b.Ends, b.Pauses = eventOf("done", "failed", "error"), eventOf("suspended")
	b.Eviction = &clientrules.Eviction{Status: http.StatusRequestedRangeNotSatisfiable, Member: "retainedFrom", Recovery: "traceTurns"}
	b.Approvals = &clientrules.Approvals{
		Decide: "approvalsDecide", Subject: "sessionId", List: "approvalsList", Rows: "pending",
		Refetch: []string{"approvalsList", "inboxList"}, Verdict: "decision", Deny: "deny",
		Members: []string{"checkpointToken", "boundCallId", "boundInputHash"}, Hash: "boundInputHash", Code: "errorCode",
		Mismatch: clientrules.Refusal{Status: http.StatusConflict, Body: map[string]any{
			"error": "the pending action has changed", "errorCode": "approval_binding_mismatch", "field": "boundInputHash",
		}},
		Stale: clientrules.Refusal{Status: http.StatusGone, Body: map[string]any{
			"error": "someone else has decided", "errorCode": "approval_stale", "terminal": "resolved",
		}},
	}
	b.OpenReply, b.OpenEvent = addUnknownRow, renameGate
	b.OpenFrames = map[string]exchange.Frame{
		"fleetStream":     {Name: clientrules.Unknown, Data: map[string]any{"type": clientrules.Unknown}},
		"workflowsStream": {Name: clientrules.Unknown, Data: map[string]any{"type": clientrules.Unknown}},
		"tasksStream":     {Name: "status", Data: map[string]any{"type": "status", "phase": clientrules.Unknown}},
	}
}

func eventOf(types ...any) func(exchange.Frame) bool {
	return func(frame exchange.Frame) bool {
		return jsonvalue.Node{Value: frame.Data}.Get("type").Is(types...) || jsonvalue.Node{Value: frame.Name}.Is(types...)
	}
}

func refusedByProse(c *clientrules.Call) string {
	on := func(name string) bool { return !c.Body.Get(name).Is(nil, false) }
	switch name := c.Operation.Name; {
	case name == "assistantPlanReview":
		if edit := c.Body.Get("decision").Is("edit"); edit && c.Body.Get("editedPlan").Is(nil, "") || !edit && on("editedPlan") {
			return "editedPlan goes with the decision edit, and with no other"
		}
	case name != "tasksSubmit" && name != "runsCreate" && name != "tasksStream", !on("verify") && !on("cascade"):
	case name == "tasksStream":
		return "the live stream takes neither verify nor cascade"
	case on("verify") && on("cascade") || on("suggestNextPrompts"):
		return "verify, cascade and suggestNextPrompts exclude each other"
	}
	return ""
}

// addUnknownRow puts its row last, and only beside real ones, so that a client which takes the first is not misled.
func addUnknownRow(operation string, body jsonvalue.Node) bool {
	member := map[string]string{"approvalsList": "pending", "inboxList": "inbox", "traceTurns": "turns"}[operation]
	rows := body.Get(member).Items()
	if len(rows) == 0 {
		return false
	}
	row := map[string]any{"type": clientrules.Unknown}
	if operation == "traceTurns" {
		body, member = rows[0], "blocks"
	} else if row, _ = jsonvalue.Clone(rows[0].Value).(map[string]any); row != nil {
		for _, name := range []string{"sessionId", "taskId", "token", "checkpointToken", "toolCallId", "boundCallId"} {
			if row[name] != nil {
				row[name] = clientrules.Unknown
			}
		}
		row["gateKind"] = clientrules.Unknown
		delete(row, "severity") // only the human gates have one
	}
	list, isList := body.Get(member).Value.([]any)
	if isList {
		body.Value.(map[string]any)[member] = append(list, row)
	}
	return isList
}

// renameGate leaves the approval's own row as it is, so a client that shows the gate generically can still decide it.
func renameGate(_ string, data jsonvalue.Node) bool {
	gate, isObject := data.Get("gate").Value.(map[string]any)
	if !isObject || !data.Get("type").Is("suspended") || gate["kind"] != "human" {
		return false
	}
	gate["kind"] = clientrules.Unknown
	return true
}
