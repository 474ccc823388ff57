package selftest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/stream"
)

// rewriteBody edits a JSON body, or each line or event of a stream. edit is given an event's name with its data.
func rewriteBody(response *http.Response, edit func(name string, value any) (any, bool)) {
	apply := func(name string, data []byte) []byte {
		if value, err := jsonvalue.Decode(data); err == nil {
			if edited, changed := edit(name, value); changed {
				data, _ = jsonvalue.Encode(edited) // made of JSON values alone
			}
		}
		return data
	}
	source := response.Body
	pieces := &pieceReader{Closer: source}
	switch mediaType := contract.MediaType(response.Header.Get("Content-Type")); {
	case contract.IsEvents(mediaType):
		events := stream.NewSSE(source, exchange.MaxFrame)
		pieces.next = func() ([]byte, error) {
			event, err := events.Next()
			if err != nil {
				return nil, err
			}
			event.Data = apply(event.Name, event.Data)
			return encodeEvent(event), nil
		}
	case contract.IsLines(mediaType):
		lines := stream.NewLines(source, exchange.MaxFrame)
		pieces.next = func() ([]byte, error) {
			line, err := lines.Next()
			return fmt.Appendln(nil, string(apply("", line))), err
		}
	case contract.IsJSON(mediaType):
		pieces.next = func() ([]byte, error) {
			body, err := io.ReadAll(source)
			if err == nil && len(body) == 0 {
				err = io.EOF
			}
			return apply("", body), err
		}
	default:
		return
	}
	response.Body, response.ContentLength = pieces, -1
}

func encodeEvent(event stream.Event) []byte {
	if event.Comment {
		return fmt.Appendf(nil, ":%s\n", event.Data)
	}
	var block []byte
	if event.Name != "" {
		block = fmt.Appendf(block, "event: %s\n", event.Name)
	}
	if event.HasID {
		block = fmt.Appendf(block, "id: %s\n", event.ID)
	}
	if event.HasData {
		block = fmt.Appendf(block, "data: %s\n", bytes.ReplaceAll(event.Data, []byte("\n"), []byte("\ndata: ")))
	}
	return append(block, '\n')
}

// pieceReader makes the next piece only when the last has been read, so a frame is edited only if it is wanted.
type pieceReader struct {
	io.Closer
	next func() ([]byte, error)
	rest []byte
}

func (r *pieceReader) Read(data []byte) (n int, err error) {
	if len(r.rest) == 0 {
		if r.rest, err = r.next(); err != nil {
			r.rest = nil
			return 0, err
		}
	}
	n = copy(data, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
