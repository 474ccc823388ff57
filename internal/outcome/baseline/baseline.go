// Package baseline records what a run showed, so that a later run fails on what is new and on what was lost.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/textfile"
)

// Format is the number of the baseline format that this build writes.
const Format = 2

// Baseline is the file. It is JSON with one entry on each line, sorted, so that a change reads well in a review.
type Baseline struct {
	Format int `json:"format"`
	// Known maps each check that fails to the reason that a person gave for living with it, or to "".
	Known map[string]string `json:"known"`
	// Violations lists how each known check fails. A check that has no entry, as in format 1, may fail in any way.
	Violations map[string][]string `json:"violations"`
	// ByLuck is kept by hand. It maps a pair that comes and goes to the reason; such a pair is never demanded.
	ByLuck map[string]string `json:"by_luck"`
	// Flaky is kept by hand too. Such a check may pass or fail, until its date.
	Flaky  map[string]Flake `json:"flaky,omitempty"`
	Passed []string         `json:"passed"`
	Seen   []string         `json:"seen"` // pairs, as "operation status"
	Drift  []string         `json:"drift"`
}

// Read loads a baseline.
func Read(path string) (*Baseline, error) {
	data, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the baseline: %w; add --update-baseline to record one", err)
	}
	if err != nil {
		return nil, fmt.Errorf("read the baseline: %w", err)
	}
	const fix = "mend it, or delete it and record a new one with --update-baseline"
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("%s%s: not a baseline (%w); %s", path, lineOf(data, err), err, fix)
	}
	switch {
	case head.Format > Format:
		return nil, fmt.Errorf("%s: format %d is newer than this conform reads (%d); upgrade conform", path, head.Format, Format)
	case head.Format < 1:
		return nil, fmt.Errorf(`%s: not a baseline (no "format" number); %s`, path, fix)
	}
	var b Baseline
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt key would switch a part of the gate off
	if err := decoder.Decode(&b); err != nil {
		return nil, fmt.Errorf("%s%s: not a baseline (%w); %s", path, lineOf(data, err), err, fix)
	}
	if err := b.checkFlakes(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// A failure that was added by hand may still be listed as a pass.
	b.Passed = slices.DeleteFunc(b.Passed, b.knows)
	return &b, nil
}

func lineOf(data []byte, err error) string {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mistyped.Offset
	}
	if offset <= 0 || offset > int64(len(data)) {
		return ""
	}
	return fmt.Sprintf(":%d", 1+bytes.Count(data[:offset-1], []byte("\n")))
}

func (b *Baseline) knows(id string) bool {
	_, ok := b.Known[id]
	return ok
}

func (b *Baseline) listed() []string {
	return sorted(slices.AppendSeq(slices.Clone(b.Passed), maps.Keys(b.Known)))
}

func (b *Baseline) write(path string) error {
	b.Passed, b.Seen, b.Drift = sorted(b.Passed), sorted(b.Seen), sorted(b.Drift)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(b); err != nil {
		return err
	}
	if err := textfile.Write(path, text.Bytes()); err != nil {
		return fmt.Errorf("write the baseline: %w", err)
	}
	return nil
}

func sorted(names []string) []string {
	names = append([]string{}, names...)
	slices.SortFunc(names, strings.Compare)
	return slices.Compact(names)
}
