package clientrules_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/traffic/har"
)

// call is an exchange with the shop. The next begins 10 ms after it, and its pause.
type call struct {
	line, header, sent string
	status             int
	reply, ending      string
	pause              time.Duration
}

func order(key, item string, status int) call {
	return call{line: "POST /orders", header: "Idempotency-Key: " + key, sent: `{"item":"` + item + `"}`, status: status, reply: `{"message":""}`}
}

func feed(id int, from, events, ending string) call {
	c := call{line: fmt.Sprint("GET /feed/", id), header: "Last-Event-ID: " + from, status: 200, ending: ending}
	for event := range strings.FieldsSeq(events) {
		c.reply += "id: " + event + "\ndata: {\"n\":1}\n\n"
	}
	return c
}

func (c call) then(pause time.Duration) call {
	c.pause = pause
	return c
}

func record(t *testing.T, calls []call) string {
	path := filepath.Join(t.TempDir(), "calls.har")
	w, err := har.Create(path, "test", har.Masks{
		Text: func(text string) string { return text }, Header: func(_, value string) string { return value },
		URL: func(_ string, u *url.URL) string { return u.String() },
	})
	require.NoError(t, err)
	at := time.Now()
	for _, c := range calls {
		method, path, _ := strings.Cut(c.line, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, "http://shop.test"+path, nil)
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer the-shop-token"}, "Content-Type": {"application/json"}}
		if name, value, _ := strings.Cut(c.header, ": "); value != "" || name == "Authorization" {
			request.Header.Set(name, value)
		}
		header := http.Header{"Content-Type": {"application/json"}}
		if strings.HasPrefix(path, "/feed") {
			header.Set("Content-Type", "text/event-stream")
		} else if c.status == http.StatusTooManyRequests {
			header.Set("Retry-After", "2")
		}
		w.Write(&har.Exchange{
			Request: request, Sent: []byte(c.sent), Status: c.status, Header: header, Received: []byte(c.reply),
			Started: at, Answered: at, Ended: at, Ending: c.ending,
		})
		at = at.Add(10*time.Millisecond + c.pause)
	}
	require.NoError(t, w.Close())
	return path
}

