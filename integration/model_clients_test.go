package integration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	modelConfig = `model: {tokens_per_second: 1000}
recipes:
  tides: {script: [{say: "Let me look."}, {call: lookup, args: {topic: "Tromsø 🌊"}}, {say: "It is high."}]}
  limited: {script: [{fail: 429}]}
  broken: {script: [{say: Half}, {fail: 500}]}
`
	tidesPrompt, tidesArgs = "When? [conform tides]", `{"topic": "Tromsø 🌊"}`
)

// serveModel starts `conform model` until the test ends.
func (w *workspace) serveModel() (url string) {
	w.t.Helper()
	command := w.command("conform", "model", "--listen", "127.0.0.1:0")
	output, err := command.StdoutPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, command.Start())
	w.t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context has killed it
	var ready struct{ URL string }
	require.NoError(w.t, json.NewDecoder(output).Decode(&ready))
	return ready.URL
}

func scriptedModel(t *testing.T) (url string) {
	w := newWorkspace(t)
	w.write("conform.yaml", modelConfig)
	return w.serveModel()
}

func openAIClient(t *testing.T) openai.Client {
	return openai.NewClient(option.WithBaseURL(scriptedModel(t)+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0))
}

func TestOpenAIsClientHoldsAChatWithTheModel(t *testing.T) {
	t.Parallel()
	client := openAIClient(t)
	ask := func(streamed bool, messages ...openai.ChatCompletionMessageParamUnion) (*openai.ChatCompletion, error) {
		params := openai.ChatCompletionNewParams{Model: "any", Messages: messages}
		if !streamed {
			return client.Chat.Completions.New(t.Context(), params)
		}
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		var all openai.ChatCompletionAccumulator
		stream := client.Chat.Completions.NewStreaming(t.Context(), params)
		for stream.Next() {
			require.True(t, all.AddChunk(stream.Current()))
		}
		return &all.ChatCompletion, stream.Err()
	}
	for _, streamed := range []bool{false, true} {
		first, err := ask(streamed, openai.UserMessage(tidesPrompt))
		require.NoError(t, err)
		said := first.Choices[0].Message
		assert.Equal(t, "Let me look.", said.Content)
		assert.Equal(t, "tool_calls", first.Choices[0].FinishReason)
		require.Len(t, said.ToolCalls, 1)
		assert.JSONEq(t, tidesArgs, said.ToolCalls[0].Function.Arguments)
		assert.Positive(t, first.Usage.CompletionTokens)

		second, err := ask(streamed, openai.UserMessage(tidesPrompt), said.ToParam(), openai.ToolMessage("noon", said.ToolCalls[0].ID))
		require.NoError(t, err)
		assert.Equal(t, "It is high.", second.Choices[0].Message.Content)

		_, err = ask(streamed, openai.UserMessage("[conform limited]"))
		var refusal *openai.Error
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, "rate_limit_exceeded", refusal.Code)
		_, err = ask(streamed, openai.UserMessage("[conform broken]"))
		assert.Error(t, err)
	}
	models, err := client.Models.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "conform", models.Data[0].ID)
}

func TestOpenAIsClientGetsResponsesFromTheModel(t *testing.T) {
	t.Parallel()
	client := openAIClient(t)
	ask := func(streamed bool, params responses.ResponseNewParams) (last responses.Response) {
		if params.Model = "any"; !streamed {
			whole, err := client.Responses.New(t.Context(), params)
			require.NoError(t, err)
			return *whole
		}
		var text strings.Builder
		stream := client.Responses.NewStreaming(t.Context(), params)
		for n := int64(0); stream.Next(); n++ {
			event := stream.Current()
			assert.Equal(t, n, event.SequenceNumber)
			if last = event.Response; event.Type == "response.output_text.delta" {
				text.WriteString(event.Delta)
			}
		}
		require.NoError(t, stream.Err())
		assert.Equal(t, last.OutputText(), text.String())
		return last
	}
	for _, streamed := range []bool{false, true} {
		first := ask(streamed, responses.ResponseNewParams{Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(tidesPrompt)}})
		assert.Equal(t, "Let me look.", first.OutputText())
		require.Len(t, first.Output, 2)
		call := first.Output[1].AsFunctionCall()
		assert.JSONEq(t, tidesArgs, call.Arguments)
		assert.Positive(t, first.Usage.OutputTokens)

		var result responses.ResponseInputItemUnionParam
		require.NoError(t, json.Unmarshal([]byte(`{"type": "function_call_output", "output": "noon", "call_id": "`+call.CallID+`"}`), &result))
		second := ask(streamed, responses.ResponseNewParams{
			PreviousResponseID: openai.String(first.ID), Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{result}},
		})
		assert.Equal(t, "It is high.", second.OutputText())
	}
}

func TestAnthropicsClientGetsMessagesFromTheModel(t *testing.T) {
	t.Parallel()
	client := anthropic.NewClient(anthropicoption.WithBaseURL(scriptedModel(t)), anthropicoption.WithAPIKey("none"), anthropicoption.WithMaxRetries(0))
	ask := func(streamed bool, prompt string, more ...anthropic.MessageParam) (*anthropic.Message, error) {
		messages := append([]anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))}, more...)
		params := anthropic.MessageNewParams{Model: "any", MaxTokens: 1024, Messages: messages}
		if !streamed {
			return client.Messages.New(t.Context(), params)
		}
		var all anthropic.Message
		stream := client.Messages.NewStreaming(t.Context(), params)
		for stream.Next() {
			require.NoError(t, all.Accumulate(stream.Current()))
		}
		return &all, stream.Err()
	}
	for _, streamed := range []bool{false, true} {
		first, err := ask(streamed, tidesPrompt)
		require.NoError(t, err)
		require.Len(t, first.Content, 2)
		assert.Equal(t, "Let me look.", first.Content[0].Text)
		assert.JSONEq(t, tidesArgs, string(first.Content[1].Input))
		assert.Equal(t, anthropic.StopReasonToolUse, first.StopReason)
		assert.Positive(t, first.Usage.OutputTokens)

		second, err := ask(streamed, tidesPrompt, first.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(first.Content[1].ID, "noon", false)))
		require.NoError(t, err)
		assert.Equal(t, "It is high.", second.Content[0].Text)

		_, err = ask(streamed, "[conform limited]")
		assert.ErrorContains(t, err, "rate_limit_error")
		_, err = ask(streamed, "[conform broken]")
		assert.ErrorContains(t, err, "api_error")
	}
	models, err := client.Models.List(t.Context(), anthropic.ModelListParams{})
	require.NoError(t, err)
	assert.Equal(t, "conform", models.Data[0].ID)
}
