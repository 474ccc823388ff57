package har

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxEntry is the most that one entry may take in a file.
const MaxEntry = 128 << 20

var errEntryTooLarge = fmt.Errorf("it is over the limit of %d MiB; record without that body", MaxEntry>>20)

// Reader reads a HAR file's entries in their order.
type Reader struct {
	path    string
	file    *os.File
	source  metered
	decoder *jsontext.Decoder
	count   int
}

// Open reads a file as far as its first entry. Close the reader afterwards.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{path: path, file: file}
	if err := r.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is no HAR file: %w", path, err), file.Close())
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

func (r *Reader) start() (err error) {
	buffered := bufio.NewReaderSize(r.file, 64<<10)
	source := io.Reader(buffered)
	switch start, err := buffered.Peek(4); {
	case len(start) == 0 && errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case len(start) == 0:
		return err
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return errors.New("it is a zip archive; unpack it, and name the .har file in it")
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		if source, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	case bytes.HasPrefix(start, []byte("\x78\xda")): // mitmproxy's .zhar
		if source, err = zlib.NewReader(buffered); err != nil {
			return err
		}
	}
	r.source.Reader = transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	r.decoder = jsontext.NewDecoder(&r.source, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for _, name := range []string{"log", "entries"} {
		if err := r.enter(name); err != nil {
			return err
		}
	}
	if token, err := r.decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return errors.New("its log.entries is not a list")
	}
	return nil
}

// enter reads into an object, as far as the value of one of its members.
func (r *Reader) enter(name string) error {
	absent := errors.New("it has no log.entries")
	token, err := r.decoder.ReadToken()
	if err == nil && token.Kind() != '{' {
		return absent
	}
	for err == nil {
		switch token, err = r.decoder.ReadToken(); {
		case err != nil:
		case token.Kind() == '}':
			return absent
		case token.String() == name:
			return nil
		default:
			err = r.decoder.SkipValue()
		}
	}
	return r.explain(err)
}

func (r *Reader) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the file ends too early, as if its writer had been stopped")
	}
	if errors.Is(err, errEntryTooLarge) {
		return errEntryTooLarge
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not JSON, at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s does not have the type that HAR gives it", wrong.JSONPointer)
	}
	return err
}

// Next returns the next entry that is an HTTP request, or io.EOF after the last.
func (r *Reader) Next(ctx context.Context) (*Exchange, error) {
	for r.decoder.PeekKind() != ']' {
		r.count++
		r.source.read = 0
		var e entry
		if err := json.UnmarshalDecode(r.decoder, &e); err != nil {
			return nil, fmt.Errorf("%s: entry %d: %w", r.path, r.count, r.explain(err))
		}
		exchange, err := e.exchange(ctx, filepath.Dir(r.path))
		if err != nil {
			return nil, fmt.Errorf("%s: entry %d: %w", r.path, r.count, err)
		}
		if exchange != nil {
			return exchange, nil
		}
	}
	for r.decoder.StackDepth() > 0 {
		if _, err := r.decoder.ReadToken(); err != nil {
			return nil, fmt.Errorf("%s: %w", r.path, r.explain(err))
		}
	}
	if _, err := r.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: more follows the end of the HAR; give each recording as a file of its own", r.path)
	}
	return nil, io.EOF
}

// metered refuses to read on once an entry has taken too much.
type metered struct {
	io.Reader
	read int
}

func (m *metered) Read(data []byte) (int, error) {
	if m.read > MaxEntry {
		return 0, errEntryTooLarge
	}
	n, err := m.Reader.Read(data[:min(len(data), 1<<20)])
	m.read += n
	return n, err
}
