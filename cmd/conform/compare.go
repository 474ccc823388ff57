package main

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/outcome/compare"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/reports"
)

func compareCommand() *cobra.Command {
	var out, title string
	var limits []string
	command := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Say whether newer results are worse than older ones",
		Long: `Compare two results: failures, coverage, latency by step, error rate and capacity.
Each of OLD and NEW is a results.json, or a folder that holds one.
Exit status: 0 NEW is no worse, 1 it is worse, 2 the two are not of the same tests.`,
		Example: "  conform compare last-release this-release\n  conform compare old.json new.json --tolerance 10% --tolerance 5ms",
		Args:    needArgs(2, 2, "two results files or folders, the old one first"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			inputs := []string{paths[0], paths[1], filepath.Join(paths[0], "results.json"), filepath.Join(paths[1], "results.json")}
			if err := checkOut(out, inputs); err != nil {
				return err
			}
			tolerance, err := compare.ParseTolerance(limits)
			before, oldErr := results.Merge(paths[:1])
			after, newErr := results.Merge(paths[1:])
			if err := cmp.Or(reports.Clear(out, among(inputs)), err, oldErr, newErr); err != nil {
				return err
			}
			run := compare.Files(before, after, tolerance)
			run.Comparison.Old, run.Comparison.New = paths[0], paths[1]
			run.Target = versioned(paths[0], before) + " → " + versioned(paths[1], after)
			run.Title, run.Version, run.Started = title, version(), time.Now().UTC().Truncate(time.Second)
			run.Repeat = commandLine(cmd, paths, &secret.Keeper{})
			return publish(cmd, out, results.Sum(run))
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&limits, "tolerance", nil, "a `LIMIT` that a change must pass to count: a percentage (default 25%) or, for latency, a time (default 1ms); repeats")
	flags.StringVar(&out, "out", "conform-comparison", "the `DIR` to write the reports to")
	addTitle(command, &title)
	return command
}

func versioned(path string, f *results.File) string {
	for _, run := range f.Runs {
		if run.TargetVersion != "" {
			return path + " (" + run.TargetVersion + ")"
		}
	}
	return path
}
