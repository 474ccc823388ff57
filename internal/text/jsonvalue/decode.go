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

var decoders = sync.Pool{New: func() any { return new(decoder) }}

type decoder struct {
	names [256]string // recent member names: replies repeat them, and each would be an allocation
}

// Decode reads exactly one JSON value. Of two members with one name, the last wins.
func Decode(data []byte) (any, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not valid UTF-8")
	}
	at := SkipSpace(data, 0)
	if at == len(data) {
		return nil, errors.New("it is empty")
	}
	v, end := DecodeAt(data, at, 0)
	if end == Refused {
		return nil, flawIn(data)
	}
	if SkipSpace(data, end) < len(data) {
		return nil, fmt.Errorf("there is more after the value, which ends at byte %d", end)
	}
	return v, nil
}

// DecodeAt is Skip, and gives the value too.
func DecodeAt(data []byte, at, depth int) (v any, end int) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	return d.value(data, at, depth)
}

// flawIn has the library say why a text was refused.
func flawIn(data []byte) error {
	// The bytes are known to be UTF-8, so the second option only admits an escaped lone surrogate, as the grammar does.
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := tokens.ReadToken()
		var syntax *jsontext.SyntacticError
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it ends in the middle of a value")
		case errors.As(err, &syntax):
			return fmt.Errorf("%w, at byte %d", syntax.Err, syntax.ByteOffset)
		case err != nil:
			return err
		case tokens.StackDepth() > MaxDepth:
			return fmt.Errorf("%w: it nests more than %d deep", ErrLimit, MaxDepth)
		case token.Kind() == '0':
			if err := checkSize([]byte(token.String())); err != nil {
				return err
			}
		}
	}
}

func (d *decoder) value(data []byte, at, depth int) (any, int) {
	switch data[at] {
	case '{':
		return d.object(data, at, depth)
	case '[':
		return d.array(data, at, depth)
	}
	return scalar(data, at)
}

func scalar(data []byte, at int) (any, int) {
	switch data[at] {
	case '"':
		switch end, plain := ScanString(data, at); {
		case end == Refused:
			return nil, Refused
		case plain:
			return string(data[at+1 : end-1]), end
		default:
			return string(unescape(data[at:end])), end
		}
	case 't', 'f':
		return data[at] == 't', Skip(data, at, 0)
	case 'n':
		return nil, Skip(data, at, 0)
	}
	end, whole := ScanNumber(data, at)
	if end == Refused {
		return nil, Refused
	}
	return number(data[at:end], whole), end
}

func (d *decoder) object(data []byte, at, depth int) (any, int) {
	members := map[string]any{}
	next, more := Enter(data, at, depth)
	for more {
		name, start := ScanName(data, next)
		if start == Refused {
			return nil, Refused
		}
		member, end := d.value(data, start, depth+1)
		members[d.name(name)] = member
		next, more = Next(data, end, '}')
	}
	return members, next
}

func (d *decoder) array(data []byte, at, depth int) (any, int) {
	items := []any{}
	next, more := Enter(data, at, depth)
	for more {
		item, end := d.value(data, next, depth+1)
		items = append(items, item)
		next, more = Next(data, end, ']')
	}
	return items, next
}

func (d *decoder) name(text []byte) string {
	if len(text) > 32 {
		return string(text)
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

// unescape gives the text of a string that ScanString has passed.
func unescape(quoted []byte) []byte {
	// The only error left is a lone surrogate, for which the output holds U+FFFD.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return text
}
