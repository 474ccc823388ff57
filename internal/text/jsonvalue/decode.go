// Package jsonvalue reads JSON and YAML into one set of Go values, with no loss of precision.
//
// A value is a map[string]any, []any, string, bool or nil, or a number: an int when it is an integer that fits,
// a float64 when that prints back as the same number, and a json.Number otherwise.
package jsonvalue

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrLimit marks input that may be well formed, but is past what this package reads.
var ErrLimit = errors.New("past a limit")

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 1000

const maxPooledInput = 1 << 20

var decoders = sync.Pool{New: func() any { return new(decoder) }}

type decoder struct {
	tokens jsontext.Decoder
	input  bytes.Buffer
	names  [256]string // recent member names: replies repeat them, and each would be an allocation
}

// Decode reads exactly one JSON value. Of two members with one name, the last wins.
func Decode(data []byte) (any, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not valid UTF-8")
	}
	d := decoders.Get().(*decoder)
	d.input = *bytes.NewBuffer(data)
	// The bytes are known to be UTF-8, so the second option only admits an escaped lone surrogate, as the grammar does.
	d.tokens.Reset(&d.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := d.document(data)
	if len(data) <= maxPooledInput {
		decoders.Put(d)
	}
	return v, err
}

func (d *decoder) document(data []byte) (any, error) {
	v, err := d.value(0)
	if err != nil {
		return nil, syntaxError(err)
	}
	end := d.tokens.InputOffset()
	for _, c := range data[end:] {
		if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return nil, fmt.Errorf("there is more after the value, which ends at byte %d", end)
		}
	}
	return v, nil
}

func syntaxError(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it ends in the middle of a value")
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.As(err, &syntax):
		return fmt.Errorf("%w, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return err
}

func (d *decoder) value(depth int) (any, error) {
	kind := d.tokens.PeekKind()
	if kind == '{' || kind == '[' {
		if depth >= MaxDepth {
			return nil, fmt.Errorf("%w: it nests more than %d deep", ErrLimit, MaxDepth)
		}
		if _, err := d.tokens.ReadToken(); err != nil {
			return nil, err
		}
		if kind == '{' {
			return d.object(depth + 1)
		}
		return d.array(depth + 1)
	}
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	switch kind {
	case '"':
		return unquote(raw), nil
	case '0':
		return number(raw)
	case 'n':
		return nil, nil
	}
	return kind == 't', nil
}

func (d *decoder) object(depth int) (any, error) {
	members := map[string]any{}
	for d.tokens.PeekKind() != '}' {
		raw, err := d.tokens.ReadValue()
		if err != nil {
			return nil, err
		}
		name := d.name(raw)
		if members[name], err = d.value(depth); err != nil {
			return nil, err
		}
	}
	_, err := d.tokens.ReadToken()
	return members, err
}

func (d *decoder) array(depth int) (any, error) {
	items := []any{}
	for d.tokens.PeekKind() != ']' {
		item, err := d.value(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := d.tokens.ReadToken()
	return items, err
}

func (d *decoder) name(raw []byte) string {
	text := raw[1 : len(raw)-1]
	if len(text) > 32 || bytes.IndexByte(text, '\\') >= 0 {
		return unquote(raw)
	}
	var slot byte
	for _, c := range text {
		slot = slot*31 + c
	}
	if d.names[slot] != string(text) {
		d.names[slot] = string(text)
	}
	return d.names[slot]
}

func unquote(raw []byte) string {
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	// The only error left is a lone surrogate, for which the output holds U+FFFD.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw)
	return string(text)
}
