// Package yamlfile reads hand-written YAML strictly, and gives every mistake its line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// MaxSize is the largest config or suite file that is read.
const MaxSize = 8 << 20

// File keeps the first mistake found in it, so that a reader need not check after each value.
type File struct {
	Name string
	Root Value
	err  error
}

// Parse reads one YAML document. An empty one has an absent Root.
func Parse(name string, source io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(source, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB; split it, or check that it is the right file", name, MaxSize>>20)
	}
	file := &File{Name: name}
	file.Root = Value{file: file}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s is not valid YAML: %s", name, jsonvalue.ExplainYAML(data, err))
		}
		if err := jsonvalue.CheckYAML(&document); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		root := Value{file: file}.With(document.Content[0])
		if root.Present() && file.Root.Present() {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; remove the --- before it", name, root.Line())
		} else if root.Present() {
			file.Root = root
		}
	}
}

// Err is the first mistake reported.
func (f *File) Err() error { return f.err }

// Suggest ends a message about an unknown name with the nearest known one.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	nearest := slices.MinFunc(slices.Sorted(slices.Values(known)), func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
	return fmt.Sprintf("; did you mean %q?", nearest)
}

// IsTypo reports whether one name is a slip of the hand away from another.
func IsTypo(written, meant string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(written), meant) <= min(2, len(meant)/2)
}
