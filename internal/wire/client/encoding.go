package client

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// decode undoes a Content-Encoding that net/http left alone, as it does when the caller chose Accept-Encoding.
func decode(response *http.Response) {
	if response.Uncompressed { // the contract may ask for the header that net/http took away
		response.Header.Set("Content-Encoding", "gzip")
		return
	}
	if codings := response.Header["Content-Encoding"]; len(codings) > 0 && response.Body != http.NoBody && !strings.EqualFold(codings[0], "identity") {
		response.Body, response.ContentLength = &decoder{ReadCloser: response.Body, coding: strings.ToLower(codings[0])}, -1
	}
}

// decoder starts on the first read, since a stream's first bytes may come long after its head.
type decoder struct {
	io.ReadCloser
	coding string
	plain  io.Reader
	err    error
}

func (d *decoder) Read(data []byte) (int, error) {
	switch {
	case d.plain != nil || d.err != nil:
	case d.coding == "gzip" || d.coding == "x-gzip":
		d.plain, d.err = gzip.NewReader(d.ReadCloser)
	case d.coding == "deflate":
		d.plain, d.err = zlib.NewReader(d.ReadCloser)
	default:
		d.err = fmt.Errorf("the body is encoded as %q, and only gzip and deflate are read", d.coding)
	}
	if d.err != nil {
		return 0, d.err
	}
	return d.plain.Read(data)
}
