package client

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlainHeadIsReadAsNetHTTPReadsIt(t *testing.T) {
	const sample = "HTTP/1.1 201 Created\r\nserver: x\r\nContent-Length: 5\r\nX-Empty:\r\nConnection: keep-alive\r\nX-É: \tcafé \r\n\r\nhello, and more"
	pieces := []string{"", " ", "\t", "\r", "\n", "\r\n", ":", "0", "4", "-", "+", "\x00", "é", "\r\nContent-Length: 2\r\n", "\r\nTransfer-Encoding: chunked\r\n", "\r\nConnection: close\r\n"}
	random, request, taken := rand.New(rand.NewPCG(1, 2)), &http.Request{Method: http.MethodGet}, 0
	for range 20_000 {
		text := bytes.Replace([]byte(sample), []byte("É"), []byte("e"), 1)
		for range random.IntN(3) {
			at := random.IntN(len(text))
			text = slices.Replace(text, at, at+random.IntN(2), []byte(pieces[random.IntN(len(pieces))])...)
		}
		text = text[:len(text)-random.IntN(13)]
		reader := bufio.NewReader(bytes.NewReader(text))
		_, _ = reader.Peek(1)
		got := readPlain(reader, request) //nolint:bodyclose // it is in memory
		if got == nil {
			require.Equal(t, len(text), reader.Buffered())
			continue
		}
		taken++
		want, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(text)), request) //nolint:bodyclose // the same
		require.NoError(t, err, "%q", text)
		wantBody, wantErr := io.ReadAll(want.Body)
		gotBody, gotErr := io.ReadAll(got.Body)
		got.Body, want.Body = nil, nil
		require.Equal(t, []any{want, wantBody, wantErr}, []any{got, gotBody, gotErr}, "%q", text)
	}
	assert.Greater(t, taken, 5000)
}
