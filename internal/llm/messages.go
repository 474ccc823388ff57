package llm

import (
	"encoding/json"
	"net/http"
)

// messages is Anthropic's Messages.
type messages struct {
	blocks int // how many have been started
}

func (*messages) read(body node, into *Request) {
	add := func(m Message) { into.Messages = append(into.Messages, m) }
	if system := textOf(body.Get("system")); system != "" {
		add(Message{Role: System, Text: system})
	}
	for _, m := range body.Get("messages").Items() {
		message, hasResults := Message{Role: roleOf(m), Text: textOf(m.Get("content"))}, false
		for _, block := range m.Get("content").Items() {
			switch block.Get("type").Text() {
			case "tool_use":
				message.Calls = append(message.Calls, ToolCall{block.Get("id").Text(), block.Get("name").Text(), string(encode(block.Get("input").Value))})
			case "tool_result":
				hasResults = true
				add(Message{Role: Tool, ReplyTo: block.Get("tool_use_id").Text(), Text: textOf(block.Get("content"))})
			}
		}
		if !hasResults || message.Text != "" {
			add(message)
		}
	}
}

// statusOverloaded is Anthropic's own.
const statusOverloaded = 529

func (*messages) failure(status int, message string) object {
	kind, known := map[int]string{
		http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error", statusOverloaded: "overloaded_error",
	}[status]
	switch {
	case known:
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	default:
		kind = "invalid_request_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": message}}
}

func (*messages) message(r *reply, content []any, stopReason any) object {
	input, output := r.usage()
	return object{
		"id": "msg_" + r.id, "type": "message", "role": Assistant, "model": r.call.Model, "content": content,
		"stop_reason": stopReason, "stop_sequence": nil,
		"usage": object{"input_tokens": input, "output_tokens": output, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0},
	}
}

func (*messages) stopReason(r *reply) string {
	if r.tool != nil {
		return "tool_use"
	}
	return "end_turn"
}

func toolUse(r *reply, args string) object {
	return object{"type": "tool_use", "id": r.tool.ID, "name": r.tool.Name, "input": json.RawMessage(args)}
}

func (m *messages) whole(r *reply) object {
	content := []any{}
	if r.text.Len() > 0 {
		content = append(content, object{"type": "text", "text": r.text.String()})
	}
	if r.tool != nil {
		content = append(content, toolUse(r, r.tool.Args))
	}
	return m.message(r, content, m.stopReason(r))
}

func (*messages) send(r *reply, kind string, event object) {
	event["type"] = kind
	r.event(kind, encode(event))
}

func (m *messages) begin(r *reply) {
	m.send(r, "message_start", object{"message": m.message(r, []any{}, nil)})
	m.send(r, "ping", object{})
}

func (m *messages) stopBlock(r *reply) {
	if m.blocks > 0 {
		m.send(r, "content_block_stop", object{"index": m.blocks - 1})
	}
}

func (m *messages) startBlock(r *reply, block object) {
	m.stopBlock(r)
	m.send(r, "content_block_start", object{"index": m.blocks, "content_block": block})
	m.blocks++
}

func (m *messages) say(r *reply, word string) {
	if m.blocks == 0 {
		m.startBlock(r, object{"type": "text", "text": ""})
	}
	m.send(r, "content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": word}})
}

func (m *messages) callTool(r *reply) { m.startBlock(r, toolUse(r, "{}")) }

func (m *messages) argue(r *reply, fragment string) {
	m.send(r, "content_block_delta", object{"index": m.blocks - 1, "delta": object{"type": "input_json_delta", "partial_json": fragment}})
}

func (m *messages) finish(r *reply) {
	m.stopBlock(r)
	_, output := r.usage()
	m.send(r, "message_delta", object{"delta": object{"stop_reason": m.stopReason(r), "stop_sequence": nil}, "usage": object{"output_tokens": output}})
	m.send(r, "message_stop", object{})
}

func (m *messages) fail(r *reply, status int, message string) {
	m.send(r, "error", m.failure(status, message))
}
