package a2a

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func isTerminal(state string) bool {
	return slices.Contains([]string{completed, failed, canceled, rejected}, state)
}

// stateOf is "" for an event that has no status.
func stateOf(event any) string {
	return cmp.Or(at[string](event, "task", "status", "state"), at[string](event, "statusUpdate", "status", "state"))
}

func lastState(events []any) string {
	for _, event := range slices.Backward(events) {
		if state := stateOf(event); state != "" {
			return state
		}
	}
	return ""
}

// atRest reports whether a stream has nothing more to say unless its caller acts.
func atRest(events []any) any {
	isMessage := len(events) > 0 && at[object](events[0], "message") != nil
	return isMessage || isAtRest(lastState(events))
}

func updateOf(event any) object {
	if update := at[object](event, "statusUpdate"); update != nil {
		return update
	}
	return at[object](event, "artifactUpdate")
}

// wrapped reads an update of version 0.3 as one of 1.0, so that its form fails only the shape check.
func wrapped(args ...any) (any, error) {
	if len(args) != 1 {
		return nil, errors.New("the function takes a result")
	}
	member := map[string]string{"status-update": "statusUpdate", "artifact-update": "artifactUpdate"}[at[string](args[0], "kind")]
	if member == "" || updateOf(args[0]) != nil {
		return args[0], nil
	}
	return object{member: args[0]}, nil
}

// outOfOrder holds a stream to section 3.1.2, with the closing snapshot that section 11.7 allows. A Task may also follow
// an interruption: the stream of an answer must begin with one, and section 3.5.2 sends each event to every stream.
func outOfOrder(events []any) string {
	if len(events) == 0 || len(events) == 1 && at[object](events[0], "message") != nil {
		return ""
	}
	task := at[object](events[0], "task")
	if at[object](events[0], "message") != nil {
		return "an event follows the Message"
	} else if task == nil {
		return "the first event is neither a Task nor a Message"
	}
	state, context := stateOf(events[0]), at[string](task, "contextId")
	var latest time.Time
	for i, event := range events[1:] {
		id, own := at[string](updateOf(event), "taskId"), at[string](updateOf(event), "contextId")
		snapshot := at[object](event, "task")
		if snapshot != nil {
			id, own = at[string](snapshot, "id"), cmp.Or(at[string](snapshot, "contextId"), context)
		}
		mayBeTask := i+2 == len(events) || state == inputRequired || state == authRequired
		switch n, next := i+2, stateOf(event); {
		case updateOf(event) == nil && (snapshot == nil || !mayBeTask):
			return fmt.Sprintf("event %d is not an update of the task", n)
		case id != at[string](task, "id"):
			return fmt.Sprintf("event %d is about another task", n)
		case context != "" && own != context:
			return fmt.Sprintf("event %d has another contextId than its task", n)
		case isTerminal(state) && next != state:
			return fmt.Sprintf("event %d changes the task after %s", n, state)
		case next == "TASK_STATE_SUBMITTED" && state == working:
			return fmt.Sprintf("event %d takes a working task back to %s", n, next)
		case snapshot == nil && next != "" && timeOf(updateOf(event)).Before(latest.Add(-clockSkew)) && !timeOf(updateOf(event)).IsZero():
			return fmt.Sprintf("event %d is older than one before it", n)
		default:
			if next != "" {
				latest = timeOf(updateOf(event))
			}
			state, context = cmp.Or(next, state), own
		}
	}
	return ""
}

// clockSkew is how far apart the clocks of an agent's replicas may be.
const clockSkew = time.Second

// timeOf is that of the status of a task or an update. It is zero where there is none.
func timeOf(holder any) time.Time {
	parsed, _ := time.Parse(time.RFC3339, at[string](holder, "status", "timestamp"))
	return parsed
}

// disagreement compares the updates of streams that began at different times, so from their ends.
func disagreement(readings []any) string {
	updates := make([][]any, len(readings))
	var longest []any
	for i, events := range readings {
		updates[i] = slices.DeleteFunc(slices.Clone(at[[]any](events)), func(event any) bool { return updateOf(event) == nil })
		if len(updates[i]) > len(longest) {
			longest = updates[i]
		}
	}
	for i, own := range updates {
		for n, event := range own {
			if !jsonvalue.Equal(canonical(event), canonical(longest[len(longest)-len(own)+n])) {
				return fmt.Sprintf("update %d of stream %d is not what another stream has in its place", n+1, i+1)
			}
		}
	}
	return ""
}

// lost adds a stream up, and compares that with the task as it is stored.
func lost(events []any, task object) string {
	if sent, stored := lastState(events), at[string](task, "status", "state"); sent != stored {
		return fmt.Sprintf("sent %s, stored %s", sent, stored)
	}
	sent, stored := addUp(events), artifactsOf(task)
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		if !jsonvalue.Equal(content(sent[id]), content(stored[id])) {
			return fmt.Sprintf("other content or order: %d parts sent, %d stored, of artifact %s", len(sent[id]), len(stored[id]), id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(sent)) {
		if stored[id] == nil {
			return fmt.Sprintf("artifact %s was sent, and is not stored", id)
		}
	}
	return ""
}

// addUp gives the parts of each artifact, as a reader of the events would have them.
func addUp(events []any) map[string][]any {
	sent := map[string][]any{}
	for _, event := range events {
		maps.Copy(sent, artifactsOf(at[object](event, "task")))
		if update := at[object](event, "artifactUpdate"); update != nil {
			id := at[string](update, "artifact", "artifactId")
			if !at[bool](update, "append") {
				sent[id] = nil
			}
			sent[id] = append(sent[id], at[[]any](update, "artifact", "parts")...)
		}
	}
	return sent
}

// gapAfterSnapshot holds the start of a stream to the task as it ended. Text to which a chunk was just appended, after a snapshot
// that begins the stored text, must begin it too. Any other may have been replaced since.
func gapAfterSnapshot(events []any, task object) string {
	text := func(parts []any) string { return textOf(node{Value: object{"parts": parts}}) }
	snapshot, stored := addUp(events[:min(len(events), 1)]), artifactsOf(task)
	for id, parts := range addUp(events) {
		replaced := slices.ContainsFunc(events, func(event any) bool {
			return at[string](event, "artifactUpdate", "artifact", "artifactId") == id && !at[bool](event, "artifactUpdate", "append")
		})
		if whole := text(stored[id]); !replaced && text(snapshot[id]) != "" && strings.HasPrefix(whole, text(snapshot[id])) && !strings.HasPrefix(whole, text(parts)) {
			return fmt.Sprintf("a chunk of artifact %s was lost or repeated after the Task", id)
		}
	}
	return ""
}

func artifactsOf(task object) map[string][]any {
	parts := map[string][]any{}
	for _, artifact := range at[[]any](task, "artifacts") {
		parts[at[string](artifact, "artifactId")] = slices.Clone(at[[]any](artifact, "parts"))
	}
	return parts
}

// content is what parts hold. An agent may join chunks of text or of bytes as it stores them, and may sign a URL anew
// each time, so of a file only its place counts.
func content(parts []any) []any {
	var held []any
	text := ""
	for _, part := range parts {
		switch members := at[object](part); {
		case members["text"] != nil:
			text += at[string](part, "text")
		case members["data"] != nil:
			held, text = append(held, text, members["data"]), ""
		case text != "" || len(held) == 0 || held[len(held)-1] != nil:
			held, text = append(held, text, nil), ""
		}
	}
	return append(held, text)
}
