// Package stream reads server-sent events and newline-delimited JSON as they arrive, in bounded memory.
package stream

import (
	"bytes"
	"errors"
	"io"
)

var (
	// ErrCut means that the stream ended inside an event, which a browser would drop without a word.
	ErrCut = errors.New("the stream ended inside an event, before its blank line")
	// ErrTooLarge means that an event or a line is longer than the reader's limit.
	ErrTooLarge = errors.New("a frame is larger than the limit")
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// idleBuffer is what a quiet stream holds; a buffer that grew past keptBuffer is let go once it is drained.
	idleBuffer = 512
	keptBuffer = 2048
)

// scanner cuts a stream into lines. It never reads while it holds a whole line.
type scanner struct {
	r          io.Reader
	loneCR     bool // a CR ends a line by itself
	buf        []byte
	start, end int  // the unread bytes
	searched   int  // how many of them are known to hold no line ending
	afterCR    bool // an LF that comes next belongs to the last line's ending
	begun      bool
	err        error
}

// line returns the next line, valid until the next call. With the reader's error it returns the unfinished rest.
func (s *scanner) line(limit int) ([]byte, error) {
	for {
		if s.afterCR && s.start < s.end {
			s.afterCR = false
			if s.buf[s.start] == '\n' {
				s.start++
			}
		}
		unread := s.buf[s.start:s.end]
		if i := s.ending(unread[s.searched:]); i >= 0 {
			i += s.searched
			s.start, s.searched, s.afterCR = s.start+i+1, 0, unread[i] == '\r'
			return s.finish(unread[:i], limit, nil)
		}
		s.searched = len(unread)
		if len(unread)-len(byteOrderMark)-1 > limit {
			return nil, ErrTooLarge
		}
		if s.err != nil {
			s.start, s.searched = s.end, 0
			return s.finish(unread, limit, s.err)
		}
		s.fill()
	}
}

func (s *scanner) ending(b []byte) int {
	lf := bytes.IndexByte(b, '\n')
	if !s.loneCR {
		return lf
	}
	if lf >= 0 {
		b = b[:lf]
	}
	if cr := bytes.IndexByte(b, '\r'); cr >= 0 {
		return cr
	}
	return lf
}

func (s *scanner) finish(line []byte, limit int, err error) ([]byte, error) {
	if !s.begun {
		s.begun = true
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	line = bytes.TrimSuffix(line, []byte("\r"))
	if len(line) > limit {
		return nil, ErrTooLarge
	}
	return line, err
}

func (s *scanner) fill() {
	unread := s.buf[s.start:s.end]
	switch {
	case s.buf == nil, len(unread) == 0 && len(s.buf) > keptBuffer:
		s.buf = make([]byte, idleBuffer)
	case len(unread) == len(s.buf), s.end == len(s.buf) && len(s.buf) < keptBuffer:
		s.buf = make([]byte, 2*len(s.buf))
		copy(s.buf, unread)
	case s.start > 0:
		copy(s.buf, unread)
	}
	s.start, s.end = 0, len(unread)
	for range 100 {
		n, err := s.r.Read(s.buf[s.end:])
		s.end, s.err = s.end+n, err
		if n > 0 || err != nil {
			return
		}
	}
	s.err = io.ErrNoProgress
}
