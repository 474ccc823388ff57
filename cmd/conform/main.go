// Conform holds a stateful, streaming HTTP API to its OpenAPI contract, at rest and under load.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/text/escape"
)

// exitStatus is a verdict that has been reported already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	log.SetOutput(unquoted{os.Stderr})
	root := rootCommand()
	os.Exit(execute(interruptible(), root, os.Args[1:]))
}

func execute(ctx context.Context, root *cobra.Command, args []string) int {
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	root.SetArgs(args)
	ctx = guardOutput(ctx, root)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !understood {
		err = errors.Join(err, clearAfterMisuse(cmd, args))
	}
	if status, isVerdict := errors.AsType[exitStatus](err); isVerdict || err == nil {
		return int(status)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted before there was anything to report")
	}
	prefix := "conform: "
	for line := range strings.Lines(withoutStrayHeaders(err.Error(), args)) {
		root.PrintErrln(prefix + escape.Line(strings.TrimRight(strings.ReplaceAll(line, "\t", " "), "\r\n")))
		prefix = ""
	}
	return 2
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "conform",
		Short: "Hold a stateful, streaming HTTP API to its OpenAPI contract",
		Long: "Hold a stateful, streaming HTTP API to its OpenAPI contract, at rest and under load.\n\n" +
			"Exit status: 0 it conforms, 1 it broke the contract or a threshold, 2 no verdict.",
		Example:       "  conform run\n  conform run --target http://127.0.0.1:8080",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(runCommand(), exploreCommand(), proxyCommand(), verifyCommand(), loadCommand(), capacityCommand(), cleanupCommand(), listCommand(), mockCommand(), modelCommand(), selftestCommand(), initCommand(), versionCommand())
	root.AddCommand(reportCommands()...)
	groupHelp(root)
	return root
}
