package mockworker

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A step is one step of a run. Scripts are shared and never changed, and a logged event only
// points at its step, which keeps a finished run small.
type step struct {
	kind     string        // an event type, or one of the cues
	wait     time.Duration // before this step
	text     string        // the words of the event, or an error code
	tool     string
	call     int // numbers the tool call within the run
	args     object
	output   any
	isError  bool
	child    bool // it comes from the subagent
	gate     string
	severity int
}

const (
	eventReasoning   = "reasoning"
	eventText        = "text"
	eventToolStart   = "tool_start"
	eventToolEnd     = "tool_end"
	eventTurnEnd     = "turn_end"
	eventCompacted   = "compacted"
	eventSuggestions = "suggestions"
	eventStatus      = "status"
	eventProgress    = "task_progress"
	eventWorkspace   = "workspace_changed"
	eventSuspended   = "suspended"
	eventDone        = "done"
	eventFailed      = "failed"

	// Cues change the run without being events.
	cueSubagent = "cue:subagent"
	cueWorkflow = "cue:workflow"
	cueAsk      = "cue:ask"
	cueReview   = "cue:review"

	gateHuman        = "human"
	gateIrreversible = "irreversible_ask"
	gateResource     = "resource_limit"
	gatePlan         = "plan_review"
	gateNeedsReview  = "needs_review"

	toolQuestion   = "AskUserQuestion"
	toolElicit     = "mcp__forms__fill"
	toolWriteFile  = "write_file"
	toolBash       = "bash"
	questionHeader = "Colour"
	subagentName   = "scout"
	subagentCall   = 1
	answerText     = "All done: café ☕"
	triggerPrefix  = "mock:"
	// mayBeIgnored lets a seed ignore the trigger beside it, as a model may its instructions.
	mayBeIgnored = "mock:maybe"
)

func (b *step) liveOnly() bool {
	return b.kind == eventStatus || b.kind == eventProgress || b.kind == eventWorkspace
}

// scripts maps each trigger to its steps. A run whose script runs out idles.
func scripts() map[string][]step {
	opening := []step{{kind: eventReasoning, text: "Working out what is being asked."}}
	closing := []step{{kind: eventText, text: answerText}, {kind: eventTurnEnd}, {kind: eventDone}}
	idle := []step{{kind: eventText, text: "This will take a while."}, {kind: eventTurnEnd}}
	turn := []step{{kind: eventTurnEnd}}
	play := func(middle ...[]step) []step { return slices.Concat(opening, slices.Concat(middle...), closing) }
	questions := object{"questions": []object{{
		"header": questionHeader, "question": "Which colour should it be?", "multiSelect": false,
		"options": []object{{"label": "Red"}, {"label": "Blue"}},
	}}}
	form := object{"message": "Who is this for?", "requestedSchema": object{
		"type": "object", "properties": object{"name": object{"type": "string"}},
	}}
	failedWrite := toolCall(3, toolWriteFile, object{"path": "locked.md", "content": "no\n"}, "permission denied")
	failedWrite[1].isError = true
	failedPush := toolCall(5, toolBash, object{"command": "git push origin main"}, "rejected")
	failedPush[1].isError = true
	phase := step{kind: cueWorkflow, wait: 20 * time.Millisecond}

	return map[string][]step{
		"quick":          play(),
		"quick_tool":     play(toolCall(1, toolWriteFile, object{"path": "scratch.md", "content": "ok\n"}, "written"), turn),
		"chatty":         paced(play(chatter()), 1500*time.Microsecond),
		"long":           slices.Concat(opening, idle),
		"approval":       play(turn, gatedCall(1, gateHuman, 2, "shell", object{"command": "echo hello"})),
		"irreversible":   play(turn, gatedCall(1, gateIrreversible, 5, "publish", object{"channel": "stable"})),
		"question":       play(turn, gatedCall(1, gateHuman, 1, toolQuestion, questions)),
		"plan_review":    play(turn, []step{{kind: eventSuspended, gate: gatePlan, text: "The plan needs a review."}}),
		"resource_limit": play(turn, turn, []step{{kind: eventSuspended, gate: gateResource, text: "The slice is used up."}}),
		"needs_review": slices.Concat(opening, turn, []step{
			{kind: cueReview, gate: gateNeedsReview, text: "The dry run needs a review."},
		}),
		"subagent": slices.Concat(opening, []step{
			{kind: cueSubagent},
			{kind: eventToolStart, call: subagentCall, tool: "Task", args: object{"agentName": subagentName}},
			{kind: eventText, text: "Watching the logs.", child: true},
			{kind: eventProgress, child: true},
		}, idle),
		"artifact": play(
			toolCall(1, toolWriteFile, object{"path": "notes/report.md", "content": "# Report\nFine.\n"}, "written"),
			toolCall(2, toolBash, object{"command": "git push origin report"}, nil),
			failedWrite,
			toolCall(4, toolWriteFile, object{"path": "notes/report.md", "content": "# Report\nGood.\n"}, "written"),
			failedPush,
		),
		"over_budget":   slices.Concat(opening, turn, []step{{kind: eventDone, text: "budget.exceeded"}}),
		"failure":       slices.Concat(opening, []step{{kind: eventFailed, text: "model.unavailable"}}),
		"workflow":      play([]step{{kind: cueWorkflow}, phase, phase}),
		"live_question": play(askingCall(toolQuestion, questions)),
		"elicitation":   play(askingCall(toolElicit, form)),
	}
}

