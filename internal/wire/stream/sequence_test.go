package stream_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/wire/stream"
)

func records(r io.Reader, mediaType string) (all []string, err error) {
	reader := stream.NewRecords(r, mediaType, 40)
	for {
		record, err := reader.Next()
		if err != nil {
			return all, err
		}
		all = append(all, strings.TrimSpace(string(record)))
	}
}

func TestSequenceSplitsOnTheSeparator(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                   nil,
		"\x1e{\n \"a\": [\n1]\n}\n\x1e2\n":   {"\x1e{\n \"a\": [\n1]\n}", "\x1e2"},
		"\x1e{}\x1e[]":                       {"\x1e{}", "\x1e[]"},
		"\x1e\x1e\n\x1e\n1\r\n\n":            {"\x1e1"},
		"\x1e{\"a\":\"}\\\"}\",\n\"b\":1}\n": {"\x1e{\"a\":\"}\\\"}\",\n\"b\":1}"},
		"\x1e{\"cut\n\x1e1\n":                {"\x1e{\"cut", "\x1e1"},
		"\x1e1\n2\n":                         {"\x1e1", "2"},
	} {
		got, err := records(iotest.OneByteReader(strings.NewReader(text)), "application/geo+json-seq")
		require.ErrorIs(t, err, io.EOF)
		assert.Equal(t, want, got, "%q", text)
	}
}

func TestRecordIsGivenOutBeforeTheNextBegins(t *testing.T) {
	source := io.MultiReader(strings.NewReader("\x1e{\n}\n"), iotest.ErrReader(io.ErrClosedPipe))
	got, err := records(source, "application/json-seq")
	require.ErrorIs(t, err, io.ErrClosedPipe)
	assert.Equal(t, []string{"\x1e{\n}"}, got)
}

func TestRecordOfManyLinesIsBounded(t *testing.T) {
	_, err := records(strings.NewReader("\x1e["+strings.Repeat("1,\n", 50)), "application/json-seq")
	assert.ErrorIs(t, err, stream.ErrTooLarge)
}
