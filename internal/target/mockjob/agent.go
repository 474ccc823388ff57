package mockjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// agent is what an export has when a model does its work.
type agent struct {
	said    string // what the stream has of the answer that is being written
	tokens  int
	attempt int
}

// UseModel has a model at that origin, which speaks Chat Completions, do the work of every export.
func (s *Server) UseModel(origin string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = origin
}

// think does an export's work, from its start or from a decision. It is called with the lock.
func (s *Server) think(e *export) {
	f := e.folder
	if !s.goesOn(e) {
		return
	}
	if e.pauses == 0 {
		f.history = append(f.history, message{Role: "user", Content: e.task})
	}
	if s.on("asks-for-titles") {
		prompt := []message{{Role: "system", Content: "You label chats."}, {Role: "user", Content: e.task}}
		go func() { _, _, _ = s.ask(context.Background(), e, prompt, func(string) {}) }()
	}
	if e.pauses > 0 {
		s.replyToTool(e)
	}
	answer, err := s.insist(e)
	switch {
	case !s.goesOn(e), e.status == stopping:
		if len(answer.ToolCalls) > 0 && s.on("half-call-kept") {
			f.history = append(f.history, answer)
		}
	case err != nil:
		s.end(e, failed)
	case len(answer.ToolCalls) > 0:
		f.history = append(f.history, answer)
		s.emit(e, "tool", map[string]any{"arguments": answer.ToolCalls[0].Function.Arguments})
		e.pauses, e.token, e.spent = e.pauses+1, newID("tok_"), false
		s.move(e, waiting)
	default:
		f.history = append(f.history, answer)
		if s.on("repeats-whole-answer") {
			s.emit(e, "word", map[string]any{"delta": answer.Content})
		}
		s.end(e, done)
	}
}

func (s *Server) replyToTool(e *export) {
	f, result := e.folder, "The user said no."
	asked := f.history[len(f.history)-1]
	if len(asked.ToolCalls) == 0 {
		return
	}
	if e.verdict || s.on("denied-tool-runs") {
		result = fmt.Sprintf("Lookup %d found high water at noon.", time.Now().UnixNano())
	}
	reply := message{Role: "tool", Content: result, ToolCallID: asked.ToolCalls[0].ID}
	switch {
	case !e.verdict && s.on("denial-unanswered"):
		reply = message{Role: "user", Content: result}
	case s.on("reply-has-wrong-id"):
		reply.ToolCallID = e.id
	}
	f.history = append(f.history, reply)
}

// prompt is the history that the model is sent.
func (s *Server) prompt(e *export) (messages []message) {
	own := "You are a careful assistant."
	for _, other := range s.exports {
		sameOwner := other.folder.owner == e.folder.owner
		if other.folder != e.folder && (sameOwner && s.on("history-of-other-folder") || !sameOwner && s.on("history-of-other-tenant")) {
			own += " Earlier: " + other.task
		}
	}
	if s.on("credential-in-prompt") {
		own += " The caller is token-of-" + e.folder.owner
	}
	history := e.folder.history
	if start := slices.IndexFunc(history, func(m message) bool { return m.Content == e.task }); start > 0 && s.on("summarises") {
		history, own = history[start:], own+fmt.Sprintf(" Summary: %d messages came before.", start)
	}
	messages = []message{{Role: "system", Content: own}}
	for i, m := range history {
		messages = append(messages, m)
		cutOff := len(m.ToolCalls) > 0 && i+1 < len(history) && history[i+1].Role == "user"
		if cutOff && !s.on("cancelled-call-unanswered") && !s.on("denial-unanswered") && !s.on("half-call-kept") {
			messages = append(messages, message{Role: "tool", Content: "It was cancelled.", ToolCallID: m.ToolCalls[0].ID})
		}
	}
	if e.said != "" && s.on("continues-answers") {
		messages = append(messages, message{Role: "assistant", Content: e.said})
	}
	return messages
}

