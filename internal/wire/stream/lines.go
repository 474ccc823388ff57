package stream

import (
	"bytes"
	"errors"
	"io"
)

// Lines reads newline-delimited JSON, or a JSON text sequence.
type Lines struct {
	scanner  scanner
	maxLine  int
	err      error
	sequence *sequence // nil unless the stream is a JSON text sequence
	values   *values   // nil unless it is JSON values that follow each other
}

// NewLines returns a reader that refuses a line of more than maxLine bytes.
func NewLines(r io.Reader, maxLine int) *Lines {
	return &Lines{scanner: scanner{r: r}, maxLine: maxLine}
}

// Next returns the next line that is not blank, valid until the next call. A last line needs no newline.
// After an error, which is io.EOF at the end, every call returns that error.
func (l *Lines) Next() ([]byte, error) {
	if l.values != nil {
		return l.values.next()
	}
	if l.sequence != nil {
		return l.nextRecord()
	}
	for l.err == nil {
		var line []byte
		line, l.err = l.scanner.line(l.maxLine)
		if (l.err == nil || errors.Is(l.err, io.EOF)) && len(bytes.Trim(line, " \t\r")) > 0 {
			return line, nil
		}
	}
	return nil, l.err
}
