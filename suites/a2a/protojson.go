package a2a

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// isFreeForm reports whether a member's own names are the user's, and not the protocol's.
func isFreeForm(name string) bool {
	return slices.Contains([]string{"metadata", "data", "params", "header", "securitySchemes", "securityRequirements", "security"}, name)
}

// isProtocolName reports whether a camelCase name is a field of the data model. Any other is an agent's own addition.
func isProtocolName(name string) bool {
	return slices.Contains(strings.Fields(`contextId taskId messageId artifactId referenceTaskIds mediaType lastChunk statusUpdate
		artifactUpdate nextPageToken pageSize totalSize supportedInterfaces protocolBinding protocolVersion documentationUrl iconUrl
		defaultInputModes defaultOutputModes inputModes outputModes pushNotifications extendedAgentCard securitySchemes
		securityRequirements`), name)
}

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words[1:] {
		if word != "" {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// notProtoJSON finds a name, an enum or a time that is not written as sections 5.5 and 5.6.1 say.
func notProtoJSON(value any) string {
	for _, item := range at[[]any](value) {
		if flaw := notProtoJSON(item); flaw != "" {
			return flaw
		}
	}
	members := at[object](value)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := members[name]
		switch text := at[string](member); {
		case strings.Contains(name, "_") && isProtocolName(camelCase(name)):
			return fmt.Sprintf("the name %s is not camelCase", name)
		case member == nil, isFreeForm(name):
		case name == "state" && !strings.HasPrefix(text, "TASK_STATE_"), name == "role" && !strings.HasPrefix(text, "ROLE_"):
			return fmt.Sprintf("the %s %s is not an enum's name", name, jsonvalue.Brief(member))
		case name == "timestamp":
			if _, err := time.Parse(time.RFC3339, text); err != nil || !strings.HasSuffix(text, "Z") {
				return fmt.Sprintf("the timestamp %s is not ISO 8601 with Z", jsonvalue.Brief(member))
			}
		default:
			if flaw := notProtoJSON(member); flaw != "" {
				return flaw
			}
		}
	}
	return ""
}

// newestFirst passes over a task with no timestamp, which is optional.
func newestFirst(timestamps []any) any {
	var times []time.Time
	for _, timestamp := range timestamps {
		if parsed, err := time.Parse(time.RFC3339, at[string](timestamp)); err == nil {
			times = append(times, parsed)
		}
	}
	return slices.IsSortedFunc(times, func(a, b time.Time) int { return b.Compare(a) })
}

// canonical drops what two encoders may write differently: a field at its default, the digits of a time, a signed URL.
func canonical(value any) any {
	switch v := value.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = canonical(item)
		}
		return items
	case object:
		members := object{}
		for name, member := range v {
			if parsed, err := time.Parse(time.RFC3339, at[string](member)); err == nil && name == "timestamp" {
				member = parsed.UTC().Truncate(time.Second).String()
			} else if name == "url" {
				member, _, _ = strings.Cut(at[string](member), "?")
			}
			member = canonical(member)
			if !slices.ContainsFunc([]any{nil, false, "", []any{}, object{}}, func(empty any) bool { return jsonvalue.Equal(empty, member) }) {
				members[name] = member
			}
		}
		return members
	}
	return value
}

// difference names the first field of the data model in which two views of a task differ.
func difference(one, other object) string {
	for _, name := range []string{"id", "contextId", "status", "artifacts", "history"} {
		if !jsonvalue.Equal(canonical(object{name: one[name]}), canonical(object{name: other[name]})) {
			return "the bindings differ in the task's " + name
		}
	}
	return ""
}
