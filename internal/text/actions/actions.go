// Package actions speaks to a GitHub Actions job: annotations on lines of files, and the job summary.
package actions

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/conform/conform/internal/text/escape"
)

// Level is how an annotation is shown.
type Level string

// The levels that a runner knows.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Notice  Level = "notice"
)

// maxPerLevel is how many annotations of one level GitHub shows for a step.
const maxPerLevel = 10

// Annotation is a message, on a line of a file if File is in the checkout.
type Annotation struct {
	Level          Level
	Title, Message string
	File           string
	Line           int
}

// Running says whether this process is a step of a job.
func Running(getenv func(string) string) bool { return getenv("GITHUB_ACTIONS") == "true" }

// Publish writes the annotations to the step's log, and adds Markdown to the job summary.
func Publish(log io.Writer, getenv func(string) string, annotations []Annotation, markdown string) error {
	var commands strings.Builder
	shown := map[Level]int{}
	for _, a := range annotations {
		if shown[a.Level]++; shown[a.Level] <= maxPerLevel {
			commands.WriteString(a.command(getenv("GITHUB_WORKSPACE")))
		}
	}
	_, err := io.WriteString(log, commands.String())
	if path := getenv("GITHUB_STEP_SUMMARY"); path != "" {
		err = errors.Join(err, appendSummary(path, markdown))
	}
	return err
}

func (a Annotation) command(workspace string) string {
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C").Replace
	properties := "title=" + property(escape.Line(escape.Cut(a.Title, 200)))
	if file, ok := inWorkspace(workspace, a.File); ok {
		properties += ",file=" + property(escape.Line(file))
		if a.Line > 0 {
			properties += fmt.Sprint(",line=", a.Line)
		}
	}
	lines := strings.Split(escape.Cut(a.Message, 2000), "\n")
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(escape.Line(line), "%", "%25")
	}
	return fmt.Sprintf("::%s %s::%s\n", a.Level, properties, strings.Join(lines, "%0A"))
}

// inWorkspace gives the path from the checkout's root. A built-in suite or a URL has none.
func inWorkspace(workspace, file string) (string, bool) {
	if info, err := os.Stat(file); err != nil || info.IsDir() {
		return "", false
	}
	root, rootErr := filepath.Abs(workspace)
	full, fileErr := filepath.Abs(file)
	relative, err := filepath.Rel(root, full)
	return filepath.ToSlash(relative), errors.Join(rootErr, fileErr, err) == nil && filepath.IsLocal(relative)
}

func appendSummary(path, markdown string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = file.WriteString(markdown + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("add to the job summary: %w; make the file reachable, or unset GITHUB_STEP_SUMMARY", err)
	}
	return nil
}
