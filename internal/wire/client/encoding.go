package client

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxCodings and maxWindow bound the memory that a reply can make its decoders take.
	maxCodings = 4
	maxWindow  = 128 << 20
)

// decode undoes a Content-Encoding that net/http left alone: any but the gzip that it asked for itself.
func decode(response *http.Response) {
	if response.Uncompressed { // the contract may ask for the header that net/http took away
		response.Header.Set("Content-Encoding", "gzip")
		return
	}
	var codings []string
	for _, line := range response.Header["Content-Encoding"] {
		for coding := range strings.SplitSeq(strings.ToLower(line), ",") {
			coding = strings.TrimSpace(coding)
			if coding != "" && coding != "identity" {
				codings = append(codings, coding)
			}
		}
	}
	if len(codings) > 0 && response.Body != http.NoBody {
		response.Body, response.ContentLength = &decoder{ReadCloser: response.Body, codings: codings}, -1
	}
}

// decoder starts on the first read, since a stream's first bytes may come long after its head.
type decoder struct {
	io.ReadCloser
	codings []string // in the order in which they were applied
	plain   io.Reader
	err     error
}

func (d *decoder) Read(data []byte) (int, error) {
	if d.plain == nil && d.err == nil {
		d.plain, d.err = decompressAll(d.ReadCloser, d.codings)
	}
	if d.err != nil {
		return 0, d.err
	}
	return d.plain.Read(data)
}

func decompressAll(body io.Reader, codings []string) (_ io.Reader, err error) {
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("the body is encoded %d times over, and at most %d are undone", len(codings), maxCodings)
	}
	for _, coding := range slices.Backward(codings) {
		if body, err = decompress(body, coding); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func decompress(body io.Reader, coding string) (io.Reader, error) {
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return brotli.NewReader(body), nil
	case "zstd":
		// With a concurrency of 1 it starts no goroutine, and so needs no Close.
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	}
	return nil, fmt.Errorf("the body is encoded as %q, and only gzip, deflate, br and zstd are read", coding)
}