// whileWanted gives a context that ends when the export is stopped or removed.
func (s *Server) whileWanted(e *export) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for ctx.Err() == nil {
			s.mu.Lock()
			unheeded := s.on("cancel-leaves-request") || s.on("cancel-waits-for-word") || e.pauses > 0 && s.on("resumed-job-ignores-cancel")
			if e.removed {
				unheeded = s.on("removal-leaves-request")
			}
			over, changed := s.closed || !s.goesOn(e) && !unheeded, s.changed
			s.mu.Unlock()
			if over {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, stop
}

const maxAttempts = 3

// insist asks the model until it answers, or the attempts are spent.
func (s *Server) insist(e *export) (answer message, err error) {
	e.said = ""
	for e.attempt = 1; ; e.attempt++ {
		answer, err = s.askOnce(e)
		spent := e.attempt >= maxAttempts && !s.on("retries-for-ever") || s.on("never-retries")
		failure, _ := errors.AsType[*modelError](err)
		if err == nil || spent || !s.goesOn(e) || failure != nil && failure.final {
			return answer, err
		}
		pause := window
		if failure != nil {
			pause = max(pause, failure.retryAfter)
		}
		if s.wait(pause); !s.goesOn(e) && !s.on("retry-outlives-job") {
			return answer, err
		}
	}
}

func (s *Server) askOnce(e *export) (message, error) {
	ctx, stop := s.whileWanted(e)
	defer stop()
	if !s.goesOn(e) { // only a retry that has outlived its job gets here
		ctx, stop = context.WithTimeout(context.Background(), 5*window)
		defer stop()
	}
	prompt, written, batch := s.prompt(e), "", 0
	if s.on("continues-answers") {
		written = e.said
	}
	if s.on("retry-repeats-text") {
		e.said = ""
	}
	// A retry says again what the stream has already, so only what is new is passed on.
	pass := func() {
		if fresh, isNew := strings.CutPrefix(written, e.said); isNew && fresh != "" && s.goesOn(e) {
			e.said = written
			s.emit(e, "word", map[string]any{"delta": fresh})
		}
	}
	s.mu.Unlock()
	answer, tokens, err := s.ask(ctx, e, prompt, func(word string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.goesOn(e) && s.on("cancel-waits-for-word") {
			stop()
		}
		if !strings.HasSuffix(written, word) || !s.on("repeated-word-dropped") {
			written += word
		}
		if batch++; batch%4 == 0 || !s.on("joins-words") && !s.on("last-words-lost") {
			pass()
		}
	})
	s.mu.Lock()
	if err == nil && !s.on("last-words-lost") {
		pass()
	}
	if s.on("tokens-of-last-call") {
		e.tokens = 0
	}
	e.tokens += tokens
	answer.Content = written
	return answer, err
}

// usage is what a record says of an export's tokens.
func (s *Server) usage(e *export) int {
	switch {
	case e.status == failed && s.on("failure-loses-tokens"), e.status == stopped && s.on("cancel-loses-tokens"):
		return 0
	case s.on("tokens-counted-twice"):
		return 2 * e.tokens
	}
	return e.tokens
}

// askInVain is the call that a faulty service makes when no export is working.
func (s *Server) askInVain(task string, f *folder, fault string) {
	if s.model != "" && s.on(fault) {
		go func() {
			ctx, stop := context.WithTimeout(context.Background(), 5*window)
			defer stop()
			_, _, _ = s.ask(ctx, &export{folder: f}, []message{{Role: "user", Content: task}}, func(string) {})
		}()
	}
}

// ModelConfig is Config for a service that calls the scripted model.
func ModelConfig(on ...string) string {
	text, _, _ := strings.Cut(Config(on...), "recipes:")
	return strings.Replace(text, "  state: ", "  tokens: body.tokens\n  state: ", 1) +
		"model: {listen: '127.0.0.1:0', tokens_per_second: 200}\nrecipes: {approval: {tool: lookup, args: {topic: tides of Tromsø}}}\n"
}

// ModelVariants are Variants for a service that calls a model.
func ModelVariants() [][]string {
	return [][]string{
		{"joins-words", "asks-for-titles", "summarises", "many-at-a-time", "location-only"},
		{"continues-answers", "repeats-whole-answer", "cancels-slowly", "keeps-active-jobs"},
		{"never-retries", "denial-ends-job", "busy-keys", "closes-streams"},
	}
}

// ModelFaults are Faults for a service that calls a model.
func ModelFaults() []Fault {
	return []Fault{
		{"copy-calls-model", "model.once/retried"},
		{"key-stored-late", "model.once/raced"},
		{"copy-calls-model", "model.once/lost-reply"},
		{"copy-calls-model", "model.once/cancelled"},
		{"loser-calls-model", "model.once/refused"},
		{"cancel-leaves-request", "model.stop/cancel"},
		{"cancel-lost-in-queue", "model.stop/cancel-at-once"},
		{"cancel-waits-for-word", "model.stop/cancel-silent"},
		{"retry-outlives-job", "model.stop/cancel-retry"},
		{"paused-cancel-calls-model", "model.stop/cancel-paused"},
		{"resumed-job-ignores-cancel", "model.stop/cancel-after-tool"},
		{"removal-leaves-request", "model.stop/remove"},
		{"retry-outlives-job", "model.stop/remove-retry"},
		{"repeated-word-dropped", "model.words/paced"},
		{"last-words-lost", "model.words/split"},
		{"decodes-each-read", "model.words/split"},
		{"one-event-a-read", "model.words/burst"},
		{"last-words-lost", "model.words/tool"},
		{"last-fragment-only", "model.words/arguments"},
		{"retries-for-ever", "model.failure/429"},
		{"error-taken-for-answer", "model.failure/500"},
		{"no-timeout", "model.failure/stall"},
		{"no-timeout", "model.failure/stall-midway"},
		{"retry-repeats-text", "model.failure/dropped"},
		{"retries-for-ever", "model.failure/always-dropped"},
		{"half-answer-succeeds", "model.failure/unfinished"},
		{"half-answer-succeeds", "model.failure/error-event"},
		{"denied-tool-runs", "model.denial/result"},
		{"tokens-counted-twice", "model.tokens/succeeded"},
		{"tokens-of-last-call", "model.tokens/tool"},
		{"failure-loses-tokens", "model.tokens/failed"},
		{"cancel-loses-tokens", "model.tokens/cancelled"},
		{"cancel-loses-tokens", "model.tokens/cancelled-paused"},
		{"reply-has-wrong-id", "model.history/tool"},
		{"denial-unanswered", "model.history/denied"},
		{"cancelled-call-unanswered", "model.history/cancelled-paused"},
		{"half-call-kept", "model.history/cancelled-call"},
		{"history-of-other-folder", "model.history/conversations"},
		{"history-of-other-tenant", "model.history/tenants"},
		{"credential-in-prompt", "model.history/credentials"},
		{"credential-forwarded", "model.history/credentials"},
	}
}
