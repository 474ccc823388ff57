package har

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/route"
	"github.com/conform/conform/internal/text/secret"
)

// Masks keep secrets out of a recording.
type Masks struct {
	Text   func(string) string
	Header func(name, value string) string
	URL    func(method string, u *url.URL) string
}

// Writer writes a HAR file, an entry at a time. It is safe for concurrent use.
type Writer struct {
	masks Masks

	head string

	mu      sync.Mutex
	file    *os.File
	regular bool // it can be written over, as a pipe cannot
	entries int
	err     error
}

const tail = "\n]}}\n"

// Create opens a file. version is conform's own. What the file holds stays until the first entry, and after each entry
// it is a whole archive, so nothing is lost if the process is killed.
func Create(path, version string, masks Masks) (*Writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	quoted, _ := jsontext.AppendQuote(nil, version)
	w := &Writer{masks: masks, file: file, regular: info.Mode().IsRegular()}
	w.head = fmt.Sprintf(`{"log":{"version":"1.2","creator":{"name":"conform","version":%s},"entries":[`, quoted)
	switch {
	case !w.regular:
		_, w.err = file.WriteString(w.head)
	case info.Size() == 0:
		_, w.err = file.WriteString(w.head + tail)
	}
	return w, nil
}

// Write adds an entry. Close reports any error.
func (w *Writer) Write(x *Exchange) {
	entry := w.entry(x)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.add(entry)
	}
}

func (w *Writer) add(e entry) (err error) {
	before, after := ",\n", tail
	switch first := w.entries == 0; {
	case !w.regular && first:
		before, after = "\n", ""
	case !w.regular:
		after = ""
	case first:
		before = w.head + "\n"
		_, err = w.file.Seek(0, io.SeekStart)
		err = errors.Join(err, w.file.Truncate(0))
	default:
		_, err = w.file.Seek(-int64(len(tail)), io.SeekCurrent)
	}
	if err != nil {
		return err
	}
	w.entries++
	// One write leaves the least time in which the file is not whole. The buffer has room for escapes, and for the
	// quarter that the encoder wants free.
	const headers = 4 << 10
	data := bytes.NewBuffer(make([]byte, 0, headers+int(e.Response.Content.Size*1.75)))
	data.WriteString(before)
	if err := json.MarshalWrite(data, e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	data.WriteString(after)
	_, err = data.WriteTo(w.file)
	return err
}

// Close ends the file.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.regular && w.err == nil {
		_, w.err = w.file.WriteString(tail)
	}
	return errors.Join(w.err, w.file.Close())
}

func (w *Writer) entry(x *Exchange) entry {
	ms := func(from, to time.Time) float64 { return float64(to.Sub(from)) / float64(time.Millisecond) }
	e := entry{
		StartedDateTime: x.Started.UTC().Format("2006-01-02T15:04:05.000000000Z"), Time: ms(x.Started, x.Ended),
		Timings: timings{Wait: ms(x.Started, x.Answered), Receive: ms(x.Answered, x.Ended)},
		Conform: &own{Provoked: x.Provoked, Ending: x.Ending},
		Request: request{
			Method: x.Request.Method, URL: w.masks.URL(x.Request.Method, x.Request.URL), HTTPVersion: "HTTP/1.1",
			Headers: w.pairs(x.Request.Header), HeadersSize: -1, BodySize: float64(cmp.Or(x.SentUnread, int64(len(x.Sent)))),
		},
		Response: response{
			Status: x.Status, StatusText: http.StatusText(x.Status), HTTPVersion: "HTTP/1.1", Headers: w.pairs(x.Header),
			RedirectURL: w.masks.Text(x.Header.Get("Location")), HeadersSize: -1, BodySize: -1,
			Content: content{MimeType: x.Header.Get("Content-Type")},
		},
	}
	if _, query, found := strings.Cut(e.Request.URL, "?"); found {
		values := route.Query(query) // what it cannot read is still in the URL
		for _, name := range slices.Sorted(maps.Keys(values)) {
			for _, value := range values[name] {
				e.Request.QueryString = append(e.Request.QueryString, pair{name, value})
			}
		}
	}
	if len(x.Sent) > 0 && x.SentUnread == 0 {
		e.Request.PostData = new(w.content(x.Request.Header, x.Sent))
	}
	if !x.Unseen {
		e.Response.Content = w.content(x.Header, x.Received)
	}
	return e
}

func (w *Writer) pairs(header http.Header) []pair {
	var pairs []pair
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			pairs = append(pairs, pair{name, w.masks.Header(name, value)})
		}
	}
	return pairs
}

func (w *Writer) content(header http.Header, body []byte) content {
	text := w.masks.Text(string(body))
	if contract.MediaType(header.Get("Content-Type")) == "application/x-www-form-urlencoded" {
		text = secret.MaskPairs(text, secret.IsCredential)
	}
	c := content{Size: float64(len(text)), MimeType: header.Get("Content-Type"), Text: &text}
	if !utf8.ValidString(text) {
		text, c.Encoding = base64.StdEncoding.EncodeToString([]byte(text)), "base64"
	}
	return c
}
