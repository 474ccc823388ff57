package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

const (
	// maxSummary leaves room, in the 65,536 characters of a pull request comment, for the part that is being written.
	maxSummary = 50_000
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
	m.room = maxSummary / max(1, len(runs))
	fmt.Fprintf(&m, "## %s %s\n", mark(f.Verdict), headline(f.Verdict))
	for i, d := range runs {
		if m.Len() > maxSummary {
			fmt.Fprintf(&m, "\n%s more are in `report.html`.\n", count(len(runs)-i, "run"))
			break
		}
		m.from = m.Len()
		if len(runs) > 1 {
			fmt.Fprintf(&m, "\n### %s %s: %s\n", mark(d.Verdict), quoted(d.Title()), strings.ToLower(headline(d.Verdict)))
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
	fmt.Fprintf(m, "\n%s against %s\n\n**%s.**", quoted(d.Target), quoted(d.ContractName()), d.Outline())
	if d.Suite() && d.Live > 0 {
		fmt.Fprintf(m, " %d of %d live (operation, status) pairs seen.", d.LiveSeen, d.Live)
	}
	m.WriteString("\n\n")
	m.list(mapped(d.Reasons, quoted))
	if d.Capacity != nil {
		m.capacity(d.Capacity)
	} else if d.Load != nil {
		m.load(d.Load)
	}
	m.open("Failed", len(d.Failed), problemItems(d.Failed))
	m.open("Undecided", len(d.Errored), problemItems(d.Errored))
	m.open("Drift from the contract", len(d.Notices), mapped(d.Notices, noteItem))
	m.folded("Warnings", len(d.Warnings), mapped(d.Warnings, noteItem))
	m.folded("Known failures", len(d.Known), mapped(d.Known, func(c results.Check) string {
		return quoted(c.ID) + " " + quoted(cmp.Or(c.KnownReason, c.Reason))
	}))
	m.folded("Skipped", len(d.Skipped), mapped(d.Skips(), func(g group[results.Check]) string {
		return quoted(g.Key) + "<br>" + quoted(strings.Join(checkIDs(g.Items), ", "))
	}))
	if d.Suite() {
		m.folded("Pairs not seen", d.Live-d.LiveSeen, mapped(d.Unseen, func(g group[results.Coverage]) string {
			return joined("<br>", quoted(g.Key), quoted(strings.Join(pairNames(g.Items), ", ")))
		}))
	}
	m.folded("Left on the target", len(d.Left), mapped(d.Left, quoted))
	if d.Repeat != "" {
		fmt.Fprintf(m, "\nRepeat with %s\n", quoted(d.Repeat))
	}
}

// problemItems tells once what many checks have in common.
func problemItems(checks []results.Check) []string {
	return mapped(groupBy(checks, func(c results.Check) string { return c.Reason }), func(same group[results.Check]) string {
		c, also := same.Items[0], ""
		if rest := same.Items[1:]; len(rest) > 0 {
			also = fmt.Sprintf("and %d more for the same reason: %s", len(rest), quoted(strings.Join(checkIDs(rest), ", ")))
		}
		name := joined(" at ", "**"+quoted(c.ID)+"**", quoted(c.Source.String()))
		return joined("<br>", name, quoted(c.Rule), joined(" ", quoted(c.Request), quoted(c.Reason)), also)
	})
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
