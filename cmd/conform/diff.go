package main

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/openapi/diff"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/reports"
)

func diffCommand() *cobra.Command {
	var format, accept, out string
	var graded []string
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Find the breaking changes between two contracts",
		Long: `Find the changes between two contracts, and exit 1 if one would break a client.
Each of OLD and NEW is a file, a URL, or git-ref:path.`,
		Example: `  conform diff origin/main:openapi.yaml openapi.yaml
  conform diff old.yaml new.yaml --format markdown --accept conform-accept.txt`,
		Args: needArgs(2, 2, "two contracts, the old one first"),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, err := diff.Writer(format)
			if err != nil {
				return err
			}
			severities, err := diff.ParseSeverities(graded)
			if err != nil {
				return err
			}
			if inputs := []string{args[0], args[1], accept}; out != "" {
				if err := cmp.Or(checkOut(out, inputs), reports.Clear(out, among(inputs))); err != nil {
					return err
				}
			}
			var accepted []string
			if accept != "" {
				if accepted, err = diff.ReadAccepted(accept); err != nil {
					return err
				}
			}
			report, err := diff.Between(cmd.Context(), args[0], args[1], accepted...)
			if err != nil {
				return err
			}
			if unused := report.Grade(severities, accepted); len(unused) > 0 {
				say(cmd, "--severity names a rule that no change has: "+strings.Join(unused, ", "))
			}
			if out != "" {
				run := report.Run()
				run.Version, run.Started = version(), time.Now().UTC().Truncate(time.Second)
				if err := reports.Write(out, results.Sum(run)); err != nil {
					return err
				}
			}
			if err := write(cmd.OutOrStdout(), report); err != nil {
				return err
			}
			// The runner reads both streams, and standard output may be on its way to a parser.
			if err := diff.GitHub(cmd.ErrOrStderr(), os.Getenv, report); err != nil {
				cmd.PrintErrln("conform:", err)
			}
			if report.Breaking > 0 {
				return exitStatus(1)
			}
			return nil
		},
	}
	command.Flags().StringVar(&format, "format", "text", "text, json or markdown")
	command.Flags().StringVar(&accept, "accept", "", "a `FILE` with the ids of intended breaks, one on each line")
	command.Flags().StringArrayVar(&graded, "severity", nil, "give a rule's changes another level, as `RULE=LEVEL`: breaking, notice or compatible; repeats")
	command.Flags().StringVar(&out, "out", "", "also write the four reports to this `DIR`, for conform report to merge")
	return command
}
