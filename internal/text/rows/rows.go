// Package rows reads a table of test data: CSV as spreadsheets save it, or JSON Lines.
package rows

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/textfile"
)

// MaxFile is the size of the largest file that is read.
const MaxFile = 64 << 20

// Table has at least one row. It is safe for concurrent use.
type Table struct {
	// Columns are the names in the header, or those that any line of JSON has.
	Columns []string

	records [][]string
	lines   [][]byte
}

// Len is the number of rows.
func (t *Table) Len() int { return len(t.records) + len(t.lines) }

// Row gives a new copy of a row. The cells of CSV are all strings.
func (t *Table) Row(i int) map[string]any {
	if t.lines != nil {
		row, _ := jsonvalue.Decode(t.lines[i]) // it was read once before
		return row.(map[string]any)
	}
	row := make(map[string]any, len(t.Columns))
	for column, name := range t.Columns {
		row[name] = t.records[i][column]
	}
	return row
}

// Read takes a file whose name ends in .csv or .tsv for CSV. So is any other, unless it starts as JSON does.
func Read(path string) (*Table, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB; give it fewer rows", path, MaxFile>>20)
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	table, err := parse(text, slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(path))))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

func parse(text []byte, isCSV bool) (table *Table, err error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New(`it is not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"`)
	}
	if bytes.IndexByte(text, '\n') < 0 { // a Mac's spreadsheet may end lines with CR alone
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if start := bytes.TrimSpace(text); !isCSV && len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		table, err = parseLines(text)
	} else {
		table, err = parseCSV(text)
	}
	if err == nil && table.Len() == 0 {
		return nil, errors.New("it has no rows; CSV needs a header, and a row under it")
	}
	return table, err
}

func parseLines(text []byte) (*Table, error) {
	table, columns, number := &Table{}, map[string]any{}, 0
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		value, err := jsonvalue.Decode(line)
		row, isObject := value.(map[string]any)
		if err != nil {
			return nil, fmt.Errorf("line %d is not JSON (%w); write one whole object on each line", number, err)
		} else if !isObject {
			return nil, fmt.Errorf("line %d is not a JSON object; write one on each line", number)
		}
		maps.Copy(columns, row)
		table.lines = append(table.lines, line)
	}
	table.Columns = slices.Sorted(maps.Keys(columns))
	return table, nil
}

func parseCSV(text []byte) (*Table, error) {
	separator, stated := separatorOf(text)
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	if stated {
		_, _ = reader.Read() // the line that stated it
	}
	table := &Table{}
	var header []string
	for {
		record, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return table, nil
		case err != nil:
			return nil, fmt.Errorf("%w; put such a cell in quotes, and write each quote inside it twice", err)
		case !slices.ContainsFunc(record, isFilled):
			continue
		case header == nil:
			header = record
			table.Columns, err = columnsOf(header)
		default:
			record, err = namedCells(header, record)
			table.records = append(table.records, record)
		}
		if err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d %w", line, err)
		}
	}
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// separatorOf takes Excel's first line, sep=X, at its word. Otherwise it is the commonest outside the header's quotes.
func separatorOf(text []byte) (separator rune, stated bool) {
	text = bytes.TrimLeft(text, " \r\n")
	if rest, found := bytes.CutPrefix(bytes.TrimPrefix(text, []byte(`"`)), []byte("sep=")); found && len(rest) > 0 {
		return rune(rest[0]), true
	}
	counts, quoted := map[rune]int{}, false
	for _, c := range text {
		if c == '\n' && !quoted {
			break
		}
		if quoted = quoted != (c == '"'); !quoted {
			counts[rune(c)]++
		}
	}
	return slices.MaxFunc([]rune{',', ';', '\t', '|'}, func(a, b rune) int { return counts[a] - counts[b] }), false
}

func columnsOf(header []string) (columns []string, err error) {
	seen := map[string]bool{}
	for _, cell := range header {
		name := strings.TrimSpace(cell)
		if seen[name] {
			return nil, fmt.Errorf("names the column %.40q twice; the first row must be the header", name)
		}
		if name != "" {
			seen[name], columns = true, append(columns, name)
		}
	}
	return columns, nil
}

// namedCells drops the empty columns that a spreadsheet leaves beside a table.
func namedCells(header, record []string) ([]string, error) {
	var cells []string
	for i := range max(len(header), len(record)) {
		switch named := i < len(header) && isFilled(header[i]); {
		case named && i >= len(record):
			return nil, fmt.Errorf("ends before the column %.40q; give each row all its cells", header[i])
		case named:
			cells = append(cells, record[i])
		case i < len(record) && isFilled(record[i]):
			return nil, fmt.Errorf("has a value in column %d, which the header does not name; "+
				"remove any title above the header, and put a cell that holds the separator in quotes", i+1)
		}
	}
	return cells, nil
}
