package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conform/conform/reports"
)

// checkOut refuses a folder in which a report would replace one of the inputs.
func checkOut(out string, inputs []string) error {
	paths := reports.Paths(out)
	if i := slices.IndexFunc(paths, among(inputs)); i >= 0 {
		return fmt.Errorf("a report would overwrite %s, which this command reads; move that file, or choose another folder with --out", paths[i])
	}
	return nil
}

// checkWritable finds out before any traffic that the reports and the journal can be written. It leaves nothing behind.
func checkWritable(out string) error {
	dir := out
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	probe, err := os.CreateTemp(dir, ".conform-")
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w; choose another folder with --out", out, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// checkRaw refuses a --raw that would replace an input, or that a report would replace.
func checkRaw(raw, out string, inputs []string) error {
	switch {
	case among(inputs)(raw):
		return fmt.Errorf("--raw would overwrite %s, which this command reads; name another file", raw)
	case among(reports.Paths(out))(raw):
		return fmt.Errorf("--raw names %s, where a report goes; name another file", raw)
	case isDocument(raw):
		return fmt.Errorf("--raw would overwrite %s, which may be part of a contract or a suite; name another file, or remove that one", raw)
	}
	return nil
}

// isDocument finds the inputs that no flag names: a file of a suite's folder, or one that a $ref reaches.
// What --raw writes is binary, so an earlier one is not taken for such a file.
func isDocument(path string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && utf8.Valid(content)
}

// among makes a test of whether a path leads to the same file as one of paths, by any spelling or link.
func among(paths []string) func(string) bool {
	return func(path string) bool {
		return slices.ContainsFunc(paths, func(other string) bool { return sameFile(path, other) })
	}
}

func sameFile(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}