func TestGeneralRulesBindToAnyContract(t *testing.T) {
	const cut, wait = "broken", 2 * time.Second
	page := call{line: "GET /orders", status: 200, reply: `{"next_page_token":"a+b"}`}
	list := func(query string, status int) call {
		return call{line: "GET /orders?" + query, status: status, reply: `{"message":""}`}
	}
	sending := func(body string) []call {
		return []call{{line: "POST /orders", sent: body, status: 200, reply: "{}"}}
	}
	for name, c := range map[string]struct {
		calls []call
		want  []string // the start of each finding
	}{
		"a retry with its key":      {[]call{order("a", "x", 0), order("b", "x", 200), order("a", "x", 200)}, nil},
		"one twin with a new key":   {[]call{order("a", "x", 0), order("b", "x", 200)}, []string{"warn client.idempotency/retry"}},
		"a new key at every retry":  {[]call{order("z", "z", 200), order("a", "x", 0), order("b", "x", 200), order("c", "y", 0), order("d", "y", 200)}, []string{"fail client.idempotency/retry"}},
		"one body, and giving up":   {[]call{order("z", "x", 200), order("a", "x", 0), order("b", "x", 200), order("c", "x", 0), order("d", "x", 200)}, []string{"warn client.idempotency/retry"}},
		"one body, and waiting":     {[]call{order("z", "x", 200), order("a", "x", 429).then(wait), order("b", "x", 429).then(wait), order("c", "x", 0), order("d", "x", 200)}, []string{"fail client.idempotency/retry"}},
		"one key for two submits":   {[]call{order("a", "x", 200), order("a", "y", 200)}, []string{"fail client.idempotency/new-key"}},
		"a mended submit":           {[]call{order("a", "x", 422), order("a", "y", 200)}, nil},
		"a replay":                  {[]call{order("a", "x", 200), order("a", "x", 200)}, []string{"warn client.idempotency/new-key"}},
		"waiting out Retry-After":   {[]call{order("a", "x", 429).then(wait), order("a", "x", 200)}, nil},
		"waiting half of it":        {[]call{order("a", "x", 429).then(wait / 2), order("a", "x", 200)}, []string{"fail client.retry/after"}},
		"one early read":            {[]call{list("", 429), list("", 200)}, []string{"warn client.retry/after"}},
		"early reads":               {[]call{list("", 429), list("", 429), list("", 200)}, []string{"fail client.retry/after"}},
		"422 again":                 {[]call{order("", "x", 422), order("", "x", 422)}, []string{"fail client.retry/unchanged"}},
		"422 again after a write":   {[]call{order("", "x", 422), order("", "y", 200), order("", "x", 200)}, nil},
		"a resume":                  {[]call{feed(1, "", "a b", cut), feed(1, "b", "c", "")}, nil},
		"a second reader":           {[]call{feed(1, "", "a b", cut), feed(1, "", "a b c", ""), feed(1, "b", "c", "")}, nil},
		"reading twice":             {[]call{feed(1, "", "a b", ""), feed(1, "", "a", "hung up"), feed(1, "", "a b", "")}, nil},
		"one restart":               {[]call{feed(1, "", "a", cut), feed(1, "", "a b", "")}, []string{"warn client.resume/last-event-id"}},
		"a restart at every cut":    {[]call{feed(1, "", "a", cut), feed(1, "", "a b", ""), feed(2, "", "a", cut), feed(2, "", "a b", "")}, []string{"fail client.resume/last-event-id"}},
		"an id that has not come":   {[]call{feed(1, "", "a", cut), feed(1, "b", "c", "")}, []string{"fail client.resume/last-event-id"}},
		"an id from before":         {[]call{feed(1, "saved", "c", "")}, []string{"warn client.resume/last-event-id"}},
		"a cursor as it came":       {[]call{page, list("page_token=a%2Bb", 200)}, nil},
		"a cursor with no escapes":  {[]call{page, list("page_token=a+b", 200)}, []string{"fail client.cursor/verbatim"}},
		"a misspelt parameter":      {[]call{list("pageToken=a", 200)}, []string{"fail client.request/list: client: query pageToken is not in the contract"}},
		"a list of numbers":         {[]call{list("size=1&size=2", 200), list("size=1&size=x", 400)}, []string{"fail client.request/list: client: query size[1]"}},
		"a path of the wrong type":  {[]call{{line: "GET /feed/one", status: 200}}, []string{"fail client.request/feed: client: path id"}},
		"a misspelt field":          {sending(`{"item":"x","giftWarp":true}`), []string{"fail client.request/order: client: body.giftWarp"}},
		"a field of its own":        {sending(`{"item":"x","colour":"red"}`), []string{"warn client.request/order: client: order: body.colour"}},
		"a missing field":           {sending(`{}`), []string{"fail client.request/order"}},
		"no body":                   {sending(""), []string{"fail client.request/order: client: body: expected this required body"}},
		"a body that is not JSON":   {sending(`{"item"`), []string{"fail client.request/order: client: body: expected JSON"}},
		"no token":                  {[]call{{line: "GET /orders", header: "Authorization: ", status: 401}}, []string{"fail client.request/list: client: the request has no bearer"}},
		"a status that is unlisted": {[]call{list("", 400)}, []string{"fail shape/list: server: expected a documented status"}},
		"a call of another API":     {[]call{list("", 200), {line: "GET /health", status: 200}}, []string{"warn client.request/unmatched: client: GET /health"}},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := apptest.Watching(t, "http://shop.test").Verify(t.Context(), []string{record(t, c.calls)})
			require.NoError(t, err)
			found := apptest.Findings(run)
			assert.True(t, slices.EqualFunc(found, c.want, strings.HasPrefix), "%q", found)
		})
	}
}
