package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// shop is a server with a proxy before it.
type shop struct {
	*harness.Proxied
	t      testing.TB
	server *httptest.Server
	client *http.Client
}

func open(t testing.TB, o harness.ProxyOptions, handler http.HandlerFunc) shop {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	o.Listen = ":0"
	proxied, err := apptest.Watching(t, server.URL+"/api").StartProxy(t.Context(), o)
	require.NoError(t, err)
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}
	t.Cleanup(transport.CloseIdleConnections)
	return shop{proxied, t, server, &http.Client{Transport: transport}}
}

func (s shop) send(method, url, body string, header ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	require.NoError(s.t, err)
	request.GetBody = nil
	request.Header = http.Header{"Authorization": {"Bearer the-shop-token"}, "Content-Type": {"application/json"}, "User-Agent": nil}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return s.client.Do(request)
}

// whole gives a reply's status, headers and body, or the error that ended it.
func (s shop) whole(method, url, body string, header ...string) (status int, head http.Header, text string, err error) {
	response, err := s.send(method, url, body, header...)
	if err != nil {
		return 0, nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(data), err
}

func (s shop) findings() []string { return apptest.Findings(s.Finish(s.t.Context(), nil)) }

func replyJSON(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{}`)
}

func TestNothingIsChangedAndAnEncodedReplyIsJudgedAndMasked(t *testing.T) {
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, `{"next_page_token": ["the-shop-token"]}`)
	require.NoError(t, z.Close())
	arrived := make(chan string, 2)
	recording := filepath.Join(t.TempDir(), "a.har")
	s := open(t, harness.ProxyOptions{Record: recording}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- fmt.Sprint(r.Method, r.Host, r.RequestURI, r.Header, r.ContentLength, string(body))
		w.Header()["Date"], w.Header()["Set-Cookie"] = nil, []string{"a=secret-one", "b=2"}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(zipped.Bytes())
	})
	var replies []string
	for _, base := range []string{s.server.URL + "/api", s.URL()} {
		replies = append(replies, fmt.Sprint(s.whole("POST", base+"/orders?", ` {"item" : "x"}`, "X-Api-Key", "short")))
	}
	direct := <-arrived
	assert.Equal(t, direct, <-arrived)
	assert.Equal(t, replies[0], replies[1])
	found := s.findings()
	require.Len(t, found, 1)
	assert.Contains(t, found[0], "fail shape/order: server: body.next_page_token")
	recorded, err := os.ReadFile(recording)
	require.NoError(t, err)
	assert.Contains(t, string(recorded), `next_page_token\": [\"${SECRET}\"]`)
	assert.NotRegexp(t, "the-shop-token|secret-one|short", string(recorded))
}

func TestALoginIsRecordedMaskedAndTheMaskBreaksNoSchema(t *testing.T) {
	recording := filepath.Join(t.TempDir(), "a.har")
	s := open(t, harness.ProxyOptions{Record: recording}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"hidden"}`)
	})
	_, _, _, err := s.whole("POST", s.URL()+"/login?api_key=hidden", "user=me&password=hidden", "Content-Type", "application/x-www-form-urlencoded")
	require.NoError(t, err)
	_, _, _, err = s.whole("POST", s.URL()+"/orders", `{"item":"x","password":"hiddenandlong"}`)
	require.NoError(t, err)
	live := s.findings()
	recorded, err := os.ReadFile(recording)
	require.NoError(t, err)
	assert.NotContains(t, string(recorded), "hidden")
	run, err := s.Verify(t.Context(), []string{recording})
	require.NoError(t, err)
	assert.Equal(t, live, apptest.Findings(run))
}

func TestEachPieceOfAStreamPassesAsItComes(t *testing.T) {
	pieces := []string{": hi\n", "id: 1\nda", "ta: {\"n\":1}\n\n", "data: {}\n\n"}
	next := make(chan struct{})
	s := open(t, harness.ProxyOptions{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, piece := range append([]string{""}, pieces...) {
			fmt.Fprint(w, piece)
			w.(http.Flusher).Flush()
			<-next
		}
		panic(http.ErrAbortHandler)
	})
	response, err := s.send("GET", s.URL()+"/feed/1", "")
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	for _, piece := range pieces {
		next <- struct{}{}
		got := make([]byte, len(piece))
		_, err := io.ReadFull(response.Body, got)
		require.NoError(t, err)
		assert.Equal(t, piece, string(got))
	}
	close(next)
	_, err = io.ReadAll(response.Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "a broken stream stays broken")
	assert.Contains(t, s.findings()[0], "fail shape/feed: server: frame 2")
}

func TestATargetThatIsDownGives502AndNoVerdict(t *testing.T) {
	s := open(t, harness.ProxyOptions{}, replyJSON)
	_, _, _, err := s.whole("GET", s.URL()+"/orders", "")
	require.NoError(t, err)
	s.server.Close()
	status, _, _, err := s.whole("GET", s.URL()+"/orders", "")
	require.NoError(t, err)
	assert.Equal(t, http.StatusBadGateway, status)
	run := s.Finish(t.Context(), nil)
	verdict, reasons := run.Judge()
	assert.Equal(t, results.Inconclusive, verdict)
	assert.Contains(t, reasons[0], "the target did not answer")
}

func TestABodyPastTheLimitPassesUnjudged(t *testing.T) {
	large := `"` + strings.Repeat("x", exchange.MaxBody+1<<20) + `"`
	s := open(t, harness.ProxyOptions{}, func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, large[:n])
	})
	_, _, text, err := s.whole("POST", s.URL()+"/orders", large)
	require.NoError(t, err)
	assert.Equal(t, len(large), len(text)) //nolint:testifylint // Len would print the text
	found := s.findings()
	require.Len(t, found, 2)
	assert.Regexp(t, "^warn client.request/order: .*over the limit", found[0])
	assert.Regexp(t, "^warn shape/order: .*over the limit", found[1])
}

func TestOnlyTheTargetIsReached(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was reached") }))
	defer other.Close()
	s := open(t, harness.ProxyOptions{}, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) })
	defer s.findings()
	host := other.Listener.Addr().String()
	for line, want := range map[string]string{"GET " + other.URL + "/orders": "421", "CONNECT " + host: "421", "GET /orders": "302"} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL(), "http://"))
		require.NoError(t, err)
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n\r\n", line, host)
		status, _ := bufio.NewReader(conn).ReadString('\n')
		assert.Contains(t, status, want, line)
		require.NoError(t, conn.Close())
	}
}

// provokedStory is what a client of the shop meets, with a seed.
func provokedStory(t *testing.T) (story []string, run results.Run) {
	s := open(t, harness.ProxyOptions{Provoke: true}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			replyJSON(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat("data: {\"n\":1}\r\n: inside\r\nid: 1\r\n\r\n", 5))
	})
	for n := range 12 {
		status, header, _, _ := s.whole("POST", s.URL()+"/orders", fmt.Sprintf(`{"item":"%d"}`, n), "Idempotency-Key", fmt.Sprint(n), "Connection", "close")
		_, _, text, err := s.whole("GET", fmt.Sprint(s.URL(), "/feed/", n), "")
		story = append(story, fmt.Sprint(status, header.Get("Retry-After"), len(text), err))
	}
	return story, s.Finish(t.Context(), nil)
}

func TestProvocationsBindToAnyContractAndRepeatByTheirSeed(t *testing.T) {
	story, run := provokedStory(t)
	assert.Regexp(t, `^cut-between-frames [2-9], cut-inside-frame [2-9], drop-reply 3, rate-limit 2, unknown-field \d+$`, run.Provoked)
	assert.Empty(t, apptest.Findings(run))
	assert.Empty(t, run.Notices, "what conform added is no drift")
	for _, pair := range run.Coverage {
		assert.True(t, pair.Status == "200" || pair.Seen == 0, "what conform made up is no coverage")
	}
	again, _ := provokedStory(t)
	assert.Equal(t, story, again)
}
