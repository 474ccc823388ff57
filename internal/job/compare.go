package job

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// aboutTheReply finds the members that describe one reply, not the job, and so may differ each time.
var aboutTheReply = regexp.MustCompile(`(?i)^((request|trace|correlation|span)_?id|now|(server|current)_?time|(sent|served|retrieved|fetched)_?at|` +
	`age(_?(s|seconds|ms))?|ttl.*|expires_?in.*|(is_?)?replay(ed)?)$`)

// Difference names the first place at which two JSON values differ, with both values. It is "" if they do not.
func Difference(was, now any) string { return difference("", was, now) }

func difference(path string, was, now any) string {
	before, wasObject := was.(map[string]any)
	after, isObject := now.(map[string]any)
	if wasObject && isObject {
		names := slices.Sorted(maps.Keys(expression.Merge(before, after).(map[string]any)))
		if slices.ContainsFunc(names, func(name string) bool { return signedAnew(before[name], after[name]) }) {
			names = slices.DeleteFunc(names, aboutASignature.MatchString) // such as when the new link expires
		}
		for _, name := range names {
			if found := difference(path+"."+name, before[name], after[name]); found != "" && !aboutTheReply.MatchString(name) {
				return found
			}
		}
		return ""
	}
	items, wasList := was.([]any)
	others, isList := now.([]any)
	if wasList && isList && len(items) == len(others) {
		for i := range items {
			if found := difference(fmt.Sprintf("%s[%d]", path, i), items[i], others[i]); found != "" {
				return found
			}
		}
		return ""
	}
	if jsonvalue.Equal(was, now) || signedAnew(was, now) {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s was %s, and is %s", strings.TrimPrefix(path, "."), jsonvalue.Brief(was), jsonvalue.Brief(now)))
}

// Stored are the events that have an id.
func Stored(events []Event) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.ID == "" })
}

// LastID is that of the last event that has one, or "".
func LastID(events []Event) string {
	for _, e := range slices.Backward(events) {
		if e.ID != "" {
			return e.ID
		}
	}
	return ""
}

// Mismatch names the first event that a reading lost, repeated or changed, or is "". The reading began after the id
// given, and log is all the job's stored events. A partial reading may stop anywhere.
func Mismatch(reading, log []Event, after string, partial bool) string {
	position := make(map[string]int, len(log))
	for i, e := range log {
		position[e.ID] = i
	}
	next := 0
	if at, known := position[after]; known {
		next = at + 1
	}
	for _, got := range Stored(reading) {
		at, known := position[got.ID]
		switch {
		case !known:
			return fmt.Sprintf("event %s came (%s), but a replay from the start lacks it", got.ID, jsonvalue.Brief(got.Data))
		case at < next:
			return fmt.Sprintf("event %s was repeated", got.ID)
		case at > next:
			return fmt.Sprintf("event %s was lost, or came out of order: %s came in its place", log[next].ID, got.ID)
		}
		if change := Difference(got.Data, log[at].Data); change != "" || got.Name != log[at].Name {
			return strings.TrimSuffix(fmt.Sprintf("event %s is another in a replay from the start: %s", got.ID, change), ": ")
		}
		if next++; next == len(log) {
			return ""
		}
	}
	if next < len(log) && !partial {
		return fmt.Sprintf("event %s was lost: the reading got no further than %d of %d events", log[next].ID, next, len(log))
	}
	return ""
}

// distinctID is the length from which an id cannot stand in a text by chance.
const distinctID = 8

// Mentioned reports whether a JSON value holds the parent's id.
func (p *Parent) Mentioned(value any) bool { return holdsID(expression.Text(value), p.ID) }

func holdsID(text, id string) bool {
	return len(id) >= distinctID && strings.Contains(text, id) || strings.Trim(id, "0123456789") != "" && strings.Contains(text, `"`+id+`"`)
}

// Quoted reports whether a JSON value holds the marker of the job's prompt.
func (j *Job) Quoted(value any) bool { return strings.Contains(expression.Text(value), j.Marker) }

// Mentions reports whether a JSON value holds the job's id, or the marker of its prompt.
func (j *Job) Mentions(value any) bool {
	return j.Quoted(value) || holdsID(expression.Text(value), j.ID)
}

// Altered is a text with its last letter or digit replaced by another, so that it keeps its form.
func Altered(text string) string {
	at := strings.LastIndexFunc(text, func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) })
	if at < 0 {
		return text + "0"
	}
	pair := "01"
	if unicode.IsLower(rune(text[at])) {
		pair = "ab"
	} else if unicode.IsUpper(rune(text[at])) {
		pair = "AB"
	}
	return text[:at] + strings.Replace(pair, text[at:at+1], "", 1)[:1] + text[at+1:]
}
