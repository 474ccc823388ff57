// Package reports writes a results file for people and for CI systems: to the terminal, and as JSON, JUnit,
// Markdown and HTML. Each is made from the results alone, and in each a server's text stays text.
package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/conform/conform/internal/results"
	"github.com/conform/conform/internal/textfile"
)

type output struct {
	name  string
	write func(io.Writer, *results.File) error
}

func outputs() []output {
	return []output{
		{"results.json", writeJSON},
		{"junit.xml", writeJUnit},
		{"summary.md", writeMarkdown},
		{"report.html", writeHTML},
	}
}

// Write puts results.json, junit.xml, summary.md and report.html in dir, which it makes if need be.
func Write(dir string, f *results.File) error {
	var errs []error
	for _, out := range outputs() {
		path := filepath.Join(dir, out.name)
		var content bytes.Buffer
		err := out.write(&content, f)
		if err == nil {
			err = textfile.Write(path, content.Bytes())
		}
		if err == nil {
			continue
		}
		errs = append(errs, fmt.Errorf("write %s: %w; choose another folder with --out", path, err))
		if out.name == "results.json" {
			break // what is in the folder still agrees with itself
		}
		_ = os.Remove(path) // it would pass for a report of the new results
	}
	return errors.Join(errs...)
}

// Clear removes the files that Write makes, and nothing else, so that an old report cannot pass for the next.
func Clear(dir string) error { return remove(dir, outputs()) }

// Withdraw is Clear for a command that reads results: it spares results.json, from which the rest can be made again.
func Withdraw(dir string) error { return remove(dir, outputs()[1:]) }

func remove(dir string, files []output) error {
	for _, out := range files {
		if err := os.Remove(filepath.Join(dir, out.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("clear the last report: %w; choose another folder with --out", err)
		}
	}
	return nil
}

func writeJSON(w io.Writer, f *results.File) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(f)
}
