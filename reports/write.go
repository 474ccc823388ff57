// Package reports writes a results file for people and for CI systems: to the terminal, and as JSON, JUnit,
// Markdown and HTML. Each is made from the results alone, and in each a server's text stays text.
package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/textfile"
)

type output struct {
	name  string
	write func(io.Writer, *results.File) error
	isOwn func(content []byte) bool
}

func outputs() []output {
	return []output{
		{"results.json", writeJSON, isOwnResults},
		{"junit.xml", writeJUnit, isOwnJUnit},
		{"summary.md", writeMarkdown, isOwnSummary},
		{"report.html", writeHTML, isOwnPage},
	}
}

// Paths lists the files that Write makes in dir.
func Paths(dir string) []string {
	return mapped(outputs(), func(out output) string { return filepath.Join(dir, out.name) })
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
		_ = out.remove(path) // it would pass for a report of the new results
	}
	return errors.Join(errs...)
}

func writeJSON(w io.Writer, f *results.File) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(f)
}
