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
	// Longer lists of names are cut here; the files have them all.
	maxNames = 40
	// A report of more lines is printed briefly, with at most so many causes, and so many items in any other list.
	maxLines, briefCauses, briefItems = 300, 90, 5
)

// Terminal writes the report that ends a command. Failures come first, and the verdict last, where the eye is.
func Terminal(w io.Writer, f *results.File, color bool) error {
	text := (&screen{color: color}).report(f)
	if strings.Count(text, "\n") > maxLines && len(f.Runs) == 1 {
		text = (&screen{color: color, brief: true}).report(f)
	}
	_, err := io.WriteString(w, text)
	return err
}

func (s *screen) report(f *results.File) string {
	sections := parts(f)
	head := openingOf(f, sections)
	s.line(bold, 0, head.Title)
	for _, d := range sections {
		if len(f.Runs) > 1 {
			s.section(bold, fmt.Sprintf("== %s, against %s", d.Title(), d.Target))
		}
		s.problems(d)
		s.comparison(d.Comparison)
		s.load(d.Load)
		s.capacity(d.Capacity)
		s.known(d)
		s.notes(yellow, "Warnings", d.Warnings)
		s.notes(dim, "Notices", d.Notices)
		s.skips(d)
		s.coverage(d)
		s.footprint(d)
		s.verdict(d.Verdict, d.Headline(), d.Unproven(), d.Reasons)
		s.widest(d)
	}
	if len(sections) != 1 {
		s.gap()
		s.verdict(f.Verdict, head.Headline, count(len(f.Runs), "run")+" together", nil)
	}
	return s.text.String()
}

type screen struct {
	text  strings.Builder
	color bool
	brief bool
}

// list writes each item or, in a brief report, the first few.
func list[T any](s *screen, items []T, most int, write func(T)) {
	for i, item := range items {
		if s.brief && i == most {
			s.line(dim, 2, fmt.Sprintf("and %d more, in report.html", len(items)-most))
			return
		}
		write(item)
	}
}

// line is the one way onto the screen, so nothing gets there without being escaped.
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
	most := maxNames
	if s.brief {
		most = briefItems
	}
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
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

func (s *screen) problems(d digest) {
	if s.brief {
		s.briefProblems(d)
		return
	}
	builtIn := ""
	for _, c := range d.Causes {
		st, label := labelOf(c)
		s.section(st, label+" "+c.ID)
		s.line(plain, 2, c.Rule)
		s.line(plain, 2, joined("   ", callOf(c.Check), c.Reason))
		for _, line := range storyLines(c.Story) {
			s.line(plain, 4, line)
		}
		again := ""
		if c.Again != "" {
			again = "again: " + c.Again
		}
		s.line(dim, 2, joined("    ", c.Source.String(), again))
		if len(c.Others) > 0 {
			s.line(st, 2, fmt.Sprintf("and %d more for the same reason:", len(c.Others)))
			s.names(4, checkIDs(c.Others))
		}
		if len(d.Promises) > 0 && strings.HasPrefix(c.Source.File, "suites/") || d.BuiltInContract && c.Source.File == d.Contract {
			builtIn = cmp.Or(builtIn, c.Source.String())
		}
	}
	if builtIn != "" {
		s.section(dim, "To read a built-in file at a cited line: conform show "+builtIn)
	}
}

func labelOf(c cause) (style, string) {
	if c.Outcome == results.Error {
		return yellow, "ERROR"
	}
	return red, "FAIL"
}

func (s *screen) briefProblems(d digest) {
	list(s, d.Causes, briefCauses, func(c cause) {
		st, label := labelOf(c)
		others := ""
		if len(c.Others) > 0 {
			others = fmt.Sprintf("and %d more: %s", len(c.Others), escape.Cut(c.Summary, screenWidth/2))
		}
		s.line(st, 0, joined(", ", label+" "+c.ID, others))
		s.line(plain, 2, joined("   ", callOf(c.Check), c.Reason))
	})
	if len(d.Causes) > 0 {
		s.section(dim, "report.html has each in full, with the command that repeats it.")
	}
}

// maxWidest is how many causes are named again under the verdict.
const maxWidest = 3

func (s *screen) widest(d digest) {
	shared := filter(d.Causes, func(c cause) bool { return len(c.Others) > 0 })
	for _, c := range shared[:min(len(shared), maxWidest)] {
		c.Summary = escape.Cut(c.Summary, maxDetail)
		s.line(plain, 2, c.Heading())
	}
}

func (s *screen) known(d digest) {
	if len(d.Known) > 0 {
		s.section(bold, fmt.Sprintf("Known failures, in the baseline (%d)", len(d.Known)))
	}
	list(s, d.Known, briefItems, func(check results.Check) { s.line(plain, 2, joined("   ", check.ID, check.Reason, check.KnownReason)) })
}

func (s *screen) skips(d digest) {
	if len(d.Skipped) > 0 {
		s.section(bold, fmt.Sprintf("Skipped (%d)", len(d.Skipped)))
	}
	list(s, d.Skips(), briefItems, func(same group[results.Check]) {
		s.line(plain, 2, same.Key)
		s.names(4, checkIDs(same.Items))
	})
}

func (s *screen) notes(st style, title string, notes []results.Note) {
	if len(notes) > 0 {
		s.section(st, fmt.Sprintf("%s (%d)", title, len(notes)))
	}
	list(s, notes, 3*briefItems, func(note results.Note) { s.line(plain, 2, joined("   ", note.ID, note.Reason, note.Source.String())) })
}

func (s *screen) coverage(d digest) {
	if d.Live > 0 {
		s.section(bold, fmt.Sprintf("Coverage: %d of %d live (operation, status) pairs seen", d.LiveSeen, d.Live))
	}
	if d.Exploration != nil {
		s.section(bold, "Explored: "+d.Explored())
		s.names(2, d.Volumes())
	}
	if s.brief {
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
	for _, log := range d.CrashLogs() {
		s.section(yellow, "The end of the log of "+log.Of)
		for _, line := range log.Lines {
			s.line(plain, 2, "| "+line)
		}
	}
	if len(d.Left) > 0 {
		s.section(yellow, fmt.Sprintf("Left on the target (%d)", len(d.Left)))
		s.names(2, d.Left)
	}
	for _, caveat := range d.Caveats() {
		s.section(yellow, caveat)
	}
	if d.Compares() {
		s.section(dim, d.Target)
		s.line(plain, 0, d.Outline())
		return
	}
	target, started := d.Target, ""
	if d.TargetVersion != "" {
		target += " (version " + d.TargetVersion + ")"
	}
	if d.RunsStarted > 0 {
		started = count(d.RunsStarted, "run") + " started"
	}
	s.section(dim, joined(", ", target, joined(" ", d.ContractTitle, d.ContractVersion), fmt.Sprint("seed ", d.Seed), started))
	s.line(plain, 0, fmt.Sprintf("%s in %.1fs", d.Tally(), d.Seconds))
}

func (s *screen) verdict(v results.Verdict, words, scope string, reasons []string) {
	st := yellow
	switch v {
	case results.Conforms:
		st = green
	case results.Violates:
		st = red
	}
	s.line(st, 0, joined(", ", fmt.Sprintf("Verdict: %s (%s)", v, strings.ToLower(words)), scope))
	for _, reason := range reasons {
		s.line(plain, 2, reason)
	}
}
