package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/app/starter"
	"github.com/conform/conform/internal/text/escape"
)

func initCommand() *cobra.Command {
	var target targetFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a commented conform.yaml to start from",
		Long: "Write a commented conform.yaml to start from. For a contract with no built-in suite, also write a suite\n" +
			"with the probes that the contract suggests, and a job block if it seems to run jobs. No file is overwritten.",
		Example: "  conform init\n  conform init --spec openapi.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := target.Options
			options.Config, options.NoConfig, options.Offline = "", true, true
			h, err := harness.Load(cmd.Context(), options)
			if err != nil {
				return err
			}
			written, err := starter.Write(h, target.Config)
			for _, path := range written {
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), "wrote", escape.Line(path))
			}
			return err
		},
	}
	target.addSources(cmd)
	cmd.Flag("config").Usage = "the `FILE` to write (default conform.yaml)"
	return cmd
}
