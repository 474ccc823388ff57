package llm

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/jsonvalue"
)

type (
	node   = jsonvalue.Node
	object = map[string]any
)

// The roles of a message, in any dialect.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Request is what the model was asked, in any dialect.
type Request struct {
	Model    string
	Stream   bool
	HasTools bool
	Messages []Message
	// Stored says that part of the history is given only by an id, as something that the provider keeps.
	Stored bool
	Header http.Header
	Raw    string // the query and the body

	earlierCalls int // of tools, in the stored part
}

// Message is one of a request's history.
type Message struct {
	Role, Text string
	Calls      []ToolCall
	ReplyTo    string // the id of the call that a Tool message answers
}

// ToolCall is the model's call of a tool.
type ToolCall struct{ ID, Name, Args string }

// textOf reads content that is a string or a list of parts.
func textOf(content node) string {
	if text, isText := content.Value.(string); isText {
		return text
	}
	return strings.Join(content.Texts("text"), "")
}

func roleOf(message node) string {
	return strings.Replace(message.Get("role").Text(), "developer", System, 1)
}

var markerPattern = regexp.MustCompile(`\[conform ([\w-]{1,64})(?: ([\w-]{1,64}))?\]`)

// cue is the place of a request in a script.
type cue struct {
	recipe, marker string
	turn           int    // how many tools have been called since the prompt
	said           string // by the model since then
	aside          bool   // it asks for a title or a summary, or has no marker
	kind           string // the same for the requests that one piece of an agent's code makes
}

// cue finds the latest marker. One in a user's message counts before any other.
func (r *Request) cue() cue {
	at := r.lastMarked(func(m Message) bool { return m.Role == User })
	if at < 0 {
		at = r.lastMarked(func(m Message) bool { return m.Role == System })
	}
	if at < 0 {
		return cue{aside: true}
	}
	markers := markerPattern.FindAllStringSubmatch(r.Messages[at].Text, -1)
	found := cue{recipe: markers[len(markers)-1][1], marker: markers[len(markers)-1][2], aside: r.asksAside(at)}
	calls, results := 0, 0
	for _, m := range r.Messages[at+1:] {
		switch {
		case len(m.Calls) > 0:
			calls, found.said = calls+len(m.Calls), ""
		case m.Role == Tool:
			results, found.said = results+1, ""
		case m.Role == Assistant:
			found.said += m.Text
		}
	}
	found.turn = max(calls, results, r.earlierCalls)
	found.kind = r.kind(r.Messages[at])
	return found
}

var (
	digits = regexp.MustCompile(`\d+`)
	// label is what an agent puts before a prompt that it quotes.
	label = regexp.MustCompile(`^[^[]*?[:\n]`)
)

// kind leaves out numbers, which may be a time or a count.
func (r *Request) kind(prompt Message) string {
	instructions := ""
	if r.Messages[0].Role == System {
		instructions = r.Messages[0].Text
	}
	kind := fmt.Sprintf("%t %t %.40s %.20s", r.Stream, r.HasTools, digits.ReplaceAllString(instructions, ""), label.FindString(prompt.Text))
	return r.Model + " " + digits.ReplaceAllString(kind, "")
}

func (r *Request) lastMarked(counts func(Message) bool) int {
	for i, m := range slices.Backward(r.Messages) {
		if counts(m) && markerPattern.MatchString(m.Text) {
			return i
		}
	}
	return -1
}

// asideRequest is a first sentence that asks for a title or a summary.
var asideRequest = regexp.MustCompile(`(?i)^\W*(title\b|(please )?(summari[sz]e|condense)\b|[^.\n]{0,60}(\btitle generator|\b(generate|write|give|create|suggest|make|produce)\b[^.\n]{0,30}\b(title|summary)\b))`)

// asksAside reports whether the request only quotes the prompt, to have it named or summed up.
func (r *Request) asksAside(prompt int) bool {
	asks := func(m Message) bool { return (m.Role == User || m.Role == System) && asideRequest.MatchString(m.Text) }
	return !r.HasTools && (asks(r.Messages[0]) || slices.ContainsFunc(r.Messages[max(prompt-1, 0):], asks))
}

// Malformed says why a provider would refuse the history, or "" if none would.
func (r *Request) Malformed() string {
	var open []ToolCall
	for i, m := range r.Messages {
		answered := slices.IndexFunc(open, func(call ToolCall) bool { return call.ID == m.ReplyTo })
		switch {
		case m.Role == Tool && answered >= 0:
			open = slices.Delete(open, answered, answered+1)
		case m.Role == Tool && !r.Stored:
			return fmt.Sprintf("message %d is a reply to the tool call %q, which is not waiting for one", i+1, m.ReplyTo)
		case m.Role == User && len(open) > 0:
			return unanswered(open[0])
		}
		open = append(open, m.Calls...)
	}
	if len(open) > 0 {
		return unanswered(open[0])
	}
	return ""
}

func unanswered(call ToolCall) string {
	return fmt.Sprintf("the call %q of the tool %q has no reply", call.ID, call.Name)
}
