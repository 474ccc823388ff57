package reports

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	// Without Verbose, a report has at most so many causes in full, so many in two lines each, and so many items of another list.
	fullCauses, briefCauses, briefItems = 20, 60, 2
	// maxLine is where a line is cut, without Verbose.
	maxLine = 300
)

// Screen says how to print.
type Screen struct {
	Color bool
	// Verbose adds each warning, notice and skip, and what was not covered.
	Verbose bool
}

// Terminal writes the report that ends a command. Failures and the verdict come last, where the eye is.
func Terminal(w io.Writer, f *results.File, options Screen) error {
	_, err := io.WriteString(w, (&screen{Screen: options}).report(f))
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
		if s.Verbose {
			s.details(d)
		} else {
			s.highlights(d)
		}
		s.comparison(d.Comparison)
		switch passed := d.Verdict == results.Conforms && d.Load != nil && len(d.Load.Causes) == 0; {
		case s.Verbose || !passed:
			s.load(d.Load)
		case d.Capacity == nil: // whose curve says it all
			s.passedLoad(d.Load)
		}
		s.capacity(d.Capacity)
		s.problems(d)
		s.footprint(d)
		s.verdict(d.Verdict, d.Headline(), d.Unproven(), d.Reasons)
	}
	if len(sections) != 1 {
		s.gap()
		s.verdict(f.Verdict, head.Headline, count(len(f.Runs), "run")+" together", nil)
	}
	return s.text.String()
}

type screen struct {
	Screen
	text strings.Builder
}

// line is the one way onto the screen, so nothing gets there without being escaped.
func (s *screen) line(st style, indent int, text string) {
	text = escape.Line(text)
	if text == "" {
		return
	}
	if !s.Verbose && st != dim { // a command to copy is dim, and must be whole
		text = shortened(text)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = `\` + text // it would be a workflow command in a CI log
	}
	if s.Color && st != plain {
		text = "\x1b[" + string(st) + "m" + text + "\x1b[0m"
	}
	s.text.WriteString(strings.Repeat(" ", indent) + text + "\n")
}

// shortened keeps the end of a long line too, which often says what to do.
func shortened(text string) string {
	runes := []rune(text)
	if len(runes) <= maxLine {
		return text
	}
	return escape.Cut(text, 2*maxLine/3) + string(runes[len(runes)-maxLine/3:])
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
	if !s.Verbose {
		most = 3 * briefItems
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

// problems has the worst last.
func (s *screen) problems(d digest) {
	causes := slices.Clone(d.Causes)
	slices.SortStableFunc(causes, func(a, b cause) int {
		return cmp.Or(directness(b.Check)/2-directness(a.Check)/2, int(harmOf(a)-harmOf(b)))
	})
	brief := !s.Verbose && len(causes) > fullCauses
	if brief {
		s.section(dim, fmt.Sprintf("%s, the worst last. --verbose and report.html have each in full.", count(len(causes), "cause")))
		causes = causes[:min(len(causes), briefCauses)]
	}
	if left := len(d.Causes) - len(causes); left > 0 {
		s.line(dim, 0, fmt.Sprintf("The %d mildest are left out here.", left))
	}
	builtIn := ""
	for _, c := range slices.Backward(causes) {
		if brief {
			s.briefProblem(c)
			continue
		}
		s.problem(c)
		if builtInFile.MatchString(c.Source.File) || d.BuiltInContract && c.Source.File == d.Contract {
			builtIn = "conform show " + c.Source.String()
		}
	}
	if len(causes) > 0 {
		s.gap()
	}
	s.line(dim, 0, labelled("To read a built-in file at a cited line", builtIn))
	if len(causes) > 0 {
		s.line(dim, 0, labelled("For a script that shows a failure again", reproLine(causes[0].Check)))
	}
}

var builtInFile = regexp.MustCompile(`^suites/(agentworker|a2a)/`)

func labelOf(c cause) (style, string) {
	if c.Outcome == results.Error {
		return yellow, joined(", ", "ERROR "+c.ID, howOften(c.Check))
	}
	return red, joined(", ", "FAIL "+c.ID, howOften(c.Check))
}

func (s *screen) problem(c cause) {
	st, label := labelOf(c)
	s.section(st, label)
	if len(c.Others) > 0 && serverError(c.Check) {
		s.line(st, 2, c.Heading())
	}
	s.line(plain, 2, c.Rule)
	s.line(plain, 2, joined("   ", callOf(c.Check), c.Reason))
	for _, line := range storyLines(c.Story) {
		s.line(plain, 4, line)
	}
	s.line(dim, 2, joined("    ", c.Source.String(), labelled("again", c.Again)))
	if len(c.Others) > 0 {
		s.line(st, 2, fmt.Sprintf("and %d more for the same reason:", len(c.Others)))
		s.names(4, mapped(c.Others, func(other results.Check) string { return joined(" ", other.ID, howOften(other)) }))
	}
}

func (s *screen) briefProblem(c cause) {
	st, label := labelOf(c)
	if len(c.Others) > 0 {
		label += fmt.Sprintf(", and %d more for the same reason", len(c.Others))
	}
	if serverError(c.Check) && !strings.HasPrefix(c.Summary, c.Operation) {
		label += ": " + c.Summary
	}
	s.line(st, 0, label)
	s.line(plain, 2, joined("   ", escape.Cut(callOf(c.Check), screenWidth), c.Reason))
}

func (s *screen) footprint(d digest) {
	for _, log := range d.CrashLogs() {
		s.line(yellow, 0, "The end of the log of "+log.Of)
		for _, line := range log.Lines {
			s.line(plain, 2, "| "+line)
		}
	}
	if d.Compares() {
		s.line(dim, 0, d.Target)
		s.line(plain, 0, d.Outline())
		return
	}
	target, started, covered := d.Target, "", ""
	if d.TargetVersion != "" {
		target += " (version " + d.TargetVersion + ")"
	}
	if d.RunsStarted > 0 {
		started = count(d.RunsStarted, "run") + " started"
	}
	if d.Live > 0 && d.Suite() {
		covered = fmt.Sprintf("%d of %d live (operation, status) pairs seen", d.LiveSeen, d.Live)
	}
	s.line(plain, 0, labelled("Explored", d.Explored()))
	s.line(dim, 0, joined(", ", target, joined(" ", d.ContractTitle, d.ContractVersion), fmt.Sprint("seed ", d.Seed), started))
	s.line(plain, 0, joined("; ", fmt.Sprintf("%s in %.1fs", d.Tally(), d.Seconds), covered))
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
