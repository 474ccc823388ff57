package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/engine/repro"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/yamlfile"
)

func reproCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "repro CHECK",
		Short: "Print a shell script that shows a check's failure again",
		Long: `Print a POSIX shell script that sets up the situation of a failed check afresh, and shows the wrong answer.
It needs curl and jq. It calls CONFORM_TARGET if that is set, and takes secrets from the environment.
It exits 1 while the target gives the wrong answer, 0 when it does not, and 2 if the set-up fails.`,
		Example: "  conform repro stream.resume/completed > repro.sh\n  CONFORM_TARGET=http://127.0.0.1:8080 sh repro.sh",
		Args:    needArgs(1, 1, "the id of one check that failed"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := results.Merge([]string{out})
			if err != nil {
				return fmt.Errorf("%w; run the checks first, or give their folder with --out", err)
			}
			script, err := scriptFor(file, args[0])
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), script)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "conform-report", "the `DIR` that has the results")
	return cmd
}

func scriptFor(file *results.File, id string) (string, error) {
	var failed []string
	problem := fmt.Sprintf("the results have no check %q", id)
	for _, run := range file.Runs {
		for _, c := range run.Checks {
			hasFailed := c.Outcome == results.Fail || c.Outcome == results.Known
			switch {
			case hasFailed && c.ID == id:
				return scriptOf(c, run)
			case hasFailed:
				failed = append(failed, c.ID)
			case c.ID == id:
				problem = fmt.Sprintf("%s did not fail (its outcome is %s)", id, c.Outcome)
			}
		}
	}
	if failed == nil {
		return "", fmt.Errorf("%s; no check failed in them, so there is nothing to show", problem)
	}
	return "", fmt.Errorf("%s%s", problem, cmp.Or(yamlfile.Suggest(id, failed), "; give one that failed, such as "+failed[0]))
}

func scriptOf(c results.Check, run results.Run) (string, error) {
	target := run.Target
	if !strings.HasPrefix(target, "http://") && !strings.HasPrefix(target, "https://") {
		target = "" // conform started it, and has stopped it again
	}
	script, err := repro.Script(c, target)
	if err != nil {
		return "", fmt.Errorf("%w; to see it again, use: %s", err, cmp.Or(c.Again, run.Repeat))
	}
	return script, nil
}
