package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// needArgs is cobra.RangeArgs with a message that says what is wanted.
func needArgs(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("%s takes %s; see %s --help", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}
