package client

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/wire/exchange"
)

type compressor interface {
	io.WriteCloser
	Flush() error
}

func compressorOf(coding string, w io.Writer) compressor {
	switch strings.ToLower(coding) {
	case "deflate":
		return zlib.NewWriter(w)
	case "br":
		return brotli.NewWriter(w)
	case "zstd":
		writer, _ := zstd.NewWriter(w)
		return writer
	}
	return gzip.NewWriter(w)
}

// encodedBody is the decoded body of a reply that sends "first", and the rest only once more is closed.
func encodedBody(t *testing.T, codings string, more <-chan struct{}) io.Reader {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", codings)
		inner, outer, twice := strings.Cut(codings, ", ")
		layers := []compressor{compressorOf(inner, w)}
		if twice {
			last := compressorOf(outer, w)
			layers = []compressor{compressorOf(inner, last), last}
		}
		_, _ = io.WriteString(layers[0], "first")
		for _, layer := range layers {
			_ = layer.Flush()
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-more:
		case <-r.Context().Done():
		}
		_, _ = io.WriteString(layers[0], "second")
		for _, layer := range layers {
			_ = layer.Close()
		}
	}))
	t.Cleanup(server.Close)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	require.NoError(t, err)
	request.Header.Set("Accept-Encoding", codings)
	response, err := server.Client().Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	new(Client).Decode(response)
	return response.Body
}

func TestEncodedBodiesAreReadAsTheyArrive(t *testing.T) {
	for _, codings := range []string{"gzip", "deflate", "br", "ZSTD", "gzip, br"} {
		more := make(chan struct{})
		body := encodedBody(t, codings, more)
		first := make([]byte, len("first"))
		_, err := io.ReadFull(body, first)
		require.NoError(t, err, codings)
		close(more)
		rest, err := io.ReadAll(body)
		require.NoError(t, err, codings)
		assert.Equal(t, "firstsecond", string(first)+string(rest), codings)
	}
}

func TestUnknownEncodingIsAnError(t *testing.T) {
	_, err := io.ReadAll(encodedBody(t, "compress", nil))
	assert.ErrorContains(t, err, `encoded as "compress"`)
	assert.NotErrorIs(t, err, exchange.ErrEncoding, "the request asked for it")
}
