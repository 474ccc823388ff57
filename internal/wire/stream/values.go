package stream

import (
	"encoding/json"
	"errors"
	"io"
)

// values reads JSON values that follow each other with no framing.
type values struct {
	source  io.LimitedReader
	decoder *json.Decoder
	maxSize int64
	err     error
}

func newValues(r io.Reader, maxSize int) *values {
	v := &values{source: io.LimitedReader{R: r}, maxSize: int64(maxSize)}
	v.decoder = json.NewDecoder(&v.source)
	return v
}

// next gives what is no JSON as a last record, for the validator to object to.
func (v *values) next() ([]byte, error) {
	if v.err != nil {
		return nil, v.err
	}
	var value json.RawMessage
	v.source.N = v.maxSize + 1
	v.err = v.decoder.Decode(&value)
	_, malformed := errors.AsType[*json.SyntaxError](v.err)
	switch {
	case v.source.N == 0:
		v.err = ErrTooLarge
	case malformed, errors.Is(v.err, io.ErrUnexpectedEOF):
		v.err = io.EOF
		return io.ReadAll(v.decoder.Buffered())
	}
	return value, v.err
}
