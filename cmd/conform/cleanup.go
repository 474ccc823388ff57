package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/text/escape"
)

func cleanupCommand() *cobra.Command {
	f := &targetFlags{}
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove what a killed command left on the target",
		Long: "Remove what the journals in --out list. Give the target, the config and the suites of the command that was killed.\n" +
			"It is safe to repeat. Exit status 2 if something is left, or if a journal is about another target.",
		Example: "  conform cleanup\n  conform cleanup --target http://127.0.0.1:8080 --out conform-report",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := f.read(cmd)
			if err != nil {
				return err
			}
			swept, err := h.CleanUp(cmd.Context(), f.out)
			for _, left := range swept.Left {
				say(cmd, "left: "+left)
			}
			if err == nil || swept.Removed > 0 {
				_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%d removed, %d left, of what the journals in %s list\n", swept.Removed, len(swept.Left), escape.Line(f.out))
			}
			if err == nil && len(swept.Left) > 0 {
				return exitStatus(2)
			}
			return err
		},
	}
	f.add(cmd)
	return cmd
}
