package diff

import (
	"fmt"
	"io"
	"strings"

	"github.com/conform/conform/internal/text/actions"
)

// GitHub annotates each breaking change and adds the report to the job summary. Outside GitHub Actions it does nothing.
func GitHub(log io.Writer, getenv func(string) string, r *Report) error {
	if !actions.Running(getenv) {
		return nil
	}
	var annotations []actions.Annotation
	for _, c := range r.at(Breaking) {
		a := actions.Annotation{
			Level: actions.Error, Title: "Breaking change: " + c.where(),
			Message: fmt.Sprintf("%s\nIf it is intended, add %s to the accept file.", c.Text, c.ID),
		}
		if c.Rule != operationRemoved {
			a.File, a.Line = c.File, c.Line
		}
		annotations = append(annotations, a)
	}
	var summary strings.Builder
	if err := writeMarkdown(&summary, r); err != nil {
		return err
	}
	return actions.Publish(log, getenv, annotations, summary.String())
}
