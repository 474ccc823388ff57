package llm

import (
	"fmt"
	"net/http"
	"time"
)

// chat is OpenAI's Chat Completions.
type chat struct {
	wantsUsage bool
	head       []byte // the members that every chunk has, with the object left open
}

func (c *chat) read(body node, into *Request) {
	c.wantsUsage = body.Get("stream_options", "include_usage").Is(true)
	for _, m := range body.Get("messages").Items() {
		message := Message{Role: roleOf(m), Text: textOf(m.Get("content")), ReplyTo: m.Get("tool_call_id").Text()}
		for _, call := range m.Get("tool_calls").Items() {
			message.Calls = append(message.Calls, ToolCall{call.Get("id").Text(), call.Get("function", "name").Text(), call.Get("function", "arguments").Text()})
		}
		into.Messages = append(into.Messages, message)
	}
}

func (*chat) failure(status int, message string) object {
	return object{"error": openAIError(status, message)}
}

func openAIError(status int, message string) object {
	failure := object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	switch {
	case status == http.StatusTooManyRequests:
		failure["type"], failure["code"] = "requests", "rate_limit_exceeded"
	case status >= http.StatusInternalServerError:
		failure["type"], failure["code"] = "server_error", "server_error"
	}
	return failure
}

func (*chat) envelope(r *reply, kind string) object {
	return object{"id": "chatcmpl-" + r.id, "object": kind, "created": time.Now().Unix(), "model": r.call.Model}
}

func (*chat) finishReason(r *reply) string {
	if r.tool != nil {
		return "tool_calls"
	}
	return "stop"
}

func (*chat) usage(r *reply) object {
	input, output := r.usage()
	return object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}
}

func (c *chat) whole(r *reply) object {
	message := object{"role": Assistant, "content": nil, "refusal": nil}
	if r.text.Len() > 0 {
		message["content"] = r.text.String()
	}
	if r.tool != nil {
		message["tool_calls"] = []any{object{"id": r.tool.ID, "type": "function", "function": object{"name": r.tool.Name, "arguments": r.tool.Args}}}
	}
	body := c.envelope(r, "chat.completion")
	body["choices"] = []any{object{"index": 0, "message": message, "logprobs": nil, "finish_reason": c.finishReason(r)}}
	body["usage"] = c.usage(r)
	return body
}

func (c *chat) chunk(r *reply, delta, finishReason []byte) {
	r.event("", fmt.Appendf(nil, `%s,"choices":[{"index":0,"delta":%s,"logprobs":null,"finish_reason":%s}]}`, c.head, delta, finishReason))
}

func (c *chat) delta(r *reply, delta any) { c.chunk(r, encode(delta), []byte("null")) }

func (c *chat) begin(r *reply) {
	head := encode(c.envelope(r, "chat.completion.chunk"))
	c.head = head[:len(head)-1]
	c.delta(r, object{"role": Assistant, "content": ""})
}

func (c *chat) say(r *reply, word string) {
	c.delta(r, struct {
		Content string `json:"content"`
	}{word})
}

func (c *chat) callTool(r *reply) {
	c.delta(r, object{"tool_calls": []any{object{"index": 0, "id": r.tool.ID, "type": "function", "function": object{"name": r.tool.Name, "arguments": ""}}}})
}

func (c *chat) argue(r *reply, fragment string) {
	c.delta(r, object{"tool_calls": []any{object{"index": 0, "function": object{"arguments": fragment}}}})
}

func (c *chat) finish(r *reply) {
	c.chunk(r, []byte("{}"), encode(c.finishReason(r)))
	if c.wantsUsage {
		r.event("", fmt.Appendf(nil, `%s,"choices":[],"usage":%s}`, c.head, encode(c.usage(r))))
	}
	r.event("", []byte("[DONE]"))
}

func (c *chat) fail(r *reply, status int, message string) {
	r.event("", encode(c.failure(status, message)))
}
