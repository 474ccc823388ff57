package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// Value is a node of a File, or the absence of one. Its readers report mistakes to the File and return zero values.
type Value struct {
	Node *yaml.Node
	file *File
}

// With returns another node of the same file.
func (v Value) With(node *yaml.Node) Value {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Value{Node: node, file: v.file}
}

// WithText returns the scalar with other text, on the same line.
func (v Value) WithText(text string) Value {
	return v.With(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: v.Line()})
}

// Present is false for a missing key and for null.
func (v Value) Present() bool { return v.Node != nil && v.Node.Tag != "!!null" }

// IsMap reports whether the value is a mapping.
func (v Value) IsMap() bool { return v.Node != nil && v.Node.Kind == yaml.MappingNode }

// IsList reports whether the value is a sequence.
func (v Value) IsList() bool { return v.Node != nil && v.Node.Kind == yaml.SequenceNode }

// File is the name of the value's file.
func (v Value) File() string { return v.file.Name }

// Line is where the value starts.
func (v Value) Line() int {
	if v.Node == nil {
		return 1
	}
	return v.Node.Line
}

// Errorf reports a mistake at this value.
func (v Value) Errorf(format string, args ...any) {
	if v.file.err == nil {
		v.file.err = fmt.Errorf("%s:%d: %s", v.file.Name, v.Line(), fmt.Sprintf(format, args...))
	}
}

// Text reads any scalar as it was written.
func (v Value) Text() string {
	if !v.Present() {
		return ""
	}
	if v.Node.Kind != yaml.ScalarNode {
		v.Errorf("expected text here; put it in quotes if it starts with { or [, or holds \": \"")
	}
	return v.Node.Value
}

// OneOf reads one of the given words. The first is the default.
func (v Value) OneOf(words ...string) string {
	if !v.Present() {
		return words[0]
	}
	word := strings.ToLower(v.Text())
	if !slices.Contains(words, word) {
		v.Errorf("expected one of %s, got %q", strings.Join(words, ", "), v.Text())
	}
	return word
}

// Bool reads true or false.
func (v Value) Bool() bool { return v.OneOf("false", "true") == "true" }

// Count reads a whole number of at least 1.
func (v Value) Count(fallback int) int {
	if !v.Present() {
		return fallback
	}
	n, err := strconv.Atoi(v.Text())
	if err != nil || n < 1 {
		v.Errorf("expected a whole number of 1 or more, got %q", v.Text())
		return fallback
	}
	return n
}

// Duration reads a positive time such as 30s.
func (v Value) Duration(fallback time.Duration) time.Duration {
	if !v.Present() {
		return fallback
	}
	d, err := time.ParseDuration(v.Text())
	if err != nil || d <= 0 {
		v.Errorf("expected a time such as 30s or 2m, got %q", v.Text())
	}
	return d
}

// List reads a sequence; a single value counts as a list of one.
func (v Value) List() []Value {
	if !v.Present() {
		return nil
	}
	if !v.IsList() {
		return []Value{v}
	}
	items := make([]Value, len(v.Node.Content))
	for i, node := range v.Node.Content {
		items[i] = v.With(node)
	}
	return items
}

// Texts reads a List of scalars.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.List() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Entry is one key of a mapping.
type Entry struct {
	Name       string
	Key, Value Value
}

// Entries reads a mapping whose keys the user chooses, in the order written.
func (v Value) Entries() []Entry {
	if !v.Present() {
		return nil
	}
	if !v.IsMap() {
		v.Errorf("expected keys and values here, as in \"name: value\"")
		return nil
	}
	lines := make(map[string]int, len(v.Node.Content)/2)
	for i := 0; i < len(v.Node.Content); i += 2 {
		key := v.With(v.Node.Content[i])
		if line, repeated := lines[key.Node.Value]; repeated && key.Node.Tag != "!!merge" {
			key.Errorf("the key %q is already on line %d; keep one", key.Node.Value, line)
		}
		lines[key.Node.Value] = key.Line()
	}
	pairs, err := jsonvalue.Pairs(v.Node)
	if err != nil {
		v.Errorf("%v", err)
	}
	entries := make([]Entry, len(pairs))
	for i, pair := range pairs {
		entries[i] = Entry{Name: v.With(pair.Key).Text(), Key: v.With(pair.Key), Value: v.With(pair.Value)}
	}
	return entries
}

// Fields is a mapping with a fixed set of keys.
type Fields struct {
	Value
	entries []Entry
	known   []string
}

// Fields starts reading a mapping. Call Done after the last Get.
func (v Value) Fields() *Fields { return &Fields{Value: v, entries: v.Entries()} }

// Get returns a key's value, and makes the key a known one.
func (f *Fields) Get(name string) Value {
	f.known = append(f.known, name)
	for _, entry := range f.entries {
		if entry.Name == name {
			return entry.Value
		}
	}
	return f.With(nil)
}

// Need is Get for a key that must be there.
func (f *Fields) Need(name string) Value {
	value := f.Get(name)
	if !value.Present() {
		for _, entry := range f.entries {
			if !slices.Contains(f.known, entry.Name) && IsTypo(entry.Name, name) {
				entry.Key.Errorf("unknown key %q; did you mean %q?", entry.Name, name)
			}
		}
		f.Errorf("the key %q is missing", name)
	}
	return value
}

// Done reports the first key that nothing asked for.
func (f *Fields) Done() {
	for _, entry := range f.entries {
		if !slices.Contains(f.known, entry.Name) {
			entry.Key.Errorf("unknown key %q%s", entry.Name, Suggest(strings.ToLower(entry.Name), f.known))
		}
	}
}