func toolCall(n int, tool string, args object, output any) []step {
	return []step{
		{kind: eventToolStart, call: n, tool: tool, args: args},
		{kind: eventToolEnd, call: n, tool: tool, output: output},
	}
}

func gatedCall(n int, gate string, severity int, tool string, args object) []step {
	return slices.Insert(toolCall(n, tool, args, "ok"), 1, step{
		kind: eventSuspended, gate: gate, severity: severity, call: n, tool: tool, args: args,
		text: tool + " needs a person.",
	})
}

func askingCall(tool string, args object) []step {
	return slices.Insert(toolCall(1, tool, args, "answered"), 1, step{kind: cueAsk, call: 1, tool: tool})
}

// chatter is several turns that between them use every form of event.
func chatter() []step {
	outputs := []any{"line one\nline two", []object{{"type": "text", "text": "数据"}}, nil, "data: not a frame\n\nid: 0"}
	var steps []step
	for i, output := range outputs {
		steps = append(steps, step{kind: eventText, text: fmt.Sprintf("Reading part %d…", i+1)})
		steps = append(steps, toolCall(i+1, "read_file", object{"path": fmt.Sprintf("part%d.txt", i+1)}, output)...)
		steps = append(steps, step{kind: eventTurnEnd}, step{kind: eventReasoning, text: fmt.Sprintf("Part %d is clear.", i+1)})
	}
	return slices.Insert(steps, 10,
		step{kind: eventStatus, text: "retrying"},
		step{kind: eventWorkspace, text: "/workspace/parts"},
		step{kind: eventProgress, child: true},
		step{kind: eventCompacted},
	)
}

func paced(steps []step, gap time.Duration) []step {
	for i := range steps[1:] {
		steps[i+1].wait = gap
	}
	return steps
}

// scriptFor picks the script of the first trigger in an objective.
func (w *Worker) scriptFor(objective string) []step {
	name := w.triggerIn(objective)
	if w.varies(variantIgnoresRecipes) && strings.Contains(objective, mayBeIgnored) && w.roll(6) == 0 {
		name = "quick"
	}
	if name == "quick" && w.varies(variantQuickUsesTool) {
		name = "quick_tool"
	}
	return w.scripts[name]
}

func (w *Worker) triggerIn(objective string) string {
	for word := range strings.FieldsSeq(objective) {
		name, marked := strings.CutPrefix(strings.Trim(word, ".,;!?()\"'`"), triggerPrefix)
		if marked && w.scripts[name] != nil {
			return name
		}
	}
	return "quick"
}
