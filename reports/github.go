package reports

import (
	"io"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/actions"
)

// GitHub writes annotations to w and appends to the job summary. Outside GitHub Actions it does nothing.
func GitHub(w io.Writer, getenv func(string) string, f *results.File) error {
	if !actions.Running(getenv) {
		return nil
	}
	var annotations []actions.Annotation
	add := func(level actions.Level, title string, at results.Place, lines ...string) {
		annotations = append(annotations, actions.Annotation{
			Level: level, Title: title, Message: joined("\n", lines...), File: at.File, Line: at.Line,
		})
	}
	for _, d := range parts(f) {
		if d.Verdict != results.Conforms {
			add(actions.Error, headline(d.Verdict)+": "+d.Target, results.Place{}, d.Reasons...)
		}
		for _, c := range d.Problems() {
			add(actions.Error, outcomeWord(c.Outcome)+": "+c.ID, c.Source, c.Rule, joined("   ", c.Request, c.Reason), c.Again)
		}
		for _, note := range d.Warnings {
			add(actions.Warning, note.ID, note.Source, note.Reason)
		}
		for _, note := range d.Notices {
			add(actions.Notice, note.ID, note.Source, note.Reason)
		}
	}
	return actions.Publish(w, getenv, annotations, summary(f))
}
