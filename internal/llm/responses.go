package llm

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// responses is OpenAI's Responses.
type responses struct {
	sequence int
	done     []any // the output items that have been sent
	inText   bool
	created  int64
}

func (p *responses) read(body node, into *Request) {
	p.created = time.Now().Unix()
	add := func(m Message) { into.Messages = append(into.Messages, m) }
	if instructions := body.Get("instructions").Text(); instructions != "" {
		add(Message{Role: System, Text: instructions})
	}
	into.Stored = !body.Get("previous_response_id").IsNil() || !body.Get("conversation").IsNil()
	if parts := strings.Split(body.Get("previous_response_id").Text(), "."); len(parts) == 4 {
		add(Message{Role: User, Text: "[conform " + strings.TrimSpace(parts[1]+" "+parts[2]) + "]"})
		into.earlierCalls, _ = strconv.Atoi(parts[3]) // an id that is not ours counts as none
	}
	if text, isText := body.Get("input").Value.(string); isText {
		add(Message{Role: User, Text: text})
	}
	for _, item := range body.Get("input").Items() {
		switch item.Get("type").Text() {
		case "function_call":
			add(Message{Role: Assistant, Calls: []ToolCall{{item.Get("call_id").Text(), item.Get("name").Text(), item.Get("arguments").Text()}}})
		case "function_call_output":
			add(Message{Role: Tool, ReplyTo: item.Get("call_id").Text(), Text: textOf(item.Get("output"))})
		case "item_reference":
			into.Stored = true
		default:
			add(Message{Role: roleOf(item), Text: textOf(item.Get("content"))})
		}
	}
	if len(into.Messages) > 0 && into.Messages[len(into.Messages)-1].Role != Tool { // a new prompt starts its own script
		into.earlierCalls = 0
	}
}

func (*responses) failure(status int, message string) object {
	return object{"error": openAIError(status, message)}
}

// response has an id that holds the place in the script, so that previous_response_id works with nothing kept.
func (p *responses) response(r *reply, status string, output []any) object {
	body := object{
		"id": fmt.Sprintf("resp_%s.%s.%s.%d", r.id[:12], r.cue.recipe, r.cue.marker, r.cue.turn+1), "object": "response",
		"created_at": p.created, "model": r.call.Model, "status": status, "output": append([]any{}, output...),
		"error": nil, "incomplete_details": nil, "instructions": nil, "metadata": object{}, "usage": nil,
		"parallel_tool_calls": true, "temperature": 1, "top_p": 1, "tool_choice": "auto", "tools": []any{},
	}
	if status == "completed" {
		input, output := r.usage()
		body["usage"] = object{
			"input_tokens": input, "output_tokens": output, "total_tokens": input + output,
			"input_tokens_details": object{"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
		}
	}
	return body
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []any{}, "logprobs": []any{}}
}

func messageItem(r *reply, status string, content ...any) object {
	return object{"id": "msg_" + r.id, "type": "message", "role": Assistant, "status": status, "content": append([]any{}, content...)}
}

func callItem(r *reply, status, args string) object {
	return object{"id": "fc_" + r.id, "type": "function_call", "status": status, "call_id": r.tool.ID, "name": r.tool.Name, "arguments": args}
}

func (p *responses) whole(r *reply) object {
	var output []any
	if r.text.Len() > 0 {
		output = append(output, messageItem(r, "completed", outputText(r.text.String())))
	}
	if r.tool != nil {
		output = append(output, callItem(r, "completed", r.tool.Args))
	}
	return p.response(r, "completed", output)
}

func (p *responses) send(r *reply, kind string, event object) {
	event["type"], event["sequence_number"] = "response."+kind, p.sequence
	p.sequence++
	r.event("response."+kind, encode(event))
}

// ofItem sends an event of the item that is open.
func (p *responses) ofItem(r *reply, kind string, event object) {
	event["output_index"] = len(p.done)
	switch {
	case event["item"] != nil:
	case p.inText:
		event["item_id"], event["content_index"] = "msg_"+r.id, 0
	default:
		event["item_id"] = "fc_" + r.id
	}
	p.send(r, kind, event)
}

func (p *responses) begin(r *reply) {
	p.send(r, "created", object{"response": p.response(r, "in_progress", nil)})
	p.send(r, "in_progress", object{"response": p.response(r, "in_progress", nil)})
}

func (p *responses) say(r *reply, word string) {
	if !p.inText {
		p.inText = true
		p.ofItem(r, "output_item.added", object{"item": messageItem(r, "in_progress")})
		p.ofItem(r, "content_part.added", object{"part": outputText("")})
	}
	p.ofItem(r, "output_text.delta", object{"delta": word, "logprobs": []any{}})
}

func (p *responses) closeItem(r *reply, item object) {
	p.ofItem(r, "output_item.done", object{"item": item})
	p.done, p.inText = append(p.done, item), false
}

func (p *responses) closeText(r *reply) {
	if text := r.text.String(); p.inText {
		p.ofItem(r, "output_text.done", object{"text": text, "logprobs": []any{}})
		p.ofItem(r, "content_part.done", object{"part": outputText(text)})
		p.closeItem(r, messageItem(r, "completed", outputText(text)))
	}
}

func (p *responses) callTool(r *reply) {
	p.closeText(r)
	p.ofItem(r, "output_item.added", object{"item": callItem(r, "in_progress", "")})
}

func (p *responses) argue(r *reply, fragment string) {
	p.ofItem(r, "function_call_arguments.delta", object{"delta": fragment})
}

func (p *responses) finish(r *reply) {
	if p.closeText(r); r.tool != nil {
		p.ofItem(r, "function_call_arguments.done", object{"name": r.tool.Name, "arguments": r.tool.Args})
		p.closeItem(r, callItem(r, "completed", r.tool.Args))
	}
	p.send(r, "completed", object{"response": p.response(r, "completed", p.done)})
}

func (p *responses) fail(r *reply, _ int, message string) {
	response := p.response(r, "failed", p.done)
	response["error"] = object{"code": "server_error", "message": message}
	p.send(r, "failed", object{"response": response})
}
