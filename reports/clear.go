package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/textfile"
)

// Clear removes the reports that Write made in dir, so that an old one cannot pass for the next. It leaves another's
// file of the same name, and each path for which spare is true.
func Clear(dir string, spare func(path string) bool) error { return remove(dir, outputs(), spare) }

// Withdraw is Clear for a command that reads results: it spares results.json, from which the rest can be made again.
func Withdraw(dir string, spare func(path string) bool) error {
	return remove(dir, outputs()[1:], spare)
}

func remove(dir string, files []output, spare func(path string) bool) error {
	for _, out := range files {
		path := filepath.Join(dir, out.name)
		if spare(path) {
			continue
		}
		if err := out.remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("clear the last report: %w; choose another folder with --out", err)
		}
	}
	return nil
}

// remove judges a file by its content, since its neighbours prove nothing of who wrote it.
func (o output) remove(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err
	}
	if content, err := textfile.Read(path); err != nil || !o.isOwn(content) {
		return err
	}
	return os.Remove(path)
}

func isOwnResults(content []byte) bool {
	var head struct {
		Format  int        `json:"format"`
		Verdict string     `json:"verdict"`
		Runs    []struct{} `json:"runs"`
	}
	return json.Unmarshal(content, &head) == nil && head.Format > 0 && head.Verdict != "" && len(head.Runs) > 0
}

func isOwnJUnit(content []byte) bool {
	return bytes.Contains(content, []byte(`<testsuites name="conform" `))
}

func isOwnSummary(content []byte) bool {
	first, _, _ := bytes.Cut(content, []byte("\n"))
	return bytes.HasSuffix(bytes.TrimSpace(first), []byte(mendedHeadline)) || slices.ContainsFunc([]results.Verdict{results.Conforms, results.Violates, results.Inconclusive}, func(v results.Verdict) bool {
		return slices.ContainsFunc([]string{"run", "compare", "diff"}, func(command string) bool {
			return string(bytes.TrimSpace(first)) == "## "+mark(v)+" "+headlineOf(command, v)
		})
	})
}

func isOwnPage(content []byte) bool {
	return bytes.Contains(content, []byte(" · conform report</title>"))
}
