package llm

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func serve(t testing.TB, o Options) (*Server, string) {
	s := New(o)
	origin, err := s.Listen(t.Context(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s, origin
}

func post(ctx context.Context, url, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}

func ask(t *testing.T, url, body string) (status int, text string, err error) {
	response, err := post(t.Context(), url, body)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	all, err := io.ReadAll(response.Body)
	return response.StatusCode, string(all), err
}

func chatOf(stream bool, rolesAndTexts ...string) string {
	var all []object
	for i := 0; i < len(rolesAndTexts); i += 2 {
		all = append(all, object{"role": rolesAndTexts[i], "content": rolesAndTexts[i+1]})
	}
	return string(encode(object{"stream": stream, "messages": all}))
}

func TestThePromptChoosesTheAnswer(t *testing.T) {
	t.Parallel()
	s, origin := serve(t, Options{TokensPerSecond: 1e6, Scripts: map[string]Script{"own": {{Say: "one two three"}}}})
	for _, c := range []struct {
		want     string
		messages []string
	}{
		{Numbered("word", 100), []string{User, "Count. [conform chatty c1]"}},
		{"one two three", []string{User, "[conform long c1]", Assistant, "word001", User, "[conform own c2]"}},
		{"one two three", []string{System, "You help. Summary of the chat so far: none.", User, "[conform own]", User, "Be brief."}},
		{" three", []string{User, "[conform own]", Assistant, "one two ", User, "Go on."}},
		{shortAnswer, []string{User, "[conform own]", Assistant, "one two three", User, "Thanks."}},
		{shortAnswer, []string{User, "[conform unknown]"}},
		{shortAnswer, []string{User, "Hello"}},
		{shortAnswer, []string{System, "You are a title generator.", User, "[conform long c1]"}},
		{shortAnswer, []string{User, "[conform long c1]", User, "Summarize the above."}},
	} {
		_, text, err := ask(t, origin+"/v1/chat/completions", chatOf(false, c.messages...))
		require.NoError(t, err)
		body, err := jsonvalue.Decode([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, c.want, node{Value: body}.Get("choices").Items()[0].Get("message", "content").Text(), c.messages)
	}
	calls, asides := s.Counts()
	assert.Equal(t, []int64{6, 3}, []int64{calls, asides})
}

func TestABadRequestIsRefusedInTheProvidersShape(t *testing.T) {
	t.Parallel()
	_, origin := serve(t, Options{})
	for _, path := range []string{"/v1/chat/completions", "/responses", "/v1/messages"} {
		for _, body := range []string{"", "{", "[]", "null", `{"messages": 3, "input": {}}`} {
			status, text, _ := ask(t, origin+path, body)
			assert.Equal(t, http.StatusBadRequest, status)
			assert.Contains(t, text, `"type":"invalid_request_error"`)
		}
	}
}

func TestATranscriptHasEachAttempt(t *testing.T) {
	t.Parallel()
	s, origin := serve(t, Options{TokensPerSecond: 1e6})
	script := Script{{Fail: 429, Attempts: 1}, {Say: "é 日", Framing: Split}, {Break: Drop, Attempts: 2}, {Say: " end"}}
	transcript := s.Watch("c1", func(int) Script { return script }, nil)
	body := chatOf(true, User, "[conform quick c1]")

	status, _, _ := ask(t, origin+"/v1/messages", body)
	assert.Equal(t, http.StatusTooManyRequests, status)
	_, text, err := ask(t, origin+"/v1/messages", body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Contains(t, text, `"text":"日"`)
	_, text, err = ask(t, origin+"/v1/messages", body)
	require.NoError(t, err)
	assert.Contains(t, text, "event: message_stop")

	calls := transcript.Main()
	require.Len(t, calls, 3)
	assert.Equal(t, []bool{false, false, true}, []bool{calls[0].Finished, calls[1].Finished, calls[2].Finished})
	assert.Equal(t, tokensIn(len(body))+3, calls[2].Tokens)

	s.Forget("c1")
	_, _, err = ask(t, origin+"/v1/messages", body)
	require.NoError(t, err)
	assert.Len(t, transcript.Calls(), 3)
}

func TestAHistoryNeedsOneReplyToEachCall(t *testing.T) {
	t.Parallel()
	call, reply, user := Message{Role: Assistant, Calls: []ToolCall{{ID: "a"}}}, Message{Role: Tool, ReplyTo: "a"}, Message{Role: User}
	assert.Empty(t, (&Request{Messages: []Message{user, call, reply, user}}).Malformed())
	assert.Empty(t, (&Request{Messages: []Message{reply}, Stored: true}).Malformed())
	for _, messages := range [][]Message{{user, call}, {call, user, reply}, {user, reply}, {call, reply, reply}} {
		assert.NotEmpty(t, (&Request{Messages: messages}).Malformed(), messages)
	}
}

// BenchmarkOpenStreams holds 2,000 endless streams, and reads them in the same process. An iteration is a second.
func BenchmarkOpenStreams(b *testing.B) {
	const streams = 2000
	_, origin := serve(b, Options{})
	ctx, stop := context.WithCancel(b.Context())
	var words atomic.Int64
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range streams {
		readers.Go(func() {
			response, err := post(ctx, origin+"/v1/chat/completions", chatOf(true, User, "[conform long]"))
			if !assert.NoError(b, err) {
				return
			}
			defer func() { _ = response.Body.Close() }()
			for lines := bufio.NewScanner(response.Body); lines.Scan(); {
				words.Add(int64(min(len(lines.Bytes()), 1)))
			}
		})
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	require.Eventually(b, func() bool { return words.Load() > 3*streams*DefaultTokensPerSecond }, time.Minute, 10*time.Millisecond)
	before, first := heap(), words.Load()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(float64(words.Load()-first)/streams/b.Elapsed().Seconds(), "words/s/stream")
	b.ReportMetric(before, "MiB-before")
	b.ReportMetric(heap(), "MiB-after")
}
