package main

import (
	"cmp"
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/reports"
)

// reportCommands are those that read files, and send nothing to a target.
func reportCommands() []*cobra.Command {
	return []*cobra.Command{diffCommand(), compareCommand(), reportCommand(), reproCommand(), showCommand()}
}

func reportCommand() *cobra.Command {
	var out, title, commit string
	command := &cobra.Command{
		Use:   "report FILE...",
		Short: "Merge results and write the reports again",
		Long: `Merge results and write the reports again. Each FILE is a results.json, or a folder that holds one.
The shards of a load test are judged as one test; any other run keeps its own results.
The exit status is that of the verdict on them all.`,
		Example: `  conform report conform-report/results.json
  conform report checks/results.json load/results.json --out release`,
		Args: needArgs(1, math.MaxInt, "one or more results.json files"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			file, err := results.Merge(paths)
			if err != nil {
				return errors.Join(err, reports.Withdraw(out, among(paths)))
			}
			for i := range file.Runs {
				file.Runs[i].Title, file.Runs[i].Commit = cmp.Or(title, file.Runs[i].Title), cmp.Or(file.Runs[i].Commit, commit)
			}
			return publish(cmd, out, file)
		},
	}
	command.Flags().StringVar(&out, "out", "conform-report", "the `DIR` to write the reports to")
	addTitle(command, &title)
	addCommit(command, &commit)
	return command
}

// addTitle adds the flags of a command that ends with publish.
func addTitle(cmd *cobra.Command, title *string) {
	cmd.Flags().BoolP("verbose", "v", false, "print each failure in full, and each warning, notice and skip")
	cmd.Flags().StringVar(title, "title", "", "the `TEXT` that heads the reports, such as the name of a release")
}

func addCommit(cmd *cobra.Command, commit *string) {
	cmd.Flags().StringVar(commit, "commit", "", "the `ID` of the commit that the target was built from, for the report")
}

// publish writes every report, and returns the verdict as an exit status.
func publish(cmd *cobra.Command, dir string, file *results.File) error {
	out := cmd.OutOrStdout()
	color := isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	screen := reports.Screen{Color: color, Verbose: cmd.Flag("verbose").Value.String() == "true"}
	if err := errors.Join(reports.Write(dir, file), reports.Terminal(out, file, screen), reports.GitHub(out, os.Getenv, file)); err != nil {
		return err
	}
	return exitStatus(file.Verdict.ExitStatus())
}
