package stream

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"
)

// Event is one block of an event stream, or one comment line. A browser dispatches only those with HasData.
type Event struct {
	Name     string // "" when the block had no event field
	ID       string
	HasID    bool   // this block had an id field
	LastID   string // what a client would send as Last-Event-ID after this block
	Data     []byte // valid until the next call of Next
	HasData  bool
	Comment  bool // a comment line, with its text in Data
	Retry    int  // milliseconds
	HasRetry bool
}

// SSE reads server-sent events by the WHATWG rules, and also shows what a browser hides.
type SSE struct {
	scanner  scanner
	maxFrame int
	block    Event
	data     []byte
	size     int // of the block's field lines so far
	lastID   string
	lastName string
	err      error
}

// NewSSE returns a reader that refuses an event whose lines hold more than maxFrame bytes.
func NewSSE(r io.Reader, maxFrame int) *SSE {
	return &SSE{scanner: scanner{r: r, loneCR: true}, maxFrame: maxFrame}
}

// Next returns the next comment, or the next block that has data, an id or a retry time.
// After an error, which is io.EOF at a clean end, every call returns that error.
func (s *SSE) Next() (Event, error) {
	if s.size == 0 && cap(s.data) > keptBuffer {
		s.data = nil
	}
	for s.err == nil {
		line, err := s.scanner.line(s.maxFrame - s.size)
		switch {
		case err != nil:
			s.end(line, err)
		case len(line) == 0:
			if e := s.dispatch(); e.HasData || e.HasID || e.HasRetry {
				return e, nil
			}
		case line[0] == ':':
			return Event{Comment: true, Data: fieldValue(line[1:]), LastID: s.lastID}, nil
		default:
			s.field(line)
		}
	}
	return Event{}, s.err
}

func (s *SSE) end(rest []byte, err error) {
	if s.err = err; !errors.Is(err, io.EOF) {
		return
	}
	// A trailing comment or retry time is no lost event.
	lost := s.block.HasData || s.block.HasID || s.block.Name != ""
	if lost || len(bytes.TrimSpace(rest)) > 0 && rest[0] != ':' {
		s.err = ErrCut
	}
}

func (s *SSE) dispatch() Event {
	e := s.block
	if e.HasID {
		s.lastID = e.ID
	}
	e.LastID = s.lastID
	if e.HasData {
		e.Data = s.data
	}
	s.block, s.data, s.size = Event{}, s.data[:0], 0
	return e
}

func (s *SSE) field(line []byte) {
	s.size += len(line)
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = fieldValue(value)
	switch string(name) {
	case "data":
		if s.block.HasData {
			s.data = append(s.data, '\n')
		}
		s.data, s.block.HasData = append(s.data, value...), true
	case "event":
		if s.lastName != string(value) {
			s.lastName = string(value)
		}
		s.block.Name = s.lastName
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			s.block.ID, s.block.HasID = string(value), true
		}
	case "retry":
		if n, err := strconv.ParseUint(string(value), 10, strconv.IntSize-1); err == nil {
			s.block.Retry, s.block.HasRetry = int(n), true
		}
	}
}

// fieldValue drops the one optional space, and decodes UTF-8 as browsers do.
func fieldValue(b []byte) []byte {
	b = bytes.TrimPrefix(b, []byte(" "))
	if utf8.Valid(b) {
		return b
	}
	out := make([]byte, 0, len(b)+2)
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		if r == utf8.RuneError && size == 1 {
			// The whole beginning of an unfinished character becomes one U+FFFD.
			for size < len(b) && !utf8.FullRune(b[:size+1]) {
				size++
			}
		}
		out, b = utf8.AppendRune(out, r), b[size:]
	}
	return out
}
