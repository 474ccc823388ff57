package stream_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/wire/stream"
)

func show(e stream.Event) string {
	if e.Comment {
		return ":" + string(e.Data)
	}
	text := e.Name
	if e.HasID {
		text += "#" + e.ID
	}
	if e.HasRetry {
		text += fmt.Sprint("~", e.Retry)
	}
	if e.HasData {
		text += "=" + string(e.Data)
	}
	return text + "@" + e.LastID
}

func readEvents(r io.Reader, limit int) (events []string, err error) {
	sse := stream.NewSSE(r, limit)
	for {
		e, err := sse.Next()
		if err != nil {
			return events, err
		}
		events = append(events, show(e))
	}
}

func readLines(r io.Reader, limit int) (lines []string, err error) {
	reader := stream.NewLines(r, limit)
	for {
		line, err := reader.Next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, string(line))
	}
}

func TestSSE(t *testing.T) {
	for name, c := range map[string]struct {
		in   string
		want []string
		err  error
	}{
		"line endings":             {"data:a\r\rdata:b\r\n\r\ndata:c\n\r", []string{"=a@", "=b@", "=c@"}, io.EOF},
		"only one BOM":             {"\ufeffdata:a\n\n\ufeffdata:b\n\n", []string{"=a@"}, io.EOF},
		"only one space":           {"data:  a \n\n", []string{"= a @"}, io.EOF},
		"empty data":               {"data\n\ndata\ndata\n\n", []string{"=@", "=\n@"}, io.EOF},
		"ids stick, and reset":     {"id:1\n\ndata:a\n\nid\ndata:b\n\n", []string{"#1@1", "=a@1", "#=b@"}, io.EOF},
		"an id with NUL":           {"id:1\x002\ndata:a\n\n", []string{"=a@"}, io.EOF},
		"a name does not linger":   {"event:x\n\ndata:a\n\n", []string{"=a@"}, io.EOF},
		"retry is only digits":     {"retry:5\n\nretry:+5\n\nretry:5s\n\n", []string{"~5@"}, io.EOF},
		"other fields":             {"Data:a\ndata :b\nx\n\n", nil, io.EOF},
		"a comment within":         {"event:x\ndata:a\n: hi\ndata:b\n\n", []string{":hi", "x=a\nb@"}, io.EOF},
		"bad UTF-8":                {"data:\xe2\x82a\xff\xff\n\n", []string{"=\ufffda\ufffd\ufffd@"}, io.EOF},
		"cut before the blank":     {"data:a\n\ndata:b\n", []string{"=a@"}, stream.ErrCut},
		"cut in a line":            {"da", nil, stream.ErrCut},
		"a last comment is no cut": {": a\n: b", []string{":a"}, io.EOF},
		"a long line":              {"data:" + strings.Repeat("x", 60), nil, stream.ErrTooLarge},
		"many short lines":         {strings.Repeat("data:x\n", 60), nil, stream.ErrTooLarge},
	} {
		events, err := readEvents(strings.NewReader(c.in), 64)
		assert.Equal(t, c.want, events, name)
		assert.ErrorIs(t, err, c.err, name)
	}
}

func TestEventIsDeliveredWithoutAnotherRead(t *testing.T) {
	errWouldBlock := errors.New("read past the event")
	for _, in := range []string{"data:a\r\r", "data:a\n\n", "data:a\r\n\r", ":\r"} {
		r := &counted{Reader: io.MultiReader(strings.NewReader(in), iotest.ErrReader(errWouldBlock))}
		sse := stream.NewSSE(r, 64)
		_, err := sse.Next()
		require.NoError(t, err)
		assert.Equal(t, 1, r.reads)
		_, err = sse.Next()
		assert.ErrorIs(t, err, errWouldBlock)
	}
}

type counted struct {
	io.Reader
	reads, lastSize int
}

func (c *counted) Read(p []byte) (int, error) {
	c.reads, c.lastSize = c.reads+1, len(p)
	return c.Reader.Read(p)
}

func TestBufferShrinksAfterALargeEvent(t *testing.T) {
	r := &counted{Reader: strings.NewReader("data:" + strings.Repeat("x", 1<<20) + "\n\n")}
	events, _ := readEvents(r, 2<<20)
	assert.Len(t, events, 1)
	assert.LessOrEqual(t, r.lastSize, 2048)
}

func TestLines(t *testing.T) {
	lines, err := readLines(strings.NewReader("\ufeff1\r\n\n  \n[2,\r3]\n4"), 8)
	assert.Equal(t, []string{"1", "[2,\r3]", "4"}, lines)
	require.ErrorIs(t, err, io.EOF)

	lines, err = readLines(io.MultiReader(strings.NewReader("1\n2"), iotest.ErrReader(io.ErrUnexpectedEOF)), 8)
	assert.Equal(t, []string{"1"}, lines, "a line that a broken connection cut is no line")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	_, err = readLines(strings.NewReader("123456789\n"), 8)
	assert.ErrorIs(t, err, stream.ErrTooLarge)
}

type splitter struct {
	io.Reader
	random *rand.Rand
}

func (s splitter) Read(p []byte) (int, error) {
	return s.Reader.Read(p[:min(len(p), 1+s.random.IntN(1<<s.random.IntN(10)))])
}

func requireSplitsAgree(t *testing.T, in string, limit int, seed uint64) {
	for _, read := range []func(io.Reader, int) ([]string, error){readEvents, readLines} {
		want, wantErr := read(strings.NewReader(in), limit)
		for _, r := range []io.Reader{
			iotest.OneByteReader(strings.NewReader(in)), iotest.DataErrReader(strings.NewReader(in)),
			splitter{strings.NewReader(in), rand.New(rand.NewPCG(seed, 0))},
		} {
			got, err := read(r, limit)
			require.Equal(t, want, got, "seed %d: %q", seed, in)
			require.Equal(t, wantErr, err, "seed %d: %q", seed, in)
		}
	}
}

func TestAnySplitGivesTheSameEvents(t *testing.T) {
	pieces := []string{"data", "event", "id", "retry", ":", ": ", "\n", "\n\n", "\r", "\r\n", "7", "é", "\ufeff", "\x00", "\xe2", strings.Repeat("x", 700)}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 1))
		var in strings.Builder
		for range random.IntN(60) {
			in.WriteString(pieces[random.IntN(len(pieces))])
		}
		requireSplitsAgree(t, in.String(), []int{8, 705, 1 << 20}[seed%3], seed)
	}
}

func TestWrittenEventsAreReadBack(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		end := []string{"\n", "\r", "\r\n"}[seed%3]
		var in strings.Builder
		var want []string
		for id := range 20 {
			data := strings.Repeat("é: x\n", random.IntN(3)) + strings.Repeat("y", random.IntN(3000))
			fmt.Fprint(&in, "id: ", id, end, "event:e", end, "data: ", strings.ReplaceAll(data, "\n", end+"data: "), end, end)
			want = append(want, fmt.Sprintf("e#%d=%s@%[1]d", id, data))
		}
		got, err := readEvents(splitter{strings.NewReader(in.String()), random}, 1<<20)
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func FuzzSSE(f *testing.F) {
	f.Add("\ufeffid: 1\r\nevent: a\rdata: b\n: c\n\nretry: 3\n\ndata", uint8(40), uint64(1))
	f.Fuzz(func(t *testing.T, in string, limit uint8, seed uint64) { requireSplitsAgree(t, in, int(limit), seed) })
}
