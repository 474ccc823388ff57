package reports

import (
	"cmp"
	"fmt"

	"github.com/conform/conform/internal/outcome/results"
)

// highlights says in a few lines what details has, so that a pass fits in fifteen.
func (s *screen) highlights(d digest) {
	if d.Strict { // which makes failures of them
		s.notes(yellow, "Warnings", d.Warnings)
	} else {
		s.few(yellow, "Warnings", len(d.Warnings), briefItems+1, mapped(d.Warnings, func(n results.Note) string { return n.ID + "   " + n.Reason }))
	}
	s.few(bold, "Skipped", len(d.Skipped), briefItems, mapped(d.Skips(), func(same group[results.Check]) string {
		return fmt.Sprintf("%d × %s", len(same.Items), same.Key)
	}))
	s.line(bold, 0, labelled("Known failures, in the baseline", results.Some(checkIDs(d.Known))))
	if len(d.Left) > 0 {
		s.line(yellow, 0, fmt.Sprintf("Left on the target (%d): %s", len(d.Left), results.Some(d.Left)))
	}
	s.line(yellow, 0, joined(". ", d.Caveats()...))
}

// few gives a title with the whole count, and the first items.
func (s *screen) few(st style, title string, total, most int, items []string) {
	if total == 0 {
		return
	}
	title = fmt.Sprintf("%s (%d)", title, total)
	if len(items) > most {
		title, items = title+"; --verbose and report.html have them all", items[:most]
	}
	s.line(st, 0, title)
	for _, item := range items {
		s.line(plain, 2, item)
	}
}

func (s *screen) details(d digest) {
	if len(d.Known) > 0 {
		s.section(bold, fmt.Sprintf("Known failures, in the baseline (%d)", len(d.Known)))
	}
	for _, check := range d.Known {
		s.line(plain, 2, joined("   ", check.ID, check.Reason, check.KnownReason, howOften(check)))
	}
	s.notes(yellow, "Warnings", d.Warnings)
	s.notes(dim, "Notices", d.Notices)
	if len(d.Skipped) > 0 {
		s.section(bold, fmt.Sprintf("Skipped (%d)", len(d.Skipped)))
	}
	for _, same := range d.Skips() {
		s.line(plain, 2, same.Key)
		s.names(4, checkIDs(same.Items))
	}
	s.coverage(d)
	if len(d.Left) > 0 {
		s.section(yellow, fmt.Sprintf("Left on the target (%d)", len(d.Left)))
		s.names(2, d.Left)
	}
	for _, caveat := range d.Caveats() {
		s.section(yellow, caveat)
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
	if len(d.Unseen)+len(d.UnseenArms)+len(d.Volumes()) > 0 {
		s.section(bold, "Coverage")
	}
	s.names(2, d.Volumes())
	for _, same := range d.Unseen {
		s.line(plain, 2, "not seen: "+cmp.Or(same.Key, "no check reached these"))
		s.names(4, pairNames(same.Items))
	}
	for _, schema := range d.UnseenArms {
		s.line(plain, 2, "oneOf arms of "+schema.Key+" never seen:")
		s.names(4, armNames(schema.Items))
	}
}
