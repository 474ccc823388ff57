package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

const (
	screenWidth = 110
	// From this many checks with one reason, only the first is shown in full.
	groupFrom = 4
	// Longer lists of names are cut here; the files have them all.
	maxNames = 40
)

// Terminal writes the report that ends a command. The verdict comes last, where the eye is.
func Terminal(w io.Writer, f *results.File, color bool) error {
	s := &screen{color: color}
	sections := parts(f)
	for _, d := range sections {
		if len(f.Runs) > 1 {
			s.section(bold, fmt.Sprintf("== %s, against %s", d.Title(), d.Target))
		}
		s.skips(d)
		s.coverage(d)
		s.notes(dim, "Notices", d.Notices)
		s.notes(yellow, "Warnings", d.Warnings)
		s.known(d)
		s.load(d.Load)
		s.capacity(d.Capacity)
		s.problems(yellow, "ERROR", d.Errored)
		s.problems(red, "FAIL", d.Failed)
		s.footprint(d)
		s.verdict(d.Verdict, "", d.Reasons)
	}
	if len(sections) != 1 {
		s.gap()
		s.verdict(f.Verdict, count(len(f.Runs), "run")+" together", nil)
	}
	_, err := io.WriteString(w, s.text.String())
	return err
}

type screen struct {
	text  strings.Builder
	color bool
}

// line is the one way onto the screen, so nothing gets there without being made inert.
func (s *screen) line(st style, indent int, text string) {
	text = escape.Line(text)
	if text == "" {
		return
	}
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = `\` + text // it would be a workflow command in a CI log
	}
	if s.color && st != plain {
		text = "\x1b[" + string(st) + "m" + text + "\x1b[0m"
	}
	s.text.WriteString(strings.Repeat(" ", indent) + text + "\n")
}

func (s *screen) gap() {
	if s.text.Len() > 0 {
		s.text.WriteByte('\n')
	}
}

func (s *screen) section(st style, title string) {
	s.gap()
	s.line(st, 0, title)
}

// names fills lines with a list.
func (s *screen) names(indent int, names []string) {
	if len(names) > maxNames {
		names = append(names[:maxNames:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	row := ""
	for _, name := range names {
		if row != "" && indent+len(row)+len(name)+3 > screenWidth {
			s.line(dim, indent, row+",")
			row = ""
		}
		row = joined(", ", row, name)
	}
	s.line(dim, indent, row)
}

func (s *screen) problems(st style, label string, checks []results.Check) {
	for _, same := range groupBy(checks, func(c results.Check) string { return c.Reason }) {
		full, rest := same.Items, []results.Check(nil)
		if len(full) >= groupFrom {
			full, rest = full[:1], full[1:]
		}
		for _, check := range full {
			s.section(st, label+" "+check.ID)
			s.line(plain, 2, check.Rule)
			s.line(plain, 2, joined("   ", check.Request, check.Reason))
			again := ""
			if check.Again != "" {
				again = "again: " + check.Again
			}
			s.line(dim, 2, joined("    ", check.Source.String(), again))
		}
		if len(rest) > 0 {
			s.line(st, 2, fmt.Sprintf("and %d more for the same reason:", len(rest)))
			s.names(4, checkIDs(rest))
		}
	}
}

func (s *screen) known(d digest) {
	if len(d.Known) > 0 {
		s.section(bold, fmt.Sprintf("Known failures, in the baseline (%d)", len(d.Known)))
	}
	for _, check := range d.Known {
		s.line(plain, 2, joined("   ", check.ID, check.Reason, check.KnownReason))
	}
}

func (s *screen) skips(d digest) {
	if len(d.Skipped) > 0 {
		s.section(bold, fmt.Sprintf("Skipped (%d)", len(d.Skipped)))
	}
	for _, same := range d.Skips() {
		s.line(plain, 2, same.Key)
		s.names(4, checkIDs(same.Items))
	}
}

func (s *screen) notes(st style, title string, notes []results.Note) {
	if len(notes) > 0 {
		s.section(st, fmt.Sprintf("%s (%d)", title, len(notes)))
	}
	for _, note := range notes {
		s.line(plain, 2, joined("   ", note.ID, note.Reason, note.Source.String()))
	}
}

func (s *screen) coverage(d digest) {
	if d.Live > 0 {
		s.section(bold, fmt.Sprintf("Coverage: %d of %d live (operation, status) pairs seen", d.LiveSeen, d.Live))
	}
	if !d.Suite() {
		return
	}
	for _, same := range d.Unseen {
		s.line(plain, 2, "not seen: "+cmp.Or(same.Key, "no check reached these"))
		s.names(4, pairNames(same.Items))
	}
	for _, schema := range d.UnseenArms {
		s.line(plain, 2, "oneOf arms of "+schema.Key+" never seen:")
		s.names(4, armNames(schema.Items))
	}
}

func (s *screen) footprint(d digest) {
	if len(d.Left) > 0 {
		s.section(yellow, fmt.Sprintf("Left on the target (%d)", len(d.Left)))
		s.names(2, d.Left)
	}
	started := ""
	if d.RunsStarted > 0 {
		started = count(d.RunsStarted, "run") + " started"
	}
	s.section(dim, joined(", ", d.Target, joined(" ", d.ContractTitle, d.ContractVersion), fmt.Sprint("seed ", d.Seed), started))
	s.line(plain, 0, fmt.Sprintf("%s in %.1fs", d.Tally(), d.Seconds))
}

func (s *screen) verdict(v results.Verdict, scope string, reasons []string) {
	st := yellow
	switch v {
	case results.Conforms:
		st = green
	case results.Violates:
		st = red
	}
	s.line(st, 0, joined(", ", fmt.Sprintf("Verdict: %s (%s)", v, strings.ToLower(headline(v))), scope))
	for _, reason := range reasons {
		s.line(plain, 2, reason)
	}
}
