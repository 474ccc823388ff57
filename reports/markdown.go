package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

const (
	// maxSummary leaves room, in the 65,536 characters of a pull request comment, for the part that is being written.
	maxSummary = 50_000
	maxOpening = 8_000
	maxItems   = 15
	maxQuoted  = 400
)

func writeMarkdown(w io.Writer, f *results.File) error {
	_, err := io.WriteString(w, summary(f))
	return err
}

// summary puts every text that a server or a user wrote in a code span, where it cannot link, mention or format.
func summary(f *results.File) string {
	var m markdown
	runs := parts(f)
	m.room = (maxSummary - maxOpening) / max(1, len(runs))
	head := openingOf(f, runs)
	fmt.Fprintf(&m, "## %s %s\n", mark(f.Verdict), head.Headline)
	m.opening(head)
	for i, d := range runs {
		if m.Len() > maxSummary {
			fmt.Fprintf(&m, "\n%s more are in `report.html`.\n", count(len(runs)-i, "run"))
			break
		}
		m.from = m.Len()
		if len(runs) > 1 {
			fmt.Fprintf(&m, "\n### %s %s: %s\n", mark(d.Verdict), quoted(d.Title()), strings.ToLower(d.Headline()))
		}
		m.run(d)
	}
	return m.String()
}

type markdown struct {
	strings.Builder
	from, room int // where this run began, and how much it may take
}

func mark(v results.Verdict) string {
	switch v {
	case results.Conforms:
		return "✅"
	case results.Violates:
		return "❌"
	default:
		return "⚠️"
	}
}

func quoted(text string) string { return escape.Code(escape.Cut(escape.Line(text), maxQuoted)) }

func (m *markdown) run(d digest) {
	fmt.Fprintf(m, "\n%s\n\n**%s.**", joined(" against ", quoted(d.Target), quoted(d.ContractName())), d.Outline())
	if d.Suite() && d.Live > 0 {
		fmt.Fprintf(m, " %d of %d live (operation, status) pairs seen.", d.LiveSeen, d.Live)
	}
	m.WriteString("\n\n")
	m.list(mapped(slices.Concat(d.Reasons, d.Caveats()), quoted))
	if d.Exploration != nil {
		m.list([]string{joined("; grown to ", "Explored "+d.Explored(), quoted(strings.Join(d.Volumes(), ", ")))})
	}
	if d.Comparison != nil {
		m.comparison(d.Comparison)
	}
	if d.Capacity != nil {
		m.capacity(d.Capacity)
	} else if d.Load != nil {
		m.load(d.Load)
	}
	m.open("Failed", len(d.Failures()), mapped(d.Failures(), causeItem))
	m.open("Undecided", len(d.Undecided()), mapped(d.Undecided(), causeItem))
	m.open(d.NoticesTitle(), len(d.Notices), mapped(d.Notices, noteItem))
	m.folded("Warnings", len(d.Warnings), mapped(d.Warnings, noteItem))
	m.folded("Known failures", len(d.Known), mapped(d.Known, func(c results.Check) string {
		return quoted(c.ID) + " " + quoted(cmp.Or(c.KnownReason, c.Reason))
	}))
	m.folded("Skipped", len(d.Skipped), mapped(d.Skips(), func(g group[results.Check]) string {
		return quoted(g.Key) + "<br>" + quoted(strings.Join(checkIDs(g.Items), ", "))
	}))
	if len(d.Unseen) > 0 {
		m.folded("Pairs not seen", d.Live-d.LiveSeen, mapped(d.Unseen, func(g group[results.Coverage]) string {
			return joined("<br>", quoted(g.Key), quoted(strings.Join(pairNames(g.Items), ", ")))
		}))
	}
	for _, log := range d.CrashLogs() {
		m.open("The end of the target's log", len(log.Lines), mapped(log.Lines[max(0, len(log.Lines)-maxItems):], quoted))
	}
	m.folded("Left on the target", len(d.Left), mapped(d.Left, quoted))
	if d.Repeat != "" {
		fmt.Fprintf(m, "\nRepeat with %s\n", quoted(d.Repeat))
	}
}

func (m *markdown) opening(head opening) {
	if subject := head.Subject(); subject != "" {
		fmt.Fprintf(m, "\n**%s**\n", quoted(subject))
	}
	if len(head.Broken) > 0 {
		m.from = m.Len()
		m.WriteString("\n#### Broken promises, the worst first\n\n")
		m.list(mapped(head.Broken, func(b breach) string {
			return fmt.Sprintf("**%s**: %s", b.Harm, quoted(escape.Cut(b.Promise, maxDetail)))
		}))
	}
	marks := map[results.Outcome]results.Verdict{results.Pass: results.Conforms, results.Fail: results.Violates, results.Known: results.Violates}
	for _, table := range head.Promises {
		m.from = m.Len()
		fmt.Fprintf(m, "\n#### Promises of %s\n\n", quoted(table.Key))
		m.list(mapped(table.Items, func(p promiseRow) string {
			return fmt.Sprintf("%s **%s**: %s<br>%s", mark(marks[p.Outcome]), p.State(), quoted(p.Name), quoted(p.Detail))
		}))
		if m.Len() > maxSummary/2 {
			break
		}
	}
}

// maxStory is the most lines of a story in a summary.
const maxStory = 30

// causeItem tells once what many checks have in common.
func causeItem(c cause) string {
	lines := []string{joined(" at ", "**"+quoted(c.ID)+"**", quoted(c.Source.String())), quoted(c.Rule), joined(" ", quoted(callOf(c.Check)), quoted(c.Reason)), howOften(c.Check)}
	story := storyLines(c.Story)
	if cut := len(story) - maxStory; cut > 0 {
		story = append([]string{count(cut, "earlier call") + " left out here"}, story[cut:]...)
	}
	lines = append(lines, mapped(story, quoted)...)
	if len(c.Others) > 0 {
		lines = slices.Insert(lines, 0, "**"+quoted(c.Heading())+"**")
		lines = append(lines, fmt.Sprintf("and %d more for the same reason: %s", len(c.Others), quoted(strings.Join(checkIDs(c.Others), ", "))))
	}
	return joined("<br>", lines...)
}

func noteItem(n results.Note) string {
	return joined(" ", quoted(n.ID), joined(" at ", quoted(n.Reason), quoted(n.Source.String())))
}

func (m *markdown) open(title string, n int, items []string) {
	if n > 0 {
		fmt.Fprintf(m, "\n#### %s (%d)\n\n", title, n)
		m.list(items)
	}
}

func (m *markdown) folded(title string, n int, items []string) {
	if n > 0 {
		fmt.Fprintf(m, "\n<details><summary>%s (%d)</summary>\n\n", title, n)
		m.list(items)
		m.WriteString("\n</details>\n")
	}
}

func (m *markdown) list(items []string) {
	for i, item := range items {
		if i == maxItems || m.Len()-m.from > m.room {
			fmt.Fprintf(m, "- and %d more, in `report.html`\n", len(items)-i)
			return
		}
		m.WriteString("- " + item + "\n")
	}
}
