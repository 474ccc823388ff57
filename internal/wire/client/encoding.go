package client

import (
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/conform/conform/internal/wire/exchange"
)

const (
	// maxCodings and maxWindow bound the memory that a reply can make its decoders take.
	maxCodings = 4
	maxWindow  = 128 << 20
)

// askForGzip does what http.Transport would, so that every transport sends the same and leaves the reply to decode.
func askForGzip(req *http.Request) {
	if req.Header.Get("Accept-Encoding") == "" && req.Header.Get("Range") == "" && req.Method != http.MethodHead {
		req.Header["Accept-Encoding"] = []string{"gzip"}
	}
}

// Decode undoes a reply's Content-Encoding.
func (c *Client) Decode(response *http.Response) {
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
		d := &decoder{source: source{ReadCloser: response.Body}, codings: codings, gzips: &c.gzips}
		if response.Request != nil {
			d.accepted = strings.ToLower(response.Request.Header.Get("Accept-Encoding"))
		}
		response.Body, response.ContentLength = d, -1
	}
}

// source remembers a failure of the connection, which is not one of the encoding.
type source struct {
	io.ReadCloser
	broken bool
}

func (s *source) Read(data []byte) (int, error) {
	n, err := s.ReadCloser.Read(data)
	s.broken = s.broken || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

// errUnsupported marks a coding that the request asked for, and that is not read here.
var errUnsupported = errors.New("only gzip, deflate, br and zstd are read")

// blame marks an error as the encoding's, if the bytes came as they were sent.
func (d *decoder) blame(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, errUnsupported) || d.broken {
		return err
	}
	return fmt.Errorf("%w: the body cannot be read as %s: %s", exchange.ErrEncoding, strings.Join(d.codings, ", "), err.Error())
}

// decoder starts on the first read, since a stream's first bytes may come long after its head.
type decoder struct {
	source
	accepted string   // the request's Accept-Encoding
	codings  []string // in the order in which they were applied
	plain    io.Reader
	err      error
	gzips    *sync.Pool // of readers, each of which takes longer to make than a reply takes to read
	gzip     *gzip.Reader
}

func (d *decoder) Read(data []byte) (int, error) {
	if d.plain == nil && d.err == nil {
		d.plain, d.err = d.decompressAll()
	}
	if d.err != nil {
		return 0, d.blame(d.err)
	}
	n, err := d.plain.Read(data)
	if d.err = err; err != nil && d.gzip != nil {
		d.gzips.Put(d.gzip)
	}
	return n, d.blame(err)
}

func (d *decoder) decompressAll() (body io.Reader, err error) {
	body, codings := &d.source, d.codings
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("the body is encoded %d times over, and at most %d are undone", len(codings), maxCodings)
	}
	for _, coding := range slices.Backward(codings) {
		if body, err = d.decompress(body, coding); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (d *decoder) decompress(body io.Reader, coding string) (io.Reader, error) {
	switch coding {
	case "gzip", "x-gzip":
		if d.gzip, _ = d.gzips.Get().(*gzip.Reader); d.gzip == nil {
			d.gzip = new(gzip.Reader)
		}
		return d.gzip, d.gzip.Reset(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return brotli.NewReader(body), nil
	case "zstd":
		// With a concurrency of 1 it starts no goroutine, and so needs no Close.
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	}
	if strings.Contains(d.accepted, coding) || strings.Contains(d.accepted, "*") {
		return nil, fmt.Errorf("the body is encoded as %q, and %w", coding, errUnsupported)
	}
	return nil, fmt.Errorf("%q is no coding that was asked for", coding)
}
