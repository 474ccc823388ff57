package har_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/conform/conform/internal/traffic/har"
)

func read(t *testing.T, text string) (all []*har.Exchange, err error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.har"), []byte(text), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "body.json"), []byte("{}"), 0o600))
	r, err := har.Open(filepath.Join(dir, "a.har"))
	if err != nil {
		return nil, err
	}
	defer func() { require.NoError(t, r.Close()) }()
	for {
		x, err := r.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, x)
	}
}

func archive(rest string) string {
	return `{"log":{"pages":[{"entries":1}],"entries":[
		{"request":{"method":"GET","url":"data:,x"}},
		{"startedDateTime":"2026-03-01T10:00:00.123+01:00","time":4.5,"timings":{"dns":-1,"wait":3},
		 "request":{"method":"GET","url":"https://a.test/100%?q=1#top","headers":[{"name":":path","value":"/"}]},` + rest + `}],"creator":{}}}`
}

func replying(content string) string {
	return archive(`"response":{"status":200,"headers":[{"name":"content-type","value":"application/json"}],"content":` + content + `}`)
}

func TestBodiesAsEachWriterSavesThem(t *testing.T) {
	plain := replying(`{"size":2,"text":"{}"}`)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, err = io.WriteString(z, plain)
	require.NoError(t, errors.Join(err, z.Close()))
	var deflated bytes.Buffer
	zhar, _ := zlib.NewWriterLevel(&deflated, zlib.BestCompression)
	_, err = io.WriteString(zhar, plain)
	require.NoError(t, errors.Join(err, zhar.Close()))
	for name, text := range map[string]string{
		"zhar":  deflated.String(),
		"plain": plain, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), "UTF-16": wide, "gzip": zipped.String(),
		"base64": replying(`{"size":2,"text":"e30=","encoding":"base64"}`), "attached": replying(`{"size":-1,"_file":"body.json"}`),
	} {
		all, err := read(t, text)
		require.NoError(t, err, name)
		require.Len(t, all, 1, name)
		assert.Equal(t, "{}", string(all[0].Received), name)
		assert.False(t, all[0].Unseen, name)
		assert.Equal(t, "/100%", all[0].Request.URL.Path, name)
		assert.Empty(t, all[0].Request.Header, name)
	}
}

func TestWhatAWriterLeftOutIsUnseen(t *testing.T) {
	for _, content := range []string{`{"size":2}`, `{"size":0,"text":""}`, `{"size":900,"text":"{\"a\":"}`} {
		all, err := read(t, replying(content))
		require.NoError(t, err)
		assert.True(t, all[0].Unseen, content)
	}
}

func TestAnEmptyPostDataIsNoBodyOnlyWhereItsSizeIsZero(t *testing.T) {
	for size, unread := range map[string]int64{"0": 0, "-1": -1, "12": -1} {
		all, err := read(t, strings.Replace(replying("{}"), `"headers":[{"name":":path"`, `"postData":{"text":""},"bodySize":`+size+`,"headers":[{"name":":path"`, 1))
		require.NoError(t, err)
		assert.Equal(t, unread, all[0].SentUnread, size)
	}
}

func TestEventsThatABrowserParsedAreAStreamAgain(t *testing.T) {
	all, err := read(t, archive(`"response":{"status":200,"content":{"mimeType":"text/event-stream"},"_error":"net::ERR_ABORTED"},
		"_eventSourceMessages":[{"eventName":"message","eventId":"1","data":"a\nb"},{"eventName":"end","eventId":"1","data":"c"}]`))
	require.NoError(t, err)
	assert.Equal(t, "id: 1\ndata: a\ndata: b\n\nevent: end\ndata: c\n\n", string(all[0].Received))
	assert.Equal(t, "hung up", all[0].Ending)
}

func TestBadFilesNameTheirCause(t *testing.T) {
	whole := replying(`{}`)
	for text, want := range map[string]string{
		"":                                   "it is empty",
		"<html>":                             "it is not JSON",
		"[]":                                 "no log.entries",
		`{"log":{"version":"1.2"}}`:          "no log.entries",
		`{"log":{"entries":{}}}`:             "not a list",
		"PK\x03\x04":                         "zip archive",
		`{"log":{"entries":[{}]}}`:           "entry 1: it has no request.method",
		whole[:200]:                          "entry 2: the file ends too early",
		whole[:len(whole)-1]:                 "ends too early",
		whole + whole:                        "more follows",
		replying(`{"text":7}`):               "response/content/text does not have the type",
		replying(`{"_file":"../body.json"}`): "escapes",
	} {
		_, err := read(t, text)
		assert.ErrorContains(t, err, want)
	}
}
