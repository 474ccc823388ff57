package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/conform/conform/reports"
)

// clearAfterMisuse removes the last reports when the flags or the arguments were refused, as a later failure would.
func clearAfterMisuse(cmd *cobra.Command, args []string) error {
	out := intendedOut(cmd.Flags(), args)
	if out == "" || cmd.Name() == "repro" { // which only reads that folder
		return nil
	}
	// Any word of a line that was not understood may name an input.
	named := slices.Clone(args)
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		named = append(named, value)
	}
	if cmd.Name() == "report" {
		return reports.Withdraw(out, among(named))
	}
	return reports.Clear(out, among(named))
}

// intendedOut reads on past the mistake at which pflag stops. It gives "" where the folder is in doubt, or there is none.
func intendedOut(flags *pflag.FlagSet, args []string) string {
	outFlag := flags.Lookup("out")
	if outFlag == nil {
		return ""
	}
	out, given := outFlag.DefValue, false
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if len(args[i]) < 2 || args[i][0] != '-' {
			continue
		}
		flag, value, attached := splitFlag(flags, args[i])
		switch last := i+1 == len(args); {
		case flag == nil:
			// With a value, it may be a misspelt --out.
			if !given && (attached || !last && !strings.HasPrefix(args[i+1], "-")) {
				out = ""
			}
			continue
		case flag.Name == "help":
			return ""
		case !attached && flag.NoOptDefVal == "" && !last:
			i++
			if value = args[i]; value == "--out" || strings.HasPrefix(value, "--out=") {
				return "" // taken for the value of a flag that lacks its own
			}
		}
		if flag == outFlag {
			out, given = value, true
		}
	}
	return out
}

// splitFlag reads --name, --name=value, -N or -Nvalue. The flag is nil if the command has no such one.
func splitFlag(flags *pflag.FlagSet, word string) (flag *pflag.Flag, value string, attached bool) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, value, attached := strings.Cut(long, "=")
		return flags.Lookup(name), value, attached
	}
	return flags.ShorthandLookup(word[1:2]), word[2:], len(word) > 2
}
