package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/text/escape"
)

func listCommand() *cobra.Command {
	var target targetFlags
	var selection harness.Selection
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the checks that a run would make",
		Example: "  conform list --only 'approval.*'\n  conform list --spec openapi.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			target.Offline, target.Seed = true, 1
			h, err := harness.Load(cmd.Context(), target.Options)
			if err != nil {
				return err
			}
			checks, err := h.Plan(selection)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, c := range checks {
				rule := c.Rule
				if c.Skip != "" {
					rule += " [skipped: " + c.Skip + "]"
				}
				_, _ = fmt.Fprintf(table, "%s\t%s\n", escape.Line(c.ID), escape.Line(rule)) // Flush reports it
			}
			return table.Flush()
		},
	}
	target.addSources(cmd)
	addSelection(cmd, &selection)
	return cmd
}
