package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// plainReply is a reply whose head was read by readPlain, in one allocation.
type plainReply struct {
	http.Response
	body sizedBody
}

// readPlain reads the commonest kind of head, whose names and values then share one string: it has all come, and gives
// the length of a body on a connection that stays open. For any other it takes nothing, and leaves net/http to judge.
func readPlain(reader *bufio.Reader, req *http.Request) *http.Response {
	buffered, _ := reader.Peek(reader.Buffered()) // it asks for no more than is there
	end := bytes.Index(buffered, []byte("\r\n\r\n"))
	if end < 0 || req.Method == http.MethodHead || !bytes.HasPrefix(buffered, []byte("HTTP/1.1 20")) {
		return nil
	}
	line, fields, _ := strings.Cut(string(buffered[:end+2]), "\r\n")
	status := line[len("HTTP/1.1 "):]
	if len(status) < 4 || status[2] < '0' || status[2] > '3' || status[3] != ' ' || !httpguts.ValidHeaderFieldValue(status) {
		return nil
	}
	header := plainHeader(fields)
	length, connection := header["Content-Length"], header["Connection"]
	keptOpen := connection == nil || strings.EqualFold(connection[0], "keep-alive")
	if length == nil || !keptOpen || header["Transfer-Encoding"] != nil || header["Pragma"] != nil {
		return nil
	}
	size, err := strconv.ParseUint(length[0], 10, 62)
	if err != nil || size == 0 {
		return nil
	}
	_, _ = reader.Discard(end + 4) // it is there
	reply := &plainReply{body: sizedBody{reader, int64(size)}, Response: http.Response{
		Status: status, StatusCode: http.StatusOK + int(status[2]-'0'), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: int64(size), Request: req,
	}}
	reply.Body = &reply.body
	return &reply.Response
}

// plainHeader gives nil if a field is folded, repeated or malformed.
func plainHeader(fields string) http.Header {
	count := strings.Count(fields, "\n")
	header, values := make(http.Header, count), make([]string, count)
	for i := range values {
		end := strings.IndexByte(fields, '\n')
		line, endsWell := strings.CutSuffix(fields[:end], "\r")
		name, value, hasColon := strings.Cut(line, ":")
		if !endsWell || !hasColon || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil
		}
		values[i], fields = textproto.TrimString(value), fields[end+1:]
		header[textproto.CanonicalMIMEHeaderKey(name)] = values[i : i+1 : i+1]
	}
	if len(header) < count {
		return nil
	}
	return header
}

// sizedBody is a body with a Content-Length. It gives io.EOF with its last bytes.
type sizedBody struct {
	source *bufio.Reader
	left   int64
}

func (b *sizedBody) Read(data []byte) (n int, err error) {
	if b.left > 0 {
		n, err = b.source.Read(data[:min(int64(len(data)), b.left)])
	}
	switch b.left -= int64(n); {
	case b.left == 0:
		return n, io.EOF
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (*sizedBody) Close() error { return nil }
