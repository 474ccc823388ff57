package har

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
)

// exchange evens out an entry. It gives nil for one that is not HTTP, such as a data: URL. dir is the file's folder.
func (e *entry) exchange(ctx context.Context, dir string) (*Exchange, error) {
	if e.Request.Method == "" || e.Request.URL == "" {
		return nil, errors.New("it has no request.method, or no request.url")
	}
	scheme, _, _ := strings.Cut(strings.ToLower(e.Request.URL), ":")
	if scheme != "http" && scheme != "https" {
		return nil, nil
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(e.Request.Method), escapeStrayPercents(e.Request.URL), nil)
	if err != nil {
		return nil, errors.New("its request.method or request.url is malformed") // the URL may hold a secret
	}
	request.URL.User = nil
	request.Header = headerOf(e.Request.Headers)
	x := &Exchange{Request: request, Status: max(e.Response.Status, 0), Header: headerOf(e.Response.Headers), Own: e.Conform != nil}
	switch failure := cmp.Or(e.Response.Error, e.Response.FailureText); {
	case x.Own:
		x.Provoked, x.Ending = e.Conform.Provoked, e.Conform.Ending
	case failure == "" || !contract.IsEvents(contract.MediaType(e.Response.Content.MimeType)):
	case strings.Contains(failure, "ABORTED"):
		x.Ending = "hung up"
	default:
		x.Ending = "broken"
	}
	return x, cmp.Or(e.readTimes(x), e.readSent(x, dir), e.readReceived(x, dir))
}

// escapeStrayPercents mends a path such as /100%, which browsers send as it is and net/url refuses.
func escapeStrayPercents(address string) string {
	address, _, _ = strings.Cut(address, "#")
	path, query, hasQuery := strings.Cut(address, "?")
	parts := strings.Split(path, "%")
	for i, part := range parts[1:] {
		if _, err := strconv.ParseUint(part[:min(len(part), 2)], 16, 8); err != nil || len(part) < 2 {
			parts[i+1] = "25" + part
		}
	}
	if path = strings.Join(parts, "%"); hasQuery {
		return path + "?" + query
	}
	return path
}

func headerOf(pairs []pair) http.Header {
	header := http.Header{}
	for _, p := range pairs {
		if !strings.HasPrefix(p.Name, ":") { // those of HTTP/2 repeat the request line
			for line := range strings.SplitSeq(p.Value, "\n") {
				header.Add(p.Name, line)
			}
		}
	}
	return header
}

func (e *entry) readTimes(x *Exchange) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if x.Started, err = time.Parse(layout, e.StartedDateTime); err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("its startedDateTime %.40q is not an ISO 8601 time", e.StartedDateTime)
	}
	var early time.Duration
	if !x.Own && x.Started.Nanosecond()%int(time.Millisecond) == 0 {
		// Starts are rounded and durations are not, so a reply could seem to end after the request that it led to.
		early = 2 * time.Millisecond
	}
	after := func(ms float64) time.Time {
		return x.Started.Add(max(time.Duration(min(ms, 1e12)*float64(time.Millisecond))-early, 0))
	}
	t := e.Timings
	head := max(t.Blocked, 0) + max(t.DNS, 0) + max(t.Connect, 0) + max(t.Send, 0) + max(t.Wait, 0)
	x.Answered, x.Ended = after(head), after(max(head, e.Time))
	if t.Receive > 0 { // some writers count the TLS handshake twice in the total
		x.Ended = after(head + t.Receive)
	}
	return nil
}

func (e *entry) readSent(x *Exchange, dir string) (err error) {
	post, header := cmp.Or(e.Request.PostData, &content{}), x.Request.Header
	if header.Get("Content-Type") == "" && !x.Own && post.MimeType != "" && post.MimeType != "application/octet-stream" {
		header.Set("Content-Type", post.MimeType)
	}
	if x.Sent, err = post.bytes(dir); err != nil {
		return fmt.Errorf("its request.postData: %w", err)
	}
	length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	length = max(length, int64(e.Request.BodySize))
	chunked := header.Get("Transfer-Encoding") != "" || x.Own && e.Request.BodySize < 0
	// mitmproxy gives every POST a postData, and Playwright gives a body that it left out an empty text.
	declared := e.Request.PostData != nil && (post.Text == nil || e.Request.BodySize != 0)
	if len(x.Sent) == 0 && (length > 0 || chunked || declared) || !x.Own && isCut(x.Sent, length) {
		x.SentUnread = -1
	}
	return nil
}

// isCut reports whether a writer kept only the start of a body. A change of charset also changes the length.
func isCut(body []byte, length int64) bool { return int64(len(body)) < length && !json.Valid(body) }

func (e *entry) readReceived(x *Exchange, dir string) (err error) {
	c := e.Response.Content
	if x.Header.Get("Content-Type") == "" && len(e.Response.Headers) == 0 && c.MimeType != "" {
		x.Header.Set("Content-Type", c.MimeType)
	}
	bodiless := x.Request.Method == http.MethodHead || x.Status < 200 || x.Status == http.StatusNoContent || x.Status == http.StatusNotModified
	if bodiless { // a browser gives a 304 the body from its cache
		return nil
	}
	if x.Received, err = c.bytes(dir); err != nil {
		return fmt.Errorf("its response.content: %w", err)
	}
	switch {
	case x.Own:
		x.Unseen = c.Text == nil
	case len(x.Received) == 0 && len(e.Messages) > 0:
		x.Received = eventStream(e.Messages)
	case len(x.Received) == 0:
		x.Unseen = x.Header.Get("Content-Length") != "0" && (x.Header.Get("Content-Type") != "" || c.Size > 0)
	default:
		x.Unseen = !contract.IsEvents(contract.MediaType(c.MimeType)) && isCut(x.Received, int64(c.Size))
	}
	return nil
}

// bytes gives the body, or nil if the recording has none.
func (c *content) bytes(dir string) ([]byte, error) {
	switch {
	case c.File != "":
		file, err := os.OpenInRoot(dir, c.File)
		if err != nil {
			return nil, fmt.Errorf("%w; keep the files that were saved with the HAR beside it", err)
		}
		data, err := io.ReadAll(io.LimitReader(file, MaxEntry))
		return data, errors.Join(err, file.Close())
	case c.Text == nil:
		return nil, nil
	case strings.EqualFold(c.Encoding, "base64"):
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(*c.Text, "=\r\n"))
	}
	return []byte(*c.Text), nil
}

// eventStream writes out again the events that a browser has parsed. It gives each the last id that came.
func eventStream(messages []message) []byte {
	var text []byte
	last := ""
	for _, m := range messages {
		if m.EventID != last {
			text, last = fmt.Appendf(text, "id: %s\n", m.EventID), m.EventID
		}
		if m.EventName != "" && m.EventName != "message" {
			text = fmt.Appendf(text, "event: %s\n", m.EventName)
		}
		text = fmt.Appendf(text, "data: %s\n\n", strings.ReplaceAll(m.Data, "\n", "\ndata: "))
	}
	return text
}
