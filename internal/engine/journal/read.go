package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/textfile"
)

// Read opens a journal that a command left, and locks it until Close. An empty file gives one with no target and no entry.
func Read(path string) (*Journal, error) {
	lock, err := take(path)
	if err != nil {
		return nil, err
	}
	j, err := read(path)
	if err != nil {
		return nil, errors.Join(err, lock.Close(), os.Remove(lock.Path()))
	}
	j.lock = lock
	return j, nil
}

func read(path string) (*Journal, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	j := &Journal{Path: path, open: map[int]Entry{}}
	first, rest, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	if len(first) == 0 {
		return j, nil
	}
	var head header
	if err := json.Unmarshal(first, &head); err != nil || head.Format == 0 || head.Target == "" {
		return nil, fmt.Errorf("%s is not a journal of conform's; move it out of the folder", path)
	}
	if head.Format > format {
		return nil, fmt.Errorf("%s has format %d, and this conform reads up to %d; upgrade it", path, head.Format, format)
	}
	j.Target = head.Target
	for line := range bytes.Lines(rest) {
		var e Entry
		decoder := json.NewDecoder(bytes.NewReader(bytes.TrimSpace(line)))
		decoder.UseNumber() // an id may be beyond a float's precision
		switch err := decoder.Decode(&e); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // blank, or cut short by a full disk, and then the thing was not made
		case err != nil:
			return nil, fmt.Errorf("%s has a damaged entry: %w; mend or delete that line", path, err)
		case e.Removed:
			delete(j.open, e.Number)
		default:
			j.open[e.Number] = e.with(asDecoded)
		}
	}
	return j, nil
}

// asDecoded gives numbers the types that they have in a reply.
func asDecoded(value any) any {
	text, _ := json.Marshal(value) // it has just been decoded
	value, _ = jsonvalue.Decode(text)
	return value
}
