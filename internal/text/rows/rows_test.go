package rows

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, name, content string) (*Table, error) {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Read(path)
}

func TestEveryWayToSaveATableGivesTheSameRows(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tname\r\n007\tZoë, Jr\r\n8\t\r\n")
	require.NoError(t, err)
	for name, content := range map[string]string{
		"plain.csv":      "id,name\n007,\"Zoë, Jr\"\n8,",
		"excel.CSV":      "\ufeffid,name\r\n007,\"Zoë, Jr\"\r\n8,\r\n,\r\n\r\n",
		"semicolons.csv": "id;name\r\n007;Zoë, Jr\r\n8;\r\n",
		"stated.csv":     "sep=|\r\nid|name\r\n007|Zoë, Jr\r\n8|\r\n",
		"mac.csv":        "id,name\r007,\"Zoë, Jr\"\r8,\r",
		"margins.csv":    ",,,\n, id ,name,\n,007,\"Zoë, Jr\",\n,8,,\n",
		"unicode.txt":    wide,
		"lines.jsonl":    "\ufeff{\"id\":\"007\",\"name\":\"Zoë, Jr\"}\r\n\r\n{\"id\":\"8\",\"name\":\"\"}",
	} {
		table, err := read(t, name, content)
		require.NoError(t, err, name)
		require.Equal(t, 2, table.Len(), name)
		assert.Equal(t, []string{"id", "name"}, table.Columns, name)
		assert.Equal(t, map[string]any{"id": "007", "name": "Zoë, Jr"}, table.Row(0), name)
		assert.Equal(t, map[string]any{"id": "8", "name": ""}, table.Row(1), name)
	}
}

func TestACellMayHoldLinesAndQuotes(t *testing.T) {
	table, err := read(t, "a.csv", "text\r\n\"say \"\"hi\"\"\r\nthen go\"\r\n")
	require.NoError(t, err)
	assert.Equal(t, "say \"hi\"\nthen go", table.Row(0)["text"])
}

func TestAFlawIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"":                  "no rows",
		"id\n":              "no rows",
		"id,id\n1,2":        `line 1 names the column "id" twice`,
		"id,name\n1":        `line 2 ends before the column "name"`,
		"id\n1,2":           "line 2 has a value in column 2",
		"id\n\"1":           "put such a cell in quotes",
		"name\nZo\xeb":      "UTF-8",
		"PK\x03\x04\x00":    "UTF-8",
		"{\"a\":1}\n{\"a\"": "line 2 is not JSON",
		`[{"a":1}]`:         "line 1 is not a JSON object",
	} {
		_, err := read(t, "data", content)
		assert.ErrorContains(t, err, want, content)
	}
}
