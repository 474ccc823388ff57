package main

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/suites"
)

func showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show [FILE[:LINE]]",
		Short: "Print a built-in suite's file or contract, as a failure cites it",
		Long: `Print a file of a built-in suite, or a built-in contract. With a line, as a failure cites it, print the
lines around that one, numbered. With no argument, list the files.`,
		Example: "  conform show suites/agentworker/sessions.yaml:40\n  conform show openapi.yaml > worker.yaml",
		Args:    needArgs(0, 1, "at most one file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := builtInFiles()
			if err != nil {
				return err
			}
			text := strings.Join(slices.Sorted(maps.Keys(files)), "\n") + "\n"
			if len(args) > 0 {
				text, err = cited(files, args[0])
			}
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
}

func builtInFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, suite := range builtin.All() {
		files[suite.ContractName] = suite.Contract
	}
	return files, fs.WalkDir(suites.Sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
			files[path.Join("suites", name)], err = suites.Sources.ReadFile(name)
		}
		return err
	})
}

// A cited line is mostly the start of a check, or a step near its end.
const linesAround = 25

func cited(files map[string][]byte, place string) (string, error) {
	parts := regexp.MustCompile(`(?s)^(.*?)(?::(\d+))?$`).FindStringSubmatch(place)
	name := path.Clean(filepath.ToSlash(parts[1]))
	content, found := files[name]
	if !found {
		hint := yamlfile.Suggest(name, slices.Sorted(maps.Keys(files)))
		return "", fmt.Errorf("%q is not a built-in file (`conform show` lists them)%s", name, hint)
	}
	if parts[2] == "" {
		return string(content), nil
	}
	lines := slices.Collect(strings.Lines(string(content)))
	var line int
	if _, err := fmt.Sscanf(parts[2], "%d", &line); err != nil || line < 1 || line > len(lines) {
		return "", fmt.Errorf("%s has lines 1 to %d; the report may be from another version of conform", name, len(lines))
	}
	var text strings.Builder
	for n := max(1, line-linesAround); n <= min(len(lines), line+linesAround); n++ {
		mark := " "
		if n == line {
			mark = ">"
		}
		fmt.Fprintf(&text, "%s%5d  %s", mark, n, lines[n-1])
	}
	return text.String(), nil
}
