package journal_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/text/secret"
)

const target = "http://127.0.0.1:1"

func submit(sent map[string]any) journal.Entry {
	return journal.Entry{What: "a run", Run: &journal.Run{Operation: "create", Sent: sent}}
}

func TestWhatIsNotRemovedIsReadBackOnceItsCommandHasEnded(t *testing.T) {
	j := journal.New(filepath.Join(t.TempDir(), "new"), target, &secret.Keeper{})
	gone, err := j.Add(submit(map[string]any{"jobId": "a"}))
	require.NoError(t, err)
	left := submit(map[string]any{"jobId": "b"})
	left.Number, err = j.Add(left)
	require.NoError(t, err)
	left.Run.Receipt = map[string]any{"id": 9007199254740993}
	_, err = j.Add(left)
	require.NoError(t, err)
	j.Removed(gone)

	_, err = journal.Read(j.Path)
	require.ErrorIs(t, err, journal.ErrInUse)
	require.NoError(t, j.Close())
	read, err := journal.Read(j.Path)
	require.NoError(t, err)
	assert.Equal(t, target, read.Target)
	assert.Equal(t, []journal.Entry{left}, read.Entries())
	read.Removed(left.Number)
	require.NoError(t, read.Close())
	files, err := os.ReadDir(filepath.Dir(j.Path))
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestAnEntryHoldsNoSecretAndNoBulk(t *testing.T) {
	secrets := &secret.Keeper{}
	secrets.Add("hunter2-hunter2", "")
	secrets.HideFields([]string{"apiKey"})
	j := journal.New(t.TempDir(), target, secrets)
	entry := submit(map[string]any{
		"jobId": "a", "apiKey": "typed-in-a-recipe", "objective": strings.Repeat("x", 1<<20), "env": []any{"KEY=hunter2-hunter2"},
	})
	entry.What = "of hunter2-hunter2"
	_, err := j.Add(entry)
	require.NoError(t, err)
	require.NoError(t, j.Close())
	text, err := os.ReadFile(j.Path)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"jobId":"a"`)
	assert.Less(t, len(text), 1000)
	assert.NotContains(t, string(text), "typed-in")
	assert.NotContains(t, string(text), "hunter2")
}

func TestARequestIsKeptWholeOrMarkedIncomplete(t *testing.T) {
	secrets := &secret.Keeper{}
	secrets.HideFields([]string{"key"})
	j := journal.New(t.TempDir(), target, secrets)
	whole := map[string]any{"id": strings.Repeat("x", 600), "ids": slices.Repeat([]any{1}, 20)}
	for _, query := range []map[string]any{whole, {"key": "the-only-filter"}} {
		_, err := j.Add(journal.Entry{Request: &journal.Request{Operation: "remove", Query: query}})
		require.NoError(t, err)
	}
	entries := j.Entries()
	assert.Equal(t, whole, entries[0].Request.Query)
	assert.False(t, entries[0].Incomplete)
	assert.True(t, entries[1].Incomplete)
	require.NoError(t, j.Close())
}

func TestFormat1OpensAsItMayBeSaved(t *testing.T) {
	const sample = `{"format":1,"target":"http://127.0.0.1:1"}
{"n":1,"what":"a run","callers":{"owner":{"account":1,"unique":"c1"}},"as":"owner","run":{"operation":"create","sent":{"jobId":"a"}}}
{"n":2,"steps":{"digest":"00","variables":{"id":7}}}
{"n":3,"request":{"operation":"remove","path":{"id":"x"}}}
{"n":3,"removed":true}
`
	for name, text := range map[string]string{
		"clean": sample, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"blank lines": "\n" + strings.ReplaceAll(sample, "\n", "\n\n"), "cut short": sample + `{"n":4,"wh`,
	} {
		path := filepath.Join(t.TempDir(), "journal-a.jsonl")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		j, err := journal.Read(path)
		require.NoError(t, err, name)
		entries := j.Entries()
		require.Len(t, entries, 2, name)
		assert.Equal(t, 1, entries[0].Callers["owner"].Account, name)
		assert.Equal(t, map[string]any{"id": 7}, entries[1].Steps.Variables, name)
		require.NoError(t, j.Close())
	}
}

func TestAnotherFileIsRefused(t *testing.T) {
	for text, message := range map[string]string{`{"format":1,"target":"t"}` + "\n{\"n\":1,}": "damaged", "notes": "not a journal", `{"format":2,"target":"t"}`: "upgrade"} {
		path := filepath.Join(t.TempDir(), "journal-a.jsonl")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := journal.Read(path)
		assert.ErrorContains(t, err, message)
	}
}
