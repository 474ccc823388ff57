package proxy_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
)

func TestAWriteThatIsHungUpOnIsNotSentAgain(t *testing.T) {
	var arrivals atomic.Int64
	s := open(t, harness.ProxyOptions{}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			arrivals.Add(1)
			panic(http.ErrAbortHandler)
		}
		replyJSON(w, r)
	})
	for _, body := range []string{"", `{"item":"tea"}`} {
		_, _, _, err := s.whole(http.MethodGet, s.URL()+"/orders", "")
		require.NoError(t, err)
		s.client.CloseIdleConnections() // or the client itself would try again
		_, _, _, err = s.whole(http.MethodPost, s.URL()+"/orders", body, "Idempotency-Key", "k")
		require.Error(t, err)
		assert.EqualValues(t, 1, arrivals.Swap(0))
	}
	s.findings()
}

func TestAConnectionIsNotUsedAfterAServerError(t *testing.T) {
	peers := make(chan string, 3)
	s := open(t, harness.ProxyOptions{}, func(w http.ResponseWriter, r *http.Request) {
		peers <- r.RemoteAddr
		body, _ := io.ReadAll(r.Body)
		apptest.Reply(w, http.StatusInternalServerError, string(body))
	})
	seen := map[string]bool{}
	for range cap(peers) {
		_, _, text, err := s.whole(http.MethodPost, s.URL()+"/orders", `{"item":"tea"}`)
		require.NoError(t, err)
		assert.JSONEq(t, `{"item":"tea"}`, text)
		seen[<-peers] = true
	}
	assert.Len(t, seen, cap(peers))
	s.findings()
}

func TestEarlyHintsPassAndAWrongEncodingIsTheServers(t *testing.T) {
	s := open(t, harness.ProxyOptions{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "</a.css>")
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Del("Link")
		w.Header().Set("Content-Encoding", "gzip")
		apptest.Reply(w, http.StatusOK, `{"next_page_token": "plain"}`)
	})
	var hinted string
	trace := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		hinted = header.Get("Link")
		return nil
	}}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), http.MethodGet, s.URL()+"/orders?size=1;2", nil)
	require.NoError(t, err)
	response, err := s.client.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, "</a.css>", hinted)
	assert.Empty(t, response.Header.Get("Link"))
	findings := strings.Join(s.findings(), "\n")
	assert.Contains(t, findings, "fail shape/list: server: header Content-Encoding is wrong")
	assert.Contains(t, findings, `got "1;2"`)
}

func TestARecordingIsAlwaysWholeAndNeverEmptied(t *testing.T) {
	path := filepath.Join(t.TempDir(), "traffic.har")
	calls := func() int {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, json.Valid(data))
		return strings.Count(string(data), "startedDateTime")
	}
	record := func(count int) {
		s := open(t, harness.ProxyOptions{Record: path}, replyJSON)
		for i := range count {
			_, _, _, err := s.whole(http.MethodGet, s.URL()+"/orders", "")
			require.NoError(t, err)
			assert.Equal(t, i+1, calls(), "before it is closed")
		}
		s.findings()
	}
	record(2)
	record(0)
	assert.Equal(t, 2, calls())
	record(1)
}
