package stream

import (
	"bytes"
	"errors"
	"io"

	"github.com/conform/conform/internal/openapi/contract"
)

// RecordSeparator starts each value of a JSON text sequence (RFC 7464).
const RecordSeparator = 0x1e

// NewRecords returns a reader of the JSON values in a stream of the given media type: one to a line or, in a JSON text
// sequence, one after each RecordSeparator. Such a record keeps its separator, so that a missing one can be noticed.
// Under the media type of one JSON value, the values follow each other, with or without line ends.
func NewRecords(r io.Reader, mediaType string, maxRecord int) *Lines {
	l := NewLines(r, maxRecord)
	if contract.IsSequence(mediaType) {
		l.sequence = &sequence{}
	} else if contract.IsJSON(mediaType) {
		l.values = newValues(r, maxRecord)
	}
	return l
}

// sequence gathers a record that may span lines. It follows the brackets, so that a record is given out at the
// newline that completes it, without a wait for the next separator.
type sequence struct {
	record            []byte
	unread            []byte // of the current line
	midLine           bool
	depth             int
	inString, escaped bool
}

func (l *Lines) nextRecord() ([]byte, error) {
	s := l.sequence
	*s = sequence{unread: s.unread, midLine: s.midLine}
	for {
		if !s.midLine {
			if l.err != nil {
				break
			}
			s.unread, l.err = l.scanner.line(l.maxLine)
		}
		s.take()
		switch {
		case len(s.record) > l.maxLine:
			s.midLine, l.err = false, ErrTooLarge
			return nil, l.err
		case s.blank():
		case s.midLine, s.depth <= 0 && l.err == nil:
			return s.record, nil
		default:
			s.record = append(s.record, '\n')
		}
	}
	if errors.Is(l.err, io.EOF) && !s.blank() {
		return s.record, nil
	}
	return nil, l.err
}

func (s *sequence) blank() bool { return len(bytes.TrimLeft(s.record, "\x1e \t\r")) == 0 }

// take moves the current line into the record, up to a separator that starts the next record.
func (s *sequence) take() {
	for i, c := range s.unread {
		switch {
		case c == RecordSeparator && !s.blank():
			s.unread, s.midLine = s.unread[i:], true
			return
		case c == RecordSeparator:
			s.record = s.record[:0]
		case s.escaped:
			s.escaped = false
		case c == '"':
			s.inString = !s.inString
		case s.inString:
			s.escaped = c == '\\'
		case c == '{' || c == '[':
			s.depth++
		case c == '}' || c == ']':
			s.depth--
		}
		s.record = append(s.record, c)
	}
	s.unread, s.midLine = nil, false
}
