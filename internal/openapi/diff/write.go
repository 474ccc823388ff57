package diff

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/conform/conform/internal/text/escape"
)

const (
	// maxNamed is how many operations a change names; the JSON has them all.
	maxNamed = 8
	// maxMarkdown keeps the Markdown inside what a pull request comment can hold.
	maxMarkdown = 55_000
)

// Writer returns the writer of a format: text, json or markdown.
func Writer(format string) (func(io.Writer, *Report) error, error) {
	switch strings.ToLower(format) {
	case "text":
		return writeText, nil
	case "json":
		return writeJSON, nil
	case "markdown", "md":
		return writeMarkdown, nil
	}
	return nil, fmt.Errorf("%q is not a format; use text, json or markdown", format)
}

func writeJSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func writeText(w io.Writer, r *Report) error {
	var out strings.Builder
	for _, c := range r.Changes {
		fmt.Fprintf(&out, "%s %s\n  - %s\n", strings.ToUpper(string(c.Level)), escape.Line(c.where()), escape.Line(c.Text))
		if c.Level == Breaking {
			fmt.Fprintf(&out, "  at %s:%d    accept: %s\n", escape.Line(c.File), c.Line, c.ID)
		}
		out.WriteByte('\n')
	}
	for _, id := range r.Unused {
		fmt.Fprintf(&out, "The accepted change %s is not among these; its line can go.\n", id)
	}
	fmt.Fprintf(&out, "%s from %s to %s\n", r.tally(), escape.Line(r.Old), escape.Line(r.New))
	_, err := io.WriteString(w, out.String())
	return err
}

func writeMarkdown(w io.Writer, r *Report) error {
	var out strings.Builder
	mark := "✅"
	if r.Breaking > 0 {
		mark = "❌"
	}
	fmt.Fprintf(&out, "## %s Contract: %s\n\nFrom %s to %s.\n", mark, strings.ToLower(r.tally()), escape.Code(r.Old), escape.Code(r.New))
	var level Level
	for i, c := range r.Changes {
		if out.Len() > maxMarkdown {
			fmt.Fprintf(&out, "\n%d more are left out; `conform diff` prints them all.\n", len(r.Changes)-i)
			break
		}
		if c.Level != level {
			level = c.Level
			fmt.Fprintf(&out, "\n### %s%s\n\n", strings.ToUpper(string(level[:1])), level[1:])
		}
		// The text quotes the contract, so it goes into a code span whole.
		text := escape.Cut(strings.ReplaceAll(c.Text, "`", "'"), 600)
		fmt.Fprintf(&out, "- **%s**<br>%s", escape.Code(escape.Cut(c.where(), 600)), escape.Code(text))
		if level == Breaking {
			fmt.Fprintf(&out, "<br>If it is intended, accept `%s`", c.ID)
		}
		out.WriteByte('\n')
	}
	if len(r.Unused) > 0 {
		fmt.Fprintf(&out, "\nAccepted, but not among these changes: %s\n", escape.Code(escape.Cut(strings.Join(r.Unused, ", "), 1000)))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (c Change) where() string {
	if op := c.Operations[0]; len(c.Operations) == 1 && op.Name != op.Route {
		return op.Name + " (" + op.Route + ")"
	}
	var names []string
	for _, op := range c.Operations[:min(len(c.Operations), maxNamed)] {
		names = append(names, op.Name)
	}
	if more := len(c.Operations) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

func (r *Report) tally() string {
	if len(r.Changes) == 0 {
		return "No change"
	}
	var parts []string
	for _, level := range levels() {
		switch n := len(r.at(level)); {
		case n > 1 && level == Notice:
			parts = append(parts, fmt.Sprintf("%d notices", n))
		case n > 0 || level == Breaking:
			parts = append(parts, fmt.Sprintf("%d %s", n, level))
		}
	}
	return strings.Join(parts, ", ")
}
