package mockjob

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// message is one of Chat Completions.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chunk struct {
	Choices []struct {
		Delta        message
		FinishReason string `json:"finish_reason"`
	}
	Usage struct {
		Total int `json:"total_tokens"`
	}
}

type modelError struct {
	final      bool // not worth a retry
	retryAfter time.Duration
}

func (*modelError) Error() string { return "the model refused" }

// modelPatience is how long the model may be silent.
const modelPatience = 2 * time.Second

// ask streams one answer. It is called without the lock.
func (s *Server) ask(ctx context.Context, e *export, prompt []message, onWord func(string)) (answer message, tokens int, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	patience := modelPatience
	if s.on("no-timeout") || s.on("cancel-waits-for-word") {
		patience *= 10
	}
	silence := time.AfterFunc(patience, stop)
	defer silence.Stop()
	body, _ := json.Marshal(map[string]any{"model": "any", "messages": prompt, "stream": true, "stream_options": map[string]bool{"include_usage": true}})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.model+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return answer, 0, err
	}
	if s.on("credential-forwarded") {
		request.Header.Set("Authorization", "Bearer token-of-"+e.folder.owner)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	answer.Role = "assistant"
	if response.StatusCode != http.StatusOK && s.on("error-taken-for-answer") {
		return answer, 0, nil
	} else if response.StatusCode != http.StatusOK {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return answer, 0, &modelError{response.StatusCode == http.StatusBadRequest, time.Duration(seconds) * time.Second}
	}
	finished := s.on("half-answer-succeeds")
	err = s.readChunks(response.Body, func(c chunk) {
		silence.Reset(patience)
		tokens += c.Usage.Total
		for _, choice := range c.Choices {
			finished = finished || choice.FinishReason != ""
			if s.addCall(&answer, choice.Delta.ToolCalls); choice.Delta.Content != "" {
				onWord(choice.Delta.Content)
			}
		}
	})
	if !finished {
		err = cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return answer, tokens, err
}

func (s *Server) addCall(answer *message, fragments []toolCall) {
	for _, fragment := range fragments {
		if fragment.ID != "" {
			answer.ToolCalls = append(answer.ToolCalls, fragment)
			continue
		}
		function := &answer.ToolCalls[len(answer.ToolCalls)-1].Function
		if s.on("last-fragment-only") {
			function.Arguments = ""
		}
		function.Arguments += fragment.Function.Arguments
	}
}

func (s *Server) readChunks(body io.Reader, each func(chunk)) error {
	buffer, unread := make([]byte, 32<<10), ""
	for {
		n, err := body.Read(buffer)
		text := string(buffer[:n])
		if s.on("decodes-each-read") {
			text = strings.ToValidUTF8(text, "\uFFFD")
		}
		events := strings.Split(unread+text, "\n\n")
		events, unread = events[:len(events)-1], events[len(events)-1]
		for i, event := range events {
			var c chunk
			skipped := i > 0 && i < len(events)-5 && s.on("one-event-a-read")
			if json.Unmarshal([]byte(strings.TrimPrefix(event, "data: ")), &c) == nil && !skipped {
				each(c)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
