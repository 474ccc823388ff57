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
	for _, d := range parts(f) {
		add := func(level actions.Level, title string, at results.Place, lines ...string) {
			if d.BuiltInContract && at.File == d.Contract { // the checkout may have another file of that name
				lines, at = append(lines, "in the built-in "+at.String()), results.Place{}
			}
			annotations = append(annotations, actions.Annotation{
				Level: level, Title: title, Message: joined("\n", lines...), File: at.File, Line: at.Line,
			})
		}
		if d.Verdict != results.Conforms {
			add(actions.Error, d.Headline()+": "+d.Target, results.Place{}, d.Reasons...)
		}
		for _, c := range d.Causes {
			shared := ""
			if len(c.Others) > 0 {
				shared = c.Heading()
			}
			add(actions.Error, outcomeWord(c.Outcome)+": "+c.ID, c.Source, c.Rule, joined("   ", callOf(c.Check), c.Reason), shared, c.Again)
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
